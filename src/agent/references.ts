// Looks for what the managed objects name. It asks only where RBAC allows, and only for metadata, so that the hub hears
// "missing" of nothing that the agent cannot see.
import type { KubeObject } from '../domain/cluster/document.ts';
import { KINDS, type Ref } from '../domain/cluster/kinds.ts';
import type { Managed } from '../domain/kinds/bundle.ts';
import { handlingFor } from '../domain/kinds/handling.ts';
import type { KubeClient } from './kube/client.ts';
import type { Grants } from './kube/grants.ts';

interface Named {
  kind: 'Secret' | 'ConfigMap' | 'Namespace';
  namespace?: string;
  name: string;
}

const KIND_OF = { Secret: KINDS.secret, ConfigMap: KINDS.configMap, Namespace: KINDS.namespace };

export const referenceId = ({ kind, namespace, name }: Named): string =>
  [kind, namespace, name].filter(Boolean).join('/');

export function referencesIn(bundle: Managed | undefined, exists: (object: KubeObject) => boolean): Named[] {
  return (bundle?.objects ?? []).flatMap((object): Named[] => {
    const [handling, name] = [handlingFor(bundle?.handling, object), object.metadata.namespace];
    const home: Named[] = handling && name && !exists(object) ? [{ kind: 'Namespace', name }] : [];
    return [...home, ...(handling?.references ?? [])];
  });
}

export async function missingAmong(references: readonly Named[], kube: KubeClient, grants: Grants): Promise<string[]> {
  const missing: string[] = [];
  for (const [id, { kind, ...named }] of new Map(references.map((each) => [referenceId(each), each]))) {
    const ref: Ref = { kind: KIND_OF[kind], ...named };
    if (grants.may('get', ref) && !(await kube.exists(ref).catch(() => true))) missing.push(id);
  }
  return missing;
}
