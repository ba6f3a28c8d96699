import { z } from 'zod';
import { fields } from '../../domain/fleet/fields.ts';
import { manifestOptionsSchema } from '../../domain/install/options.ts';
import { toYaml } from '../../domain/text/yaml-write.ts';
import { createAgentManifest, exchangeCredential } from '../../hub/enrolment.ts';
import { createClusterToken } from '../../hub/tokens.ts';
import { fieldsBody, optionalFieldsBody } from '../http/body.ts';
import { named } from '../http/parameters.ts';
import { ADMINS, route } from '../http/route.ts';
import { issuedToken, tokenOptions } from './tokens.ts';

const HOUR_SECONDS = 3600;
const YAML = 'application/yaml';

const manifestRequest = fields({
  ...manifestOptionsSchema.shape,
  expiresInSeconds: z
    .int()
    .min(1)
    .max(30 * 24 * HOUR_SECONDS)
    .default(HOUR_SECONDS)
    .describe('How long the enrolment token can be traded.'),
});

export const enrolmentRoutes = [
  route({
    method: 'post',
    path: '/v1/clusters/{name}/tokens',
    operationId: 'createAgentToken',
    summary: "Make a fixed token for a cluster's agent",
    description: "It reads that cluster's bundle and cloud.conf, writes its status, and does nothing else.",
    roles: ADMINS,
    params: named,
    body: optionalFieldsBody(fields(tokenOptions)),
    replies: { 201: { description: 'The token, shown this once.', schema: issuedToken } },
    handle: async ({ c, hub, caller, params, body }) =>
      c.json(await createClusterToken(hub, caller, { ...body, role: 'agent', cluster: params.name }), 201),
  }),
  route({
    method: 'post',
    path: '/v1/clusters/{name}/agent-manifest',
    operationId: 'createAgentManifest',
    summary: "Make the manifest that installs a cluster's agent",
    description: 'It holds a one-time enrolment token, and the permissions that the present document needs.',
    roles: ADMINS,
    params: named,
    body: optionalFieldsBody(manifestRequest),
    replies: { 200: { description: 'For `oc apply -f -`.', schema: z.string(), mediaType: YAML } },
    async handle({ c, hub, caller, params, body: { expiresInSeconds, ...options } }) {
      const hubUrl = hub.settings.publicUrl ?? new URL(c.req.url).origin;
      const objects = await createAgentManifest(hub, caller, {
        cluster: params.name,
        hubUrl,
        expiresInSeconds,
        options,
      });
      return c.body(objects.map(toYaml).join('---\n'), 200, { 'content-type': YAML });
    },
  }),
  route({
    method: 'post',
    path: '/v1/clusters/{name}/credential',
    operationId: 'exchangeCredential',
    summary: "Trade an enrolment token, or rotate an agent's credential",
    description: 'The agent makes and saves its next token, then sends the hash. The old token ends at once.',
    roles: ['enrolment', 'enrolled'],
    params: named,
    body: fieldsBody(z.object({ tokenHash: z.string().regex(/^[0-9a-f]{64}$/, 'a SHA-256 hash in lower-case hex') })),
    replies: { 204: { description: 'The new token holds.' } },
    async handle({ c, hub, caller, params, body }) {
      await exchangeCredential(hub, caller, params.name, body.tokenHash);
      return c.body(null, 204);
    },
  }),
];
