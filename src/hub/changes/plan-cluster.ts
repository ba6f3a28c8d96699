// Plans what one request does to one cluster, whether a person, a profile or a rollout asks.

import { randomUUID } from 'node:crypto';
import type { HeldBlock } from '../../domain/addresses/blocks.ts';
import { type AdoptedDrift, adoptedDrift, withDriftPatch } from '../../domain/changes/adopt-drift.ts';
import { type ClusterChange, keptByRollback, rollbackCause, UNDO_CAUSE } from '../../domain/changes/change.ts';
import { type Draft, type DraftRequest, draftCluster, draftDeletion } from '../../domain/changes/draft.ts';
import { patchDocument } from '../../domain/cluster/object-list.ts';
import type { ClusterSnapshot, StoredCluster, StoredRevision } from '../../domain/delivery/snapshot.ts';
import { adoptedDocument } from '../../domain/evaluation/adopt.ts';
import type { Findings } from '../../domain/findings/finding.ts';
import { isObject } from '../../domain/json/value.ts';
import { withPlainObjects } from '../../domain/kinds/objects/pasted.ts';
import type { Catalog } from '../../domain/profiles/catalog.ts';
import { textsAt, type WantedBlocks } from '../../domain/profiles/compose.ts';
import { revertEdits } from '../../domain/profiles/sources.ts';
import { type Caller, canReach, maySeeSecrets } from '../access/caller.ts';
import { authoriseLabels } from '../access/profiles.ts';
import { type Author, HUB_AUTHOR } from '../audit/audit.ts';
import { HubError, notFound } from '../core/error.ts';
import { sha256 } from '../core/secret.ts';
import { checkPrecondition } from './precondition.ts';

export interface ClusterRequest extends Pick<DraftRequest, 'planned' | 'isPreview' | 'move' | 'advances' | 'urgent'> {
  name: string;
  /** Absent where a rollout asks. */
  caller?: Caller;
  /** Who the revision is recorded under where there is no caller. */
  author?: Author;
  change?: ClusterChange;
  /** Others than the caller will read the result. */
  isShared?: boolean;
  /** It stores nothing, or is part of a plan, whose approvals are counted for the whole. */
  isReviewed?: boolean;
}

export interface PlannedCluster extends Draft {
  author: Author;
  /** Of an adoption: fields of the live objects that stay with the cluster. */
  unknownFields?: string[];
  /** Of an adoption of drift. */
  drift?: AdoptedDrift;
  /** An admin has it pass the window and the limits. */
  atOnce?: boolean;
  /** Those that it takes from pools. */
  blocks?: HeldBlock[];
  /** How many its policies ask for. */
  approvals?: number;
}

export interface Refusal extends Findings {
  forceIgnored?: boolean;
  /** It can be planned again once it has these. */
  wanted?: WantedBlocks;
}

interface Edit {
  cause: string;
  written: unknown;
  unknownFields?: string[];
  drift?: AdoptedDrift;
}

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
      return { cause: UNDO_CAUSE, written: revertEdits({ ...own }, change.edits) };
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

function allowedEdit(
  caller: Caller,
  change: ClusterChange,
  { stored }: ClusterSnapshot,
  earlier?: StoredRevision,
): Edit {
  const reachable = !stored || canReach(caller, stored.row.labels);
  const edit = editOf(change, reachable ? stored : undefined, earlier);
  if (!reachable || !canReach(caller, textsAt(edit.written, 'labels'))) {
    throw new HubError('forbidden', "A cluster's labels must match this token's selector, before and after the write");
  }
  checkPrecondition(change, stored?.row.revision);
  return edit;
}

/**
 * Every change to a cluster passes through here, so a rule that must hold on every path belongs here too. It throws
 * where the caller may not ask for the change. `earlier` is the revision that a rollback names.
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
  const edit = caller && change && allowedEdit(caller, change, snapshot, earlier);
  if (stored && change?.action === 'delete') return { ...draftDeletion(snapshot, stored), author };

  if (caller && edit) authoriseLabels(caller, catalog, stored?.row.labels, textsAt(edit.written, 'labels'));
  const force = change?.force && (stored?.row.appliedRevision ?? null) === null;
  const atOnce = (change?.action === 'rollback' && change.atOnce) || undefined;
  const { planned, isPreview, move, advances } = request;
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
      showsVars: caller && maySeeSecrets(caller) && !request.isShared,
      urgent: request.urgent || Boolean(caller?.breakGlass) || undefined,
      atOnce,
      planned,
      isPreview,
      move,
      advances,
    },
    { now: now.toISOString(), newUid: randomUUID, sha256 },
  );
  if ('errors' in draft) return { ...draft, forceIgnored: change?.force && !force };
  return { author, unknownFields: edit?.unknownFields, drift: edit?.drift, atOnce, ...draft };
}
