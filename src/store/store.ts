// The store is all that hubs share: one Postgres, or the embedded PGlite. `tables/` declares the tables, and each other
// file has the queries for one subject. A query takes `db` if any handle will do, and `tx` if it must run within the
// caller's transaction. This file has those handles, and turns every failure into a `StoreError` that is safe to log.
import { drizzle, type PgRemoteDatabase } from 'drizzle-orm/pg-proxy';

/** Sends one statement and gives its rows as arrays. */
export type SendQuery = (text: string, parameters: unknown[]) => Promise<unknown[][]>;

/**
 * Drizzle, plus `send` for raw statements. A transaction sends those in the order of the calls, so that statements
 * which are awaited together share a round trip. Drizzle's own builders are sent only once they are awaited.
 */
export type Db = PgRemoteDatabase & { send: SendQuery };

/** What differs between postgres.js and the embedded Postgres. */
export interface Driver {
  query: SendQuery;
  transaction<T>(work: (query: SendQuery) => Promise<T>): Promise<T>;
  snapshot<T>(work: (query: SendQuery) => Promise<T>): Promise<T>;
  /** `onGap` runs whenever notifications may have been missed. */
  listen(channel: string, onPayload: (payload: string) => void, onGap: () => void): Promise<void>;
  close(): Promise<void>;
}

export interface Store extends Pick<Driver, 'listen' | 'close'> {
  /** For single statements. Never use it inside a transaction: the embedded store would wait for itself. */
  db: Db;
  /** `work` runs again after a deadlock or a lost race for a key, so it must have no other effects. */
  transaction<T>(work: (tx: Db) => Promise<T>): Promise<T>;
  /** Runs `work` on one read-only snapshot, which blocks no writer however long it takes. */
  snapshot<T>(work: (tx: Db) => Promise<T>): Promise<T>;
}

const LOST_RACE = new Set(['23505', '40001', '40P01']);
const IN_FAILED_TRANSACTION = '25P02';
const ATTEMPTS = 5;
/** SQLSTATE classes that blame the statement. Any other failure is the connection's or the server's. */
const STATEMENT_FAULT = /^(?:0A|2[1-3]|42|54)[0-9A-Z]{3}$/;

/** Carries the code alone: Drizzle's and Postgres' messages quote parameter values, which may be secret. */
export class StoreError extends Error {
  readonly code: string;

  constructor(cause: unknown) {
    const code = String((cause as { code?: unknown } | undefined)?.code ?? 'unknown');
    super(`The database failed with code ${code}`);
    this.code = code;
  }

  get isOutage(): boolean {
    return !STATEMENT_FAULT.test(this.code);
  }
}

/** Throwing this makes `Store.transaction` run its work again. */
export const lostRace = (): StoreError => new StoreError({ code: '40001' });

/** Drizzle wraps what the driver throws. */
export function asStoreError(error: unknown): StoreError | undefined {
  const candidates = [error, error instanceof Error ? error.cause : undefined];
  return candidates.find((candidate) => candidate instanceof StoreError);
}

/**
 * In a failed transaction, every later statement throws the first error, so it does not matter which is awaited first.
 */
function withStoreErrors(query: SendQuery): SendQuery {
  let failure: StoreError | undefined;
  return (text, parameters) =>
    query(text, parameters).catch((cause: unknown) => {
      const error = new StoreError(cause);
      if (!failure || error.code !== IN_FAILED_TRANSACTION) failure = error;
      throw failure;
    });
}

// Drizzle's own postgres.js driver sends statements unprepared, which is reported to hang behind Hyperdrive.
export function drizzleOver(query: SendQuery): Db {
  const db = drizzle(async (text, parameters) => ({ rows: await query(text, parameters) }));
  return Object.assign(db, { send: query });
}

async function runOnce<T>(begin: Driver['transaction'], work: (tx: Db) => Promise<T>): Promise<T> {
  let thrownByWork: unknown;
  try {
    return await begin((query) =>
      work(drizzleOver(withStoreErrors(query))).catch((error: unknown) => {
        thrownByWork = asStoreError(error) ?? error;
        throw error;
      }),
    );
  } catch (error) {
    throw thrownByWork ?? new StoreError(error);
  }
}

export function createStore(driver: Driver): Store {
  return {
    db: drizzleOver(withStoreErrors(driver.query)),
    listen: driver.listen,
    close: driver.close,
    snapshot: (work) => runOnce(driver.snapshot, work),
    async transaction(work) {
      for (let attempt = 1; ; attempt++) {
        try {
          return await runOnce(driver.transaction, work);
        } catch (error) {
          if (attempt === ATTEMPTS || !(error instanceof StoreError && LOST_RACE.has(error.code))) throw error;
        }
      }
    },
  };
}
