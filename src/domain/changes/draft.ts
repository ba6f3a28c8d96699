// From what the hub knows of a cluster and what is asked of it, to all that is stored: its next revision, the rollouts
// that it has, its patches and its memberships. It does no I/O and needs no lock.

import { afterWrite, createdWithChange, movedBack, movedForward, newMember } from '../delivery/membership.ts';
import { isLastStep } from '../delivery/procedure.ts';
import {
  type ClusterSnapshot,
  effectiveOf,
  renderedDocumentOf,
  type StoredCluster,
  storedSources,
} from '../delivery/snapshot.ts';
import { AT_ONCE, type Membership, type Wait } from '../delivery/state.ts';
import { goesBack, stageOfMember } from '../delivery/tally.ts';
import { secondsAfter } from '../delivery/time.ts';
import { areAmong, differIn, valuesAgainst } from '../delivery/values.ts';
import { waveLimitOf } from '../delivery/wave-places.ts';
import { missingApprovals } from '../delivery/waves.ts';
import { diffRendered } from '../evaluation/diff.ts';
import type { Finding } from '../findings/finding.ts';
import { objectAt, sameJson } from '../json/value.ts';
import type { Outstanding } from '../model/verdict.ts';
import {
  anyRevisionSelects,
  type Catalog,
  includesRollout,
  layersFor,
  type ProfileRevisions,
  profilesOf,
  reaches,
  type StoredRollout,
  seenRevision,
  unsettledRollouts,
} from '../profiles/catalog.ts';
import { textsAt } from '../profiles/compose.ts';
import {
  afterEdit,
  composeSources,
  diffEdits,
  isStop,
  patchesOf,
  type Sources,
  seenDocument,
  seenLabels,
  settled,
} from '../profiles/sources.ts';
import { altersChange, wholeChange } from './member-change.ts';
import {
  draftRevision,
  type Environment,
  type NextRevision,
  type Refusal,
  type RevisionDraft,
  type RevisionRequest,
  revisionAfter,
} from './revision.ts';
import { shownOnTheWayForward, showOutstanding, unreviewedWait, valuesOfSides } from './shown.ts';
import { NO_IMPACT } from './summary.ts';
import { documentIn, Views } from './views.ts';

type Derived = 'rollout' | 'recomposes' | 'rewrites' | 'waitsForWave' | 'awaitedRollout' | 'hadOwnWindow';

export interface DraftRequest extends Omit<RevisionRequest, Derived> {
  /** The cluster's new document. Without it, the cluster keeps its own. */
  written?: unknown;
  /** The ids of the rollouts that the same plan makes, or plans again. */
  planned?: readonly string[];
  /** The draft is of the cluster once those rollouts have moved it. Only its memberships are stored. */
  isPreview?: boolean;
  /** The id of the rollout whose step moves the cluster, in the rollout's present direction. */
  move?: string;
}

/** A checked change to one cluster, ready to commit. */
export interface Draft extends RevisionDraft {
  sources: Pick<Sources, 'rollouts' | 'patched'>;
  members: { saved: Membership[]; removed: Membership[] };
  /** Those of the `planned` rollouts that select the cluster. */
  planned: StoredRollout[];
  /** Set where a rollout moves the cluster, or would. `waveLimit` is for the gate. */
  move?: { waveLimit: number };
  outstanding: Outstanding[];
  /** Why the move may not be made. */
  wait?: Wait;
}

/** One write of one cluster, while it is drafted. */
interface Write {
  snapshot: ClusterSnapshot;
  catalog: Catalog;
  request: DraftRequest;
  now: string;
  /** The unsettled ones that may bear on the cluster. */
  rollouts: StoredRollout[];
  views: Views;
  before: Sources;
  /** The effective document before the write. */
  present: unknown;
  /** Its edit is a patch of a rollout with waves. */
  waitsForWave: boolean;
}

const memberOf = ({ memberships }: ClusterSnapshot, { id }: StoredRollout): Membership | undefined =>
  memberships.find(({ rolloutId }) => rolloutId === id);

/** A new cluster starts with its own plan's rollouts, and with running ones that have reached its wave. */
function startsWith(rollout: StoredRollout, { views, request }: Write): boolean {
  if (request.planned?.includes(rollout.id)) return true;
  const wave = views.waveIn(rollout);
  return rollout.state === 'running' && wave === rollout.currentWave && missingApprovals(rollout, wave) === 0;
}

/** A write takes a rollout away only by relabelling the cluster out, or by overriding all of the change. */
function losesRollout(rollout: StoredRollout, { snapshot, views, present }: Write): boolean {
  if (!views.hasPartOf(rollout)) return false;
  const { shown, brought } = memberOf(snapshot, rollout) ?? newMember(rollout.id, snapshot.name);
  const overrides = differIn(present, documentIn(views.now()), { ...shown.without, ...brought });
  return !views.isSelectedBy(rollout) || (overrides && !views.isAlteredBy(rollout));
}

/** In a rollout that this plan makes or plans again, and so shows. */
function plannedMember(rollout: StoredRollout, { snapshot, views, present }: Write): Membership {
  const earlier = snapshot.memberships.filter(({ rolloutId }) => includesRollout(rollout, rolloutId));
  const member = memberOf(snapshot, rollout) ?? newMember(rollout.id, snapshot.name);
  const now = snapshot.stored ? present : documentIn(views.without(rollout));
  if (goesBack(rollout))
    return { ...member, shown: { ...member.shown, without: valuesOfSides(views, rollout, now).without } };
  const shown = shownOnTheWayForward(
    views,
    rollout,
    now,
    earlier.map((each) => each.shown.without),
  );
  const movedAt = earlier.find((each) => each.movedAt !== null && each.state !== 'reverted')?.movedAt ?? null;
  return { ...member, shown, movedAt, change: null };
}

/** Whether the member's next move would set a value that no plan has shown. */
function lacksReview(rollout: StoredRollout, member: Membership, { views, present }: Write): boolean {
  const side = goesBack(rollout) ? 'without' : 'with';
  const values = valuesAgainst(documentIn(views[side](rollout)), present);
  return stageOfMember(member, goesBack(rollout)) === 'queued' && !areAmong(values, member.shown[side]);
}

function startWrite(snapshot: ClusterSnapshot, catalog: Catalog, request: DraftRequest, now: string): Write {
  const { stored, memberships } = snapshot;
  const { written, force, planned = [] } = request;
  const unsettled = unsettledRollouts(catalog);
  const before = settled(storedSources(stored), unsettled);
  const labels = [
    ...(stored ? [stored.row.labels] : []),
    ...(written === undefined ? [] : [textsAt(written, 'labels')]),
  ];
  const rollouts = unsettled.filter(
    (rollout) =>
      reaches(rollout, catalog, labels) ||
      patchesOf(before, rollout).length > 0 ||
      memberships.some(({ rolloutId }) => includesRollout(rollout, rolloutId)),
  );
  const carrier = rollouts.find((rollout) => planned.includes(rollout.id) && reaches(rollout, catalog, labels));
  let sources = before;
  if (written !== undefined) {
    const patch = carrier && { rollout: carrier.id, force };
    sources = rollouts.length > 0 ? afterEdit(before, written, catalog, patch) : { ...before, own: { written } };
  }
  // A revision of a procedure holds one step, while rollouts deal in where the procedure leads.
  const present = stored?.row.procedure
    ? documentIn(composeSources(snapshot, catalog, before))
    : stored && effectiveOf(stored.newest);
  const views = new Views(snapshot, catalog, sources);
  return { snapshot, catalog, request, now, rollouts, views, before, present, waitsForWave: Boolean(carrier?.policy) };
}

/** Whether the write changes, at once, what the cluster's document is composed from. Only stopping it does not count. */
function isEdit({ snapshot: { stored }, request, rollouts, views, waitsForWave }: Write): boolean {
  if (!stored || rollouts.some(({ policy }) => !policy)) return true;
  if (request.written === undefined || waitsForWave) return false;
  return diffEdits(stored.newest.document, views.now().own).some((field) => !isStop(field));
}

/** `applied` are the rollouts that the write gives the cluster, or takes from it. */
function revisionRequest(write: Write, applied: readonly StoredRollout[]): RevisionRequest {
  const { snapshot, catalog, request, rollouts, views } = write;
  const { sources } = views;
  const labels = [snapshot.stored?.row.labels ?? seenLabels(sources), seenLabels(sources)];
  const causes = applied
    .flatMap((rollout) => profilesOf(rollout, catalog))
    .filter((profile) => labels.some((each) => anyRevisionSelects(profile, each)))
    .map((profile) => [profile.name, seenRevision(profile, sources.rollouts)])
    .map(([name, revision]) => (revision === 0 ? `profile ${name} withdrawn` : `profile ${name} revision ${revision}`));
  const pending = rollouts.filter((rollout) => !sources.rollouts.includes(rollout.id) && views.isAlteredBy(rollout));
  return {
    rollout: request.move,
    recomposes: applied.length > 0,
    rewrites: request.written !== undefined,
    waitsForWave: write.waitsForWave,
    awaitedRollout: pending[0]?.id,
    hadOwnWindow: Boolean(objectAt(seenDocument(write.before), 'maintenanceWindow')),
    ...request,
    cause: [request.cause, ...causes].filter(Boolean).join(', ') || `rollout ${request.move}`,
    force: request.force || applied.some((rollout) => patchesOf(sources, rollout).some(({ force }) => force)),
    rollsBack: request.rollsBack || applied.some((rollout) => rollout.isUndo || goesBack(rollout)),
  };
}

/** The steps of a procedure before its last do not have what they lead to. */
function profilesIn({ cluster }: NextRevision, { snapshot, catalog, views }: Write): ProfileRevisions | null {
  if (cluster.procedure && !isLastStep(cluster.procedure)) return snapshot.stored?.newest.profiles ?? null;
  const layers = layersFor(catalog, views.sources.rollouts, seenLabels(views.sources));
  return Object.fromEntries(layers.map((layer) => [layer.name, layer.revision]));
}

/** The revision that has the cluster's effective document once the draft is served. */
function carryingRevision({ next, snapshot: { stored } }: RevisionDraft): number {
  if (next && (!stored || next.cluster.candidate)) return next.revision.revision;
  const { row } = stored as StoredCluster;
  return row.candidate ? row.revision : row.servedRevision;
}

function afterMove(rollout: StoredRollout, member: Membership, draft: RevisionDraft, write: Write): Membership {
  const { snapshot, views, present, now } = write;
  const observes = effectiveOf(revisionAfter(draft)).mode === 'observe';
  const move = {
    revision: carryingRevision(draft),
    observes,
    now,
    dueAt: secondsAfter(now, rollout.policy?.deadlineSeconds ?? 0),
  };
  if (goesBack(rollout)) return movedBack(member, move, (snapshot.stored as StoredCluster).row);
  const shown = shownOnTheWayForward(views, rollout, present, [member.shown.without]);
  return movedForward({ ...member, shown }, move, shown.with);
}

/** Brings each membership in line with the draft, and gives those that have to be stored. */
function memberChanges(members: Map<StoredRollout, Membership>, draft: RevisionDraft, write: Write): Draft['members'] {
  const { snapshot, views, now } = write;
  const changes: Draft['members'] = { saved: [], removed: [] };
  for (const [rollout, member] of members) {
    const stored = memberOf(snapshot, rollout);
    const standing = views.standingIn(rollout, member, carryingRevision(draft));
    const after =
      !snapshot.stored && standing.hasRollout
        ? createdWithChange({ ...member, wave: standing.wave }, now)
        : afterWrite(member, standing, snapshot.stored?.row);
    if (!after) changes.removed.push(...(stored ? [stored] : []));
    else if (draft.next || !sameJson(after, stored)) {
      changes.saved.push({ ...after, lookAt: stored ? AT_ONCE : null, edits: views.editsOf(rollout) });
    }
  }
  return changes;
}

export function draftCluster(
  snapshot: ClusterSnapshot,
  catalog: Catalog,
  request: DraftRequest,
  environment: Environment,
): Draft | Refusal {
  const { name, stored } = snapshot;
  const write = startWrite(snapshot, catalog, request, environment.now);
  const { rollouts, views } = write;
  const paced = rollouts.filter(({ policy }) => policy);
  const members = new Map(paced.map((each) => [each, memberOf(snapshot, each) ?? newMember(each.id, name)]));
  const memberIn = (rollout: StoredRollout): Membership => members.get(rollout) as Membership;
  const planned = rollouts
    .filter(({ id }) => request.planned?.includes(id))
    .filter((rollout) => !memberOf(snapshot, rollout) || lacksReview(rollout, memberIn(rollout), write));

  // First the write itself decides which rollouts the cluster has.
  const given = rollouts.filter((rollout) => !rollout.policy || (!stored && startsWith(rollout, write)));
  for (const rollout of given) views.give(rollout);
  const earlier = paced.filter((rollout) => !request.planned?.includes(rollout.id));
  const reshown = earlier.length > 0 && !request.isPreview && isEdit(write) ? earlier : [];
  for (const rollout of reshown) if (stored && losesRollout(rollout, write)) views.take(rollout);
  for (const rollout of planned) if (rollout.policy) members.set(rollout, plannedMember(rollout, write));

  // Then a step moves it, or a preview acts as if one had.
  const moved = (request.isPreview ? planned : paced.filter(({ id }) => id === request.move)).filter(
    (rollout) => stored && rollout.policy && (goesBack(rollout) || views.isAlteredBy(rollout)),
  );
  const unreviewed = paced.find(
    (rollout) => rollout.id === request.move && lacksReview(rollout, memberIn(rollout), write),
  );
  const unmoved = { ...write, views: views.copy() };
  for (const rollout of moved) views[goesBack(rollout) ? 'take' : 'give'](rollout);

  const draft = draftRevision(snapshot, views.now(), revisionRequest(write, [...given, ...moved]), environment);
  if ('errors' in draft) return draft;
  if (draft.next) draft.next.revision.profiles = profilesIn(draft.next, write);

  const keepWholeChange = (rollout: StoredRollout): void => {
    const drafted = revisionAfter(draft);
    const present = (request.isPreview && stored?.newest) || drafted;
    const change = wholeChange(views, rollout, stored ?? {}, { present, drafted });
    if (change) members.set(rollout, { ...memberIn(rollout), change });
  };
  // A plan shows a cluster only what it lacks, and it may have a part of the change already.
  for (const rollout of moved) if (request.isPreview && unmoved.views.hasPartOf(rollout)) keepWholeChange(rollout);

  const [outstanding, warnings]: [Outstanding[], Finding[]] = [[], [...draft.warnings]];
  const unpauses =
    !request.isPreview && stored?.row.candidate?.paused && draft.next?.cluster.candidate?.paused === false;
  for (const rollout of (unpauses ? earlier : reshown).filter((each) => views.isSelectedBy(each))) {
    const found = showOutstanding(views, rollout, memberIn(rollout), {
      ...request,
      snapshot,
      revision: revisionAfter(draft),
      unpauses,
    });
    if (altersChange(views, rollout, memberIn(rollout))) keepWholeChange(rollout);
    members.set(rollout, { ...memberIn(rollout), shown: found.shown });
    outstanding.push(...found.outstanding);
    warnings.push(...found.warnings);
  }
  if (request.isPreview) for (const rollout of paced) if (!planned.includes(rollout)) members.delete(rollout);
  if (request.move)
    for (const rollout of moved) members.set(rollout, afterMove(rollout, memberIn(rollout), draft, write));
  const changes = memberChanges(members, draft, request.isPreview ? unmoved : write);
  // A rollout without waves is complete from the start, and its members only record what it did.
  for (const rollout of draft.next ? planned.filter(({ policy }) => !policy) : []) {
    const progress = { state: 'released', revision: carryingRevision(draft), edits: views.editsOf(rollout) } as const;
    changes.saved.push({ ...newMember(rollout.id, name), ...progress });
  }
  const [first] = moved;
  // A move that makes no revision is served once the revision before it is.
  const unserved = request.move && moved.length > 0 && !draft.next && stored?.row.candidate ? stored.row.wait : null;
  return {
    sources: settled(views.sources, paced),
    members: changes,
    planned,
    move: first && { waveLimit: waveLimitOf(first, request.move ? memberIn(first).wave : views.waveIn(first)) },
    outstanding,
    wait: unreviewed ? unreviewedWait(unreviewed) : (unserved ?? undefined),
    ...draft,
    warnings,
  };
}

/** The hub only forgets the cluster, which keeps all that it has. */
export function draftDeletion(snapshot: ClusterSnapshot, { newest }: StoredCluster): Draft {
  const diff = diffRendered(renderedDocumentOf(newest), undefined, true);
  const nothing = { sources: { rollouts: [], patched: null }, members: { saved: [], removed: [] }, planned: [] };
  return { ...nothing, snapshot, deletes: true, diff, impact: NO_IMPACT, warnings: [], outstanding: [] };
}
