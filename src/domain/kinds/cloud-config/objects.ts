import { decodeBase64 } from '../../cloud-conf/secrets.ts';
import { CLOUD_CONF, sourceOf } from '../../cloud-conf/source.ts';
import type { ClusterDocument, KubeObject } from '../../cluster/document.ts';
import { emptyObject, KINDS, objectOf } from '../../cluster/kinds.ts';
import { SOURCE_NAMESPACE, sourceConfigMap } from '../../cluster/refs.ts';
import { textAt } from '../../json/value.ts';
import { specIn } from '../agent-kind.ts';
import { renderTarget } from './render-to.ts';

export function sourceObjects(document: ClusterDocument): KubeObject[] {
  const { managed, name, data, binaryData } = sourceOf(document);
  if (!managed) return [];
  const source = emptyObject(sourceConfigMap(name));
  if (data.size > 0) source.data = Object.fromEntries(data);
  if (binaryData.size > 0) source.binaryData = Object.fromEntries(binaryData);
  return [source];
}

export function renderedCopies(document: ClusterDocument, cloudConf: string | null): KubeObject[] {
  const target = renderTarget(document);
  if (!target || cloudConf === null) return [];
  return [objectOf({ kind: KINDS.configMap, ...target }, { data: { [CLOUD_CONF]: cloudConf } })];
}

export function sourceNameIn(infrastructure: unknown): string | undefined {
  return textAt(infrastructure, 'spec', 'cloudConfig', 'name');
}

/** Whether a ConfigMap is the one that the rendered Infrastructure names. Its namespace holds others too. */
export function isSource(
  configMap: { name: string; namespace?: string },
  rendered: { objects: KubeObject[] },
): boolean {
  const name = sourceNameIn(specIn(rendered, KINDS.infrastructure));
  return configMap.namespace === SOURCE_NAMESPACE && configMap.name === name;
}

/** The text of an entry of `binaryData`. */
export function decodeFile(encoded: string): string {
  const bytes = Uint8Array.from(decodeBase64(encoded) ?? '', (byte) => byte.charCodeAt(0));
  return new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
}

/** The machine config operator embeds the file without its trailing newlines. */
export function onNodes(cloudConf: string | null): string {
  const text = cloudConf ?? '';
  let end = text.length;
  while (text[end - 1] === '\n') end--;
  return text.slice(0, end);
}
