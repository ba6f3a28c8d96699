// What people do besides writing files: they steer rollouts, hold clusters, and confirm.
import { labelOf } from './documents.ts';
import { forget, inverseOf, newestUnsettled, profilesOf } from './ledger.ts';
import { changedFiles, nameOf } from './repository.ts';
import { enter, optionsOf, planAndApply } from './writes.ts';

const PATHS = {
  pause: 'pause?',
  resume: 'resume?',
  accept: 'resume?skipFailed=true',
  approve: 'approve?',
  abort: 'abort?',
  back: 'abort?rollback=true',
  backAtOnce: 'abort?rollback=true&allAtOnce=true',
};

/** A careful person looks at the dry run first. */
async function previewOf(world, method, path, options) {
  return (await world.call(method, `${path}&dryRun=true`, undefined, options))?.preview;
}

/** A rollback of a completed change is a write of its inverse. The second, and that of an undo, are nothing. */
async function undo(world, step, change) {
  const { ledger } = world;
  // Rolling back again restarts an undo that was aborted, which the ledger has no entry for.
  if (change.isUndone && newestUnsettled(ledger).some(({ isUndo, state }) => isUndo && state === 'aborted')) return;
  const options = optionsOf(step);
  const isNewest = ledger.changes.findLast(({ profiles }) => nameOf(ledger, step.profile) in profiles) === change;
  const byProfile = step.byProfile && isNewest;
  const path = byProfile ? `profiles/${nameOf(ledger, step.profile)}/rollback?` : `rollouts/${change.id}/${PATHS.back}`;
  const preview = byProfile ? undefined : await previewOf(world, 'POST', path, options);
  const reply = await world.callTwice(step, 'POST', path, undefined, options);
  if (!reply || change.isUndo || change.isUndone) return;
  const rollout = byProfile ? reply.status.rollout : reply;
  const changed = changedFiles(ledger, inverseOf(ledger, change));
  if (Object.keys(changed.profiles).length === 0) return;
  change.isUndone = true;
  const rollouts = Object.fromEntries(Object.keys(changed.profiles).map((name) => [name, rollout]));
  await enter(world, changed, {
    shown: byProfile ? reply : (preview ?? {}),
    rollouts,
    hasGlass: step.glass,
    isUndo: true,
  });
  world.tally('undos');
}

export async function steer(world, step, change) {
  const { verb, glass } = step;
  const goesBack = verb.startsWith('back');
  if (goesBack && change.isSettled) return undo(world, step, change);
  const path = `rollouts/${change.id}/${PATHS[verb]}`;
  const options = verb === 'approve' ? { token: world.ledger.tokens.approver } : optionsOf(step);
  const before = world.rollouts.get(change.id);
  const preview = verb === 'pause' ? undefined : await previewOf(world, 'POST', path, options);
  const reply = await world.call('POST', path, undefined, options);
  if (!reply || (goesBack && change.isUndo)) return;
  if (step.twice && ['pause', 'abort', 'back', 'backAtOnce'].includes(verb))
    await world.call('POST', path, undefined, options);

  if (verb === 'approve') change.approved.push(String(before.awaitsApproval));
  else change.stoppedBy = ['pause', 'abort'].includes(verb) ? verb : undefined;
  if (verb === 'resume' || verb === 'accept') change.state = reply.state === 'rolling-back' ? reply.state : 'running';
  change.isTurnedBack ||= goesBack;
  change.isAtOnce ||= verb === 'backAtOnce';
  change.hasGlass ||= glass && verb !== 'pause' && verb !== 'approve';
  if (preview) world.judge.onPreview({ change }, preview);
  if (verb !== 'accept') return;
  const { items } = await world.call('GET', `rollouts/${change.id}/clusters?limit=1000`);
  world.judge.onAccept(change, before.members, items);
}

/** Accepts the moves that wait as `unreviewed`. */
export async function replan(world, change) {
  const outcome = await planAndApply(world, { documents: [], replan: change.id });
  if (!outcome) return;
  world.judge.onShown(outcome.shown);
  world.tally('replans');
}

export async function hold(world, step, cluster) {
  const path = `clusters/${cluster.name}/hold?`;
  const preview = step.on ? undefined : await previewOf(world, 'DELETE', path);
  const [method, body] = step.on ? ['PUT', { reason: 'Incident' }] : ['DELETE'];
  if (!(await world.callTwice(step, method, path, body))) return;
  world.ledger.held[cluster.name] = step.on;
  if (!step.on) world.judge.onUnhold(cluster);
  if (preview) world.judge.onPreview({ cluster }, preview);
}

/** Says that the hosts have their MTU, wherever the hub takes that. */
export async function confirm(world, clusters) {
  for (const cluster of clusters.filter(({ served }) => served.document.migratesFrom)) {
    const path = `clusters/${cluster.name}/procedure/continue?`;
    const preview = await previewOf(world, 'POST', path);
    if (!(await world.call('POST', path))) continue;
    if (cluster.migration) cluster.migration.isConfirmed = true;
    if (preview) world.judge.onPreview({ cluster }, preview);
    world.tally('confirmations');
  }
}

/** The newest change of profile `a` or `b`, or one before that. */
function changeOf({ ledger }, { profile, older = 0 }) {
  const own = ledger.changes.filter((change) => profilesOf(ledger, change).some((name) => labelOf(name) === profile));
  return own.filter(({ isSuperseded, id }) => id && !isSuperseded).at(-1 - older);
}

/** Each takes the clusters that the step names, or all. */
export const COMMAND_STEPS = {
  async steer(world, step) {
    const change = changeOf(world, step);
    if (change) await steer(world, step, change);
  },
  async replan(world) {
    if (![...world.clusters.values()].some(({ listed }) => listed.held === 'unreviewed')) return;
    for (const change of newestUnsettled(world.ledger)) await replan(world, change);
  },
  async hold(world, step, clusters) {
    for (const cluster of clusters) if (step.on || cluster.listed.hold) await hold(world, step, cluster);
  },
  confirm: (world, _, clusters) => confirm(world, clusters),
  async delete(world, step, [{ name }]) {
    if (await world.callTwice(step, 'DELETE', `clusters/${name}`)) forget(world.ledger, name);
  },
};
