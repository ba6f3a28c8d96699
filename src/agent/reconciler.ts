import type { Permit, StatusReport } from '../contract/protocol.ts';
import { groupOf } from '../domain/cluster/object-list.ts';
import { POOLS } from '../domain/cluster/refs.ts';
import { refOf } from '../domain/kinds/agent-registry.ts';
import { groupResource } from '../domain/kinds/grants.ts';
import { isListed } from '../domain/kinds/handling.ts';
import { PROXY } from '../domain/kinds/proxy/objects.ts';
import { resyncProxy } from './apply/proxy-resync.ts';
import { differing } from './apply/step.ts';
import { converge, standStill } from './converge.ts';
import { CutOffGuard } from './cut-off/guard.ts';
import { probeIntervalMs } from './cut-off/watch.ts';
import { HostReader } from './hosts.ts';
import type { Probe } from './hub/transport.ts';
import { accept, Intake } from './intake.ts';
import type { KubeClient } from './kube/client.ts';
import { Grants } from './kube/grants.ts';
import type { KindsInUse } from './kube/schemas.ts';
import { Snapshot } from './kube/snapshot.ts';
import { followNodes } from './node-activity.ts';
import type { AskHub, Context, Outcome } from './pass.ts';
import { endPause } from './pausing.ts';
import type { SyncProblem } from './problem.ts';
import { managedIn, readCluster } from './read.ts';
import { missingAmong, referencesIn } from './references.ts';
import type { LocalSettings } from './settings.ts';
import { type State, StateStore } from './state.ts';
import { publishOperator } from './status/cluster-operator.ts';
import { Conditions } from './status/conditions.ts';
import { reportOf } from './status/report.ts';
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

/** One pass at a time: reads the cluster, converges it on the last bundle offered, and says how it stands. */
export class Reconciler {
  /** What it is offered takes effect at the next pass. */
  readonly intake: Intake;
  readonly #settings: LocalSettings;
  readonly #kube: KubeClient;
  readonly #store: StateStore;
  readonly #conditions: Conditions;
  readonly #cutOff: CutOffGuard;
  readonly #askHub: AskHub | undefined;
  readonly #hosts: HostReader;
  readonly grants: Grants;
  #state: State | undefined;
  #suspension: Suspension = { problems: [] };
  #unpublished: SyncProblem[] = [];

  constructor(settings: LocalSettings, kube: KubeClient, hub?: { probe: Probe; ask: AskHub }) {
    this.intake = new Intake(settings.verifyKeys.length > 0);
    this.#cutOff = new CutOffGuard(hub?.probe);
    this.#askHub = hub?.ask;
    this.#settings = settings;
    this.#kube = kube;
    this.#store = new StateStore(kube);
    this.grants = new Grants(kube);
    this.#hosts = new HostReader(kube, settings.settleMs);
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
    const unread = await readCluster(snapshot, state, this.#hosts);
    const references = referencesIn(state.pending ?? state.applied, (object) =>
      Boolean(snapshot.object(refOf(object))),
    );
    const namedNamespaces = managedIn(state).flatMap(({ ref }) => (ref.grantedByKind ? [] : (ref.namespace ?? [])));
    if (!snapshot.unreachable)
      await this.grants.read([...namedNamespaces, ...references.flatMap(({ namespace }) => namespace ?? [])]);
    snapshot.missing = await missingAmong(references, this.#kube, this.grants);
    // The objects were read first, so a pass that finds a suspension over may not have seen all that was done under it.
    const wasSuspended = this.#suspension.condition !== undefined;
    this.#suspension = await readSuspension(snapshot, this.#suspension);
    const { settleMs } = this.#settings;
    const context: Context = {
      kube: this.#kube,
      snapshot,
      state,
      store: this.#store,
      settleMs,
      mayPausePools: this.#mayPausePools,
      askHub: this.#askHub,
    };
    followNodes(context, Date.now());
    const outcome = await this.#converge(context);
    followNodes(context, Date.now());
    const hasDrift = differing(outcome.steps).length > 0 || outcome.problems.length > 0;
    const isStopped =
      wasSuspended || this.#suspension.condition || (state.pending ?? state.applied)?.mode === 'observe';
    if (isStopped || !hasDrift) state.keepsDrift = isStopped ? true : undefined;
    const unsynced = await this.#resyncProxy(context);
    const pause = await endPause(context, outcome);
    const unsaved = await this.#store.save(state);
    const refused = [this.intake.unusable?.problem ?? [], this.#cutOff.problems(state)].flat();
    const problems = [
      ...refused,
      ...outcome.problems,
      ...pause.problems,
      ...unsynced,
      ...unread,
      ...this.#suspension.problems,
      ...unsaved,
      ...known,
    ];
    const report = this.#report(
      state,
      snapshot,
      { ...outcome, problems: [...problems, ...this.#unpublished] },
      context.awaitsPermit,
    );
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
    return this.grants.may('patch', POOLS);
  }

  async #converge(context: Context): Promise<Outcome> {
    const { state } = context;
    const { hold, condition } = this.#suspension;
    const awaitsHub = this.#cutOff.decide(state, condition !== undefined, Date.now());
    const cause = (state.pending ?? state.applied)?.mode === 'enforce' && (hold ?? awaitsHub);
    return cause ? standStill(context, cause) : this.#cutOff.around(state, () => converge(context));
  }

  /** Only as part of its own change, for which the cluster has its place under the limits. */
  async #resyncProxy({ state, snapshot }: Context): Promise<SyncProblem[]> {
    const { own, busy, applied, pending } = state;
    const isOwn = own?.disrupts && Object.keys(own.awaited).length > 0 && busy?.reason === 'AwaitingProxy';
    const mayWrite =
      (pending ?? applied)?.mode === 'enforce' && !this.#suspension.hold && this.grants.may('patch', PROXY);
    return isOwn && mayWrite ? resyncProxy(this.#kube, snapshot) : [];
  }

  #report(state: State, snapshot: Snapshot, outcome: Outcome, awaitsPermit?: Permit['wait']): StatusReport {
    return reportOf(state, snapshot, outcome, {
      awaitsPermit,
      conditions: this.#conditions,
      settleMs: this.#settings.settleMs,
      suspended: this.#suspension.condition,
      unusableRevision: this.intake.unusable?.revision,
      mayPausePools: this.#mayPausePools,
      features: this.grants.list().concat(this.intake.verifies ? 'verifies-signatures' : []),
    });
  }
}
