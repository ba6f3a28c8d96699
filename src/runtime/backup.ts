// Writes a backup of the database to a gzipped file or stream, and restores one.
import { randomBytes } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { getSystemErrorMap } from 'node:util';
import { createGunzip, createGzip } from 'node:zlib';
import { settleRestore } from '../hub/service/operations.ts';
import { upgradeData } from '../hub/service/upgrade.ts';
import { type BackupSummary, damaged, dumpDatabase, loadBackup, notABackup, readHeader } from '../store/backup.ts';
import { syncFolder } from '../store/fsync.ts';
import { knownMigrations } from '../store/migrate.ts';
import { requireDatabase, withDatabase } from './database.ts';

/** The file name that stands for standard output or input. */
const STANDARD_STREAM = '-';
const MAX_HEADER_LENGTH = 65_536;

function explainFileFailure(error: unknown, action: string): unknown {
  const { syscall, errno = 0 } = error as NodeJS.ErrnoException;
  return syscall ? new Error(`Could not ${action}: ${getSystemErrorMap().get(errno)?.[1]}`) : error;
}

function dumpTo(env: object, open: () => Writable): Promise<BackupSummary> {
  return withDatabase(env, (store) =>
    store.snapshot((tx) => dumpDatabase(tx, (text) => pipeline(text, createGzip(), open()))),
  );
}

export async function backUp(env: object, file: string): Promise<BackupSummary> {
  requireDatabase(env);
  if (file === STANDARD_STREAM) {
    if (process.stdout.isTTY) throw new Error('A backup is binary. Redirect the output, or name a file');
    return dumpTo(env, () => process.stdout);
  }
  // Otherwise `backup`, typed in place of `restore`, would destroy the backup.
  if (existsSync(file)) throw new Error(`${file} exists, and a backup replaces nothing. Name a new file`);
  const draft = `${file}.${randomBytes(4).toString('hex')}.partial`;
  try {
    const contents = await dumpTo(env, () => createWriteStream(draft, { flags: 'wx', mode: 0o600, flush: true }));
    await rename(draft, file);
    await syncFolder(dirname(file));
    return contents;
  } catch (error) {
    if (existsSync(draft)) await rm(draft);
    throw explainFileFailure(error, `write ${file}`);
  }
}

/** Yields a gzipped stream's lines. `readline` would read far ahead and, in newer Node, also split at U+2028. */
async function* linesOf(compressed: Readable): AsyncGenerator<string> {
  const text = createGunzip().setEncoding('utf8');
  compressed.on('error', (error) => text.destroy(error)).pipe(text);
  let rest = '';
  let begun = false;
  try {
    for await (const chunk of text as AsyncIterable<string>) {
      const lines = chunk.split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? '';
      begun ||= lines.length > 0;
      if (!begun && rest.length > MAX_HEADER_LENGTH) throw notABackup();
      yield* lines;
    }
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'Z_BUF_ERROR') throw damaged('it is cut short');
    if (code !== 'Z_DATA_ERROR') throw error;
    throw message === 'incorrect header check' ? notABackup() : damaged('its bytes have changed');
  } finally {
    compressed.destroy();
  }
}

export async function restore(env: object, file: string, now = new Date()): Promise<BackupSummary> {
  const lines = linesOf(file === STANDARD_STREAM ? process.stdin : createReadStream(file));
  try {
    // The header is read before the database is opened, so that a wrong file does not even make a data folder.
    const header = readHeader((await lines.next()).value ?? '', knownMigrations().length);
    return await withDatabase(env, (store) =>
      store.transaction(async (tx) => {
        const contents = await loadBackup(tx, header, lines);
        await upgradeData(tx);
        await settleRestore(tx, now);
        return contents;
      }),
    );
  } catch (error) {
    throw explainFileFailure(error, `read ${file}`);
  } finally {
    await lines.return(undefined);
  }
}
