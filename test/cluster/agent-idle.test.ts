import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { RECEIPT_HEADER } from '../../src/contract/protocol.ts';
import { DEGRADED } from '../support/documents.ts';
import { bond, policy } from '../support/nmstate.ts';
import { describeWith } from '../support/suite.ts';
import { at, settings } from './agent/manifests.ts';
import { playNmstate } from './agent/nmstate.ts';
import { azureDocument, NETWORK } from './agent/objects.ts';
import { operatorsOf } from './agent/operators.ts';
import { enrolWith } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

describeWith(['kubernetes', 'networkCrds'], 'an idle agent', () => {
  const world = useWorld({}, { networks: true });
  const { installNetwork, machineConfig } = operatorsOf(world);
  const reports = () => world.toHub.writes().filter(({ url }) => url.endsWith('/status'));
  const health = async () => (await world.status()).health;
  const overwrite = () => world.api('PUT', '/status', { appliedRevision: 1, conditions: DEGRADED, observed: {} });
  const readsNetwork = ({ method, url }) => method === 'GET' && url === NETWORK.path;
  let edits = 0;

  /** A change that no report shows. */
  async function provokePass() {
    world.toKube.forget();
    await world.edit(NETWORK, { metadata: { annotations: { touched: String(edits++) } } });
    await expect.poll(() => world.toKube.requests.some(readsNetwork)).toBe(true);
    await sleep(1000);
  }

  async function start(document = {}) {
    await installNetwork();
    await machineConfig('rendered-a', 3);
    const env = await enrolWith(world, document, { grant: ['NodeNetworkConfigurationPolicy'] });
    world.start(env);
    await expect.poll(world.status).toMatchObject({ appliedRevision: 1, health: 'healthy' });
    await sleep(3000);
    await provokePass();
  }

  /** Waits out a held poll that began before the last report. */
  async function showsReceipt() {
    const lastPoll = () => world.toHub.requests.findLast(({ url }) => url.includes('/bundle'));
    await expect.poll(() => lastPoll().headers[RECEIPT_HEADER], { timeout: 70_000 }).toBeDefined();
  }

  it('finds the same at each pass, and sends nothing', async () => {
    await playNmstate(world);
    await start({ ...azureDocument(), objects: [settings(), policy('10-bond', [bond('bond1', ['ens1', 'ens2'])])] });
    await world.edit(at(settings()), { data: { added: 'by hand' } });
    await expect.poll(() => reports().at(-1).body).toContain('by hand');
    const { observed } = JSON.parse(reports().at(-1).body);
    expect(Object.keys(observed)).toEqual(expect.arrayContaining(['hosts', 'pools', 'network', 'schemaDigest']));
    world.toHub.forget();
    for (let i = 0; i < 6; i++) await provokePass();
    expect(world.toHub.writes()).toEqual([]);
  });

  it('reports whole when the hub has another report, but not while its passes hang', async () => {
    await start();
    await showsReceipt();
    world.toHub.forget();
    let resume;
    const resumed = new Promise((resolve) => {
      resume = resolve;
    });
    world.toKube.fault = (request) => (readsNetwork(request) ? resumed : undefined);
    world.toKube.forget();
    await overwrite();
    await expect.poll(() => world.toKube.requests.some(readsNetwork)).toBe(true);
    await sleep(3000);
    expect([reports(), await health()]).toEqual([[], 'degraded']);
    resume();
    await expect.poll(health).toBe('healthy');
    await provokePass();
    expect(reports().map(({ body }) => 'observed' in JSON.parse(body))).toEqual([true]);
  }, 180_000);

  it('sends all that it observes with its news, if the hub has lost the report before', async () => {
    await start();
    world.toHub.fault = ({ url }) => url.includes('/bundle') && new Promise(() => {});
    world.toHub.forget();
    await overwrite();
    await machineConfig('rendered-b', 1);
    await expect.poll(() => reports().some(({ status }) => status === 204)).toBe(true);
    const [refused, whole] = reports();
    expect([refused.status, whole.status, JSON.parse(whole.body).observed.network]).toEqual([
      409,
      204,
      expect.anything(),
    ]);
  });
});
