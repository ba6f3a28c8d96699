import { confirm } from '../confirm.ts';
import type { WriteOptions } from '../options.ts';
import { printChanges, printClusterPlans, printImpact, riskOf } from '../output/changes.ts';
import { printFindings } from '../output/findings.ts';
import { someOf } from '../output/table.ts';
import { about } from '../report.ts';
import { note, say } from '../terminal.ts';
import { isChange, type Step } from './step.ts';

export function printStep({ id, action, diff, impact, clusters }: Step): void {
  say({ text: `${id} would be ${action}`, style: 'bold' });
  printChanges(diff);
  if (clusters) printClusterPlans(clusters);
  else if (impact) printImpact(impact);
}

/** Shows the steps that need consent, and asks once for them all. */
export async function confirmRisks(steps: Step[], options: WriteOptions): Promise<void> {
  const risky = steps.filter((step) => isChange(step) && step.impact && riskOf([step.impact]));
  if (risky.length === 0) return;
  for (const step of risky) printStep(step);
  const risk = riskOf(risky.flatMap(({ impact }) => impact ?? []));
  await confirm(`The change to ${someOf(risky.map(({ id }) => id))} ${risk}`, options);
}

export async function writeStep(step: Step): Promise<void> {
  const remark = isChange(step) ? await about(step.id, step.write()) : step.remark;
  say(`${step.id} ${step.action}`, remark ? ` (${remark})` : '');
}

/** The whole course of a command that makes one change. */
export async function carryOut(step: Step, options: WriteOptions): Promise<void> {
  printFindings(step, note);
  if (options.dryRun && isChange(step)) return printStep(step);
  await confirmRisks([step], options);
  await writeStep(step);
}
