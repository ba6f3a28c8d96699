import { readdirSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CLEAN_ENV, CLI, requester } from '../support/hub.ts';
import { freePort, launch, scratchFolder } from '../support/process.ts';

const [home, temporary] = [scratchFolder('home'), scratchFolder('tmp')];
const demoFolders = () => readdirSync(temporary).filter((name) => name.startsWith('fleetconf-demo-'));
let demo, url, get;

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
  get = async (path) => (await requester(url, token)('GET', path)).body;
});
afterAll(() => demo?.stop());

test('prints where it is, and says everywhere that it is simulated', async () => {
  expect(demo.output()).toContain(`${url}/ui`);
  const { items } = await get('/v1/clusters');
  expect(demo.output()).toContain(`${items.length} simulated clusters`);
  for (const { labels, status } of items) {
    expect(labels.simulated).toBe('true');
    if (status.state !== 'silent')
      expect(status.conditions.map(({ reason }) => reason)).toEqual(Array(4).fill('Simulated'));
  }
});

test('has a mixed fleet', async () => {
  const { byPlatform, byRelease } = await get('/v1/fleet');
  expect([Object.keys(byPlatform).length, Object.keys(byRelease).length]).toEqual([6, 4]);
  expect((await get('/v1/pools')).items.map(({ status }) => status.allocations)).toEqual([36, 4, 36]);
  expect((await get('/v1/clusters/cdn-edge')).status.capacity.families).toHaveLength(2);
  expect((await get('/v1/clusters/api-ap')).status.warnings).toHaveLength(1);
  const troubled = async () => (await get('/v1/clusters?selector=env=dev')).items.map(({ status }) => status.state);
  await expect
    .poll(troubled, { timeout: 90_000 })
    .toEqual(['drifted', 'degraded', 'in-sync', 'silent', 'in-sync', 'pending']);
});

test('moves its rollout on from the canaries', async () => {
  const rollout = async () => (await get('/v1/rollouts?profile=policy-audit')).items[0];
  await expect.poll(async () => (await rollout()).waves[0].counts.passed, { timeout: 100_000 }).toBe(3);
  expect((await rollout()).state).toBe('running');
});

test('leaves nothing behind at Ctrl-C', async () => {
  expect(demoFolders()).toHaveLength(1);
  expect(await demo.stop('SIGINT')).toBe(0);
  expect([...demoFolders(), ...readdirSync(home)]).toEqual([]);
  expect(demo.output()).not.toMatch(/warn|error/i);
});
