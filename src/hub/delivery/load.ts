import type { Fleet } from '../../domain/delivery/state.ts';
import { secondsAfter } from '../../domain/delivery/time.ts';
import { doubtsOf, heartbeat } from '../../domain/delivery/uptime.ts';
import { selectionOf } from '../../domain/policies/selection.ts';
import { findDisruptedClusters, findHeldClusters, findUptime } from '../../store/delivery.ts';
import { listPolicies } from '../../store/policies.ts';
import { listRollouts } from '../../store/rollouts.ts';
import { findMembersWithClusters, type StepBounds } from '../../store/step-members.ts';
import type { Db } from '../../store/store.ts';
import type { RolloutRow } from '../../store/tables/rollouts.ts';
import { HELD } from '../../store/wakeups.ts';
import type { Hub } from '../core/hub.ts';

export interface LoadedFleet {
  fleet: Fleet;
  row?: RolloutRow;
}

type Rules = Omit<Fleet, 'clusters' | 'rollouts'>;

function boundsOf({ policies, uptime, silentAfterSeconds }: Rules, now: Date): StepBounds {
  const time = now.toISOString();
  const doubts = doubtsOf(uptime && heartbeat(uptime, now, 0), time).map(({ since }) => since);
  return {
    heardSince: secondsAfter(time, -silentAfterSeconds),
    reportedSince: doubts.sort().at(-1) ?? null,
    guards: policies.filter(({ approvals }) => approvals).map(selectionOf),
  };
}

/**
 * The part of the fleet that decides on the held clusters, or on one rollout. With `stepAt`, it has only those of the
 * rollout's members that `deliver` needs at that time.
 */
export async function loadFleet(hub: Hub, db: Db, subject: string, stepAt?: Date): Promise<LoadedFleet> {
  const isRollout = subject !== HELD;
  const [[row], policies, uptime] = await Promise.all([
    isRollout ? listRollouts(db, { id: subject, limit: 1 }) : [],
    listPolicies(db),
    findUptime(db),
  ]);
  const rules = { policies, uptime, silentAfterSeconds: hub.settings.silentAfterSeconds };
  const found = isRollout ? await findMembersWithClusters(db, subject, stepAt && boundsOf(rules, stepAt)) : [];
  const own = isRollout ? found.map(({ cluster }) => cluster) : await findHeldClusters(db);
  const names = new Set(own.map(({ name }) => name));
  const others = policies.length > 0 ? (await findDisruptedClusters(db)).filter(({ name }) => !names.has(name)) : [];
  const members = found.map(({ member }) => member);
  const rollouts = row?.policy ? [{ rollout: { ...row, policy: row.policy }, members }] : [];
  return { fleet: { ...rules, clusters: [...own, ...others], rollouts }, row };
}
