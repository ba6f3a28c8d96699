// Sends the client's requests: builds the URL, adds the token, waits out a rate limit and turns failures into errors.

import { BREAK_GLASS_HEADER } from '../contract/constants.ts';
import type { Problem } from '../contract/index.ts';
import { isObject } from '../domain/json/value.ts';
import { retryAfterSeconds } from '../domain/text/retry-after.ts';

/** A request that the hub refused, or that never got an answer from a hub. */
export class HubError extends Error {
  override readonly name = 'HubError';
  /** Undefined where the hub itself did not answer. */
  readonly problem: Problem | undefined;

  constructor(message: string, problem?: Problem, options?: { cause: unknown }) {
    super(message, options);
    this.problem = problem;
  }
}

export interface ClientOptions {
  /** The hub's address. A path in it is kept, for a hub behind a proxy. */
  url: string;
  /** A function is called before each request, for a token that expires. Null sends none. */
  token: string | (() => Promise<string>) | null;
  /** The time limit of each request. Default: five minutes, since one profile can touch every cluster. */
  timeoutMs?: number;
  /** An admin's reason for passing approvals and freezes. Each write of this client is audited with it. */
  breakGlass?: string;
  fetch?: typeof fetch;
}

export interface RequestParts {
  query?: object;
  body?: unknown;
  headers?: Record<string, string>;
}

interface Answer {
  response: Response;
  text: string;
}

const MAX_RETRIES = 8;
const MAX_RETRY_SECONDS = 60;

/** Requests to one hub. Each throws HubError unless it succeeds. */
export class Connection {
  readonly #base: string;
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    // The URL and the token are checked here, because fetch would quote them in its own errors.
    const url = URL.canParse(options.url) ? new URL(options.url) : undefined;
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
      throw new TypeError("The hub's URL must start with http:// or https://, and hold no user or password");
    }
    if (typeof options.token === 'string') bearer(options.token);
    this.#base = url.origin + url.pathname.replace(/\/$/, '');
    this.#options = { ...options };
  }

  async send(method: string, path: string, { query = {}, ...parts }: RequestParts): Promise<Answer> {
    const url = new URL(this.#base + path);
    for (const [key, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(key, String(value));
    for (let retries = 0; ; retries++) {
      const { response, text } = await this.#sendOnce(method, url, parts);
      if (response.ok || response.status === 304) return { response, text };
      // A request that was rate-limited did nothing, so even a write is safe to send again.
      const seconds = retryAfterSeconds(response.headers.get('retry-after'), Date.now()) ?? 1;
      if (response.status !== 429 || retries === MAX_RETRIES || seconds > MAX_RETRY_SECONDS) {
        throw this.#refusal(response, text);
      }
      await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    }
  }

  parse<Reply>({ text }: Answer): Reply {
    const reply = objectIn(text);
    if (!reply) throw new HubError(`${this.#base} did not answer in JSON; is that a fleetconf hub?`);
    return reply as Reply;
  }

  async #sendOnce(method: string, url: URL, { body, headers }: RequestParts): Promise<Answer> {
    const { token, timeoutMs = 300_000, fetch: send = fetch, breakGlass } = this.#options;
    const authorization = token !== null && {
      authorization: bearer(typeof token === 'string' ? token : await token()),
    };
    const glass = breakGlass !== undefined && { [BREAK_GLASS_HEADER]: encodeURIComponent(breakGlass) };
    const json = body !== undefined && { 'content-type': 'application/json' };
    try {
      const response = await send(url, {
        method,
        headers: { ...authorization, ...json, ...glass, ...headers },
        body: JSON.stringify(body),
        // Following a redirect would turn a POST into a GET.
        redirect: 'manual',
        signal: AbortSignal.timeout(timeoutMs),
      });
      // Unlike `response.text()`, this keeps the byte-order mark of a cloud.conf.
      return { response, text: new TextDecoder('utf-8', { ignoreBOM: true }).decode(await response.arrayBuffer()) };
    } catch (cause) {
      throw new HubError(`No answer from the hub at ${this.#base}: ${innermostMessage(cause)}`, undefined, { cause });
    }
  }

  #refusal(response: Response, text: string): HubError {
    const problem = objectIn(text) as Problem | undefined;
    if (typeof problem?.code === 'string' && typeof problem.detail === 'string') {
      return new HubError(problem.detail, problem);
    }
    const location = response.headers.get('location')?.split('?')[0];
    const answer = location ? `a redirect to ${location}` : `HTTP ${response.status}`;
    return new HubError(`${this.#base} answered with ${answer}, and not as a fleetconf hub does`);
  }
}

function bearer(token: string): string {
  if (!/^[ -~]+$/.test(token.trim())) throw new TypeError('The token must be one line of printable ASCII');
  return `Bearer ${token.trim()}`;
}

function objectIn(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** fetch says only "fetch failed", and keeps the reason in `cause`. */
function innermostMessage(error: unknown): string {
  const inner: unknown = error instanceof AggregateError ? error.errors[0] : (error as Error).cause;
  return inner ? innermostMessage(inner) : ((error as Error).message ?? String(error)).trim();
}
