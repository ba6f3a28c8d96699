import type { StatusReport } from '../../contract/protocol.ts';
import { hasStatus } from '../http.ts';
import type { KubeClient } from '../kube/client.ts';
import { type KindsInUse, type PublishedSchemas, SchemaReader } from '../kube/schemas.ts';
import { log, messageOf } from '../log.ts';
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

  /** The hub may have lost them. */
  resend(): void {
    this.#settled = undefined;
  }

  /** The report with the schemas' digest. It never fails, since the report matters more. */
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
