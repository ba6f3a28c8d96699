import { and, asc, desc, eq, gt, isNotNull, lt, ne, sql } from 'drizzle-orm';
import type { Selector } from '../domain/fleet/selector.ts';
import type { AuditKind } from '../domain/resources.ts';
import { insertRows, rowsOf } from './bulk.ts';
import { secondsFromNow } from './columns.ts';
import { selectedBy } from './selector.ts';
import type { Db } from './store.ts';
import { audit } from './tables.ts';

export type AuditRow = typeof audit.$inferSelect;
export type NewAuditRow = Omit<AuditRow, 'id' | 'position' | 'at'>;

export function insertAudit(tx: Db, events: readonly NewAuditRow[]): Promise<void> {
  return insertRows(tx, audit, events);
}

/**
 * Gives committed events their place in the feed, and says how many there were. Ids are drawn before the commit,
 * so a reader that followed them would pass over a slow transaction. Writers never wait for this.
 */
export async function numberEvents(tx: Db, limit: number): Promise<number> {
  await tx.execute(sql`select from counters where name = 'audit' for update`);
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

export interface AuditFilter {
  /** When not empty, only events about matching clusters. */
  selector: Selector;
  kind?: AuditKind;
  name?: string;
  withTokens: boolean;
  newestFirst: boolean;
  after?: number;
  limit: number;
}

export function listAudit(db: Db, filter: AuditFilter): Promise<AuditRow[]> {
  const [order, beyond] = filter.newestFirst ? [desc, lt] : [asc, gt];
  return db
    .select()
    .from(audit)
    .where(
      and(
        filter.after === undefined ? isNotNull(audit.position) : beyond(audit.position, filter.after),
        filter.selector.length > 0
          ? and(isNotNull(audit.labels), selectedBy(audit.labels, filter.selector))
          : undefined,
        filter.kind ? eq(audit.kind, filter.kind) : undefined,
        filter.name ? eq(audit.name, filter.name) : undefined,
        filter.withTokens ? undefined : ne(audit.kind, 'token'),
      ),
    )
    .orderBy(order(audit.position))
    .limit(filter.limit);
}

export async function letEventsExpire(tx: Db, cluster: string): Promise<void> {
  await tx
    .update(audit)
    .set({ kept: false })
    .where(and(eq(audit.kind, 'cluster'), eq(audit.name, cluster), eq(audit.kept, true)));
}

export async function pruneAudit(db: Db, maxAgeSeconds: number, limit: number): Promise<void> {
  await db.execute(sql`delete from audit where id = any(array(
    select id from audit where not kept and at < ${secondsFromNow(-maxAgeSeconds)} limit ${limit} for update skip locked))`);
}
