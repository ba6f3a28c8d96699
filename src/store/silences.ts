// One mark for the whole fleet: each cluster that was last seen before it has been announced as silent.

import { and, eq, gte, lt, sql } from 'drizzle-orm';
import type { Condition } from '../contract/protocol.ts';
import type { Db } from './store.ts';
import { counters } from './tables/audit.ts';
import { type ClusterRow, clusters, reports } from './tables/clusters.ts';

const name = 'silence';

/** Nothing while another hub has it. */
export async function lockSilenceMark(tx: Db): Promise<Date | undefined> {
  const [row] = await tx.select().from(counters).where(eq(counters.name, name)).for('update', { skipLocked: true });
  return row && new Date(row.value);
}

export async function saveSilenceMark(tx: Db, mark: Date): Promise<void> {
  const value = mark.getTime();
  await tx.insert(counters).values({ name, value }).onConflictDoUpdate({ target: counters.name, set: { value } });
}

export function lastSeenBetween(
  db: Db,
  from: Date,
  to: Date,
): Promise<(Pick<ClusterRow, 'name' | 'labels' | 'lastSeen'> & { conditions: Condition[] | null })[]> {
  const { name, labels, lastSeen } = clusters;
  const at = (time: Date) => sql`${time.toISOString()}::text::timestamptz`;
  return db
    .select({ name, labels, lastSeen, conditions: reports.conditions })
    .from(clusters)
    .leftJoin(reports, eq(reports.cluster, name))
    .where(and(gte(lastSeen, at(from)), lt(lastSeen, at(to))))
    .orderBy(name);
}
