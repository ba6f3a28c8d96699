import { Contention } from './contention.ts';
import { serveProbes } from './health.ts';
import type { Credentials } from './hub/credentials.ts';
import { keepPolling, type PollListener } from './hub/poller.ts';
import { Reporter } from './hub/reporter.ts';
import { SchemaSender } from './hub/schemas.ts';
import type { Probe } from './hub/transport.ts';
import type { KubeClient } from './kube/client.ts';
import { Watcher } from './kube/watcher.ts';
import { log } from './log.ts';
import { askingHub } from './permit.ts';
import { type Pass, Reconciler } from './reconciler.ts';
import type { Settings } from './settings.ts';
import { Alarm, Backoff, pause } from './timing.ts';

export interface Agent {
  settings: Settings;
  kube: KubeClient;
  credentials: Credentials;
  probe: Probe;
}

const RESYNC_MS = 300_000;
/** RBAC cannot be watched without a grant to read it. */
const GRANTS_POLL_MS = 5000;
const RECHECK_CAP_MS = 30_000;
/** Gathers a burst of changes in the cluster into one pass. */
const GATHER_MS = 200;

/** Time alone may change the verdict: a retry, a grace period, a maintenance window, a permit. */
function isUnsettled({ problems, report }: Pass): boolean {
  const { status, reason } = report.conditions.find(({ type }) => type === 'Progressing') ?? {};
  // A pool may stay paused for weeks. Its reason comes last, and its watch tells of any change.
  return problems.length > 0 || report.permit?.wait !== undefined || (status === 'True' && reason !== 'PoolPaused');
}

/** Runs its loops until `stop`: polls of the hub, passes over the cluster, looks for new grants, and reports. */
export async function runDaemon({ settings, kube, credentials, probe }: Agent, stop: AbortSignal): Promise<void> {
  const reconciler = new Reconciler(settings, kube, { probe, ask: askingHub(credentials) });
  const reporter = new Reporter(credentials, new SchemaSender(kube, credentials, reconciler.kindsInUse), stop);
  const contention = new Contention();
  const backoff = new Backoff(RECHECK_CAP_MS);
  // A new bundle rings both alarms, so that it never waits out the pause between passes.
  const [anyChange, hubChange] = [new Alarm(stop), new Alarm(stop)];
  const watcher = new Watcher(kube, () => anyChange.ring());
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
      await hubChange.wait((pass.holdsPause ? (pass.probeInMs ?? 0) : GATHER_MS) + contention.pauseMs(lastPassAt));
      await anyChange.wait(Math.min(pass.probeInMs ?? RESYNC_MS, isUnsettled(pass) ? backoff.next() : RESYNC_MS));
    }
  }

  async function keepAskingForGrants(): Promise<void> {
    while (!stop.aborted) {
      await pause(GRANTS_POLL_MS, stop);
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
