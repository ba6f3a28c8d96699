import { sameJson } from '../../domain/json.ts';
import { insertAudit, type NewAuditRow } from '../../store/audit.ts';
import { insertRows, updateRows } from '../../store/bulk.ts';
import { pruneRevisions } from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';
import { clusters, revisions } from '../../store/tables.ts';
import { announce } from '../announce.ts';
import { auditEvent } from '../audit.ts';
import type { Hub } from '../hub.ts';
import type { Draft, NextRevision } from './draft.ts';

const MAX_AUDITED_PATHS = 50;

type Changed = Draft & { next: NextRevision };

function eventFor({ subject, author, next, diff, impact }: Changed): NewAuditRow {
  const paths = subject.stored ? diff.slice(0, MAX_AUDITED_PATHS).map(({ path }) => path) : undefined;
  return auditEvent(author, subject.stored ? 'cluster.update' : 'cluster.create', subject.name, {
    labels: next.cluster.labels,
    revision: next.revision.revision,
    kept: true,
    detail: { cause: next.revision.cause, effect: impact.effect, paths },
  });
}

/** Stores each draft's revision with its audit event. Its ranges are claimed before, by `claimRanges`. */
export async function commitDrafts(hub: Hub, tx: Db, drafts: readonly Draft[]): Promise<void> {
  const changed = drafts.filter((draft): draft is Changed => draft.next !== undefined);
  const rowOf = ({ next, pins }: Changed) => ({ ...next.cluster, pins });
  const repinned = drafts
    .filter(({ next, pins, subject }) => !next && !sameJson(pins, subject.stored?.row.pins))
    .map(({ subject, pins }) => ({ name: subject.name, pins }));
  // Sorted, as a new row has no lock to take beforehand.
  const created = changed
    .filter(({ subject }) => !subject.stored)
    .sort((a, b) => (a.subject.name < b.subject.name ? -1 : 1));
  const updated = changed.filter(({ subject }) => subject.stored);
  const namesOf = (list: Changed[]): string[] => list.map(({ subject }) => subject.name);
  const { keepRevisions } = hub.settings;

  await insertRows(tx, clusters, created.map(rowOf));
  await Promise.all([
    updateRows(tx, clusters, [clusters.name], updated.map(rowOf)),
    updateRows(tx, clusters, [clusters.name], repinned),
    insertRows(
      tx,
      revisions,
      changed.map(({ next }) => next.revision),
    ),
    insertAudit(tx, changed.map(eventFor)),
    announce(hub, tx, namesOf(updated)),
  ]);
  await pruneRevisions(tx, namesOf(updated.filter(({ next }) => next.cluster.revision > keepRevisions)), keepRevisions);
}
