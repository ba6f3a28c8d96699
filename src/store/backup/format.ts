// A backup is lines of JSON: a header; for each table, its columns and then its rows; and an end mark.
// A row is a list of Postgres' own text for each value, so `json` columns keep their bytes.
import { z } from 'zod';

export const FORMAT = 'fleetconf-backup';
/** Rises only when the lines change their form. A change of tables shows in `migrations`. */
export const FORMAT_VERSION = 1;

/** The most text that one statement carries, unless a single row is larger. */
export const BATCH_BYTES = 2 * 1024 * 1024;

export interface Header {
  format: typeof FORMAT;
  version: number;
  migrations: number;
  createdAt: string;
}

export interface Contents {
  createdAt: string;
  /** By table. */
  rows: Record<string, number>;
}

const anyVersion = z.looseObject({ format: z.literal(FORMAT), version: z.int() });
const header = anyVersion.extend({ migrations: z.int().min(1), createdAt: z.iso.datetime() });
const mark = z.union([
  z.object({ table: z.string(), columns: z.array(z.string()) }),
  z.object({ end: z.literal(true), rows: z.record(z.string(), z.int()) }),
]);

export type Mark = z.infer<typeof mark>;

export function notABackup(): Error {
  return new Error('The file is not a fleetconf backup. Give it as `fleetconf backup` wrote it, still compressed');
}

export function damaged(cause: string): Error {
  return new Error(`The backup is damaged: ${cause}. Nothing was restored`);
}

function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

export function readHeader(line: string, knownMigrations: number): Header {
  const value = parseLine(line);
  const version = anyVersion.safeParse(value).data?.version;
  if (version === undefined) throw notABackup();
  const { data } = header.safeParse(value);
  if (version > FORMAT_VERSION || (data && data.migrations > knownMigrations)) {
    throw new Error('A newer release of fleetconf wrote this backup. Restore it with that release or a later one');
  }
  if (!data) throw damaged('its header is incomplete');
  return data;
}

export function readMark(line: string): Mark {
  const { data } = mark.safeParse(parseLine(line));
  if (!data) throw damaged('a line is neither a table nor a row');
  return data;
}
