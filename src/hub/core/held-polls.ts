import { EVERY_CLUSTER } from '../../store/polls.ts';

/** Each poll is checked this often, which finds the writes that sent no notification, such as a Worker's. */
const RECHECK_MS = 10_000;
/**
 * The polls that are due within one such slot share a timer and a query. With much longer slots a fleet's rechecks
 * would come in bursts, and a delivery would queue behind them.
 */
const SLOT_MS = 100;

export interface HeldPoll {
  cluster: string;
  deadline: number;
  /** Returns the bundle's ETag while the answer is still "unchanged", and else undefined. It never rejects. */
  unchangedEtag(): Promise<string | undefined>;
  /** Called once, at a change or at the deadline, unless the hold is ended first. */
  reply(unchangedEtag: string | undefined): void;
}

interface PollHandle {
  poll: HeldPoll;
  slot: Set<PollHandle> | undefined;
}

/** The polls that this process holds open, by cluster. */
export class HeldPolls {
  readonly #holds = new Map<string, PollHandle[]>();
  /** The polls, by the time of their next check. */
  readonly #slots = new Map<number, Set<PollHandle>>();
  #count = 0;
  #draining = false;

  get count(): number {
    return this.#count;
  }

  get draining(): boolean {
    return this.#draining;
  }

  hold(poll: HeldPoll): PollHandle {
    const hold: PollHandle = { poll, slot: undefined };
    this.#holds.set(poll.cluster, this.#holds.get(poll.cluster)?.concat(hold) ?? [hold]);
    this.#count++;
    // The first read comes after the poll is registered, so that a change just after that read still wakes it.
    this.#check(hold);
    return hold;
  }

  /** Stops holding the poll, and returns false if it had ended already. */
  end(hold: PollHandle): boolean {
    if (!this.#isOpen(hold)) return false;
    const { cluster } = hold.poll;
    const others = this.#holds.get(cluster)?.filter((each) => each !== hold) ?? [];
    if (others.length > 0) this.#holds.set(cluster, others);
    else this.#holds.delete(cluster);
    hold.slot?.delete(hold);
    this.#count--;
    return true;
  }

  wake(names: readonly string[]): void {
    for (const name of names.includes(EVERY_CLUSTER) ? this.#holds.keys() : names) {
      for (const hold of this.#holds.get(name) ?? []) this.#check(hold);
    }
  }

  drain(): void {
    this.#draining = true;
    this.wake([EVERY_CLUSTER]);
  }

  #isOpen(hold: PollHandle): boolean {
    return this.#holds.get(hold.poll.cluster)?.includes(hold) ?? false;
  }

  #slotAt(time: number): Set<PollHandle> {
    const known = this.#slots.get(time);
    if (known) return known;
    const slot = new Set<PollHandle>();
    this.#slots.set(time, slot);
    // The polls' sockets keep the process alive, and an emptied slot must not.
    setTimeout(() => {
      this.#slots.delete(time);
      for (const hold of slot) this.#check(hold);
    }, time - Date.now()).unref();
    return slot;
  }

  async #check(hold: PollHandle): Promise<void> {
    const { poll } = hold;
    const etag = await poll.unchangedEtag();
    if (etag && !this.#draining && Date.now() < poll.deadline && this.#isOpen(hold)) {
      const next = Math.min(Math.ceil(poll.deadline / SLOT_MS), Math.floor((Date.now() + RECHECK_MS) / SLOT_MS));
      hold.slot?.delete(hold);
      hold.slot = this.#slotAt(next * SLOT_MS).add(hold);
    } else if (this.end(hold)) poll.reply(etag);
  }
}
