// Hides secrets in documents, revisions and reports. A secret is either an inline credential, which each managed kind
// knows by its key or its form, or the value of a variable (secret-values.ts).

import { REDACTED } from '../cloud-conf/secrets.ts';
import type { ClusterDocument, ManagedPart, Observed, RenderedDocument } from '../cluster/document.ts';
import { isObject, mapTexts, type Path, sameJson, valueAt } from '../json/value.ts';
import { MANAGED_KINDS } from '../kinds/registry.ts';
import { hideInText, isFreeText, secretsIn } from './secret-values.ts';

type Parts = Pick<ClusterDocument, ManagedPart>;

function redactedParts(document: Parts, kinds = MANAGED_KINDS): Parts {
  return Object.assign({}, ...kinds.map((kind) => kind.redact(document)));
}

/** Whether the document has an inline credential. It may skip the parts for which `counts` is false. */
export function holdsInlineCredential(document: Parts, counts = (_: string) => true): boolean {
  const kinds = MANAGED_KINDS.filter(({ schemas }) => Object.keys(schemas).some(counts));
  return Object.entries(redactedParts(document, kinds)).some(
    ([part, shown]) => !sameJson(shown, valueAt(document, [part])),
  );
}

/** Whether what the document renders must be kept from those who may not see secrets. */
export function holdsSecrets(document: Parts): boolean {
  return holdsInlineCredential(document) || secretsIn(document).length > 0;
}

/** Hides inline credentials, and the `secrets` in any field of free text. It takes an agent's report too. */
export function redactWith<Document extends Parts>(document: Document, secrets: readonly string[]): Document {
  // The values go first, since a credential's pattern may take only a piece of one.
  const hide = (text: string, path: Path): string => (isFreeText(text, path) ? hideInText(text, secrets) : text);
  const shown = secrets.length > 0 ? mapTexts(document, hide) : document;
  return { ...shown, ...redactedParts(shown) };
}

/** A report without its live manifests. Anything may have been typed into those, so no reader gets them, whatever its role. */
export function withoutLiveManifests(observed: Observed): Observed {
  if (!observed.managedObjects) return observed;
  const entries = Object.entries(observed.managedObjects).map(([identity, { live, ...rest }]) => [identity, rest]);
  return { ...observed, managedObjects: Object.fromEntries(entries) };
}

/** Hides the value of every variable, used or not, since any may be a credential. */
export function withoutVars<Document extends Pick<ClusterDocument, 'vars'>>(document: Document): Document {
  const { vars } = document;
  if (!isObject(vars)) return document;
  return { ...document, vars: Object.fromEntries(Object.keys(vars).map((name) => [name, REDACTED])) };
}

/** Hides inline credentials. `hideVars` also hides the variables, and their values wherever those went. */
export function redactDocument<Document extends Parts & Pick<ClusterDocument, 'vars'>>(
  document: Document,
  hideVars: boolean,
): Document {
  return hideVars ? withoutVars(redactWith(document, secretsIn(document))) : redactWith(document, []);
}

export function redactRevision({ document, rendered }: RenderedDocument, hideVars: boolean): RenderedDocument {
  const secrets = hideVars ? secretsIn(document) : [];
  const shown = redactWith(document, secrets);
  const byKinds = MANAGED_KINDS.reduce((result, kind) => kind.redactRendered(result, shown), rendered);
  return {
    document: hideVars ? withoutVars(shown) : shown,
    rendered: secrets.length > 0 ? mapTexts(byKinds, (text) => hideInText(text, secrets)) : byKinds,
  };
}
