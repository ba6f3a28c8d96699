// Plans what one request does to one cluster, without I/O. It turns the change into the cluster's new own document,
// checks that the caller may write that, and has `draftCluster` work out the rest.

import { randomUUID } from 'node:crypto';
import { adoptedDrift, withDriftPatch } from '../../domain/changes/adopt-drift.ts';
import { type ClusterChange, keptByRollback, REVERT_CAUSE, rollbackCause } from '../../domain/changes/change.ts';
import { draftCluster, draftDeletion } from '../../domain/changes/draft.ts';
import type { Refusal } from '../../domain/changes/revision.ts';
import { patchDocument } from '../../domain/cluster/object-list.ts';
import type { ClusterSnapshot, StoredCluster, StoredRevision } from '../../domain/delivery/snapshot.ts';
import { adoptedDocument } from '../../domain/evaluation/adopt.ts';
import { isObject } from '../../domain/json/value.ts';
import { withPlainObjects } from '../../domain/kinds/objects/entries.ts';
import type { Catalog } from '../../domain/profiles/catalog.ts';
import { textMapAt } from '../../domain/profiles/compose.ts';
import { revertEdits } from '../../domain/profiles/sources.ts';
import { authoriseLabels, type Caller, canReach, maySeeSecrets } from '../access/caller.ts';
import { HUB_AUTHOR } from '../audit/audit.ts';
import { HubError, notFound } from '../core/error.ts';
import { sha256 } from '../core/secret.ts';
import { type ClusterRequest, checkPrecondition, type PlannedCluster } from './request.ts';

interface Edit extends Pick<PlannedCluster, 'unknownFields' | 'drift'> {
  cause: string;
  /** The cluster's own document after the change. */
  written: unknown;
}

/** Works out the own document that a change leads to. `earlier` is the revision that a rollback returns to. */
function editOf(change: ClusterChange, stored: StoredCluster | undefined, earlier: StoredRevision | undefined): Edit {
  const { name } = change;
  if (change.action === 'put') return { cause: 'put', written: change.document };
  if (!stored) throw notFound('cluster', name);
  const own = stored.newest.document;
  switch (change.action) {
    case 'delete':
      return { cause: 'delete', written: own };
    case 'patch':
      return {
        cause: 'patch',
        written: patchDocument(own, isObject(change.patch) ? withPlainObjects(change.patch) : change.patch),
      };
    case 'rollback': {
      if (!earlier) throw notFound(`stored revision of ${name} numbered`, change.revision);
      const written = { ...earlier.document, ...keptByRollback(own) };
      return { cause: rollbackCause(change.revision), written };
    }
    case 'revert':
      return { cause: REVERT_CAUSE, written: revertEdits({ ...own }, change.edits) };
    case 'adopt': {
      const detail = `No agent has reported what ${name} holds. Enrol one in observe mode first`;
      if (!stored.observed) throw new HubError('conflict', detail);
      if (change.differing) {
        const drift = adoptedDrift(stored, stored.observed, change.differing);
        const written = withDriftPatch(own, drift.patch);
        return { cause: 'adopt drift', written, drift };
      }
      const { document, unknownFields } = adoptedDocument(stored.observed, own, stored.schemas);
      return { cause: 'adopt', written: document, unknownFields };
    }
  }
}

/** As `editOf`, but throws unless the caller's selector and preconditions allow the change. */
function authorisedEdit(
  caller: Caller,
  change: ClusterChange,
  { stored }: ClusterSnapshot,
  earlier?: StoredRevision,
): Edit {
  const reachable = !stored || canReach(caller, stored.row.labels);
  const edit = editOf(change, reachable ? stored : undefined, earlier);
  if (!reachable || !canReach(caller, textMapAt(edit.written, 'labels'))) {
    throw new HubError('forbidden', "A cluster's labels must match this token's selector, before and after the write");
  }
  checkPrecondition(change, stored?.row.revision);
  return edit;
}

/**
 * Every change to a cluster passes through here, so a rule that must hold on every path belongs here too. It throws
 * where the caller may not ask for the change, and returns a refusal where the document is invalid.
 */
export function planCluster(
  request: ClusterRequest,
  snapshot: ClusterSnapshot,
  catalog: Catalog,
  { earlier, now }: { earlier?: StoredRevision; now: Date },
): PlannedCluster | Refusal {
  const { caller, change } = request;
  const { stored } = snapshot;
  const author = caller ?? request.author ?? HUB_AUTHOR;
  const edit = caller && change && authorisedEdit(caller, change, snapshot, earlier);
  if (stored && change?.action === 'delete') return { ...draftDeletion(snapshot, stored), author };

  if (caller && edit) authoriseLabels(caller, catalog, stored?.row.labels, textMapAt(edit.written, 'labels'));
  const force = change?.force && (stored?.row.appliedRevision ?? null) === null;
  const atOnce = (change?.action === 'rollback' && change.atOnce) || undefined;
  const { plannedRolloutIds, afterWaves, move, advances } = request;
  const draft = draftCluster(
    snapshot,
    catalog,
    {
      actor: author.name,
      cause: [edit?.cause, atOnce && 'now', force && 'forced'].filter(Boolean).join(', '),
      written: edit?.written,
      force,
      // Drift is judged like any edit, since the rest of the document may not be what the cluster has.
      adopted: change?.action === 'adopt' && !change.differing,
      rollsBack: change?.action === 'rollback',
      showsVars: caller && maySeeSecrets(caller) && !request.hidesVars,
      urgent: request.urgent || Boolean(caller?.breakGlass) || undefined,
      atOnce,
      plannedRolloutIds,
      afterWaves,
      move,
      advances,
    },
    { now: now.toISOString(), newUid: randomUUID, sha256 },
  );
  if ('errors' in draft) return { ...draft, forceIgnored: change?.force && !force };
  return { author, unknownFields: edit?.unknownFields, drift: edit?.drift, atOnce, ...draft };
}
