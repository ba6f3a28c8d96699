// The store's driver for a Postgres server, over postgres.js.
import postgres from 'postgres';
import { Heartbeat } from './postgres-heartbeat.ts';
import { createStore, type SendQuery, type Store } from './store.ts';

const MAX_RECONNECT_SECONDS = 1;
/** Postgres infers a parameter of this type as it does an untyped one, but postgres.js need not ask for it first. */
const UNKNOWN_TYPE = 705;
/** Set for each transaction, since a pooler keeps no session. */
const TRANSACTION_SETTINGS = {
  // Postgres ends the transaction of a hub that stops sending or reading, whose locks would hold up every other hub.
  idle_in_transaction_session_timeout: '20s',
  tcp_user_timeout: '20s',
  // A prepared statement keeps the plan that it got while a table was small, and would scan it all until an ANALYZE.
  enable_seqscan: 'off',
  // A scan that cannot be avoided then looks costly enough to compile.
  jit: 'off',
};

const COMMON = {
  fetch_types: false,
  connect_timeout: 3,
  cancel_timeout: 1,
  backoff: (attempt: number) => Math.min(0.05 * 2 ** attempt, MAX_RECONNECT_SECONDS),
  onnotice: () => {},
  connection: { application_name: 'fleetconf' },
};

/** Sends each statement in one round trip, also on its first use. It is a named prepared one if the client allows. */
function queryOn(client: Pick<postgres.Sql, 'unsafe' | 'typed'>): SendQuery {
  return async (text, parameters) => {
    const typed = parameters.map((value) => client.typed(value, UNKNOWN_TYPE));
    return await client.unsafe(text, typed as never[], { prepare: true, simple: false }).values();
  };
}

/** Two pools, so that polls never queue behind transactions that wait for a lock. */
function openPools(url: string, options: postgres.Options<never>): Record<'statements' | 'transactions', postgres.Sql> {
  return {
    statements: postgres(url, { ...options, query_timeout: 5 }),
    transactions: postgres(url, { ...options, query_timeout: 120, queue_timeout: 120 }),
  };
}

/** Takes `pgbouncer` out of the URL, since Postgres would refuse it as an unknown setting. */
export function splitPoolerOption(given: string): { url: string; pgbouncer: string | null } {
  const [base, query] = given.split(/\?(.*)/s);
  const parameters = new URLSearchParams(query);
  const pgbouncer = parameters.get('pgbouncer');
  parameters.delete('pgbouncer');
  return { url: pgbouncer === null ? given : `${base}?${parameters}`, pgbouncer };
}

/**
 * Connects on first use, so an unused pool costs nothing. `timeouts` are further settings for each transaction.
 *
 * `pgbouncer=true` in the URL declares a pooler in transaction mode, and the store then neither names its statements nor
 * listens. Behind an undeclared pooler, notifications are lost and a named statement may fail with 26000 or 42P05.
 * It never runs in place of another, since postgres.js gives each pool's names a random prefix.
 */
export function openPostgres(given: string, connectionsPerPool: number, timeouts: Record<string, string> = {}): Store {
  const { url, pgbouncer } = splitPoolerOption(given);
  const sharesSessions = pgbouncer === 'true';
  const options = { ...COMMON, max: connectionsPerPool, ...(sharesSessions && { prepare: false }) };
  const settings = Object.entries({ ...TRANSACTION_SETTINGS, ...timeouts });
  const applySettings = `select ${settings.map(([name, value]) => `set_config('${name}', '${value}', true)`)}`;
  let pools = openPools(url, options);
  let heartbeat: Heartbeat | undefined;

  function live(): typeof pools {
    if (heartbeat?.isSilent) throw Object.assign(new Error('The database is silent'), { code: 'SILENT' });
    return pools;
  }

  async function endPools(timeout: number): Promise<void> {
    await Promise.all(Object.values(pools).map((pool) => pool.end({ timeout })));
  }

  function onSilence(): void {
    endPools(0);
    pools = openPools(url, options);
  }

  return createStore({
    query: async (text, parameters) => await queryOn(live().statements)(text, parameters),
    transaction: <T>(work: (query: SendQuery) => Promise<T>) =>
      live().transactions.begin('isolation level read committed', async (client) => {
        const query = queryOn(client);
        // The settings share a round trip with the first statement. If they fail, that statement only says that the
        // transaction is aborted, so it throws their error instead.
        let failure: unknown;
        query(applySettings, []).catch((error: unknown) => {
          failure = error;
        });
        return await work((text, parameters) =>
          query(text, parameters).catch((error) => Promise.reject(failure ?? error)),
        );
      }) as Promise<T>,
    snapshot: <T>(work: (query: SendQuery) => Promise<T>) =>
      live().transactions.begin('isolation level repeatable read read only', (client) =>
        work(queryOn(client)),
      ) as Promise<T>,
    async listen(channel, onPayload, onGap) {
      heartbeat = new Heartbeat(url, options, {
        channel: sharesSessions ? undefined : channel,
        onPayload,
        onGap,
        onSilence,
      });
    },
    async close() {
      await Promise.all([heartbeat?.close(), endPools(5)]);
    },
  });
}
