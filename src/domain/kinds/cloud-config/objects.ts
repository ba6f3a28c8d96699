// The ConfigMaps of a cloud config: the source, and the rendered copy of cloud.conf. The agent imports this file.

import { CLOUD_CONF, sourceNameIn, sourceOf } from '../../cloud-conf/source.ts';
import type { ClusterDocument, KubeObject, Observed } from '../../cluster/document.ts';
import {
  AGENT_NAMESPACE,
  emptyObject,
  KINDS,
  objectOf,
  SOURCE_NAMESPACE,
  sourceConfigMap,
} from '../../cluster/refs.ts';
import { objectAt, textAt, valueAt } from '../../json/value.ts';
import { specIn } from '../agent-kind.ts';

export function sourceObjects(document: ClusterDocument): KubeObject[] {
  const { managed, name, data, binaryData } = sourceOf(document);
  if (!managed) return [];
  const source = emptyObject(sourceConfigMap(name));
  if (data.size > 0) source.data = Object.fromEntries(data);
  if (binaryData.size > 0) source.binaryData = Object.fromEntries(binaryData);
  return [source];
}

const DEFAULT_NAME = 'cloud-conf';

/** Returns the ConfigMap that gets a copy of the rendered cloud.conf, if any. */
export function renderTarget({ cloudConfig }: ClusterDocument): { name: string; namespace: string } | undefined {
  const renderTo = valueAt(cloudConfig, ['renderTo']);
  if (renderTo === false) return undefined;
  return {
    name: textAt(renderTo, 'name') || DEFAULT_NAME,
    namespace: textAt(renderTo, 'namespace') || AGENT_NAMESPACE,
  };
}

export function renderedCopies(document: ClusterDocument, cloudConf: string | null): KubeObject[] {
  const target = renderTarget(document);
  if (!target || cloudConf === null) return [];
  return [objectOf({ kind: KINDS.configMap, ...target }, { data: { [CLOUD_CONF]: cloudConf } })];
}

/** Whether a ConfigMap is the source that the rendered Infrastructure names. */
export function isSource(
  configMap: { name: string; namespace?: string },
  rendered: { objects: KubeObject[] },
): boolean {
  const name = sourceNameIn(specIn(rendered, KINDS.infrastructure));
  return configMap.namespace === SOURCE_NAMESPACE && configMap.name === name;
}

/** Returns cloud.conf as the nodes get it. The machine config operator drops its trailing newlines. */
export function onNodes(cloudConf: string | null): string {
  const text = cloudConf ?? '';
  let end = text.length;
  while (text[end - 1] === '\n') end--;
  return text.slice(0, end);
}

/** Returns the parts of an agent's report that the stages read, as a document. */
export function cloudPartsOf(live: Observed): ClusterDocument {
  return { infrastructure: objectAt(live, 'infrastructure'), cloudConfig: objectAt(live, 'cloudConfig') };
}
