// Diffs of documents for people to read. They hide credentials, show a node's file as its text, and show a certificate
// as its subject, expiry and fingerprint.

import { X509Certificate } from 'node:crypto';
import type { RenderedDocument } from '../cluster/document.ts';
import { identityOf, indexObjects } from '../cluster/object-list.ts';
import { changedPaths } from '../json/diff.ts';
import { memoised } from '../json/shared.ts';
import {
  fieldsOf,
  formatPath,
  isObject,
  type JsonObject,
  mapTexts,
  objectAt,
  omit,
  present,
  sameJson,
  someText,
  valueAt,
} from '../json/value.ts';
import { declarationOf, stepOf } from '../kinds/objects/known/index.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Change } from '../model/verdict.ts';
import { holdsInlineCredential, redactRevision, withoutVars } from './redact.ts';

/** Compares the true values and quotes the `shown` ones, so a changed secret is listed but not revealed. */
export function diffJson(before: unknown, after: unknown, shown: [unknown, unknown] = [before, after]): Change[] {
  return changedPaths(before, after).map((path) => ({
    path: formatPath(path),
    before: readableValue(valueAt(shown[0], path)),
    after: readableValue(valueAt(shown[1], path)),
  }));
}

/** Each entry of `objects` is compared with the entry of the same identity. With `key`, the documents are under that key. */
export function diffDocuments(sides: [unknown, unknown], shown: [unknown, unknown], key?: string): Change[] {
  const [before, after, ...forShow] = withReadableObjects(sides, shown, key);
  return diffJson(before, after, forShow);
}

function comparable(side: RenderedDocument | undefined): JsonObject {
  if (!side) return {};
  const { cloudConf } = side.rendered;
  return cloudConf === null ? { ...side.document } : { rendered: { cloudConf }, ...side.document };
}

/** The diff never shows an inline credential. Without `hideVars` it shows variables, unless one may hold that credential. */
export function diffRendered(
  before: RenderedDocument | undefined,
  after: RenderedDocument | undefined,
  hideVars = false,
): Change[] {
  const sides: [JsonObject, JsonObject] = [comparable(before), comparable(after)];
  const differs = (field: string): boolean => !sameJson(sides[0][field], sides[1][field]);
  // A credential in a part that stays as it is shows nowhere, unless a variable or cloud.conf repeats it.
  const mayShow = sides.some(({ vars }) => vars) || differs('rendered') ? undefined : differs;
  const hides = [before, after].some(
    (side) => side && ((hideVars && side.document.vars) || holdsInlineCredential(side.document, mayShow)),
  );
  if (!hides) return diffDocuments(sides, sides);
  const shown = (side: RenderedDocument | undefined): JsonObject => {
    const redacted = side && redactRevision(side, hideVars);
    return comparable(redacted ? { ...redacted, document: withoutVars(redacted.document) } : side);
  };
  return diffDocuments(sides, [shown(before), shown(after)]);
}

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

function readableValue(value: unknown): unknown {
  if (!someText(value, (text) => text.includes('-----BEGIN CERTIFICATE'))) return value;
  if (described.size > MOST_REMEMBERED) described.clear();
  return mapTexts(value, (text) =>
    text.replace(CERTIFICATE, (pem) => {
      if (!described.has(pem)) described.set(pem, describeCertificate(pem));
      return described.get(pem) as string;
    }),
  );
}

/** The diff's path already has the object's kind and name. */
function withoutIdentity(object: KubeObject): unknown {
  return { ...omit(object, ['kind']), metadata: present(omit(fieldsOf(object.metadata), ['name', 'namespace'])) };
}

const decoded = (object: KubeObject): KubeObject => (declarationOf(object)?.readable?.(object) ?? object) as KubeObject;

type Sides = [unknown, unknown];

/**
 * Returns the two documents and their two redacted forms. In each, `objects` becomes a map of the entries that differ.
 * Two objects that differ and yet read the same stay as they are, so that no change goes unseen.
 */
function withReadableObjects(sides: Sides, shown: Sides, key?: string): [...Sides, ...Sides] {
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

/** Returns four maps: before, after, and the two that are shown. Returns undefined if a list cannot be indexed. */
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
