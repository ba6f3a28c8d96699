import { afterAll, beforeAll, beforeEach, expect } from 'vitest';
import { ROUTES } from '../../src/api/routes/index.ts';
import { Problem } from '../../src/contract/index.ts';
import { auditRateIn, HEALTHY } from '../support/documents.ts';
import { startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';

/** Its manifest lets it write the objects of every part, and no kind of `objects`. */
const AGENT = { version: 'test', features: ['write:*'] };

/** Stricter than the check of every test hub: a failure must be a problem, and a cluster document must be valid. */
function checkContract(method, url, { status, body, headers }) {
  if (status >= 400) {
    expect(headers.get('content-type')).toBe('application/problem+json');
    expect(Problem.parse(body)).toMatchObject({ status, requestId: headers.get('x-request-id') });
    return;
  }
  const path = url.split('?')[0];
  const fits = (route) => new RegExp(`^${route.path.replace(/\{\w+\}/g, '[^/]+')}$`).test(path);
  const route = ROUTES.find((each) => each.method === method.toLowerCase() && fits(each));
  if (!route) return;
  expect(Object.keys(route.replies)).toContain(String(status));
  expect(route.replies[status].schema?.safeParse(body).error).toBeUndefined();
}

/** Starts a hub on a Postgres of its own. */
export function onPostgres(env = {}, start = startHub) {
  return async () => {
    const server = await startPostgres();
    const DATABASE_URL = await server.createDatabase();
    const hub = await start({ DATABASE_URL, ...env });
    return { ...hub, DATABASE_URL, stop: () => hub.stop().then(() => server.stop()) };
  };
}

/** One hub for a suite. Each test gets an `id` to keep its clusters and profiles apart from the others'. */
export function useHub(start) {
  let tests = 0;
  const world = {};
  beforeAll(async () => {
    world.hub = await start();
  });
  afterAll(() => world.hub?.stop());
  beforeEach(() => {
    world.id = `t${++tests}`;
    world.path = `/v1/clusters/${world.id}`;
  });

  async function request(method, path, body?, options?) {
    const reply = await world.hub.request(method, path, body, options);
    checkContract(method, path, reply);
    return reply;
  }
  async function api(method, path, body?, options?) {
    const reply = await request(method, path, body, options);
    if (reply.status >= 400) throw new Error(`${method} ${path} gave ${reply.status}: ${reply.body.detail}`);
    return reply.body;
  }
  const pathOf = (suffix) => `/v1/clusters/${world.id}-${suffix}`;
  const bundle = (suffix) => api('GET', `${pathOf(suffix)}/bundle`);

  return Object.assign(world, {
    request,
    api,
    pathOf,
    bundle,
    /** Options that send a new token of this role. */
    as: async (role, selector?) => ({ token: (await api('POST', '/v1/tokens', { role, selector })).token }),
    /** Puts one of the test's clusters, with the label `test=ID`. */
    member: (suffix, document, labels = {}) =>
      api('PUT', pathOf(suffix), { ...document, labels: { test: world.id, ...labels } }),
    /** Puts a profile that selects the test's clusters. */
    profile: (spec, { suffix = 'p', query = '', ...options } = {}) =>
      request('PUT', `/v1/profiles/${world.id}-${suffix}${query}`, { selector: `test=${world.id}`, ...spec }, options),
    /** For a test that is not about the default limit on reboots, which the other tests' clusters may fill. */
    liftLimit: () => api('PUT', `/v1/policies/${world.id}-lift`, { selector: `test=${world.id}`, maxDisrupted: 1000 }),
    rates: (...suffixes) => Promise.all(suffixes.map(async (suffix) => auditRateIn(await bundle(suffix)))),
    /** Reports what is served as applied. */
    report: async (suffix, conditions = HEALTHY, more = {}) =>
      api('PUT', `${pathOf(suffix)}/status`, {
        appliedRevision: (await bundle(suffix)).revision,
        conditions,
        agent: AGENT,
        ...more,
      }),
  });
}
