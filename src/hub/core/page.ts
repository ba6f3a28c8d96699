import type { Page } from '../../contract/index.ts';

export interface PageRequest {
  limit: number;
  cursor?: string;
}

/** Fetches one row past the limit to learn whether a page follows. */
export async function readPage<Row>(
  limit: number,
  fetch: (limit: number) => Promise<Row[]>,
  cursorOf: (row: Row) => string | number,
): Promise<Page<Row>> {
  const rows = await fetch(limit + 1);
  const items = rows.slice(0, limit);
  const last = items.at(-1);
  return { items, next: rows.length > limit && last ? String(cursorOf(last)) : null };
}

/** The cursor of a list that is ordered by name. */
export const byName = ({ name }: { name: string }): string => name;
