import { once } from 'node:events';
import { Agent, request as httpRequest } from 'node:http';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { azureCluster, plainCluster } from '../runtime/support/fleet.ts';
import { startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { operationsOf } from './support/openapi.ts';
import { MIB, OVERSIZE, SMALL_HEAP, times } from './support/oversize.ts';
import { rawStatus } from './support/raw.ts';

describeWith(['postgres'], 'a hub with a heap of 256 MB', () => {
  let postgres;
  let hub;

  beforeAll(async () => {
    postgres = await startPostgres();
    hub = await startHub({ DATABASE_URL: await postgres.createDatabase() }, SMALL_HEAP);
    await hub.api('PUT', '/v1/clusters/a', plainCluster());
  });
  afterAll(() => Promise.all([hub?.stop(), postgres?.stop()]));

  const bodyOf = (name) => OVERSIZE.find(([title]) => title === name)[1]();

  test.each(OVERSIZE)('refuses %s with its cause', async (_, body, status, cause) => {
    const reply = await hub.request('PUT', '/v1/clusters/big', body());
    expect(reply.body).toMatchObject({ status, detail: expect.stringMatching(cause) });
    expect(JSON.stringify(reply.body).length).toBeLessThan(MIB);
    expect((await hub.request('GET', '/v1/clusters/big')).status).toBe(404);
  });

  test('takes a body of exactly 3 MiB, and a list of 1,000', async () => {
    expect((await hub.request('PUT', '/v1/clusters/padded', `{}${' '.repeat(3 * MIB - 2)}`)).status).toBe(201);
    const machineNetwork = times(1000, (i) => `192.168.${i >> 2}.${(i % 4) * 64}/26`);
    expect((await hub.request('PUT', '/v1/clusters/long', { addressing: { machineNetwork } })).status).toBe(201);
  });

  test('holds a map to 1,000 entries, also where a patch, a profile or a plan fills it, and in a report', async () => {
    const map = (count, prefix = 'k') => Object.fromEntries(times(count, (i) => [prefix + i, 'a']));
    const detailOf = async (...call) => JSON.stringify((await hub.request(...call)).body);
    const full = { labels: map(1000), cloudConfig: { data: map(1000) } };
    expect((await hub.request('PUT', '/v1/clusters/full', full)).status).toBe(201);
    for (const call of [
      ['PATCH', '/v1/clusters/full', { labels: map(1, 'more') }],
      ['PUT', '/v1/profiles/more', { selector: 'k0=a', config: { cloudConfig: { data: map(1, 'more') } } }],
      ['PUT', '/v1/profiles/more', { selector: 'none=a', config: { cloudConfig: { data: map(1001) } } }],
      ['POST', '/v1/plans', { documents: [{ kind: 'Cluster', name: 'b', vars: map(1001) }] }],
      ['PUT', '/v1/clusters/full/status', { conditions: [], observed: { cloudConfig: { data: map(1001) } } }],
    ])
      expect(await detailOf(...call), call[1]).toMatch(/map has 1,?001 entries/);
    await hub.api('DELETE', '/v1/clusters/full');
  });

  test('refuses a huge body by its length alone, and one in chunks as it passes the limit', async () => {
    expect(await rawStatus(hub, 'PUT', '/v1/clusters/big', { 'content-length': 10_000 * MIB })).toBe(413);
    const chunks = ReadableStream.from(times(4, () => Buffer.alloc(MIB, ' ')));
    const reply = await hub.request('PUT', '/v1/clusters/big', undefined, { body: chunks, duplex: 'half' });
    expect(reply.status).toBe(413);
  });

  test.each([
    ['without a token', { authorization: '' }, 401],
    ['in chunks', { 'transfer-encoding': 'chunked' }, 413],
  ])('lets a slow sender finish a body refused %s, and keeps its connection', async (_, more, status) => {
    const agent = new Agent({ keepAlive: true, maxSockets: 1 });
    const headers = { authorization: `Bearer ${hub.token}`, ...more };
    const upload = httpRequest(`${hub.url}/v1/clusters/big`, { method: 'PUT', agent, headers });
    upload.write(Buffer.alloc(4 * MIB, ' '));
    const [refusal] = await once(upload, 'response');
    expect(refusal.resume().statusCode).toBe(status);
    await sleep(1000);
    await finished(upload.end(Buffer.alloc(MIB, ' ')));
    const next = httpRequest(`${hub.url}/healthz`, { agent }).end();
    expect((await once(next, 'response'))[0].statusCode).toBe(200);
    expect(next.socket).toBe(upload.socket);
    agent.destroy();
  });

  test('refuses a million entries on every route that takes a body', async () => {
    const list = `[${'{},'.repeat(1_000_000)}{}]`;
    const fields = { putStatus: 'conditions', putPool: 'reserved', importCluster: 'files', putProfile: 'config' };
    for (const { operationId, method, path, requestBody } of (await operationsOf(hub)).operations) {
      if (!requestBody) continue;
      const { status } = await hub.request(
        method,
        path.replace('{name}', 'a'),
        `{"${fields[operationId] ?? 'waive'}":${list}}`,
      );
      expect([400, 403, 422], operationId).toContain(status);
    }
  });

  test.each([
    ['one-list', () => bodyOf('a list of a million')],
    ['nested-lists', () => JSON.stringify({ waive: times(1000, () => times(1000, () => ({}))) })],
  ])('outlives many costly bodies at once: %s', { timeout: 240_000 }, async (name, makeBody) => {
    const body = makeBody();
    const replies = await Promise.all(times(20, (i) => hub.request('PUT', `/v1/clusters/many-${i}`, body)));
    expect(replies.filter(({ status }) => status !== 422 && status !== 429)).toEqual([]);
    expect((await hub.request('PUT', `/v1/clusters/after-${name}`, plainCluster())).status).toBe(201);
  });

  test('stores and serves many large clusters at once', { timeout: 240_000 }, async () => {
    const document = azureCluster({ config: JSON.stringify({ location: 'x'.repeat(MIB - 1000) }) });
    const paths = times(20, (i) => `/v1/clusters/large-${i}`);
    const statuses = async (requests) => [...new Set((await Promise.all(requests)).map(({ status }) => status))];
    expect(await statuses(paths.map((path) => hub.request('PUT', path, document)))).toEqual([201]);
    expect(await statuses(paths.map((path) => hub.request('GET', `${path}/bundle`)))).toEqual([200]);
  });

  test("limits a token's rate, and no other's", async () => {
    const { DATABASE_URL } = hub.env;
    const limited = await startHub({ DATABASE_URL, FLEETCONF_RATE_LIMIT: '2' }, SMALL_HEAP);
    const { token } = await hub.api('POST', '/v1/tokens', { role: 'viewer' });
    const replies = await Promise.all(times(60, () => limited.request('GET', '/v1/pools', undefined, { token })));
    const refusal = replies.find(({ status }) => status === 429);
    expect([refusal.headers.get('retry-after'), refusal.body.detail]).toEqual([
      '1',
      expect.stringContaining('2 requests a second'),
    ]);
    expect((await limited.request('GET', '/v1/pools')).status).toBe(200);
    await expect.poll(async () => (await limited.request('GET', '/v1/pools', undefined, { token })).status).toBe(200);
    await limited.stop();
  });

  test('counts a poll once against the rate limit, changed or not', async () => {
    const limited = await startHub({ DATABASE_URL: hub.env.DATABASE_URL, FLEETCONF_RATE_LIMIT: '1' });
    await hub.api('PUT', '/v1/clusters/polled', {});
    const path = '/v1/clusters/polled/bundle';
    const current = (await hub.request('GET', path)).headers.get('etag');
    for (const [etag, status] of [
      [current, 304],
      ['"0-0"', 200],
    ]) {
      const { token } = await hub.api('POST', '/v1/clusters/polled/tokens');
      const poll = () => limited.request('GET', path, undefined, { token, headers: { 'if-none-match': etag } });
      expect((await poll()).status).toBe(status);
      expect((await Promise.all(times(30, poll))).map((reply) => reply.status)).toContain(429);
    }
    await limited.stop();
  });
});
