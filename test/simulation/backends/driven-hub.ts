// A real hub, whose clock and ticks come from the simulation instead of from timers.
import { getClusters } from '../../../src/hub/clusters/read.ts';
import { createHub, RateLimiter } from '../../../src/hub/core/hub.ts';
import { readHubSettings } from '../../../src/hub/core/settings.ts';
import { tick } from '../../../src/hub/delivery/step.ts';
import { poll } from '../../../src/hub/polls/poll.ts';
import { getRolloutMembers, getRollouts } from '../../../src/hub/rollouts/read.ts';
import { openPostgres } from '../../../src/store/postgres.ts';

export { createApi } from '../../../src/api/app.ts';
export { backUp, restore } from '../../../src/runtime/backup.ts';

const ADMIN = { id: null, name: 'admin', role: 'admin', cluster: null, scope: [], requestId: null };
const PAGE = { selector: [], limit: 1000 };

export class DrivenHub {
  deferred = [];
  failures = [];

  async connect({ url, env }) {
    await this.close();
    const error = (fields, message) => this.failures.push(`${message}: ${JSON.stringify(fields)}`);
    this.hub = createHub({
      store: openPostgres(url, 2),
      settings: readHubSettings(env),
      log: { info() {}, warn() {}, error },
      rateLimiter: new RateLimiter(),
      now: () => new Date(this.time),
      defer: (work) => this.deferred.push(work),
      nudgeRollouts() {},
    });
  }

  async close() {
    await this.hub?.store.close();
    this.hub = undefined;
  }

  setClock(time) {
    this.time = time;
  }

  /** Ends the work that outlived its reply, and tells of what the hub logged as an error. */
  async settle() {
    await Promise.all(this.deferred.splice(0));
    if (this.failures.length > 0) throw new Error(this.failures.splice(0).join('\n'));
  }

  async tick(options) {
    await tick(this.hub, options);
    await this.settle();
  }

  /** Through the use cases that the routes call, which spares a dozen requests at each step. */
  async view(watched) {
    const { hub } = this;
    const [listed, all] = await Promise.all([getClusters(hub, ADMIN, PAGE), getRollouts(hub, ADMIN, PAGE)]);
    const clusters = listed.items.map(async ({ name, revision, status: { release, held, hold } }) => ({
      ...{ name, revision, release, held, hold },
      ...(await poll(hub, ADMIN, { cluster: name })),
    }));
    const rollouts = all.items.map(async (rollout) => ({
      ...rollout,
      members: watched.includes(rollout.id) ? (await getRolloutMembers(hub, ADMIN, rollout.id, PAGE)).items : [],
    }));
    const [bundles, members] = await Promise.all([Promise.all(clusters), Promise.all(rollouts)]);
    return { clusters: bundles, rollouts: members };
  }
}
