interface Timing {
  everyMs: number;
  /** The shortest pause between two runs. */
  restMs: number;
}

/** Background work that runs by the clock or when nudged, and never twice at once. `work` says whether more is left. */
export class PeriodicTask {
  readonly #work: () => Promise<unknown>;
  readonly #timing: Timing;
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;
  #nudged = false;
  #stopped = false;

  /** `work` must not reject. */
  constructor(work: () => Promise<unknown>, timing: Timing) {
    this.#work = work;
    this.#timing = timing;
    this.#schedule(timing.restMs);
  }

  nudge(): void {
    if (this.#nudged) return;
    this.#nudged = true;
    if (!this.#running) this.#schedule(this.#timing.restMs);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#running;
  }

  #schedule(ms: number): void {
    clearTimeout(this.#timer);
    if (this.#stopped) return;
    this.#timer = setTimeout(() => {
      this.#running = this.#run();
    }, ms);
  }

  async #run(): Promise<void> {
    this.#nudged = false;
    const more = await this.#work();
    this.#running = undefined;
    this.#schedule(more === true || this.#nudged ? this.#timing.restMs : this.#timing.everyMs);
  }
}
