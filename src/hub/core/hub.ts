import { findServedBundles, findValidTokens, markSeen, type ServedBundle, type ValidToken } from '../../store/polls.ts';
import type { Db, Store } from '../../store/store.ts';
import { batched } from './batch.ts';
import type { HeldPolls } from './held-polls.ts';
import type { RateLimiter } from './rate-limit.ts';
import type { Settings } from './settings.ts';
import { onePerTurn } from './yield.ts';

export type Logger = Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>;

/**
 * A command's dry run stores nothing, is refused as the command would be, and says what the command would do. `check`
 * only looks for a refusal, and is cheap enough for a page to ask before it offers a button.
 */
export type DryRun = boolean | 'check';

/** What a runtime provides. */
export interface Runtime {
  store: Store;
  settings: Settings;
  log: Logger;
  rateLimiter: RateLimiter;
  /** The clock that delivery goes by. The system's, unless a simulation gives its own. */
  now?(): Date;
  /** Absent where a poll cannot be held. */
  heldPolls?: HeldPolls;
  /** Whether an agent's poll can be held as a WebSocket instead. */
  offersPush?: boolean;
  /** Carries out `announce`. */
  announce?(tx: Db, names: readonly string[]): Promise<void>;
  /** Bounds the request bodies at work at once. Absent where requests share no memory. */
  intake?: { run<T>(size: number, work: () => T | Promise<T>): Promise<T> };
  /** Lets work outlive the reply, and logs its failure. */
  defer(work: Promise<unknown>): void;
  /** Asks for the open rollouts to be advanced soon. */
  nudgeRollouts(): void;
  /** Asks for the webhooks to be tried soon, although there may be no new event. Absent where they are each second. */
  nudgeWebhooks?(): void;
}

/** The lookups that every poll makes are batched here. */
export interface Hub extends Runtime {
  now(): Date;
  findToken(hash: string): Promise<ValidToken | undefined>;
  findBundle(cluster: string): Promise<ServedBundle | undefined>;
  markSeen(cluster: string): Promise<void>;
}

/** What a runtime hands the Hono app with each request. */
export interface HubEnv {
  Bindings: {
    hub: Hub;
    /** The request has been counted against its token's rate limit already. */
    admitted?: boolean;
    /** Reads the request's body, where the runtime bounds the bodies that are arriving. */
    receive?(): Promise<Uint8Array>;
  };
}

export function createHub(runtime: Runtime): Hub {
  const { store, settings, now = () => new Date() } = runtime;
  // A poll updates `lastSeen` only when it is older than this, which leaves over half the limit for the next poll.
  const lastSeenPrecision = settings.silentAfterSeconds * 0.4;
  const paced = onePerTurn();
  return {
    ...runtime,
    now,
    findToken: batched((hashes: string[]) => findValidTokens(store.db, hashes, lastSeenPrecision, now()), {
      maxSize: 1000,
      // A second would only halve the batches, which was measured to be slower.
      maxInFlight: 1,
    }),
    findBundle: batched(
      async (names: string[]) => {
        const bundles = new Map((await findServedBundles(store.db, names)).map((bundle) => [bundle.name, bundle]));
        // Each reply is a copy, so a fleet's worth of large ones at once would fill the heap and stall other polls.
        return names.map((name) => bundles.get(name)).map((bundle) => (bundle?.isLarge ? paced(bundle) : bundle));
      },
      { maxSize: 50, maxInFlight: 2 },
    ),
    markSeen: batched<string, void>(
      async (names) => {
        await markSeen(store.db, names, now(), settings.silentAfterSeconds);
        return [];
      },
      { maxSize: 2000, maxInFlight: 1, delayMs: 200 },
    ),
  };
}
