import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { auditRate, azure, HEALTHY, plain, rulesOf } from '../../support/documents.ts';

const SECRET = 'hunter2-hunter2';
const withSecret = (secret) =>
  JSON.stringify({ cloud: 'AzurePublicCloud', aadClientId: 'app', aadClientSecret: secret });

export function access(world) {
  const { request, api } = world;
  const statusOf = async (...call) => (await request(...call)).status;

  test('no token, a wrong one, a revoked one and an expired one all get 401', async () => {
    const revoked = await api('POST', '/v1/tokens', { role: 'admin' });
    const brief = await api('POST', '/v1/tokens', { role: 'admin', expiresInSeconds: 1 });
    expect(await statusOf('GET', '/v1/clusters', undefined, revoked)).toBe(200);
    await api('DELETE', `/v1/tokens/${revoked.id}`);
    for (const token of [null, 'fc_wrong', revoked.token]) {
      const { status, headers } = await request('GET', '/v1/clusters', undefined, { token });
      expect([status, headers.get('www-authenticate')]).toEqual([401, 'Bearer']);
    }
    await expect.poll(() => statusOf('GET', '/v1/clusters', undefined, brief)).toBe(401);
  });

  test('a token is shown once, and is in no list or audit event', async () => {
    const { token, id } = await api('POST', '/v1/tokens', { role: 'viewer' });
    const shown = JSON.stringify([await api('GET', '/v1/tokens?limit=1000'), await api('GET', `/v1/audit?name=${id}`)]);
    expect(shown).toContain(id);
    expect(shown).not.toContain(token);
    expect(shown).not.toContain(createHash('sha256').update(token).digest('hex'));
  });

  test("an agent's token reaches its own cluster only, and ends with it", async () => {
    await api('PUT', world.path, plain());
    await world.member('other', plain());
    const agent = await api('POST', `${world.path}/tokens`);
    const report = { appliedRevision: 1, conditions: HEALTHY };
    expect([
      await statusOf('GET', `${world.path}/bundle`, undefined, agent),
      await statusOf('PUT', `${world.path}/status`, report, agent),
      await statusOf('GET', `${world.pathOf('other')}/bundle`, undefined, agent),
      await statusOf('PUT', `${world.pathOf('other')}/status`, report, agent),
      await statusOf('PUT', world.path, plain(), agent),
    ]).toEqual([200, 204, 403, 403, 403]);

    await api('DELETE', world.path);
    await api('PUT', world.path, plain());
    expect(await statusOf('GET', `${world.path}/bundle`, undefined, agent)).toBe(401);
  });

  test('a limited token neither sees nor edits other clusters, and cannot move one out of its reach', async () => {
    await world.member('mine', plain(), { team: world.id });
    await world.member('theirs', plain());
    const limited = await world.as('editor', `team=${world.id}`);
    const namesIn = async (path) => (await api('GET', path, undefined, limited)).items.map(({ name }) => name);
    expect(await namesIn('/v1/clusters')).toEqual([`${world.id}-mine`]);
    expect(await namesIn('/v1/audit')).toEqual([`${world.id}-mine`]);
    expect((await api('GET', '/v1/fleet', undefined, limited)).counts.total).toBe(1);
    expect([
      await statusOf('GET', world.pathOf('theirs'), undefined, limited),
      await statusOf('PATCH', world.pathOf('theirs'), { labels: { team: world.id } }, limited),
      await statusOf('PUT', world.pathOf('theirs'), { labels: { team: world.id } }, limited),
      await statusOf('PATCH', world.pathOf('mine'), { labels: { team: 'other' } }, limited),
      await statusOf('PUT', world.pathOf('new'), plain(), limited),
      await statusOf('PATCH', world.pathOf('mine'), auditRate(1), limited),
    ]).toEqual([404, 404, 403, 403, 403, 200]);
  });

  test('a token makes none that is wider or lasts longer', async () => {
    const parent = await api('POST', '/v1/tokens', { role: 'admin', selector: 'env=dev', expiresInSeconds: 600 });
    const make = (more) => statusOf('POST', '/v1/tokens', { role: 'viewer', ...more }, parent);
    expect([
      await make({ expiresInSeconds: 60 }),
      await make({ expiresInSeconds: 60, selector: 'env in (dev,prod)' }),
      await make({ selector: 'env=dev' }),
      await make({ expiresInSeconds: 60, selector: 'env=dev,zone=a' }),
    ]).toEqual([403, 403, 403, 201]);
  });

  test('waived credentials reach the agent, and no viewer, diff, audit event or log', async () => {
    const refused = await request('PUT', world.path, azure(withSecret(SECRET)));
    expect(rulesOf(refused.body.errors)).toEqual(['hazard-inline-secret']);
    await api('PUT', world.path, azure(withSecret(SECRET), { waive: ['hazard-inline-secret'] }));
    const cloudConfig = { data: { config: withSecret(`${SECRET}-2`) } };
    const { diff, impact, warnings } = await api('PATCH', world.path, { cloudConfig });
    await api('PUT', `${world.path}/status`, { appliedRevision: 1, conditions: HEALTHY, observed: { cloudConfig } });

    const viewer = await world.as('viewer');
    const parts = [
      '',
      '/effective',
      '/status',
      '/revisions',
      '/revisions/1',
      '/revisions/2/diff',
      '/bundle',
      '/cloud.conf',
    ];
    const paths = [...parts.map((part) => world.path + part), '/v1/clusters?limit=1000'];
    const seen = await Promise.all(paths.map(async (path) => (await request('GET', path, undefined, viewer)).body));
    const events = await api('GET', `/v1/audit?cluster=${world.id}`);
    expect(JSON.stringify([refused.body, diff, impact, warnings, seen, events, world.hub.output()])).not.toContain(
      SECRET,
    );
    expect(diff.map(({ path }) => path)).toContain('cloudConfig.data.config');
    expect(
      await api('GET', `${world.path}/cloud.conf`, undefined, await api('POST', `${world.path}/tokens`)),
    ).toContain(SECRET);
    expect(rulesOf((await request('PUT', world.path, seen[0])).body.errors)).toContain('cloud-redacted');
  });

  test("a manifest's token can be traded once, and does nothing else", async () => {
    await api('PUT', world.path, plain());
    const objects = parseAllDocuments(await api('POST', `${world.path}/agent-manifest`)).map((each) => each.toJS());
    const enrolment = { token: objects.find(({ kind }) => kind === 'Secret').stringData.token };
    const own = { token: `fca_${world.id}-own-token` };
    const tokenHash = createHash('sha256').update(own.token).digest('hex');
    expect([
      await statusOf('GET', `${world.path}/bundle`, undefined, enrolment),
      await statusOf('POST', `${world.path}/credential`, { tokenHash }, enrolment),
      await statusOf('POST', `${world.path}/credential`, { tokenHash }, enrolment),
      await statusOf('GET', `${world.path}/bundle`, undefined, own),
    ]).toEqual([403, 204, 401, 200]);
  });

  test('a manifest is refused for plain HTTP beyond loopback, unless that is asked for', async () => {
    await api('PUT', world.path, plain());
    const make = (more) => request('POST', `${world.path}/agent-manifest`, { hubUrl: 'http://hub.example', ...more });
    expect((await make({})).body.errors).toMatchObject([{ path: 'hubUrl' }]);
    expect((await make({ allowHttp: true })).body).toContain('http://hub.example');
  });
}
