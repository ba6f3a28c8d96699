// Works out what one write does to one cluster. It does no I/O and needs no lock: a *snapshot* of the stored cluster and
// the *catalog* of profiles go in, and a *draft* of all that is to be stored comes out.
//
// A cluster's *own document* is what people write for it. Its *effective document* is that on top of its profiles, and
// is what gets checked and rendered into a *revision* (revision.ts).
//
// A *rollout* takes changed profiles through the fleet in waves. Until it completes, a cluster sees the change only
// while the cluster *has* the rollout. A *move* gives the rollout to one cluster or, in a rollback, takes it away.
// Every cluster that a rollout selects is a *member* of it. A membership remembers the values that writes have *shown*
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
import { minDefaultSlotsOf, missingApprovals } from '../delivery/waves.ts';
import { diffRendered } from '../evaluation/diff.ts';
import { objectAt, sameJson } from '../json/value.ts';
import type { Outstanding } from '../model/verdict.ts';
import {
  anyRevisionSelects,
  type Catalog,
  includesRollout,
  isGradual,
  layersFor,
  type ProfileRevisions,
  profilesOf,
  rolloutSelects,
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
import { wholeChange } from './member-change.ts';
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
} from './shown.ts';
import { NO_IMPACT } from './summary.ts';
import { Variants } from './variants.ts';

export interface DraftRequest extends DraftOptions {
  /** The cluster's new own document. Without it, the own document stays. */
  written?: unknown;
  /** The ids of the rollouts that the same set makes, or plans again. */
  plannedRolloutIds?: readonly string[];
  /** Drafts the cluster as it will be once those rollouts have moved it. Only the draft's `members` get stored. */
  afterWaves?: boolean;
  /** The id of the rollout that moves the cluster now, in the rollout's present direction. */
  move?: string;
}

/** A checked change to one cluster, ready to commit. It has the next revision, and adds the cluster's rollouts. */
export interface Draft extends RevisionDraft {
  /** The rollouts that the cluster then has, and their patches on its own document. */
  sources: Pick<Sources, 'rollouts' | 'patched'>;
  members: { saved: Membership[]; removed: Membership[] };
  /** The rollouts of `plannedRolloutIds` that the cluster newly joins, or whose next move has values not yet shown. */
  plannedRollouts: StoredRollout[];
  /** Set where a rollout moves the cluster, or would. `minDefaultSlots` is for the gate. */
  move?: { minDefaultSlots: number };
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
  /** The cluster's membership in each of those that is gradual. `draftCluster` updates these as it goes. */
  members: Map<StoredRollout, Membership>;
  /** The cluster with the write's edit. `draftCluster` gives it rollouts and takes them away. */
  variants: Variants;
  /** What the cluster was composed from before the write. */
  before: Sources;
  /** The effective document before the write. */
  effectiveBefore: unknown;
  /** The edit of the own document goes out with a gradual rollout. */
  waitsForWave: boolean;
}

export function draftCluster(
  snapshot: ClusterSnapshot,
  catalog: Catalog,
  request: DraftRequest,
  environment: Environment,
): Draft | Refusal {
  const { stored } = snapshot;

  // 1. Apply the edit to the own document, and sort the cluster's rollouts by which set makes them.
  const write = startWrite(snapshot, catalog, request, environment.now);
  const { rollouts, members, variants } = write;
  const gradual = [...members.keys()];
  const ofEarlierSets = gradual.filter((rollout) => !isPlanned(rollout, write));
  const ofThisSet = rollouts.filter(
    (rollout) => isPlanned(rollout, write) && (!storedMember(rollout, snapshot) || lacksReview(rollout, write)),
  );

  // 2. Give the cluster each rollout that is not gradual, and a new cluster those that it is created with. If the write
  // takes effect now, take away each earlier rollout that it deselects or wholly overrides.
  const toGive = rollouts.filter((rollout) => !isGradual(rollout) || (!stored && isGivenAtCreation(rollout, write)));
  for (const rollout of toGive) variants.give(rollout);
  const toRecheck = ofEarlierSets.length > 0 && !request.afterWaves && takesEffectNow(write) ? ofEarlierSets : [];
  for (const rollout of toRecheck) if (stored && losesRollout(rollout, write)) variants.take(rollout);
  for (const rollout of ofThisSet) if (isGradual(rollout)) members.set(rollout, plannedMember(rollout, write));

  // 3. Make the move. With `afterWaves`, make those of all the planned rollouts.
  const requested = gradual.find(({ id }) => id === request.move);
  const toMove = (request.afterWaves ? ofThisSet : requested ? [requested] : []).filter(
    (rollout) => stored && isGradual(rollout) && (goesBack(rollout) || variants.isAlteredBy(rollout)),
  );
  const unreviewed = requested && lacksReview(requested, write) ? unreviewedWait(requested) : undefined;
  const beforeMove = variants.copy();
  for (const rollout of toMove) variants[goesBack(rollout) ? 'take' : 'give'](rollout);

  // 4. Check and render the effective document that results.
  const draft = draftRevision(
    snapshot,
    variants.current(),
    revisionRequest(write, [...toGive, ...toMove]),
    environment,
  );
  if ('errors' in draft) return draft;
  if (draft.next) draft.next.revision.profiles = profilesIn(draft.next, write);

  // 5. Report the moves of earlier rollouts that are still to come, where this write alters them. A write that unpauses
  // the cluster lets its waiting moves go ahead, so it reports those even if they are unaltered.
  const unpauses =
    Boolean(!request.afterWaves && stored?.row.candidate?.paused) && draft.next?.cluster.candidate?.paused === false;
  const { outstanding, warnings } = showLaterMoves(unpauses ? ofEarlierSets : toRecheck, unpauses, draft, write);

  // 6. Update the memberships. With `afterWaves` the moves are only a preview, so the members are stored as unmoved.
  if (request.afterWaves) {
    // A cluster that has part of the change from a superseded rollout gets a smaller diff, so it keeps the whole one.
    for (const rollout of toMove) if (beforeMove.hasPartOf(rollout)) keepOwnChange(rollout, draft, write);
    for (const rollout of gradual) if (!ofThisSet.includes(rollout)) members.delete(rollout);
  }
  if (request.move) for (const rollout of toMove) members.set(rollout, afterMove(rollout, draft, write));
  const { saved, removed } = memberChanges(draft, request.afterWaves ? beforeMove : variants, write);
  if (draft.next)
    saved.push(...ofThisSet.filter((each) => !isGradual(each)).map((each) => recordOnlyMember(each, draft, write)));

  const [first] = toMove;
  const waveOf = (each: StoredRollout): number => (request.move ? memberIn(each, write).wave : variants.waveIn(each));
  // If the move needs no new revision, the newest one has its values already. While that waits, so does the move.
  const waitOfNewest = request.move && first && !draft.next && stored?.row.candidate ? stored.row.wait : null;
  return {
    sources: withoutSettledRollouts(variants.sources, gradual),
    members: { saved, removed },
    plannedRollouts: ofThisSet,
    move: first && { minDefaultSlots: minDefaultSlotsOf(first, waveOf(first)) },
    outstanding,
    wait: unreviewed ?? waitOfNewest ?? undefined,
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

const isPlanned = ({ id }: StoredRollout, { request }: Write): boolean =>
  request.plannedRolloutIds?.includes(id) ?? false;

const storedMember = ({ id }: StoredRollout, { memberships }: ClusterSnapshot): Membership | undefined =>
  memberships.find(({ rolloutId }) => rolloutId === id);

const memberIn = (rollout: StoredRollout, { members }: Write): Membership => members.get(rollout) as Membership;

function startWrite(snapshot: ClusterSnapshot, catalog: Catalog, request: DraftRequest, now: string): Write {
  const { name, stored, memberships } = snapshot;
  const { written, force, plannedRolloutIds = [] } = request;
  const unsettled = unsettledRollouts(catalog);
  const before = withoutSettledRollouts(storedSources(stored), unsettled);
  const labels = [
    ...(stored ? [stored.row.labels] : []),
    ...(written === undefined ? [] : [textMapAt(written, 'labels')]),
  ];
  const rollouts = unsettled.filter(
    (rollout) =>
      rolloutSelects(rollout, catalog, labels) ||
      patchesOf(before, rollout).length > 0 ||
      memberships.some(({ rolloutId }) => includesRollout(rollout, rolloutId)),
  );
  const gradual = rollouts.filter(isGradual);
  const members = new Map(gradual.map((each) => [each, storedMember(each, snapshot) ?? newMember(each.id, name)]));

  // An edit that comes with a change of one of the cluster's profiles is a patch of that profile's rollout.
  const rolloutOfEdit = rollouts.find(
    (rollout) => plannedRolloutIds.includes(rollout.id) && rolloutSelects(rollout, catalog, labels),
  );
  let sources = before;
  if (written !== undefined) {
    const patch = rolloutOfEdit && { rollout: rolloutOfEdit.id, force };
    sources = rollouts.length > 0 ? afterEdit(before, written, catalog, patch) : { ...before, own: { written } };
  }
  // During a procedure the newest revision has only one step, while rollouts compare the procedure's end state.
  const effectiveBefore = stored?.row.procedure
    ? effectiveIn(composeSources(snapshot, catalog, before))
    : stored && effectiveOf(stored.newest);
  const variants = new Variants(snapshot, catalog, sources);
  const waitsForWave = rolloutOfEdit !== undefined && isGradual(rolloutOfEdit);
  return { snapshot, catalog, request, now, rollouts, members, variants, before, effectiveBefore, waitsForWave };
}

/** Whether the member's next move would set a value that is not in its `shown`. */
function lacksReview(rollout: StoredRollout, write: Write): boolean {
  const member = memberIn(rollout, write);
  const side = goesBack(rollout) ? 'without' : 'with';
  const values = valuesAgainst(effectiveIn(write.variants[side](rollout)), write.effectiveBefore);
  return stageOfMember(member, goesBack(rollout)) === 'queued' && !areAmong(values, member.shown[side]);
}

/** A new cluster starts with the rollouts of its own set, and with running ones that have reached its wave. */
function isGivenAtCreation(rollout: StoredRollout, write: Write): boolean {
  if (isPlanned(rollout, write)) return true;
  const wave = write.variants.waveIn(rollout);
  return rollout.state === 'running' && wave === rollout.currentWave && missingApprovals(rollout, wave) === 0;
}

/** Whether the cluster's own document or profiles change now, not in a later wave. Pausing or observing is left out. */
function takesEffectNow({ snapshot: { stored }, request, rollouts, variants, waitsForWave }: Write): boolean {
  if (!stored || rollouts.some((each) => !isGradual(each))) return true;
  if (request.written === undefined || waitsForWave) return false;
  return diffEdits(stored.newest.document, variants.current().own).some((field) => !pausesOrObserves(field));
}

/** A write takes a rollout away only by relabelling the cluster out of it, or by overriding all that it changes. */
function losesRollout(rollout: StoredRollout, write: Write): boolean {
  const { variants, effectiveBefore } = write;
  if (!variants.hasPartOf(rollout)) return false;
  const { shown, brought } = memberIn(rollout, write);
  const overrides = differIn(effectiveBefore, effectiveIn(variants.current()), { ...shown.without, ...brought });
  return !variants.isSelectedBy(rollout) || (overrides && !variants.isAlteredBy(rollout));
}

/** The membership in a rollout that the set makes or plans again, with the values that the set's plan shows. */
function plannedMember(rollout: StoredRollout, write: Write): Membership {
  const { snapshot, variants } = write;
  const member = memberIn(rollout, write);
  const effectiveBefore = snapshot.stored ? write.effectiveBefore : effectiveIn(variants.without(rollout));
  if (goesBack(rollout)) {
    const { without } = valuesWithAndWithout(variants, rollout, effectiveBefore);
    return { ...member, shown: { ...member.shown, without } };
  }
  // The membership carries on from those in the rollouts that this one supersedes.
  const former = snapshot.memberships.filter(({ rolloutId }) => includesRollout(rollout, rolloutId));
  const movedAt = former.find((each) => each.movedAt !== null && each.state !== 'reverted')?.movedAt ?? null;
  return { ...member, shown: shownGoingForward(variants, rollout, effectiveBefore, former), movedAt, change: null };
}

function revisionRequest(write: Write, givenOrTaken: readonly StoredRollout[]): RevisionRequest {
  const { snapshot, catalog, request, rollouts, variants } = write;
  const { sources } = variants;
  const labels = [snapshot.stored?.row.labels ?? seenLabels(sources), seenLabels(sources)];
  const causes = givenOrTaken
    .flatMap((rollout) => profilesOf(rollout, catalog))
    .filter((profile) => labels.some((each) => anyRevisionSelects(profile, each)))
    .map((profile) => [profile.name, seenRevision(profile, sources.rollouts)])
    .map(([name, revision]) => (revision === 0 ? `profile ${name} withdrawn` : `profile ${name} revision ${revision}`));
  const pending = rollouts.filter((rollout) => !sources.rollouts.includes(rollout.id) && variants.isAlteredBy(rollout));
  return {
    rollout: request.move,
    changesRollouts: givenOrTaken.length > 0,
    writesDocument: request.written !== undefined,
    waitsForWave: write.waitsForWave,
    awaitedRollout: pending[0]?.id,
    hadOwnWindow: Boolean(objectAt(seenDocument(write.before), 'maintenanceWindow')),
    ...request,
    cause: [request.cause, ...causes].filter(Boolean).join(', ') || `rollout ${request.move}`,
    force: request.force || givenOrTaken.some((rollout) => patchesOf(sources, rollout).some(({ force }) => force)),
    rollsBack: request.rollsBack || givenOrTaken.some((rollout) => rollout.isUndo || goesBack(rollout)),
  };
}

/** The profile revisions to record. A procedure's steps before its last still count as having the former ones. */
function profilesIn({ cluster }: NextRevision, { snapshot, catalog, variants }: Write): ProfileRevisions | null {
  if (cluster.procedure && !isLastStep(cluster.procedure)) return snapshot.stored?.newest.profiles ?? null;
  const layers = layersFor(catalog, variants.sources.rollouts, seenLabels(variants.sources));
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
  const { snapshot, request, members, variants } = write;
  const context = { snapshot, revision: revisionAfter(draft), showsVars: request.showsVars, unpauses };
  const found = rollouts
    .filter((rollout) => variants.isSelectedBy(rollout))
    .map((rollout) => {
      const member = memberIn(rollout, write);
      const result = showOutstanding(variants, rollout, member, context);
      members.set(rollout, { ...member, shown: result.shown });
      if (altersShownValues(variants, rollout, member)) keepOwnChange(rollout, draft, write);
      return result;
    });
  return { outstanding: found.flatMap((each) => each.outstanding), warnings: found.flatMap((each) => each.warnings) };
}

/** Stores with the membership what the rollout does to this cluster, where the rollout's own summary is wrong for it. */
function keepOwnChange(rollout: StoredRollout, draft: RevisionDraft, write: Write): void {
  const { snapshot, request, members, variants } = write;
  const drafted = revisionAfter(draft);
  const start = (request.afterWaves && snapshot.stored?.newest) || drafted;
  const change = wholeChange(variants, rollout, snapshot.stored ?? {}, { start, drafted });
  if (change) members.set(rollout, { ...memberIn(rollout, write), change });
}

function afterMove(rollout: StoredRollout, draft: RevisionDraft, write: Write): Membership {
  const { snapshot, variants, effectiveBefore, now } = write;
  const member = memberIn(rollout, write);
  const observes = effectiveOf(revisionAfter(draft)).mode === 'observe';
  const dueAt = secondsAfter(now, rollout.policy?.deadlineSeconds ?? 0);
  const move = { revision: revisionWithChange(draft), observes, now, dueAt };
  if (goesBack(rollout)) return movedBack(member, move, (snapshot.stored as StoredCluster).row);
  const shown = shownGoingForward(variants, rollout, effectiveBefore, [member]);
  return movedForward({ ...member, shown }, move, shown.with);
}

/** Brings each membership in line with `variants`, and gives those that must be stored or deleted. */
function memberChanges(draft: RevisionDraft, variants: Variants, { snapshot, members, now }: Write): Draft['members'] {
  const changes: Draft['members'] = { saved: [], removed: [] };
  for (const [rollout, member] of members) {
    const stored = storedMember(rollout, snapshot);
    const standing = variants.standingIn(rollout, member, revisionWithChange(draft));
    const after =
      !snapshot.stored && standing.hasRollout
        ? createdWithChange({ ...member, wave: standing.wave }, now)
        : afterWrite(member, standing, snapshot.stored?.row);
    if (!after && stored) changes.removed.push(stored);
    if (after && (draft.next || !sameJson(after, stored))) {
      changes.saved.push({ ...after, lookAt: stored ? DUE_NOW : null, edits: variants.editsOf(rollout) });
    }
  }
  return changes;
}

/** A rollout that is not gradual completes at once, so its members only record what it did, and are never judged. */
function recordOnlyMember(rollout: StoredRollout, draft: RevisionDraft, { snapshot, variants }: Write): Membership {
  const member = newMember(rollout.id, snapshot.name);
  return { ...member, state: 'released', revision: revisionWithChange(draft), edits: variants.editsOf(rollout) };
}
