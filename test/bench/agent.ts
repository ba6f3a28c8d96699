import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { bundleAgent } from '../../scripts/bundle-agent.ts';
import { machineConfig, mirrorSet, OBJECT_CRDS, settings } from '../cluster/agent/manifests.ts';
import { azureDocument } from '../cluster/agent/objects.ts';
import { startRelay } from '../cluster/agent/relay.ts';
import { privateCa } from '../cluster/agent/tls.ts';
import { startHub } from '../support/hub.ts';
import { startKube } from '../support/kube.ts';
import { freePort, launch, scratchFolder } from '../support/process.ts';

export interface AgentCost {
  objects: number;
  /** Their size as JSON. */
  objectKb: number;
  /** The most over the second half of the idle time. */
  rssAnonMb: number;
  /** Of a Node that has made one request with `node:https` and does nothing more. */
  floorRssAnonMb: number;
  /** All threads, over an idle time that holds the renewal of a poll and a pod's probes. */
  millicores: number;
  /** From sending a write until the hub shows the agent's report that it is applied. */
  writeToAppliedMs: { median: number; max: number };
}

const WRITES = 15;
const IDLE_SECONDS = 54;
const PROBE_EVERY_SECONDS = 20;
const CLUSTER = '/v1/clusters/bench';

function rssAnonMb(pid): number {
  return Number(/RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}

function cpuMs(pid): number {
  const nanoseconds = (task) => Number.parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8'), 10);
  return readdirSync(`/proc/${pid}/task`).reduce((sum, task) => sum + nanoseconds(task), 0) / 1e6;
}

/** Seven in ten are MachineConfigs with a file of 1 to 7 KB, two are ConfigMaps and one is a mirror set. */
function objectsOf(count) {
  const text = (lines) =>
    Array.from({ length: lines }, (_, i) => `option${i} = ${randomBytes(24).toString('hex')}\n`).join('');
  return Array.from({ length: count }, (_, i) => {
    const sort = i % 10;
    if (sort < 7) return machineConfig(`99-worker-${i}`, `/etc/bench/${i}.conf`, text(16 * (sort + 1)));
    if (sort === 9) return mirrorSet(`mirrors-${i}`);
    return settings(`settings-${i}`, { config: text(32) }, sort === 7 ? 'openshift-config' : 'default');
  });
}

async function timeWrite(hub, location, objects): Promise<number> {
  const start = performance.now();
  const { revision } = await hub.api('PUT', CLUSTER, {
    release: '4.20',
    ...azureDocument(location),
    ...(objects.length > 0 && { objects }),
  });
  while ((await hub.api('GET', `${CLUSTER}/status`)).appliedRevision !== revision) {
    if (performance.now() - start > 30_000) throw new Error(`Revision ${revision} was not applied`);
    await sleep(10);
  }
  return performance.now() - start;
}

async function measureIdle(pid, probeUrl): Promise<Pick<AgentCost, 'rssAnonMb' | 'millicores'>> {
  const [start, cpuAtStart] = [performance.now(), cpuMs(pid)];
  const memory = [];
  for (let second = 0; second < IDLE_SECONDS; second++) {
    if (second % PROBE_EVERY_SECONDS === 0) await fetch(probeUrl);
    await sleep(1000);
    memory.push(rssAnonMb(pid));
  }
  const millicores = (1000 * (cpuMs(pid) - cpuAtStart)) / (performance.now() - start);
  return { rssAnonMb: Math.max(...memory.slice(IDLE_SECONDS / 2)), millicores };
}

/** OpenShift has dozens of other kinds in the two API groups whose schemas the agent reads. Copies stand in for them. */
async function fillApiGroups(kube): Promise<void> {
  const crds = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
  for (const [name, copies] of [
    ['infrastructures.config.openshift.io', 3],
    ['networks.operator.openshift.io', 30],
  ]) {
    const { apiVersion, kind, spec } = (await kube.request('GET', `${crds}/${name}`)).body;
    for (let i = 0; i < copies; i++) {
      const names = { plural: `copies${i}`, kind: `Copy${i}` };
      const copy = { apiVersion, kind, metadata: { name: `${names.plural}.${spec.group}` }, spec: { ...spec, names } };
      const { status } = await kube.request('POST', crds, copy);
      if (status !== 201) throw new Error(`A copy of ${name} was answered with ${status}`);
    }
  }
}

/** The bundled agent, with TLS to both a real hub and a real API server. Linux only. */
export async function benchAgent(objectCount): Promise<AgentCost> {
  const objects = objectsOf(objectCount);
  const folder = scratchFolder('bench-agent');
  const file = join(folder, 'agent.mjs');
  const { cert, key } = privateCa(folder);
  const [kube, hub] = await Promise.all([startKube({ objectCrds: OBJECT_CRDS }), startHub(), bundleAgent(file)]);
  const front = await startRelay(hub.url, { tls: { cert, key } });
  // Unlike FLEETCONF_CA this loads Node's own roots too, as a hub with a public certificate does.
  const trust = { NODE_EXTRA_CA_CERTS: join(folder, 'ca.crt') };
  const idler = `require('node:https').get('${front.url}/healthz', (reply) => reply.resume()); setInterval(() => {}, 1e6)`;
  const floor = launch(process.execPath, ['-e', idler], { env: trust });
  const running = [floor, front, hub, kube];
  try {
    await fillApiGroups(kube);
    await hub.api('PUT', CLUSTER, { release: '4.20' });
    const probes = `127.0.0.1:${await freePort()}`;
    const env = {
      FLEETCONF_URL: front.url,
      ...trust,
      FLEETCONF_TOKEN: (await hub.api('POST', `${CLUSTER}/tokens`)).token,
      FLEETCONF_CLUSTER: 'bench',
      FLEETCONF_HEALTH_ADDRESS: probes,
      KUBECONFIG: kube.kubeconfig,
    };
    const agent = launch(process.execPath, [file], { env });
    running.unshift(agent);
    await timeWrite(hub, 'first', objects);
    const times = [];
    for (let i = 0; i < WRITES; i++) times.push(await timeWrite(hub, `region${i}`, objects));
    times.sort((a, b) => a - b);
    await sleep(1000);
    return {
      objects: objectCount,
      objectKb: JSON.stringify(objects).length / 1024,
      ...(await measureIdle(agent.child.pid, `http://${probes}/readyz`)),
      floorRssAnonMb: rssAnonMb(floor.child.pid),
      writeToAppliedMs: { median: times[WRITES >> 1], max: times.at(-1) },
    };
  } finally {
    for (const one of running) await one.stop();
  }
}
