// The addresses that a cluster has apart from its objects: those of its parts, and those that its nodes report.

import type { Span } from '../../../addresses/cidr.ts';
import { DEFAULT_SUBNETS } from '../../../addresses/ovn-subnets.ts';
import { parseSpans } from '../../../addresses/spans.ts';
import type { AddressUse } from '../../../addresses/use.ts';
import type { ClusterDocument, Observed } from '../../../cluster/document.ts';
import { reportedNodes } from '../../../hosts/reported.ts';
import { memoised, share } from '../../../json/shared.ts';
import { fieldsOf, type JsonObject, listAt, objectAt, objectsAt, textAt, textsAt } from '../../../json/value.ts';
import { joinAlias, PURPOSES, subnetField } from '../../network/internal-subnets.ts';

/** `node` is a node's primary address, and `subnet` is the network around one of its static ones. */
export type Use =
  AddressUse['use'] | 'pod' | 'service' | 'machine' | 'avoided' | 'subnet' | 'node' | 'vip' | (typeof PURPOSES)[number];

export interface UsedSpan extends Span {
  use: Use;
  /** How a message names it, such as `the pod network 10.128.0.0/14`. */
  words: string;
  /** The document does not state it. It is a default, or comes from the agent's report. */
  isUnstated?: boolean;
  /** It is meant to be served by MetalLB, or may be without harm. */
  admitsLoadBalancer?: boolean;
}

type Parts = Pick<ClusterDocument | Observed, 'network' | 'operatorNetwork' | 'infrastructure'>;

function used(
  use: Use,
  texts: readonly string[],
  words: (text: string) => string,
  more?: Partial<UsedSpan>,
): UsedSpan[] {
  return texts.flatMap((text) => parseSpans([text]).map((span) => ({ use, words: words(text), ...span, ...more })));
}

/** An address with its prefix length is one address of a node, and tells of the subnet around it. */
export function hostAddress(text: string, words: (address: string) => string): UsedSpan[] {
  return [...used('host', text.split('/', 1), words), ...used('subnet', [text], () => `the subnet of ${words(text)}`)];
}

export const ovnConfigOf = (parts: Parts | undefined): JsonObject | undefined =>
  objectAt(parts, 'operatorNetwork', 'spec', 'defaultNetwork', 'ovnKubernetesConfig');

const networkEntries = (parts: Parts | undefined, key: string): string[] =>
  (listAt(parts, 'network', 'spec', key) ?? listAt(parts, 'operatorNetwork', 'spec', key) ?? []).flatMap(
    (entry) => textAt(entry) ?? textAt(entry, 'cidr') ?? [],
  );

/** The settings of the platform, from the spec and the status. */
const platformSettings = (parts: Parts | undefined): unknown[] =>
  [
    objectAt(parts, 'infrastructure', 'spec', 'platformSpec'),
    objectAt(parts, 'infrastructure', 'status', 'platformStatus'),
  ].flatMap((section) => Object.values(fieldsOf(section)));

const platformEntries = (parts: Parts | undefined, ...keys: string[]): string[] => [
  ...new Set(
    platformSettings(parts).flatMap((settings) =>
      keys.flatMap((key) => textAt(settings, key) ?? textsAt(settings, key)),
    ),
  ),
];

const INTERNAL_SUBNETS = PURPOSES.flatMap((purpose) =>
  ([4, 6] as const).map((family) => ({
    purpose,
    fields: [subnetField(purpose, family), ...(purpose === 'join' ? [[joinAlias(family)]] : [])],
    byDefault: share(
      used(purpose, [DEFAULT_SUBNETS[purpose][family]], (text) => `the default ${purpose} subnet ${text}`, {
        isUnstated: true,
      }),
    ),
  })),
);

function ofParts(document: ClusterDocument, live: Observed | undefined): UsedSpan[] {
  const statedOrReported = (
    use: Use,
    noun: string,
    read: (parts: Parts | undefined) => string[],
    more?: Partial<UsedSpan>,
  ): UsedSpan[] => {
    const isUnstated = read(document).length === 0;
    return used(use, read(isUnstated ? live : document), (text) => `the ${noun} ${text}`, { isUnstated, ...more });
  };
  const internal = INTERNAL_SUBNETS.flatMap(({ purpose, fields, byDefault }) => {
    const read = (parts: Parts | undefined): string[] => {
      const config = ovnConfigOf(parts);
      return config ? fields.flatMap((field) => textAt(config, ...field) ?? []) : [];
    };
    const chosen = statedOrReported(purpose, `${purpose} subnet`, read);
    return chosen.length > 0 ? chosen : byDefault;
  });
  // Nothing in the cluster holds the virtual addresses of a load balancer that its user manages.
  const admitsLoadBalancer = [document, live]
    .flatMap(platformSettings)
    .some((settings) => textAt(settings, 'loadBalancer', 'type') === 'UserManaged');
  const machines = textsAt(document, 'addressing', 'machineNetwork');
  return [
    ...statedOrReported('pod', 'pod network', (parts) => networkEntries(parts, 'clusterNetwork')),
    ...statedOrReported('service', 'service network', (parts) => networkEntries(parts, 'serviceNetwork')),
    ...statedOrReported('machine', 'machine network', (parts) =>
      machines.length > 0 ? machines : platformEntries(parts, 'machineNetworks'),
    ),
    ...statedOrReported(
      'vip',
      'API VIP',
      (parts) => platformEntries(parts, 'apiServerInternalIPs', 'apiServerInternalIP'),
      { admitsLoadBalancer },
    ),
    ...statedOrReported('vip', 'ingress VIP', (parts) => platformEntries(parts, 'ingressIPs', 'ingressIP'), {
      admitsLoadBalancer,
    }),
    ...used('avoided', textsAt(document, 'addressing', 'avoid'), (text) => `${text} of addressing.avoid`),
    ...internal,
  ];
}

/** An interface that a policy of the document names gets its addresses from there, so what it has now does not count. */
function ofNodes(live: Observed | undefined, restated: ReadonlySet<unknown>): UsedSpan[] {
  const nodes = reportedNodes(live) ?? [];
  // On a single node, MetalLB and the node answer for an address from the same interface.
  const admitsLoadBalancer = nodes.length === 1 && !live?.hosts?.omitted;
  return nodes.flatMap(({ name, ips, network }) => {
    const interfaces = objectsAt(network, 'interfaces').filter((entry) => !restated.has(entry.name));
    const statics = interfaces
      .flatMap((entry) => ['ipv4', 'ipv6'].flatMap((family) => objectsAt(entry, family, 'address')))
      .map((address) => `${address.ip}/${address['prefix-length']}`)
      // OVN-Kubernetes puts an egress address on a secondary interface in this form.
      .filter((text) => !/^[\d.]+\/32$|\/128$/.test(text));
    const words = (text: string): string => `${text} of node ${name}`;
    const all = [...used('node', ips, words), ...statics.flatMap((text) => hostAddress(text, words))];
    return all.map((each) => ({ isUnstated: true, admitsLoadBalancer, ...each }));
  });
}

const restatedIn = memoised((objects: unknown): ReadonlySet<unknown> => {
  const interfaces = objectsAt(objects).flatMap((object) => objectsAt(object, 'spec', 'desiredState', 'interfaces'));
  return new Set(
    interfaces.filter((entry) => entry.ipv4 || entry.ipv6 || entry.state === 'absent').map(({ name }) => name),
  );
});

export function clusterAddresses(document: ClusterDocument, live?: Observed): UsedSpan[] {
  return [...ofParts(document, live), ...ofNodes(live, restatedIn(document.objects))];
}
