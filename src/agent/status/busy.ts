// Whether anything but the agent's own change is disrupting the nodes, or is about to.
import type { Condition } from '../../contract/protocol.ts';
import { OBSERVED } from '../../domain/cluster/refs.ts';
import type { BusyReason } from '../../domain/delivery/busy.ts';
import { someOf } from '../../domain/findings/wording.ts';
import { objectsAt, ownValue, textAt } from '../../domain/json/value.ts';
import type { Read } from '../../domain/kinds/agent-kind.ts';
import { CLUSTER_BUSY } from '../../domain/model/constants.ts';
import { shorten } from '../problem.ts';
import type { OwnRollout } from './own-rollout.ts';
import { conditionOf, type Pool, poolsIn } from './pools.ts';

export interface Busy {
  reason: BusyReason;
  message: string;
  /** How far the pools have got, and since when they have got no further. */
  progress: string;
  since: number;
}

/** A node that never comes back from its reboot degrades nothing. The operator gives a drain one hour. */
const STALLED_MS = 90 * 60_000;

/** `Updating=True` alone proves nothing, as one cordoned node sets it. */
function rollsOutOthers({ name, target, current, isPaused, nodes }: Pool, own: OwnRollout | undefined): boolean {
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

function describeRollout(pools: readonly Pool[]): string {
  const sources = [...new Set(pools.flatMap(({ changedSources }) => changedSources))];
  const what = sources.length > 0 ? `, to MachineConfig ${someOf(sources, 3)}` : '';
  return `MachineConfigPool ${pools.map(({ name }) => name).join(', ')} is rolling out someone else's change${what}`;
}

export function awaitingProxy(ranges: readonly string[]): Busy | undefined {
  const message = `The Proxy's noProxy lacks ${ranges.join(', ')}. The nodes reboot when the network operator adds that, which can take ten hours. Any edit of the Proxy brings it on: oc annotate proxy cluster resync=$(date +%s) --overwrite`;
  return ranges.length > 0 ? { reason: 'AwaitingProxy', message, progress: '', since: 0 } : undefined;
}

export function othersWork(
  read: Read,
  own: OwnRollout | undefined,
  before: Busy | undefined,
  now: number,
): Busy | undefined {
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

export function busyCondition(busy: Busy | undefined): Condition[] {
  return busy ? [{ type: CLUSTER_BUSY, status: 'True', reason: busy.reason, message: busy.message }] : [];
}
