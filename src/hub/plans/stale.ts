// Tells whether a stored plan is stale. There are two tests.
//
// The exact test (`runAsPlanned`) runs the plan again, and compares the *basis* that comes out with the stored one.
// That is too slow for a list of plans. So `findStale` looks only at the *versions*, a cheap digest of each resource
// that a plan changes, and at what its last run found. A plan that it marks is certainly stale, and one that it passes
// may be stale too.

import { hash } from 'node:crypto';
import type { ClusterFinding, Staleness } from '../../contract/index.ts';
import { effectiveOf } from '../../domain/delivery/snapshot.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { someOf } from '../../domain/findings/wording.ts';
import { omit } from '../../domain/json/value.ts';
import type { NamedPolicy } from '../../domain/model/policies.ts';
import { anyRevisionSelects, type Catalog } from '../../domain/profiles/catalog.ts';
import { listPolicies } from '../../store/delivery.ts';
import {
  findApplied,
  findHeads,
  findLastWrite,
  type Heads,
  type PlanHeaderRow,
  saveRecheck,
} from '../../store/plans.ts';
import { findPoolsBy } from '../../store/pools.ts';
import type { Db } from '../../store/store.ts';
import type { PoolRow } from '../../store/tables/addresses.ts';
import { publishEvents } from '../audit/audit.ts';
import type { PlannedCluster } from '../changes/request.ts';
import { HubError } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { judgeCheckout } from './owners.ts';

/** A digest for each resource, under a key such as `Cluster payments`. */
export type Basis = Record<string, string>;

export function digestOf(...facts: unknown[]): string {
  return hash('sha256', JSON.stringify(facts)).slice(0, 16);
}

/** The version includes the uid, since a cluster's revisions start again at 1 if it is deleted and created anew. */
export const versionOfCluster = (row?: { uid: string; revision: number }): string =>
  digestOf(row && [row.uid, row.revision]);

export const specOfPolicy = (policy?: NamedPolicy): object | undefined => policy && omit(policy, ['name', 'revision']);

export const specOfPool = (pool?: PoolRow): object | undefined =>
  pool && { cidr: pool.cidr, domain: pool.domain, reserved: pool.reserved };

/**
 * A cluster that the plan does not change has an empty digest, so it may change otherwise without making the plan
 * stale. For the others, reports and the clock count only where they change the impact.
 */
export function basisOfCluster({ snapshot, next, deletes, impact }: PlannedCluster, catalog: Catalog): string {
  if (!next && !deletes) return '';
  const found = [snapshot.stored?.row.uid, snapshot.stored?.row.revision];
  if (!next) return digestOf(found);
  const profiles = catalog.filter((profile) => anyRevisionSelects(profile, next.cluster.labels));
  return digestOf(
    found,
    profiles.map(({ name, revision }) => `${name}@${revision}`).sort(),
    effectiveOf(next.revision),
    next.revision.digest,
    impact.reasons.map(({ path, effect, reversible }) => [path, effect, reversible]),
    impact.procedure,
  );
}

/** The key in a basis for a cluster's waiting change that a policy of the plan releases. */
export const heldChangeKey = (cluster: string): string => `The held change of ${cluster}`;

/** The keys in which two bases differ. A waiting change that has gone out meanwhile does not count. */
export function differences(planned: Basis, found: Basis): string[] {
  const hasGoneOut = (resource: string): boolean => resource.startsWith(heldChangeKey('')) && !(resource in found);
  return Object.keys({ ...planned, ...found }).filter(
    (resource) => planned[resource] !== found[resource] && !hasGoneOut(resource),
  );
}

export const MAX_STALE_RESOURCES = 100;
const MAX_STALE_FINDINGS = 20;
const CHANGED = 'Someone else changed it, or something that it rests on, after it was planned';

export function stalenessOf(resources: readonly string[]): Staleness {
  // When the hub is upgraded, a database migration may make the open plans stale. It replaces their basis with this one
  // key, which no run of a plan gives.
  if (resources.includes('upgrade')) return { message: 'It was made before the hub was upgraded', resources: [] };
  const which = resources.length > 0 ? ` for ${someOf(resources, 1)}` : '';
  const message = `It would no longer do what it showed${which}`;
  return { message, resources: resources.slice(0, MAX_STALE_RESOURCES) };
}

const findingOf = (resource: string): ClusterFinding => ({
  ...fleetFinding('plan-stale', '', CHANGED, resource),
  resource,
});

export class StalePlan extends HubError {
  readonly staleness: Staleness;

  /** A `refusal` may name what lies beyond another reader's selector, so only this caller is told of it. */
  constructor(id: string, staleness: Staleness, refusal?: HubError) {
    super(
      'conflict',
      `Plan ${id} is stale, and nothing was applied. Make a new one. ${(refusal ?? staleness).message}`,
      refusal?.extras ?? { errors: staleness.resources.slice(0, MAX_STALE_FINDINGS).map(findingOf) },
    );
    this.staleness = staleness;
  }
}

function namesOf(kind: string, resources: readonly string[]): string[] {
  return [...new Set(resources)].flatMap((each) => (each.startsWith(`${kind} `) ? each.slice(kind.length + 1) : []));
}

/**
 * A finding that a plan is stale holds only while this digest stays the same, since a later write or report could undo
 * the cause. Reports are listed apart because they leave no audit event.
 */
function asOf(lastWrite: number | null, { resources }: Staleness, clusters: Heads['clusters']): string {
  const names = new Set(namesOf('Cluster', resources));
  const reportTimes = clusters.flatMap(({ name, reportedAt }) => (names.has(name) ? `${reportedAt}` : []));
  return digestOf(lastWrite, reportTimes.sort());
}

/** Runs `work`, which runs the plan again. If the plan proves stale, `findStale` says so until the next write. */
export async function recordingStaleness<Result>(hub: Hub, id: string, work: () => Promise<Result>): Promise<Result> {
  const { db } = hub.store;
  await publishEvents(hub);
  const lastWrite = await findLastWrite(db);
  return work().catch(async (error) => {
    if (error instanceof StalePlan && lastWrite !== null) {
      const { staleness } = error;
      const clusters = namesOf('Cluster', staleness.resources);
      const heads = await findHeads(db, { clusters, profiles: [], owners: [] });
      await saveRecheck(db, id, { stale: { ...staleness, asOf: asOf(lastWrite, staleness, heads.clusters) } });
    }
    throw error;
  });
}

type Row = Pick<PlanHeaderRow, 'id' | 'state' | 'settings' | 'versions' | 'recheck'>;

/** Gives the plans that are known to be stale, by id. It takes the same few queries for any number of plans. */
export async function findStale(db: Db, rows: readonly Row[]): Promise<Map<string, Staleness>> {
  const pending = rows.filter(({ state }) => state === 'pending');
  if (pending.length === 0) return new Map();
  const named = pending.flatMap(({ versions, recheck }) => [
    ...Object.keys(versions),
    ...(recheck.stale?.resources ?? []),
  ]);
  const [{ clusters, profiles, owners }, policies, pools, lastWrite] = await Promise.all([
    findHeads(db, {
      clusters: namesOf('Cluster', named),
      profiles: namesOf('Profile', named),
      owners: pending.flatMap(({ settings }) => settings.owner ?? []),
    }),
    listPolicies(db),
    findPoolsBy(db, 'name', namesOf('Pool', named)),
    pending.some(({ recheck }) => recheck.stale) ? findLastWrite(db) : null,
  ]);
  const current = new Map<string, string>([
    ...clusters.map((row) => [`Cluster ${row.name}`, versionOfCluster(row)] as const),
    ...profiles.map(({ name, revision }) => [`Profile ${name}`, digestOf(revision)] as const),
    ...policies.map((policy) => [`Policy ${policy.name}`, digestOf(specOfPolicy(policy))] as const),
    ...pools.map((pool) => [`Pool ${pool.name}`, digestOf(specOfPool(pool))] as const),
  ]);

  function knownStaleness({ settings, versions, recheck: { stale } }: Row): Staleness | undefined {
    const changed = Object.keys(versions).filter(
      (each) => versions[each] !== (current.get(each) ?? digestOf(undefined)),
    );
    if (changed.length > 0) return stalenessOf(changed);
    const checkout = judgeCheckout(settings, owners.find(({ name }) => name === settings.owner)?.commit ?? null);
    if (checkout?.isRefused) return { message: checkout.message, resources: [] };
    if (!stale || stale.asOf !== asOf(lastWrite, stale, clusters)) return undefined;
    return { message: stale.message, resources: stale.resources };
  }
  const found = new Map<string, Staleness>();
  for (const row of pending) {
    const staleness = knownStaleness(row);
    if (staleness) found.set(row.id, staleness);
  }
  // A plan that was applied after its row was read has changed those resources itself, and is not stale.
  for (const id of found.size > 0 ? await findApplied(db, [...found.keys()]) : []) found.delete(id);
  return found;
}
