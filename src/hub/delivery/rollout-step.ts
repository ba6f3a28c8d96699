// One step of a rollout. It judges the members that are due, decides what comes next, and moves one batch of clusters
// through the write path.
import { nextCheckAt } from '../../domain/delivery/clock.ts';
import { Gate } from '../../domain/delivery/gate.ts';
import { asFailed, judge, waitBeforeMove } from '../../domain/delivery/judge.ts';
import { type Decision, decide, type MoveBatch } from '../../domain/delivery/rollout.ts';
import type { GradualRollout, Member, Wait } from '../../domain/delivery/state.ts';
import type { MemberSummary } from '../../domain/delivery/summary.ts';
import { explain } from '../../domain/findings/finding.ts';
import { sameJson } from '../../domain/json/value.ts';
import { type Author, provenanceOf } from '../../domain/model/provenance.ts';
import type { Catalog } from '../../domain/profiles/catalog.ts';
import { lockClusters } from '../../store/cluster-rows.ts';
import { findBatch, loadMemberSummary } from '../../store/member-summary.ts';
import { findMembers, listDueMembers, restartWaits, saveProgress } from '../../store/members.ts';
import { saveSilenceCheck, updateRollout } from '../../store/rollouts.ts';
import { withSavepoint } from '../../store/statements.ts';
import type { Db } from '../../store/store.ts';
import type { RolloutRow } from '../../store/tables/rollouts.ts';
import { HUB_AUTHOR } from '../audit/audit.ts';
import { writeClusters } from '../changes/clusters.ts';
import { changeRollout } from '../changes/rollouts.ts';
import { GateSession, loadLimits } from '../changes/serve.ts';
import { requestsThatFit } from '../changes/snapshots.ts';
import type { Hub } from '../core/hub.ts';
import type { StepOutcome } from './unserved-step.ts';

interface RolloutStep {
  hub: Hub;
  tx: Db;
  rollout: RolloutRow & GradualRollout;
  catalog: Catalog;
  gate: Gate;
}

const JUDGED_PER_STEP = 1000;

/** Whether the rollout takes steps now: it is gradual, and is running or rolling back. */
export function takesSteps(row: RolloutRow | undefined): row is RolloutRow & GradualRollout {
  return Boolean(row?.policy && (row.state === 'running' || row.state === 'rolling-back'));
}

/** Decides what the rollout does next. This stores nothing, so the API calls it too, to tell readers the same. */
export async function loadDecision(
  db: Db,
  rollout: RolloutRow & GradualRollout,
  given: Gate,
  purpose: 'step' | 'reader' = 'reader',
): Promise<{ summary: MemberSummary; gate: Gate; decision: Decision }> {
  const { rules, heardSince, now } = given;
  const summary = await loadMemberSummary(db, rollout, rules.policies, heardSince, purpose);
  // Counting the free slots takes a query, which only a member that waits for a limit makes necessary.
  const awaitsLimit = summary.groups.some(({ wait }) => wait?.limit !== undefined);
  const gate = awaitsLimit ? new Gate(rules, await loadLimits(db, rules), new Date(now)) : given;
  return { summary, gate, decision: decide(rollout, summary, gate) };
}

/** Judges the members whose `lookAt` has come. It returns false if another step must run before anything is decided. */
async function judgeDueMembers({ tx, rollout, gate }: RolloutStep): Promise<boolean> {
  const names = (await listDueMembers(tx, rollout.id, JUDGED_PER_STEP, gate.now)).map(({ cluster }) => cluster);
  if (names.length === 0) return true;
  const rows = new Map((await lockClusters(tx, names)).map((row) => [row.name, row]));
  const due = await findMembers(tx, rollout.id, names);
  const judged = due.flatMap((member) => {
    const row = rows.get(member.cluster);
    return row ? judge(member, row, rollout, gate) : [];
  });
  await saveProgress(tx, judged);
  // The stored check for silence did not cover a member that has only now passed one of the earlier waves.
  const hadPassed = new Set(due.filter(({ state }) => state === 'passed').map(({ cluster }) => cluster));
  const checked = rollout.silenceCheck?.wave ?? 0;
  if (judged.some(({ cluster, state, wave }) => state === 'passed' && wave < checked && !hadPassed.has(cluster))) {
    await saveSilenceCheck(tx, rollout.id, null);
    return false;
  }
  return names.length < JUDGED_PER_STEP;
}

export async function stepRollout(step: RolloutStep, mayComplete: boolean): Promise<StepOutcome | 'needs-lock'> {
  const { tx, rollout } = step;
  if (rollout.hasStaleWaits) {
    await restartWaits(tx, { rolloutId: rollout.id });
    await updateRollout(tx, rollout.id, { hasStaleWaits: false });
  }
  if (!(await judgeDueMembers(step))) return { hasMore: true };
  const { summary, decision } = await loadDecision(tx, rollout, step.gate, 'step');
  const { change = {}, batch, isStuck } = decision;
  // A stuck rollout takes few steps, and its check may list the whole fleet, so that is not worth storing.
  if (summary.silenceCheck !== rollout.silenceCheck && !isStuck)
    await saveSilenceCheck(tx, rollout.id, summary.silenceCheck);
  if (change.state === 'completed' && !mayComplete) return 'needs-lock';
  const startsRollback = change.state === 'rolling-back';
  await changeRollout(
    tx,
    rollout,
    startsRollback ? { ...change, hasStaleWaits: true } : change,
    hubAsAuthorOf(rollout),
  );
  if (change.state) return { hasMore: startsRollback };
  const hasMore = batch ? await moveClusters(step, batch) : false;
  const [next] = await listDueMembers(tx, rollout.id, 1);
  return { hasMore, wakeAt: next?.lookAt ?? null };
}

/** Locks the batch's clusters, and gives each member with its wait, unless a write has changed it meanwhile. */
async function lockBatch({ tx, rollout, gate }: RolloutStep, batch: MoveBatch): Promise<[Member, Wait | undefined][]> {
  const chosen = await findBatch(tx, rollout, batch);
  const names = chosen.map(({ cluster }) => cluster);
  const rows = new Map((await lockClusters(tx, names)).map((row) => [row.name, row]));
  const current = new Map((await findMembers(tx, rollout.id, names)).map((member) => [member.cluster, member]));
  return chosen.flatMap((member) => {
    const row = rows.get(member.cluster);
    return row && sameJson(member, current.get(member.cluster)) ? [[member, waitBeforeMove(rollout, row, gate)]] : [];
  });
}

/** Moves each member of the batch, or stores why it has to wait. It returns whether anything changed. */
async function moveClusters(step: RolloutStep, batch: MoveBatch): Promise<boolean> {
  const { hub, tx, rollout, catalog } = step;
  const isBack = rollout.state === 'rolling-back';
  const members = await lockBatch(step, batch);
  const due = members
    .filter(([, wait]) => !wait)
    .map(([{ cluster, wave }]) => ({
      name: cluster,
      author: isBack ? authorOfRollback(rollout) : authorOfWave(rollout, wave),
      urgent: rollout.urgent,
      move: rollout.id,
    }));
  // Those that do not fit in memory stay queued for the next step.
  const requests = await requestsThatFit(tx, due, catalog);
  const options = { catalog, gateSession: new GateSession(hub, tx), waveSlots: batch.slots };
  // If one cluster cannot go back, none of the batch does, and the rollout pauses.
  const written = await withSavepoint(
    tx,
    () => writeClusters(hub, tx, requests, options),
    (outcome) => !isBack || outcome.refused.size === 0,
  );
  for (const error of written.errored.values()) throw error;
  const { planned, refused, toSave } = written;
  const [unsafe] = isBack ? refused : [];
  if (unsafe) {
    const reason = `${rollout.reason}. The way back is unsafe for ${unsafe[0]}. ${explain(unsafe[1])}`;
    // This leaves `resumesBackward` as it is, on purpose. A rollback that a person asked for or once paused resumes
    // backward. Any other resumes forward, since nobody chose to go back and the way back has proved unsafe.
    await changeRollout(tx, rollout, { state: 'paused', reason }, hubAsAuthorOf(rollout));
    return true;
  }

  // `writeClusters` has updated the members that it moved. The others keep the reason why they were not.
  const unmoved = members.flatMap(([member, before]) => {
    const [refusal, wait] = [refused.get(member.cluster), before ?? planned.get(member.cluster)?.wait];
    if (refusal) return asFailed(member, `It refuses the change. ${explain(refusal)}`);
    return wait && !sameJson(wait, member.wait) ? { ...member, wait, lookAt: nextCheckAt(wait) ?? null } : [];
  });
  await saveProgress(tx, unmoved);
  return toSave.length + unmoved.length > 0;
}

/** The author of the hub's own decisions about a rollout. It has the provenance of the rollout's change. */
function hubAsAuthorOf({ author }: RolloutRow): Author {
  return author ? { ...HUB_AUTHOR, provenance: author.provenance } : HUB_AUTHOR;
}

/** The author of a wave's revisions: whoever made the rollout, with the wave's approvers added. */
export function authorOfWave({ author, approvals }: RolloutRow, wave: number): Author {
  if (!author) return HUB_AUTHOR;
  const provenance = provenanceOf(author);
  const ofWave = approvals.given.filter((approval) => approval.wave === wave).map(({ by }) => by);
  return { ...author, provenance: { ...provenance, approvers: [...new Set([...provenance.approvers, ...ofWave])] } };
}

/** The author of a rollback's revisions: whoever asked for the rollback, or else the hub. */
export function authorOfRollback({ id, turnedBackBy }: RolloutRow): Author {
  return turnedBackBy ?? { ...HUB_AUTHOR, reason: `Rollout ${id} failed` };
}
