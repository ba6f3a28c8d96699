import type { Command } from 'commander';
import { disruptionWords } from '../../domain/text/disruption.ts';
import { hubCommand } from '../hub.ts';
import { type Format, outputOption } from '../options.ts';
import { printData } from '../output/data.ts';
import { counted } from '../output/table.ts';
import { checkAllowed } from '../plan/consent.ts';
import { type PlanFlags, withPlanFlags } from '../plan/flags.ts';
import { planMarkdown, refusalMarkdown } from '../plan/markdown.ts';
import { printAwaited, printPlan, printWarnings } from '../plan/preview.ts';
import { printRefusal, Refused } from '../plan/refusal.ts';
import { type PlannedFiles, planFiles } from '../plan/request.ts';
import { say, writeData } from '../terminal.ts';

interface Options extends PlanFlags {
  output?: Format | 'markdown' | 'name';
}

export function register(program: Command): void {
  withPlanFlags(hubCommand(program, 'plan', 'Store what `apply` would change, to review it and apply exactly that'))
    .option('--plan <id>', 'show a stored plan instead')
    .addOption(outputOption('markdown', 'name'))
    .action(run);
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

async function run(paths: string[], options: Options): Promise<void> {
  const { output } = options;
  const planned = await planFiles(paths, options).catch((error: unknown) => {
    if (output === 'markdown' && error instanceof Refused) writeData(refusalMarkdown(error.errors));
    return printRefusal(error);
  });
  const { plan } = planned;
  if (output === 'markdown') writeData(planMarkdown(plan));
  else if (output === 'name') {
    printWarnings(planned, []);
    say(plan.id);
  } else if (output) await printData(output, plan);
  else printWithTotals(planned);
  checkAllowed(plan, options);
}
