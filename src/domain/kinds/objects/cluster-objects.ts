// The objects that a cluster has before a change and after it, as far as the documents and the agent's report tell. The
// impact is worked out from these.

import type { KubeObject, Observed, ReleaseAndGates, RenderedDocument } from '../../cluster/document.ts';
import { identityOf } from '../../cluster/object-list.ts';
import { emptyObject } from '../../cluster/refs.ts';
import { changedPaths } from '../../json/diff.ts';
import { memoised } from '../../json/shared.ts';
import { mergePatch, omit, type Path, textAt } from '../../json/value.ts';
import type { ImpactReason } from '../../model/verdict.ts';
import { type NodePool, poolOf, ROLE_LABEL, reachesPool, type SourcedEntry, standardPool } from '../../nodes/config.ts';
import { type DisruptionPolicy, disruptionPolicy, MACHINE_CONFIGURATION } from '../../nodes/policy.ts';
import { isListed, isOwnAnnotation, isOwned, objectDigest } from '../handling.ts';
import type { NodeContext } from './declaration.ts';
import { declarationOf, pathOf } from './known/index.ts';
import { machineConfigPool } from './known/pools.ts';
import { renderObjects } from './render.ts';

/** Objects by their identity. */
type Objects = ReadonlyMap<string, KubeObject>;

/** What the agent does with an object that leaves the document. An object that it never changed `stays`. */
type Fate = NonNullable<ImpactReason['fate']>;

export interface ObjectChange {
  identity: string;
  /** The object that the change writes or removes. */
  object: KubeObject;
  /** The version that fleetconf last gave the cluster. */
  previous?: KubeObject;
  /** Set if the object leaves the document. */
  fate?: Fate;
  /** The cluster has values of this object that the hub does not know, or will get such values back. */
  hasUnknownValues?: boolean;
}

const POLICY = identityOf(emptyObject(MACHINE_CONFIGURATION));

export const indexed = memoised(
  (objects: readonly KubeObject[]): Objects => new Map(objects.map((object) => [identityOf(object), object])),
);

/** What a report says of the objects that a cluster has. */
type ReportedObjects = Pick<Observed, 'nodeInputs' | 'managedObjects'>;

/** Whether the agent reports that the cluster has exactly this version of the object. */
export function isInCluster(object: KubeObject, live: ReportedObjects | undefined): boolean {
  const digest = live?.managedObjects?.[identityOf(object)]?.matches;
  return digest !== undefined && objectDigest(object).startsWith(digest);
}

/** Ignores the object's type and name, and fleetconf's own annotations, which mean nothing to the cluster. */
export function changedFields(before: KubeObject | undefined, after: KubeObject | undefined): Path[] {
  return before === after ? [] : fieldsChangedIn(after, before);
}

const fieldsChangedIn = memoised((after: KubeObject | undefined, before: KubeObject | undefined): Path[] => {
  const content = (object: KubeObject | undefined): unknown => omit(object ?? {}, ['apiVersion', 'kind']);
  const isInert = ([section, field, key]: Path): boolean =>
    section === 'metadata' && (field === 'name' || field === 'namespace' || isOwnAnnotation(String(key)));
  return changedPaths(content(before), content(after)).filter((path) => !isInert(path));
});

export const isWritten = ({ object, previous, fate }: ObjectChange): boolean =>
  fate ? fate !== 'stays' : !previous || changedFields(previous, object).length > 0;

export function fateOf(object: KubeObject, live: ReportedObjects | undefined): Fate {
  const { origin, restores } = live?.managedObjects?.[identityOf(object)] ?? {};
  if (isOwned(object) || origin === 'created') return 'deleted';
  if (origin === 'found') return restores ? 'restored' : 'stays';
  return live && declarationOf(object)?.singleton ? 'restored' : 'deleted';
}

/** Returns a change for each object of `after`, and then for each that leaves, in the order in which the agent acts. */
export function objectChanges(
  before: RenderedDocument | undefined,
  after: RenderedDocument,
  live: Observed | undefined,
): ObjectChange[] {
  const wanted = renderObjects(after.document);
  const listed = indexed(wanted);
  const ofParts = after.rendered.objects.map(identityOf).filter((identity) => !listed.has(identity));
  const reported = live && { nodeInputs: live.nodeInputs, managedObjects: live.managedObjects };
  return changesTo(wanted, before && renderObjects(before.document), after.restore, ofParts, reported);
}

const changesTo = memoised(
  (
    after: KubeObject[],
    before: KubeObject[] | undefined,
    restore: RenderedDocument['restore'],
    ofParts: string[],
    live: ReportedObjects | undefined,
  ): ObjectChange[] => {
    const [had, wanted] = [indexed(before ?? []), indexed(after)];
    const known = indexed(live?.nodeInputs ?? []);
    const staying = [...wanted].map(([identity, object]): ObjectChange => {
      const previous = had.get(identity) ?? (isInCluster(object, live) ? object : undefined);
      const { exists, origin } = live?.managedObjects?.[identity] ?? {};
      const mayExist = exists || (live !== undefined && !live.nodeInputs && Boolean(declarationOf(object)?.singleton));
      const hasUnknownValues = !previous && mayExist && (origin !== undefined || !known.has(identity));
      return { identity, object, previous, hasUnknownValues };
    });
    // Of an object that only the bundle's `restore` still names, the hub knows just the type and the name.
    const headers = (restore?.objects ?? []).filter(
      (header) => !before && isListed(restore?.handling, header) && live?.managedObjects?.[identityOf(header)]?.origin,
    );
    const leaving = [...new Map([...indexed(headers), ...had])]
      .filter(([identity]) => !wanted.has(identity) && !ofParts.includes(identity))
      .map(([identity, object]): ObjectChange => {
        const fate = fateOf(object, live);
        const hasUnknownValues = fate === 'restored' ? !known.has(identity) : fate === 'deleted' && !had.has(identity);
        return { identity, object, previous: had.get(identity), fate, hasUnknownValues };
      });
    return [...staying, ...leaving.reverse()];
  },
);

/** Returns the objects that the cluster has once the first `done` of the changes are made. */
export const objectsAfter = memoised(
  (changes: readonly ObjectChange[], done: number, nodeInputs: KubeObject[] | undefined): Objects => {
    const objects = new Map(indexed(nodeInputs ?? []));
    for (const [i, { identity, object, previous, fate }] of changes.entries()) {
      const managed = i >= done || fate === 'stays' ? previous : fate ? undefined : object;
      const own = objects.get(identity);
      if (managed) objects.set(identity, own ? (mergePatch(own, managed) as KubeObject) : managed);
      else if (i < done && fate === 'deleted') objects.delete(identity);
    }
    return objects;
  },
);

export const policyIn = (objects: Objects, target: ReleaseAndGates): DisruptionPolicy =>
  disruptionPolicy(objects.get(POLICY), target);

/** Returns the node disruption policy that the cluster will have with this document. */
export function policyAfter(
  { document }: RenderedDocument,
  live: Observed | undefined,
  target: ReleaseAndGates,
): DisruptionPolicy {
  return policyOver(document.objects, live?.nodeInputs, target);
}

const policyOver = memoised(
  (objects: KubeObject[] | undefined, nodeInputs: KubeObject[] | undefined, target: ReleaseAndGates) => {
    const [own, stated] = [nodeInputs, objects].map((list) => list?.find((each) => identityOf(each) === POLICY));
    return disruptionPolicy(mergePatch(own ?? {}, stated ?? {}), target);
  },
);

export function nodeEntriesIn(objects: Objects, context: NodeContext): SourcedEntry[] {
  return [...objects.keys()]
    .sort()
    .flatMap((identity) => nodeEntriesOf(objects.get(identity) as KubeObject, context.trustedCA));
}

const nodeEntriesOf = memoised((object: KubeObject, trustedCA: string | undefined): SourcedEntry[] => {
  const entries = declarationOf(object)?.onNodes?.entries(object, { trustedCA }) ?? [];
  return entries.map((entry) => ({ source: pathOf(object), ...entry }));
});

export const hasReportedPools = (live: Observed | undefined): boolean => Boolean(live?.nodeInputs && live.pools);

/**
 * Until the agent has reported the pools, the cluster is assumed to have `master` and `worker`. An entry that neither
 * would get is then taken to be for a pool that is not known yet.
 */
export function nodePoolsIn(objects: Objects, entries: readonly SourcedEntry[], areReported: boolean): NodePool[] {
  const stated = [...objects.values()].filter((object) => declarationOf(object) === machineConfigPool).map(poolOf);
  if (areReported) return stated;
  const pools = new Map([...['master', 'worker'].map(standardPool), ...stated].map((pool) => [pool.name, pool]));
  for (const entry of entries) {
    const all = [...pools.values()];
    if (all.some((pool) => reachesPool(entry, pool, all))) continue;
    const name = textAt(entry.labels, ROLE_LABEL) ?? 'unknown';
    pools.set(name, { ...standardPool(name), takes: [...(pools.get(name)?.takes ?? []), entry.source] });
  }
  return [...pools.values()];
}
