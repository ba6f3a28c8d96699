// Plays a history against a backend, and has the guarantees checked after every step.
import { AGENT_STEPS, newCluster } from './agents.ts';
import { calmDown } from './calm.ts';
import { Judge } from './checks/judge.ts';
import { knownNow } from './checks/restores.ts';
import { Violation } from './checks/violation.ts';
import { COMMAND_STEPS } from './commands.ts';
import { documentOf } from './documents.ts';
import { newestUnsettled, newLedger } from './ledger.ts';
import { START } from './time.ts';
import { traceOf } from './trace.ts';
import { putBase, rollBackCluster, write } from './writes.ts';

class World {
  time = START;
  /** Seconds in which a hub was running. */
  uptime = 0;
  ledger = newLedger();
  clusters = new Map();
  /** By id, as the hub shows them. */
  rollouts = new Map();

  constructor(history, hub, { tally = (_) => {}, log }) {
    Object.assign(this, { history, hub, tally, log });
    this.judge = new Judge(this);
  }

  /** Gives the body, or nothing where the hub refuses. */
  async call(method, path, sent?, options?) {
    const { status, body } = await this.hub.request(method, path, sent, {
      token: this.ledger.tokens.author,
      ...options,
    });
    if (status < 400) return body || {};
    this.lastRefusal = status;
    this.log?.(`    ${method} ${path}: ${status} ${JSON.stringify(body.findings ?? body.detail)}`);
    return undefined;
  }

  /** The ledger takes a command once, so the checks fail if its repetition does anything. */
  async callTwice({ twice }, ...request) {
    const reply = await this.call(...request);
    if (reply && twice) await this.call(...request);
    return reply;
  }

  async servedOf({ name, etag, bundle }) {
    const [known, text] = [this.clusters.get(name)?.served, JSON.stringify(bundle)];
    if (known?.etag === etag && known.text === text) return known;
    const path = `clusters/${name}/revisions`;
    const [{ items }, { effective }, diff] = await Promise.all(
      ['', `/${bundle.revision}`, `/${bundle.revision}/diff`].map((rest) => this.call('GET', path + rest)),
    );
    return { bundle, etag, text, revisions: items, diff, document: documentOf(bundle, effective) };
  }

  /** Reads what each cluster would be given if it asked now, and what the hub claims. */
  async look(isRestored = false) {
    const view = await this.hub.view(newestUnsettled(this.ledger).map(({ id }) => id));
    const rollouts = new Map(view.rollouts.map((rollout) => [rollout.id, rollout]));
    const all = await Promise.all(view.clusters.map((listed) => this.servedOf(listed)));
    for (const name of this.clusters.keys()) if (!(name in this.ledger.holdings)) this.clusters.delete(name);
    const [installed, changed] = [[], []];
    for (const [i, listed] of view.clusters.entries()) {
      let cluster = this.clusters.get(listed.name);
      if (cluster?.served.bundle.uid !== all[i].bundle.uid) {
        cluster = newCluster(listed.name, all[i]);
        this.clusters.set(listed.name, cluster);
        installed.push(cluster);
      }
      if (cluster.served !== all[i]) changed.push([cluster, all[i]]);
      cluster.listed = listed;
    }
    if (this.log) for (const line of traceOf(this, changed, rollouts)) this.log(`    ${line}`);
    if (isRestored) this.judge.onRestore(changed);
    else this.judge.onLook(installed, changed, rollouts);
    this.rollouts = rollouts;
  }

  /** `last` is the cluster that last applied a change, which is where things go wrong. */
  async play(given) {
    const lastOf = (each) => (each.cluster === 'last' ? { ...each, cluster: this.lastChanged ?? 'c0' } : each);
    const step = { ...lastOf(given), edits: given.edits?.map(lastOf) };
    this.log?.(`${new Date(this.time).toISOString().slice(8, 19)} ${JSON.stringify(step)}`);
    const named = [...this.clusters.values()].filter(({ name }) => name === (step.cluster ?? name));
    const clusters = named.filter(({ isCutOff }) => !(isCutOff && step.do in AGENT_STEPS));
    if (step.cluster && clusters.length === 0) return;
    const [turn, time] = [this.hub.turn, this.time];
    await STEPS[step.do](this, step, clusters);
    // No request was sent and no time has passed, so there is nothing new to look at.
    if (this.hub.turn === turn && this.time === time) return;
    // What a person's request serves by itself is judged apart from what the tick adds.
    if (step.do in PEOPLE_STEPS) await this.look();
    await this.tickAndLook(step.kill);
  }

  async tickAndLook(kill?) {
    await this.hub.tick(kill);
    await this.look();
    this.judge.previews = [];
  }

  async pass(seconds, isUp) {
    if (isUp) await this.hub.stayUp(seconds);
    this.time += seconds * 1000;
    this.uptime += isUp ? seconds : 0;
    await this.hub.setClock(this.time);
  }
}

const PEOPLE_STEPS = {
  ...COMMAND_STEPS,
  write,
  rollBack: (world, step, [cluster]) => rollBackCluster(world, step, cluster),
};

const STEPS = {
  ...AGENT_STEPS,
  ...PEOPLE_STEPS,
  cut(_, { on }, clusters) {
    for (const cluster of clusters) cluster.isCutOff = on;
  },
  wait: (world, { seconds }) => world.pass(seconds, true),
  outage: (world, { seconds }) => world.pass(seconds, false),
  async backUp(world) {
    world.backup = { file: await world.hub.backUp(), ledger: structuredClone(world.ledger), known: knownNow(world) };
  },
  async restore(world) {
    if (!world.backup) return;
    // No restore is over within a second.
    await world.pass(60, false);
    await world.hub.restore(world.backup.file);
    world.ledger = structuredClone(world.backup.ledger);
    await world.look(true);
    world.tally('restores');
  },
};

/** Gives the first violation and how many steps led to it, or nothing. `log` is told all that happens. */
export async function run(history, hub, options = {}) {
  await hub.reset(START);
  const world = new World(history, hub, options);
  // Two tokens of one maker count as two people.
  for (const name of ['approver', 'author']) {
    world.ledger.tokens[name] = (await world.call('POST', 'tokens', { role: 'admin', name })).token;
  }
  await world.pass(1, true);
  await putBase(world);
  await world.tickAndLook();
  let played = 0;
  try {
    for (const step of history.steps) {
      played++;
      await world.play(step);
    }
    await calmDown(world);
    return undefined;
  } catch (error) {
    return error instanceof Violation
      ? { guarantee: error.guarantee, message: error.message, played }
      : { guarantee: 'answers', message: error.stack, played };
  }
}
