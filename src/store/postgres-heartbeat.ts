import postgres from 'postgres';

const BEAT_MS = 1000;
/** Counted in beats and not by the clock, so that a busy or suspended hub does not blame the database. */
const SILENT_AFTER_BEATS = 5;

interface Subscriber {
  /** Undefined behind a pooler in transaction mode, which passes on no notifications. */
  channel: string | undefined;
  onPayload(payload: string): void;
  /** Notifications may have been missed. */
  onGap(): void;
  /** The database has not answered for five beats. */
  onSilence(): void;
}

/**
 * One connection that listens for notifications and pings the database each second. A frozen server, a cut cable or a
 * failover closes no socket, and TCP takes many minutes to notice.
 */
export class Heartbeat {
  readonly #url: string;
  readonly #options: postgres.Options<never>;
  readonly #subscriber: Subscriber;
  readonly #timer = setInterval(() => this.#tick(), BEAT_MS);
  #client: postgres.Sql;
  #pinging = false;
  #listening = false;
  #unanswered = 0;

  constructor(url: string, options: postgres.Options<never>, subscriber: Subscriber) {
    this.#url = url;
    this.#options = options;
    this.#subscriber = subscriber;
    this.#client = this.#connect();
    this.#ping();
  }

  get isSilent(): boolean {
    return this.#unanswered >= SILENT_AFTER_BEATS;
  }

  close(): Promise<void> {
    clearInterval(this.#timer);
    return this.#client.end({ timeout: 0 });
  }

  #connect(): postgres.Sql {
    const hooks = {
      onnotify: (_channel: string, payload: string) => this.#subscriber.onPayload(payload),
      onclose: () => {
        if (this.#listening) this.#subscriber.onGap();
        this.#listening = false;
      },
    };
    return postgres(this.#url, { ...this.#options, ...hooks, max: 1, max_lifetime: null, backoff: () => 0.2 });
  }

  #tick(): void {
    if (++this.#unanswered % SILENT_AFTER_BEATS === 0) {
      this.#subscriber.onSilence();
      this.#client.end({ timeout: 0 });
      this.#client = this.#connect();
    }
    if (!this.#pinging) this.#ping();
  }

  async #ping(): Promise<void> {
    const client = this.#client;
    const { channel } = this.#subscriber;
    this.#pinging = true;
    try {
      await (this.#listening || !channel ? client`select 1` : client`listen ${client(channel)}`);
      this.#unanswered = 0;
      if (!this.#listening) this.#subscriber.onGap();
      this.#listening = true;
    } catch (error) {
      // An error counts as an answer, since other statements then fail quickly too, or work on their open connections.
      if (client === this.#client && (error as { code?: string }).code !== 'CONNECT_TIMEOUT') this.#unanswered = 0;
    }
    this.#pinging = false;
  }
}
