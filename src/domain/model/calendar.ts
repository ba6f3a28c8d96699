import { z } from 'zod';
import { EFFECTS, HOLDS } from './constants.ts';
import { Provenance } from './provenance.ts';

export type ChangeOrigin = z.infer<typeof ChangeOrigin>;
export const ChangeOrigin = z
  .object({
    cause: z.string().describe('As a revision has it, such as `patch` or `profile proxy revision 3`.'),
    actor: z.string(),
    provenance: Provenance.nullable(),
  })
  .meta({ id: 'ChangeOrigin' });

/** What disrupts a cluster's nodes, in the past, now or later. */
export type Disruptor = z.infer<typeof Disruptor>;
export const Disruptor = z.object({
  cause: z.enum(['revision', 'rollout', 'procedure', 'drift-repair', 'upgrade', 'other-tool']),
  effect: z.enum(EFFECTS).nullable().describe('As the hub predicted it. Null where it predicted none.'),
  description: z.string().nullable().describe("The agent's words for others' work, a procedure's step, or the like."),
  changes: z.array(ChangeOrigin).describe('The writes that reach the cluster together, oldest first.'),
});

export type Postponement = z.infer<typeof Postponement>;
export const Postponement = z.object({
  held: z.enum(HOLDS).nullable(),
  message: z.string().describe('What it waits for.'),
  earliest: z.iso
    .datetime()
    .nullable()
    .describe('Once freezes and the window allow it. Null where no time ends the wait.'),
});
