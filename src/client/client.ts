import type * as Api from '../contract/index.ts';
import { type ClientOptions, Connection } from './connection.ts';
import { ALL_OPERATIONS, callOperation, filledPath, type Methods, type RevisionOption } from './methods.ts';

export interface WriteOptions extends Api.WriteQuery, RevisionOption {}
export interface ClusterWriteOptions extends WriteOptions, Api.QueryOf<typeof Api.clusterWriteQuery> {}
export interface AdoptOptions extends WriteOptions, Api.QueryOf<typeof Api.adoptQuery> {}
export interface RollbackOptions extends WriteOptions, Api.QueryOf<typeof Api.rollbackQuery> {}
export interface ProfileWriteOptions extends WriteOptions, Api.QueryOf<typeof Api.profileWriteQuery> {}
export type CommandOptions = Api.QueryOf<typeof Api.commandQuery>;

export interface Poll {
  /** The ETag of the bundle that the caller has. */
  etag?: string;
  /** Seconds to hold an unchanged poll. */
  wait?: number;
}

export interface PollResult {
  /** Undefined if the bundle is unchanged. */
  bundle?: Api.Bundle;
  etag: string;
  /** When to come back, if the hub could not hold the poll. */
  retryAfterSeconds?: number;
}

/** These methods are written out below, since they take a body's fields as arguments or read the reply's headers. */
type WrittenOut =
  | 'validate'
  | 'importCluster'
  | 'rollBackCluster'
  | 'rollBackProfile'
  | 'createPlanPart'
  | 'exchangeCredential'
  | 'getBundle';

/** A base class that only gives the other methods their types. */
const WithMethods = class {} as new () => Omit<Methods, WrittenOut>;

/** One method for each operation of the hub's OpenAPI document, under its `operationId`. A failure throws HubError. */
export class FleetconfClient extends WithMethods {
  protected readonly hub: Connection;

  constructor(options: ClientOptions) {
    super();
    this.hub = new Connection(options);
  }

  static {
    for (const [id, operation] of Object.entries(ALL_OPERATIONS)) {
      if (id in FleetconfClient.prototype) continue;
      function method(this: FleetconfClient, ...args: unknown[]): unknown {
        return callOperation(this.hub, operation, args);
      }
      Object.defineProperty(FleetconfClient.prototype, id, { value: method, writable: true, configurable: true });
    }
  }

  validate(cluster: Api.ClusterDocument, previous?: Api.ClusterDocument): Promise<Api.Verdict> {
    return call(this.hub, 'validate', { cluster, previous });
  }

  importCluster(
    files: Api.ImportRequest['files'],
    query?: Api.QueryOf<typeof Api.importQuery>,
  ): Promise<Api.ImportedDocument> {
    return call(this.hub, 'importCluster', { files }, query);
  }

  /** Without `revision`, it undoes the last change of the cluster's own document. */
  rollBackCluster(name: string, revision?: number, options?: RollbackOptions): Promise<Api.RolledBackCluster> {
    return call(this.hub, 'rollBackCluster', name, { revision }, options);
  }

  /** Without `revision`, it undoes all of the profile's newest rollout, unless that is an undo itself. */
  rollBackProfile(name: string, revision?: number, options?: WriteOptions): Promise<Api.RolledBackProfile> {
    return call(this.hub, 'rollBackProfile', name, { revision }, options);
  }

  /** Sends documents ahead, for a plan that is over the body limit. */
  createPlanPart(documents: Api.PlanDocument[]): Promise<Api.PlanPart> {
    return call(this.hub, 'createPlanPart', { documents });
  }

  /** This client's own token ends at once, and the token with that SHA-256 hash takes its place. */
  exchangeCredential(name: string, tokenHash: string): Promise<void> {
    return call(this.hub, 'exchangeCredential', name, { tokenHash });
  }

  async getBundle(name: string, { etag, wait }: Poll = {}): Promise<PollResult> {
    const operation = ALL_OPERATIONS.getBundle;
    const parts = { query: { wait }, headers: etag ? { 'if-none-match': etag } : undefined };
    const answer = await this.hub.send(operation.method, filledPath(operation, [name]), parts);
    const { status, headers } = answer.response;
    return {
      bundle: status === 304 ? undefined : this.hub.parse(answer),
      etag: headers.get('etag') ?? '',
      retryAfterSeconds: Number(headers.get('retry-after')) || undefined,
    };
  }
}

function call<Id extends WrittenOut>(
  hub: Connection,
  id: Id,
  ...args: Parameters<Methods[Id]>
): ReturnType<Methods[Id]> {
  return callOperation(hub, ALL_OPERATIONS[id], args) as ReturnType<Methods[Id]>;
}
