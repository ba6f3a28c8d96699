// Whether a cluster already has what a revision asks for, as it does when a fix by hand is written into the document.
import type { KubeObject, RenderedDocument } from '../cluster/document.ts';
import { identityOf, objectsIn } from '../cluster/object-list.ts';
import { partObserving } from '../evaluation/drift.ts';
import { isObject, sameJson, valueAt } from '../json/value.ts';
import { writeRuleOf } from '../kinds/agent-registry.ts';
import { isListed } from '../kinds/handling.ts';
import { changedFields, indexed } from '../kinds/objects/cluster-objects.ts';
import { reason } from '../kinds/reasons.ts';
import type { Impact } from '../model/verdict.ts';
import { strayRevisionOf } from './reports.ts';
import { effectiveOf, renderedDocumentOf, type StoredCluster } from './snapshot.ts';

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

/** The parts whose impact is worked out together. */
const GROUPS = [
  ['network', 'operatorNetwork'],
  ['infrastructure', 'cloudConfig'],
  ['proxy', 'trustBundle'],
] as const;

const reportCounts = ({ row, served }: StoredCluster): boolean =>
  row.appliedRevision !== null &&
  !row.awaitsReport &&
  strayRevisionOf(row) === undefined &&
  served.delivery.mode !== 'observe';

const isGone = ({ observed }: StoredCluster, after: RenderedDocument, object: KubeObject): boolean =>
  isListed(after.restore?.handling, object) && observed?.managedObjects?.[identityOf(object)]?.exists === false;

/** Tells of an object of `after` whether it asks for something new that the cluster lacks. */
function isStillToWrite(stored: StoredCluster, after: RenderedDocument): (object: KubeObject) => boolean {
  const had = indexed(stored.served.rendered.objects);
  return (object) => !isMade(stored, after, had.get(identityOf(object)), object);
}

/** True where the step from the served revision to `after` leaves the agent nothing to change. */
export function isInPlace(stored: StoredCluster, after: RenderedDocument): boolean {
  const before = effectiveOf(stored.served);
  return (
    reportCounts(stored) &&
    TERMS.every((key) => sameJson(before[key], after.document[key])) &&
    !after.restore?.parts.length &&
    (after.restore?.objects ?? []).every((header) => isGone(stored, after, header)) &&
    !after.rendered.objects.some(isStillToWrite(stored, after))
  );
}

/**
 * The served revision with those changes of `after` that were made by hand, so that a step from it does not count them
 * again. Undefined where the cluster shows no sign of any.
 */
export function servedWithFixes(stored: StoredCluster, after: RenderedDocument): RenderedDocument | undefined {
  const { row, observed = {} } = stored;
  if (!reportCounts(stored) || !(row.drifted || standsStill(stored)) || after.restore?.parts.length) return undefined;
  const before = renderedDocumentOf(stored.served);
  const toWrite = indexed(after.rendered.objects.filter(isStillToWrite(stored, after)));
  const open = [...toWrite.values()]
    .filter((object) => !isListed(after.rendered.handling, object))
    .flatMap((object) => partObserving(object, observed) ?? ['cloudConfig', 'trustBundle']);
  const made = GROUPS.filter((parts) =>
    parts.every((part) => !open.includes(part) && (after.document[part] || !before.document[part])),
  ).flat();
  const entries = new Map(indexed(objectsIn(before.document).filter((object) => !isGone(stored, after, object))));
  for (const [identity, object] of indexed(objectsIn(after.document)))
    if (!toWrite.has(identity)) entries.set(identity, object);
  const fixes = Object.fromEntries(made.map((part) => [part, after.document[part]]));
  const { cloudConf } = (made.includes('cloudConfig') ? after : before).rendered;
  return {
    ...before,
    document: { ...before.document, ...fixes, objects: entries.size > 0 ? [...entries.values()] : undefined },
    rendered: { ...before.rendered, cloudConf },
  };
}
