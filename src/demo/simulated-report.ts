// The nodes of a simulated bare-metal cluster, with the network that NMState would have given them.

import type { Bundle, Condition, ObjectReport, StatusReport } from '../client/index.ts';
import type { Permit } from '../contract/index.ts';
import type { KubeObject, Observed } from '../domain/cluster/document.ts';
import { identityOf } from '../domain/cluster/object-list.ts';
import { isOfKind, KINDS } from '../domain/cluster/refs.ts';
import { policiesIn } from '../domain/hosts/layout.ts';
import { PRIMARY_BRIDGE } from '../domain/hosts/model.ts';
import { DESIRED_STATE } from '../domain/hosts/nmstate.ts';
import { HOSTNAME_LABEL, hostsReport, type ReportedNode } from '../domain/hosts/report.ts';
import { labelsImply, nodeSelectorOf } from '../domain/hosts/selectors.ts';
import { type JsonObject, objectAt, objectsAt, present, sameJson } from '../domain/json/value.ts';
import type { Cause } from '../domain/kinds/agent-kind.ts';
import { ANY_NAME_GRANT, kindGrant, readGrant } from '../domain/kinds/grants.ts';
import { isListed, objectDigest } from '../domain/kinds/handling.ts';
import { CLUSTER_BUSY } from '../domain/model/constants.ts';
import type { ReportedHosts } from '../domain/model/nodes.ts';
import type { Behaviour, DemoCluster } from './fleet.ts';

const MASTERS = 3;

const nic = (name: string, mtu: number, controller: string): JsonObject => ({
  name,
  type: 'ethernet',
  state: 'up',
  mtu,
  'min-mtu': 68,
  'max-mtu': 9702,
  controller,
});

const PRIMARY_INTERFACES: JsonObject[] = [
  nic('eno1', 1500, PRIMARY_BRIDGE),
  {
    name: PRIMARY_BRIDGE,
    type: 'ovs-bridge',
    state: 'up',
    bridge: { port: [{ name: PRIMARY_BRIDGE }, { name: 'eno1' }] },
  },
  {
    name: PRIMARY_BRIDGE,
    type: 'ovs-interface',
    state: 'up',
    mtu: 1500,
    controller: PRIMARY_BRIDGE,
    ipv4: { enabled: true, dhcp: true },
  },
];

/** An interface that states no MTU has that of the NICs beneath it. A master has no `mtu`, and no NICs for a bond. */
function interfacesOf(labels: JsonObject, objects: readonly KubeObject[], mtu: number | undefined): JsonObject[] {
  const stated = policiesIn(objects)
    .filter((policy) => labelsImply(labels, nodeSelectorOf(policy)))
    .flatMap((policy) => objectsAt(policy, ...DESIRED_STATE, 'interfaces'))
    .filter(({ state }) => state !== 'absent');
  const bondMtu = Number(stated.find(({ name }) => name === 'bond1')?.mtu ?? mtu ?? 1500);
  const nics = mtu ? ['ens1', 'ens2'].map((name) => nic(name, bondMtu, 'bond1')) : [];
  return [...PRIMARY_INTERFACES, ...nics, ...stated.map((entry) => ({ mtu: bondMtu, ...entry }))];
}

/** `objects` are those that the cluster holds. */
function hostsOf({ document, workerMtus = [] }: DemoCluster, objects: readonly KubeObject[]): ReportedHosts {
  const subnet = document.addressing?.machineNetwork?.[0]?.replace(/\.0\/\d+$/, '');
  const nodes = Array.from({ length: MASTERS + workerMtus.length }, (_, index): ReportedNode => {
    const [role, number] = index < MASTERS ? ['master', index] : ['worker', index - MASTERS];
    const name = `${role}-${number}`;
    const labels = { [HOSTNAME_LABEL]: name, [`node-role.kubernetes.io/${role}`]: '' };
    const network = {
      interfaces: interfacesOf(labels, objects, workerMtus[index - MASTERS]),
      ovn: { 'bridge-mappings': [{ localnet: 'physnet', bridge: PRIMARY_BRIDGE }] },
    };
    return { name, labels, ips: [`${subnet}.${10 + index}`], network };
  });
  return hostsReport(nodes);
}

export const NODES = 6;

/** All that a simulated cluster consists of. */
export interface Simulation {
  /** The last bundle that was applied or, in observe mode, compared. */
  applied: Bundle;
  appliedAt?: string;
  /** The objects of the last bundle that was enforced. */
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

const simulatedCondition = (type: string, cause: Cause | undefined): Condition =>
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

export function simulatedReport(cluster: DemoCluster, state: Simulation): StatusReport {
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
      simulatedCondition('Available', {
        reason: applied.mode === 'observe' ? 'Observing' : 'AsExpected',
        message: 'Simulated: there is no real cluster behind this agent',
      }),
      simulatedCondition('Progressing', progressing),
      simulatedCondition('Degraded', reverted ? REVERTED : FAULTS[cluster.behaviour]),
      simulatedCondition('Drifted', contested ? CONTESTED : differs ? NOT_ENFORCED : undefined),
      ...(busy ? [simulatedCondition(CLUSTER_BUSY, busy)] : []),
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
