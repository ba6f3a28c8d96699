// Changes of a whole fleet in workerd, which enforces neither of Cloudflare's limits, so both are read from outside.

import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket } from 'undici';
import { inBatches } from '../../src/store/statements.ts';
import { auditRate } from '../support/documents.ts';
import { startHub, startWorker } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { createClusters, documentOf, reportAll, thirtyObjects } from './clusters.ts';
import { clusterName, range } from './measures.ts';

const FLEET = Number(process.env.BENCH_CLUSTERS ?? 10_000);
const SAMPLE_MS = 1000;

/** Of the workerd processes in wrangler's process group. */
function cpuSeconds(group) {
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  return pids.reduce((sum, pid) => {
    try {
      const [name, rest] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ');
      const fields = rest.split(' ').map(Number);
      return sum + (name.endsWith('workerd') && fields[2] === group ? (fields[11] + fields[12]) / 100 : 0);
    } catch {
      return sum;
    }
  }, 0);
}

/** The most that the isolate holds while `work` runs. Each sample collects the garbage first, as V8 does at its limit. */
async function peakMb({ inspectorPort }, work) {
  const socket = new WebSocket(`ws://127.0.0.1:${inspectorPort}/ws`, { headers: { origin: 'http://localhost' } });
  await once(socket, 'open');
  let id = 0;
  async function call(method) {
    socket.send(JSON.stringify({ id: ++id, method }));
    for (;;) {
      const reply = JSON.parse((await once(socket, 'message'))[0].data);
      if (reply.id === id) return reply.result;
    }
  }
  let [peak, isDone] = [0, false];
  async function sample() {
    for (; !isDone; await sleep(SAMPLE_MS)) {
      await call('HeapProfiler.collectGarbage');
      const { usedSize, backingStorageSize = 0 } = await call('Runtime.getHeapUsage');
      peak = Math.max(peak, usedSize + backingStorageSize);
    }
  }
  await Promise.all([sample(), work().finally(() => (isDone = true))]);
  socket.close();
  return peak / 2 ** 20;
}

export async function* benchIsolate(build) {
  const server = await startPostgres({ fsync: 'on' });
  const DATABASE_URL = await server.createDatabase();
  const profileOf = (edit, rollout?) => ({ selector: '', config: { objects: thirtyObjects(edit) }, rollout });
  const hub = await startHub({ DATABASE_URL }, build);
  await hub.api('PUT', '/v1/profiles/objects', profileOf(0));
  await createClusters(hub, range(0, FLEET));
  await reportAll(hub);
  await hub.stop();

  const worker = await startWorker({ DATABASE_URL });
  const waves = { waves: [{ selector: 'env=staging' }] };
  const put = async (edit, rollout?) =>
    (await worker.api('PUT', '/v1/profiles/objects', profileOf(edit, rollout))).clusters;
  async function planAndApply(request) {
    const { id } = await worker.api('POST', '/v1/plans', request);
    return (await worker.api('POST', `/v1/plans/${id}/apply`, {})).clusters;
  }
  /** As the CLI sends a repository in which every cluster's file was edited. */
  async function everyFile() {
    const parts = [];
    for (const numbers of inBatches(range(0, FLEET), 1000)) {
      const documents = numbers.map((i) => ({
        kind: 'Cluster',
        name: clusterName(i),
        ...documentOf(i),
        ...auditRate(50),
      }));
      parts.push((await worker.api('POST', '/v1/plan-parts', { documents })).id);
    }
    return planAndApply({ parts });
  }
  const changes = {
    'a profile, at once': () => put(1),
    'a profile, in waves': () => put(2, waves),
    'a profile, planned and applied': () =>
      planAndApply({ documents: [{ kind: 'Profile', name: 'objects', ...profileOf(3) }] }),
    'every file, planned and applied': everyFile,
  };
  try {
    for (const [change, run] of Object.entries(changes)) {
      const before = cpuSeconds(worker.pid);
      const megabytes = await peakMb(worker, async () => {
        const { length } = await run();
        if (length !== FLEET) throw new Error(`Only ${length} clusters changed`);
      });
      yield { change, clusters: FLEET, cpuSeconds: cpuSeconds(worker.pid) - before, megabytes };
    }
  } finally {
    await worker.stop();
    await server.stop();
  }
}
