// What the network operator makes of a Proxy. The machine config operator writes these three values to the nodes.

import { parseCidr } from '../../addresses/cidr.ts';
import type { ClusterDocument, Observed } from '../../cluster/document.ts';
import { hostnameOf, requestUri } from '../../formats/go-url.ts';
import { type JsonObject, objectAt, objectsAt, omit, textAt, textsAt } from '../../json/value.ts';
import { platformOf } from '../../platforms/facts.ts';
import { PLATFORMS } from '../../platforms/registry.ts';

const ALWAYS_DIRECT = ['127.0.0.1', 'localhost', '.svc', '.cluster.local'];

export type ProxyStatus = Record<'httpProxy' | 'httpsProxy' | 'noProxy', string>;

/** Documents and reports, the one that counts most first. */
type Sources = (ClusterDocument | Observed | undefined)[];

const entriesOf = (section: unknown): string[] => textAt(section, 'noProxy')?.split(',') ?? [];

/**
 * The spec once `document` is applied after the `earlier` revisions. A field that none of them sets stays as the
 * cluster has it, and one that the document gives up is deleted. Undefined where nothing is known of the Proxy.
 */
export function specAfter(
  document: ClusterDocument | undefined,
  earlier: (ClusterDocument | undefined)[],
  live: Observed | undefined,
): JsonObject | undefined {
  const [wanted, running] = [document, live].map((source) => objectAt(source, 'proxy', 'spec'));
  if (!wanted) return running;
  return { ...omit(running ?? {}, managedFields(earlier, live)), ...wanted };
}

/** The fields that the agent has set. Where no earlier revision has a Proxy, only the agent remembers them. */
export function managedFields(earlier: (ClusterDocument | undefined)[], live: Observed | undefined): string[] {
  const specs = earlier.map((revision) => objectAt(revision, 'proxy', 'spec')).filter((spec) => spec !== undefined);
  return specs.length > 0 ? specs.flatMap(Object.keys) : (live?.original?.proxyFields ?? []);
}

/** The pod and service ranges. */
export function clusterRanges(...sources: Sources): string[] {
  const specs = sources.flatMap((source) => ['network', 'operatorNetwork'].map((key) => objectAt(source, key, 'spec')));
  const pods = specs.map((spec) => objectsAt(spec, 'clusterNetwork').flatMap((entry) => textAt(entry, 'cidr') ?? []));
  const services = specs.map((spec) => textsAt(spec, 'serviceNetwork'));
  return [pods, services].flatMap((lists) => lists.find((list) => list.length > 0) ?? []);
}

/** The operator reads them from the install-config, so a status that it wrote knows better than the document. */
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

/** The entries that were settled when the cluster was installed. */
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

/**
 * Those that the operator is sure to add. A machine network may be missing from the install-config, unless the status
 * has it although the spec does not.
 */
export function certainEntries(document: ClusterDocument, live: Observed | undefined): string[] {
  return installedEntries({ ...document, addressing: undefined }, live);
}

/** `added` are the entries that the operator adds to the user's, which it does not trim. */
export function statusOf(spec: JsonObject, added: string[]): ProxyStatus {
  const [httpProxy = '', httpsProxy = ''] = [textAt(spec, 'httpProxy'), textAt(spec, 'httpsProxy')];
  const entries = spec.noProxy === '*' ? ['*'] : [...new Set([...added, ...entriesOf(spec)])].filter(Boolean).sort();
  return { httpProxy, httpsProxy, noProxy: httpProxy || httpsProxy ? entries.join(',') : '' };
}
