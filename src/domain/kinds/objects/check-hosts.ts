// Builds the model of the hosts' network for a document, and turns what its checks find into findings.

import type { KubeObject } from '../../cluster/document.ts';
import { namespacedName, objectsIn } from '../../cluster/object-list.ts';
import type { Findings } from '../../findings/finding.ts';
import { clip } from '../../findings/wording.ts';
import { attachmentChecker } from '../../hosts/check-attachments.ts';
import { checkSetTwice, checkSharedAddresses } from '../../hosts/check-conflicts.ts';
import { checkLinks, type Elsewhere } from '../../hosts/check-links.ts';
import { checkPrimary } from '../../hosts/check-primary.ts';
import { type ClusterRange, checkRouting } from '../../hosts/check-routing.ts';
import { checkSpeakers } from '../../hosts/check-speakers.ts';
import { checkSriovPairs, sriovChecker } from '../../hosts/check-sriov.ts';
import { checkStack } from '../../hosts/check-stack.ts';
import { type Fault, isSingleNode } from '../../hosts/fault.ts';
import { type Hosts, layOutHosts, policiesIn } from '../../hosts/layout.ts';
import { indexOf } from '../../hosts/model.ts';
import { policyLayer } from '../../hosts/overlay.ts';
import { roleWithValue, selectorOf } from '../../hosts/selectors.ts';
import { memoised } from '../../json/shared.ts';
import { integerAt, objectsAt, type Path, sameJson, textAt } from '../../json/value.ts';
import { clusterAddresses } from './addresses/of-cluster.ts';
import type { CheckContext, SetCheck } from './declaration.ts';
import { declarationOf } from './known/index.ts';
import { machineConfig, setsMtu } from './known/machine-config.ts';
import { ADVERTISEMENTS, metalLbObjects } from './known/metallb-pools.ts';
import { sriovPolicy } from './known/sriov.ts';

const NETWORK_FILES = /^\/etc\/(?:NetworkManager\/system-connections|nmstate|systemd\/network|udev\/rules\.d)\//;
const PRIMARY_BRIDGE_FILES = /^\/etc\/nmstate\/openshift\//;

const writes = (object: KubeObject, files: RegExp): boolean =>
  declarationOf(object) === machineConfig &&
  objectsAt(object, 'spec', 'config', 'storage', 'files').some((file) => files.test(textAt(file, 'path') ?? ''));

/** The report shows the hosts before this revision, whose MachineConfigs and SR-IOV policies may be about to change them. */
function changesHosts(objects: readonly KubeObject[], { previous, applied }: CheckContext): KubeObject[] {
  return objects.filter((object) => {
    const kind = declarationOf(object);
    if (kind !== sriovPolicy && kind !== machineConfig) return false;
    if (objectsIn(applied ?? previous).some((each) => sameJson(each, object))) return false;
    return kind === sriovPolicy || writes(object, NETWORK_FILES) || setsMtu(object);
  });
}

/** An SR-IOV policy raises its NIC's MTU. The VFs that it makes are never called missing. */
function mayMend(object: KubeObject, rule: Fault['rule']): boolean {
  if (declarationOf(object) === machineConfig) return true;
  return rule === 'hazard-host-mtu' && integerAt(object, 'spec', 'mtu') !== undefined;
}

const definedIn = memoised((policies: readonly KubeObject[]): ReadonlyMap<string, KubeObject[]> => {
  const byName = new Map<string, KubeObject[]>();
  for (const policy of policies)
    for (const { name, setBy } of policyLayer(policy).statements)
      if (setBy.creation) byName.set(name, [...(byName.get(name) ?? []), policy]);
  return byName;
});

function elsewhereOf(
  { known, policies }: Hosts,
  byName: Map<string, KubeObject>,
  { previous }: CheckContext,
): Elsewhere {
  const [defined, former] = [definedIn(policies), definedIn(policiesIn(objectsIn(previous)))];
  return {
    mayBeDefined(name, { policy }) {
      const own = byName.get(policy);
      return (defined.get(name) ?? []).some((other) => own && known.overlap(own, other) !== 'none');
    },
    formerPolicy: (name) => (defined.has(name) ? undefined : former.get(name)?.[0]?.metadata.name),
  };
}

function ofNetworks({ networks }: Hosts, elsewhere: Elsewhere, ranges: readonly ClusterRange[]): Fault[] {
  return networks.flatMap((network) => {
    if (network.policies.length === 0) return [];
    const index = indexOf(network.interfaces);
    // The agent may first remove an interface that has left the document, and so free what it held.
    const isInFlux = network.interfaces.some(({ name, setBy }) => !setBy.entry && elsewhere.formerPolicy(name));
    const ofStack = checkStack(network, index).map(
      (fault): Fault => (isInFlux && fault.basis === 'report' ? { ...fault, basis: 'assumption' } : fault),
    );
    const faults = [
      ...checkLinks(network, index, elsewhere),
      ...ofStack,
      ...checkRouting(network, index, ranges),
    ].filter(({ basis }) => basis === 'certain' || !network.hasTemplates);
    if (!network.isHypothetical) return faults.map((fault) => ({ ...fault, networks: [network] }));
    const where = ` That holds for a node with the labels ${clip(Object.keys(network.selector ?? {}).join(', '))}.`;
    return faults.map(
      (fault): Fault => ({ ...fault, basis: 'assumption', message: fault.message + where, networks: [] }),
    );
  });
}

function unmatched(object: KubeObject, { known }: Hosts): Fault<Path>[] {
  const role = roleWithValue(selectorOf(object));
  if ((known.isPartial && !role) || known.selectedBy(object).size > 0) return [];
  const labels = Object.entries(selectorOf(object)).map(([key, value]) => `${key}=${textAt(value) ?? ''}`);
  const result = declarationOf(object) === sriovPolicy ? 'the SR-IOV webhook refuses it' : 'it configures nothing';
  const fix = role ? `OpenShift leaves ${role} empty, so write "".` : 'Correct the selector, or label the nodes.';
  const message = `No node has the labels ${clip(labels.join(', '))}, so ${result}. ${fix}`;
  return [
    { rule: 'node-selector-unmatched', basis: 'assumption', at: ['spec', 'nodeSelector'], subject: 'nodes', message },
  ];
}

/** The objects that are judged against each cluster's hosts. */
const onHostsAmong = memoised((objects: readonly KubeObject[]) => ({
  hasPolicies: objects.some((object) => declarationOf(object)?.enactedOnHosts),
  isCustomised: objects.some((object) => writes(object, PRIMARY_BRIDGE_FILES)),
  sriov: objects.filter((object) => declarationOf(object) === sriovPolicy),
  speakers: metalLbObjects(objects, 'BGPPeer', ...ADVERTISEMENTS),
  attaching: objects.filter((object) => declarationOf(object)?.attachments),
}));

const attachmentsOf = memoised((object: KubeObject) => {
  const owner = `${object.kind} ${namespacedName(object)}`;
  return (declarationOf(object)?.attachments?.(object) ?? []).map((each) => ({ ...each, owner }));
});

function faultsOf(objects: readonly KubeObject[], hosts: Hosts, context: CheckContext): [KubeObject, Fault<Path>][] {
  const { document, live } = context;
  const byName = new Map(hosts.policies.map((policy) => [policy.metadata.name, policy]));
  const { isCustomised, sriov, speakers, attaching } = onHostsAmong(objects);
  const isAlone = isSingleNode(document, live);
  const ranges = clusterAddresses(document, live && { ...live, hosts: undefined });
  const ofPolicies = [
    ...ofNetworks(hosts, elsewhereOf(hosts, byName, context), ranges),
    ...checkSetTwice(hosts),
    ...checkSharedAddresses(hosts, isAlone),
    ...checkPrimary(hosts, isCustomised, document.hosts?.mtu),
  ];
  const [pairs, checkNics] = [checkSriovPairs(sriov, hosts), sriovChecker(hosts)];
  const checkAttachment = attachmentChecker(hosts, document.hosts?.mtu, isAlone);
  const on = (each: readonly KubeObject[], check: (object: KubeObject) => Fault<Path>[]): [KubeObject, Fault<Path>][] =>
    each.flatMap((object) => check(object).map((fault): [KubeObject, Fault<Path>] => [object, fault]));
  return [
    ...ofPolicies.map(({ at, ...fault }): [KubeObject, Fault<Path>] => [
      byName.get(at.policy) as KubeObject,
      { ...fault, at: at.path },
    ]),
    ...on([...hosts.policies, ...sriov], (object) => unmatched(object, hosts)),
    ...on(sriov, (object) => [...(pairs.get(object) ?? []), ...checkNics(object)]),
    ...on(speakers, (object) => checkSpeakers(object, hosts, isAlone)),
    ...on(attaching, (object) => attachmentsOf(object).flatMap((each) => checkAttachment(each))),
  ];
}

interface JudgedFault extends Fault<Path> {
  object: KubeObject;
  severity: keyof Findings;
}

/** Every fault on every set of nodes, each with its severity. */
export function judgeHosts(objects: readonly KubeObject[], hosts: Hosts, context: CheckContext): JudgedFault[] {
  const faults = faultsOf(objects, hosts, context);
  const changing = faults.some(([, { basis }]) => basis === 'report') ? changesHosts(objects, context) : [];
  return faults.map(([object, fault]) => {
    const { rule, basis, message } = fault;
    const other = basis === 'report' ? changing.find((each) => each !== object && mayMend(each, rule)) : undefined;
    const unless = other ? ` ${other.kind} ${other.metadata.name} may change that first.` : '';
    const severity = basis === 'assumption' || other ? 'warnings' : 'errors';
    return { ...fault, object, severity, message: message + unless };
  });
}

export const checkHosts: SetCheck = (objects, noteOn, context) => {
  const { sriov, speakers, attaching, hasPolicies } = onHostsAmong(objects);
  if (!hasPolicies && sriov.length + speakers.length + attaching.length === 0) return;
  const faults = judgeHosts(objects, layOutHosts(objects, context.live), context);
  // Many sets of nodes can show one fault. The first that is sure of it speaks for them all.
  const noted = new Set<string>();
  for (const wanted of ['errors', 'warnings']) {
    for (const { object, severity, rule, at, subject, message } of faults) {
      const key = `${objects.indexOf(object)} ${rule} ${subject}`;
      if (severity !== wanted || noted.has(key)) continue;
      noted.add(key);
      noteOn(object)(severity, rule, at, message, clip(subject));
    }
  }
};
