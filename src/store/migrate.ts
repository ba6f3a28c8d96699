// Applies the SQL files in `migrations/`. The table `migrations` has a row for each that was applied.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { sql } from 'drizzle-orm';
import { type MigrationMeta, readMigrationFiles } from 'drizzle-orm/migrator';
import { nameList, rowsOf } from './statements.ts';
import type { Db, Store } from './store.ts';

const MIGRATIONS_FOLDER = fileURLToPath(new URL('../../migrations', import.meta.url));

export function knownMigrations(): MigrationMeta[] {
  return readMigrationFiles({ migrationsFolder: MIGRATIONS_FOLDER });
}

/** The tables as they were after that many migrations. Whatever else the database holds is not fleetconf's. */
export function tableNames(migrations: number): string[] {
  if (migrations === 0) return [];
  const file = `${MIGRATIONS_FOLDER}/meta/${String(migrations - 1).padStart(4, '0')}_snapshot.json`;
  const snapshot: { tables: Record<string, { name: string }> } = JSON.parse(readFileSync(file, 'utf8'));
  return Object.values(snapshot.tables).map(({ name }) => name);
}

export function refuseNewerDatabase(applied: number): void {
  const known = knownMigrations().length;
  if (applied <= known) return;
  throw new Error(
    `The database has ${applied} migrations and this fleetconf knows ${known}: a newer release has used it. Upgrade fleetconf`,
  );
}

export async function appliedMigrations(tx: Db): Promise<number> {
  const [table] = await rowsOf<[boolean]>(tx, sql`select to_regclass('migrations') is not null`);
  if (!table?.[0]) return 0;
  const [row] = await rowsOf<[number]>(tx, sql`select count(*)::integer from migrations`);
  return row?.[0] ?? 0;
}

/** Keeps others from migrating until `tx` ends, and says how many migrations the database has. */
export async function lockMigrations(tx: Db): Promise<number> {
  // `if not exists` fails when two run it at once, and there is no table to lock yet.
  await tx.execute(sql`select pg_advisory_xact_lock(hashtext('fleetconf migrations'))`);
  const [[schema] = []] = await rowsOf<[string | null]>(tx, sql`select current_schema()`);
  // The released migrations name that schema.
  if (schema !== 'public')
    throw new Error("The hub's tables go in schema public. Put it first in this user's search_path");
  await tx.execute(sql`create table if not exists migrations (number integer primary key, hash text not null)`);
  await tx.execute(sql`lock table migrations in exclusive mode`);
  const applied = await appliedMigrations(tx);
  refuseNewerDatabase(applied);
  return applied;
}

/**
 * Revokes every other role's privileges on these tables and their sequences. A database's default privileges can grant
 * each new table to other roles, such as Supabase's `anon`. The defaults stay, since other programs may rely on them.
 */
async function revokeFromOthers(tx: Db, tables: readonly string[]): Promise<void> {
  const grants = await rowsOf<[string, string, boolean]>(
    tx,
    sql`with own as (select name::regclass::oid as oid from unnest(${nameList(tables)}) as name)
    select distinct c.oid::regclass::text, case grantee when 0 then 'public' else grantee::regrole::text end,
      pg_has_role(relowner, 'usage')
    from pg_class c,
      lateral (select relacl union all select attacl from pg_attribute where attrelid = c.oid) as lists (list),
      aclexplode(list)
    where c.oid in (select oid from own union select objid from pg_depend, own
        where classid = 'pg_class'::regclass and refobjid = own.oid and deptype = 'i')
      and grantee <> relowner
      and (pg_has_role(relowner, 'usage') or grantee = 0 or not pg_has_role(grantee, 'usage'))`,
  );
  // Postgres has quoted both names.
  for (const [table, role, isOwner] of grants) {
    if (!isOwner) {
      throw new Error(
        `Role ${role} has privileges on table ${table}, which this user does not own and so cannot revoke. Make this user the owner of the hub's tables`,
      );
    }
    await tx.execute(sql.raw(`revoke all on ${table} from ${role} cascade`));
  }
}

/** Applies the missing ones of the first `count` migrations, and says how many that was. */
export async function applyMigrations(tx: Db, count = Number.POSITIVE_INFINITY): Promise<number> {
  const applied = await lockMigrations(tx);
  const missing = knownMigrations().slice(applied, count);
  for (const [index, migration] of missing.entries()) {
    for (const statement of migration.sql) await tx.execute(sql.raw(statement));
    await tx.execute(sql`insert into migrations values (${applied + index + 1}, ${migration.hash})`);
  }
  // This runs even with nothing to apply, since pg_restore creates the tables anew.
  await revokeFromOthers(tx, ['migrations', ...tableNames(applied + missing.length)]);
  return missing.length;
}

/** Returns true once after a migration that leaves part of its work to `hub/service/upgrade.ts`. */
export async function takeUpgradeMark(tx: Db): Promise<boolean> {
  return (await rowsOf(tx, sql`delete from counters where name = 'upgrade' returning 1`)).length > 0;
}

/** Applies only the SQL, which is all that an empty database needs. */
export function migrate(store: Store): Promise<number> {
  return store.transaction((tx) => applyMigrations(tx));
}
