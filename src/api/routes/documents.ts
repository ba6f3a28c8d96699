// The routes that judge or convert a document, and store nothing.
import { z } from 'zod';
import { evaluate } from '../../domain/evaluate.ts';
import { fields } from '../../domain/fleet/fields.ts';
import { ownFields } from '../../domain/fleet/replies.ts';
import { type ImportFile, importCluster } from '../../domain/import/import.ts';
import { isObject } from '../../domain/json.ts';
import { parseBody } from '../../domain/text/parse.ts';
import type { Verdict } from '../../domain/verdict.ts';
import { checked } from '../http/body.ts';
import { READERS, route } from '../http/route.ts';
import { document, documentFields } from '../schemas/cluster.ts';
import { anyObject, capacity, findings, rendered } from '../schemas/common.ts';

const verdict: z.ZodType<Verdict> = z
  .object({
    valid: z.boolean(),
    errors: findings,
    warnings: findings,
    rendered: rendered.optional(),
    capacity: capacity.optional(),
  })
  .meta({ id: 'Verdict', description: '`rendered` is present unless a `schema` or `operator` error stands.' });

const validationKeys = fields({ cluster: z.literal(true), previous: z.literal(true).optional() });

/** Only the keys are checked here: whatever is wrong with the documents belongs in the verdict. */
function readValidation(text: string): { cluster: unknown; previous: unknown } {
  const body = parseBody(text);
  const given = isObject(body) ? Object.entries(body) : [];
  checked(validationKeys, Object.fromEntries(given.map(([key, value]) => [key, value === null ? null : true])));
  const { cluster, previous } = Object.fromEntries(given);
  return { cluster: ownFields(cluster, 'Cluster'), previous: ownFields(previous, 'Cluster') };
}

const fileName = z.string().max(255).optional();
const importFiles = fields({ files: z.array(fields({ name: fileName, text: z.string() })).min(1) });

function readImport(text: string): ImportFile[] {
  return /^\s*\{\s*"files"\s*:/.test(text) ? checked(importFiles, parseBody(text)).files : [{ text }];
}

const imported = z
  .object({
    ...documentFields,
    status: z.object({
      name: z.string().optional().describe("The cluster's name, where the files have one."),
      omitted: z.array(z.object({ source: z.string(), path: z.string(), reason: z.string() })),
    }),
  })
  .meta({ id: 'ImportedDocument', description: 'A cluster document that can be put as it is.' });

export const documentRoutes = [
  route({
    method: 'post',
    path: '/v1/validate',
    operationId: 'validate',
    summary: 'Say what a cluster would say to a document',
    description: "Profiles, other clusters' addresses and the live state play no part here; a dry run has them.",
    roles: READERS,
    body: {
      schema: z.strictObject({ cluster: document, previous: anyObject.optional().describe('Taken as it is.') }),
      read: readValidation,
    },
    replies: { 200: { description: 'The verdict, whether or not the document is valid.', schema: verdict } },
    handle: ({ c, body }) => c.json(evaluate(body).verdict),
  }),
  route({
    method: 'post',
    path: '/v1/import',
    operationId: 'importCluster',
    summary: 'Make a cluster document from manifests, an install-config or a cloud.conf',
    description: 'Send one file as the body, or several as JSON under `files`.',
    roles: READERS,
    query: {
      release: z
        .string()
        .regex(/^\d{1,3}\.\d{1,3}(?:\.[\w.-]{1,40})?$/, 'a version such as 4.20')
        .optional()
        .describe('The OpenShift release, where the files do not say.'),
    },
    body: {
      schema: z.union([z.string(), importFiles]),
      mediaTypes: ['application/json', 'application/yaml', 'text/plain'],
      read: readImport,
    },
    replies: { 200: { description: 'The document, and what was left out.', schema: imported } },
    handle({ c, body, query }) {
      const { cluster, ...status } = importCluster(body, query);
      return c.json({ ...cluster, status });
    },
  }),
];
