// Moves one batch of a rollout's clusters forward or back, through the write path.
import { nextLookAt } from '../../domain/delivery/clock.ts';
import { Gate } from '../../domain/delivery/gate.ts';
import { failed, judge, waitBeforeMove } from '../../domain/delivery/judge.ts';
import { type Batch, type Decision, decide } from '../../domain/delivery/rollout.ts';
import type { Member, PacedRollout, Wait } from '../../domain/delivery/state.ts';
import type { Tally } from '../../domain/delivery/summary.ts';
import { explain } from '../../domain/findings/finding.ts';
import { sameJson } from '../../domain/json/value.ts';
import { type Author, provenanceOf } from '../../domain/model/provenance.ts';
import type { Catalog } from '../../domain/profiles/catalog.ts';
import { lockClusters } from '../../store/clusters.ts';
import { findBatch, loadTally } from '../../store/member-summary.ts';
import { findMembers, listLooks, restartWaits, saveProgress } from '../../store/members.ts';
import { saveSilenceCheck, updateRollout } from '../../store/rollouts.ts';
import { withSavepoint } from '../../store/statements.ts';
import type { Db } from '../../store/store.ts';
import type { RolloutRow } from '../../store/tables/rollouts.ts';
import { HUB_AUTHOR } from '../audit/audit.ts';
import { writeClusters } from '../changes/clusters.ts';
import { requestsThatFit } from '../changes/fit.ts';
import { changeRollout } from '../changes/rollouts.ts';
import { Admissions, loadLimits } from '../changes/serve.ts';
import type { Hub } from '../core/hub.ts';
import type { StepOutcome } from './unserved-step.ts';

export interface RolloutStep {
  hub: Hub;
  tx: Db;
  rollout: RolloutRow & PacedRollout;
  catalog: Catalog;
  gate: Gate;
}

const JUDGED_PER_STEP = 1000;

export function isMoving(row: RolloutRow | undefined): row is RolloutRow & PacedRollout {
  return Boolean(row?.policy && (row.state === 'running' || row.state === 'rolling-back'));
}

/** What the rollout does next. It stores nothing, so a reader asks the same. */
export async function loadDecision(
  db: Db,
  rollout: RolloutRow & PacedRollout,
  given: Gate,
  purpose: 'step' | 'reader' = 'reader',
): Promise<{ tally: Tally; gate: Gate; decision: Decision }> {
  const { rules, heardSince, now } = given;
  const tally = await loadTally(db, rollout, rules.policies, heardSince, purpose);
  const awaitsLimit = tally.groups.some(({ wait }) => wait?.limit !== undefined);
  const gate = awaitsLimit ? new Gate(rules, await loadLimits(db, rules), new Date(now)) : given;
  return { tally, gate, decision: decide(rollout, tally, gate) };
}

/** False if another step must follow before anything is decided. */
async function judgeDueMembers({ tx, rollout, gate }: RolloutStep): Promise<boolean> {
  const names = (await listLooks(tx, rollout.id, JUDGED_PER_STEP, gate.now)).map(({ cluster }) => cluster);
  if (names.length === 0) return true;
  const rows = new Map((await lockClusters(tx, names)).map((row) => [row.name, row]));
  const due = await findMembers(tx, rollout.id, names);
  const judged = due.flatMap((member) => {
    const row = rows.get(member.cluster);
    return row ? judge(member, row, rollout, gate) : [];
  });
  await saveProgress(tx, judged);
  // The last check for silence knows nothing of a member that passes one of its waves only now.
  const hadPassed = new Set(due.filter(({ state }) => state === 'passed').map(({ cluster }) => cluster));
  const checked = rollout.silenceCheck?.wave ?? 0;
  if (judged.some(({ cluster, state, wave }) => state === 'passed' && wave < checked && !hadPassed.has(cluster))) {
    await saveSilenceCheck(tx, rollout.id, null);
    return false;
  }
  return names.length < JUDGED_PER_STEP;
}

export async function stepRollout(step: RolloutStep, mayComplete: boolean): Promise<StepOutcome | 'completes'> {
  const { tx, rollout } = step;
  if (rollout.hasStaleWaits) {
    await restartWaits(tx, { rolloutId: rollout.id });
    await updateRollout(tx, rollout.id, { hasStaleWaits: false });
  }
  if (!(await judgeDueMembers(step))) return { hasMore: true };
  const { tally, decision } = await loadDecision(tx, rollout, step.gate, 'step');
  const { change = {}, batch, isStuck } = decision;
  // One that is stuck takes few steps, and its check may name the whole fleet.
  if (tally.silenceCheck !== rollout.silenceCheck && !isStuck)
    await saveSilenceCheck(tx, rollout.id, tally.silenceCheck);
  if (change.state === 'completed' && !mayComplete) return 'completes';
  const turnsBack = change.state === 'rolling-back';
  await changeRollout(tx, rollout, turnsBack ? { ...change, hasStaleWaits: true } : change, hubFor(rollout));
  if (change.state) return { hasMore: turnsBack };
  const hasMore = batch ? await moveClusters(step, batch) : false;
  const [next] = await listLooks(tx, rollout.id, 1);
  return { hasMore, wakeAt: next?.lookAt ?? null };
}

/** The batch's members with their clusters locked, less those that a write has changed since they were chosen. */
async function lockBatch({ tx, rollout, gate }: RolloutStep, batch: Batch): Promise<[Member, Wait | undefined][]> {
  const chosen = await findBatch(tx, rollout, batch);
  const names = chosen.map(({ cluster }) => cluster);
  const rows = new Map((await lockClusters(tx, names)).map((row) => [row.name, row]));
  const current = new Map((await findMembers(tx, rollout.id, names)).map((member) => [member.cluster, member]));
  return chosen.flatMap((member) => {
    const row = rows.get(member.cluster);
    return row && sameJson(member, current.get(member.cluster)) ? [[member, waitBeforeMove(rollout, row, gate)]] : [];
  });
}

/** A move is served here, or only the reason for waiting is stored. False if that changed nothing. */
export async function moveClusters(step: RolloutStep, batch: Batch): Promise<boolean> {
  const { hub, tx, rollout, catalog } = step;
  const isBack = rollout.state === 'rolling-back';
  const members = await lockBatch(step, batch);
  const due = members
    .filter(([, wait]) => !wait)
    .map(([{ cluster, wave }]) => ({
      name: cluster,
      author: isBack ? authorOfReturn(rollout) : authorOfWave(rollout, wave),
      urgent: rollout.urgent,
      move: rollout.id,
    }));
  // The others stay as they are, so the next step decides on them again.
  const requests = await requestsThatFit(tx, due, catalog);
  const options = { catalog, admissions: new Admissions(hub, tx), places: batch.places };
  const {
    planned,
    refused,
    failed: errors,
    committed,
  } = await withSavepoint(
    tx,
    () => writeClusters(hub, tx, requests, options),
    (outcome) => !isBack || outcome.refused.size === 0,
  );
  for (const error of errors.values()) throw error;
  const [unsafe] = isBack ? refused : [];
  if (unsafe) {
    const reason = `${rollout.reason}. The way back is unsafe for ${unsafe[0]}. ${explain(unsafe[1])}`;
    await changeRollout(tx, rollout, { state: 'paused', reason }, hubFor(rollout));
    return true;
  }

  const unmoved = members.flatMap(([member, before]) => {
    const [refusal, wait] = [refused.get(member.cluster), before ?? planned.get(member.cluster)?.wait];
    if (refusal) return failed(member, `It refuses the change. ${explain(refusal)}`);
    return wait && !sameJson(wait, member.wait) ? { ...member, wait, lookAt: nextLookAt(wait) ?? null } : [];
  });
  await saveProgress(tx, unmoved);
  return committed.length + unmoved.length > 0;
}

/** For the hub's decisions about a rollout, which name the change that they concern. */
export function hubFor({ author }: RolloutRow): Author {
  return author ? { ...HUB_AUTHOR, provenance: author.provenance } : HUB_AUTHOR;
}

export function authorOfWave({ author, approvals }: RolloutRow, wave: number): Author {
  if (!author) return HUB_AUTHOR;
  const provenance = provenanceOf(author);
  const ofWave = approvals.given.filter((approval) => approval.wave === wave).map(({ by }) => by);
  return { ...author, provenance: { ...provenance, approvers: [...new Set([...provenance.approvers, ...ofWave])] } };
}

/** The way back is not what the rollout's author asked for. */
export function authorOfReturn({ id, turnedBackBy }: RolloutRow): Author {
  return turnedBackBy ?? { ...HUB_AUTHOR, reason: `Rollout ${id} failed` };
}
