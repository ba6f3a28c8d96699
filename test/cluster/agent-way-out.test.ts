import { expect, it } from 'vitest';
import { describeWith } from '../support/suite.ts';
import {
  azureDocument,
  azureText,
  clusterOperator,
  configMap,
  OPERATOR_NETWORK,
  ovn,
  RBAC,
  SOURCE,
} from './agent/objects.ts';
import { DEPLOYMENT, enrol } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

const SUSPEND = configMap('fleetconf', 'fleetconf-suspend');

describeWith(['kubernetes', 'crds'], 'the ways out', () => {
  const world = useWorld();
  const limited = (rateLimit) => ({ operatorNetwork: ovn({ policyAuditConfig: { rateLimit } }) });
  const rateLimit = async () =>
    (await world.get(OPERATOR_NETWORK)).spec.defaultNetwork.ovnKubernetesConfig.policyAuditConfig.rateLimit;
  const suspend = () =>
    world.kube.kubectl(['-n', 'fleetconf', 'create', 'configmap', 'fleetconf-suspend', '--from-literal=reason=INC-42']);
  const listed = async (query) => (await world.hub.api('GET', `/v1/clusters?${query}`)).items.map(({ name }) => name);
  const probes = () => world.toHub.requests.filter(({ url }) => url === '/healthz').length;
  const networkOperator = (status) =>
    world.install(clusterOperator('network'), {
      spec: {},
      status: { conditions: [{ type: 'Progressing', status, lastTransitionTime: new Date().toISOString() }] },
    });

  /** A profile with one wave, for the test's own cluster. */
  const putProfile = (config, rollout) =>
    world.hub.api('PUT', `/v1/profiles/${world.name}`, { selector: `own=${world.name}`, config, rollout });
  const waves = { waves: [{ selector: '' }], soakSeconds: 0 };
  const rolloutState = async () => (await world.hub.api('GET', `/v1/profiles/${world.name}`)).status.rollout.state;

  it('keeps a hand fix while suspended, shows why at the hub, and holds a rollout until it is lifted', async () => {
    await putProfile(limited(100));
    await world.put({ labels: { own: world.name } });
    const pod = await enrol(world);
    const agent = world.start(pod);
    await world.applied(1);

    await suspend();
    await world.edit(OPERATOR_NETWORK, limited(77).operatorNetwork);
    await world.reaches('Drifted', { status: 'True' });
    expect(await world.status()).toMatchObject({ suspended: { reason: 'INC-42' } });
    expect(await listed('suspended=true')).toEqual([world.name]);
    expect(await listed('suspended=false')).not.toContain(world.name);

    await putProfile(limited(200), waves);
    await agent.stop();
    await world.pass(pod);
    world.toHub.fault = () => 'cut';
    await world.once(pod);
    expect([await rateLimit(), await rolloutState()]).toEqual([77, 'running']);

    world.toHub.fault = () => undefined;
    world.start(pod);
    await world.remove(SUSPEND);
    await expect.poll(rolloutState).toBe('completed');
    expect([await rateLimit(), (await world.status()).suspended]).toEqual([200, null]);
  });

  it('writes nothing while it cannot tell whether it is suspended', async () => {
    await world.put(limited(100));
    const answer = (status, message) => {
      world.toKube.fault = ({ url }) => url.includes('fleetconf-suspend') && { status, body: { message } };
    };
    answer(500, 'etcd is away');
    expect((await world.once()).code).toBe(1);
    expect(world.written()).toEqual([]);
    answer(403, 'configmaps "fleetconf-suspend" is forbidden: User "agent" cannot get resource "configmaps"');
    expect((await world.once()).code).toBe(1);
    expect(world.written()).toEqual([]);
    expect(await world.condition('Degraded')).toMatchObject({ status: 'True', reason: 'MissingPermission' });
  });

  it('goes back exactly when cut off, across a restart, and then stays back and fails the rollout', async () => {
    await world.install(OPERATOR_NETWORK, limited(77).operatorNetwork);
    await networkOperator('True');
    await world.put({ labels: { own: world.name }, revertIfCutOff: { afterSeconds: 3 } });
    const first = world.start();
    await world.applied(1);
    await putProfile(limited(100), { ...waves, onFailure: 'pause' });
    await world.applied(2);
    world.toHub.fault = () => 'cut';
    await first.stop('SIGKILL');
    expect(await rateLimit()).toBe(100);

    const second = world.start();
    await expect.poll(rateLimit).toBe(77);
    await expect.poll(second.output).toContain('went back');
    await second.stop();
    world.toHub.fault = () => undefined;
    world.start();
    await world.reaches('Degraded', { status: 'True', reason: 'RevertedCutOff' });
    expect(await world.status()).toMatchObject({ appliedRevision: 1, attemptedRevision: 2 });
    await expect.poll(rolloutState).toBe('paused');
    expect(await rateLimit()).toBe(77);

    await world.put({ labels: { own: world.name }, revertIfCutOff: { afterSeconds: 60 } });
    await expect.poll(rateLimit).toBe(100);
    await world.reaches('Degraded', { status: 'False' });
  });

  it('goes back although that reboots the nodes and the window is closed', async () => {
    const hour = (offset) => new Date(Date.now() + offset * 3_600_000).toISOString().slice(11, 16);
    const from = (start) => ({ maintenanceWindow: { start: hour(start), end: hour(start + 2), timeZone: 'UTC' } });
    const source = async () => (await world.get(SOURCE)).data.config;
    const guarded = { ...azureDocument('eastus'), ...from(-1), revertIfCutOff: { afterSeconds: 1 } };
    for (const document of [azureDocument(), { ...azureDocument(), ...from(6) }, guarded]) {
      await world.put(document);
      await world.pass();
    }
    expect(await source()).toBe(azureText('eastus'));
    world.toHub.fault = () => 'cut';
    world.start();
    await expect.poll(source).toBe(azureText('westeurope'));
  });

  it('takes a 503 for an answer, and ends the watch once the cluster has settled', async () => {
    const guarded = (limit) => ({ ...limited(limit), revertIfCutOff: { afterSeconds: 1 } });
    await networkOperator('True');
    await world.put(guarded(100));
    const agent = world.start({ FLEETCONF_SETTLE_SECONDS: '1' });
    await world.applied(1);
    await world.put(guarded(200));
    await world.applied(2);
    world.toHub.fault = () => ({ status: 503 });
    world.toHub.forget();
    await expect.poll(probes).toBeGreaterThan(5);
    expect(await rateLimit()).toBe(200);

    world.toHub.fault = () => undefined;
    await networkOperator('False');
    await expect.poll(world.status).toMatchObject({ health: 'healthy', appliedRevision: 2 });
    await agent.stop();
    world.toHub.fault = () => 'cut';
    world.toHub.forget();
    await world.once();
    expect([probes(), await rateLimit()]).toEqual([0, 200]);
  });

  it('holds a guarded change back while the hub is out of reach', async () => {
    await world.put(limited(100));
    await world.pass();
    await world.put({ ...limited(200), revertIfCutOff: { afterSeconds: 600 } });
    world.toHub.fault = ({ url }) => url === '/healthz' && 'cut';
    await world.pass();
    expect(await world.condition('Progressing')).toMatchObject({ status: 'True', reason: 'AwaitingHub' });
    expect(await rateLimit()).toBe(100);
  });

  it("runs on the host's network in a pod that its namespace admits, dialling the API server directly", async () => {
    await world.put({});
    expect(await world.call('POST', '/agent-manifest', { hostNetwork: true })).toMatchObject({
      status: 422,
      body: { errors: [{ path: 'apiServerUrl' }] },
    });
    await world.put({ infrastructure: { status: { apiServerInternalURI: 'https://api-int.example.com:6443' } } });
    expect(await enrol(world, { hostNetwork: true, imagePullSecret: 'pull' })).toMatchObject({
      KUBERNETES_SERVICE_HOST: 'api-int.example.com',
      KUBERNETES_SERVICE_PORT: '6443',
    });
    const { spec } = (await world.get(DEPLOYMENT)).spec.template;
    const pods = '/api/v1/namespaces/fleetconf/pods?dryRun=All';
    await expect
      .poll(async () => (await world.kube.request('POST', pods, { metadata: { name: 'agent' }, spec })).body.spec)
      .toMatchObject({ hostNetwork: true, dnsPolicy: 'Default', priority: 2e9, imagePullSecrets: [{ name: 'pull' }] });
    expect((await world.get({ path: `${RBAC}/namespaces/fleetconf/roles/fleetconf-agent` })).rules).toContainEqual(
      expect.objectContaining({ resourceNames: ['hostnetwork-v2'], verbs: ['use'] }),
    );
  });
});
