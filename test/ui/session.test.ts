import { afterAll, beforeAll, expect, test } from 'vitest';
import { startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { launchBrowser, openPage, signIn } from './browser.ts';
import { azure, SECRETS, seedFleet, startRollout } from './seed.ts';

describeWith(['chromium', 'postgres'], 'signing in, and what a token sees', () => {
  let postgres, hub, browser, fleet;
  beforeAll(async () => {
    [postgres, browser] = await Promise.all([startPostgres(), launchBrowser()]);
    hub = await startHub({ DATABASE_URL: await postgres.createDatabase() });
    fleet = await seedFleet(hub);
  });
  afterAll(async () => {
    await Promise.all([browser?.close(), hub?.stop()]);
    await postgres?.stop();
  });

  const post = (path, fields, headers = { origin: hub.url }, at = hub) =>
    at.request('POST', path, String(new URLSearchParams(fields)), { token: null, headers });
  const withCookie = (path, cookie, at = hub) =>
    at.request('GET', path, undefined, { token: null, headers: { cookie } });
  const cookieOf = ({ headers }) => headers.get('set-cookie')?.split(';')[0] ?? '';
  const get = async (path, token) => withCookie(path, cookieOf(await post('/ui/sign-in', { token })));
  const issue = (fields) => hub.api('POST', '/v1/tokens', { name: 'tester', role: 'viewer', ...fields });

  test('leads from / through the form to the fleet, and out again', async () => {
    const { page, complaints } = await openPage(browser, hub.url);
    const visited = [];
    page.on('request', (request) => visited.push(request.url()));
    await signIn(page, ` ${hub.token} `, '/');
    expect(page.url()).toBe(`${hub.url}/ui`);
    expect(await page.context().cookies()).toMatchObject([
      { httpOnly: true, sameSite: 'Lax', path: '/ui', secure: false },
    ]);
    expect(await page.evaluate('document.cookie')).toBe('');
    expect(visited.join() + (await page.content()) + hub.output()).not.toContain(hub.token);

    await page.getByRole('button', { name: 'Sign out' }).click();
    await page.getByLabel('Token').waitFor();
    expect(await page.context().cookies()).toEqual([]);
    expect(complaints).toEqual([]);
  });

  test('returns to the page that was asked for', async () => {
    const { page } = await openPage(browser, hub.url);
    await signIn(page, hub.token, '/ui/clusters/cloud/diff?from=2&to=1');
    expect(page.url()).toBe(`${hub.url}/ui/clusters/cloud/diff?from=2&to=1`);
  });

  test.each(['//other.invalid/ui', 'https://other.invalid/ui', '/ui/../v1/tokens', '/uix', '/ui?a=\r\nb: c'])(
    'does not follow next=%j',
    async (next) => {
      expect((await post('/ui/sign-in', { token: hub.token, next })).headers.get('location')).toBe('/ui');
    },
  );

  test('shows no page but the reference without a session, and the cookie opens no API route', async () => {
    for (const path of Object.keys(fleet.pages)) {
      const { status } = await hub.request('GET', path, undefined, { token: null });
      expect([path, status]).toEqual([path, path === '/docs' ? 200 : 303]);
    }
    expect((await get('/v1/clusters', hub.token)).status).toBe(401);
  });

  test("refuses an unknown token and an agent's, without repeating them", async () => {
    const agent = await hub.api('POST', '/v1/clusters/alpha/tokens', {});
    for (const [token, cause] of [
      ['fc_mistyped', 'unknown, expired or revoked'],
      [agent.token, 'agent&#39;s token'],
    ]) {
      const { status, headers, body } = await post('/ui/sign-in', { token });
      expect([status, headers.get('set-cookie')]).toEqual([401, null]);
      expect(body).toContain(cause);
      expect(body + hub.output()).not.toContain(token);
      expect((await get('/ui/clusters/alpha', token)).status).toBe(303);
    }
  });

  test('the cookie is not the token, nor the token a cookie, and a copy of it ends with signing out', async () => {
    const cookie = cookieOf(await post('/ui/sign-in', { token: hub.token }));
    expect(cookie).not.toContain(hub.token);
    expect((await hub.request('GET', '/v1/clusters', undefined, { token: cookie.split('=')[1] })).status).toBe(401);
    expect((await withCookie('/ui', `fleetconf_session=${hub.token}`)).status).toBe(303);
    expect((await withCookie('/ui', cookie)).status).toBe(200);
    await post('/ui/sign-out', {}, { origin: hub.url, cookie });
    expect((await withCookie('/ui', cookie)).status).toBe(303);
  });

  test('ends a session when its token is revoked', async () => {
    const { id, token } = await issue();
    const { page } = await openPage(browser, hub.url);
    await signIn(page, token);
    await hub.api('DELETE', `/v1/tokens/${id}`);
    await page.reload();
    expect(await page.locator('main').innerText()).toContain('expired or was revoked');
    expect(await page.context().cookies()).toEqual([]);
  });

  test.each(['/ui/sign-in', '/ui/sign-out'])('refuses a post to %s from elsewhere', async (path) => {
    const strangers = [
      {},
      { origin: 'null' },
      { origin: 'https://other.invalid' },
      { origin: hub.url, 'sec-fetch-site': 'same-site' },
    ];
    for (const from of strangers) {
      const { status, headers } = await post(path, { token: hub.token }, from);
      expect([status, headers.get('set-cookie')]).toEqual([403, null]);
    }
  });

  test('refuses an oversized form', async () => {
    expect((await post('/ui/sign-in', { token: 'x'.repeat(40_000) })).status).toBe(413);
  });

  test('behind a proxy, takes posts from the public URL, marks the cookie Secure and keeps the rate limit', async () => {
    const origin = 'https://hub.invalid';
    const proxied = await startHub({
      DATABASE_URL: hub.env.DATABASE_URL,
      FLEETCONF_PUBLIC_URL: origin,
      FLEETCONF_RATE_LIMIT: '1',
    });
    const { headers } = await post('/ui/sign-in', { token: proxied.token }, { origin }, proxied);
    const replies = await Promise.all(
      Array.from({ length: 20 }, () => withCookie('/ui/rollouts', cookieOf({ headers }), proxied)),
    );
    await proxied.stop();
    expect(headers.get('set-cookie')).toContain('; Secure');
    expect(replies.find(({ status }) => status === 429)?.body).toContain('Too many requests');
  });

  test('shows a limited token nothing of other clusters', async () => {
    const { token } = await issue({ selector: 'team=red' });
    const hidden = await startRollout(hub, 'blue-only', 'team=blue');
    await hub.api('PATCH', '/v1/clusters/gamma', { labels: { site: 'far' } });
    for (const path of [...Object.keys(fleet.pages), `/ui/rollouts/${hidden}`].filter((each) => each !== '/docs')) {
      const { status, body } = await get(path, token);
      const foreign = /gamma|cloud/.test(path) || path.includes(hidden);
      expect([path, status]).toEqual([path, foreign ? 404 : path.includes('/do/') ? 403 : 200]);
      if (!foreign) expect(body).not.toMatch(/gamma|10\.140\.0\.0\/16|172\.29\.|10\.0\.1\.0|Azure|blue/);
    }
    expect((await get('/ui', token)).body).toMatch(/match <code>team=red<\/code>.*>2 clusters</s);
    expect((await get('/ui?selector=team%3Dblue', token)).body).toContain('No cluster matches');
    expect((await get('/ui/addresses?address=10.140.0.1', token)).body).toContain('None of your clusters holds it');
  });

  test('hides inline credentials from an admin too', async () => {
    for (const aadClientSecret of SECRETS) {
      await hub.api('PUT', '/v1/clusters/keyed', { ...azure({ aadClientSecret }), waive: ['hazard-inline-secret'] });
    }
    expect(JSON.stringify(await hub.api('GET', '/v1/clusters/keyed'))).toContain(SECRETS[1]);
    const tabs = {
      '': 'Findings',
      '/fields': '__REDACTED__',
      '/rendered': '__REDACTED__',
      '/rendered?revision=1': '__REDACTED__',
      '/diff': 'A credential differs',
    };
    for (const [tab, text] of Object.entries(tabs)) {
      const { body } = await get(`/ui/clusters/keyed${tab}`, hub.token);
      expect(body).toContain(text);
      expect(body).not.toContain('s3cret');
    }
  });

  test('says so when the database is away, and keeps the session', async () => {
    const cookie = cookieOf(await post('/ui/sign-in', { token: hub.token }));
    await postgres.stop('SIGINT');
    const { status, headers, body } = await withCookie('/ui', cookie);
    await postgres.start();
    expect([status, headers.get('set-cookie')]).toEqual([503, null]);
    expect(body).toContain('The database does not answer');
  });
});
