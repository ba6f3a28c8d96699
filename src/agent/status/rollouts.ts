// Tells the agent's own rollouts of the pools from other work on the nodes, such as an upgrade, which makes the cluster
// busy. A pool does not say who changed its config, so the agent goes by time: a config that is rendered soon after its
// write is its own, unless it brings a MachineConfig of someone else's.

import type { Condition } from '../../contract/protocol.ts';
import { OBSERVED } from '../../domain/cluster/refs.ts';
import type { BusyReason } from '../../domain/delivery/conditions.ts';
import { someOf } from '../../domain/findings/wording.ts';
import { objectsAt, ownValue, textAt } from '../../domain/json/value.ts';
import type { Read } from '../../domain/kinds/agent-kind.ts';
import { CLUSTER_BUSY } from '../../domain/model/constants.ts';
import { shorten } from '../diagnostics.ts';
import { conditionOf, type PoolStatus, poolsIn } from './pools.ts';

/** What the agent's last writes have done to the nodes. */
export interface OwnRollout {
  revision: number;
  disrupts: boolean;
  at: number;
  /** The pools that may yet get a new config from these writes, each with its config before them. */
  awaited: Record<string, string>;
  /** By pool, the config that these or earlier writes gave it. */
  configs: Record<string, string>;
  /**
   * The MachineConfigs that these configs added or removed. They are kept here, since no later bundle names a removed
   * one.
   */
  sources: string[];
  /** By pool, how it stood when the count for `revision` began. */
  start: Record<string, Pick<PoolStatus, 'target' | 'current' | 'nodes'>>;
  /** By pool, how many nodes have taken one of those configs since. */
  nodes: Record<string, number>;
}

/** The names of the MachineConfigs that operators generate from other objects, which may be the agent's. */
const GENERATED = /^0[01]-|-generated|^80-ipsec-|^50-(performance|nto)-/;

/** Counts the nodes from now on for `revision`, so that none is counted for two. */
function countingFor(revision: number, pools: readonly PoolStatus[]): Pick<OwnRollout, 'revision' | 'start' | 'nodes'> {
  const start = Object.fromEntries(pools.map(({ name, target, current, nodes }) => [name, { target, current, nodes }]));
  return { revision, start, nodes: {} };
}

export function beginRollout(
  earlier: OwnRollout | undefined,
  pools: readonly PoolStatus[],
  { revision, disrupts, at }: Pick<OwnRollout, 'revision' | 'disrupts' | 'at'>,
): OwnRollout {
  const continues = earlier?.revision === revision;
  const isRolling = pools.some(
    ({ name, target, state }) => state !== 'done' && ownValue(earlier?.configs, name) === target,
  );
  const changing = pools.flatMap(({ changedSources }) => changedSources);
  return {
    ...(continues ? earlier : countingFor(revision, pools)),
    at,
    disrupts: disrupts || Boolean(earlier?.disrupts && (continues || isRolling)),
    awaited: Object.fromEntries(pools.map(({ name, target = '' }) => [name, target])),
    configs: earlier?.configs ?? {},
    sources: earlier?.sources.filter((name) => changing.includes(name)) ?? [],
  };
}

/**
 * How many nodes have updated since `start`. In a return to the earlier config, the nodes that never left it do not
 * count.
 */
function nodesUpdatedSince({ target, nodes }: PoolStatus, start: OwnRollout['start'][string] | undefined): number {
  if (!start) return nodes.updated;
  const { total, updated } = start.nodes;
  return nodes.updated - (target === start.target ? updated : target === start.current ? total - updated : 0);
}

interface Progress {
  appliedRevision: number;
  /** The names of the objects that the agent manages, or has just taken back. */
  managed: readonly string[];
  /** More may still come of the writes, as the pools are paused for them or another operator is at work. */
  isUnfinished: boolean;
  settledBefore: number;
  /** The number of control-plane machines being replaced, which takes no new config. */
  beingReplaced: number;
}

export function followRollout(own: OwnRollout, pools: readonly PoolStatus[], progress: Progress): OwnRollout {
  const { appliedRevision, isUnfinished, settledBefore, beingReplaced } = progress;
  const managed = [...progress.managed, ...own.sources];
  const next = { ...own, awaited: {}, configs: { ...own.configs }, nodes: { ...own.nodes } } as OwnRollout;
  for (const { name, target = '', state, changedSources } of pools) {
    const before = ownValue(own.awaited, name);
    if (before === undefined) continue;
    const isOwn = target !== before && changedSources.every((each) => managed.includes(each) || GENERATED.test(each));
    if (isOwn) {
      next.configs[name] = target;
      next.sources = [...new Set([...next.sources, ...changedSources])];
    }
    if (isUnfinished || (own.at > settledBefore && !(isOwn && state === 'done'))) next.awaited[name] = before;
  }
  for (const pool of pools) {
    const { name, target, isObserved } = pool;
    if (!isObserved || ownValue(next.configs, name) !== target) continue;
    next.nodes[name] = Math.max(ownValue(next.nodes, name) ?? 0, nodesUpdatedSince(pool, ownValue(own.start, name)));
  }
  if (beingReplaced > 0 && ownValue(own.awaited, 'master') !== undefined)
    next.nodes.master = Math.max(next.nodes.master ?? 0, beingReplaced);
  // The nodes that are still to come count for the revision on which the cluster will settle.
  return appliedRevision > own.revision ? { ...next, ...countingFor(appliedRevision, pools) } : next;
}

/** The nodes that were drained or rebooted while the cluster had this revision. */
export function disruptedNodes(own: OwnRollout | undefined, revision: number): number {
  if (own?.revision !== revision || !own.disrupts) return 0;
  return Object.values(own.nodes).reduce((sum, nodes) => sum + nodes, 0);
}

export interface BusyCause {
  reason: BusyReason;
  message: string;
  /** How far the pools have got, and since when they have got no further. */
  progress: string;
  since: number;
}

/** A node that never comes back from its reboot degrades nothing. The operator gives a drain one hour. */
const STALLED_MS = 90 * 60_000;

/**
 * Whether the pool is rolling out someone else's config. `Updating=True` does not tell, as one cordoned node sets it.
 */
function rollsOutOthers({ name, target, current, isPaused, nodes }: PoolStatus, own: OwnRollout | undefined): boolean {
  const isRolling = Boolean(target && current) && target !== current && !isPaused && nodes.total > 0;
  return isRolling && ownValue(own?.configs, name) !== target;
}

function upgradeIn(read: Read): { text: string; isFailing: boolean } | undefined {
  const version = read(OBSERVED.clusterVersion);
  const [latest] = objectsAt(version, 'status', 'history');
  if (conditionOf(version, 'Progressing')?.status !== 'True' || latest?.state === 'Completed') return undefined;
  const release = textAt(version, 'status', 'desired', 'version') ?? 'another release';
  return {
    text: `The cluster is upgrading to ${release}`,
    isFailing: conditionOf(version, 'Failing')?.status === 'True',
  };
}

function describeRollout(pools: readonly PoolStatus[]): string {
  const sources = [...new Set(pools.flatMap(({ changedSources }) => changedSources))];
  const what = sources.length > 0 ? `, to MachineConfig ${someOf(sources, 3)}` : '';
  return `MachineConfigPool ${pools.map(({ name }) => name).join(', ')} is rolling out someone else's change${what}`;
}

export function awaitingProxy(ranges: readonly string[]): BusyCause | undefined {
  const message = `The Proxy's noProxy lacks ${ranges.join(', ')}. The nodes reboot when the network operator adds that, which can take ten hours. Any edit of the Proxy brings it on: oc annotate proxy cluster resync=$(date +%s) --overwrite`;
  return ranges.length > 0 ? { reason: 'AwaitingProxy', message, progress: '', since: 0 } : undefined;
}

export function othersWork(
  read: Read,
  own: OwnRollout | undefined,
  before: BusyCause | undefined,
  now: number,
): BusyCause | undefined {
  const pools = poolsIn(read);
  const [upgrade, others] = [upgradeIn(read), pools.filter((pool) => rollsOutOthers(pool, own))];
  if (!upgrade && others.length === 0) return undefined;
  const progress = String(pools.map(({ target, nodes }) => `${target} ${nodes.updated}`));
  const since = before?.progress === progress ? before.since : now;
  const degraded = pools.find(({ state }) => state === 'degraded');
  const why = [
    degraded && `MachineConfigPool ${degraded.name} is degraded`,
    upgrade?.isFailing && 'ClusterVersion has Failing=True',
    others.length > 0 && now - since >= STALLED_MS && `no node was updated for ${STALLED_MS / 60_000} minutes`,
  ].find(Boolean);
  const message = shorten(`${upgrade?.text ?? describeRollout(others)}${why ? `, and is stuck: ${why}` : ''}.`);
  const [going, stuck] = upgrade
    ? (['Upgrading', 'UpgradeStuck'] as const)
    : (['OtherRollout', 'OtherRolloutStuck'] as const);
  return { reason: why ? stuck : going, message, progress, since };
}

export function busyCondition(busy: BusyCause | undefined): Condition[] {
  return busy ? [{ type: CLUSTER_BUSY, status: 'True', reason: busy.reason, message: busy.message }] : [];
}
