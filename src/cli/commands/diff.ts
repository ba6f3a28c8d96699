import type { Command } from 'commander';
import { EXIT } from '../exit.ts';
import { hubCommand } from '../hub.ts';
import { type OutputOptions, outputOption } from '../options.ts';
import { printData } from '../output/data.ts';
import { checkAllowed } from '../plan/consent.ts';
import { type PlanFlags, withPlanFlags } from '../plan/flags.ts';
import { diffData, differs, printPlan } from '../plan/preview.ts';
import { printRefusal } from '../plan/refusal.ts';
import { planFiles } from '../plan/request.ts';
import { report } from '../report.ts';

type Options = PlanFlags & OutputOptions;

export function register(program: Command): void {
  withPlanFlags(hubCommand(program, 'diff', 'Show what `apply` would change; exit with 1 if it would change anything'))
    .addOption(outputOption())
    .action(async (paths: string[], options: Options) => {
      // Here 1 means a difference, and never a failure.
      process.exitCode = await run(paths, options).catch((error) => Math.max(report(error), EXIT.usage));
    });
}

async function run(paths: string[], options: Options): Promise<number> {
  const planned = await planFiles(paths, options, true).catch(printRefusal);
  if (options.output) await printData(options.output, diffData(planned));
  else printPlan(planned);
  checkAllowed(planned.plan, options);
  return differs(planned.plan) ? EXIT.no : EXIT.ok;
}
