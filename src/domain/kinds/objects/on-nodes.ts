// Puts a change of `objects` through the model of what the nodes get.

import type { Observed } from '../../cluster/document.ts';
import type { Finding } from '../../findings/finding.ts';
import { someOf } from '../../findings/wording.ts';
import { memoised } from '../../json/shared.ts';
import { textAt } from '../../json/value.ts';
import { disruptsNodes, EFFECTS, type Effect, worstEffect } from '../../model/constants.ts';
import type { Impact, ImpactReason } from '../../model/verdict.ts';
import { type NodeChange, type NodeConfigs, nodeChanges, nodeConfigs } from '../../nodes/config.ts';
import type { DisruptionPolicy } from '../../nodes/policy.ts';
import { type ImpactInput, type KindImpact, reason } from '../kind.ts';
import {
  hasReportedPools,
  isWritten,
  nodeEntriesIn,
  nodePoolsIn,
  type ObjectChange,
  objectChanges,
  objectsAfter,
  policyIn,
} from './cluster-objects.ts';
import type { NodeContext } from './declaration.ts';
import { declarationOf } from './known/index.ts';
import { nodeContextOf, reachesNodes } from './render.ts';
import { objectFinding } from './rules.ts';

/** Following the writes one by one compares whole configs, so the work grows with the square of their number. */
const MAX_STEPS = 12;
const UNPAUSED = 'With the pools not paused between the writes, ';

/** Returns what the nodes do between two states, under the policy of a third. A state is the number of changes made. */
type Between = (from: number, to: number, policyAt: number) => NodeChange[];

/** Returns one reason for each object and action, which names all the pools and files concerned. */
function reasonsOfNodes(changes: readonly NodeChange[], policy: DisruptionPolicy, prefix = ''): ImpactReason[] {
  const groups = new Map<string, NodeChange[]>();
  for (const change of changes) {
    const key = `${change.source} ${change.text} ${change.policy === 'cluster'}`;
    groups.set(key, [...(groups.get(key) ?? []), change]);
  }
  const coverable = ({ type, policy: covering }: NodeChange): boolean => type !== 'os' && !covering;
  const canBeSpared =
    policy.isConfigurable && changes.every((each) => each.effect !== 'nodes-reboot' || coverable(each));
  return [...groups.values()].map((group) => {
    const { effect, source, text, policy: covering } = group[0] as NodeChange;
    const [names = [], pools = []] = (['name', 'pool'] as const).map((key) => [
      ...new Set(group.map((each) => each[key])),
    ]);
    const cause = `${someOf(names, 3)} ${names.length > 1 ? 'change' : 'changes'}`;
    const action = `the nodes of ${pools.length > 1 ? 'pools' : 'pool'} ${someOf(pools)} ${text}`;
    const hint =
      canBeSpared && !covering
        ? ' A node disruption policy in MachineConfiguration cluster would spare the reboot.'
        : '';
    const why = covering === 'cluster' ? ", as the cluster's node disruption policy says" : '';
    return reason(effect, source, `${prefix}${cause}, so ${action}${why}.${hint}`);
  });
}

/** All that the model reads of a cluster. A change is worked out once for all the clusters that agree in this. */
interface Nodes extends Pick<ImpactInput, 'running' | 'policy'>, Pick<Observed, 'nodeInputs' | 'mayPausePools'> {
  context: NodeContext;
  isSingleNode: boolean;
  hasReportedPools: boolean;
}

function nodeModel(changes: readonly ObjectChange[], nodes: Nodes): Between {
  const { context, isSingleNode, nodeInputs, running } = nodes;
  const [first, last] = [0, changes.length].map((done) =>
    nodeEntriesIn(objectsAfter(changes, done, nodeInputs), context),
  );
  const entries = [...(first ?? []), ...(last ?? [])];
  const states = new Map<number, { configs: NodeConfigs; policy: DisruptionPolicy }>();
  function stateAt(done: number): { configs: NodeConfigs; policy: DisruptionPolicy } {
    const known = states.get(done);
    if (known) return known;
    const objects = objectsAfter(changes, done, nodeInputs);
    const configs = nodeConfigs(nodeEntriesIn(objects, context), nodePoolsIn(objects, entries, nodes.hasReportedPools));
    const state = { configs, policy: policyIn(objects, running) };
    states.set(done, state);
    return state;
  }
  return (from: number, to: number, policyAt: number): NodeChange[] => {
    const found = nodeChanges(stateAt(from).configs, stateAt(to).configs, stateAt(policyAt).policy);
    return found.map((change): NodeChange => {
      const neverDrains = isSingleNode && change.effect === 'nodes-drain';
      return neverDrains
        ? { ...change, effect: 'pods-restart', text: change.text.replace('drain in turn', 'skip the drain') }
        : change;
    });
  };
}

function countReaching(changes: readonly ObjectChange[], context: NodeContext): number {
  return changes.filter((change) => isWritten(change) && reachesNodes(change.object, context)).length;
}

const rank = (changes: readonly { effect: Effect }[]): number =>
  EFFECTS.indexOf(worstEffect(changes.map(({ effect }) => effect)));

/**
 * Without a pause the operator may render after any write, perhaps before the nodes have a new policy. This finds the
 * intermediate step that disrupts them most.
 */
function worstStep(changes: readonly ObjectChange[], between: Between): NodeChange[] {
  const steps = changes.flatMap((change, i) =>
    isWritten(change) && declarationOf(change.object)?.onNodes?.entries(change.object, {})
      ? [between(i, i + 1, 0), between(0, i + 1, 0), between(i, changes.length, 0)]
      : [],
  );
  return steps.reduce((worst, step) => (rank(step) > rank(worst) ? step : worst), []);
}

export function nodesImpact(
  changes: readonly ObjectChange[],
  { after, live, running, policy }: ImpactInput,
): KindImpact {
  return impactOn(changes, {
    running,
    policy,
    context: nodeContextOf(after.document, live),
    nodeInputs: live?.nodeInputs,
    mayPausePools: live?.mayPausePools,
    hasReportedPools: hasReportedPools(live),
    isSingleNode: [live, after.document].some(
      (source) => textAt(source, 'infrastructure', 'status', 'controlPlaneTopology') === 'SingleReplica',
    ),
  });
}

const impactOn = memoised((changes: readonly ObjectChange[], nodes: Nodes): KindImpact => {
  const { policy, mayPausePools, context } = nodes;
  const between = nodeModel(changes, nodes);
  const whole = between(0, changes.length, changes.length);
  const impact = { reasons: reasonsOfNodes(whole, policy), onPools: whole };
  if (mayPausePools !== false || whole.some(({ effect }) => effect === 'nodes-reboot')) return impact;
  const writes = countReaching(changes, context);
  if (writes < 2) return impact;
  if (writes > MAX_STEPS) {
    const effect = worstEffect(
      changes.filter(isWritten).map(({ object }) => declarationOf(object)?.onNodes?.atWorst ?? 'none'),
    );
    const message = `${UNPAUSED}${writes} objects are too many to follow one by one, so this is the worst that they can do.`;
    return { reasons: [...impact.reasons, reason(effect, 'objects', message)] };
  }
  const worst = worstStep(changes, between);
  if (rank(worst) <= rank(whole)) return impact;
  const unpaused = reasonsOfNodes(worst, { ...policy, isConfigurable: false }, UNPAUSED);
  return { reasons: [...impact.reasons, ...unpaused], onPools: [...whole, ...worst] };
});

/** Warns that the agent may not pause the pools. The warning is never stored, since a new manifest resolves it. */
export function pauseWarnings(step: Pick<ImpactInput, 'before' | 'after' | 'live'>, { reasons }: Impact): Finding[] {
  const { before, after, live } = step;
  if (live?.mayPausePools !== false || !live.pools || after.document.mode === 'observe') return [];
  const ofParts = reasons.some(({ path, effect }) => disruptsNodes(effect) && !path.startsWith('objects'));
  if (countReaching(objectChanges(before, after, live), nodeContextOf(after.document, live)) + Number(ofParts) < 2)
    return [];
  const message =
    'Several objects reach the nodes, and the agent may not pause the pools while it writes them. So the nodes may get several configs in turn, and be disrupted more than once. A new manifest from `fleetconf enroll` allows the pause.';
  return [objectFinding('pool-pause-unavailable', 'objects', message)];
}
