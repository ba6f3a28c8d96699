import { afterAll, beforeAll, expect, test } from 'vitest';
import { conf } from '../fleet/clocked.ts';
import { compile } from '../support/compile.ts';
import { auditRate, auditRateIn, azure, HEALTHY } from '../support/documents.ts';
import { requester, startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { releasedSource } from '../support/released.ts';
import { describeWith } from '../support/suite.ts';

const WAVES = { waves: [{ selector: 'ring=0' }], soakSeconds: 0 };
const PROXY = { proxy: { spec: { httpProxy: 'http://proxy.example.com:3128' } } };
const GROUPS = ['chained', 'edited', 'outdated', 'returning'];
const NAMES = GROUPS.flatMap((group) => [`${group}-a`, `${group}-b`]);

describeWith(['postgres'], 'an upgrade from a running hub of release 0.2.0', () => {
  let [postgres, hub, served] = [];
  const bundle = (name) => hub.api('GET', `/v1/clusters/${name}/bundle`);
  const polls = () =>
    Promise.all(
      NAMES.map(async (name) => {
        const { headers, body } = await hub.request('GET', `/v1/clusters/${name}/bundle`);
        return [headers.get('etag'), body];
      }),
    );
  const rollout = async (group) => (await hub.api('GET', `/v1/rollouts?profile=${group}`)).items[0];
  const steer = async (group, verb) => hub.api('POST', `/v1/rollouts/${(await rollout(group)).id}/${verb}`);
  const rates = (group) => Promise.all(['a', 'b'].map(async (each) => auditRateIn(await bundle(`${group}-${each}`))));
  const report = async (name, features = []) => {
    const sent = {
      appliedRevision: (await bundle(name)).revision,
      conditions: HEALTHY,
      agent: { version: 'test', features },
    };
    await hub.api('PUT', `/v1/clusters/${name}/status`, sent);
  };
  const cluster = (name, more = {}) => ({
    ...{ kind: 'Cluster', name, ...azure(), ...more },
    labels: { group: name.split('-')[0], ring: name.endsWith('a') ? '0' : '1' },
  });
  const profile = (name, config, rollout?) => ({ kind: 'Profile', name, selector: `group=${name}`, config, rollout });
  const apply = async (...documents) =>
    hub.api('POST', `/v1/plans/${(await hub.api('POST', '/v1/plans', { documents })).id}/apply`);

  beforeAll(async () => {
    postgres = await startPostgres();
    const DATABASE_URL = await postgres.createDatabase();
    const old = await startHub({ DATABASE_URL }, { nodeArguments: [await compile(await releasedSource('0.2.0'))] });
    // Its replies lack the newer fields, so they are not checked against today's contract.
    const request = requester(old.url, old.token);
    hub = { request, api: async (...call) => (await request(...call)).body };
    await apply(...NAMES.map((name) => cluster(name)), ...GROUPS.map((group) => profile(group, auditRate(1))));
    for (const name of NAMES) await report(name);

    for (const rate of [2, 3]) await apply(profile('chained', auditRate(rate), rate === 2 ? {} : WAVES));
    await apply(cluster('edited-b', conf('edited')), profile('edited', auditRate(2), WAVES));
    await apply(profile('outdated', { ...auditRate(2), ...PROXY }, WAVES));
    await steer('outdated', 'pause');
    await apply(profile('returning', auditRate(2), WAVES));
    await hub.api('PUT', '/v1/clusters/returning-a/hold', { reason: 'Incident' });
    await steer('returning', 'abort?rollback=true');
    served = await polls();
    await old.stop();
    hub = await startHub({ DATABASE_URL });
  });
  afterAll(() => hub?.stop?.().then(() => postgres.stop()));

  test('changes no served bundle, and no document', async () => {
    await expect.poll(async () => (await rollout('returning')).waitingFor).toContain('Incident');
    expect(await polls()).toEqual(served);
    expect(await hub.api('PUT', '/v1/clusters/edited-b', cluster('edited-b', conf('edited')))).toMatchObject({
      changed: false,
    });
  });

  test('rolls a rollout back along with the one that it superseded', async () => {
    expect(await rates('chained')).toEqual([3, 2]);
    await steer('chained', 'abort?rollback=true&allAtOnce=true');
    await expect.poll(() => rates('chained')).toEqual([1, 1]);
  });

  test('brings an edit that waited for its wave with that wave', async () => {
    expect((await bundle('edited-b')).cloudConf).not.toContain('edited');
    await report('edited-a');
    await expect.poll(() => rates('edited')).toEqual([2, 2]);
    expect((await bundle('edited-b')).cloudConf).toContain('edited');
    await report('edited-b');
    await expect.poll(() => rollout('edited')).toMatchObject({ state: 'completed' });
  });

  test('makes a move that was never served pending, so that its pause holds it', async () => {
    await report('outdated-a', ['write:proxies.config.openshift.io/cluster']);
    const { items } = await hub.api('GET', `/v1/rollouts/${(await rollout('outdated')).id}/clusters`);
    expect([items.map(({ state }) => state), await rates('outdated')]).toEqual([
      ['pending', 'pending'],
      [1, 1],
    ]);
    await steer('outdated', 'resume');
    await expect.poll(() => rates('outdated')).toEqual([2, 1]);
  });

  test('keeps a hold, and the rollback that waits for it', async () => {
    await hub.api('DELETE', '/v1/clusters/returning-a/hold');
    await expect.poll(() => rates('returning')).toEqual([1, 1]);
    await report('returning-a');
    await expect.poll(() => rollout('returning')).toMatchObject({ state: 'rolled-back' });
  });
});
