import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { restore } from '../../src/runtime/backup.ts';
import { compile } from '../support/compile.ts';
import { auditRate, plain } from '../support/documents.ts';
import { requester, startHub } from '../support/hub.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { startProvider } from '../support/provider.ts';
import { releasedSource } from '../support/released.ts';
import { describeWith } from '../support/suite.ts';
import { AGELESS, fixtureOf, readFixture } from './releases.ts';

const STALE = { status: 409, detail: expect.stringMatching(/is stale.*before the hub was upgraded/) };
const DOCUMENTS = [
  { kind: 'Cluster', name: 'new', ...plain() },
  { kind: 'Profile', name: 'new', selector: 'nobody', config: auditRate(1) },
  { kind: 'Policy', name: 'new', selector: 'nobody', maxDisrupted: 1 },
  { kind: 'Pool', name: 'new', cidr: '10.0.0.0/8', domain: 'corp' },
];
const job = (sub, repository_id = '1') => ({ sub, repository_id });
const person = (name) => ({ sub: `${name}-in-app`, oid: name });

describeWith(['postgres'], 'the identities that release 0.2.0 stored', () => {
  let [postgres, provider, hub, jobsToken] = [];
  const plans = {};
  const as = async (claims) => ({ token: await provider.jwt({ groups: 'sre', ...claims }) });
  async function approveWave(profile, options) {
    const [{ id }] = (await hub.request('GET', `/v1/rollouts?profile=${profile}`)).body.items;
    return (await hub.request('POST', `/v1/rollouts/${id}/approve`, undefined, options)).status;
  }

  beforeAll(async () => {
    [postgres, provider] = await Promise.all([startPostgres(), startProvider('http://127.0.0.1')]);
    const DATABASE_URL = await postgres.createDatabase();
    const old = await startHub({ DATABASE_URL }, { nodeArguments: [await compile(await releasedSource('0.2.0'))] });
    // Its replies lack the newer fields, so they are not checked against today's contract.
    hub = { request: requester(old.url, old.token) };
    const api = async (...call) => (await hub.request(...call)).body;
    await api('PUT', '/v1/issuers/corp', provider.issuer({ claims: { groups: 'sre' }, role: 'admin' }));
    const rollout = { waves: [{ selector: 'group', approvals: 3 }] };
    for (const [name, author] of [
      ['by-job', await as(job('plan'))],
      ['by-person', await as(person('ada'))],
      ['by-admin', {}],
    ]) {
      await api('PUT', `/v1/clusters/${name}`, { ...plain(), labels: { group: name } });
      await api('PUT', `/v1/profiles/${name}`, { selector: `group=${name}`, config: auditRate(2), rollout }, author);
    }
    await vi.waitFor(async () => expect(await approveWave('by-admin', await as(job('plan')))).toBe(200), 20_000);
    jobsToken = {
      token: (await api('POST', '/v1/tokens', { role: 'editor', expiresInSeconds: 500 }, await as(job('plan')))).token,
    };
    for (const document of DOCUMENTS)
      plans[document.kind] = (await api('POST', '/v1/plans', { documents: [document] })).id;
    await old.stop();
    hub = await startHub({ DATABASE_URL });
  }, 120_000);
  afterAll(async () => {
    provider?.stop();
    await hub?.stop?.();
    await postgres?.stop();
  });

  test.each(DOCUMENTS)('leave an open plan of a $kind stale, and a new one applies', async (document) => {
    const { stale } = await hub.api('GET', `/v1/plans/${plans[document.kind]}`);
    expect(stale.message).toContain('before the hub was upgraded');
    expect((await hub.request('POST', `/v1/plans/${plans[document.kind]}/apply`)).body).toMatchObject(STALE);
    const { id } = await hub.api('POST', '/v1/plans', { documents: [document] });
    await hub.api('POST', `/v1/plans/${id}/apply`);
  });

  test("leave the open plan of the release's backup stale, and the applied one applied", async () => {
    const DATABASE_URL = await postgres.createDatabase();
    await restore({ DATABASE_URL }, fixtureOf('0.2.0', 'backup.gz'));
    await query(DATABASE_URL, `update plans set expires_at = now() + interval '1 day'`);
    const restored = await startHub({ DATABASE_URL, ...AGELESS });
    const stored = readFixture('0.2.0', 'answers.json').answers['/v1/plans'].items;
    const replies = [];
    for (const { id } of stored) replies.push((await restored.request('POST', `/v1/plans/${id}/apply`)).body);
    await restored.stop();
    expect(replies).toMatchObject([STALE, { state: 'applied' }]);
  });

  test("let no other job approve a pipeline's wave, or a wave that it has approved", async () => {
    for (const profile of ['by-job', 'by-admin']) {
      expect(await approveWave(profile, await as(job('apply')))).toBe(403);
      expect(await approveWave(profile, await as({ sub: 'grace' }))).toBe(200);
    }
  });

  test('let a colleague approve the wave of a person, but not that person or their new token', async () => {
    const { token } = await hub.api(
      'POST',
      '/v1/tokens',
      { role: 'editor', expiresInSeconds: 60 },
      await as(person('ada')),
    );
    expect(await approveWave('by-person', await as(person('ada')))).toBe(403);
    expect(await approveWave('by-person', { token })).toBe(403);
    expect(await approveWave('by-person', await as(person('grace')))).toBe(200);
  });

  test("let no token of a pipeline approve that pipeline's new plan", async () => {
    const documents = [{ ...DOCUMENTS[0], name: 'other' }];
    const { id } = await hub.api('POST', '/v1/plans', { documents }, await as(job('apply')));
    expect((await hub.request('POST', `/v1/plans/${id}/approve`, undefined, jobsToken)).status).toBe(403);
  });
});
