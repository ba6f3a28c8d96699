// Direct writes to clusters. Those that arrive together share one transaction, and each succeeds or fails alone.
import type { Findings } from '../../domain/finding.ts';
import type { WrittenCluster } from '../../domain/resources.ts';
import { tentatively } from '../../store/bulk.ts';
import { listClusters } from '../../store/clusters.ts';
import { lockFleet } from '../../store/profiles.ts';
import type { Db } from '../../store/store.ts';
import type { MemberRow } from '../../store/tables.ts';
import { type Caller, canReach, requireRole } from '../caller.ts';
import { HubError, refused } from '../error.ts';
import type { Hub } from '../hub.ts';
import { checkPrecondition, type Precondition } from '../precondition.ts';
import { type Catalog, loadCatalog } from '../profiles/catalog.ts';
import { findMemberships, type Seating, saveSeatings, seat } from '../rollouts/seat.ts';
import { claimRanges } from './claim.ts';
import { commitDrafts } from './commit.ts';
import { compose, textsAt } from './compose.ts';
import { type Draft, draftRevision, isRefusal } from './draft.ts';
import { summarise } from './status.ts';
import { loadSubjects, type StoredCluster, type Subject } from './subject.ts';

export interface WriteOptions extends Precondition {
  dryRun?: boolean;
  force?: boolean;
}

export interface ClusterWrite extends WriteOptions {
  name: string;
  caller: Caller;
  cause: string;
  adopted?: boolean;
  /** Makes the new document. It gets nothing for a cluster that is missing or out of the caller's reach. */
  edit(current: StoredCluster | undefined): unknown;
}

export interface WriteResult {
  created: boolean;
  cluster: WrittenCluster;
}

interface Accepted {
  draft: Draft;
  seating: Seating;
}

function refusal(name: string, { errors, warnings }: Findings, forceIgnored = false): HubError {
  const error = refused(`Cluster ${name}`, errors, warnings);
  if (forceIgnored) error.message += '. force has no effect once an agent has reported';
  return error;
}

function prepare(write: ClusterWrite, subject: Subject, catalog: Catalog, memberships: MemberRow[]): Accepted {
  const { name, caller, cause, adopted } = write;
  const { stored } = subject;
  if (write.force) requireRole(caller, ['admin'], 'force');
  const reachable = !stored || canReach(caller, stored.row.labels);
  const written = write.edit(reachable ? stored : undefined);
  const labels = textsAt(written, 'labels');
  if (!reachable || !canReach(caller, labels)) {
    throw new HubError('forbidden', "A cluster's labels must match this token's selector, before and after the write");
  }
  checkPrecondition(write, stored?.row.revision);

  const seating = seat(subject, labels, catalog, memberships);
  const force = write.force && (stored?.row.appliedRevision ?? null) === null;
  const request = { author: caller, cause: force ? `${cause}, forced` : cause, force, adopted };
  const draft = draftRevision(subject, compose(subject, catalog, seating.pins, written), request);
  if (isRefusal(draft)) throw refusal(name, draft, write.force && !force);
  return { draft, seating };
}

function resultOf({ subject, next, diff, impact, warnings }: Draft, dryRun: boolean): WriteResult {
  const current = next?.revision ?? subject.stored?.newest;
  const outcome = { dryRun, changed: next !== undefined, diff, impact, warnings };
  return {
    created: !subject.stored,
    cluster: { name: subject.name, revision: current?.revision ?? 0, ...current?.document, ...outcome },
  };
}

async function check(tx: Db, writes: readonly ClusterWrite[], access: 'lock' | 'read'): Promise<(Accepted | Error)[]> {
  const names = writes.map(({ name }) => name);
  const catalog = await loadCatalog(tx);
  const subjects = await loadSubjects(tx, names, catalog, access);
  const memberships = await findMemberships(tx, catalog, names);

  const outcomes = writes.map((write, i) => {
    try {
      return prepare(write, subjects[i] as Subject, catalog, memberships.get(write.name) ?? []);
    } catch (error) {
      return error as Error;
    }
  });
  const overlaps = await claimRanges(tx, acceptedOf(outcomes).map(draftOf), (asking, holderLabels) =>
    writes.some(({ name, caller }) => name === asking && canReach(caller, holderLabels)),
  );
  return outcomes.map((outcome) => {
    if (outcome instanceof Error) return outcome;
    const { subject, warnings } = outcome.draft;
    const errors = overlaps.get(subject.name);
    return errors ? refusal(subject.name, { errors, warnings }) : outcome;
  });
}

const draftOf = ({ draft }: Accepted): Draft => draft;

function acceptedOf(outcomes: readonly (Accepted | Error)[]): Accepted[] {
  return outcomes.filter((outcome): outcome is Accepted => !(outcome instanceof Error));
}

export async function writeClusters(hub: Hub, writes: readonly ClusterWrite[]): Promise<(WriteResult | Error)[]> {
  const { outcomes, listed } = await hub.store.transaction(async (tx) => {
    await lockFleet(tx, 'shared');
    const outcomes = await check(tx, writes, 'lock');
    const accepted = acceptedOf(outcomes);
    await commitDrafts(hub, tx, accepted.map(draftOf));
    await saveSeatings(
      tx,
      accepted.map(({ seating }) => seating),
    );
    const names = accepted.map(({ draft }) => draft.subject.name);
    const filter = { selector: [], names, limit: names.length };
    return { outcomes, listed: await listClusters(tx, filter, hub.settings.silentAfterSeconds) };
  });
  if (acceptedOf(outcomes).some(({ seating }) => seating.seats.length + seating.leaves.length > 0)) hub.nudgeRollouts();

  const statuses = new Map(listed.map((cluster) => [cluster.row.name, summarise(cluster)]));
  return outcomes.map((outcome) => {
    if (outcome instanceof Error) return outcome;
    const result = resultOf(outcome.draft, false);
    result.cluster.status = statuses.get(result.cluster.name);
    return result;
  });
}

export async function submitWrite(hub: Hub, write: ClusterWrite): Promise<WriteResult> {
  if (!write.dryRun) return hub.writeCluster(write);
  const [outcome] = await hub.store.transaction((tx) =>
    tentatively(
      tx,
      () => check(tx, [write], 'read'),
      () => false,
    ),
  );
  if (!outcome || outcome instanceof Error) throw outcome;
  return resultOf(outcome.draft, true);
}
