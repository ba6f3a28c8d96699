// What `validate` and `render` have in common.
import type { Command } from 'commander';
import { readManifests } from '../input/manifests.ts';
import { type FileOptions, withFiles } from '../options.ts';
import { checkAddresses } from './addresses.ts';
import { type CrdOptions, crdsOption, readCrds } from './crds.ts';
import { type Checked, checkAll } from './offline.ts';

export interface CheckOptions extends FileOptions, CrdOptions {
  previous?: string;
}

export function offlineCommand(program: Command, name: string, description: string): Command {
  return withFiles(program.command(name).description(description))
    .addOption(crdsOption())
    .option('--previous <path>', 'the file or folder as it was before, to judge the step from there');
}

export async function checkFiles(paths: string[], options: CheckOptions): Promise<Checked[]> {
  const { previous, recursive } = options;
  const manifests = await readManifests(paths, options);
  const results = checkAll(
    manifests,
    previous ? await readManifests([previous], { recursive }) : [],
    await readCrds(options, manifests),
  );
  checkAddresses(results);
  return results;
}
