// Speaks an agent's side of the protocol, with no cluster behind it.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Bundle, FleetconfClient, StatusReport } from '../client/index.ts';
import { isWindowOpen } from '../domain/cluster/window.ts';
import { sameJson } from '../domain/json/value.ts';
import type { Cause } from '../domain/kinds/agent-kind.ts';
import type { DemoCluster } from './fleet.ts';
import { NODES, type Simulation, simulatedReport } from './simulated-report.ts';

/** Short, so that a sound agent is heard well within the demo hub's limit for silence. */
const POLL_SECONDS = 5;
const APPLY_MS = { least: 6000, spread: 10_000 };

const RESTARTING: Cause = {
  reason: 'OperatorProgressing',
  message: 'Simulated: the network operator is restarting its pods',
};
const UPDATING: Cause = { reason: 'OperatorProgressing', message: 'Simulated: the nodes are updated one by one' };
const AWAITS_WINDOW: Cause = {
  reason: 'AwaitingMaintenanceWindow',
  message: 'Simulated: the revision may reboot nodes, and waits for the maintenance window',
};

/** Reports the cluster as it stands, and gives the loop that follows its changes until `signal` ends it. */
export async function connectAgent(
  client: FleetconfClient,
  cluster: DemoCluster,
): Promise<(signal: AbortSignal) => Promise<void>> {
  const { name, behaviour, upgradeSeconds = 0 } = cluster;
  let { bundle: first, etag } = await client.getBundle(name);
  if (!first) throw new Error(`The hub has no bundle for ${name}`);
  const state: Simulation = { applied: first, objects: first.objects, permit: {} };
  const upgrade = { reason: 'Upgrading', message: `Simulated: the cluster is upgrading to ${first.release}.9.` };
  let enforcedRevision = first.revision;
  let upgradeEnds = 0;
  let pending: Bundle | undefined;
  let sent: StatusReport | undefined;

  async function report(): Promise<void> {
    state.busy = Date.now() < upgradeEnds ? upgrade : undefined;
    const next = simulatedReport(cluster, state);
    if (!sameJson(next, sent)) await client.putStatus(name, next);
    sent = next;
  }

  /** Why the nodes may not be disrupted yet. The agent keeps to the window itself, and asks the hub about the rest. */
  async function waitOf({ revision, digest, maintenanceWindow, atOnce }: Bundle): Promise<Cause | undefined> {
    if (maintenanceWindow && !atOnce && !isWindowOpen(maintenanceWindow, new Date())) return AWAITS_WINDOW;
    const request = { revision, digest, appliedRevision: state.applied.revision, disrupts: true, repairs: [] };
    const { wait, grantedAt = state.permit.grantedAt } = await client.requestPermit(name, {
      ...request,
      busy: state.busy,
    });
    state.permit = { wait, grantedAt };
    const reason = wait?.held === 'cluster-busy' ? 'ClusterBusy' : 'AwaitingPermit';
    return wait && { reason, message: `Simulated: ${wait.message}` };
  }

  async function enforce(bundle: Bundle, disrupts: boolean, signal: AbortSignal): Promise<void> {
    const changes = !sameJson(bundle.objects, state.objects);
    if (bundle.revision !== enforcedRevision) state.appliedAt = new Date().toISOString();
    enforcedRevision = bundle.revision;
    Object.assign(state, { applied: bundle, objects: bundle.objects, progressing: disrupts ? UPDATING : RESTARTING });
    const stepMs = (APPLY_MS.least + Math.random() * APPLY_MS.spread) / NODES;
    for (let done = 0; changes && done < NODES; done++) {
      state.disrupted = disrupts ? done : undefined;
      await report();
      await sleep(stepMs, undefined, { signal });
    }
    Object.assign(state, { progressing: undefined, disrupted: disrupts ? NODES : undefined });
  }

  /** False while the bundle waits. */
  async function take(bundle: Bundle, signal: AbortSignal): Promise<boolean> {
    Object.assign(state, {
      reverted: undefined,
      progressing: undefined,
      permit: { grantedAt: state.permit.grantedAt },
    });
    if (bundle.mode === 'observe') {
      if (bundle.revision !== state.applied.revision)
        Object.assign(state, { appliedAt: undefined, disrupted: undefined });
      state.applied = bundle;
    } else if (behaviour === 'reverts' && JSON.stringify(bundle.objects).includes('"routingViaHost":true')) {
      state.reverted = bundle.revision;
    } else {
      const disrupts = bundle.rebootRevision > enforcedRevision && !sameJson(bundle.objects, state.objects);
      state.progressing = disrupts ? await waitOf(bundle) : undefined;
      if (state.progressing) return false;
      await enforce(bundle, disrupts, signal);
    }
    return true;
  }

  async function follow(signal: AbortSignal): Promise<void> {
    const poll = await client.getBundle(name, { etag, wait: POLL_SECONDS });
    etag = poll.etag;
    pending = poll.bundle ?? pending;
    if (pending && (await take(pending, signal))) pending = undefined;
    await report();
  }

  // The first report comes before any upgrade, so that the hub sees the first revision settle.
  await report();
  upgradeEnds = Date.now() + upgradeSeconds * 1000;
  await report();
  return async (signal) => {
    while (behaviour !== 'falls-silent' && !signal.aborted) {
      // Whoever tries the demo may delete the cluster or revoke its token, and the rest goes on.
      await follow(signal).catch(() => sleep(POLL_SECONDS * 1000, undefined, { signal }).catch(() => {}));
    }
  };
}
