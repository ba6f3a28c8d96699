// The calendar's entries for one cluster: what disrupts its nodes now, what is waiting to, and until when. This file
// has no rules of its own. It asks the gate, or reads a stored wait.
import type { MaintenanceWindow } from '../cluster/envelope.ts';
import { busyCause, busyWait, isFailing } from '../delivery/conditions.ts';
import type { Gate } from '../delivery/gate.ts';
import { manualWait } from '../delivery/judge.ts';
import { procedurePlanOf, procedureStatus } from '../delivery/procedure.ts';
import { isSilent } from '../delivery/reports.ts';
import type { BundleSettings } from '../delivery/snapshot.ts';
import type { Candidate, FleetCluster, Member, Procedure, Wait } from '../delivery/state.ts';
import { goesBack } from '../delivery/summary.ts';
import { awaitedWave } from '../delivery/waves.ts';
import { disruptsNodes, type Effect } from '../model/constants.ts';
import type { ChangeOrigin, Disruptor, Postponement } from '../model/disruption.ts';
import type { Impact } from '../model/verdict.ts';
import type { StoredRollout } from '../profiles/catalog.ts';

export interface RecentRevision extends ChangeOrigin {
  revision: number;
  /** The stored revision before this one. */
  previous: number | null;
  effect: Effect;
  pools: Impact['pools'] | null;
  /** The newest revision up to this one that may disrupt the nodes. */
  rebootRevision: number;
  /** The cluster has reported itself healthy with this revision, and its nodes done. */
  hasSettled: boolean;
}

export interface ClusterActivity {
  row: FleetCluster;
  /** Oldest first: the revisions since the cluster last settled, and all those of its procedure. */
  revisions: RecentRevision[];
  /** The agent reports that it waits for the maintenance window before it writes. */
  awaitsWindow: boolean;
  /** From the served bundle. The agent keeps to this window, whatever an older or a newer revision has. */
  served: Pick<BundleSettings, 'mode' | 'maintenanceWindow' | 'atOnce'>;
  /** The reason of its condition Progressing. This and the next are null once it has settled. */
  progress: string | null;
  pausedPools: string[] | null;
}

export type CalendarEntry = Disruptor & { revision: number | null; diffFrom: number | null };

const EMPTY_ENTRY = { effect: null, description: null, changes: [], revision: null, diffFrom: null };
const REPAIR: CalendarEntry = { ...EMPTY_ENTRY, cause: 'drift-repair' };
const UNLESS_IN_PLACE = 'This is its first config. It disrupts the nodes unless the cluster has that already.';

function stepOf(procedure: Procedure, at: number): string {
  return `Step ${at + 1} of ${procedure.steps.length}: ${procedurePlanOf(procedure).steps[at]}`;
}

/** One entry for revisions that reach the cluster together. */
function entryOf({ procedure }: FleetCluster, revisions: readonly RecentRevision[], effect?: Effect): CalendarEntry {
  const revision = revisions.at(-1)?.revision ?? null;
  const isStep = procedure && revisions.some((each) => each.revision === procedure.revision);
  return {
    cause: isStep ? 'procedure' : 'revision',
    effect: effect ?? revisions.findLast((each) => disruptsNodes(each.effect))?.effect ?? null,
    description: isStep ? stepOf(procedure, procedure.at) : null,
    changes: revisions.map(({ cause, actor, provenance }) => ({ cause, actor, provenance })),
    revision,
    diffFrom: revisions[0]?.previous ?? revision,
  };
}

function appliedButNotSettled({ row, revisions }: ClusterActivity): RecentRevision[] {
  const applied = revisions.filter(({ revision }) => revision <= (row.appliedRevision ?? 0));
  return applied.slice(applied.findLastIndex(({ hasSettled }) => hasSettled) + 1);
}

/** The disruption that fleetconf has started, by a revision or a repair, and that the nodes have not finished. */
function ownDisruption(activity: ClusterActivity): CalendarEntry | undefined {
  const { disruption, healthySince, appliedRevision } = activity.row;
  if (healthySince !== null) return undefined;
  const unsettled = appliedButNotSettled(activity);
  const isPermitted = disruption?.permittedAt !== undefined && disruption.revision <= (appliedRevision ?? 0);
  if (unsettled.length === 0) return isPermitted ? REPAIR : undefined;
  // If neither is true, the stored disruption is for a later revision, which the agent has not applied.
  const disrupts = isPermitted || unsettled.some(({ revision, rebootRevision }) => rebootRevision === revision);
  return disrupts ? entryOf(activity.row, unsettled) : undefined;
}

/** The paused pools that delay fleetconf's disruption, and whether other nodes update meanwhile. */
function pausedPoolsOf(activity: ClusterActivity): { pools: string[]; othersUpdate: boolean } | undefined {
  const { progress, pausedPools } = activity;
  const disruptive = appliedButNotSettled(activity).filter(({ effect }) => disruptsNodes(effect));
  const reached = disruptive.flatMap(({ pools }) => pools?.map(({ name }) => name) ?? []);
  // A change of the hosts' network does not go through the pools.
  const reachesAll = disruptive.some(({ pools, effect }) => !pools && effect !== 'nodes-network');
  const pools = (pausedPools ?? []).filter((name) => reachesAll || reached.includes(name));
  // The agent gives this reason only while nothing else is in progress.
  if (progress === 'PoolPaused') return { pools: pools.length > 0 ? pools : (pausedPools ?? []), othersUpdate: false };
  if (pools.length === 0) return undefined;
  const staysWithin = disruptive.every((each) => each.pools?.every(({ name }) => pools.includes(name)));
  return { pools, othersUpdate: !staysWithin || progress === 'NodesUpdating' };
}

export function presentDisruptions(activity: ClusterActivity): CalendarEntry[] {
  const { busy, disruption } = activity.row;
  const cause = busyCause(busy);
  const isUpdating = disruption?.reboots && (!busy || cause) && (pausedPoolsOf(activity)?.othersUpdate ?? true);
  const own = isUpdating ? ownDisruption(activity) : undefined;
  return [own ?? [], cause ? { ...EMPTY_ENTRY, cause, description: busy?.message ?? null } : []].flat();
}

type ComingEntry = CalendarEntry & Postponement;

function waitingForPools(activity: ClusterActivity): ComingEntry[] {
  const [own, pause] = [ownDisruption(activity), pausedPoolsOf(activity)];
  return own && pause ? [{ ...own, ...postponedByPools(pause.pools) }] : [];
}

/** What the agent has yet to write: a served revision, or else a repair of drift. */
function waitingInAgent({ row, revisions, awaitsWindow, served }: ClusterActivity, gate: Gate): ComingEntry[] {
  const { disruption, appliedRevision, servedRevision, wait } = row;
  const applied = appliedRevision ?? 0;
  const unapplied = revisions.filter(({ revision }) => revision > applied && revision <= servedRevision);
  const window = served.atOnce && unapplied.length > 0 ? undefined : served.maintenanceWindow;
  const hasSlot = Boolean(disruption?.reboots && !disruption.calledOffBy);
  // A first revision is served without a slot, since nobody knows yet what the cluster has.
  const isFirst = applied === 0 && !row.diverged && served.mode === 'enforce';
  if ((unapplied.at(-1)?.rebootRevision ?? 0) > applied && (hasSlot || isFirst)) {
    const entry = entryOf(row, unapplied);
    const description = entry.description ?? (isFirst ? UNLESS_IN_PLACE : null);
    return [{ ...entry, description, ...postponedInAgent(row, window, hasSlot, gate) }];
  }
  // An emergency hold refuses every write, so it does not show that this one would disrupt the nodes.
  if (!awaitsWindow && !(wait?.ofAgent && wait.held && wait.held !== 'emergency-hold')) return [];
  const entry = unapplied.length > 0 && !row.drifted ? entryOf(row, unapplied) : REPAIR;
  return [{ ...entry, ...postponedInAgent(row, window, false, gate) }];
}

function laterSteps({ row, revisions }: ClusterActivity): ComingEntry[] {
  const { procedure } = row;
  if (!procedure) return [];
  const message = `Its migration waits for ${procedureStatus(row)?.waitingFor}`;
  const first = revisions.filter(({ revision }) => revision === procedure.firstRevision);
  const { changes } = entryOf(row, first);
  return procedure.steps.flatMap((step, at): ComingEntry[] => {
    if (at <= procedure.at || procedurePlanOf({ ...procedure, steps: [step] }).reboots === 0) return [];
    const description = stepOf(procedure, at);
    return [
      { ...EMPTY_ENTRY, cause: 'procedure', effect: 'nodes-reboot', description, changes, ...postponedBy({ message }) },
    ];
  });
}

export function comingDisruptions(activity: ClusterActivity, gate: Gate): ComingEntry[] {
  const { row, revisions } = activity;
  const { candidate, busy } = row;
  const entries = [...waitingForPools(activity), ...waitingInAgent(activity, gate)];
  if (busy && !busyCause(busy))
    entries.push({ ...EMPTY_ENTRY, cause: 'other-tool', effect: 'nodes-reboot', ...postponedBy(busy) });
  if (candidate && disruptsNodes(candidate.effect) && !candidate.inPlace && !candidate.observes) {
    const unserved = revisions.filter(({ revision }) => revision > row.servedRevision);
    entries.push({ ...entryOf(row, unserved, candidate.effect), ...postponedInHub(row, candidate, gate) });
  }
  return [...entries, ...laterSteps(activity)];
}

function postponedBy({ held, message, until }: Omit<Wait, 'endsBy'>): Postponement {
  return { held: held ?? null, message, earliest: until ?? null };
}

/** The calendar's gate counts no slots, so a wait for a limit is known only from the stored wait. */
const withoutDate = (stored: Wait | null): Wait | undefined => (stored && !stored.until ? stored : undefined);

/** Why a revision that the hub has not served waits. */
function postponedInHub(cluster: FleetCluster, candidate: Candidate, gate: Gate): Postponement {
  const wait = gate.waitOf(cluster, candidate, Infinity) ?? withoutDate(cluster.wait);
  return postponedBy(wait ?? { message: 'It is about to be served', until: gate.now });
}

/**
 * Why a served revision or a repair waits. With `hasSlot` it was served as a disruption, so freezes no longer apply.
 */
function postponedInAgent(
  cluster: FleetCluster,
  window: MaintenanceWindow | undefined,
  hasSlot: boolean,
  gate: Gate,
): Postponement {
  const { busy, disruption, health, wait } = cluster;
  const manual = manualWait(cluster);
  if (manual) return postponedBy(manual);
  if (cluster.lastSeen === null) return postponedBy({ message: 'No agent has reported yet' });
  if (isSilent(cluster, gate.heardSince)) return postponedBy({ message: 'Its agent is silent' });
  // A freeze still applies if the agent was refused a permit, as for a repair that it would write with the revision.
  const isFrozen = wait?.ofAgent && wait.held === 'freeze';
  const ofGate =
    hasSlot && !isFrozen
      ? (busyWait(busy, disruption?.mayFix) ?? gate.windowWait(window))
      : gate.repairWait(cluster, window);
  const known = ofGate ?? withoutDate(wait?.ofAgent ? wait : null);
  if (known) return postponedBy(known);
  if (isFailing(health)) return postponedBy({ message: `It reports itself ${health}` });
  return postponedBy({ message: 'Its agent has yet to write it', until: gate.now });
}

function postponedByPools(names: readonly string[]): Postponement {
  const [subject, them] =
    names.length > 1
      ? [`MachineConfigPools ${names.join(', ')} are`, 'them']
      : [`${names[0] ? `MachineConfigPool ${names[0]}` : 'A MachineConfigPool'} is`, 'it'];
  return postponedBy({
    message: `${subject} paused. Those nodes follow when someone unpauses ${them}, whatever the window`,
  });
}

/** Why a member that an open rollout has yet to move waits. */
export function postponedInRollout(
  cluster: FleetCluster,
  rollout: StoredRollout,
  { wave, wait }: Member,
): Postponement {
  const manual = manualWait(cluster);
  if (manual) return postponedBy(manual);
  const byWave = (message: string): Postponement => postponedBy({ held: 'wave', message });
  if (rollout.state === 'paused') return byWave('Its rollout is paused');
  if (goesBack(rollout)) return wait ? postponedBy(wait) : byWave('It waits for its turn to go back');
  const unapproved = awaitedWave(rollout);
  if (unapproved !== null) return byWave(`Its rollout waits for approval of wave ${unapproved + 1}`);
  if (wave > rollout.currentWave) return byWave(`It is in wave ${wave + 1}, and waits for the earlier waves`);
  return wait ? postponedBy(wait) : byWave(`It waits for its turn in wave ${wave + 1}`);
}
