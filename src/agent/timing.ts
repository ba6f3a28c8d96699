import { type HttpReply, StatusError } from './http.ts';

const MAX_RETRY_AFTER_MS = 3_600_000;

/** Doubles up to a cap, drawn from the upper half of each step so that a fleet's retries spread out. */
export class Backoff {
  readonly #capMs: number;
  #failures = 0;

  constructor(capMs: number) {
    this.#capMs = capMs;
  }

  next(): number {
    const step = Math.min(this.#capMs, 1000 * 2 ** this.#failures++);
    return (step * (1 + Math.random())) / 2;
  }

  reset(): void {
    this.#failures = 0;
  }
}

/** The wait that `Retry-After` asks for, plus some jitter. It is 0 without that header. */
export function retryAfterMs({ headers }: Pick<HttpReply, 'headers'>): number {
  const value = headers['retry-after'] ?? '';
  const asked = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return asked > 0 ? Math.min(asked, MAX_RETRY_AFTER_MS) * (1 + Math.random() / 5) : 0;
}

/** Lets one loop sleep until it is wanted, its time is up, or the agent stops. A ring while it is awake is kept. */
export class Alarm {
  readonly #stop: AbortSignal;
  #rung = false;
  #wake: (() => void) | undefined;

  constructor(stop: AbortSignal) {
    this.#stop = stop;
  }

  ring(): void {
    this.#rung = true;
    this.#wake?.();
  }

  async wait(ms?: number): Promise<void> {
    if (!this.#rung && !this.#stop.aborted) {
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          clearTimeout(timer);
          this.#stop.removeEventListener('abort', wake);
          resolve();
        };
        const timer = ms === undefined ? undefined : setTimeout(wake, ms);
        this.#stop.addEventListener('abort', wake);
        this.#wake = wake;
      });
    }
    this.#rung = false;
  }
}

export function sleep(ms: number, stop: AbortSignal): Promise<void> {
  return new Alarm(stop).wait(ms);
}

export function retryDelayMs(error: unknown, backoff: Backoff): number {
  return Math.max(backoff.next(), error instanceof StatusError ? retryAfterMs(error.reply) : 0);
}
