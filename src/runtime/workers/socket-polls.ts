// Holds unchanged polls on Workers, as `HeldPolls` does on Node. Each waits as a WebSocket in one of 32 Durable
// Objects, the shards, until its cluster has news.

import { asConditionalPoll, checkPoll, unchangedEtag } from '../../api/conditional-poll.ts';
import { PUSH, REPORT_WANTED_HEADER } from '../../contract/protocol.ts';
import { describeFailure } from '../../hub/core/error.ts';
import type { Hub } from '../../hub/core/hub.ts';
import { readVariables } from '../../hub/core/settings.ts';
import { EVERY_CLUSTER } from '../../store/polls.ts';
import { inBatches } from '../../store/statements.ts';
import type { ShardCommand, SocketPoll } from './poll-shard.ts';

interface Stub {
  fetch(url: string, init: RequestInit): Promise<Response>;
}

export interface ShardNamespace {
  getByName(name: string, options: { locationHint?: string }): Stub;
}

type Shards = (shard: number) => Stub;

/**
 * Finds each shard's Durable Object. An object stays where it was first asked for, so the location is part of its name
 * and a new location makes new objects. They keep only sockets, which a deploy drops anyway.
 */
export function shardsOf(namespace: ShardNamespace, env: object): Shards {
  const { FLEETCONF_SHARD_LOCATION: locationHint } = readVariables(env, 'FLEETCONF_SHARD_LOCATION');
  return (shard) => namespace.getByName(`${locationHint ?? 'placed'}-${shard}`, { locationHint });
}

/** Each shard keeps up to 32,768 sockets. */
const SHARDS = 32;
/** A Worker may wait for six replies at once, and Postgres needs some of them. */
const SHARDS_AT_ONCE = 4;
const SHARD_URL = 'https://shard.invalid/';
const SHARD_TIMEOUT_MS = 5000;
const HEARD_WITHIN_MS = PUSH.pingSeconds * 1500;

function shardOf(cluster: string): number {
  return [...cluster].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 65_521, 0) % SHARDS;
}

export class SocketPolls {
  readonly #shards: Shards;
  readonly #hub: Hub;

  constructor(shards: Shards, hub: Hub) {
    this.#shards = shards;
    this.#hub = hub;
  }

  /** Turns the app's "unchanged" into a socket, where the app offered one and the agent asked for it. */
  async hold(request: Request, reply: Response): Promise<Response> {
    if (!reply.headers.has(PUSH.header) || request.headers.get('upgrade') !== 'websocket') return reply;
    // A socket cannot ask the agent for a report.
    if (reply.headers.has(REPORT_WANTED_HEADER)) return reply;
    const { pathname, search } = new URL(request.url);
    const asked = asConditionalPoll(pathname + search, Object.fromEntries(request.headers));
    if (!asked) return reply;
    const { cluster, hash, receipt } = asked;
    const poll: SocketPoll = { cluster, hash, receipt, ifNoneMatch: reply.headers.get('etag') ?? '' };
    const shard = shardOf(cluster);
    try {
      const headers = { upgrade: 'websocket', poll: JSON.stringify(poll) };
      const held = await this.#shards(shard).fetch(SHARD_URL, { headers });
      // A change between the app's read and now found no socket to wake.
      const look = unchangedEtag(this.#hub, asked);
      this.#hub.defer(look.then((etag) => (etag ? undefined : this.#send(shard, { release: [cluster] }))));
      return held;
    } catch (error) {
      this.#warn(shard, error);
      return reply;
    }
  }

  /** Ignores `EVERY_CLUSTER`: that announces the revocation of a user's token, and only agents' tokens get a socket. */
  wake(names: readonly string[]): Promise<void> {
    const byShard = new Map<number, string[]>();
    for (const name of names.filter((each) => each !== EVERY_CLUSTER)) {
      const shard = shardOf(name);
      if (!byShard.get(shard)?.push(name)) byShard.set(shard, [name]);
    }
    return this.#checkShards([...byShard], Date.now());
  }

  /** Records which agents are connected, and finds the writes that were not announced here, such as a Node hub's. */
  recheck(now: number): Promise<void> {
    return this.#checkShards(
      Array.from({ length: SHARDS }, (_, shard) => [shard, 'all']),
      now,
    );
  }

  async #checkShards(shards: [number, string[] | 'all'][], now: number): Promise<void> {
    for (const batch of inBatches(shards, SHARDS_AT_ONCE)) {
      await Promise.all(
        batch.map(([shard, list]) => this.#checkShard(shard, list, now).catch((error) => this.#warn(shard, error))),
      );
    }
  }

  async #checkShard(shard: number, list: string[] | 'all', now: number): Promise<void> {
    const polls = await this.#send(shard, { list, heardSince: now - HEARD_WITHIN_MS });
    const release: string[] = [];
    // A cluster that a write announced has news, so its agent is told even if the check fails. A failure of the cron's
    // check is thrown instead: to release every socket would send the whole fleet to a database that is in trouble.
    const check = list === 'all' ? checkPoll : unchangedEtag;
    await Promise.all(
      polls.map(async (poll) => {
        const askAgain = (): void => void release.push(poll.cluster);
        if (!(await check(this.#hub, { ...poll, jwt: undefined, waitMs: 0 }, askAgain))) askAgain();
      }),
    );
    if (release.length > 0) await this.#send(shard, { release });
  }

  async #send(shard: number, command: ShardCommand): Promise<SocketPoll[]> {
    const init = { method: 'POST', body: JSON.stringify(command), signal: AbortSignal.timeout(SHARD_TIMEOUT_MS) };
    return (await (await this.#shards(shard).fetch(SHARD_URL, init)).json()) as SocketPoll[];
  }

  #warn(shard: number, error: unknown): void {
    this.#hub.log.warn({ shard, ...describeFailure(error) }, 'a shard of held polls failed');
  }
}
