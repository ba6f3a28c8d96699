// What uses the hosts' network: pod networks, SR-IOV policies and MetalLB's advertisements, and where each attaches.
import type { KubeObject } from '../../cluster/document.ts';
import { emptyObject, KINDS } from '../../cluster/kinds.ts';
import { identityOf, namespacedName } from '../../cluster/object-list.ts';
import type { Attachment } from '../../hosts/attachment.ts';
import { placementsOf } from '../../hosts/check-attachments.ts';
import { speakersOf } from '../../hosts/check-speakers.ts';
import { pfNamesOf, sriovOverlap } from '../../hosts/check-sriov.ts';
import { type HostGraph, type Vertex, vertex } from '../../hosts/graph.ts';
import type { Hosts } from '../../hosts/layout.ts';
import type { HostNetwork, Target } from '../../hosts/model.ts';
import { isDedicatedMaster } from '../../hosts/selectors.ts';
import { integerAt, textAt, textsAt } from '../../json/value.ts';
import type { AdditionalNetwork } from '../network/on-hosts.ts';
import { declarationOf, pathOf } from './known/index.ts';
import { metalLbObjects } from './known/metallb-pools.ts';
import { resourceNamedBy, sriovPolicy } from './known/sriov.ts';

/** An object or an additional network that uses the hosts' network. */
interface Consumer extends Pick<Vertex, 'name' | 'type' | 'details' | 'mtu'> {
  /** Where the document states it, and the id of the object that brings it to the cluster. */
  path: string;
  id: string;
  /** Absent for an additional network. */
  object?: KubeObject;
  /** Empty where it is of no use on these nodes. */
  targets(network: HostNetwork, graph: HostGraph): (Target | { resource: string })[];
}

type Use = Pick<Consumer, 'details' | 'mtu' | 'targets'>;

/** What no node has is shown wherever ordinary pods run. */
function ofAttachments(attachments: readonly Attachment[], hosts: Hosts): Use {
  const masters = new Set(hosts.known.nodes.filter(isDedicatedMaster).map(({ name }) => name));
  const runsPods = ({ nodes }: HostNetwork): boolean => nodes.length === 0 || nodes.some((name) => !masters.has(name));
  const placed = attachments.map(placementsOf(hosts));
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

/** One list may serve several kinds of hardware, so the names that these nodes lack count only if they have none. */
function thoseFound(names: readonly string[], graph: HostGraph): Target[] {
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
    const selected = new Set([...hosts.known.selectedBy(object)].map(({ name }) => name));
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
    return use
      ? {
          ...use,
          object,
          name: namespacedName(object),
          type: object.kind,
          path: pathOf(object),
          id: identityOf(object),
        }
      : [];
  });
  const id = identityOf(emptyObject({ kind: KINDS.operatorNetwork, name: 'cluster' }));
  const ofOperator = additional.flatMap(({ name, path, attachments }) =>
    attachments.length > 0 ? { ...ofAttachments(attachments, hosts), name, type: 'additionalNetworks', path, id } : [],
  );
  return [...ofObjects, ...ofOperator];
}

/** Adds the consumers that belong on these nodes, and gives them by their paths. */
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
  const lowersOf = (target: Target | { resource: string }): Vertex[] => {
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
    const made = vertex({
      ...shown,
      role: 'attachment',
      presence: reported ? 'reported' : 'wanted',
      on,
      objects: [id],
    });
    graph.vertices.push(made);
    attached.set(path, made);
  }
  return attached;
}
