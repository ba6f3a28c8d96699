import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { describeWith } from '../support/suite.ts';
import {
  azureDocument,
  azureText,
  configMap,
  INFRASTRUCTURE,
  machineSet,
  NETWORK,
  network,
  nutanixInfrastructure,
  OPERATOR_NETWORK,
  ovn,
  RANGES,
  RENDERED,
  SOURCE,
} from './agent/objects.ts';
import { useWorld } from './agent/world.ts';

describeWith(['kubernetes', 'crds'], 'the agent applying a bundle', () => {
  const world = useWorld();
  const operatorSpec = async () => (await world.get(OPERATOR_NETWORK)).spec;

  it('fills a bare API server, after dry-running every object', async () => {
    await world.put({ ...azureDocument(), cloudConfig: { data: { config: '{"location": "westeurope"}' } } });
    await world.pass();

    const { objects } = await world.api('GET', '/bundle');
    const dryRuns = world.toKube.writes().map(({ url }) => url.includes('dryRun'));
    expect(dryRuns.lastIndexOf(true)).toBeLessThan(dryRuns.indexOf(false));
    expect(
      world.toKube.writes().filter(({ method, url }) => method === 'PATCH' && url.includes('dryRun')),
    ).toHaveLength(5);
    expect(world.written()).toEqual(
      [NETWORK, OPERATOR_NETWORK, SOURCE, INFRASTRUCTURE, RENDERED].map(({ path }) => path),
    );
    expect((await world.get(NETWORK)).spec).toEqual(network().spec);
    expect(await operatorSpec()).toMatchObject({ ...RANGES, defaultNetwork: { ovnKubernetesConfig: { mtu: 1400 } } });
    expect((await world.get(INFRASTRUCTURE)).status).toBeUndefined();
    expect((await world.get(RENDERED)).data['cloud.conf']).toBe(
      '{\n\t"cloud": "AzurePublicCloud",\n\t"location": "westeurope"\n}\n',
    );
    const status = await world.status();
    expect(status).toMatchObject({ appliedRevision: 1, state: 'in-sync', health: 'healthy', network: RANGES });
    expect(status.objects.map(({ state }) => state)).toEqual(objects.map(() => 'Applied'));
  });

  it.each(['aws', 'azure', 'baremetal-dual-stack', 'nutanix', 'vsphere'])(
    'applies examples/%s.yaml to a bare API server, and has nothing to do afterwards',
    async (name) => {
      const example = parse(readFileSync(new URL(`../../examples/${name}.yaml`, import.meta.url), 'utf8'));
      await world.put({ ...example, machineSets: undefined, addressing: undefined, maintenanceWindow: undefined });
      await world.pass();
      expect(await world.status()).toMatchObject({ state: 'in-sync', health: 'healthy' });
      world.toKube.forget();
      await world.pass();
      expect(world.toKube.writes()).toEqual([]);
    },
  );

  it('keeps the install-time fields of an Infrastructure that it had to create', async () => {
    for (const domains of [['a', 'b'], ['a']]) {
      await world.put({ infrastructure: nutanixInfrastructure(...domains) });
      await world.pass();
      expect((await world.get(INFRASTRUCTURE)).spec).toEqual(nutanixInfrastructure(...domains).spec);
    }
    await world.put({ infrastructure: { spec: { cloudConfig: { name: 'other', key: 'config' } } } });
    await world.pass();
    expect((await world.get(INFRASTRUCTURE)).spec.platformSpec.nutanix).toHaveProperty('prismCentral');
  });

  it('creates the namespace that renderTo names', async () => {
    const document = azureDocument();
    await world.put({ ...document, cloudConfig: { ...document.cloudConfig, renderTo: { namespace: 'apps' } } });
    await world.pass();
    expect((await world.get(configMap('apps', 'cloud-conf'))).data['cloud.conf']).toBe(azureText('westeurope'));
  });

  it('sends nothing but reads in an idle pass, whatever defaults and list order the cluster has', async () => {
    const clusterNetwork = [...RANGES.clusterNetwork, { cidr: '10.64.0.0/14', hostPrefix: 23 }];
    await world.put({ ...azureDocument(), network: network({ clusterNetwork }) });
    await world.pass();
    const { spec } = await world.get(OPERATOR_NETWORK);
    expect(spec.logLevel).toBe('Normal');
    await world.apply(
      OPERATOR_NETWORK,
      { spec: { ...spec, clusterNetwork: clusterNetwork.toReversed() } },
      'operconfig',
    );

    world.toKube.forget();
    await world.pass();
    expect(world.toKube.writes()).toEqual([]);
  });

  it('writes only the objects that differ', async () => {
    await world.put(azureDocument());
    await world.pass();
    await world.put(azureDocument('northeurope'));
    world.toKube.forget();
    await world.pass();
    expect(world.written()).toEqual([SOURCE.path, RENDERED.path]);
  });

  it('undoes drift in its own fields as it happens, and leaves the others alone', async () => {
    const raw = (name) => ({ name, type: 'Raw', rawCNIConfig: '{}' });
    await world.put({ ...azureDocument(), operatorNetwork: ovn({ mtu: 1400 }, { additionalNetworks: [raw('ours')] }) });
    const agent = world.start();
    await world.applied(1);

    await world.apply(OPERATOR_NETWORK, { spec: { additionalNetworks: [raw('theirs')], logLevel: 'Debug' } }, 'admin');
    await world.edit(OPERATOR_NETWORK, ovn({ mtu: 1300 }));
    await world.edit(SOURCE, { data: { config: '{}', other: 'kept' } });
    await world.remove(RENDERED);

    await expect.poll(operatorSpec).toMatchObject({
      ...ovn({ mtu: 1400 }).spec,
      logLevel: 'Debug',
      additionalNetworks: [raw('ours'), raw('theirs')],
    });
    await expect
      .poll(async () => (await world.get(SOURCE)).data)
      .toEqual({ config: azureText('westeurope'), other: 'kept' });
    await expect.poll(() => world.get(RENDERED)).toBeDefined();
    expect(await agent.stop()).toBe(0);
  });

  it('follows a new revision through a held poll', async () => {
    await world.put(azureDocument());
    world.start();
    await world.applied(1);
    await expect.poll(() => world.toHub.requests.some(({ url }) => url.includes('wait='))).toBe(true);
    const held = world.toHub.requests.findLast(({ url }) => url.includes('wait='));
    await world.put(azureDocument('northeurope'));
    await world.applied(2);
    expect(held).toMatchObject({ status: 200 });
  });

  it('removes a field that leaves the document', async () => {
    await world.put({
      network: network(),
      operatorNetwork: { spec: { useMultiNetworkPolicy: true, logLevel: 'Debug' } },
    });
    await world.pass();
    await world.put({ network: network(), operatorNetwork: { spec: { operatorLogLevel: 'Debug' } } });
    await world.pass();
    expect(await operatorSpec()).not.toHaveProperty('useMultiNetworkPolicy');
    expect(await operatorSpec()).toMatchObject({ logLevel: 'Normal' });
    expect(await world.condition('Drifted')).toMatchObject({ status: 'False' });
  });

  it.each(['network', 'operatorNetwork', 'infrastructure', 'cloudConfig'])(
    'deletes and empties nothing when %s is dropped',
    async (part) => {
      const additionalNetworks = [{ name: 'storage', type: 'Raw', rawCNIConfig: '{}' }];
      const document = { ...azureDocument(), operatorNetwork: ovn({ mtu: 1400 }, { additionalNetworks }) };
      const contents = async () =>
        (await Promise.all([NETWORK, OPERATOR_NETWORK, INFRASTRUCTURE, SOURCE, RENDERED].map(world.get))).map(
          ({ spec, data }) => spec ?? data,
        );
      await world.put(document);
      await world.pass();
      const before = await contents();
      await world.put({ ...document, [part]: undefined });
      await world.pass();
      expect(await contents()).toEqual(before);
    },
  );

  it('keeps a dropped part through later writes to the same object', async () => {
    await world.put({ network: network(), operatorNetwork: ovn({ mtu: 1400 }, { logLevel: 'Debug' }) });
    await world.pass();
    await world.edit(OPERATOR_NETWORK, { spec: { logLevel: 'Trace' } });
    const clusterNetwork = [{ cidr: '10.128.0.0/13', hostPrefix: 23 }];
    await world.put({ network: network({ clusterNetwork }) });
    await world.pass();
    expect(await operatorSpec()).toMatchObject({ clusterNetwork, logLevel: 'Trace', ...ovn({ mtu: 1400 }).spec });
    expect((await world.status()).objects[1].message).toContain('spec.defaultNetwork.ovnKubernetesConfig.mtu');
  });

  const installed = {
    kind: 'NutanixMachineProviderConfig',
    memorySize: '16Gi',
    image: { type: 'name', name: 'rhcos' },
    subnets: [{ type: 'name', name: 'old' }],
  };
  const providerSpec = async (name) => (await world.get(machineSet(name))).spec.template.spec.providerSpec.value;
  async function installNutanix() {
    await world.install(INFRASTRUCTURE, nutanixInfrastructure('a'));
    const spec = { replicas: 3, template: { spec: { providerSpec: { value: installed } } } };
    await world.install(machineSet('workers'), { spec });
  }

  it('sets providerSpec fields on a MachineSet and keeps its others', async () => {
    await installNutanix();
    const infrastructure = nutanixInfrastructure('a', 'b');
    const set = { failureDomain: { name: 'b' }, subnets: [{ type: 'name', name: 'subnet-b' }] };
    await world.put({ infrastructure, machineSets: { workers: { providerSpec: set } } });
    await world.pass();
    expect(await providerSpec('workers')).toEqual({ ...installed, ...set });
    expect((await world.get(machineSet('workers'))).spec.replicas).toBe(3);
    expect((await world.get(INFRASTRUCTURE)).spec).toEqual(infrastructure.spec);

    await world.put({ infrastructure, machineSets: { workers: { providerSpec: { memorySize: '32Gi' } } } });
    await world.pass();
    expect(await providerSpec('workers')).toEqual({ ...installed, memorySize: '32Gi' });
  });

  it('never creates a MachineSet, even one that is deleted in mid-pass', async () => {
    await installNutanix();
    const entry = { providerSpec: { failureDomain: { name: 'a' } } };
    await world.put({ infrastructure: nutanixInfrastructure('a'), machineSets: { absent: entry, workers: entry } });
    expect((await world.once()).code).toBe(1);
    expect(await world.condition('Degraded')).toMatchObject({ status: 'True', reason: 'ObjectMissing' });
    expect(await world.get(machineSet('absent'))).toBeUndefined();
    expect(await providerSpec('workers')).toMatchObject(entry.providerSpec);

    await world.edit(machineSet('workers'), {
      spec: { template: { spec: { providerSpec: { value: { failureDomain: null } } } } },
    });
    world.toKube.fault = async ({ method, url }) => {
      if (method === 'PATCH' && url.includes('machinesets') && !url.includes('dryRun'))
        await world.remove(machineSet('workers'));
    };
    expect((await world.once()).code).toBe(1);
    expect(await world.get(machineSet('workers'))).toBeUndefined();
  });
});
