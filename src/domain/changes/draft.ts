// Works out what one write does to one cluster. It does no I/O and needs no lock: a *snapshot* of the stored cluster and
// the *catalog* of profiles go in, and a *draft* of all that is to be stored comes out.
//
// A cluster's *own document* is what people write for it. Its *effective document* is that on top of its profiles, and
// is what gets checked and rendered into a *revision* (revision.ts).
//
// A *rollout* takes changed profiles through the fleet in waves. Until it completes, a cluster sees the change only
// while the cluster *has* the rollout. A *move* gives the rollout to one cluster or, in a rollback, takes it away.
// Every cluster that a rollout selects is a *member* of it. A membership remembers the values that plans have *shown*
// for the cluster, with and without the rollout, and a move that would set any other value has to wait (shown.ts).

import { secondsAfter } from '../delivery/clock.ts';
import {
  afterWrite,
  areAmong,
  createdWithChange,
  differIn,
  movedBack,
  movedForward,
  newMember,
  valuesAgainst,
} from '../delivery/membership.ts';
import { isLastStep } from '../delivery/procedure.ts';
import {
  type ClusterSnapshot,
  effectiveOf,
  renderedDocumentOf,
  type StoredCluster,
  storedSources,
} from '../delivery/snapshot.ts';
import { DUE_NOW, type Membership, type Wait } from '../delivery/state.ts';
import { goesBack, stageOfMember } from '../delivery/summary.ts';
import { missingApprovals, waveLimitOf } from '../delivery/waves.ts';
import { diffRendered } from '../evaluation/diff.ts';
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
import { effectiveIn, textMapAt } from '../profiles/compose.ts';
import {
  afterEdit,
  composeSources,
  diffEdits,
  patchesOf,
  pausesOrObserves,
  type Sources,
  seenDocument,
  seenLabels,
  withoutSettledRollouts,
} from '../profiles/sources.ts';
import {
  type DraftOptions,
  draftRevision,
  type Environment,
  type NextRevision,
  type Refusal,
  type RevisionDraft,
  type RevisionRequest,
  revisionAfter,
} from './revision.ts';
import {
  altersShownValues,
  shownGoingForward,
  showOutstanding,
  unreviewedWait,
  valuesWithAndWithout,
  wholeChange,
} from './shown.ts';
import { NO_IMPACT } from './summary.ts';
import { Views } from './views.ts';

export interface DraftRequest extends DraftOptions {
  /** The cluster's new own document. Without it, the own document stays. */
  written?: unknown;
  /** The ids of the rollouts that the same set makes, or plans again. */
  plannedIds?: readonly string[];
  /** Drafts the cluster as it will be once those rollouts have moved it. Only the memberships of that are stored. */
  afterWaves?: boolean;
  /** The id of the rollout that moves the cluster now, in the rollout's present direction. */
  move?: string;
}

/** A checked change to one cluster, ready to commit. It has the next revision, and adds the cluster's rollouts. */
export interface Draft extends RevisionDraft {
  /** The rollouts that the cluster then has, and their patches on its own document. */
  sources: Pick<Sources, 'rollouts' | 'patched'>;
  members: { saved: Membership[]; removed: Membership[] };
  /** The rollouts of `plannedIds` that select the cluster, and have something to show for it. */
  plannedRollouts: StoredRollout[];
  /** Set where a rollout moves the cluster, or would. `waveLimit` is for the gate. */
  move?: { waveLimit: number };
  /** The moves still to come whose content this write alters. */
  outstanding: Outstanding[];
  /** Why the move may not be made. */
  wait?: Wait;
}

/** The working state of `draftCluster`. */
interface Write {
  snapshot: ClusterSnapshot;
  catalog: Catalog;
  request: DraftRequest;
  now: string;
  /** The unsettled rollouts that may bear on the cluster. */
  rollouts: StoredRollout[];
  /** The cluster's membership in each of those that has waves. The steps update these. */
  members: Map<StoredRollout, Membership>;
  /** The cluster with the write's edit. The steps give it rollouts and take them away. */
  views: Views;
  /** What the cluster was composed from before the write. */
  before: Sources;
  /** The effective document before the write. */
  present: unknown;
  /** The edit of the own document goes out with a rollout that has waves. */
  waitsForWave: boolean;
}

export function draftCluster(
  snapshot: ClusterSnapshot,
  catalog: Catalog,
  request: DraftRequest,
  environment: Environment,
): Draft | Refusal {
  const { stored } = snapshot;

  // 1. Apply the edit to the own document, and find the rollouts that bear on the cluster.
  const write = startWrite(snapshot, catalog, request, environment.now);
  const { rollouts, members, views } = write;
  const withWaves = [...members.keys()];
  const earlier = withWaves.filter((rollout) => !isPlanned(rollout, write));
  const planned = rollouts.filter(
    (rollout) => isPlanned(rollout, write) && (!storedMember(rollout, snapshot) || lacksReview(rollout, write)),
  );

  // 2. Give the cluster the rollouts that it gets at once, and take away those that the edit makes void.
  const given = rollouts.filter((rollout) => !rollout.policy || (!stored && startsWith(rollout, write)));
  for (const rollout of given) views.give(rollout);
  const affected = earlier.length > 0 && !request.afterWaves && editsAtOnce(write) ? earlier : [];
  for (const rollout of affected) if (stored && losesRollout(rollout, write)) views.take(rollout);
  for (const rollout of planned) if (rollout.policy) members.set(rollout, plannedMember(rollout, write));

  // 3. Make the move. With `afterWaves`, make those of all the planned rollouts.
  const moving = withWaves.find(({ id }) => id === request.move);
  const moved = (request.afterWaves ? planned : moving ? [moving] : []).filter(
    (rollout) => stored && rollout.policy && (goesBack(rollout) || views.isAlteredBy(rollout)),
  );
  const unreviewed = moving && lacksReview(moving, write) ? unreviewedWait(moving) : undefined;
  const unmoved = views.copy();
  for (const rollout of moved) views[goesBack(rollout) ? 'take' : 'give'](rollout);

  // 4. Check and render the effective document that results.
  const draft = draftRevision(snapshot, views.now(), revisionRequest(write, [...given, ...moved]), environment);
  if ('errors' in draft) return draft;
  if (draft.next) draft.next.revision.profiles = profilesIn(draft.next, write);

  // 5. Show what the write alters in the moves that are still to come. Unpausing lets them go, so it shows them too.
  const unpauses =
    Boolean(!request.afterWaves && stored?.row.candidate?.paused) && draft.next?.cluster.candidate?.paused === false;
  const { outstanding, warnings } = showLaterMoves(unpauses ? earlier : affected, unpauses, draft, write);

  // 6. Update the memberships.
  if (request.afterWaves) {
    // A plan shows a cluster only what it lacks, and it may have a part of the change from a superseded rollout.
    for (const rollout of moved) if (unmoved.hasPartOf(rollout)) keepOwnChange(rollout, draft, write);
    for (const rollout of withWaves) if (!planned.includes(rollout)) members.delete(rollout);
  }
  if (request.move) for (const rollout of moved) members.set(rollout, afterMove(rollout, draft, write));
  const { saved, removed } = memberChanges(draft, request.afterWaves ? unmoved : views, write);
  if (draft.next)
    saved.push(...planned.filter(({ policy }) => !policy).map((each) => releasedMember(each, draft, write)));

  const [first] = moved;
  // A move that makes no revision waits for as long as the newest revision does.
  const unserved = request.move && first && !draft.next && stored?.row.candidate ? stored.row.wait : null;
  return {
    sources: withoutSettledRollouts(views.sources, withWaves),
    members: { saved, removed },
    plannedRollouts: planned,
    move: first && { waveLimit: waveLimitOf(first, request.move ? memberIn(first, write).wave : views.waveIn(first)) },
    outstanding,
    wait: unreviewed ?? unserved ?? undefined,
    ...draft,
    warnings: [...draft.warnings, ...warnings],
  };
}

/** Deleting a cluster only makes the hub forget it. Nothing is removed from the cluster itself. */
export function draftDeletion(snapshot: ClusterSnapshot, { newest }: StoredCluster): Draft {
  const diff = diffRendered(renderedDocumentOf(newest), undefined, true);
  const nothing = {
    sources: { rollouts: [], patched: null },
    members: { saved: [], removed: [] },
    plannedRollouts: [],
  };
  return { ...nothing, snapshot, deletes: true, diff, impact: NO_IMPACT, warnings: [], outstanding: [] };
}

const isPlanned = ({ id }: StoredRollout, { request }: Write): boolean => request.plannedIds?.includes(id) ?? false;

const storedMember = ({ id }: StoredRollout, { memberships }: ClusterSnapshot): Membership | undefined =>
  memberships.find(({ rolloutId }) => rolloutId === id);

const memberIn = (rollout: StoredRollout, { members }: Write): Membership => members.get(rollout) as Membership;

function startWrite(snapshot: ClusterSnapshot, catalog: Catalog, request: DraftRequest, now: string): Write {
  const { name, stored, memberships } = snapshot;
  const { written, force, plannedIds = [] } = request;
  const unsettled = unsettledRollouts(catalog);
  const before = withoutSettledRollouts(storedSources(stored), unsettled);
  const labels = [
    ...(stored ? [stored.row.labels] : []),
    ...(written === undefined ? [] : [textMapAt(written, 'labels')]),
  ];
  const rollouts = unsettled.filter(
    (rollout) =>
      reaches(rollout, catalog, labels) ||
      patchesOf(before, rollout).length > 0 ||
      memberships.some(({ rolloutId }) => includesRollout(rollout, rolloutId)),
  );
  const withWaves = rollouts.filter(({ policy }) => policy);
  const members = new Map(withWaves.map((each) => [each, storedMember(each, snapshot) ?? newMember(each.id, name)]));

  // An edit that comes with a change of one of the cluster's profiles is a patch of that profile's rollout.
  const patchOf = rollouts.find((rollout) => plannedIds.includes(rollout.id) && reaches(rollout, catalog, labels));
  let sources = before;
  if (written !== undefined) {
    const patch = patchOf && { rollout: patchOf.id, force };
    sources = rollouts.length > 0 ? afterEdit(before, written, catalog, patch) : { ...before, own: { written } };
  }
  // During a procedure the newest revision has only one step, while rollouts compare the procedure's end state.
  const present = stored?.row.procedure
    ? effectiveIn(composeSources(snapshot, catalog, before))
    : stored && effectiveOf(stored.newest);
  const views = new Views(snapshot, catalog, sources);
  const waitsForWave = Boolean(patchOf?.policy);
  return { snapshot, catalog, request, now, rollouts, members, views, before, present, waitsForWave };
}

/** Whether the member's next move would set a value that no plan has shown. */
function lacksReview(rollout: StoredRollout, write: Write): boolean {
  const member = memberIn(rollout, write);
  const side = goesBack(rollout) ? 'without' : 'with';
  const values = valuesAgainst(effectiveIn(write.views[side](rollout)), write.present);
  return stageOfMember(member, goesBack(rollout)) === 'queued' && !areAmong(values, member.shown[side]);
}

/** A new cluster starts with the rollouts of its own set, and with running ones that have reached its wave. */
function startsWith(rollout: StoredRollout, write: Write): boolean {
  if (isPlanned(rollout, write)) return true;
  const wave = write.views.waveIn(rollout);
  return rollout.state === 'running' && wave === rollout.currentWave && missingApprovals(rollout, wave) === 0;
}

/** Whether the write changes now what the cluster is composed from. Pausing it or only observing it does not count. */
function editsAtOnce({ snapshot: { stored }, request, rollouts, views, waitsForWave }: Write): boolean {
  if (!stored || rollouts.some(({ policy }) => !policy)) return true;
  if (request.written === undefined || waitsForWave) return false;
  return diffEdits(stored.newest.document, views.now().own).some((field) => !pausesOrObserves(field));
}

/** A write takes a rollout away only by relabelling the cluster out of it, or by overriding all that it changes. */
function losesRollout(rollout: StoredRollout, write: Write): boolean {
  const { views, present } = write;
  if (!views.hasPartOf(rollout)) return false;
  const { shown, brought } = memberIn(rollout, write);
  const overrides = differIn(present, effectiveIn(views.now()), { ...shown.without, ...brought });
  return !views.isSelectedBy(rollout) || (overrides && !views.isAlteredBy(rollout));
}

/** The membership in a rollout that the set makes or plans again, with the values that the set's plan shows. */
function plannedMember(rollout: StoredRollout, write: Write): Membership {
  const { snapshot, views } = write;
  const member = memberIn(rollout, write);
  const present = snapshot.stored ? write.present : effectiveIn(views.without(rollout));
  if (goesBack(rollout)) {
    return { ...member, shown: { ...member.shown, without: valuesWithAndWithout(views, rollout, present).without } };
  }
  // The membership carries on from those in the rollouts that this one supersedes.
  const earlier = snapshot.memberships.filter(({ rolloutId }) => includesRollout(rollout, rolloutId));
  const movedAt = earlier.find((each) => each.movedAt !== null && each.state !== 'reverted')?.movedAt ?? null;
  return { ...member, shown: shownGoingForward(views, rollout, present, earlier), movedAt, change: null };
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
    changesRollouts: applied.length > 0,
    writesDocument: request.written !== undefined,
    waitsForWave: write.waitsForWave,
    awaitedRollout: pending[0]?.id,
    hadOwnWindow: Boolean(objectAt(seenDocument(write.before), 'maintenanceWindow')),
    ...request,
    cause: [request.cause, ...causes].filter(Boolean).join(', ') || `rollout ${request.move}`,
    force: request.force || applied.some((rollout) => patchesOf(sources, rollout).some(({ force }) => force)),
    rollsBack: request.rollsBack || applied.some((rollout) => rollout.isUndo || goesBack(rollout)),
  };
}

/** The profile revisions to record. A procedure's steps before its last still count as having the former ones. */
function profilesIn({ cluster }: NextRevision, { snapshot, catalog, views }: Write): ProfileRevisions | null {
  if (cluster.procedure && !isLastStep(cluster.procedure)) return snapshot.stored?.newest.profiles ?? null;
  const layers = layersFor(catalog, views.sources.rollouts, seenLabels(views.sources));
  return Object.fromEntries(layers.map((layer) => [layer.name, layer.revision]));
}

/** The number of the revision that has the cluster's effective document once the draft is served. */
function revisionWithChange({ next, snapshot: { stored } }: RevisionDraft): number {
  if (next && (!stored || next.cluster.candidate)) return next.revision.revision;
  const { row } = stored as StoredCluster;
  return row.candidate ? row.revision : row.servedRevision;
}

/** Adds the cluster's later moves in these rollouts to the plan where they differ from what was shown before. */
function showLaterMoves(
  rollouts: readonly StoredRollout[],
  unpauses: boolean,
  draft: RevisionDraft,
  write: Write,
): Pick<Draft, 'outstanding' | 'warnings'> {
  const { snapshot, request, members, views } = write;
  const context = { snapshot, revision: revisionAfter(draft), showsVars: request.showsVars, unpauses };
  const found = rollouts
    .filter((rollout) => views.isSelectedBy(rollout))
    .map((rollout) => {
      const member = memberIn(rollout, write);
      const result = showOutstanding(views, rollout, member, context);
      members.set(rollout, { ...member, shown: result.shown });
      if (altersShownValues(views, rollout, member)) keepOwnChange(rollout, draft, write);
      return result;
    });
  return { outstanding: found.flatMap((each) => each.outstanding), warnings: found.flatMap((each) => each.warnings) };
}

/** Stores with the membership what the rollout does to this cluster, where the rollout's own summary is wrong for it. */
function keepOwnChange(rollout: StoredRollout, draft: RevisionDraft, write: Write): void {
  const { snapshot, request, members, views } = write;
  const drafted = revisionAfter(draft);
  const present = (request.afterWaves && snapshot.stored?.newest) || drafted;
  const change = wholeChange(views, rollout, snapshot.stored ?? {}, { present, drafted });
  if (change) members.set(rollout, { ...memberIn(rollout, write), change });
}

function afterMove(rollout: StoredRollout, draft: RevisionDraft, write: Write): Membership {
  const { snapshot, views, present, now } = write;
  const member = memberIn(rollout, write);
  const observes = effectiveOf(revisionAfter(draft)).mode === 'observe';
  const dueAt = secondsAfter(now, rollout.policy?.deadlineSeconds ?? 0);
  const move = { revision: revisionWithChange(draft), observes, now, dueAt };
  if (goesBack(rollout)) return movedBack(member, move, (snapshot.stored as StoredCluster).row);
  const shown = shownGoingForward(views, rollout, present, [member]);
  return movedForward({ ...member, shown }, move, shown.with);
}

/** Brings each membership in line with the cluster as `views` has it, and gives those that must be stored or deleted. */
function memberChanges(draft: RevisionDraft, views: Views, { snapshot, members, now }: Write): Draft['members'] {
  const changes: Draft['members'] = { saved: [], removed: [] };
  for (const [rollout, member] of members) {
    const stored = storedMember(rollout, snapshot);
    const standing = views.standingIn(rollout, member, revisionWithChange(draft));
    const after =
      !snapshot.stored && standing.hasRollout
        ? createdWithChange({ ...member, wave: standing.wave }, now)
        : afterWrite(member, standing, snapshot.stored?.row);
    if (!after && stored) changes.removed.push(stored);
    if (after && (draft.next || !sameJson(after, stored))) {
      changes.saved.push({ ...after, lookAt: stored ? DUE_NOW : null, edits: views.editsOf(rollout) });
    }
  }
  return changes;
}

/** A rollout without waves is complete from the start, so its members only record what it did. */
function releasedMember(rollout: StoredRollout, draft: RevisionDraft, { snapshot, views }: Write): Membership {
  const member = newMember(rollout.id, snapshot.name);
  return { ...member, state: 'released', revision: revisionWithChange(draft), edits: views.editsOf(rollout) };
}
