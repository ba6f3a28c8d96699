// A `Hub` is the first argument of every use case. It holds what the runtime, Node or Workers, provides: the store, the
// settings, the log and the ways to start background work. It keeps no state that another replica would need.
import { findServedBundles, findValidTokens, markSeen, type ServedBundle, type ValidToken } from '../../store/polls.ts';
import type { Db, Store } from '../../store/store.ts';
import type { HeldPolls } from './held-polls.ts';
import { batched, onePerTurn } from './scheduling.ts';
import type { HubSettings } from './settings.ts';

export type Logger = Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>;

/**
 * A command's dry run stores nothing, is refused as the command would be, and says what the command would do. `check`
 * only looks for a refusal, and is cheap enough for a page to ask before it offers a button.
 */
export type DryRunMode = boolean | 'check';

/** What a runtime provides. */
export interface Runtime {
  store: Store;
  settings: HubSettings;
  log: Logger;
  rateLimiter: RateLimiter;
  /** The clock that delivery goes by. A simulation replaces it. */
  now?(): Date;
  /** Absent where a poll cannot be held. */
  heldPolls?: HeldPolls;
  /** Whether an agent's poll can be held as a WebSocket instead. */
  offersPush?: boolean;
  /** Wakes the held polls of these clusters, on every hub, once the transaction commits. */
  announce?(tx: Db, names: readonly string[]): Promise<void>;
  /** Bounds the size of the request bodies that are being handled at once. Absent on Workers. */
  bodyLimiter?: { run<T>(size: number, work: () => T | Promise<T>): Promise<T> };
  /** Lets work outlive the reply, and logs its failure. */
  defer(work: Promise<unknown>): void;
  /** Asks for the open rollouts to be advanced soon. */
  nudgeRollouts(): void;
  /** Asks for the webhooks to be tried soon, even without a new event. Absent on Node, which tries them each second. */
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
      // A second query in flight would only halve the batches, which was measured to be slower.
      maxInFlight: 1,
    }),
    findBundle: batched(
      async (names: string[]) => {
        const bundles = new Map((await findServedBundles(store.db, names)).map((bundle) => [bundle.name, bundle]));
        // Each reply copies its bundle, so many large ones at once would fill the heap and stall other polls.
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

/** Counts each token's requests within the present second, in this process alone. */
export class RateLimiter {
  readonly #counts = new Map<string, number>();
  #second = 0;

  /** A limit of 0 admits everything. */
  admits(hash: string, limit: number): boolean {
    if (limit === 0) return true;
    const second = Math.floor(Date.now() / 1000);
    if (second !== this.#second) this.#counts.clear();
    this.#second = second;
    const count = (this.#counts.get(hash) ?? 0) + 1;
    this.#counts.set(hash, count);
    return count <= limit;
  }
}
