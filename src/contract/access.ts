// The ways to get in: tokens, agents' enrolment, and the issuers of JWTs.
import { z } from 'zod';
import { dnsLabel } from '../domain/cluster/formats.ts';
import { isPrivateChannel } from '../domain/install/hub-url.ts';
import { manifestOptionsSchema } from '../domain/install/options.ts';
import { bareUrl, type IssuerSpec } from '../domain/model/issuers.ts';
import { fields, selectorText } from '../domain/requests/fields.ts';
import { time } from './common.ts';
import { AGENT_ROLES, USER_ROLES } from './constants.ts';
import { pagedByName, type QueryOf } from './parameters.ts';

const HOUR_SECONDS = 3600;
const MAX_LIFE_SECONDS = 100 * 365 * 86_400;

function isFutureTime(text: string): boolean {
  const seconds = (Date.parse(text) - Date.now()) / 1000;
  return seconds > 0 && seconds <= MAX_LIFE_SECONDS;
}

const tokenOptions = {
  name: z.string().min(1).max(200).optional().describe('Shown as the actor in revisions and the audit feed.'),
  expiresAt: z.iso
    .datetime({ offset: true, abort: true, error: 'Write a time such as 2030-01-31T12:00:00Z' })
    .refine(isFutureTime, 'Give a time in the future, within 100 years')
    .optional(),
  expiresInSeconds: z.int().min(1).max(MAX_LIFE_SECONDS).optional().describe('With `expiresAt`, the earlier holds.'),
};

export type TokenOptions = z.input<typeof TokenOptions>;
export const TokenOptions = fields(tokenOptions);

export type TokenRequest = z.input<typeof TokenRequest>;
export const TokenRequest = fields({
  role: z.enum(USER_ROLES),
  selector: selectorText.optional().describe('Limits it to the clusters that match.'),
  ...tokenOptions,
});

export type Token = z.infer<typeof Token>;
export const Token = z
  .object({
    id: z.string(),
    name: z.string(),
    role: z.enum([...USER_ROLES, ...AGENT_ROLES]),
    selector: z.string().nullable(),
    cluster: z.string().nullable().describe("Set for an agent's token."),
    createdAt: time,
    expiresAt: time.nullable(),
  })
  .meta({ id: 'Token' });

export type IssuedToken = z.infer<typeof IssuedToken>;
export const IssuedToken = Token.extend({
  token: z.string().describe('Shown this once: only its hash is stored.'),
}).meta({ id: 'IssuedToken' });

export type TokenFilter = QueryOf<typeof TokenFilter>;
export const TokenFilter = {
  cluster: dnsLabel.optional().describe("Only this cluster's agent tokens."),
  ...pagedByName,
};

export type AgentManifestRequest = z.input<typeof AgentManifestRequest>;
export const AgentManifestRequest = fields({
  ...manifestOptionsSchema.shape,
  expiresInSeconds: z
    .int()
    .min(1)
    .max(30 * 24 * HOUR_SECONDS)
    .default(HOUR_SECONDS)
    .describe('How long the enrolment token can be traded.'),
});

export const CredentialRequest = z.object({
  tokenHash: z.string().regex(/^[0-9a-f]{64}$/, 'a SHA-256 hash in lower-case hex'),
});

export type { Binding, IssuerSpec } from '../domain/model/issuers.ts';

/** These claims are the same in every JWT that the hub accepts from an issuer. */
const COMMON_CLAIMS = ['iss', 'aud'];

/** Anyone can have these issuers sign a JWT for any audience, so a binding must name one of the owner's claims. */
const OWNER_CLAIMS: Record<string, RegExp> = {
  'https://token.actions.githubusercontent.com': /^(sub|(repository|repository_owner|enterprise)(_id)?|workflow_ref)$/,
  'https://gitlab.com': /^(sub|(job_)?(project|namespace)_(id|path)|user_(id|login)|email|groups_direct)$/,
  'https://accounts.google.com': /^(sub|email|hd)$/,
};

const MAX_CLAIMS = 20;

const word = z.string().trim().min(1).max(500);

const bindingShape = {
  claims: z
    .record(word, z.union([word, z.number(), z.boolean()], 'Give one value. For several, write a binding for each'))
    .refine(
      (claims) => Object.keys(claims).some((name) => !COMMON_CLAIMS.includes(name)),
      'Name a claim other than iss and aud, or everyone whom the issuer knows would get this role',
    )
    .describe('A JWT must have them all. A claim that is a list must include the value.'),
  role: z.enum(USER_ROLES),
  selector: selectorText.optional().describe('Limits the role to the clusters that match.'),
};

const issuerShape = {
  url: word
    .refine(
      (url) => isPrivateChannel(url) && !/[?#@]|\/\.well-known\//.test(url),
      "Give the JWTs' iss claim: an https URL, or http on loopback, without a user, query or /.well-known/ path",
    )
    .describe("The JWTs' `iss`."),
  audience: word.describe("A JWT's `aud` must include this, `clientId` or `deviceClientId`."),
  clientId: word.optional().describe('With it, people can sign in to the page and the CLI.'),
  deviceClientId: word.optional().describe("The CLI's client, where the provider wants one apart from the page's."),
  identityClaim: word
    .optional()
    .describe(
      'Tells callers apart, for all issuers of this URL. By default it is repository_id, project_id or oid, else sub.',
    ),
  scopes: z
    .array(z.string().regex(/^[!#-[\]-~]{1,200}$/, 'one word for each scope'))
    .max(20)
    .optional()
    .describe('Asked for at sign-in, besides openid, email and profile.'),
};

const secret = (purpose: string) =>
  z
    .string()
    .trim()
    .max(2000)
    .optional()
    .describe(`${purpose} Left out, it is kept while the URL and its client stay the same. Empty text removes it.`);

/** The first field of each pair is of no use without the second. */
const NEEDS = [
  ['clientSecret', 'clientId'],
  ['deviceClientId', 'clientId'],
  ['deviceClientPublicSecret', 'deviceClientId'],
] as const;

function requireClients(spec: IssuerSpec, context: z.RefinementCtx): void {
  for (const [field, needed] of NEEDS) {
    if (spec[field] && !spec[needed])
      context.addIssue({ code: 'custom', path: [field], message: `It needs ${needed}` });
  }
  if (spec.deviceClientId && spec.deviceClientId === spec.clientId) {
    const message = "Name a client other than clientId, or leave it out. The page's secret must not become public";
    context.addIssue({ code: 'custom', path: ['deviceClientId'], message });
  }
}

function requireOwner({ url, bindings }: IssuerSpec, context: z.RefinementCtx): void {
  const [, owner] = Object.entries(OWNER_CLAIMS).find(([known]) => known === bareUrl(url)) ?? [];
  for (const [index, { claims }] of bindings.entries()) {
    if (!owner || Object.keys(claims).some((name) => owner.test(name))) continue;
    const message =
      "Anyone's JWT can have these claims. Add one that says whose it is, such as repository, project_path or hd";
    context.addIssue({ code: 'custom', path: ['bindings', index, 'claims'], message });
  }
}

const boundedClaims = bindingShape.claims
  .refine((claims) => Object.keys(claims).length <= MAX_CLAIMS, `Name at most ${MAX_CLAIMS} claims`)
  .meta({ description: bindingShape.claims.description, maxProperties: MAX_CLAIMS });

export const IssuerRequest = fields({
  ...issuerShape,
  clientSecret: secret('The secret of `clientId`, which the hub sends to the provider alone.'),
  deviceClientPublicSecret: secret('The secret of `deviceClientId`. Anyone can read it at /v1/sign-on.'),
  bindings: z
    .array(fields({ ...bindingShape, claims: boundedClaims }))
    .max(500)
    .describe('Of those that match, the strongest role holds.'),
})
  .superRefine(requireOwner)
  .superRefine(requireClients);

export type Issuer = z.infer<typeof Issuer>;
export const Issuer = z
  .object({
    name: z.string(),
    revision: z.int(),
    ...issuerShape,
    hasClientSecret: z.boolean().optional(),
    hasDeviceClientPublicSecret: z.boolean().optional(),
    bindings: z.array(z.object(bindingShape)),
  })
  .meta({ id: 'Issuer' });

export type SignOn = z.infer<typeof SignOn>;
export const SignOn = z
  .object({
    issuers: z.array(
      Issuer.pick({ name: true, url: true, scopes: true, deviceClientId: true }).extend({
        clientId: z.string(),
        deviceClientPublicSecret: z.string().optional(),
      }),
    ),
  })
  .meta({ id: 'SignOn' });

export type Whoami = z.infer<typeof Whoami>;
export const Whoami = z
  .object({
    name: z.string().describe('Shown as the actor in revisions and the audit feed.'),
    principal: z.string().describe('Stays the same across sign-ins.'),
    role: z.enum([...USER_ROLES, ...AGENT_ROLES]),
    expiresAt: time.nullable(),
  })
  .meta({ id: 'Whoami' });
