import type { Plan, PlanSettings } from '../../contract/index.ts';
import { attachParts, deleteParts, dropOldPlans, insertPlan } from '../../store/plans.ts';
import { authorise } from '../access/actions.ts';
import { identityOf } from '../access/approvers.ts';
import type { Caller } from '../access/caller.ts';
import type { Hub } from '../core/hub.ts';
import { newId } from '../core/secret.ts';
import { askForApproval } from './approve.ts';
import { packDocuments, readParts, savePart, takeParts } from './documents.ts';
import { toPlan } from './read.ts';
import { runPlan } from './run.ts';
import { inTurn } from './turns.ts';

/** A pipeline plans at each push, so the oldest go. A refusal would stop it until they expire. */
const OPEN_PLANS_PER_AUTHOR = 200;

export interface NewPlan extends PlanSettings {
  documents: readonly unknown[];
}

/** Stores the plan and nothing else. A dry run stores not even that. */
export async function createPlan(hub: Hub, caller: Caller, request: NewPlan, dryRun = false): Promise<Plan> {
  authorise(caller, 'createPlan');
  if (request.force) authorise(caller, 'force');
  const { documents: given, ...settings } = request;
  const own = packDocuments(given);
  const { scope } = caller;

  return inTurn(hub, settings.parts, () =>
    hub.store.transaction(async (tx) => {
      await takeParts(tx, caller, settings.parts);
      const documents = await readParts(tx, settings.parts, own);
      const outcome = await runPlan(hub, tx, { caller, scope, settings, documents, dryRun: true, isShared: !dryRun });
      const { review, counts, basis, versions, footprint, requiredApprovals } = outcome;
      const ownPart = dryRun || own.length === 0 ? [] : [(await savePart(tx, caller, own)).id];
      const parts = [...settings.parts, ...ownPart];
      const now = Date.now();
      const row = {
        id: dryRun ? '' : newId(),
        author: caller.name,
        tokenId: caller.id,
        scope,
        settings: { ...settings, parts },
        counts,
        versions,
        recheck: {},
        approvals: { required: requiredApprovals, authors: [identityOf(caller)], given: [] },
        createdAt: new Date(now).toISOString(),
        expiresAt: new Date(now + settings.expiresInSeconds * 1000).toISOString(),
        appliedAt: null,
        appliedBy: null,
      };
      if (dryRun) await deleteParts(tx, parts);
      else {
        await insertPlan(tx, { ...row, review, basis, footprint });
        await attachParts(tx, parts, row.id, row.expiresAt);
        await dropOldPlans(tx, row, OPEN_PLANS_PER_AUTHOR);
        await askForApproval(tx, caller, row);
      }
      return toPlan({ ...row, state: 'pending' }, review);
    }),
  );
}
