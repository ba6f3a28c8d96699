// Guarantee 5, and the deadlines of 4: what the hub says of its rollouts, against what the clusters did.
import { differing } from '../documents.ts';
import { keeps, lacks, newestUnsettled, presentOf, settle } from '../ledger.ts';
import { demand, names } from './violation.ts';

/** Whether the cluster runs, or is to run, something of a change that is being taken back. */
function stillHas(ledger, { name, has, target }, change, { brought = {} }) {
  const present = presentOf(ledger, name);
  const left = differing(brought, present, Object.keys(brought));
  return (
    keeps(ledger, name, change) ||
    left.some((field) => [has, target].some(({ document }) => document[field] === brought[field]))
  );
}

function checkMember(world, { change, rollout, before }, { state, failure, backRevision }, was, cluster, progress) {
  const { name } = cluster;
  const isNow = (claim) => state === claim && was?.state !== claim;
  if (isNow('failed') && backRevision === null) Object.assign(progress, { hasFailed: true });
  if (!progress.isSteady) return;
  const { hasSoaked, hasFailed, hasDegraded, isAccepted, servedAt } = progress;
  demand(
    !isNow('passed') || (hasSoaked && !hasFailed) || isAccepted,
    3,
    `${name} passed, and was not heard after a soak with the change`,
  );
  const goesBack = ['rolling-back', 'rolled-back'].includes(rollout.state);
  demand(!goesBack || !was?.failure || failure, 5, `The rollback erased why ${name} failed`);
  if (isNow('reverted') || (rollout.state === 'rolled-back' && before?.state !== 'rolled-back')) {
    demand(
      !stillHas(world.ledger, cluster, change, progress),
      5,
      `${name} still has the change, and is ${state} in a rollout that is ${rollout.state}`,
    );
  }
  // One that was never served the change can fail only because the rules refuse it.
  if (failure && !was?.failure && servedAt !== undefined && !hasDegraded && !cluster.told?.isDegraded) {
    const [had, { deadlineSeconds }] = [world.uptime - servedAt, rollout.policy];
    demand(
      had >= deadlineSeconds || hasSoaked,
      4,
      `${name} failed after ${had} s with a hub, of ${deadlineSeconds}: ${failure}`,
    );
  }
}

/** A cluster whose refusal a person has accepted is the one that completion may leave behind. */
function checkCompletion({ ledger, clusters }, change, all) {
  const behind = [...clusters.values()].filter(
    (each) => lacks(ledger, each.name, change) && !all?.get(each)?.isAccepted,
  );
  demand(behind.length === 0, 9, `Rollout ${change.id} completed without reaching ${names(behind)}`);
}

/** It settles the changes whose rollouts have rightly completed. `progress` is the judge's. */
export function checkRollouts(world, rollouts, progress) {
  const { ledger, clusters } = world;
  const known = new Set(ledger.changes.map(({ id }) => id));
  for (const { id, profile } of rollouts.values()) {
    demand(
      known.has(id) || profile === 'base',
      9,
      `Nobody asked for rollout ${id} of ${profile} as a change of its own`,
    );
  }
  for (const change of newestUnsettled(ledger)) {
    const [rollout, before, all] = [rollouts.get(change.id), world.rollouts.get(change.id), progress.get(change)];
    if (rollout.state !== before?.state) world.tally(`rollouts ${rollout.state}`);
    const were = new Map(before?.members.map((member) => [member.cluster, member]));
    for (const member of rollout.members) {
      const cluster = clusters.get(member.cluster);
      if (!all?.has(cluster)) continue;
      checkMember(world, { change, rollout, before }, member, were.get(member.cluster), cluster, all.get(cluster));
    }
    change.state = rollout.state;
    if (rollout.state !== 'completed') continue;
    checkCompletion(world, change, all);
    settle(ledger, change);
    progress.delete(change);
  }
}
