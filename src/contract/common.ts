import { z } from 'zod';
import { findings } from '../domain/model/verdict.ts';
import { PROBLEM_STATUS, type ProblemCode } from './constants.ts';

export const time = z.iso.datetime();

const page = z.object({ next: z.string().nullable().describe("The next page's cursor; null on the last.") });

export type Page<Item> = { items: Item[] } & z.infer<typeof page>;
export function pageOf<Item extends z.ZodType>(item: Item) {
  return z.object({ items: z.array(item), ...page.shape });
}

export type Signature = z.infer<typeof Signature>;
export const Signature = z.object({
  signedAt: time.describe('When the hub served it.'),
  values: z.array(z.string()).describe('An Ed25519 signature in base64 for each of its keys.'),
});

export type Deletion = z.infer<typeof Deletion>;
export const Deletion = z
  .object({
    cluster: z.string(),
    uid: z.string().describe('The `uid` that its bundles had.'),
    deletedAt: time,
    signature: Signature.optional().describe('Present where the hub has a signing key.'),
  })
  .meta({ id: 'Deletion', description: "With a 401, it tells an agent that its token's cluster was deleted." });

export type Problem = z.infer<typeof Problem>;
export const Problem = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    detail: z.string().describe('The cause, and the way out.'),
    code: z.enum(Object.keys(PROBLEM_STATUS) as ProblemCode[]),
    requestId: z.string().describe("Finds the request in the hub's log."),
    errors: findings.optional(),
    warnings: findings.optional(),
    deletion: Deletion.optional(),
  })
  .meta({ id: 'Problem' });

export type ServiceStatus = z.infer<typeof ServiceStatus>;
export const ServiceStatus = z.object({ status: z.literal('ok') });
