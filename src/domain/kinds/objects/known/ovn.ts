// OVN-Kubernetes' kinds that apply to namespaces: the two kinds of user-defined network, and EgressIP. OVN-Kubernetes
// makes a NetworkAttachmentDefinition of the same name from each network, in every namespace that the network is for.

import { parseAddress, parseSpans } from '../../../addresses/cidr.ts';
import { type AddressUse, USER_DEFINED_JOIN_SUBNETS, usesAt } from '../../../addresses/uses.ts';
import type { KubeObject } from '../../../cluster/document.ts';
import { groupKindOf, namespacedName, objectsIn } from '../../../cluster/object-list.ts';
import { type LabelSelector, readSelector, selectorsMeet, selectsLabels } from '../../../cluster/selector.ts';
import { quote } from '../../../findings/wording.ts';
import type { Attachment } from '../../../hosts/model.ts';
import { reportedNodes } from '../../../hosts/report.ts';
import { integerAt, listAt, objectAt, sameJson, textAt, textsAt, valueAt } from '../../../json/value.ts';
import { GENEVE_OVERHEAD } from '../../network/spec.ts';
import type { CheckContext, Note, ObjectKind, SetCheck } from '../declaration.ts';

/** The API server gives every namespace this label. */
const NAME_LABEL = 'kubernetes.io/metadata.name';
const LOCALNET = ['spec', 'network', 'localnet'];
const LOCALNET_MTU = 1500;
const PRIMARY_LABEL = 'k8s.ovn.org/primary-user-defined-network';
const NETWORK_KINDS = ['UserDefinedNetwork.k8s.ovn.org', 'ClusterUserDefinedNetwork.k8s.ovn.org'];
const EGRESS_IPS = ['spec', 'egressIPs'];
const ASSIGNABLE_LABEL = 'k8s.ovn.org/egress-assignable';

/** The namespaces that an object is for. The cluster may have more, whose labels the hub does not know. */
interface NamespaceScope {
  object: KubeObject;
  selector: LabelSelector;
  /** The namespaces that the selector lists by name, and those that it selects among the document's Namespaces. */
  names: Set<string>;
}

/** An object is for its own namespace, or else for those that its `spec.namespaceSelector` selects. */
function namespaceScopes(objects: readonly KubeObject[], all: readonly KubeObject[]): NamespaceScope[] {
  const stated = all
    .filter((object) => groupKindOf(object) === 'Namespace')
    .map((object) => ({ ...objectAt(object, 'metadata', 'labels'), [NAME_LABEL]: object.metadata.name }));
  return objects.map((object) => {
    const { namespace } = object.metadata;
    const selector = readSelector(
      namespace ? { matchLabels: { [NAME_LABEL]: namespace } } : objectAt(object, 'spec', 'namespaceSelector'),
    );
    const listed = selector.size === 1 ? [...(selector.get(NAME_LABEL)?.allowed ?? [])] : [];
    const named = listed.filter((name) => typeof name === 'string').map((name) => ({ [NAME_LABEL]: name }));
    const selected = [...stated, ...named].filter((labels) => selectsLabels(selector, labels));
    return { object, selector, names: new Set(selected.map((labels) => labels[NAME_LABEL])) };
  });
}

/** Describes a namespace that both objects are for. Unless `isNamed`, it only assumes that one has the labels. */
function sharedNamespace(a: NamespaceScope, b: NamespaceScope): { words: string; isNamed: boolean } | undefined {
  const name = [...a.names].find((each) => b.names.has(each));
  if (name !== undefined) return { words: `the namespace ${quote(name)}`, isNamed: true };
  return selectorsMeet(a.selector, b.selector) ? { words: 'the same namespaces', isNamed: false } : undefined;
}

const networkPath = ({ kind }: KubeObject): string[] =>
  kind === 'UserDefinedNetwork' ? ['spec'] : ['spec', 'network'];

/** Returns the path of the settings of the network's topology, such as `spec.layer2`. */
function topologyPath(object: KubeObject): string[] {
  const network = networkPath(object);
  return [...network, textAt(object, ...network, 'topology')?.toLowerCase() ?? ''];
}

const isPrimary = (object: KubeObject): boolean => textAt(object, ...topologyPath(object), 'role') === 'Primary';

function networkAddresses(object: KubeObject): AddressUse[] {
  const at = topologyPath(object);
  if (at.at(-1) === 'localnet') {
    const except = textsAt(object, ...at, 'excludeSubnets');
    // The CRD allows one subnet of each family.
    return usesAt(object, 'attachment', ...at, 'subnets')
      .slice(0, 2)
      .map((use) => ({ ...use, except }));
  }
  const subnets = (listAt(object, ...at, 'subnets') ?? []).flatMap((entry, i): AddressUse[] => {
    const text = textAt(entry) ?? textAt(entry, 'cidr');
    return text ? [{ use: 'overlay', text, path: [...at, 'subnets', i] }] : [];
  });
  if (!isPrimary(object)) return subnets;
  const joins = usesAt(object, 'overlay-join', ...at, 'joinSubnets');
  const has = (uses: AddressUse[], family: number): boolean =>
    parseSpans(uses.map(({ text }) => text)).some((span) => span.family === family);
  const path = [...at, 'joinSubnets'];
  const defaults = ([4, 6] as const)
    .filter((family) => has(subnets, family) && !has(joins, family))
    .map((family): AddressUse => ({ use: 'overlay-join', text: USER_DEFINED_JOIN_SUBNETS[family], path }));
  return [...subnets, ...joins, ...defaults];
}

function attachments(object: KubeObject): Attachment[] {
  const localnet = textAt(object, ...LOCALNET, 'physicalNetworkName');
  const mtu = integerAt(object, ...LOCALNET, 'mtu') ?? LOCALNET_MTU;
  return localnet
    ? [{ path: LOCALNET, localnet, mtu, vlan: integerAt(object, ...LOCALNET, 'vlan', 'access', 'id') }]
    : [];
}

function checkNetworkMtu(object: KubeObject, note: Note, { document }: CheckContext): void {
  const at = topologyPath(object);
  const [mtu = 0, ofHosts] = [integerAt(object, ...at, 'mtu'), document.hosts?.mtu];
  if (at.at(-1) === 'localnet' || !ofHosts || mtu + GENEVE_OVERHEAD <= ofHosts) return;
  const message = `The tunnel adds ${GENEVE_OVERHEAD} bytes, and hosts.mtu is ${ofHosts}, so large packets are lost between nodes. Write ${ofHosts - GENEVE_OVERHEAD} or less.`;
  note('warnings', 'user-network', [...at, 'mtu'], message);
}

const isPlatformNamespace = (namespace: string): boolean =>
  namespace === 'default' || namespace.startsWith('openshift-');

function checkNamespaces({ object, selector, names }: NamespaceScope, note: Note, others: readonly KubeObject[]): void {
  const path = object.kind === 'UserDefinedNetwork' ? ['metadata', 'namespace'] : ['spec', 'namespaceSelector'];
  const platforms =
    ['default', 'openshift-dns'].find((name) => selectsLabels(selector, { [NAME_LABEL]: name })) ??
    [...names].find(isPlatformNamespace);
  if (platforms) {
    const message = `It reaches the namespace ${quote(platforms)}. OpenShift supports no user-defined network in default or openshift-*, so keep it to your workloads' namespaces.`;
    note('warnings', 'user-network', path, message);
  }
  for (const other of others) {
    const { name, namespace = '' } = other.metadata;
    if (other.kind === 'Namespace') {
      if (!isPrimary(object) || !names.has(name) || valueAt(other, ['metadata', 'labels', PRIMARY_LABEL]) !== undefined)
        continue;
      const message = `A primary network needs the label ${PRIMARY_LABEL} on Namespace ${name}. Add it there. It can only be set when the namespace is created.`;
      note('warnings', 'user-network', path, message, `label of ${name}`);
    } else if (name === object.metadata.name && names.has(namespace)) {
      const message = `It makes a NetworkAttachmentDefinition of its own name, and the document has ${namespacedName(other)} already. Rename one of them.`;
      note('errors', 'user-network', ['metadata', 'name'], message, namespace);
    }
  }
}

/** The two kinds compete for the same namespaces, so each network is compared with the earlier ones of both kinds. */
const checkNetworks: SetCheck = (own, noteOn, { document }) => {
  const all = objectsIn(document);
  const networks = all.filter((object) => NETWORK_KINDS.includes(groupKindOf(object)));
  const others = all.filter((object) =>
    ['Namespace', 'NetworkAttachmentDefinition.k8s.cni.cncf.io'].includes(groupKindOf(object)),
  );
  const scopes = namespaceScopes(networks, all);
  for (const [i, scope] of scopes.entries()) {
    const { object } = scope;
    if (!own.includes(object)) continue;
    checkNamespaces(scope, noteOn(object), others);
    for (const earlier of scopes.slice(0, i)) {
      const isNamesake = earlier.object.metadata.name === object.metadata.name;
      const shared =
        (isNamesake || (isPrimary(object) && isPrimary(earlier.object))) && sharedNamespace(scope, earlier);
      if (!shared) continue;
      const rival = `${earlier.object.kind} ${namespacedName(earlier.object)}`;
      const path = isNamesake ? ['metadata', 'name'] : [...topologyPath(object), 'role'];
      const message = isNamesake
        ? `${rival} makes a NetworkAttachmentDefinition of this name in ${shared.words} too. Rename one of them.`
        : `${rival} is the primary network of ${shared.words} too, and a namespace has only one. Make one Secondary, or select other namespaces.`;
      noteOn(object)(shared.isNamed ? 'errors' : 'warnings', 'user-network', path, message);
      break;
    }
  }
};

const refusesChange: ObjectKind['refusesChange'] = (object, previous) => {
  const path = networkPath(object);
  if (!previous || sameJson(valueAt(previous, path), valueAt(object, path))) return undefined;
  const message =
    'The API server lets nobody edit a network. Add one under another name, or stop its workloads and remove this one in an earlier revision.';
  return { path, message };
};

const numbersIn = (network: string): string[] =>
  ['*.mtu', 'layer3.subnets.*.hostSubnet', 'localnet.vlan.access.id'].map((field) => `${network}.${field}`);

const NETWORK_KIND = {
  group: 'k8s.ovn.org',
  stage: 'consumers',
  onDelete: {
    effect: 'none',
    message: 'Its finalizer holds that up until no pod uses the network, so stop those workloads.',
  },
  // NetworkAllocationSucceeded is not awaited, since OVN-Kubernetes does not set it on every network.
  settles: { condition: 'NetworkCreated' },
  addresses: networkAddresses,
  check: checkNetworkMtu,
  checkAll: checkNetworks,
  refusesChange,
} satisfies Partial<ObjectKind>;

export const userDefinedNetwork: ObjectKind = {
  ...NETWORK_KIND,
  kind: 'UserDefinedNetwork',
  resource: 'userdefinednetworks',
  summary: 'Is refused. Its deletion waits for its pods',
  namespaced: true,
  effects: { spec: { effect: 'none', message: 'Only pods that start later join the network.' } },
  numbers: numbersIn('spec'),
};

export const clusterUserDefinedNetwork: ObjectKind = {
  ...NETWORK_KIND,
  kind: 'ClusterUserDefinedNetwork',
  resource: 'clusteruserdefinednetworks',
  summary: 'Is refused, except of `namespaceSelector`',
  effects: {
    spec: {
      effect: 'none',
      message: 'Only pods that start later join the network. A namespace keeps it until none of its pods uses it.',
    },
  },
  numbers: numbersIn('spec.network'),
  attachments,
};

const egressAddresses = (object: KubeObject): AddressUse[] => usesAt(object, 'egress', ...EGRESS_IPS);

/** Counts an EgressIP's IPv4 and IPv6 addresses. */
function countByFamily(object: KubeObject): number[] {
  const addresses = egressAddresses(object).map(({ text }) => parseAddress(text));
  return [4, 6].map((family) => addresses.filter((address) => address?.family === family).length);
}

function checkEgressIp(object: KubeObject, note: Note): void {
  for (const { text, path } of egressAddresses(object).filter(({ text }) => !parseAddress(text))) {
    const message = `${quote(text)} is not one address, so no node gets it. Write it without a prefix length. From a pool, take a block of one address.`;
    note('errors', 'egress-ip', path, message);
  }
}

const checkEgressIps: SetCheck = (objects, noteOn, { document, live }) => {
  const nodes = live?.hosts?.omitted ? undefined : reportedNodes(live);
  const assignable = nodes?.filter(({ labels }) => Object.hasOwn(labels, ASSIGNABLE_LABEL)).length;
  const scopes = namespaceScopes(objects, objectsIn(document)).map((scope) => ({
    ...scope,
    pods: readSelector(objectAt(scope.object, 'spec', 'podSelector')),
    counts: countByFamily(scope.object),
  }));
  for (const [i, scope] of scopes.entries()) {
    const [note, needed] = [noteOn(scope.object), Math.max(...scope.counts)];
    if (assignable !== undefined && assignable < needed) {
      const message = `Each address needs a node of its own with the label ${ASSIGNABLE_LABEL}. It takes ${needed}, and the cluster reports ${assignable}, so it would not settle. Label more nodes.`;
      note('warnings', 'egress-ip', EGRESS_IPS, message);
    }
    for (const earlier of scopes.slice(0, i)) {
      const sharesFamily = scope.counts.some((count, family) => count > 0 && earlier.counts[family]);
      const shared = sharesFamily && selectorsMeet(scope.pods, earlier.pods) && sharedNamespace(scope, earlier);
      if (!shared) continue;
      const message = `EgressIP ${earlier.object.metadata.name} selects the same pods in ${shared.words}, so it is undefined which address they get. Narrow a selector, or list all the addresses in one object.`;
      note('warnings', 'egress-ip', ['spec', 'namespaceSelector'], message);
      break;
    }
  }
};

export const egressIp: ObjectKind = {
  group: 'k8s.ovn.org',
  kind: 'EgressIP',
  resource: 'egressips',
  summary: "Breaks its pods' connections to the outside",
  stage: 'consumers',
  effects: {
    spec: { effect: 'none', message: 'Pods whose source address changes lose their connections to the outside.' },
  },
  onDelete: {
    effect: 'none',
    message: "Its pods go back to their nodes' addresses, and lose their connections to the outside.",
  },
  settles: { equal: ['status.items', 'spec.egressIPs'] },
  unmanaged: [['metadata', 'annotations', 'k8s.ovn.org/egressip-mark']],
  bareAddresses: ['spec.egressIPs'],
  addresses: (object) => egressAddresses(object).filter(({ text }) => parseAddress(text)),
  check: checkEgressIp,
  checkAll: checkEgressIps,
};
