// The course of a plan that is to be applied: what is shown, who agrees, and what came of it.
import type { Plan, PlanChange } from '../../client/index.ts';
import { someOf } from '../../domain/findings/wording.ts';
import { groupBy } from '../../domain/import/entry.ts';
import { CliError, EXIT } from '../exit.ts';
import { isProblem } from '../hub.ts';
import type { WriteFlags } from '../options.ts';
import { riskOf } from '../output/changes.ts';
import { printFindings } from '../output/findings.ts';
import { printWaits, type Waits } from '../output/preview.ts';
import { counted } from '../output/table.ts';
import { note, say } from '../terminal.ts';
import { checkAllowed, getConsent } from './consent.ts';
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
} from './preview.ts';
import { showingProgress } from './progress.ts';
import { idOfResource } from './refusal.ts';
import type { PlannedFiles } from './request.ts';

interface Flags extends WriteFlags {
  breakGlass?: string;
  /** The plan was stored earlier. */
  plan?: string;
}

/** Shows what needs consent or counts as reviewed, and asks once for it all. It gives the waits that it showed. */
async function review(plan: Plan, flags: Flags): Promise<Waits> {
  const isRisky = ({ impact }: { impact?: Plan['impact'] }): boolean => Boolean(impact && riskOf([impact]));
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

/** An unchanged profile whose rollout fell short still gets a line of its own. */
const isAsStored = ({ action, rollout }: PlanChange): boolean => action === 'none' && !rollout;

function printUnchanged({ changes }: Pick<Plan, 'changes'>): void {
  const byKind = groupBy(changes.filter(isAsStored), ({ kind }) => [kind.toLowerCase()]);
  const counts = [...byKind].map(([kind, { length }]) => counted(length, kind).replace(/ys$/, 'ies'));
  if (counts.length > 0) say(`${counts.join(', ')} unchanged`);
}

/** Its findings alone would not say that the plan is stale. */
function explainStale(error: unknown): never {
  if (!isProblem(error, 'conflict')) throw error;
  const errors = error.problem.errors?.map((each) => ({ ...each, path: each.path || idOfResource(each.resource) }));
  printFindings({ errors }, note);
  throw new CliError(error.message, EXIT.no);
}

/** Someone who may not apply a stored plan yet can still read it, with the approvals that it lacks. */
function plannedAgain({ client, plan }: PlannedFiles): Promise<Plan> {
  return client.applyPlan(plan.id, {}, { dryRun: true }).catch((error: unknown) => {
    const mayNot = isProblem(error, 'forbidden') || isProblem(error, 'approval-required');
    return mayNot ? client.getPlan(plan.id) : explainStale(error);
  });
}

/** `afterwards` is a command that is left to run, where the plan has to wait for approval. */
export async function applyPlanned(planned: PlannedFiles, flags: Flags, afterwards?: string): Promise<void> {
  const { client, plan } = planned;
  if (flags.dryRun) {
    const today = flags.plan === undefined ? plan : await plannedAgain(planned);
    printPlan({ ...planned, plan: today });
    printUnchanged(today);
    printAwaited(today);
    return checkAllowed(today, flags);
  }

  // The hub counts a stored plan's approvals anew, since a policy may have gone.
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
