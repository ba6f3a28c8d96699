import type { ClusterDocument, KubeObject } from '../document.ts';
import { SOURCE_NAMESPACE } from '../install/refs.ts';
import { type JsonObject, mergePatch, valueAt } from '../json.ts';
import { renderTarget } from './render-to.ts';
import { CLOUD_CONF, sourceOf } from './source.ts';

/** The fields of Infrastructure's spec that may change after installation. */
const WRITABLE_FIELDS = [
  ['cloudConfig'],
  ['platformSpec', 'aws', 'serviceEndpoints'],
  ['platformSpec', 'nutanix', 'failureDomains'],
  ['platformSpec', 'vsphere', 'failureDomains'],
  ['platformSpec', 'vsphere', 'nodeNetworking'],
  ['platformSpec', 'vsphere', 'vcenters'],
];

/** The source comes first: stage 1 fails while Infrastructure names a ConfigMap that does not exist. */
export function cloudObjects(document: ClusterDocument, cloudConf: string | null): KubeObject[] {
  const objects: KubeObject[] = [];
  const { managed, name, data, binaryData } = sourceOf(document);
  if (managed) {
    objects.push({
      ...configMap({ name, namespace: SOURCE_NAMESPACE }),
      ...(data.size > 0 && { data: Object.fromEntries(data) }),
      ...(binaryData.size > 0 && { binaryData: Object.fromEntries(binaryData) }),
    });
  }
  const spec = writableSpec(document);
  if (spec)
    objects.push({ apiVersion: 'config.openshift.io/v1', kind: 'Infrastructure', metadata: { name: 'cluster' }, spec });
  const target = renderTarget(document);
  if (target && cloudConf !== null) objects.push({ ...configMap(target), data: { [CLOUD_CONF]: cloudConf } });
  return objects;
}

/** Undefined where the document sets none of the writable fields. */
export function writableSpec({ infrastructure }: ClusterDocument): JsonObject | undefined {
  let spec: unknown;
  for (const field of WRITABLE_FIELDS) {
    const value = valueAt(infrastructure, ['spec', ...field]);
    if (value === undefined || value === null) continue;
    spec = mergePatch(
      spec,
      field.reduceRight<unknown>((inner, key) => ({ [key]: inner }), value),
    );
  }
  return spec as JsonObject | undefined;
}

function configMap(metadata: { name: string; namespace: string }): KubeObject {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata };
}
