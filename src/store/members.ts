// Reads and writes the members of rollouts. The lock on a cluster's row guards its members' rows, except in the updates
// of a whole rollout, which lock no cluster.
import { and, count, eq, getTableColumns, gt, inArray, isNotNull, lte, or, type SQL, sql } from 'drizzle-orm';
import type { MemberState } from '../contract/index.ts';
import type { MembersByChange } from '../domain/changes/member-change.ts';
import type { Selector } from '../domain/cluster/selector.ts';
import { DUE_NOW, type Member, type Membership } from '../domain/delivery/state.ts';
import type { FieldChange } from '../domain/json/diff.ts';
import { insertRows, isOneOf, labelsMatch, NO_LIMIT, nameList, selectRows, updateRows } from './statements.ts';
import type { Db } from './store.ts';
import { clusters } from './tables/clusters.ts';
import { DUE_KEY, members } from './tables/rollouts.ts';

const { edits, ...MEMBERSHIP } = getTableColumns(members);
const { shown, brought, change, ...progress } = MEMBERSHIP;
/** The columns of a `Member`, which leave out the large ones. */
export const MEMBER = progress;

const REPLACE_ALL = sql.raw(
  Object.values(getTableColumns(members))
    .map(({ name }) => `${name} = excluded.${name}`)
    .join(', '),
);

export function saveMemberships(tx: Db, rows: readonly Membership[]): Promise<void> {
  const whole = rows.map((row) => ({ edits: null, change: null, ...row }));
  return insertRows(tx, members, whole, sql`on conflict (rollout_id, cluster) do update set ${REPLACE_ALL}`);
}

/** Updates only the columns of a `Member`. */
export function saveProgress(tx: Db, rows: readonly Member[]): Promise<void> {
  const keys = Object.keys(MEMBER) as (keyof Member)[];
  const own = rows.map((row) => Object.fromEntries(keys.map((key) => [key, row[key]])));
  return updateRows(tx, members, [members.rolloutId, members.cluster], own);
}

export async function deleteMember(tx: Db, { rolloutId, cluster }: Member): Promise<void> {
  await tx.delete(members).where(and(eq(members.rolloutId, rolloutId), eq(members.cluster, cluster)));
}

/** Selects the rows whose `ctid` the query gives, which leaves the planner no choice of how to find them. */
export const areAt = (ctids: SQL): SQL => sql`${members}.ctid = any(array(${ctids}))`;

/**
 * Selects members by key, with one index lookup each. Postgres would scan a new rollout that it believes to be empty.
 */
export function areNamed(rolloutIds: readonly string[], names: readonly string[]): SQL {
  return areAt(sql`select found.ctid from unnest(${nameList(rolloutIds)}) as id, unnest(${nameList(names)}) as name,
    lateral (select ctid from ${members} where rollout_id = id and cluster = name limit 1) found`);
}

export async function findMemberships(
  db: Db,
  rolloutIds: readonly string[],
  names: readonly string[],
): Promise<Membership[]> {
  if (rolloutIds.length === 0) return [];
  return selectRows(db, (builder) => builder.select(MEMBERSHIP).from(members).where(areNamed(rolloutIds, names)));
}

export function findMembers(db: Db, rolloutId: string, names: readonly string[]): Promise<Member[]> {
  return selectMembers(db, areNamed([rolloutId], names));
}

export function selectMembers(db: Db, condition: SQL | undefined, limit = NO_LIMIT): Promise<Member[]> {
  return selectRows(db, (builder) =>
    builder.select(MEMBER).from(members).where(condition).orderBy(members.cluster).limit(limit),
  );
}

/** This may scan all the rollout's members. */
export function membersWhere(db: Db, rolloutId: string, condition?: SQL, limit?: number): Promise<Member[]> {
  return selectMembers(db, and(eq(members.rolloutId, rolloutId), condition), limit);
}

interface MemberFilter {
  wave?: number;
  states?: readonly MemberState[];
  hasFailure?: true;
  /** Only the members that have failed, are being judged or wait, and also the clusters that are named here. */
  awaitedWith?: readonly string[];
  after?: string;
  limit?: number;
}

const IS_AWAITED = or(
  inArray(members.state, ['failed', 'released']),
  isNotNull(members.failure),
  isNotNull(members.wait),
);

export function listMembers(db: Db, rolloutId: string, filter: MemberFilter = {}): Promise<Member[]> {
  const condition = and(
    filter.wave === undefined ? undefined : eq(members.wave, filter.wave),
    filter.states && inArray(members.state, [...filter.states]),
    filter.hasFailure && isNotNull(members.failure),
    filter.awaitedWith && or(IS_AWAITED, isOneOf(members.cluster, filter.awaitedWith)),
    filter.after ? gt(members.cluster, filter.after) : undefined,
  );
  return membersWhere(db, rolloutId, condition, filter.limit);
}

export async function listMemberNames(db: Db, rolloutIds: readonly string[]): Promise<string[]> {
  if (rolloutIds.length === 0) return [];
  const rows = await db.select({ name: members.cluster }).from(members).where(isOneOf(members.rolloutId, rolloutIds));
  return rows.map(({ name }) => name);
}

const MOST_CHANGES = 100;

/** Groups the members by their own `change`. Beyond the hundred most common, a change is given as an empty object. */
export function groupByChange(db: Db, rolloutId: string): Promise<MembersByChange[]> {
  const text = sql`${change}::text`;
  const isCommon = sql`row_number() over (order by count(*) desc, min(${members.cluster})) <= ${MOST_CHANGES}`;
  return db
    .select({
      change: sql`case when ${text} is null or ${isCommon} then ${text} else '{}' end`.mapWith(JSON.parse),
      clusters: sql`string_agg(${members.cluster}, ',')`.mapWith((names: string) => names.split(',')),
    })
    .from(members)
    .where(eq(members.rolloutId, rolloutId))
    .groupBy(text);
}

/** The members whose clusters the selector does not select. */
export async function listMembersBeyond(db: Db, rolloutId: string, selector: Selector): Promise<string[]> {
  const rows = await db
    .select({ name: clusters.name })
    .from(members)
    .innerJoin(clusters, eq(clusters.name, members.cluster))
    .where(and(eq(members.rolloutId, rolloutId), sql`not (${labelsMatch(clusters.labels, selector)})`));
  return rows.map(({ name }) => name);
}

/** By rollout, how many members have reported their revision, or a later one, as applied. */
export async function countApplied(db: Db, rolloutIds: readonly string[]): Promise<Map<string, number>> {
  if (rolloutIds.length === 0) return new Map();
  const hasApplied = sql`not ${clusters.diverged}
    and ${clusters.appliedRevision} between ${members.revision} and ${clusters.servedRevision}`;
  const rows = await db
    .select({ id: members.rolloutId, applied: count() })
    .from(members)
    .innerJoin(clusters, eq(clusters.name, members.cluster))
    .where(and(isOneOf(members.rolloutId, rolloutIds), hasApplied))
    .groupBy(members.rolloutId);
  return new Map(rows.map(({ id, applied }) => [id, applied]));
}

/** What the rollout changes in its clusters' own documents. */
export async function listEdits(db: Db, rolloutId: string): Promise<{ name: string; edits: FieldChange[] }[]> {
  const condition = and(eq(members.rolloutId, rolloutId), sql`json_typeof(${edits}) = 'array'`);
  const rows = await db.select({ name: members.cluster, edits }).from(members).where(condition);
  return rows.map((row) => ({ name: row.name, edits: row.edits ?? [] }));
}

/** The members that a step has to judge, earliest first. With `by`, only those that are due by then. */
export function listDueMembers(
  db: Db,
  rolloutId: string,
  limit: number,
  by = 'infinity',
): Promise<Pick<Member, 'cluster' | 'lookAt'>[]> {
  const { cluster, lookAt } = members;
  const condition = and(eq(DUE_KEY, rolloutId), lte(lookAt, by));
  return selectRows(db, (builder) =>
    builder.select({ cluster, lookAt }).from(members).where(condition).orderBy(lookAt).limit(limit),
  );
}

/** Clears the wait and the deadline of a rollout's or a cluster's members, so that the next step judges them afresh. */
export async function restartWaits(tx: Db, of: { rolloutId: string } | { cluster: string }): Promise<void> {
  const own = 'cluster' in of ? eq(members.cluster, of.cluster) : eq(members.rolloutId, of.rolloutId);
  const waits = sql`(${members.wait} is not null or ${members.state} = 'released' and ${members.movedAt} is not null)`;
  await tx.update(members).set({ wait: sql`null`, lookAt: DUE_NOW, dueAt: null }).where(and(own, waits));
}

/** Selects the members whose move waits for a freeze or a disruption limit. */
export const IS_HELD_BY_POLICY = sql`${members.wait}->>'held' in ('freeze', 'disruption-limit')`;

/** Clears the waits that a policy may have caused. That includes windows, since a freeze can rule an opening out. */
export async function forgetPolicyWaits(tx: Db, rolloutIds: readonly string[]): Promise<void> {
  const mayChange = sql`(${IS_HELD_BY_POLICY} or ${members.wait}->>'held' = 'maintenance-window')`;
  const condition = and(isOneOf(members.rolloutId, rolloutIds), mayChange);
  await tx.update(members).set({ wait: sql`null` }).where(condition);
}

/**
 * Requeues the members that both `completed` and one of the `others` skipped. Now that every cluster sees the completed
 * change, the other rollout may alter them after all. Its step finds out, and skips them again if not.
 */
export async function requeueSkipped(tx: Db, completed: string, others: readonly string[]): Promise<void> {
  await tx.execute(sql`update rollout_members m
    set state = 'pending', revision = null, message = null, wave = greatest(m.wave, r.current_wave)
    from rollouts r, rollout_members done
    where ${isOneOf(sql`m.rollout_id`, others)} and r.id = m.rollout_id
      and m.state = 'skipped' and m.brought is null and m.failure is null and m.back_revision is null
      and done.rollout_id = ${completed} and done.cluster = m.cluster and done.brought is null`);
}
