import { z } from 'zod';
import { type Bundle, MANAGED_PARTS, MAX_WAIT_SECONDS } from '../../domain/protocol.ts';
import { envelopeFields } from '../../domain/schema/envelope.ts';
import { HubError } from '../../hub/error.ts';
import { poll, readServed } from '../../hub/poll.ts';
import { named, wholeNumber } from '../http/parameters.ts';
import { AGENTS, READERS, route } from '../http/route.ts';
import { anyObject, kubeObjects, names } from '../schemas/common.ts';

/** When to come back, where a poll cannot be held. */
const MAX_POLL_INTERVAL_SECONDS = 30;

const optionalText = z.string().optional();

const bundle: z.ZodType<Bundle> = z
  .object({
    protocol: z.int().describe('Rises only when an agent that ignores unknown fields would misread a bundle.'),
    uid: z.string().describe('Differs when a cluster is registered anew.'),
    revision: z.int(),
    digest: z.string().describe('Of `objects`.'),
    objects: kubeObjects,
    parts: z.array(z.enum(MANAGED_PARTS)).describe('The parts that the document has.'),
    platformSpec: anyObject.optional().describe('Used only to create Infrastructure where it is absent.'),
    mode: z.enum(['enforce', 'observe']),
    release: z.string(),
    facts: z
      .object({ platform: optionalText, azureCloud: optionalText, awsRegion: optionalText })
      .describe('What the cluster must have been installed with.'),
    waive: names,
    cloudConf: z.string().nullable().describe("Stage 1, to compare with the cluster's own."),
    rebootRevision: z.int().describe('The newest revision up to this one that may reboot nodes, or 0.'),
    maintenanceWindow: envelopeFields.maintenanceWindow,
  })
  .meta({ id: 'Bundle' });

export const waitSeconds = wholeNumber(0, 86_400);

/** It never waits. A runtime that holds polls does so ahead of it, by conditional-poll.ts. */
export const getBundle = route({
  method: 'get',
  path: '/v1/clusters/{name}/bundle',
  operationId: 'getBundle',
  summary: 'Poll for what a cluster should hold',
  description: 'A viewer is refused a bundle that holds credentials.',
  roles: [...READERS, ...AGENTS],
  params: named,
  query: {
    wait: waitSeconds
      .optional()
      .describe(`Seconds to hold an unchanged poll. The hub holds it for ${MAX_WAIT_SECONDS} at most.`),
  },
  ignoresUnknownQuery: true,
  headers: { 'If-None-Match': optionalText.describe('The ETag of the bundle that the caller has.') },
  replies: {
    200: { description: 'The bundle, with its ETag.', schema: bundle },
    304: { description: 'Unchanged. `Retry-After` is set where the poll could not be held.' },
  },
  async handle({ c, hub, caller, params, query: { wait = 0 } }) {
    const request = { cluster: params.name, ifNoneMatch: c.req.header('if-none-match') };
    const { etag, bundle } = await poll(hub, caller, request);
    if (bundle) return c.json(bundle, 200, { etag });
    const headers: Record<string, string> = { etag };
    if (wait > 0) headers['retry-after'] = String(Math.min(wait, MAX_POLL_INTERVAL_SECONDS));
    return new Response(null, { status: 304, headers });
  },
});

export const bundleRoutes = [
  getBundle,
  route({
    method: 'get',
    path: '/v1/clusters/{name}/cloud.conf',
    operationId: 'getCloudConf',
    summary: 'Read the rendered cloud.conf that the bundle holds',
    roles: [...READERS, ...AGENTS],
    params: named,
    replies: { 200: { description: 'Stage 1, byte for byte.', schema: z.string(), mediaType: 'text/plain' } },
    async handle({ c, hub, caller, params }) {
      const { cloudConf } = (await readServed(hub, caller, params.name)).rendered;
      if (cloudConf === null) throw new HubError('not-found', `Cluster ${params.name} has no rendered cloud.conf`);
      return c.text(cloudConf, 200, { 'x-content-type-options': 'nosniff' });
    },
  }),
];
