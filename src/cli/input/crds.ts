// Reads the schemas that --crds names, to check objects by them offline.

import { Option } from 'commander';
import { objectsIn } from '../../domain/cluster/object-list.ts';
import { type ClusterSchemas, loadSchemas } from '../../domain/evaluation/load-schemas.ts';
import { inFile } from '../../domain/import/entry.ts';
import { isObject, listAt, objectAt, sameJson, textAt } from '../../domain/json/value.ts';
import { type ApiSchemas, SCHEMA_KINDS, schemaKey, schemasIn } from '../../domain/kinds/api-schemas.ts';
import { parseDocuments } from '../../domain/text/parse.ts';
import { CliError } from '../errors.ts';
import { note } from '../terminal.ts';
import { DOCUMENT_EXTENSIONS, type InputFile, localBudget, readFiles } from './files.ts';
import type { Manifest } from './manifests.ts';

export interface CrdOptions {
  crds?: string;
}

export function crdsOption(): Option {
  const sources = "one release's CRDs or OpenAPI v3 documents, or the output of `schemas`";
  return new Option('--crds <path>', `Check by the schemas in this file or folder: ${sources}`);
}

function sourcesIn({ name, text }: InputFile): unknown[] {
  return inFile(name, () => parseDocuments(text, localBudget())).flatMap(
    ({ value }) => listAt(value, 'items') ?? [value],
  );
}

/** Returns the schemas in a CRD, an OpenAPI document, or the output of `fleetconf schemas`. */
function schemasOf(source: unknown): ApiSchemas {
  const saved = textAt(source, 'digest') ? objectAt(source, 'parts') : undefined;
  if (!saved) return schemasIn(source, () => true);
  return Object.fromEntries(Object.entries(saved).filter(([, schema]) => isObject(schema))) as ApiSchemas;
}

/** The keys of the schemas that the documents need. Without documents, as for import, any part may be needed. */
function keysNeededBy(manifests: Manifest[] | undefined): Set<string> {
  const documents = manifests?.map(({ kind, body }) => (kind === 'profile' ? body.config : body));
  const parts = SCHEMA_KINDS.map(([part]) => part).filter(
    (part) => documents?.some((each) => objectAt(each, part)) ?? true,
  );
  return new Set([...parts, ...(documents ?? []).flatMap(objectsIn).map(schemaKey)]);
}

export async function readCrds({ crds }: CrdOptions, manifests?: Manifest[]): Promise<ClusterSchemas | undefined> {
  if (crds === undefined) return undefined;
  const needed = keysNeededBy(manifests);
  const schemas: ApiSchemas = {};
  const sources = new Map<string, string>();
  for (const file of await readFiles([crds], { extensions: DOCUMENT_EXTENSIONS, recursive: true })) {
    for (const [key, schema] of sourcesIn(file).flatMap((source) => Object.entries(schemasOf(source)))) {
      // A release ships many CRDs in several variants. That is an error only for the kinds in use.
      const isUnusedKind = key.includes('/') && !needed.has(key);
      if (sources.has(key) && !isUnusedKind && !sameJson(schema, schemas[key])) {
        throw new CliError(
          `${sources.get(key)} and ${file.name} differ on ${key}. Give --crds one release and feature set`,
        );
      }
      schemas[key] = schema;
      sources.set(key, file.name);
    }
  }
  if (sources.size === 0) throw new CliError(`${crds} has no CRD, and nothing that \`fleetconf schemas\` printed`);
  const missing = SCHEMA_KINDS.map(([part]) => part).filter((part) => needed.has(part) && !sources.has(part));
  if (missing.length > 0) note(`${crds} has no CRD for ${missing.join(', ')}; the built-in schema stands in`);
  return loadSchemas(schemas);
}
