import { ownValue } from '../json/value.ts';
import { type ApiSchemas, type Apis, canonicalText, SCHEMA_KINDS, schemaKey } from '../kinds/api-schemas.ts';
import { declarationOf } from '../kinds/objects/known/index.ts';
import type { KubeObject } from '../model/objects.ts';
import { findOversize } from '../schema/faults.ts';
import { SchemaTooCostly, shapeOfKind, shapeOfOpenApi } from '../schema/from-openapi.ts';
import type { Shape } from '../schema/shape.ts';
import { documentShape, OPENSHIFT_PARTS } from './document-schema.ts';

/** The limit for the parts' schemas together, and for each other kind's. Release 5.0's parts take about a fifth of it. */
const MAX_CHARACTERS = 256 * 1024;
const MAX_ENTRIES = 1000;

/** The shape of a document in one cluster, and what its API server says of other kinds. */
export interface ClusterSchemas extends Shape {
  apis?: Apis;
  /** Returns undefined if the object's kind has no schema, or its schema is past a limit. */
  shapeFor?(object: KubeObject): Shape | undefined;
}

function checkSize(schemas: ApiSchemas): void {
  if (findOversize(schemas, MAX_ENTRIES)) {
    throw new SchemaTooCostly(
      `The schemas are nested too deeply, or have a list or a map of over ${MAX_ENTRIES} entries`,
    );
  }
  if (canonicalText(schemas).length > MAX_CHARACTERS) {
    throw new SchemaTooCostly(`The schemas have more than ${MAX_CHARACTERS} characters`);
  }
}

function loadKind(schemas: ApiSchemas, object: KubeObject): Shape | undefined {
  const schema = ownValue(schemas, schemaKey(object));
  if (!schema) return undefined;
  try {
    checkSize({ schema });
    return shapeOfKind(schema, Boolean(declarationOf(object)?.secrets));
  } catch (error) {
    if (error instanceof SchemaTooCostly) return undefined;
    throw error;
  }
}

/** A part that has no schema here keeps its built-in schema. Throws `SchemaTooCostly` if the parts are past a limit. */
export function loadSchemas(schemas: ApiSchemas): ClusterSchemas {
  checkSize(Object.fromEntries(Object.entries(schemas).filter(([key]) => key !== 'apis' && !key.includes('/'))));
  const builtIn = documentShape();
  const fields = [...(builtIn.fields ?? [])].map(([part, shape]): [string, Shape] => {
    const schema = SCHEMA_KINDS.some(([known]) => known === part) && schemas[part];
    return [part, schema ? shapeOfOpenApi(schema, shape, !OPENSHIFT_PARTS.includes(part)) : shape];
  });
  const kinds = new Map<string, Shape | undefined>();
  function shapeFor(object: KubeObject): Shape | undefined {
    const key = schemaKey(object);
    if (!kinds.has(key) && Object.hasOwn(schemas, key)) kinds.set(key, loadKind(schemas, object));
    return kinds.get(key);
  }
  return { ...builtIn, fields: new Map(fields), apis: schemas.apis as Apis | undefined, shapeFor };
}
