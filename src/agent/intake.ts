// What the agent does with the hub's answer to a poll: a bundle, or the notice that the cluster was deleted.
import type { Bundle, Deletion } from '../contract/protocol.ts';
import { isBarred } from './cut-off.ts';
import { log } from './diagnostics.ts';
import { isDeletion, isReplay, type Offer, UNTRUSTED, type Unusable, untrusted } from './hub/bundle.ts';
import type { State } from './state.ts';

/**
 * The agent of a deleted cluster stops by turning its applied bundle from enforce to observe mode. It keeps the bundle,
 * because a restore of the hub may bring the cluster back with an older revision, which must not be applied.
 */
interface Stopped extends Bundle {
  stoppedByDeletion: true;
}

const isStopped = (bundle: Bundle | undefined): bundle is Stopped =>
  bundle !== undefined && 'stoppedByDeletion' in bundle;

const stopped = (bundle: Bundle): Stopped => ({ ...bundle, mode: 'observe', stoppedByDeletion: true });

/** Ignores a notice about an earlier cluster of the same name, whose token the agent or a proxy may still have. */
function stopForDeletion(state: State, { cluster, uid, deletedAt }: Deletion): void {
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

/** Enforces again if the hub serves the deleted cluster, which means that a restore has undone the deletion. */
function resumeAfterDeletion(state: State, { uid }: Bundle): void {
  if (!isStopped(state.applied) || state.applied.uid !== uid) return;
  const { stoppedByDeletion: _, ...applied } = state.applied;
  state.applied = { ...applied, mode: 'enforce' };
  log('info', `The hub has cluster ${state.cluster} again`);
}

/** Makes a bundle the pending one, unless the cluster already has it or a newer one. */
export function accept(state: State, bundle: Bundle): void {
  if ((state.applied ?? state.pending)?.uid !== bundle.uid) {
    Object.assign(state, { applied: undefined, begun: undefined, former: undefined, undone: undefined });
  }
  const { applied } = state;
  if (applied && bundle.revision < applied.revision) {
    log('warn', `The hub has revision ${bundle.revision}, older than the applied ${applied.revision}; keeping that`);
  } else if (
    applied?.revision === bundle.revision &&
    applied.digest === bundle.digest &&
    // A revision that was enforced before a hold is not new after it, so what differs then is drift.
    (applied.mode === bundle.mode || (bundle.mode === 'enforce' && state.appliedAt))
  ) {
    Object.assign(state, { applied: bundle, pending: undefined, begun: undefined });
  } else state.pending = bundle;
}

/** Holds what the hub has sent until a pass can judge it against the saved state. */
export class Intake {
  readonly verifies: boolean;
  #offered: Bundle | Deletion | undefined;
  /** What was sent last, if it must not be acted on. */
  unusable: Unusable | undefined;

  constructor(verifies: boolean) {
    this.verifies = verifies;
  }

  /**
   * Whether the last answer failed its signature check. It may have been altered on its way, so polling again can help.
   */
  get distrusts(): boolean {
    return this.unusable?.problem.reason === UNTRUSTED;
  }

  offer(bundle: Offer): void {
    this.unusable = 'problem' in bundle ? bundle : undefined;
    if (!('problem' in bundle)) this.#offered = bundle;
  }

  /**
   * Returns the offered bundle, unless it is a replay or holds a change that cut the cluster off. Carries out a
   * deletion.
   */
  take(state: State): Bundle | undefined {
    const bundle = this.#offered;
    this.#offered = undefined;
    if (!bundle) return undefined;
    if (this.verifies && isReplay(bundle, state.signedAt)) {
      this.unusable = untrusted(bundle, `it is older than the bundle that the hub served at ${state.signedAt}`);
      return undefined;
    }
    if (this.verifies) state.signedAt = bundle.signature?.signedAt;
    if (isDeletion(bundle)) {
      stopForDeletion(state, bundle);
      return undefined;
    }
    resumeAfterDeletion(state, bundle);
    const { reverted } = state;
    if (reverted && isBarred(bundle, reverted)) {
      state.reverted = { ...reverted, revision: bundle.revision };
      return undefined;
    }
    const isAnew = bundle.uid !== (state.applied ?? state.pending)?.uid;
    if (isAnew || (reverted && bundle.mode === 'enforce' && bundle.revision > reverted.to)) state.reverted = undefined;
    if (isAnew) state.watch = undefined;
    return bundle;
  }
}
