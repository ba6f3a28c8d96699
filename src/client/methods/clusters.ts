import type * as Api from '../../contract/index.ts';
import type { JsonObject } from '../../domain/json/value.ts';
import type { Listing } from '../listing.ts';
import { type CommandOptions, Methods, type WriteOptions, write } from './methods.ts';

export interface ClusterWriteOptions extends WriteOptions, Api.QueryOf<typeof Api.clusterWriteQuery> {}
export interface AdoptOptions extends WriteOptions, Api.QueryOf<typeof Api.adoptQuery> {}
export interface RollbackOptions extends WriteOptions, Api.QueryOf<typeof Api.rollbackQuery> {}

export class ClusterMethods extends Methods {
  listClusters(filter?: Api.ClusterFilter): Listing<Api.Cluster> {
    return this.hub.list(['v1', 'clusters'], filter);
  }

  getCluster(name: string): Promise<Api.Cluster> {
    return this.hub.json('GET', ['v1', 'clusters', name]);
  }

  putCluster(name: string, document: Api.ClusterDocument, options?: ClusterWriteOptions): Promise<Api.WrittenCluster> {
    return this.hub.json('PUT', ['v1', 'clusters', name], write(options, document));
  }

  /** A JSON merge patch: objects merge, lists replace, and a null removes a field. */
  patchCluster(name: string, patch: JsonObject, options?: ClusterWriteOptions): Promise<Api.WrittenCluster> {
    return this.hub.json('PATCH', ['v1', 'clusters', name], write(options, patch));
  }

  /** Only a dry run has an outcome. */
  async deleteCluster(name: string, options?: WriteOptions): Promise<Api.WriteOutcome | undefined> {
    const answer = await this.hub.send('DELETE', ['v1', 'clusters', name], write(options));
    return options?.dryRun ? this.hub.parse(answer) : undefined;
  }

  getEffectiveDocument(name: string): Promise<Api.EffectiveDocument> {
    return this.hub.json('GET', ['v1', 'clusters', name, 'effective']);
  }

  listClusterObjects(name: string): Promise<Api.ClusterObjects> {
    return this.hub.json('GET', ['v1', 'clusters', name, 'objects']);
  }

  getClusterHosts(name: string): Promise<Api.ClusterHosts> {
    return this.hub.json('GET', ['v1', 'clusters', name, 'hosts']);
  }

  /** With `drift`, it takes only what was changed by hand, and the reply has that as a `patch`. */
  adoptCluster(name: string, options?: AdoptOptions): Promise<Api.AdoptedCluster> {
    return this.hub.json('POST', ['v1', 'clusters', name, 'adopt'], write(options));
  }

  /** Newest first. */
  listRevisions(name: string, paging?: Api.Paging): Listing<Api.RevisionSummary> {
    return this.hub.list(['v1', 'clusters', name, 'revisions'], paging);
  }

  getRevision(name: string, revision: number): Promise<Api.Revision> {
    return this.hub.json('GET', ['v1', 'clusters', name, 'revisions', revision]);
  }

  /** `from` is by default the one before. */
  diffRevisions(name: string, revision: number, query?: { from?: number }): Promise<Api.RevisionDiff> {
    return this.hub.json('GET', ['v1', 'clusters', name, 'revisions', revision, 'diff'], { query });
  }

  /** Without `revision`, it undoes the last change of the cluster's own document. */
  rollBackCluster(name: string, revision?: number, options?: RollbackOptions): Promise<Api.RolledBackCluster> {
    return this.hub.json('POST', ['v1', 'clusters', name, 'rollback'], write(options, { revision }));
  }

  holdCluster(name: string, request: { reason: string }): Promise<Api.Cluster> {
    return this.hub.json('PUT', ['v1', 'clusters', name, 'hold'], { body: request });
  }

  unholdCluster(name: string, query?: CommandOptions): Promise<Api.Cluster> {
    return this.hub.json('DELETE', ['v1', 'clusters', name, 'hold'], { query });
  }

  continueProcedure(name: string, query?: CommandOptions): Promise<Api.Cluster> {
    return this.hub.json('POST', ['v1', 'clusters', name, 'procedure', 'continue'], { query });
  }

  acceptFailure(name: string): Promise<Api.Cluster> {
    return this.hub.json('POST', ['v1', 'clusters', name, 'accept-failure']);
  }
}
