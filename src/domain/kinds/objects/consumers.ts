// Adds the consumers of the hosts' network to its graph: pod networks, SR-IOV policies and MetalLB's advertisements.

import type { KubeObject } from '../../cluster/document.ts';
import { emptyObject, KINDS } from '../../cluster/kinds.ts';
import { identityOf, namespacedName } from '../../cluster/object-list.ts';
import { placementsOf } from '../../hosts/check-attachments.ts';
import { pfNamesOf, sriovOverlap } from '../../hosts/check-sriov.ts';
import { type HostGraph, type Vertex, vertex } from '../../hosts/graph.ts';
import type { Hosts } from '../../hosts/layout.ts';
import type { Attachment, HostNetwork, HostTarget } from '../../hosts/model.ts';
import { nodeNames } from '../../hosts/report.ts';
import { integerAt, textAt, textsAt } from '../../json/value.ts';
import type { AdditionalNetwork } from '../network/on-hosts.ts';
import { declarationOf, pathOf } from './known/index.ts';
import { metalLbObjects, speakersOf } from './known/metallb.ts';
import { resourceNamedBy, sriovPolicy } from './known/sriov.ts';

/** An object or an additional network that uses the hosts' network. */
interface Consumer extends Pick<Vertex, 'name' | 'type' | 'details' | 'mtu'> {
  /** Where the document states it, and the identity of the object that brings it to the cluster. */
  path: string;
  id: string;
  /** Absent for an additional network. */
  object?: KubeObject;
  /** Returns what it attaches to on these nodes, if anything. */
  targets(network: HostNetwork, graph: HostGraph): (HostTarget | { resource: string })[];
}

type Use = Pick<Consumer, 'details' | 'mtu' | 'targets'>;

/** An attachment that no node can serve is shown wherever ordinary pods run. */
function ofAttachments(attachments: readonly Attachment[], hosts: Hosts): Use {
  const runsPods = ({ nodes }: HostNetwork): boolean => nodes.length === 0 || !hosts.known.areDedicatedMasters(nodes);
  const placed = attachments.map((each) => placementsOf(each, hosts));
  return {
    details: attachments.flatMap(({ plugin = 'localnet', vlan }) => [plugin, ...(vlan ? [`VLAN ${vlan}`] : [])]),
    mtu: attachments.find(({ mtu }) => mtu)?.mtu,
    targets: (network) =>
      attachments.flatMap(({ localnet, interface: name = '' }, i) => {
        const isHere = placed[i]?.length
          ? placed[i].some((each) => each.network === network)
          : runsPods(network) || !hosts.networks.some(runsPods);
        return isHere ? [localnet ? { localnet } : { interface: name }] : [];
      }),
  };
}

/** One list may serve several kinds of hardware, so missing interfaces are shown only if all of them are missing. */
function thoseFound(names: readonly string[], graph: HostGraph): HostTarget[] {
  const targets = names.map((name) => ({ interface: name }));
  const found = targets.filter((target) => graph.find(target));
  return found.length > 0 ? found : targets;
}

function useOf(object: KubeObject, hosts: Hosts): Use | undefined {
  const attachments = declarationOf(object)?.attachments?.(object) ?? [];
  if (attachments.length > 0) return ofAttachments(attachments, hosts);
  if (declarationOf(object) === sriovPolicy) {
    const names = pfNamesOf(object).map(({ name }) => name);
    const resource = textAt(object, 'spec', 'resourceName') ?? '';
    const selected = new Set(nodeNames(hosts.known.selectedBy(object)));
    return {
      details: [resource, `${integerAt(object, 'spec', 'numVfs') ?? 0} VFs`],
      mtu: integerAt(object, 'spec', 'mtu'),
      targets(network, graph) {
        if (sriovOverlap(object, network, selected) === 'none') return [];
        return names.length > 0 ? thoseFound(names, graph) : [{ interface: 'NICs by nicSelector' }];
      },
    };
  }
  const resource = resourceNamedBy(object).name;
  const vlan = integerAt(object, 'spec', 'vlan');
  if (resource) return { details: vlan ? [`VLAN ${vlan}`] : [], targets: () => [{ resource }] };
  const names = metalLbObjects([object], 'L2Advertisement').flatMap((each) => textsAt(each, 'spec', 'interfaces'));
  if (names.length === 0) return undefined;
  const speakers = new Set(speakersOf(object, hosts.known));
  return {
    details: [],
    targets: ({ nodes }, graph) =>
      nodes.length === 0 || nodes.some((name) => speakers.has(name)) ? thoseFound(names, graph) : [],
  };
}

export function consumersOf(
  objects: readonly KubeObject[],
  additional: readonly AdditionalNetwork[],
  hosts: Hosts,
): Consumer[] {
  const ofObjects = objects.flatMap((object) => {
    const use = useOf(object, hosts);
    if (!use) return [];
    return {
      ...use,
      object,
      name: namespacedName(object),
      type: object.kind,
      path: pathOf(object),
      id: identityOf(object),
    };
  });
  const id = identityOf(emptyObject({ kind: KINDS.operatorNetwork, name: 'cluster' }));
  const ofOperator = additional.flatMap(({ name, path, attachments }) =>
    attachments.length > 0 ? { ...ofAttachments(attachments, hosts), name, type: 'additionalNetworks', path, id } : [],
  );
  return [...ofObjects, ...ofOperator];
}

/** Adds the consumers that belong on these nodes to the graph, and returns their vertices by their paths. */
export function attach(
  network: HostNetwork,
  graph: HostGraph,
  consumers: readonly Consumer[],
  inPlace: ReadonlySet<string>,
): Map<string, Vertex> {
  const attached = new Map<string, Vertex>();
  const isPolicy = ({ type }: Pick<Vertex, 'type'>): boolean => type === sriovPolicy.kind;
  const offers = (resource: string) => (each: Pick<Vertex, 'type' | 'details'>) =>
    isPolicy(each) && each.details[0] === resource;
  const lowersOf = (target: HostTarget | { resource: string }): Vertex[] => {
    if (!('resource' in target)) return [graph.named(target)];
    if (consumers.some(offers(target.resource))) return graph.vertices.filter(offers(target.resource));
    return [graph.named({ interface: `resource ${target.resource}` })];
  };
  // A network sits on the SR-IOV policy that offers its resource, so the policies come first.
  for (const { path, id, object, targets, ...shown } of consumers.toSorted((a, b) => +isPolicy(b) - +isPolicy(a))) {
    const reported = inPlace.has(id);
    const on = [...new Set(targets(network, graph).flatMap(lowersOf))].map((lower) => ({
      lower,
      reported: reported && lower.presence === 'reported',
    }));
    if (on.length === 0) continue;
    const presence = reported ? 'reported' : 'wanted';
    const made = vertex({ ...shown, role: 'attachment', presence, on, objects: [id] });
    graph.vertices.push(made);
    attached.set(path, made);
  }
  return attached;
}
