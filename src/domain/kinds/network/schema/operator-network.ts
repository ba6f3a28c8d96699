import { z } from 'zod';
import { quote } from '../../../findings/wording.ts';
import { isObject } from '../../../json/value.ts';
import { anyObject } from '../../../model/objects.ts';
import { firstReleaseWith, LAST_SDN_RELEASE } from '../../../releases/releases.ts';
import {
  constrained,
  count,
  distinct,
  flag,
  invariant,
  optional,
  required,
  text,
  texts,
  transition,
  when,
} from '../../../schema/define.ts';
import { anyOf } from '../../../schema/shape.ts';
import { PORT_PATTERN, podRanges } from './network.ts';
import { ovnKubernetes } from './ovn-kubernetes.ts';

const address = z.strictObject({
  address: optional(text, 'An address with its prefix length.'),
  gateway: optional(text, 'The gateway within that subnet.'),
});

const route = z.strictObject({
  destination: optional(text, 'The range that the route leads to.'),
  gateway: optional(text, 'The next hop.'),
});

const dns = z.strictObject({
  nameservers: optional(texts, 'The name servers.'),
  domain: optional(text, 'The local domain.'),
  search: optional(texts, 'The domains that are tried for short names.'),
});

const staticAddressing = z.strictObject({
  addresses: optional(z.array(address), "The interface's addresses."),
  routes: optional(z.array(route), 'The routes to set in the pod.'),
  dns: optional(dns, "The pod's resolver settings."),
});

const ipam = z.strictObject({
  type: optional(text, 'DHCP or Static.'),
  staticIPAMConfig: optional(staticAddressing, 'The settings for Static.'),
});

const macvlan = z.strictObject({
  master: optional(text, "The node's interface to attach to."),
  mode: optional(text, 'Bridge, Private, VEPA or Passthru.'),
  mtu: optional(count, "The interface's MTU."),
  ipamConfig: optional(ipam, 'How the interface gets its addresses.'),
});

const additionalNetwork = constrained(
  z.strictObject({
    name: optional(
      text,
      `The NetworkAttachmentDefinition's name. Required from release ${firstReleaseWith('namedAdditionalNetworks')}.`,
    ),
    namespace: optional(text, "The NetworkAttachmentDefinition's namespace."),
    type: optional(text, 'Raw or SimpleMacvlan.'),
    rawCNIConfig: optional(text, 'For Raw: the CNI configuration, as JSON text.'),
    simpleMacvlanConfig: optional(macvlan, 'The settings for SimpleMacvlan.'),
  }),
  when('namedAdditionalNetworks', {
    kind: 'bound',
    rule: 'schema-required',
    check: ({ value }) => (isObject(value) && 'name' in value ? undefined : 'name is required here. Add it.'),
  }),
);

const OVN_CONFIG = ['defaultNetwork', 'ovnKubernetesConfig'] as const;
const OCTET = '(?:[0-9]{1,2}|1[0-9]{2}|2[0-4][0-9]|25[0-5])';

const openShiftSdn = z.strictObject({
  mode: optional(text, 'How projects are isolated: NetworkPolicy, Multitenant or Subnet.'),
  mtu: optional(count, 'The MTU of the tunnel interface.'),
  vxlanPort: optional(count, "The tunnel's UDP port."),
  enableUnidling: optional(flag, 'Whether traffic wakes an idled service.'),
  useExternalOpenvswitch: optional(flag, 'No longer has an effect.'),
});

const defaultNetwork = z.strictObject({
  type: optional(text, "The network plugin. The cluster Network's networkType overrides it."),
  ovnKubernetesConfig: optional(ovnKubernetes, 'Settings for OVN-Kubernetes.'),
  openshiftSDNConfig: optional(openShiftSdn, `Settings for OpenShift SDN, whose last release is ${LAST_SDN_RELEASE}.`),
});

const collector = text.regex(
  new RegExp(`^(?:${OCTET}\\.){3}${OCTET}:(?:${PORT_PATTERN})$`),
  'an IPv4 address and a port, as in 10.0.0.5:2055',
);
const flowExport = z.strictObject({
  collectors: optional(z.array(collector).min(1).max(10), 'Where the flow records go, each as address:port.'),
});
const flowExports = z.strictObject({
  ipfix: optional(flowExport, 'Export as IPFIX.'),
  netFlow: optional(flowExport, 'Export as NetFlow.'),
  sFlow: optional(flowExport, 'Export as sFlow.'),
});

const kubeProxy = z.strictObject({
  bindAddress: optional(text, 'The address that it listens on.'),
  iptablesSyncPeriod: optional(text, 'How often it rewrites its rules, as in 30s.'),
  proxyArguments: optional(z.record(text, texts), 'More command-line arguments, by name.'),
});

const mtuStep = z.strictObject({ from: optional(count, 'The present MTU.'), to: optional(count, 'The wanted MTU.') });

const migration = constrained(
  z.strictObject({
    mtu: optional(
      z.strictObject({
        machine: optional(mtuStep, "The change on the nodes' own interfaces."),
        network: optional(mtuStep, 'The change on the pod network.'),
      }),
      'A change of MTU.',
    ),
    networkType: optional(text, 'The plugin to move to.'),
    mode: optional(z.enum(['Live', 'Offline', '']), 'How the plugin is changed.'),
    features: optional(
      z.strictObject({
        egressFirewall: optional(flag, 'Carries over egress firewalls.', { default: true }),
        egressIP: optional(flag, 'Carries over egress addresses.', { default: true }),
        multicast: optional(flag, 'Carries over multicast settings.', { default: true }),
      }),
      'What a change of plugin carries over.',
    ),
  }),
  invariant('schema-combination', (self) =>
    anyOf(
      () => !self.has('mtu'),
      () => !self.find('networkType')?.text,
      () => self.find('mode')?.text === 'Live',
    )
      ? undefined
      : 'mtu and networkType can migrate together only with mode "Live". Migrate one at a time, or set that mode.',
  ),
);

const routingDaemon = z.enum(['FRR']);

const routingCapabilities = z.strictObject({
  providers: required(z.array(routingDaemon).min(1).max(1), 'The routing daemons to deploy.', {
    constraints: [distinct()],
  }),
});

const advertisementsNeedFrr = invariant('schema-combination', (spec) => {
  const providers = (): unknown => spec.find('additionalRoutingCapabilities')?.get('providers').value ?? [];
  const allowed = anyOf(
    () => spec.find(...OVN_CONFIG, 'routeAdvertisements')?.text !== 'Enabled',
    () => (providers() as unknown[]).includes('FRR'),
  );
  if (allowed) return undefined;
  return 'routeAdvertisements "Enabled" needs "FRR" in additionalRoutingCapabilities.providers. Add it there, or disable the advertisements.';
});

const knownIpForwarding = transition((spec, old) => {
  const path = [...OVN_CONFIG, 'gatewayConfig', 'ipForwarding'] as const;
  const wanted = spec.find(...path)?.text;
  if (wanted === undefined || ['Restricted', 'Global'].includes(wanted)) return undefined;
  if (wanted === old.find(...path)?.text) return undefined;
  return `gatewayConfig.ipForwarding cannot change to ${quote(wanted)}. Choose "Restricted" or "Global".`;
});

const logLevel = z.enum(['', 'Normal', 'Debug', 'Trace', 'TraceAll']);

const spec = z.strictObject({
  defaultNetwork: optional(defaultNetwork, 'The network that every pod joins.'),
  clusterNetwork: optional(podRanges, "The pods' ranges. The cluster Network's override them."),
  serviceNetwork: optional(texts, "The services' ranges. The cluster Network's override them."),
  additionalNetworks: optional(z.array(additionalNetwork), 'Further networks that pods can attach to.', {
    key: { field: 'name', with: 'namedAdditionalNetworks' },
  }),
  additionalRoutingCapabilities: optional(routingCapabilities, 'Routing components to deploy.', {
    needs: 'AdditionalRoutingCapabilities',
  }),
  deployKubeProxy: optional(flag, 'Whether the operator runs kube-proxy.'),
  kubeProxyConfig: optional(kubeProxy, 'Settings for kube-proxy.'),
  disableMultiNetwork: optional(flag, 'Turns off Multus, and with it all additional networks.'),
  useMultiNetworkPolicy: optional(flag, 'Turns on network policies for additional networks.'),
  disableNetworkDiagnostics: optional(flag, 'Turns off the connectivity checks.', { default: false }),
  exportNetworkFlows: optional(flowExports, "Sends records of the pod network's traffic to collectors."),
  migration: optional(migration, 'A change of MTU or plugin that is under way.'),
  managementState: optional(
    z.enum(['Managed', 'Unmanaged', 'Force', 'Removed']),
    'Whether the operator looks after the network.',
  ),
  logLevel: optional(logLevel, 'How much the network components log.', { default: 'Normal' }),
  operatorLogLevel: optional(logLevel, 'How much the operator logs.', { default: 'Normal' }),
  observedConfig: optional(anyObject, 'Settings that the operator found in the cluster.'),
  unsupportedConfigOverrides: optional(anyObject, 'Overrides that Red Hat does not support.'),
});

export const operatorNetwork = z.strictObject({
  spec: optional(
    constrained(spec, when('RouteAdvertisements', advertisementsNeedFrr), knownIpForwarding),
    "The network operator's settings.",
  ),
});
