import { setFlagsFromString } from 'node:v8';
import { type Agent, runDaemon } from './daemon.ts';
import { Credentials } from './hub/credentials.ts';
import { hubTransport } from './hub/transport.ts';
import { KubeClient } from './kube/client.ts';
import { findCluster } from './kube/connection.ts';
import { log, messageOf } from './log.ts';
import { runOnce } from './once.ts';
import { readSettings } from './settings.ts';

const USAGE = `Usage: fleetconf agent [--once]

Keeps one cluster as its document on the hub says.

  --once             make one pass; exit with 1 if it could not apply
  FLEETCONF_URL      the hub
  FLEETCONF_TOKEN    a token for this cluster, or an enrolment token
  FLEETCONF_CLUSTER  the cluster's name on the hub
  KUBECONFIG         the cluster; not needed in a pod
`;

/** The agent does little work and lives long: a heap that never grows for speed's sake saves a third of its memory. */
const SMALL_HEAP = '--optimize-for-size --semi-space-growth-factor=1 --no-opt --no-maglev';
const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

async function assemble(stop: AbortSignal): Promise<Agent> {
  const settings = readSettings(process.env);
  const kube = new KubeClient(await findCluster(process.env));
  return { settings, kube, credentials: new Credentials(settings, kube, await hubTransport(settings, stop)) };
}

/** Gives the exit code: 0, 1 where a pass could not apply, or 2 for wrong arguments or settings. */
export async function runAgent(args: string[]): Promise<number> {
  if (args.includes('--help') || args.includes('-h')) {
    process.stdout.write(USAGE);
    return 0;
  }
  if (args.some((arg) => arg !== '--once')) {
    process.stderr.write(`The only option is --once.\n\n${USAGE}`);
    return 2;
  }
  setFlagsFromString(SMALL_HEAP);
  const stopping = new AbortController();
  const stop = (): void => stopping.abort();
  const agent = await assemble(stopping.signal).catch((error) => log('error', messageOf(error)));
  if (!agent) return 2;
  // A pass that is under way is finished first. A second signal ends the process at once.
  for (const signal of SIGNALS) process.once(signal, stop);
  try {
    if (args.includes('--once')) return (await runOnce(agent)) ? 0 : 1;
    await runDaemon(agent, stopping.signal);
    return 0;
  } finally {
    for (const signal of SIGNALS) process.off(signal, stop);
    stop();
    agent.kube.close();
  }
}
