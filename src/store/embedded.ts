// The embedded store: PGlite in a data folder, made to survive a crash or a power cut as a Postgres server would.
import { closeSync, existsSync, mkdirSync, openSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Extension, PGlite, type Transaction } from '@electric-sql/pglite';
import { btree_gist } from '@electric-sql/pglite/contrib/btree_gist';
import { tryLock } from 'fs-native-extensions';
import { syncDescriptor, syncFolder, syncTree } from './fsync.ts';
import { createStore, type Driver, type SendQuery, type Store } from './store.ts';

// Pinned: 1.6 crashes Node 20 as it loads.

/** The part of Emscripten's file system on Node that PGlite's types leave out. */
interface NodeFileSystem {
  stream_ops: { fsync?(stream: { nfd: number; node: { mode: number } }): void };
  tryFSOperation(operation: () => void): void;
}

/**
 * Postgres aborts when it cannot write or sync its log. PGlite would catch that and go on, and either spin or
 * acknowledge the write. The next start recovers from the log, as after any crash.
 */
function onAbort(): never {
  process.stderr.write('error: The embedded Postgres has aborted. Check that its disk works and has room\n');
  process.exit(1);
}

/** PGlite's file system ignores fsync. This passes it on to the operating system, and any failure back to Postgres. */
const fsync: Extension = {
  name: 'fsync',
  async setup(_, options) {
    const install = ({ FS, NODEFS }: { FS: PGlite['Module']['FS']; NODEFS: NodeFileSystem }): void => {
      NODEFS.stream_ops.fsync = ({ nfd, node }) =>
        NODEFS.tryFSOperation(() => syncDescriptor(nfd, FS.isDir(node.mode)));
    };
    return { emscriptenOpts: { ...options, preRun: [...options.preRun, install], onAbort } };
  },
};

/** `-F` turns fsync off. Postgres' own choice for its log is fdatasync, which PGlite drops with no hook to catch it. */
const START_PARAMETERS = [...PGlite.defaultStartParams.filter((each) => each !== '-F'), '-c', 'wal_sync_method=fsync'];

function queryOn(client: Pick<Transaction, 'query'>): SendQuery {
  return async (text, parameters) => (await client.query<unknown[]>(text, parameters, { rowMode: 'array' })).rows;
}

/** PGlite has no lock of its own. The operating system drops this one with the process, also after kill -9. */
function lockFolder(folder: string): number {
  const lock = openSync(join(folder, 'lock'), 'a');
  if (tryLock(lock)) return lock;
  closeSync(lock);
  throw new Error('it is locked: another fleetconf process is using it. Stop that one, or use another folder');
}

/** Makes the folder and any that are missing above it. */
async function makeFolder(folder: string): Promise<void> {
  if (existsSync(folder)) return;
  await makeFolder(dirname(folder));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  await syncFolder(dirname(folder));
}

/** Built aside and then renamed, so that a crash during the first start leaves no half-made database. */
async function initialise(dataDir: string): Promise<void> {
  const draft = `${dataDir}.new`;
  rmSync(draft, { recursive: true, force: true });
  await (await PGlite.create(draft)).close();
  await syncTree(draft);
  renameSync(draft, dataDir);
  await syncFolder(dirname(dataDir));
}

export async function openEmbedded(folder: string): Promise<Store> {
  await makeFolder(folder);
  const lock = lockFolder(folder);
  const dataDir = join(folder, 'postgres');
  if (!existsSync(dataDir)) await initialise(dataDir);
  const database = await PGlite.create(dataDir, { extensions: { btree_gist, fsync }, startParams: START_PARAMETERS });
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
