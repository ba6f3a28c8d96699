import { Credentials } from '../../src/agent/hub/credentials.ts';
import { keepPolling } from '../../src/agent/hub/poller.ts';
import { Reporter } from '../../src/agent/hub/reporter.ts';
import { connectHub } from '../../src/agent/hub/transport.ts';
import { readSettings } from '../../src/agent/settings.ts';

/** workerd evicts a Durable Object that has been idle for 10 s. */
export const EVICTED_MS = 12_000;

/** The agent's own poller, reporter and transport, with no cluster behind them. `statuses` are the answers to polls. */
export async function startPoller(hub, cluster, env = {}) {
  const { token, id } = await hub.api('POST', `/v1/clusters/${cluster}/tokens`, {});
  const settings = readSettings({ FLEETCONF_URL: hub.url, FLEETCONF_TOKEN: token, FLEETCONF_CLUSTER: cluster, ...env });
  const stopping = new AbortController();
  const { transport } = connectHub(settings, undefined, stopping.signal);
  const poller = { tokenId: id, statuses: [], reports: [], socket: undefined, bundle: undefined, bundleAt: 0 };
  async function counting(token, call) {
    const reply = await transport(token, call);
    poller.reports.push(call.body);
    return reply;
  }
  async function noting(...call) {
    const reply = await transport(...call).catch((error) => {
      poller.statuses.push(error.reply?.status);
      throw error;
    });
    poller.statuses.push(reply.status);
    poller.socket = reply.socket;
    return reply;
  }
  const schemas = { resend() {}, addTo: async (report) => report };
  const reporter = new Reporter(new Credentials(settings, undefined, counting), schemas, stopping.signal);
  const polling = {
    credentials: new Credentials(settings, undefined, noting),
    settings,
    distrusts: () => false,
    receipt: () => reporter.receipt,
  };
  let newest;
  function onPoll({ bundle, owesReport }) {
    if (bundle) Object.assign(poller, { bundle, bundleAt: performance.now() });
    if (!newest || !(bundle || owesReport)) return;
    reporter.resend();
    reporter.submit(newest);
  }
  const done = Promise.all([keepPolling(polling, onPoll, stopping.signal), reporter.run()]);
  return Object.assign(poller, {
    /** From now on, each pass finds this. */
    report(report) {
      newest = report;
      reporter.submit(report);
    },
    isHeld: () => poller.socket?.destroyed === false,
    stop() {
      stopping.abort();
      return done;
    },
  });
}
