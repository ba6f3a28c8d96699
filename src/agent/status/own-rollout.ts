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
  /** By pool that got a config from these writes, its number of nodes. */
  nodes: Record<string, number>;
}

/** Operators make these from other objects, which may be the agent's. */
const GENERATED = /^0[01]-|-generated|^80-ipsec-|^50-(performance|nto)-/;

export function beginRollout(
  earlier: OwnRollout | undefined,
  pools: readonly Pool[],
  write: Pick<OwnRollout, 'revision' | 'disrupts' | 'at'>,
): OwnRollout {
  const continued = earlier?.revision === write.revision ? earlier : undefined;
  return {
    ...write,
    disrupts: write.disrupts || Boolean(continued?.disrupts),
    awaited: Object.fromEntries(pools.map(({ name, target = '' }) => [name, target])),
    configs: earlier?.configs ?? {},
    sources: earlier?.sources.filter((name) => pools.some(({ changedSources }) => changedSources.includes(name))) ?? [],
    nodes: continued?.nodes ?? {},
  };
}

interface Progress {
  /** The names of the objects that the agent manages, or has just taken back. */
  managed: readonly string[];
  /** More may still come of the writes, as the pools are paused for them or another operator is at work. */
  isUnfinished: boolean;
  settledBefore: number;
  /** Control-plane machines, which are replaced without any new config. */
  beingReplaced: number;
}

export function followRollout(own: OwnRollout, pools: readonly Pool[], progress: Progress): OwnRollout {
  const { isUnfinished, settledBefore, beingReplaced } = progress;
  const managed = [...progress.managed, ...own.sources];
  const next = { ...own, awaited: {}, configs: { ...own.configs }, nodes: { ...own.nodes } } as OwnRollout;
  for (const { name, target = '', state, changedSources, nodes } of pools) {
    const before = ownValue(own.awaited, name);
    if (before === undefined) continue;
    const isOwn = target !== before && changedSources.every((each) => managed.includes(each) || GENERATED.test(each));
    if (isOwn) {
      next.configs[name] = target;
      next.nodes[name] = nodes.total;
      next.sources = [...new Set([...next.sources, ...changedSources])];
    }
    if (isUnfinished || (own.at > settledBefore && !(isOwn && state === 'done'))) next.awaited[name] = before;
  }
  if (beingReplaced > 0 && ownValue(own.awaited, 'master') !== undefined)
    next.nodes.master = Math.max(next.nodes.master ?? 0, beingReplaced);
  return next;
}

/** The nodes of the pools that a revision has drained or rebooted. */
export function disruptedNodes(own: OwnRollout | undefined, revision: number): number {
  if (own?.revision !== revision || !own.disrupts) return 0;
  return Object.values(own.nodes).reduce((sum, nodes) => sum + nodes, 0);
}
