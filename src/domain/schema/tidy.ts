import { isObject, type JsonObject, omit } from '../json.ts';
import { MAX_NESTING } from '../limits.ts';

const OBJECT_HEADER = ['apiVersion', 'kind', 'metadata'];
/** What the hub adds to a document when it serves one. */
const SERVED = ['name', 'revision', 'status'];
const PASTED = {
  network: [...OBJECT_HEADER, 'status'],
  operatorNetwork: [...OBJECT_HEADER, 'status'],
  infrastructure: OBJECT_HEADER,
  cloudConfig: OBJECT_HEADER,
};

/** A null in a list stays for the check to refuse, as the API server does; so does all that is nested too deeply. */
function withoutNulls(value: unknown, depth: number): unknown {
  if (typeof value !== 'object' || value === null || depth > MAX_NESTING) return value;
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item, depth + 1));
  // Spreading keeps a `__proto__` key as an own key, which the assignment below then finds first.
  const copy: JsonObject = { ...value };
  for (const key of Object.keys(copy)) {
    if (copy[key] === null || copy[key] === undefined) delete copy[key];
    else copy[key] = withoutNulls(copy[key], depth + 1);
  }
  return copy;
}

/** Without what comes along when an object is pasted from a cluster. */
export function withoutPasted(document: JsonObject): JsonObject {
  const copy = { ...document };
  for (const [name, keys] of Object.entries(PASTED)) {
    const part = copy[name];
    if (isObject(part)) copy[name] = omit(part, keys);
  }
  return copy;
}

/** A copy without nulls and without what comes along when an object or a reply is pasted. */
export function tidyDocument(input: unknown): unknown {
  const document = withoutNulls(input, 1);
  return isObject(document) ? withoutPasted(omit(document, SERVED)) : document;
}
