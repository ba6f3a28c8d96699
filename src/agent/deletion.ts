// The agent of a deleted cluster stops by turning its saved bundle to observe mode. It keeps that bundle, because a
// restore may bring the cluster back with an older revision, which must not roll the cluster back.
import type { Bundle, Deletion } from '../contract/protocol.ts';
import { log } from './log.ts';
import type { State } from './state.ts';

/** A bundle that the hub served in enforce mode. */
interface Stopped extends Bundle {
  stoppedByDeletion: true;
}

const isStopped = (bundle: Bundle | undefined): bundle is Stopped =>
  bundle !== undefined && 'stoppedByDeletion' in bundle;

const stopped = (bundle: Bundle): Stopped => ({ ...bundle, mode: 'observe', stoppedByDeletion: true });

/** It ignores the deletion of an earlier cluster of the same name, whose token the agent or a proxy may still have. */
export function stopForDeletion(state: State, { cluster, uid, deletedAt }: Deletion): void {
  const { applied, pending } = state;
  const newest = pending ?? applied;
  if (newest?.uid !== uid) return;
  // No revision will finish a change that is half written, so that no longer keeps the pools paused.
  Object.assign(state, { begun: undefined, watch: undefined });
  if (newest.mode !== 'enforce') return;
  Object.assign(state, { applied: applied?.mode === 'enforce' ? stopped(applied) : applied, pending: undefined });
  log(
    'warn',
    `Cluster ${cluster} was deleted from the hub at ${deletedAt}. The agent has stopped enforcing its config`,
  );
}

/** The hub serves the same cluster again, so a restore has undone its deletion. */
export function resumeAfterDeletion(state: State, { uid }: Bundle): void {
  if (!isStopped(state.applied) || state.applied.uid !== uid) return;
  const { stoppedByDeletion: _, ...applied } = state.applied;
  state.applied = { ...applied, mode: 'enforce' };
  log('info', `The hub has cluster ${state.cluster} again`);
}
