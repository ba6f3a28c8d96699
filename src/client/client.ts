import type { ClusterDocument } from '../domain/document.ts';
import type { JsonObject } from '../domain/json.ts';
import type { StatusReport } from '../domain/protocol.ts';
import type * as Api from '../domain/resources.ts';
import type { Verdict } from '../domain/verdict.ts';
import { type Call, type ClientOptions, Connection, type Path } from './connection.ts';
import { Listing } from './listing.ts';
import type * as Ask from './requests.ts';

const under =
  (collection: string) =>
  (...steps: Path): Path => ['v1', collection, ...steps];
const clusters = under('clusters');
const profiles = under('profiles');
const rollouts = under('rollouts');
const pools = under('pools');
const tokens = under('tokens');

function write({ ifRevision, ...query }: Ask.WriteOptions = {}, body?: unknown): Call {
  if (ifRevision === undefined) return { query, body };
  return { query, body, headers: ifRevision === 0 ? { 'if-none-match': '*' } : { 'if-match': `"${ifRevision}"` } };
}

/** One method for each operation of the hub's OpenAPI document, under its `operationId`. A failure throws HubError. */
export class FleetconfClient {
  readonly #hub: Connection;

  constructor(options: ClientOptions) {
    this.#hub = new Connection(options);
  }

  validate(cluster: ClusterDocument, previous?: ClusterDocument): Promise<Verdict> {
    return this.#hub.json('POST', ['v1', 'validate'], { body: { cluster, previous } });
  }

  importCluster(files: { name?: string; text: string }[], query?: { release?: string }): Promise<Ask.ImportedDocument> {
    return this.#hub.json('POST', ['v1', 'import'], { query, body: { files } });
  }

  listClusters(filter?: Ask.ClusterFilter): Listing<Api.Cluster> {
    return this.#list(clusters(), filter);
  }

  getCluster(name: string): Promise<Api.Cluster> {
    return this.#hub.json('GET', clusters(name));
  }

  putCluster(name: string, document: ClusterDocument, options?: Ask.ClusterWriteOptions): Promise<Api.WrittenCluster> {
    return this.#hub.json('PUT', clusters(name), write(options, document));
  }

  /** A JSON merge patch: objects merge, lists replace, and a null removes a field. */
  patchCluster(name: string, patch: JsonObject, options?: Ask.ClusterWriteOptions): Promise<Api.WrittenCluster> {
    return this.#hub.json('PATCH', clusters(name), write(options, patch));
  }

  /** Only a dry run has an outcome. */
  async deleteCluster(name: string, options?: Ask.WriteOptions): Promise<Api.WriteOutcome | undefined> {
    const answer = await this.#hub.send('DELETE', clusters(name), write(options));
    return options?.dryRun ? this.#hub.parse(answer) : undefined;
  }

  getEffectiveDocument(name: string): Promise<Api.EffectiveDocument> {
    return this.#hub.json('GET', clusters(name, 'effective'));
  }

  adoptCluster(name: string, options?: Ask.WriteOptions): Promise<Api.AdoptedCluster> {
    return this.#hub.json('POST', clusters(name, 'adopt'), write(options));
  }

  /** Newest first. */
  listRevisions(name: string, paging?: Ask.Paging): Listing<Api.RevisionSummary> {
    return this.#list(clusters(name, 'revisions'), paging);
  }

  getRevision(name: string, revision: number): Promise<Api.Revision> {
    return this.#hub.json('GET', clusters(name, 'revisions', revision));
  }

  /** `from` is by default the one before. */
  diffRevisions(name: string, revision: number, query?: { from?: number }): Promise<Api.RevisionDiff> {
    return this.#hub.json('GET', clusters(name, 'revisions', revision, 'diff'), { query });
  }

  rollBackCluster(name: string, revision: number, options?: Ask.ClusterWriteOptions): Promise<Api.WrittenCluster> {
    return this.#hub.json('POST', clusters(name, 'rollback'), write(options, { revision }));
  }

  async getBundle(name: string, { etag, wait }: Ask.Poll = {}): Promise<Ask.PollResult> {
    const call = { query: { wait }, headers: etag ? { 'if-none-match': etag } : undefined };
    const answer = await this.#hub.send('GET', clusters(name, 'bundle'), call);
    const { status, headers } = answer.response;
    return {
      bundle: status === 304 ? undefined : this.#hub.parse(answer),
      etag: headers.get('etag') ?? '',
      retryAfterSeconds: Number(headers.get('retry-after')) || undefined,
    };
  }

  async getCloudConf(name: string): Promise<string> {
    return (await this.#hub.send('GET', clusters(name, 'cloud.conf'))).text;
  }

  getStatus(name: string): Promise<Api.ClusterStatus> {
    return this.#hub.json('GET', clusters(name, 'status'));
  }

  async putStatus(name: string, report: StatusReport): Promise<void> {
    await this.#hub.send('PUT', clusters(name, 'status'), { body: report });
  }

  createAgentToken(name: string, options: Ask.TokenOptions = {}): Promise<Api.IssuedToken> {
    return this.#hub.json('POST', clusters(name, 'tokens'), { body: options });
  }

  /** YAML for `oc apply -f -`, with a one-time enrolment token. */
  async createAgentManifest(name: string, options: Ask.AgentManifestRequest = {}): Promise<string> {
    return (await this.#hub.send('POST', clusters(name, 'agent-manifest'), { body: options })).text;
  }

  /** This client's own token ends at once, and the one with that SHA-256 hash takes its place. */
  async exchangeCredential(name: string, tokenHash: string): Promise<void> {
    await this.#hub.send('POST', clusters(name, 'credential'), { body: { tokenHash } });
  }

  listProfiles(paging?: Ask.Paging): Listing<Api.Profile> {
    return this.#list(profiles(), paging);
  }

  getProfile(name: string): Promise<Api.Profile> {
    return this.#hub.json('GET', profiles(name));
  }

  putProfile(name: string, spec: Ask.ProfileRequest, options?: Ask.ProfileWriteOptions): Promise<Api.WrittenProfile> {
    return this.#hub.json('PUT', profiles(name), write(options, spec));
  }

  deleteProfile(name: string, options?: Ask.WriteOptions): Promise<Api.DeletedProfile> {
    return this.#hub.json('DELETE', profiles(name), write(options));
  }

  /** Newest first. */
  listRollouts(filter?: Ask.RolloutFilter): Listing<Api.Rollout> {
    return this.#list(rollouts(), filter);
  }

  getRollout(id: string): Promise<Api.Rollout> {
    return this.#hub.json('GET', rollouts(id));
  }

  listRolloutMembers(id: string, filter?: Ask.MemberFilter): Listing<Api.RolloutMember> {
    return this.#list(rollouts(id, 'clusters'), filter);
  }

  pauseRollout(id: string): Promise<Api.Rollout> {
    return this.#hub.json('POST', rollouts(id, 'pause'));
  }

  resumeRollout(id: string, query?: { skipFailed?: boolean }): Promise<Api.Rollout> {
    return this.#hub.json('POST', rollouts(id, 'resume'), { query });
  }

  abortRollout(id: string, query?: { rollback?: boolean }): Promise<Api.Rollout> {
    return this.#hub.json('POST', rollouts(id, 'abort'), { query });
  }

  listPools(paging?: Ask.Paging): Listing<Api.Pool> {
    return this.#list(pools(), paging);
  }

  getPool(name: string): Promise<Api.Pool> {
    return this.#hub.json('GET', pools(name));
  }

  putPool(name: string, spec: Api.PoolSpec, query?: Ask.DryRun): Promise<Api.Pool> {
    return this.#hub.json('PUT', pools(name), { query, body: spec });
  }

  async deletePool(name: string, query?: Ask.DryRun): Promise<void> {
    await this.#hub.send('DELETE', pools(name), { query });
  }

  /** Asking again for the same cluster and purpose gives the same block. */
  allocate(pool: string, request: Ask.AllocationRequest): Promise<Api.Allocation> {
    return this.#hub.json('POST', pools(pool, 'allocations'), { body: request });
  }

  async releaseAllocation(pool: string, cluster: string, purpose: string): Promise<void> {
    await this.#hub.send('DELETE', pools(pool, 'allocations', cluster, purpose));
  }

  listAddresses(filter?: Ask.AddressFilter): Listing<Api.AddressClaim> {
    return this.#list(['v1', 'addresses'], filter);
  }

  getFleetSummary(query?: { selector?: string }): Promise<Api.FleetSummary> {
    return this.#hub.json('GET', ['v1', 'fleet'], { query });
  }

  /** To follow the feed, call `page` again and again with the last page's `cursor`. */
  listAudit(filter?: Ask.AuditFilter): Listing<Api.AuditEvent, Api.AuditPage> {
    return this.#list(['v1', 'audit'], filter);
  }

  listTokens(filter?: Ask.Paging & { cluster?: string }): Listing<Api.Token> {
    return this.#list(tokens(), filter);
  }

  createToken(request: Ask.TokenRequest): Promise<Api.IssuedToken> {
    return this.#hub.json('POST', tokens(), { body: request });
  }

  async revokeToken(id: string): Promise<void> {
    await this.#hub.send('DELETE', tokens(id));
  }

  /** In Prometheus' text format. */
  async getMetrics(): Promise<string> {
    return (await this.#hub.send('GET', ['metrics'])).text;
  }

  getHealth(): Promise<{ status: 'ok' }> {
    return this.#hub.json('GET', ['healthz']);
  }

  getReadiness(): Promise<{ status: 'ok' }> {
    return this.#hub.json('GET', ['readyz']);
  }

  #list<Item, Reply extends Api.Page<Item>>(path: Path, filter?: Ask.Paging): Listing<Item, Reply> {
    const limit = filter?.limit ?? 500;
    return new Listing((cursor) => this.#hub.json('GET', path, { query: { ...filter, limit, cursor } }));
  }
}
