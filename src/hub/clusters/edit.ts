// The API's writes to one cluster: put, patch, roll back, adopt and delete. Each submits a set of one change.
import type {
  AdoptedCluster,
  RevisionSummary,
  RolledBackCluster,
  WriteOutcome,
  WrittenCluster,
} from '../../contract/index.ts';
import {
  type ClusterAction,
  isOwnWrite,
  keptByRollback,
  type Precondition,
  REVERT_CAUSE,
  rolledBackTo,
} from '../../domain/changes/change.ts';
import { sameJson } from '../../domain/json/value.ts';
import { findDifferingObjects } from '../../store/reports.ts';
import { findRevision, findRevisions, listRevisions } from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';
import { authorise, type Caller, may } from '../access/caller.ts';
import { checkPrecondition } from '../changes/request.ts';
import { type SubmittedCluster, submitClusterChange } from '../changes/submit.ts';
import { HubError } from '../core/error.ts';
import type { DryRunMode, Hub } from '../core/hub.ts';
import { findCluster } from './read.ts';
import { summariseStatus } from './status.ts';

export interface EditRequest extends Precondition {
  name: string;
  caller: Caller;
  dryRun?: DryRunMode;
  /** The dry run's result may be shown to any role, so it must contain no secret. */
  hidesVars?: boolean;
  force?: boolean;
}

interface WriteResult {
  created: boolean;
  cluster: WrittenCluster;
}

function submit(
  hub: Hub,
  { caller, dryRun, hidesVars, ...rest }: EditRequest,
  action: ClusterAction,
): Promise<SubmittedCluster> {
  return submitClusterChange(hub, caller, { kind: 'Cluster', ...rest, ...action }, { dryRun, hidesVars });
}

function toResult({ name, created, revision, document, outcome, status }: SubmittedCluster): WriteResult {
  return { created, cluster: { name, revision, ...document, ...outcome, status: status && summariseStatus(status) } };
}

export async function putCluster(hub: Hub, request: EditRequest, document: unknown): Promise<WriteResult> {
  return toResult(await submit(hub, request, { action: 'put', document }));
}

export async function patchCluster(hub: Hub, request: EditRequest, patch: unknown): Promise<WriteResult> {
  return toResult(await submit(hub, request, { action: 'patch', patch }));
}

/** Checks that the caller may skip the window and the limits, and adds the reason that the audit feed keeps. */
function callerForNow(caller: Caller): Caller {
  const what = 'A rollback that passes the window and the limits (now)';
  if (!may(caller, 'rollBackNow')) {
    throw new HubError('forbidden', `${what} takes a token of role admin; this one is ${caller.role}`);
  }
  const reason = caller.reason ?? caller.breakGlass;
  if (!reason) throw new HubError('bad-request', `${what} takes a reason. Give one with --reason, or as ?reason=`);
  return { ...caller, reason };
}

async function returnTo(hub: Hub, request: EditRequest, to: number, atOnce?: boolean): Promise<RolledBackCluster> {
  const submitted = await submit(hub, request, { action: 'rollback', revision: to, atOnce });
  return { ...toResult(submitted).cluster, to, preview: submitted.preview };
}

async function undoLastChange(hub: Hub, request: EditRequest, now?: boolean, tries = 3): Promise<RolledBackCluster> {
  const { row } = await findCluster(hub, request.caller, request.name);
  checkPrecondition(request, row.revision);
  const last = await findLastChange(hub.store.db, request.name);
  if (!last) {
    const newest = await findRevision(hub.store.db, row.name, row.revision);
    const profile = /profile (\S+) (?:revision|withdrawn)/.exec(newest?.cause ?? '')?.[1];
    const wayOut = profile
      ? `A profile made its last change. To undo that on all its clusters, run \`fleetconf rollback profile/${profile}\``
      : `\`fleetconf history ${request.name}\` lists its changes`;
    throw new HubError('conflict', `Cluster ${request.name} has no earlier own document to return to. ${wayOut}`);
  }
  const { revision, to, isRollback } = last;
  // Once the rollback has reached the cluster, whatever still waits is another change, and must keep its window.
  const hasArrived = isRollback && (row.appliedRevision ?? 0) >= revision;
  try {
    const cluster = await returnTo(hub, { ...request, ifMatch: String(row.revision) }, to, now && !hasArrived);
    return { ...cluster, undoes: isRollback ? undefined : revision };
  } catch (error) {
    // The history was read without a lock. A write since then may have been this very rollback, by someone else.
    const lostRace = error instanceof HubError && error.code === 'precondition-failed';
    if (!lostRace || tries === 1) throw error;
    return undoLastChange(hub, request, now, tries - 1);
  }
}

/**
 * Restores the cluster's own document of `revision`, under today's profiles. Without a `revision` it undoes the last
 * change of that document, unless that change was itself a rollback.
 */
export async function rollBackCluster(
  hub: Hub,
  { now, ...asked }: EditRequest & { now?: boolean },
  revision?: number,
): Promise<RolledBackCluster> {
  authorise(asked.caller, 'rollBackCluster');
  const request = now ? { ...asked, caller: callerForNow(asked.caller) } : asked;
  return revision === undefined ? undoLastChange(hub, request, now) : returnTo(hub, request, revision, now);
}

export async function adoptCluster(hub: Hub, request: EditRequest, onlyDrift = false): Promise<AdoptedCluster> {
  authorise(request.caller, 'adoptCluster');
  const differing = onlyDrift ? await findDifferingObjects(hub.store.db, request.name) : undefined;
  const adopted = await submit(hub, request, { action: 'adopt', differing });
  return { ...toResult(adopted).cluster, unknownFields: adopted.unknownFields ?? [], ...adopted.drift };
}

/** The hub forgets the cluster, its tokens and its addresses. The cluster itself keeps all that it has. */
export async function removeCluster(hub: Hub, request: EditRequest): Promise<WriteOutcome> {
  return (await submit(hub, request, { action: 'delete' })).outcome;
}

const PAGE_SIZE = 100;

/** The change that `fleetconf rollback CLUSTER` undoes. */
interface LastChange {
  /** The revision that made it. */
  revision: number;
  /** The revision whose own document a rollback returns to. */
  to: number;
  /** The change was itself a rollback. Undoing it would bring back what someone rejected, so `to` repeats it. */
  isRollback: boolean;
}

async function historyOf(db: Db, cluster: string): Promise<RevisionSummary[]> {
  const history: RevisionSummary[] = [];
  for (;;) {
    const page = await listRevisions(db, cluster, history.at(-1)?.revision, PAGE_SIZE);
    history.push(...page);
    if (page.length < PAGE_SIZE) return history;
  }
}

async function differ(db: Db, cluster: string, revisions: number[]): Promise<boolean> {
  const keys = revisions.map((revision) => ({ cluster, revision }));
  const [one, other] = (await findRevisions(db, keys)).map(({ document }) => ({ ...document, ...keptByRollback({}) }));
  return !sameJson(one, other);
}

/**
 * Finds the newest stored change of the cluster's own document. It skips the revisions that profiles and procedures
 * made, and edits of only those fields that a rollback keeps.
 */
export async function findLastChange(db: Db, cluster: string): Promise<LastChange | undefined> {
  const history = await historyOf(db, cluster);
  for (const [i, { revision, cause }] of history.entries()) {
    const before = history[i + 1]?.revision;
    if (before === undefined || !isOwnWrite(cause) || !(await differ(db, cluster, [revision, before]))) continue;
    const returnedTo = rolledBackTo(cause);
    if (returnedTo === undefined && !cause.startsWith(REVERT_CAUSE)) return { revision, to: before, isRollback: false };
    const isStored = history.some((each) => each.revision === returnedTo);
    return { revision, to: isStored && returnedTo ? returnedTo : revision, isRollback: true };
  }
  return undefined;
}
