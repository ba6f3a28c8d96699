// The locks between writers. They are table locks, because a stream of shared row locks could starve an exclusive one,
// and because advisory locks do not work behind Hyperdrive.
import { eq, lt, or, sql } from 'drizzle-orm';
import type { Footprint } from '../domain/changes/footprint.ts';
import { prebuilt, withSavepoint } from './statements.ts';
import { asStoreError, type Db } from './store.ts';
import { footprints } from './tables/changes.ts';
import { secondsFromNow } from './tables/columns.ts';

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
 * For profile changes and larger sets, which run one at a time. With a published footprint, it only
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
 * For a step of delivery, which runs beside the writes to single clusters. It fails at once where a set or another
 * step has the turn, and waits only a moment for any later lock.
 */
export async function tryTakeTurn(tx: Db): Promise<void> {
  await tx.execute(sql`${TURN} nowait`);
  await waitBriefly(tx);
}

export async function waitBriefly(tx: Db): Promise<void> {
  await tx.execute(WAIT_BRIEFLY);
}

/** For a step that has the turn, and completes a rollout. */
export async function excludeWrites(tx: Db): Promise<void> {
  await tx.execute(EXCLUSIVE);
}

/** Writers who take a place under a disruption limit count the places one at a time. */
export async function lockPlaces(tx: Db): Promise<void> {
  await tx.execute(sql`lock table policies in share row exclusive mode`);
}

/**
 * For a hold, a pause or an abort. It waits for the transactions that have `shareBrakes`, and whatever they serve is
 * then committed. A long one takes that lock last, so that no brake waits for a plan.
 */
export async function lockBrakes(tx: Db): Promise<void> {
  await tx.execute(sql`lock table holds in share row exclusive mode`);
}

/** No brake is applied from here until `tx` ends, so what it reads of holds and rollouts afterwards stays true. */
export async function shareBrakes(tx: Db): Promise<void> {
  await tx.send('lock table holds in row exclusive mode', []);
}

export function isLockTaken(error: unknown): boolean {
  return asStoreError(error)?.code === '55P03';
}
