// Speaks an agent's side of the protocol, with no cluster behind it.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Bundle, Condition, FleetconfClient, ObjectReport, StatusReport } from '../client/index.ts';
import type { Behaviour, DemoCluster } from './fleet.ts';

/** Short, so that a sound agent is heard well within the demo hub's limit for silence. */
const POLL_SECONDS = 5;
const APPLY_MS = { least: 6000, spread: 10_000 };

type Trouble = [type: string, message: string];

const APPLYING: Trouble = ['Progressing', 'the network operator is restarting its pods'];
const TROUBLES: Partial<Record<Behaviour, Trouble>> = {
  drifts: ['Drifted', 'another manager keeps changing spec.serviceNetwork'],
  fails: ['Degraded', 'the cloud controller manager cannot reach vcenter.example.com'],
};

function reportOn({ revision, objects }: Bundle, trouble: Trouble | undefined): StatusReport {
  const [troubled, message] = trouble ?? [];
  const reason = 'Simulated';
  const available = 'This agent is simulated. There is no real cluster behind it';
  const conditions = ['Progressing', 'Degraded', 'Drifted'].map(
    (type): Condition =>
      type === troubled
        ? { type, status: 'True', reason, message: `Simulated: ${message}` }
        : { type, status: 'False', reason },
  );
  const reports = objects.map(({ apiVersion, kind, metadata: { name, namespace } }): ObjectReport => {
    const differs = troubled === 'Drifted' && apiVersion.startsWith('config.') && kind === 'Network';
    return {
      apiVersion,
      kind,
      name,
      namespace,
      ...(differs ? { state: 'Differs', paths: ['spec.serviceNetwork'] } : { state: 'Unchanged' }),
    };
  });
  return {
    appliedRevision: revision,
    conditions: [{ type: 'Available', status: 'True', reason, message: available }, ...conditions],
    objects: reports,
  };
}

/** Reports the cluster as it stands, and gives the loop that follows its changes until `signal` ends it. */
export async function connectAgent(
  client: FleetconfClient,
  { name, behaviour }: DemoCluster,
): Promise<(signal: AbortSignal) => Promise<void>> {
  const settle = (bundle: Bundle): Promise<void> => client.putStatus(name, reportOn(bundle, TROUBLES[behaviour]));
  let last = await client.getBundle(name);
  let applied = last.bundle?.revision ?? 0;
  if (last.bundle) await settle(last.bundle);

  async function follow(signal: AbortSignal): Promise<void> {
    const poll = await client.getBundle(name, { etag: last.etag, wait: POLL_SECONDS });
    if (poll.bundle) {
      await client.putStatus(name, {
        ...reportOn(poll.bundle, APPLYING),
        appliedRevision: applied,
        attemptedRevision: poll.bundle.revision,
      });
      await sleep(APPLY_MS.least + Math.random() * APPLY_MS.spread, undefined, { signal });
      await settle(poll.bundle);
      applied = poll.bundle.revision;
    }
    last = poll;
  }

  return async (signal) => {
    while (behaviour !== 'falls-silent' && !signal.aborted) {
      // Whoever tries the demo may delete the cluster or revoke its token, and the rest goes on.
      await follow(signal).catch(() => sleep(POLL_SECONDS * 1000, undefined, { signal }).catch(() => {}));
    }
  };
}
