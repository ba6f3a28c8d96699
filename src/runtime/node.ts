// Runs the hub on Node: opens the store, listens for requests and notifications, and starts the background tasks.
import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { pino } from 'pino';
import { describeFailure } from '../hub/core/error.ts';
import { HeldPolls } from '../hub/core/held-polls.ts';
import { createHub, type Logger, RateLimiter } from '../hub/core/hub.ts';
import { readHubSettings, readVariables } from '../hub/core/settings.ts';
import { tick } from '../hub/delivery/step.ts';
import { tidyHistory } from '../hub/service/operations.ts';
import { upgradeDatabase } from '../hub/service/upgrade.ts';
import { createFirstAdminToken } from '../hub/tokens/tokens.ts';
import { sendEvents } from '../hub/webhooks/send.ts';
import { CHANGE_CHANNEL, EVERY_CLUSTER, notifyChanged } from '../store/polls.ts';
import { explainDatabaseFailure, openDatabase } from './database.ts';
import { BodyLimiter, createListener } from './listener.ts';
import { PeriodicTask } from './periodic-task.ts';

/** Within the 30 s that Kubernetes gives a pod by default. */
const DRAIN_MS = 20_000;
/** Above the 60 s of common load balancers, which would otherwise reuse a connection just as it closes. */
const KEEP_ALIVE_MS = 75_000;

export interface NodeHub {
  url: string;
  /** The embedded store's folder. */
  folder: string | undefined;
  /** Set only on the start that made the token. */
  firstAdminToken: string | undefined;
  /** Answers the held polls, finishes the requests under way, and closes the database. */
  stop(): Promise<void>;
}

function createLog(level: string): Logger {
  const options = { level, base: null, timestamp: pino.stdTimeFunctions.isoTime };
  return pino({ ...options, formatters: { level: (name) => ({ level: name }) } }, pino.destination(2));
}

async function listen(listener: RequestListener, host: string, port: number): Promise<Server> {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, listener);
  // A restart brings a whole fleet back at once.
  server.listen({ host, port, backlog: 4096 });
  await once(server, 'listening').catch(({ code }: NodeJS.ErrnoException) => {
    const cause = code === 'EADDRINUSE' ? 'it is in use' : code;
    throw new Error(`Could not listen on ${host}, port ${port}: ${cause}. Set HOST or PORT`);
  });
  return server;
}

async function drain(server: Server): Promise<void> {
  // A connection that was busy at the close would otherwise stay for its keep-alive time.
  const sweep = setInterval(() => server.closeIdleConnections(), 50);
  const deadline = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
  server.prependListener('request', (_, response) => response.setHeader('connection', 'close'));
  await new Promise((resolve) => server.close(resolve));
  clearInterval(sweep);
  clearTimeout(deadline);
}

export async function startNodeHub(env: object, now?: () => Date): Promise<NodeHub> {
  const { PORT, HOST, FLEETCONF_LOG_LEVEL } = readVariables(env, 'PORT', 'HOST', 'FLEETCONF_LOG_LEVEL');
  const settings = readHubSettings(env);
  const log = createLog(FLEETCONF_LOG_LEVEL);
  const logged = (work: Promise<unknown>): Promise<unknown> =>
    work.catch((error: unknown) => log.warn(describeFailure(error), 'background work failed'));

  const { store, folder } = await openDatabase(env, 'hub');
  const heldPolls = new HeldPolls();
  const bodyLimiter = new BodyLimiter();
  let tasks: PeriodicTask[] = [];
  let server: Server | undefined;
  const nudgeRollouts = (): void => tasks[0]?.nudge();
  const deferred = new Set<Promise<unknown>>();
  const defer = (work: Promise<unknown>): void => {
    const settled: Promise<unknown> = logged(work).then(() => deferred.delete(settled));
    deferred.add(settled);
  };
  const hub = createHub({
    store,
    settings,
    log,
    now,
    heldPolls,
    announce: notifyChanged,
    rateLimiter: new RateLimiter(),
    bodyLimiter,
    defer,
    nudgeRollouts,
  });

  const stopping = new AbortController();

  async function stop(): Promise<void> {
    stopping.abort();
    heldPolls.drain();
    const overdue = sleep(DRAIN_MS, undefined, { ref: false });
    const tasksDone = tasks.map((task) => task.stop());
    if (server) await drain(server);
    // What still waits for a lock by then is rolled back, and another hub takes it up.
    await Promise.race([Promise.all([...tasksDone, ...deferred]), overdue]);
    await store.close();
  }

  try {
    await upgradeDatabase(store);
    const wake = (names: string): void => heldPolls.wake(names.split(','));
    await store.listen(CHANGE_CHANNEL, wake, () => wake(EVERY_CLUSTER));
    server = await listen(createListener(hub, heldPolls, bodyLimiter), HOST, PORT);
    // The token is shown only once, so it is made last, when the start can no longer fail.
    const firstAdminToken = settings.adminTokenHash ? undefined : await createFirstAdminToken(hub);
    tasks = [
      new PeriodicTask(() => logged(tick(hub, { rounds: 1, validSeconds: 3 })), { everyMs: 1000, restMs: 50 }),
      new PeriodicTask(() => logged(sendEvents(hub, stopping.signal)), { everyMs: 1000, restMs: 200 }),
      new PeriodicTask(() => logged(tidyHistory(hub)), { everyMs: 60_000, restMs: 1000 }),
    ];
    const { address, port } = server.address() as AddressInfo;
    return { url: `http://${isIPv6(address) ? `[${address}]` : address}:${port}`, folder, firstAdminToken, stop };
  } catch (error) {
    await stop();
    throw explainDatabaseFailure(error);
  }
}

/** Tunes V8's garbage collector. Call it only in a process that runs nothing but a hub. */
export function tuneHeap(): void {
  // With memory to spare, V8 lets ended polls pile up to several times the live heap before it collects them.
  setFlagsFromString('--heap-growing-percent=40');
  // After a burst of slow requests V8 takes every request for long-lived, and polls then cost twice as much.
  setFlagsFromString('--no-allocation-site-pretenuring');
}
