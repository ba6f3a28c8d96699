// Keeps the state's record of what is being done to the nodes, and by whom, up to date.
import { OBSERVED, POOLS } from '../domain/cluster/refs.ts';
import { MACHINE_CONFIG, operatorRef } from '../domain/kinds/agent-registry.ts';
import { PROXY } from '../domain/kinds/proxy/objects.ts';
import { pausedByUs } from './apply/pause.ts';
import { rangesAwaitingProxy } from './apply/proxy-resync.ts';
import type { Context } from './pass.ts';
import { awaitingProxy, othersWork } from './status/busy.ts';
import { machinesBeingReplaced } from './status/control-plane.ts';
import { followRollout } from './status/own-rollout.ts';
import { conditionOf, poolsIn } from './status/pools.ts';

/** The render that follows a new `noProxy` is awaited as if the agent had written just now. */
function awaitRender({ state }: Context, at: number): void {
  const mark = state.marks?.[MACHINE_CONFIG];
  if (!state.own || !mark || Object.keys(state.own.awaited).length === 0) return;
  state.own = { ...state.own, at };
  state.marks = { ...state.marks, [MACHINE_CONFIG]: { ...mark, at } };
}

/** What was last known stands while the cluster cannot be read. */
export function followNodes(context: Context, now: number): void {
  const { snapshot, state, settleMs } = context;
  const read = snapshot.object;
  if (snapshot.problems([POOLS, OBSERVED.clusterVersion, OBSERVED.network, PROXY]).some(({ lasting }) => !lasting))
    return;
  const ranges = rangesAwaitingProxy(read, state.applied);
  const awaitsProxy = ranges.length > 0;
  if (state.busy?.reason === 'AwaitingProxy' && !awaitsProxy) awaitRender(context, now);
  if (state.own) {
    const bundles = [state.applied, state.applied?.restore, state.pending, state.pending?.restore];
    state.own = followRollout(state.own, poolsIn(read), {
      appliedRevision: state.applied?.revision ?? 0,
      managed: bundles.flatMap((each) => each?.objects ?? []).map(({ metadata }) => metadata.name),
      isUnfinished:
        awaitsProxy ||
        pausedByUs(snapshot).length > 0 ||
        conditionOf(read(operatorRef('network')), 'Progressing')?.status === 'True',
      settledBefore: now - settleMs,
      beingReplaced: machinesBeingReplaced(read),
    });
  }
  state.busy = othersWork(read, state.own, state.busy, now) ?? awaitingProxy(ranges);
}
