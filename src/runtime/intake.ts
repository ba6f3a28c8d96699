import { finished, type Readable } from 'node:stream';
import { bodyTooLarge } from '../api/request.ts';
import { MAX_BODY_BYTES } from '../domain/json/limits.ts';
import { HubError } from '../hub/core/error.ts';

/** A body of the largest size, and room beside it for agents' reports. */
const MAX_AT_WORK = MAX_BODY_BYTES + 1024 * 1024;
const MAX_WAITING = 8 * MAX_BODY_BYTES;
/** Bodies as small as an agent's report have further room, so that stalled uploads cannot shut them out. */
const SMALL_BODY = 64 * 1024;
const MAX_WAITING_WITH_SMALL = MAX_WAITING + 4 * 1024 * 1024;
/** What a chunk takes beside its bytes, which matters for a body sent a byte at a time. */
const CHUNK_OVERHEAD = 200;
const STALL_SECONDS = 20;

const tooMany = (): HubError =>
  new HubError('rate-limited', 'This hub has too many large bodies waiting. Send fewer at once');

/**
 * Bounds the request bodies in this process: those that wait, from their first byte on, and those at work, since a
 * parsed body can take twenty times its size.
 */
export class Intake {
  readonly #queue = new Set<{ size: number; start(): void }>();
  #atWork = 0;
  #waiting = 0;

  /** After a refusal, the rest of the body is dropped as it comes. */
  receive(body: Readable): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let size = 0;
      const counted = (): number => size + chunks.length * CHUNK_OVERHEAD;
      const onData = (chunk: Buffer): void => {
        chunks.push(chunk);
        size += chunk.length;
        this.#waiting += chunk.length + CHUNK_OVERHEAD;
        if (size > MAX_BODY_BYTES) end(bodyTooLarge());
        else if (this.#isOver(counted())) end(tooMany());
        else stall.refresh();
      };
      const end = (error?: Error | null): void => {
        clearTimeout(stall);
        unwatch();
        body.off('data', onData);
        this.#waiting -= counted();
        if (error) reject(error);
        else resolve(Buffer.concat(chunks));
        chunks.length = 0;
      };
      const stall = setTimeout(
        () => end(new HubError('bad-request', `No more of the body came for ${STALL_SECONDS} seconds. Send it again`)),
        STALL_SECONDS * 1000,
      );
      const unwatch = finished(body.on('data', onData), end);
    });
  }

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

  #isOver(bodySize: number, more = 0): boolean {
    return this.#waiting + more > (bodySize > SMALL_BODY ? MAX_WAITING : MAX_WAITING_WITH_SMALL);
  }

  #wait(size: number): Promise<void> {
    if (this.#isOver(size, size)) throw tooMany();
    this.#waiting += size;
    return new Promise((start) => this.#queue.add({ size, start }));
  }
}
