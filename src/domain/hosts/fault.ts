// What the checks of the hosts' network find, and the phrases that their messages share.

import type { ClusterDocument, Observed } from '../cluster/document.ts';
import { findingFactory, ruleTable } from '../findings/finding.ts';
import { clip, someOf } from '../findings/wording.ts';
import { type Path, textAt } from '../json/value.ts';
import type { HostInterface, HostNetwork, HostTarget, PolicyField } from './model.ts';

export const HOST_RULES = ruleTable({
  operator: {
    'nmstate-policy': "NMState's webhook, or nmstate on the node, refuses this policy.",
    'attachment-config': 'A CNI plugin or OVN-Kubernetes refuses this config.',
    'sriov-policy': 'The SR-IOV webhook refuses this policy.',
    'node-selector-unmatched': 'Warning: the selector matches no node.',
  },
  hazard: {
    'hazard-host-missing': 'The nodes lack this interface, bridge, mapping or VF.',
    'hazard-host-order': 'A policy needs what is only made later.',
    'hazard-host-stack': 'An interface, VLAN or route cannot work where it sits.',
    'hazard-host-mtu': 'An interface or pod network has a larger MTU than what it sits on.',
    'hazard-host-conflict': 'Two policies set one thing differently on the same nodes.',
    'hazard-host-address': 'One address would be on several nodes or interfaces.',
    'hazard-primary-interface': 'A policy changes `br-ex`, what it sits on, or a reserved name.',
  },
});

type HostRule = keyof typeof HOST_RULES;
export const hostFinding = findingFactory(HOST_RULES);

/**
 * How sure a check is of a fault.
 * - `certain`: the fault follows from the document, or from a part of the report that nothing can change
 * - `report`: it holds unless something other than an NMState policy changes the nodes first
 * - `assumption`: it depends on what the hub cannot see, and so gives only a warning
 */
export type FaultBasis = 'certain' | 'report' | 'assumption';

export interface HostFault {
  rule: HostRule;
  basis: FaultBasis;
  /** The field at fault, within its object. */
  at: Path;
  /** Identifies the fault, in words that stay the same when an entry moves or a node joins. */
  subject: string;
  message: string;
  /** The element of the graph that shows the fault, if that is not the one whose entry holds `at`. */
  about?: HostTarget;
  /** The networks that have the fault. Where this is absent, all that get the object have it. */
  networks?: HostNetwork[];
}

/** Records a fault. By default it lies in an NMState policy, and is dropped if no policy states the field. */
export type ReportFault<At = PolicyField | undefined> = (
  rule: HostRule,
  basis: FaultBasis,
  at: At,
  subject: string,
  message: string,
  place?: Pick<HostFault, 'about' | 'networks'>,
) => void;

export const clipName = (name: unknown): string => clip(textAt(name) ?? '');
export const namePolicy = (source: PolicyField | undefined): string => `policy ${source?.policy}`;

/** Says who sets a field, and so how sure it is: a policy, or else the nodes' reported state. */
export function evidenceOf(source: PolicyField | undefined): { basis: FaultBasis; by: string } {
  return source ? { basis: 'certain', by: `by ${namePolicy(source)}` } : { basis: 'report', by: 'on the nodes' };
}

/** Starts a sentence with `Node a` or `Each of the nodes a, b`. */
export function nodesOf({ nodes }: Pick<HostNetwork, 'nodes'>): string {
  return nodes.length === 1 ? `Node ${nodes[0]}` : `Each of the nodes ${someOf(nodes, 3)}`;
}

/** Lists the reported NICs, for a message about one that is missing. */
export function reportedNics(networks: readonly HostNetwork[]): string {
  const nics = networks
    .flatMap(({ interfaces }) => interfaces)
    .filter((each) => each.isReported && each.type === 'ethernet');
  return someOf([...new Set(nics.map(({ name }) => clipName(name)))], 12) || 'none';
}

/** Says where an interface's MTU comes from, as in `bond1 has 1500 by policy a`. */
export function mtuEvidence(
  { name, mtu, mtuFrom }: HostInterface,
  network: HostNetwork,
): { basis: FaultBasis; words: string } {
  const origin = network.index.get(mtuFrom);
  const source = origin?.setBy.mtu;
  const holder = mtuFrom === name ? clipName(name) : `${clipName(mtuFrom)}, and so ${clipName(name)},`;
  if (source) return { basis: 'certain', words: `${holder} has ${mtu} by ${namePolicy(source)}` };
  const words = `${holder} has ${mtu} on ${someOf(network.nodes, 3)}`;
  return origin?.mayRise
    ? { basis: 'assumption', words: `${words}, and may not rise with ${clipName(origin.base)}` }
    : { basis: 'report', words };
}

/** The checks for one address on two nodes are skipped on a single-node cluster. */
export function isSingleNode(document: ClusterDocument, live: Observed | undefined): boolean {
  if (live?.nodeCount) return live.nodeCount === 1;
  const status = (key: string): unknown => textAt(document, 'infrastructure', 'status', key);
  return status('controlPlaneTopology') === 'SingleReplica' && status('infrastructureTopology') !== 'HighlyAvailable';
}
