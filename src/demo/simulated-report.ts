// What a simulated agent reports of its made-up cluster.
import type { Bundle, Condition, ObjectReport, StatusReport } from '../client/index.ts';
import type { Permit } from '../contract/index.ts';
import type { KubeObject, Observed } from '../domain/cluster/document.ts';
import { isOfKind, KINDS } from '../domain/cluster/kinds.ts';
import { identityOf } from '../domain/cluster/object-list.ts';
import { objectAt, present, sameJson } from '../domain/json/value.ts';
import type { Cause } from '../domain/kinds/agent-kind.ts';
import { ANY_NAME_GRANT, kindGrant, readGrant } from '../domain/kinds/grants.ts';
import { isListed, objectDigest } from '../domain/kinds/handling.ts';
import { CLUSTER_BUSY } from '../domain/model/constants.ts';
import type { Behaviour, DemoCluster } from './fleet.ts';
import { hostsOf } from './simulated-hosts.ts';

export const NODES = 6;

/** All that a simulated cluster consists of. */
export interface Simulation {
  /** The last bundle that was applied or, in observe mode, compared. */
  applied: Bundle;
  appliedAt?: string;
  /** Those of the last bundle that was enforced. */
  objects: KubeObject[];
  /** The revision that cut the cluster off, so that the agent went back. */
  reverted?: number;
  /** Why the cluster is not done with its newest revision. */
  progressing?: Cause;
  busy?: Cause;
  /** How many nodes have the applied revision, if that disrupts them. */
  disrupted?: number;
  permit: Permit;
}

const AGENT = { version: 'simulated', features: [kindGrant('*'), readGrant('*'), ANY_NAME_GRANT] };

const REVERTED: Cause = {
  reason: 'RevertedCutOff',
  message: 'Simulated: after the change to routingViaHost the hub was out of reach, so the agent went back',
};
const FAULTS: Partial<Record<Behaviour, Cause>> = {
  fails: {
    reason: 'OperatorDegraded',
    message: 'Simulated: the cloud controller manager cannot reach vcenter.example.com',
  },
};
const CONTESTED: Cause = {
  reason: 'FieldsContested',
  message: 'Simulated: debug-operator keeps changing spec.logLevel',
};
const NOT_ENFORCED: Cause = { reason: 'ObjectsDiffer', message: 'Simulated: the cluster has an earlier revision' };

const conditionOf = (type: string, cause: Cause | undefined): Condition =>
  cause ? { type, status: 'True', ...cause } : { type, status: 'False', reason: 'Simulated' };

const holds = ({ objects }: Simulation, object: KubeObject): boolean => objects.some((each) => sameJson(each, object));

function observedOnMetal(cluster: DemoCluster, state: Simulation): Observed {
  const entries = state.objects
    .filter((object) => isListed(state.applied.handling, object))
    .map((object) => [
      identityOf(object),
      { exists: true, origin: 'created', matches: objectDigest(object).slice(0, 16) },
    ]);
  return { nodeCount: NODES, hosts: hostsOf(cluster, state.objects), managedObjects: Object.fromEntries(entries) };
}

export function reportOf(cluster: DemoCluster, state: Simulation): StatusReport {
  const { applied, appliedAt, reverted, progressing, busy, disrupted, permit } = state;
  const contested = applied.objects.find(
    (object) => cluster.behaviour === 'drifts' && isOfKind(object, KINDS.operatorNetwork),
  );
  const objects = applied.objects.map((object): ObjectReport => {
    const { apiVersion, kind, metadata } = object;
    const named = { apiVersion, kind, name: metadata.name, namespace: metadata.namespace };
    if (object === contested) return { ...named, state: 'Differs', paths: ['spec.logLevel'] };
    return { ...named, state: holds(state, object) ? 'Unchanged' : 'Differs' };
  });
  const differs = objects.some((object) => object.state === 'Differs');
  const updated = disrupted ?? NODES;
  return {
    appliedRevision: applied.revision,
    appliedDigest: applied.digest,
    appliedAt,
    attemptedRevision: reverted,
    conditions: [
      conditionOf('Available', {
        reason: applied.mode === 'observe' ? 'Observing' : 'AsExpected',
        message: 'Simulated: there is no real cluster behind this agent',
      }),
      conditionOf('Progressing', progressing),
      conditionOf('Degraded', reverted ? REVERTED : FAULTS[cluster.behaviour]),
      conditionOf('Drifted', contested ? CONTESTED : differs ? NOT_ENFORCED : undefined),
      ...(busy ? [conditionOf(CLUSTER_BUSY, busy)] : []),
    ],
    objects,
    observed: present({
      ...(cluster.workerMtus && observedOnMetal(cluster, state)),
      operatorNetwork: contested && { spec: { ...objectAt(contested, 'spec'), logLevel: 'Debug' } },
    }),
    nodes: { total: NODES, updated, degraded: 0, done: updated === NODES && !busy, disrupted },
    permit: present(permit),
    agent: AGENT,
  };
}
