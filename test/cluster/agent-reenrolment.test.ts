import { expect, it } from 'vitest';
import { describeWith } from '../support/suite.ts';
import { at, chrony } from './agent/manifests.ts';
import {
  INFRASTRUCTURE,
  NETWORK,
  network,
  nutanixInfrastructure,
  OPERATOR_NETWORK,
  ovn,
  PROXY,
  SOURCE,
  STATE,
} from './agent/objects.ts';
import { useWorld } from './agent/world.ts';

const httpProxy = 'http://proxy.example.com:3128';
const httpsProxy = 'http://u:hunter2@secure.example.com:3128';
const config = '{"prismCentral": {"address": "prism.example.com", "port": 9440}}\n';

function infrastructure(...domains) {
  const { spec, status } = nutanixInfrastructure(...domains);
  return { spec: { ...spec, cloudConfig: { name: 'cloud-provider-config', key: 'config' } }, status };
}

const less = {
  network: network(),
  operatorNetwork: ovn({ mtu: 1400 }),
  infrastructure: infrastructure('a'),
  cloudConfig: { data: { config }, renderTo: false },
  proxy: { spec: { httpProxy } },
  objects: [chrony()],
};
const more = {
  network: network({ externalIP: { autoAssignCIDRs: ['192.0.2.0/24'] } }),
  operatorNetwork: ovn({ mtu: 1400, ipsecConfig: { mode: 'Full' } }),
  infrastructure: infrastructure('a', 'b'),
  cloudConfig: { data: { config, extra: 'kept' }, renderTo: false },
  proxy: { spec: { httpProxy, httpsProxy } },
  objects: [{ ...chrony(), spec: { ...chrony().spec, kernelArguments: ['nosmt'] } }],
};
const OBJECTS = [NETWORK, OPERATOR_NETWORK, INFRASTRUCTURE, SOURCE, PROXY, at(chrony())];

describeWith(['kubernetes', 'crds'], 'enforcing a document that lacks fields which the agent once set', () => {
  const world = useWorld({}, { objects: true });
  const contents = async () => (await Promise.all(OBJECTS.map(world.get))).map(({ spec, data }) => spec ?? data);
  const disrupting = ({ impact }) =>
    impact.reasons.filter(({ effect }) => effect === 'nodes-reboot').map(({ path }) => path);

  async function enforceMore() {
    await world.put(more);
    await world.pass();
    return contents();
  }

  it.each([
    ['less', less],
    ['all', more],
  ])('removes nothing after an uninstall, where the new agent has observed %s of them', async (_, observed) => {
    const before = await enforceMore();
    await world.remove(STATE);
    await world.api('DELETE', '');
    Object.assign(world, { name: `${world.name}-again`, token: undefined });
    await world.put({ ...observed, mode: 'observe' });
    // An agent that observes saves no state, so only one that keeps running has an observed revision behind it.
    world.start();
    await world.applied(1);

    // Of an entry of `objects`, the hub knows only whether the cluster holds the observed one.
    expect(disrupting(await world.put(less)).filter((path) => !path.startsWith('objects'))).toEqual([]);
    await world.applied(2);
    expect(await contents()).toEqual(before);
    await world.put({ ...less, proxy: { spec: { httpProxy, noProxy: '.example.com' } } });
    await world.applied(3);
    expect((await world.get(PROXY)).spec).toEqual({ httpProxy, httpsProxy, noProxy: '.example.com' });
  });

  it.each([
    ['only observed', { ...less, mode: 'observe' }],
    ['did not manage', { objects: more.objects }],
  ])('says what goes back, where the agent remembers parts that the last revision %s', async (_, between) => {
    await enforceMore();
    await world.put(between);
    await world.once();
    const { original } = (await world.status()).observed;
    expect(original.proxyFields).toEqual(['httpProxy', 'httpsProxy']);
    expect(JSON.stringify(original)).not.toContain('hunter2');

    const hour = (offset) => `${String((new Date().getUTCHours() + offset) % 24).padStart(2, '0')}:00`;
    const maintenanceWindow = { start: hour(3), end: hour(4), timeZone: 'UTC' };
    expect(disrupting(await world.put({ ...less, maintenanceWindow }))).toEqual(
      expect.arrayContaining([
        'operatorNetwork.spec.defaultNetwork.ovnKubernetesConfig.ipsecConfig',
        'infrastructure.spec.platformSpec.nutanix.failureDomains',
        'proxy.spec.httpsProxy',
        expect.stringContaining('99-worker-chrony'),
      ]),
    );
    await world.once();
    expect((await world.get(PROXY)).spec.httpsProxy).toBe(httpsProxy);

    await world.put(less);
    await world.pass();
    expect((await world.get(PROXY)).spec).toEqual({ httpProxy });
  });
});
