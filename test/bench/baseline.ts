import { network } from '../support/documents.ts';
import { startKube } from '../support/kube.ts';
import { rateOf, rawRequest, timeToCreate } from './load.ts';
import { clusterName, median, memoryMb, range, scattered } from './measures.ts';

const NETWORKS = '/apis/config.openshift.io/v1/networks';

/** kube-apiserver and etcd as the peers' hubs use them: one small object per cluster. */
export async function benchBaseline(clusters) {
  const kube = await startKube();
  const names = scattered(range(0, clusters).map(clusterName));
  const objectOf = (name) => ({
    apiVersion: 'config.openshift.io/v1',
    kind: 'Network',
    metadata: { name },
    ...network(),
  });
  try {
    const creates = names.map((name) => rawRequest('POST', NETWORKS, 'admin', { body: objectOf(name) }));
    const createSeconds = await timeToCreate(kube.url, creates);
    const reads = names.map((name) => rawRequest('GET', `${NETWORKS}/${name}`, 'admin'));
    const rates = [];
    for (const _ of range(0, 3)) rates.push(await rateOf(kube.url, reads, 5));
    const megabytes = kube.pids.reduce((sum, pid) => sum + memoryMb(pid, 'VmRSS'), 0);
    return { createSeconds, creates: clusters / createSeconds, reads: median(rates), megabytes };
  } finally {
    await kube.stop();
  }
}
