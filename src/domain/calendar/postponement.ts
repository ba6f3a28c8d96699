// Why a disruption waits, and until when. It has no rules of its own, but asks the gate or reads a stored wait.
import type { MaintenanceWindow } from '../cluster/window.ts';
import { busyWait } from '../delivery/busy.ts';
import type { Gate } from '../delivery/gate.ts';
import { manualWait } from '../delivery/judge.ts';
import { isSilent } from '../delivery/reports.ts';
import type { Candidate, FleetCluster, Member, Wait } from '../delivery/state.ts';
import { goesBack } from '../delivery/tally.ts';
import { awaitedWave } from '../delivery/waves.ts';
import type { Postponement } from '../model/calendar.ts';
import type { StoredRollout } from '../profiles/catalog.ts';

export function postponedBy({ held, message, until }: Omit<Wait, 'endsBy'>): Postponement {
  return { held: held ?? null, message, earliest: until ?? null };
}

/** The calendar's gate counts no places, so a wait for a limit is known only from the stored one. */
const withoutDate = (stored: Wait | null): Wait | undefined => (stored && !stored.until ? stored : undefined);

/** For a revision that the hub has not served. */
export function ofCandidate(cluster: FleetCluster, candidate: Candidate, gate: Gate): Postponement {
  const wait = gate.waitOf(cluster, candidate, Infinity) ?? withoutDate(cluster.wait);
  return postponedBy(wait ?? { message: 'It is about to be served', until: gate.now });
}

/** For a served revision or a repair. One that `hasPlace` was served as a disruption, and no freeze recalls that. */
export function ofAgent(
  cluster: FleetCluster,
  window: MaintenanceWindow | undefined,
  hasPlace: boolean,
  gate: Gate,
): Postponement {
  const { busy, disruption, health, wait } = cluster;
  const manual = manualWait(cluster);
  if (manual) return postponedBy(manual);
  if (cluster.lastSeen === null) return postponedBy({ message: 'No agent has reported yet' });
  if (isSilent(cluster, gate.heardSince)) return postponedBy({ message: 'Its agent is silent' });
  // The agent may have been refused a permit all the same, as for a repair that it would write with the revision.
  const isFrozen = wait?.ofAgent && wait.held === 'freeze';
  const ofGate =
    hasPlace && !isFrozen
      ? (busyWait(busy, disruption?.mayFix) ?? gate.windowWait(window))
      : gate.repairWait(cluster, window);
  const known = ofGate ?? withoutDate(wait?.ofAgent ? wait : null);
  if (known) return postponedBy(known);
  if (health === 'degraded' || health === 'unavailable') return postponedBy({ message: `It reports itself ${health}` });
  return postponedBy({ message: 'Its agent has yet to write it', until: gate.now });
}

export function ofPausedPools(names: readonly string[]): Postponement {
  const [subject, them] =
    names.length > 1
      ? [`MachineConfigPools ${names.join(', ')} are`, 'them']
      : [`${names[0] ? `MachineConfigPool ${names[0]}` : 'A MachineConfigPool'} is`, 'it'];
  return postponedBy({
    message: `${subject} paused. Those nodes follow when someone unpauses ${them}, whatever the window`,
  });
}

/** For a member that an open rollout has yet to move. */
export function ofMove(cluster: FleetCluster, rollout: StoredRollout, { wave, wait }: Member): Postponement {
  const manual = manualWait(cluster);
  if (manual) return postponedBy(manual);
  const inTurn = (message: string): Postponement => postponedBy({ held: 'wave', message });
  if (rollout.state === 'paused') return inTurn('Its rollout is paused');
  if (goesBack(rollout)) return wait ? postponedBy(wait) : inTurn('It waits for its turn to go back');
  const unapproved = awaitedWave(rollout);
  if (unapproved !== null) return inTurn(`Its rollout waits for approval of wave ${unapproved + 1}`);
  if (wave > rollout.currentWave) return inTurn(`It is in wave ${wave + 1}, and waits for the earlier waves`);
  return wait ? postponedBy(wait) : inTurn(`It waits for its turn in wave ${wave + 1}`);
}
