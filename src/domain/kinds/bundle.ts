// A bundle is what the hub serves to an agent: one revision's objects, and the terms on which to apply them. This schema
// is its one statement. The API's `Bundle` adds the maintenance window and the signature, whose schemas the kinds may
// not import. The agent runs without zod, so it imports only the types.
import { z } from 'zod';
import { anyObject, InstallFacts } from '../model/objects.ts';
import { Rendered } from '../model/verdict.ts';
import { MANAGED_PARTS } from './handling.ts';

/** Some parts of a document, and objects with their handling: all that a revision manages, or what has left it. */
export type Managed = z.infer<typeof Managed>;
const Managed = z.object({
  parts: z.array(z.string()),
  objects: Rendered.shape.objects,
  handling: Rendered.shape.handling,
});

export type BundleContent = z.infer<typeof BundleContent>;
export const BundleContent = z.object({
  protocol: z.int().describe('Rises only when an agent that ignores unknown fields would misread a bundle.'),
  cluster: z.string().describe('The cluster that it is for.'),
  uid: z.string().describe('Differs when a cluster is registered anew, which starts its revisions again at 1.'),
  revision: z.int(),
  digest: z.string().describe('Of `objects`.'),
  objects: Rendered.shape.objects,
  handling: Rendered.shape.handling,
  parts: z.array(z.enum(MANAGED_PARTS)).describe('The parts that the document has, even empty. No other is managed.'),
  platformSpec: anyObject.optional().describe('Used only to create Infrastructure where it is absent.'),
  mode: z.enum(['enforce', 'observe']),
  release: z.string(),
  facts: InstallFacts,
  waive: z.array(z.string()),
  cloudConf: z.string().nullable().describe("The nodes' cloud.conf as rendered, to compare with the cluster's own."),
  rebootRevision: z
    .int()
    .describe('The newest revision up to this one that may disrupt nodes, or 0. It waits for `maintenanceWindow`.'),
  atOnce: z.boolean().optional().describe('An admin has this revision pass the window and the limits.'),
  urgent: z.boolean().optional().describe('An admin broke the glass for this revision.'),
  restore: Managed.optional().describe(
    'The entries that have left `objects`, and the parts that a rollback has taken away. The agent takes back no other.',
  ),
  irreversibleRevision: z.int().optional().describe('The newest revision up to this one that cannot be undone, or 0.'),
  revertIfCutOff: z.object({ afterSeconds: z.int() }).optional().describe('As the document has it.'),
});
