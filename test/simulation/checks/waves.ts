// Guarantee 3: what each cluster has proven of a change, and whether a later wave may start on that.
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

/** The labels and mode of a steady cluster have stayed as they were when the change was made, so its wave is known. */
export function startProgress({ ledger }, cluster, change) {
  const { name, served } = cluster;
  const present = presentOf(ledger, name);
  const isSelected = profilesOf(ledger, change).some((profile) => present[labelOf(profile)] === 'in');
  const isEnforced = served.bundle.mode === 'enforce' && present.mode !== 'observe';
  const isRelabelled = !alike(present, compose(ledger, name, including(ledger.holdings[name][0], change)), PLACING);

  return { isSteady: isSelected && isEnforced && !isRelabelled && Boolean(change.pacing) };
}

/** A cluster has a change without a move where that adds nothing to the one which it has taken over. */
export function noteValues(ledger, progress, change, cluster) {
  const { name, present } = cluster;
  if (!progress.brought && keeps(ledger, name, change) && !lacks(ledger, name, change)) {
    progress.brought = broughtBy(ledger, name, change);
    noteContact(progress, change, cluster);
  }
  if (progress.brought) progress.isOverridden = !holdsAll(present, progress.brought);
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
