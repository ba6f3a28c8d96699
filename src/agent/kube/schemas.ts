import { hash } from 'node:crypto';
import { groupOf } from '../../domain/cluster/object-list.ts';
import type { Kind } from '../../domain/cluster/refs.ts';
import {
  type ApiSchemas,
  type Apis,
  canonicalText,
  MAX_SCHEMA_CHARACTERS,
  SCHEMA_KINDS,
  schemaKey,
  schemasIn,
  servedKind,
} from '../../domain/kinds/api-schemas.ts';
import { FailureLog, messageOf } from '../diagnostics.ts';
import type { KubeClient } from './client.ts';

export interface PublishedSchemas {
  digest: string;
  parts: ApiSchemas;
}

/** Which kinds' schemas to report, beside those of the parts. */
export type KindsInUse = (apis: Apis) => Pick<Kind, 'apiVersion' | 'kind'>[];

/** Keeps as many schemas as the hub takes: those of the parts first, then the smallest of the others. */
function withinLimit(schemas: ApiSchemas): ApiSchemas {
  const sized = Object.entries(schemas).map(([key, schema]) => ({
    key,
    schema,
    size: JSON.stringify([key, schema]).length,
  }));
  sized.sort((a, b) => Number(a.key.includes('/')) - Number(b.key.includes('/')) || a.size - b.size);
  let room = MAX_SCHEMA_CHARACTERS;
  const kept: ApiSchemas = {};
  for (const { key, schema, size } of sized) {
    room -= size;
    if (room > 0) kept[key] = schema;
  }
  return kept;
}

/** Follows the schemas of the kinds in use. While they stay the same, a look costs one 304 for each API group. */
export class SchemaReader {
  readonly #kube: KubeClient;
  readonly #kindsInUse: KindsInUse;
  readonly #groups = new Map<string, { etag?: string; keys: string; parts: ApiSchemas }>();
  #apis: Apis | undefined;
  #isStale = false;
  #current: PublishedSchemas | undefined;
  readonly #failures = new FailureLog();

  constructor(kube: KubeClient, kindsInUse: KindsInUse) {
    this.#kube = kube;
    this.#kindsInUse = kindsInUse;
  }

  /** Never fails. Without schemas, the hub judges by its built-in ones. */
  async read(): Promise<PublishedSchemas | undefined> {
    try {
      await this.#readAll();
      this.#failures.clear();
    } catch (error) {
      this.#failures.warn(`Could not read the API's schemas: ${messageOf(error)}`);
    }
    return this.#current;
  }

  async #readAll(): Promise<void> {
    await this.#kube.discover();
    const { apis = {} } = this.#kube;
    // The core group's schemas take megabytes, and no CRD is among them.
    const kinds = this.#kindsInUse(apis).filter((kind) => groupOf(kind) && servedKind(apis, kind));
    const versions = new Set([...SCHEMA_KINDS.map(([, kind]) => kind), ...kinds].map(({ apiVersion }) => apiVersion));
    for (const apiVersion of versions) {
      const keys = kinds.filter((kind) => kind.apiVersion === apiVersion).map(schemaKey);
      await this.#readGroup(apiVersion, [...new Set(keys)].sort());
    }
    for (const apiVersion of this.#groups.keys())
      if (!versions.has(apiVersion)) this.#isStale = this.#groups.delete(apiVersion);
    if (!this.#isStale && apis === this.#apis) return;
    const parts = withinLimit(Object.assign({ apis }, ...[...this.#groups.values()].map((group) => group.parts)));
    this.#current = { digest: hash('sha256', canonicalText(parts)), parts };
    [this.#apis, this.#isStale] = [apis, false];
  }

  async #readGroup(apiVersion: string, keys: string[]): Promise<void> {
    const known = this.#groups.get(apiVersion);
    const isSameKinds = known?.keys === String(keys);
    const { status, headers, body } = await this.#kube.openApi(apiVersion, isSameKinds ? known.etag : undefined);
    if (status === 304 || (status === 404 && isSameKinds && !known.etag)) return;
    const parts = schemasIn(body, (key) => keys.includes(key));
    this.#groups.set(apiVersion, { etag: headers.etag, keys: String(keys), parts });
    this.#isStale = true;
  }
}
