import type { Bundle, StatusReport } from '../contract/protocol.ts';
import { groupOf } from '../domain/cluster/object-list.ts';
import { POOLS } from '../domain/cluster/refs.ts';
import type { Cause } from '../domain/kinds/agent-kind.ts';
import { AGENT_KINDS, ALWAYS_READ, INPUTS, OPTIONAL_KINDS, REQUIRED_KINDS } from '../domain/kinds/agent-registry.ts';
import { groupResource } from '../domain/kinds/grants.ts';
import { handlingFor, isListed } from '../domain/kinds/handling.ts';
import { POOLS_PAUSED } from '../domain/model/constants.ts';
import { NODE_INPUTS } from '../domain/nodes/inputs.ts';
import { pauseCondition } from './apply/pause.ts';
import { leavingObjects, objectsOf } from './apply/plan.ts';
import { type Context, converge, endPause, type Outcome, standStill } from './converge.ts';
import { CutOffGuard } from './cut-off/guard.ts';
import { probeIntervalMs } from './cut-off/watch.ts';
import { AGENT_VERSION, featuresOf } from './features.ts';
import type { Probe } from './hub/transport.ts';
import { Intake } from './intake.ts';
import type { KubeClient } from './kube/client.ts';
import { Grants } from './kube/grants.ts';
import type { KindsInUse } from './kube/schemas.ts';
import { Snapshot } from './kube/snapshot.ts';
import { log } from './log.ts';
import { objectsObserved, observedIn, originalIn } from './observe.ts';
import type { SyncProblem } from './problem.ts';
import type { LocalSettings } from './settings.ts';
import { type State, StateStore } from './state.ts';
import { publishOperator } from './status/cluster-operator.ts';
import { Conditions } from './status/conditions.ts';
import { objectStatus } from './status/objects.ts';
import { nodesAreDone, operatorHealth, operatorsOf } from './status/operators.ts';
import { countNodes, poolsIn } from './status/pools.ts';
import { objectHealth } from './status/settling.ts';
import { readSuspension, type Suspension } from './suspension.ts';

export interface Pass {
  report: StatusReport;
  snapshot: Snapshot;
  problems: SyncProblem[];
  undidDrift: boolean;
  /** When the next pass is due at the latest, while a change is watched for a cut-off or the pools are paused. */
  probeInMs?: number;
  /** The agent has paused the pools, and a later pass will lift that. */
  holdsPause?: boolean;
}

const PAUSE_RECHECK_MS = 1000;

function accept(state: State, bundle: Bundle): void {
  if ((state.applied ?? state.pending)?.uid !== bundle.uid) {
    Object.assign(state, { applied: undefined, begun: undefined, former: undefined, undone: undefined });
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
  /** What it is offered takes effect at the next pass. */
  readonly intake: Intake;
  readonly #settings: LocalSettings;
  readonly #kube: KubeClient;
  readonly #store: StateStore;
  readonly #conditions: Conditions;
  readonly #cutOff: CutOffGuard;
  readonly grants: Grants;
  #state: State | undefined;
  #suspension: Suspension = { problems: [] };
  #unpublished: SyncProblem[] = [];
  #features: string[] = [];

  constructor(settings: LocalSettings, kube: KubeClient, probe: Probe | undefined) {
    this.intake = new Intake(settings.verifyKeys.length > 0);
    this.#cutOff = new CutOffGuard(probe);
    this.#settings = settings;
    this.#kube = kube;
    this.#store = new StateStore(kube);
    this.grants = new Grants(kube);
    this.#conditions = new Conditions(settings.settleMs);
  }

  /** Those of the bundle, and those that are granted ahead of their use. A grant of everything names no kind. */
  readonly kindsInUse: KindsInUse = (apis) => {
    const granted = this.grants.readableKinds();
    const ahead = Object.entries(apis).flatMap(([apiVersion, kinds]) =>
      Object.entries(kinds).flatMap(([kind, { resource }]) =>
        granted.includes(groupResource(groupOf({ apiVersion }), resource)) ? { apiVersion, kind } : [],
      ),
    );
    const bundle = this.#state?.pending ?? this.#state?.applied;
    return [...ahead, ...(bundle?.objects.filter((object) => isListed(bundle.handling, object)) ?? [])];
  };

  /** `known` are problems that the caller has found. */
  async pass(known: SyncProblem[] = []): Promise<Pass> {
    const snapshot = new Snapshot(this.#kube);
    const state = this.#state ?? (await this.#store.load(this.#settings.cluster));
    if ('reason' in state) {
      // Acting without the state could roll the cluster back.
      const outcome = { steps: [], problems: [state] };
      const report = { ...this.#report({ cluster: '' }, snapshot, outcome), revisionUnknown: true };
      return { report, snapshot, problems: [state], undidDrift: false };
    }
    this.#state = state;
    const offered = this.intake.take(state);
    if (offered) accept(state, offered);

    await this.#cutOff.probe(state);
    const unread = await this.#read(snapshot, state);
    this.#suspension = await readSuspension(snapshot, this.#suspension);
    const { settleMs } = this.#settings;
    const context = {
      kube: this.#kube,
      snapshot,
      state,
      store: this.#store,
      settleMs,
      mayPausePools: this.#mayPausePools,
    };
    const outcome = await this.#converge(context);
    const pause = await endPause(context, outcome);
    const unsaved = await this.#store.save(state);
    const refused = [this.intake.unusable?.problem ?? [], this.#cutOff.problems(state)].flat();
    const problems = [
      ...refused,
      ...outcome.problems,
      ...pause.problems,
      ...unread,
      ...this.#suspension.problems,
      ...unsaved,
      ...known,
    ];
    const report = this.#report(state, snapshot, { ...outcome, problems: [...problems, ...this.#unpublished] });
    if (state.watch) {
      this.#cutOff.conclude(state, report, Date.now());
      await this.#store.save(state);
    }
    if (this.#settings.clusterOperator) this.#unpublished = await publishOperator(this.#kube, report);
    return {
      report,
      snapshot,
      problems: [...problems, ...this.#unpublished],
      undidDrift: outcome.undidDrift ?? false,
      probeInMs: pause.endsSoon ? PAUSE_RECHECK_MS : state.watch && probeIntervalMs(state.watch),
      holdsPause: pause.endsSoon,
    };
  }

  get #mayPausePools(): boolean {
    return this.grants.mayWrite(POOLS);
  }

  async #converge(context: Context): Promise<Outcome> {
    const { state } = context;
    const { hold, condition } = this.#suspension;
    const awaitsHub = this.#cutOff.decide(state, condition !== undefined, Date.now());
    const cause = (state.pending ?? state.applied)?.mode === 'enforce' && (hold ?? awaitsHub);
    return cause ? standStill(context, cause) : this.#cutOff.around(state, () => converge(context));
  }

  async #read(snapshot: Snapshot, { applied, pending, originals }: State): Promise<SyncProblem[]> {
    const managed = [objectsOf(pending), leavingObjects(pending, originals), objectsOf(applied)].flatMap((one) => [
      ...one.values(),
    ]);
    const handling = [pending, pending?.restore, applied].flatMap((one) => one?.handling ?? []);
    const operators = operatorsOf(pending, applied);
    await snapshot.read(ALWAYS_READ);
    await snapshot.readAnyKind(managed.filter(({ object }) => handlingFor(handling, object)).map(({ ref }) => ref));
    await snapshot.read([POOLS, ...NODE_INPUTS, ...operators, ...managed.map(({ ref }) => ref)]);
    await snapshot.read(AGENT_KINDS.flatMap((kind) => kind.referenced(snapshot.object)));
    if (snapshot.problems(OPTIONAL_KINDS.flatMap(({ inputs }) => inputs)).length === 0) {
      const namespaces = managed.flatMap(({ ref }) => (ref.grantedByKind ? [] : (ref.namespace ?? [])));
      // What it last knew stands while the API server does not tell.
      this.#features = await this.grants.read(namespaces).then(
        () => featuresOf(this.grants, snapshot, pending ?? applied),
        () => this.#features,
      );
    }
    const referenced = REQUIRED_KINDS.flatMap((kind) => kind.referenced(snapshot.object));
    // Adoption needs the referenced objects; a document that leaves them unmanaged does not.
    const observes = (pending ?? applied)?.mode === 'observe';
    return [...new Set(snapshot.problems([...ALWAYS_READ, ...operators, POOLS, ...(observes ? referenced : [])]))];
  }

  #report(state: State, snapshot: Snapshot, { steps, problems, waiting, driftHeld = [] }: Outcome): StatusReport {
    const { applied, pending, marks = {}, lastWriteAt } = state;
    const now = Date.now();
    const observed = observedIn(snapshot);
    const objects = steps.map((step) => objectStatus(step, snapshot, pending ? undefined : state.former));
    const holdsApplied = applied && !pending && steps.every((step) => ['Unchanged', 'Applied'].includes(step.state));
    const settledBefore = now - this.#settings.settleMs;
    const confirmed = holdsApplied
      ? AGENT_KINDS.flatMap((kind) => kind.confirms?.(applied, observed, snapshot.object) ?? [])
      : [];
    const nodes = countNodes(poolsIn(snapshot.object));
    const operators = operatorHealth(snapshot.object, marks, settledBefore, confirmed, operatorsOf(pending, applied));
    const ofObjects = objectHealth(steps, snapshot.object, (lastWriteAt ?? 0) > settledBefore);
    const paused = pauseCondition(snapshot);
    const awaited = [
      ...steps.flatMap(({ awaits }) => awaits ?? []),
      ...paused.map(({ message = '' }) => ({ reason: POOLS_PAUSED, message })),
    ];
    const evidence = {
      standing: standingOf(state),
      problems,
      waiting: [...(waiting ? [waiting] : []), ...awaited],
      lagging: holdsApplied ? AGENT_KINDS.flatMap((kind) => kind.lagging(applied, observed, snapshot.object)) : [],
      // A revision that is yet to be enforced is pending, not drift.
      drift: pending?.mode === 'enforce' ? [] : [...driftHeld, ...objects.flatMap(({ drift }) => drift ?? [])],
      operators: {
        ...operators,
        degraded: [...operators.degraded, ...ofObjects.degraded],
        progressing: [...operators.progressing, ...ofObjects.progressing],
      },
      lastWriteAt,
    };
    // The hub checks later writes against what is observed, so it gets all of it or none.
    const sawAll =
      snapshot.readings.size > 0 &&
      snapshot.problems(INPUTS).length === 0 &&
      [...snapshot.readings.values()].every(({ problem }) => !problem || problem.lasting);
    return {
      appliedRevision: applied?.revision ?? 0,
      appliedDigest: applied?.digest,
      attemptedRevision:
        this.intake.unusable?.revision ?? state.reverted?.revision ?? (waiting ? undefined : pending?.revision),
      conditions: this.#conditions.update(evidence, now).concat(this.#suspension.condition ?? [], paused),
      objects: objects.map(({ report }) => report),
      observed: sawAll
        ? {
            ...observed,
            original: originalIn(snapshot, state),
            ...objectsObserved(snapshot, state, steps),
            mayPausePools: this.#mayPausePools,
          }
        : undefined,
      nodes: nodes && { ...nodes, done: paused.length === 0 && nodesAreDone(snapshot.object, marks, settledBefore) },
      undone: state.undone,
      agent: {
        version: AGENT_VERSION,
        features: this.#features.concat(this.intake.verifies ? 'verifies-signatures' : []),
      },
    };
  }
}
