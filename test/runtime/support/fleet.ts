import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { ROOT } from '../../support/hub.ts';

export const INLINE_SECRET = 'made-up-client-secret';
export const example = (name) => readFileSync(`${ROOT}examples/${name}.yaml`, 'utf8');

export const report = (appliedRevision, { Available = 'True', Degraded = 'False' } = {}) => ({
  appliedRevision,
  conditions: Object.entries({ Available, Degraded, Progressing: 'False' }).map(([type, status]) => ({ type, status })),
});

/** A harmless setting that shows in the bundle. */
export const withRateLimit = (rateLimit) => ({
  operatorNetwork: { spec: { defaultNetwork: { ovnKubernetesConfig: { policyAuditConfig: { rateLimit } } } } },
});

export const plainCluster = (labels = {}) => ({
  labels,
  release: '4.20',
  network: {
    spec: {
      networkType: 'OVNKubernetes',
      clusterNetwork: [{ cidr: '10.128.0.0/14', hostPrefix: 23 }],
      serviceNetwork: ['172.30.0.0/16'],
    },
  },
});

export const azureCluster = (data) => ({
  release: '4.20',
  infrastructure: {
    spec: { cloudConfig: { name: 'cloud-provider-config', key: 'config' }, platformSpec: { type: 'Azure' } },
    status: { platformStatus: { type: 'Azure', azure: { cloudName: 'AzurePublicCloud' } } },
  },
  cloudConfig: { data },
  waive: ['hazard-inline-secret'],
});

const AWKWARD_FILES = {
  config: `{ "location":\t"westeurope",\r\n  "aadClientSecret": "${INLINE_SECRET}", "cloud": "AzurePublicCloud" }`,
  'zz-longer-key': 'Grüße 🙂 \u2028 \\N \\u0000 "quoted"\n',
  a: '',
  long: 'Stored apart. '.repeat(2000),
};

/** Puts a row in every table, and leaves a paused rollout that has reached `staging` and not `prod`. */
export async function seedFleet({ api, url }) {
  await api('PUT', '/v1/clusters/secret', azureCluster(AWKWARD_FILES));
  for (const name of ['aws', 'azure', 'nutanix', 'vsphere']) {
    await api('PUT', `/v1/clusters/${name}`, example(name));
  }
  await api('PUT', '/v1/pools/pods', { cidr: '10.0.0.0/8', domain: 'seeded', reserved: ['10.0.0.0/16'] });
  await api('PUT', '/v1/clusters/staging', { ...plainCluster({ ring: 'staging' }), addressing: { domain: 'seeded' } });
  await api('PUT', '/v1/clusters/prod', plainCluster({ ring: 'prod' }));
  await api('PATCH', '/v1/clusters/prod', { labels: { zone: 'b' } });
  await api('POST', '/v1/pools/pods/allocations', { cluster: 'prod', purpose: 'pods', prefixLength: 16 });

  await api('PUT', '/v1/policies/prod', { selector: 'ring=prod', maxDisrupted: 1 });
  const owned = { documents: [{ kind: 'Policy', name: 'prod', selector: 'ring=prod', maxDisrupted: 1 }], owner: 'git' };
  await api('POST', `/v1/plans/${(await api('POST', '/v1/plans', owned)).id}/apply`);
  await api('POST', '/v1/plans', owned);

  await api('PUT', '/v1/clusters/aws/hold', { reason: 'Mended by hand' });
  await api('PUT', '/v1/clusters/patched', plainCluster({ site: 'east' }));
  const documents = [
    { kind: 'Cluster', name: 'patched', ...plainCluster({ site: 'east', zone: 'a' }) },
    {
      kind: 'Profile',
      name: 'east',
      selector: 'site',
      config: withRateLimit(7),
      rollout: { waves: [{ approvals: 1 }] },
    },
  ];
  await api('POST', `/v1/plans/${(await api('POST', '/v1/plans', { documents })).id}/apply`);
  await api('POST', `/v1/rollouts/${(await api('GET', '/v1/profiles/east')).status.rollout.id}/abort`);

  await api('PUT', '/v1/clusters/retired', plainCluster());
  await api('POST', '/v1/clusters/retired/tokens');
  await api('DELETE', '/v1/clusters/retired');

  const tokens = {
    viewer: (await api('POST', '/v1/tokens', { role: 'viewer', selector: 'ring=prod' })).token,
    staging: (await api('POST', '/v1/clusters/staging/tokens')).token,
    prod: (await api('POST', '/v1/clusters/prod/tokens')).token,
  };
  const bindings = [{ claims: { groups: 'sre' }, role: 'editor' }];
  await api('PUT', '/v1/issuers/corp', { url: 'http://127.0.0.1/issuer', audience: 'hub', bindings });
  // No seeded cluster reverts, so nothing is sent.
  await api('PUT', '/v1/webhooks/prod', { url: `${url}/healthz`, events: ['cluster.reverted'] });
  await api('POST', '/ui/sign-in', `token=${tokens.viewer}`, { headers: { 'sec-fetch-site': 'same-origin' } });
  const parts = { network: { properties: { spec: { type: 'object' } } } };
  await api('PUT', '/v1/clusters/staging/schemas', { digest: hash('sha256', JSON.stringify(parts)), parts });
  await api('PUT', '/v1/clusters/staging/status', report(1), { token: tokens.staging });
  await api(
    'PUT',
    '/v1/clusters/prod/status',
    { ...report(2), observed: { release: '4.20.3' } },
    { token: tokens.prod },
  );

  const { status } = await api('PUT', '/v1/profiles/audit', {
    selector: 'ring',
    config: withRateLimit(50),
    rollout: { waves: [{ selector: 'ring=staging' }], soakSeconds: 0 },
  });
  while ((await api('GET', '/v1/clusters/staging')).revision < 2) await sleep(50);
  await api('POST', `/v1/rollouts/${status.rollout.id}/pause`);
  return { tokens, rollout: status.rollout.id };
}

/** What an admin can read, by path. Reading it changes none of it. */
export async function readFleet({ api }) {
  const answers = {};
  const read = async (path) => {
    answers[path] = await api('GET', path);
    return answers[path];
  };
  for (const { name, revision } of (await read('/v1/clusters')).items) {
    const parts = ['bundle', 'effective', 'status', 'revisions', 'revisions/1', `revisions/${revision}`];
    for (const part of parts) await read(`/v1/clusters/${name}/${part}`);
  }
  for (const { id } of (await read('/v1/rollouts')).items) await read(`/v1/rollouts/${id}/clusters`);
  for (const list of [
    'profiles',
    'policies',
    'plans',
    'owners',
    'pools',
    'addresses',
    'tokens',
    'issuers',
    'webhooks',
    'audit',
    'fleet',
  ])
    await read(`/v1/${list}`);
  await read('/v1/clusters/secret/cloud.conf');
  return answers;
}
