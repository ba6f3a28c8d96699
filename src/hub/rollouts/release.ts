// Moves one batch of a rollout's clusters forward or back.
import type { Finding } from '../../domain/finding.ts';
import type { RolloutPolicy } from '../../domain/resources.ts';
import { tentatively } from '../../store/bulk.ts';
import { saveMembers } from '../../store/members.ts';
import type { StoredProfile } from '../../store/profiles.ts';
import type { Db } from '../../store/store.ts';
import type { MemberRow, RolloutRow } from '../../store/tables.ts';
import { HUB_AUTHOR } from '../audit.ts';
import { claimRanges } from '../clusters/claim.ts';
import { commitDrafts } from '../clusters/commit.ts';
import { type Draft, isRefusal } from '../clusters/draft.ts';
import { effectiveOf, loadSubjects, type Subject } from '../clusters/subject.ts';
import type { Hub } from '../hub.ts';
import type { Catalog } from '../profiles/catalog.ts';
import { draftMove } from '../profiles/move.ts';
import { isUntouched, seatMoved } from './seat.ts';

const HELD_RECHECK_SECONDS = 60;
const WAITS_FOR = { paused: 'It is paused', 'maintenance-window': 'It waits for its maintenance window' };

export interface Step {
  hub: Hub;
  tx: Db;
  catalog: Catalog;
  profile: StoredProfile;
  rollout: RolloutRow;
  policy: RolloutPolicy;
}

interface Moves {
  drafts: Map<string, Draft>;
  /** Why each of the other clusters cannot move. */
  refusals: Map<string, string>;
}

const inSeconds = (seconds: number): string => new Date(Date.now() + seconds * 1000).toISOString();

function explain([first]: Finding[]): string {
  return `${first?.rule} at ${first?.path}: ${first?.message}`;
}

function heldBy(step: Step, draft: Draft): keyof typeof WAITS_FOR | null {
  const { next, subject } = draft;
  return isUntouched(step.profile, draft) ? null : ((next?.cluster ?? subject.stored?.row)?.held ?? null);
}

async function draftMoves(step: Step, batch: MemberRow[], target: (member: MemberRow) => number): Promise<Moves> {
  const { tx, catalog, rollout } = step;
  const names = batch.map(({ cluster }) => cluster);
  const subjects = await loadSubjects(tx, names, catalog, 'lock');
  const moves: Moves = { drafts: new Map(), refusals: new Map() };
  batch.forEach((member, i) => {
    const move = { profile: rollout.profile, revision: target(member), author: HUB_AUTHOR };
    const outcome = draftMove(subjects[i] as Subject, catalog, move);
    if (isRefusal(outcome)) moves.refusals.set(member.cluster, explain(outcome.errors));
    else moves.drafts.set(member.cluster, outcome);
  });
  return moves;
}

async function storeMoves(
  { hub, tx, catalog, rollout }: Step,
  drafts: Draft[],
  refusals: Moves['refusals'],
): Promise<void> {
  // A limited token may read this rollout's messages, so they name no holder.
  for (const [name, findings] of await claimRanges(tx, drafts, () => false)) refusals.set(name, explain(findings));
  const accepted = drafts.filter(({ subject }) => !refusals.has(subject.name));
  await commitDrafts(hub, tx, accepted);
  await seatMoved(tx, catalog, rollout.profile, accepted);
}

function afterRelease(step: Step, member: MemberRow, { drafts, refusals }: Moves): MemberRow {
  const draft = drafts.get(member.cluster);
  const refusal = refusals.get(member.cluster);
  const current = draft?.next?.revision ?? draft?.subject.stored?.newest;
  if (refusal || !draft || !current)
    return { ...member, state: 'failed', message: `It refuses the change. ${refusal}` };
  const hold = heldBy(step, draft);
  if (hold) return { ...member, dueAt: inSeconds(HELD_RECHECK_SECONDS), message: WAITS_FOR[hold] };
  const { revision } = current;
  if (isUntouched(step.profile, draft))
    return { ...member, state: 'skipped', revision, message: 'The change does not alter it' };
  return effectiveOf(current).mode === 'observe'
    ? { ...member, state: 'skipped', revision, message: 'It is in observe mode, so its agent applies nothing' }
    : { ...member, state: 'released', revision, dueAt: inSeconds(step.policy.deadlineSeconds), message: null };
}

/** A held cluster stays pending, or the opening of its window would deliver past a pause or `maxConcurrent`. */
export async function release(step: Step, batch: MemberRow[]): Promise<void> {
  const moves = await draftMoves(step, batch, () => step.rollout.profileRevision);
  await storeMoves(
    step,
    [...moves.drafts.values()].filter((draft) => !heldBy(step, draft)),
    moves.refusals,
  );
  await saveMembers(
    step.tx,
    batch.map((member) => afterRelease(step, member, moves)),
  );
}

/** Moves the whole batch back, or none of it, and then says why not. */
export async function revert(step: Step, batch: MemberRow[]): Promise<string | undefined> {
  const { drafts, refusals } = await draftMoves(step, batch, (member) => member.fromProfileRevision);
  await tentatively(
    step.tx,
    () => storeMoves(step, [...drafts.values()], refusals),
    () => refusals.size === 0,
  );
  const [first] = refusals;
  if (first) return `The way back is unsafe for ${first[0]}. ${first[1]}`;
  await saveMembers(
    step.tx,
    batch.map((member) => ({ ...member, state: 'reverted' })),
  );
  return undefined;
}
