import { closeSync, existsSync, mkdirSync, openSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { PGlite, type Transaction } from '@electric-sql/pglite';
import { btree_gist } from '@electric-sql/pglite/contrib/btree_gist';
// Pinned: 1.6 crashes Node 20 as it loads.
import { tryLock } from 'fs-native-extensions';
import { createStore, type Driver, type Query, type Store } from './store.ts';

function queryOn(client: Pick<Transaction, 'query'>): Query {
  return async (text, parameters) => (await client.query<unknown[]>(text, parameters, { rowMode: 'array' })).rows;
}

/** PGlite has no lock of its own. The operating system drops this one with the process, also after kill -9. */
function lockFolder(folder: string): number {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const lock = openSync(join(folder, 'lock'), 'a');
  if (tryLock(lock)) return lock;
  closeSync(lock);
  throw new Error('it is locked: another fleetconf process is using it. Stop that one, or use another folder');
}

/** Built aside and then renamed, so that a crash during the first start leaves no half-made database. */
async function initialise(dataDir: string): Promise<void> {
  const draft = `${dataDir}.new`;
  rmSync(draft, { recursive: true, force: true });
  await (await PGlite.create(draft)).close();
  renameSync(draft, dataDir);
}

export async function openEmbedded(folder: string): Promise<Store> {
  const lock = lockFolder(folder);
  const dataDir = join(folder, 'postgres');
  if (!existsSync(dataDir)) await initialise(dataDir);
  const database = await PGlite.create(dataDir, { extensions: { btree_gist } });
  const transaction: Driver['transaction'] = (work) => database.transaction((client) => work(queryOn(client)));

  return createStore({
    query: queryOn(database),
    transaction,
    // It runs one transaction at a time.
    snapshot: transaction,
    async listen(channel, onPayload) {
      await database.listen(channel, onPayload);
    },
    async close() {
      await database.close();
      closeSync(lock);
    },
  });
}
