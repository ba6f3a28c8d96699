// Builds the graph of a document's host network that the API serves and the UI draws. It is the model that the checks
// read, with the consumers attached to it, and with each finding on the element that it is about.

import type { KubeObject } from '../../cluster/document.ts';
import { identityOf, objectsIn } from '../../cluster/object-list.ts';
import type { Fault } from '../../hosts/fault.ts';
import { graphOf } from '../../hosts/graph.ts';
import { type Hosts, layOutHosts, reportedNetwork } from '../../hosts/layout.ts';
import type { HostNetwork, HostTarget } from '../../hosts/model.ts';
import { literalAt } from '../../hosts/nmstate.ts';
import { type Path, textAt, valueAt } from '../../json/value.ts';
import type { HostTopology, NodeSet } from '../../model/topology.ts';
import { targetOf } from '../../releases/releases.ts';
import { withLiveTarget } from '../../releases/reported.ts';
import { additionalNetworks } from '../network/on-hosts.ts';
import { hostFaults } from './check-hosts.ts';
import { attach, consumersOf } from './consumers.ts';
import type { CheckContext, Note } from './declaration.ts';
import { declarationOf, findingOn, pathOf } from './known/index.ts';

/** A finding, with what is needed to place it in the graph. */
interface Located extends Pick<Fault, 'about' | 'networks'> {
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
function findingsOn(users: readonly KubeObject[], hosts: Hosts, context: CheckContext): Located[] {
  const found: Located[] = [];
  const note =
    (object: KubeObject, { about, networks }: Partial<Fault> = {}): Note =>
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
