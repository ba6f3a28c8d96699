import { z } from 'zod';
import { textUpTo } from '../../../cluster/formats.ts';
import { quote } from '../../../findings/wording.ts';
import { celCidr } from '../../../formats/go-formats.ts';
import {
  constrained,
  count,
  decodable,
  fixedOnceSet,
  flag,
  invariant,
  optional,
  presentOnlyFor,
  required,
  staysPresent,
  text,
  transition,
  unsigned,
  when,
} from '../../../schema/define.ts';
import { notInForm } from '../../../schema/faults.ts';
import { anyOf, type Constraint, Unevaluable } from '../../../schema/shape.ts';
import { podRanges } from './network.ts';

function internalSubnet(family: 4 | 6, longestPrefix: number): Constraint {
  const form = `an IPv${family} range of /${longestPrefix} or larger`;
  const constraint = invariant('schema-format', ({ text: range }) => {
    const cidr = celCidr(range);
    // The rule for IPv4 reads the text before the first dot as a number, which fails on an IPv6 range.
    if (family === 4 && cidr?.family === 6) throw new Unevaluable(notInForm(quote(range), form));
    if (cidr?.family !== family) return notInForm(quote(range), form);
    if (cidr.prefixLength > longestPrefix) return `${quote(range)} is too small. Write ${form}.`;
    return range.startsWith('0.') ? `${quote(range)} starts with the octet 0. Choose another range.` : undefined;
  });
  return { ...constraint, note: `Takes ${form}` };
}

function internalSubnets(subnet: z.ZodString): z.ZodObject {
  return z.strictObject({
    internalJoinSubnet: optional(subnet, "The range that links each node's gateway router to the cluster router."),
    internalTransitSwitchSubnet: optional(subnet, "The range that links the nodes' routers to each other."),
  });
}

function masquerade(subnet: z.ZodString): z.ZodObject {
  return z.strictObject({
    internalMasqueradeSubnet: optional(subnet, 'The range for traffic between a node and services.'),
  });
}

const gateway = z.strictObject({
  routingViaHost: optional(flag, "Sends pods' outgoing traffic through the node's own routes.", { default: false }),
  ipForwarding: optional(text, 'Restricted forwards only cluster traffic; Global forwards all.'),
  ipv4: optional(masquerade(constrained(textUpTo(18), internalSubnet(4, 29))), 'The settings for IPv4.'),
  ipv6: optional(masquerade(constrained(text, internalSubnet(6, 125))), 'The settings for IPv6.'),
});

const fullIpsec = constrained(
  z.strictObject({
    encapsulation: optional(z.enum(['Always', 'Auto']), 'When packets are wrapped in UDP to cross NAT.'),
  }),
  {
    kind: 'bound',
    rule: 'schema-size',
    check: ({ value }) =>
      Object.keys(value as object).length > 0 ? undefined : 'full cannot be empty. Set encapsulation, or remove it.',
  },
);

const ipsec = constrained(
  z.strictObject({
    mode: optional(z.enum(['Disabled', 'External', 'Full']), 'Which traffic is encrypted.'),
    full: optional(fullIpsec, 'The settings for the mode Full.'),
  }),
  invariant('schema-combination', (self) =>
    self.find('mode')?.text === 'Full' || !self.has('full')
      ? undefined
      : 'full is allowed only with mode "Full". Remove it, or set that mode.',
  ),
  transition((self, old) =>
    anyOf(
      () => self.has('mode'),
      () => self.equals(old),
    )
      ? undefined
      : 'A changed ipsecConfig needs a mode. Set it to "Disabled", "External" or "Full".',
  ),
);

const positive = unsigned.min(1);
const fileCount = constrained(z.int().min(1), decodable(1, 2 ** 31 - 1));

const policyAudit = z.strictObject({
  destination: optional(text, 'Where else the log goes: libc, udp:HOST:PORT, unix:FILE or null.', { default: 'null' }),
  maxFileSize: optional(positive, 'The size in MB at which the log rotates.', { default: 50 }),
  maxLogFiles: optional(fileCount, 'How many log files are kept.', { default: 5 }),
  rateLimit: optional(positive, 'The most messages a second from one node.', { default: 20 }),
  syslogFacility: optional(text, 'The syslog facility.', { default: 'local0' }),
});

const hybridOverlay = z.strictObject({
  hybridClusterNetwork: optional(podRanges, 'The ranges for pods on those nodes.'),
  hybridOverlayVXLANPort: optional(unsigned, "The overlay's UDP port."),
});

const egressIp = z.strictObject({
  reachabilityTotalTimeoutSeconds: optional(count.max(60), 'How long an egress node may take to answer; 0 is off.'),
});

const noOverlay = z.strictObject({
  outboundSNAT: required(z.enum(['Enabled', 'Disabled']), "Whether pods' outgoing traffic takes the node's address."),
  routing: required(z.enum(['Managed', 'Unmanaged']), 'Whether the cluster sets up the BGP routes itself.', {
    constraints: [fixedOnceSet()],
  }),
});

const managedBgp = z.strictObject({
  bgpTopology: required(z.enum(['FullMesh']), 'How the nodes peer.'),
  asNumber: optional(positive.max(4294967295), 'The autonomous system number.', { default: 64512 }),
});

const transportRules = [
  presentOnlyFor('noOverlayConfig', 'transport', 'NoOverlay'),
  invariant('schema-combination', (self) =>
    self.find('transport')?.text === 'NoOverlay' && self.find('routeAdvertisements')?.text !== 'Enabled'
      ? 'transport "NoOverlay" needs routeAdvertisements "Enabled". Set that, or use the transport "Geneve".'
      : undefined,
  ),
  invariant('schema-combination', (self) =>
    self.find('noOverlayConfig', 'routing')?.text === 'Managed' && !self.has('bgpManagedConfig')
      ? 'noOverlayConfig.routing "Managed" needs bgpManagedConfig. Add it, or choose "Unmanaged".'
      : undefined,
  ),
  transition((self, old) => {
    const transport = self.find('transport')?.text ?? 'Geneve';
    if (transport === 'Geneve' || old.has('transport')) return undefined;
    return `transport ${quote(transport)} can be chosen only at installation. Remove it, or set it to "Geneve".`;
  }),
  staysPresent('transport'),
  staysPresent('noOverlayConfig'),
];

export const ovnKubernetes = constrained(
  z.strictObject({
    mtu: optional(count, 'The MTU of the pod network.'),
    genevePort: optional(positive, "The tunnel's UDP port."),
    ipv4: optional(internalSubnets(constrained(textUpTo(18), internalSubnet(4, 30))), 'The internal IPv4 ranges.'),
    ipv6: optional(internalSubnets(constrained(textUpTo(48), internalSubnet(6, 125))), 'The internal IPv6 ranges.'),
    v4InternalSubnet: optional(text, 'The older name of ipv4.internalJoinSubnet.'),
    v6InternalSubnet: optional(text, 'The older name of ipv6.internalJoinSubnet.'),
    gatewayConfig: optional(gateway, 'How traffic leaves a node.'),
    ipsecConfig: optional(ipsec, 'Encryption with IPsec.', { default: { mode: 'Disabled' } }),
    policyAuditConfig: optional(policyAudit, 'The audit log of network policies.'),
    hybridOverlayConfig: optional(hybridOverlay, 'A second overlay for nodes without OVN, such as Windows nodes.'),
    egressIPConfig: optional(egressIp, 'Settings for egress addresses.'),
    routeAdvertisements: optional(z.enum(['', 'Enabled', 'Disabled']), 'Whether routes are advertised over BGP.', {
      needs: 'RouteAdvertisements',
    }),
    transport: optional(z.enum(['NoOverlay', 'Geneve']), 'Whether traffic between nodes goes through a tunnel.', {
      needs: 'NoOverlayMode',
      constraints: [fixedOnceSet()],
    }),
    noOverlayConfig: optional(noOverlay, 'The settings for the transport NoOverlay.', { needs: 'NoOverlayMode' }),
    bgpManagedConfig: optional(managedBgp, 'The settings for managed routing.', { needs: 'NoOverlayMode' }),
  }),
  ...transportRules.map((rule) => when('NoOverlayMode', rule)),
);
