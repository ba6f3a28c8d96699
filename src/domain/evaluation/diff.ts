import type { RenderedDocument } from '../cluster/document.ts';
import { formatPath, isObject, type JsonObject, ownValue, type Path, sameJson, valueAt } from '../json/value.ts';
import type { Change } from '../model/verdict.ts';
import { holdsInlineCredential, redactRevision, withoutVars } from './redact.ts';

const isFilledObject = (value: unknown): value is JsonObject => isObject(value) && Object.keys(value).length > 0;

/** Goes down to single fields, so that one change reads alike in documents that differ elsewhere. */
export function changedPaths(before: unknown, after: unknown): Path[] {
  return collectChanges(before, after, [], []);
}

function collectChanges(before: unknown, after: unknown, path: Path, found: Path[]): Path[] {
  if (sameJson(before, after)) return found;
  const [a, b] = [before === undefined ? {} : before, after === undefined ? {} : after];
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    for (const [i, item] of a.entries()) collectChanges(item, b[i], [...path, i], found);
  } else if (isObject(a) && isObject(b) && (isFilledObject(a) || isFilledObject(b))) {
    const keys = Object.keys(a).concat(Object.keys(b).filter((key) => !Object.hasOwn(a, key)));
    for (const key of keys.sort()) collectChanges(ownValue(a, key), ownValue(b, key), [...path, key], found);
  } else found.push(path);
  return found;
}

/** Compares the true values and quotes the `shown` ones, so a changed secret is listed without being told. */
export function diffJson(before: unknown, after: unknown, shown: [unknown, unknown] = [before, after]): Change[] {
  return changedPaths(before, after).map((path) => ({
    path: formatPath(path),
    before: valueAt(shown[0], path),
    after: valueAt(shown[1], path),
  }));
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
  const hides = [before, after].some(
    (side) => side && ((hideVars && side.document.vars) || holdsInlineCredential(side.document)),
  );
  const shown = (side: RenderedDocument | undefined): JsonObject => {
    const redacted = side && hides && redactRevision(side, hideVars);
    return comparable(redacted ? { ...redacted, document: withoutVars(redacted.document) } : side);
  };
  return diffJson(comparable(before), comparable(after), [shown(before), shown(after)]);
}
