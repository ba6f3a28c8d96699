import { execFile } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { Agent, request as httpsRequest } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { found } from './locate.ts';
import { freePort, launch, scratchFolder } from './process.ts';

const NAMESPACES = [
  'openshift-config',
  'openshift-config-managed',
  'openshift-machine-api',
  'openshift-network-operator',
];

/** A real kube-apiserver with RBAC and OpenShift's CRDs, on loopback. The token `admin` may do anything. */
export async function startKube({ release = '4.20', featureSet = 'Default', serverFlags = [], objectCrds = [] } = {}) {
  const folder = scratchFolder('kube');
  const file = (name, content) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const [port, store, peer] = [await freePort(), await freePort(), await freePort()];
  const [storeUrl, peerUrl, url] = [
    `http://127.0.0.1:${store}`,
    `http://127.0.0.1:${peer}`,
    `https://127.0.0.1:${port}`,
  ];
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const signingKey = file('signing.key', privateKey.export({ type: 'pkcs1', format: 'pem' }));
  const caFile = join(folder, 'certs/apiserver.crt');

  const etcd = launch(join(found.kubernetes, 'etcd'), [
    `--data-dir=${folder}/etcd`,
    `--listen-client-urls=${storeUrl}`,
    `--advertise-client-urls=${storeUrl}`,
    `--listen-peer-urls=${peerUrl}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
    `--initial-cluster=default=${peerUrl}`,
  ]);
  const apiserver = launch(join(found.kubernetes, 'kube-apiserver'), [
    `--etcd-servers=${storeUrl}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    `--secure-port=${port}`,
    '--endpoint-reconciler-type=none',
    `--cert-dir=${folder}/certs`,
    `--token-auth-file=${file('tokens.csv', 'admin,admin,1,"system:masters"\n')}`,
    '--authorization-mode=RBAC',
    `--service-account-key-file=${signingKey}`,
    `--service-account-signing-key-file=${signingKey}`,
    '--service-account-issuer=https://kubernetes.default.svc',
    '--service-cluster-ip-range=10.0.0.0/24',
    ...serverFlags,
  ]);

  const agent = new Agent({ keepAlive: true });
  async function send(method, path, body?, { token = 'admin', contentType = 'application/json' } = {}) {
    const headers = { authorization: `Bearer ${token}`, 'content-type': contentType };
    const reply = await new Promise((resolve, reject) => {
      httpsRequest(url + path, { method, headers, agent, ca: readFileSync(caFile) }, resolve)
        .on('error', reject)
        .end(body === undefined ? undefined : JSON.stringify(body));
    });
    const content = await text(reply);
    const isJson = reply.headers['content-type']?.includes('json');
    return { status: reply.statusCode, headers: reply.headers, body: isJson ? JSON.parse(content) : content };
  }

  /** For a moment after a CRD changes, the server turns requests away from the storage that it is replacing. */
  async function request(...call) {
    for (let attempt = 1; ; attempt++) {
      const reply = await send(...call);
      if (reply.body.message !== 'apiserver is shutting down' || attempt === 100) return reply;
      await sleep(50);
    }
  }

  let kubeconfigs = 0;
  const kubeconfigFor = (token) =>
    file(
      `kubeconfig-${kubeconfigs++}`,
      JSON.stringify({
        apiVersion: 'v1',
        kind: 'Config',
        'current-context': 'test',
        contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
        clusters: [{ name: 'test', cluster: { server: url, 'certificate-authority': caFile } }],
        users: [{ name: 'test', user: { token } }],
      }),
    );
  const kubeconfig = kubeconfigFor('admin');

  function kubectl(args, input = '') {
    const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${folder}/cache`];
    const running = promisify(execFile)(join(found.kubernetes, 'kubectl'), [...flags, ...args]);
    running.child.stdin.end(input);
    return running;
  }

  await apiserver.ready(async () => (await request('GET', '/readyz')).status === 200);
  const crds = [
    join('crds', release, featureSet),
    'crds-common',
    'crds-more',
    ...objectCrds.map((name) => `object-crds/${name}.yaml`),
  ];
  await kubectl(['create', ...crds.flatMap((folder) => ['-f', join(found.crds, folder)])]);
  await kubectl(['wait', '--for=condition=Established', 'crd', '--all', '--timeout=120s']);
  for (const name of NAMESPACES) await request('POST', '/api/v1/namespaces', { metadata: { name } });

  async function stop() {
    agent.destroy();
    await Promise.all([apiserver.stop('SIGKILL'), etcd.stop('SIGKILL')]);
  }
  const pids = [apiserver.child.pid, etcd.child.pid];
  return { url, caFile, kubeconfig, kubeconfigFor, kubectl, request, pids, stop };
}
