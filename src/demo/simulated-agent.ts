// Speaks an agent's side of the protocol, with no cluster behind it.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Bundle, Condition, FleetconfClient, ObjectReport, StatusReport } from '../client/index.ts';
import { isOfKind, KINDS } from '../domain/cluster/kinds.ts';
import { objectAt } from '../domain/json/value.ts';
import { OPTIONAL_KINDS, readFeatureOf } from '../domain/kinds/agent-registry.ts';
import { kindGrant, nameGrant, readGrant, TAKES_OBJECTS } from '../domain/kinds/grants.ts';
import type { Behaviour, DemoCluster } from './fleet.ts';

/** Short, so that a sound agent is heard well within the demo hub's limit for silence. */
const POLL_SECONDS = 5;
const APPLY_MS = { least: 6000, spread: 10_000 };

const NODES = 6;
const AGENT = {
  version: 'simulated',
  features: [
    'revertIfCutOff',
    'nodes',
    ...OPTIONAL_KINDS.flatMap((kind) => [readFeatureOf(kind), ...kind.parts]),
    TAKES_OBJECTS,
    kindGrant('*'),
    readGrant('*'),
    nameGrant(),
  ],
};

type Trouble = [type: string, reason: string, message: string];

const APPLYING: Trouble = ['Progressing', 'OperatorProgressing', 'the network operator is restarting its pods'];
const REVERTED: Trouble = [
  'Degraded',
  'RevertedCutOff',
  'after the change to routingViaHost the hub was out of reach, so the agent went back',
];
const TROUBLES: Partial<Record<Behaviour, Trouble>> = {
  drifts: ['Drifted', 'FieldsContested', 'debug-operator keeps changing spec.logLevel'],
  fails: ['Degraded', 'OperatorDegraded', 'the cloud controller manager cannot reach vcenter.example.com'],
};

function reportOn({ revision, objects }: Bundle, trouble: Trouble | undefined): StatusReport {
  const [troubled, cause, message] = trouble ?? [];
  const reason = 'Simulated';
  const available = 'This agent is simulated. There is no real cluster behind it';
  const conditions = ['Progressing', 'Degraded', 'Drifted'].map(
    (type): Condition =>
      type === troubled
        ? { type, status: 'True', reason: cause, message: `Simulated: ${message}` }
        : { type, status: 'False', reason },
  );
  const drifted = objects.find((object) => troubled === 'Drifted' && isOfKind(object, KINDS.operatorNetwork));
  const reports = objects.map((object): ObjectReport => {
    const { apiVersion, kind, metadata } = object;
    const named = { apiVersion, kind, name: metadata.name, namespace: metadata.namespace };
    return object === drifted
      ? { ...named, state: 'Differs', paths: ['spec.logLevel'] }
      : { ...named, state: 'Unchanged' };
  });
  const done = troubled !== 'Progressing';
  return {
    appliedRevision: revision,
    conditions: [{ type: 'Available', status: 'True', reason, message: available }, ...conditions],
    objects: reports,
    observed: drifted && { operatorNetwork: { spec: { ...objectAt(drifted, 'spec'), logLevel: 'Debug' } } },
    nodes: { total: NODES, updated: NODES, degraded: 0, done },
    agent: AGENT,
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
      const { bundle } = poll;
      const attempt = (trouble: Trouble): Promise<void> =>
        client.putStatus(name, {
          ...reportOn(bundle, trouble),
          appliedRevision: applied,
          attemptedRevision: bundle.revision,
        });
      if (behaviour === 'reverts' && JSON.stringify(bundle.objects).includes('"routingViaHost":true')) {
        await attempt(REVERTED);
      } else {
        await attempt(APPLYING);
        await sleep(APPLY_MS.least + Math.random() * APPLY_MS.spread, undefined, { signal });
        await settle(bundle);
        applied = bundle.revision;
      }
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
