import { type IncomingHttpHeaders, type IncomingMessage, request as plainRequest } from 'node:http';
import { type RequestOptions, request as tlsRequest } from 'node:https';
import type { Duplex } from 'node:stream';

export interface HttpCall extends RequestOptions {
  /** The limit for the whole exchange, the body included. */
  timeoutMs: number;
  body?: unknown;
}

export interface HttpReply {
  status: number;
  headers: IncomingHttpHeaders;
  /** Undefined unless it is JSON. */
  body: unknown;
  /** Set where the server agreed to a WebSocket upgrade. The caller must close it. */
  socket?: Duplex;
}

/** The server answered with an unexpected status. */
export class StatusError extends Error {
  readonly reply: HttpReply;

  constructor(message: string, reply: HttpReply) {
    super(message);
    this.reply = reply;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is StatusError {
  return error instanceof StatusError && statuses.includes(error.reply.status);
}

/** Built on node:http, since `fetch` would double the memory of an idle agent. Redirects are not followed. */
export function open(url: string, call: HttpCall): Promise<IncomingMessage> {
  const { timeoutMs, body, ...options } = call;
  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    const request = (/^https:/i.test(url) ? tlsRequest : plainRequest)(url, options, (incoming) => {
      response = incoming;
      resolve(incoming.setEncoding('utf8'));
    });
    const timer = setTimeout(() => {
      const error = new Error(`no answer within ${timeoutMs / 1000} s`);
      (response ?? request).destroy(error);
      // A request that still waits for a proxy's tunnel has no socket through which to fail.
      reject(error);
    }, timeoutMs).unref();
    request.on('close', () => clearTimeout(timer));
    if ('upgrade' in (options.headers ?? {})) {
      request.on('upgrade', (incoming, socket, head) => {
        // A failure shows as the socket's close.
        socket.on('error', () => undefined).unshift(head);
        resolve(incoming);
      });
    }
    // A proxy's refusal would otherwise pass for the server's own.
    request.on('proxyConnect', ({ statusCode }) => {
      if (statusCode !== 200) reject(new Error(`the proxy answered ${statusCode}`));
    });
    request.on('error', (error: NodeJS.ErrnoException) => {
      // The server closed an idle connection just as it was used again.
      if (!response && request.reusedSocket && error.code === 'ECONNRESET') resolve(open(url, call));
      else reject(error.message ? error : new Error(error.code));
    });
    const text = body === undefined ? undefined : JSON.stringify(body);
    // Node gives a DELETE no length by itself, and the server would then ignore its options, even that of a dry run.
    if (text) request.setHeader('content-length', Buffer.byteLength(text));
    request.end(text);
  });
}

export async function readReply(response: IncomingMessage): Promise<HttpReply> {
  const { statusCode: status = 0, headers, socket } = response;
  if (status === 101) return { status, headers, body: undefined, socket };
  let text = '';
  for await (const chunk of response) text += chunk;
  const isJson = text !== '' && headers['content-type']?.includes('json');
  try {
    return { status, headers, body: isJson ? JSON.parse(text) : undefined };
  } catch {
    // The parser's own message quotes the text, which may be a Secret's.
    throw new Error('the answer is not valid JSON');
  }
}
