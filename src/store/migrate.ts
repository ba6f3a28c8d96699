import { fileURLToPath } from 'node:url';
import { sql } from 'drizzle-orm';
import { readMigrationFiles } from 'drizzle-orm/migrator';
import { rowsOf } from './bulk.ts';
import type { Db, Store } from './store.ts';

export const MIGRATIONS_FOLDER = fileURLToPath(new URL('../../migrations', import.meta.url));

/** Applies the missing ones of the first `count` migrations, and says how many that was. */
export async function applyMigrations(tx: Db, count = Number.POSITIVE_INFINITY): Promise<number> {
  const migrations = readMigrationFiles({ migrationsFolder: MIGRATIONS_FOLDER }).slice(0, count);
  // Of two hubs that both find no table, one fails on the catalog's unique index, and the store runs it again.
  await tx.execute(sql`create table if not exists migrations (number integer primary key, hash text not null)`);
  await tx.execute(sql`lock table migrations in exclusive mode`);
  const applied = await appliedMigrations(tx);
  if (applied > migrations.length) {
    throw new Error(
      `The database has ${applied} migrations and this fleetconf knows ${migrations.length}: a newer release has used it. Upgrade fleetconf`,
    );
  }
  for (const [index, migration] of migrations.entries()) {
    if (index < applied) continue;
    for (const statement of migration.sql) await tx.execute(sql.raw(statement));
    await tx.execute(sql`insert into migrations values (${index + 1}, ${migration.hash})`);
  }
  return migrations.length - applied;
}

export async function appliedMigrations(tx: Db): Promise<number> {
  const [row] = await rowsOf<[number]>(tx, sql`select count(*)::integer from migrations`);
  return row?.[0] ?? 0;
}

export function migrate(store: Store): Promise<number> {
  return store.transaction((tx) => applyMigrations(tx));
}
