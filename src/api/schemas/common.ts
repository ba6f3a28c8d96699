// The shapes that several routes reply with. Each is tied to its type, so the two cannot drift apart.
import { z } from 'zod';
import { type Finding, LAYERS } from '../../domain/finding.ts';
import { type Change, type Page, PROBLEM_STATUS, type Problem, type ProblemCode } from '../../domain/resources.ts';
import { type Capacity, EFFECTS, type Impact, type Rendered } from '../../domain/verdict.ts';

export const anyObject = z.record(z.string(), z.unknown());
export const time = z.iso.datetime();
export const names = z.array(z.string());

export const findingFields = {
  layer: z.enum(LAYERS),
  rule: z.string().describe('One of the ids in the rule reference.'),
  path: z.string().describe('Such as `network.spec.clusterNetwork[0].hostPrefix`.'),
  message: z.string(),
};

const finding: z.ZodType<Finding> = z
  .object({ ...findingFields, cluster: z.string().optional().describe('Set where a request touches several.') })
  .meta({ id: 'Finding' });
export const findings = z.array(finding);

export const problem: z.ZodType<Problem> = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    detail: z.string().describe('The cause, and the way out.'),
    code: z.enum(Object.keys(PROBLEM_STATUS) as ProblemCode[]),
    requestId: z.string().describe("Finds the request in the hub's log."),
    errors: findings.optional(),
    warnings: findings.optional(),
  })
  .meta({ id: 'Problem' });

const change: z.ZodType<Change> = z
  .object({ path: z.string(), before: z.unknown().optional(), after: z.unknown().optional() })
  .meta({ id: 'Change', description: 'One field that differs. A side that lacks it is left out.' });
export const diff = z.array(change);

const effect = z.enum(EFFECTS);

export const impact: z.ZodType<Impact> = z
  .object({
    effect: effect.describe("The worst of the reasons' effects."),
    reboot: z.boolean(),
    reversible: z.boolean(),
    whitespaceOnly: z.boolean().describe('The nodes would reboot for nothing but white space in cloud.conf.'),
    reasons: z.array(z.object({ effect, reversible: z.boolean(), path: z.string(), message: z.string() })),
  })
  .meta({ id: 'Impact', description: 'What a change does to the cluster.' });

export const capacity: z.ZodType<Capacity> = z
  .object({
    families: z.array(
      z.object({
        family: z.enum(['IPv4', 'IPv6']),
        nodeSubnets: z.string().nullable(),
        podAddressesPerNode: z.string().nullable(),
        serviceAddresses: z.string(),
      }),
    ),
  })
  .meta({ id: 'Capacity', description: 'Counts are decimal text, since IPv6 ranges outgrow a JSON number.' });

export const kubeObjects = z
  .array(
    z.looseObject({
      apiVersion: z.string(),
      kind: z.string(),
      metadata: z.looseObject({ name: z.string(), namespace: z.string().optional() }),
    }),
  )
  .describe('What the agent applies, in order.');

export const rendered: z.ZodType<Rendered> = z
  .object({
    operatorNetwork: z.object({ spec: anyObject }).nullable().describe('Merged, with the static defaults.'),
    cloudConf: z.string().nullable().describe('Stage 1, byte for byte.'),
    ccmConf: z.string().nullable().describe('Stage 2, as a preview.'),
    objects: kubeObjects,
  })
  .meta({ id: 'Rendered' });

export function pageFields<Item>(item: z.ZodType<Item>): {
  items: z.ZodType<Item[]>;
  next: z.ZodType<string | null>;
} {
  return { items: z.array(item), next: z.string().nullable().describe("The next page's cursor; null on the last.") };
}

export function pageOf<Item>(item: z.ZodType<Item>): z.ZodType<Page<Item>> {
  return z.object(pageFields(item));
}
