import { EVERY_CLUSTER } from '../../store/polls.ts';

/** A notification only makes delivery quicker. This finds what none announced, such as a write through a Worker. */
const RECHECK_SECONDS = 10;

export interface HeldPoll {
  cluster: string;
  deadline: number;
  /** Undefined once there is more to say than "unchanged". It never fails. */
  unchangedEtag(): Promise<string | undefined>;
  /** Called once, at a change or at the deadline, unless the hold is ended first. */
  reply(unchangedEtag: string | undefined): void;
}

export interface PollHandle {
  poll: HeldPoll;
  timer: NodeJS.Timeout | undefined;
}

/** The polls that this process holds open, by cluster. */
export class HeldPolls {
  readonly #holds = new Map<string, PollHandle[]>();
  #count = 0;
  #draining = false;

  get count(): number {
    return this.#count;
  }

  get draining(): boolean {
    return this.#draining;
  }

  hold(poll: HeldPoll): PollHandle {
    const hold: PollHandle = { poll, timer: undefined };
    this.#holds.set(poll.cluster, this.#holds.get(poll.cluster)?.concat(hold) ?? [hold]);
    this.#count++;
    // The first read comes after the poll is registered, so that a change just after that read still wakes it.
    this.#look(hold);
    return hold;
  }

  /** False if it had ended already. */
  end(hold: PollHandle): boolean {
    if (!this.#isOpen(hold)) return false;
    const { cluster } = hold.poll;
    const others = this.#holds.get(cluster)?.filter((each) => each !== hold) ?? [];
    if (others.length > 0) this.#holds.set(cluster, others);
    else this.#holds.delete(cluster);
    clearTimeout(hold.timer);
    this.#count--;
    return true;
  }

  wake(names: readonly string[]): void {
    for (const name of names.includes(EVERY_CLUSTER) ? this.#holds.keys() : names) {
      for (const hold of this.#holds.get(name) ?? []) this.#look(hold);
    }
  }

  drain(): void {
    this.#draining = true;
    this.wake([EVERY_CLUSTER]);
  }

  #isOpen(hold: PollHandle): boolean {
    return this.#holds.get(hold.poll.cluster)?.includes(hold) ?? false;
  }

  readonly #look = async (hold: PollHandle): Promise<void> => {
    const { poll } = hold;
    const etag = await poll.unchangedEtag();
    if (etag && !this.#draining && Date.now() < poll.deadline && this.#isOpen(hold)) {
      // On a whole second, so that the rechecks of many polls share a query.
      const next = Math.min(poll.deadline, (Math.floor(Date.now() / 1000) + RECHECK_SECONDS) * 1000);
      clearTimeout(hold.timer);
      hold.timer = setTimeout(this.#look, next - Date.now(), hold);
    } else if (this.end(hold)) poll.reply(etag);
  };
}
