// Ends every fault and hold, does what the hub asks of people, and demands that everything then comes to rest.
import { Violation } from './checks/violation.ts';
import { confirm, hold, steer } from './commands.ts';
import { alike } from './documents.ts';
import { newestUnsettled, OPEN_STATES, ownIn, presentOf } from './ledger.ts';
import { hourOf } from './time.ts';
import { applyAgain } from './writes.ts';

/** Rounds in a row in which no cluster is served anything and no member changes its state. */
const PATIENCE = 6;
const MAX_ROUNDS = 300;

function unfinished({ rollouts, clusters, ledger }) {
  const open = [...rollouts.values()].find(({ state }) => OPEN_STATES.includes(state));
  if (open) return `Rollout ${open.id} is still ${open.state}: ${open.waitingFor ?? open.reason}`;
  for (const { name, served, listed } of clusters.values()) {
    if (served.document.migratesFrom) return `${name} is still in its migration`;
    if (!alike(served.document, presentOf(ledger, name))) return `${name} is not served its document: ${listed.held}`;
  }
  return undefined;
}

async function liftBrakes(world) {
  const thaw = Math.max(world.time, ...Object.values(world.ledger.policies).map((policy) => policy?.freeze?.[1] ?? 0));
  const untilOpen = hourOf(thaw) < 14 || hourOf(thaw) > 17 ? ((38 - hourOf(thaw)) % 24) * 3600 : 0;
  await world.play({ do: 'cut', on: false });
  await world.play({ do: 'outage', seconds: Math.ceil((thaw - world.time) / 1000 + untilOpen) });
  await world.play({ do: 'sync' });
  await world.play({ do: 'write', edits: [{ edit: 'clusters', fields: { paused: null, mode: null } }] });
}

async function attendToClusters(world) {
  const clusters = [...world.clusters.values()];
  for (const cluster of clusters) {
    const { name, listed, applied } = cluster;
    if (listed.hold) await hold(world, { on: false }, cluster);
    // After a restore, the hub asks for the cluster to be applied again.
    if (listed.held !== 'restore' && !(applied?.revision > listed.revision)) continue;
    await applyAgain(world, { owns: { [name]: ownIn(world.ledger.changes, name) } });
  }
  await confirm(world, clusters);
  await world.tickAndLook();
  await world.play({ do: 'manifest' });
  await world.play({ do: 'replan' });
}

async function attendToRollouts(world) {
  for (const change of newestUnsettled(world.ledger)) {
    const { state, awaitsApproval, members } = world.rollouts.get(change.id);
    if (!OPEN_STATES.includes(state)) continue;
    // A failed cluster that no longer has the change cannot prove it.
    const isStuck = members.some((each) => each.state === 'failed' && world.judge.isOverridden(change, each.cluster));
    if (isStuck) await steer(world, { verb: 'accept', glass: true }, change);
    else if (state === 'paused') await steer(world, { verb: 'resume' }, change);
    else if (awaitsApproval !== null) await steer(world, { verb: 'approve' }, change);
    else continue;
    await world.tickAndLook();
  }
}

export async function calmDown(world) {
  await liftBrakes(world);
  const seen = new Set();
  for (let round = 0, idle = 0; round < MAX_ROUNDS && idle < PATIENCE; round++) {
    await world.play({ do: 'sync', isQuiet: true });
    await world.play({ do: 'finish', mends: true });
    await world.pass(121, true);
    await attendToClusters(world);
    await attendToRollouts(world);
    if (!unfinished(world)) return;
    const tags = [...world.clusters.values()].map(({ served }) => served.etag);
    const now = JSON.stringify([
      tags,
      [...world.rollouts.values()].map(({ members }) => members.map(({ state }) => state)),
    ]);
    idle = seen.has(now) ? idle + 1 : 0;
    seen.add(now);
  }
  throw new Violation('progress', unfinished(world));
}
