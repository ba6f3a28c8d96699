import { afterAll, beforeAll, expect, test } from 'vitest';
import { startHub } from '../support/hub.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { azureCluster, INLINE_SECRET, plainCluster, seedFleet } from './support/fleet.ts';

const PASSWORD = 'made-up-database-password';

describeWith(['postgres'], 'the log', () => {
  let postgres;
  let database;
  let hub;
  let tokens;
  const lines = () =>
    hub
      .output()
      .match(/^\{.*$/gm)
      .map(JSON.parse);
  const lineOf = async ({ headers }) => {
    const find = () => lines().find(({ requestId }) => requestId === headers.get('x-request-id'));
    await expect.poll(find).toBeDefined();
    return find();
  };

  beforeAll(async () => {
    postgres = await startPostgres();
    database = (await postgres.createDatabase()).replace(':test@', `:${PASSWORD}@`);
    hub = await startHub({ DATABASE_URL: database });
    ({ tokens } = await seedFleet(hub));
  });
  afterAll(() => Promise.all([hub?.stop(), postgres?.stop()]));

  test("has a line for a request, under the id of its reply and its audit event, with its token's id", async () => {
    const { id, token } = await hub.api('POST', '/v1/tokens', { role: 'editor' });
    const line = await lineOf(await hub.request('PUT', '/v1/clusters/logged', plainCluster(), { token }));
    expect(line).toMatchObject({ level: 'info', operation: 'putCluster', name: 'logged', status: 201, token: id });
    expect(new Date(line.time).toISOString()).toBe(line.time);
    expect((await hub.api('GET', '/v1/audit?cluster=logged')).items).toMatchObject([{ requestId: line.requestId }]);
  });

  test('holds no token, password or inline secret, whatever fails', async () => {
    const document = azureCluster({ config: JSON.stringify({ aadClientSecret: INLINE_SECRET }) });
    const replies = [
      await hub.request('PUT', '/v1/clusters/x', { ...document, waive: [] }),
      await hub.request('PUT', '/v1/clusters/x', `{"a": "${INLINE_SECRET}`),
      await hub.request('GET', `/v1/clusters/${tokens.viewer}?token=${tokens.viewer}`),
      await hub.request('GET', '/v1/clusters', undefined, { token: `${tokens.prod}x` }),
    ];
    // Postgres quotes the row that it refuses, and Drizzle the parameters.
    await query(database, "alter table revisions add check (cluster <> 'x')");
    const refusedRow = await hub.request('PUT', '/v1/clusters/x', document);
    await postgres.stop();
    const outage = await hub.request('PUT', '/v1/clusters/x', document);
    expect([...replies, refusedRow, outage].map(({ status }) => status)).toEqual([422, 400, 400, 401, 500, 503]);
    expect(await lineOf(refusedRow)).toMatchObject({ level: 'error', database: '23514' });
    expect(await lineOf(outage)).toMatchObject({ level: 'error', status: 503 });

    const written = hub.output() + JSON.stringify([refusedRow.body, outage.body]);
    for (const secret of [PASSWORD, INLINE_SECRET, hub.token, ...Object.values(tokens)]) {
      expect(written).not.toContain(secret);
    }
    const afterGreeting = hub.output().split(/curl.*\n/)[1];
    expect(afterGreeting.split('\n').filter((line) => line && !line.startsWith('{"level"'))).toEqual([]);
  });
});
