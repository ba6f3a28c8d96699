// The keys that nmstate knows. It refuses any other key, but new releases add some, so only a near miss is surely a
// typo.

import { distance } from 'fastest-levenshtein';
import { clip } from '../../../findings/wording.ts';
import { isObject, type Path } from '../../../json/value.ts';

const words = (text: string): string[] => text.trim().split(/\s+/);

const IP = words(`enabled dhcp autoconf address dhcp-client-id dhcp-duid dhcp-send-hostname dhcp-custom-hostname
  auto-dns auto-gateway auto-routes auto-route-table-id auto-route-metric addr-gen-mode token allow-extra-address
  forwarding prefix-route-metric`);
const ADDRESS = words(
  'ip prefix-length mptcp-flags valid-life-time preferred-life-time valid-left preferred-left protocol',
);

/** The keys of each section, by its path. The entries of a list have the list's path. */
const SECTIONS = new Map(
  Object.entries({
    '': words('interfaces routes route-rules dns-resolver ovn ovs-db hostname description dispatch'),
    interfaces: words(`name type state description profile-name alt-names identifier mac-address permanent-mac-address
      pci-address driver mtu min-mtu max-mtu wait-ip ipv4 ipv6 mptcp controller accept-all-mac-addresses copy-mac-from
      ovs-db 802.1x lldp ethtool dispatch ethernet veth link-aggregation bridge vlan vxlan vrf mac-vlan mac-vtap macsec
      ipvlan infiniband hsr libreswan ip-tunnel patch dpdk`),
    'interfaces.ipv4': IP,
    'interfaces.ipv6': IP,
    'interfaces.ipv4.address': ADDRESS,
    'interfaces.ipv6.address': ADDRESS,
    'interfaces.ethernet': words('sr-iov auto-negotiation speed duplex'),
    'interfaces.ethernet.sr-iov': words('total-vfs vfs drivers-autoprobe'),
    'interfaces.link-aggregation': words('mode options port ports slaves ports-config'),
    'interfaces.vlan': words(
      'base-iface id protocol registration-protocol reorder-headers loose-binding ingress-qos-map egress-qos-map',
    ),
    'interfaces.bridge': words('options port ports slaves vlan allow-extra-patch-ports'),
    'interfaces.bridge.port': words('name vlan link-aggregation stp-hairpin-mode stp-path-cost stp-priority'),
    'interfaces.bridge.port.vlan': words('mode tag trunk-tags enable-native'),
    routes: words('config running'),
    'routes.config':
      words(`state destination next-hop-interface next-hop-address metric table-id weight route-type source
      cwnd initcwnd initrwnd mtu lock-mtu quickack advmss vrf-name`),
    'route-rules': words('config'),
    'route-rules.config': words(
      'state family ip-from ip-to priority route-table fwmark fwmask action iif suppress-prefix-length',
    ),
    'dns-resolver': words('config running'),
    'dns-resolver.config': words('server search options'),
    ovn: words('bridge-mappings'),
    'ovn.bridge-mappings': words('localnet bridge state'),
  }),
);

const letters = (key: string): string => key.toLowerCase().replace(/[-_]/g, '');

/** Returns the known key that this one misspells. The longer a key is, the more letters may differ. */
function meantKey(key: string, known: readonly string[]): string | undefined {
  const typed = letters(clip(key));
  const slips = typed.length < 4 ? 0 : typed.length < 9 ? 1 : 2;
  const [nearest] = known.toSorted((a, b) => distance(typed, letters(a)) - distance(typed, letters(b)));
  return nearest && distance(typed, letters(nearest)) <= slips ? nearest : undefined;
}

interface UnknownKey {
  /** The path of the section that holds the key. */
  path: Path;
  key: string;
  known: readonly string[];
  meant?: string;
}

export function unknownKeys(value: unknown, section = '', path: Path = []): UnknownKey[] {
  const known = SECTIONS.get(section);
  if (!known) return [];
  if (Array.isArray(value))
    return value.flatMap((item, i) => (isObject(item) ? unknownKeys(item, section, [...path, i]) : []));
  // nmstate reads no more than the name and type of an interface that is absent.
  if (!isObject(value) || (section === 'interfaces' && value.state === 'absent')) return [];
  return Object.entries(value).flatMap(([key, child]) =>
    known.includes(key)
      ? unknownKeys(child, section ? `${section}.${key}` : key, [...path, key])
      : [{ path, key, known, meant: meantKey(key, known) }],
  );
}
