import { EVERY_CLUSTER } from '../store/polls.ts';

export interface Watch {
  /** Resolves at the first change since the watch began, or at `time`. */
  until(time: number): Promise<void>;
  wake(): void;
  end(): void;
}

/** The polls that this process holds open, by cluster. */
export class HeldPolls {
  readonly #watches = new Map<string, Set<Watch>>();
  #count = 0;
  #draining = false;

  get count(): number {
    return this.#count;
  }

  get draining(): boolean {
    return this.#draining;
  }

  watch(cluster: string): Watch {
    const watches = this.#watches.get(cluster) ?? new Set();
    let wake = (): void => {};
    const woken = new Promise<void>((resolve) => {
      wake = resolve;
    });
    let timer: NodeJS.Timeout | undefined;
    const watch: Watch = {
      wake,
      until: (time) => {
        timer = setTimeout(wake, time - Date.now());
        return woken;
      },
      end: () => {
        clearTimeout(timer);
        this.#count--;
        watches.delete(watch);
        if (watches.size === 0) this.#watches.delete(cluster);
      },
    };
    this.#count++;
    this.#watches.set(cluster, watches.add(watch));
    return watch;
  }

  wake(names: readonly string[]): void {
    for (const name of names.includes(EVERY_CLUSTER) ? this.#watches.keys() : names) {
      for (const watch of this.#watches.get(name) ?? []) watch.wake();
    }
  }

  drain(): void {
    this.#draining = true;
    this.wake([EVERY_CLUSTER]);
  }
}
