// The cluster's ranges are part of the Proxy's `noProxy`, and a new `noProxy` reboots the nodes. Through 4.22 the network
// operator works it out again only when the Proxy is edited, or after ten hours. So that the reboot comes within the
// change that causes it, the agent edits the Proxy.
import { emptyObject } from '../../domain/cluster/kinds.ts';
import { OBSERVED } from '../../domain/cluster/refs.ts';
import { objectsAt, textAt, textsAt } from '../../domain/json/value.ts';
import type { Read } from '../../domain/kinds/agent-kind.ts';
import { PROXY } from '../../domain/kinds/proxy/objects.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Snapshot } from '../kube/snapshot.ts';
import { log } from '../log.ts';
import { problemOf, type SyncProblem } from '../problem.ts';

const ANNOTATION = 'fleetconf/resync-for';
/** Not the agent's usual one, whose next apply would take the annotation away again. */
const MANAGER = 'fleetconf-resync';

/** Of the ranges in this section of the cluster Network. The operator takes them from its `status`. */
export function rangesNotInProxy(read: Read, section: 'spec' | 'status'): string[] {
  const entries = textAt(read(PROXY), 'status', 'noProxy')?.split(',') ?? [];
  // The operator always adds this one, unless there is no proxy or `noProxy` is `*`.
  if (!entries.includes('.cluster.local')) return [];
  const network = read(OBSERVED.network);
  const pods = objectsAt(network, section, 'clusterNetwork').flatMap((entry) => textAt(entry, 'cidr') ?? []);
  return [...pods, ...textsAt(network, section, 'serviceNetwork')].filter((range) => !entries.includes(range));
}

export async function resyncProxy(kube: KubeClient, snapshot: Snapshot): Promise<SyncProblem[]> {
  const ranges = rangesNotInProxy(snapshot.object, 'status').join();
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
