// Whether a cluster already has what a revision asks for, as it does when a fix by hand is written into the document.
import type { KubeObject, RenderedDocument } from '../cluster/document.ts';
import { identityOf } from '../cluster/object-list.ts';
import { partObserving } from '../evaluation/drift.ts';
import { isObject, sameJson, valueAt } from '../json/value.ts';
import { writeRuleOf } from '../kinds/agent-registry.ts';
import { isListed } from '../kinds/handling.ts';
import { changedFields, indexed } from '../kinds/objects/cluster-objects.ts';
import { reason } from '../kinds/reasons.ts';
import type { Impact } from '../model/verdict.ts';
import { strayRevisionOf } from './reports.ts';
import { renderedDocumentOf, type StoredCluster } from './snapshot.ts';

export const IN_PLACE: Impact = {
  effect: 'none',
  reboot: false,
  reversible: true,
  whitespaceOnly: false,
  reasons: [reason('none', '', 'The cluster already has all of this, as its agent reports.')],
};

/** They change nothing in the cluster, but do change what may be done to it. */
const TERMS = ['labels', 'mode', 'paused', 'maintenanceWindow', 'revertIfCutOff'] as const;

/** The server may have filled in more fields, but only where the document says nothing. */
export function holds(live: unknown, wanted: unknown): boolean {
  if (Array.isArray(wanted))
    return Array.isArray(live) && live.length === wanted.length && wanted.every((each, i) => holds(live[i], each));
  if (!isObject(wanted)) return live === wanted;
  return isObject(live) && Object.entries(wanted).every(([key, value]) => holds(valueAt(live, [key]), value));
}

/** Its agent has reported since it stopped writing, so it is not about to apply anything. */
function standsStill({ row }: StoredCluster): boolean {
  return row.suspended || (row.hold !== null && (row.reportedAt ?? '') > row.hold.since);
}

/** Whether the cluster has each field in which `object` differs from `previous`. */
function isMade(
  stored: StoredCluster,
  after: RenderedDocument,
  previous: KubeObject | undefined,
  object: KubeObject,
): boolean {
  const { observed = {}, row, served } = stored;
  const paths = changedFields(previous, object);
  const listed = isListed(after.rendered.handling, object);
  // Such as the rendered copy of cloud.conf, which no operator reads.
  if (paths.length === 0 || (!listed && writeRuleOf(object, after.rendered).operators.length === 0)) return true;
  const part = listed ? undefined : partObserving(object, observed);
  const live = part ? observed[part] : observed.managedObjects?.[identityOf(object)]?.live;
  // Where the served revision sets a field, another value can only be drift. If none is reported, `live` is outdated.
  const isCurrent = (before: unknown): boolean =>
    standsStill(stored) || (row.appliedRevision === served.revision && (row.drifted || before === undefined));
  return (
    live !== undefined &&
    paths.every((path) => isCurrent(valueAt(previous, path)) && holds(valueAt(live, path), valueAt(object, path)))
  );
}

/** True where the step from the served revision to `after` leaves the agent nothing to change. */
export function isInPlace(stored: StoredCluster, after: RenderedDocument): boolean {
  const { row, served, observed } = stored;
  const before = renderedDocumentOf(served);
  if (row.appliedRevision === null || row.awaitsReport || strayRevisionOf(row) !== undefined) return false;
  if (served.delivery.mode === 'observe' || TERMS.some((key) => !sameJson(before.document[key], after.document[key])))
    return false;
  const isGone = (header: KubeObject): boolean =>
    isListed(after.restore?.handling, header) && observed?.managedObjects?.[identityOf(header)]?.exists === false;
  const had = indexed(before.rendered.objects);
  return (
    !after.restore?.parts.length &&
    (after.restore?.objects ?? []).every(isGone) &&
    after.rendered.objects.every((object) => isMade(stored, after, had.get(identityOf(object)), object))
  );
}
