// Stores planned clusters. Nothing is checked or decided here.

import { renderedDocumentOf } from '../../domain/delivery/snapshot.ts';
import { diffRendered } from '../../domain/evaluation/diff.ts';
import { sameJson } from '../../domain/json/value.ts';
import { provenanceOf } from '../../domain/model/provenance.ts';
import { insertAudit, letEventsExpire, type NewAuditRow } from '../../store/audit.ts';
import { deleteClusters, savePatchedDocuments } from '../../store/cluster-rows.ts';
import { UNSERVED, wake, wakeAll } from '../../store/delivery.ts';
import { deleteMember, saveMemberships } from '../../store/members.ts';
import { disown } from '../../store/plans.ts';
import { insertRevisions, pruneRevisions } from '../../store/revisions.ts';
import { insertRows, updateRows } from '../../store/statements.ts';
import type { Db } from '../../store/store.ts';
import type { Diffs } from '../../store/tables/audit.ts';
import { clusters } from '../../store/tables/clusters.ts';
import { auditEvent } from '../audit/audit.ts';
import type { Hub } from '../core/hub.ts';
import { announce } from '../polls/poll.ts';
import type { PlannedCluster } from './request.ts';

export const MAX_AUDITED_PATHS = 50;

/** The diffs for the audit event. Where there are variables it keeps two, for readers who may and may not see them. */
export function diffsOf({ snapshot: { stored }, next, diff }: PlannedCluster): Diffs {
  const [before, after] = [stored?.newest, next?.revision].map((revision) => revision && renderedDocumentOf(revision));
  if (!before?.document.vars && !after?.document.vars) return { redacted: diff };
  return { redacted: diffRendered(before, after, true), withVars: diffRendered(before, after) };
}

function eventsOf(planned: PlannedCluster): NewAuditRow[] {
  const { snapshot, author, next, deletes, diff, impact, atOnce } = planned;
  const { name, stored } = snapshot;
  if (deletes && stored) {
    const { labels, revision } = stored.row;
    const detail = { lastRevision: revision };
    return [auditEvent(author, 'cluster.delete', name, { labels, diffs: diffsOf(planned), detail })];
  }
  if (!next) return [];
  const { revision, cause } = next.revision;
  const paths = stored && diff.slice(0, MAX_AUDITED_PATHS).map(({ path }) => path);
  const detail = { cause, effect: impact.effect, paths, ...(atOnce && { now: true }) };
  // `kept` exempts the event from the audit log's age limit while its revision is stored.
  const more = { labels: next.cluster.labels, revision, kept: true, detail };
  return [auditEvent(author, stored ? 'cluster.update' : 'cluster.create', name, { diffs: diffsOf(planned), ...more })];
}

function clusterRowsOf({ snapshot, next, sources }: PlannedCluster): (typeof clusters.$inferInsert)[] {
  if (!next) return [];
  const { revision, digest } = next.revision;
  return [{ name: snapshot.name, ...next.cluster, revision, digest, rollouts: sources.rollouts }];
}

/** The ids of the rollouts that have to look at the cluster again after this write. */
export function rolloutsToWake({ snapshot, members, deletes }: PlannedCluster): string[] {
  const changed = [...members.saved.filter(({ lookAt, state }) => lookAt || state === 'pending'), ...members.removed];
  return [...changed, ...(deletes ? snapshot.memberships : [])].map(({ rolloutId }) => rolloutId);
}

async function wakeDelivery(tx: Db, planned: readonly PlannedCluster[]): Promise<void> {
  const waits = planned.some(({ next }) => next?.cluster.candidate);
  await wake(tx, [...planned.flatMap(rolloutsToWake), ...(waits ? [UNSERVED] : [])]);
  // Deleting a disrupted cluster frees a slot under a disruption limit, which anything may be waiting for.
  const deleted = planned.flatMap(({ deletes, snapshot }) => (deletes && snapshot.stored?.row) || []);
  if (deleted.some(({ disruption, busy }) => disruption || busy)) await wakeAll(tx);
}

const namesOf = (rows: readonly { name: string }[]): string[] => rows.map(({ name }) => name);

/** Stores the clusters' rows, revisions, audit events and memberships in rollouts, and notifies their agents' polls. */
export async function saveClusters(hub: Hub, tx: Db, planned: readonly PlannedCluster[]): Promise<void> {
  // Sorted, so that two transactions that create the same clusters cannot deadlock.
  const created = planned
    .filter(({ snapshot }) => !snapshot.stored)
    .flatMap(clusterRowsOf)
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const updated = planned.filter(({ snapshot }) => snapshot.stored).flatMap(clusterRowsOf);
  const deleted = planned.filter(({ deletes }) => deletes).map(({ snapshot }) => snapshot.name);
  const existing = planned.filter(({ snapshot, deletes }) => snapshot.stored && !deletes);
  const withOtherRollouts = existing
    .filter(({ next, sources, snapshot }) => !next && !sameJson(sources.rollouts, snapshot.stored?.row.rollouts))
    .map(({ snapshot, sources }) => ({ name: snapshot.name, rollouts: sources.rollouts }));
  const patched = existing
    .filter(({ sources, snapshot }) => !sameJson(sources.patched, snapshot.stored?.patched ?? null))
    .map(({ snapshot, sources }) => ({ cluster: snapshot.name, document: sources.patched }));
  const newRevisions = planned.flatMap(({ next, author }) =>
    next ? { provenance: provenanceOf(author), ...next.revision } : [],
  );
  const memberships = planned.flatMap(({ members }) => members.saved);
  const { keepRevisions } = hub.settings;

  if (deleted.length > 0)
    await Promise.all([deleteClusters(tx, deleted), letEventsExpire(tx, deleted), disown(tx, 'Cluster', deleted)]);
  await Promise.all([
    // The statements run in this order, and the revisions refer to the clusters' rows.
    insertRows(tx, clusters, created),
    updateRows(tx, clusters, [clusters.name], updated),
    updateRows(tx, clusters, [clusters.name], withOtherRollouts),
    savePatchedDocuments(tx, patched),
    insertRevisions(tx, newRevisions),
    insertAudit(tx, planned.flatMap(eventsOf)),
    announce(hub, tx, [...namesOf(updated), ...deleted]),
  ]);
  await pruneRevisions(tx, namesOf(updated.filter(({ revision }) => revision > keepRevisions)), keepRevisions);
  await saveMemberships(tx, memberships);
  await wakeDelivery(tx, planned);
  for (const member of planned.flatMap(({ members }) => members.removed)) await deleteMember(tx, member);
}
