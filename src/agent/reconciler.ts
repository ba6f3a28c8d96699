// The agent keeps one cluster as its bundle says. It works in passes. A pass reads the cluster into a snapshot
// (read.ts), plans one step for each object of the bundle (apply/plan.ts), writes the steps that differ, and makes a
// report (status/report.ts).
//
// The state (state.ts) holds two bundles. The applied one is the last that the cluster matched whole, and a difference
// from it is drift, which drift.ts undoes. The pending one is newer, and converge.ts applies it. daemon.ts runs the
// passes beside the loops that poll the hub and send it the reports.
import type { Permit, StatusReport } from '../contract/protocol.ts';
import { groupOf } from '../domain/cluster/object-list.ts';
import { POOLS } from '../domain/cluster/refs.ts';
import { groupResource } from '../domain/kinds/grants.ts';
import { isListed } from '../domain/kinds/handling.ts';
import { PROXY } from '../domain/kinds/proxy/objects.ts';
import { differing } from './apply/step.ts';
import { compareOnly, converge } from './converge.ts';
import { CutOffGuard, probeIntervalMs } from './cut-off.ts';
import type { SyncProblem } from './diagnostics.ts';
import type { Probe } from './hub/transport.ts';
import { accept, Intake } from './intake.ts';
import type { KubeClient } from './kube/client.ts';
import { Grants } from './kube/grants.ts';
import { HostReader } from './kube/hosts.ts';
import type { KindsInUse } from './kube/schemas.ts';
import { Snapshot } from './kube/snapshot.ts';
import { followNodes, resyncProxy } from './node-activity.ts';
import { type AskHub, endPause, type Outcome, type PassContext } from './pass.ts';
import { readCluster, readReferences, readSuspension, type Suspension } from './read.ts';
import type { LocalSettings } from './settings.ts';
import { newestIn, type State, StateStore } from './state.ts';
import { Conditions, publishOperator } from './status/conditions.ts';
import { reportOf } from './status/report.ts';

export interface Pass {
  report: StatusReport;
  snapshot: Snapshot;
  problems: SyncProblem[];
  undidDrift: boolean;
  /** When the next pass is due at the latest, while a change is watched for a cut-off or the pools are paused. */
  nextPassInMs?: number;
  /** The agent has paused the pools, and a later pass will lift that. */
  holdsPause?: boolean;
}

const PAUSE_RECHECK_MS = 1000;

/** One pass at a time: reads the cluster, converges it on the last bundle offered, and says how it stands. */
export class Reconciler {
  /** The poller leaves each new bundle here, and the next pass takes it. */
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
  /** Why the last pass could not write the agent's ClusterOperator. */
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

  /**
   * The kinds whose schemas the hub needs: those in the bundle, and those that RBAC grants by name ahead of their use.
   */
  readonly kindsInUse: KindsInUse = (apis) => {
    const granted = this.grants.readableKinds();
    const ahead = Object.entries(apis).flatMap(([apiVersion, kinds]) =>
      Object.entries(kinds).flatMap(([kind, { resource }]) =>
        granted.includes(groupResource(groupOf({ apiVersion }), resource)) ? { apiVersion, kind } : [],
      ),
    );
    const bundle = this.#state && newestIn(this.#state);
    return [...ahead, ...(bundle?.objects.filter((object) => isListed(bundle.handling, object)) ?? [])];
  };

  /** Makes one pass. `known` are problems that the caller has found, which go into the report too. */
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
    await readReferences(this.#kube, snapshot, state, this.grants);
    // The objects were read before this, so a pass that finds a suspension just ended may have missed edits that were
    // made under it.
    const wasSuspended = this.#suspension.condition !== undefined;
    this.#suspension = await readSuspension(snapshot, this.#suspension);
    const context: PassContext = {
      kube: this.#kube,
      snapshot,
      state,
      store: this.#store,
      settleMs: this.#settings.settleMs,
      mayPausePools: this.#mayPausePools,
      askHub: this.#askHub,
    };
    followNodes(context, Date.now());
    const outcome = await this.#converge(context);
    followNodes(context, Date.now());
    const hasDrift = differing(outcome.steps).length > 0 || outcome.problems.length > 0;
    const isStopped = wasSuspended || this.#suspension.condition || newestIn(state)?.mode === 'observe';
    // Drift that arises while the agent does not enforce may be a fix by hand, until the cluster matches again.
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
    const reported = { ...outcome, problems: [...problems, ...this.#unpublished] };
    const report = this.#report(state, snapshot, reported, context.awaitsPermit);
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
      nextPassInMs: pause.endsSoon ? PAUSE_RECHECK_MS : state.watch && probeIntervalMs(state.watch),
      holdsPause: pause.endsSoon,
    };
  }

  get #mayPausePools(): boolean {
    return this.grants.may('patch', POOLS);
  }

  async #converge(context: PassContext): Promise<Outcome> {
    const { state } = context;
    const { hold, condition } = this.#suspension;
    const awaitsHub = this.#cutOff.decide(state, condition !== undefined, Date.now());
    const cause = newestIn(state)?.mode === 'enforce' && (hold ?? awaitsHub);
    return cause ? compareOnly(context, cause) : this.#cutOff.around(state, () => converge(context));
  }

  /**
   * Editing the Proxy reboots the nodes, so the agent does it only within a disruption of its own, for which it has a
   * permit.
   */
  async #resyncProxy({ state, snapshot }: PassContext): Promise<SyncProblem[]> {
    const { own, busy } = state;
    const isOwn = own?.disrupts && Object.keys(own.awaited).length > 0 && busy?.reason === 'AwaitingProxy';
    const mayWrite = newestIn(state)?.mode === 'enforce' && !this.#suspension.hold && this.grants.may('patch', PROXY);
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
