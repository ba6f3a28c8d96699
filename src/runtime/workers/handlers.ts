import type { ExecutionContext } from 'hono';
import icon from '#assets/icon.txt';
import script from '#assets/live.txt';
import style from '#assets/style.txt';
import { describeFailure } from '../../hub/core/error.ts';
import { createHub, type Hub, type Logger } from '../../hub/core/hub.ts';
import { RateLimiter } from '../../hub/core/rate-limit.ts';
import { readSettings, type Settings } from '../../hub/core/settings.ts';
import { tick } from '../../hub/delivery/tick.ts';
import { checkReady } from '../../hub/service/health.ts';
import { tidyHistory } from '../../hub/service/tick.ts';
import { sendEvents } from '../../hub/webhooks/send.ts';
import { createApp } from '../app.ts';
import { openHyperdrive, patient } from './hyperdrive.ts';
import { type Shards, SocketPolls } from './socket-polls.ts';

export interface Env {
  HYPERDRIVE: { connectionString: string };
  /** Without it, agents poll. */
  POLL_SHARDS?: Shards;
}

interface Invocation {
  hub: Hub;
  /** For delivery's steps, which give up on a taken lock and stay due. */
  background: Hub;
  sockets: SocketPolls | undefined;
}

/** The Cron Trigger fires each minute, and may be late. */
const AT_CRON = { rounds: 20, validSeconds: 180 };
const AFTER_A_REQUEST = { ...AT_CRON, rounds: 3 };
/** Work may outlive a reply by 30 s. */
const SEND_MS = { afterAWrite: 20_000, atCron: 55_000 };

const app = createApp((name) => ({ 'style.css': style, 'live.js': script, 'icon.svg': icon })[name]);
const rateLimiter = new RateLimiter();
let settings: Settings | undefined;

const lineAt =
  (level: keyof Logger): Logger['info'] =>
  (fields, msg) =>
    console[level](JSON.stringify({ level, ...fields, msg }));
const log: Logger = { info: lineAt('info'), warn: lineAt('warn'), error: lineAt('error') };

/** A database client cannot be shared between requests here, so each has its own, closed after its deferred work. */
async function withHub<Result>(
  env: Env,
  context: ExecutionContext,
  sendMs: number | undefined,
  work: (invocation: Invocation) => Result | Promise<Result>,
): Promise<Result> {
  settings ??= readSettings(env);
  const store = openHyperdrive(env.HYPERDRIVE.connectionString, (names) => sockets && defer(sockets.wake(names)));
  const deferred: Promise<unknown>[] = [];
  const defer = (later: Promise<unknown>): void => {
    deferred.push(later.catch((error: unknown) => log.warn(describeFailure(error), 'background work failed')));
  };
  const nudgeRollouts = (): void => defer(tick(background, AFTER_A_REQUEST));
  // Only the cron notes a socket's pings, so a shorter silence than its own would pass for the agent's.
  const shards = settings.silentAfterSeconds >= AT_CRON.validSeconds ? env.POLL_SHARDS : undefined;
  const { announce } = store;
  const runtime = { settings, log, rateLimiter, defer, nudgeRollouts, announce, offersPush: shards !== undefined };
  const hub = createHub({ ...runtime, store: patient(store) });
  const background: Hub = { ...hub, store };
  const sockets: SocketPolls | undefined = shards && new SocketPolls(shards, hub);
  async function finish(): Promise<void> {
    const stop = sendMs && AbortSignal.timeout(sendMs);
    await Promise.all(deferred);
    if (stop) defer(sendEvents(hub, stop));
    // The senders join the list while it is awaited.
    for (const later of deferred) await later;
    await store.close();
  }
  try {
    return await work({ hub, background, sockets });
  } finally {
    context.waitUntil(finish());
  }
}

export function answer(request: Request, env: Env, context: ExecutionContext): Promise<Response> {
  return withHub(env, context, request.method === 'GET' ? undefined : SEND_MS.afterAWrite, async ({ hub, sockets }) => {
    const reply = await app.fetch(request, { hub });
    return sockets?.hold(request, reply) ?? reply;
  });
}

export function atCron(scheduledTime: number, env: Env, context: ExecutionContext): Promise<void> {
  return withHub(env, context, SEND_MS.atCron, async ({ hub, background, sockets }) => {
    // First, so that a database that is away ends the run before the recheck sends every agent back to poll.
    await checkReady(hub);
    await sockets?.recheck(scheduledTime);
    await tick(background, AT_CRON);
    await tidyHistory(hub);
  });
}
