// Runs the hub on Workers. Each request or cron run makes a hub of its own, and then does the background work that a
// Node hub would do on timers.
import type { ExecutionContext } from 'hono';
import { describeFailure } from '../../hub/core/error.ts';
import { createHub, type Hub, type Logger, RateLimiter } from '../../hub/core/hub.ts';
import { type HubSettings, readHubSettings } from '../../hub/core/settings.ts';
import { tick } from '../../hub/delivery/step.ts';
import { checkReady, tidyHistory } from '../../hub/service/operations.ts';
import { sendEvents } from '../../hub/webhooks/send.ts';
import icon from '../../ui/assets/icon.svg' with { type: 'bytes' };
import script from '../../ui/assets/live.js' with { type: 'bytes' };
import style from '../../ui/assets/style.css' with { type: 'bytes' };
import { createApp } from '../app.ts';
import { type Commit, openHyperdrive, retryingOnLocks } from './hyperdrive.ts';
import { type ShardNamespace, SocketPolls, shardsOf } from './socket-polls.ts';

export interface Env {
  HYPERDRIVE: { connectionString: string };
  /** Without it, agents poll. */
  POLL_SHARDS?: ShardNamespace;
  /** This Worker's own `fetch`, with the prop `cron`. Without it, the cron works wherever Cloudflare fires it. */
  CRON?: { fetch(url: string): Promise<Response> };
}

interface Invocation {
  hub: Hub;
  /** The same hub for delivery's steps, which give up on a taken lock and are tried again later. */
  background: Hub;
  sockets: SocketPolls | undefined;
  /** Awaits the deferred work, sends webhooks for up to `sendMs` if there is cause, and closes the database client. */
  finish(sendMs: number): Promise<void>;
}

/** The Cron Trigger fires each minute, and may be late. */
const AT_CRON = { rounds: 20, validSeconds: 180 };
const AFTER_A_REQUEST = { ...AT_CRON, rounds: 3 };
/**
 * For how long webhooks begin new requests. The last may then take 15 s, and must end within the 30 s by which work
 * may outlive a reply, or before the next cron.
 */
const SEND_MS = { afterAReply: 10_000, atCron: 40_000 };

const ASSET_BYTES = { 'style.css': style, 'live.js': script, 'icon.svg': icon };

const app = createApp((name) => new TextDecoder().decode(ASSET_BYTES[name]));
const rateLimiter = new RateLimiter();
let settings: HubSettings | undefined;

const lineAt =
  (level: keyof Logger): Logger['info'] =>
  (fields, msg) =>
    console[level](JSON.stringify({ level, ...fields, msg }));
const log: Logger = { info: lineAt('info'), warn: lineAt('warn'), error: lineAt('error') };

/** A database client cannot be shared between requests here, so each has its own. */
function begin(env: Env): Invocation {
  settings ??= readHubSettings(env);
  const deferred: Promise<unknown>[] = [];
  const defer = (later: Promise<unknown>): void => {
    deferred.push(later.catch((error: unknown) => log.warn(describeFailure(error), 'background work failed')));
  };
  let areWebhooksDue = false;
  const nudgeWebhooks = (): void => {
    areWebhooksDue = true;
  };
  const nudgeRollouts = (): void => defer(tick(background, AFTER_A_REQUEST));
  function onCommit({ names, hasEvents }: Commit): void {
    if (hasEvents) nudgeWebhooks();
    if (sockets && names.length > 0) defer(sockets.wake(names));
  }
  // Only the cron records a socket's pings, so with a shorter silence limit connected agents would seem silent.
  const namespace = settings.silentAfterSeconds >= AT_CRON.validSeconds ? env.POLL_SHARDS : undefined;
  const shards = namespace && shardsOf(namespace, env);
  const store = openHyperdrive(env.HYPERDRIVE.connectionString, onCommit);
  const runtime = { settings, log, rateLimiter, defer, nudgeRollouts, nudgeWebhooks, announce: store.announce };
  const hub = createHub({ ...runtime, offersPush: shards !== undefined, store: retryingOnLocks(store) });
  const background: Hub = { ...hub, store };
  const sockets: SocketPolls | undefined = shards && new SocketPolls(shards, hub);

  async function awaitDeferred(): Promise<void> {
    // Deferred work may defer more, which joins the list while it is awaited.
    for (const later of deferred) await later;
  }
  async function finish(sendMs: number): Promise<void> {
    const began = Date.now();
    await awaitDeferred();
    const msLeft = began + sendMs - Date.now();
    if (areWebhooksDue && msLeft > 0) defer(sendEvents(hub, AbortSignal.timeout(msLeft)));
    await awaitDeferred();
    await store.close();
  }
  return { hub, background, sockets, finish };
}

async function answerRequest(request: Request, env: Env, context: ExecutionContext): Promise<Response> {
  const { hub, sockets, finish } = begin(env);
  try {
    const reply = await app.fetch(request, { hub });
    return await (sockets?.hold(request, reply) ?? reply);
  } finally {
    context.waitUntil(finish(SEND_MS.afterAReply));
  }
}

/** Replies only once all the work is done, since that may take longer than the 30 s that `waitUntil` allows. */
async function runCron(scheduledTime: number, env: Env): Promise<Response> {
  const { hub, background, sockets, finish } = begin(env);
  try {
    // This comes first, so that a database that is down is asked once, and not once for each shard.
    await checkReady(hub);
    hub.nudgeWebhooks?.();
    await sockets?.recheck(scheduledTime);
    await tick(background, AT_CRON);
    await tidyHistory(hub);
    return new Response(null, { status: 204 });
  } catch (error) {
    log.error(describeFailure(error), 'the cron failed');
    return new Response(null, { status: 500 });
  } finally {
    await finish(SEND_MS.atCron);
  }
}

export function answer(request: Request, env: Env, context: ExecutionContext): Promise<Response> {
  // Props come from a binding in the deployed configuration. No request from outside can carry them.
  if (context.props?.cron !== true) return answerRequest(request, env, context);
  return runCron(Number(new URL(request.url).searchParams.get('time')), env);
}

/** Placement applies only to `fetch`, so the cron calls that, and its many statements run near the database. */
export async function atCron(scheduledTime: number, env: Env): Promise<void> {
  const { status } = await (env.CRON?.fetch(`https://cron.invalid/cron?time=${scheduledTime}`) ??
    runCron(scheduledTime, env));
  if (status === 404) throw new Error('The binding CRON in wrangler.toml needs props = { cron = true }');
  if (status !== 204) throw new Error("The cron failed. The Worker's log has the cause");
}
