import type { KubeObject } from '../cluster/document.ts';
import { ownValue } from '../json/value.ts';
import { type ApiSchemas, type Apis, canonicalText, SCHEMA_KINDS, schemaKey } from '../kinds/api-schemas.ts';
import { declarationOf } from '../kinds/objects/known/index.ts';
import { SchemaTooCostly, shapeOfKind, shapeOfOpenApi } from '../schema/engine/from-openapi.ts';
import { findOversize } from '../schema/engine/oversize.ts';
import type { Shape } from '../schema/engine/shape.ts';
import { documentShape, OPENSHIFT_PARTS } from './document-schema.ts';

/** For the parts together, and for each other kind. The parts of release 5.0 with every preview take about a fifth. */
const MAX_CHARACTERS = 256 * 1024;
const MAX_ENTRIES = 1000;

/** The shape of a document in one cluster, and what its API server says of other kinds. */
export interface ClusterSchemas extends Shape {
  apis?: Apis;
  /** Undefined where there is no schema for the object's kind, or one past a limit. */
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

/** A part that has no schema here keeps the built-in one. Throws `SchemaTooCostly` where the parts' are past a limit. */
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
