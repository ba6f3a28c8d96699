import { z } from 'zod';
import type { ClusterDocument } from '../../domain/document.ts';
import type { Condition } from '../../domain/protocol.ts';
import { CLUSTER_STATES, HEALTHS, type StatusSummary, type WriteOutcome } from '../../domain/resources.ts';
import { clusterDocumentSchema } from '../../domain/schema/document.ts';
import { capacity, diff, findings, impact } from './common.ts';

const { network, operatorNetwork, infrastructure, cloudConfig } = clusterDocumentSchema.shape;

/** The large parts are named, so that the OpenAPI document holds each once. */
export const documentFields = {
  ...clusterDocumentSchema.shape,
  network: network.unwrap().meta({ id: 'Network' }).optional(),
  operatorNetwork: operatorNetwork.unwrap().meta({ id: 'OperatorNetwork' }).optional(),
  infrastructure: infrastructure.unwrap().meta({ id: 'Infrastructure' }).optional(),
  cloudConfig: cloudConfig.unwrap().meta({ id: 'CloudConfig' }).optional(),
};

const NULLS = 'Any field may be null, which means absent. A null that masks what a profile sets is kept in replies.';

export const document = z.strictObject(documentFields).meta({
  id: 'ClusterDocument',
  description: `${clusterDocumentSchema.description} ${NULLS}`,
}) as z.ZodType<ClusterDocument>;

export const condition: z.ZodType<Condition> = z
  .object({
    type: z.string().min(1).max(316).describe('The hub reads Available, Progressing, Degraded and Drifted.'),
    status: z.enum(['True', 'False', 'Unknown']),
    reason: z.string().max(1024).optional(),
    message: z.string().max(32_768).optional(),
    lastTransitionTime: z.iso.datetime({ offset: true }).optional(),
  })
  .meta({ id: 'Condition' });

export const summaryFields = {
  state: z.enum(CLUSTER_STATES),
  health: z.enum(HEALTHS),
  release: z.string(),
  platform: z.string().nullable(),
  servedRevision: z.int().describe('The revision that the bundle holds.'),
  held: z.enum(['paused', 'maintenance-window']).nullable().describe('Why the newest revision is not served yet.'),
  appliedRevision: z.int().nullable(),
  lastSeen: z.iso.datetime().nullable(),
  conditions: z.array(condition),
  warnings: findings,
  capacity: capacity.nullable(),
};

const statusSummary: z.ZodType<StatusSummary> = z.object(summaryFields).meta({ id: 'StatusSummary' });

const identity = { name: z.string(), revision: z.int() };

export const cluster = z.object({ ...identity, ...documentFields, status: statusSummary }).meta({ id: 'Cluster' });

export const outcomeFields = {
  dryRun: z.boolean(),
  changed: z.boolean().describe('False where the write makes no revision.'),
  diff,
  impact,
  warnings: findings,
};

export const writeOutcome: z.ZodType<WriteOutcome> = z.object(outcomeFields).meta({ id: 'WriteOutcome' });

export const writtenFields = {
  ...identity,
  ...documentFields,
  ...outcomeFields,
  status: statusSummary.optional().describe('Left out of a dry run.'),
};

export const writtenCluster = z.object(writtenFields).meta({ id: 'WrittenCluster' });
