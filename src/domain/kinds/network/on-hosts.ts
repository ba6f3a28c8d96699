// Checks that the network fits the hosts and the platform: by what the document states, what the agent reports, and
// what the document's NMState policies make of the hosts.

import type { ClusterDocument, Observed } from '../../cluster/document.ts';
import { objectsIn } from '../../cluster/object-list.ts';
import { type Finding, type Findings, joinFindings } from '../../findings/finding.ts';
import { clip, someOf } from '../../findings/wording.ts';
import { attachmentChecker } from '../../hosts/check-attachments.ts';
import { checkCniConfig, cniAttachments, readCniConfig } from '../../hosts/cni.ts';
import { hostFinding, isSingleNode } from '../../hosts/fault.ts';
import { type HostLayout, layOutHosts, primaryMtus } from '../../hosts/layout.ts';
import type { Attachment } from '../../hosts/model.ts';
import { formatPath, integerAt, listAt, objectAt, textAt, valueAt } from '../../json/value.ts';
import { traitsOfPlatform } from '../../platforms/traits.ts';
import { describeRange, familiesOf, hazardSubject, overlapsBetween, parsed, type Range } from './ranges.ts';
import { finding } from './rules.ts';
import {
  DEFAULT_VXLAN_PORT,
  GENEVE_OVERHEAD,
  IPSEC_OVERHEAD,
  ipsecMode,
  mtuPath,
  OPERATOR_PATH,
  OVN_PATH,
  podsAndServices,
  runningMtu,
  type Spec,
  tunnelOverhead,
} from './spec.ts';
import { machineRanges, virtualAddresses } from './subnets.ts';

export function hostHazards(spec: Spec, surroundings: unknown, platform: string | undefined): Findings {
  return joinFindings(
    { errors: [...mtuHazard(spec, surroundings, platform), ...hybridPortHazard(spec, platform)] },
    addressHazards(spec, surroundings),
  );
}

const packetOverhead = (spec: Spec): number =>
  textAt(spec.ovn, 'transport') === 'NoOverlay' ? 0 : tunnelOverhead(spec);

/** Without `hosts.mtu`, this compares with the largest MTU that the platform's hosts can have. */
function mtuHazard(spec: Spec, surroundings: unknown, platform: string | undefined): Finding[] {
  const stated = integerAt(surroundings, 'hosts', 'mtu');
  const [mtu, host] = [runningMtu(spec), stated ?? traitsOfPlatform(platform).hostMtus?.at(-1)];
  const overhead = packetOverhead(spec);
  if (!mtu || !host || mtu + overhead <= host) return [];
  const rule = spec.ovn && mtu + GENEVE_OVERHEAD <= host ? 'hazard-ipsec-mtu' : 'hazard-mtu';
  const hosts = stated ? `hosts.mtu is ${host}` : `hosts on ${platform} have at most ${host}`;
  const message = `An MTU of ${mtu} needs ${mtu + overhead} on the hosts, but ${hosts}, so large packets would be lost. Use ${host - overhead} or less.`;
  return [finding(rule, mtuPath(spec), message, `${mtu} + ${overhead} > ${host}`)];
}

function hybridPortHazard({ ovn }: Spec, platform: string | undefined): Finding[] {
  const overlay = objectAt(ovn, 'hybridOverlayConfig');
  const port = integerAt(overlay, 'hybridOverlayVXLANPort') ?? DEFAULT_VXLAN_PORT;
  if (!overlay || port !== DEFAULT_VXLAN_PORT || !traitsOfPlatform(platform).reservesVxlanPort) return [];
  const message = `On ${platform}, traffic between hosts on port ${port} is lost. Set another port, such as 9898.`;
  return [finding('hazard-hybrid-port', `${OVN_PATH}.hybridOverlayConfig.hybridOverlayVXLANPort`, message)];
}

function addressHazards(spec: Spec, surroundings: unknown): Partial<Findings> {
  const addresses = virtualAddresses(surroundings);
  if (addresses.length === 0) return {};
  const inside = overlapsBetween(addresses, podsAndServices(spec));
  const machines = parsed(machineRanges(surroundings));
  const placed = new Set([...inside, ...overlapsBetween(addresses, machines)].map(([address]) => address));
  const astray = addresses.filter(
    (address) => address.isOnNodes && !placed.has(address) && parsed(machines, address.cidr.family).length > 0,
  );
  return {
    errors: inside.map(([address, range]) => {
      const message = `The ${describeRange(address)} lies in the ${describeRange(range)}, so the cluster keeps its traffic inside. Move one of them.`;
      return finding('hazard-virtual-address', address.path, message, hazardSubject(address, range));
    }),
    // This only warns, since the mistake may be in the list of machine networks.
    warnings: astray.map((address) => {
      const message = `The ${describeRange(address)} is outside every machine network, so no node can hold it. Correct one of the two.`;
      return finding('hazard-virtual-address', address.path, message, hazardSubject(address));
    }),
  };
}

const USUAL_HOST_MTUS = [1500, 9000, 9001];

/** Checks that the hosts have room for IPsec's headers, where their MTU has to be inferred from the cluster's. */
export function ipsecHeadroom(before: Spec, after: Spec, platform: string | undefined): Partial<Findings> {
  const switchedOn = before.ovn && ipsecMode(before) !== 'Full' && ipsecMode(after) === 'Full';
  // If the same write starts an MTU migration, `checkMigrationTargets` requires room for IPsec.
  if (!switchedOn || objectAt(after.migration, 'mtu')) return {};
  const report = (message: string): Finding[] => [
    finding('hazard-ipsec-mtu', `${OVN_PATH}.ipsecConfig`, `IPsec Full needs ${IPSEC_OVERHEAD} more bytes, ${message}`),
  ];
  const mtu = runningMtu(before) ?? runningMtu(after);
  if (mtu === undefined) {
    return { errors: report('and the MTU that the operator chose leaves none. Lower it with a migration first.') };
  }
  const overhead = GENEVE_OVERHEAD + IPSEC_OVERHEAD;
  const known = integerAt(before.migration, 'mtu', 'machine', 'to');
  const usual = traitsOfPlatform(platform).hostMtus ?? USUAL_HOST_MTUS;
  const host = known ?? usual.find((each) => each >= mtu + GENEVE_OVERHEAD);
  const fitsLargerHosts = known === undefined && usual.includes(mtu + overhead);
  if (host !== undefined && host < mtu + overhead && !fitsLargerHosts) {
    return {
      errors: report(`and an MTU of ${mtu} on hosts with ${host} lacks them. Migrate it to ${host - overhead} first.`),
    };
  }
  if (known !== undefined || host === mtu + overhead) return {};
  return {
    warnings: report(`so with an MTU of ${mtu} the hosts need at least ${mtu + overhead}. Check that they have it.`),
  };
}

/** Checks what Red Hat's manual requires and no operator checks. `sources` are the document and the agent's report. */
export function prerequisiteWarnings(spec: Spec, sources: unknown[], platform: string | undefined): Finding[] {
  const isDual = familiesOf(spec.pods).length === 2 || familiesOf(spec.services).length === 2;
  return [...ipsecWarning(spec), ...(isDual ? dualStackWarnings(sources, platform) : [])];
}

function ipsecWarning(spec: Spec): Finding[] {
  if (ipsecMode(spec) !== 'External' || valueAt(spec.ovn, ['gatewayConfig', 'routingViaHost']) === true) return [];
  const message = "IPsec External encrypts in the host's stack, which pods' traffic bypasses. Set this to true.";
  return [finding('ovn-ipsec-routing', `${OVN_PATH}.gatewayConfig.routingViaHost`, message)];
}

function dualStackWarnings(sources: unknown[], platform: string | undefined): Finding[] {
  const addresses = traitsOfPlatform(platform).dualStackAddresses ? sources.flatMap(virtualAddresses) : [];
  const labels = new Set(addresses.map(({ label }) => label));
  const lists: Range[][] = [
    sources.flatMap(machineRanges),
    ...[...labels].map((label) => addresses.filter((address) => address.label === label)),
  ];
  return lists.flatMap((ranges) => {
    const [[first], families] = [ranges, familiesOf(ranges)];
    if (!first || families.length !== 1) return [];
    const message = `The cluster is dual stack, but has no IPv${families[0] === 4 ? 6 : 4} ${first.label}. Add one before the second family.`;
    return finding('dual-stack-hosts', first.path.replace(/\[\d+\]$/, ''), message, first.label);
  });
}

/**
 * Compares the MTU with the hosts' reported MTUs. Returns undefined where no node reports one, or where a migration is
 * about to change them. The write that ends a migration is checked, since the hosts must have their MTU by then.
 */
export function reportedMtuHazards(
  running: Spec | undefined,
  next: Spec,
  { hosts }: ClusterDocument,
  live: Observed | undefined,
): Partial<Findings> | undefined {
  const mtu = runningMtu(next);
  if (!running || !mtu || mtu !== runningMtu(running) || objectAt(next.migration, 'mtu')) return undefined;
  const reported = primaryMtus(live);
  const [least] = reported;
  if (!least) return undefined;
  const needed = mtu + packetOverhead(next);
  if (least.mtu < needed) {
    const isNew = objectAt(running.migration, 'mtu') || tunnelOverhead(next) > tunnelOverhead(running);
    const message = `An MTU of ${mtu} needs ${needed} on the hosts, but br-ex or its uplink has ${least.mtu} on ${someOf(least.nodes, 3)}, so large packets would be lost. Give those hosts ${Math.max(needed, hosts?.mtu ?? 0)} first.`;
    return {
      [isNew ? 'errors' : 'warnings']: [finding('hazard-mtu', mtuPath(next), message, `reported below ${needed}`)],
    };
  }
  const other = reported.find((each) => hosts?.mtu && each.mtu !== hosts.mtu);
  if (!other) return {};
  const message = `hosts.mtu is ${hosts?.mtu}, but br-ex or its uplink has ${other.mtu} on ${someOf(other.nodes, 3)}. Correct hosts.mtu, or those hosts.`;
  return { warnings: [finding('hazard-mtu', 'hosts.mtu', message)] };
}

export interface AdditionalNetwork {
  name: string;
  path: string;
  attachments: Attachment[];
  /** The operator makes a NetworkAttachmentDefinition without checking the config, so its faults only warn. */
  warnings: Finding[];
}

/** Checks each additional network against the hosts. A caller that has already laid out the `hosts` can pass them. */
export function additionalNetworks(
  document: ClusterDocument,
  live: Observed | undefined,
  hosts?: HostLayout,
): AdditionalNetwork[] {
  const networks = listAt(document, 'operatorNetwork', 'spec', 'additionalNetworks') ?? [];
  if (networks.length === 0) return [];
  const isAlone = isSingleNode(document, live);
  const checkAttachment = attachmentChecker(
    hosts ?? layOutHosts(objectsIn(document), live),
    document.hosts?.mtu,
    isAlone,
  );
  return networks.flatMap((network, i) => {
    if (!textAt(network, 'name')) return [];
    const isRaw = textAt(network, 'type') === 'Raw';
    const key = isRaw ? 'rawCNIConfig' : 'simpleMacvlanConfig';
    const config = isRaw ? readCniConfig(textAt(network, key)) : { ...objectAt(network, key), type: 'macvlan' };
    const path = [`${OPERATOR_PATH}.additionalNetworks`, i, key];
    const name = `${textAt(network, 'namespace') ?? 'default'}/${textAt(network, 'name')}`;
    const attachments = cniAttachments(config, path);
    const faults = [
      ...(isRaw && config ? checkCniConfig(config, path, name, isAlone) : []),
      ...attachments.flatMap(checkAttachment),
    ];
    const warnings = faults.map(({ rule, at, message, subject }) =>
      hostFinding(rule, formatPath(at), message, clip(`${name} ${subject}`)),
    );
    return { name, path: formatPath(path), attachments, warnings };
  });
}
