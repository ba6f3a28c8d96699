import { printFindings } from '../output/findings.ts';
import { note, say } from '../terminal.ts';
import type { Planned } from './manifests.ts';
import { printStep } from './show.ts';
import { isChange } from './step.ts';

export function differs({ step }: Planned): boolean {
  return !step || isChange(step);
}

export function printPlans(plans: Planned[]): void {
  for (const { manifest, step, warnings } of plans.filter(differs)) {
    if (step) {
      printFindings({ warnings }, note);
      printStep(step);
    } else {
      const others = manifest.kind === 'cluster' ? 'profiles' : 'clusters';
      say({ text: `${manifest.id} would change`, style: 'bold' });
      say(`  The hub can plan it only once the ${others} in these files are written.`);
    }
  }
}

/** For `-o`. */
export function planData({ manifest: { kind, name, file }, step, warnings }: Planned): object {
  const { action = 'waits', diff, impact, clusters } = step ?? {};
  return { kind, name, file, action, diff, impact, warnings, groups: clusters?.groups, clusters: clusters?.clusters };
}
