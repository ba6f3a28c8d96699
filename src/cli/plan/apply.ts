// Applies a plan: shows its risks, gets consent, and prints what happened to each document.

import type { Plan, PlanChange } from '../../client/index.ts';
import { someOf } from '../../domain/findings/wording.ts';
import { groupBy } from '../../domain/import/entry.ts';
import { checkAllowed, getConsent, isRisky } from '../consent.ts';
import { CliError, EXIT } from '../errors.ts';
import { isProblem } from '../hub.ts';
import { idOfResource } from '../input/locate.ts';
import type { WriteFlags } from '../options.ts';
import { printWaits, type WaitList } from '../output/changes.ts';
import { counted } from '../output/table.ts';
import { say, showingProgress } from '../terminal.ts';
import type { PlanFlags, PlannedFiles } from './request.ts';
import {
  awaitedApproval,
  changesOf,
  DONE,
  idOf,
  indirectOf,
  printAwaited,
  printChange,
  printPlan,
  printSideEffects,
  printWarnings,
  remarkOn,
} from './text.ts';

type Flags = WriteFlags & Pick<PlanFlags, 'plan'>;

/** Shows what needs consent or counts as reviewed, and asks once for all of it. Returns the waits that it printed. */
async function review(plan: Plan, flags: Flags): Promise<WaitList> {
  const risky = changesOf(plan).filter(isRisky);
  for (const change of risky) printChange(change, plan);
  printSideEffects(plan);
  if (!isRisky(plan)) return [];
  printWaits(plan.waiting);
  const forward = plan.outstanding?.filter(({ direction }) => direction === 'forward') ?? [];
  const others = [...indirectOf(plan).groups, ...forward].filter(isRisky).flatMap(({ clusters }) => clusters);
  const ids = [...new Set([...risky.map(idOf), ...others.map((name) => `cluster/${name}`)])];
  await getConsent(ids.length > 0 ? `The change to ${someOf(ids)}` : 'The plan', [plan.impact], flags);
  return plan.waiting;
}

/** Whether a document is only counted as unchanged. A profile whose rollout was aborted still gets its own line. */
const isAsStored = ({ action, rollout }: PlanChange): boolean => action === 'none' && !rollout;

function printUnchanged({ changes }: Plan): void {
  const byKind = groupBy(changes.filter(isAsStored), ({ kind }) => [kind.toLowerCase()]);
  const counts = [...byKind].map(([kind, { length }]) => counted(length, kind).replace(/ys$/, 'ies'));
  if (counts.length > 0) say(`${counts.join(', ')} unchanged`);
}

/** Prints the hub's message after a conflict's findings, which alone would not say that the plan is stale. */
function explainStale(error: unknown): never {
  if (!isProblem(error, 'conflict')) throw error;
  const errors = error.problem.errors?.map((each) => ({ ...each, path: each.path || idOfResource(each.resource) }));
  throw new CliError(error.message, EXIT.no, { errors });
}

/** Has the hub plan a stored plan again. A user who may not apply it yet gets it as stored, with its approvals. */
function plannedAgain({ client, plan }: PlannedFiles): Promise<Plan> {
  return client.applyPlan(plan.id, {}, { dryRun: true }).catch((error: unknown) => {
    const mayNot = isProblem(error, 'forbidden') || isProblem(error, 'approval-required');
    return mayNot ? client.getPlan(plan.id) : explainStale(error);
  });
}

/** Applies the plan, or shows it in a dry run. `afterwards` is a command to suggest if the plan awaits approval. */
export async function applyPlanned(planned: PlannedFiles, flags: Flags, afterwards?: string): Promise<void> {
  const { client, plan } = planned;
  if (flags.dryRun) {
    const today = flags.plan === undefined ? plan : await plannedAgain(planned);
    printPlan({ ...planned, plan: today });
    printUnchanged(today);
    printAwaited(today);
    return checkAllowed(today, flags);
  }

  // For a stored plan the hub counts the required approvals again, since a policy may have been deleted.
  const awaited = flags.plan === undefined && flags.breakGlass === undefined && awaitedApproval(plan);
  if (awaited) {
    printPlan(planned);
    checkAllowed(plan, flags);
    const commands = [`fleetconf apply --plan ${plan.id}`, afterwards].filter(Boolean).join(' && ');
    throw new CliError(`${awaited}. Then apply it with: ${commands}`, EXIT.unconfirmed);
  }

  printWarnings(planned);
  const shown = plan.state === 'pending' ? await review(plan, flags) : [];
  const applying = client.applyPlan(plan.id, { commit: flags.commit });
  const applied = await showingProgress('Applying', applying).catch(explainStale);
  for (const change of applied.changes.filter((each) => !isAsStored(each))) {
    const remark = remarkOn(change);
    say(`${idOf(change)} ${DONE[change.action]}`, remark && ` (${remark})`);
  }
  printUnchanged(applied);
  if (applied.changes.length === 0) say(`Plan ${plan.id} is applied, so these moves count as reviewed`);
  printWaits(applied.waiting, shown);
}
