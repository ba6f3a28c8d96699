// Runs the checks of the hosts' network for a document, and turns their faults into findings.

import type { UsedSpan } from '../../addresses/uses.ts';
import type { KubeObject } from '../../cluster/document.ts';
import { namespacedName, objectsIn } from '../../cluster/object-list.ts';
import type { Findings } from '../../findings/finding.ts';
import { clip } from '../../findings/wording.ts';
import { attachmentChecker } from '../../hosts/check-attachments.ts';
import { checkSetTwice, checkSharedAddresses } from '../../hosts/check-conflicts.ts';
import { checkLinks, type OtherPolicies } from '../../hosts/check-links.ts';
import { checkPrimary, checkRouting } from '../../hosts/check-primary.ts';
import { checkSriov } from '../../hosts/check-sriov.ts';
import { checkStack } from '../../hosts/check-stack.ts';
import { type HostFault, isSingleNode, type ReportFault } from '../../hosts/fault.ts';
import { type HostLayout, layOutHosts, policiesIn, policyLayer } from '../../hosts/layout.ts';
import type { HostNetwork } from '../../hosts/model.ts';
import { nodeSelectorOf, roleWithValue } from '../../hosts/selectors.ts';
import { memoised } from '../../json/shared.ts';
import { integerAt, objectsAt, type Path, sameJson, textAt } from '../../json/value.ts';
import { clusterAddresses } from './addresses.ts';
import type { CheckContext, SetCheck } from './declaration.ts';
import { declarationOf } from './known/index.ts';
import { machineConfig, setsMtu } from './known/machine-config.ts';
import { ADVERTISEMENTS, checkSpeakers, metalLbObjects } from './known/metallb.ts';
import { sriovPolicy } from './known/sriov.ts';

const NETWORK_FILES = /^\/etc\/(?:NetworkManager\/system-connections|nmstate|systemd\/network|udev\/rules\.d)\//;
const PRIMARY_BRIDGE_FILES = /^\/etc\/nmstate\/openshift\//;

const writes = (object: KubeObject, files: RegExp): boolean =>
  declarationOf(object) === machineConfig &&
  objectsAt(object, 'spec', 'config', 'storage', 'files').some((file) => files.test(textAt(file, 'path') ?? ''));

/** Finds the MachineConfigs and SR-IOV policies that this revision changes, and that may change the reported hosts. */
function changingHosts(objects: readonly KubeObject[], { previous, applied }: CheckContext): KubeObject[] {
  return objects.filter((object) => {
    const kind = declarationOf(object);
    if (kind !== sriovPolicy && kind !== machineConfig) return false;
    if (objectsIn(applied ?? previous).some((each) => sameJson(each, object))) return false;
    return kind === sriovPolicy || writes(object, NETWORK_FILES) || setsMtu(object);
  });
}

/** A MachineConfig may fix any fault. An SR-IOV policy can fix only an MTU, since no check calls a VF missing. */
function mayFix(object: KubeObject, rule: HostFault['rule']): boolean {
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

function otherPolicies(
  { known, policies }: HostLayout,
  byName: Map<string, KubeObject>,
  { previous }: CheckContext,
): OtherPolicies {
  const [defined, former] = [definedIn(policies), definedIn(policiesIn(objectsIn(previous)))];
  return {
    mayBeDefined(name, { policy }) {
      const own = byName.get(policy);
      return (defined.get(name) ?? []).some((other) => own && known.overlap(own, other) !== 'none');
    },
    formerPolicy: (name) => (defined.has(name) ? undefined : former.get(name)?.[0]?.metadata.name),
  };
}

/** Runs the checks that look at one set of nodes. */
function checkNetwork(network: HostNetwork, others: OtherPolicies, ranges: UsedSpan[], report: ReportFault): void {
  const where = ` That holds for a node with the labels ${clip(Object.keys(network.selector ?? {}).join(', '))}.`;
  const onNetwork: ReportFault = (rule, basis, at, subject, message, place) => {
    if (network.hasTemplates && basis !== 'certain') return;
    if (network.isHypothetical) report(rule, 'assumption', at, subject, message + where, { ...place, networks: [] });
    else report(rule, basis, at, subject, message, { ...place, networks: [network] });
  };
  checkLinks(network, others, onNetwork);
  // The agent may first remove an interface that has left the document, and so free the ports that it held.
  const isInFlux = network.interfaces.some(({ name, setBy }) => !setBy.entry && others.formerPolicy(name));
  checkStack(network, (rule, basis, ...rest) =>
    onNetwork(rule, isInFlux && basis === 'report' ? 'assumption' : basis, ...rest),
  );
  checkRouting(network, ranges, onNetwork);
}

function checkNodeSelector(object: KubeObject, { known }: HostLayout, report: ReportFault<Path>): void {
  const role = roleWithValue(nodeSelectorOf(object));
  if ((known.isPartial && !role) || known.selectedBy(object).size > 0) return;
  const labels = Object.entries(nodeSelectorOf(object)).map(([key, value]) => `${key}=${textAt(value) ?? ''}`);
  const result = declarationOf(object) === sriovPolicy ? 'the SR-IOV webhook refuses it' : 'it configures nothing';
  const fix = role ? `OpenShift leaves ${role} empty, so write "".` : 'Correct the selector, or label the nodes.';
  const message = `No node has the labels ${clip(labels.join(', '))}, so ${result}. ${fix}`;
  report('node-selector-unmatched', 'assumption', ['spec', 'nodeSelector'], 'nodes', message);
}

/** Picks the objects that are checked against each cluster's hosts. */
const onHostsAmong = memoised((objects: readonly KubeObject[]) => ({
  isCustomised: objects.some((object) => writes(object, PRIMARY_BRIDGE_FILES)),
  sriov: objects.filter((object) => declarationOf(object) === sriovPolicy),
  speakers: metalLbObjects(objects, 'BGPPeer', ...ADVERTISEMENTS),
  attaching: objects.filter((object) => declarationOf(object)?.attachments),
}));

const attachmentsOf = memoised((object: KubeObject) => {
  const owner = `${object.kind} ${namespacedName(object)}`;
  return (declarationOf(object)?.attachments?.(object) ?? []).map((each) => ({ ...each, owner }));
});

interface ObjectFault extends HostFault {
  object: KubeObject;
}

function faultsOf(objects: readonly KubeObject[], hosts: HostLayout, context: CheckContext): ObjectFault[] {
  const { document, live } = context;
  const byName = new Map(hosts.policies.map((policy) => [policy.metadata.name, policy]));
  const { isCustomised, sriov, speakers, attaching } = onHostsAmong(objects);
  const isAlone = isSingleNode(document, live);
  const ranges = clusterAddresses(document, live && { ...live, hosts: undefined });
  const faults: ObjectFault[] = [];
  function reportOn(object: KubeObject): ReportFault<Path> {
    return (rule, basis, at, subject, message, place) =>
      faults.push({ object, rule, basis, at, subject, message, ...place });
  }
  const report: ReportFault = (rule, basis, at, ...rest) => {
    if (at) reportOn(byName.get(at.policy) as KubeObject)(rule, basis, at.path, ...rest);
  };
  const others = otherPolicies(hosts, byName, context);
  for (const network of hosts.networks) if (network.policies.length > 0) checkNetwork(network, others, ranges, report);
  checkSetTwice(hosts, report);
  checkSharedAddresses(hosts, isAlone, report);
  checkPrimary(hosts, isCustomised, document.hosts?.mtu, report);
  for (const object of [...hosts.policies, ...sriov]) checkNodeSelector(object, hosts, reportOn(object));
  checkSriov(sriov, hosts, reportOn);
  for (const object of speakers) checkSpeakers(object, hosts, isAlone, reportOn(object));
  const checkAttachment = attachmentChecker(hosts, document.hosts?.mtu, isAlone);
  for (const object of attaching)
    for (const fault of attachmentsOf(object).flatMap(checkAttachment)) faults.push({ ...fault, object });
  return faults;
}

/** Returns the faults on every set of nodes. One is only a warning if another object of this revision may fix it. */
export function hostFaults(
  objects: readonly KubeObject[],
  hosts: HostLayout,
  context: CheckContext,
): (ObjectFault & { severity: keyof Findings })[] {
  const faults = faultsOf(objects, hosts, context);
  const changing = faults.some(({ basis }) => basis === 'report') ? changingHosts(objects, context) : [];
  return faults.map((fault) => {
    const { object, rule, basis, message } = fault;
    const other = basis === 'report' ? changing.find((each) => each !== object && mayFix(each, rule)) : undefined;
    const unless = other ? ` ${other.kind} ${other.metadata.name} may change that first.` : '';
    const severity = basis === 'assumption' || other ? 'warnings' : 'errors';
    return { ...fault, severity, message: message + unless };
  });
}

export const checkHosts: SetCheck = (objects, noteOn, context) => {
  const { sriov, speakers, attaching } = onHostsAmong(objects);
  if (policiesIn(objects).length + sriov.length + speakers.length + attaching.length === 0) return;
  const faults = hostFaults(objects, layOutHosts(objects, context.live), context);
  // Many sets of nodes can show the same fault. It is noted once, as an error if any set makes it one.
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
