// Keeps the state's record of what is being done to the nodes, and by whom, up to date.
//
// The Proxy needs special care. The cluster's address ranges are part of its `noProxy`, and a new `noProxy` reboots the
// nodes. Through 4.22 the network operator computes it again only when the Proxy is edited, or after ten hours. So the
// agent edits the Proxy, and the reboot comes within the change that causes it.
import type { Bundle } from '../contract/protocol.ts';
import { emptyObject, KINDS, OBSERVED, POOLS } from '../domain/cluster/refs.ts';
import { textAt } from '../domain/json/value.ts';
import { type Read, specIn } from '../domain/kinds/agent-kind.ts';
import { MACHINE_CONFIG, operatorRef } from '../domain/kinds/agent-registry.ts';
import { PROXY, rangesNotInProxy } from '../domain/kinds/proxy/objects.ts';
import { pausedByUs } from './apply/pause.ts';
import { log, problemOf, type SyncProblem } from './diagnostics.ts';
import type { KubeClient } from './kube/client.ts';
import type { Snapshot } from './kube/snapshot.ts';
import type { PassContext } from './pass.ts';
import { conditionOf, machinesBeingReplaced, poolsIn } from './status/pools.ts';
import { awaitingProxy, followRollout, othersWork } from './status/rollouts.ts';

const ANNOTATION = 'fleetconf/resync-for';
/** The agent's usual field manager would remove the annotation again with its next apply. */
const MANAGER = 'fleetconf-resync';

/**
 * The ranges that `noProxy` lacks, among those in use and those of the applied revision, which the operator may not
 * have accepted yet.
 */
function rangesAwaitingProxy(read: Read, applied: Bundle | undefined): string[] {
  return rangesNotInProxy(read(PROXY), read(OBSERVED.network)?.status, applied && specIn(applied, KINDS.network)?.spec);
}

/** Annotates the Proxy once the new ranges are in the Network's status, which is where the operator reads them. */
export async function resyncProxy(kube: KubeClient, snapshot: Snapshot): Promise<SyncProblem[]> {
  const ranges = rangesNotInProxy(snapshot.object(PROXY), snapshot.object(OBSERVED.network)?.status).join();
  if (!ranges || textAt(snapshot.object(PROXY), 'metadata', 'annotations', ANNOTATION) === ranges) return [];
  const metadata = { name: PROXY.name, annotations: { [ANNOTATION]: ranges } };
  try {
    snapshot.update(PROXY, await kube.apply(PROXY, { ...emptyObject(PROXY), metadata }, { manager: MANAGER }));
    log('info', `Annotated the Proxy, so that the network operator adds ${ranges} to its noProxy`);
    return [];
  } catch (error) {
    return [problemOf(error, 'patch', PROXY)];
  }
}

/**
 * A new `noProxy` makes the machine-config operator render a new config. This awaits that as if the agent had just
 * written.
 */
function awaitRender({ state }: PassContext, at: number): void {
  const mark = state.marks?.[MACHINE_CONFIG];
  if (!state.own || !mark || Object.keys(state.own.awaited).length === 0) return;
  state.own = { ...state.own, at };
  state.marks = { ...state.marks, [MACHINE_CONFIG]: { ...mark, at } };
}

/** Updates `state.own` and `state.busy`. Both stay as they are while the cluster cannot be read. */
export function followNodes(context: PassContext, now: number): void {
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
