// Stores each long string once, however many revisions and audit events hold it.
import { hash } from 'node:crypto';
import { sql } from 'drizzle-orm';
import { mapTexts, someText } from '../domain/json/value.ts';
import { insertRows, isOneOf, rowsOf } from './bulk.ts';
import type { Db } from './store.ts';
import { largeValues, type Packed, type Unpacked } from './tables/large-values.ts';

const MIN_LENGTH = 16_384;
const REFERENCE = 'fleetconf:large:';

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

/** Stores the large values in the `columns` of `rows`, and gives the rows to insert. */
export async function pack<Row extends object>(
  tx: Db,
  rows: readonly Row[],
  columns: readonly (keyof Row & string)[],
): Promise<(Row & Packed)[]> {
  const hashes = new Map<string, string>();
  const packedRows = rows.map((row) => {
    if (!columns.some((column) => someText(row[column], isStoredApart))) return { packed: null, large: null, ...row };
    const large: Record<string, number> = {};
    const refer = (text: string): string => {
      if (!isStoredApart(text)) return text;
      const digest = hashes.get(text) ?? hash('sha256', text);
      hashes.set(text, digest);
      large[digest] = (large[digest] ?? 0) + text.length;
      return REFERENCE + digest;
    };
    const packed = Object.fromEntries(columns.map((column) => [column, mapTexts(row[column], refer)]));
    return { ...row, ...Object.fromEntries(columns.map((column) => [column, null])), packed, large };
  });
  await saveValues(tx, hashes);
  return packedRows;
}

/** Fills in the packed columns that `rows` were selected with. Rows that hold the same value share it in memory. */
export async function unpack<Row extends Pick<Packed, 'packed'> & Partial<Packed>>(
  db: Db,
  rows: readonly Row[],
): Promise<Unpacked<Row>[]> {
  const withValues = ({ packed, large: _, ...row }: Row, find: (hash: string) => string): Unpacked<Row> => {
    const resolve = (text: string): string => (text.startsWith(REFERENCE) ? find(text.slice(REFERENCE.length)) : text);
    for (const column in packed) if (column in row) Object.assign(row, { [column]: mapTexts(packed[column], resolve) });
    return row as unknown as Unpacked<Row>;
  };
  const wanted = new Set<string>();
  const plain = rows.map((row) =>
    withValues(row, (hash) => {
      wanted.add(hash);
      return hash;
    }),
  );
  if (wanted.size === 0) return plain;

  const found = await db
    .select()
    .from(largeValues)
    .where(isOneOf(largeValues.hash, [...wanted]));
  if (found.length < wanted.size) throw new Error('A stored value was deleted while it was being read');
  const values = new Map(found.map(({ hash, value }) => [hash, value]));
  return rows.map((row) => withValues(row, (hash) => values.get(hash) as string));
}

/** Deletes those that no row refers to. The second statement sees a write that ended before the first one's lock. */
export async function pruneLargeValues(tx: Db): Promise<void> {
  const isUnused = sql`not exists (select from revisions where large ? large_values.hash offset 0)
    and not exists (select from audit where large ? large_values.hash offset 0)`;
  const rows = await rowsOf<[string]>(tx, sql`select hash from large_values where ${isUnused} for update skip locked`);
  const hashes = rows.map(([hash]) => hash);
  if (hashes.length > 0) await tx.delete(largeValues).where(sql`${isOneOf(largeValues.hash, hashes)} and ${isUnused}`);
}
