// What `writeClusters` is asked to do to one cluster, what it plans, and what the caller is told.

import type { ClusterFinding, Finding, WriteOutcome } from '../../contract/index.ts';
import type { OwnedBlock } from '../../domain/addresses/blocks.ts';
import type { AdoptedDrift } from '../../domain/changes/adopt-drift.ts';
import type { ClusterChange, Precondition, ResourceChange } from '../../domain/changes/change.ts';
import type { Draft, DraftRequest } from '../../domain/changes/draft.ts';
import { type Refusal, revisionAfter } from '../../domain/changes/revision.ts';
import type { ClusterDocument } from '../../domain/cluster/document.ts';
import type { ClusterSnapshot, StoredRevision } from '../../domain/delivery/snapshot.ts';
import { someOf } from '../../domain/findings/wording.ts';
import type { Author } from '../../domain/model/provenance.ts';
import type { Caller } from '../access/caller.ts';
import { HubError, refused } from '../core/error.ts';
import { listsTag } from '../core/etag.ts';

const MAX_FINDINGS = 1000;
const MAX_NAMED = 20;

export interface ClusterRequest
  extends Pick<DraftRequest, 'plannedRolloutIds' | 'afterWaves' | 'move' | 'advances' | 'urgent'> {
  name: string;
  /** Absent where the hub itself asks, for a rollout or a procedure. */
  caller?: Caller;
  /** Who the revision is recorded under where there is no caller. */
  author?: Author;
  /** Absent where the cluster's own document stays, and only its profiles change. */
  change?: ClusterChange;
  /** Others than the caller will read the result, so it must show no variable's value. */
  hidesVars?: boolean;
  /** Set for a dry run, and for a stored plan, whose approvals are counted for the whole plan. */
  skipsApprovalCheck?: boolean;
}

/** A request, with what the database has of its cluster. */
export interface ClusterWrite {
  request: ClusterRequest;
  snapshot: ClusterSnapshot;
  /** The revision that a rollback returns to. */
  earlier?: StoredRevision;
  /** The blocks that the cluster held at the start. `takeDeclaredBlocks` adds to those of the snapshot. */
  blocksBefore: readonly OwnedBlock[];
}

/** A draft (domain/changes/draft.ts), with what the hub adds to it before saving it. */
export interface PlannedCluster extends Draft {
  author: Author;
  /** For an adoption: the fields of the live objects that the document does not take over. */
  unknownFields?: string[];
  /** For an adoption of drift: what was taken and what was left out. */
  drift?: AdoptedDrift;
  /** An admin lets it skip the maintenance window and the disruption limits. */
  atOnce?: boolean;
  /** The blocks that it newly takes from pools. */
  blocks?: OwnedBlock[];
  /** How many approvals its policies ask for. */
  approvals?: number;
}

/** The requests by cluster name. One without a `change` is absent if its cluster is gone or outside the selector. */
export interface BatchOutcome {
  planned: Map<string, PlannedCluster>;
  /** The cluster's document would be invalid. */
  refused: Map<string, Refusal>;
  /** The request itself is at fault, as when it is forbidden or its `If-Match` does not hold. */
  errored: Map<string, Error>;
}

/** Turns a planned cluster into a refused one. */
export function refuse({ planned, refused }: BatchOutcome, name: string, errors: Finding[]): void {
  refused.set(name, { errors, warnings: planned.get(name)?.warnings ?? [] });
  planned.delete(name);
}

export const supersedesOutOfReach = (): HubError =>
  new HubError('forbidden', "This takes over a rollout that reaches beyond this token's selector");

function matchesRevision(header: string, revision: number | undefined): boolean {
  return revision !== undefined && (listsTag(header, '*') || listsTag(header, String(revision)));
}

/** Checks `If-Match` and `If-None-Match`. `revision` is undefined where the resource does not exist. */
export function checkPrecondition({ ifMatch, ifNoneMatch }: Precondition, revision: number | undefined): void {
  const failed =
    (ifMatch !== undefined && !matchesRevision(ifMatch, revision) && 'If-Match') ||
    (ifNoneMatch !== undefined && matchesRevision(ifNoneMatch, revision) && 'If-None-Match');
  if (!failed) return;
  const actual = revision === undefined ? 'it does not exist' : `it is at revision ${revision}`;
  throw new HubError('precondition-failed', `${failed} does not hold: ${actual}. Read it again and redo the change`);
}

export interface ClusterResult extends Pick<PlannedCluster, 'unknownFields' | 'drift'> {
  name: string;
  created: boolean;
  revision: number;
  document: ClusterDocument;
  outcome: WriteOutcome;
}

export function resultOf(planned: PlannedCluster, dryRun: boolean): ClusterResult {
  const { snapshot, next, deletes, diff, impact, warnings, outstanding, unknownFields, drift } = planned;
  const { revision, document } = revisionAfter(planned);
  const outcome = {
    dryRun,
    changed: Boolean(next ?? deletes),
    diff,
    impact,
    warnings,
    ...(outstanding.length > 0 && { outstanding }),
  };
  return { name: snapshot.name, created: !snapshot.stored, revision, document, outcome, unknownFields, drift };
}

export function clusterRefused(name: string, { errors, warnings, forceIgnored }: Refusal): HubError {
  const error = refused(`Cluster ${name}`, errors, warnings);
  if (forceIgnored) error.message += '. force has no effect once an agent has reported';
  return error;
}

/** The error for a set that is invalid for some clusters. A set of one change is named by that change. */
export function setRefused(changes: readonly ResourceChange[], refusals: Map<string, Refusal>): HubError {
  const only = changes.length === 1 ? changes[0] : undefined;
  const own = only?.kind === 'Cluster' && refusals.get(only.name);
  if (own) return clusterRefused(only.name, own);

  const all = (level: 'errors' | 'warnings'): ClusterFinding[] => {
    const found: ClusterFinding[] = [];
    for (const [cluster, { [level]: findings }] of refusals)
      found.push(...findings.slice(0, MAX_FINDINGS - found.length).map((finding) => ({ cluster, ...finding })));
    return found;
  };
  const what = only?.kind === 'Profile' ? `The change to profile ${only.name}` : 'The set of changes';
  const names = someOf([...refusals.keys()], MAX_NAMED);
  const findings = { errors: all('errors'), warnings: all('warnings') };
  return new HubError('refused', `${what} is invalid for ${names}. Nothing was stored`, findings);
}
