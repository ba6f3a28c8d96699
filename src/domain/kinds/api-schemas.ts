// The schemas of the managed kinds, as an API server publishes them. The agent uses this, so it imports no zod.
import { KINDS, type Kind } from '../cluster/refs.ts';
import { isObject, type JsonObject, objectAt, objectsAt, omit, ownValue, sortedKeys, textAt } from '../json/value.ts';
import { MANAGED_PARTS } from './handling.ts';

/**
 * An OpenAPI v3 schema for each part of a document that has one, and for kinds of objects under their `schemaKey`.
 * An agent adds its server's `Apis` under the key `apis`.
 */
export type ApiSchemas = Record<string, JsonObject>;

/** Every kind that an API server has, by its apiVersion and then its name. */
export type Apis = Record<string, Record<string, { resource: string; namespaced?: boolean }>>;

type Typed = Pick<Kind, 'apiVersion' | 'kind'>;

export const schemaKey = ({ apiVersion, kind }: Typed): string => `${apiVersion}/${kind}`;

/** The most that a cluster's schemas may take together, as JSON. */
export const MAX_SCHEMA_CHARACTERS = 1024 * 1024;

/** Undefined too where the report is malformed. */
export function servedKind(apis: Apis | undefined, { apiVersion, kind }: Typed): Apis[string][string] | undefined {
  const resource = textAt(apis, apiVersion, kind, 'resource') ?? '';
  const namespaced = objectAt(apis, apiVersion, kind)?.namespaced === true;
  return /^[a-z0-9-]{1,63}$/.test(resource) ? { resource, namespaced } : undefined;
}

/** The parts that are one object of the cluster, each with that object's kind. */
export const SCHEMA_KINDS = MANAGED_PARTS.flatMap((part): [string, Kind][] => {
  const kind = ownValue<Kind>(KINDS, part);
  return kind ? [[part, kind]] : [];
});

/** Descriptions are nine tenths of a schema, and bear on no verdict. */
function withoutDescriptions(schema: unknown): unknown {
  if (!isObject(schema)) return schema;
  // Only Kubernetes' own kinds refer to other schemas. What lies there is left to the agent's dry run.
  if (schema.$ref || objectsAt(schema, 'allOf').some(({ $ref }) => $ref)) return {};
  const { description: _, ...kept } = schema;
  for (const key of ['items', 'additionalProperties']) if (key in kept) kept[key] = withoutDescriptions(kept[key]);
  if (!isObject(kept.properties)) return kept;
  const fields = Object.entries(kept.properties).map(([name, field]) => [name, withoutDescriptions(field)]);
  return { ...kept, properties: Object.fromEntries(fields) };
}

/** Each schema that a CRD holds, or a document from `/openapi/v3/apis/GROUP/VERSION`, by its `schemaKey`. */
function wholeSchemasIn(source: unknown): Map<string, JsonObject | undefined> {
  const keyOf = ({ group, version, kind }: JsonObject): string => [group, version, kind].filter(Boolean).join('/');
  const { group, names } = objectAt(source, 'spec') ?? {};
  const served = objectsAt(source, 'spec', 'versions').map((each) => {
    const key = keyOf({ group, version: each.name, kind: objectAt(names)?.kind });
    return [key, objectAt(each, 'schema', 'openAPIV3Schema')] as const;
  });
  const published = Object.values(objectAt(source, 'components', 'schemas') ?? {}).flatMap((schema) =>
    objectsAt(schema, 'x-kubernetes-group-version-kind').map((id) => [keyOf(id), objectAt(schema)] as const),
  );
  return new Map([...published, ...served]);
}

/** The schemas in `source` of the parts, and of the other kinds whose `schemaKey` is `wanted`. */
export function schemasIn(source: unknown, wanted: (key: string) => boolean = () => false): ApiSchemas {
  const found = [...wholeSchemasIn(source)].flatMap(([key, schema]) => {
    const [part] = SCHEMA_KINDS.find(([, kind]) => schemaKey(kind) === key) ?? [];
    if (!schema || !(part || wanted(key))) return [];
    const fields = objectAt(schema, 'properties') ?? {};
    // The server adds these keywords to what it publishes, and they constrain nothing.
    const own = omit(schema, ['x-kubernetes-group-version-kind', 'x-kubernetes-selectable-fields']);
    if (!part) return [[key, withoutDescriptions({ ...own, properties: omit(fields, ['metadata', 'status']) })]];
    const { spec, status } = fields;
    const rules = schema['x-kubernetes-validations'];
    return [[part, withoutDescriptions({ properties: { spec, status }, 'x-kubernetes-validations': rules })]];
  });
  return Object.fromEntries(found);
}

/** The text whose SHA-256 is the schemas' digest. */
export function canonicalText(schemas: ApiSchemas): string {
  return JSON.stringify(sortedKeys(schemas));
}

const QUANTITY = /^([-+]?(?:\d+(?:\.\d*)?|\.\d+))(?:([KMGTPE])i|([numkMGTPE])|[eE]([-+]?\d+))?$/;

/** The value of a Kubernetes quantity such as `500m` or `16Gi`. Undefined for anything else. */
export function amountOf(quantity: unknown): number | undefined {
  if (typeof quantity === 'number') return quantity;
  const [, digits, binary, decimal = '_', exponent = 0] = QUANTITY.exec((textAt(quantity) ?? '').trim()) ?? [];
  if (!digits) return undefined;
  if (binary) return Number(digits) * 1024 ** ('KMGTPE'.indexOf(binary) + 1);
  return Number(digits) * 1000 ** ('num_kMGTPE'.indexOf(decimal) - 3) * 10 ** Number(exponent);
}
