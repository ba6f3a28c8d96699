import type { Agent } from './daemon.ts';
import { readBundle } from './hub/bundle.ts';
import { rotateOrWarn } from './hub/poller.ts';
import { log, messageOf } from './log.ts';
import { Reconciler } from './reconciler.ts';

/** One poll, one pass and one report. Whether all three went well. */
export async function runOnce({ settings, kube, credentials }: Agent): Promise<boolean> {
  const reconciler = new Reconciler(settings, kube);
  const failures = new Set<string>();
  try {
    reconciler.offer(readBundle((await credentials.call({ method: 'GET', path: 'bundle' })).body));
    await rotateOrWarn(credentials);
  } catch (error) {
    failures.add(messageOf(error));
  }
  const hubAnswers = failures.size === 0;
  const { report, problems } = await reconciler.pass();
  for (const { message } of problems) failures.add(message);
  if (report && hubAnswers) {
    await credentials
      .call({ method: 'PUT', path: 'status', body: report })
      .catch((error) => failures.add(`Could not report: ${messageOf(error)}`));
  }
  for (const { type, status, message } of report?.conditions ?? []) {
    if (status === 'True' && ['Progressing', 'Drifted'].includes(type)) log('info', `${type}: ${message}`);
  }
  for (const message of failures) log('error', message);
  return failures.size === 0;
}
