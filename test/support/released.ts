import { execFile } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { scratchFolder } from './process.ts';

const COMMITS = { '0.1.0': '8754e2c', '0.2.0': '4534861' };
const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const run = promisify(execFile);

const sources = {};

async function checkOut(commit) {
  const folder = scratchFolder('released');
  await run('git', ['archive', `--output=${join(folder, 'source.tar')}`, commit], { cwd: ROOT });
  await run('tar', ['-xf', 'source.tar'], { cwd: folder });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  return folder;
}

/** A folder with the source of a release, from this repository's history. */
export const releasedSource = (release = '0.1.0') => (sources[release] ??= checkOut(COMMITS[release]));
