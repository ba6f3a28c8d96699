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

export const CLUSTERS: Columns<Api.Cluster> = {
  NAME: ({ name }) => name,
  STATE: ({ status }) => (status.suspended ? `${status.state} (suspended)` : coloured(status.state)),
  HEALTH: ({ status }) => coloured(status.health),
  RELEASE: ({ status }) => status.release,
  PLATFORM: ({ status }) => status.platform,
  REVISION: revisionText,
  APPLIED: ({ status }) => status.appliedRevision,
  SEEN: ({ status }) => age(status.lastSeen),
};

export const CLUSTER_EXTRAS: Columns<Api.Cluster> = {
  AGENT: ({ status }) => agentText(status),
  WARNINGS: ({ status }) => status.warnings.length,
  LABELS: ({ labels }) => labelText(labels),
};

export const PROFILES: Columns<Api.Profile> = {
  NAME: ({ name }) => name,
  SELECTOR: ({ selector }) => selector || '(all)',
  PRIORITY: ({ priority }) => priority,
  REVISION: ({ revision, status }) => (status.deleting ? `${revision} (deleting)` : revision),
  STABLE: ({ status }) => status.stableRevision || undefined,
  ROLLOUT: ({ status }) => status.rollout && coloured(status.rollout.state),
};

export const POLICIES: Columns<Api.Policy> = {
  NAME: ({ name }) => name,
  SELECTOR: ({ selector }) => selector || '(all)',
  'MAX DISRUPTED': ({ maxDisrupted }) => maxDisrupted,
  DISRUPTED: ({ status }) => status.disrupted.length,
};

export const PLANS: Columns<Api.PlanHeader> = {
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

export const POOLS: Columns<Api.Pool> = {
  NAME: ({ name }) => name,
  CIDR: ({ cidr }) => cidr,
  DOMAIN: ({ domain }) => domain,
  USED: ({ status }) => `${status.usedPercent}%`,
  ALLOCATIONS: ({ status }) => status.allocations,
};

export const ADDRESSES: Columns<Api.AddressClaim> = {
  CIDR: ({ cidr }) => cidr,
  CLUSTER: ({ cluster }) => cluster,
  KIND: ({ kind }) => kind,
  DOMAIN: ({ domain }) => domain,
  POOL: ({ pool }) => pool,
  PURPOSE: ({ purpose, object }) => purpose ?? object,
  'ROOM TO GROW': ({ room }) => room,
};

export const TOKENS: Columns<Api.Token> = {
  ID: ({ id }) => id,
  NAME: ({ name }) => name,
  ROLE: ({ role }) => role,
  SCOPE: ({ cluster, selector }) => (cluster ? `cluster/${cluster}` : selector || '(all)'),
  AGE: ({ createdAt }) => age(createdAt),
  EXPIRES: ({ expiresAt }) => expiresAt ?? 'never',
};

export const EVENTS: Columns<Api.AuditEvent> = {
  TIME: ({ at }) => at,
  ACTOR: ({ actor }) => actor,
  ACTION: ({ action }) => action,
  NAME: ({ name }) => name,
  REVISION: ({ revision }) => revision,
};

export const EVENT_EXTRAS: Columns<Api.AuditEvent> = {
  ID: ({ id }) => id,
  AUTHOR: ({ provenance }) => provenance?.author,
  APPROVERS: ({ provenance }) => provenance?.approvers.join(','),
  COMMIT: ({ provenance }) => provenance?.commit?.replace(/^([\da-f]{12})[\da-f]+/, '$1'),
  REASON: ({ provenance, detail }) => (typeof detail.reason === 'string' ? detail.reason : provenance?.reason),
};

export const REVISIONS: Columns<Api.RevisionSummary> = {
  REVISION: ({ revision }) => revision,
  AGE: ({ createdAt }) => age(createdAt),
  ACTOR: ({ actor }) => actor,
  CAUSE: ({ cause }) => cause,
  IMPACT: ({ impact }) => (impact.reversible ? impact.effect : `${impact.effect}, irreversible`),
};

export const PROFILE_REVISIONS: Columns<Api.ProfileRevisionSummary> = {
  REVISION: ({ revision }) => revision,
  AGE: ({ createdAt }) => age(createdAt),
  ACTOR: ({ actor }) => actor,
  CAUSE: ({ cause }) => cause,
  ROLLOUT: ({ rollout }) => rollout?.state,
};

const toSeconds = (time: string | null): string | undefined => time?.replace(/\.\d+Z$/, 'Z');

export const HISTORY: Columns<RevisionSummary> = {
  ...REVISIONS,
  APPLIED: ({ appliedAt, carriedBy }) => (carriedBy ? `skipped for revision ${carriedBy}` : toSeconds(appliedAt)),
  SETTLED: ({ settledAt }) => toSeconds(settledAt),
  DISRUPTED: ({ disruptedNodes }) => disruptedNodes,
};
