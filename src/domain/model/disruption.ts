// The permit that an agent asks for before it disrupts nodes, and how the calendar describes a disruption.
import { z } from 'zod';
import { EFFECTS, HOLDS } from './constants.ts';
import { longText, shortText } from './objects.ts';
import { Provenance } from './provenance.ts';

const identity = z.string().max(1024).describe('Such as `MachineConfig.machineconfiguration.openshift.io/99-chrony`.');

export type PermitRequest = z.infer<typeof PermitRequest>;
export const PermitRequest = z
  .object({
    revision: z.int32().min(0).describe('The one that the agent is about to write.'),
    digest: z.string().max(128).describe("That bundle's `digest`."),
    appliedRevision: z.int32().min(0).describe('The same as `revision` for a repair.'),
    disrupts: z.boolean().describe('Writing the new revision may disrupt the nodes. False for a repair alone.'),
    repairs: z
      .array(
        z.object({
          object: identity,
          paths: z.array(z.string()).describe('Empty for the whole object.'),
          disrupts: z.boolean(),
        }),
      )
      .describe("Others' changes that the write would undo."),
    busy: z
      .object({ reason: shortText, message: longText })
      .optional()
      .describe('The condition ClusterBusy, as the agent has just found it.'),
  })
  .meta({ id: 'PermitRequest' });

export type Permit = z.infer<typeof Permit>;
export const Permit = z
  .object({
    kept: z.array(identity).describe('These must not be repaired, since a newer document differs there.'),
    wait: z
      .object({
        held: z.enum(HOLDS).optional(),
        message: longText,
        endsBy: z.enum(['itself', 'deadline', 'person']),
        until: z.iso.datetime({ offset: true }).optional(),
      })
      .describe('Why the nodes may not be disrupted now. Under an emergency hold, nothing may be written.'),
    grantedAt: z.iso.datetime().describe('They may be, and the cluster has its place under the limits.'),
  })
  .partial()
  .meta({ id: 'Permit' });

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
