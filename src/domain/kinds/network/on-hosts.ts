// Where the network does not fit the hosts as the agent reports them, and as the document's NMState policies leave them.
import type { ClusterDocument, Observed } from '../../cluster/document.ts';
import { objectsIn } from '../../cluster/object-list.ts';
import type { Finding, Findings } from '../../findings/finding.ts';
import { clip, someOf } from '../../findings/wording.ts';
import type { Attachment } from '../../hosts/attachment.ts';
import { attachmentChecker } from '../../hosts/check-attachments.ts';
import { checkCniConfig } from '../../hosts/check-cni.ts';
import { cniAttachments, readCniConfig } from '../../hosts/cni.ts';
import { isSingleNode } from '../../hosts/fault.ts';
import { type Hosts, layOutHosts, primaryMtus } from '../../hosts/layout.ts';
import { hostFinding } from '../../hosts/rules.ts';
import { formatPath, listAt, objectAt, textAt } from '../../json/value.ts';
import { mtuPath, runningMtu, tunnelOverhead } from './mtu.ts';
import { finding } from './rules.ts';
import { OPERATOR_PATH, type Spec } from './spec.ts';

/**
 * Undefined where the report cannot judge the MTU: no node reports one, or a migration is about to change the hosts'.
 * The end of a migration is judged, since the hosts must have their MTU by then.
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
  const needed = mtu + (textAt(next.ovn, 'transport') === 'NoOverlay' ? 0 : tunnelOverhead(next));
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
  /** The operator makes a definition of each without judging it, so these are only warnings. */
  warnings: Finding[];
}

export const additionalNetworkWarnings = (document: ClusterDocument, live: Observed | undefined): Finding[] =>
  additionalNetworks(document, live).flatMap(({ warnings }) => warnings);

/** `hosts` is for a caller that has laid them out already. */
export function additionalNetworks(
  document: ClusterDocument,
  live: Observed | undefined,
  hosts?: Hosts,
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
