// A cluster's row, revisions and last report. `domain/delivery/state.ts` explains the columns that delivery uses.
import { sql } from 'drizzle-orm';
import { boolean, index, integer, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import type { Health } from '../../contract/index.ts';
import type { AgentInfo, Condition, ObjectReport } from '../../contract/protocol.ts';
import type { ReportedFacts } from '../../domain/changes/reported-facts.ts';
import type { ClusterDocument, Labels, Observed } from '../../domain/cluster/document.ts';
import type { BundleSettings } from '../../domain/delivery/snapshot.ts';
import type { ActiveDisruption, Busy, Candidate, Procedure, Wait } from '../../domain/delivery/state.ts';
import type { Finding } from '../../domain/findings/finding.ts';
import type { ApiSchemas } from '../../domain/kinds/api-schemas.ts';
import type { NodeProgress } from '../../domain/model/nodes.ts';
import type { EmergencyHold } from '../../domain/model/policies.ts';
import type { Provenance } from '../../domain/model/provenance.ts';
import type { Capacity, Impact, Rendered } from '../../domain/model/verdict.ts';
import type { ProfileRevisions } from '../../domain/profiles/catalog.ts';
import type { PatchedDocument } from '../../domain/profiles/sources.ts';
import {
  CASCADE,
  identifier,
  instant,
  json,
  NOW,
  type Packed,
  searchableJson,
  type Unpacked,
  usesColumn,
  usesIndex,
} from './columns.ts';

/** One narrow row holds all that polls, lists and rollouts ask of a cluster. */
export const clusters = pgTable(
  'clusters',
  {
    name: identifier('name').primaryKey(),
    uid: text('uid').notNull(),
    labels: searchableJson('labels').$type<Labels>().notNull(),
    release: text('release').notNull(),
    platform: text('platform'),
    /** The rollouts that have moved the cluster. A completed one stays here until the cluster's next write. */
    rollouts: json('rollouts').$type<readonly string[]>().notNull().default([]),
    revision: integer('revision').notNull(),
    digest: text('digest').notNull(),
    servedRevision: integer('served_revision').notNull(),
    servedDigest: text('served_digest').notNull(),
    /** A hash of the whole bundle that is served. */
    servedTag: text('served_tag').notNull(),
    candidate: json('candidate').$type<Candidate>(),
    wait: searchableJson('wait').$type<Wait>(),
    disruption: json('disruption').$type<ActiveDisruption>(),
    busy: json('busy').$type<Busy>(),
    procedure: json('procedure').$type<Procedure>(),
    appliedRevision: integer('applied_revision'),
    diverged: boolean('diverged').notNull().default(false),
    attemptedRevision: integer('attempted_revision'),
    health: text('health').$type<Health>().notNull().default('unknown'),
    healthySince: instant('healthy_since'),
    drifted: boolean('drifted').notNull().default(false),
    suspended: boolean('suspended').notNull().default(false),
    features: json('features').$type<string[]>(),
    reportedAt: instant('reported_at'),
    /** These two are set by a restore, until the cluster's agent has reported and has polled. */
    awaitsReport: boolean('awaits_report').notNull().default(false),
    awaitsPoll: boolean('awaits_poll').notNull().default(false),
    lostEtag: text('lost_etag'),
    lastSeen: instant('last_seen'),
    createdAt: instant('created_at').notNull().default(NOW),
  },
  (table) => [
    index('clusters_waiting').on(table.name).where(sql`${table.candidate} is not null`),
    index('clusters_in_procedure').on(table.name).where(sql`${table.procedure} is not null`),
    index('clusters_disrupted').on(table.name).where(sql`${table.disruption} is not null`),
    index('clusters_busy').on(table.name).where(sql`${table.busy} is not null`),
  ],
);

/** Emergency holds. They have their own table and no foreign key, since a plan may lock a cluster's row for seconds. */
export const holds = pgTable('holds', {
  cluster: identifier('cluster').primaryKey(),
  hold: json('hold').$type<EmergencyHold>().notNull(),
});

/** A cluster has a row here only while a rollout has a patch for its own document. */
export const patchedDocuments = pgTable('patched_documents', {
  cluster: identifier('cluster')
    .primaryKey()
    .references(() => clusters.name, CASCADE),
  document: json('document').$type<PatchedDocument>().notNull(),
});

export const revisions = pgTable(
  'revisions',
  {
    cluster: identifier('cluster')
      .notNull()
      .references(() => clusters.name, CASCADE),
    revision: integer('revision').notNull(),
    digest: text('digest').notNull(),
    actor: text('actor').notNull(),
    cause: text('cause').notNull(),
    provenance: json('provenance').$type<Provenance>(),
    createdAt: instant('created_at').notNull().default(NOW),
    document: json('document').$type<Packed<ClusterDocument>>().notNull(),
    /** The effective document. Null where that is `document`, the cluster's own as it was last written. */
    layered: json('layered').$type<Packed<ClusterDocument>>(),
    rendered: json('rendered').$type<Packed<Rendered>>().notNull(),
    delivery: json('delivery').$type<BundleSettings>().notNull(),
    warnings: json('warnings').$type<Finding[]>().notNull(),
    impact: json('impact').$type<Impact>().notNull(),
    capacity: json('capacity').$type<Capacity>(),
    profiles: json('profiles').$type<ProfileRevisions>(),
    /** These four are what the cluster has reported of the revision. */
    appliedAt: instant('applied_at'),
    settledAt: instant('settled_at'),
    disruptedNodes: integer('disrupted_nodes'),
    carriedBy: integer('carried_by'),
    uses: usesColumn('uses'),
    /** The unpacked size of the two documents and `rendered` together, and of `document` alone. */
    bytes: integer('bytes').notNull().default(0),
    documentBytes: integer('document_bytes').notNull().default(0),
  },
  (table) => [primaryKey({ columns: [table.cluster, table.revision] }), usesIndex('revisions', table.uses)],
);

export const reports = pgTable(
  'reports',
  {
    cluster: identifier('cluster')
      .primaryKey()
      .references(() => clusters.name, CASCADE),
    conditions: json('conditions').$type<Condition[]>().notNull(),
    objects: json('objects').$type<ObjectReport[]>().notNull(),
    observed: json('observed').$type<Packed<Observed>>(),
    /** `uses` and `bytes` describe `observed`. */
    uses: usesColumn('uses'),
    bytes: integer('bytes').notNull().default(0),
    agent: json('agent').$type<AgentInfo>(),
    nodes: json('nodes').$type<NodeProgress>(),
    /** The keys of the repairs of drift that the agent last listed, and of their ends, which are in the audit log. */
    undone: json('undone').$type<string[]>(),
    /** The highest revision that the agent has reported as applied while it enforced. */
    enforcedRevision: integer('enforced_revision').notNull(),
    /** The facts that were last taken from `observed`. Null until a report has had that. */
    facts: json('facts').$type<ReportedFacts>(),
  },
  (table) => [usesIndex('reports', table.uses)],
);

export type ClusterRow = typeof clusters.$inferSelect & { hold: EmergencyHold | null };
export type RevisionRow = Omit<Unpacked<typeof revisions.$inferSelect>, 'documentBytes'>;

/** The parts, objects and long texts that other rows refer to, each once and by a SHA-256. */
export const contents = pgTable(
  'contents',
  { digest: identifier('digest').primaryKey(), text: text('text').notNull(), uses: usesColumn('uses') },
  (table) => [usesIndex('contents', table.uses)],
);

/** The schemas that API servers publish. All clusters of one release and feature set share a row. */
export const schemas = pgTable('schemas', {
  digest: text('digest').primaryKey(),
  parts: json('parts').$type<ApiSchemas>().notNull(),
});

/** The schemas that each cluster's agent sent last. */
export const clusterSchemas = pgTable(
  'cluster_schemas',
  {
    cluster: identifier('cluster')
      .primaryKey()
      .references(() => clusters.name, CASCADE),
    digest: text('digest')
      .notNull()
      .references(() => schemas.digest),
  },
  (table) => [index('cluster_schemas_digest').on(table.digest)],
);
