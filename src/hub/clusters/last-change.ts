// Which change `rollback CLUSTER` undoes. The API, the command line and the web page all ask here.
import type { RevisionSummary } from '../../contract/index.ts';
import { isOwnWrite, keptByRollback, rolledBackTo, UNDO_CAUSE } from '../../domain/changes/change.ts';
import { sameJson } from '../../domain/json/value.ts';
import { findRevisions, listRevisions } from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';

const PAGE_SIZE = 100;

export interface LastChange {
  /** The revision that made it. */
  revision: number;
  /** The revision whose own document a rollback returns to. */
  to: number;
  /** The change was itself a way back. Undoing it would bring back what someone has rejected, so `to` repeats it. */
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
 * The newest stored change of the cluster's own document, if it has one. It passes over the revisions of profiles and
 * procedures, and over edits of only those fields that a rollback leaves as they are.
 */
export async function findLastChange(db: Db, cluster: string): Promise<LastChange | undefined> {
  const history = await historyOf(db, cluster);
  for (const [i, { revision, cause }] of history.entries()) {
    const before = history[i + 1]?.revision;
    if (before === undefined || !isOwnWrite(cause) || !(await differ(db, cluster, [revision, before]))) continue;
    const returnedTo = rolledBackTo(cause);
    if (returnedTo === undefined && !cause.startsWith(UNDO_CAUSE)) return { revision, to: before, isRollback: false };
    const isStored = history.some((each) => each.revision === returnedTo);
    return { revision, to: isStored && returnedTo ? returnedTo : revision, isRollback: true };
  }
  return undefined;
}
