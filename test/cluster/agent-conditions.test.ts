import { expect, it } from 'vitest';
import { freePort } from '../support/process.ts';
import { describeWith } from '../support/suite.ts';
import {
  APPLIED_RECORD,
  azureDocument,
  azureText,
  clusterOperator,
  KUBE_CLOUD_CONFIG,
  network,
  ovn,
  RANGES,
  SOURCE,
} from './agent/objects.ts';
import { operatorsOf } from './agent/operators.ts';
import { useWorld } from './agent/world.ts';

const OPERATORS = ['network', 'config-operator', 'cloud-controller-manager', 'machine-config'];
const PATIENT = { FLEETCONF_SETTLE_SECONDS: '3600' };
const IMPATIENT = { FLEETCONF_SETTLE_SECONDS: '1' };

describeWith(['kubernetes', 'crds'], "the agent's conditions", () => {
  const world = useWorld();
  const statuses = async () =>
    Object.fromEntries((await world.status()).conditions.map(({ type, status }) => [type, status]));
  const HEALTHY = { Available: 'True', Progressing: 'False', Degraded: 'False', Drifted: 'False' };

  let tick = 0;
  /** Plays an operator that has just set its conditions. */
  function operatorSays(name, changes = {}) {
    const lastTransitionTime = new Date(Date.UTC(2026, 0, 1, 0, tick++)).toISOString();
    const conditions = Object.entries({ Available: 'True', Progressing: 'False', Degraded: 'False', ...changes }).map(
      ([type, status]) => ({ type, status, reason: 'ItsReason', message: 'its message', lastTransitionTime }),
    );
    return world.install(clusterOperator(name), { spec: {}, status: { conditions } });
  }

  it('is Available, with the reason, when nothing is configured', async () => {
    await world.put({ infrastructure: { status: { platformStatus: { type: 'None' } } } });
    await world.pass();
    expect(await statuses()).toEqual(HEALTHY);
    expect(await world.condition('Available')).toMatchObject({ reason: 'NothingConfigured' });
  });

  it.each(OPERATORS)('folds in ClusterOperator %s', async (name) => {
    await world.put({});
    world.start();
    await world.applied(1);
    for (const [type, status] of [
      ['Degraded', 'True'],
      ['Progressing', 'True'],
      ['Available', 'False'],
    ]) {
      await operatorSays(name, { [type]: status });
      await expect.poll(statuses).toEqual({ ...HEALTHY, [type]: status });
      expect((await world.condition(type)).message).toMatch(new RegExp(`${name} .*ItsReason: its message`));
    }
  });

  it('does not take a healthy condition from before the write for settled, even after a restart', async () => {
    await Promise.all(OPERATORS.map((name) => operatorSays(name)));
    await world.put({ network: network() });
    await world.pass(PATIENT);
    world.start(PATIENT);
    await expect.poll(() => world.toHub.writes().filter(({ status }) => status === 204).length).toBeGreaterThan(1);
    expect(await world.status()).toMatchObject({ appliedRevision: 1, health: 'progressing' });
    expect(await world.condition('Progressing')).toMatchObject({ reason: 'AwaitingOperator' });

    await operatorSays('network', { Progressing: 'True' });
    await world.reaches('Progressing', { status: 'True', reason: 'OperatorProgressing' });
    await operatorSays('network');
    await expect.poll(statuses).toEqual(HEALTHY);
  });

  it('settles by itself when the operators show no reaction for long enough', async () => {
    await operatorSays('network');
    await world.put({ network: network() });
    world.start(IMPATIENT);
    await expect.poll(statuses).toEqual(HEALTHY);
  });

  it("is not settled until the network operator's record has the new ranges", async () => {
    const record = (ranges) => ({
      data: { applied: JSON.stringify({ ...ranges, defaultNetwork: { type: 'OVNKubernetes' } }) },
    });
    const clusterNetwork = [{ cidr: '10.128.0.0/13', hostPrefix: 23 }];
    await world.install(APPLIED_RECORD, record(RANGES));
    await world.put({ network: network({ clusterNetwork }) });
    world.start(PATIENT);
    await world.reaches('Progressing', { status: 'True', reason: 'NetworkNotRolledOut' });
    await world.install(APPLIED_RECORD, record({ ...RANGES, clusterNetwork }));
    await expect.poll(statuses).toEqual(HEALTHY);
  });

  it('is not settled while the machine-config operator updates nodes', async () => {
    await world.put({});
    await operatorsOf(world).machineConfig('rendered-b', 1);
    await world.pass();
    expect(await world.condition('Progressing')).toMatchObject({ status: 'True', reason: 'NodesUpdating' });
  });

  it('does not blame a new revision for a fault from before it, until the operator has had its say', async () => {
    await operatorSays('network', { Degraded: 'True' });
    await world.put({ network: network() });
    await world.pass(PATIENT);
    expect(await statuses()).toMatchObject({ Degraded: 'True' });
    await world.put({ network: network(), operatorNetwork: ovn({}, { logLevel: 'Debug' }) });
    await world.pass(PATIENT);
    expect(await statuses()).toMatchObject({ Degraded: 'Unknown', Progressing: 'True' });
    await operatorSays('network', { Degraded: 'True' });
    await world.pass(PATIENT);
    expect(await statuses()).toMatchObject({ Degraded: 'True', Progressing: 'False' });
  });

  it('compares kube-cloud-config with the render: Progressing at first, Degraded if it lasts', async () => {
    await world.install(KUBE_CLOUD_CONFIG, { data: { 'cloud.conf': azureText('eastus') } });
    await world.put(azureDocument());
    await world.pass(PATIENT);
    expect(await statuses()).toEqual({ ...HEALTHY, Progressing: 'True' });

    world.start(IMPATIENT);
    await world.reaches('Degraded', { status: 'True', reason: 'CloudConfMismatch' });
    await world.install(KUBE_CLOUD_CONFIG, { data: { 'cloud.conf': azureText('westeurope').trimEnd() } });
    await expect.poll(statuses).toEqual(HEALTHY);
  });

  it('rides out a passing fault without Degraded, and moves only the time of the status that changes', async () => {
    await world.put(azureDocument());
    world.start(PATIENT);
    await world.applied(1);
    const times = async () => (await world.status()).conditions.map(({ lastTransitionTime }) => lastTransitionTime);
    const [available, progressing, degraded] = await times();

    world.toKube.fault = ({ method }) => method === 'PATCH' && { status: 500, body: { message: 'etcd is busy' } };
    await world.put(azureDocument('northeurope'));
    await world.reaches('Progressing', { status: 'True', reason: 'Retrying' });
    world.toKube.fault = () => undefined;
    await world.applied(2);

    const after = await times();
    expect([after[0], after[2]]).toEqual([available, degraded]);
    expect(after[1] > progressing).toBe(true);
  });

  it('keeps the transition times through a restart', async () => {
    await world.put(azureDocument());
    await world.pass();
    const { conditions } = await world.status();
    await world.pass();
    expect((await world.status()).conditions).toEqual(conditions);
  });

  it('is unavailable once the API server has been out of reach for long, and recovers', async () => {
    await world.put(azureDocument());
    world.start(IMPATIENT);
    await world.applied(1);
    world.toKube.fault = () => 'cut';
    world.toKube.cutConnections();
    await world.reaches('Available', { status: 'False', reason: 'ClusterUnreachable' });
    expect(await world.status()).toMatchObject({ appliedRevision: 1, observed: { network: network() } });

    await world.edit(SOURCE, { data: { config: '{}' } });
    world.toKube.fault = () => undefined;
    await expect.poll(statuses).toEqual(HEALTHY);
    expect((await world.get(SOURCE)).data.config).toBe(azureText('westeurope'));
  });

  it('publishes a ClusterOperator only when asked, and never blocks an upgrade with it', async () => {
    const publish = { FLEETCONF_CLUSTER_OPERATOR: 'true' };
    await operatorSays('network', { Degraded: 'True', Upgradeable: 'False' });
    await world.put({});
    await world.pass();
    expect(await world.get(clusterOperator('fleetconf'))).toBeUndefined();

    await world.pass(publish);
    const { status } = await world.get(clusterOperator('fleetconf'));
    expect(Object.fromEntries(status.conditions.map((one) => [one.type, one.status]))).toEqual({
      ...HEALTHY,
      Degraded: 'True',
      Upgradeable: 'True',
    });
    expect(status.versions).toEqual([{ name: 'operator', version: 'revision-1' }]);
    world.toKube.forget();
    await world.pass(publish);
    expect(world.toKube.writes()).toEqual([]);
  });

  it('passes its probes with the hub down', async () => {
    await world.put({});
    world.toHub.fault = () => 'cut';
    const address = `127.0.0.1:${await freePort()}`;
    world.start({ FLEETCONF_HEALTH_ADDRESS: address });
    const probe = (path) => fetch(`http://${address}${path}`).then(({ status }) => status);
    await expect.poll(() => Promise.all(['/healthz', '/readyz', '/other'].map(probe))).toEqual([200, 200, 404]);
  });
});
