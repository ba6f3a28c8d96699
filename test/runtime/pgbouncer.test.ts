import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { times } from '../faults/support/oversize.ts';
import { auditRate, auditRateIn, plain } from '../support/documents.ts';
import { CLEAN_ENV, CLI, startHub } from '../support/hub.ts';
import { startPgBouncer } from '../support/pgbouncer.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { launch, scratchFolder } from '../support/process.ts';
import { describeWith } from '../support/suite.ts';

describeWith(['postgres', 'pgbouncer'], 'a hub behind PgBouncer', () => {
  let postgres;

  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres?.stop());

  async function pooled(settings) {
    const pooler = await startPgBouncer(await postgres.createDatabase(), settings);
    onTestFinished(pooler.stop);
    return pooler.url;
  }

  async function run(DATABASE_URL, ...command) {
    const program = launch(process.execPath, [...CLI, ...command], { env: { ...CLEAN_ENV, DATABASE_URL, PORT: '0' } });
    return { code: await program.exited, output: program.output() };
  }

  test.each([
    ['transaction', '?sslmode=disable&pgbouncer=true'],
    ['session', ''],
  ])('stores writes and answers a held poll in %s mode', { timeout: 90_000 }, async (pool_mode, option) => {
    const url = await pooled({ pool_mode, server_round_robin: 1 });
    const hub = await startHub({ DATABASE_URL: url + option });
    onTestFinished(() => hub.stop());
    await Promise.all(
      times(40, async (i) => {
        await hub.api('PUT', `/v1/clusters/c${i}`, plain());
        await hub.api('POST', `/v1/clusters/c${i}/tokens`);
        await hub.api('GET', `/v1/clusters/c${i}/bundle`);
      }),
    );

    const path = '/v1/clusters/c0/bundle';
    const { token } = await hub.api('POST', '/v1/clusters/c0/tokens');
    const headers = { 'if-none-match': (await hub.request('GET', path)).headers.get('etag') };
    const poll = hub.api('GET', `${path}?wait=120`, undefined, { token, headers });
    await expect.poll(() => hub.api('GET', '/metrics'), { timeout: 15_000 }).toContain('fleetconf_held_polls 1');
    const plan = await hub.api('PUT', '/v1/profiles/audit', { selector: '', config: auditRate(50) });
    expect(plan.clusters).toHaveLength(40);
    expect(auditRateIn(await poll)).toBe(50);
    expect(hub.output()).not.toMatch(/"level":"(warn|error)"/);
  });

  test('leaves nothing in the session that it shares, and makes a backup', async () => {
    const url = await pooled({ pool_mode: 'transaction', default_pool_size: 1 });
    const hub = await startHub({ DATABASE_URL: `${url}?pgbouncer=true` });
    await hub.api('PUT', '/v1/clusters/a', plain());
    await hub.stop();
    expect(await run(hub.env.DATABASE_URL, 'backup', `${scratchFolder('backup')}/fleet.gz`)).toMatchObject({ code: 0 });
    const left = 'select name from pg_prepared_statements union all select pg_listening_channels()';
    expect(await query(url, left)).toEqual([]);
  });

  test.each([{}, { server_round_robin: 1 }, { default_pool_size: 1 }])(
    'a write that fails in undeclared transaction mode names the option and stores nothing, with %j, and commands need none',
    { timeout: 90_000 },
    async (settings) => {
      const url = await pooled({ pool_mode: 'transaction', ...settings });
      await Promise.all(times(4, () => query(url, 'select pg_sleep(0.2)')));
      expect(await run(url, 'migrate')).toMatchObject({ code: 0 });
      const hub = await startHub({ DATABASE_URL: url });
      onTestFinished(() => hub.stop());

      const written = [];
      for (const round of [1, 2, 3]) {
        await Promise.all(
          times(10, async (i) => {
            const name = `c${round}${i}`;
            const { status, body } = await hub.request('PUT', `/v1/clusters/${name}`, plain({ labels: { name } }));
            if (status === 201) written.push(name);
            else expect(body).toMatchObject({ status: 503, detail: expect.stringContaining('add pgbouncer=true') });
          }),
        );
      }
      await hub.stop();
      const stored = await query(url, 'select name, labels from clusters order by name');
      expect(stored).toEqual(written.sort().map((name) => ({ name, labels: { name } })));
      expect(await run(url, 'backup', `${scratchFolder('backup')}/fleet.gz`)).toMatchObject({ code: 0 });
    },
  );

  test('takes the option without a pooler too, and refuses a value that it does not know', async () => {
    const url = await postgres.createDatabase();
    for (const value of [true, false]) expect((await run(`${url}?pgbouncer=${value}`, 'migrate')).code).toBe(0);
    expect((await run(`${url}?pgbouncer=yes`, 'migrate')).output).toContain('must set pgbouncer to true or false');
  });
});
