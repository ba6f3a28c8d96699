export const MARKUP = `<img src=x onerror=alert(1)></pre></title><script>alert(2)</script>"'&amp;`;
export const SECRETS = ['first-s3cret-value', 'second-s3cret-value'];

export const HEALTHY = [
  { type: 'Available', status: 'True' },
  { type: 'Progressing', status: 'False' },
  { type: 'Degraded', status: 'False' },
];

export function azure(settings, labels = {}) {
  return {
    labels,
    release: '4.20',
    infrastructure: {
      spec: { cloudConfig: { name: 'cloud-provider-config', key: 'config' }, platformSpec: { type: 'Azure' } },
      status: { platformStatus: { type: 'Azure', azure: { cloudName: 'AzurePublicCloud' } } },
    },
    cloudConfig: { data: { config: `${JSON.stringify({ location: 'westeurope', ...settings }, null, 2)}\n` } },
  };
}

export function addressed(labels, domain, pods, service, machineNetwork) {
  const clusterNetwork = pods.map((cidr) => ({ cidr, hostPrefix: cidr.includes(':') ? 64 : 24 }));
  return {
    labels,
    release: '4.19',
    network: { spec: { networkType: 'OVNKubernetes', clusterNetwork, serviceNetwork: service } },
    infrastructure: {
      spec: { platformSpec: { type: 'BareMetal' } },
      status: { platformStatus: { type: 'BareMetal' } },
    },
    addressing: { domain, machineNetwork },
  };
}

export function report(hub, name, appliedRevision, conditions = HEALTHY, more = {}) {
  const agent = { version: 'test', features: ['write:*'] };
  return hub.api('PUT', `/v1/clusters/${name}/status`, { appliedRevision, conditions, agent, ...more });
}

/** Two waves, `env=staging` and the rest, which stay open until their clusters report. Gives the rollout's id. */
export async function startRollout(hub, name, selector, rateLimit = 50) {
  const { status } = await hub.api('PUT', `/v1/profiles/${name}`, {
    selector,
    config: {
      operatorNetwork: { spec: { defaultNetwork: { ovnKubernetesConfig: { policyAuditConfig: { rateLimit } } } } },
    },
    rollout: { waves: [{ selector: 'env=staging' }], soakSeconds: 0 },
  });
  return status.rollout.id;
}

/** Something for every page. Gives their paths, each with a text that it must show. */
export async function seedFleet(hub) {
  const put = (name, document) => hub.api('PUT', `/v1/clusters/${name}`, document);
  await hub.api('PUT', '/v1/pools/pods', { domain: 'corp', cidr: '10.128.0.0/12', reserved: ['10.143.0.0/16'] });
  await hub.api('PUT', '/v1/pools/six', { domain: 'corp', cidr: 'fd01::/32' });
  await put(
    'alpha',
    addressed({ team: 'red', env: 'staging' }, 'corp', ['10.128.0.0/14'], ['172.30.0.0/16'], ['10.0.0.0/24']),
  );
  await put(
    'beta',
    addressed(
      { team: 'red', env: 'prod' },
      'corp',
      ['10.136.0.0/15', 'fd01:0:8000::/48'],
      ['172.31.0.0/16', 'fd02::/112'],
      ['10.0.0.0/24'],
    ),
  );
  await put('gamma', addressed({ team: 'blue' }, 'corp', ['10.140.0.0/16'], ['172.29.0.0/16'], ['10.0.1.0/28']));
  await put('cloud', azure({ vnetName: 'old-vnet' }, { team: 'blue' }));
  await put('cloud', azure({ vnetName: 'new-vnet' }, { team: 'blue' }));
  await report(hub, 'cloud', 2);
  await report(hub, 'gamma', 1, [
    { type: 'Degraded', status: 'True', reason: 'Broken', message: 'The operator gave up' },
  ]);
  const rollout = await startRollout(hub, 'audit', 'team=red');
  return {
    rollout,
    pages: {
      '/ui': 'alpha',
      '/ui/clusters/gamma': 'The operator gave up',
      '/ui/clusters/beta/fields': 'network.spec.clusterNetwork',
      '/ui/clusters/cloud/rendered': 'AzurePublicCloud',
      '/ui/clusters/cloud/revisions': 'Nodes reboot',
      '/ui/clusters/cloud/diff': 'old-vnet',
      '/ui/rollouts': 'audit',
      [`/ui/rollouts/${rollout}`]: 'env=staging',
      [`/ui/rollouts/${rollout}?wave=2`]: 'beta',
      '/ui/addresses': 'Pool six',
      '/ui/addresses?address=10.137.0.9': 'beta',
      '/ui/addresses/corp': 'Outside the pools',
      '/ui/addresses/corp?range=10.0.0.0/8': '10.0.1.0/28',
      [`/ui/rollouts/${rollout}/do/abort`]: 'Every cluster keeps what it has',
      '/ui/plans': 'No plans',
      '/ui/profiles': 'team=red',
      '/ui/profiles/audit': 'rateLimit: 50',
      '/ui/policies': 'No policies',
      '/ui/audit': 'cluster.create',
      '/ui/upgrade?to=4.21': 'Of 4 clusters',
      '/docs': 'putCluster',
    },
  };
}
