import { withoutRemovals } from '../cluster/object-list.ts';
import { memoised, unlessSame } from '../json/shared.ts';
import { isObject, type JsonObject, MAX_NESTING, omit, setOwn } from '../json/value.ts';
import { withPlainObjects } from '../kinds/objects/entries.ts';
import { MANAGED_KINDS } from '../kinds/registry.ts';

const OBJECT_HEADER = ['apiVersion', 'kind', 'metadata'];
/** The keys that the hub adds to a document in its replies. */
const SERVED = ['name', 'revision', 'status'];
const PASTED = MANAGED_KINDS.flatMap(({ pasted }) => Object.entries(pasted)).map(
  ([part, sections]) => [part, [...OBJECT_HEADER, ...sections]] as const,
);

/**
 * Removes null fields. A null in a list stays for the check to refuse, and so does anything nested too deeply.
 * A value without nulls is not copied: a document is tidied before its size is checked, and a copy can take 70 MB.
 */
function withoutNulls(value: unknown, depth: number): unknown {
  return typeof value !== 'object' || value === null || depth > MAX_NESTING ? value : withoutNullsIn(value, depth);
}

const withoutNullsIn = memoised((value: object, depth: number): unknown => {
  if (Array.isArray(value))
    return unlessSame(
      value,
      value.map((item) => withoutNulls(item, depth + 1)),
    );
  const copy: JsonObject = {};
  let isSame = true;
  for (const key of Object.keys(value)) {
    const item = (value as JsonObject)[key];
    const tidied = withoutNulls(item, depth + 1) ?? undefined;
    if (tidied !== undefined) setOwn(copy, key, tidied);
    isSame &&= tidied !== undefined && tidied === item;
  }
  return isSame ? value : copy;
});

/** Removes the header and status that come along when an object is pasted from a cluster. */
export function withoutPasted(document: JsonObject): JsonObject {
  let result = withPlainObjects(document);
  for (const [name, keys] of PASTED) {
    const part = document[name];
    const own = isObject(part) ? omit(part, keys) : part;
    if (own !== part) result = { ...result, [name]: own };
  }
  return result;
}

/** Removes nulls, and what comes along with a pasted object or reply. The result may share values with `input`. */
export function tidyDocument(input: unknown): unknown {
  const document = withoutNulls(input, 1);
  return isObject(document) ? withoutRemovals(withoutPasted(omit(document, SERVED))) : document;
}
