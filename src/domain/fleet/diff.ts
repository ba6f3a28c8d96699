import type { Rendition } from '../impact.ts';
import { formatPath, isObject, type JsonObject, ownValue, type Path, sameJson, valueAt } from '../json.ts';
import type { Change } from '../resources.ts';
import { holdsSecrets, redactDocument, redactRendered } from './redact.ts';

const isFilledObject = (value: unknown): value is JsonObject => isObject(value) && Object.keys(value).length > 0;

/** Goes down to single fields, so that one change reads alike in documents that differ elsewhere. */
function changedPaths(before: unknown, after: unknown, path: Path): Path[] {
  if (sameJson(before, after)) return [];
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    return before.flatMap((item, i) => changedPaths(item, after[i], [...path, i]));
  }
  const [a, b] = [before === undefined ? {} : before, after === undefined ? {} : after];
  if (!isObject(a) || !isObject(b) || !(isFilledObject(a) || isFilledObject(b))) return [path];
  const keys = [...new Set([...Object.keys(a), ...Object.keys(b)])].sort();
  return keys.flatMap((key) => changedPaths(ownValue(a, key), ownValue(b, key), [...path, key]));
}

/** Compares the true values and quotes the `shown` ones, so a changed secret is listed without being told. */
export function diffJson(before: unknown, after: unknown, shown: [unknown, unknown] = [before, after]): Change[] {
  return changedPaths(before, after, []).map((path) => ({
    path: formatPath(path),
    before: valueAt(shown[0], path),
    after: valueAt(shown[1], path),
  }));
}

function comparable(side: Rendition | undefined, redacted: boolean): JsonObject {
  if (!side) return {};
  const { cloudConf } = redacted ? redactRendered(side.rendered) : side.rendered;
  const document = redacted ? redactDocument(side.document, true) : side.document;
  return cloudConf === null ? { ...document } : { ...document, rendered: { cloudConf } };
}

export function diffRenditions(
  before: Rendition | undefined,
  after: Rendition | undefined,
  hideVars = false,
): Change[] {
  const secret = hideVars || [before, after].some((side) => side && holdsSecrets(side.document));
  return diffJson(comparable(before, false), comparable(after, false), [
    comparable(before, secret),
    comparable(after, secret),
  ]);
}
