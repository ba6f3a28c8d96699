// What disrupts one cluster's nodes now, and what waits to, apart from the moves of rollouts.
import type { MaintenanceWindow } from '../cluster/window.ts';
import { busyCause } from '../delivery/busy.ts';
import type { Gate } from '../delivery/gate.ts';
import { planOf, procedureStatus } from '../delivery/procedure.ts';
import type { FleetCluster, Procedure } from '../delivery/state.ts';
import type { ChangeOrigin, Disruptor, Postponement } from '../model/calendar.ts';
import { disruptsNodes, type Effect } from '../model/constants.ts';
import { ofAgent, ofCandidate, postponedBy } from './postponement.ts';

export interface RecentRevision extends ChangeOrigin {
  revision: number;
  effect: Effect;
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
}

export type Entry = Disruptor & { revision: number | null };

const BARE = { effect: null, description: null, changes: [], revision: null };
const REPAIR: Entry = { ...BARE, cause: 'drift-repair' };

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
  };
}

/** What the cluster has applied, or repaired, and has not reported its nodes done with. */
function ownWork({ row, revisions }: ClusterOutlook): Entry | undefined {
  const { disruption, healthySince, appliedRevision, busy } = row;
  if (!disruption?.reboots || healthySince !== null || (busy && !busyCause(busy))) return undefined;
  const applied = revisions.filter(({ revision }) => revision <= (appliedRevision ?? 0));
  const unsettled = applied.slice(applied.findLastIndex(({ hasSettled }) => hasSettled) + 1);
  const isPermitted = disruption.permittedAt !== undefined && disruption.revision <= (appliedRevision ?? 0);
  if (unsettled.length === 0) return isPermitted ? REPAIR : undefined;
  // Otherwise its place is that of a later revision, which the agent has not applied.
  const disrupts = isPermitted || unsettled.some(({ revision, rebootRevision }) => rebootRevision === revision);
  return disrupts ? entryOf(row, unsettled) : undefined;
}

export function underWay(outlook: ClusterOutlook): Entry[] {
  const { busy } = outlook.row;
  const cause = busyCause(busy);
  return [ownWork(outlook) ?? [], cause ? { ...BARE, cause, description: busy?.message ?? null } : []].flat();
}

type Waiting = Entry & Postponement;

/** What the agent has, and has not written: a served revision, or else a repair of drift. */
function atAgent(outlook: ClusterOutlook, window: MaintenanceWindow | undefined, gate: Gate): Waiting[] {
  const { row, revisions, awaitsWindow } = outlook;
  const { disruption, appliedRevision, servedRevision, wait } = row;
  const applied = appliedRevision ?? 0;
  const unapplied = revisions.filter(({ revision }) => revision > applied && revision <= servedRevision);
  const isRebootToCome = (unapplied.at(-1)?.rebootRevision ?? 0) > applied;
  if (isRebootToCome && disruption?.reboots && !disruption.calledOffBy)
    return [{ ...entryOf(row, unapplied), ...ofAgent(row, disruption.window, true, gate) }];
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
    return [
      { cause: 'procedure', effect: 'nodes-reboot', description, changes, revision: null, ...postponedBy({ message }) },
    ];
  });
}

export function waiting(outlook: ClusterOutlook, window: MaintenanceWindow | undefined, gate: Gate): Waiting[] {
  const { row, revisions } = outlook;
  const { candidate, busy } = row;
  const entries = atAgent(outlook, window, gate);
  if (busy && !busyCause(busy))
    entries.push({ ...BARE, cause: 'other-tool', effect: 'nodes-reboot', ...postponedBy(busy) });
  if (candidate && disruptsNodes(candidate.effect) && !candidate.inPlace && !candidate.observes) {
    const unserved = revisions.filter(({ revision }) => revision > row.servedRevision);
    entries.push({ ...entryOf(row, unserved, candidate.effect), ...ofCandidate(row, candidate, gate) });
  }
  return [...entries, ...laterSteps(outlook)];
}
