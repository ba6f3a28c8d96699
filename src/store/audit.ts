// The audit feed. An event is inserted with the change that it records, and gets its `position` in the feed after the
// commit.
import {
  and,
  asc,
  count,
  countDistinct,
  desc,
  eq,
  getTableColumns,
  gt,
  isNotNull,
  lt,
  not,
  type SQL,
  sql,
} from 'drizzle-orm';
import type { AuditKind } from '../contract/index.ts';
import type { Selector } from '../domain/cluster/selector.ts';
import { pack, unpack } from './contents.ts';
import { insertRows, isOneOf, labelsMatch, rowsOf } from './statements.ts';
import type { Db } from './store.ts';
import { audit, counters } from './tables/audit.ts';
import { secondsFromNow, type Unpacked } from './tables/columns.ts';

type StoredEvent = Unpacked<typeof audit.$inferSelect>;
export type AuditRow = Omit<StoredEvent, 'diffs'>;
export type NewAuditRow = Omit<StoredEvent, 'id' | 'position' | 'at'>;

const { diffs, uses, ...LISTED } = getTableColumns(audit);

const withEvents = new WeakSet<Db>();

/** Whether this transaction has written an event. It is known without asking the database. */
export const hasWrittenEvents = (tx: Db): boolean => withEvents.has(tx);

export async function insertAudit(tx: Db, events: readonly NewAuditRow[]): Promise<void> {
  if (events.length > 0) withEvents.add(tx);
  await insertRows(tx, audit, await pack(tx, events, ['diffs']));
}

export async function lockFeed(tx: Db): Promise<void> {
  await tx.execute(sql`select from counters where name = 'audit' for update`);
}

/**
 * Gives committed events their `position`, and returns how many there were. Ids are drawn before the commit, so a
 * reader that followed ids would miss a slow transaction's events. Writers never wait for this.
 */
export async function numberEvents(tx: Db, limit: number): Promise<number> {
  await lockFeed(tx);
  const [row] = await rowsOf<[number]>(
    tx,
    sql`with numbered as (
        update audit set position = (select value from counters where name = 'audit') + waiting.place
        from (select id, row_number() over (order by id) as place
              from (select id from audit where position is null order by id limit ${limit}) oldest) waiting
        where audit.id = waiting.id returning 1)
      update counters set value = value + (select count(*) from numbered)
      where name = 'audit' and exists (select from numbered)
      returning (select count(*)::integer from numbered)`,
  );
  return row?.[0] ?? 0;
}

/** The position of the newest event that has one. */
export async function feedHead(db: Db): Promise<number> {
  const [row] = await db.select().from(counters).where(eq(counters.name, 'audit'));
  return row?.value ?? 0;
}

export interface AuditCriteria {
  /** When not empty, only events about matching clusters. */
  selector?: Selector;
  kind?: AuditKind;
  hiddenKinds?: readonly AuditKind[];
  actions?: readonly string[];
  name?: string;
  actor?: string;
  since?: string;
  until?: string;
  newestFirst?: boolean;
  after?: number;
  /** Only events at an earlier position. */
  before?: number;
}

function matching({ selector = [], hiddenKinds = [], after, ...filter }: AuditCriteria): SQL | undefined {
  return and(
    after === undefined ? isNotNull(audit.position) : (filter.newestFirst ? lt : gt)(audit.position, after),
    filter.before === undefined ? undefined : lt(audit.position, filter.before),
    selector.length > 0 ? and(isNotNull(audit.labels), labelsMatch(audit.labels, selector)) : undefined,
    filter.kind ? eq(audit.kind, filter.kind) : undefined,
    hiddenKinds.length > 0 ? not(isOneOf(audit.kind, hiddenKinds)) : undefined,
    filter.actions && isOneOf(audit.action, filter.actions),
    filter.name ? eq(audit.name, filter.name) : undefined,
    filter.actor ? eq(audit.actor, filter.actor) : undefined,
    filter.since ? sql`${audit.at} >= ${filter.since}::text::timestamptz` : undefined,
    filter.until ? sql`${audit.at} < ${filter.until}::text::timestamptz` : undefined,
  );
}

export function listAudit(db: Db, filter: AuditCriteria & { limit: number }): Promise<AuditRow[]> {
  return db
    .select(LISTED)
    .from(audit)
    .where(matching(filter))
    .orderBy((filter.newestFirst ? desc : asc)(audit.position))
    .limit(filter.limit);
}

export async function findEvent(db: Db, position: number, filter: AuditCriteria): Promise<StoredEvent | undefined> {
  const rows = await db
    .select()
    .from(audit)
    .where(and(eq(audit.position, position), matching(filter)));
  return (await unpack(db, rows, ['diffs']))[0];
}

/** Whether the request wrote an event, even one without a position yet. `names` lets the query use an index. */
export async function hasEventOfRequest(db: Db, requestId: string, names: readonly string[]): Promise<boolean> {
  const isOfRequest = and(isOneOf(audit.name, names), eq(audit.requestId, requestId));
  return (await db.select({ id: audit.id }).from(audit).where(isOfRequest).limit(1)).length > 0;
}

export async function countAudit(db: Db, filter: AuditCriteria): Promise<number> {
  const [row] = await db.select({ events: count() }).from(audit).where(matching(filter));
  return row?.events ?? 0;
}

/** The events of one action. */
export interface ActionSummary {
  action: string;
  events: number;
  /** The positions of the oldest and the newest. */
  first: number;
  last: number;
  /** How many different names the events have, and a few of those as a list in words. */
  names: number;
  examples: string;
}

/** Sums up the oldest `limit` events that match, in the order in which their actions first appear. */
export function summariseAudit(
  db: Db,
  filter: AuditCriteria & { limit: number },
  examples: number,
): Promise<ActionSummary[]> {
  // People know a rollout by its profile, and not by its id.
  const shownName = sql<string>`case ${audit.kind} when 'rollout' then coalesce(${audit.detail}->>'profile', ${audit.name}) else ${audit.name} end`;
  const oldest = db
    .select({ position: audit.position, action: audit.action, name: shownName.as('name') })
    .from(audit)
    .where(matching(filter))
    .orderBy(audit.position)
    .limit(filter.limit)
    .as('oldest');
  const { position, action, name } = oldest;
  return db
    .select({
      action,
      events: count(),
      first: sql`min(${position})`.mapWith(Number),
      last: sql`max(${position})`.mapWith(Number),
      names: countDistinct(name),
      examples: sql<string>`array_to_string((array_agg(distinct ${name}))[1:${examples}::integer], ', ')`,
    })
    .from(oldest)
    .groupBy(action)
    .orderBy(sql`min(${position})`);
}

/** Counts the rollbacks that the hub started by itself. */
export async function countAutomaticRollbacks(db: Db, withinSeconds: number): Promise<number> {
  const [row] = await rowsOf<[number]>(
    db,
    sql`select count(*)::integer from audit where not kept and at > ${secondsFromNow(-withinSeconds)}
      and action = 'rollout.rolling-back' and detail->>'automatic' = 'true'`,
  );
  return row?.[0] ?? 0;
}

export async function letEventsExpire(tx: Db, clusters: readonly string[]): Promise<void> {
  await tx
    .update(audit)
    .set({ kept: false })
    .where(and(eq(audit.kind, 'cluster'), isOneOf(audit.name, clusters), eq(audit.kept, true)));
}

export async function pruneAudit(db: Db, maxAgeSeconds: number, limit: number): Promise<void> {
  await db.execute(sql`delete from audit where id = any(array(
    select id from audit where not kept and at < ${secondsFromNow(-maxAgeSeconds)} limit ${limit} for update skip locked))`);
}
