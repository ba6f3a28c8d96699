import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { FleetconfClient, HubError } from '../../src/client/index.ts';
import { AUDIT_RATE_PATH, auditRate, azure, HEALTHY, network, plain } from '../support/documents.ts';
import { startHub } from '../support/hub.ts';

describe('against a hub', () => {
  let hub;
  let client;
  beforeAll(async () => {
    hub = await startHub();
    client = new FleetconfClient({ url: `${hub.url}/`, token: `${hub.token}\n` });
  });
  afterAll(() => hub?.stop());
  const problemOf = (request) => request.then(undefined, (error) => error.problem);

  it('has a method for each operation of the OpenAPI document, and no other', async () => {
    const { paths } = await hub.api('GET', '/openapi.json');
    const operations = Object.values(paths).flatMap((path) => Object.values(path).map((each) => each.operationId));
    const methods = Object.getOwnPropertyNames(FleetconfClient.prototype).filter((name) => name !== 'constructor');
    expect(methods.sort()).toEqual(operations.sort());
  });

  it('validates and imports', async () => {
    const moved = plain({ network: network('10.128.0.0/14', '172.31.0.0/16') });
    expect((await client.validate(moved)).valid).toBe(true);
    expect((await client.validate(moved, plain())).errors[0].layer).toBe('change');
    const imported = await client.importCluster([{ name: 'cloud.conf', text: '[Global]\r\n' }], { release: '4.20' });
    expect(imported).toMatchObject({ release: '4.20', cloudConfig: { data: { config: '[Global]\r\n' } } });
  });

  it("follows a cluster's life, each write on the revision that it names", async () => {
    expect(await client.putCluster('a', plain(auditRate(1)), { ifRevision: 0 })).toMatchObject({ revision: 1 });
    expect((await problemOf(client.putCluster('a', plain(), { ifRevision: 0 }))).status).toBe(412);
    expect((await client.patchCluster('a', auditRate(2), { ifRevision: 1 })).revision).toBe(2);
    expect((await problemOf(client.deleteCluster('a', { ifRevision: 1 }))).status).toBe(412);
    expect((await client.diffRevisions('a', 2)).diff).toEqual([{ path: AUDIT_RATE_PATH, before: 1, after: 2 }]);
    const atOnce = { now: true, reason: 'INC-42', dryRun: true };
    expect(await client.rollBackCluster('a', undefined, atOnce)).toMatchObject({ to: 1, undoes: 2, dryRun: true });
    await client.rollBackCluster('a', 1);
    expect((await client.getRevision('a', 3)).document).toEqual(plain(auditRate(1)));
    expect((await client.getEffectiveDocument('a')).sources.release).toBe('cluster');
    expect(await client.deleteCluster('a', { dryRun: true })).toMatchObject({ dryRun: true });
    expect((await client.getCluster('a')).revision).toBe(3);
    await client.deleteCluster('a');
    expect((await problemOf(client.getCluster('a'))).code).toBe('not-found');
  });

  it('throws the findings of a refusal', async () => {
    const error = await client.putCluster('bad', { netwrk: {} }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(HubError);
    expect(error.problem).toMatchObject({ status: 422, errors: [{ path: 'netwrk' }] });
  });

  it('reads lists across pages', async () => {
    const names = ['p1', 'p2', 'p3'];
    for (const name of names) await client.putCluster(name, plain({ labels: { paged: 'yes' } }));
    const list = client.listClusters({ selector: 'paged in (yes)', limit: 2 });
    expect((await list.all()).map(({ name }) => name)).toEqual(names);
    expect([(await list.page()).items.length, (await list.all(1)).length]).toEqual([2, 1]);
    expect((await client.getFleetSummary({ selector: 'paged' })).counts.total).toBe(3);
    const feed = client.listAudit({ cluster: 'p1' });
    const { cursor } = await feed.page();
    await client.patchCluster('p1', { paused: true });
    expect((await feed.page(cursor)).items).toMatchObject([{ revision: 2 }]);
    expect(await client.listRevisions('p1', { limit: 1 }).all()).toMatchObject([{ revision: 2 }, { revision: 1 }]);
  });

  it("does an agent's work", async () => {
    await client.putCluster('edge', azure());
    const [once] = /fce_[\w-]+/.exec(await client.createAgentManifest('edge'));
    const token = `fca_${'x'.repeat(43)}`;
    await new FleetconfClient({ url: hub.url, token: once }).exchangeCredential('edge', hash('sha256', token));
    const agent = new FleetconfClient({ url: hub.url, token });
    const { bundle, etag } = await agent.getBundle('edge');
    expect(await agent.getCloudConf('edge')).toBe(bundle.cloudConf);
    expect(await agent.getBundle('edge', { etag })).toEqual({ etag });
    await agent.putStatus('edge', { appliedRevision: 1, conditions: HEALTHY, observed: { network: network() } });
    expect((await client.getStatus('edge')).state).toBe('in-sync');
    const schemas = { digest: hash('sha256', '{}'), parts: {} };
    await agent.putSchemas('edge', schemas);
    expect(await client.getSchemas('edge')).toEqual(schemas);
    expect(await client.adoptCluster('edge', { dryRun: true })).toMatchObject({ network: network(), dryRun: true });
  });

  it('gives the change that a hold or a policy keeps back, in a dry run', async () => {
    const freezes = [{ from: '2020-01-01T00:00:00Z', to: '2120-01-01T00:00:00Z', reason: 'Audit' }];
    const put = (rate) => client.putCluster('kept', plain({ labels: { kept: 'yes' }, ...auditRate(rate) }));
    await put(1);
    await client.putPolicy('freeze', { selector: 'kept=yes', freezes });
    await put(2);
    const released = { clusters: ['kept'] };
    expect(await client.deletePolicy('freeze', { dryRun: true })).toMatchObject(released);
    expect((await client.putPolicy('freeze', { selector: 'kept=yes' }, { dryRun: true })).preview).toMatchObject(
      released,
    );
    await client.holdCluster('kept', { reason: 'INC-1' });
    expect(await client.deletePolicy('freeze')).toBeUndefined();
    const reply = await client.unholdCluster('kept', { dryRun: true });
    expect(reply).toMatchObject({ preview: released, status: { held: 'emergency-hold' } });
    await client.deleteCluster('kept');
  });

  it('steers a rollout', async () => {
    await client.putCluster('r1', plain({ labels: { ring: 'r' } }));
    const { status } = await client.putProfile('audit', { selector: 'ring=r', config: auditRate(5), rollout: {} });
    const { id } = status.rollout;
    expect(await client.listRolloutMembers(id).all()).toMatchObject([{ cluster: 'r1' }]);
    expect((await client.getRolloutChange(id)).groups).toMatchObject([{ clusters: ['r1'], diff: [{ after: 5 }] }]);
    const { state, preview } = await client.abortRollout(id, { rollback: true, dryRun: true });
    expect([state, preview.clusters]).toEqual(['running', ['r1']]);
    const states = [];
    for (const step of ['pauseRollout', 'resumeRollout', 'abortRollout', 'getRollout']) {
      states.push((await client[step](id)).state);
    }
    expect(states).toEqual(['paused', 'running', 'aborted', 'aborted']);
    expect(await client.listRollouts({ state: 'aborted' }).all()).toMatchObject([{ id }]);
    // Only a single profile comes with the counts of its clusters.
    expect([await client.getProfile('audit')]).toMatchObject(await client.listProfiles().all());
    expect((await client.deleteProfile('audit', { dryRun: true })).clusters).toEqual(['r1']);
  });

  it('hands out addresses and tokens', async () => {
    await client.putPool('pods', { cidr: '10.64.0.0/10', domain: 'corp' });
    const { cidr } = await client.allocate('pods', { cluster: 'p1', purpose: 'pods', prefixLength: 16 });
    expect(await client.listAddresses({ address: '10.64.0.9' }).all()).toMatchObject([{ cidr, cluster: 'p1' }]);
    await client.releaseAllocation('pods', 'p1', 'pods');
    expect((await client.getPool('pods')).status.allocations).toBe(0);
    await client.deletePool('pods');
    expect(await client.listPools().all()).toEqual([]);

    await client.putCluster('keyed', plain());
    const { id } = await client.createAgentToken('keyed');
    expect(await client.listTokens({ cluster: 'keyed' }).all()).toMatchObject([{ id }]);
    const viewer = await client.createToken({ role: 'viewer' });
    const reader = new FleetconfClient({ url: hub.url, token: viewer.token });
    expect(await reader.getMetrics()).toContain('# TYPE fleetconf_');
    await client.revokeToken(viewer.id);
    expect((await problemOf(reader.getMetrics())).status).toBe(401);
    expect([await client.getHealth(), await client.getReadiness()]).toEqual([{ status: 'ok' }, { status: 'ok' }]);
  });

  it('keeps a name to its own place in the URL', async () => {
    expect((await problemOf(client.getCluster('p1/status'))).status).toBe(400);
    await expect(client.deleteCluster('..')).rejects.toThrow(TypeError);
  });
});

describe('against something in front of a hub', () => {
  async function withServer(handle, use) {
    const server = createServer(handle).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const url = `http://127.0.0.1:${server.address().port}/hub`;
    try {
      await use((more) => new FleetconfClient({ url, token: 'secret', ...more }));
    } finally {
      server.close().closeAllConnections();
    }
  }

  it("keeps the URL's path, and waits out a rate limit", async () => {
    const seen = [];
    const handle = (request, reply) =>
      reply.writeHead(seen.push(request.url) < 3 ? 429 : 200, { 'retry-after': '0' }).end('{"name": "a"}');
    await withServer(handle, async (client) => expect(await client().getCluster('a')).toEqual({ name: 'a' }));
    expect(seen).toEqual(Array(3).fill('/hub/v1/clusters/a'));
  });

  it.each([
    ['a redirect to /login,', (_, reply) => reply.writeHead(302, { location: '/login?state=secret' }).end()],
    ['HTTP 502', (_, reply) => reply.writeHead(502).end('<html>')],
    ['HTTP 429', (_, reply) => reply.writeHead(429, { 'retry-after': '3600' }).end()],
    ['not answer in JSON', (_, reply) => reply.end('<html>')],
  ])('reports %s', (cause, handle) =>
    withServer(handle, (client) => expect(client().getCluster('a')).rejects.toThrow(cause)),
  );

  it('gives up on silence', () =>
    withServer(
      () => {},
      (client) => expect(client({ timeoutMs: 50 }).getCluster('a')).rejects.toThrow(/No answer.*timeout/),
    ));
});
