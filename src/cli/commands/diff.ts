import type { Command } from 'commander';
import { EXIT } from '../exit.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { readManifests } from '../input/manifests.ts';
import { type FileOptions, forceOption, type OutputOptions, outputOption, withFiles } from '../options.ts';
import { printData } from '../output/data.ts';
import { type PlanOptions, planFiles } from '../plan/manifests.ts';
import { differs, planData, printPlans } from '../plan/preview.ts';
import { report } from '../report.ts';

type Options = HubOptions & FileOptions & OutputOptions & PlanOptions;

export function register(program: Command): void {
  withFiles(hubCommand(program, 'diff', 'Show what `apply` would change; exit with 1 if it would change anything'))
    .addOption(forceOption())
    .addOption(outputOption())
    .action(async (paths: string[], options: Options) => {
      // Here 1 means a difference, and never a failure.
      process.exitCode = await run(paths, options).catch((error) => Math.max(report(error), EXIT.usage));
    });
}

async function run(paths: string[], options: Options): Promise<number> {
  const manifests = await readManifests(paths, options);
  const plans = await planFiles(connect(options), manifests, options);
  if (options.output) await printData(options.output, { items: plans.map(planData) });
  else printPlans(plans);
  return plans.some(differs) ? EXIT.no : EXIT.ok;
}
