import { readFileSync } from 'node:fs';
import { brotliCompressSync, brotliDecompressSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { describeWith } from '../support/suite.ts';
import {
  azureDocument,
  azureInfrastructure,
  azureText,
  clusterOperator,
  INFRASTRUCTURE,
  KUBE_CLOUD_CONFIG,
  NETWORK,
  network,
  OPERATOR_NETWORK,
  ovn,
  SOURCE,
  secret,
} from './agent/objects.ts';
import { operatorsOf } from './agent/operators.ts';
import { enrol, podEnvironment } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

const PATIENT = { FLEETCONF_SETTLE_SECONDS: '3600' };
const IMPATIENT = { FLEETCONF_SETTLE_SECONDS: '1' };

describeWith(['kubernetes', 'crds'], "the agent beside OpenShift's operators", () => {
  const world = useWorld();
  const { networkOperator, installNetwork, machineConfig } = operatorsOf(world);
  const operatorSpec = async () => (await world.get(OPERATOR_NETWORK)).spec;
  const settings = async () => (await operatorSpec()).defaultNetwork.ovnKubernetesConfig;
  const withOvn = (config, more = {}) => ({ network: network(), operatorNetwork: ovn(config, more) });
  const shows = (status) => expect.poll(world.status).toMatchObject(status);
  const hour = (offset) => `${String((new Date().getUTCHours() + 24 + offset) % 24).padStart(2, '0')}:00`;
  const window = (start, end) => ({ start: hour(start), end: hour(end), timeZone: 'UTC' });
  /** The agent's pass, and the network operator's answer to it. */
  async function round(env = {}) {
    await world.pass(env);
    await networkOperator();
  }

  it('follows the pools through a reboot under its own account, and the hub checks capacity by their count', async () => {
    await installNetwork({ mtu: 1354 });
    await machineConfig('rendered-a', 3);
    await world.put(withOvn({ ipsecConfig: { mode: 'Full' } }));
    world.start({ ...(await enrol(world)), ...PATIENT });
    await shows({ appliedRevision: 1, health: 'progressing', nodes: { total: 3, updated: 3, done: false } });

    await machineConfig('rendered-b', 1);
    await shows({ health: 'progressing', nodes: { total: 3, updated: 1, degraded: 0, done: false } });
    await machineConfig('rendered-b', 1, { paused: true });
    await world.reaches('Progressing', { status: 'True', reason: 'PoolPaused' });
    await machineConfig('rendered-b', 1, { failed: true });
    await shows({ health: 'degraded', nodes: { degraded: 1 } });
    await machineConfig('rendered-b', 3);
    await shows({ health: 'healthy', nodes: { updated: 3, done: true }, observed: { nodeCount: 3 } });
  });

  it('is Degraded where it may not list the pools, and claims nothing about the nodes', async () => {
    await machineConfig('rendered-a', 3);
    await world.put({});
    const message = 'machineconfigpools is forbidden: User "agent" cannot list resource "machineconfigpools"';
    world.toKube.fault = ({ url }) => url.includes('machineconfigpools') && { status: 403, body: { message } };
    expect((await world.once()).code).toBe(1);
    expect(await world.condition('Degraded')).toMatchObject({ status: 'True', reason: 'MissingPermission' });
    expect((await world.status()).nodes).toBeFalsy();
  });

  it('ends an MTU migration only once every pool is done, and in one write', async () => {
    await installNetwork();
    await machineConfig('rendered-a', 3);
    const migration = { mtu: { network: { from: 1400, to: 8900 }, machine: { to: 9000 } } };
    await world.put(withOvn({ mtu: 1400 }, { migration }));
    await round(PATIENT);
    await world.pass(PATIENT);
    await world.put(withOvn({ mtu: 8900 }));
    for (const progress of [
      ['rendered-a', 3],
      ['rendered-b', 0],
    ]) {
      await machineConfig(...progress);
      await world.pass(PATIENT);
      expect(await world.condition('Progressing')).toMatchObject({ reason: 'AwaitingNodes' });
      expect(await operatorSpec()).toMatchObject({ migration });
    }
    await machineConfig('rendered-b', 3);
    world.toKube.forget();
    await round(PATIENT);
    expect(world.written()).toEqual([OPERATOR_NETWORK.path]);
    expect(await operatorSpec()).not.toHaveProperty('migration');

    // The MTU from before has no plain way back.
    await world.put(withOvn({}));
    await world.pass();
    expect(await settings()).toMatchObject({ mtu: 8900 });
  });

  it('settles a cloud config change that reboots nothing as soon as kube-cloud-config matches', async () => {
    await machineConfig('rendered-a', 3);
    for (const name of ['config-operator', 'cloud-controller-manager'])
      await world.install(clusterOperator(name), { spec: {} });
    const { infrastructure, cloudConfig } = azureDocument();
    await world.install(INFRASTRUCTURE, infrastructure);
    await world.install(SOURCE, cloudConfig);
    await world.put({ infrastructure, cloudConfig: { ...cloudConfig, renderTo: false } });
    await world.pass(PATIENT);
    await world.api('PATCH', '', { cloudConfig: { data: { extra: 'key' } } });
    await world.pass(PATIENT);
    expect(await world.condition('Progressing')).toMatchObject({ reason: 'AwaitingOperator' });
    await world.install(KUBE_CLOUD_CONFIG, { data: { 'cloud.conf': azureText('westeurope'), extra: 'key' } });
    await world.pass(PATIENT);
    expect(await world.status()).toMatchObject({ appliedRevision: 2, health: 'healthy' });
  });

  it('reports ClusterUnreachable when it starts against 503, and the hub keeps the applied revision', async () => {
    await world.put({ network: network() });
    await world.pass(await enrol(world));
    const pod = await podEnvironment(world);
    world.toKube.fault = () => ({ status: 503, body: { message: 'unavailable' } });
    world.start({ ...pod, ...IMPATIENT });
    await world.reaches('Available', { status: 'False', reason: 'ClusterUnreachable' });
    expect(await world.status()).toMatchObject({ appliedRevision: 1, health: 'unavailable' });
    world.toKube.fault = () => undefined;
    await shows({ appliedRevision: 1, health: 'healthy' });
  });

  it('puts back what fields held before, in one change, although the operator co-owns them', async () => {
    const raw = (name) => ({ name, type: 'Raw', rawCNIConfig: '{}' });
    await installNetwork({ mtu: 1354, policyAuditConfig: { rateLimit: 77 }, ipsecConfig: { mode: 'External' } });
    await world.apply(OPERATOR_NETWORK, { spec: { additionalNetworks: [raw('theirs')] } }, 'admin');
    const before = await operatorSpec();
    await world.put(withOvn({}));
    await world.pass();
    for (const rateLimit of [100, 200]) {
      const ipsecConfig = { mode: 'Full', full: { encapsulation: 'Always' } };
      const config = {
        policyAuditConfig: { rateLimit },
        ipsecConfig,
        egressIPConfig: { reachabilityTotalTimeoutSeconds: 5 },
      };
      await world.put(withOvn(config, { additionalNetworks: [raw('ours')], useMultiNetworkPolicy: true }));
      await round();
    }
    const { generation } = (await world.get(OPERATOR_NETWORK)).metadata;
    // IPsec goes back to External, and not to its default, which would reboot the nodes.
    expect((await world.api('POST', '/rollback', { revision: 1 })).impact.effect).toBe('pods-restart');
    await world.pass();
    expect(await world.get(OPERATOR_NETWORK)).toMatchObject({ metadata: { generation: generation + 1 } });
    expect(await operatorSpec()).toEqual(before);
    expect(await world.status()).toMatchObject({ appliedRevision: 4, state: 'in-sync' });

    await world.edit(OPERATOR_NETWORK, ovn({ policyAuditConfig: { rateLimit: 55 } }));
    await world.put(withOvn({}, { logLevel: 'Debug' }));
    await world.pass();
    expect(await settings()).toMatchObject({ policyAuditConfig: { rateLimit: 55 }, ipsecConfig: { mode: 'External' } });
  });

  it('restores the parts that a rollback drops, and says that those dropped by an edit stay', async () => {
    await installNetwork({ policyAuditConfig: { rateLimit: 77 } });
    await world.install(INFRASTRUCTURE, azureInfrastructure());
    await world.install(SOURCE, { data: { config: azureText('eastus') } });
    const brought = { ...azureDocument(), ...withOvn({ policyAuditConfig: { rateLimit: 100 } }) };
    const held = async () => [(await settings()).policyAuditConfig.rateLimit, (await world.get(SOURCE)).data.config];
    await world.put({});
    await world.put(brought);
    await round();

    expect((await world.api('POST', '/rollback', { revision: 1 })).impact.reboot).toBe(true);
    // The agent never sees the rollback itself.
    await world.api('PATCH', '', { labels: { later: 'edit' } });
    await round();
    expect(await held()).toEqual([77, azureText('eastus')]);
    expect((await world.get(NETWORK)).spec).toEqual(network().spec);
    expect(await world.status()).toMatchObject({ appliedRevision: 4, state: 'in-sync' });

    await world.put(brought);
    await round();
    const { impact } = await world.put({});
    expect(impact.effect).toBe('none');
    expect(impact.reasons).toContainEqual(
      expect.objectContaining({ path: 'operatorNetwork', message: expect.stringContaining('stays') }),
    );
    await round();
    expect(await held()).toEqual([100, azureText('westeurope')]);
  });

  it.each(['rollout', 'profile'])('restores a part that a profile brought when the %s is rolled back', async (what) => {
    await installNetwork({ policyAuditConfig: { rateLimit: 77 } });
    const admin = async (method, path, body?) => (await world.hub.request(method, `/v1/${path}`, body)).body;
    const rateLimit = async () => (await settings()).policyAuditConfig.rateLimit;
    const selector = `undo=${what}`;
    await admin('PUT', `profiles/${what}`, { selector, config: {} });
    await world.put({ labels: { undo: what }, network: network() });
    world.start();
    await world.applied(1);
    const config = { operatorNetwork: ovn({ policyAuditConfig: { rateLimit: 100 } }) };
    const rollout = what === 'rollout' ? { waves: [{ selector: '' }], soakSeconds: 3600 } : undefined;
    const { status } = await admin('PUT', `profiles/${what}`, { selector, config, rollout });
    await expect.poll(rateLimit).toBe(100);
    await networkOperator();
    if (rollout) await admin('POST', `rollouts/${status.rollout.id}/abort?rollback=true`);
    else await admin('POST', `profiles/${what}/rollback`, { revision: 1 });
    await expect.poll(rateLimit).toBe(77);
  });

  it('opens a stored state without originals, and reports the fields that it cannot put back', async () => {
    await installNetwork();
    await world.put(withOvn({}, { logLevel: 'Debug' }));
    await world.pass();
    const [stored, key] = [secret('fleetconf', 'fleetconf-agent-state'), 'state.json.br'];
    const state = JSON.parse(brotliDecompressSync(Buffer.from((await world.get(stored)).data[key], 'base64')));
    const bytes = brotliCompressSync(JSON.stringify({ ...state, originals: undefined }));
    await world.edit(stored, { data: { [key]: bytes.toString('base64') } });
    await networkOperator();
    await world.put(withOvn({}));
    await world.pass();
    expect(await world.status()).toMatchObject({ appliedRevision: 2, health: 'healthy' });
    expect(await world.condition('Drifted')).toMatchObject({
      reason: 'FieldsKept',
      message: expect.stringMatching(/spec\.logLevel.*cluster-network-operator/),
    });
    await world.edit(OPERATOR_NETWORK, { spec: { logLevel: 'Normal' } });
    await world.pass();
    expect(await world.condition('Drifted')).toMatchObject({ status: 'False' });
  });

  it('undoes drift that reboots nodes only in the window, leaves a trace, and gives up a fight', async () => {
    await installNetwork();
    const document = withOvn({ ipsecConfig: { mode: 'Disabled' } });
    const handEdit = async () => {
      await world.edit(OPERATOR_NETWORK, ovn({ ipsecConfig: { mode: 'External' } }));
      await world.once(pod);
      return (await settings()).ipsecConfig.mode;
    };
    await world.put({ ...document, maintenanceWindow: window(3, 4) });
    const pod = await enrol(world);
    await world.pass(pod);
    expect(await handEdit()).toBe('External');
    expect(await world.condition('Drifted')).toMatchObject({
      reason: 'AwaitingMaintenanceWindow',
      message: expect.stringContaining('kubectl-edit'),
    });
    // Nor does a harmless revision undo it on the way.
    await world.api('PATCH', '', { labels: { harmless: 'edit' } });
    expect(await handEdit()).toBe('External');

    await world.put({ ...document, maintenanceWindow: window(-1, 2) });
    await world.pass(pod);
    // That pass made the first of the two repairs.
    expect([await handEdit(), await handEdit(), await handEdit()]).toEqual(['Disabled', 'External', 'External']);
    expect(await world.condition('Degraded')).toMatchObject({ status: 'True', reason: 'FieldsContested' });

    const events = (await world.get({ path: '/api/v1/namespaces/fleetconf/events' })).items;
    const traced = { reason: 'DriftUndone', message: expect.stringMatching(/kubectl-edit.*ipsecConfig\.mode/) };
    expect(events).toMatchObject([traced, traced]);
    const { items } = (await world.hub.request('GET', `/v1/audit?cluster=${world.name}`)).body;
    const audited = { detail: { managers: ['kubectl-edit'], paths: [expect.stringContaining('ipsecConfig.mode')] } };
    expect(items.filter(({ action }) => action === 'cluster.drift-undone')).toMatchObject([audited, audited]);
    const recorded = (await world.hub.api('GET', `/v1/disruptions?cluster=${world.name}`)).items;
    expect(recorded.filter(({ cause }) => cause === 'drift-repair')).toHaveLength(2);
  });

  it('does not narrow a pod range that was widened by hand, even before the operator has recorded it', async () => {
    await installNetwork();
    await world.put({ network: network() });
    await world.pass();
    const clusterNetwork = [{ cidr: '10.128.0.0/13', hostPrefix: 23 }];
    await world.edit(NETWORK, { spec: { clusterNetwork } });
    await world.pass();
    expect((await world.get(NETWORK)).spec).toMatchObject({ clusterNetwork });
    expect(await world.condition('Drifted')).toMatchObject({
      reason: 'UnsafeToUndo',
      message: expect.stringContaining('change-expand'),
    });
  });

  it('adopts no default, so that a profile reaches the cluster and a trimmed document changes nothing', async () => {
    const read = (name) => readFileSync(new URL(`files/adopt/${name}.yaml`, import.meta.url), 'utf8');
    const { kind: _, name: __, revision: ___, ...trimmed } = parse(read('trimmed'));
    await world.kube.kubectl(['create', '-f', '-'], read('live'));
    await world.apply(INFRASTRUCTURE, { status: trimmed.infrastructure.status }, 'installer', '/status');
    await world.put({ mode: 'observe', labels: trimmed.labels });
    await world.pass();
    const adopted = await world.api('POST', '/adopt');
    expect([adopted.network, adopted.operatorNetwork]).toEqual([network(), undefined]);
    await world.api('PATCH', '', { mode: 'enforce' });
    await world.pass();

    const { spec } = parseAllDocuments(read('live'))[1].toJS();
    const withDefaults = {
      ...trimmed,
      network: network(),
      operatorNetwork: { spec: { defaultNetwork: spec.defaultNetwork } },
    };
    for (const document of [withDefaults, { ...withDefaults, operatorNetwork: { spec: {} } }, trimmed]) {
      expect((await world.put(document)).impact.effect).toBe('none');
      await world.pass();
      expect(await world.status()).toMatchObject({ state: 'in-sync', health: 'healthy' });
    }
    expect(world.written()).toEqual([]);

    const profile = { selector: 'fleet=corp', config: withOvn({ policyAuditConfig: { rateLimit: 100 } }) };
    await world.hub.request('PUT', '/v1/profiles/audit', profile);
    await world.pass();
    expect(await settings()).toMatchObject({ policyAuditConfig: { rateLimit: 100 } });
  });
});
