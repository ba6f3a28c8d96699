// Decodes a parsed file into the Go struct that an operator reads it into, and reports what Go would refuse or drop.

import { type GcfgSection, readGcfg } from '../formats/gcfg.ts';
import { describeKind, foldCase, type MapEntry, plainValue, type Tree } from '../formats/syntax.ts';
import { isObject, type JsonObject } from '../json/value.ts';
import type { CloudFile } from './file.ts';

const INTEGER_RANGES = {
  int: [-(2n ** 63n), 2n ** 63n - 1n],
  int32: [-(2n ** 31n), 2n ** 31n - 1n],
  uint: [0n, 2n ** 64n - 1n],
} as const;

type ScalarType = 'string' | 'boolean' | keyof typeof INTEGER_RANGES;

/** The Go type of a field. `text` is a string that also accepts YAML's numbers and booleans. */
export type GoType = ScalarType | 'text' | 'float' | 'any' | { list: GoType } | { map: GoType } | Struct;

export interface Struct {
  fields: Map<string, { name: string; shape: GoType }>;
}

export function struct(fields: Record<string, GoType>): Struct {
  return { fields: new Map(Object.entries(fields).map(([name, shape]) => [foldCase(name), { name, shape }])) };
}

/** Gives the same type to several fields. White space separates their names. */
export function allOfType<T extends GoType>(shape: T, names: string): Record<string, T> {
  return Object.fromEntries(
    names
      .trim()
      .split(/\s+/)
      .map((name) => [name, shape]),
  );
}

export const structOfStrings = (names: string): Struct => struct(allOfType('string', names));

export function fitsInteger(digits: string, type: keyof typeof INTEGER_RANGES): boolean {
  const [least, most] = INTEGER_RANGES[type];
  const significant = digits.replace(/^([-+]?)0+(?=\d)/, '$1');
  return significant.length <= 32 && BigInt(significant) >= least && BigInt(significant) <= most;
}

function describeType(shape: GoType): string {
  if (typeof shape !== 'string') return 'list' in shape ? 'a list' : 'a mapping';
  if (shape === 'boolean') return 'true or false';
  if (shape === 'float') return 'a number';
  if (shape === 'string' || shape === 'text' || shape === 'any') return 'a string';
  return { int: 'a whole number', int32: 'a whole number of 32 bits', uint: 'a whole number, 0 or more' }[shape];
}

/** Decodes a tree as Go's `json.Unmarshal` does: it matches keys in any case, and skips nulls and unknown keys. */
export function decode(file: CloudFile, tree: Tree, shape: Struct): JsonObject {
  const value = decodeValue(file, tree, shape, undefined);
  return isObject(value) ? value : {};
}

function decodeValue(file: CloudFile, tree: Tree, shape: GoType, key: string | undefined): unknown {
  if (tree.kind === 'null') return undefined;
  const value = typeof shape === 'string' ? decodeScalar(tree, shape) : decodeCollection(file, tree, shape, key);
  if (value !== undefined) return value;
  file.refuse('cloud-value-type', tree.at, () => {
    const subject = key === undefined ? 'the file' : file.quote(key);
    const advice =
      shape === 'string' ? 'Put it in quotes' : tree.kind === 'string' ? 'Write one, without quotes' : 'Write one';
    return `stage 2 needs ${subject} to be ${describeType(shape)}, not ${describeKind(tree)}. ${advice}.`;
  });
  return undefined;
}

function decodeScalar(tree: Tree, shape: Extract<GoType, string>): unknown {
  if (shape === 'any') return plainValue(tree);
  if (tree.kind === 'string') return shape === 'string' || shape === 'text' ? tree.value : undefined;
  if (tree.kind === 'boolean')
    return shape === 'text' ? String(tree.value) : shape === 'boolean' ? tree.value : undefined;
  if (tree.kind !== 'number' || shape === 'string' || shape === 'boolean') return undefined;
  if (shape === 'text') return tree.text;
  const value = Number(tree.text);
  if (shape === 'float') return Number.isFinite(value) ? value : undefined;
  return /^-?\d+$/.test(tree.text) && fitsInteger(tree.text, shape) ? value : undefined;
}

function decodeCollection(
  file: CloudFile,
  tree: Tree,
  shape: Exclude<GoType, string>,
  key: string | undefined,
): unknown {
  if ('list' in shape) {
    return tree.kind === 'list' ? tree.items.map((item) => decodeValue(file, item, shape.list, key) ?? '') : undefined;
  }
  if (tree.kind !== 'map') return undefined;
  if ('fields' in shape) return decodeStruct(file, tree.entries, shape);
  return Object.fromEntries(
    tree.entries.map((entry) => [entry.key, decodeValue(file, entry.value, shape.map, entry.key) ?? null]),
  );
}

function decodeStruct(file: CloudFile, entries: MapEntry[], { fields }: Struct): JsonObject {
  const decoded: JsonObject = {};
  for (const { key, at, value } of entries) {
    const field = fields.get(foldCase(key));
    if (!field) {
      if (!isZero(plainValue(value))) file.warnUnknown(at, key);
      continue;
    }
    const read = decodeValue(file, value, field.shape, field.name);
    if (read === undefined) continue;
    if (field.name in decoded) file.warnRepeated(at, field.name);
    decoded[field.name] = read;
  }
  return decoded;
}

/** Whether Go's `omitempty` leaves the value out. */
export function isZero(value: unknown): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}

export function withoutZeros(object: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => !isZero(value)));
}

/** The values of an INI section under the struct's field names, and the offset at which each was set. */
export interface SectionValues {
  at: number;
  values: JsonObject;
  offsets: Record<string, number>;
}

/** The sections by name, and then by subsection. A plain section's subsection is the empty string. */
type GcfgConfig = Map<string, Map<string, SectionValues>>;

/** Decodes an INI file as gcfg does. In `schema`, a section with subsections is a map of structs. */
export function decodeGcfg(file: CloudFile, schema: Struct, onUnknown: (at: number, name: string) => void): GcfgConfig {
  const config: GcfgConfig = new Map();
  for (const section of readGcfg(file.text)) {
    const { name, subsection, at } = section;
    const field = schema.fields.get(foldCase(name));
    const keys = field && keysOf(field.shape, subsection);
    if (!field || !keys) {
      onUnknown(at, subsection ? `${name} "${subsection}"` : name);
      continue;
    }
    const subsections = config.get(field.name) ?? new Map<string, SectionValues>();
    const settings = subsections.get(subsection) ?? { at, values: {}, offsets: {} };
    config.set(field.name, subsections.set(subsection, settings));
    for (const key of section.keys) {
      const known = keys.fields.get(foldCase(key.name));
      if (known) assignGcfgKey(file, settings, known, key);
      else onUnknown(key.at, key.name);
    }
  }
  return config;
}

function keysOf(shape: GoType, subsection: string): Struct | undefined {
  if (typeof shape === 'string') return undefined;
  if ('map' in shape) return keysOf(shape.map, '');
  return 'fields' in shape && !subsection ? shape : undefined;
}

function assignGcfgKey(
  file: CloudFile,
  { values, offsets }: SectionValues,
  { name, shape }: { name: string; shape: GoType },
  { value, at }: GcfgSection['keys'][number],
): void {
  offsets[name] = at;
  if (typeof shape !== 'string') {
    // A list's key with no value empties the list.
    const items = value === undefined ? [] : ((values[name] as string[] | undefined) ?? []);
    if (value !== undefined) items.push(value);
    values[name] = items;
    return;
  }
  const read = gcfgScalar(value, shape);
  if (read === undefined) {
    file.refuse('cloud-value-type', at, `"${name}" needs "=" and then ${describeType(shape)}. Correct its value.`);
    return;
  }
  if (name in values && values[name] !== read) file.warnRepeated(at, name);
  values[name] = read;
}

function gcfgScalar(value: string | undefined, shape: GoType): unknown {
  if (shape === 'boolean') {
    if (value === undefined || /^(?:true|yes|on|1)$/i.test(value)) return true;
    return /^(?:false|no|off|0)$/i.test(value) ? false : undefined;
  }
  if (shape !== 'int32' && shape !== 'uint') return value;
  const [, sign = '', digits] = /^([-+]?)(\d+|(?<!\+)0x[\da-fA-F]{1,30})$/.exec(value?.trim() ?? '') ?? [];
  if (!digits || (sign && shape === 'uint')) return undefined;
  const decimal = sign + (digits.startsWith('0x') ? BigInt(digits) : digits);
  return fitsInteger(decimal, shape) ? Number(decimal) : undefined;
}
