import type { KubeObject } from '../domain/cluster/document.ts';
import { allOf, type Ref } from '../domain/cluster/kinds.ts';
import { POOLS } from '../domain/cluster/refs.ts';
import { AGENT_KINDS, ALWAYS_READ } from '../domain/kinds/agent-registry.ts';
import { handlingFor } from '../domain/kinds/handling.ts';
import { NODE_INPUTS } from '../domain/nodes/inputs.ts';
import { leavingObjects, objectsOf } from './apply/plan.ts';
import { type HostReader, NO_HOSTS } from './hosts.ts';
import type { Snapshot } from './kube/snapshot.ts';
import type { SyncProblem } from './problem.ts';
import type { State } from './state.ts';
import { operatorsOf } from './status/operators.ts';

/** The objects that a pass may write or take back. */
export function managedIn({ applied, pending, originals }: State): { ref: Ref; object: KubeObject }[] {
  const all = [objectsOf(pending), leavingObjects(pending, originals), objectsOf(applied)];
  return all.flatMap((objects) => [...objects.values()]);
}

/** Reads all that a pass needs. Gives the failures that no managed object's step will report. */
export async function readCluster(snapshot: Snapshot, state: State, hosts: HostReader): Promise<SyncProblem[]> {
  const { applied, pending } = state;
  const managed = managedIn(state);
  const handling = [pending, pending?.restore, applied].flatMap((one) => one?.handling ?? []);
  const operators = operatorsOf(pending, applied);
  await snapshot.read(ALWAYS_READ);
  await snapshot.readAnyKind(managed.filter(({ object }) => handlingFor(handling, object)).map(({ ref }) => ref));
  const nodeStates = handling.flatMap(({ settles }) => (settles?.each ? allOf(settles.each) : []));
  await snapshot.readAnyKind(nodeStates);
  await snapshot.read([POOLS, ...NODE_INPUTS, ...operators, ...managed.map(({ ref }) => ref)]);
  const referenced = AGENT_KINDS.flatMap((kind) => kind.referenced?.(snapshot.object) ?? []);
  await snapshot.read([...referenced, ...AGENT_KINDS.flatMap((kind) => kind.consulted?.(snapshot.object) ?? [])]);
  const hasPolicies = managed.some(({ object }) => handlingFor(handling, object)?.enactedOnHosts);
  // After the policies, so that a node's state is never older than the policy that the pass has seen.
  const problem = snapshot.unreachable;
  snapshot.hosts = problem ? { ...NO_HOSTS, problem } : await hosts.read(hasPolicies);
  // Adoption needs the referenced objects; a document that leaves them unmanaged does not.
  const observes = (pending ?? applied)?.mode === 'observe';
  return [
    ...new Set(
      snapshot.problems([...ALWAYS_READ, ...operators, POOLS, ...nodeStates, ...(observes ? referenced : [])]),
    ),
  ];
}
