import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { example, readFleet, report, seedFleet, withRateLimit } from '../runtime/support/fleet.ts';
import { startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { BROKEN_BODIES, generate, mutate, ODD_TEXTS, percentEncode } from './support/generate.ts';
import { operationsOf } from './support/openapi.ts';
import { picker } from './support/random.ts';
import { rawStatus } from './support/raw.ts';

const ROUNDS = Number(process.env.FLEETCONF_TEST_ROUNDS ?? 30);
const PLATFORMS = ['aws', 'azure', 'nutanix', 'vsphere'];
const DOCUMENTS = [...PLATFORMS, 'baremetal-dual-stack'].map((name) => parse(example(name)));

/** Right bodies to spoil in one place, since a generated one seldom passes every rule. */
const SOUND_BODIES = {
  validate: DOCUMENTS.map((cluster) => ({ cluster, previous: structuredClone(cluster) })),
  importCluster: [parse(example('install-config'))],
  putCluster: DOCUMENTS,
  patchCluster: [
    { vars: { a: 'b' }, labels: { ring: 'prod' }, addressing: { domain: 'a', machineNetwork: ['10.9.0.0/16'] } },
  ],
  putProfile: [parse(example('profile')), { selector: 'env', config: { ...withRateLimit(3), waive: [] } }].map(
    ({ name: _, kind: __, ...spec }) => spec,
  ),
  putPool: [{ cidr: '10.0.0.0/8', domain: 'seeded', reserved: ['10.0.0.0/16'] }],
  createToken: [{ role: 'viewer', name: 'a', selector: 'a=b', expiresAt: '2090-01-01T00:00:00Z' }],
  allocate: [{ cluster: 'prod', purpose: 'more', prefixLength: 24 }],
};

describeWith(['postgres'], 'no request gives a 5xx', () => {
  let postgres;
  let hub;
  let document;
  let operations;
  let rollout;
  let fresh = 0;

  beforeAll(async () => {
    postgres = await startPostgres();
    hub = await startHub({ DATABASE_URL: await postgres.createDatabase(), FLEETCONF_LOG_LEVEL: 'warn' });
    ({ document, operations } = await operationsOf(hub));
    ({ rollout } = await seedFleet(hub));
  });
  afterAll(() => Promise.all([hub?.stop(), postgres?.stop()]));

  /** A soft failure for each, so that one run shows them all. */
  async function send(method, path, body?) {
    const reply = await hub.request(method, path, body);
    expect
      .soft(reply.status, `${method} ${path.slice(0, 200)} ${JSON.stringify(body)?.slice(0, 3000)}`)
      .toBeLessThan(500);
    return reply;
  }

  function pathOf({ path, method, operationId }, given = {}) {
    const existing = { profiles: 'audit', pools: 'pods' }[path.split('/')[2]] ?? 'prod';
    const isNew = method === 'DELETE' || operationId === 'putCluster' || operationId === 'putProfile';
    const values = {
      name: isNew ? `fresh-${fresh++}` : existing,
      id: rollout,
      n: 1,
      cluster: 'a',
      purpose: 'a',
      ...given,
    };
    return path.replace(/\{(\w+)\}/g, (_, name) => values[name]);
  }

  test('odd reports, and the writes and reads after them', { timeout: 240_000 }, async () => {
    const pick = picker('observed');
    let stored = 0;
    for (let round = 0; round < ROUNDS * 3; round++) {
      const name = pick(PLATFORMS);
      const path = `/v1/clusters/${name}`;
      const { release, network, infrastructure, cloudConfig } = DOCUMENTS[PLATFORMS.indexOf(name)];
      const { operatorNetwork } = (await hub.api('GET', `${path}/revisions/1`)).rendered;
      const live = {
        network: network && { ...network, status: network.spec },
        operatorNetwork,
        infrastructure,
        cloudConfig,
      };
      const observed = JSON.parse(JSON.stringify({ release, ...live, appliedOperatorNetwork: operatorNetwork }));
      const odd = { ...report(pick([0, 1, 1, 99])), observed: mutate(pick, mutate(pick, observed)) };
      if ((await send('PUT', `${path}/status`, odd)).status !== 204) continue;
      stored++;
      await send('PATCH', path, withRateLimit(round + 1));
      await send('POST', `${path}/adopt?dryRun=true`);
      await send('PUT', '/v1/profiles/all?dryRun=true', { selector: '', config: withRateLimit(1) });
      await send('GET', `${path}/status`);
    }
    expect(stored).toBeGreaterThan(ROUNDS);
  });

  test('a wild applied revision leaves the cluster able to report the next one', async () => {
    await hub.api('PUT', '/v1/clusters/wild', {});
    await send('PUT', '/v1/clusters/wild/status', report(2_000_000_000));
    const { revision } = await hub.api('PATCH', '/v1/clusters/wild', { labels: { a: 'b' } });
    expect((await send('PUT', '/v1/clusters/wild/status', report(revision))).status).toBe(204);
  });

  test('odd text in each parameter', { timeout: 240_000 }, async () => {
    const tried = new Set();
    for (const operation of operations) {
      for (const parameter of (operation.parameters ?? []).filter((p) => p.in !== 'header' && p.name !== 'wait')) {
        // Routes share their parameters' checks, so all but the first get a few texts only.
        const kind = JSON.stringify(parameter);
        for (const text of (tried.has(kind) ? ['a\0b', '\ud800'] : ODD_TEXTS).map(percentEncode).concat('%', '%ff')) {
          const path =
            parameter.in === 'path'
              ? pathOf(operation, { [parameter.name]: text })
              : `${pathOf(operation)}?${parameter.name}=${text}`;
          await send(operation.method, path, operation.requestBody && {});
        }
        tried.add(kind);
      }
    }
  });

  test('odd bytes in headers and in the request line', async () => {
    const names = ['authorization', 'if-match', 'if-none-match', 'content-type', 'content-encoding', 'host', 'cookie'];
    const targets = [
      ['GET', '/v1/clusters/prod/bundle'],
      ['PATCH', '/v1/clusters/prod'],
      ['POST', '/v1/clusters/prod/agent-manifest'],
    ];
    for (const bytes of [
      '',
      '\0',
      '\xed\xa0\x80',
      '\xff',
      'Bearer \xff',
      '"',
      'W/',
      '[',
      'a b',
      'a:99999',
      'x'.repeat(20_000),
    ]) {
      for (const [method, path] of targets) {
        for (const name of names) {
          const status = await rawStatus(hub, method, path, { [name]: bytes }, '{}');
          expect.soft(status, `${path} ${name}: ${JSON.stringify(bytes.slice(0, 20))}`).toBeLessThan(500);
        }
        for (const target of [path + bytes, `${path}?${bytes}=${bytes}`, bytes]) {
          expect.soft(await rawStatus(hub, method, target), JSON.stringify(target.slice(0, 60))).toBeLessThan(500);
        }
      }
    }
  });

  test('broken JSON and YAML', async () => {
    for (const operation of operations.filter(({ requestBody }) => requestBody)) {
      for (const body of BROKEN_BODIES) await send(operation.method, pathOf(operation), body);
    }
  });

  test('requests generated from the OpenAPI document', { timeout: 240_000 }, async () => {
    const succeeded = new Set();
    for (const operation of operations) {
      const { operationId, method, parameters = [], requestBody } = operation;
      const pick = picker(operationId);
      const sound = SOUND_BODIES[operationId];
      for (let round = 0; round < (requestBody ? ROUNDS * 2 : ROUNDS / 2); round++) {
        const query = parameters
          .filter((parameter) => parameter.in === 'query' && pick([true, false, false]))
          .map(({ name, schema }) => `${name}=${percentEncode(generate(pick, schema, document))}`);
        const schema = requestBody?.content['application/json'].schema;
        const body = schema && (sound && round % 2 ? mutate(pick, pick(sound)) : generate(pick, schema, document));
        const { status } = await send(method, `${pathOf(operation)}?${query.join('&')}`, JSON.stringify(body));
        if (status < 300) succeeded.add(operationId);
      }
    }
    // Or the generator would be testing the first check alone.
    expect([...succeeded]).toEqual(
      expect.arrayContaining(['putCluster', 'putProfile', 'putStatus', 'createToken', 'listAudit']),
    );
  });

  test('what was stored can be read, and no background work failed on it', async () => {
    await readFleet(hub);
    expect(hub.output().match(/^\{"level".*$/gm)).toBeNull();
  });
});
