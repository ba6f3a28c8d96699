// What a pass reads before it plans: the cluster's objects, the agent's grants, and whether it is suspended.

import type { Condition } from '../contract/protocol.ts';
import type { KubeObject } from '../domain/cluster/document.ts';
import { allOf, KINDS, POOLS, type Ref, SUSPENSION } from '../domain/cluster/refs.ts';
import { textAt } from '../domain/json/value.ts';
import type { Cause } from '../domain/kinds/agent-kind.ts';
import { AGENT_KINDS, ALWAYS_READ, refOf } from '../domain/kinds/agent-registry.ts';
import type { Managed } from '../domain/kinds/bundle.ts';
import { handlingFor } from '../domain/kinds/handling.ts';
import { NODE_INPUTS } from '../domain/nodes/policy.ts';
import { leavingObjects, objectsOf } from './apply/plan.ts';
import { type SyncProblem, shorten } from './diagnostics.ts';
import type { KubeClient } from './kube/client.ts';
import type { Grants } from './kube/grants.ts';
import { type HostReader, NO_HOSTS } from './kube/hosts.ts';
import { type Reference, referenceId, type Snapshot } from './kube/snapshot.ts';
import { newestIn, type State } from './state.ts';
import { operatorsOf } from './status/operators.ts';

/** The objects that a pass may write or take back. */
function managedIn({ applied, pending, originals }: State): { ref: Ref; object: KubeObject }[] {
  const all = [objectsOf(pending), leavingObjects(pending, originals), objectsOf(applied)];
  return all.flatMap((objects) => [...objects.values()]);
}

/**
 * Fills the snapshot. Returns the failed reads of objects that the bundle does not manage, since no step reports those.
 */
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
  // The hosts are read after the NMState policies, so that a node's state is never older than the policy that the pass
  // has seen.
  const problem = snapshot.unreachable;
  snapshot.hosts = problem ? { ...NO_HOSTS, problem } : await hosts.read(hasPolicies);
  // Adoption needs the referenced objects; a document that leaves them unmanaged does not.
  const observes = newestIn(state)?.mode === 'observe';
  const required = [...ALWAYS_READ, ...operators, POOLS, ...nodeStates, ...(observes ? referenced : [])];
  return [...new Set(snapshot.problems(required))];
}

const KIND_OF = { Secret: KINDS.secret, ConfigMap: KINDS.configMap, Namespace: KINDS.namespace };

/** The Secrets and ConfigMaps that the bundle's objects refer to, and the namespaces of the objects to be created. */
function referencesIn(bundle: Managed | undefined, snapshot: Snapshot): Reference[] {
  return (bundle?.objects ?? []).flatMap((object): Reference[] => {
    const [handling, name] = [handlingFor(bundle?.handling, object), object.metadata.namespace];
    const home: Reference[] = handling && name && !snapshot.object(refOf(object)) ? [{ kind: 'Namespace', name }] : [];
    return [...home, ...(handling?.references ?? [])];
  });
}

/**
 * Reviews the agent's grants, and then notes in the snapshot which references the cluster lacks. It looks only where
 * RBAC allows, so an object that the agent cannot see is never reported as missing.
 */
export async function readReferences(
  kube: KubeClient,
  snapshot: Snapshot,
  state: State,
  grants: Grants,
): Promise<void> {
  const references = referencesIn(newestIn(state), snapshot);
  const grantedByName = managedIn(state).flatMap(({ ref }) => (ref.grantedByKind ? [] : ref));
  const namespaces = [...grantedByName, ...references].flatMap(({ namespace }) => namespace ?? []);
  if (!snapshot.unreachable) await grants.read(namespaces);
  for (const [id, { kind, ...named }] of new Map(references.map((each) => [referenceId(each), each]))) {
    const ref: Ref = { kind: KIND_OF[kind], ...named };
    if (grants.may('get', ref) && !(await kube.exists(ref).catch(() => true))) snapshot.missing.push(id);
  }
}

export interface Suspension {
  /** Why no config may be written, if none may. */
  hold?: Cause;
  /** Present while the cluster is known to be suspended. */
  condition?: Condition;
  problems: SyncProblem[];
}

/**
 * Call this after reading the managed objects. A person suspends the agent and then makes a fix, so in this order the
 * agent never sees the fix without the suspension.
 */
export async function readSuspension(snapshot: Snapshot, before: Suspension): Promise<Suspension> {
  await snapshot.read([SUSPENSION]);
  const [problem] = snapshot.problems([SUSPENSION]);
  if (problem) {
    const hold = before.hold ?? { reason: 'Retrying', message: problem.message };
    return { hold, condition: before.condition, problems: [problem] };
  }
  const configMap = snapshot.object(SUSPENSION);
  if (!configMap) return { problems: [] };
  const condition: Condition = {
    type: 'Suspended',
    status: 'True',
    reason: 'SuspendedInCluster',
    message: shorten(textAt(configMap, 'data', 'reason')?.trim() || 'No reason was given.'),
    lastTransitionTime: textAt(configMap, 'metadata', 'creationTimestamp'),
  };
  const hold = { reason: 'Suspended', message: `Nothing is written until ConfigMap ${SUSPENSION.name} is deleted.` };
  return { hold, condition, problems: [] };
}
