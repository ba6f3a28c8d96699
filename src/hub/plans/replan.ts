// Plans a stored plan again, which is the one exact test of whether it is stale.
import type { Plan, ProblemCode } from '../../contract/index.ts';
import { findPremises, type PlanHeaderRow, saveRecheck } from '../../store/plans.ts';
import type { Db } from '../../store/store.ts';
import type { Caller } from '../access/caller.ts';
import { HubError, notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { differences, predatesUpgrade } from './basis.ts';
import { readParts } from './documents.ts';
import { toPlan } from './read.ts';
import { type PlanOutcome, runPlan } from './run.ts';
import { notingStaleness, StalePlan, stalenessOf, UPGRADED } from './stale.ts';
import { inTurn } from './turns.ts';

/** The plan passed these checks when it was made, so the fleet has moved since. */
const SIGNS_OF_STALENESS: readonly ProblemCode[] = ['refused', 'conflict', 'not-found'];

function refusedResources({ extras: { errors = [] } }: HubError): string[] {
  return [...new Set(errors.flatMap(({ cluster, resource }) => (cluster ? `Cluster ${cluster}` : (resource ?? []))))];
}

/** Throws StalePlan unless the outcome is what was reviewed. */
export async function runAsPlanned(
  hub: Hub,
  tx: Db,
  caller: Caller,
  { id, scope, settings, approvals }: PlanHeaderRow,
  dryRun: boolean,
): Promise<PlanOutcome> {
  const premises = await findPremises(tx, id);
  if (!premises) throw notFound('plan', id);
  const { basis, blocks } = premises;
  if (predatesUpgrade(basis)) throw new StalePlan(id, UPGRADED);
  const documents = await readParts(tx, settings.parts);
  const outcome = await runPlan(hub, tx, { caller, scope, settings, documents, blocks, dryRun, approvals }).catch(
    (error) => {
      if (!(error instanceof HubError && SIGNS_OF_STALENESS.includes(error.code))) throw error;
      throw new StalePlan(id, stalenessOf(refusedResources(error)), error);
    },
  );
  const changed = differences(basis, outcome.basis);
  if (changed.length > 0) throw new StalePlan(id, stalenessOf(changed));
  return outcome;
}

/** The reply to a dry run: the plan with the waits, the warnings and the need for approvals that `run` finds today. */
export async function previewPlan(hub: Hub, row: PlanHeaderRow, run: (tx: Db) => Promise<PlanOutcome>): Promise<Plan> {
  const { review, counts, requiredApprovals } = await notingStaleness(hub, row.id, () =>
    inTurn(hub, row.settings.parts, () => hub.store.transaction(run)),
  );
  const recheck = { required: requiredApprovals };
  await saveRecheck(hub.store.db, row.id, recheck);
  return toPlan({ ...row, counts, recheck }, review);
}
