import { execFile } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { USUALLY_MANAGED } from '../../scripts/agent-manifest.ts';
import { chartFiles } from '../../scripts/charts.ts';
import { emptyObject, KINDS } from '../../src/domain/cluster/refs.ts';
import { agentManifest } from '../../src/domain/install/manifest.ts';
import { manifestOptionsSchema } from '../../src/domain/install/options.ts';
import { OBJECT_KINDS } from '../../src/domain/kinds/objects/known/index.ts';
import { CLI, ROOT } from '../support/hub.ts';
import { found } from '../support/locate.ts';
import { scratchFolder } from '../support/process.ts';
import { describeWith } from '../support/suite.ts';
import { azureDocument, azureText, CREDENTIALS, RBAC, RENDERED } from './agent/objects.ts';
import { DEPLOYMENT, podEnvironment } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

const [AGENT, HUB] = ['agent', 'hub'].map((part) => `${ROOT}infra/charts/fleetconf-${part}`);
const image = 'registry.example.com/fleetconf:0.2.0';
const REQUIRED = { cluster: 'edge-1', hubUrl: 'https://hub.example.com', image };
const objectsIn = (text) => parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);

/** With a home of its own, so that it finds no cluster but the one that it is given. */
function helm(args, values?, KUBECONFIG = '/dev/null') {
  const env = { HOME: scratchFolder('helm'), KUBECONFIG };
  const running = promisify(execFile)(join(found.helm, 'helm'), [...args, ...(values ? ['-f', '-'] : [])], { env });
  running.child.stdin.end(values && JSON.stringify(values));
  return running;
}

async function render(chart, values, namespace = chart === HUB ? 'fleetconf-hub' : 'fleetconf') {
  return objectsIn((await helm(['template', 'test', chart, '-n', namespace], values)).stdout);
}

/** Without what means nothing to a cluster: the order of objects and variables, and the grouping of rules. */
function meaning(objects) {
  const grantsOf = ({ apiGroups, resources, resourceNames = ['*'], verbs }) =>
    resourceNames.flatMap((name) => verbs.map((verb) => `${verb} ${apiGroups}/${resources}/${name}`));
  const entries = structuredClone(objects).map((object) => {
    object.rules &&= [...new Set(object.rules.flatMap(grantsOf))].sort();
    object.spec?.template?.spec.containers[0].env.sort((a, b) => a.name.localeCompare(b.name));
    return [`${object.kind} ${object.metadata.namespace}`, object];
  });
  return Object.fromEntries(entries.filter(([, { kind }]) => !['Namespace', 'Secret'].includes(kind)));
}

test.each(Object.entries(chartFiles()))('%s is up to date (npm run generate)', (path, text) => {
  expect(readFileSync(ROOT + path, 'utf8')).toBe(text);
});

describeWith(['helm'], 'the charts', () => {
  const keys = generateKeyPairSync('ed25519');
  const privateKey = keys.privateKey.export({ type: 'pkcs8', format: 'der' }).toString('base64');
  const EVERY_OPTION = {
    image: `registry.example.com/fleetconf@sha256:${'a'.repeat(64)}`,
    imagePullPolicy: 'Never',
    imagePullSecret: 'pull',
    hostNetwork: true,
    apiServerUrl: 'https://[fd00::1]:6443',
    verifyKey: keys.publicKey.export({ type: 'spki', format: 'der' }).toString('base64'),
    hubUrl: 'http://hub.example.com',
    hubCa: '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n',
    httpsProxy: 'http://proxy.example.com:3128',
    noProxy: '$(HOME),{{ .Values }},no',
    allowHttp: true,
    clusterOperator: true,
    sourceConfigMap: 'other-config',
    grant: ['MachineConfig', 'externalsecrets.external-secrets.io'],
  };
  const manifest = (mode, options, refs = USUALLY_MANAGED, document = {}) =>
    agentManifest({
      ...REQUIRED,
      token: '',
      document: { mode, ...document },
      objects: refs.map(emptyObject),
      options: { image, ...options },
    });

  test.each([
    [AGENT, REQUIRED],
    [HUB, { image }],
  ])('pass the linter: %s', async (chart, values) => {
    expect((await helm(['lint', '--strict', '-n', 'fleetconf', chart], values)).stdout).toContain('0 chart(s) failed');
  });

  test('are tried with every option of enrolment', () => {
    expect(Object.keys(EVERY_OPTION).sort()).toEqual(Object.keys(manifestOptionsSchema.shape).sort());
  });

  test.each([
    ['observe', {}],
    ['enforce', {}],
    ['observe', EVERY_OPTION],
    ['enforce', EVERY_OPTION],
    ['enforce', { image: 'registry.example.com:5000/fleetconf', apiServerUrl: 'https://api.example.com' }],
    ['enforce', { image: 'fleetconf:latest', hostNetwork: false, allowHttp: false, clusterOperator: false }],
  ])('give the agent what enrolment does: %s, case %#', async (mode, options) => {
    expect(meaning(await render(AGENT, { ...REQUIRED, mode, ...options }))).toEqual(meaning(manifest(mode, options)));
  });

  test.each([
    [OBJECT_KINDS.map(({ kind }) => kind)],
    [OBJECT_KINDS.map(({ resource, group }) => [resource, group].filter(Boolean).join('.'))],
    [['ConfigMap']],
    [['dnses', 'APIServer.config.openshift.io']],
    [['services', 'dnses.config.openshift.io', 'bgppeers.metallb.io']],
  ])('grant kinds as enrolment does, case %#', async (grant) => {
    for (const mode of ['observe', 'enforce'])
      expect(meaning(await render(AGENT, { ...REQUIRED, mode, grant }))).toEqual(meaning(manifest(mode, { grant })));
  });

  test('let the agent write only what it manages', async () => {
    const none = { network: [], operatorNetwork: [], infrastructure: [], configMap: [] };
    const manages = { ...none, proxy: ['cluster'], machineSet: ['openshift-machine-api/a'] };
    const refs = [
      { kind: KINDS.proxy, name: 'cluster' },
      { kind: KINDS.machineSet, name: 'a', namespace: 'openshift-machine-api' },
    ];
    expect(meaning(await render(AGENT, { ...REQUIRED, mode: 'enforce', manages, trustedCA: 'corp' }))).toEqual(
      meaning(manifest('enforce', {}, refs, { proxy: { spec: { trustedCA: { name: 'corp' } } } })),
    );
  });

  test('give the hub what infra/hub.yaml does', async () => {
    const expected = objectsIn(readFileSync(`${ROOT}infra/hub.yaml`, 'utf8'));
    const { template } = expected.find(({ kind }) => kind === 'Deployment').spec;
    template.metadata.annotations = { 'checksum/settings': expect.any(String) };
    template.spec.containers[0].image = image;
    const byKind = (objects) => Object.fromEntries(objects.map((object) => [object.kind, object]));
    const { ConfigMap, ...rendered } = byKind(await render(HUB, { image }));
    expect(rendered).toEqual({ ...byKind(expected), Namespace: undefined });
    expect(ConfigMap.data).toEqual({});
  });

  test.each([
    [AGENT, { cluster: undefined }, /missing property 'cluster'|cluster is required/],
    [AGENT, { hostnetwork: true }, /hostnetwork/],
    [AGENT, { hostNetwork: true }, /needs apiServerUrl/],
    [AGENT, { hubUrl: 'http://127.0.0.1.example.com' }, /must be https/],
    [AGENT, { hubUrl: 'https://me:pw@hub.example.com' }, /no user name/],
    [AGENT, { httpsProxy: 'http://me:pw@proxy.example.com' }, /password in the Deployment/],
    [AGENT, { verifyKey: '' }, /verifyKey/],
    [AGENT, { verifyKey: privateKey }, /no private key/],
    [AGENT, { manages: { configMap: ['no-namespace'] } }, /manages.configMap/],
    [AGENT, { grant: ['PtpConfig'] }, /"PtpConfig" is no kind that fleetconf knows/],
    [AGENT, { grant: ['*'] }, /is no kind that fleetconf knows/],
    [HUB, { image: undefined }, /missing property 'image'|image is required/],
    [HUB, { settings: { DATABASE_URL: 'postgres://db' } }, /Keep it in the Secret/],
    [HUB, { settings: { HTTPS_PROXY: 'me:pw@proxy.example.com:3128' } }, /password in a ConfigMap/],
    [HUB, { container: { env: [] } }, /Use settings/],
  ])('refuse bad values, case %#', async (chart, values, message) => {
    await expect(render(chart, { ...(chart === HUB ? { image } : REQUIRED), ...values })).rejects.toThrow(message);
  });

  test("refuse another namespace than the agent's", async () => {
    await expect(render(AGENT, REQUIRED, 'default')).rejects.toThrow('Pass --namespace fleetconf');
  });
});

describeWith(['helm', 'kubernetes', 'crds'], 'Helm on a real API server', () => {
  const world = useWorld();
  const run = (args, values?) => helm(args, values, world.kube.kubeconfig);

  test('installs an agent that enrols, upgrades it to enforce, and takes it away', async () => {
    await world.put(azureDocument());
    const values = { image, cluster: world.name, hubUrl: world.toHub.url };
    await run(['install', 'agent', AGENT, '-n', 'fleetconf', '--create-namespace'], values);
    const [giveToken] = /^fleetconf enroll edge-1.*\n.*/m.exec(readFileSync(`${ROOT}docs/install.md`, 'utf8'));
    const commands = `fleetconf() { "${process.execPath}" "${CLI}" "$@"; }; oc() { "${found.kubernetes}/kubectl" "$@"; }`;
    await promisify(execFile)('bash', ['-c', `${commands}; ${giveToken.replace('edge-1', world.name)}`], {
      env: {
        ...{ PATH: process.env.PATH, HOME: world.folder, KUBECONFIG: world.kube.kubeconfig },
        ...{ FLEETCONF_URL: world.hub.url, FLEETCONF_TOKEN: world.hub.token },
      },
    });

    const observing = await podEnvironment(world);
    await expect
      .poll(async () => (await world.once(observing)) && (await world.condition('Degraded')).reason)
      .toBe('MissingPermission');
    expect(world.written()).toEqual([]);

    await run(['upgrade', 'agent', AGENT, '-n', 'fleetconf'], { ...values, mode: 'enforce' });
    const enforcing = await podEnvironment(world);
    await expect.poll(async () => (await world.once(enforcing)).code).toBe(0);
    expect((await world.get(RENDERED)).data['cloud.conf']).toBe(azureText('westeurope'));
    expect(await world.condition('Degraded')).toMatchObject({ status: 'False' });

    await run(['uninstall', 'agent', '-n', 'fleetconf']);
    expect(await world.get(DEPLOYMENT)).toBeUndefined();
    for (const resource of ['clusterroles', 'clusterrolebindings', 'roles', 'rolebindings']) {
      const path = `${RBAC}/${resource}?fieldSelector=metadata.name=fleetconf-agent`;
      expect((await world.get({ path })).items).toEqual([]);
    }
    // The cluster keeps its config, and a later install finds the credential.
    expect(await world.get(RENDERED)).toBeDefined();
    expect((await world.get(CREDENTIALS)).data).toHaveProperty('credentials');
  });

  test('installs a hub under the restricted profile, upgrades it, and takes it away', async () => {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await world.kube.request('POST', '/api/v1/namespaces', { metadata: { name: 'hub', labels } });
    await world.kube.request('POST', '/api/v1/namespaces/hub/serviceaccounts', { metadata: { name: 'default' } });
    const get = (group, resource) => world.get({ path: `${group}/namespaces/hub/${resource}/fleetconf-hub` });
    const deployment = async () => (await get('/apis/apps/v1', 'deployments'))?.spec;

    await run(['install', 'hub', HUB, '-n', 'hub'], { image });
    const before = await deployment();
    expect(before.replicas).toBe(2);

    const settings = { FLEETCONF_RATE_LIMIT: 1_000_000, NODE_OPTIONS: '--max-old-space-size=1024' };
    await run(['upgrade', 'hub', HUB, '-n', 'hub'], {
      ...{ image: `${image}-1`, replicas: 3, settings, secret: 'mine', secretSettings: ['FLEETCONF_SIGNING_KEY'] },
      pod: { nodeSelector: { role: 'infra' } },
      container: { resources: { limits: { memory: '2Gi' } } },
    });
    const { replicas, template } = await deployment();
    expect(replicas).toBe(3);
    expect(template.metadata.annotations).not.toEqual(before.template.metadata.annotations);
    expect(template.spec).toMatchObject({
      nodeSelector: { role: 'infra' },
      containers: [{ image: `${image}-1`, resources: { requests: { cpu: '250m' }, limits: { memory: '2Gi' } } }],
    });
    expect(template.spec.containers[0].env.map(({ valueFrom }) => valueFrom?.secretKeyRef)).toEqual(
      ['DATABASE_URL', 'FLEETCONF_ADMIN_TOKEN', 'FLEETCONF_SIGNING_KEY'].map((key) => ({ name: 'mine', key })),
    );
    expect((await get('/api/v1', 'configmaps')).data).toEqual({ ...settings, FLEETCONF_RATE_LIMIT: '1000000' });
    const pod = { metadata: { name: 'hub' }, spec: template.spec };
    expect((await world.kube.request('POST', '/api/v1/namespaces/hub/pods?dryRun=All', pod)).status).toBe(201);

    await run(['uninstall', 'hub', '-n', 'hub']);
    const left = await world.kube.kubectl(['get', '-n', 'hub', '-o', 'name', 'deploy,svc,pdb,cm,secret']);
    expect(left.stdout).toBe('');
  });

  test("renders a Route, whose host becomes the hub's public URL", async () => {
    const objects = meaning(await render(HUB, { image, route: { host: 'hub.example.com' } }));
    expect(objects['Route fleetconf-hub'].spec).toMatchObject({
      host: 'hub.example.com',
      to: { name: 'fleetconf-hub' },
    });
    expect(objects['ConfigMap fleetconf-hub'].data).toEqual({ FLEETCONF_PUBLIC_URL: 'https://hub.example.com' });
  });
});
