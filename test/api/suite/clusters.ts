import { expect, test } from 'vitest';
import { AUDIT_RATE_PATH, auditRate, azure, HEALTHY, network, plain, rulesOf } from '../../support/documents.ts';

export function clusters(world) {
  const { request, api } = world;

  test('a cluster is created, read, replaced and deleted', async () => {
    const created = await request('PUT', world.path, plain());
    expect([created.status, created.headers.get('etag')]).toEqual([201, '"1"']);
    expect(await api('GET', world.path)).toMatchObject({ name: world.id, revision: 1, ...plain() });

    const replaced = await request('PUT', world.path, plain(auditRate(5)));
    expect(replaced.status).toBe(200);
    expect(replaced.body).toMatchObject({ revision: 2, diff: [{ path: AUDIT_RATE_PATH, after: 5 }] });

    expect((await request('DELETE', world.path)).status).toBe(204);
    for (const part of ['', '/bundle', '/status', '/revisions']) {
      expect((await request('GET', world.path + part)).status).toBe(404);
    }
    expect((await request('PATCH', world.path, {})).status).toBe(404);
  });

  test('a write that changes nothing makes no revision, whatever its form', async () => {
    const written = await api('PUT', world.path, azure());
    const pasted = {
      ...azure(),
      mode: null,
      network: { kind: 'Network', metadata: { name: 'cluster' }, ...network() },
    };
    const reordered = Object.fromEntries(Object.entries(azure()).reverse());
    for (const same of [written, await api('GET', world.path), pasted, reordered]) {
      expect(await api('PUT', world.path, same)).toMatchObject({ revision: 1, changed: false, diff: [] });
    }
    expect((await api('GET', `/v1/audit?cluster=${world.id}`)).items).toHaveLength(1);
  });

  test('a body may be YAML as an editor saves it', async () => {
    const yaml = '\uFEFF# prod\r\nrelease: 4.20\r\nlabels: {env: &e prod, tier: *e}\r\n---\r\n';
    expect(await api('PUT', world.path, yaml)).toMatchObject({
      release: '4.20',
      labels: { env: 'prod', tier: 'prod' },
    });
  });

  test('a merge patch merges objects, replaces lists and removes by null', async () => {
    await api(
      'PUT',
      world.path,
      plain({ labels: { a: '1', b: '2' }, addressing: { machineNetwork: ['10.0.0.0/24'] } }),
    );
    const patch = { labels: { a: null, c: '3' }, addressing: { machineNetwork: ['10.1.0.0/24'] } };
    const patched = await api('PATCH', world.path, patch);
    expect(patched.labels).toEqual({ b: '2', c: '3' });
    expect(patched).toMatchObject({ revision: 2, network: network(), addressing: patch.addressing });
  });

  test.each(['?dryRun=true', '?dryRun', '?dryRun=All'])(
    '%s shows diff and impact and stores nothing',
    async (query) => {
      expect((await request('PUT', world.path + query, plain())).status).toBe(200);
      expect((await request('GET', world.path)).status).toBe(404);

      await api('PUT', world.path, azure('{"cloud": "AzurePublicCloud"}'));
      const planned = await api('PUT', world.path + query, azure('{"cloud":  "AzurePublicCloud"}'));
      expect(planned).toMatchObject({ dryRun: true, impact: { effect: 'nodes-reboot', whitespaceOnly: true } });
      expect(planned.diff.map(({ path }) => path)).toEqual(['cloudConfig.data.config', 'rendered.cloudConf']);
      expect(await api('DELETE', world.path + query)).toMatchObject({ dryRun: true, changed: true });
      expect((await api('GET', world.path)).revision).toBe(1);
    },
  );

  test('If-Match and If-None-Match guard each kind of write', async () => {
    const matching = (tag) => ({ headers: { 'if-match': tag } });
    const absent = { headers: { 'if-none-match': '*' } };
    expect((await request('PUT', world.path, plain(), matching('*'))).status).toBe(412);
    expect((await request('PUT', world.path, plain(), absent)).status).toBe(201);
    expect((await request('PUT', world.path, plain(), absent)).status).toBe(412);
    expect((await api('PATCH', world.path, auditRate(2), matching('"1"'))).revision).toBe(2);

    const stale = [
      ['PUT', '', plain()],
      ['PATCH', '', auditRate(3)],
      ['PATCH', '?dryRun=true', auditRate(3)],
      ['POST', '/rollback', { revision: 1 }],
      ['DELETE', '', undefined],
    ];
    for (const [method, part, body] of stale) {
      expect((await request(method, world.path + part, body, matching('"1"'))).status).toBe(412);
    }
    expect((await api('GET', world.path)).revision).toBe(2);
  });

  test('of concurrent writes on one revision one wins, and concurrent patches all land', async () => {
    await api('PUT', world.path, plain());
    const ten = Array.from({ length: 10 }, (_, i) => i + 1);
    const guarded = { headers: { 'if-match': '"1"' } };
    const replies = await Promise.all(ten.map((i) => request('PATCH', world.path, auditRate(i), guarded)));
    expect(replies.map(({ status }) => status).sort()).toEqual([200, ...Array(9).fill(412)]);

    await Promise.all(ten.map((i) => api('PATCH', world.path, { labels: { [`k${i}`]: 'v' } })));
    const cluster = await api('GET', world.path);
    expect([cluster.revision, Object.keys(cluster.labels).length]).toEqual([12, 10]);
  });

  test('of concurrent creations one is told 201, and a refused neighbour harms none', async () => {
    const bodies = [...Array(6).fill(plain()), plain({ network: network('10.128.0.0/33') })];
    const replies = await Promise.all(bodies.map((body) => request('PUT', world.path, body)));
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 200, 200, 200, 201, 422]);
  });

  test('lists take selectors and cursors', async () => {
    const labels = { a: { env: 'prod', gpu: '' }, b: { env: 'dev' }, c: { env: 'prod' }, d: {} };
    for (const [suffix, own] of Object.entries(labels)) await world.member(suffix, plain(), own);
    const list = (selector, more = '') =>
      api('GET', `/v1/clusters?selector=${encodeURIComponent(`test=${world.id}${selector}`)}${more}`);
    const found = async (selector) => (await list(`,${selector}`)).items.map(({ name }) => name.at(-1)).join('');

    const selectors = ['env=prod', 'env!=prod', 'env in (dev, prod)', 'env notin (dev)', 'gpu', '!env', 'gpu='];
    expect(await Promise.all(selectors.map(found))).toEqual(['ac', 'bd', 'abc', 'acd', 'a', 'd', 'a']);

    const first = await list('', '&limit=3&cursor=');
    const second = await list('', `&limit=3&cursor=${first.next}`);
    expect([first.items.length, second.items.map(({ name }) => name), second.next]).toEqual([
      3,
      [`${world.id}-d`],
      null,
    ]);
  });

  test('revisions never change, and a rollback is a new one', async () => {
    await api('PUT', world.path, plain(auditRate(1)));
    const first = await api('GET', `${world.path}/revisions/1`);
    await api('PATCH', world.path, auditRate(2));
    expect(await api('POST', `${world.path}/rollback`, { revision: 1 })).toMatchObject({
      revision: 3,
      ...auditRate(1),
    });

    expect(await api('GET', `${world.path}/revisions/1`)).toEqual(first);
    const { items, next } = await api('GET', `${world.path}/revisions?limit=2`);
    expect(items.map(({ cause }) => cause)).toEqual(['rollback to 1', 'patch']);
    expect(items[0].digest).toBe(first.digest);
    expect((await api('GET', `${world.path}/revisions?cursor=${next}`)).items).toMatchObject([{ revision: 1 }]);
    expect((await api('GET', `${world.path}/revisions/3/diff`)).diff).toEqual([
      { path: AUDIT_RATE_PATH, before: 2, after: 1 },
    ]);
    expect((await request('POST', `${world.path}/rollback`, { revision: 9 })).status).toBe(404);
  });

  test('a rollback over a widened pod network is refused', async () => {
    await api('PUT', world.path, plain());
    const widened = await api('PATCH', world.path, { network: network('10.128.0.0/13') });
    expect(widened.impact.reversible).toBe(false);
    const { status, body } = await request('POST', `${world.path}/rollback`, { revision: 1 });
    expect([status, rulesOf(body.errors)]).toEqual([422, ['change-expand']]);
  });

  test('only an admin can force a change, and only until an agent has reported', async () => {
    const move = (services, options?) =>
      request('PATCH', `${world.path}?force=true`, { network: network(undefined, services) }, options);
    await api('PUT', world.path, plain());
    const unforced = await request('PATCH', world.path, { network: network(undefined, '172.31.0.0/16') });
    expect(rulesOf(unforced.body.errors)).toEqual(['change-service']);
    expect((await move('172.31.0.0/16', await world.as('editor'))).status).toBe(403);
    expect(rulesOf((await move('172.31.0.0/16')).body.warnings)).toContain('change-service');

    await api('PUT', `${world.path}/status`, { appliedRevision: 2, conditions: HEALTHY });
    expect((await move('172.29.0.0/16')).body).toMatchObject({ status: 422, detail: expect.stringContaining('force') });
  });

  test('a change is judged against the reported state, not the last revision', async () => {
    await api('PUT', world.path, plain());
    const live = network(undefined, '172.31.0.0/16');
    const observed = { network: live, operatorNetwork: { spec: { ...live.spec, networkType: undefined } } };
    await api('PUT', `${world.path}/status`, { appliedRevision: 0, conditions: HEALTHY, observed });
    expect(rulesOf((await request('PATCH', world.path, auditRate(1))).body.errors)).toEqual(['change-service']);
    expect((await api('PATCH', world.path, { network: live })).revision).toBe(2);
  });

  test('each write has its audit event, and a refused one has none', async () => {
    const editor = await api('POST', '/v1/tokens', { role: 'editor', name: 'pipeline' });
    const created = await request('PUT', world.path, plain(), editor);
    await request('PATCH', world.path, { release: 'none' });
    await api('PATCH', world.path, auditRate(7));
    await api('DELETE', world.path);
    expect((await api('GET', `/v1/audit?cluster=${world.id}`)).items).toMatchObject([
      { action: 'cluster.create', revision: 1, actor: 'pipeline', requestId: created.headers.get('x-request-id') },
      { action: 'cluster.update', revision: 2, actor: 'admin', detail: { paths: [AUDIT_RATE_PATH] } },
      { action: 'cluster.delete' },
    ]);
  });
}
