// The agent as it runs in a pod: its loops, and its health probes.
import { createServer, type Server } from 'node:http';
import { log, type SyncProblem } from './diagnostics.ts';
import type { Credentials } from './hub/credentials.ts';
import { keepPolling, type PollListener } from './hub/poller.ts';
import { Reporter, SchemaSender } from './hub/reporter.ts';
import type { Probe } from './hub/transport.ts';
import type { KubeClient } from './kube/client.ts';
import { ObjectWatcher } from './kube/watcher.ts';
import { askingHub } from './permit.ts';
import { type Pass, Reconciler } from './reconciler.ts';
import type { AgentSettings } from './settings.ts';
import { Alarm, Backoff, sleep } from './timing.ts';

const WINDOW_MS = 300_000;
const MAX_REPAIRS = 10;
const CONTESTED_PAUSE_MS = 20_000;

/** Notices a controller that keeps putting back what the agent undoes, so that the two do not race. */
class Contention {
  #repairs: number[] = [];

  noteRepair(now: number): void {
    this.#repairs.push(now);
  }

  problems(now: number): SyncProblem[] {
    this.#repairs = this.#repairs.filter((at) => now - at < WINDOW_MS);
    if (this.#repairs.length <= MAX_REPAIRS) return [];
    const message =
      `Drift was undone more than ${MAX_REPAIRS} times in ${WINDOW_MS / 60_000} minutes. ` +
      "Another controller writes the same fields; the objects' managedFields and the agent's log say which.";
    return [{ reason: 'FieldsContested', message, lasting: true }];
  }

  /** How long to leave the cluster alone after a repair. */
  pauseMs(now: number): number {
    return this.problems(now).length > 0 ? CONTESTED_PAUSE_MS : 0;
  }
}

/** Three times the longest pause between passes. */
const STUCK_AFTER_MS = 900_000;

/** Neither probe depends on the hub: a restart would not bring it back. */
function serveProbes(address: NonNullable<AgentSettings['health']>, lastPassAt: () => number | undefined): Server {
  const started = Date.now();
  return createServer(({ url }, response) => {
    const alive = Date.now() - (lastPassAt() ?? started) < STUCK_AFTER_MS;
    if (url === '/healthz') response.statusCode = alive ? 200 : 503;
    else if (url === '/readyz') response.statusCode = alive && lastPassAt() ? 200 : 503;
    else response.statusCode = 404;
    response.end();
  })
    .on('error', (error) => log('error', `Cannot serve the probes: ${error.message}`))
    .listen(address);
}

/** What an agent with a link to the hub works with. */
export interface Dependencies {
  settings: AgentSettings;
  kube: KubeClient;
  credentials: Credentials;
  probe: Probe;
}

const RESYNC_MS = 300_000;
/** The agent polls for its grants, since it has no permission to watch RBAC objects. */
const GRANTS_POLL_MS = 5000;
const RECHECK_CAP_MS = 30_000;
/** Gathers a burst of changes in the cluster into one pass. */
const GATHER_MS = 200;

/** Whether to pass again soon without any event, as for a retry, a grace period, a maintenance window or a permit. */
function isUnsettled({ problems, report }: Pass): boolean {
  const { status, reason } = report.conditions.find(({ type }) => type === 'Progressing') ?? {};
  // A pool may stay paused for weeks, and its watch tells of any change. `PoolPaused` is the reason only where there is
  // no other.
  return problems.length > 0 || report.permit?.wait !== undefined || (status === 'True' && reason !== 'PoolPaused');
}

/** Runs its loops until `stop`: polls of the hub, passes over the cluster, looks for new grants, and reports. */
export async function runDaemon(
  { settings, kube, credentials, probe }: Dependencies,
  stop: AbortSignal,
): Promise<void> {
  const reconciler = new Reconciler(settings, kube, { probe, ask: askingHub(credentials) });
  const reporter = new Reporter(credentials, new SchemaSender(kube, credentials, reconciler.kindsInUse), stop);
  const contention = new Contention();
  const backoff = new Backoff(RECHECK_CAP_MS);
  // A new bundle rings both alarms, so that it never waits out the pause between passes.
  const [anyChange, hubChange] = [new Alarm(stop), new Alarm(stop)];
  const watcher = new ObjectWatcher(kube, () => anyChange.ring());
  let lastPassAt: number | undefined;

  const onPoll: PollListener = ({ bundle, owesReport }) => {
    if (bundle) reconciler.intake.offer(bundle);
    if (!bundle && !owesReport && lastPassAt) return;
    reporter.resend();
    backoff.reset();
    anyChange.ring();
    hubChange.ring();
  };

  async function keepPassing(): Promise<void> {
    // The saved bundle is enforced only once the hub has had its chance to say that there is a newer one.
    await Promise.all([anyChange.wait(RESYNC_MS), hubChange.wait(RESYNC_MS)]);
    let logged = new Set<string>();
    while (!stop.aborted) {
      const pass = await reconciler.pass(contention.problems(Date.now()));
      lastPassAt = Date.now();
      if (pass.undidDrift) contention.noteRepair(lastPassAt);
      reporter.submit(pass.report);
      watcher.follow(pass.snapshot);
      const messages = new Set(pass.problems.map(({ message }) => message));
      for (const message of messages) if (!logged.has(message)) log('warn', message);
      logged = messages;
      if (!isUnsettled(pass)) backoff.reset();
      // The hub must hear of a pause before the agent goes on, in case it then dies.
      await hubChange.wait((pass.holdsPause ? (pass.nextPassInMs ?? 0) : GATHER_MS) + contention.pauseMs(lastPassAt));
      await anyChange.wait(Math.min(pass.nextPassInMs ?? RESYNC_MS, isUnsettled(pass) ? backoff.next() : RESYNC_MS));
    }
  }

  async function keepAskingForGrants(): Promise<void> {
    while (!stop.aborted) {
      await sleep(GRANTS_POLL_MS, stop);
      if (!stop.aborted && (await reconciler.grants.haveChanged())) anyChange.ring();
    }
  }

  const polling = {
    credentials,
    settings,
    distrusts: () => reconciler.intake.distrusts,
    receipt: () => reporter.receipt,
  };
  const probes = settings.health && serveProbes(settings.health, () => lastPassAt);
  log('info', `Following cluster ${settings.cluster} at ${settings.hubUrl}`);
  try {
    await Promise.all([keepPolling(polling, onPoll, stop), keepPassing(), keepAskingForGrants(), reporter.run()]);
  } finally {
    watcher.close();
    probes?.close();
  }
}
