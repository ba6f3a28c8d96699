import { randomBytes } from 'node:crypto';
import { expect, it } from 'vitest';
import { describeWith } from '../support/suite.ts';
import {
  APPLIED_RECORD,
  azureDocument,
  azureInfrastructure,
  azureText,
  CLUSTER_VERSION,
  FEATURE_GATE,
  INFRASTRUCTURE,
  KUBE_CLOUD_CONFIG,
  NETWORK,
  network,
  nutanixInfrastructure,
  OPERATOR_NETWORK,
  ovn,
  RANGES,
  RENDERED,
  SOURCE,
} from './agent/objects.ts';
import { useWorld } from './agent/world.ts';

describeWith(['kubernetes', 'crds'], 'the agent doing no harm', () => {
  const world = useWorld();
  const source = async () => (await world.get(SOURCE))?.data.config;
  const rewriteBundles = (rewrite) => {
    world.toHub.fault = ({ url }) => url.includes('/bundle') && { rewrite };
  };
  const record = (changes) => ({
    data: { applied: JSON.stringify({ ...RANGES, defaultNetwork: { type: 'OVNKubernetes' }, ...changes }) },
  });

  async function expectRefusal(reason, message) {
    world.toKube.forget();
    expect((await world.once()).code).toBe(1);
    expect(world.written()).toEqual([]);
    expect(await world.condition('Degraded')).toMatchObject({
      status: 'True',
      reason,
      message: expect.stringMatching(message),
    });
    expect(await world.condition('Available')).toMatchObject({ status: 'True' });
  }

  it("refuses a revision that is unsafe by the operator's record, although the live objects agree with it", async () => {
    await world.put(azureDocument());
    await world.install(NETWORK, network());
    await world.install(APPLIED_RECORD, record({ serviceNetwork: ['172.31.0.0/16'] }));
    await expectRefusal('UnsafeChange', /change-service/);
    expect(await world.status()).toMatchObject({ appliedRevision: 0, attemptedRevision: 1 });
  });

  it('refuses a revision that is unsafe by the live objects, where there is no record', async () => {
    await world.put(azureDocument());
    await world.install(NETWORK, network({ clusterNetwork: [{ cidr: '10.128.0.0/13', hostPrefix: 23 }] }));
    await expectRefusal('UnsafeChange', /change-expand/);
  });

  const aws = (region) => ({ status: { platformStatus: { type: 'AWS', aws: { region } } } });
  it.each([
    ['platform', azureInfrastructure(), aws('eu-west-1')],
    ['Azure cloud', azureInfrastructure(), azureInfrastructure('AzureChinaCloud')],
    ['AWS region', aws('us-east-1'), aws('eu-west-1')],
  ])('applies nothing to a cluster of another %s', async (fact, infrastructure, live) => {
    await world.put({ network: network(), infrastructure });
    await world.install(INFRASTRUCTURE, { spec: {}, ...live });
    await expectRefusal('InstallFactsMismatch', fact);
  });

  it('undoes an edit that the operator refuses, also while it refuses a newer revision', async () => {
    await world.put(azureDocument());
    await world.pass();
    await world.put(azureDocument('northeurope'));
    await world.install(APPLIED_RECORD, record({}));
    await world.install(INFRASTRUCTURE, { spec: {}, status: azureInfrastructure('AzureChinaCloud').status });
    await world.edit(NETWORK, { spec: { serviceNetwork: ['172.31.0.0/16'] } });

    expect((await world.once()).code).toBe(1);
    expect((await world.get(NETWORK)).spec).toEqual(network().spec);
    expect(await source()).toBe(azureText('westeurope'));
    expect(await world.status()).toMatchObject({ appliedRevision: 1, attemptedRevision: 2 });
  });

  it('writes nothing when the dry run of the last object fails', async () => {
    await world.put(azureDocument());
    await world.kube.request('POST', '/api/v1/namespaces', { metadata: { name: 'fleetconf' } });
    await world.install(RENDERED, { immutable: true, data: { 'cloud.conf': 'fixed' } });
    await expectRefusal('Rejected', /configmaps\/cloud-conf in fleetconf.*immutable/);
    expect((await world.status()).objects.map(({ state }) => state)).toEqual([...Array(4).fill('Skipped'), 'Failed']);
  });

  it("is Degraded at once by a field that the cluster's schema lacks", async () => {
    await world.put({ network: network() });
    rewriteBundles((bundle) => {
      bundle.objects[0].spec.fromTheFuture = true;
      return bundle;
    });
    await expectRefusal('Rejected', /fromTheFuture/);
  });

  it('reports what it observes, and the hub checks later writes against it', async () => {
    await world.put({});
    await world.install(NETWORK, network());
    await world.install(CLUSTER_VERSION, {
      spec: { clusterID: '7c6f0c8e-1111-4222-8333-944455556666' },
      status: {
        desired: { version: '4.20.3', image: '' },
        availableUpdates: [],
        observedGeneration: 1,
        versionHash: '',
      },
    });
    const gates = (version, name) => ({ version, enabled: [{ name }], disabled: [{ name: 'DualReplica' }] });
    await world.install(FEATURE_GATE, {
      spec: {},
      status: { featureGates: [gates('4.19.1', 'Old'), gates('4.20.3', 'New')] },
    });
    await world.pass();

    expect((await world.status()).observed).toEqual({
      release: '4.20.3',
      featureSet: 'Default',
      featureGates: { New: true, DualReplica: false },
      network: network(),
      pausedPools: [],
      mayPausePools: true,
      nodeInputs: [],
      schemaDigest: expect.stringMatching(/^[0-9a-f]{64}$/),
    });
    const refused = await world.call('PUT', '', { network: network({ serviceNetwork: ['172.31.0.0/16'] }) });
    expect(refused).toMatchObject({ status: 422, body: { errors: [{ rule: 'change-service' }] } });
  });

  it('reports the feature gates, and the hub refuses what they do not allow whatever the document claims', async () => {
    const infrastructure = nutanixInfrastructure('a');
    await world.install(INFRASTRUCTURE, infrastructure);
    await world.put({ featureSet: 'TechPreviewNoUpgrade', infrastructure });
    infrastructure.spec.platformSpec.nutanix.failureDomains[0].subnets.push({ type: 'Name', name: 'second' });
    const tryTwoSubnets = () => world.call('PATCH', '?dryRun=true', { infrastructure });
    expect((await tryTwoSubnets()).status).toBe(200);

    const featureGates = [{ version: '4.20.3', disabled: [{ name: 'NutanixMultiSubnets' }] }];
    await world.install(FEATURE_GATE, { spec: {}, status: { featureGates } });
    await world.pass();
    expect(await tryTwoSubnets()).toMatchObject({
      status: 422,
      body: { errors: [{ message: expect.stringContaining('NutanixMultiSubnets') }] },
    });
  });

  it("leaves someone else's MTU migration alone when the document has no operator part", async () => {
    const migration = { mtu: { network: { from: 1400, to: 8900 }, machine: { to: 9000 } } };
    const running = {
      ...RANGES,
      defaultNetwork: { type: 'OVNKubernetes', ovnKubernetesConfig: { mtu: 1400 } },
      migration,
    };
    await world.put({ network: network() });
    await world.install(OPERATOR_NETWORK, { spec: running });
    await world.install(APPLIED_RECORD, record(running));
    await world.pass();
    expect((await world.get(OPERATOR_NETWORK)).spec).toMatchObject(running);
  });

  it('reports a failure half-way per object, does not roll the written half back, and resumes', async () => {
    await world.put(azureDocument());
    await world.pass();
    await world.put({ ...azureDocument('northeurope'), operatorNetwork: ovn({ mtu: 1400 }, { logLevel: 'Debug' }) });
    world.toKube.fault = ({ method, url }) =>
      method === 'PATCH' &&
      url.startsWith(SOURCE.path) &&
      !url.includes('dryRun') && { status: 503, body: { message: 'busy' } };
    expect((await world.once()).code).toBe(1);
    const status = await world.status();
    expect(status).toMatchObject({ appliedRevision: 1, attemptedRevision: 2, health: 'progressing' });
    expect(status.objects.map(({ state }) => state)).toEqual([
      'Unchanged',
      'Applied',
      'Failed',
      'Unchanged',
      'Skipped',
    ]);

    world.toHub.fault = () => 'cut';
    await world.once();
    expect((await world.get(OPERATOR_NETWORK)).spec.logLevel).toBe('Debug');

    world.toHub.fault = world.toKube.fault = () => undefined;
    world.toKube.forget();
    await world.pass();
    expect(world.written()).toEqual([SOURCE.path, RENDERED.path]);
    expect(await world.status()).toMatchObject({ appliedRevision: 2, attemptedRevision: null, health: 'healthy' });
  });

  it('undoes harmless drift after a restart with the hub down, and the rest when it is back', async () => {
    await world.put(azureDocument());
    await world.pass();
    world.toHub.fault = () => 'cut';
    await world.edit(SOURCE, { data: { config: '{}', extra: 'key' } });
    await world.remove(RENDERED);
    world.start();
    await expect.poll(() => world.get(RENDERED)).toBeDefined();
    expect(await source()).toBe('{}');

    world.toHub.fault = () => undefined;
    await expect.poll(source).toBe(azureText('westeurope'));
    await expect.poll(async () => (await world.status()).observed.cloudConfig.data.extra).toBe('key');
  });

  it('applies a bundle that is too large to save', async () => {
    const big = (name) => ({
      ...azureDocument(),
      cloudConfig: { data: { config: '{}', [name]: randomBytes(700_000).toString('base64') } },
    });
    for (const name of ['first', 'second']) {
      await world.put(big(name));
      await world.pass();
    }
    expect(Object.keys((await world.get(SOURCE)).data)).toEqual(['config', 'second']);
    world.toKube.forget();
    await world.pass();
    expect(world.toKube.writes().map(({ url }) => url)).toEqual([]);
  });

  it.each([429, 503, 304])('leaves the hub alone for as long as a %i asks', async (status) => {
    await world.put({});
    const polls = () => world.toHub.requests.filter(({ url }) => url.includes('wait='));
    const following = () =>
      world.toHub.requests.filter(({ url, at }) => url.includes('/bundle') && at > polls()[0]?.at);
    world.toHub.fault = ({ url }) => url.includes('wait=') && { status, headers: { 'retry-after': '3' } };
    world.start();
    await expect.poll(() => following().length).toBeGreaterThan(0);
    expect(following()[0].at - polls()[0].at).toBeGreaterThanOrEqual(3000);
  });

  it('waits for the maintenance window before a revision that reboots nodes', async () => {
    await world.put(azureDocument());
    await world.pass();
    await world.put(azureDocument('northeurope'));
    const hour = (offset) => `${String((new Date().getUTCHours() + 24 + offset) % 24).padStart(2, '0')}:00`;
    const windowFrom = (start, end) =>
      rewriteBundles((bundle) => ({
        ...bundle,
        maintenanceWindow: { start: hour(start), end: hour(end), timeZone: 'UTC' },
      }));

    windowFrom(3, 4);
    await world.pass();
    expect(await source()).toBe(azureText('westeurope'));
    expect(await world.condition('Progressing')).toMatchObject({ status: 'True', reason: 'AwaitingMaintenanceWindow' });
    windowFrom(-1, 2);
    await world.pass();
    expect(await source()).toBe(azureText('northeurope'));
  });

  it('starts the history anew for a cluster that is registered again', async () => {
    await world.put(azureDocument());
    await world.put(azureDocument('northeurope'));
    await world.pass();
    await world.api('DELETE', '');
    expect((await world.once()).code).toBe(1);
    expect(await source()).toBe(azureText('northeurope'));

    world.token = undefined;
    await world.put(azureDocument('eastus'));
    await world.pass();
    expect(await source()).toBe(azureText('eastus'));
  });

  // Agents in the field depend on these two shapes. A change that breaks this test needs a new protocol version.
  it('is served and heard as protocol 1 has it', async () => {
    await world.put(azureDocument());
    const asAgent = (method, path, body?) =>
      world.hub.request(method, `/v1/clusters/${world.name}/${path}`, body, {
        token: world.token,
      });
    expect((await asAgent('GET', 'bundle?wait=50')).body).toMatchObject({
      protocol: 1,
      uid: expect.any(String),
      revision: 1,
      digest: expect.any(String),
      objects: [NETWORK, OPERATOR_NETWORK, SOURCE, INFRASTRUCTURE, RENDERED].map(({ head }) => head),
      parts: ['network', 'operatorNetwork', 'infrastructure', 'cloudConfig'],
      mode: 'enforce',
      release: '4.20',
      facts: { platform: 'Azure', azureCloud: 'AzurePublicCloud' },
      waive: [],
      cloudConf: azureText('westeurope'),
      rebootRevision: 1,
    });
    const conditions = [{ type: 'Available', status: 'True', reason: 'AsExpected', message: '' }];
    expect((await asAgent('PUT', 'status', { appliedRevision: 1, conditions })).status).toBe(204);
  });

  it('ignores the fields that a newer hub adds', async () => {
    await world.put(azureDocument());
    rewriteBundles((bundle) => ({ ...bundle, signature: 'new', facts: { ...bundle.facts, gcpProject: 'new' } }));
    await world.pass();
    expect(await source()).toBe(azureText('westeurope'));
  });

  const adding = (object) => (bundle) => ({ ...bundle, objects: [...bundle.objects, object] });

  it('never creates an object that the bundle has no handling for', async () => {
    await world.put({});
    rewriteBundles(adding({ apiVersion: 'v1', kind: 'Service', metadata: { name: 's', namespace: 'default' } }));
    await expectRefusal('ObjectMissing', /never creates/);
  });

  it.each([
    ['a newer protocol', (bundle) => ({ ...bundle, protocol: 3 }), /protocol 3.*newer agent/],
    ["an operator's output", adding(KUBE_CLOUD_CONFIG.head), /kube-cloud-config/],
  ])('keeps to its last revision when given %s', async (_, rewrite, message) => {
    await world.put(azureDocument());
    await world.pass();
    await world.put(azureDocument('northeurope'));
    rewriteBundles(rewrite);
    await expectRefusal('UnsupportedBundle', message);
    expect(await world.status()).toMatchObject({ appliedRevision: 1, attemptedRevision: 2 });
  });
});
