// What `validate` and `render` have in common.
import type { Command } from 'commander';
import { readManifests } from '../input/manifests.ts';
import { type FileOptions, withFiles } from '../options.ts';
import { note } from '../terminal.ts';
import { type Checked, checkAll } from './offline.ts';

export interface CheckOptions extends FileOptions {
  previous?: string;
}

export function offlineCommand(program: Command, name: string, description: string): Command {
  return withFiles(program.command(name).description(description)).option(
    '--previous <path>',
    'the file or folder as it was before, to judge the step from there',
  );
}

export async function checkFiles(paths: string[], options: CheckOptions): Promise<Checked[]> {
  const { previous, recursive } = options;
  const manifests = await readManifests(paths, options);
  const results = checkAll(manifests, previous ? await readManifests([previous], { recursive }) : []);
  for (const profile of new Set(results.flatMap(({ needsHub = [] }) => needsHub))) {
    note(`profile/${profile} uses allocations, so its clusters were checked without it; \`fleetconf diff\` has it`);
  }
  return results;
}
