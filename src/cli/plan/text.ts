// Prints a plan as text or as data.

import type { Plan, PlanChange } from '../../client/index.ts';
import { NO_IMPACT } from '../../domain/changes/summary.ts';
import { repeatsWait } from '../../domain/delivery/progress.ts';
import { someOf } from '../../domain/findings/wording.ts';
import { type PlacedFinding, printFindings } from '../errors.ts';
import { placeFindings } from '../input/locate.ts';
import {
  forClusters,
  printChangeOf,
  printGroups,
  printOutstanding,
  printWaits,
  rolloutRemark,
  type WaitList,
} from '../output/changes.ts';
import { counted } from '../output/table.ts';
import { note, say } from '../terminal.ts';
import type { PlannedFiles } from './request.ts';

export const DONE = { create: 'created', update: 'configured', delete: 'deleted', none: 'unchanged' } as const;

export const idOf = ({ kind, name }: PlanChange): string => `${kind.toLowerCase()}/${name}`;
export const changesOf = (plan: Plan): PlanChange[] => plan.changes.filter(({ action }) => action !== 'none');
export const isAboutPlan = ({ rule }: PlacedFinding): boolean => rule.startsWith('plan-');

/** Whether applying the plan does anything. Even with no changed document, it may review a rollout's held changes. */
export function doesSomething(plan: Plan): boolean {
  return changesOf(plan).length > 0 || plan.clusters.length > 0 || plan.outstanding !== undefined;
}

/** Whether `diff` reports a difference. After an aborted rollout a profile equals its file, but its clusters lag. */
export function differs(plan: Plan): boolean {
  return doesSomething(plan) || plan.changes.some(({ rollout }) => rollout);
}

/** The changes to clusters that no changed document lists, such as those that a policy releases or a rollout holds. */
export function indirectOf(plan: Plan): Pick<Plan, 'clusters' | 'groups' | 'ungrouped'> {
  const listed = new Set(
    changesOf(plan).flatMap(({ kind, name, reach }) => (kind === 'Cluster' ? name : (reach?.clusters ?? []))),
  );
  const unlisted = (names: string[]): string[] => names.filter((name) => !listed.has(name));
  const clusters = unlisted(plan.clusters);
  const groups = plan.groups.map((group) => ({ ...group, clusters: unlisted(group.clusters) }));
  return {
    clusters,
    groups: groups.filter(({ clusters, diff }) => clusters.length > 0 && diff.length > 0),
    ungrouped: clusters.length - groups.reduce((sum, group) => sum + group.clusters.length, 0),
  };
}

const changesPolicies = (plan: Plan): boolean => changesOf(plan).some(({ kind }) => kind === 'Policy');

export function indirectTitle(plan: Plan): string {
  if (plan.changes.length === 0) return "A rollout's moves that no plan has shown";
  return changesPolicies(plan) ? 'Held changes that this releases' : 'Further changes that this causes';
}

/** Prints the effects that the documents' own diffs would not show a reviewer. */
export function printSideEffects(plan: Plan): void {
  const indirect = indirectOf(plan);
  if (indirect.groups.length + indirect.ungrouped > 0) {
    say({ text: `${indirectTitle(plan)}:`, style: 'bold' });
    printGroups(indirect);
  }
  printOutstanding(plan.outstanding);
}

function warningsOf(change: PlanChange, { manifests }: PlannedFiles): PlacedFinding[] {
  const warnings = change.reach?.warnings.map(forClusters) ?? change.warnings ?? [];
  const manifest = manifests.get(idOf(change));
  if (manifest) return placeFindings(manifest, { warnings }).warnings;
  return change.kind === 'Cluster' ? warnings.map((warning) => ({ ...warning, cluster: change.name })) : warnings;
}

/** Prints the plan's warnings, without those that repeat `waits`, which the command prints too. */
export function printWarnings(planned: PlannedFiles, waits: WaitList = planned.plan.waiting): void {
  const { plan } = planned;
  const [indirect, ofPolicies] = [new Set(indirectOf(plan).clusters), changesPolicies(plan)];
  const ofNoDocument = plan.warnings.filter(
    (warning) =>
      isAboutPlan(warning) ||
      (ofPolicies && warning.layer === 'policy') ||
      warning.clusters.some((name) => indirect.has(name)),
  );
  const all = [...ofNoDocument.map(forClusters), ...changesOf(plan).flatMap((change) => warningsOf(change, planned))];
  printFindings({ warnings: all.filter((warning) => !repeatsWait(warning, waits)) }, note);
}

export function printChange(change: PlanChange, { unaffected }: Plan): void {
  const { kind, name, action, diff, impact, reach } = change;
  const effects = reach && { ...reach, impact: impact ?? NO_IMPACT };
  printChangeOf(`${idOf(change)} would be ${DONE[action]}`, (action !== 'delete' && diff) || [], impact, effects);
  if (!diff) say('  Its diff is left out, since the plan is so large.');
  for (const { profile, reason, clusters } of kind === 'Profile' ? unaffected : []) {
    if (profile === name)
      say(`  ${counted(clusters.length, 'cluster')} selected but unchanged, as ${reason}: ${someOf(clusters)}`);
  }
}

/** Says which approvals the plan lacks. Undefined if it lacks none. */
export function awaitedApproval({ id, state, approvals: { required, given } }: Plan): string | undefined {
  if (state !== 'pending' || given.length >= required) return undefined;
  const soFar = given.length > 0 ? `, and has ${given.length} (${given.map(({ by }) => by).join(', ')})` : '';
  const need = `needs ${counted(required, 'approval')}${soFar}`;
  return id ? `Plan ${id} ${need}. Have someone else run: fleetconf approve ${id}` : `The change ${need}`;
}

export function printPlan(planned: PlannedFiles): void {
  const { plan } = planned;
  printWarnings(planned);
  for (const change of plan.changes) {
    if (change.action !== 'none') printChange(change, plan);
    else if (change.rollout) say({ text: `${idOf(change)} ${DONE.none}`, style: 'bold' }, ` (${remarkOn(change)})`);
  }
  printSideEffects(plan);
  printWaits(plan.waiting);
}

export function printAwaited(plan: Plan): void {
  const awaited = awaitedApproval(plan);
  if (awaited) say(awaited);
}

/** Returns the remark that follows a change's action once the plan is applied, such as its revision. */
export function remarkOn({ name, action, revision, held, rollout }: PlanChange): string {
  if (action === 'none') return rollout ? `its rollout was ${rollout.state}; --restart starts it again` : '';
  const remarks = [
    action !== 'delete' && revision && `revision ${revision}`,
    held && `held: ${held}`,
    rolloutRemark(name, rollout),
  ];
  return remarks.filter(Boolean).join(', ');
}

/** Returns the plan as `diff -o` prints it. */
export function diffData(planned: PlannedFiles): object {
  const { changes, impact, waiting, outstanding = [] } = planned.plan;
  const items = changes.map((change) => {
    const { kind, name, action, rollout, reach } = change;
    return {
      ...{ kind: kind.toLowerCase(), name, file: planned.manifests.get(idOf(change))?.file, action: DONE[action] },
      diff: action === 'none' ? [] : change.diff,
      impact: kind === 'Cluster' || kind === 'Profile' ? (change.impact ?? NO_IMPACT) : undefined,
      warnings: warningsOf(change, planned),
      ...(kind === 'Profile' && { groups: reach?.groups ?? [], clusters: reach?.clusters ?? [], rollout }),
    };
  });
  return { items, impact, indirect: indirectOf(planned.plan).groups, outstanding, waiting };
}
