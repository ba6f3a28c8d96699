import { OBSERVED, OPERATORS } from '../domain/install/refs.ts';
import type { Bundle, StatusReport } from '../domain/protocol.ts';
import { objectsOf } from './apply/plan.ts';
import { converge, type Outcome } from './converge.ts';
import type { Unusable } from './hub/bundle.ts';
import type { KubeClient } from './kube/client.ts';
import { Snapshot } from './kube/snapshot.ts';
import { log } from './log.ts';
import { CHECKED, observedIn, sourceOf } from './observe.ts';
import type { Problem } from './problem.ts';
import type { Settings } from './settings.ts';
import { type State, StateStore } from './state.ts';
import { publishOperator } from './status/cluster-operator.ts';
import { Conditions } from './status/conditions.ts';
import { objectStatus } from './status/objects.ts';
import { type Cause, operatorHealth } from './status/operators.ts';
import { laggingOutputs } from './status/outputs.ts';

export interface Pass {
  /** Absent while the agent cannot tell which revision the cluster has. */
  report?: StatusReport;
  snapshot: Snapshot;
  problems: Problem[];
  undidDrift: boolean;
}

const ALWAYS_READ = [...Object.values(OBSERVED), ...OPERATORS];

function accept(state: State, bundle: Bundle): void {
  if ((state.applied ?? state.pending)?.uid !== bundle.uid) {
    Object.assign(state, { applied: undefined, begun: undefined, former: undefined });
  }
  const { applied } = state;
  if (applied && bundle.revision < applied.revision) {
    log('warn', `The hub has revision ${bundle.revision}, older than the applied ${applied.revision}; keeping that`);
  } else if (
    applied?.revision === bundle.revision &&
    applied.digest === bundle.digest &&
    applied.mode === bundle.mode
  ) {
    Object.assign(state, { applied: bundle, pending: undefined, begun: undefined });
  } else state.pending = bundle;
}

function standingOf({ applied, pending }: State): Cause {
  const bundle = pending ?? applied;
  if (bundle?.mode === 'observe') return { reason: 'Observing', message: 'The agent reports and changes nothing.' };
  if (!bundle?.objects.length) return { reason: 'NothingConfigured', message: 'The document manages nothing here.' };
  return { reason: 'AsExpected', message: applied ? `Revision ${applied.revision} is applied.` : '' };
}

/** One pass at a time: reads the cluster, converges it on the last bundle offered, and says how it stands. */
export class Reconciler {
  readonly #settings: Settings;
  readonly #kube: KubeClient;
  readonly #store: StateStore;
  readonly #conditions: Conditions;
  #state: State | undefined;
  #offered: Bundle | undefined;
  #unusable: Unusable | undefined;
  #unpublished: Problem[] = [];

  constructor(settings: Settings, kube: KubeClient) {
    this.#settings = settings;
    this.#kube = kube;
    this.#store = new StateStore(kube);
    this.#conditions = new Conditions(settings.settleMs);
  }

  /** Takes effect at the next pass. */
  offer(bundle: Bundle | Unusable): void {
    this.#unusable = 'problem' in bundle ? bundle : undefined;
    if (!('problem' in bundle)) this.#offered = bundle;
  }

  /** `known` are problems that the caller has found. */
  async pass(known: Problem[] = []): Promise<Pass> {
    const snapshot = new Snapshot(this.#kube);
    const state = this.#state ?? (await this.#store.load(this.#settings.cluster));
    if ('reason' in state) {
      // Acting without the state could roll the cluster back.
      const outcome = { steps: [], problems: [state] };
      const report = state.lasting ? this.#report({ cluster: '' }, snapshot, outcome) : undefined;
      return { report, snapshot, problems: [state], undidDrift: false };
    }
    this.#state = state;
    if (this.#offered) accept(state, this.#offered);
    this.#offered = undefined;

    const unread = await this.#read(snapshot, state);
    const outcome = await converge({ kube: this.#kube, snapshot, state, store: this.#store });
    const unsaved = await this.#store.save(state);
    const unusable = this.#unusable ? [this.#unusable.problem] : [];
    const problems = [...unusable, ...outcome.problems, ...unread, ...unsaved, ...known];
    const report = this.#report(state, snapshot, { ...outcome, problems: [...problems, ...this.#unpublished] });
    if (this.#settings.clusterOperator) this.#unpublished = await publishOperator(this.#kube, report);
    return { report, snapshot, problems: [...problems, ...this.#unpublished], undidDrift: outcome.undidDrift ?? false };
  }

  async #read(snapshot: Snapshot, { applied, pending }: State): Promise<Problem[]> {
    const managed = [...objectsOf(pending).values(), ...objectsOf(applied).values()].map(({ ref }) => ref);
    await snapshot.read([...ALWAYS_READ, ...managed]);
    const source = [sourceOf(snapshot) ?? []].flat();
    await snapshot.read(source);
    // Adoption needs the source ConfigMap; a document that leaves it unmanaged does not.
    return snapshot.problems([...ALWAYS_READ, ...((pending ?? applied)?.mode === 'observe' ? source : [])]);
  }

  #report(state: State, snapshot: Snapshot, { steps, problems, waitsForWindow }: Outcome): StatusReport {
    const { applied, pending, marks = {}, lastWriteAt } = state;
    const now = Date.now();
    const observed = observedIn(snapshot);
    const objects = steps.map((step) => objectStatus(step, snapshot, pending ? undefined : state.former));
    const holdsApplied = applied && !pending && steps.every((step) => ['Unchanged', 'Applied'].includes(step.state));
    const message = `Revision ${pending?.revision} may reboot nodes, and waits for the maintenance window.`;
    const evidence = {
      standing: standingOf(state),
      problems,
      waiting: waitsForWindow ? [{ reason: 'AwaitingMaintenanceWindow', message }] : [],
      lagging: holdsApplied ? laggingOutputs(applied, snapshot, observed) : [],
      // A revision that is yet to be enforced is pending, not drift.
      drift: pending?.mode === 'enforce' ? [] : objects.flatMap(({ drift }) => drift ?? []),
      operators: operatorHealth(snapshot, marks, now - this.#settings.settleMs),
      lastWriteAt,
    };
    // The hub checks later writes against what is observed, so it gets all of it or none.
    const sawAll =
      snapshot.readings.size > 0 &&
      snapshot.problems(CHECKED).length === 0 &&
      [...snapshot.readings.values()].every(({ problem }) => !problem || problem.lasting);
    return {
      appliedRevision: applied?.revision ?? 0,
      attemptedRevision: this.#unusable?.revision ?? (waitsForWindow ? undefined : pending?.revision),
      conditions: this.#conditions.update(evidence, now),
      objects: objects.map(({ report }) => report),
      observed: sawAll ? observed : undefined,
    };
  }
}
