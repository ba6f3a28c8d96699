// Reads the files and folders of a command line as text, within a limit on size.

import { createReadStream, readFileSync, statSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { someOf } from '../../domain/findings/wording.ts';
import type { ImportFile } from '../../domain/import/files.ts';
import { ARGO_OVERRIDES } from '../../domain/import/tree.ts';
import { YamlBudget } from '../../domain/text/error.ts';
import { CliError } from '../errors.ts';
import { note } from '../terminal.ts';

export const STDIN = '<stdin>';
export const DOCUMENT_EXTENSIONS = ['.yaml', '.yml', '.json'];
const MAX_FILE_MIB = 64;

/** A generous parsing budget: a local file may hold a whole fleet, and costs only its own user's time. */
export function localBudget(): YamlBudget {
  return new YamlBudget(20_000_000);
}

export interface InputFile extends ImportFile {
  name: string;
}

interface Search {
  extensions: string[];
  recursive?: boolean;
  /** Whether a symbolic link to a folder counts as a folder. */
  followLinks?: boolean;
  /** Is called with the subfolders that are not read. By default they get a note. */
  onSkipped?(folder: string, skipped: string[]): void;
  /** Set for import, whose files are other tools'. They may be UTF-16, and an unreadable one is only marked so. */
  repository?: {
    /** The names of files that are read although they have none of the extensions. */
    names: string[];
    onOther(path: string): void;
  };
}

export async function readFiles(paths: string[], search: Search): Promise<InputFile[]> {
  if (paths.length === 0) throw new CliError('Name a file or a folder, or - for standard input');
  const files: InputFile[] = [];
  try {
    for (const path of new Set(paths)) {
      if (path === '-') files.push(await readOne(STDIN, false, search, process.stdin));
      else if (!(await stat(path)).isDirectory()) files.push(await readOne(path, false, search));
      else for (const name of await listFolder(path, search)) files.push(await readListed(name, search));
    }
  } catch (error) {
    const { errno, path } = error as NodeJS.ErrnoException;
    throw errno ? new CliError(`Cannot read ${path ?? STDIN}: ${getSystemErrorMap().get(errno)?.[1]}`) : error;
  }
  return files;
}

export async function listFolder(folder: string, search: Search): Promise<string[]> {
  const files: string[] = [];
  const skipped: string[] = [];
  const entries = await readdir(folder, { withFileTypes: true });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (entry.name.startsWith('.') && !(search.repository && entry.name.startsWith(ARGO_OVERRIDES))) continue;
    if ((search.followLinks && entry.isSymbolicLink() ? await stat(path) : entry).isDirectory()) {
      if (search.recursive) files.push(...(await listFolder(path, search)));
      else skipped.push(path);
    } else if (
      search.extensions.includes(extname(path).toLowerCase()) ||
      search.repository?.names.includes(entry.name)
    ) {
      files.push(path);
    } else search.repository?.onOther(path);
  }
  if (skipped.length > 0) (search.onSkipped ?? noteSkipped)(folder, skipped);
  return files;
}

export function noteSkipped(folder: string, skipped: string[]): void {
  note(`${someOf(skipped)}: skipped, with every file inside. Add -R to read the folders within ${folder}`);
}

/** Streams a large file, so that reading can stop at the limit. A small file is far quicker to read at once. */
function chunksOf(path: string): AsyncIterable<Buffer> | Buffer[] {
  const file = statSync(path);
  return file.isFile() && file.size < 2 ** 20 ? [readFileSync(path)] : createReadStream(path);
}

/** Recognises UTF-16 by its byte-order mark, as `oc` does. Windows PowerShell writes that for `oc get > file`. */
function encodingOf(bytes: Buffer): string {
  return { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
}

/** Throws on invalid bytes. A UTF-8 byte-order mark stays, since a cloud.conf is kept byte for byte. */
export function decodeManifest(bytes: Buffer, encoding = encodingOf(bytes)): string {
  return new TextDecoder(encoding, { fatal: true, ignoreBOM: encoding === 'utf-8' }).decode(bytes);
}

async function readListed(name: string, search: Search): Promise<InputFile> {
  try {
    return await readOne(name, true, search);
  } catch (error) {
    const { errno } = error as NodeJS.ErrnoException;
    if (!search.repository || !(errno || error instanceof CliError)) throw error;
    const unreadable = errno ? getSystemErrorMap().get(errno)?.[1] : `it is over the limit of ${MAX_FILE_MIB} MiB`;
    return { name, text: '', listed: true, unreadable };
  }
}

async function readOne(
  name: string,
  listed: boolean,
  { repository }: Search,
  stream?: AsyncIterable<Buffer>,
): Promise<InputFile> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream ?? chunksOf(name)) {
    size += chunk.length;
    if (size > MAX_FILE_MIB * 2 ** 20) throw new CliError(`${name} is over the limit of ${MAX_FILE_MIB} MiB; split it`);
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  try {
    return { name, text: decodeManifest(bytes, repository ? undefined : 'utf-8'), listed };
  } catch {
    const problem = 'is not UTF-8 text; save it as UTF-8';
    if (!repository || !listed) throw new CliError(`${name} ${problem}`);
    return { name, text: bytes.toString(), listed, unreadable: `it ${problem}` };
  }
}
