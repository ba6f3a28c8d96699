// Keeps a cluster's membership of a rollout true while the cluster changes, and says what a move makes of it.
import { hash } from 'node:crypto';
import { withObjectMap } from '../cluster/object-list.ts';
import { changedPaths } from '../json/changes.ts';
import { keyOfPath } from '../json/fields.ts';
import { isObject, type Path, sortedKeys, valueAt } from '../json/value.ts';
import { failed, faultOf } from './judge.ts';
import { AT_ONCE, type FleetCluster, type Membership, type Values } from './state.ts';

const UNALTERED = 'The change does not alter it';
const OBSERVES = 'It is in observe mode, so its agent applies nothing';
const OVERRIDDEN = 'An edit overrides the change, so its health says nothing of the change';

/** How a cluster stands to one rollout, after a write. */
export interface Standing {
  /** A profile of the rollout selects it, or the rollout has a patch for it. */
  isSelected: boolean;
  hasRollout: boolean;
  /** Its effective document with the rollout differs from the one without, or from the present one. */
  isAltered: boolean;
  /** Its effective document holds every value that its move brought. */
  holdsBrought: boolean;
  wave: number;
  /** The cluster's revision that has its present effective document. */
  revision: number;
}

export function newMember(rolloutId: string, cluster: string): Membership {
  return {
    ...{ rolloutId, cluster, wave: 0, state: 'pending', revision: null, backRevision: null, movedAt: null },
    ...{ dueAt: null, lookAt: null, wait: null, message: null, failure: null, overridden: false },
    ...{ secondsToHealth: null, shown: { with: {}, without: {} }, brought: null },
  };
}

/** A cluster that the rollout would not alter does not get it, or two rollouts that mask each other would never end. */
function queued(member: Membership, { isAltered, wave }: Standing): Membership {
  if (!isAltered && member.message === UNALTERED) return member;
  const unmoved = { ...member, wave, revision: null, dueAt: null, failure: null, overridden: false, brought: null };
  return isAltered
    ? { ...unmoved, state: 'pending', message: null }
    : { ...unmoved, state: 'skipped', message: UNALTERED };
}

/** A failure stands, since the edit mends the cluster and not the change. */
function overridden(member: Membership, cluster: FleetCluster): Membership {
  if (member.overridden || member.state === 'skipped') return member;
  const failure = member.failure ?? faultOf(member, cluster);
  if (!failure) return { ...member, overridden: true, state: 'skipped', message: OVERRIDDEN };
  return { ...failed(member, failure), overridden: true, message: `${failure}. ${OVERRIDDEN}` };
}

/** Undefined where the cluster is no member any more. `cluster` is absent where the write creates it. */
export function afterWrite(member: Membership, standing: Standing, cluster?: FleetCluster): Membership | undefined {
  const { isSelected, hasRollout, isAltered, holdsBrought, revision } = standing;
  if (member.backRevision !== null) return member;
  if (!isSelected) {
    // One that was moved stays a member, since a rollback waits for its report.
    const left = {
      state: 'skipped',
      message: 'The profile no longer selects it',
      overridden: false,
      brought: null,
    } as const;
    return member.movedAt === null ? undefined : { ...member, ...left };
  }
  if (member.brought === null) {
    const hasRefused = member.failure !== null && member.revision === null && member.state !== 'pending';
    return hasRefused ? member : queued(member, standing);
  }
  if (isAltered && !hasRollout) return queued(member, standing);
  if (!holdsBrought) return cluster ? overridden(member, cluster) : member;
  if (!member.overridden) return member;
  const restored = { ...member, overridden: false, revision, dueAt: null, message: member.failure };
  return member.state === 'failed' ? restored : { ...restored, state: 'released' };
}

/** A new cluster has no old config to protect, and may have no agent yet for its wave to wait for. */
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

const released = (member: Membership, { now, dueAt }: Move): Membership => ({
  ...member,
  ...{ state: 'released', movedAt: now, dueAt, lookAt: AT_ONCE, wait: null, message: null, overridden: false },
});

export function movedForward(member: Membership, move: Move, brought: Values): Membership {
  const { revision, observes } = move;
  const moved = { ...released(member, move), revision, brought };
  return observes ? { ...moved, state: 'skipped', message: OBSERVES } : moved;
}

export function movedBack(member: Membership, move: Move, cluster: FleetCluster): Membership {
  const { revision, observes } = move;
  const moved = { ...released(member, move), backRevision: revision, brought: null };
  const wasNeverJudged = (member.state === 'skipped' || member.state === 'pending') && member.failure === null;
  if (wasNeverJudged && (observes || cluster.appliedRevision === null)) {
    return { ...moved, state: 'skipped', message: 'It has nothing to undo' };
  }
  return observes ? { ...moved, state: 'skipped', message: OBSERVES, failure: member.failure ?? OBSERVES } : moved;
}

export function upToList(path: Path): Path {
  if (path[0] === 'objects') return path.slice(0, 2);
  const index = path.findIndex((step) => typeof step === 'number');
  return index === -1 ? path : path.slice(0, index);
}

const addressable = new WeakMap<object, unknown>();

/** One document is asked for many values in a row. */
function byIdentity(document: unknown): unknown {
  if (!isObject(document) || !document.objects) return document;
  if (!addressable.has(document)) addressable.set(document, withObjectMap(document));
  return addressable.get(document);
}

function hashAt(document: unknown, key: string): string {
  return hash('sha256', JSON.stringify(sortedKeys(valueAt(byIdentity(document), JSON.parse(key))) ?? null)).slice(
    0,
    16,
  );
}

/** The values of `document` in the fields where it differs from one of the `others`. */
export function valuesAgainst(document: unknown, ...others: unknown[]): Values {
  const keys = new Set(
    others.flatMap((other) =>
      changedPaths(byIdentity(other), byIdentity(document)).map((path) => keyOfPath(upToList(path))),
    ),
  );
  return Object.fromEntries([...keys].map((key) => [key, hashAt(document, key)]));
}

export function holdsAll(document: unknown, values: Values): boolean {
  return Object.entries(values).every(([key, value]) => hashAt(document, key) === value);
}

export function areAmong(values: Values, known: Values): boolean {
  return Object.entries(values).every(([key, value]) => known[key] === value);
}

/** Those of the values that `document` holds, or that are among the `known`. */
export function familiar(values: Values, document: unknown, known: readonly Values[]): Values {
  const isFamiliar = ([key, value]: [string, string]): boolean =>
    hashAt(document, key) === value || known.some((each) => each[key] === value);
  return Object.fromEntries(Object.entries(values).filter(isFamiliar));
}

export function differIn(a: unknown, b: unknown, values: Values): boolean {
  return Object.keys(values).some((key) => hashAt(a, key) !== hashAt(b, key));
}

export { goesForward } from './summary.ts'; // MOVED
