// Fits the store to Hyperdrive, a connection pool that all requests share and that carries no notifications.

import { hasWrittenEvents } from '../../store/audit.ts';
import { isLockTaken } from '../../store/fleet-lock.ts';
import { openPostgres } from '../../store/postgres.ts';
import { type Db, drizzleOver, type Store } from '../../store/store.ts';

/** A Worker may have six connections open, and the store has two pools. */
const CONNECTIONS_PER_POOL = 2;
/** A transaction that waits for a lock keeps one of the pool's connections. Hyperdrive ends a statement at 60 s. */
const TIMEOUTS = { lock_timeout: '500ms', statement_timeout: '55s' };
const RETRY_FOR_MS = 20_000;

interface HyperdriveStore extends Store {
  announce(tx: Db, names: readonly string[]): Promise<void>;
}

/** What a transaction has done that others are waiting for. A Node hub learns this by listening, and by its timers. */
export interface Commit {
  /** The clusters whose held polls must be woken. */
  names: string[];
  hasEvents: boolean;
}

/**
 * By default Hyperdrive answers a read outside a transaction from a cache that writes do not clear, unless the read
 * calls a function such as `now()`. Postgres never runs the unused query that this adds.
 */
function uncacheable(statement: string): string {
  const unused = 'uncached as (select now())';
  if (/^[\s(]*select\s/.test(statement)) return `with ${unused} ${statement}`;
  return statement.replace(/^\s*with\s+(?:recursive\s+)?/, `$&${unused}, `);
}

export function openHyperdrive(url: string, onCommit: (commit: Commit) => void): HyperdriveStore {
  const store = openPostgres(url, CONNECTIONS_PER_POOL, TIMEOUTS);
  const announced = new WeakMap<Db, (readonly string[])[]>();
  return {
    ...store,
    db: drizzleOver((text, parameters) => store.db.send(uncacheable(text), parameters)),
    announce: async (tx, names) => void announced.get(tx)?.push(names),
    async transaction(work) {
      const { result, ...commit } = await store.transaction(async (tx) => {
        const lists: (readonly string[])[] = [];
        announced.set(tx, lists);
        return { result: await work(tx), names: lists.flat(), hasEvents: hasWrittenEvents(tx) };
      });
      onCommit(commit);
      return result;
    },
  };
}

/** Tries a transaction again while a lock is taken, and holds no connection in between. */
export function retryingOnLocks(store: Store): Store {
  return {
    ...store,
    async transaction(work) {
      const deadline = Date.now() + RETRY_FOR_MS;
      for (;;) {
        try {
          return await store.transaction(work);
        } catch (error) {
          if (!isLockTaken(error) || Date.now() > deadline) throw error;
          await new Promise((resolve) => setTimeout(resolve, 1000 + Math.random() * 2000));
        }
      }
    },
  };
}
