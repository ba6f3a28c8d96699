// Takes Node's HTTP requests: answers or holds unchanged polls, bounds the bodies, and hands the rest to the app.
import { readFileSync } from 'node:fs';
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { finished, type Readable } from 'node:stream';
import { getRequestListener } from '@hono/node-server';
import { asConditionalPoll, type ConditionalPoll, unchangedEtag } from '../api/conditional-poll.ts';
import { countRequest } from '../api/metrics.ts';
import { bodyTooLarge } from '../api/request.ts';
import { MAX_BODY_BYTES } from '../domain/json/value.ts';
import { HubError } from '../hub/core/error.ts';
import type { HeldPoll, HeldPolls } from '../hub/core/held-polls.ts';
import type { Hub } from '../hub/core/hub.ts';
import { createApp } from './app.ts';

/** Hono's clean-up would cut the connection soon after an early refusal, and the sender might never read the cause. */
const OPTIONS = { autoCleanupIncoming: false };

/**
 * Unchanged polls are nearly all of the traffic, and are answered or held ahead of the app. Inside the app, each
 * held poll would keep a context and a chain of promises, which doubles its memory.
 */
export function createListener(hub: Hub, heldPolls: HeldPolls, bodyLimiter: BodyLimiter): RequestListener {
  const app = createApp((name) => readFileSync(new URL(`../ui/assets/${name}`, import.meta.url), 'utf8'));
  const answer = getRequestListener(
    (request, { incoming }) => app.fetch(request, { hub, receive: () => bodyLimiter.receive(incoming) }),
    OPTIONS,
  );
  const answerAdmitted = getRequestListener((request) => app.fetch(request, { hub, admitted: true }), OPTIONS);

  function servePoll(poll: ConditionalPoll, request: IncomingMessage, response: ServerResponse): void {
    function reply(etag: string | undefined): void {
      if (etag === undefined) return void answerAdmitted(request, response);
      countRequest('getBundle', 304, undefined);
      response.writeHead(304, { etag }).end();
    }
    if (poll.waitMs === 0) return void unchangedEtag(hub, poll).then(reply);
    let checks = 0;
    const held: HeldPoll = {
      cluster: poll.cluster,
      deadline: Date.now() + poll.waitMs,
      unchangedEtag: () =>
        unchangedEtag(hub, poll, checks++ > 0 ? () => Object.assign(held, { deadline: 0 }) : undefined),
      reply,
    };
    const hold = heldPolls.hold(held);
    response.on('close', () => heldPolls.end(hold));
  }

  return (request, response) => {
    const isGet = request.method === 'GET';
    const poll = isGet && asConditionalPoll(request.url ?? '', request.headers);
    if (poll && hub.rateLimiter.admits(poll.hash, hub.settings.rateLimit)) return servePoll(poll, request, response);
    if (!isGet) response.once('finish', () => request.removeAllListeners('data').resume());
    answer(request, response);
  };
}

/** The bytes that are handled at once: a body of the largest size, and agents' reports beside it. */
const MAX_ACTIVE = MAX_BODY_BYTES + 1024 * 1024;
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
 * Bounds the memory of request bodies. One limit counts the bodies that are arriving or queued. A lower one counts
 * those that are being handled, since a parsed body can take twenty times its size.
 */
export class BodyLimiter {
  readonly #queue = new Set<{ size: number; start(): void }>();
  #active = 0;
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
      this.#active -= size;
      for (const waiting of this.#queue) {
        if (!this.#take(waiting.size)) continue;
        this.#queue.delete(waiting);
        this.#waiting -= waiting.size;
        waiting.start();
      }
    }
  }

  #take(size: number): boolean {
    if (this.#active + size > MAX_ACTIVE) return false;
    this.#active += size;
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
