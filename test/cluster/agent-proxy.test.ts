import { expect, it } from 'vitest';
import { ROOT_CA, SECOND_CA } from '../support/certificates.ts';
import { describeWith } from '../support/suite.ts';
import { configMap, network, PROXY } from './agent/objects.ts';
import { enrol } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

const httpProxy = 'http://u:hunter2@proxy.example.com:3128';
const trustedCA = { name: 'corp-ca' };
const BUNDLE = configMap('openshift-config', trustedCA.name);
const certificates = (pem) => ({ data: { 'ca-bundle.crt': pem } });
const proxied = (pem = ROOT_CA) => ({ proxy: { spec: { httpProxy, trustedCA } }, trustBundle: certificates(pem) });
const rulesIn = ({ warnings }) => warnings.map(({ rule }) => rule);

describeWith(['kubernetes', 'crds'], 'the agent and the Proxy', () => {
  const world = useWorld();

  it('writes the certificates and then the Proxy with its own permissions, and undoes drift', async () => {
    await world.put(proxied());
    const pod = await enrol(world);
    const { code, output } = await world.once(pod);
    expect(code, output).toBe(0);
    expect(output).not.toContain('hunter2');
    expect(world.written()).toEqual([BUNDLE.path, PROXY.path]);
    await world.edit(BUNDLE, certificates(SECOND_CA));
    await world.pass(pod);
    expect(await world.get(BUNDLE)).toMatchObject(certificates(ROOT_CA));
    const status = await world.status();
    expect(status).toMatchObject({ appliedRevision: 1, agentNeeds: null, observed: proxied() });
    expect(status.agent.features).toEqual(
      expect.arrayContaining([
        'write:proxies.config.openshift.io/cluster',
        `write:configmaps/openshift-config/${trustedCA.name}`,
      ]),
    );

    await world.apply(PROXY, { status: { httpProxy: 'http://old' } }, 'operator', '/status');
    await world.pass(pod);
    expect(JSON.stringify((await world.status()).conditions)).toContain('has not accepted');
  });

  it("adopts the installer's Proxy with no impact, and can then turn it off", async () => {
    await world.install(PROXY, proxied().proxy);
    await world.install(BUNDLE, certificates(ROOT_CA));
    await world.put({ mode: 'observe' });
    await world.pass();
    expect(await world.api('POST', '/adopt')).toMatchObject(proxied());
    expect((await world.api('PATCH', '', { mode: 'enforce' })).impact.effect).toBe('none');
    await world.pass();
    expect(world.written()).toEqual([]);
    expect((await world.api('PATCH', '', { proxy: { spec: { httpProxy: '' } } })).impact.reboot).toBe(true);
    await world.pass();
    expect((await world.get(PROXY)).spec).toEqual({ httpProxy: '', trustedCA });
  });

  it('holds back a Proxy that the manifest does not let it write, and the remedy works', async () => {
    await world.install(PROXY, { spec: {} });
    await world.put({ network: network() });
    await world.pass(await enrol(world));
    expect(await world.status()).toMatchObject({ appliedRevision: 1, agentNeeds: null });

    expect(rulesIn(await world.put({ network: network(), ...proxied() }))).toEqual(['agent-outdated']);
    const pod = await enrol(world);
    await world.pass(pod);
    await expect.poll(world.status).toMatchObject({ held: null });
    await world.pass(pod);
    expect(await world.status()).toMatchObject({ appliedRevision: 2, agentNeeds: null, warnings: [] });
  });

  it('holds back a trust bundle that is added or renamed, until a new manifest allows its name', async () => {
    await world.put({ proxy: { spec: { httpProxy } } });
    let pod = await enrol(world);
    await world.pass(pod);
    for (const [served, name] of [
      [1, 'added-ca'],
      [2, 'renamed-ca'],
    ]) {
      const written = await world.put({ ...proxied(), proxy: { spec: { httpProxy, trustedCA: { name } } } });
      expect(written.warnings).toMatchObject([{ rule: 'agent-outdated', message: expect.stringContaining(name) }]);
      await world.pass(pod);
      expect(await world.status()).toMatchObject({ held: 'agent-outdated', servedRevision: served });
      expect(await world.condition('Degraded')).toMatchObject({ status: 'False' });

      pod = await enrol(world);
      await world.pass(pod);
      await expect.poll(world.status).toMatchObject({ held: null });
      await world.pass(pod);
      expect(await world.status()).toMatchObject({ appliedRevision: served + 1, agentNeeds: null, warnings: [] });
      expect(await world.get(configMap('openshift-config', name))).toMatchObject(certificates(ROOT_CA));
    }
  });
});
