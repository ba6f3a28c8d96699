// The columns of the tables that `get`, `describe` and other commands print.

import type * as Api from '../../client/index.ts';
import type { RevisionSummary } from '../../client/index.ts';
import { age, type Columns, coloured } from './table.ts';

export function labelText(labels: Api.Labels = {}): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join(',');
}

export function agentText({ agent, agentNeeds }: Api.StatusSummary): string | undefined {
  return agentNeeds ? `${agent?.version ?? 'unknown'} (needs ${agentNeeds})` : agent?.version;
}

function revisionText({ revision, status: { held, procedure } }: Api.Cluster): string | number {
  const step = procedure && `${procedure.type} ${procedure.step}/${procedure.of}`;
  const notes = [step, procedure?.needsConfirmation && 'to confirm', held && `held: ${held}`].filter(Boolean);
  return notes.length > 0 ? `${revision} (${notes.join(', ')})` : revision;
}

export const CLUSTER_TABLE: Columns<Api.Cluster> = {
  NAME: ({ name }) => name,
  STATE: ({ status }) => (status.suspended ? `${status.state} (suspended)` : coloured(status.state)),
  HEALTH: ({ status }) => coloured(status.health),
  RELEASE: ({ status }) => status.release,
  PLATFORM: ({ status }) => status.platform,
  REVISION: revisionText,
  APPLIED: ({ status }) => status.appliedRevision,
  SEEN: ({ status }) => age(status.lastSeen),
};

export const WIDE_CLUSTER_TABLE: Columns<Api.Cluster> = {
  ...CLUSTER_TABLE,
  AGENT: ({ status }) => agentText(status),
  WARNINGS: ({ status }) => status.warnings.length,
  LABELS: ({ labels }) => labelText(labels),
};

export const PROFILE_TABLE: Columns<Api.Profile> = {
  NAME: ({ name }) => name,
  SELECTOR: ({ selector }) => selector || '(all)',
  PRIORITY: ({ priority }) => priority,
  REVISION: ({ revision, status }) => (status.deleting ? `${revision} (deleting)` : revision),
  STABLE: ({ status }) => status.stableRevision || undefined,
  ROLLOUT: ({ status }) => status.rollout && coloured(status.rollout.state),
};

export const POLICY_TABLE: Columns<Api.Policy> = {
  NAME: ({ name }) => name,
  SELECTOR: ({ selector }) => selector || '(all)',
  'MAX DISRUPTED': ({ maxDisrupted }) => maxDisrupted,
  DISRUPTED: ({ status }) => status.disrupted.length,
};

export const PLAN_TABLE: Columns<Api.PlanHeader> = {
  ID: ({ id }) => id,
  STATE: ({ state, stale }) => (stale ? `${state} (stale)` : state),
  AGE: ({ createdAt }) => age(createdAt),
  AUTHOR: ({ author }) => author,
  OWNER: ({ owner }) => owner,
  CLUSTERS: ({ counts }) => counts.clusters,
  DISRUPTS: ({ counts }) => counts.rebooting,
  APPROVALS: ({ approvals: { given, required } }) => (required > 0 ? `${given.length} of ${required}` : undefined),
  REASON: ({ reason }) => reason,
};

export const POOL_TABLE: Columns<Api.Pool> = {
  NAME: ({ name }) => name,
  CIDR: ({ cidr }) => cidr,
  DOMAIN: ({ domain }) => domain,
  USED: ({ status }) => `${status.usedPercent}%`,
  ALLOCATIONS: ({ status }) => status.allocations,
};

export const ADDRESS_TABLE: Columns<Api.AddressClaim> = {
  CIDR: ({ cidr }) => cidr,
  CLUSTER: ({ cluster }) => cluster,
  KIND: ({ kind }) => kind,
  DOMAIN: ({ domain }) => domain,
  POOL: ({ pool }) => pool,
  PURPOSE: ({ purpose, object }) => purpose ?? object,
  'ROOM TO GROW': ({ room }) => room,
};

export const TOKEN_TABLE: Columns<Api.Token> = {
  ID: ({ id }) => id,
  NAME: ({ name }) => name,
  ROLE: ({ role }) => role,
  SCOPE: ({ cluster, selector }) => (cluster ? `cluster/${cluster}` : selector || '(all)'),
  AGE: ({ createdAt }) => age(createdAt),
  EXPIRES: ({ expiresAt }) => expiresAt ?? 'never',
};

export const EVENT_TABLE: Columns<Api.AuditEvent> = {
  TIME: ({ at }) => at,
  ACTOR: ({ actor }) => actor,
  ACTION: ({ action }) => action,
  NAME: ({ name }) => name,
  REVISION: ({ revision }) => revision,
};

export const WIDE_EVENT_TABLE: Columns<Api.AuditEvent> = {
  ...EVENT_TABLE,
  ID: ({ id }) => id,
  AUTHOR: ({ provenance }) => provenance?.author,
  APPROVERS: ({ provenance }) => provenance?.approvers.join(','),
  COMMIT: ({ provenance }) => provenance?.commit?.replace(/^([\da-f]{12})[\da-f]+/, '$1'),
  REASON: ({ provenance, detail }) => (typeof detail.reason === 'string' ? detail.reason : provenance?.reason),
};

export const REVISION_TABLE: Columns<Api.RevisionSummary> = {
  REVISION: ({ revision }) => revision,
  AGE: ({ createdAt }) => age(createdAt),
  ACTOR: ({ actor }) => actor,
  CAUSE: ({ cause }) => cause,
  IMPACT: ({ impact }) => (impact.reversible ? impact.effect : `${impact.effect}, irreversible`),
};

export const PROFILE_HISTORY_TABLE: Columns<Api.ProfileRevisionSummary> = {
  REVISION: ({ revision }) => revision,
  AGE: ({ createdAt }) => age(createdAt),
  ACTOR: ({ actor }) => actor,
  CAUSE: ({ cause }) => cause,
  ROLLOUT: ({ rollout }) => rollout?.state,
};

const toSeconds = (time: string | null): string | undefined => time?.replace(/\.\d+Z$/, 'Z');

export const HISTORY_TABLE: Columns<RevisionSummary> = {
  ...REVISION_TABLE,
  APPLIED: ({ appliedAt, carriedBy }) => (carriedBy ? `skipped for revision ${carriedBy}` : toSeconds(appliedAt)),
  SETTLED: ({ settledAt }) => toSeconds(settledAt),
  DISRUPTED: ({ disruptedNodes }) => disruptedNodes,
};
