// Predicts the status that the network operator gives a Proxy. The machine config operator writes that status to the
// nodes.

import { parseCidr } from '../../addresses/cidr.ts';
import type { ClusterDocument, Observed } from '../../cluster/document.ts';
import { hostnameOf, requestUri } from '../../formats/go-url.ts';
import { type JsonObject, objectAt, objectsAt, omit, textAt, textsAt } from '../../json/value.ts';
import { PLATFORMS } from '../../platforms/registry.ts';
import { platformOf } from '../../platforms/traits.ts';

const ALWAYS_DIRECT = ['127.0.0.1', 'localhost', '.svc', '.cluster.local'];

export type ProxyStatus = Record<'httpProxy' | 'httpsProxy' | 'noProxy', string>;

const entriesOf = (section: unknown): string[] => textAt(section, 'noProxy')?.split(',') ?? [];

/**
 * Returns the Proxy's spec once `document` is applied after the `earlier` revisions. A field that none of them sets
 * stays as the cluster has it, and a field that leaves the document is deleted. Returns undefined where nothing is
 * known of the Proxy.
 */
export function proxySpecAfter(
  document: ClusterDocument | undefined,
  earlier: (ClusterDocument | undefined)[],
  live: Observed | undefined,
): JsonObject | undefined {
  const [wanted, running] = [document, live].map((source) => objectAt(source, 'proxy', 'spec'));
  if (!wanted) return running;
  return { ...omit(running ?? {}, proxyFieldsSet(earlier, live)), ...wanted };
}

/** Names the fields that the agent has set: by the earlier revisions, or by its report where those have no Proxy. */
export function proxyFieldsSet(earlier: (ClusterDocument | undefined)[], live: Observed | undefined): string[] {
  const specs = earlier.map((revision) => objectAt(revision, 'proxy', 'spec')).filter((spec) => spec !== undefined);
  return specs.length > 0 ? specs.flatMap(Object.keys) : (live?.original?.proxyFields ?? []);
}

/** Returns the pod ranges and the service ranges, each from the first source that states them. */
export function clusterRanges(...sources: (ClusterDocument | Observed | undefined)[]): string[] {
  const specs = sources.flatMap((source) => ['network', 'operatorNetwork'].map((key) => objectAt(source, key, 'spec')));
  const pods = specs.map((spec) => objectsAt(spec, 'clusterNetwork').flatMap((entry) => textAt(entry, 'cidr') ?? []));
  const services = specs.map((spec) => textsAt(spec, 'serviceNetwork'));
  return [pods, services].flatMap((lists) => lists.find((list) => list.length > 0) ?? []);
}

/** The operator reads these ranges from the install-config, so a status that it wrote is trusted over the document. */
function machineNetworks(document: ClusterDocument, live: Observed | undefined): string[] {
  const stated = textsAt(document, 'addressing', 'machineNetwork').filter((range) => range !== '0.0.0.0/0');
  const inForce = entriesOf(live?.proxy?.status);
  if (inForce.length < ALWAYS_DIRECT.length) return stated;
  const clusters = [...clusterRanges(live), ...clusterRanges({ network: { spec: live?.network?.status } })];
  const [users, others] = [new Set(entriesOf(live?.proxy?.spec)), new Set(clusters)];
  return inForce.filter(
    (entry) => parseCidr(entry) && !others.has(entry) && (!users.has(entry) || stated.includes(entry)),
  );
}

/** Returns the entries that the operator adds to noProxy and that were fixed at installation. */
export function installedEntries(document: ClusterDocument, live: Observed | undefined): string[] {
  const sources = [live?.infrastructure, document.infrastructure];
  const api = sources.map((source) => textAt(source, 'status', 'apiServerInternalURI')).find(Boolean);
  const infrastructure = sources.find(platformOf);
  const platform = PLATFORMS.find(({ type }) => type === platformOf(infrastructure));
  const status = objectAt(infrastructure, 'status', 'platformStatus', platform?.key ?? '');
  return [
    ...ALWAYS_DIRECT,
    hostnameOf(requestUri(api ?? '')?.host ?? ''),
    ...machineNetworks(document, live),
    ...(platform?.noProxy?.(status ?? {}) ?? []),
  ];
}

/** `added` are the entries that the operator adds to the user's noProxy. It trims no white space. */
export function proxyStatusOf(spec: JsonObject, added: string[]): ProxyStatus {
  const [httpProxy = '', httpsProxy = ''] = [textAt(spec, 'httpProxy'), textAt(spec, 'httpsProxy')];
  const entries = spec.noProxy === '*' ? ['*'] : [...new Set([...added, ...entriesOf(spec)])].filter(Boolean).sort();
  return { httpProxy, httpsProxy, noProxy: httpProxy || httpsProxy ? entries.join(',') : '' };
}

export function rangesPath({ network }: ClusterDocument): string {
  return `${network ? 'network' : 'operatorNetwork'}.spec.clusterNetwork`;
}
