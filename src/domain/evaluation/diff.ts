import type { RenderedDocument } from '../cluster/document.ts';
import { changedPaths } from '../json/changes.ts';
import { formatPath, type JsonObject, sameJson, valueAt } from '../json/value.ts';
import type { Change } from '../model/verdict.ts';
import { readableValue, withReadableObjects } from './readable.ts';
import { holdsInlineCredential, redactRevision, withoutVars } from './redact.ts';

/** Compares the true values and quotes the `shown` ones, so a changed secret is listed without being told. */
export function diffJson(before: unknown, after: unknown, shown: [unknown, unknown] = [before, after]): Change[] {
  return changedPaths(before, after).map((path) => ({
    path: formatPath(path),
    before: readableValue(valueAt(shown[0], path)),
    after: readableValue(valueAt(shown[1], path)),
  }));
}

/** Each entry of `objects` is compared with its namesake, as a person would read it. `key` leads to the documents. */
export function diffDocuments(sides: [unknown, unknown], shown: [unknown, unknown], key?: string): Change[] {
  const [before, after, ...forShow] = withReadableObjects(sides, shown, key);
  return diffJson(before, after, forShow);
}

function comparable(side: RenderedDocument | undefined): JsonObject {
  if (!side) return {};
  const { cloudConf } = side.rendered;
  return cloudConf === null ? { ...side.document } : { rendered: { cloudConf }, ...side.document };
}

/** It never shows an inline credential. Without `hideVars` it shows variables, unless one may be that credential. */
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
