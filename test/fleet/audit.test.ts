import postgres from 'postgres';
import { expect, test } from 'vitest';
import { onPostgres, useHub } from '../api/world.ts';
import { plain } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';

describeWith(['postgres'], 'the audit feed and silence', () => {
  const world = useHub(onPostgres({ FLEETCONF_SILENT_AFTER_SECONDS: '2' }));
  const { api, member } = world;

  test('a client that resumes gets an event that committed late', async () => {
    const sql = postgres(world.hub.DATABASE_URL);
    const { cursor } = await sql.begin(async (slow) => {
      await slow`insert into audit (actor, action, kind, name, kept, detail) values ('a', 'pool.put', 'pool', 'late', false, '{}')`;
      await member('early', plain());
      const page = await api('GET', '/v1/audit');
      expect(page.items.map(({ name }) => name)).toEqual([`${world.id}-early`]);
      return page;
    });
    await sql.end();
    const resumed = await api('GET', `/v1/audit?cursor=${cursor}`);
    expect(resumed.items.map(({ name }) => name)).toEqual(['late']);
    expect(await api('GET', `/v1/audit?cursor=${resumed.cursor}`)).toEqual({
      items: [],
      next: null,
      cursor: resumed.cursor,
    });
  });

  test('a client that follows concurrent writers gets each event once', async () => {
    let { cursor } = await api('GET', '/v1/audit?order=desc&limit=1');
    const suffixes = Array.from({ length: 150 }, (_, i) => i);
    const writing = Promise.all(suffixes.map((suffix) => member(suffix, plain())));
    const seen = [];
    const follow = async () => {
      const page = await api('GET', `/v1/audit?limit=20&cursor=${cursor}`);
      cursor = page.cursor;
      return seen.push(...page.items.map(({ name }) => name));
    };
    await expect.poll(follow, { interval: 1 }).toBe(150);
    expect(seen.sort()).toEqual((await writing).map(({ name }) => name).sort());
  });

  test("a silent agent's conditions turn Unknown until it is heard again", async () => {
    await member('a', plain());
    await world.report('a');
    const status = () => api('GET', `${world.pathOf('a')}/status`);
    await expect.poll(status).toMatchObject({
      state: 'silent',
      health: 'unknown',
      conditions: Array(3).fill({ status: 'Unknown', reason: 'AgentSilent' }),
    });
    expect((await api('GET', `/v1/fleet?selector=test=${world.id}`)).counts).toMatchObject({ silent: 1, 'in-sync': 0 });

    const agent = await api('POST', `${world.pathOf('a')}/tokens`);
    const afterPoll = () => api('GET', `${world.pathOf('a')}/bundle`, undefined, agent).then(status);
    await expect.poll(afterPoll).toMatchObject({ state: 'in-sync', health: 'healthy' });
  });
});
