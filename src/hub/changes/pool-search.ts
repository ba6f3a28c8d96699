// Finds free blocks in one pool. For each prefix length the pool stores a *cursor*, the lowest block that may be free.
// The search reads only the claims in a window from there on, so its cost does not grow as the pool fills.

import { nextFreeBlock, type OwnedBlock, resized } from '../../domain/addresses/blocks.ts';
import { ADDRESS_BITS, type Cidr, contains, formatCidr, toRange } from '../../domain/addresses/cidr.ts';
import { endsOf } from '../../domain/changes/ranges.ts';
import {
  findCursors,
  insertBlocks,
  machineNetworksAround,
  rangesTakenIn,
  saveCursors,
  updateBlocks,
} from '../../store/claims.ts';
import type { Db } from '../../store/store.ts';
import type { PoolRow } from '../../store/tables/addresses.ts';

/** The first read covers 32 blocks, and each further one four times as many. */
const FIRST_WINDOW_BITS = 5;
const WINDOW_GROWTH_BITS = 2;

/** A caller that will `save` must hold the lock on the pool's domain before it calls any other method. */
export class PoolSearch {
  readonly pool: PoolRow;
  readonly #tx: Db;
  readonly #range: Cidr;
  readonly #claimedIn = new Map<string, string[]>();
  readonly #added: OwnedBlock[] = [];
  readonly #widened: OwnedBlock[] = [];
  #cursors: Map<number, string> | undefined;
  #machineNetworks: string[] | undefined;

  constructor(tx: Db, pool: PoolRow) {
    this.pool = pool;
    this.#tx = tx;
    this.#range = toRange(pool.cidr);
  }

  /** Says why no block of this length fits the pool, or gives undefined if one does. */
  misfit(prefixLength: number): string | undefined {
    const [shortest, longest] = [this.#range.prefixLength, ADDRESS_BITS[this.#range.family]];
    if (prefixLength >= shortest && prefixLength <= longest) return undefined;
    return `A /${prefixLength} does not fit ${this.pool.cidr}. Ask for ${shortest} to ${longest}`;
  }

  exhausted(prefixLength: number): string {
    return `Pool ${this.pool.name} has no free /${prefixLength} left. Widen it, or ask for a smaller block`;
  }

  /** The machine networks of the domain that contain the pool. */
  async machineNetworks(): Promise<string[]> {
    this.#machineNetworks ??= await machineNetworksAround(this.#tx, this.pool);
    return this.#machineNetworks;
  }

  /** The lowest free block that is also clear of `avoid`. */
  async find(prefixLength: number, avoid: readonly string[]): Promise<string | undefined> {
    this.#cursors ??= await findCursors(this.#tx, this.pool.name);
    const cursor = this.#cursors.get(prefixLength);
    const start = cursor && contains(this.#range, toRange(cursor)) ? toRange(cursor).first : this.#range.first;
    const block = await this.#findFrom(start, prefixLength, avoid);
    // A block below the cursor may have been freed while another writer was moving the cursor.
    return block ?? (start > this.#range.first ? this.#findFrom(this.#range.first, prefixLength, avoid) : undefined);
  }

  /** Whether `room` is free and clear of `avoid`. A `growing` block and its cluster's own ranges do not count. */
  async isFree(room: string, growing?: OwnedBlock, avoid: readonly string[] = []): Promise<boolean> {
    const range = toRange(room);
    if (!contains(this.#range, range)) return false;
    const isOwn = (claim: { cidr: string; cluster: string; pool: string | null }): boolean =>
      growing !== undefined &&
      (contains(toRange(growing.room), toRange(claim.cidr)) || (claim.cluster === growing.cluster && !claim.pool));
    const claims = (await rangesTakenIn(this.#tx, this.pool, room)).filter((claim) => !isOwn(claim));
    return (
      claims.length === 0 &&
      nextFreeBlock(range, range.prefixLength, [...(await this.#unstored()), ...avoid]) !== undefined
    );
  }

  add(block: OwnedBlock): void {
    this.#added.push(block);
  }

  widen(block: OwnedBlock): void {
    this.#widened.push(block);
  }

  async save(): Promise<void> {
    await insertBlocks(this.#tx, this.pool.domain, this.#added);
    await saveCursors(this.#tx, this.pool.name, this.#cursors ?? new Map());
    await updateBlocks(this.#tx, this.#widened);
  }

  /** The ranges to keep clear of that are not stored as claims. */
  async #unstored(): Promise<string[]> {
    const ends = endsOf(await this.machineNetworks());
    return [...this.pool.reserved, ...ends, ...[...this.#added, ...this.#widened].map(({ room }) => room)];
  }

  async #takenIn(window: string): Promise<string[]> {
    const claimed =
      this.#claimedIn.get(window) ?? (await rangesTakenIn(this.#tx, this.pool, window)).map(({ cidr }) => cidr);
    this.#claimedIn.set(window, claimed);
    return [...claimed, ...(await this.#unstored())];
  }

  async #findFrom(start: bigint, prefixLength: number, avoid: readonly string[]): Promise<string | undefined> {
    const { family, last, prefixLength: shortest } = this.#range;
    let lowest: string | undefined;
    for (let from = start, bits = FIRST_WINDOW_BITS; from <= last; bits += WINDOW_GROWTH_BITS) {
      const window = resized(formatCidr(family, from, 0), Math.max(shortest, prefixLength - bits));
      const taken = await this.#takenIn(window);
      // All clusters share the cursor, so it does not pass a block that only this cluster must avoid.
      lowest ??= nextFreeBlock(toRange(window), prefixLength, taken);
      if (lowest) this.#cursors?.set(prefixLength, lowest);
      const block = nextFreeBlock(toRange(window), prefixLength, [...taken, ...avoid]);
      if (block) return block;
      from = toRange(window).last + 1n;
    }
    return undefined;
  }
}
