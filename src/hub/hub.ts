import { type Credential, findCredentials, findServedBundles, markSeen, type ServedBundle } from '../store/polls.ts';
import type { Store } from '../store/store.ts';
import { batched } from './batch.ts';
import { type Report, recordReports } from './clusters/report.ts';
import { type ClusterWrite, type WriteResult, writeClusters } from './clusters/write.ts';
import type { HeldPolls } from './held-polls.ts';
import type { RateLimiter } from './rate-limit.ts';
import { lastSeenPrecision, type Settings } from './settings.ts';

export type Logger = Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>;

/** What a runtime provides. */
export interface Runtime {
  store: Store;
  settings: Settings;
  log: Logger;
  rateLimiter: RateLimiter;
  /** Absent where a poll cannot be held. */
  heldPolls?: HeldPolls;
  /** Bounds the request bodies at work at once. Absent where requests share no memory. */
  intake?: { run<T>(size: number, work: () => T | Promise<T>): Promise<T> };
  /** Lets work outlive the reply, and logs its failure. */
  defer(work: Promise<unknown>): void;
  /** Asks for the open rollouts to be advanced soon. */
  nudgeRollouts(): void;
}

export interface Hub extends Runtime {
  findCredential(hash: string): Promise<Credential | undefined>;
  findBundle(cluster: string): Promise<ServedBundle | undefined>;
  markSeen(cluster: string): Promise<void>;
  writeCluster(write: ClusterWrite): Promise<WriteResult>;
  recordReport(report: Report): Promise<void>;
}

/** What a runtime hands the Hono app with each request. */
export interface HubEnv {
  Bindings: {
    hub: Hub;
    /** The request has been counted against its token's rate limit already. */
    admitted?: boolean;
  };
}

export function createHub(runtime: Runtime): Hub {
  const { store, settings } = runtime;
  const hub: Hub = {
    ...runtime,
    findCredential: batched((hashes: string[]) => findCredentials(store, hashes, lastSeenPrecision(settings)), {
      maxSize: 1000,
      // A second would only halve the batches, which was measured to be slower.
      maxInFlight: 1,
    }),
    findBundle: batched(
      async (names: string[]) => {
        const bundles = new Map((await findServedBundles(store.db, names)).map((bundle) => [bundle.name, bundle]));
        return names.map((name) => bundles.get(name));
      },
      { maxSize: 50, maxInFlight: 2 },
    ),
    markSeen: batched<string, void>(
      async (names) => {
        await markSeen(store.db, names, settings.silentAfterSeconds);
        return [];
      },
      { maxSize: 2000, maxInFlight: 1, delayMs: 200 },
    ),
    writeCluster: batched((writes: ClusterWrite[]) => writeClusters(hub, writes), {
      maxSize: 50,
      maxInFlight: 2,
      keyOf: ({ name }) => name,
    }),
    recordReport: batched((reports: Report[]) => recordReports(hub, reports), {
      maxSize: 200,
      maxInFlight: 2,
      keyOf: ({ name }) => name,
    }),
  };
  return hub;
}
