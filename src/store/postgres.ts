import postgres from 'postgres';
import { createStore, type Query, type Store } from './store.ts';

const MAX_RECONNECT_SECONDS = 1;

function queryOn(client: Pick<postgres.Sql, 'unsafe'>): Query {
  return async (text, parameters) =>
    await client
      .unsafe(text, parameters as postgres.ParameterOrJSON<never>[], { prepare: true, simple: false })
      .values();
}

/** Connects on first use, so an unused pool costs nothing. */
export function openPostgres(url: string, connectionsPerPool: number): Store {
  const common = {
    max: connectionsPerPool,
    fetch_types: false,
    connect_timeout: 3,
    cancel_timeout: 1,
    backoff: (attempt: number) => Math.min(0.05 * 2 ** attempt, MAX_RECONNECT_SECONDS),
    onnotice: () => {},
    connection: { application_name: 'fleetconf' },
  };
  // Two pools, so that polls never queue behind transactions that wait for a lock.
  const statements = postgres(url, { ...common, query_timeout: 5 });
  const transactions = postgres(url, { ...common, query_timeout: 120, queue_timeout: 120 });

  return createStore({
    query: queryOn(statements),
    transaction: <T>(work: (query: Query) => Promise<T>) =>
      transactions.begin((client) => work(queryOn(client))) as Promise<T>,
    async listen(channel, onPayload, onGap) {
      await statements.listen(channel, onPayload, onGap, onGap);
    },
    async close() {
      await Promise.all([statements.end({ timeout: 5 }), transactions.end({ timeout: 5 })]);
    },
  });
}
