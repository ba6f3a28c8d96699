import { z } from 'zod';
import { fields, selectorText } from '../../domain/fleet/fields.ts';
import { AGENT_ROLES, type IssuedToken, type Token, USER_ROLES } from '../../domain/resources.ts';
import { dnsLabel } from '../../domain/schema/values.ts';
import { createToken, getTokens, revokeToken } from '../../hub/tokens.ts';
import { fieldsBody } from '../http/body.ts';
import { identified, limit, nameCursor } from '../http/parameters.ts';
import { ADMINS, route } from '../http/route.ts';
import { pageOf, time } from '../schemas/common.ts';

const MAX_LIFE_SECONDS = 100 * 365 * 86_400;

function isComing(text: string): boolean {
  const seconds = (Date.parse(text) - Date.now()) / 1000;
  return seconds > 0 && seconds <= MAX_LIFE_SECONDS;
}

export const tokenOptions = {
  name: z.string().min(1).max(200).optional().describe('Shown as the actor in revisions and the audit feed.'),
  expiresAt: z.iso
    .datetime({ offset: true, abort: true, error: 'Write a time such as 2030-01-31T12:00:00Z' })
    .refine(isComing, 'Give a time in the future, within 100 years')
    .optional(),
  expiresInSeconds: z.int().min(1).max(MAX_LIFE_SECONDS).optional().describe('With `expiresAt`, the earlier holds.'),
};

const tokenFields = {
  id: z.string(),
  name: z.string(),
  role: z.enum([...USER_ROLES, ...AGENT_ROLES]),
  selector: z.string().nullable(),
  cluster: z.string().nullable().describe("Set for an agent's token."),
  createdAt: time,
  expiresAt: time.nullable(),
};

const token: z.ZodType<Token> = z.object(tokenFields).meta({ id: 'Token' });

export const issuedToken: z.ZodType<IssuedToken> = z
  .object({ ...tokenFields, token: z.string().describe('Only its hash is stored.') })
  .meta({ id: 'IssuedToken' });

export const tokenRoutes = [
  route({
    method: 'get',
    path: '/v1/tokens',
    operationId: 'listTokens',
    summary: 'List tokens',
    roles: ADMINS,
    query: { cluster: dnsLabel.optional().describe("Only this cluster's agent tokens."), limit, cursor: nameCursor },
    replies: { 200: { description: 'A page of tokens, without their secrets.', schema: pageOf(token) } },
    handle: async ({ c, hub, caller, query }) => c.json(await getTokens(hub, caller, query)),
  }),
  route({
    method: 'post',
    path: '/v1/tokens',
    operationId: 'createToken',
    summary: 'Make a token for a person or a tool',
    description: 'A token can make none that reaches further or lasts longer than itself.',
    roles: ADMINS,
    body: fieldsBody(
      fields({
        role: z.enum(USER_ROLES),
        selector: selectorText.optional().describe('Limits it to the clusters that match.'),
        ...tokenOptions,
      }),
    ),
    replies: { 201: { description: 'The token, shown this once.', schema: issuedToken } },
    handle: async ({ c, hub, caller, body }) => c.json(await createToken(hub, caller, body), 201),
  }),
  route({
    method: 'delete',
    path: '/v1/tokens/{id}',
    operationId: 'revokeToken',
    summary: 'Revoke a token',
    roles: ADMINS,
    params: identified,
    replies: { 204: { description: 'It fails from the next request on, and its held polls end.' } },
    async handle({ c, hub, caller, params }) {
      await revokeToken(hub, caller, params.id);
      return c.body(null, 204);
    },
  }),
];
