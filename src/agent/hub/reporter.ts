// Sends the agent's reports to the hub, and with them the API server's schemas.
import { RECEIPT_HEADER, type StatusReport } from '../../contract/protocol.ts';
import { sameJson } from '../../domain/json/value.ts';
import { FailureLog, log, messageOf } from '../diagnostics.ts';
import { hasStatus } from '../http.ts';
import type { KubeClient } from '../kube/client.ts';
import { type KindsInUse, type PublishedSchemas, SchemaReader } from '../kube/schemas.ts';
import { Alarm, Backoff, retryDelayMs, sleep } from '../timing.ts';
import type { Credentials } from './credentials.ts';

/** Tells the hub of the API server's schemas: their digest when it changes, and themselves only if the hub lacks them. */
export class SchemaSender {
  readonly #reader: SchemaReader;
  readonly #credentials: Credentials;
  /** The digest that the hub has, or has refused. */
  #settled: string | undefined;

  constructor(kube: KubeClient, credentials: Credentials, kindsInUse: KindsInUse) {
    this.#reader = new SchemaReader(kube, kindsInUse);
    this.#credentials = credentials;
  }

  /** The hub may have lost the schemas, so the next report offers them again. */
  resend(): void {
    this.#settled = undefined;
  }

  /**
   * Sends the schemas if need be, and adds their digest to the report. It never fails, since the report matters more.
   */
  async addTo(report: StatusReport): Promise<StatusReport> {
    const schemas = report.observed && (await this.#reader.read());
    if (!schemas) return report;
    if (schemas.digest !== this.#settled) await this.#send(schemas);
    return { ...report, observed: { ...report.observed, schemaDigest: schemas.digest } };
  }

  async #send(schemas: PublishedSchemas): Promise<void> {
    const put = (body: unknown): Promise<unknown> => this.#credentials.call({ method: 'PUT', path: 'schemas', body });
    try {
      await put({ digest: schemas.digest }).catch((error: unknown) => {
        if (!hasStatus(error, 409)) throw error;
        return put(schemas);
      });
    } catch (error) {
      // Unless the hub refuses them, the next report tries again.
      if (!hasStatus(error, 400, 413, 422)) return;
      log('warn', `The hub goes by its built-in schemas: ${messageOf(error)}`);
    }
    this.#settled = schemas.digest;
  }
}

const RETRY_CAP_MS = 30_000;

/**
 * Sends the newest report if it differs from the last, or if the hub asks for it. It runs apart from the passes, so
 * that a slow hub never delays one.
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
    const failures = new FailureLog();
    while (!this.#stop.aborted) {
      try {
        await this.#send();
        failures.clear();
        backoff.reset();
        await this.#alarm.wait();
      } catch (error) {
        if (!this.#stop.aborted) failures.warn(`Could not report: ${messageOf(error)}`);
        this.resend();
        await sleep(retryDelayMs(error, backoff), this.#stop);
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
