// The hosts' network as a graph: what sits on what, for each set of nodes that are alike.
import { z } from 'zod';
import { Finding } from './verdict.ts';

export type HostElement = z.infer<typeof HostElement>;
export const HostElement = z
  .object({
    role: z.enum(['interface', 'mapping', 'attachment']),
    name: z.string(),
    type: z.string().optional().describe("nmstate's type of an interface, or the kind of an attachment."),
    presence: z
      .enum(['reported', 'wanted', 'leaving', 'missing', 'unknown'])
      .describe(
        'No report confirms what is `wanted`. A policy removes what is `leaving`. The last two are only named.',
      ),
    details: z.array(z.string()).describe("Such as a bond's mode or a VLAN's id. A change reads `REPORTED → WANTED`."),
    mtu: z.int().optional().describe('What it has once the policies have run, where that is known.'),
    reportedMtu: z.int().optional(),
    on: z
      .array(z.object({ element: z.int().describe('An index in `elements`.'), reported: z.boolean() }))
      .describe('What it sits on: its ports, its base, its bridge or its mapping.'),
    objects: z.array(z.string()).describe('The ids of the objects that state it.'),
    findings: z.array(z.int()).describe('Indexes in `findings`.'),
  })
  .meta({ id: 'HostElement' });

export type NodeSet = z.infer<typeof NodeSet>;
export const NodeSet = z
  .object({
    nodes: z.array(z.string()),
    selector: z.string().optional().describe('Stands in for `nodes` where no reported node has these labels.'),
    reported: z.boolean().describe('The nodes have reported their interfaces.'),
    templated: z.boolean().describe('Each node fills in some names of a policy, and those are left out.'),
    elements: z.array(HostElement),
  })
  .meta({ id: 'NodeSet' });

export type HostTopology = z.infer<typeof HostTopology>;
export const HostTopology = z.object({
  nodeSets: z.array(NodeSet),
  unplaced: z.array(z.string()).describe('The ids of the attachments that select none of those nodes.'),
  findings: z
    .array(
      Finding.extend({
        severity: z.enum(['error', 'warning']),
        object: z.string().optional().describe('The id of the object at fault.'),
      }),
    )
    .describe('Of the newest revision, against the last report.'),
});
