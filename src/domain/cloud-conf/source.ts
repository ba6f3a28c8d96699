// A cluster's cloud config starts as the *source*: a ConfigMap in openshift-config, which Infrastructure names. Two
// operators transform it. In *stage 1* the config operator makes the cloud.conf that every node gets, so a changed byte
// reboots them all. In *stage 2* the cloud controller manager's operator makes the file for that controller (the CCM).
//
// This folder has what the stages share on all platforms: reading a file into Go's structs, findings that name a line,
// and finding credentials. Each platform's own stages are in `platforms/`, and `kinds/cloud-config/` runs them.
import type { ClusterDocument } from '../cluster/document.ts';
import { isObject, textAt, valueAt } from '../json/value.ts';

/** The key under which both stages publish the file. */
export const CLOUD_CONF = 'cloud.conf';

/** The source ConfigMap, as far as the document knows it. */
export interface CloudSource {
  name: string;
  key: string;
  /** The document holds the ConfigMap's contents. */
  given: boolean;
  /** The agent writes the ConfigMap, since the document holds its contents and Infrastructure names it. */
  managed: boolean;
  data: Map<string, string>;
  /** The values are in base64. */
  binaryData: Map<string, string>;
}

export function sourceOf({ infrastructure, cloudConfig }: ClusterDocument): CloudSource {
  const name = sourceNameIn(infrastructure) ?? '';
  const data = valueAt(cloudConfig, ['data']);
  const binaryData = valueAt(cloudConfig, ['binaryData']);
  const given = isObject(data) || isObject(binaryData);
  return {
    name,
    key: textAt(infrastructure, 'spec', 'cloudConfig', 'key') ?? '',
    given,
    managed: given && name !== '',
    data: textsByKey(data),
    binaryData: textsByKey(binaryData),
  };
}

function textsByKey(value: unknown): Map<string, string> {
  const entries = isObject(value) ? Object.entries(value) : [];
  return new Map(entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string'));
}

/** Returns one character for each byte, or undefined if the text is not base64. */
export function decodeBase64(text: string): string | undefined {
  try {
    return atob(text);
  } catch {
    return undefined;
  }
}

/** Decodes an entry of `binaryData` as UTF-8 text. */
export function decodeFile(encoded: string): string {
  const bytes = Uint8Array.from(decodeBase64(encoded) ?? '', (byte) => byte.charCodeAt(0));
  return new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
}

export function sourceNameIn(infrastructure: unknown): string | undefined {
  return textAt(infrastructure, 'spec', 'cloudConfig', 'name');
}
