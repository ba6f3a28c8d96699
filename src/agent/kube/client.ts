import type { IncomingMessage } from 'node:http';
import { Agent } from 'node:https';
import { createSecureContext } from 'node:tls';
import type { KubeObject } from '../../domain/cluster/document.ts';
import { groupOf } from '../../domain/cluster/object-list.ts';
import { emptyObject, type Ref } from '../../domain/cluster/refs.ts';
import { objectsAt, omit, textAt, valueAt } from '../../domain/json/value.ts';
import { type Apis, servedKind } from '../../domain/kinds/api-schemas.ts';
import { type HttpCall, type HttpReply, hasStatus, open, readReply, StatusError } from '../http.ts';
import type { KubeConnection } from './connection.ts';

export const FIELD_MANAGER = 'fleetconf';

/** Above the 10 s that an admission webhook gets by default, so that its own error is the one reported. */
const TIMEOUT_MS = 20_000;
const PAGE_SIZE = 50;

interface ApplyOptions {
  dryRun?: boolean;
  subresource?: 'status';
  manager?: string;
  /** The object's namespace must exist already. Otherwise a missing one is created. */
  needsNamespace?: boolean;
}

export type ResourceRule = Partial<Record<'verbs' | 'apiGroups' | 'resources' | 'resourceNames', string[]>>;

const METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1';

/** One request lists every kind. Kubernetes 1.29, in OpenShift 4.16, has only the beta, which has the same form. */
const DISCOVERY_MEDIA_TYPES = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .join();

/** The kinds in the answer to `/api` or `/apis`. */
function apisIn(discovery: unknown): Apis {
  const apis: Apis = {};
  for (const group of objectsAt(discovery, 'items')) {
    for (const version of objectsAt(group, 'versions')) {
      const kinds = objectsAt(version, 'resources').flatMap(({ responseKind, resource, scope }) => {
        const kind = textAt(responseKind, 'kind');
        return kind ? [[kind, { resource, ...(scope === 'Namespaced' && { namespaced: true }) }]] : [];
      });
      const apiVersion = [textAt(group, 'metadata', 'name'), version.version].filter(Boolean).join('/');
      // Where two resources answer with one kind, the first is the one that stores it.
      apis[apiVersion] = Object.fromEntries(kinds.reverse());
    }
  }
  return apis;
}

function refusal(reply: HttpReply): StatusError {
  return new StatusError(String(valueAt(reply.body, ['message']) ?? `HTTP ${reply.status}`), reply);
}

/** A handler for `catch` that gives undefined for this status, and throws any other failure again. */
function ignoring(status: number): (error: unknown) => undefined {
  return (error) => {
    if (!hasStatus(error, status)) throw error;
  };
}

const writeQuery = (manager: string, dryRun?: boolean): string =>
  `?fieldManager=${manager}${dryRun ? '&dryRun=All' : ''}`;

function lacksNamespace(error: unknown): boolean {
  return hasStatus(error, 404) && valueAt(error.reply.body, ['details', 'kind']) === 'namespaces';
}

/** The few calls that the agent makes to its API server. */
export class KubeClient {
  readonly #connection: KubeConnection;
  readonly #agent: Agent | undefined;
  readonly #discovered = new Map<string, { etag?: string; apis: Apis }>();
  /** The server's kinds as of the last `discover`. This stays the same object for as long as they do not change. */
  apis: Apis | undefined;

  constructor(connection: KubeConnection) {
    this.#connection = connection;
    const { ca, cert, key, ...tls } = connection.tls;
    // One context for all connections: each would otherwise parse the certificates and keep its own copy.
    const secureContext = createSecureContext({ ca, cert, key });
    this.#agent = connection.server.startsWith('http:')
      ? undefined
      : new Agent({ ...tls, secureContext, keepAlive: true, maxFreeSockets: 2 });
  }

  /** Learns which kinds the API server has. While they stay the same, that costs two 304s. */
  async discover(): Promise<void> {
    for (const path of ['/api', '/apis']) {
      const etag = this.#discovered.get(path)?.etag;
      const headers = { accept: DISCOVERY_MEDIA_TYPES, ...(etag && { 'if-none-match': etag }) };
      const reply = await this.#fetch(path, headers, [200, 304]);
      if (reply.status === 304) continue;
      this.#discovered.set(path, { etag: reply.headers.etag, apis: apisIn(reply.body) });
      if (this.#discovered.size > 1)
        this.apis = Object.assign({}, ...[...this.#discovered.values()].map(({ apis }) => apis));
    }
  }

  #collectionPath({ kind, namespace }: Ref): string {
    const served = servedKind(this.apis, kind);
    const scope = namespace && served?.namespaced !== false ? `/namespaces/${encodeURIComponent(namespace)}` : '';
    return `/${groupOf(kind) ? 'apis' : 'api'}/${kind.apiVersion}${scope}/${kind.resource ?? served?.resource}`;
  }

  #objectPath(ref: Ref): string {
    return this.#collectionPath(ref) + (ref.name && `/${encodeURIComponent(ref.name)}`);
  }

  /** Undefined where the object, or its whole API, does not exist. */
  get(ref: Ref): Promise<KubeObject | undefined> {
    return this.#send('GET', this.#objectPath(ref)).catch(ignoring(404));
  }

  /** Fetches only metadata, so that no Secret's data enters the agent. */
  async exists(ref: Ref): Promise<boolean> {
    return (await this.#fetch(this.#objectPath(ref), { accept: METADATA_ONLY }, [200, 404])).status === 200;
  }

  /** All objects of a kind, a page at a time. There are none where the cluster lacks the kind. */
  async *list(ref: Ref): AsyncGenerator<KubeObject> {
    let next: string | undefined = '';
    while (next !== undefined) {
      const path: string = `${this.#collectionPath(ref)}?limit=${PAGE_SIZE}&continue=${encodeURIComponent(next)}`;
      const page = await this.#send('GET', path).catch(ignoring(404));
      yield* objectsAt(page, 'items') as KubeObject[];
      next = textAt(page, 'metadata', 'continue');
    }
  }

  /** Forced server-side apply. A missing namespace is created; a dry run can try only that much. */
  async apply(ref: Ref, object: KubeObject, options: ApplyOptions = {}): Promise<KubeObject> {
    const { dryRun, subresource, manager = FIELD_MANAGER, needsNamespace } = options;
    const query = writeQuery(manager, dryRun);
    const path = `${this.#objectPath(ref)}${subresource ? `/${subresource}` : ''}${query}&force=true`;
    try {
      return await this.#send('PATCH', path, object);
    } catch (error) {
      if (needsNamespace || !lacksNamespace(error)) throw error;
    }
    await this.#send('POST', `/api/v1/namespaces${query}`, { metadata: { name: ref.namespace } }).catch(ignoring(409));
    return dryRun ? object : this.#send('PATCH', path, object);
  }

  /** Fails if the object is no longer the one with this uid. */
  async delete(ref: Ref, uid: unknown, { dryRun }: ApplyOptions = {}): Promise<void> {
    const options = { preconditions: { uid }, propagationPolicy: 'Background', dryRun: dryRun ? ['All'] : [] };
    await this.#send('DELETE', this.#objectPath(ref), options).catch(ignoring(404));
  }

  /** What RBAC lets the agent do in this namespace, with what it may do everywhere. */
  async reviewRules(namespace: string): Promise<ResourceRule[]> {
    const path = '/apis/authorization.k8s.io/v1/selfsubjectrulesreviews';
    return objectsAt(await this.#send('POST', path, { spec: { namespace } }), 'status', 'resourceRules');
  }

  /** The OpenAPI v3 document of one API group, which every account may read. The status is 200, 304 or 404. */
  openApi(apiVersion: string, etag: string | undefined): Promise<HttpReply> {
    return this.#fetch(`/openapi/v3/apis/${apiVersion}`, etag ? { 'if-none-match': etag } : {}, [200, 304, 404]);
  }

  /** Replaces the content of an object in one write, which fails if the object has changed since it was read. */
  async replace(ref: Ref, live: KubeObject, next: KubeObject, { dryRun }: ApplyOptions = {}): Promise<void> {
    const sections = Object.keys(omit({ ...live, ...next }, ['apiVersion', 'kind', 'metadata', 'status']));
    const patch = [
      { op: 'replace', path: '/metadata/resourceVersion', value: live.metadata.resourceVersion },
      ...['labels', 'annotations'].map((key) => ({
        op: 'add',
        path: `/metadata/${key}`,
        value: next.metadata[key] ?? {},
      })),
      ...sections.map((key) => {
        // Some CRDs require a spec, even an empty one.
        const value = next[key] ?? (key === 'spec' ? {} : undefined);
        return { op: value === undefined ? 'remove' : 'add', path: `/${key}`, value };
      }),
    ];
    await this.#send('PATCH', this.#objectPath(ref) + writeQuery(FIELD_MANAGER, dryRun), patch);
  }

  async create(ref: Ref, object: unknown): Promise<void> {
    await this.#send('POST', this.#collectionPath(ref), object);
  }

  /** A stream of events, one a line, that starts with the objects as they are now. It has only their metadata. */
  async watch(ref: Ref, seconds: number, signal: AbortSignal): Promise<IncomingMessage> {
    const selector = ref.name && encodeURIComponent(`metadata.name=${ref.name}`);
    const query = `?watch=true&resourceVersion=0&fieldSelector=${selector}&timeoutSeconds=${seconds}`;
    const response = await this.#open(this.#collectionPath(ref) + query, {
      timeoutMs: seconds * 1000 + TIMEOUT_MS,
      signal,
      headers: { accept: METADATA_ONLY },
    });
    if (response.statusCode !== 200) throw refusal(await readReply(response));
    return response;
  }

  close(): void {
    this.#agent?.destroy();
  }

  /** A GET that rejects on any status but the `expected`. */
  async #fetch(path: string, headers: Record<string, string>, expected: number[]): Promise<HttpReply> {
    const reply = await readReply(await this.#open(path, { timeoutMs: TIMEOUT_MS, headers }));
    if (!expected.includes(reply.status)) throw refusal(reply);
    return reply;
  }

  async #send(method: string, path: string, body?: unknown): Promise<KubeObject> {
    const reply = await readReply(await this.#open(path, { method, body, timeoutMs: TIMEOUT_MS }));
    if (reply.status >= 300 || !reply.body) throw refusal(reply);
    return reply.body as KubeObject;
  }

  #open(path: string, call: HttpCall): Promise<IncomingMessage> {
    const token = this.#connection.token();
    const patchType = Array.isArray(call.body) ? 'application/json-patch+json' : 'application/apply-patch+yaml';
    const headers = {
      accept: 'application/json',
      'content-type': call.method === 'PATCH' ? patchType : 'application/json',
      'user-agent': 'fleetconf-agent',
      ...call.headers,
      ...(token && { authorization: `Bearer ${token}` }),
    };
    return open(this.#connection.server + path, { ...call, headers, agent: this.#agent });
  }
}

interface SecretContent {
  /** Undefined where the Secret does not exist. */
  version: unknown;
  read(key: string): Buffer | undefined;
}

export async function readSecret(kube: KubeClient, ref: Ref): Promise<SecretContent> {
  const secret = await kube.get(ref);
  return {
    version: secret?.metadata.resourceVersion,
    read(key) {
      const data = valueAt(secret, ['data', key]);
      return typeof data === 'string' ? Buffer.from(data, 'base64') : undefined;
    },
  };
}

/**
 * Writes one key of a Secret, and returns its new resourceVersion. With `version`, it fails if the Secret has changed
 * since.
 */
export async function writeSecret(
  kube: KubeClient,
  ref: Ref,
  key: string,
  value: Buffer,
  version?: unknown,
): Promise<unknown> {
  const secret = { ...emptyObject(ref), data: { [key]: value.toString('base64') } };
  secret.metadata.resourceVersion = version;
  return (await kube.apply(ref, secret)).metadata.resourceVersion;
}
