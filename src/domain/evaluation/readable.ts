// What a diff shows in place of what no person can read: a node's file as its text, and a certificate as what it says.

import { X509Certificate } from 'node:crypto';
import type { KubeObject } from '../cluster/document.ts';
import { identityOf, indexObjects } from '../cluster/object-list.ts';
import { memoised } from '../json/shared.ts';
import { fieldsOf, isObject, mapTexts, objectAt, omit, present, sameJson, someText } from '../json/value.ts';
import { declarationOf, stepOf } from '../kinds/objects/known/index.ts';

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----/g;
const MOST_REMEMBERED = 2000;
/** A profile's bundle is described once for each of its clusters, and parsing it is slow. */
const described = new Map<string, string>();

function describeCertificate(pem: string): string {
  try {
    const { subject = '', validTo, fingerprint256 } = new X509Certificate(pem);
    const expiry = new Date(validTo).toISOString().slice(0, 10);
    return `Certificate ${subject.replaceAll('\n', ', ')}, expires ${expiry}, SHA-256 ${fingerprint256.replaceAll(':', '')}`;
  } catch {
    return pem;
  }
}

export function readableValue(value: unknown): unknown {
  if (!someText(value, (text) => text.includes('-----BEGIN CERTIFICATE'))) return value;
  if (described.size > MOST_REMEMBERED) described.clear();
  return mapTexts(value, (text) =>
    text.replace(CERTIFICATE, (pem) => {
      if (!described.has(pem)) described.set(pem, describeCertificate(pem));
      return described.get(pem) as string;
    }),
  );
}

/** Its kind and name are in the path. */
function withoutIdentity(object: KubeObject): unknown {
  return { ...omit(object, ['kind']), metadata: present(omit(fieldsOf(object.metadata), ['name', 'namespace'])) };
}

const decoded = (object: KubeObject): KubeObject => (declarationOf(object)?.readable?.(object) ?? object) as KubeObject;

type Sides = [unknown, unknown];

/**
 * The two documents and the two that are shown of them, each with a map of the objects that differ in place of its list.
 * Two objects that differ and yet read the same stay as they are, so that no change goes unseen.
 */
export function withReadableObjects(sides: Sides, shown: Sides, key?: string): [...Sides, ...Sides] {
  const all: [...Sides, ...Sides] = [...sides, ...shown];
  const documents = all.map((each) => (key ? objectAt(each, key) : objectAt(each)));
  if (!documents.some((document) => document?.objects)) return all;
  const [before, after, ...forShow] = documents.map((document) => document?.objects);
  const maps = differingObjects(after, before, forShow);
  if (!maps) return all;
  return all.map((side, i) => {
    if (!isObject(side) || !documents[i]) return side;
    const document = { ...documents[i], objects: maps[i] };
    return key ? { ...side, [key]: document } : document;
  }) as [...Sides, ...Sides];
}

/** In the order before, after, and the two that are shown. Undefined where a list cannot be indexed. */
const differingObjects = memoised((afterList: unknown, beforeList: unknown, forShow: unknown[]) => {
  const indexes = [beforeList, afterList, ...forShow].map((list) => indexObjects(list ?? []));
  const [before, after] = indexes;
  if (!before || !after) return undefined;
  const maps = indexes.map((): Record<string, unknown> => ({}));
  for (const object of new Map([...before, ...after]).values()) {
    const versions = indexes.map((index) => index?.get(identityOf(object)));
    if (sameJson(versions[0], versions[1])) continue;
    const read = versions.map((version) => version && decoded(version));
    for (const [i, version] of (sameJson(read[0], read[1]) ? versions : read).entries())
      if (version) fieldsOf(maps[i])[stepOf(object)] = withoutIdentity(version);
  }
  return maps.map(present);
});
