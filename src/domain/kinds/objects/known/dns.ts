// The cluster's DNS. The operator copies most of this into CoreDNS's config unchecked, and a config that CoreDNS cannot
// load looks healthy until its pods restart.

import { isAddress, parseCidr } from '../../../addresses/cidr.ts';
import type { KubeObject } from '../../../cluster/document.ts';
import { SOURCE_NAMESPACE } from '../../../cluster/refs.ts';
import { quote } from '../../../findings/wording.ts';
import { listAt, type Path, textAt, textsAt, valueAt } from '../../../json/value.ts';
import { type CheckContext, type Note, type ObjectKind, referenceAt, reporter } from '../declaration.ts';
import { dnsName, isInDomain } from './context.ts';

const CLUSTER_DOMAIN = 'cluster.local';
const RESOLVERS = ['spec', 'upstreamResolvers'];
const UNLOADABLE = 'CoreDNS cannot load that, and its pods fail at their next restart.';
/** The offset of the cluster's DNS Service in the service network. */
const DNS_SERVICE_OFFSET = 10n;

const serversOf = (dns: KubeObject): unknown[] => listAt(dns, 'spec', 'servers') ?? [];
const pluginPath = (server: number): Path => ['spec', 'servers', server, 'forwardPlugin'];

/** Returns the paths of the forwarders that use TLS. */
function tlsForwarders(dns: KubeObject): Path[] {
  const all = [...serversOf(dns).map((_, i) => pluginPath(i)), RESOLVERS];
  return all.filter((path) => textAt(valueAt(dns, path), 'transportConfig', 'transport') === 'TLS');
}

/** CoreDNS gives a query to the server with the longest zone. The cluster's own names are served from the root. */
function hidesClusterNames(zone: string): boolean {
  return (
    isInDomain(CLUSTER_DOMAIN, zone) || ['svc', 'pod'].some((part) => isInDomain(zone, `${part}.${CLUSTER_DOMAIN}`))
  );
}

function checkZones(dns: KubeObject, note: Note): void {
  const servers = new Map([['', 'upstreamResolvers']]);
  for (const [i, server] of serversOf(dns).entries()) {
    for (const written of textsAt(server, 'zones')) {
      const zone = dnsName(written);
      const message = servers.has(zone)
        ? `The zone ${quote(written)} is also served by ${servers.get(zone)}. ${UNLOADABLE} List it once.`
        : `The zone ${quote(written)} takes in names of ${CLUSTER_DOMAIN}, so pods would no longer find Services. List only your own zones.`;
      if (servers.has(zone) || hidesClusterNames(zone))
        note('errors', 'hazard-cluster-dns', ['spec', 'servers', i, 'zones'], message, quote(zone));
      servers.set(zone, `the server ${quote(textAt(server, 'name'))}`);
    }
  }
}

/** Returns the address in `IP`, `IP:PORT` or `[IP]:PORT`. */
function addressOf(upstream: string): string | undefined {
  const bare = upstream.replace(/^(?:dns|tls):\/\//, '');
  const [, v6, v4, port] = /^(?:\[(.+)\]|([^:]+)):(\d{1,5})$/.exec(bare) ?? [];
  const address = v6 ?? v4 ?? bare;
  return isAddress(address) && Number(port ?? 53) <= 65_535 ? address : undefined;
}

function checkUpstreams(dns: KubeObject, note: Note, { document, live }: CheckContext): void {
  const ranges = [document, live].flatMap((source) => textsAt(source, 'network', 'spec', 'serviceNetwork'));
  const services = parseCidr(ranges[0] ?? '');
  const check = (upstream: string, path: Path): void => {
    const harm = (message: string): void => note('errors', 'hazard-cluster-dns', path, message, quote(upstream));
    const address = addressOf(upstream);
    if (!address) harm(`The upstream ${quote(upstream)} is no IP address. ${UNLOADABLE} Write IP or IP:PORT.`);
    else if (services && parseCidr(`${address}/0`)?.address === services.first + DNS_SERVICE_OFFSET)
      harm(`${quote(address)} is the cluster's own DNS Service, so queries would loop. Name a server outside it.`);
  };
  for (const [i, server] of serversOf(dns).entries()) {
    const [upstreams, path] = [textsAt(server, 'forwardPlugin', 'upstreams'), [...pluginPath(i), 'upstreams']];
    if (upstreams.length === 0)
      note('warnings', 'dns-config', path, 'Nothing answers for its zones. List an upstream.');
    // CoreDNS also takes the path of a resolv.conf.
    for (const upstream of upstreams) if (!upstream.startsWith('/')) check(upstream, path);
  }
  for (const [i, upstream] of (listAt(dns, ...RESOLVERS, 'upstreams') ?? []).entries()) {
    if (textAt(upstream, 'type') !== 'Network') continue;
    const [address, path] = [textAt(upstream, 'address'), [...RESOLVERS, 'upstreams', i, 'address']];
    if (address) check(address, path);
    else note('errors', 'dns-config', path, 'An upstream of type Network needs an address. Add it.');
  }
}

function checkTransports(dns: KubeObject, note: Note): void {
  for (const path of tlsForwarders(dns)) {
    const forwarder = valueAt(dns, path);
    const refuse = reporter(note, 'errors', 'dns-config', path);
    if (!textAt(forwarder, 'transportConfig', 'tls', 'serverName'))
      refuse(
        ['transportConfig'],
        "The API server refuses TLS without tls.serverName. Give the name in the upstreams' certificate.",
      );
    if (listAt(forwarder, 'upstreams')?.some((upstream) => textAt(upstream, 'type') === 'SystemResolvConf'))
      refuse(
        ['upstreams'],
        'The API server refuses TLS to an upstream of type SystemResolvConf. List only those of type Network.',
      );
  }
}

function tolerationFault(toleration: unknown): string | undefined {
  const [key, operator, value, effect] = ['key', 'operator', 'value', 'effect'].map((field) =>
    textAt(toleration, field),
  );
  if (operator === 'Exists' && value) return 'a value with the operator Exists. Remove the value, or write Equal';
  if (operator !== 'Exists' && !key) return 'a toleration with no key. Give one, or write the operator Exists';
  if (effect && !['NoSchedule', 'PreferNoSchedule', 'NoExecute'].includes(effect))
    return `the effect ${quote(effect)}. Write NoSchedule, PreferNoSchedule or NoExecute`;
  const isTimed = typeof valueAt(toleration, ['tolerationSeconds']) === 'number';
  return isTimed && effect !== 'NoExecute' ? 'tolerationSeconds without the effect NoExecute. Set that' : undefined;
}

export const dnsOperator: ObjectKind = {
  group: 'operator.openshift.io',
  kind: 'DNS',
  resource: 'dnses',
  summary: 'Reloads CoreDNS. `nodePlacement` restarts its pods',
  singleton: 'default',
  effects: {
    spec: { effect: 'none', message: 'CoreDNS reloads its config. Its pods restart only for a new CA bundle.' },
    'spec.nodePlacement': { effect: 'pods-restart', message: 'The DNS pods restart, node by node.' },
  },
  operators: ['dns'],
  numbers: ['spec.upstreamResolvers.upstreams.*.port'],
  references: (dns) =>
    tlsForwarders(dns).flatMap((path) =>
      referenceAt(dns, [...path, 'transportConfig', 'tls', 'caBundle'], 'ConfigMap', SOURCE_NAMESPACE),
    ),
  check(dns, note, context) {
    for (const check of [checkZones, checkUpstreams, checkTransports]) check(dns, note, context);
    const path = ['spec', 'nodePlacement', 'tolerations'];
    for (const [i, fault] of (listAt(dns, ...path) ?? []).map(tolerationFault).entries())
      if (fault) note('errors', 'dns-config', [...path, i], `The API server refuses ${fault}.`);
  },
};
