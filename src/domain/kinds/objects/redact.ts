import { REDACTED } from '../../cloud-conf/secrets.ts';
import { isManifest } from '../../cluster/object-list.ts';
import { memoised } from '../../json/shared.ts';
import { isObject, mapTexts, omit, type Path, sameJson, textAt, valueAt } from '../../json/value.ts';
import type { KubeObject } from '../../model/objects.ts';
import { declarationOf } from './known/index.ts';
import { liesIn } from './paths.ts';
import { isSecretField, withoutCredentials } from './secret-text.ts';

/** A node's files that hold nothing but credentials, whatever their mode. */
const CREDENTIAL_FILE =
  /(?:\/(?:kubelet|\.docker)\/config\.json|\/(?:auth\.json|pull-secret(?:\.json)?|(?:chrony|ntp)[./]keys|g?shadow|\.netrc|\.git-credentials)|\.(?:secrets|keytab|p12|pfx))$/;
const FILE_CONTENTS = /\.storage\.files\.\d+\.(?:contents\.(?:source|inline|verification)|append\.\d+\.source)/;

/** The path of the node's file whose contents lie at `path`. */
function fileAt(entry: unknown, path: Path): string | undefined {
  if (!FILE_CONTENTS.test(path.join('.'))) return undefined;
  return textAt(valueAt(entry, path.slice(0, path.lastIndexOf('files') + 2)), 'path') ?? '';
}

/** The declared secret fields of an object, and of any that it wraps, as a Template or an ACM policy does. */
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

/** `keeps` decides on the contents of a node's file that are hidden only as a precaution. */
function redact<Entry>(entry: Entry, keeps: (file: string, path: Path) => boolean): Entry {
  const fields = secretFields(entry, []);
  return mapTexts(entry, (text, path) => {
    if ((path[0] === 'metadata' && path.length === 2) || isSealed(entry, path)) return text;
    const file = fileAt(entry, path);
    const isDeclared = fields.some((field) => liesIn(path, field));
    const isCredentials = file && CREDENTIAL_FILE.test(file) && /^data:[^,]*,./.test(text);
    if (isSecretField(path.at(-1), text) || (isDeclared && (file === undefined || !keeps(file, path)))) return REDACTED;
    return isCredentials ? `data:,${REDACTED}` : withoutCredentials(text);
  });
}

/** An entry of `objects` with its secrets hidden, or the entry itself if it has none. It may be unchecked. */
export const redactObject = memoised(<Entry>(entry: Entry): Entry => {
  const shown = isManifest(entry) ? redact(entry, () => false) : mapTexts(entry, () => REDACTED);
  return sameJson(shown, entry) ? entry : shown;
});

/** The marker is plain text, so what described the file's former bytes would make Ignition refuse it. */
function withPlainSources(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withPlainSources);
  if (!isObject(value)) return value;
  const isMarked = /^data:,/.test(textAt(value, 'source') ?? '') && String(value.source).includes(REDACTED);
  const rest = isMarked ? omit(value, ['compression', 'verification']) : value;
  return Object.fromEntries(Object.entries(rest).map(([key, child]) => [key, withPlainSources(child)]));
}

/**
 * An object to be stored, with a marker for each credential. A diff hides every file that only root can read, but most
 * of those are no secret and the nodes need them whole. They are kept, and named in `privateFiles`.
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
