// Puts what a step led to in words, for whoever reads a flagged history.
import { CARRIED, differing } from './documents.ts';

function describe({ id, state, reason, waitingFor, profiles, members }) {
  const shown = members.slice(0, 12).map((each) => `${each.cluster}:${each.state}${each.backRevision ? '<' : ''}`);
  return `rollout ${id.replace(/^0+/, '')} of ${profiles} is ${state} [${shown.join(' ')}] ${reason ?? ''} ${waitingFor ?? ''}`;
}

export function* traceOf(world, changed, rollouts) {
  for (const [{ name, served: before }, { bundle, document }] of changed) {
    const fields = differing(before.document, document, [...CARRIED, 'migratesFrom']);
    const diff = fields.map((field) => `${field} ${before.document[field]} > ${document[field]}`);
    yield `${name} is served revision ${bundle.revision} (${bundle.mode}): ${diff.join(', ')}`;
  }
  for (const rollout of rollouts.values()) {
    const before = world.rollouts.get(rollout.id);
    const isNews =
      !before || (rollout.members.length > 0 ? describe(before) !== describe(rollout) : before.state !== rollout.state);
    if (isNews) yield describe(rollout);
  }
  const held = [...world.clusters.values()].flatMap(({ name, listed }) =>
    listed.held ? `${name}:${listed.held}` : [],
  );
  if (held.join() !== (world.tracedHolds ?? '')) yield `held: ${held.slice(0, 12).join(' ')}`;
  world.tracedHolds = held.join();
}
