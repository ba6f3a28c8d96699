import type { Command } from 'commander';
import { hubCommand } from '../hub.ts';
import { type WriteFlags, withWriteFlags } from '../options.ts';
import { applyPlanned } from '../plan/apply.ts';
import { type PlanFlags, withPlanFlags } from '../plan/flags.ts';
import { printRefusal } from '../plan/refusal.ts';
import { planFiles } from '../plan/request.ts';
import { say } from '../terminal.ts';

export function register(program: Command): void {
  const description = 'Create or update clusters, profiles, pools and policies, all or nothing';
  withWriteFlags(withPlanFlags(hubCommand(program, 'apply', description)))
    .option('--plan <id>', 'apply a stored plan, unless what it rests on has changed')
    .option('--commit <id>', "record this commit in place of the plan's, as after a squash merge")
    .action(run);
}

async function run(paths: string[], options: PlanFlags & WriteFlags): Promise<void> {
  const planned = await planFiles(paths, options, options.dryRun).catch(printRefusal);
  const { id, state, appliedBy, appliedAt } = planned.plan;
  if (state === 'applied') say(`Plan ${id} was applied already, by ${appliedBy} at ${appliedAt}`);
  else await applyPlanned(planned, options);
}
