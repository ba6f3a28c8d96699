import { findingFactory, type Layer, type Rule } from '../finding.ts';

function inLayer(layer: Layer): (reason: string, wayOut: string) => Rule {
  return (reason, wayOut) => ({ layer, reason, wayOut });
}

const schema = inLayer('schema');
const operator = inLayer('operator');
const change = inLayer('change');
const hazard = inLayer('hazard');

export const NETWORK_RULES = {
  'ovn-subnet-schema': schema(
    "A join, transit or masquerade subnet is not a CIDR of its field's family, is too small, or starts with octet 0.",
    'Use at least a /30 for IPv4 (a /29 for masquerade), or a /125 for IPv6.',
  ),
  'ovn-ipsec': schema(
    '`ipsecConfig` has an unknown value, has `full` outside mode `Full`, or changes without naming a mode.',
    'Set `mode` to `Disabled`, `External` or `Full`.',
  ),
  'ovn-routing': schema(
    '`routeAdvertisements` or `ipForwarding` has a value that the rest of the spec does not allow.',
    'To advertise routes, list `FRR` in `additionalRoutingCapabilities.providers`. Set `ipForwarding` to `Restricted` or `Global`.',
  ),

  'cidr-syntax': operator(
    'A range is not an address, a slash and a prefix length.',
    'Write it like `10.128.0.0/14`, with no white space, zone or zero-padded octet.',
  ),
  'service-count': operator(
    'A cluster has one service range, or one of each family.',
    'List one range, or one IPv4 and one IPv6 range.',
  ),
  'cluster-count': operator('A cluster needs a pod range.', 'Add an entry to `clusterNetwork`.'),
  'cidr-overlap': operator('Two pod or service ranges share addresses.', 'Move one of them.'),
  'host-prefix-min': operator(
    "A node's subnet would be larger than the pod range it comes from.",
    "Raise `hostPrefix` to at least the range's prefix length.",
  ),
  'host-prefix-max': operator(
    "A node's subnet would have no room for pods.",
    'Lower `hostPrefix` to 30 for IPv4, or 126 for IPv6.',
  ),
  'host-prefix-unset': operator(
    'OVN-Kubernetes and OpenShift SDN need `hostPrefix` to give each node a subnet.',
    'Set it; 23 is usual for IPv4, and 64 for IPv6.',
  ),
  'family-match': operator(
    'Pods and services use different IP families.',
    'Make both lists IPv4, both IPv6, or both dual stack.',
  ),
  'network-type-required': operator('`networkType` is empty.', 'Set `OVNKubernetes` or the name of another plugin.'),
  'dual-stack-platform': operator(
    'The platform does not run dual stack, or only with a feature gate. A warning where the platform is not known.',
    'Use one family, or turn on the gate that the message names.',
  ),
  'merge-flow': operator(
    "Warning. The operator object's ranges and type are copied from the cluster Network, over any value of its own.",
    'Set them in `network` only.',
  ),
  'merge-unmanaged': operator(
    'Warning. With `managementState: Unmanaged` the operator neither checks nor applies its spec, so what it would refuse is only a warning.',
    'Mend those warnings, then set `Managed`.',
  ),
  'canonical-case': operator(
    'Warning. The operator repairs the letter case of this name, but other components may read it first.',
    'Spell it as the message does.',
  ),
  'network-type-misspelled': operator(
    'Warning. The type is nearly `OVNKubernetes`, but counts as a third-party plugin, so the operator installs no pod network.',
    'Correct the spelling.',
  ),
  'ovn-mtu': operator('The MTU is outside 576 to 65536, or below 1280 with IPv6.', 'Choose an MTU within the range.'),
  'ovn-geneve-port': operator('The Geneve port is outside 1 to 65535.', 'Choose a valid port; the default is 6081.'),
  'ovn-subnet-family': operator(
    'An internal subnet is set for a family that has no pod range.',
    'Remove the subnet, or add ranges of that family.',
  ),
  'ovn-subnet-overlap': operator(
    'A join, transit or masquerade subnet overlaps another one, or a pod or service range.',
    'Move the subnet.',
  ),
  'ovn-subnet-size': operator(
    'A join or transit subnet has too few addresses for the nodes that the pod ranges allow.',
    'Widen the subnet to the prefix length that the message names.',
  ),
  'ovn-join-alias': operator(
    '`v4InternalSubnet` or `v6InternalSubnet` differs from the `internalJoinSubnet` it stands for.',
    'Give both the same text.',
  ),
  'proxy-ovn': operator('OVN-Kubernetes takes no kube-proxy settings.', 'Remove `kubeProxyConfig`.'),
  'proxy-values': operator(
    'A kube-proxy setting is malformed, or is one that the operator keeps for itself.',
    'Correct or remove it.',
  ),
  'multus-required': operator(
    'Additional networks need Multus, which `disableMultiNetwork` turns off.',
    'Remove the additional networks.',
  ),
  'additional-network': operator(
    'The operator could not render an additional network.',
    'Correct the field that the message names.',
  ),
  'migration-kind': operator(
    'After 4.16, only the MTU can be migrated.',
    'Remove `migration.networkType` and `migration.features`.',
  ),
  'sdn-values': operator('OpenShift SDN does not accept this setting.', 'Use a value that the message lists.'),
  'sdn-removed': operator(
    'OpenShift SDN ended with 4.16. Releases 4.17 to 4.21 refuse it; later ones install no pod network, which is a warning.',
    'Migrate to OVN-Kubernetes while on 4.16.',
  ),

  'change-type': change(
    'The network type is fixed.',
    'Keep it. On 4.16, apply `migration.networkType` first, and change the type in a later write.',
  ),
  'change-copied-field': change(
    "The document sets a range or the type on the operator object alone, and the operator would copy the cluster Network's value back.",
    'Make the change in `network`.',
  ),
  'change-during-migration': change(
    'The service network cannot change while a migration is applied.',
    'Finish the migration first.',
  ),
  'change-service': change('A service range is fixed, down to its spelling and its place in the list.', 'Keep it.'),
  'change-dual-platform': change(
    'Only BareMetal, None and VSphere clusters (on 4.20 and 4.21, KubeVirt too) can become dual stack. A warning where the platform is not known.',
    'Install a new cluster as dual stack.',
  ),
  'change-dual-shape': change(
    'A stack conversion only adds or removes the second family, at the end of both lists.',
    'Keep the first family as it is, and widen it in a separate write.',
  ),
  'change-cluster-count': change(
    'Pod ranges are added or removed only in a stack conversion.',
    'Widen an existing range instead.',
  ),
  'change-expand': change(
    'A pod range can only be widened, from the same written address, and only on OVN-Kubernetes.',
    'Keep the address and shorten the prefix length.',
  ),
  'change-host-prefix': change("A pod range's `hostPrefix` is fixed.", 'Keep it.'),
  'change-mtu': change(
    'The MTU changes only through a migration. A warning where the applied MTU is not known.',
    'Start one with `migration.mtu`.',
  ),
  'change-mtu-migration': change(
    "An MTU migration is incomplete, starts from another MTU than the applied one, or leaves no room for the tunnel's headers. A warning where the cluster's state is not known.",
    'Set `network.from`, `network.to` and `machine.to` as the message says.',
  ),
  'change-mtu-finish': change(
    "A migration ends while `mtu` is not the migration's target. Leaving `mtu` out keeps the old value in the cluster, which is a warning until an agent reports it.",
    'Remove `migration` and set `mtu` to the target in one write.',
  ),
  'change-geneve-port': change('The Geneve port is fixed.', 'Keep it.'),
  'change-hybrid': change(
    'A running hybrid overlay cannot be edited.',
    'Remove `hybridOverlayConfig` from the cluster, then add the new one.',
  ),
  'change-multus': change('`disableMultiNetwork` is fixed.', 'Keep it.'),
  'change-transport': change(
    'The transport, and the routing of a network without an overlay, are fixed.',
    'Keep them.',
  ),
  'change-node-ports': change('The node port range can only grow.', 'Choose a range that contains the present one.'),
  'sdn-change': change("OpenShift SDN's mode and VXLAN port are fixed.", 'Keep them.'),

  'hazard-default-subnets': hazard(
    "A range collides with a default join, transit or masquerade subnet, so OVN-Kubernetes would not start, or allows more nodes than such a subnet holds. A warning for the user-defined networks' join subnet, and for the masquerade subnet of clusters installed before 4.17.",
    'Move the range, or set the internal subnet that the message names.',
  ),
  'hazard-host-bits': hazard(
    'A range has host bits set, is IPv4-mapped, or has a zero-padded prefix length. Components disagree on what those mean.',
    'Write the range as the message does.',
  ),
  'hazard-host-prefix': hazard(
    'OVN-Kubernetes needs a `hostPrefix` of 64 for IPv6 and a single value for IPv4; or the pod ranges hold fewer node subnets than the control plane has nodes.',
    'Change `hostPrefix`, or widen the pod range.',
  ),
  'hazard-primary-family': hazard(
    'The pod and service lists lead with different families.',
    'Put the same family first in both.',
  ),
  'hazard-migration-bypass': hazard(
    'During a migration the operator lets any pod range edit through, even one that strands running pods.',
    'Finish the migration first.',
  ),
  'hazard-outside-ranges': hazard(
    "A machine network or a hybrid overlay range overlaps another of the cluster's ranges.",
    'Move one of them.',
  ),
  'hazard-ipsec-mtu': hazard(
    'IPsec `Full` adds 46 bytes to each packet, and the MTU leaves no room for them. A warning where the room cannot be told.',
    'Lower the MTU by 46 with a migration, then turn IPsec on.',
  ),
} satisfies Record<string, Rule>;

export type NetworkRuleId = keyof typeof NETWORK_RULES;

export const finding = findingFactory(NETWORK_RULES);
