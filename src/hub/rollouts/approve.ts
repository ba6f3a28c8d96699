import type { Rollout } from '../../contract/index.ts';
import { approvalsOfWave, awaitedWave } from '../../domain/delivery/waves.ts';
import { insertAudit } from '../../store/audit.ts';
import { shareBrakes } from '../../store/fleet-lock.ts';
import { updateRollout } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import type { RolloutRow } from '../../store/tables/rollouts.ts';
import { authorise } from '../access/actions.ts';
import { newApproval } from '../access/approvers.ts';
import type { Caller } from '../access/caller.ts';
import { auditEvent } from '../audit/audit.ts';
import { HubError } from '../core/error.ts';
import { withFleetLock } from '../core/fleet-lock.ts';
import type { Hub } from '../core/hub.ts';
import { runStep } from '../delivery/step.ts';
import { type CommandOptions, findCommanded, previewCommand } from './preview.ts';
import { getRollout } from './read.ts';

type ApprovalOptions = CommandOptions & { wave?: number };

interface PlannedApproval {
  rollout: RolloutRow;
  wave: number;
  /** Undefined where the caller has approved already. */
  approvals: RolloutRow['approvals'] | undefined;
}

/** Only the wave that waits can be approved, since the approver vouches for how the earlier ones went. */
async function planApproval(
  hub: Hub,
  db: Db,
  caller: Caller,
  id: string,
  { wave: meant, ifState }: ApprovalOptions,
): Promise<PlannedApproval> {
  const rollout = await findCommanded(db, caller, id, ifState);
  const wave = awaitedWave(rollout);
  if (wave === null || wave !== (meant ?? wave)) {
    throw new HubError('conflict', `${wave === null ? 'No wave' : 'Another wave'} of rollout ${id} waits for approval`);
  }
  const approval = newApproval(caller, rollout.approvals.authors, approvalsOfWave(rollout, wave).given, hub.now());
  const approvals = approval && { ...rollout.approvals, given: [...rollout.approvals.given, { ...approval, wave }] };
  return { rollout, wave, approvals };
}

export async function approveRollout(
  hub: Hub,
  caller: Caller,
  id: string,
  options: ApprovalOptions = {},
): Promise<Rollout> {
  authorise(caller, 'approveRollout');
  if (options.dryRun) {
    const { rollout, wave, approvals } = await planApproval(hub, hub.store.db, caller, id, options);
    if (!approvals && options.dryRun === 'check')
      throw new HubError('conflict', `You have approved wave ${wave + 1} already. It waits for someone else`);
    return previewCommand(hub, caller, options.dryRun, { ...rollout, approvals: approvals ?? rollout.approvals });
  }
  await withFleetLock(hub, async (tx) => {
    await shareBrakes(tx);
    const { rollout, wave, approvals } = await planApproval(hub, tx, caller, id, options);
    if (!approvals) return;
    await updateRollout(tx, id, { approvals });
    await insertAudit(tx, [auditEvent(caller, 'rollout.approve', id, { detail: { profile: rollout.profile, wave } })]);
    await runStep(hub, tx, id);
  });
  hub.nudgeRollouts();
  return getRollout(hub, caller, id);
}
