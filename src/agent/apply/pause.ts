// A revision should give the nodes a single new config. The machine-config operator renders after every write, so
// several writes could drain or reboot the nodes twice. The agent therefore pauses the pools until all are written and
// rendered.
//
// The pause is applied under a field manager of its own. Lifting it only gives that manager's fields up, so the API
// server keeps a pause that anyone else has set too.

import type { Condition } from '../../contract/protocol.ts';
import type { KubeObject } from '../../domain/cluster/document.ts';
import { emptyObject, POOLS } from '../../domain/cluster/refs.ts';
import { objectsAt, textAt, valueAt } from '../../domain/json/value.ts';
import { MACHINE_CONFIG } from '../../domain/kinds/agent-registry.ts';
import { PAUSE_ANNOTATION } from '../../domain/kinds/handling.ts';
import { POOLS_PAUSED } from '../../domain/model/constants.ts';
import { log, problemOf, type SyncProblem } from '../diagnostics.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Snapshot } from '../kube/snapshot.ts';
import { poolsIn } from '../status/pools.ts';
import type { ApplyStep } from './step.ts';

const PAUSE_MANAGER = 'fleetconf-pause';
/** The operator waits 5 s before it renders, and a mirror set or a KubeletConfig takes one step more. */
const QUIET_MS = 15_000;

/** What was written under a pause. Times are in milliseconds. */
export interface PausedWrites {
  at: number;
  /** The writes reach the machine-config operator only through other operators, which take their time. */
  areIndirect: boolean;
  /** The pools' rendered configs, and when they were last seen to change. */
  targets: string;
  renderedAt?: number;
}

const itemsOf = (snapshot: Snapshot): KubeObject[] => objectsAt(snapshot.object(POOLS), 'items') as KubeObject[];
const sinceOf = (pool: KubeObject): string | undefined => textAt(pool, 'metadata', 'annotations', PAUSE_ANNOTATION);
const isPaused = (pool: KubeObject): boolean => valueAt(pool, ['spec', 'paused']) === true;
const targetsOf = (snapshot: Snapshot): string => String(poolsIn(snapshot.object).map(({ target }) => target));

export const pausedByUs = (snapshot: Snapshot): KubeObject[] => itemsOf(snapshot).filter(sinceOf);
export const pausedByOthers = (snapshot: Snapshot): string[] =>
  itemsOf(snapshot).flatMap((pool) => (isPaused(pool) && !sinceOf(pool) ? pool.metadata.name : []));
export const unpausedPools = (snapshot: Snapshot): KubeObject[] => itemsOf(snapshot).filter((pool) => !isPaused(pool));

/**
 * Pauses the pools or, without `since`, lifts the pause. Pausing fails if a pool has changed since it was read, as
 * someone else may have paused it.
 */
async function applyPause(
  kube: KubeClient,
  snapshot: Snapshot,
  pools: KubeObject[],
  since?: string,
): Promise<SyncProblem[]> {
  for (const pool of pools) {
    const { name, uid, resourceVersion } = pool.metadata;
    const ref = { ...POOLS, name };
    const fields = since
      ? { metadata: { name, resourceVersion, annotations: { [PAUSE_ANNOTATION]: since } }, spec: { paused: true } }
      : { metadata: { name, uid } };
    try {
      const result = await kube.apply(ref, { ...emptyObject(ref), ...fields }, { manager: PAUSE_MANAGER });
      const items = itemsOf(snapshot).map((each) => (each.metadata.name === name ? result : each));
      snapshot.update(POOLS, { ...(snapshot.object(POOLS) as KubeObject), items });
      log('info', `${since ? 'Paused' : 'Lifted its pause of'} MachineConfigPool ${name}`);
    } catch (error) {
      return [problemOf(error, 'patch', ref)];
    }
  }
  return [];
}

/** Skips the pools that are paused already, since those are someone else's to unpause. */
export function pausePools(kube: KubeClient, snapshot: Snapshot): Promise<SyncProblem[]> {
  return applyPause(kube, snapshot, unpausedPools(snapshot), new Date().toISOString());
}

export function liftPause(kube: KubeClient, snapshot: Snapshot): Promise<SyncProblem[]> {
  return applyPause(kube, snapshot, pausedByUs(snapshot));
}

export function notePausedWrites(
  snapshot: Snapshot,
  steps: readonly ApplyStep[],
  earlier: PausedWrites | undefined,
  at: number,
): PausedWrites {
  const isDirect = ({ rule }: ApplyStep): boolean => Boolean(rule.handling) && rule.operators.includes(MACHINE_CONFIG);
  return { at, areIndirect: Boolean(earlier?.areIndirect) || !steps.every(isDirect), targets: targetsOf(snapshot) };
}

/**
 * No condition says that rendering is complete, so this returns undefined once the pools' targets have stopped
 * changing.
 */
export function stillRendering(
  writes: PausedWrites,
  snapshot: Snapshot,
  settleMs: number,
  now: number,
): PausedWrites | undefined {
  const targets = targetsOf(snapshot);
  const renderedAt = targets === writes.targets ? writes.renderedAt : now;
  const isQuiet = renderedAt === undefined || now - renderedAt >= Math.min(QUIET_MS, settleMs);
  const hadTime = now - writes.at >= settleMs || (renderedAt !== undefined && !writes.areIndirect);
  return isQuiet && hadTime ? undefined : { ...writes, targets, renderedAt };
}

/** This condition lets the hub raise an alert if the agent falls silent before it has lifted its pause. */
export function pauseCondition(snapshot: Snapshot): Condition[] {
  // A pool keeps the mark when someone unpauses it by hand.
  const pools = pausedByUs(snapshot).filter(isPaused);
  if (pools.length === 0) return [];
  const names = pools.map(({ metadata }) => metadata.name).join(', ');
  const message = `The agent has paused the pools ${names} until the whole change is written and rendered.`;
  return [{ type: POOLS_PAUSED, status: 'True', reason: 'WritingOneConfig', message }];
}
