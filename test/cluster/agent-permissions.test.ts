import { expect, it } from 'vitest';
import { agentInfra } from '../../scripts/agent-manifest.ts';
import { NODE_INPUTS } from '../../src/domain/nodes/policy.ts';
import { describeWith } from '../support/suite.ts';
import {
  azureDocument,
  azureText,
  clusterOperator,
  configMap,
  INFRASTRUCTURE,
  KUBE_CLOUD_CONFIG,
  machineSet,
  NETWORK,
  network,
  nutanixInfrastructure,
  OPERATOR_NETWORK,
  RBAC,
  RENDERED,
  SOURCE,
  secret,
} from './agent/objects.ts';
import { accountToken, DEPLOYMENT, enrol, installAgent, podEnvironment, ruleHolds, rulesOf } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

/** The agent needs these only for a Proxy that names a CA, to record drift, and to tell the hub what the nodes get. */
const OPTIONAL = /^(?:user-ca-bundle|trusted-ca-bundle)$/;
const OPTIONAL_RESOURCES = [
  'events',
  'namespaces',
  'controlplanemachinesets',
  'nodes',
  'nodenetworkstates',
  ...NODE_INPUTS.map(({ kind }) => kind.resource),
];
const isRequired = ({ resources, resourceNames = [''] }) =>
  !OPTIONAL_RESOURCES.includes(resources[0]) && !resourceNames.every((name) => OPTIONAL.test(name));

describeWith(['kubernetes', 'crds'], "the agent's own ServiceAccount", () => {
  const world = useWorld();
  const denied = () => world.toKube.requests.filter(({ status }) => status === 403).map(({ url }) => url);

  /** Manages every kind of object. */
  async function putNutanix() {
    const infrastructure = nutanixInfrastructure('a');
    await world.install(INFRASTRUCTURE, infrastructure);
    await world.install(machineSet('workers'), { spec: { template: { spec: { providerSpec: { value: {} } } } } });
    const machineSets = { workers: { providerSpec: { failureDomain: { name: 'a' } } } };
    await world.put({ network: network(), infrastructure, machineSets });
  }

  it('is enough to enrol, create, watch, undo drift and publish a ClusterOperator', async () => {
    await world.put(azureDocument());
    world.start(await enrol(world, { clusterOperator: true }));
    await world.applied(1);
    await world.edit(SOURCE, { data: { config: '{}' } });
    await expect.poll(async () => (await world.get(SOURCE)).data.config).toBe(azureText('westeurope'));
    await expect.poll(async () => (await world.get(clusterOperator('fleetconf'))).status?.versions).toHaveLength(1);
    expect(await world.status()).toMatchObject({ state: 'in-sync', health: 'healthy' });
    expect(
      world.toKube.requests.filter(({ url, status }) => url.includes('watch=') && status === 200).length,
    ).toBeGreaterThan(10);
    expect(denied()).toEqual([]);
  });

  it('runs in a pod that the restricted profile admits, with probes and limits', async () => {
    await world.put({});
    await installAgent(world);
    const { spec } = (await world.get(DEPLOYMENT)).spec.template;
    const create = (podSpec) =>
      world.kube.request('POST', '/api/v1/namespaces/fleetconf/pods?dryRun=All', {
        metadata: { name: 'agent' },
        spec: podSpec,
      });
    expect((await create(spec)).status).toBe(201);
    expect((await create({ ...spec, securityContext: {} })).body.message).toContain('violates PodSecurity "restricted');
    expect(spec.containers[0]).toMatchObject({
      livenessProbe: { httpGet: { path: '/healthz' } },
      readinessProbe: { httpGet: { path: '/readyz' } },
      resources: { limits: { memory: '192Mi' } },
    });
  });

  it.each([
    ['Azure', () => world.put(azureDocument()), {}, isRequired],
    [
      'Nutanix with a ClusterOperator',
      putNutanix,
      { clusterOperator: true },
      ({ resources }) => /\bmachinesets|clusteroperators/.test(resources),
    ],
  ])('misses any one rule that is taken away: %s', async (_, put, options, isOfInterest) => {
    await put();
    const rules = rulesOf(await installAgent(world, options)).filter(({ rule }) => isOfInterest(rule));
    const pod = await podEnvironment(world);
    expect(rules.length).toBeGreaterThan(2);
    for (const { role, rule } of rules) {
      const { namespace, name } = role.metadata;
      const object = { path: `${RBAC}/${namespace ? `namespaces/${namespace}/roles` : 'clusterroles'}/${name}` };
      await world.edit(object, { rules: role.rules.filter((other) => other !== rule) });
      await ruleHolds(world, { role, rule }, false);
      // A status that is published already would need no write.
      if (options.clusterOperator)
        await world.edit({ path: `${clusterOperator('fleetconf').path}/status` }, { status: null });
      const { code, output } = await world.once(pod);
      expect(code, JSON.stringify(rule)).toBe(1);
      expect(output).toMatch(new RegExp(`no permission to \\w+ ${rule.resources[0].split('/')[0]}`));
      await world.edit(object, { rules: role.rules });
      await ruleHolds(world, { role, rule }, true);
    }
    await world.pass(pod);
  });

  it("cannot read others' Secrets, write others' ConfigMaps, delete a Network or write Infrastructure status", async () => {
    await world.put(azureDocument());
    await world.pass(await enrol(world));
    const token = await accountToken(world);
    const contentType = 'application/merge-patch+json';
    const statusOf = async (method, path) => {
      const isPatch = method === 'PATCH';
      return (
        await world.kube.request(method, path, isPatch ? {} : undefined, { token, ...(isPatch && { contentType }) })
      ).status;
    };
    const forbidden = [
      ['GET', secret('openshift-config', 'pull-secret').path],
      ['GET', secret('fleetconf', 'other').path],
      ['GET', '/api/v1/namespaces/fleetconf/secrets'],
      ['POST', '/api/v1/namespaces/fleetconf/configmaps'],
      ['PATCH', configMap('openshift-config', 'other').path],
      ['PATCH', configMap('default', 'cloud-conf').path],
      ['PATCH', KUBE_CLOUD_CONFIG.path],
      ['PATCH', `${INFRASTRUCTURE.path}/status`],
      ['PATCH', `${clusterOperator('network').path}/status`],
      ['PATCH', `${RBAC}/clusterroles/fleetconf-agent`],
      ...[NETWORK, OPERATOR_NETWORK, INFRASTRUCTURE, SOURCE, RENDERED].map(({ path }) => ['DELETE', path]),
    ];
    for (const [method, path] of forbidden) expect(await statusOf(method, path), `${method} ${path}`).toBe(403);
    expect(await statusOf('PATCH', INFRASTRUCTURE.path)).toBe(200);
  });

  it('names the permission that a later document needs, and the remedy works', async () => {
    await world.put({ network: network() });
    world.start(await enrol(world));
    await world.applied(1);
    const { warnings } = await world.put(azureDocument());
    expect(warnings).toContainEqual(
      expect.objectContaining({ rule: 'agent-outdated', message: expect.stringContaining('fleetconf/cloud-conf') }),
    );
    expect(await world.status()).toMatchObject({ held: 'agent-outdated', servedRevision: 1, agentNeeds: 'manifest' });
    expect(await world.get(SOURCE)).toBeUndefined();

    await installAgent(world);
    await expect.poll(world.status, { timeout: 60_000 }).toMatchObject({ appliedRevision: 2, health: 'healthy' });
  });

  it('can write nothing of the cluster when it is installed to observe', async () => {
    await world.put({ ...azureDocument(), mode: 'observe' });
    const pod = await enrol(world);
    await world.pass(pod);
    await world.api('PATCH', '', { mode: 'enforce' });
    await world.pass(pod);
    expect(await world.status()).toMatchObject({ held: 'agent-outdated', servedRevision: 1 });
    expect(world.written()).toEqual([]);
  });

  it('works from the copy in infra/, set up as its header says', async () => {
    await world.put(azureDocument());
    await world.kube.kubectl(['apply', '-f', '-'], agentInfra());
    await world.kube.kubectl([
      '-n',
      'fleetconf',
      'create',
      'secret',
      'generic',
      'fleetconf-agent',
      `--from-literal=token=${world.token}`,
    ]);
    const pod = { ...(await podEnvironment(world)), FLEETCONF_URL: world.toHub.url, FLEETCONF_CLUSTER: world.name };
    await expect.poll(async () => (await world.once(pod)).code).toBe(0);
    expect((await world.get(RENDERED)).data['cloud.conf']).toBe(azureText('westeurope'));
  });
});
