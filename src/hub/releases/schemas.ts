// Stores and reads the schemas that agents send from their API servers.
import { hash } from 'node:crypto';
import type { ReportedSchemas, SchemaReport } from '../../contract/index.ts';
import { loadSchemas } from '../../domain/evaluation/load-schemas.ts';
import { sortedKeys } from '../../domain/json/value.ts';
import { type ApiSchemas, canonicalText, MAX_SCHEMA_CHARACTERS } from '../../domain/kinds/api-schemas.ts';
import { SchemaTooCostly } from '../../domain/schema/from-openapi.ts';
import { assignSchemas, findSchemaDigests, findSchemas, insertSchemas, pruneSchemas } from '../../store/reports.ts';
import { authorise, type Caller } from '../access/caller.ts';
import { findCluster } from '../clusters/read.ts';
import { HubError, refusedField } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';

function verified(digest: string, parts: ApiSchemas): ApiSchemas {
  const refusal = (path: string, message: string): HubError => refusedField(path, message, 'The report of schemas');
  if (hash('sha256', canonicalText(parts)) !== digest) throw refusal('digest', 'It is not the SHA-256 of parts');
  if (canonicalText(parts).length > MAX_SCHEMA_CHARACTERS)
    throw refusal('parts', `The schemas have more than ${MAX_SCHEMA_CHARACTERS} characters`);
  try {
    loadSchemas(parts);
  } catch (error) {
    throw error instanceof SchemaTooCostly ? refusal('parts', error.message) : error;
  }
  return sortedKeys(parts);
}

export async function getSchemas(hub: Hub, caller: Caller, name: string): Promise<ReportedSchemas> {
  authorise(caller, 'getSchemas', name);
  await findCluster(hub, caller, name);
  const [assigned] = await findSchemaDigests(hub.store.db, [name]);
  const parts = assigned && (await findSchemas(hub.store.db, assigned.digest));
  if (!assigned || !parts) {
    const advice = `Install one with \`fleetconf enroll ${name}\`, and ask again once it has reported`;
    throw new HubError('not-found', `No agent has sent the schemas of cluster ${name}. ${advice}`);
  }
  return { digest: assigned.digest, parts: sortedKeys(parts) };
}

export async function putSchemas(hub: Hub, caller: Caller, name: string, report: SchemaReport): Promise<void> {
  authorise(caller, 'putSchemas', name);
  await findCluster(hub, caller, name);
  const { digest } = report;
  const parts = report.parts && verified(digest, report.parts);
  const isAssigned = await hub.store.transaction(async (tx) => {
    if (parts) await insertSchemas(tx, digest, parts);
    const assigned = await assignSchemas(tx, name, digest);
    // Pruning in the same transaction keeps an agent from ever taking up more than one row.
    if (parts) await pruneSchemas(tx);
    return assigned;
  });
  if (!isAssigned) throw new HubError('conflict', 'The hub has no schemas of this digest. Send them in parts');
}
