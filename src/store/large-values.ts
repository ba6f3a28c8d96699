// Stores each long string, and each entry of `objects`, once and by its digest, however many revisions and audit events
// hold it.
import { hash } from 'node:crypto';
import { sql } from 'drizzle-orm';
import { fieldsOf, isObject, mapTexts, someText } from '../domain/json/value.ts';
import { insertRows, isOneOf, rowsOf } from './bulk.ts';
import type { Db } from './store.ts';
import { largeValues, type Packed, type Unpacked } from './tables/large-values.ts';

const MIN_LENGTH = 16_384;
const REFERENCE = 'fleetconf:large:';
/** Such a reference stands in a list, for the entries of the JSON list that is stored. */
const ENTRIES = `${REFERENCE}entries:`;

/** A user's text that looks like a reference is stored apart too, and so comes back as it was written. */
const isStoredApart = (text: string): boolean => text.length >= MIN_LENGTH || text.startsWith(REFERENCE);

/** Each stays locked until `tx` ends, so that it is not pruned before its row is committed. */
async function saveValues(tx: Db, hashes: Map<string, string>): Promise<void> {
  if (hashes.size === 0) return;
  const stored = await tx
    .select({ hash: largeValues.hash })
    .from(largeValues)
    .where(isOneOf(largeValues.hash, [...hashes.values()]))
    .for('key share');
  const missing = [...hashes]
    .map(([value, hash]) => ({ hash, value }))
    .filter(({ hash }) => !stored.some((row) => row.hash === hash))
    .sort((a, b) => (a.hash < b.hash ? -1 : 1));
  await insertRows(tx, largeValues, missing, sql`on conflict (hash) do update set hash = excluded.hash`);
}

/** Names the entries of a column's lists that many rows may share. Neighbours with one name are stored together. */
export type Sharing<Row> = (entry: unknown, row: Row) => string | undefined;

const listsIn = (column: unknown): unknown[][] => Object.values(fieldsOf(column)).filter(Array.isArray);

function mapLists(column: unknown, map: (list: unknown[]) => unknown[], other: (value: unknown) => unknown): unknown {
  if (!isObject(column)) return other(column);
  const entries = Object.entries(column).map(([key, value]) => [key, Array.isArray(value) ? map(value) : other(value)]);
  return Object.fromEntries(entries);
}

function runsOf(
  list: unknown[],
  nameOf: (entry: unknown) => string | undefined,
): { name?: string; entries: unknown[] }[] {
  const runs: { name?: string; entries: unknown[] }[] = [];
  for (const entry of list) {
    const [name, last] = [nameOf(entry), runs.at(-1)];
    if (last && last.name === name) last.entries.push(entry);
    else runs.push({ name, entries: [entry] });
  }
  return runs;
}

/** Stores the large and the shared values in the `columns` of `rows`, and gives the rows to insert. */
export async function pack<Row extends object>(
  tx: Db,
  rows: readonly Row[],
  columns: readonly (keyof Row & string)[],
  sharing: Sharing<Row>,
): Promise<(Row & Packed)[]> {
  const hashes = new Map<string, string>();
  const packedRows = rows.map((row) => {
    const nameOf = (entry: unknown): string | undefined => sharing(entry, row);
    const needsPacking = (value: unknown): boolean =>
      someText(value, isStoredApart) || listsIn(value).some((list) => list.some(nameOf));
    if (!columns.some((column) => needsPacking(row[column]))) return { packed: null, large: null, ...row };
    const large: Record<string, number> = {};
    const store = (text: string): string => {
      const digest = hashes.get(text) ?? hash('sha256', text);
      hashes.set(text, digest);
      large[digest] = (large[digest] ?? 0) + text.length;
      return digest;
    };
    const packTexts = <Value>(value: Value): Value =>
      mapTexts(value, (text) => (isStoredApart(text) ? REFERENCE + store(text) : text));
    const packList = (list: unknown[]): unknown[] =>
      runsOf(list, nameOf).flatMap(({ name, entries }) =>
        name ? [ENTRIES + store(JSON.stringify(entries))] : packTexts(entries),
      );
    const packed = Object.fromEntries(columns.map((column) => [column, mapLists(row[column], packList, packTexts)]));
    return { ...row, ...Object.fromEntries(columns.map((column) => [column, null])), packed, large };
  });
  await saveValues(tx, hashes);
  return packedRows;
}

const digestIn = (reference: string): string => reference.slice(reference.lastIndexOf(':') + 1);

/** Fills in the packed columns that `rows` were selected with. Rows that hold the same value share it in memory. */
export async function unpack<Row extends Pick<Packed, 'packed'> & Partial<Packed>>(
  db: Db,
  rows: readonly Row[],
): Promise<Unpacked<Row>[]> {
  const selected = (row: Row): string[] => Object.keys(row.packed ?? {}).filter((column) => column in row);
  const wanted = new Set<string>();
  for (const row of rows) {
    for (const column of selected(row))
      mapTexts(row.packed?.[column], (text) => text.startsWith(REFERENCE) && wanted.add(digestIn(text)));
  }
  const found =
    wanted.size > 0
      ? await db
          .select()
          .from(largeValues)
          .where(isOneOf(largeValues.hash, [...wanted]))
      : [];
  if (found.length < wanted.size) throw new Error('A stored value was deleted while it was being read');

  const values = new Map(found.map(({ hash, value }) => [hash, value]));
  const parsed = new Map<string, unknown[]>();
  const unpackTexts = (value: unknown): unknown =>
    mapTexts(value, (text) => (text.startsWith(REFERENCE) ? values.get(digestIn(text)) : text));
  const unpackEntry = (entry: unknown): unknown[] => {
    if (typeof entry !== 'string' || !entry.startsWith(ENTRIES)) return [unpackTexts(entry)];
    if (!parsed.has(entry)) parsed.set(entry, JSON.parse(values.get(digestIn(entry)) as string));
    return parsed.get(entry) as unknown[];
  };
  return rows.map((whole) => {
    const { packed, large: _, ...row } = whole;
    for (const column of selected(whole))
      Object.assign(row, { [column]: mapLists(packed?.[column], (list) => list.flatMap(unpackEntry), unpackTexts) });
    return row as unknown as Unpacked<Row>;
  });
}

/** Deletes those that no row refers to. The second statement sees a write that ended before the first one's lock. */
export async function pruneLargeValues(tx: Db): Promise<void> {
  const isUnused = sql`not exists (select from revisions where large ? large_values.hash offset 0)
    and not exists (select from audit where large ? large_values.hash offset 0)`;
  const rows = await rowsOf<[string]>(tx, sql`select hash from large_values where ${isUnused} for update skip locked`);
  const hashes = rows.map(([hash]) => hash);
  if (hashes.length > 0) await tx.delete(largeValues).where(sql`${isOneOf(largeValues.hash, hashes)} and ${isUnused}`);
}
