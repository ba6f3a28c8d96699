import type { ExecutionContext } from 'hono';
import { describeFailure } from '../hub/error.ts';
import { createHub, type Hub, type Logger } from '../hub/hub.ts';
import { RateLimiter } from '../hub/rate-limit.ts';
import { advanceRollouts } from '../hub/rollouts/step.ts';
import { readSettings, type Settings } from '../hub/settings.ts';
import { openWindows, tidyHistory } from '../hub/tick.ts';
import { openPostgres } from '../store/postgres.ts';
import { createApp } from './app.ts';

interface Env {
  HYPERDRIVE: { connectionString: string };
}

/** A Worker may have six connections open, and the store has two pools. */
const CONNECTIONS_PER_POOL = 2;
const STEPS_AFTER_A_REQUEST = 3;
const STEPS_PER_CRON = 20;

const app = createApp();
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
  work: (hub: Hub) => Result | Promise<Result>,
): Promise<Result> {
  settings ??= readSettings(env);
  const store = openPostgres(env.HYPERDRIVE.connectionString, CONNECTIONS_PER_POOL);
  const deferred: Promise<unknown>[] = [];
  const defer = (later: Promise<unknown>): void => {
    deferred.push(later.catch((error: unknown) => log.warn(describeFailure(error), 'background work failed')));
  };
  const nudgeRollouts = (): void => defer(advanceRollouts(hub, STEPS_AFTER_A_REQUEST));
  const hub = createHub({ store, settings, log, rateLimiter, defer, nudgeRollouts });
  try {
    return await work(hub);
  } finally {
    context.waitUntil(Promise.all(deferred).then(store.close));
  }
}

export default {
  fetch: (request: Request, env: Env, context: ExecutionContext): Promise<Response> =>
    withHub(env, context, (hub) => app.fetch(request, { hub })),

  scheduled: (_event: unknown, env: Env, context: ExecutionContext): Promise<void> =>
    withHub(env, context, async (hub) => {
      await openWindows(hub);
      await advanceRollouts(hub, STEPS_PER_CRON);
      await tidyHistory(hub);
    }),
};
