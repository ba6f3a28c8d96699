// The hub's answer to an agent that is about to disrupt its nodes, or to undo someone's change.
//
// Serving a revision is not enough for that. The agent may apply it hours later, in its window, and only the agent sees
// drift. So it asks just before it writes, and every disruption of the fleet passes the same gate.
import type { KubeObject } from '../cluster/document.ts';
import { changedPaths } from '../json/changes.ts';
import type { Path } from '../json/value.ts';
import { indexed } from '../kinds/objects/cluster-objects.ts';
import type { Permit, PermitRequest } from '../model/permit.ts';
import { busyWait } from './busy.ts';
import { emergencyWait, type Gate } from './gate.ts';
import { needsPlace } from './limits.ts';
import type { Delivery } from './snapshot.ts';
import type { Disruption, FleetCluster, Wait } from './state.ts';

/** The agent names a list's entries by their keys, and a diff by their places, so only what leads to the list counts. */
function upToList(path: Path): string {
  const end = path.findIndex((step) => typeof step === 'number');
  return `${(end < 0 ? path : path.slice(0, end)).join('.')}.`;
}

/** Those of an object's `paths` in which a `newer` version of it differs from the `enforced`. None stand for all of it. */
export function supersededPaths(
  paths: readonly string[],
  enforced: KubeObject | undefined,
  newer: KubeObject | undefined,
): string[] {
  const changed = changedPaths(enforced, newer).map(upToList);
  if (changed.length === 0) return [];
  if (paths.length === 0) return [''];
  const overlaps = (field: string): boolean => changed.some((each) => each.startsWith(field) || field.startsWith(each));
  return paths.filter((path) => !newer || overlaps(`${path.split('[')[0]}.`));
}

/** The repairs that would write an `enforced` value where one of the `newer` sets of objects has another, or none. */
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

/** Whether what is left to write disrupts the nodes. A new revision is written whole or not at all. */
export function wouldDisrupt(request: PermitRequest, kept: readonly string[]): boolean {
  if (kept.length > 0 && request.revision > request.appliedRevision) return false;
  return request.disrupts || request.repairs.some(({ object, disrupts }) => disrupts && !kept.includes(object));
}

const refusal = ({ held, message, endsBy, until }: Wait): Permit => ({ wait: { held, message, endsBy, until } });

/** `delivery` is that of the revision which the agent asks about. `disruption` is set where the cluster takes a place. */
export function decidePermit(
  stored: FleetCluster,
  request: PermitRequest,
  { kept, delivery }: { kept: string[]; delivery: Delivery | undefined },
  gate: Gate,
): { permit: Permit; disruption?: Disruption } {
  if (stored.hold) return { permit: refusal(emergencyWait(stored.hold)) };
  if (!wouldDisrupt(request, kept)) return { permit: { kept } };
  const cluster = { ...stored, busy: request.busy ?? null };
  // The other work may have ended since the last report, and then so has the place that it took.
  if (!needsPlace(cluster)) gate.limits.free(cluster.name);
  const { disruption: earlier, labels } = cluster;
  // A revision that was served as a disruption has passed the freezes and the limits already.
  const isNew = request.revision > request.appliedRevision;
  const isCounted = isNew && earlier?.reboots && !earlier.permittedAt && earlier.revision > request.appliedRevision;
  const wait = isCounted
    ? busyWait(cluster.busy, earlier.mayFix)
    : gate.permitWait(cluster, delivery?.maintenanceWindow, isNew ? delivery : undefined);
  if (wait) return { permit: { kept, ...refusal(wait) } };
  const permit = { kept, grantedAt: gate.now };
  if (isCounted) return { permit };
  const revision = Math.max(request.revision, earlier?.revision ?? 0);
  return {
    permit,
    disruption: {
      revision,
      since: gate.now,
      reboots: true,
      permittedAt: gate.now,
      labels: earlier?.reboots ? earlier.labels : [labels],
    },
  };
}
