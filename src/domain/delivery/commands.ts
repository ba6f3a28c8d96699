// What a person's pause, resume or abort does to an unsettled rollout.
import type { StoredRollout } from '../profiles/catalog.ts';
import { AT_ONCE, type Member, type PacedRollout, type RolloutChange } from './state.ts';
import { describeFailures, goesBack } from './tally.ts';

export type Brake = { verb: 'pause' } | { verb: 'abort'; rollback?: boolean; allAtOnce?: boolean };

function reasonOf(action: string, actor: string, failures: readonly Member[]): string {
  return `${action} by ${actor}${failures.length > 0 ? `. ${describeFailures(failures)}` : ''}`;
}

/** It changes the rollout's row alone, and so waits for no cluster. Asking for the present state keeps its reason. */
export function afterBrake(
  rollout: StoredRollout,
  brake: Brake,
  actor: string,
  failures: readonly Member[],
): RolloutChange {
  const { rollback, allAtOnce } = brake.verb === 'abort' ? brake : { rollback: false, allAtOnce: false };
  const state = brake.verb === 'pause' ? 'paused' : rollback ? 'rolling-back' : 'aborted';
  const change: RolloutChange = rollback && allAtOnce && !rollout.allAtOnce ? { allAtOnce } : {};
  if (state !== rollout.state) {
    const action = { paused: 'Paused', 'rolling-back': 'Rollback started', aborted: 'Aborted' }[state];
    Object.assign(change, { state, reason: reasonOf(action, actor, failures) });
  }
  if ((rollback || rollout.state === 'rolling-back') && !rollout.resumesBackward) change.resumesBackward = true;
  return change;
}

export function accepted(member: Member): Member {
  return { ...member, state: 'skipped', failure: member.failure ?? member.message, overridden: false, wait: null };
}

/** Gives a cluster that has not passed a new chance. Its deadline is set when it is next judged. */
function reopened(member: Member): Member | [] {
  const { state, revision, backRevision, overridden } = member;
  const fresh = { ...member, dueAt: null, lookAt: AT_ONCE, message: null, wait: null };
  if (backRevision !== null || state === 'reverted' || (state === 'failed' && revision === null)) {
    return { ...fresh, state: 'pending', revision: null, backRevision: null, failure: null };
  }
  return state === 'released' || (state === 'failed' && !overridden) ? { ...fresh, state: 'released' } : [];
}

export interface Resumption {
  change: RolloutChange;
  /** Those that changed. */
  members: Member[];
  /** The clusters whose failure is accepted, which ends their disruption. */
  accepted: string[];
}

/** `silent` are as in the rollout's tally, and are accepted along with the failed. */
export function afterResume(
  rollout: PacedRollout,
  { members, silent }: { members: readonly Member[]; silent: readonly Member[] },
  skipFailed: boolean,
  actor: string,
): Resumption {
  const isBack = goesBack(rollout);
  const failing = [
    ...members.filter(({ state, backRevision }) => state === 'failed' && (backRevision !== null) === isBack),
    ...(isBack ? [] : silent).map((member) => ({ ...member, message: 'Its agent fell silent after it passed' })),
  ];
  const skipped = skipFailed ? failing.map(accepted) : [];
  const names = new Set(skipped.map(({ cluster }) => cluster));
  const outcome = { change: {}, members: skipped, accepted: [...names] };
  if (rollout.state !== 'paused') return outcome;

  const others = members.filter(({ cluster }) => !names.has(cluster));
  if (!isBack) {
    return {
      ...outcome,
      change: { state: 'running', reason: null },
      members: [...skipped, ...others.flatMap(reopened)],
    };
  }
  const failures = members.filter(({ failure }) => failure !== null);
  return { ...outcome, change: { state: 'rolling-back', reason: reasonOf('Rollback resumed', actor, failures) } };
}
