// The Proxy, and the ConfigMap of its trust bundle. The agent imports this file.
import type { ClusterDocument, KubeObject } from '../../cluster/document.ts';
import { KINDS, objectOf, type Ref, SOURCE_NAMESPACE } from '../../cluster/refs.ts';
import { objectsAt, textAt, textsAt } from '../../json/value.ts';

export const PROXY: Ref = { kind: KINDS.proxy, name: 'cluster' };

export const URL_FIELDS = ['httpProxy', 'httpsProxy'] as const;
export const BUNDLE_KEY = 'ca-bundle.crt';
export const BUNDLE_PATH = `trustBundle.data.${BUNDLE_KEY}`;
export const INSTALLER_BUNDLE_NAME = 'user-ca-bundle';

export function bundleNameIn(proxy: unknown): string | undefined {
  return textAt(proxy, 'spec', 'trustedCA', 'name');
}

export function bundleRef(name = INSTALLER_BUNDLE_NAME): Ref {
  return { kind: KINDS.configMap, name, namespace: SOURCE_NAMESPACE };
}

export function certificatesIn(configMap: unknown): string | undefined {
  return textAt(configMap, 'data', BUNDLE_KEY);
}

/** Whether a Proxy names a proxy or a trust bundle. Every cluster has the object, and most leave it empty. */
export function isConfigured(proxy: unknown): boolean {
  return Boolean(bundleNameIn(proxy)) || URL_FIELDS.some((field) => textAt(proxy, 'spec', field));
}

export function bundleObjects({ proxy, trustBundle }: ClusterDocument): KubeObject[] {
  const name = bundleNameIn(proxy);
  return name && trustBundle?.data ? [objectOf(bundleRef(name), { data: trustBundle.data })] : [];
}

/**
 * Returns the ranges that the Proxy's `status.noProxy` lacks. `sections` are specs or statuses of the cluster Network.
 * Through OpenShift 4.22 the operator adds a new range only at the Proxy's next edit, so while a range is missing, any
 * edit reboots the nodes.
 */
export function rangesNotInProxy(proxy: unknown, ...sections: unknown[]): string[] {
  const entries = textAt(proxy, 'status', 'noProxy')?.split(',') ?? [];
  // The operator always adds this entry, unless there is no proxy or `noProxy` is `*`.
  if (!entries.includes('.cluster.local')) return [];
  const ranges = sections.flatMap((section) => [
    ...objectsAt(section, 'clusterNetwork').flatMap((entry) => textAt(entry, 'cidr') ?? []),
    ...textsAt(section, 'serviceNetwork'),
  ]);
  return [...new Set(ranges)].filter((range) => !entries.includes(range));
}
