// The hub's answer to an agent that is about to disrupt its nodes, or to undo someone's change.
//
// Serving a revision is not enough for that. The agent may apply it hours later, in its window, and only the agent sees
// drift. So it asks just before it writes, and every disruption of the fleet passes the same gate.
import type { KubeObject } from '../cluster/document.ts';
import { identityOf } from '../cluster/object-list.ts';
import { changedPaths } from '../json/changes.ts';
import type { Path } from '../json/value.ts';
import type { Permit, PermitRequest } from '../model/permit.ts';
import { busyWait } from './busy.ts';
import { emergencyWait, type Gate } from './gate.ts';
import type { Delivery } from './snapshot.ts';
import type { Disruption, FleetCluster, Wait } from './state.ts';

/** The agent names a list's entries by their keys, and a diff by their places, so only what leads to the list counts. */
function upToList(path: Path): string {
  const end = path.findIndex((step) => typeof step === 'number');
  return `${(end < 0 ? path : path.slice(0, end)).join('.')}.`;
}

/** The repairs that would write an `enforced` value where one of the `newer` sets of objects has another, or none. */
export function supersededRepairs(
  repairs: PermitRequest['repairs'],
  enforced: readonly KubeObject[],
  newer: readonly (readonly KubeObject[])[],
): string[] {
  const isSuperseded = ({ object, paths }: PermitRequest['repairs'][number]): boolean => {
    const [before, ...afters] = [enforced, ...newer].map((list) => list.find((each) => identityOf(each) === object));
    const changed = afters.flatMap((after) => changedPaths(before, after).map(upToList));
    const fields = paths.map((path) => `${path.split('[')[0]}.`);
    const overlaps = (a: string): boolean => fields.some((b) => a.startsWith(b) || b.startsWith(a));
    return paths.length === 0 || afters.includes(undefined) ? changed.length > 0 : changed.some(overlaps);
  };
  return repairs.filter(isSuperseded).map(({ object }) => object);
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
  const { disruption: earlier, labels } = cluster;
  // A revision that was served as a disruption has passed the freezes and the limits already.
  const isNew = request.revision > request.appliedRevision;
  const isCounted = isNew && earlier?.reboots && !earlier.permittedAt && earlier.revision > request.appliedRevision;
  const wait = isCounted
    ? busyWait(cluster.busy, earlier.mayFix)
    : gate.permitWait(cluster, isNew ? delivery : undefined);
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
