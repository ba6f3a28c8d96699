import type * as Api from '../../client/index.ts';
import { age, type Columns, coloured } from '../output/table.ts';

export function labelText(labels: Api.Labels = {}): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join(',');
}

export const CLUSTERS: Columns<Api.Cluster> = {
  NAME: ({ name }) => name,
  STATE: ({ status }) => coloured(status.state),
  HEALTH: ({ status }) => coloured(status.health),
  RELEASE: ({ status }) => status.release,
  PLATFORM: ({ status }) => status.platform,
  REVISION: ({ revision, status }) => (status.held ? `${revision} (held: ${status.held})` : revision),
  APPLIED: ({ status }) => status.appliedRevision,
  SEEN: ({ status }) => age(status.lastSeen),
};

export const CLUSTER_EXTRAS: Columns<Api.Cluster> = {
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
  PURPOSE: ({ purpose }) => purpose,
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

export const REVISIONS: Columns<Api.RevisionSummary> = {
  REVISION: ({ revision }) => revision,
  AGE: ({ createdAt }) => age(createdAt),
  ACTOR: ({ actor }) => actor,
  CAUSE: ({ cause }) => cause,
  IMPACT: ({ impact }) => (impact.reversible ? impact.effect : `${impact.effect}, irreversible`),
};
