import { execFile } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { scratchFolder } from './process.ts';

const COMMIT = '8754e2c';
const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const run = promisify(execFile);

let source: Promise<string> | undefined;

async function checkOut() {
  const folder = scratchFolder('released');
  await run('git', ['archive', `--output=${join(folder, 'source.tar')}`, COMMIT], { cwd: ROOT });
  await run('tar', ['-xf', 'source.tar'], { cwd: folder });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  return folder;
}

/** A folder with the source of release 0.1.0, from this repository's history. */
export const releasedSource = () => (source ??= checkOut());
