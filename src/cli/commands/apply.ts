import type { Command } from 'commander';
import type { FleetconfClient } from '../../client/index.ts';
import { sameJson } from '../../domain/json.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { readManifests } from '../input/manifests.ts';
import { type FileOptions, forceOption, type WriteOptions, withFiles, withWriteOptions } from '../options.ts';
import { printFindings } from '../output/findings.ts';
import { type Planned, type PlanOptions, planFiles, planManifest, refuse } from '../plan/manifests.ts';
import { differs, printPlans } from '../plan/preview.ts';
import { confirmRisks, writeStep } from '../plan/show.ts';
import { isChange, type Step } from '../plan/step.ts';
import { note, say } from '../terminal.ts';

type Options = HubOptions & FileOptions & WriteOptions & PlanOptions;

export function register(program: Command): void {
  withWriteOptions(withFiles(hubCommand(program, 'apply', 'Create or update clusters, profiles and pools')))
    .addOption(forceOption())
    .option('--restart', 'roll a profile out again if its last rollout was aborted or rolled back')
    .action(run);
}

/** Plans anew what earlier writes bear on, and asks again where its risk is no longer the one agreed to. */
async function replan(
  client: FleetconfClient,
  { manifest, step: first, warnings }: Planned,
  options: Options,
): Promise<Step> {
  const plan = await planManifest(client, manifest, options, first?.base);
  if (!plan.step) refuse([plan], 'Only what is listed above was written');
  if (!first || !sameJson(warnings, plan.warnings)) printFindings(plan, note);
  const risks = (step?: Step): unknown[] => [step?.impact, step?.clusters?.rebooting, step?.clusters?.irreversible];
  if (!sameJson(risks(first), risks(plan.step))) await confirmRisks([plan.step], options);
  return plan.step;
}

async function run(paths: string[], options: Options): Promise<void> {
  const manifests = await readManifests(paths, options);
  const client = connect(options);
  const plans = await planFiles(client, manifests, options);
  if (options.dryRun) {
    for (const plan of plans) if (!differs(plan)) say(`${plan.manifest.id} unchanged`);
    return printPlans(plans);
  }

  for (const plan of plans) if (plan.step && isChange(plan.step)) printFindings(plan, note);
  await confirmRisks(
    plans.flatMap(({ step }) => step ?? []),
    options,
  );
  let wrote = false;
  for (const plan of plans) {
    const stale = wrote && plan.manifest.kind === 'profile' && differs(plan);
    const step: Step = plan.step && !stale ? plan.step : await replan(client, plan, options);
    await writeStep(step);
    wrote ||= isChange(step);
  }
}
