// The options that `plan`, `diff` and `apply` share.
import type { Command } from 'commander';
import { PLAN_OVERRIDES } from '../../client/index.ts';
import type { HubOptions } from '../hub.ts';
import { allowOption, type FileOptions, forceOption, withFiles } from '../options.ts';

export interface PlanFlags extends HubOptions, FileOptions {
  owner?: string;
  prune?: boolean;
  reason?: string;
  allow?: string[];
  force?: boolean;
  restart?: boolean;
  wavesOf?: string;
  /** The id of a stored plan, which stands in for the files. */
  plan?: string;
}

export function withPlanFlags(command: Command): Command {
  return withFiles(command)
    .option('--owner <name>', 'who the resources belong to, such as a repository')
    .option('--prune', "delete the owner's resources that the files no longer hold")
    .option('--reason <text>', 'for the audit')
    .addOption(allowOption(PLAN_OVERRIDES))
    .option('--restart', 'roll a profile out again if its last rollout was aborted or rolled back')
    .option('--waves-of <profile>', 'whose waves to follow, where profiles that go out together differ')
    .addOption(forceOption());
}
