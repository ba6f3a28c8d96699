// Turns a cluster's stored status into the summary that the API shows with it.
import type { StatusSummary } from '../../contract/index.ts';
import type { Condition } from '../../contract/protocol.ts';
import { emergencyWait, LOST_BUNDLE_WAIT } from '../../domain/delivery/gate.ts';
import { needsSlot } from '../../domain/delivery/limits.ts';
import { procedureStatus } from '../../domain/delivery/procedure.ts';
import type { Wait } from '../../domain/delivery/state.ts';
import type { Finding } from '../../domain/findings/finding.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { agentNeeds, agentWarnings } from '../../domain/kinds/revision-needs.ts';
import type { StoredStatus } from '../../store/cluster-status.ts';

const CORE_CONDITIONS = ['Available', 'Progressing', 'Degraded'];

function unknownConditions(types: readonly string[], reason: string, message: string): Condition[] {
  return types.map((type) => ({ type, status: 'Unknown', reason, message }));
}

/** The conditions to show. They are Unknown while the agent is silent, since its last report may no longer be true. */
function conditionsOf({ conditions, state, row }: StoredStatus): Condition[] {
  if (!conditions) return unknownConditions(CORE_CONDITIONS, 'NeverReported', 'No agent has reported yet');
  if (state !== 'silent') return conditions;
  const types = new Set([...CORE_CONDITIONS, ...conditions.map(({ type }) => type)]);
  return unknownConditions([...types], 'AgentSilent', `The agent was last seen at ${row.lastSeen}`);
}

/** The warning does not name the other cluster, which the reader's token may not be allowed to see. */
function overlapWarning(cidr: string): Finding {
  const message = `${cidr} overlaps a range or a VIP that another cluster of its addressing domain has. GET /v1/addresses?address=${cidr} names them`;
  return fleetFinding('fleet-overlap', 'addressing.domain', message, cidr);
}

function suspensionOf({ conditions }: StoredStatus): StatusSummary['suspended'] {
  const found = conditions?.find(({ type, status }) => type === 'Suspended' && status === 'True');
  return found ? { reason: found.message ?? '', since: found.lastTransitionTime } : null;
}

/** The wait to show. An emergency hold and a rollout's waiting move show even while no revision waits. */
function waitOf({ row, moveWait }: StoredStatus): Wait | null {
  if (row.hold) return emergencyWait(row.hold);
  if (row.lostEtag) return LOST_BUNDLE_WAIT;
  return row.candidate ? row.wait : (moveWait ?? row.wait);
}

export function summariseStatus(cluster: StoredStatus): StatusSummary {
  const { row, state, health, agent, overlapping, capacity } = cluster;
  const { release, platform, servedRevision, hold, appliedRevision, lastSeen } = row;
  const conditions = conditionsOf(cluster);
  const wait = waitOf(cluster);
  const needs = cluster.moveWait?.needs ?? row.candidate?.needs;
  const hasReported = appliedRevision !== null;
  return {
    state,
    health,
    release,
    platform,
    servedRevision,
    held: wait?.held ?? null,
    heldMessage: wait?.message ?? null,
    heldUntil: wait?.until ?? null,
    hold,
    disrupted: row.disruption !== null || needsSlot(row),
    procedure: procedureStatus(row),
    appliedRevision,
    lastSeen,
    suspended: suspensionOf(cluster),
    agent,
    agentNeeds: hasReported ? agentNeeds(agent, needs) : null,
    conditions,
    warnings: [
      ...cluster.warnings,
      ...(overlapping ?? []).map(overlapWarning),
      ...(hasReported ? agentWarnings(agent, needs) : []),
    ],
    capacity,
  };
}
