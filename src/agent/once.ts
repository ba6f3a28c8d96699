import { setTimeout } from 'node:timers/promises';
import type { StatusReport } from '../contract/protocol.ts';
import type { Agent } from './daemon.ts';
import { readBundle, readDeletion } from './hub/bundle.ts';
import { rotateOrWarn } from './hub/poller.ts';
import { SchemaSender } from './hub/schemas.ts';
import type { KubeClient } from './kube/client.ts';
import { log, messageOf } from './log.ts';
import { askingHub } from './permit.ts';
import { type Pass, Reconciler } from './reconciler.ts';
import type { LocalSettings } from './settings.ts';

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
    await setTimeout(pass.probeInMs);
    pass = await reconciler.pass();
  }
  return pass;
}

/** One poll, one pass and one report. Whether all three went well. */
export async function runOnce({ settings, kube, credentials, probe }: Agent): Promise<boolean> {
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
    await credentials
      .call({
        method: 'PUT',
        path: 'status',
        body: await new SchemaSender(kube, credentials, reconciler.kindsInUse).addTo(report),
      })
      .catch((error) => failures.add(`Could not report: ${messageOf(error)}`));
  }
  return conclude(report, failures);
}

/** One pass with an exported bundle, and no hub. */
export async function runFromFile(settings: LocalSettings, kube: KubeClient, body: unknown): Promise<boolean> {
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
