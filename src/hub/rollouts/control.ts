// The commands on a rollout: pause, abort, resume and approve. A pause or an abort changes only the rollout's row and
// does not take the fleet lock, so it waits for one step at most.
import { OPEN_ROLLOUT_STATES, type Rollout } from '../../contract/index.ts';
import { afterResume, afterStop, type Resumption, type StopCommand } from '../../domain/delivery/rollout.ts';
import type { GradualRollout, Member } from '../../domain/delivery/state.ts';
import { goesBack } from '../../domain/delivery/summary.ts';
import { approvalsOfWave, awaitedWave } from '../../domain/delivery/waves.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { storedAuthor } from '../../domain/model/provenance.ts';
import { insertAudit } from '../../store/audit.ts';
import { lockClusters } from '../../store/cluster-rows.ts';
import { UNSERVED, wake } from '../../store/delivery.ts';
import { keepStopsOut, lockToApplyStop } from '../../store/fleet-lock.ts';
import { loadMemberSummary } from '../../store/member-summary.ts';
import { listMembers, saveProgress } from '../../store/members.ts';
import { type RolloutUpdate, updateRollout } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import type { RolloutRow } from '../../store/tables/rollouts.ts';
import { authorise, type Caller } from '../access/caller.ts';
import { newApproval } from '../access/identity.ts';
import { auditEvent } from '../audit/audit.ts';
import { auditBreakGlass } from '../changes/policies.ts';
import { changeRollout } from '../changes/rollouts.ts';
import { gateWithoutLimits, loadRules } from '../changes/serve.ts';
import { endDisruptions, guardSkipping } from '../clusters/hold.ts';
import { HubError } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { withFleetLock } from '../core/with-fleet-lock.ts';
import { runStep } from '../delivery/step.ts';
import { undoRollout } from '../profiles/write.ts';
import { previewCommand, type RolloutCommandOptions } from './preview.ts';
import { findRollout, getRollout } from './read.ts';

const MAX_AUDITED_CLUSTERS = 50;
const SKIPS_FAILED = fleetFinding(
  'rollout-skips-failed',
  '',
  'The cluster stays as it is, unmended, and the rollout goes on as if it had not failed.',
);

function assertOpen(rollout: RolloutRow): asserts rollout is RolloutRow & GradualRollout {
  const { id, state, supersededBy } = rollout;
  if (OPEN_ROLLOUT_STATES.includes(state)) return;
  const ended =
    state === 'completed'
      ? 'Clusters may still wait for it. To stop those, hold them, or abort with ?rollback=true (--rollback)'
      : 'Change the profile, or put it again with ?restart=true (apply --restart)';
  const wayOut = supersededBy ? `Rollout ${supersededBy} has taken over` : ended;
  throw new HubError('conflict', `Rollout ${id} has ended: it is ${state}. ${wayOut}`);
}

/** Break-glass lets the rest of the rollout skip freezes and approvals. */
const changeOfBreakGlass = (caller: Caller, { urgent }: RolloutRow): RolloutUpdate =>
  caller.breakGlass && !urgent ? { urgent: true, hasStaleWaits: true } : {};

/** What a pause or an abort changes in the row. It is empty where the rollout is already in that state. */
async function changeOfStop(db: Db, caller: Caller, rollout: RolloutRow, stop: StopCommand): Promise<RolloutUpdate> {
  const { id, state, isUndo, supersededBy } = rollout;
  const rollsBack = stop.verb === 'abort' && stop.rollback;
  if (rollsBack ? isUndo || state === 'rolled-back' : stop.verb === 'abort' && state === 'aborted') return {};
  // An abort only stops the steps, so a rollback can follow it.
  if (!(rollsBack && state === 'aborted' && !supersededBy)) assertOpen(rollout);
  const change = afterStop(
    rollout,
    stop,
    caller.reason ? `${caller.name}: ${caller.reason}` : caller.name,
    await listMembers(db, id, { hasFailure: true }),
  );
  if (!rollsBack) return change;
  return {
    ...change,
    ...(change.state && { turnedBackBy: storedAuthor(caller) }),
    ...((change.state || change.allAtOnce) && { hasStaleWaits: true }),
    ...changeOfBreakGlass(caller, rollout),
  };
}

async function applyStop(
  hub: Hub,
  caller: Caller,
  id: string,
  stop: StopCommand,
  { dryRun, ifState }: RolloutCommandOptions,
): Promise<Rollout> {
  if (dryRun) {
    const rollout = await findRollout(hub.store.db, caller, id, ifState);
    const change = await changeOfStop(hub.store.db, caller, rollout, stop);
    return previewCommand(hub, caller, dryRun, { ...rollout, ...change }, change.hasStaleWaits ? undefined : []);
  }
  await hub.store.transaction(async (tx) => {
    await lockToApplyStop(tx);
    const rollout = await findRollout(tx, caller, id, ifState);
    const change = await changeOfStop(tx, caller, rollout, stop);
    if (Object.keys(change).length === 0) return;
    await auditBreakGlass(tx, caller, `Rollout ${id}`);
    await changeRollout(tx, rollout, change, caller);
    if (change.allAtOnce) await insertAudit(tx, [auditEvent(caller, 'rollout.all-at-once', id)]);
    await wake(tx, change.urgent ? [id, UNSERVED] : [id]);
  });
  hub.nudgeRollouts();
  return getRollout(hub, caller, id);
}

export async function pauseRollout(
  hub: Hub,
  caller: Caller,
  id: string,
  options: RolloutCommandOptions = {},
): Promise<Rollout> {
  authorise(caller, 'pauseRollout');
  return applyStop(hub, caller, id, { verb: 'pause' }, options);
}

/** Ends a rollout. Every cluster keeps what it has, unless `rollback` asks for the moved ones to go back. */
export async function abortRollout(
  hub: Hub,
  caller: Caller,
  id: string,
  { dryRun, ifState, ...options }: RolloutCommandOptions & { rollback?: boolean; allAtOnce?: boolean },
): Promise<Rollout> {
  authorise(caller, 'abortRollout');
  if (options.allAtOnce && !options.rollback) throw new HubError('bad-request', 'allAtOnce takes rollback=true');
  const rollout = await findRollout(hub.store.db, caller, id, ifState);
  if (!options.rollback || rollout.state !== 'completed')
    return applyStop(hub, caller, id, { verb: 'abort', ...options }, { dryRun, ifState });
  if (options.allAtOnce) {
    throw new HubError(
      'conflict',
      `Rollout ${id} has completed, so it goes back only through its waves. Leave allAtOnce out`,
    );
  }
  // A completed rollout cannot change, so a new rollout undoes it, and the reply is about the new one.
  const { undo, preview } = await undoRollout(hub, caller, rollout, dryRun);
  return { ...(await getRollout(hub, caller, undo ?? id)), ...(dryRun && { preview }) };
}

type ResumeOptions = RolloutCommandOptions & { skipFailed?: boolean };

/** `before` are all the rollout's members before the resume. */
type PlannedResume = Omit<Resumption, 'change'> & { rollout: RolloutRow; change: RolloutUpdate; before: Member[] };

async function planResume(
  hub: Hub,
  db: Db,
  caller: Caller,
  id: string,
  { skipFailed = false, ifState }: ResumeOptions,
): Promise<PlannedResume> {
  const rollout = await findRollout(db, caller, id, ifState);
  assertOpen(rollout);
  const { rules, heardSince } = gateWithoutLimits(hub, await loadRules(hub, db, []));
  const { silent } = await loadMemberSummary(db, rollout, rules.policies, heardSince, 'step');
  const members = await listMembers(db, id);
  const resumption = afterResume(rollout, { members, silent }, skipFailed, caller.name);
  // Skipping a failure during a rollback is part of aborting, which needs no approval.
  if (resumption.accepted.length > 0 && !goesBack(rollout)) await guardSkipping(db, caller, id, resumption.accepted);
  const change = {
    ...resumption.change,
    ...(resumption.change.state && { hasStaleWaits: true, resumedAt: hub.now().toISOString() }),
    ...changeOfBreakGlass(caller, rollout),
  };
  return { ...resumption, rollout, change, before: members };
}

/** Going forward, failed clusters are judged again with a new deadline. `skipFailed` accepts them, either way. */
export async function resumeRollout(
  hub: Hub,
  caller: Caller,
  id: string,
  options: ResumeOptions = {},
): Promise<Rollout> {
  authorise(caller, 'resumeRollout');
  if (options.dryRun) {
    const { rollout, change, members, before, accepted } = await planResume(hub, hub.store.db, caller, id, options);
    const after = new Map([...before, ...members].map((member) => [member.cluster, member]));
    const reply = await previewCommand(hub, caller, options.dryRun, { ...rollout, ...change }, [...after.values()]);
    if (accepted.length > 0) reply.preview?.warnings.unshift({ ...SKIPS_FAILED, clusters: accepted });
    return reply;
  }
  await withFleetLock(hub, async (tx) => {
    await keepStopsOut(tx);
    const { rollout, change, members, accepted } = await planResume(hub, tx, caller, id, options);
    await auditBreakGlass(tx, caller, `Rollout ${id}`);
    const names = members.map(({ cluster }) => cluster);
    await lockClusters(tx, names);
    await saveProgress(tx, members);
    await endDisruptions(tx, accepted);
    await changeRollout(tx, rollout, change, caller);
    const detail = { profile: rollout.profile, clusters: accepted.slice(0, MAX_AUDITED_CLUSTERS) };
    if (accepted.length > 0) await insertAudit(tx, [auditEvent(caller, 'rollout.accept-failures', id, { detail })]);
    await wake(tx, [id, UNSERVED]);
  });
  hub.nudgeRollouts();
  return getRollout(hub, caller, id);
}

type ApprovalOptions = RolloutCommandOptions & { wave?: number };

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
  const rollout = await findRollout(db, caller, id, ifState);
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
    await keepStopsOut(tx);
    const { rollout, wave, approvals } = await planApproval(hub, tx, caller, id, options);
    if (!approvals) return;
    await updateRollout(tx, id, { approvals });
    await insertAudit(tx, [auditEvent(caller, 'rollout.approve', id, { detail: { profile: rollout.profile, wave } })]);
    await runStep(hub, tx, id);
  });
  hub.nudgeRollouts();
  return getRollout(hub, caller, id);
}
