// Compares a new revision with what its cluster has live, which may have been changed by hand.
//
// A revision is *in place* if the cluster already has all that it asks for, as when a fix by hand is written into the
// document afterwards. Serving it then disrupts nothing. In the opposite case, a harmless revision makes the agent undo
// a change by hand, and that repair may reboot the nodes.
import type { KubeObject, Observed, RenderedDocument } from '../cluster/document.ts';
import { identityOf, objectsIn } from '../cluster/object-list.ts';
import { identityOfReported, nameOfReported, partObserving, type ReportedObject } from '../evaluation/drift.ts';
import { impactOf } from '../evaluation/impact.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { someOf } from '../findings/wording.ts';
import { changedPaths } from '../json/diff.ts';
import { isObject, omit, type Path, sameJson, valueAt } from '../json/value.ts';
import { writeRuleOf } from '../kinds/agent-registry.ts';
import { isListed, MANAGED_PARTS, objectDigest } from '../kinds/handling.ts';
import { reason } from '../kinds/kind.ts';
import { changedFields, indexed } from '../kinds/objects/cluster-objects.ts';
import { disruptsNodes, type Effect, worstEffect } from '../model/constants.ts';
import type { PermitRequest } from '../model/disruption.ts';
import type { Impact } from '../model/verdict.ts';
import { lostRevisionOf } from './reports.ts';
import { effectiveOf, renderedDocumentOf, type StoredCluster } from './snapshot.ts';

export const IN_PLACE: Impact = {
  effect: 'none',
  reboot: false,
  reversible: true,
  whitespaceOnly: false,
  reasons: [reason('none', '', 'The cluster already has all of this, as its agent reports.')],
};

/** These fields write nothing to the cluster, but govern what may be done to it, so a change is never in place. */
const DELIVERY_FIELDS = ['labels', 'mode', 'paused', 'maintenanceWindow', 'revertIfCutOff'] as const;

/** Whether `live` has every value of `wanted`. It may have more fields, such as the API server's defaults. */
function contains(live: unknown, wanted: unknown): boolean {
  if (Array.isArray(wanted))
    return Array.isArray(live) && live.length === wanted.length && wanted.every((each, i) => contains(live[i], each));
  if (!isObject(wanted)) return live === wanted;
  return isObject(live) && Object.entries(wanted).every(([key, value]) => contains(valueAt(live, [key]), value));
}

/** Whether the agent is suspended, or has reported since an emergency hold, and so is not about to write anything. */
function hasStoppedWriting({ row }: StoredCluster): boolean {
  return row.suspended || (row.hold !== null && (row.reportedAt ?? '') > row.hold.since);
}

/** Whether the cluster has each field in which `object` differs from `previous`. */
function isAlreadyLive(
  stored: StoredCluster,
  after: RenderedDocument,
  previous: KubeObject | undefined,
  object: KubeObject,
): boolean {
  const { observed = {}, row, served } = stored;
  const paths = changedFields(previous, object);
  const listed = isListed(after.rendered.handling, object);
  // An object that no operator reads, such as the rendered copy of cloud.conf, cannot disrupt anything.
  if (paths.length === 0 || (!listed && writeRuleOf(object, after.rendered).operators.length === 0)) return true;
  const part = listed ? undefined : partObserving(object, observed);
  const live = part ? observed[part] : observed.managedObjects?.[identityOf(object)]?.live;
  // If the served revision sets the field, another live value is drift. Where none is reported, `live` is outdated.
  const isCurrent = (before: unknown): boolean =>
    hasStoppedWriting(stored) || (row.appliedRevision === served.revision && (row.drifted || before === undefined));
  return (
    live !== undefined &&
    paths.every((path) => isCurrent(valueAt(previous, path)) && contains(valueAt(live, path), valueAt(object, path)))
  );
}

/** The parts whose impact is worked out together. */
const PART_GROUPS = [
  ['network', 'operatorNetwork'],
  ['infrastructure', 'cloudConfig'],
  ['proxy', 'trustBundle'],
] as const;

const isReportUsable = ({ row, served }: StoredCluster): boolean =>
  row.appliedRevision !== null &&
  !row.awaitsReport &&
  lostRevisionOf(row) === undefined &&
  served.delivery.mode !== 'observe';

const isGone = ({ observed }: StoredCluster, after: RenderedDocument, object: KubeObject): boolean =>
  isListed(after.restore?.handling, object) && observed?.managedObjects?.[identityOf(object)]?.exists === false;

/** Returns a test for whether an object of `after` asks for something new that the cluster lacks. */
function isStillToWrite(stored: StoredCluster, after: RenderedDocument): (object: KubeObject) => boolean {
  const had = indexed(stored.served.rendered.objects);
  return (object) => !isAlreadyLive(stored, after, had.get(identityOf(object)), object);
}

/** Whether going from the served revision to `after` leaves the agent nothing to change. */
export function isInPlace(stored: StoredCluster, after: RenderedDocument): boolean {
  const before = effectiveOf(stored.served);
  return (
    isReportUsable(stored) &&
    DELIVERY_FIELDS.every((key) => sameJson(before[key], after.document[key])) &&
    !after.restore?.parts.length &&
    (after.restore?.objects ?? []).every((header) => isGone(stored, after, header)) &&
    !after.rendered.objects.some(isStillToWrite(stored, after))
  );
}

/**
 * Returns the served revision plus those changes of `after` that were already made by hand, so that their impact is not
 * counted again. It is undefined where the cluster shows no sign of such changes.
 */
export function servedWithFixes(stored: StoredCluster, after: RenderedDocument): RenderedDocument | undefined {
  const { row, observed = {} } = stored;
  if (!isReportUsable(stored) || !(row.drifted || hasStoppedWriting(stored)) || after.restore?.parts.length)
    return undefined;
  const before = renderedDocumentOf(stored.served);
  const toWrite = indexed(after.rendered.objects.filter(isStillToWrite(stored, after)));
  const open = [...toWrite.values()]
    .filter((object) => !isListed(after.rendered.handling, object))
    .flatMap((object) => partObserving(object, observed) ?? ['cloudConfig', 'trustBundle']);
  const made = PART_GROUPS.filter((parts) =>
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

const TO_KEEP = 'To keep a change by hand, run `fleetconf adopt CLUSTER --drift` first.';
const UNDOES_DRIFT = `The cluster differs from its document, and the agent will undo that. ${TO_KEEP}`;

/** Whether `impact` is milder than `other`, for the cluster as a whole or for one of its pools. */
export function isMilder(impact: Impact, other: Impact): boolean {
  const exceeds = (effect: Effect, than: Effect = 'none'): boolean => worstEffect([effect, than]) !== than;
  const effectOn = (pool: string): Effect | undefined => impact.pools?.find(({ name }) => name === pool)?.effect;
  if (other.effect !== impact.effect) return exceeds(other.effect, impact.effect);
  return (other.pools ?? []).some(({ name, effect }) => exceeds(effect, effectOn(name)));
}

/**
 * Returns `impact`, or the impact of going from the live objects to `after` if that is worse. The parts and objects in
 * `unchanged` are assumed to stay as they are.
 */
export function withRepairs(
  impact: Impact,
  { observed }: StoredCluster,
  after: RenderedDocument,
  unchanged?: RenderedDocument,
): Impact {
  if (!observed || after.document.mode === 'observe') return impact;
  const wanted = indexed(after.rendered.objects);
  const managedObjects = Object.entries(observed.managedObjects ?? {}).flatMap(([identity, entry]) => {
    const object = wanted.get(identity);
    if (!object) return entry.exists ? [[identity, entry]] : [];
    return [[identity, contains(entry.live, object) ? { ...entry, matches: objectDigest(object) } : entry]];
  });
  const live: Observed = { ...observed, managedObjects: Object.fromEntries(managedObjects) };
  const ofLive = impactOf(unchanged, after, live);
  if (!isMilder(impact, ofLive)) return impact;
  const why = reason(ofLive.effect, '', UNDOES_DRIFT);
  return { ...ofLive, reasons: [why, ...ofLive.reasons] };
}

/** The served revision without the parts and the drifted objects that `after` rewrites. */
function untouchedBy(
  after: RenderedDocument,
  { served, observed }: StoredCluster,
  fixed?: RenderedDocument,
): RenderedDocument {
  const before = renderedDocumentOf(served);
  const parts = MANAGED_PARTS.filter((part) => !sameJson(before.document[part], after.document[part]));
  const next = indexed(objectsIn(after.document));
  const isRewritten = (object: KubeObject): boolean => {
    const reported = observed?.managedObjects?.[identityOf(object)];
    const newer = next.get(identityOf(object));
    return Boolean(reported && newer) && !reported?.matches && !sameJson(object, newer);
  };
  const present = indexed(objectsIn((fixed ?? before).document));
  const objects =
    before.document.objects &&
    objectsIn(before.document).filter((object) => present.has(identityOf(object)) && !isRewritten(object));
  return { ...before, document: { ...omit({ ...before.document }, parts), objects } as RenderedDocument['document'] };
}

/**
 * Adds the impact of the drift repairs that `after` causes. The agent undoes the drift in each object that it writes. A
 * new window or new labels may also end the wait of every other repair.
 */
export function impactWithDrift(
  impact: Impact,
  stored: StoredCluster,
  after: RenderedDocument,
  fixed?: RenderedDocument,
): Impact {
  const { row, served } = stored;
  if (!row.drifted || served.delivery.mode === 'observe' || row.appliedRevision !== served.revision) return impact;
  const { maintenanceWindow, labels } = renderedDocumentOf(served).document;
  const releases =
    !sameJson(maintenanceWindow, after.document.maintenanceWindow) ||
    (row.wait?.ofAgent && !sameJson(labels, after.document.labels));
  const worse = withRepairs(impact, stored, after, releases ? undefined : untouchedBy(after, stored, fixed));
  return disruptsNodes(worse.effect) ? worse : impact;
}

/**
 * Warns of each `differing` object whose drift the agent will undo, unless the newest revision changes those fields.
 */
export function driftToUndo({ served, newest }: StoredCluster, differing: readonly ReportedObject[]): Finding[] {
  if (newest.delivery.mode === 'observe') return [];
  if (differing.length === 0) return [fleetFinding('drift-undone', '', UNDOES_DRIFT)];
  const [before, after] = [indexed(served.rendered.objects), indexed(newest.rendered.objects)];
  return differing.flatMap((reported) => {
    const { paths = [] } = reported;
    const identity = identityOfReported(reported);
    const superseded = supersededPaths(paths, before.get(identity), after.get(identity));
    const left = paths.filter((path) => !superseded.includes(path));
    if (!after.has(identity) || (paths.length > 0 && left.length === 0)) return [];
    const what = left.length > 0 ? `differs from the document at ${someOf(left, 5)}` : 'is missing';
    const message = `${nameOfReported(reported)} ${what}, and the agent will undo that. ${TO_KEEP}`;
    return fleetFinding('drift-undone', '', message, identity);
  });
}

/** Cuts a path off at its first list, because the agent names list entries by key and a diff names them by index. */
function fieldUpToList(path: Path): string {
  const end = path.findIndex((step) => typeof step === 'number');
  return `${(end < 0 ? path : path.slice(0, end)).join('.')}.`;
}

/** Returns the `paths` in which `newer` differs from `enforced`. An empty `paths` stands for the whole object. */
function supersededPaths(
  paths: readonly string[],
  enforced: KubeObject | undefined,
  newer: KubeObject | undefined,
): string[] {
  const changed = changedPaths(enforced, newer).map(fieldUpToList);
  if (changed.length === 0) return [];
  if (paths.length === 0) return [''];
  const overlaps = (field: string): boolean => changed.some((each) => each.startsWith(field) || field.startsWith(each));
  return paths.filter((path) => !newer || overlaps(`${path.split('[')[0]}.`));
}

/** Returns the objects whose repair would restore a value that one of the `newer` revisions changes or removes. */
export function supersededRepairs(
  repairs: PermitRequest['repairs'],
  enforced: readonly KubeObject[],
  newer: readonly (readonly KubeObject[])[],
): string[] {
  const [before, afters] = [indexed(enforced), newer.map(indexed)];
  return repairs
    .filter(({ object, paths }) =>
      afters.some((after) => supersededPaths(paths, before.get(object), after.get(object)).length > 0),
    )
    .map(({ object }) => object);
}
