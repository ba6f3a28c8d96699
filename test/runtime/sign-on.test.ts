import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { IssuerRequest } from '../../src/contract/index.ts';
import { issuersAt } from '../../src/domain/model/issuers.ts';
import { checkFields } from '../../src/domain/requests/fields.ts';
import { jwtIdentity } from '../../src/hub/access/identity.ts';
import { Provider } from '../../src/hub/access/jwt.ts';
import { startProvider } from '../support/provider.ts';

const GITHUB = 'https://token.actions.githubusercontent.com';

test.each([
  ['https://id.example.com/', { groups: 'sre' }, undefined],
  ['http://localhost:5556/dex', { groups: 'sre' }, undefined],
  ['http://id.example.com', { groups: 'sre' }, 'url'],
  ['http://localhost.example.com', { groups: 'sre' }, 'url'],
  ['https://user:password@id.example.com', { groups: 'sre' }, 'url'],
  ['https://id.example.com/.well-known/openid-configuration', { groups: 'sre' }, 'url'],
  ['https://id.example.com', undefined, 'bindings[0].claims'],
  ['https://id.example.com', {}, 'bindings[0].claims'],
  ['https://id.example.com', { aud: 'hub' }, 'bindings[0].claims'],
  ['https://id.example.com', { groups: null }, 'bindings[0].claims.groups'],
  ['https://id.example.com', { groups: [] }, 'bindings[0].claims.groups'],
  [GITHUB, { ref: 'refs/heads/main' }, 'bindings[0].claims'],
  [GITHUB, { ref: 'refs/heads/main', repository: 'example/fleet' }, undefined],
  ['https://accounts.google.com', { email_verified: true }, 'bindings[0].claims'],
  ['https://accounts.google.com', { hd: 'example.com' }, undefined],
  [
    'https://id.example.com',
    Object.fromEntries(Array.from({ length: 21 }, (_, i) => [`c${i}`, i])),
    'bindings[0].claims',
  ],
  ['https://gitlab.com/', { ref_protected: true }, 'bindings[0].claims'],
])('an issuer at %s that binds %j has a fault at %s', (url, claims, path) => {
  const { errors } = checkFields(IssuerRequest, { url, audience: 'hub', bindings: [{ claims, role: 'editor' }] });
  expect(errors?.[0].path).toBe(path);
});

test("Google's iss is the same issuer and the same person with and without its scheme", () => {
  const google = { url: 'https://accounts.google.com' };
  expect(issuersAt([google, { url: GITHUB }], 'accounts.google.com')).toEqual([google]);
  expect(jwtIdentity({ iss: 'accounts.google.com', sub: '1' })).toEqual(jwtIdentity({ iss: google.url, sub: '1' }));
});

describe("an issuer's keys", () => {
  const hub = { log: { warn: vi.fn() }, defer() {} };
  const pass = (seconds) => vi.setSystemTime(Date.now() + seconds * 1000);
  afterEach(() => vi.useRealTimers());

  async function start() {
    const issuer = await startProvider('http://127.0.0.1');
    onTestFinished(issuer.stop);
    vi.useFakeTimers({ toFake: ['Date'] });
    const fetches = () => issuer.requests.filter((url) => url.startsWith('/.well-known')).length;
    return { issuer, fetches, provider: new Provider(issuer.url) };
  }

  test('are fetched once for many callers, three times in 30 seconds at most, and anew after five minutes', async () => {
    const { provider, fetches } = await start();
    await Promise.all([1, 2, 3, 4].map(() => provider.published(hub)));
    expect(fetches()).toBe(1);
    for (let i = 0; i < 10; i++) await provider.publishedAnew(hub);
    expect(fetches()).toBe(3);
    pass(299);
    await provider.published(hub);
    expect(fetches()).toBe(3);
    pass(2);
    await provider.published(hub);
    expect(fetches()).toBe(4);
  });

  test('serve for an hour while it is down, and its failures are bounded too', async () => {
    const { issuer, provider, fetches } = await start();
    const known = await provider.published(hub);
    issuer.isDown = true;
    pass(3599);
    for (let i = 0; i < 10; i++) expect(await provider.published(hub)).toBe(known);
    expect(fetches()).toBe(4);
    pass(2);
    await expect(provider.published(hub)).rejects.toMatchObject({ code: 'unavailable' });
    issuer.isDown = false;
    pass(30);
    expect(await provider.published(hub)).not.toBe(known);
  });

  test('are not taken from a provider that goes by another name', async () => {
    const { issuer } = await start();
    const provider = new Provider(issuer.url.replace('127.0.0.1', 'localhost'));
    await expect(provider.published(hub)).rejects.toMatchObject({ code: 'unavailable' });
    expect(hub.log.warn.mock.lastCall[0].cause).toBe(`It calls itself ${issuer.url}`);
  });
});
