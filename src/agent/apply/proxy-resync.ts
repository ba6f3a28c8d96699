// The cluster's ranges are part of the Proxy's `noProxy`, and a new `noProxy` reboots the nodes. Through 4.22 the network
// operator works it out again only when the Proxy is edited, or after ten hours. So that the reboot comes within the
// change that causes it, the agent edits the Proxy.
import type { Bundle } from '../../contract/protocol.ts';
import { emptyObject, KINDS } from '../../domain/cluster/kinds.ts';
import { OBSERVED } from '../../domain/cluster/refs.ts';
import { textAt } from '../../domain/json/value.ts';
import { type Read, specIn } from '../../domain/kinds/agent-kind.ts';
import { PROXY, rangesNotInProxy } from '../../domain/kinds/proxy/objects.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Snapshot } from '../kube/snapshot.ts';
import { log } from '../log.ts';
import { problemOf, type SyncProblem } from '../problem.ts';

const ANNOTATION = 'fleetconf/resync-for';
/** Not the agent's usual one, whose next apply would take the annotation away again. */
const MANAGER = 'fleetconf-resync';

/** Those that the cluster runs with, and those of the applied revision, which the operator may not have accepted yet. */
export function rangesAwaitingProxy(read: Read, applied: Bundle | undefined): string[] {
  return rangesNotInProxy(read(PROXY), read(OBSERVED.network)?.status, applied && specIn(applied, KINDS.network)?.spec);
}

/** The operator takes the ranges from the Network's status, so an edit before they are there would bring nothing. */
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
