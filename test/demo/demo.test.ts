import { readdirSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CLEAN_ENV, CLI, requester } from '../support/hub.ts';
import { freePort, launch, scratchFolder } from '../support/process.ts';

const [home, temporary] = [scratchFolder('home'), scratchFolder('tmp')];
const demoFolders = () => readdirSync(temporary).filter((name) => name.startsWith('fleetconf-demo-'));
let demo, url, get, request;
const statusOf = (name) => get(`/v1/clusters/${name}/status`);
const poll = (read) => expect.poll(read, { timeout: 90_000 });

beforeAll(async () => {
  const PORT = String(await freePort());
  // The demo would fail to start if it used this database, where nothing listens.
  const ownHub = {
    DATABASE_URL: `postgres://nobody@127.0.0.1:${await freePort()}/none`,
    FLEETCONF_DATA_DIR: `${home}/data`,
  };
  demo = launch(process.execPath, [...CLI, 'demo'], {
    cwd: home,
    env: { ...CLEAN_ENV, ...ownHub, PORT, TMPDIR: temporary },
  });
  const [, token] = await demo.ready(() => /Token +(\S+).*Ctrl-C/s.exec(demo.output()));
  url = `http://127.0.0.1:${PORT}`;
  request = requester(url, token);
  get = async (path) => (await request('GET', path)).body;
});
afterAll(() => demo?.stop());

test('prints where it is, and says everywhere that it is simulated', async () => {
  expect(demo.output()).toContain(`${url}/ui`);
  const { items } = await get('/v1/clusters');
  expect(demo.output()).toContain(`${items.length} simulated clusters`);
  for (const { labels, status } of items) {
    expect(labels.simulated).toBe('true');
    const texts = status.conditions.map(({ reason, message }) => `${reason} ${message}`);
    if (status.state !== 'silent') expect(texts.length).toBeGreaterThanOrEqual(4);
    for (const text of texts) expect(text).toContain('Simulated');
  }
});

test('has a mixed fleet', async () => {
  const { byPlatform, byRelease } = await get('/v1/fleet');
  expect([Object.keys(byPlatform).length, Object.keys(byRelease).length]).toEqual([6, 4]);
  expect((await get('/v1/pools')).items.map(({ status }) => status.allocations)).toEqual([42, 4, 42]);
  expect((await get('/v1/clusters/cdn-edge')).status.capacity.families).toHaveLength(2);
  expect((await get('/v1/clusters/api-ap')).status.warnings).toHaveLength(1);
  const troubled = async () => (await get('/v1/clusters?selector=env=dev')).items.map(({ status }) => status.state);
  await poll(troubled).toEqual(['drifted', 'degraded', 'degraded', 'silent', 'in-sync', 'pending']);
});

test('has a plan to approve, a migration to confirm and a cluster that reverted itself', async () => {
  expect((await get('/v1/plans')).items).toMatchObject([{ state: 'pending', approvals: { required: 1, given: [] } }]);
  await poll(async () => (await statusOf('ml-ap')).procedure).toMatchObject({ step: 2, needsConfirmation: true });
  expect((await get('/v1/clusters/build-us/status')).advice[0].title).toBe('The cluster reverted itself');
  expect((await get('/v1/clusters/api-dev/status')).drift).toMatchObject([{ wanted: 'Normal', live: 'Debug' }]);
});

test('moves its rollout on from the canaries', async () => {
  const rollout = async () => (await get('/v1/rollouts?profile=policy-audit')).items[0];
  await expect.poll(async () => (await rollout()).waves[0].counts.passed, { timeout: 100_000 }).toBe(3);
  expect((await rollout()).state).toBe('running');
});

test('has a bare-metal site that reports its objects and hosts, of which one lacks jumbo frames', async () => {
  await poll(() => statusOf('vms-turin')).toMatchObject({ state: 'in-sync', appliedRevision: 2 });
  const { objects, warnings } = await statusOf('vms-turin');
  expect(objects.map(({ kind, state }) => `${kind} ${state}`)).toEqual(
    expect.arrayContaining(
      ['NodeNetworkConfigurationPolicy', 'NetworkAttachmentDefinition', 'IPAddressPool', 'L2Advertisement'].map(
        (kind) => `${kind} Unchanged`,
      ),
    ),
  );
  const hazards = (all) => all.filter(({ layer }) => layer === 'hazard');
  // Only the agent's report can tell the hub which worker it is.
  expect(hazards(warnings)).toMatchObject([
    { rule: 'hazard-host-mtu', message: expect.stringContaining('has 1500 on worker-2') },
  ]);
  expect(hazards((await statusOf('mes-osaka')).warnings)).toEqual([]);
});

test('drains one cluster for a mirror change, while others wait for their windows in two time zones', async () => {
  const [rollout] = (await get('/v1/rollouts?profile=mirrors')).items;
  expect(rollout).toMatchObject({ state: 'running', impact: { effect: 'nodes-drain', rebooting: 5 } });
  const events = async () => (await get('/v1/audit?cluster=vms-turin')).items;
  await poll(events).toContainEqual(
    expect.objectContaining({ detail: expect.objectContaining({ effect: 'nodes-drain', disruptedNodes: 6 }) }),
  );
  const waiting = await Promise.all(['mes-osaka', 'vms-osaka'].map(statusOf));
  expect(waiting).toMatchObject(Array(2).fill({ held: 'maintenance-window', disrupted: false }));
  const zones = await Promise.all(['mes-denver', 'mes-osaka'].map((name) => get(`/v1/clusters/${name}`)));
  expect(zones.map(({ maintenanceWindow }) => maintenanceWindow.timeZone)).toEqual(['America/Denver', 'Asia/Tokyo']);
});

test('has an upgrade that holds the mirror change back, and one that has ended', async () => {
  expect(await statusOf('mes-turin')).toMatchObject({ held: 'cluster-busy', disrupted: true, appliedRevision: 1 });
  await poll(() => statusOf('mes-denver')).toMatchObject({ held: 'maintenance-window', disrupted: false });
  const recordOf = async (name) => (await get(`/v1/disruptions?cluster=${name}`)).items;
  expect(await recordOf('mes-turin')).toMatchObject([{ cause: 'upgrade', endedAt: null }]);
  expect(
    (await get('/v1/disruptions')).items.filter(({ revision, cause }) => cause === 'revision' && revision === 1),
  ).toEqual([]);
  expect(await recordOf('mes-denver')).toContainEqual(
    expect.objectContaining({ cause: 'upgrade', endedAt: expect.any(String) }),
  );
});

test('has a freeze and changes that wait for a date in its calendar', async () => {
  const { freezes, waiting, from, to } = await get('/v1/calendar?selector=env=plant');
  expect(freezes).toMatchObject([{ reason: 'Stocktaking' }]);
  expect([from < freezes[0].from, freezes[0].to < to]).toEqual([true, true]);
  const dated = waiting.filter(({ earliest }) => earliest > from && earliest < to);
  expect(dated.flatMap(({ clusters }) => clusters.map(({ name }) => name)).sort()).toEqual([
    'mes-denver',
    'mes-osaka',
    'vms-osaka',
  ]);
});

test('follows a hold, and applies a new NMState policy once that has ended', async () => {
  const path = '/v1/clusters/vms-turin';
  const reason = async () => (await statusOf('vms-turin')).conditions.find(({ type }) => type === 'Available').reason;
  expect((await request('PUT', `${path}/hold`, { reason: 'Trying the demo' })).status).toBe(200);
  await poll(reason).toBe('Observing');

  const { revision, status, ...document } = await get(path);
  const vlan = { name: 'bond1.300', type: 'vlan', state: 'up', vlan: { 'base-iface': 'bond1', id: 300 } };
  const policy = {
    apiVersion: 'nmstate.io/v1',
    kind: 'NodeNetworkConfigurationPolicy',
    metadata: { name: 'storage' },
    spec: { nodeSelector: { 'node-role.kubernetes.io/worker': '' }, desiredState: { interfaces: [vlan] } },
  };
  expect((await request('PUT', path, { ...document, objects: [policy] })).status).toBe(200);
  expect(await statusOf('vms-turin')).toMatchObject({ held: 'emergency-hold', appliedRevision: revision });

  expect((await request('DELETE', `${path}/hold`)).status).toBe(200);
  await poll(() => statusOf('vms-turin')).toMatchObject({ state: 'in-sync', appliedRevision: revision + 1 });
  await poll(() => statusOf('vms-turin')).toMatchObject({ disrupted: false, nodes: { disrupted: 6, done: true } });
  expect((await statusOf('vms-turin')).objects).toContainEqual(
    expect.objectContaining({ name: 'storage', state: 'Unchanged' }),
  );
});

test('leaves nothing behind at Ctrl-C', async () => {
  expect(demoFolders()).toHaveLength(1);
  expect(await demo.stop('SIGINT')).toBe(0);
  expect([...demoFolders(), ...readdirSync(home)]).toEqual([]);
  expect(demo.output()).not.toMatch(/warn|error/i);
});
