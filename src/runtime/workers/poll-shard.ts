// A Durable Object that keeps agents' sockets while it hibernates. It never reads Postgres, and decides nothing.
import { PUSH } from '../../contract/protocol.ts';

/** A poll that was unchanged when its socket opened. */
export interface SocketPoll {
  cluster: string;
  hash: string;
  ifNoneMatch: string;
  receipt?: string;
}

export type ShardCommand =
  /** Lists the polls of these clusters, or of all, and closes those whose agent has not pinged since `heardSince`. */
  | { list: readonly string[] | 'all'; heardSince: number }
  /** Tells these clusters' agents to poll again. */
  | { release: readonly string[] };

interface Socket {
  readyState: number;
  send(text: string): void;
  close(code: number): void;
  serializeAttachment(value: Attachment): void;
  deserializeAttachment(): Attachment;
}

interface Attachment {
  poll: SocketPoll;
  openedAt: number;
}

interface State {
  acceptWebSocket(socket: Socket, tags: string[]): void;
  getWebSockets(tag?: string): Socket[];
  setWebSocketAutoResponse(pair: object): void;
  getWebSocketAutoResponseTimestamp(socket: Socket): Date | null;
}

declare const WebSocketPair: new () => Record<0 | 1, Socket>;
declare const WebSocketRequestResponsePair: new (request: string, response: string) => object;

const OPEN = 1;
const NORMAL_CLOSURE = 1000;
/** Enough for an agent's old and new pod. Without a bound, one token could fill the shard. */
const SOCKETS_PER_CLUSTER = 4;

export class PollShard {
  readonly #state: State;

  constructor(state: State) {
    this.#state = state;
    // The runtime answers and notes the time without waking the object.
    state.setWebSocketAutoResponse(new WebSocketRequestResponsePair(PUSH.ping, PUSH.pong));
  }

  async fetch(request: Request): Promise<Response> {
    if (request.method === 'GET') return this.#hold(JSON.parse(request.headers.get('poll') ?? ''));
    const command = (await request.json()) as ShardCommand;
    if ('list' in command) return Response.json(this.#list(command.list, command.heardSince));
    for (const socket of this.#socketsOf(command.release)) {
      socket.send(PUSH.wake);
      socket.close(NORMAL_CLOSURE);
    }
    return Response.json([]);
  }

  /** An agent sends only pings, which the runtime answers, so any other message ends the socket. */
  webSocketMessage(socket: Socket): void {
    socket.close(NORMAL_CLOSURE);
  }

  webSocketClose(socket: Socket): void {
    socket.close(NORMAL_CLOSURE);
  }

  #socketsOf(clusters: readonly string[] | 'all'): Socket[] {
    const tags = clusters === 'all' ? [undefined] : [...new Set(clusters)];
    return tags.flatMap((tag) => this.#state.getWebSockets(tag)).filter(({ readyState }) => readyState === OPEN);
  }

  #heardAt(socket: Socket): number {
    return this.#state.getWebSocketAutoResponseTimestamp(socket)?.getTime() ?? socket.deserializeAttachment().openedAt;
  }

  #hold(poll: SocketPoll): Response {
    const others = this.#socketsOf([poll.cluster]).sort((a, b) => this.#heardAt(b) - this.#heardAt(a));
    for (const socket of others.slice(SOCKETS_PER_CLUSTER - 1)) socket.close(NORMAL_CLOSURE);
    const { 0: webSocket, 1: socket } = new WebSocketPair();
    this.#state.acceptWebSocket(socket, [poll.cluster]);
    socket.serializeAttachment({ poll, openedAt: Date.now() });
    return new Response(null, { status: 101, webSocket } as ResponseInit);
  }

  #list(clusters: readonly string[] | 'all', heardSince: number): SocketPoll[] {
    const polls: SocketPoll[] = [];
    for (const socket of this.#socketsOf(clusters)) {
      if (this.#heardAt(socket) >= heardSince) polls.push(socket.deserializeAttachment().poll);
      else socket.close(NORMAL_CLOSURE);
    }
    return polls;
  }
}
