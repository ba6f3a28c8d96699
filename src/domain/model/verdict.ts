// What the rules say of a document or a change: the findings, what is rendered, the diff and the impact.
import { z } from 'zod';
import { EFFECTS, LAYERS, PROCEDURES } from './constants.ts';
import { anyObject, Handling, KubeObject } from './objects.ts';

const procedureType = z.enum(PROCEDURES);

export type ProcedurePlan = z.infer<typeof ProcedurePlan>;
export const ProcedurePlan = z
  .object({
    type: procedureType,
    steps: z.array(z.string()),
    reboots: z.int().describe('How often the steps reboot each node.'),
  })
  .meta({ id: 'ProcedurePlan', description: 'The steps by which the hub takes a cluster to what was written.' });

export type ProcedureStatus = z.infer<typeof ProcedureStatus>;
export const ProcedureStatus = z
  .object({
    type: procedureType,
    step: z.int().describe('Counted from 1.'),
    of: z.int(),
    description: z.string().describe('What this step does.'),
    waitingFor: z.string(),
    needsConfirmation: z.boolean().describe('It waits for a person or a script to continue it.'),
  })
  .meta({ id: 'ProcedureStatus' });

export type Finding = z.infer<typeof Finding>;
export const Finding = z.object({
  layer: z.enum(LAYERS),
  rule: z.string().describe('One of the ids in the rule reference.'),
  path: z.string().describe('Such as `network.spec.clusterNetwork[0].hostPrefix`.'),
  message: z.string(),
  key: z.string().optional().describe('The same for the same fault, however its message is worded.'),
});

export type ClusterFinding = z.infer<typeof ClusterFinding>;
export const ClusterFinding = Finding.extend({
  cluster: z.string().optional().describe('Set where a request touches several clusters.'),
  resource: z.string().optional().describe("Such as `Profile base`, where the fault is in that resource's own fields."),
}).meta({ id: 'Finding' });
export const findings = z.array(ClusterFinding);

export type Rendered = z.infer<typeof Rendered>;
export const Rendered = z
  .object({
    operatorNetwork: z.object({ spec: anyObject }).nullable().describe('Merged, with the static defaults.'),
    cloudConf: z.string().nullable().describe("The nodes' cloud.conf, byte for byte."),
    ccmConf: z.string().nullable().describe("A preview of the cloud controller manager's cloud.conf."),
    noProxy: z.string().optional().describe("The Proxy's `status.noProxy`, where the Proxy is managed or observed."),
    objects: z.array(KubeObject).describe('What the agent applies, in order.'),
    handling: z.array(Handling).optional().describe('Of the objects for which the agent has no rule of its own.'),
  })
  .meta({ id: 'Rendered' });

const familyCapacity = z.object({
  family: z.enum(['IPv4', 'IPv6']),
  nodeSubnets: z.string().nullable(),
  podAddressesPerNode: z.string().nullable(),
  serviceAddresses: z.string(),
});

export type Capacity = z.infer<typeof Capacity>;
export const Capacity = z
  .object({ families: z.array(familyCapacity) })
  .meta({ id: 'Capacity', description: 'Counts are decimal text, since IPv6 ranges outgrow a JSON number.' });

export type Change = z.infer<typeof Change>;
export const Change = z
  .object({ path: z.string(), before: z.unknown().optional(), after: z.unknown().optional() })
  .meta({ id: 'Change', description: 'One field that differs. A side that lacks it is left out.' });

const effect = z.enum(EFFECTS);

export type Impact = z.infer<typeof Impact>;
export const Impact = z
  .object({
    effect: effect.describe("The worst of the reasons' effects."),
    reboot: z.boolean(),
    reversible: z.boolean(),
    whitespaceOnly: z.boolean().describe('The nodes would reboot for nothing but white space in cloud.conf.'),
    reasons: z.array(
      z.object({
        effect,
        reversible: z.boolean(),
        path: z.string(),
        message: z.string(),
        fate: z.enum(['deleted', 'restored', 'stays']).optional().describe('Set where an entry leaves `objects`.'),
      }),
    ),
    pools: z
      .array(z.object({ name: z.string(), effect, nodes: z.int().optional() }))
      .optional()
      .describe(
        'The pools that get a new config. `nodes` is what agents report, summed where this is of several clusters.',
      ),
    procedure: ProcedurePlan.optional(),
  })
  .meta({ id: 'Impact', description: 'What a change does to the cluster.' });

export type Verdict = z.infer<typeof Verdict>;
export const Verdict = z
  .object({
    valid: z.boolean(),
    errors: findings,
    warnings: findings,
    rendered: Rendered.optional(),
    capacity: Capacity.optional(),
    impact: Impact.optional().describe('Of the step from `previous`, where that is given and the document is valid.'),
  })
  .meta({ id: 'Verdict', description: '`rendered` is present unless a `schema` or `operator` error stands.' });

export type Outstanding = z.infer<typeof Outstanding>;
export const Outstanding = z.object({
  rollout: z.string(),
  profiles: z.array(z.string()),
  direction: z
    .enum(['forward', 'back'])
    .describe(
      '`back` is what a rollback of that rollout would do. A move that this write unpauses is always `forward`.',
    ),
  diff: z.array(Change).describe('From the document that this write leaves.'),
  impact: Impact,
});

export type WriteOutcome = z.infer<typeof WriteOutcome>;
export const WriteOutcome = z
  .object({
    dryRun: z.boolean(),
    changed: z.boolean().describe('False where the write makes no revision.'),
    diff: z.array(Change),
    impact: Impact,
    warnings: findings,
    outstanding: z
      .array(Outstanding)
      .optional()
      .describe('The moves of earlier, unsettled rollouts that this write alters. They count as reviewed with it.'),
  })
  .meta({ id: 'WriteOutcome' });

export type ImpactReason = Impact['reasons'][number];
