// Builds the graph of a document's host network that the API serves and the UI draws. It is the model that the checks
// read, plus its consumers (pod networks, SR-IOV policies and MetalLB's advertisements), with each finding on the
// element that it is about.

import type { KubeObject } from '../../cluster/document.ts';
import { identityOf, namespacedName, objectsIn } from '../../cluster/object-list.ts';
import { emptyObject, KINDS } from '../../cluster/refs.ts';
import { placementsOf } from '../../hosts/check-attachments.ts';
import { pfNamesOf, sriovOverlap } from '../../hosts/check-sriov.ts';
import type { HostFault } from '../../hosts/fault.ts';
import { graphOf, type HostGraph, type Vertex, vertex } from '../../hosts/graph.ts';
import { type HostLayout, layOutHosts, reportedNetwork } from '../../hosts/layout.ts';
import type { Attachment, HostNetwork, HostTarget } from '../../hosts/model.ts';
import { literalAt } from '../../hosts/nmstate.ts';
import { nodeNames } from '../../hosts/report.ts';
import { integerAt, type Path, textAt, textsAt, valueAt } from '../../json/value.ts';
import type { HostTopology, NodeSet } from '../../model/topology.ts';
import { targetOf } from '../../releases/releases.ts';
import { withLiveTarget } from '../../releases/reported.ts';
import { type AdditionalNetwork, additionalNetworks } from '../network/on-hosts.ts';
import { hostFaults } from './check-hosts.ts';
import type { CheckContext, Note } from './declaration.ts';
import { declarationOf, findingOn, pathOf } from './known/index.ts';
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
function ofAttachments(attachments: readonly Attachment[], hosts: HostLayout): Use {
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

function useOf(object: KubeObject, hosts: HostLayout): Use | undefined {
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

function consumersOf(
  objects: readonly KubeObject[],
  additional: readonly AdditionalNetwork[],
  hosts: HostLayout,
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
function attach(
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

/** A finding, with what is needed to place it in the graph. */
interface Located extends Pick<HostFault, 'about' | 'networks'> {
  finding: HostTopology['findings'][number];
  /** The path of the object or the additional network at fault. */
  owner: string;
  /** The name of the NMState policy at fault, if it is one. */
  policy?: string;
}

/** Returns the interface or mapping whose entry holds a path within a policy. For a route, that is its interface. */
function targetAt(policy: KubeObject, path: Path): HostTarget | undefined {
  const entry = valueAt(policy, path.slice(0, path.findIndex((step) => typeof step === 'number') + 1));
  const localnet = literalAt(entry, 'localnet');
  if (localnet) return { localnet };
  const name = literalAt(entry, 'name') ?? literalAt(entry, 'next-hop-interface');
  if (!name) return undefined;
  return textAt(entry, 'type') === 'ovs-bridge' ? { bridge: name } : { interface: name };
}

/** Runs the checks of the hosts, and the own checks of the `users` of the hosts' network. */
function findingsOn(users: readonly KubeObject[], hosts: HostLayout, context: CheckContext): Located[] {
  const found: Located[] = [];
  const note =
    (object: KubeObject, { about, networks }: Partial<HostFault> = {}): Note =>
    (severity, rule, at, message, subject) => {
      const finding = findingOn(object, rule, at, message, subject);
      const policy = hosts.policies.includes(object) ? object.metadata.name : undefined;
      const isError = severity === 'errors' && !context.document.waive?.includes(rule);
      found.push({
        finding: { ...finding, severity: isError ? 'error' : 'warning', object: identityOf(object) },
        about: about ?? (policy ? targetAt(object, at) : undefined),
        owner: pathOf(object),
        policy,
        networks,
      });
    };
  for (const { object, severity, ...fault } of hostFaults(objectsIn(context.document), hosts, context))
    note(object, fault)(severity, fault.rule, fault.at, fault.message, fault.subject);
  for (const kind of new Set(users.map(declarationOf))) {
    const own = users.filter((object) => declarationOf(object) === kind);
    for (const object of own) {
      kind?.checkAlone?.(object, note(object), context);
      kind?.check?.(object, note(object), context);
    }
    kind?.checkAll?.(own, (object) => note(object), context);
  }
  return found;
}

/** Nodes that differ only in their addresses, and so in their policies, share one set. */
function mergeAlike(sets: readonly NodeSet[]): NodeSet[] {
  const merged = new Map<string, NodeSet>();
  for (const set of sets) {
    const shape = set.elements.map(({ objects, findings, ...rest }) => rest);
    const key = JSON.stringify({ ...set, nodes: undefined, elements: shape });
    const first = merged.get(key);
    if (!first) merged.set(key, set);
    first?.nodes.push(...set.nodes);
    for (const [i, element] of first?.elements.entries() ?? []) {
      element.objects = [...new Set([...element.objects, ...(set.elements[i]?.objects ?? [])])];
      element.findings = [...new Set([...element.findings, ...(set.elements[i]?.findings ?? [])])];
    }
  }
  return [...merged.values()];
}

/** `inPlace` has the identities of the objects that the agent reports to be as the document has them. */
export function hostTopology(input: Omit<CheckContext, 'target'>, inPlace: ReadonlySet<string>): HostTopology {
  const { document, live } = input;
  const objects = objectsIn(document);
  const hosts = layOutHosts(objects, live);
  const networks = hosts.networks.filter(({ isHypothetical }) => !isHypothetical);
  if (networks.length === 0) networks.push({ ...reportedNetwork(undefined), selector: {} });
  const additional = additionalNetworks(document, live, hosts);
  const consumers = consumersOf(objects, additional, { ...hosts, networks });
  const context = { ...input, target: targetOf(withLiveTarget(document, live)) };
  const located = [
    ...findingsOn([...hosts.policies, ...consumers.flatMap(({ object }) => object ?? [])], hosts, context),
    ...additional.flatMap(({ path, warnings }) =>
      warnings.map((finding): Located => ({ finding: { ...finding, severity: 'warning' }, owner: path })),
    ),
  ];
  const textOf = ({ finding }: Located): string => `${finding.path} ${finding.message}`;
  const distinct = new Map(located.map((each) => [textOf(each), each.finding]));
  const numbers = new Map([...distinct.keys()].map((text, i) => [text, i]));
  const ids = new Map(hosts.policies.map((policy) => [policy.metadata.name, identityOf(policy)]));
  const states = new Map(hosts.known.nodes.map(({ name, network }) => [name, network]));

  function setOf(network: HostNetwork): NodeSet {
    const reported = reportedNetwork(states.get(network.nodes[0] ?? ''));
    const graph = graphOf(network, reported, (policy) => ids.get(policy) ?? policy);
    const attached = attach(network, graph, consumers, inPlace);
    for (const each of located) {
      const { finding, owner, policy, about } = each;
      if (each.networks?.includes(network) === false || (policy && !network.policies.includes(policy))) continue;
      const isMissing = finding.rule === 'hazard-host-missing';
      const target = policy ? about && (isMissing ? graph.named(about) : graph.find(about)) : attached.get(owner);
      if (!target) continue;
      target.findings = [...new Set([...target.findings, numbers.get(textOf(each)) as number])];
      const concerned = policy ? [target] : target.on.map(({ lower }) => lower);
      for (const one of concerned) if (isMissing && one.presence === 'unknown') one.presence = 'missing';
    }
    const places = new Map(graph.vertices.map((each, i) => [each, i]));
    const labels = Object.entries(network.selector ?? {}).map(([key, value]) => (value ? `${key}=${value}` : key));
    return {
      nodes: [...network.nodes],
      selector: network.selector && labels.join(','),
      reported: network.isReported,
      templated: network.hasTemplates,
      elements: graph.vertices.map(({ on, ...rest }) => ({
        ...rest,
        on: on.map(({ lower, reported }) => ({ element: places.get(lower) as number, reported })),
      })),
    };
  }
  const sets = networks.map(setOf).filter(({ elements }) => elements.length > 0);
  const drawn = new Set(sets.flatMap(({ elements }) => elements.flatMap((element) => element.objects)));
  const unplaced = consumers.map(({ id }) => id).filter((id) => !drawn.has(id));
  return { nodeSets: mergeAlike(sets), unplaced, findings: [...distinct.values()] };
}
