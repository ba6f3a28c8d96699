import { isObject, type Path, valueAt } from '../json/value.ts';

/** The keys under which a request or a profile holds a cluster document. */
export const WRAPPERS = ['cluster', 'previous', 'config'];
const TEXT_FIELDS = ['release', 'name'];
const TEXT_MAPS = ['labels', 'vars'];

/** Whether an unquoted value here means its own spelling: the release 4.20 is not the number 4.2. */
export function isVerbatim(path: Path): boolean {
  const item = path[0] === 'items' ? 2 : 0;
  const start = WRAPPERS.includes(String(path[item])) ? item + 1 : item;
  const depth = path.length - start;
  const field = String(path[start]);
  return (depth === 1 && TEXT_FIELDS.includes(field)) || (depth === 2 && TEXT_MAPS.includes(field));
}

/** Whether JSON.parse has turned such a value into a number or a boolean. */
export function lostSpelling(root: unknown): boolean {
  const items = valueAt(root, ['items']);
  return lostIn(root) || (Array.isArray(items) && items.some(lostIn));
}

function lostIn(root: unknown): boolean {
  return [root, ...WRAPPERS.map((key) => valueAt(root, [key]))].some(
    (document) =>
      isObject(document) &&
      (TEXT_FIELDS.some((key) => isUnquoted(document[key])) ||
        TEXT_MAPS.some((key) => {
          const map = document[key];
          return isObject(map) && Object.values(map).some(isUnquoted);
        })),
  );
}

function isUnquoted(value: unknown): boolean {
  return typeof value === 'number' || typeof value === 'boolean';
}
