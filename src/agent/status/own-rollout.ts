// Which of the pools' rollouts are the agent's own. A pool does not say who changed its config, so the agent goes by time:
// a config that is rendered soon after its write is its own, unless that brings a MachineConfig of someone else's.
import { ownValue } from '../../domain/json/value.ts';
import type { Pool } from './pools.ts';

/** What followed from the agent's last writes for the nodes. */
export interface OwnRollout {
  revision: number;
  disrupts: boolean;
  at: number;
  /** By pool that may yet get a config from these writes: the one that it had before them. */
  awaited: Record<string, string>;
  /** By pool, the config that these or earlier writes gave it. */
  configs: Record<string, string>;
  /** The MachineConfigs that came or went with those configs. One that has gone is in no later bundle. */
  sources: string[];
  /** By pool, how it stood when the count for `revision` began. */
  start: Record<string, Pick<Pool, 'target' | 'current' | 'nodes'>>;
  /** By pool, how many nodes have taken one of those configs since. */
  nodes: Record<string, number>;
}

/** Operators make these from other objects, which may be the agent's. */
const GENERATED = /^0[01]-|-generated|^80-ipsec-|^50-(performance|nto)-/;

/** Counts the nodes from now on for `revision`, so that none is counted for two. */
function countingFor(revision: number, pools: readonly Pool[]): Pick<OwnRollout, 'revision' | 'start' | 'nodes'> {
  const start = Object.fromEntries(pools.map(({ name, target, current, nodes }) => [name, { target, current, nodes }]));
  return { revision, start, nodes: {} };
}

export function beginRollout(
  earlier: OwnRollout | undefined,
  pools: readonly Pool[],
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

/** On the way back from a config, the nodes that never got it have nothing to do. */
function nodesMoved({ target, nodes }: Pool, start: OwnRollout['start'][string] | undefined): number {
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
  /** Control-plane machines, which are replaced without any new config. */
  beingReplaced: number;
}

export function followRollout(own: OwnRollout, pools: readonly Pool[], progress: Progress): OwnRollout {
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
  for (const pool of pools.filter(
    ({ name, target, isObserved }) => isObserved && ownValue(next.configs, name) === target,
  ))
    next.nodes[pool.name] = Math.max(
      ownValue(next.nodes, pool.name) ?? 0,
      nodesMoved(pool, ownValue(own.start, pool.name)),
    );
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
