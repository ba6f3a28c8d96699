// Moves one batch of a rollout's clusters forward or back, through the write path.

import { nextLookAt } from '../../domain/delivery/clock-wait.ts';
import type { Gate } from '../../domain/delivery/gate.ts';
import { failed, waitBeforeMove } from '../../domain/delivery/judge.ts';
import type { Batch } from '../../domain/delivery/rollout.ts';
import type { Member, PacedRollout, Wait } from '../../domain/delivery/state.ts';
import { explain } from '../../domain/findings/finding.ts';
import { sameJson } from '../../domain/json/value.ts';
import type { Catalog } from '../../domain/profiles/catalog.ts';
import { withSavepoint } from '../../store/bulk.ts';
import { lockClusters } from '../../store/clusters.ts';
import { findMembers, saveProgress } from '../../store/members.ts';
import type { Db } from '../../store/store.ts';
import type { RolloutRow } from '../../store/tables/rollouts.ts';
import { findBatch } from '../../store/tally.ts';
import { writeClusters } from '../changes/clusters.ts';
import { requestsThatFit } from '../changes/fit.ts';
import { changeRollout } from '../changes/rollouts.ts';
import { Admissions } from '../changes/serve.ts';
import type { Hub } from '../core/hub.ts';
import { authorOfReturn, authorOfWave, hubFor } from './authors.ts';

export interface RolloutStep {
  hub: Hub;
  tx: Db;
  rollout: RolloutRow & PacedRollout;
  catalog: Catalog;
  gate: Gate;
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
