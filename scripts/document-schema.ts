import { z } from 'zod';
import { PolicyRequest, PoolSpec, ProfileRequest } from '../src/contract/index.ts';
import type { ResourceKind } from '../src/contract/own-fields.ts';
import { dnsLabel } from '../src/domain/cluster/formats.ts';
import { clusterDocumentSchema } from '../src/domain/evaluation/document-schema.ts';

type Schema = z.core.JSONSchema.JSONSchema;

const PASTED_PARTS = ['network', 'operatorNetwork', 'infrastructure', 'cloudConfig'];
const IGNORED: Schema = { description: 'It may come along with pasted output, and is ignored.' };

/** A null means absent, or removes what a profile set. */
function allowNulls({ properties = {}, required = [], additionalProperties }: Schema): void {
  const optional = Object.entries(properties).flatMap(([name, field]) => (required.includes(name) ? [] : field));
  for (const field of [...optional, additionalProperties]) {
    if (typeof field !== 'object') continue;
    if (typeof field.type === 'string') Object.assign(field, { type: [field.type, 'null'] });
    if (field.enum) field.enum = [...field.enum, null];
    if (field.anyOf) field.anyOf = [...field.anyOf, { type: 'null' }];
  }
}

function convert(schema: z.ZodType): Schema {
  const { $schema: _, ...converted } = z.toJSONSchema(schema, { target: 'draft-7', io: 'input' });
  // Through text, so that no two fields share one object.
  return JSON.parse(JSON.stringify(converted), (key, value) => {
    if (key !== 'default' && value?.type === 'object') allowNulls(value);
    return value;
  });
}

function fileOf(kind: ResourceKind, schema: z.ZodType): Schema {
  const body = convert(schema);
  const name = { ...convert(dnsLabel), description: "Default: the file's name." };
  const properties = { kind: { const: kind }, name, ...body.properties, revision: IGNORED, status: IGNORED };
  return { ...body, title: kind, properties };
}

/** For editors: a file of `fleetconf apply`, with the fields of every release. The rules are not in it. */
export function documentSchema(): Schema {
  const cluster = fileOf('Cluster', clusterDocumentSchema);
  for (const name of PASTED_PARTS) {
    const part = cluster.properties?.[name] as Schema;
    const status = name === 'cloudConfig' ? undefined : { status: IGNORED };
    part.properties = { apiVersion: IGNORED, kind: IGNORED, metadata: IGNORED, ...status, ...part.properties };
  }
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'fleetconf document',
    anyOf: [cluster, fileOf('Profile', ProfileRequest), fileOf('Pool', PoolSpec), fileOf('Policy', PolicyRequest)],
  };
}
