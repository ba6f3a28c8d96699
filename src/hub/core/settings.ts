// Declares the environment variables that set up a hub, each with its check, its default and its meaning.
// scripts/manual.ts makes the manual's table from them.
import { z } from 'zod';
import { isPinned } from '../../domain/install/manifest.ts';
import { imageName, keyList } from '../../domain/install/options.ts';
import { keysIn } from '../../domain/signing/keys.ts';
import { splitPoolerOption } from '../../store/postgres.ts';
import { hashToken } from './secret.ts';

const DAY_SECONDS = 86_400;
const SHARD_LOCATIONS = ['wnam', 'enam', 'sam', 'weur', 'eeur', 'apac', 'oc', 'afr', 'me'];

function wholeNumber(min: number, max: number): z.ZodType<number> {
  const error = `must be a whole number from ${min} to ${max}`;
  return z.coerce.number({ error }).int({ error }).min(min, { error }).max(max, { error });
}

const databaseUrl = z
  .string()
  .trim()
  .regex(/^postgres(?:ql)?:\/\//, 'must be like postgres://user:password@host/database')
  // Otherwise a part of the password would be taken for the host.
  .refine(
    (url) => !/^\w+:\/\/[^/?@]*:[^/?@]*[/?][^=]*@/.test(url),
    'must have "/" and "?" in its password written as %2F and %3F',
  )
  .refine(
    (url) => /^(?:true|false)$/.test(splitPoolerOption(url).pgbouncer ?? 'false'),
    'must set pgbouncer to true or false',
  );

const adminToken = z
  .string()
  .trim()
  .min(24, 'must have at least 24 characters')
  .regex(/^[!-~]*$/, 'must be printable ASCII without spaces');

export const HUB_VARIABLES = {
  HOST: z.string().default('127.0.0.1').describe('The address to listen on, which the image sets to `0.0.0.0`.'),
  PORT: wholeNumber(0, 65_535).default(8787).describe('The port to listen on.'),
  DATABASE_URL: databaseUrl
    .optional()
    .describe(
      'The Postgres to use in place of the embedded store, as `postgres://user:password@host/database` with `/` and `?` in the password percent-encoded.',
    ),
  FLEETCONF_DATA_DIR: z.string().default('.fleetconf').describe("The embedded store's folder."),
  FLEETCONF_POOL_SIZE: wholeNumber(1, 1000).default(5).describe("The connections in each of the hub's two pools."),
  FLEETCONF_ADMIN_TOKEN: adminToken
    .optional()
    .describe('An admin token of at least 24 characters, without which the first start makes one.'),
  FLEETCONF_PUBLIC_URL: z
    .url({ protocol: /^https?$/, error: 'must be like https://hub.example.com' })
    .optional()
    .describe('The URL at which agents and people reach the hub, if a proxy hides that from its requests.'),
  FLEETCONF_AGENT_IMAGE: imageName
    .refine(isPinned, 'must end in a digest, or in a tag other than latest')
    .optional()
    .describe('The image of an agent manifest that names none, with a digest or a tag other than `latest`.'),
  FLEETCONF_SIGNING_KEY: keyList('private').optional().describe('The private keys that [sign bundles](signing.md).'),
  FLEETCONF_RATE_LIMIT: wholeNumber(0, 1_000_000)
    .default(500)
    .describe('The requests a second that each token may make of each hub, or `0` for no limit.'),
  FLEETCONF_SILENT_AFTER_SECONDS: wholeNumber(1, DAY_SECONDS)
    .default(300)
    .describe('The time without contact after which a cluster is `silent`.'),
  FLEETCONF_KEEP_REVISIONS: wholeNumber(2, 1_000_000)
    .default(100)
    .describe('How many revisions of each cluster are kept, and at least 2.'),
  FLEETCONF_KEEP_AUDIT_DAYS: wholeNumber(1, 36_500)
    .default(365)
    .describe('How long audit events and ended rollouts are kept.'),
  FLEETCONF_LOG_LEVEL: z
    .enum(['info', 'warn', 'error'], 'must be info, warn or error')
    .default('info')
    .describe('The lowest level that is logged: `info`, `warn` or `error`.'),
  FLEETCONF_SHARD_LOCATION: z
    .enum(SHARD_LOCATIONS, `must be one of ${SHARD_LOCATIONS.join(', ')}`)
    .optional()
    .describe("[On Workers](workers.md), the part of the world that holds the agents' polls."),
};

type Variables = z.output<z.ZodObject<typeof HUB_VARIABLES>>;

/** Reads these variables, and no others. An empty one counts as unset. The error names a variable, never its value. */
export function readVariables<Name extends keyof Variables>(env: object, ...names: Name[]): Pick<Variables, Name> {
  const schema: z.ZodType = z.object(Object.fromEntries(names.map((name) => [name, HUB_VARIABLES[name]])));
  const result = schema.safeParse(Object.fromEntries(Object.entries(env).filter(([, value]) => value !== '')));
  if (result.success) return result.data as Pick<Variables, Name>;
  throw new Error(result.error.issues.map(({ path, message }) => `${path.join('.')} ${message}`).join('; '));
}

export type HubSettings = ReturnType<typeof readHubSettings>;

/** Reads the settings that the use cases go by, on either runtime. */
export function readHubSettings(env: object) {
  const given = readVariables(
    env,
    'FLEETCONF_ADMIN_TOKEN',
    'FLEETCONF_PUBLIC_URL',
    'FLEETCONF_AGENT_IMAGE',
    'FLEETCONF_SIGNING_KEY',
    'FLEETCONF_RATE_LIMIT',
    'FLEETCONF_SILENT_AFTER_SECONDS',
    'FLEETCONF_KEEP_REVISIONS',
    'FLEETCONF_KEEP_AUDIT_DAYS',
  );
  return {
    adminTokenHash: given.FLEETCONF_ADMIN_TOKEN && hashToken(given.FLEETCONF_ADMIN_TOKEN),
    publicUrl: given.FLEETCONF_PUBLIC_URL?.replace(/\/$/, ''),
    agentImage: given.FLEETCONF_AGENT_IMAGE,
    /** Each key signs every bundle. New manifests trust the first. */
    signingKeys: keysIn(given.FLEETCONF_SIGNING_KEY ?? ''),
    rateLimit: given.FLEETCONF_RATE_LIMIT,
    silentAfterSeconds: given.FLEETCONF_SILENT_AFTER_SECONDS,
    keepRevisions: given.FLEETCONF_KEEP_REVISIONS,
    keepAuditSeconds: given.FLEETCONF_KEEP_AUDIT_DAYS * DAY_SECONDS,
  };
}
