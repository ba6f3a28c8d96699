import { MAX_BODY_BYTES } from '../domain/limits.ts';
import { HubError } from '../hub/error.ts';

/** A body of the largest size, and room beside it for agents' reports. */
const MAX_AT_WORK = MAX_BODY_BYTES + 1024 * 1024;
const MAX_WAITING = 8 * MAX_BODY_BYTES;

/** Bounds the request bodies at work in this process: once parsed, a body can take twenty times its size. */
export class Intake {
  readonly #queue = new Set<{ size: number; start(): void }>();
  #atWork = 0;
  #waiting = 0;

  async run<Result>(size: number, work: () => Result | Promise<Result>): Promise<Result> {
    if (!this.#take(size)) await this.#wait(size);
    try {
      return await work();
    } finally {
      this.#atWork -= size;
      for (const waiting of this.#queue) {
        if (!this.#take(waiting.size)) continue;
        this.#queue.delete(waiting);
        this.#waiting -= waiting.size;
        waiting.start();
      }
    }
  }

  #take(size: number): boolean {
    if (this.#atWork + size > MAX_AT_WORK) return false;
    this.#atWork += size;
    return true;
  }

  #wait(size: number): Promise<void> {
    if (this.#waiting + size > MAX_WAITING) {
      throw new HubError('rate-limited', 'This hub has too many large bodies waiting. Send fewer at once');
    }
    this.#waiting += size;
    return new Promise((start) => this.#queue.add({ size, start }));
  }
}
