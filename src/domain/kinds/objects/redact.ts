// Hides the secrets in an object. Its kind's declaration names some fields. Any other text of any kind may hold a
// credential too, which is recognised by its key or by its form.

import { findCredentials, REDACTED, redactRanges, secretName } from '../../cloud-conf/secrets.ts';
import type { KubeObject } from '../../cluster/document.ts';
import { isManifest } from '../../cluster/object-list.ts';
import { memoised } from '../../json/shared.ts';
import { isObject, mapTexts, omit, type Path, sameJson, textAt, valueAt } from '../../json/value.ts';
import { bytesOfDataUrl, textOfBytes } from '../../nodes/files.ts';
import { liesInField } from './declaration.ts';
import { declarationOf } from './known/index.ts';

/** In a manifest these keys name an account, a Secret or a Secret's key, and hold no credential. */
const NAMES_ONLY = ['user', 'secret', 'secretkey'];
const OTHER_KEYS = /(?:psk|token-secret\.value)$/i;
/** A script's variable or an operator's template, which only stands for a credential. */
const PLACEHOLDER = /^["']?(?:\$[{(]|\$[A-Z_]+["']?$|\{\{)/;
const TOKEN = String.raw`[\w.~+/=-]`;
const SCHEME = '(?:bearer|basic|token|apikey|splunk)';
const HEADER_VALUE = new RegExp(`^${SCHEME} +${TOKEN}+$`, 'i');
/** Each pattern ends with the credential, which is its only group. */
const FORMS = [
  // A password hash.
  /(\$(?:[156y]|2[aby]|apr1)\$[\w./$=,]{12,})/g,
  new RegExp(String.raw`authorization[\\"' ]{0,4}[:=][\\"' ]{0,4}${SCHEME} +(${TOKEN}+)`, 'gi'),
  new RegExp(String.raw`\bBearer (${TOKEN}{20,})`, 'g'),
  // Whoever knows a webhook's URL can post to it.
  /(?:hooks\.slack\.com\/\w{1,20}|discord(?:app)?\.com\/api\/webhooks|\.office\.com\/webhook\w{0,2})\/([\w/@-]+)/g,
  // A registry's login in a pull secret, and a kubeconfig's key.
  /(?:"auth\\?"|client-key-data"?) ?: ?\\?"?([A-Za-z0-9+/]{12,}={0,2})/g,
  // The keys of NetworkManager, WireGuard and wpa_supplicant, and of Libreswan.
  /^[ \t]*(?:psk|mka-cak|wep-key\d|preshared-?key)[ \t]*=[ \t]*(\S.*)/gim,
  /: PSK "([^"\n]+)/g,
];
const FIELD = String.raw`"?(?:name|key|namespace|optional)"?: *["']?[\w.-]+["']?`;
/** A mapping that only points into a Secret, in YAML's flow or block style, or in JSON. */
const REFERENCE = new RegExp(
  String.raw`:\s*\{\s*${FIELD}(?:,\s*${FIELD}){0,3}\s*\}|: *\r?\n( +)${FIELD}(?:\r?\n\1${FIELD}){0,3}$(?!\s*\n\1)`,
  'gm',
);
const BASE64 = /^[A-Za-z0-9+/\n]{16,}={0,2}\n?$/;
const MOST_REMEMBERED = 8 * 2 ** 20;
/** A node's files that hold nothing but credentials, whatever their mode. */
const CREDENTIAL_FILE =
  /(?:\/(?:kubelet|\.docker)\/config\.json|\/(?:auth\.json|pull-secret(?:\.json)?|(?:chrony|ntp)[./]keys|g?shadow|\.netrc|\.git-credentials)|\.(?:secrets|keytab|p12|pfx))$/;
const FILE_CONTENTS = /\.storage\.files\.\d+\.(?:contents\.(?:source|inline|verification)|append\.\d+\.source)/;

function isSecretField(key: unknown, text: string): boolean {
  if (/authorization$/i.test(String(key)) && HEADER_VALUE.test(text)) return true;
  const name = secretName(String(key));
  const namesSecret = name ? !NAMES_ONLY.includes(name) : OTHER_KEYS.test(String(key));
  return namesSecret && text !== '' && !PLACEHOLDER.test(text);
}

function hideInPlainText(text: string): string {
  // Blanks each reference to a Secret with an empty value of the same length, so that later offsets stay right.
  const searched = text.replace(REFERENCE, (found) =>
    /\bname"?:/.test(found) ? ': null'.padEnd(found.length) : found,
  );
  const named = findCredentials(searched).filter(({ name }) => !NAMES_ONLY.includes(name));
  const formed = FORMS.flatMap((form) =>
    Array.from(text.matchAll(form), ({ index, 0: whole, 1: credential = '' }) => ({
      start: index + whole.length - credential.length,
      end: index + whole.length,
    })),
  );
  return redactRanges(
    text,
    [...named, ...formed].filter(({ start, end }) => !PLACEHOLDER.test(text.slice(start, end))),
  );
}

/** Also looks into base64 and data URLs. */
function hide(text: string): string {
  const file = bytesOfDataUrl(text);
  const encoded = file ?? (BASE64.test(text) ? Buffer.from(text, 'base64') : undefined);
  const decoded = encoded && textOfBytes(encoded);
  if (decoded === undefined) return hideInPlainText(text);
  const shown = hideInPlainText(decoded);
  if (shown === decoded) return text;
  // A reviewer can still read the rest of a node's file.
  return file ? `data:,${encodeURIComponent(shown.toWellFormed())}` : REDACTED;
}

/** A profile gives the same texts to many clusters in a row, so the results are cached. */
const remembered = { texts: new Map<string, string>(), characters: 0 };

function withoutCredentials(text: string): string {
  const known = remembered.texts.get(text);
  if (known !== undefined) return known;
  if (remembered.characters > MOST_REMEMBERED) Object.assign(remembered, { texts: new Map(), characters: 0 });
  const shown = hide(text);
  remembered.texts.set(text, shown);
  // A cache entry takes more memory than its text alone.
  remembered.characters += text.length + 100;
  return shown;
}

/** Returns the name of the node's file whose contents lie at `path`, if any do. */
function fileAt(entry: unknown, path: Path): string | undefined {
  if (!FILE_CONTENTS.test(path.join('.'))) return undefined;
  return textAt(valueAt(entry, path.slice(0, path.lastIndexOf('files') + 2)), 'path') ?? '';
}

/** Returns the declared secret fields of an object, and of any that it wraps, as a Template or an ACM policy does. */
function secretFields(value: unknown, path: Path): Path[] {
  if (typeof value !== 'object' || value === null) return [];
  const isTyped = textAt(value, 'apiVersion') && textAt(value, 'kind');
  const own = ((isTyped && declarationOf(value as KubeObject)?.secrets) || []).flatMap((secret) =>
    typeof secret === 'string' ? [secret.split('.')] : secret(value as KubeObject),
  );
  const nested = Object.entries(value).flatMap(([key, child]) => secretFields(child, [...path, key]));
  return [...own.map((field) => [...path, ...field]), ...nested];
}

const isSealed = (entry: unknown, path: Path): boolean =>
  path.at(-2) === 'encryptedData' && textAt(valueAt(entry, path.slice(0, -3)), 'kind') === 'SealedSecret';

/** A node's file that only root can read is hidden as a precaution, unless `keeps` returns true for it. */
function redact<Entry>(entry: Entry, keeps: (file: string, path: Path) => boolean): Entry {
  const fields = secretFields(entry, []);
  return mapTexts(entry, (text, path) => {
    if ((path[0] === 'metadata' && path.length === 2) || isSealed(entry, path)) return text;
    const file = fileAt(entry, path);
    const isDeclared = fields.some((field) => liesInField(path, field));
    const isCredentials = file && CREDENTIAL_FILE.test(file) && /^data:[^,]*,./.test(text);
    if (isSecretField(path.at(-1), text) || (isDeclared && (file === undefined || !keeps(file, path)))) return REDACTED;
    return isCredentials ? `data:,${REDACTED}` : withoutCredentials(text);
  });
}

/** Returns an entry of `objects` with its secrets hidden, or the entry itself if it has none. It may be unchecked. */
export const redactObject = memoised(<Entry>(entry: Entry): Entry => {
  const shown = isManifest(entry) ? redact(entry, () => false) : mapTexts(entry, () => REDACTED);
  return sameJson(shown, entry) ? entry : shown;
});

/** The marker is plain text, so Ignition would refuse a file that kept the compression or hash of its former bytes. */
function withPlainSources(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withPlainSources);
  if (!isObject(value)) return value;
  const isMarked = /^data:,/.test(textAt(value, 'source') ?? '') && String(value.source).includes(REDACTED);
  const rest = isMarked ? omit(value, ['compression', 'verification']) : value;
  return Object.fromEntries(Object.entries(rest).map(([key, child]) => [key, withPlainSources(child)]));
}

/**
 * Prepares an imported object for storing, with a marker in place of each credential. A diff hides every file that only
 * root can read, but most of those are no secret and the nodes need them whole. They are kept, and named in
 * `privateFiles`.
 */
export function withoutKnownSecrets(object: KubeObject): { object: KubeObject; privateFiles: string[] } {
  const kept = new Map<string, Path>();
  const shown = redact(object, (file, path) => {
    if (path.at(-2) === 'contents') kept.set(file, path);
    return true;
  });
  const privateFiles = [...kept]
    .filter(([, path]) => valueAt(shown, path) !== `data:,${REDACTED}`)
    .map(([file]) => file);
  return { object: withPlainSources(shown) as KubeObject, privateFiles };
}

export const holdsSecret = (object: KubeObject): boolean => redactObject(object) !== object;
