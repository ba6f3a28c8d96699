// Checks SR-IOV policies against each other, and against the NICs that the nodes have and that NMState configures.

import type { KubeObject } from '../cluster/document.ts';
import { someOf } from '../findings/wording.ts';
import { integerAt, type Path, textAt, textsAt, valueAt } from '../json/value.ts';
import {
  clipName,
  type FaultBasis,
  type HostFault,
  mtuEvidence,
  namePolicy,
  type ReportFault,
  reportedNics,
} from './fault.ts';
import type { HostLayout } from './layout.ts';
import type { HostInterface, HostNetwork } from './model.ts';
import { nodeNames } from './report.ts';
import { type NodeOverlap, nodeSelectorOf, overlapOfSelectors } from './selectors.ts';

const PF_NAMES = ['spec', 'nicSelector', 'pfNames'];
const MOST_CLASHES = 5;

interface PfName {
  name: string;
  /** The first and last index of the policy's VFs. Absent where it takes them all, or where the range is malformed. */
  range?: [number, number];
  isMalformed: boolean;
  path: Path;
}

/** Reads `pfNames`. Each is a NIC's name, with or without a range of VFs, as in `ens1f0#0-7`. */
export function pfNamesOf(policy: KubeObject): PfName[] {
  return textsAt(policy, ...PF_NAMES).map((text, i) => {
    const [, first, last] = /^[^#]*#(\d+)-(\d+)$/.exec(text) ?? [];
    const range: PfName['range'] = first ? [Number(first), Number(last)] : undefined;
    return { name: text.split('#')[0] ?? '', range, isMalformed: text.includes('#') && !range, path: [...PF_NAMES, i] };
  });
}

export const isExternallyManaged = (policy: KubeObject): boolean =>
  valueAt(policy, ['spec', 'externallyManaged']) === true;
const excludesTopology = (policy: KubeObject): boolean => valueAt(policy, ['spec', 'excludeTopology']) === true;

/** A policy with its `pfNames` read, since each policy is compared with all the others. */
interface ReadPolicy {
  policy: KubeObject;
  pfs: PfName[];
  byName: Map<string, PfName>;
}

function readPolicy(policy: KubeObject): ReadPolicy {
  const pfs = pfNamesOf(policy);
  return { policy, pfs, byName: new Map(pfs.map((each) => [each.name, each])) };
}

type Clash = Pick<HostFault, 'at' | 'subject' | 'message'>;

/** Finds what the webhook refuses where one node has both policies. */
function clashes({ policy, pfs }: ReadPolicy, { policy: other, byName }: ReadPolicy): Clash[] {
  if (other.metadata.namespace !== policy.metadata.namespace) return [];
  const rival = `policy ${other.metadata.name}`;
  const found = pfs.flatMap(({ name, range, isMalformed, path }): Clash[] => {
    const twin = byName.get(name);
    if (!twin || isMalformed || twin.isMalformed) return [];
    const clash = (message: string): Clash[] => [{ at: path, subject: `${name} ${rival}`, message }];
    const overlap =
      range && twin.range ? range[0] <= twin.range[1] && twin.range[0] <= range[1] : !range && !twin.range;
    if (overlap)
      return clash(
        `This takes VFs of ${clipName(name)} that ${rival} takes too. Give each a range of its own, as in ${clipName(name)}#0-3.`,
      );
    if (isExternallyManaged(policy) === isExternallyManaged(other)) return [];
    return clash(`This and ${rival} share ${clipName(name)}, and only one is externallyManaged. Set both alike.`);
  });
  const resource = textAt(policy, 'spec', 'resourceName');
  if (resource !== textAt(other, 'spec', 'resourceName') || excludesTopology(policy) === excludesTopology(other))
    return found;
  const message = `This and ${rival} fill the resource ${clipName(resource)}, and only one has excludeTopology. Set both alike.`;
  return [...found, { at: ['spec', 'excludeTopology'], subject: rival, message }];
}

/** Whether every node of one policy is a node of the other. Only then is the webhook sure to refuse a clash. */
const alwaysMeet = (a: KubeObject, b: KubeObject): boolean =>
  overlapOfSelectors(nodeSelectorOf(a), nodeSelectorOf(b)) === 'certain';

/** The webhook compares a write with the cluster's present policies, so two cannot trade VFs in one revision. */
export function sriovRefusal(
  policy: KubeObject,
  others: readonly KubeObject[],
): { path: Path; message: string } | undefined {
  const own = readPolicy(policy);
  for (const other of others.filter((each) => alwaysMeet(policy, each))) {
    const [clash] = clashes(own, readPolicy(other));
    const message = `Policy ${other.metadata.name} still has these VFs or this resource when this one is written, so the webhook refuses it. Change or remove that policy in an earlier revision.`;
    if (clash) return { path: clash.at, message };
  }
  return undefined;
}

/** Whether a policy selects the nodes of this network. `selected` names the reported nodes that the policy selects. */
export function sriovOverlap(policy: KubeObject, network: HostNetwork, selected: ReadonlySet<string>): NodeOverlap {
  if (network.selector) return overlapOfSelectors(network.selector, nodeSelectorOf(policy));
  return network.nodes.some((name) => selected.has(name)) ? 'certain' : 'none';
}

/** Checks a policy against one of the NICs that it names, on one set of nodes. */
function checkNic(
  policy: KubeObject,
  nic: HostInterface,
  network: HostNetwork,
  fault: (rule: HostFault['rule'], basis: FaultBasis, message: string) => void,
): void {
  const { name } = nic;
  const [numVfs = 0, mtu = 0] = ['numVfs', 'mtu'].map((key) => integerAt(policy, 'spec', key));
  const { basis, words } = mtuEvidence(nic, network);
  // The operator raises the MTU of a NIC that it manages, but an NMState policy with an MTU lowers it again.
  if (nic.mtu && nic.mtu < mtu && (isExternallyManaged(policy) || basis === 'certain')) {
    const message = `Its VFs get an MTU of ${mtu}, but ${words}. Raise that to ${mtu}, or lower this to ${nic.mtu}.`;
    fault('hazard-host-mtu', basis, message);
  }
  const maker = nic.setBy.totalVfs;
  if (!isExternallyManaged(policy)) {
    const message = `The NMState ${namePolicy(maker)} sets the VFs of ${clipName(name)} too, and the SR-IOV operator may reset them. Set externallyManaged to true, or remove total-vfs there.`;
    if (maker) fault('hazard-host-conflict', 'certain', message);
  } else if (nic.totalVfs !== undefined && nic.totalVfs < numVfs) {
    const message = `This needs ${numVfs} VFs that something else makes, and ${clipName(name)} has ${nic.totalVfs} ${maker ? `by ${namePolicy(maker)}` : `on ${someOf(network.nodes, 3)}`}. Raise total-vfs in an NMState policy, or lower numVfs.`;
    fault('hazard-host-missing', maker ? 'certain' : 'report', message);
  } else if (nic.reportedVfs !== undefined && nic.reportedVfs < numVfs) {
    const message = `${clipName(name)} has ${nic.reportedVfs} VFs on ${someOf(network.nodes, 3)}, and the webhook refuses this until it has ${numVfs}. Apply the NMState ${namePolicy(maker)} in an earlier revision.`;
    fault('hazard-host-order', 'report', message);
  }
}

/** A policy applies to whichever of its NICs a node has, so it is at fault only if all of them are missing. */
function checkNics({ policy, pfs }: ReadPolicy, { known, networks }: HostLayout, report: ReportFault<Path>): void {
  const selected = new Set(nodeNames(known.selectedBy(policy)));
  const own = networks.filter((each) => !each.isHypothetical && sriovOverlap(policy, each, selected) !== 'none');
  let isFound = false;
  for (const network of own) {
    const isSure = sriovOverlap(policy, network, selected) === 'certain';
    for (const { name, path } of pfs) {
      const nic = network.index.get(name);
      if (!nic) continue;
      isFound = true;
      checkNic(policy, nic, network, (rule, basis, message) =>
        report(rule, isSure ? basis : 'assumption', path, name, message, { networks: [network] }),
      );
    }
  }
  const seen = own.filter(({ nodes }) => nodes.length > 0);
  if (isFound || pfs.length === 0 || known.isPartial || seen.length === 0 || !seen.every((each) => each.isReported))
    return;
  const nics = reportedNics(seen);
  const message = `None of its nodes (${someOf([...selected], 3)}) has ${someOf(pfs.map(({ name }) => clipName(name)))}. Their NICs are ${nics}. Correct the name.`;
  report('hazard-host-missing', 'report', PF_NAMES, 'pfNames', message);
}

export function checkSriov(
  policies: KubeObject[],
  hosts: HostLayout,
  reportOn: (policy: KubeObject) => ReportFault<Path>,
): void {
  const all = policies.map(readPolicy);
  for (const [i, own] of all.entries()) {
    const report = reportOn(own.policy);
    const faults = all.slice(0, i).flatMap((other): HostFault[] => {
      const overlap = hosts.known.overlap(own.policy, other.policy);
      if (overlap === 'none') return [];
      const rule = alwaysMeet(own.policy, other.policy) ? 'sriov-policy' : 'hazard-host-conflict';
      const basis = overlap === 'certain' ? 'certain' : 'assumption';
      return clashes(own, other).map((clash) => ({ rule, basis, ...clash }));
    });
    for (const { rule, basis, at, subject, message } of faults.slice(0, MOST_CLASHES))
      report(rule, basis, at, subject, message);
    checkNics(own, hosts, report);
  }
}
