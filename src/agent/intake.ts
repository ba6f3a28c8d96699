import type { Bundle, Deletion } from '../contract/protocol.ts';
import { isBarred } from './cut-off/watch.ts';
import { resumeAfterDeletion, stopForDeletion } from './deletion.ts';
import { isDeletion, type Offer, UNTRUSTED, type Unusable, untrusted } from './hub/bundle.ts';
import { isReplay } from './hub/signature.ts';
import { log } from './log.ts';
import type { State } from './state.ts';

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

  /** The fault may lie on the way from the hub, so asking again can cure it. */
  get distrusts(): boolean {
    return this.unusable?.problem.reason === UNTRUSTED;
  }

  offer(bundle: Offer): void {
    this.unusable = 'problem' in bundle ? bundle : undefined;
    if (!('problem' in bundle)) this.#offered = bundle;
  }

  /** The bundle on offer, unless it is played back or holds a change that cut the cluster off. A deletion is carried out here. */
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
