import { afterEach, beforeEach, expect, test } from 'vitest';
import { ROUTES } from '../../../src/api/routes/index.ts';
import { USER_ROLES } from '../../../src/contract/index.ts';
import { ROLES_FOR } from '../../../src/hub/access/caller.ts';
import { plain } from '../../support/documents.ts';
import { AUDIENCE, startProvider, visitor } from '../../support/provider.ts';

const SRE = { claims: { groups: 'sre' }, role: 'editor' };
const PATH = '/v1/issuers/corp';

export function signOn(world) {
  const { request, api } = world;
  let provider;
  beforeEach(async () => {
    provider = await startProvider(world.hub.url);
  });
  afterEach(async () => {
    provider.stop();
    await request('DELETE', PATH);
  });

  const trust = (...bindings) => api('PUT', PATH, provider.issuer(...bindings));
  const whoami = async (token) => request('GET', '/v1/whoami', undefined, { token: await token });
  const sre = (claims?, header?) => provider.jwt({ groups: ['dev', 'sre'], ...claims }, header);
  async function signIn(next = '/ui') {
    const { visit, cookies } = visitor();
    const landed = await visit(`${world.hub.url}/ui/sign-on/corp?next=${next}`);
    return { landed, cookies, open: (path, options?) => visit(world.hub.url + path, options) };
  }

  test('an issuer is written, read back, audited and deleted, by an admin of the whole fleet alone', async () => {
    const spec = provider.issuer(SRE);
    const dryRun = await request('PUT', `${PATH}?dryRun=true`, spec);
    expect([dryRun.status, dryRun.headers.get('etag')]).toEqual([200, null]);
    expect((await request('PUT', PATH, spec, await world.as('admin', 'env=dev'))).status).toBe(403);
    expect((await request('GET', PATH)).status).toBe(404);
    expect((await request('PUT', PATH, spec)).status).toBe(201);
    expect(await api('PUT', PATH, await api('GET', PATH))).toEqual({ name: 'corp', revision: 1, ...spec });
    expect((await request('PUT', PATH, spec, { headers: { 'if-match': '"2"' } })).status).toBe(412);
    expect(await api('GET', '/v1/sign-on', undefined, { token: null })).toEqual({
      issuers: [{ name: 'corp', url: spec.url, clientId: spec.clientId, scopes: spec.scopes }],
    });
    await api('DELETE', PATH);
    const events = async (as?) => (await api('GET', '/v1/audit?kind=issuer&order=desc&limit=2', undefined, as)).items;
    expect(await events()).toMatchObject([{ action: 'issuer.delete' }, { action: 'issuer.put', detail: spec }]);
    expect(await events(await world.as('editor'))).toEqual([]);
  });

  test("a workload's claims give it the strongest role that they are bound to, for as long as they are", async () => {
    const [pull, main] = [
      { repository_id: '42', ref: 'refs/pull/7/merge' },
      { repository_id: '42', ref: 'refs/heads/main' },
    ];
    const planner = { claims: { repository_id: 42 }, role: 'planner' };
    await trust(planner, { claims: main, role: 'editor' });
    const outcome = async (claims) => {
      const { status, body } = await whoami(provider.jwt(claims));
      return body.role ?? status;
    };
    expect([await outcome(pull), await outcome(main), await outcome({ ...main, repository_id: '421' })]).toEqual([
      'planner',
      'editor',
      403,
    ]);

    await api('PUT', world.path, plain(), { token: await provider.jwt(main) });
    const { items } = await api('GET', `/v1/audit?cluster=${world.id}`);
    expect(items).toMatchObject([{ actor: 'job', tokenId: `oidc:${provider.url}?repository_id=42` }]);
    await trust(planner);
    expect(await outcome(main)).toBe('planner');
    await api('DELETE', PATH);
    expect(await outcome(main)).toBe(401);
  });

  test('a JWT is refused with its cause, and reaches no log', async () => {
    await trust(SRE);
    const now = Math.floor(Date.now() / 1000);
    const [header, payload, signature] = (await sre()).split('.');
    const publicKey = Buffer.from(provider.key.publicKey.export({ type: 'spki', format: 'pem' }));
    for (const [token, cause] of [
      [sre({ iss: `${provider.url}/other` }), 'does not trust'],
      [sre({ aud: `${AUDIENCE}.other` }), 'another audience'],
      [sre({ aud: undefined }), 'another audience'],
      [sre({ exp: now - 1 }), 'has expired'],
      [sre({ exp: undefined }), 'exp claim'],
      [sre({ nbf: now + 600 }), 'nbf claim'],
      [sre({ sub: undefined }), 'sub claim'],
      [sre({}, { alg: 'HS256', key: publicKey }), 'not signed with RSA'],
      [`${Buffer.from('{"alg":"none"}').toString('base64url')}.${payload}.`, 'not signed with RSA'],
      [`${header}.${(await sre({ sub: 'other' })).split('.')[1]}.${signature}`, 'not signed by a key'],
      ['eyJ.x.y', 'malformed'],
    ]) {
      expect((await whoami(token)).body).toMatchObject({ status: 401, detail: expect.stringContaining(cause) });
    }
    expect((await whoami(sre({ nbf: now + 20, aud: ['other', AUDIENCE] }))).status).toBe(200);
    expect(world.hub.output()).not.toContain(signature);
  });

  test('a new key works at once, the old one stops, and unknown keys cost the issuer few requests', async () => {
    await trust(SRE);
    const old = await sre();
    expect((await whoami(old)).status).toBe(200);
    provider.rotateKey();
    expect((await whoami(sre())).status).toBe(200);
    for (let i = 0; i < 8; i++) expect((await whoami(old)).status).toBe(401);
    expect(provider.requests.filter((url) => url === '/jwks').length).toBeLessThan(7);
  });

  test('with the issuer down, agents and static tokens go on and ask it nothing', async () => {
    provider.isDown = true;
    await trust(SRE);
    await api('PUT', world.path, plain());
    const agent = await api('POST', `${world.path}/tokens`);
    const etag = (await request('GET', `${world.path}/bundle`, undefined, agent)).headers.get('etag');
    const again = await request('GET', `${world.path}/bundle`, undefined, {
      ...agent,
      headers: { 'if-none-match': etag },
    });
    const page = await visitor().visit(`${world.hub.url}/ui/sign-in`, { form: { token: world.hub.token } });
    expect([again.status, page.status, provider.requests]).toEqual([304, 200, []]);
    expect([(await whoami(sre())).status, (await signIn()).landed.status]).toEqual([503, 503]);
    provider.isDown = false;
    expect((await whoami(sre())).status).toBe(200);
    provider.isDown = true;
    expect((await whoami(sre())).status).toBe(200);
  });

  test('a person signs in by the code flow, and the session follows the binding and ends with it', async () => {
    await trust(SRE);
    const { landed, open, cookies } = await signIn('/ui/rollouts');
    expect(landed).toMatchObject({
      url: `${world.hub.url}/ui/rollouts`,
      body: expect.stringMatching(/sre-1@example.com.*editor/s),
    });
    expect(provider.requests.join()).toContain('code_challenge_method=S256');
    expect((await whoami(cookies.get('fleetconf_session'))).status).toBe(401);
    await trust({ ...SRE, role: 'viewer' });
    expect((await open('/ui')).body).toContain('· viewer');
    const secret = cookies.get('fleetconf_session');
    await trust();
    expect((await open('/ui')).url).toContain('/ui/sign-in?ended');
    await trust(SRE);
    cookies.set('fleetconf_session', secret);
    expect((await open('/ui')).url).toContain('/ui/sign-in?ended');
  });

  test('no session comes of a refusal, a person without a binding, a callback in another browser, or a pasted JWT', async () => {
    await trust(SRE);
    const refused = (cause) => ({ status: 401, body: expect.stringContaining(cause) });
    const { visit } = visitor();
    const { url: callback } = await visit(`${world.hub.url}/ui/sign-on/corp`, { stopAt: /\/ui\/callback/ });
    expect(await visitor().visit(callback)).toMatchObject(refused('in this browser'));
    expect((await visit(callback)).status).toBe(200);
    expect(await visit(callback)).toMatchObject(refused('in this browser'));
    expect(await visit(`${world.hub.url}/ui/sign-in`, { form: { token: await sre() } })).toMatchObject(
      refused('is a JWT'),
    );
    provider.groups = ['dev'];
    expect((await signIn()).landed).toMatchObject(refused('No binding'));
    provider.person = null;
    expect((await signIn()).landed).toMatchObject(refused('access_denied'));
  });

  test.each(USER_ROLES)(
    'the access matrix: a JWT of the role %s gets what such a token gets, and a session no route',
    async (role) => {
      await trust({ ...SRE, role });
      const cookie = `fleetconf_session=${(await signIn()).cookies.get('fleetconf_session')}`;
      const identities = [await world.as(role), { token: await sre() }, { token: null, headers: { cookie } }];
      for (const { method, path, operationId } of ROUTES) {
        const call = (as) => request(method.toUpperCase(), path.replace(/\{\w+\}/g, '404'), undefined, as);
        const [token, jwt, session] = (await Promise.all(identities.map(call))).map(({ status }) => status);
        expect([operationId, jwt, jwt !== 403, session]).toEqual([
          operationId,
          token,
          ROLES_FOR[operationId].includes(role),
          401,
        ]);
      }
    },
  );

  test("a binding's selector limits a JWT and a session as it does a token", async () => {
    await world.member('mine', plain(), { team: world.id });
    await world.member('theirs', plain());
    await trust({ ...SRE, role: 'admin', selector: `team=${world.id}` });
    const [jwt, { open }] = [{ token: await sre() }, await signIn()];
    const outcomes = async (suffix) => [
      (await request('PATCH', world.pathOf(suffix), {}, jwt)).status,
      (await open(`/ui/clusters/${world.id}-${suffix}`)).status,
    ];
    expect([await outcomes('mine'), await outcomes('theirs')]).toEqual([
      [200, 200],
      [404, 404],
    ]);
    expect((await request('PUT', PATH, provider.issuer(SRE), jwt)).status).toBe(403);
  });
}
