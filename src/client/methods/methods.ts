import type { WriteQuery } from '../../contract/index.ts';
import { type Call, type ClientOptions, Connection } from '../connection.ts';

/** The base of each resource's methods, which FleetconfClient gathers. */
export class Methods {
  protected readonly hub: Connection;

  constructor(options: ClientOptions) {
    this.hub = new Connection(options);
  }
}

/** Of a command that can move a cluster. */
export interface CommandOptions {
  reason?: string;
  /** Changes nothing. The reply's `preview` says what would follow. */
  dryRun?: boolean;
}

export interface WriteOptions extends WriteQuery {
  /** The revision that the write builds on; at any other it fails with 412. With 0, the write only creates. */
  ifRevision?: number;
}

export function write({ ifRevision, ...query }: WriteOptions = {}, body?: unknown): Call {
  if (ifRevision === undefined) return { query, body };
  return { query, body, headers: ifRevision === 0 ? { 'if-none-match': '*' } : { 'if-match': `"${ifRevision}"` } };
}
