import { startKube } from '../support/kube.ts';
import { networkOf } from './clusters.ts';
import { rateOf, rawRequest, timeToAnswer } from './load.ts';
import { clusterName, memoryMb, range, scattered } from './measures.ts';

const NETWORKS = '/apis/config.openshift.io/v1/networks';

/** kube-apiserver and etcd as the peers' hubs use them: one small object per cluster. */
export async function startBaseline(clusters, warmUp) {
  const kube = await startKube();
  const send = (numbers, requestOf, status, connections) =>
    timeToAnswer(kube.url, scattered(numbers).map(requestOf), status, connections);
  function secondsToCreate(numbers, connections?) {
    const head = { apiVersion: 'config.openshift.io/v1', kind: 'Network' };
    const objectOf = (i) => ({ ...head, metadata: { name: clusterName(i) }, ...networkOf(i) });
    return send(numbers, (i) => rawRequest('POST', NETWORKS, 'admin', { body: objectOf(i) }), 201, connections);
  }
  const at = (method, i, body?) => rawRequest(method, `${NETWORKS}/${clusterName(i)}`, 'admin', { body });
  await secondsToCreate(range(clusters, clusters + warmUp));
  const reads = scattered(range(0, clusters)).map((i) => at('GET', i));
  return {
    secondsToCreate,
    secondsToPatch: (numbers, patch, connections) => send(numbers, (i) => at('PATCH', i, patch), 200, connections),
    readRate: (seconds, connections?) => rateOf(kube.url, reads, seconds, connections),
    megabytes: () => kube.pids.reduce((sum, pid) => sum + memoryMb(pid, 'VmRSS'), 0),
    stop: kube.stop,
  };
}
