import { hash, randomBytes } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { example, plainCluster, report, seedFleet, withRateLimit } from '../runtime/support/fleet.ts';
import { startHub } from '../support/hub.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { operationsOf } from './support/openapi.ts';

// Every call is about the cluster `prod`. A "near" token's selector matches it, and a "far" one's does not.
const INVALID = ['none', 'unknown', 'revoked', 'expired', 'traded'];
const ADMINS = ['admin', 'near admin'];
const EDITORS = [...ADMINS, 'editor', 'near editor'];
const PLANNERS = [...EDITORS, 'planner', 'near planner'];
const READERS = [...PLANNERS, 'viewer', 'near viewer'];
const ALL_READERS = [...READERS, 'far admin', 'far editor', 'far planner', 'far viewer'];
const AGENTS = ['own agent', 'own enrolled'];
const KINDS = [
  ...INVALID,
  ...ALL_READERS,
  ...AGENTS,
  'own enrolment',
  'other agent',
  'other enrolled',
  'other enrolment',
];

const sha256 = (text) => hash('sha256', text);
const secret = () => randomBytes(24).toString('hex');

/** Who may call each operation, and a body that is right for it. Written from the manual, never from `x-roles`. */
const ACCESS = {
  getHealth: [KINDS],
  getReadiness: [KINDS],
  getMetrics: [['admin', 'editor', 'planner', 'viewer']],
  validate: [ALL_READERS, { cluster: {} }],
  importCluster: [ALL_READERS, example('install-config')],
  listClusters: [ALL_READERS],
  getCluster: [READERS],
  putCluster: [EDITORS, plainCluster({ ring: 'prod' })],
  patchCluster: [EDITORS, {}],
  deleteCluster: [EDITORS],
  getEffectiveDocument: [READERS],
  listClusterObjects: [READERS],
  getClusterHosts: [READERS],
  adoptCluster: [EDITORS],
  listRevisions: [READERS],
  getRevision: [READERS],
  diffRevisions: [READERS],
  rollBackCluster: [EDITORS, { revision: 2 }],
  getBundle: [[...READERS, ...AGENTS]],
  getCloudConf: [[...READERS, ...AGENTS]],
  getStatus: [READERS],
  putStatus: [[...ADMINS, ...AGENTS], report(2)],
  requestPermit: [AGENTS, { revision: 1, digest: '', appliedRevision: 1, disrupts: false, repairs: [] }],
  getSchemas: [READERS],
  putSchemas: [[...ADMINS, ...AGENTS], { digest: sha256('{}'), parts: {} }],
  listUpgradeChecks: [ALL_READERS],
  getUpgradeSummary: [ALL_READERS],
  createAgentToken: [ADMINS, {}],
  createAgentManifest: [ADMINS, { hubUrl: 'https://hub.example.com' }],
  exchangeCredential: [['own enrolment', 'own enrolled'], { tokenHash: sha256('taken') }],
  listProfiles: [ALL_READERS],
  getProfile: [READERS],
  putProfile: [EDITORS, { selector: 'ring=prod', priority: 1, config: withRateLimit(9) }],
  deleteProfile: [EDITORS],
  listProfileRevisions: [READERS],
  getProfileRevision: [READERS],
  rollBackProfile: [EDITORS, {}],
  listRollouts: [ALL_READERS],
  getRollout: [READERS],
  getRolloutChange: [READERS],
  listRolloutMembers: [READERS],
  pauseRollout: [EDITORS],
  resumeRollout: [EDITORS],
  abortRollout: [EDITORS],
  approvePlan: [EDITORS],
  approveRollout: [EDITORS],
  listPolicies: [ALL_READERS],
  getPolicy: [ALL_READERS],
  putPolicy: [ADMINS, { selector: 'ring=prod', maxDisrupted: 2 }],
  deletePolicy: [ADMINS],
  holdCluster: [EDITORS, { reason: 'INC-1' }],
  unholdCluster: [EDITORS],
  acceptFailure: [EDITORS],
  continueProcedure: [EDITORS],
  listPools: [ALL_READERS],
  getPool: [ALL_READERS],
  putPool: [['admin', 'editor'], { cidr: '192.168.0.0/16', domain: 'seeded' }],
  deletePool: [['admin', 'editor']],
  allocate: [EDITORS, { cluster: 'prod', purpose: 'spare', prefixLength: 24 }],
  releaseAllocation: [EDITORS],
  listAddresses: [ALL_READERS],
  createPlan: [PLANNERS, { documents: [{ kind: 'Cluster', name: 'prod', ...plainCluster({ ring: 'prod' }) }] }],
  createPlanPart: [[...PLANNERS, 'far admin', 'far editor', 'far planner'], { documents: [] }],
  listPlans: [ALL_READERS],
  getPlan: [READERS],
  applyPlan: [EDITORS],
  listOwners: [ALL_READERS],
  getFleetSummary: [ALL_READERS],
  getCalendar: [ALL_READERS],
  listDisruptions: [ALL_READERS],
  listAudit: [ALL_READERS],
  getAuditEvent: [READERS],
  listWebhooks: [['admin']],
  getWebhook: [['admin']],
  putWebhook: [['admin'], { url: 'http://127.0.0.1/only-a-dry-run' }],
  deleteWebhook: [['admin']],
  getSignOn: [KINDS],
  whoami: [ALL_READERS],
  listIssuers: [['admin']],
  getIssuer: [['admin']],
  putIssuer: [
    ['admin'],
    { url: 'http://127.0.0.1/issuer', audience: 'hub', bindings: [{ claims: { groups: 'sre' }, role: 'viewer' }] },
  ],
  deleteIssuer: [['admin']],
  listTokens: [[...ADMINS, 'far admin']],
  createToken: [ADMINS, { role: 'viewer', selector: 'ring=prod' }],
  revokeToken: [ADMINS],
};

describeWith(['postgres'], 'every route against every kind of token', () => {
  const tokens = { none: null, unknown: `fc_${secret()}` };
  let postgres;
  let hub;
  let operations;
  let rollout;

  async function enrolmentToken(cluster) {
    const manifest = await hub.api('POST', `/v1/clusters/${cluster}/agent-manifest`, ACCESS.createAgentManifest[1]);
    return /fce_[\w-]+/.exec(manifest)[0];
  }

  async function enrol(cluster, next) {
    const token = await enrolmentToken(cluster);
    await hub.api('POST', `/v1/clusters/${cluster}/credential`, { tokenHash: sha256(next) }, { token });
    return token;
  }

  beforeAll(async () => {
    postgres = await startPostgres();
    hub = await startHub({ DATABASE_URL: await postgres.createDatabase() });
    ({ operations } = await operationsOf(hub));
    const seeded = await seedFleet(hub);
    await hub.api('POST', `/v1/rollouts/${seeded.rollout}/abort`);
    const granted = { ...report(2), agent: { version: 'test', features: ['write:*'] } };
    await hub.api('PUT', '/v1/clusters/prod/status', granted);
    const { infrastructure, cloudConfig } = await hub.api('GET', '/v1/clusters/azure');
    const profile = { selector: 'ring=prod', config: { infrastructure, cloudConfig } };
    await hub.api('PUT', '/v1/profiles/cloud', profile);
    const { status } = await hub.api('PUT', '/v1/profiles/prod', {
      selector: 'ring=prod',
      priority: 1,
      config: withRateLimit(8),
      rollout: {},
    });
    rollout = status.rollout.id;

    const issue = (request) => hub.api('POST', '/v1/tokens', request);
    for (const role of ['admin', 'editor', 'planner', 'viewer']) {
      tokens[role] = (await issue({ role })).token;
      tokens[`near ${role}`] = (await issue({ role, selector: 'ring=prod' })).token;
      tokens[`far ${role}`] = (await issue({ role, selector: 'ring=staging' })).token;
    }
    for (const [whose, cluster] of Object.entries({ own: 'prod', other: 'staging' })) {
      tokens[`${whose} agent`] = seeded.tokens[cluster];
      tokens[`${whose} enrolled`] = `fca_${secret()}`;
      tokens.traded = await enrol(cluster, tokens[`${whose} enrolled`]);
      tokens[`${whose} enrolment`] = await enrolmentToken(cluster);
    }
    // With its hash taken, a permitted exchange ends in 409 and uses up no token.
    await enrol('aws', 'taken');
    const [revoked, expired] = [await issue({ role: 'admin' }), await issue({ role: 'admin' })];
    await hub.api('DELETE', `/v1/tokens/${revoked.id}`);
    await query(hub.env.DATABASE_URL, 'update tokens set expires_at = now() where id = $1', [expired.id]);
    Object.assign(tokens, { revoked: revoked.token, expired: expired.token });
  });
  afterAll(() => Promise.all([hub?.stop(), postgres?.stop()]));

  /** Makes what a permitted call would use up. */
  async function urlOf({ operationId, path, parameters = [] }) {
    const values = { name: path.startsWith('/v1/pools') ? 'pods' : 'prod', id: rollout, n: 2, ...ACCESS.allocate[1] };
    if (path.startsWith('/v1/issuers/')) values.name = 'corp';
    if (operationId === 'getProfileRevision') values.n = (await hub.api('GET', '/v1/profiles/prod')).revision;
    if (path.startsWith('/v1/plans/')) {
      values.id = (await hub.api('POST', '/v1/plans', { documents: [] }, { token: tokens['near planner'] })).id;
    }
    if (operationId === 'getAuditEvent') values.event = (await hub.api('GET', '/v1/audit?cluster=prod')).items[0].id;
    if (operationId === 'getSchemas') await hub.api('PUT', '/v1/clusters/prod/schemas', ACCESS.putSchemas[1]);
    if (operationId === 'revokeToken') values.id = (await hub.api('POST', '/v1/clusters/prod/tokens')).id;
    if (operationId === 'releaseAllocation') await hub.api('POST', '/v1/pools/pods/allocations', ACCESS.allocate[1]);
    const dryRun = parameters.some(({ name }) => name === 'dryRun') ? '?dryRun=true' : '';
    return (
      path.replace(/\{(\w+)\}/g, (_, name) => values[name]) +
      (path.startsWith('/v1/upgrade-check') ? '?to=4.21' : dryRun)
    );
  }

  function outcomeOf(status) {
    if (status === 401) return 'unauthenticated';
    // What is out of a token's reach may look absent.
    if (status === 403 || status === 404) return 'denied';
    return status < 300 || status === 409 || status === 422 ? 'allowed' : status;
  }

  test('the table lists exactly the operations of /openapi.json', () => {
    expect(operations.map(({ operationId }) => operationId).sort()).toEqual(Object.keys(ACCESS).sort());
    expect(Object.keys(tokens).sort()).toEqual([...KINDS].sort());
  });

  test.each(Object.keys(ACCESS))('%s', async (id) => {
    const operation = operations.find(({ operationId }) => operationId === id);
    const [allowed, body] = ACCESS[id];
    const [found, expected] = [{}, {}];
    for (const kind of KINDS) {
      const { status } = await hub.request(operation.method, await urlOf(operation), body, { token: tokens[kind] });
      found[kind] = outcomeOf(status);
      const refusal = INVALID.includes(kind) ? 'unauthenticated' : 'denied';
      expected[kind] = allowed.includes(kind) ? 'allowed' : refusal;
    }
    expect(found).toEqual(expected);
  });

  test('only an admin breaks the glass', async () => {
    const headers = { 'fleetconf-break-glass': 'INC-1' };
    for (const kind of KINDS) {
      const { status } = await hub.request('PATCH', '/v1/clusters/prod', {}, { token: tokens[kind], headers });
      expect([kind, status === 200]).toEqual([kind, ADMINS.includes(kind)]);
    }
  });

  test('a poll with the current ETag is let in and refused just as one without', async () => {
    const path = '/v1/clusters/prod/bundle';
    const headers = { 'if-none-match': (await hub.request('GET', path)).headers.get('etag') };
    for (const kind of KINDS) {
      const token = tokens[kind];
      const { status } = await hub.request('GET', path, undefined, { token });
      const conditional = await hub.request('GET', path, undefined, { token, headers });
      expect([kind, conditional.status]).toEqual([kind, status === 200 ? 304 : status]);
    }
  });
});
