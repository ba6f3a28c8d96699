import { RECEIPT_HEADER, type StatusReport } from '../../contract/protocol.ts';
import { sameJson } from '../../domain/json/value.ts';
import { log, messageOf } from '../log.ts';
import { Alarm, Backoff, pause, retryDelayMs } from '../timing.ts';
import type { Credentials } from './credentials.ts';
import type { SchemaSender } from './schemas.ts';

const RETRY_CAP_MS = 30_000;

/**
 * Sends the newest report when it is news, and never repeats one unasked. It runs apart from the passes, so that a slow
 * hub never delays one.
 */
export class Reporter {
  readonly #credentials: Credentials;
  readonly #schemas: SchemaSender;
  readonly #stop: AbortSignal;
  readonly #alarm: Alarm;
  #newest: StatusReport | undefined;
  /** What the hub is known to hold. Replaced whole by `resend`, so that a report under way cannot undo that. */
  #known: { report?: StatusReport; receipt?: string } = {};

  constructor(credentials: Credentials, schemas: SchemaSender, stop: AbortSignal) {
    this.#schemas = schemas;
    this.#credentials = credentials;
    this.#stop = stop;
    this.#alarm = new Alarm(stop);
  }

  get receipt(): string | undefined {
    return this.#known.receipt;
  }

  submit(report: StatusReport): void {
    this.#newest = report;
    this.#alarm.ring();
  }

  /** The hub may have lost what it was told, so the report of the next pass goes out whole. */
  resend(): void {
    this.#known = {};
    this.#schemas.resend();
  }

  async run(): Promise<void> {
    const backoff = new Backoff(RETRY_CAP_MS);
    let failure: string | undefined;
    while (!this.#stop.aborted) {
      try {
        await this.#send();
        failure = undefined;
        backoff.reset();
        await this.#alarm.wait();
      } catch (error) {
        if (!this.#stop.aborted && messageOf(error) !== failure) log('warn', `Could not report: ${messageOf(error)}`);
        failure = messageOf(error);
        this.resend();
        await pause(retryDelayMs(error, backoff), this.#stop);
      }
    }
  }

  async #send(): Promise<void> {
    const known = this.#known;
    const report = this.#newest && (await this.#schemas.addTo(this.#newest));
    if (!report || sameJson(report, known.report)) return;
    const observed = sameJson(report.observed, known.report?.observed) ? undefined : report.observed;
    const call = { method: 'PUT', path: 'status', body: { ...report, observed }, receipt: known.receipt } as const;
    // A poll may find this report stored before its reply arrives, and must not take that for a lost one.
    known.receipt = undefined;
    const { headers } = await this.#credentials.call(call);
    known.receipt = headers[RECEIPT_HEADER]?.toString();
    known.report = report;
  }
}
