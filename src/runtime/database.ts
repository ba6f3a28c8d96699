// Opens the store that the environment names: a Postgres server, or else the embedded one.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { meetsUndeclaredPooler, UNDECLARED_POOLER } from '../hub/core/error.ts';
import { readVariables } from '../hub/core/settings.ts';
import { openPostgres, splitPoolerOption } from '../store/postgres.ts';
import { asStoreError, type Store, type StoreError } from '../store/store.ts';

interface Database {
  store: Store;
  /** The embedded store's folder. */
  folder?: string;
}

const withParameter = (url: string, parameter: string): string => `${url}${url.includes('?') ? '&' : '?'}${parameter}`;

/** Prefers TLS, as psql does. postgres.js defaults to plain text, which RDS and others refuse as a wrong user. */
function preferringTls(url: string, { PGSSLMODE }: { PGSSLMODE?: string }): string {
  return PGSSLMODE || /[?&]ssl\w*=/.test(url) ? url : withParameter(url, 'sslmode=prefer');
}

/** A command neither listens nor gains from prepared statements, so it works behind any pooler. */
export async function openDatabase(env: object, use: 'hub' | 'command'): Promise<Database> {
  const { DATABASE_URL, FLEETCONF_DATA_DIR, FLEETCONF_POOL_SIZE } = readVariables(
    env,
    'DATABASE_URL',
    'FLEETCONF_DATA_DIR',
    'FLEETCONF_POOL_SIZE',
  );
  if (DATABASE_URL) {
    const given = preferringTls(DATABASE_URL, env);
    const url = use === 'hub' ? given : withParameter(splitPoolerOption(given).url, 'pgbouncer=true');
    return { store: openPostgres(url, FLEETCONF_POOL_SIZE) };
  }
  const { openEmbedded } = await import('../store/embedded.ts');
  const folder = resolve(FLEETCONF_DATA_DIR);
  const store = await openEmbedded(folder).catch(({ message }: Error) => {
    throw new Error(`Could not use the data folder ${folder} (FLEETCONF_DATA_DIR): ${message}`);
  });
  return { store, folder };
}

/** Throws unless a database exists, so that a command does not make an empty data folder and work on that. */
export function requireDatabase(env: object): void {
  const { DATABASE_URL, FLEETCONF_DATA_DIR } = readVariables(env, 'DATABASE_URL', 'FLEETCONF_DATA_DIR');
  if (DATABASE_URL || existsSync(FLEETCONF_DATA_DIR)) return;
  throw new Error(`There is no data folder ${resolve(FLEETCONF_DATA_DIR)}. Set FLEETCONF_DATA_DIR or DATABASE_URL`);
}

const CAUSES: Record<string, string> = {
  '28000': 'it refuses this user, or this user from this address or with this sslmode',
  SSL_NOT_SUPPORTED: 'it offers no TLS, which the sslmode of the URL asks for',
  '28P01': 'it refuses the password',
  '3D000': 'it has no database of that name',
  '42501': 'the user may not create tables or the btree_gist extension',
  '42P07': 'it holds other tables of the same names',
  '25006': 'it is read-only',
  '53100': 'its disk is full',
  '53300': 'it has no connection to spare',
  ENOTFOUND: 'its host name is unknown',
  '0A000': 'it lacks the btree_gist extension',
};

function causeOf({ code, isOutage }: StoreError): string {
  if (/CERT|SIGNATURE/.test(code)) return 'its certificate is not trusted; name the CA with sslrootcert';
  return CAUSES[code] ?? (isOutage ? 'it does not answer' : 'a statement failed');
}

/** Puts a failure of the database into words for a person at a terminal. */
export function explainDatabaseFailure(error: unknown): unknown {
  const failure = asStoreError(error);
  if (!failure) return error;
  if (meetsUndeclaredPooler(error)) return new Error(UNDECLARED_POOLER);
  return new Error(`Could not use the database (DATABASE_URL): ${causeOf(failure)} (${failure.code})`);
}

/** Opens the database for a command, and closes it afterwards. */
export async function withDatabase<Result>(env: object, work: (store: Store) => Promise<Result>): Promise<Result> {
  const { store } = await openDatabase(env, 'command');
  try {
    return await work(store);
  } catch (error) {
    throw explainDatabaseFailure(error);
  } finally {
    await store.close();
  }
}
