// The command `fleetconf agent`. It runs the daemon, or makes a single pass with the hub's bundle or an exported one.
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { setFlagsFromString } from 'node:v8';
import type { StatusReport } from '../contract/protocol.ts';
import { type Dependencies, runDaemon } from './daemon.ts';
import { log, messageOf } from './diagnostics.ts';
import { isBundle, readBundle, readDeletion } from './hub/bundle.ts';
import { Credentials } from './hub/credentials.ts';
import { rotateOrWarn } from './hub/poller.ts';
import { SchemaSender } from './hub/reporter.ts';
import { connectHub } from './hub/transport.ts';
import { KubeClient } from './kube/client.ts';
import { findApiServer } from './kube/connection.ts';
import { askingHub } from './permit.ts';
import { type Pass, Reconciler } from './reconciler.ts';
import { type LocalSettings, readLocalSettings, readSettings } from './settings.ts';

/** Logs how a single pass ended. Returns whether it went well. */
function conclude(report: StatusReport, failures: Set<string>): boolean {
  for (const { type, status, message } of report.conditions) {
    if (status === 'True' && ['Progressing', 'Drifted', 'Suspended'].includes(type)) log('info', `${type}: ${message}`);
  }
  for (const message of failures) log('error', message);
  return failures.size === 0;
}

/** A single run must not leave the pools paused behind it. */
async function passUntilUnpaused(reconciler: Reconciler): Promise<Pass> {
  let pass = await reconciler.pass();
  while (pass.holdsPause) {
    await setTimeout(pass.nextPassInMs);
    pass = await reconciler.pass();
  }
  return pass;
}

/** Makes one poll, one pass and one report. Returns whether all three went well. */
async function runOnce({ settings, kube, credentials, probe }: Dependencies): Promise<boolean> {
  const reconciler = new Reconciler(settings, kube, { probe, ask: askingHub(credentials) });
  const failures = new Set<string>();
  try {
    reconciler.intake.offer(readBundle((await credentials.call({ method: 'GET', path: 'bundle' })).body, settings));
    await rotateOrWarn(credentials);
  } catch (error) {
    failures.add(messageOf(error));
    const deletion = readDeletion(error, settings);
    if (deletion) reconciler.intake.offer(deletion);
  }
  const hubAnswers = failures.size === 0;
  const { report, problems } = await passUntilUnpaused(reconciler);
  for (const { message } of problems) failures.add(message);
  if (hubAnswers) {
    const body = await new SchemaSender(kube, credentials, reconciler.kindsInUse).addTo(report);
    await credentials
      .call({ method: 'PUT', path: 'status', body })
      .catch((error) => failures.add(`Could not report: ${messageOf(error)}`));
  }
  return conclude(report, failures);
}

/** One pass with an exported bundle, and no hub. */
async function runFromFile(settings: LocalSettings, kube: KubeClient, body: unknown): Promise<boolean> {
  const reconciler = new Reconciler(settings, kube);
  const bundle = readBundle(body, settings);
  reconciler.intake.offer(bundle);
  const { report, problems } = await passUntilUnpaused(reconciler);
  const failures = new Set(problems.map(({ message }) => message));
  if (failures.size === 0 && report.appliedRevision > (bundle.revision ?? 0)) {
    failures.add(`The file has revision ${bundle.revision}, older than the applied ${report.appliedRevision}.`);
  }
  return conclude(report, failures);
}

const USAGE = `Usage: fleetconf agent [--once | --bundle FILE]

Keeps one cluster as its document on the hub says.

  --once             make one pass; exit with 1 if it could not apply
  --bundle FILE      the same with an exported bundle, and without a hub
  FLEETCONF_URL      the hub
  FLEETCONF_TOKEN    a token for this cluster, or an enrolment token
  FLEETCONF_CLUSTER  the cluster's name on the hub
  KUBECONFIG         the cluster; not needed in a pod
`;

/** The agent does little work and lives long: a heap that never grows for speed's sake saves a third of its memory. */
const SMALL_HEAP = '--optimize-for-size --semi-space-growth-factor=1 --no-opt --no-maglev';
const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

interface Job {
  kube: KubeClient;
  /** Resolves to whether it went well. */
  run(): Promise<boolean>;
}

function readBundleFile(path: string): unknown {
  const text = new TextDecoder().decode(readFileSync(path));
  try {
    const body: unknown = JSON.parse(text);
    if (isBundle(body)) return body;
  } catch {
    // The parser's own message quotes the text, which may hold a credential.
  }
  throw new Error(`${path} is not a bundle. It must be JSON in UTF-8, as \`fleetconf bundle CLUSTER\` prints it.`);
}

async function prepare({ once, bundle }: { once?: boolean; bundle?: string }, stop: AbortSignal): Promise<Job> {
  if (bundle !== undefined) {
    const [settings, body] = [readLocalSettings(process.env), readBundleFile(bundle)];
    const kube = new KubeClient(await findApiServer(process.env));
    return { kube, run: () => runFromFile(settings, kube, body) };
  }
  const settings = readSettings(process.env);
  const kube = new KubeClient(await findApiServer(process.env));
  const { transport, probe } = connectHub(settings, kube, stop);
  const agent = { settings, kube, credentials: new Credentials(settings, kube, transport), probe };
  return { kube, run: () => (once ? runOnce(agent) : runDaemon(agent, stop).then(() => true)) };
}

/** Gives the exit code: 0, 1 where a pass could not apply, or 2 for wrong arguments or settings. */
export async function runAgent(args: string[]): Promise<number> {
  if (args.includes('--help') || args.includes('-h')) {
    process.stdout.write(USAGE);
    return 0;
  }
  let options: { once?: boolean; bundle?: string };
  try {
    options = parseArgs({ args, options: { once: { type: 'boolean' }, bundle: { type: 'string' } } }).values;
  } catch {
    process.stderr.write(`The only options are --once and --bundle FILE.\n\n${USAGE}`);
    return 2;
  }
  setFlagsFromString(SMALL_HEAP);
  const stopping = new AbortController();
  const stop = (): void => stopping.abort();
  const job = await prepare(options, stopping.signal).catch((error) => log('error', messageOf(error)));
  if (!job) return 2;
  // A pass that is under way is finished first. A second signal ends the process at once.
  for (const signal of SIGNALS) process.once(signal, stop);
  try {
    return (await job.run()) ? 0 : 1;
  } finally {
    for (const signal of SIGNALS) process.off(signal, stop);
    stop();
    job.kube.close();
  }
}
