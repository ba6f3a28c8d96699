import { sql } from 'drizzle-orm';
import type { EmergencyHold } from '../domain/model/policies.ts';
import { insertRows, isOneOf, NAMES } from './bulk.ts';
import { prebuilt } from './select.ts';
import type { Db } from './store.ts';
import { holds } from './tables/clusters.ts';

const HOLDS = prebuilt((builder) => builder.select().from(holds).where(isOneOf(holds.cluster, NAMES)));

export function findHolds(db: Db, names: readonly string[]): Promise<{ cluster: string; hold: EmergencyHold }[]> {
  return HOLDS(db, { names });
}

export function saveHold(tx: Db, cluster: string, hold: EmergencyHold): Promise<void> {
  return insertRows(tx, holds, [{ cluster, hold }], sql`on conflict (cluster) do update set hold = excluded.hold`);
}

export async function deleteHolds(tx: Db, names: readonly string[]): Promise<void> {
  if (names.length > 0) await tx.delete(holds).where(isOneOf(holds.cluster, names));
}
