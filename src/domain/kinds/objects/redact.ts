import { REDACTED } from '../../cloud-conf/secrets.ts';
import { isManifest } from '../../cluster/object-list.ts';
import { mapTexts, type Path, sameJson, textAt } from '../../json/value.ts';
import type { KubeObject } from '../../model/objects.ts';
import { declarationOf } from './known/index.ts';
import { liesIn } from './paths.ts';
import { isSecretField, withoutCredentials } from './secret-text.ts';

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

/** An entry of `objects` with its secrets hidden. The entry may be unchecked. */
export function redactObject<Entry>(entry: Entry): Entry {
  if (!isManifest(entry)) return mapTexts(entry, () => REDACTED);
  const fields = secretFields(entry, []);
  return mapTexts(entry, (text, path) => {
    if (path[0] === 'metadata' && path.length === 2) return text;
    const isSecret = isSecretField(path.at(-1), text) || fields.some((field) => liesIn(path, field));
    return isSecret ? REDACTED : withoutCredentials(text);
  });
}

export const holdsSecret = (object: KubeObject): boolean => !sameJson(redactObject(object), object);
