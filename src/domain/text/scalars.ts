// What an unquoted scalar means depends on where it stands. In fleetconf's own text fields it keeps its spelling. In a
// manifest it is read as `oc apply` reads it, by YAML 1.1, where `mode: 0644` is 420 and `enabled: yes` is true.
import type { Path } from '../json/value.ts';

/** The keys under which a request or a profile holds a cluster document. */
const WRAPPERS = ['cluster', 'previous', 'config'];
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

const TRUE = /^(?:[yY]|yes|Yes|YES|on|On|ON)$/;
const FALSE = /^(?:[nN]|no|No|NO|off|Off|OFF)$/;
const INTEGER = /^([-+]?)(0b[01]+|0x[\da-fA-F]+|\d+)$/;

/** Whether the path leads into the `objects` of a cluster or a profile, alone or in a request. */
export function isInObjects(path: Path): boolean {
  const item = path[0] === 'items' || path[0] === 'documents' ? 2 : 0;
  const start = WRAPPERS.includes(String(path[item])) ? item + 1 : item;
  return path[start] === 'objects' && path.length > start + 2;
}

/** The value of an unquoted scalar. Returns undefined where YAML 1.1 and 1.2 agree. */
export function manifestScalar(source: string): boolean | number | undefined {
  if (TRUE.test(source)) return true;
  if (FALSE.test(source)) return false;
  const [, sign, digits] = (!source.startsWith('_') && INTEGER.exec(source.replaceAll('_', ''))) || [];
  if (digits === undefined) return undefined;
  const size = /^0[0-7]+$/.test(digits) ? Number.parseInt(digits, 8) : Number(digits);
  return sign === '-' ? -size : size;
}

const LABEL_VALUE =
  /(?:metadata\/labels|matchLabels|clusterLabels|extraLabels\/\w+|binding(?:Excluded)?Rules|placement\/\w+Selectors?|matchExpressions\/\d+\/values)$/;

/** A label is text. The generators of ZTP and ACM read `du: yes` and `version: 4.20` as they are spelt. */
export function isLabelValue(path: Path): boolean {
  return LABEL_VALUE.test(path.slice(-4, -1).join('/'));
}

/** The value of a scalar with a tag of YAML 1.1 that the library leaves as text. */
export function taggedScalar(tag: string | undefined, source: string): unknown {
  const type = tag?.replace('tag:yaml.org,2002:', '');
  if (type === 'int' || type === 'bool') return manifestScalar(source);
  if (type === 'float') return Number.isFinite(Number(source)) ? Number(source) : undefined;
  return type === 'binary' ? Buffer.from(source, 'base64').toString() : undefined;
}
