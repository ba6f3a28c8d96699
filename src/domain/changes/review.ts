// What a reviewer must be told of a cluster beyond its diff.

import { withObjectMap } from '../cluster/object-list.ts';
import { upToList } from '../delivery/membership.ts';
import { effectiveOf, renderedDocumentOf } from '../delivery/snapshot.ts';
import type { Membership, Serving, Wait } from '../delivery/state.ts';
import { goesBack } from '../delivery/summary.ts';
import { approvalWait } from '../delivery/waves.ts';
import { diffRendered } from '../evaluation/diff.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { someOf } from '../findings/wording.ts';
import { changedPaths } from '../json/diff.ts';
import { type Path, sameJson, valueAt } from '../json/value.ts';
import type { Change } from '../model/verdict.ts';
import { type Catalog, layersFor, type StoredProfile, seenRevision, selects } from '../profiles/catalog.ts';
import type { Draft } from './draft.ts';
import { revisionAfter } from './revision.ts';

/** Warns where a plan ends a pause or observe mode, or deletes a held cluster. Each may guard a manual fix. */
export function liftedSafeguards({ snapshot, next, deletes }: Draft): Finding[] {
  const hold = deletes && snapshot.stored?.row.hold;
  if (hold)
    return [fleetFinding('plan-deletes-held', '', `This deletes a cluster that ${hold.by} holds: ${hold.reason}`)];
  if (!snapshot.stored || !next) return [];
  const [before, after] = [effectiveOf(snapshot.stored.newest), effectiveOf(next.revision)];
  const outcome = 'so the agent overwrites what was changed by hand. To keep it off, use `fleetconf hold`.';
  const lifted: Finding[] = [];
  if (before.paused && !after.paused) {
    lifted.push(fleetFinding('plan-clears-paused', 'paused', `This clears paused, ${outcome}`));
  }
  if (before.mode === 'observe' && after.mode !== 'observe') {
    lifted.push(fleetFinding('plan-ends-observe', 'mode', `This ends observe mode, ${outcome}`));
  }
  return lifted;
}

/** Whether a revision that waited now goes out, or waits only for something that ends without a person. */
function endsWait(before: Serving, after: Serving): boolean {
  if (!before.candidate) return false;
  if (before.candidate.paused) return !after.candidate?.paused;
  return after.wait?.held !== before.wait?.held && after.wait?.endsBy !== 'person';
}

/**
 * A revision is served whole, so one that ends a wait also delivers the earlier changes that waited. This gives the
 * draft's diff with those changes in it, and a warning that says so.
 */
export function withWaitingChange({ snapshot: { stored }, next, diff }: Draft): { diff: Change[]; notices: Finding[] } {
  if (!stored || !next || !endsWait(stored.row, next.cluster)) return { diff, notices: [] };
  const own = new Map(diff.map((change) => [change.path, change]));
  const waiting = diffRendered(renderedDocumentOf(stored.served), renderedDocumentOf(stored.newest), true).flatMap(
    (change) => {
      const later = own.get(change.path);
      if (!later) return change;
      return sameJson(change.before, later.after) ? [] : { ...later, before: change.before };
    },
  );
  if (waiting.length === 0) return { diff, notices: [] };
  const paths = waiting.map(({ path }) => path);
  const message = `This also releases the change that was held back, to ${someOf(paths)}. The diff and the impact include it.`;
  return {
    diff: [...diff.filter(({ path }) => !paths.includes(path)), ...waiting],
    notices: [fleetFinding('plan-releases-held', '', message)],
  };
}

/** Whether a document or a profile's config sets the field, or removes it or a parent with a null. */
function sets(config: unknown, path: Path): boolean {
  const layer = withObjectMap(config);
  return valueAt(layer, path) !== undefined || path.some((_, i) => valueAt(layer, path.slice(0, i)) === null);
}

/** Says why a profile's change, from `former` to `profile`, leaves the cluster's effective document as it is. */
export function whyUnaffected(
  [former, profile]: [StoredProfile | undefined, StoredProfile],
  draft: Draft,
  catalog: Catalog,
): string {
  const { document } = revisionAfter(draft);
  const labels = document.labels ?? {};
  const revisions = [former ? seenRevision(former, draft.snapshot.stored?.row.rollouts ?? []) : 0, profile.revision];
  const [before, after] = revisions.map((n) => (selects(profile, n, labels) ? profile.specs[n] : undefined));
  const paths = changedPaths(withObjectMap(before?.config ?? {}), withObjectMap(after?.config ?? {})).map(upToList);
  if (paths.length === 0) return 'the profile gives them the same fields as before';

  const priority = (after ?? before)?.priority ?? 0;
  const others = layersFor(catalog, draft.sources.rollouts, labels)
    .filter(({ name }) => name !== profile.name)
    .sort((a, b) => b.priority - a.priority);
  const reasons = paths.map((path) => {
    if (sets(document, path)) return 'their own documents override it';
    const winner = others.find(({ config }) => sets(config, path));
    if (winner && winner.priority > priority) return `profile ${winner.name} overrides it`;
    return 'their values stay the same';
  });
  return [...new Set(reasons)].sort().join('; ');
}

/** What the cluster's change will wait for: the approval of its wave in each planned rollout, and then the gate. */
export function waitsOf({ snapshot, next, plannedRollouts, members }: Draft): (Wait | null | undefined)[] {
  const approvals = (snapshot.stored && next ? plannedRollouts : []).map((rollout) => {
    const member = members.saved.find(({ rolloutId }) => rolloutId === rollout.id);
    return member && !goesBack(rollout) ? approvalWait(rollout, member.wave) : undefined;
  });
  return [...approvals, next?.cluster.candidate && next.cluster.wait];
}

/** Whether the cluster has the change from a superseded rollout, and must still pass its wave of the new one. */
export function mustPassWaveAgain({ diff, plannedRollouts, members }: Draft): boolean {
  const isQueued = ({ rolloutId, state }: Membership): boolean =>
    state === 'pending' && plannedRollouts.some(({ id }) => id === rolloutId);
  return diff.length === 0 && members.saved.some(isQueued);
}
