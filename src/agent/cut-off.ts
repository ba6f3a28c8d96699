// `revertIfCutOff`: if the hub is out of reach for too long after a change, the agent goes back to the revision before
// it. The agent starts a watch with its first write, probes the hub in each pass, and ends the watch once the cluster
// has settled with the hub in reach. Times are in milliseconds.
import type { Bundle, StatusReport } from '../contract/protocol.ts';
import type { Cause } from '../domain/kinds/agent-kind.ts';
import { droppedBetween } from '../domain/kinds/restore.ts';
import { log, type SyncProblem, shorten } from './diagnostics.ts';
import type { Probe } from './hub/transport.ts';
import type { CutOffWatch, Reverted, State } from './state.ts';

interface Revisions {
  applied?: Bundle;
  pending?: Bundle;
  watch?: CutOffWatch;
}

const MAX_PROBE_INTERVAL_MS = 10_000;

export function probeIntervalMs({ afterSeconds }: CutOffWatch): number {
  return Math.min(MAX_PROBE_INTERVAL_MS, (afterSeconds * 1000) / 3);
}

/**
 * The watch to start for the pending revision, if any. If the revision before it is still watched, the new watch goes
 * back to the same bundle.
 */
export function watchFor({ applied, pending, watch }: Revisions): CutOffWatch | undefined {
  if (pending?.mode !== 'enforce') return undefined;
  if (watch?.revision === pending.revision) return watch;
  const back = watch?.back ?? applied;
  if (!pending.revertIfCutOff || back?.mode !== 'enforce') return undefined;
  if (pending.revision <= back.revision || (pending.irreversibleRevision ?? 0) > back.revision) return undefined;
  return { revision: pending.revision, afterSeconds: pending.revertIfCutOff.afterSeconds, back };
}

/** Records a probe. `counts` is false where the hub answered, and while the agent is suspended for work by hand. */
export function afterProbe(watch: CutOffWatch, counts: boolean, now: number): CutOffWatch {
  return { ...watch, failingSince: counts ? (watch.failingSince ?? now) : undefined };
}

export function isCutOff({ failingSince, afterSeconds }: CutOffWatch, now: number): boolean {
  return failingSince !== undefined && now - failingSince >= afterSeconds * 1000;
}

/**
 * Records a pass. Returns undefined, which ends the watch, once the hub answers a probe well after the cluster has
 * settled.
 */
export function afterPass(watch: CutOffWatch, settled: boolean, now: number): CutOffWatch | undefined {
  const settledSince = settled ? (watch.settledSince ?? now) : undefined;
  const lasted = settledSince !== undefined && now - settledSince >= probeIntervalMs(watch);
  return lasted && watch.failingSince === undefined ? undefined : { ...watch, settledSince };
}

export function revertedBy({ revision, afterSeconds, back }: CutOffWatch, known: Revisions, cause: string): Reverted {
  const digests = [known.applied, known.pending].flatMap((bundle) => bundle?.digest ?? []);
  return {
    uid: back.uid,
    revision,
    to: back.revision,
    digests: digests.filter((digest) => digest !== back.digest),
    afterSeconds,
    cause,
  };
}

export function isReverting({ reverted, pending }: { reverted?: Reverted; pending?: Bundle }): boolean {
  return reverted !== undefined && pending?.revision === reverted.to;
}

/** Whether the bundle would repeat a change that cut the cluster off. */
export function isBarred(bundle: Bundle, reverted: Reverted | undefined): boolean {
  if (bundle.uid !== reverted?.uid || bundle.mode !== 'enforce') return false;
  return reverted.digests.includes(bundle.digest) && bundle.revertIfCutOff?.afterSeconds === reverted.afterSeconds;
}

function revertProblem({ revision, to, afterSeconds, cause }: Reverted, done: boolean): SyncProblem {
  const message =
    `Revision ${revision} is not taken again: after its change the hub was out of reach for ${afterSeconds} s (${cause}), ` +
    `so the agent ${done ? 'went' : 'is going'} back to revision ${to}. ` +
    'Roll back or correct the document. To try the same objects again, change revertIfCutOff.afterSeconds.';
  return { reason: 'RevertedCutOff', message, lasting: true };
}

/** The earlier revision becomes the pending one, so it takes the same path as a rollback from the hub. */
function goBack(state: State, watch: CutOffWatch, cause: string): void {
  const { applied, pending, begun } = state;
  const written = (begun && pending) || applied || watch.back;
  state.reverted = revertedBy(watch, state, shorten(cause, 200));
  state.pending = { ...watch.back, restore: droppedBetween(written, watch.back) };
  state.watch = undefined;
  log('warn', `Cut off from the hub by revision ${watch.revision}; going back to revision ${watch.back.revision}`);
}

/** Carries out `revertIfCutOff` around the passes. Without a `probe` there is no hub to lose, and it does nothing. */
export class CutOffGuard {
  readonly #probe: Probe | undefined;
  /** Why this pass's probe failed. */
  #failure: string | undefined;

  constructor(probe: Probe | undefined) {
    this.#probe = probe;
  }

  /** Call this before reading the cluster, since a probe may take seconds. */
  async probe(state: State): Promise<void> {
    this.#failure = state.watch || watchFor(state) ? await this.#probe?.() : undefined;
  }

  /**
   * Starts going back if the hub has been out of reach for too long. Returns why the pending revision must wait, if it
   * must.
   */
  decide(state: State, suspended: boolean, now: number): Cause | undefined {
    if (state.watch && this.#probe) {
      const watch = afterProbe(state.watch, this.#failure !== undefined && !suspended, now);
      state.watch = watch;
      if (this.#failure && isCutOff(watch, now)) goBack(state, watch, this.#failure);
    }
    const wanted = watchFor(state);
    if (!this.#failure || !wanted || wanted === state.watch) return undefined;
    const message = `Revision ${wanted.revision} waits for the hub, without which a cut-off could not be told: ${this.#failure}`;
    return { reason: 'AwaitingHub', message: shorten(message) };
  }

  /**
   * Runs `converge` with the watch already in the state, which it saves before its first write, so that no crash can
   * leave a change unwatched. If it writes nothing, the earlier watch is put back.
   */
  async around<Result>(state: State, converge: () => Promise<Result>): Promise<Result> {
    const { pending, watch, lastWriteAt } = state;
    if (!pending || !this.#probe) return converge();
    state.watch = watchFor(state);
    const result = await converge();
    const wrote = state.lastWriteAt !== lastWriteAt;
    const moved = !state.pending || (state.begun && wrote);
    if (!moved || !(wrote || watch)) state.watch = watch;
    return result;
  }

  /** Ends the watch once the cluster has settled. Until then the report says Progressing, so no rollout moves on. */
  conclude(state: State, report: StatusReport, now: number): void {
    if (!state.watch || !this.#probe) return;
    const progressing = report.conditions.find(({ type }) => type === 'Progressing');
    const settled = progressing?.status === 'False';
    const message = `Revision ${state.watch.revision} has settled. The agent makes sure that it still reaches the hub.`;
    state.watch = afterPass(state.watch, settled, now);
    if (!state.watch || !settled) return;
    const watching = { ...progressing, status: 'True', reason: 'WatchingForCutOff', message } as const;
    report.conditions = report.conditions.map((condition) => (condition === progressing ? watching : condition));
  }

  problems(state: State): SyncProblem[] {
    return state.reverted ? [revertProblem(state.reverted, !isReverting(state))] : [];
  }
}
