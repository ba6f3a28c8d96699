// Stores equal things once, by digest, however many revisions, reports, profiles and audit events hold them.
import { randomBytes } from 'node:crypto';
import { sql } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import { share } from '../domain/json/shared.ts';
import type { JsonObject } from '../domain/json/value.ts';
import {
  bytesOf,
  collectReferences,
  digestIn,
  packFields,
  readContent,
  resolve,
  type StoredContent,
} from './packing.ts';
import { insertRows, isOneOf, NAMES, nameList, prebuilt, rowsOf } from './statements.ts';
import type { Db } from './store.ts';
import { contents } from './tables/clusters.ts';
import type { Packed, Unpacked } from './tables/columns.ts';

type PackedRow<Row, Columns extends keyof Row> = Omit<Row, Columns> & {
  [Column in Columns]: Packed<NonNullable<Row[Column]>>;
} & { uses: string[] | null; bytes: number };

const LOCK = prebuilt((builder) =>
  builder.select({ digest: contents.digest }).from(contents).where(isOneOf(contents.digest, NAMES)).for('key share'),
);
const FIND = prebuilt((builder) => builder.select().from(contents).where(isOneOf(contents.digest, NAMES)));

const digestsOf = (uses: readonly StoredContent[]): string[] | null =>
  uses.length > 0 ? [...new Set(uses.map(({ digest }) => digest))] : null;

/**
 * Inserts the missing contents, and locks the others so that they are not pruned before `tx` commits a row that uses
 * them.
 */
async function saveContents(tx: Db, used: readonly StoredContent[]): Promise<void> {
  const missing = new Map<string, StoredContent>();
  const add = (content: StoredContent): void => {
    if (!missing.has(content.digest)) content.uses.forEach(add);
    missing.set(content.digest, content);
  };
  used.forEach(add);
  if (missing.size === 0) return;
  for (const { digest } of await LOCK(tx, { names: [...missing.keys()] })) missing.delete(digest);
  const rows = [...missing.values()]
    .map(({ digest, text, uses }) => ({ digest, text, uses: digestsOf(uses) }))
    .sort((a, b) => (a.digest < b.digest ? -1 : 1));
  await insertRows(tx, contents, rows, sql`on conflict (digest) do update set uses = excluded.uses`);
}

/**
 * Moves the large values in the `columns` of `rows` to the table `contents`, and returns the rows to insert. `bytes` is
 * the size of those columns unpacked. `ownIn` gives the entries of a column's `objects` that no other row has.
 */
export async function pack<Row extends object, Columns extends keyof Row>(
  tx: Db,
  rows: readonly Row[],
  columns: readonly Columns[],
  ownIn?: (row: Row, column: Columns) => readonly unknown[] | undefined,
): Promise<PackedRow<Row, Columns>[]> {
  const used: StoredContent[] = [];
  const packedRows = rows.map((row) => {
    const packedRow = { uses: null as string[] | null, bytes: 0, ...row };
    const start = used.length;
    for (const column of columns) {
      if (!row[column]) continue;
      const { packed, uses } = packFields(row[column] as JsonObject, ownIn?.(row, column));
      Object.assign(packedRow, { [column]: packed, bytes: packedRow.bytes + bytesOf(row[column]) });
      used.push(...uses);
    }
    packedRow.uses = digestsOf(used.slice(start));
    return packedRow as PackedRow<Row, Columns>;
  });
  await saveContents(tx, used);
  return packedRows;
}

/** Parsed contents by reference. A digest's content never changes, so no entry can be stale. */
const cache = new LRUCache<string, NonNullable<unknown>>({ maxSize: 6 * 2 ** 20, sizeCalculation: bytesOf });

/** The shared value of each reference in `packed`. */
async function valuesIn(db: Db, packed: readonly unknown[]): Promise<Map<string, unknown>> {
  const references = new Set<string>();
  collectReferences(packed, references);
  const values = new Map<string, unknown>([...references].map((reference) => [reference, cache.get(reference)]));
  const missing = [...references].filter((reference) => values.get(reference) === undefined);
  if (missing.length === 0) return values;

  const rows = new Map((await FIND(db, { names: missing.map(digestIn) })).map((row) => [row.digest, row]));
  const read = missing.map((reference) => {
    const row = rows.get(digestIn(reference));
    if (!row) throw new Error('A stored value was deleted while it was being read');
    return { reference, value: readContent(reference, row.text), isPacked: row.uses !== null };
  });
  const nested = read.filter(({ isPacked }) => isPacked).map(({ value }) => value);
  const inner = await valuesIn(db, nested);
  for (const { reference, value, isPacked } of read) {
    // Another request may have read it meanwhile. Its copy is used, since memoised results are keyed by identity.
    const whole = cache.get(reference) ?? share(isPacked ? resolve(value, inner) : value);
    cache.set(reference, whole as NonNullable<unknown>);
    values.set(reference, whole);
  }
  return values;
}

/** Replaces the references in the `columns` of rows that were just selected. The values are shared, and so frozen. */
export async function unpack<Row extends { uses: unknown }>(
  db: Db,
  rows: Row[],
  columns: readonly (keyof Row)[],
): Promise<Unpacked<Row>[]> {
  const packed = rows.filter(({ uses }) => uses).flatMap((row) => columns.map((column) => row[column]));
  const values = await valuesIn(db, packed);
  for (const column of packed) resolve(column, values);
  return rows.map(({ uses, ...row }) => row as unknown as Unpacked<Row>);
}

const USERS = ['revisions', 'reports', 'audit', 'profile_revisions', 'contents'];
const IS_UNUSED = sql.raw(
  USERS.map((table) => `not exists (select from ${table} u where u.uses @> array[c.digest] offset 0)`).join(' and '),
);
const CHECKED_AT_ONCE = 5000;

/**
 * Deletes contents that no row refers to. It checks a fixed number from a random digest on, so its cost is constant.
 * The delete checks again, to see any write that committed before the select took its locks.
 */
export async function pruneContents(tx: Db): Promise<void> {
  const start = randomBytes(6).toString('base64url');
  const rows = await rowsOf<[string]>(
    tx,
    sql`select digest from contents c where digest = any(array(
        (select digest from contents where digest >= ${start} order by digest limit ${CHECKED_AT_ONCE}) union all
        (select digest from contents where digest < ${start} order by digest limit ${CHECKED_AT_ONCE})
        limit ${CHECKED_AT_ONCE}))
      and ${IS_UNUSED} for update skip locked`,
  );
  if (rows.length > 0)
    await tx.execute(sql`delete from contents c where digest = any(${nameList(rows.flat())}) and ${IS_UNUSED}`);
}
