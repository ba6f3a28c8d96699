// What disrupts one cluster's nodes now, and what waits to, apart from the moves of rollouts.
import type { MaintenanceWindow } from '../cluster/window.ts';
import { busyCause, busyWait, isFailing } from '../delivery/conditions.ts';
import type { Gate } from '../delivery/gate.ts';
import { manualWait } from '../delivery/judge.ts';
import { planOf, procedureStatus } from '../delivery/procedure.ts';
import { isSilent } from '../delivery/reports.ts';
import type { Delivery } from '../delivery/snapshot.ts';
import type { Candidate, FleetCluster, Member, Procedure, Wait } from '../delivery/state.ts';
import { goesBack } from '../delivery/summary.ts';
import { awaitedWave } from '../delivery/waves.ts';
import type { ChangeOrigin, Disruptor, Postponement } from '../model/calendar.ts';
import { disruptsNodes, type Effect } from '../model/constants.ts';
import type { Impact } from '../model/verdict.ts';
import type { StoredRollout } from '../profiles/catalog.ts';

export interface RecentRevision extends ChangeOrigin {
  revision: number;
  /** The stored one before it. */
  previous: number | null;
  effect: Effect;
  pools: Impact['pools'] | null;
  /** The newest one up to this that may disrupt the nodes. */
  rebootRevision: number;
  hasSettled: boolean;
}

export interface ClusterOutlook {
  row: FleetCluster;
  /** Oldest first: those after the last that the cluster settled on, and all of its procedure. */
  revisions: RecentRevision[];
  /** Its agent reports that a write of its own waits for the window. */
  awaitsWindow: boolean;
  /** The agent goes by this, whatever the revision that brought a reboot had, or a newer one that is held back. */
  served: Pick<Delivery, 'mode' | 'maintenanceWindow' | 'atOnce'>;
  /** The reason of its condition Progressing. This and the next are null once it has settled. */
  progress: string | null;
  pausedPools: string[] | null;
}

export type Entry = Disruptor & { revision: number | null; diffFrom: number | null };

const BARE = { effect: null, description: null, changes: [], revision: null, diffFrom: null };
const REPAIR: Entry = { ...BARE, cause: 'drift-repair' };
const UNLESS_IN_PLACE = 'This is its first config. It disrupts the nodes unless the cluster has that already.';

function stepOf(procedure: Procedure, at: number): string {
  return `Step ${at + 1} of ${procedure.steps.length}: ${planOf(procedure).steps[at]}`;
}

/** Of revisions that reach the cluster together. */
function entryOf({ procedure }: FleetCluster, revisions: readonly RecentRevision[], effect?: Effect): Entry {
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

function unsettledOf({ row, revisions }: ClusterOutlook): RecentRevision[] {
  const applied = revisions.filter(({ revision }) => revision <= (row.appliedRevision ?? 0));
  return applied.slice(applied.findLastIndex(({ hasSettled }) => hasSettled) + 1);
}

/** What the cluster has applied, or repaired, and has not reported its nodes done with. */
function ownWork(outlook: ClusterOutlook): Entry | undefined {
  const { disruption, healthySince, appliedRevision } = outlook.row;
  if (healthySince !== null) return undefined;
  const unsettled = unsettledOf(outlook);
  const isPermitted = disruption?.permittedAt !== undefined && disruption.revision <= (appliedRevision ?? 0);
  if (unsettled.length === 0) return isPermitted ? REPAIR : undefined;
  // Otherwise its place is that of a later revision, which the agent has not applied.
  const disrupts = isPermitted || unsettled.some(({ revision, rebootRevision }) => rebootRevision === revision);
  return disrupts ? entryOf(outlook.row, unsettled) : undefined;
}

/** The paused pools that hold its own work back, and whether other nodes go on. Undefined where none does. */
function pauseOf(outlook: ClusterOutlook): { pools: string[]; othersMove: boolean } | undefined {
  const { progress, pausedPools } = outlook;
  const disruptive = unsettledOf(outlook).filter(({ effect }) => disruptsNodes(effect));
  const reached = disruptive.flatMap(({ pools }) => pools?.map(({ name }) => name) ?? []);
  // A change of the hosts' network does not go through the pools.
  const reachesAll = disruptive.some(({ pools, effect }) => !pools && effect !== 'nodes-network');
  const pools = (pausedPools ?? []).filter((name) => reachesAll || reached.includes(name));
  // The agent gives this reason only while nothing else is in progress.
  if (progress === 'PoolPaused') return { pools: pools.length > 0 ? pools : (pausedPools ?? []), othersMove: false };
  if (pools.length === 0) return undefined;
  const staysWithin = disruptive.every((each) => each.pools?.every(({ name }) => pools.includes(name)));
  return { pools, othersMove: !staysWithin || progress === 'NodesUpdating' };
}

export function underWay(outlook: ClusterOutlook): Entry[] {
  const { busy, disruption } = outlook.row;
  const cause = busyCause(busy);
  const moves = disruption?.reboots && (!busy || cause) && (pauseOf(outlook)?.othersMove ?? true);
  const own = moves ? ownWork(outlook) : undefined;
  return [own ?? [], cause ? { ...BARE, cause, description: busy?.message ?? null } : []].flat();
}

type Waiting = Entry & Postponement;

function behindPause(outlook: ClusterOutlook): Waiting[] {
  const [own, pause] = [ownWork(outlook), pauseOf(outlook)];
  return own && pause ? [{ ...own, ...ofPausedPools(pause.pools) }] : [];
}

/** What the agent has, and has not written: a served revision, or else a repair of drift. */
function atAgent({ row, revisions, awaitsWindow, served }: ClusterOutlook, gate: Gate): Waiting[] {
  const { disruption, appliedRevision, servedRevision, wait } = row;
  const applied = appliedRevision ?? 0;
  const unapplied = revisions.filter(({ revision }) => revision > applied && revision <= servedRevision);
  const window = served.atOnce && unapplied.length > 0 ? undefined : served.maintenanceWindow;
  const hasPlace = Boolean(disruption?.reboots && !disruption.calledOffBy);
  // A first revision is served without a place, since nobody knows yet what the cluster has.
  const isFirst = applied === 0 && !row.diverged && served.mode === 'enforce';
  if ((unapplied.at(-1)?.rebootRevision ?? 0) > applied && (hasPlace || isFirst)) {
    const entry = entryOf(row, unapplied);
    const description = entry.description ?? (isFirst ? UNLESS_IN_PLACE : null);
    return [{ ...entry, description, ...ofAgent(row, window, hasPlace, gate) }];
  }
  // A hold refuses every write, so it does not show that this one would disrupt the nodes.
  if (!awaitsWindow && !(wait?.ofAgent && wait.held && wait.held !== 'emergency-hold')) return [];
  const entry = unapplied.length > 0 && !row.drifted ? entryOf(row, unapplied) : REPAIR;
  return [{ ...entry, ...ofAgent(row, window, false, gate) }];
}

function laterSteps({ row, revisions }: ClusterOutlook): Waiting[] {
  const { procedure } = row;
  if (!procedure) return [];
  const message = `Its migration waits for ${procedureStatus(row)?.waitingFor}`;
  const { changes } = entryOf(
    row,
    revisions.filter(({ revision }) => revision === procedure.firstRevision),
  );
  return procedure.steps.flatMap((step, at): Waiting[] => {
    if (at <= procedure.at || planOf({ ...procedure, steps: [step] }).reboots === 0) return [];
    const description = stepOf(procedure, at);
    return [{ ...BARE, cause: 'procedure', effect: 'nodes-reboot', description, changes, ...postponedBy({ message }) }];
  });
}

export function waiting(outlook: ClusterOutlook, gate: Gate): Waiting[] {
  const { row, revisions } = outlook;
  const { candidate, busy } = row;
  const entries = [...behindPause(outlook), ...atAgent(outlook, gate)];
  if (busy && !busyCause(busy))
    entries.push({ ...BARE, cause: 'other-tool', effect: 'nodes-reboot', ...postponedBy(busy) });
  if (candidate && disruptsNodes(candidate.effect) && !candidate.inPlace && !candidate.observes) {
    const unserved = revisions.filter(({ revision }) => revision > row.servedRevision);
    entries.push({ ...entryOf(row, unserved, candidate.effect), ...ofCandidate(row, candidate, gate) });
  }
  return [...entries, ...laterSteps(outlook)];
}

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
  if (isFailing(health)) return postponedBy({ message: `It reports itself ${health}` });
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
