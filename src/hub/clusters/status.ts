import type { Condition } from '../../domain/protocol.ts';
import type { StatusSummary } from '../../domain/resources.ts';
import type { ListedCluster } from '../../store/clusters.ts';

const CORE_CONDITIONS = ['Available', 'Progressing', 'Degraded'];

function unknownConditions(types: readonly string[], reason: string, message: string): Condition[] {
  return types.map((type) => ({ type, status: 'Unknown', reason, message }));
}

/** What a silent agent last said may no longer be true. */
function conditionsOf({ conditions, state, row }: ListedCluster): Condition[] {
  if (!conditions) return unknownConditions(CORE_CONDITIONS, 'NeverReported', 'No agent has reported yet');
  if (state !== 'silent') return conditions;
  const types = new Set([...CORE_CONDITIONS, ...conditions.map(({ type }) => type)]);
  return unknownConditions([...types], 'AgentSilent', `The agent was last seen at ${row.lastSeen}`);
}

export function summarise(cluster: ListedCluster): StatusSummary {
  const { row, state, warnings, capacity } = cluster;
  const { release, platform, servedRevision, held, appliedRevision, lastSeen } = row;
  const health = state === 'silent' ? 'unknown' : row.health;
  const conditions = conditionsOf(cluster);
  return {
    state,
    health,
    release,
    platform,
    servedRevision,
    held,
    appliedRevision,
    lastSeen,
    conditions,
    warnings,
    capacity,
  };
}
