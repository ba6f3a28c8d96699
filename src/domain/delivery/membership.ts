// Updates a cluster's membership of a rollout when the cluster is written or moved. A member remembers values of its
// effective document as hashes, and the functions at the end of this file compare those.
import { hash } from 'node:crypto';
import { withObjectMap } from '../cluster/object-list.ts';
import { changedPaths, keyOfPath } from '../json/diff.ts';
import { isObject, type Path, sortedKeys, valueAt } from '../json/value.ts';
import { asFailed, reportedFailure } from './judge.ts';
import { DUE_NOW, type FleetCluster, type Membership, type ValueHashes } from './state.ts';

const UNALTERED = 'The change does not alter it';
const UNSELECTED = 'The profile no longer selects it';
const OBSERVES = 'It is in observe mode, so its agent applies nothing';
const OVERRIDDEN = 'An edit overrides the change, so its health says nothing of the change';

/** How a cluster relates to one rollout after a write. */
export interface RolloutRelation {
  /** A profile of the rollout selects the cluster, or the rollout has a patch for its own document. */
  isSelected: boolean;
  /** The rollout has moved the cluster, so its effective document includes the change. */
  hasRollout: boolean;
  /** Its effective document with the rollout differs from the one without, or from the present one. */
  isAltered: boolean;
  /** Its effective document still has every value that its move set. */
  hasValuesOfMove: boolean;
  wave: number;
  /** The cluster's revision that has its present effective document. */
  revision: number;
}

export function newMember(rolloutId: string, cluster: string): Membership {
  return {
    rolloutId,
    cluster,
    wave: 0,
    state: 'pending',
    revision: null,
    backRevision: null,
    movedAt: null,
    dueAt: null,
    lookAt: null,
    wait: null,
    message: null,
    failure: null,
    overridden: false,
    secondsToHealth: null,
    shown: { with: {}, without: {} },
    brought: null,
  };
}

/**
 * Queues a member, or skips it if the rollout would not alter it, as when a profile of higher priority sets the same
 * fields. Its health would say nothing about the change. It is queued once a later write makes the change matter.
 */
function queueOrSkip(member: Membership, { isAltered, wave }: RolloutRelation): Membership {
  if (!isAltered && member.message === UNALTERED) return member;
  const unmoved = { ...member, wave, revision: null, dueAt: null, failure: null, overridden: false, brought: null };
  return isAltered
    ? { ...unmoved, state: 'pending', message: null }
    : { ...unmoved, state: 'skipped', message: UNALTERED };
}

/**
 * Skips a member whose change an edit has overridden. A failure stays, since the edit does not fix the change itself.
 */
function markOverridden(member: Membership, cluster: FleetCluster): Membership {
  if (member.overridden || member.state === 'skipped') return member;
  const failure = member.failure ?? reportedFailure(member, cluster);
  if (!failure) return { ...member, overridden: true, state: 'skipped', message: OVERRIDDEN };
  return { ...asFailed(member, failure), overridden: true, message: `${failure}. ${OVERRIDDEN}` };
}

/** Returns the member after a write, or undefined if it has left. `cluster` is absent where the write creates it. */
export function afterWrite(
  member: Membership,
  relation: RolloutRelation,
  cluster?: FleetCluster,
): Membership | undefined {
  const { isSelected, hasRollout, isAltered, hasValuesOfMove, revision } = relation;
  if (member.backRevision !== null) return member;
  if (!isSelected) {
    // A cluster that was moved stays a member, since a rollback waits for its report.
    if (member.movedAt === null) return undefined;
    return { ...member, state: 'skipped', message: UNSELECTED, overridden: false, brought: null };
  }
  if (member.brought === null) {
    // The member has not been moved. If its move failed the checks, that failure stays.
    const hasRefused = member.failure !== null && member.revision === null && member.state !== 'pending';
    return hasRefused ? member : queueOrSkip(member, relation);
  }
  if (isAltered && !hasRollout) return queueOrSkip(member, relation);
  if (!hasValuesOfMove) return cluster ? markOverridden(member, cluster) : member;
  if (!member.overridden) return member;
  // A later edit has restored the rollout's values, so the member is judged again.
  const restored = { ...member, overridden: false, revision, dueAt: null, message: member.failure };
  return member.state === 'failed' ? restored : { ...restored, state: 'released' };
}

/**
 * A new cluster starts with the change and is not judged. It has no old config to protect, and may have no agent yet.
 */
export function createdWithChange(member: Membership, now: string): Membership {
  const message = 'It was created with the change';
  return { ...member, state: 'skipped', revision: 1, movedAt: now, brought: {}, message };
}

interface Move {
  revision: number;
  observes: boolean;
  now: string;
  dueAt: string;
}

/** `released` is the API's state for a member that was moved and is being judged. */
const asMoved = (member: Membership, { now, dueAt }: Move): Membership => ({
  ...member,
  state: 'released',
  movedAt: now,
  dueAt,
  lookAt: DUE_NOW,
  wait: null,
  message: null,
  overridden: false,
});

export function movedForward(member: Membership, move: Move, brought: ValueHashes): Membership {
  const { revision, observes } = move;
  const moved = { ...asMoved(member, move), revision, brought };
  return observes ? { ...moved, state: 'skipped', message: OBSERVES } : moved;
}

export function movedBack(member: Membership, move: Move, cluster: FleetCluster): Membership {
  const { revision, observes } = move;
  const moved = { ...asMoved(member, move), backRevision: revision, brought: null };
  const wasNeverJudged = (member.state === 'skipped' || member.state === 'pending') && member.failure === null;
  if (wasNeverJudged && (observes || cluster.appliedRevision === null)) {
    return { ...moved, state: 'skipped', message: 'It has nothing to undo' };
  }
  return observes ? { ...moved, state: 'skipped', message: OBSERVES, failure: member.failure ?? OBSERVES } : moved;
}

/** Cuts a path off at its first list. A list counts as one value, and so does each entry of `objects`. */
export function upToList(path: Path): Path {
  if (path[0] === 'objects') return path.slice(0, 2);
  const index = path.findIndex((step) => typeof step === 'number');
  return index === -1 ? path : path.slice(0, index);
}

const addressable = new WeakMap<object, unknown>();

/** Gives the document with `objects` as a map by identity. It is cached, as many values are read in a row. */
function byIdentity(document: unknown): unknown {
  if (!isObject(document) || !document.objects) return document;
  if (!addressable.has(document)) addressable.set(document, withObjectMap(document));
  return addressable.get(document);
}

function hashAt(document: unknown, key: string): string {
  const value = valueAt(byIdentity(document), JSON.parse(key));
  return hash('sha256', JSON.stringify(sortedKeys(value) ?? null)).slice(0, 16);
}

/** Hashes the fields in which `document` differs from one of the `others`. */
export function valuesAgainst(document: unknown, ...others: unknown[]): ValueHashes {
  const paths = others.flatMap((other) => changedPaths(byIdentity(other), byIdentity(document)));
  const keys = new Set(paths.map((path) => keyOfPath(upToList(path))));
  return Object.fromEntries([...keys].map((key) => [key, hashAt(document, key)]));
}

export function hasAllValues(document: unknown, values: ValueHashes): boolean {
  return Object.entries(values).every(([key, value]) => hashAt(document, key) === value);
}

export function areAmong(values: ValueHashes, known: ValueHashes): boolean {
  return Object.entries(values).every(([key, value]) => known[key] === value);
}

/** Keeps the `values` that `document` has, or that are among the `known`. */
export function knownValues(values: ValueHashes, document: unknown, known: readonly ValueHashes[]): ValueHashes {
  const isKnown = ([key, value]: [string, string]): boolean =>
    hashAt(document, key) === value || known.some((each) => each[key] === value);
  return Object.fromEntries(Object.entries(values).filter(isKnown));
}

export function differIn(a: unknown, b: unknown, values: ValueHashes): boolean {
  return Object.keys(values).some((key) => hashAt(a, key) !== hashAt(b, key));
}
