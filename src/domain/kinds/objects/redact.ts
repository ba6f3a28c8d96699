import { REDACTED } from '../../cloud-conf/secrets.ts';
import type { KubeObject } from '../../cluster/document.ts';
import { isManifest } from '../../cluster/object-list.ts';
import { mapTexts, type Path } from '../../json/value.ts';
import { declarationOf } from './known/index.ts';
import { liesIn } from './paths.ts';
import { holdsCredential } from './secret-text.ts';

/** A profile gives the same objects to many clusters in a row, and looking into their files means decoding them. */
const redacted = new WeakMap<KubeObject, KubeObject>();

function redactManifest(object: KubeObject): KubeObject {
  const fields = (declarationOf(object)?.secrets ?? []).flatMap((secret) =>
    typeof secret === 'string' ? secret : secret(object).map((path) => path.join('.')),
  );
  const isSecret = (text: string, path: Path): boolean =>
    holdsCredential(text) || fields.some((field) => liesIn(path, field));
  return mapTexts(object, (text, path) => (isSecret(text, path) ? REDACTED : text));
}

/** An entry of `objects` with its secrets hidden. The entry may be unchecked. */
export function redactObject<Entry>(entry: Entry): Entry {
  if (!isManifest(entry)) return mapTexts(entry, () => REDACTED);
  if (!redacted.has(entry)) redacted.set(entry, redactManifest(entry));
  return redacted.get(entry) as Entry;
}
