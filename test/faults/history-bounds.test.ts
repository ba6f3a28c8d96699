import { afterAll, beforeAll, expect, test } from 'vitest';
import { plainCluster, report, withRateLimit } from '../runtime/support/fleet.ts';
import { startHub } from '../support/hub.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';

describeWith(['postgres'], 'the bounds on history', () => {
  let postgres;
  let hub;
  let changes = 0;

  beforeAll(async () => {
    postgres = await startPostgres();
    const bounds = { FLEETCONF_KEEP_REVISIONS: '2', FLEETCONF_KEEP_AUDIT_DAYS: '1' };
    hub = await startHub({ DATABASE_URL: await postgres.createDatabase(), ...bounds });
  });
  afterAll(() => Promise.all([hub?.stop(), postgres?.stop()]));

  const revisionsAt = async (path) => (await hub.api('GET', path)).items.map(({ revision }) => revision);
  const kept = (name) => revisionsAt(`/v1/clusters/${name}/revisions`);
  async function change(name, times) {
    for (let i = 0; i < times; i++) await hub.api('PATCH', `/v1/clusters/${name}`, withRateLimit(++changes));
  }
  async function create(name) {
    await hub.api('PUT', `/v1/clusters/${name}`, plainCluster({ name }));
  }

  test('keep the newest revisions and the applied one, until another is applied', async () => {
    await create('applied');
    await change('applied', 1);
    await hub.api('PUT', '/v1/clusters/applied/status', report(2));
    await change('applied', 4);
    expect(await kept('applied')).toEqual([6, 5, 2]);
    await hub.api('PUT', '/v1/clusters/applied/status', report(5));
    await change('applied', 2);
    expect(await kept('applied')).toEqual([8, 7, 5]);
  });

  test('keep the revision that a paused cluster is served', async () => {
    await create('paused');
    await hub.api('PATCH', '/v1/clusters/paused', { paused: true });
    const bundle = await hub.api('GET', '/v1/clusters/paused/bundle');
    await change('paused', 4);
    expect(await kept('paused')).toEqual([6, 5, bundle.revision]);
    expect(await hub.api('GET', '/v1/clusters/paused/bundle')).toEqual(bundle);
  });

  test("keep both ends of an open rollout's step", async () => {
    await create('rolling');
    const config = { operatorNetwork: { spec: { logLevel: 'Debug' } } };
    const { status } = await hub.api('PUT', '/v1/profiles/open', { selector: 'name=rolling', config, rollout: {} });
    await expect.poll(() => kept('rolling')).toEqual([2, 1]);
    await hub.api('POST', `/v1/rollouts/${status.rollout.id}/pause`);
    await change('rolling', 4);
    expect(await kept('rolling')).toEqual([6, 5, 2, 1]);
  });

  test('drop old events and ended rollouts, but no event of a kept revision and no open rollout', async () => {
    for (const priority of [1, 2])
      await hub.api('PUT', '/v1/profiles/ended', { selector: 'none', priority, config: {} });
    await query(hub.env.DATABASE_URL, "update audit set at = at - interval '25 hours'");
    await query(hub.env.DATABASE_URL, "update rollouts set updated_at = updated_at - interval '25 hours'");
    await hub.api('PUT', '/v1/pools/recent', { cidr: '10.0.0.0/8', domain: 'recent' });
    // A hub tidies up as it starts.
    await hub.stop();
    hub = await startHub(hub.env);

    const rollouts = async () => (await hub.api('GET', '/v1/rollouts')).items;
    await expect.poll(rollouts).toMatchObject([
      { profile: 'ended', profileRevision: 2 },
      { profile: 'open', state: 'paused' },
    ]);
    // Revision 5 was made, applied and settled on. The three events of revision 2 have gone with it.
    expect(await revisionsAt('/v1/audit?order=desc&cluster=applied')).toEqual([8, 7, 5, 5, 5]);
    for (const name of ['paused', 'rolling']) {
      expect(await revisionsAt(`/v1/audit?order=desc&cluster=${name}`)).toEqual(await kept(name));
    }
    const others = (await hub.api('GET', '/v1/audit')).items.filter(({ kind }) => kind !== 'cluster');
    expect(others).toMatchObject([{ kind: 'pool', name: 'recent' }]);
  });
});
