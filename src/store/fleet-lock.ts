// The lock between writes to one cluster and changes to many. It is a table lock, because a stream of shared row locks
// could starve an exclusive one, and because advisory locks do not work behind Hyperdrive.
import { eq, lt, or, sql } from 'drizzle-orm';
import type { Footprint } from '../domain/changes/footprint.ts';
import { withSavepoint } from './bulk.ts';
import { secondsFromNow } from './columns.ts';
import { prebuilt } from './select.ts';
import { asStoreError, type Db } from './store.ts';
import { footprints } from './tables/profiles.ts';

const SHARED = 'lock table profiles in row share mode';
/** Excludes only its own kind, so that whoever waits for a turn holds up no write to one cluster. */
const TURN = sql`lock table profiles in share row exclusive mode`;
const EXCLUSIVE = sql`lock table profiles in exclusive mode`;
/** Well under Postgres' `deadlock_timeout`, so that it is never the other transaction that has to give up. */
const WAIT_BRIEFLY = sql`set local lock_timeout = '250ms'`;
/** A footprint this old was left by a hub that died. */
const ABANDONED_SECONDS = 600;

const FOOTPRINTS = prebuilt((builder) => builder.select({ footprint: footprints.footprint }).from(footprints));

/** For writes to one cluster. It gives the footprints to keep out of; send the catalog's read after it. */
export async function shareFleet(tx: Db): Promise<Footprint[]> {
  const [, rows] = await Promise.all([tx.send(SHARED, []), FOOTPRINTS(tx)]);
  // The set under way may hold an addressing domain or a policy until it ends.
  if (rows.length > 0) await tx.execute(WAIT_BRIEFLY);
  return rows.map(({ footprint }) => footprint);
}

/** Outside the transaction that it is for, so that others see it while that runs. */
export async function publishFootprint(db: Db, id: string, footprint: Footprint): Promise<void> {
  await db.insert(footprints).values({ id, footprint });
}

export async function withdrawFootprint(db: Db, id: string): Promise<void> {
  await db.delete(footprints).where(eq(footprints.id, id));
}

/**
 * For profile changes, larger sets and rollout steps, which run one at a time. With a published footprint, it only
 * waits for the writes that have not seen that, and then lets later ones in. The footprint goes with the commit.
 */
export async function lockFleet(tx: Db, footprintId?: string): Promise<void> {
  await tx.execute(TURN);
  if (footprintId) {
    const isOver = or(eq(footprints.id, footprintId), lt(footprints.createdAt, secondsFromNow(-ABANDONED_SECONDS)));
    const deleted = await tx.delete(footprints).where(isOver).returning({ id: footprints.id });
    if (deleted.some(({ id }) => id === footprintId))
      return void (await withSavepoint(tx, () => tx.execute(EXCLUSIVE), false));
  }
  await tx.execute(EXCLUSIVE);
}

/**
 * For background work: fails at once where another has the turn. It does wait a moment for the cluster writes under
 * way, since a stream of them would otherwise starve it.
 */
export async function tryLockFleet(tx: Db): Promise<void> {
  await tx.execute(sql`${TURN} nowait`);
  await tx.execute(WAIT_BRIEFLY);
  await tx.execute(EXCLUSIVE);
  await tx.execute(sql`set local lock_timeout = default`);
}

export function isLockTaken(error: unknown): boolean {
  return asStoreError(error)?.code === '55P03';
}
