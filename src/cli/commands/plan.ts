// The commands that turn files into a plan, and review or apply it.

import type { Command } from 'commander';
import { PLAN_OVERRIDES } from '../../client/index.ts';
import { disruptionWords } from '../../domain/text/display.ts';
import { checkAllowed, confirm, riskOf } from '../consent.ts';
import { CliError, EXIT, report } from '../errors.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import {
  allowOption,
  type Format,
  forceOption,
  type OutputOptions,
  outputOption,
  reasonOption,
  type WriteFlags,
  withFiles,
  withWriteFlags,
  yesOption,
} from '../options.ts';
import { counted, printData } from '../output/table.ts';
import { applyPlanned } from '../plan/apply.ts';
import { planMarkdown, refusalMarkdown } from '../plan/markdown.ts';
import { type PlanFlags, type PlannedFiles, planFiles } from '../plan/request.ts';
import { awaitedApproval, diffData, differs, printAwaited, printPlan, printWarnings } from '../plan/text.ts';
import { say, writeData } from '../terminal.ts';

type ApplyOptions = PlanFlags & WriteFlags;

interface PlanOptions extends PlanFlags {
  output?: Format | 'markdown' | 'name';
}

export function register(program: Command): void {
  const command = (name: string, description: string): Command =>
    withFiles(hubCommand(program, name, description))
      .option('--owner <name>', 'Record who the resources belong to, such as a repository')
      .option('--prune', 'Delete the resources of --owner that the files no longer hold')
      .addOption(reasonOption())
      .addOption(allowOption(PLAN_OVERRIDES))
      .option('--restart', 'Roll a profile out again if its last rollout was aborted or rolled back')
      .option('--waves-of <profile>', "Follow this profile's waves, where profiles that roll out together differ")
      .addOption(forceOption(', and allow a stale checkout'));

  command('diff', 'Show what `apply` would change; exit with 1 if it would change anything')
    .addOption(outputOption())
    .action(async (paths: string[], options: PlanFlags & OutputOptions) => {
      // For diff, exit code 1 means a difference, so a failure gets at least 2.
      process.exitCode = await diff(paths, options).catch((error) => Math.max(report(error), EXIT.usage));
    });
  command('plan', 'Store what `apply` would change, to review it and apply exactly that')
    .option('--plan <id>', 'Show this stored plan instead of making one')
    .addOption(outputOption('markdown', 'name'))
    .action(plan);
  hubCommand(program, 'approve', "Show someone else's plan, and approve it")
    .argument('<id>', "The plan's id")
    .addOption(yesOption())
    .action(approve);
  withWriteFlags(command('apply', 'Create or update clusters, profiles, pools and policies, all or nothing'))
    .option('--plan <id>', 'Apply this stored plan instead of files. A plan that has become stale is refused')
    .option('--commit <id>', "Record this commit in place of the plan's own, as after a squash merge")
    .action(apply);
}

async function diff(paths: string[], options: PlanFlags & OutputOptions): Promise<number> {
  const planned = await planFiles(paths, options, true);
  if (options.output) printData(options.output, diffData(planned));
  else printPlan(planned);
  checkAllowed(planned.plan, options);
  return differs(planned.plan) ? EXIT.no : EXIT.ok;
}

function printWithTotals(planned: PlannedFiles): void {
  const { id, state, stale, counts, impact } = planned.plan;
  printPlan(planned);
  const documents = `${counts.create} to create, ${counts.update} to update, ${counts.delete} to delete`;
  const disrupted = `${counts.rebooting} will ${disruptionWords(impact.effect).verb}`;
  say(`Plan ${id}: ${documents}; ${counted(counts.clusters, 'cluster')} affected, ${disrupted}`);
  if (!stale) printAwaited(planned.plan);
  if (stale) say(`It is stale, so make a new one. ${stale.message}`);
  else say(state === 'pending' ? `Apply it with: fleetconf apply --plan ${id}` : `It is ${state}`);
}

async function plan(paths: string[], options: PlanOptions): Promise<void> {
  const { output } = options;
  const planned = await planFiles(paths, options).catch((error: unknown) => {
    const errors = error instanceof CliError && error.findings.errors;
    if (output === 'markdown' && errors) writeData(refusalMarkdown(errors));
    throw error;
  });
  const { plan } = planned;
  if (output === 'markdown') writeData(planMarkdown(plan));
  else if (output === 'name') {
    printWarnings(planned, []);
    say(plan.id);
  } else if (output) printData(output, plan);
  else printWithTotals(planned);
  checkAllowed(plan, options);
}

async function approve(id: string, options: HubOptions & { yes?: boolean }): Promise<void> {
  const client = connect(options);
  const plan = await client.getPlan(id);
  say(`Plan ${id} by ${plan.author}${plan.reason ? `: ${plan.reason}` : ''}`);
  printPlan({ client, plan, manifests: new Map() });
  if (plan.stale) throw new CliError(`Plan ${id} is stale, so make a new one. ${plan.stale.message}`, EXIT.no);
  const risk = riskOf([plan.impact]);
  // A script is not asked, since the id already names exactly what was reviewed.
  if (risk && process.stdin.isTTY) await confirm(`The plan ${risk}`, options);
  say('Approved. ', awaitedApproval(await client.approvePlan(id)) ?? `Apply it with: fleetconf apply --plan ${id}`);
}

async function apply(paths: string[], options: ApplyOptions): Promise<void> {
  const planned = await planFiles(paths, options, options.dryRun);
  const { id, state, appliedBy, appliedAt } = planned.plan;
  if (state === 'applied') say(`Plan ${id} was applied already, by ${appliedBy} at ${appliedAt}`);
  else await applyPlanned(planned, options);
}
