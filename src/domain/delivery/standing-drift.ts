// Drift that the agent has not undone yet. Lifting what held its repair back can reboot nodes, and so has an impact.
import type { KubeObject, Observed, RenderedDocument } from '../cluster/document.ts';
import { identityOf, objectsIn } from '../cluster/object-list.ts';
import { identityOfReported, nameOf, type ReportedObject } from '../evaluation/drift.ts';
import { impactOf } from '../evaluation/impact.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { someOf } from '../findings/wording.ts';
import { omit, sameJson } from '../json/value.ts';
import { MANAGED_PARTS } from '../kinds/agent-registry.ts';
import { objectDigest } from '../kinds/handling.ts';
import { indexed } from '../kinds/objects/cluster-objects.ts';
import { reason } from '../kinds/reasons.ts';
import { disruptsNodes, type Effect, worstEffect } from '../model/constants.ts';
import type { Impact } from '../model/verdict.ts';
import { holds } from './in-place.ts';
import { supersededPaths } from './permit.ts';
import { renderedDocumentOf, type StoredCluster } from './snapshot.ts';

const TO_KEEP = 'To keep a change by hand, run `fleetconf adopt CLUSTER --drift` first.';
const UNDOES_DRIFT = `The cluster differs from its document, and the agent will undo that. ${TO_KEEP}`;

/** Whether `other` does more: to the cluster as a whole, or to one of its pools. */
export function isMilder(impact: Impact, other: Impact): boolean {
  const exceeds = (effect: Effect, than: Effect = 'none'): boolean => worstEffect([effect, than]) !== than;
  const effectOn = (pool: string): Effect | undefined => impact.pools?.find(({ name }) => name === pool)?.effect;
  if (other.effect !== impact.effect) return exceeds(other.effect, impact.effect);
  return (other.pools ?? []).some(({ name, effect }) => exceeds(effect, effectOn(name)));
}

/**
 * `impact`, or that of going to `after` from what the cluster reports, if that is worse. The parts and objects that
 * `unchanged` has are taken to stay as they are.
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
    return [[identity, holds(entry.live, object) ? { ...entry, matches: objectDigest(object) } : entry]];
  });
  const live: Observed = { ...observed, managedObjects: Object.fromEntries(managedObjects) };
  const ofLive = impactOf(unchanged, after, live);
  if (!isMilder(impact, ofLive)) return impact;
  const why = reason(ofLive.effect, '', UNDOES_DRIFT);
  return { ...ofLive, reasons: [why, ...ofLive.reasons] };
}

/** What the agent leaves alone when it applies `after`: all but the parts, and the drifted objects, that this changes. */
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

/** A revision undoes the drift in each object that it writes. A new window, or new labels, may release all other repairs. */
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

/** One for each of the objects that the agent reports as `differing`, unless the newest revision changes all of that. */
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
    return fleetFinding(
      'drift-undone',
      '',
      `${nameOf(reported)} ${what}, and the agent will undo that. ${TO_KEEP}`,
      identity,
    );
  });
}
