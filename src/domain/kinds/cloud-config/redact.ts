// Hides the credentials in a cloud config. A credential can stand under any key. So this hides both the values that
// look like credentials and every value whose key no cloud provider defines.

import type { GoType, Struct } from '../../cloud-conf/decode.ts';
import {
  findCredentials,
  mayBeSecret,
  REDACTED,
  redactRanges,
  redactText,
  secretName,
  type TextRange,
} from '../../cloud-conf/secrets.ts';
import { CLOUD_CONF, decodeBase64 } from '../../cloud-conf/source.ts';
import { commentedValuesIn, valuesIn } from '../../cloud-conf/values.ts';
import type { ClusterDocument } from '../../cluster/document.ts';
import { isOfKind, KINDS } from '../../cluster/refs.ts';
import { foldCase } from '../../formats/syntax.ts';
import { fieldsOf, isObject, sameJson } from '../../json/value.ts';
import type { Rendered } from '../../model/verdict.ts';
import { PLATFORMS } from '../../platforms/registry.ts';
import { targetOf } from '../../releases/releases.ts';
import { handlingFor } from '../handling.ts';
import { isSource, sourceObjects } from './objects.ts';
import { renderCloud } from './render.ts';

const FILES: Struct[] = [...new Set(PLATFORMS.flatMap(({ cloudProvider }) => cloudProvider?.files ?? []))];
const DEFINED_NAMES = new Set(FILES.flatMap(namesIn));

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[A-Za-z\d+/=\s]*-----END CERTIFICATE-----/g;
/** What OpenSSL and the common bundles write above a certificate. */
const CERTIFICATE_NOTE =
  /^[# ]{0,8}(?:Bag Attributes|(?:friendlyName|localKeyID|subject|issuer|label|serial|\w{3,6} Fingerprint)[:=]).*/gim;
/** A variable in a profile. Its value is redacted in the clusters' documents, where it is filled in. */
const REFERENCE = /\$\{ *(?:name|(?:labels|vars|allocations)\.[\w./-]{1,400}) *\}/g;

function namesIn(shape: GoType): string[] {
  if (typeof shape === 'string') return [];
  if (!('fields' in shape)) return namesIn('map' in shape ? shape.map : shape.list);
  return [...shape.fields].flatMap(([name, field]) => [name, ...namesIn(field.shape)]);
}

/** Whether the Go type has a field at this path. */
function defines(shape: GoType | undefined, keys: readonly string[]): boolean {
  if (shape === undefined || shape === 'any') return shape === 'any';
  const [key, ...rest] = keys;
  if (typeof shape === 'string') return key === undefined;
  if ('list' in shape) return defines(shape.list, keys);
  return key !== undefined && defines('map' in shape ? shape.map : shape.fields.get(foldCase(key))?.shape, rest);
}

/** Overwrites certificates and variables, which need no hiding and would not parse. Every offset stays the same. */
function masked(text: string): string {
  const fill = (character: string) => (found: string) => character.repeat(found.length);
  const bare = text.replace(CERTIFICATE, fill(' '));
  return (bare === text ? text : bare.replace(CERTIFICATE_NOTE, fill(' '))).replace(REFERENCE, fill('x'));
}

/** Finds the values under unknown keys. A profile names no platform, so the struct that knows most keys is used. */
function underUndefinedKeys(text: string): TextRange[] {
  const isWorthHiding = ({ start, end }: TextRange): boolean =>
    mayBeSecret(
      text
        .slice(start, end)
        .replace(REFERENCE, '')
        .replace(/^"(.*)"$/, '$1'),
    );
  const plain = masked(text);
  const values = valuesIn(plain);
  const fewest = FILES.map((file) => values.filter(({ keys }) => !defines(file, keys))).reduce((a, b) =>
    b.length < a.length ? b : a,
  );
  const commented = commentedValuesIn(plain).filter(({ keys: [key = ''] }) => !DEFINED_NAMES.has(foldCase(key)));
  return [...fewest, ...commented].filter(isWorthHiding);
}

const redactFile = (text: string): string =>
  redactRanges(text, [...findCredentials(text), ...underUndefinedKeys(text)]);

/** Accepts a document's `cloudConfig`, valid or not, and also a whole ConfigMap. */
export function redactCloudConfig<T>(cloudConfig: T): T {
  if (!isObject(cloudConfig)) return redactValue(cloudConfig, '', '') as T;
  return Object.fromEntries(
    Object.entries(cloudConfig).map(([key, value]) => [key, redactValue(value, key, key)]),
  ) as T;
}

function redactValue(value: unknown, key: string, section: string): unknown {
  const isEncoded = section === 'binaryData';
  if (value && secretName(key)) return isEncoded ? btoa(REDACTED) : REDACTED;
  if (Array.isArray(value)) return value.map((item) => redactValue(item, '', section));
  if (isObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, redactValue(item, name, section)]));
  }
  if (typeof value !== 'string') return value;
  const bytes = isEncoded ? decodeBase64(value) : undefined;
  if (bytes === undefined) return isEncoded || section === 'data' ? redactFile(value) : redactText(value);
  const redacted = redactFile(bytes);
  return redacted === bytes ? value : btoa(redacted);
}

/**
 * A stage can respell a secret or move it under another key, so the stages run again on the redacted source. Where that
 * source no longer parses, their files are hidden whole.
 */
export function redactRenderedFiles(rendered: Rendered, shown: ClusterDocument): Rendered {
  const source = rendered.objects.find((each) => isOfKind(each, KINDS.configMap) && isSource(each.metadata, rendered));
  const [shownSource] = sourceObjects(shown);
  const again = sameJson(source, shownSource) ? rendered : renderCloud(shown, targetOf(shown));
  const redact = (stage: 'cloudConf' | 'ccmConf'): string | null =>
    rendered[stage] && redactText(again[stage] ?? REDACTED);

  const cloudConf = redact('cloudConf');
  const objects = rendered.objects.map((object) => {
    if (object === source) return shownSource ?? redactCloudConfig(object);
    return CLOUD_CONF in fieldsOf(object.data) && !handlingFor(rendered.handling, object)
      ? { ...object, data: { [CLOUD_CONF]: cloudConf } }
      : object;
  });
  return { ...rendered, cloudConf, ccmConf: redact('ccmConf'), objects };
}
