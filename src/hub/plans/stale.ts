// Says that a plan is stale without planning it again, where that is certain. One that it passes may still be stale.
import type { ClusterFinding, Staleness } from '../../contract/index.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { someOf } from '../../domain/findings/wording.ts';
import {
  findApplied,
  findHeads,
  findLastWrite,
  type Heads,
  type PlanHeaderRow,
  saveRecheck,
} from '../../store/plans.ts';
import { listPolicies } from '../../store/policies.ts';
import { findPoolsBy } from '../../store/pools.ts';
import type { Db } from '../../store/store.ts';
import { publishEvents } from '../audit/audit.ts';
import { HubError } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { digestOf, predatesUpgrade, specOfPolicy, specOfPool, versionOfCluster } from './basis.ts';
import { judgeCheckout } from './owners.ts';

export const MAX_STALE_RESOURCES = 100;
const MAX_FINDINGS = 20;
const CHANGED = 'Someone else changed it, or something that it rests on, after it was planned';

export const UPGRADED: Staleness = { message: 'It was made before the hub was upgraded', resources: [] };

export function stalenessOf(resources: readonly string[]): Staleness {
  const which = resources.length > 0 ? ` for ${someOf(resources, 1)}` : '';
  return {
    message: `It would no longer do what it showed${which}`,
    resources: resources.slice(0, MAX_STALE_RESOURCES),
  };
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
      refusal?.extras ?? { errors: staleness.resources.slice(0, MAX_FINDINGS).map(findingOf) },
    );
    this.staleness = staleness;
  }
}

function namesOf(kind: string, resources: readonly string[]): string[] {
  return [...new Set(resources)].flatMap((each) => (each.startsWith(`${kind} `) ? each.slice(kind.length + 1) : []));
}

/** A report can change a plan's impact, and leaves no event in the audit feed. */
function asOf(lastWrite: number | null, { resources }: Staleness, clusters: Heads['clusters']): string {
  const names = new Set(namesOf('Cluster', resources));
  return digestOf(
    lastWrite,
    clusters.flatMap(({ name, reportedAt }) => (names.has(name) ? `${reportedAt}` : [])).sort(),
  );
}

/** Runs `work`, which plans the plan again. If it finds that stale, readers are told so until something is written. */
export async function notingStaleness<Result>(hub: Hub, id: string, work: () => Promise<Result>): Promise<Result> {
  const { db } = hub.store;
  await publishEvents(hub);
  const lastWrite = await findLastWrite(db);
  return work().catch(async (error) => {
    if (error instanceof StalePlan && lastWrite !== null) {
      const { staleness } = error;
      const heads = await findHeads(db, {
        clusters: namesOf('Cluster', staleness.resources),
        profiles: [],
        owners: [],
      });
      await saveRecheck(db, id, { stale: { ...staleness, asOf: asOf(lastWrite, staleness, heads.clusters) } });
    }
    throw error;
  });
}

type Row = Pick<PlanHeaderRow, 'id' | 'state' | 'settings' | 'versions' | 'recheck'>;

/** By id, those that are known to be stale. It takes the same few queries for any number of plans. */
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

  function knownOf({ settings, versions, recheck: { stale } }: Row): Staleness | undefined {
    if (predatesUpgrade(versions)) return UPGRADED;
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
    const staleness = knownOf(row);
    if (staleness) found.set(row.id, staleness);
  }
  // A plan that was applied since its row was read has itself changed what it found.
  for (const id of found.size > 0 ? await findApplied(db, [...found.keys()]) : []) found.delete(id);
  return found;
}
