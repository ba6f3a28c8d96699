// The locks between writers. They are table locks, because a stream of shared row locks could starve an exclusive one,
// and advisory locks do not work behind Hyperdrive, Cloudflare's connection pooler. Three tables serve as locks:
//
// - `profiles` is the *fleet lock*. Writes to single clusters share it. Change sets, even of one profile, and delivery
//   steps run one at a time. A set keeps single writes out of its *footprint*, the clusters and profiles that it will
//   touch, or else out of the whole fleet.
// - `policies` serialises the writers that take a slot under a disruption limit.
// - `holds` orders a *stop* (an emergency hold, a pause or an abort) against the transactions that serve revisions.
//
// A write locks `profiles`, its clusters' rows in name order, `policies`, its addressing domains and last `holds`.
// There are three exceptions to that order:
// - A step takes `holds` before any row. Steps and writes take it in a mode that they share, and a stop, which
//   conflicts with both, takes no fleet lock and waits for no cluster's row. The step of a command on one cluster
//   has that row already, under the exclusive fleet lock.
// - A set or a step may lock more rows after `policies` or a domain. A step that runs beside writes, a write that runs
//   beside a set, and a permit therefore wait only 250 ms for a lock, and try again later.
// - A write that allocates a block locks its domain before `policies`, and a dry run locks domains batch by batch.
//   These can deadlock with a write. Postgres then aborts one transaction, and `Store.transaction` runs it again.
import { eq, lt, or, sql } from 'drizzle-orm';
import type { Footprint } from '../domain/changes/change.ts';
import { prebuilt, runAndDiscard } from './statements.ts';
import { asStoreError, type Db } from './store.ts';
import { footprints } from './tables/changes.ts';
import { secondsFromNow } from './tables/columns.ts';

const SHARED = 'lock table profiles in row share mode';
/** This mode conflicts with itself but not with `SHARED`, so waiting for it blocks no write to a single cluster. */
const ONE_AT_A_TIME = sql`lock table profiles in share row exclusive mode`;
const EXCLUSIVE = sql`lock table profiles in exclusive mode`;
/** Well under Postgres' `deadlock_timeout`, so that it is never the other transaction that has to give up. */
const WAIT_BRIEFLY = sql`set local lock_timeout = '250ms'`;
/** A footprint this old was left by a hub that died. */
const ABANDONED_SECONDS = 600;

const FOOTPRINTS = prebuilt((builder) => builder.select({ footprint: footprints.footprint }).from(footprints));

/**
 * Takes the fleet lock for writes to single clusters, and returns the footprints to avoid. Read the catalog after it.
 */
export async function shareFleet(tx: Db): Promise<Footprint[]> {
  const [, rows] = await Promise.all([tx.send(SHARED, []), FOOTPRINTS(tx)]);
  // A running set may keep an addressing domain or the slots locked until it ends.
  if (rows.length > 0) await tx.execute(WAIT_BRIEFLY);
  return rows.map(({ footprint }) => footprint);
}

/** Call this outside the set's transaction, so that others see the footprint while that runs. */
export async function publishFootprint(db: Db, id: string, footprint: Footprint): Promise<void> {
  await db.insert(footprints).values({ id, footprint });
}

export async function withdrawFootprint(db: Db, id: string): Promise<void> {
  await db.delete(footprints).where(eq(footprints.id, id));
}

/** Getting `EXCLUSIVE` waits for every write that shares the lock. Rolling back to a savepoint releases it again. */
async function waitForRunningWrites(tx: Db): Promise<void> {
  await runAndDiscard(tx, () => tx.execute(EXCLUSIVE));
}

/**
 * Takes the fleet lock for a set. Without a footprint it keeps all writes out. With one, it only waits for the writes
 * that began before the footprint was published, since later ones read it and stay clear. The commit deletes it.
 */
export async function lockFleet(tx: Db, footprintId?: string): Promise<void> {
  await tx.execute(ONE_AT_A_TIME);
  if (footprintId) {
    const isOver = or(eq(footprints.id, footprintId), lt(footprints.createdAt, secondsFromNow(-ABANDONED_SECONDS)));
    const deleted = await tx.delete(footprints).where(isOver).returning({ id: footprints.id });
    if (deleted.some(({ id }) => id === footprintId)) return waitForRunningWrites(tx);
  }
  await tx.execute(EXCLUSIVE);
}

/**
 * Takes the fleet lock for a step of delivery, which runs beside the writes to single clusters. It fails at once while
 * a set or another step runs, and waits only a moment for any later lock.
 */
export async function tryLockForStep(tx: Db): Promise<void> {
  await tx.execute(sql`${ONE_AT_A_TIME} nowait`);
  await waitBriefly(tx);
}

export async function waitBriefly(tx: Db): Promise<void> {
  await tx.execute(WAIT_BRIEFLY);
}

/** Makes a step's fleet lock exclusive, for completing a rollout. */
export async function lockOutWrites(tx: Db): Promise<void> {
  await tx.execute(EXCLUSIVE);
}

/** Take this before counting the free slots, so that two writers cannot take the same one. */
export async function lockDisruptionSlots(tx: Db): Promise<void> {
  await tx.execute(sql`lock table policies in share row exclusive mode`);
}

/**
 * Waits until the transactions that called `keepStopsOut` have committed what they serve. A long transaction calls that
 * last, so that a stop never waits for a plan.
 */
export async function lockToApplyStop(tx: Db): Promise<void> {
  await tx.execute(sql`lock table holds in share row exclusive mode`);
}

/** Keeps stops out until `tx` ends, so that what it then reads of holds and rollouts stays true. */
export async function keepStopsOut(tx: Db): Promise<void> {
  await tx.send('lock table holds in row exclusive mode', []);
}

export function isLockTaken(error: unknown): boolean {
  return asStoreError(error)?.code === '55P03';
}
