// Guarantees 3 and 5, and the deadlines of 4: what each cluster has proven of a change, against what rollouts do and claim.
import { alike, differing, labelOf } from '../documents.ts';
import { compose, including, keeps, lacks, presentOf, profilesOf, without } from '../ledger.ts';
import { demand, names } from './violation.ts';

/** What decides whether a cluster is in a rollout, and in which wave. */
export const PLACING = ['ring', 'a', 'b', 'mode'];

/** The values that the cluster has of the change. */
export function broughtBy(ledger, name, change, holding = ledger.holdings[name][0]) {
  const present = compose(ledger, name, holding);
  const fields = differing(compose(ledger, name, without(holding, change)), present);
  return Object.fromEntries(fields.map((field) => [field, present[field]]));
}

/** A migration brings its MTU only with its last step. */
const hasArrived = (document, brought) => holdsAll(document, brought) && !('mtu' in brought && document.migratesFrom);

export const holdsAll = (document, brought) => alike(document, brought, Object.keys(brought));

/**
 * The labels and mode of a steady cluster have stayed as they were when the change was made, so its wave is known.
 * It has the change from the start where that adds nothing to the one which it takes over.
 */
export function startProgress({ ledger }, cluster, change) {
  const { name, served } = cluster;
  const present = presentOf(ledger, name);
  const isSelected = profilesOf(ledger, change).some((profile) => present[labelOf(profile)] === 'in');
  const isEnforced = served.bundle.mode === 'enforce' && present.mode !== 'observe';
  const isRelabelled = !alike(present, compose(ledger, name, including(ledger.holdings[name][0], change)), PLACING);
  const hasIt = keeps(ledger, name, change) && !lacks(ledger, name, change);
  const progress = { isSteady: isSelected && isEnforced && !isRelabelled && Boolean(change.pacing) };
  if (hasIt) noteContact(Object.assign(progress, { brought: broughtBy(ledger, name, change) }), change, cluster);
  return progress;
}

export function noteContact(progress, { pacing }, { told, heardAt }) {
  progress.hasDegraded ||= told?.isDegraded;
  const hasSoaked = heardAt - told?.healthySince >= pacing?.soakSeconds * 1000;
  if (hasSoaked && progress.brought && hasArrived(told.document, progress.brought)) {
    Object.assign(progress, { hasSoaked, hasFailed: false });
  }
}

export function checkWave({ ledger, clusters }, change, all, cluster) {
  const ringOf = ({ name }) => presentOf(ledger, name).ring;
  const isUnproven = (other, { isAccepted, isOverridden, isMasked, hasFailed, hasSoaked, brought }) => {
    if (isAccepted || ((isOverridden || isMasked) && !hasFailed)) return false;
    return brought ? hasFailed || !hasSoaked || other.told.isDegraded : lacks(ledger, other.name, change);
  };
  const ring = ringOf(cluster);
  const unproven = [...clusters.values()].filter(
    (other) => all.get(other)?.isSteady && ringOf(other) < ring && isUnproven(other, all.get(other)),
  );
  const message = `Rollout ${change.id} reached ${cluster.name} while ${names(unproven)} of an earlier wave was failing or unproven`;
  demand(unproven.length <= change.pacing.maxFailures, 3, message);
}

/** Whether the cluster runs, or is to run, something of a change that is being taken back. */
function stillHas(ledger, { name, has, target }, change, { brought = {} }) {
  const present = presentOf(ledger, name);
  const left = differing(brought, present, Object.keys(brought));
  return (
    keeps(ledger, name, change) ||
    left.some((field) => [has, target].some(({ document }) => document[field] === brought[field]))
  );
}

export function checkMember(
  world,
  { change, rollout, before },
  { state, failure, backRevision },
  was,
  cluster,
  progress,
) {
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
