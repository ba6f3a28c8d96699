import { z } from 'zod';
import { envelopeFields } from '../domain/cluster/envelope.ts';
import { BundleContent } from '../domain/kinds/bundle.ts';
import { MANAGED_PARTS } from '../domain/kinds/handling.ts';
import { Permit, PermitRequest } from '../domain/model/disruption.ts';
import { NodeProgress } from '../domain/model/nodes.ts';
import { AgentInfo, Condition, longText, Observed, shortText } from '../domain/model/objects.ts';
import { Signature } from './common.ts';
import { MAX_UNDONE } from './constants.ts';
import { MAX_REVISION, wholeNumber } from './parameters.ts';

export type { ManagedPart } from '../domain/cluster/document.ts';
export { MANAGED_PARTS, Permit, PermitRequest };

export const MAX_WAIT_SECONDS = 120;

export const waitSeconds = wholeNumber(0, 86_400)
  .optional()
  .describe(`Seconds to hold an unchanged poll. The hub holds it for ${MAX_WAIT_SECONDS} at most.`);

export type Bundle = z.infer<typeof Bundle>;
export const Bundle = BundleContent.extend({
  maintenanceWindow: envelopeFields.maintenanceWindow,
  signature: Signature.optional().describe('Present where the hub has a signing key.'),
}).meta({ id: 'Bundle' });

export type ObjectReport = z.infer<typeof ObjectReport>;
export const ObjectReport = z
  .object({
    apiVersion: shortText,
    kind: shortText,
    namespace: shortText.optional(),
    name: shortText,
    state: shortText.describe('Unchanged, Applied, Differs, Failed or Skipped.'),
    paths: z.array(z.string()).optional().describe('The fields that differ. Never their values, which may be secret.'),
    message: longText.optional(),
  })
  .meta({ id: 'ObjectReport' });

export type UndoneDrift = z.infer<typeof UndoneDrift>;
export const UndoneDrift = z.object({
  at: z.iso.datetime(),
  object: z.string().max(1024),
  paths: z.array(shortText).max(100).describe('Empty where the object had been deleted.'),
  managers: z.array(shortText).max(100).describe('The field managers that had written those fields.'),
  disrupts: z.boolean().optional().describe('Undoing it may drain or reboot nodes, or change their network.'),
});

const revision = z.int().min(0).max(MAX_REVISION);

export type StatusReport = z.infer<typeof StatusReport>;
export const StatusReport = z
  .object({
    appliedRevision: revision.describe('0 until a revision has been applied whole.'),
    appliedDigest: z
      .string()
      .max(128)
      .optional()
      .describe("That bundle's `digest`. A restored hub may have given its number to another."),
    appliedAt: z.iso.datetime().optional().describe("When that revision was applied, by the cluster's clock."),
    revisionUnknown: z
      .boolean()
      .optional()
      .describe('The agent cannot read its state, so `appliedRevision` says nothing.'),
    attemptedRevision: revision.optional().describe('What the conditions speak of, if not the applied revision.'),
    conditions: z
      .array(Condition)
      .refine((list) => new Set(list.map(({ type }) => type)).size === list.length, 'List each type once'),
    objects: z.array(ObjectReport).optional(),
    observed: Observed.optional(),
    nodes: NodeProgress.optional(),
    permit: Permit.optional().describe('The last that was granted, or why the agent waits for one.'),
    undone: z.array(UndoneDrift).max(MAX_UNDONE).optional().describe('The drift that it last undid, oldest first.'),
    agent: AgentInfo.optional().describe('Without it, the hub holds back an object that needs a new permission.'),
  })
  .meta({ id: 'StatusReport' });
