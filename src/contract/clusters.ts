// A cluster, with its status, its revisions, its objects and its hosts.
import { z } from 'zod';
import { NodeProgress } from '../domain/model/nodes.ts';
import { AgentInfo, anyObject, Condition, KubeObject, Observed } from '../domain/model/objects.ts';
import { EmergencyHold } from '../domain/model/policies.ts';
import { Preview } from '../domain/model/profiles.ts';
import { Provenance } from '../domain/model/provenance.ts';
import { HostTopology } from '../domain/model/topology.ts';
import {
  Capacity,
  Change,
  findings,
  Impact,
  ProcedureStatus,
  Rendered,
  WriteOutcome,
} from '../domain/model/verdict.ts';
import { fields } from '../domain/requests/fields.ts';
import { ObjectReport, waitSeconds } from './agents.ts';
import { time } from './common.ts';
import { CLUSTER_STATES, HEALTHS, HOLDS } from './constants.ts';
import { clusterDocument, documentWith } from './documents.ts';
import {
  flag,
  MAX_REVISION,
  oneOf,
  pagedByName,
  type QueryOf,
  selector,
  wholeNumber,
  writeQuery,
} from './parameters.ts';
import { RECEIPT_HEADER } from './protocol.ts';

const listedValue = z.string().regex(/^[\w.]{1,64}$/, 'a value that the fleet summary lists');

export type FleetFilter = QueryOf<typeof FleetFilter>;
export const FleetFilter = {
  selector,
  prefix: z
    .string()
    .regex(/^[a-z0-9-]{1,63}$/, "the start of a cluster's name")
    .optional()
    .describe('Only the clusters whose name starts with this.'),
  state: oneOf(CLUSTER_STATES),
  health: oneOf(HEALTHS),
  suspended: flag('Only the clusters whose agent is suspended, or only the others.'),
  held: flag('Only the clusters that are on hold or have a revision held back, or only the others.'),
  outdated: flag('Only the clusters whose `agentNeeds` is set, or only the others.'),
  release: listedValue.optional(),
  platform: listedValue.optional(),
};

export type ClusterFilter = QueryOf<typeof ClusterFilter>;
export const ClusterFilter = { ...FleetFilter, ...pagedByName };

export const clusterWriteQuery = {
  ...writeQuery,
  force: flag('Lets an admin skip the `change` layer, until an agent has reported.'),
};

export const adoptQuery = {
  ...writeQuery,
  drift: flag('Takes only the fields that were changed by hand, and leaves the rest of the document as it is.'),
};

export const rollbackQuery = {
  ...clusterWriteQuery,
  now: flag('Lets an admin pass the maintenance window and the limits on disruption. It takes a `reason`.'),
};

export const diffQuery = {
  from: wholeNumber(1, MAX_REVISION)
    .optional()
    .describe('By default, the stored one before, or else nothing, which shows as 0.'),
};

export const pollQuery = { wait: waitSeconds };

export const receiptHeaders = {
  [RECEIPT_HEADER]: z.string().optional().describe("From the reply to the agent's last report."),
};

export const pollHeaders = {
  'If-None-Match': z.string().optional().describe('The ETag of the bundle that the caller has.'),
  ...receiptHeaders,
};

export type StatusSummary = z.infer<typeof StatusSummary>;
export const StatusSummary = z
  .object({
    state: z.enum(CLUSTER_STATES),
    health: z.enum(HEALTHS),
    release: z.string(),
    platform: z.string().nullable(),
    servedRevision: z.int().describe('The revision that the bundle holds.'),
    held: z.enum(HOLDS).nullable().describe("Why the newest revision, or a rollout's move, is not served yet."),
    heldMessage: z.string().nullable().describe('The same in words.'),
    heldUntil: time.nullable().describe('When that ends, where it is known.'),
    hold: EmergencyHold.nullable(),
    disrupted: z
      .boolean()
      .describe('It was served a change that restarts pods or nodes, and has not reported it done.'),
    procedure: ProcedureStatus.nullable().describe('Set until the cluster has reported its last step done.'),
    appliedRevision: z.int().nullable(),
    lastSeen: time.nullable(),
    suspended: z
      .object({ reason: z.string(), since: z.string().optional() })
      .nullable()
      .describe('Set while the agent, by its last report, is suspended from inside the cluster.'),
    agent: AgentInfo.nullable().describe('Null until a report has described it.'),
    agentNeeds: z
      .enum(['upgrade', 'manifest'])
      .nullable()
      .describe('What it takes for the agent to apply the newest revision, or a move that waits for it.'),
    conditions: z.array(Condition),
    warnings: findings,
    capacity: Capacity.nullable(),
  })
  .meta({ id: 'StatusSummary' });

export type Advice = z.infer<typeof Advice>;
export const Advice = z
  .object({
    severity: z.enum(['fault', 'warning', 'note']),
    title: z.string(),
    message: z.string().nullable().describe('In the words of the agent, the hub or the person behind it.'),
    since: z.string().nullable(),
    until: time.nullable(),
    next: z.string().describe('What to do.'),
    command: z.string().nullable(),
  })
  .meta({ id: 'Advice' });

const driftedField = z.object({
  object: z.string(),
  path: z.string(),
  wanted: z.unknown().optional().describe('Left out where the revision does not set it.'),
  live: z.unknown().optional().describe('Left out where the cluster lacks it.'),
  observed: z.boolean().describe('False where the agent does not report live values, as for a MachineSet.'),
});

export type ClusterStatus = z.infer<typeof ClusterStatus>;
export const ClusterStatus = StatusSummary.extend({
  attemptedRevision: z.int().nullable(),
  objects: z.array(ObjectReport),
  nodes: NodeProgress.nullable().describe('As last reported. Null where the agent does not tell.'),
  observed: Observed.nullable(),
  network: anyObject.nullable().describe('The Network status of what is applied.'),
  lastReport: z
    .object({ at: time.nullable(), conditions: z.array(Condition) })
    .nullable()
    .describe('Set while the agent is silent, when `conditions` are Unknown.'),
  drift: z.array(driftedField).describe('The fields that differ, by the last report. Inline credentials are redacted.'),
  brokenRules: z
    .array(
      z.object({
        policy: z.string(),
        name: z.string(),
        rule: z.string(),
        message: z.string().optional(),
        fault: z.string().optional().describe('Set where the rule gave no answer.'),
      }),
    )
    .describe("The policies' rules that the newest revision breaks now."),
  advice: z.array(Advice).describe('What needs attention, the worst first.'),
}).meta({ id: 'ClusterStatus' });

const identity = { name: z.string(), revision: z.int() };
const preview = Preview.optional().describe('Only in the dry run of a command: what would reach the cluster.');
const written = { ...identity, ...WriteOutcome.shape, status: StatusSummary.optional() };

export type Cluster = z.infer<typeof Cluster>;
export const Cluster = documentWith({ ...identity, status: StatusSummary, preview }).meta({ id: 'Cluster' });

export type WrittenCluster = z.infer<typeof WrittenCluster>;
export const WrittenCluster = documentWith(written).meta({
  id: 'WrittenCluster',
  description: 'In a dry run, `revision` is the number that the write would get, and `status` is left out.',
});

export const adoptedFields = {
  ...written,
  unknownFields: z.array(z.string()).describe('Fields of the live objects that stay with the cluster.'),
  patch: anyObject
    .optional()
    .describe('With `drift`: what it lays over the own document. A null stays there, to remove what a profile gives.'),
  leftOut: z
    .array(z.object({ object: z.string(), reason: z.string() }))
    .optional()
    .describe('With `drift`: what differs and cannot be taken, such as a Secret.'),
};

export const rolledBackFields = {
  ...written,
  to: z.int().describe('The revision whose own document it returns to.'),
  undoes: z.int().optional().describe('Where the hub chose `to`: the revision whose change this takes back.'),
};

export type RolledBackCluster = z.infer<typeof RolledBackCluster>;
export const RolledBackCluster = documentWith({ ...rolledBackFields, preview }).meta({ id: 'RolledBackCluster' });

export type AdoptedCluster = z.infer<typeof AdoptedCluster>;
export const AdoptedCluster = documentWith(adoptedFields).meta({ id: 'AdoptedCluster' });

export type EffectiveDocument = z.infer<typeof EffectiveDocument>;
export const EffectiveDocument = z
  .object({
    revision: z.int(),
    document: clusterDocument,
    profiles: z.array(
      z.object({
        ...identity,
        beyondReach: z.literal(true).optional().describe("The token's selector does not let it read this profile."),
      }),
    ),
    sources: z.record(z.string(), z.string()).describe("For each field's path, `cluster` or `profile/NAME`."),
  })
  .meta({ id: 'EffectiveDocument' });

export type RevisionSummary = z.infer<typeof RevisionSummary>;
export const RevisionSummary = z
  .object({
    revision: z.int(),
    createdAt: time,
    actor: z.string().describe('The name of the token that made it.'),
    cause: z.string().describe('Such as `put`, `rollback to 3` or `profile base revision 2`.'),
    provenance: Provenance.nullable(),
    digest: z.string().describe('Of the rendered objects.'),
    impact: Impact,
    appliedAt: time.nullable().describe('When the agent had written all of it. Null unless the cluster reported that.'),
    settledAt: time.nullable().describe('When the cluster first reported being healthy on it, with its nodes done.'),
    disruptedNodes: z
      .int()
      .nullable()
      .describe('The nodes that it drained or rebooted, so far until it has settled. Null where that is unknown.'),
    carriedBy: z.int().nullable().describe('The later revision that the cluster applied in its place.'),
  })
  .meta({ id: 'RevisionSummary' });

export type Revision = z.infer<typeof Revision>;
export const Revision = RevisionSummary.extend({
  document: clusterDocument,
  effective: clusterDocument,
  rendered: Rendered,
  warnings: findings,
}).meta({ id: 'Revision' });

export type RevisionDiff = z.infer<typeof RevisionDiff>;
export const RevisionDiff = z
  .object({ from: z.int(), to: z.int(), diff: z.array(Change), impact: Impact })
  .meta({ id: 'RevisionDiff' });

export const RollbackRequest = fields({
  revision: z
    .int()
    .min(1)
    .max(MAX_REVISION)
    .optional()
    .describe('By default, the one before the last change of the own document.'),
});

export type ClusterObject = z.infer<typeof ClusterObject>;
export const ClusterObject = ObjectReport.pick({ apiVersion: true, kind: true, namespace: true, name: true })
  .extend({
    id: z.string().describe('`KIND.GROUP/NAME` or `KIND.GROUP/NAMESPACE/NAME`.'),
    path: z.string().nullable().describe('Where the effective document states it: an entry of `objects`, or a part.'),
    report: ObjectReport.pick({ state: true, paths: true, message: true })
      .nullable()
      .describe("Null where the agent's last report does not name it."),
    pending: z
      .object({ revision: z.int(), held: z.boolean().describe('That revision is not served yet.') })
      .nullable()
      .describe('Set where a revision on which the agent has not reported adds, changes or removes it.'),
    removal: z
      .object({
        fate: z
          .enum(['deleted', 'restored', 'stays'])
          .nullable()
          .describe('As planned. Null where the hub cannot tell.'),
        applied: z.boolean().describe('The agent has applied a revision without it.'),
      })
      .nullable()
      .describe('Set where the newest revision no longer has it.'),
    sources: z.array(z.string()).describe('The layers that set its fields, lowest first: `profile/NAME` or `cluster`.'),
    findings: findings.describe('From when the newest revision was made.'),
    manifest: KubeObject.nullable().describe('As the newest revision renders it.'),
  })
  .meta({ id: 'ClusterObject' });

const reported = {
  revision: z.int().describe('The newest revision.'),
  reportedAt: time.nullable().describe('Null until an agent has reported.'),
  silent: z.boolean().describe('The agent is silent, so its report may no longer be true.'),
};

export type ClusterObjects = z.infer<typeof ClusterObjects>;
export const ClusterObjects = z.object({ ...reported, items: z.array(ClusterObject) }).meta({ id: 'ClusterObjects' });

export type ClusterHosts = z.infer<typeof ClusterHosts>;
export const ClusterHosts = z
  .object({
    ...reported,
    omittedNodes: z.int().describe("The nodes that did not fit in the agent's report."),
    ...HostTopology.shape,
  })
  .meta({ id: 'ClusterHosts' });
