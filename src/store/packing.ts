// Takes what many rows may have in common out of a JSON value, and leaves a reference to it. Unpacking gives the same
// JSON again, with its keys in the same order.
import { hash } from 'node:crypto';
import { identityOf, isManifest } from '../domain/cluster/object-list.ts';
import { memoised } from '../domain/json/shared.ts';
import { isObject, type JsonObject, mapValues, textAt } from '../domain/json/value.ts';

/** Below this, a row and its index entries cost more than the copies do: at 200, a create writes 1.8 times the WAL. */
const MIN_BYTES = 1024;

/** A reference is one of these three prefixes and a digest. This one stands for a text, and the next for an object. */
const TEXT = 'fleetconf:large:';
const OBJECT = `${TEXT}object:`;
/** In a list, this reference stands for all the entries of a stored list. */
const ENTRIES = `${TEXT}entries:`;

export interface StoredContent {
  digest: string;
  text: string;
  /** The contents that its text refers to. */
  uses: StoredContent[];
}

interface Packing {
  packed: unknown;
  uses: StoredContent[];
}

const isReference = (value: unknown): value is string => typeof value === 'string' && value.startsWith(TEXT);
export const digestIn = (reference: string): string => reference.slice(reference.lastIndexOf(':') + 1);

const sharedBytes = memoised(bytesWithin);

function bytesWithin(value: object): number {
  let bytes = 2;
  if (Array.isArray(value)) for (const item of value) bytes += bytesOf(item) + 1;
  else for (const key in value) bytes += key.length + bytesOf((value as JsonObject)[key]) + 4;
  return bytes;
}

/** About the length of its JSON. A user's text that looks like a reference counts as large, and so is stored apart. */
export function bytesOf(value: unknown): number {
  if (typeof value === 'string') return value.length + (isReference(value) ? MIN_BYTES : 2);
  return typeof value === 'object' && value !== null ? sharedBytes(value) : 4;
}

/** Stores a text as a content. The digest covers its kind, so that a user's text is never read as JSON. */
function storedApart(kind: string, text: string, uses: StoredContent[]): Packing {
  const digest = hash('sha256', `${kind}\n${text}`, 'base64url');
  return { packed: kind + digest, uses: [{ digest, text, uses }] };
}

function joined(packings: readonly Packing[]): Packing {
  return { packed: packings.map(({ packed }) => packed), uses: packings.flatMap(({ uses }) => uses) };
}

const entriesStoredApart = ({ packed, uses }: Packing): Packing => storedApart(ENTRIES, JSON.stringify(packed), uses);

/** The object that an entry of a list is about: a manifest, its handling in a bundle, or a change in a diff. */
const objectNamedBy = memoised((entry: unknown): string | undefined => {
  if (isManifest(entry)) return identityOf(entry);
  return isObject(entry) && entry.names ? 'handling' : /^objects\[[^\]]*\]/.exec(textAt(entry, 'path') ?? '')?.[0];
});

const packObjectEntries = memoised((first: unknown, rest: unknown[]) =>
  entriesStoredApart(joined([first, ...rest].map((entry) => packFields(entry as JsonObject)))),
);

function neighbours<Item>(items: readonly Item[], keyOf: (item: Item) => unknown): [Item, ...Item[]][] {
  const groups: [Item, ...Item[]][] = [];
  let last: unknown;
  for (const item of items) {
    const key = keyOf(item);
    if (key && key === last) groups.at(-1)?.push(item);
    else groups.push([item]);
    last = key;
  }
  return groups;
}

/**
 * Stores each object apart, and then each run of neighbouring objects, so that a cluster's row has one reference for
 * all of its profiles' objects. The cluster's `own` entries would make every run differ, so they are left out of the
 * runs.
 */
function packList(list: readonly unknown[], own: readonly unknown[] = []): Packing {
  const nameOf = (entry: unknown): string | undefined => (own.includes(entry) ? undefined : objectNamedBy(entry));
  return joined(
    neighbours(list, (entry) => nameOf(entry) !== undefined).map((run) => {
      if (nameOf(run[0]) === undefined) return packValue(run[0]);
      const objects = neighbours(run, nameOf).map(([first, ...rest]) => packObjectEntries(first, rest));
      return objects.length === 1 ? (objects[0] as Packing) : entriesStoredApart(joined(objects));
    }),
  );
}

/** Packs each field of an object, but not the object itself. `own` is passed on for its list `objects`. */
export function packFields(object: JsonObject, own?: readonly unknown[]): Packing {
  const uses: StoredContent[] = [];
  const packed = mapValues(object, Object.keys(object), (value, key) => {
    const field = own && key === 'objects' ? packList(value as unknown[], own) : packValue(value);
    uses.push(...field.uses);
    return field.packed;
  });
  return { packed, uses };
}

const packValue = memoised((value: unknown): Packing => {
  if (bytesOf(value) < MIN_BYTES) return { packed: value, uses: [] };
  if (typeof value === 'string') return storedApart(TEXT, value, []);
  if (Array.isArray(value)) return packList(value);
  const fields = packFields(value as JsonObject);
  const text = JSON.stringify(fields.packed);
  return text.length < MIN_BYTES ? fields : storedApart(OBJECT, text, fields.uses);
});

/** Parses a stored text, unless its reference is to plain text. */
export function readContent(reference: string, text: string): unknown {
  return reference.startsWith(OBJECT) || reference.startsWith(ENTRIES) ? JSON.parse(text) : text;
}

export function collectReferences(packed: unknown, found: Set<string>): void {
  if (isReference(packed)) found.add(packed);
  else if (Array.isArray(packed)) for (const entry of packed) collectReferences(entry, found);
  else if (typeof packed === 'object' && packed !== null)
    for (const key in packed) collectReferences((packed as JsonObject)[key], found);
}

/** Puts the values in place of their references. It changes `packed`, which must have been parsed for this alone. */
export function resolve(packed: unknown, values: ReadonlyMap<string, unknown>): unknown {
  if (typeof packed !== 'object' || packed === null) return isReference(packed) ? values.get(packed) : packed;
  if (!Array.isArray(packed)) {
    for (const key in packed) (packed as JsonObject)[key] = resolve((packed as JsonObject)[key], values);
    return packed;
  }
  const lists = packed.map((entry) =>
    isReference(entry) && entry.startsWith(ENTRIES) ? (values.get(entry) as unknown[]) : [resolve(entry, values)],
  );
  // A list that is stored whole keeps its identity, which is the key of its memoised results.
  return lists.length === 1 ? lists[0] : ([] as unknown[]).concat(...lists);
}
