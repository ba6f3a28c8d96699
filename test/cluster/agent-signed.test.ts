import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { CLEAN_ENV, CLI } from '../support/hub.ts';
import { describeWith } from '../support/suite.ts';
import { azureDocument, azureText, SOURCE } from './agent/objects.ts';
import { DEPLOYMENT, enrol } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

const cli = (args, env = {}) =>
  execFileSync(process.execPath, [...CLI, ...args], { env: { ...CLEAN_ENV, ...env } }).toString();

describeWith(['kubernetes', 'crds'], 'signed bundles', () => {
  const [, signingKey, verifyKey] = /SIGNING_KEY=(.+)\n.*VERIFY_KEY=(.+)\n/.exec(cli(['keygen']));
  const image = 'registry.example.com/fleetconf:0.2.0';
  const world = useWorld({ FLEETCONF_SIGNING_KEY: signingKey, FLEETCONF_AGENT_IMAGE: image });
  const source = async () => (await world.get(SOURCE))?.data.config;
  const refused = (cause) => ({ status: 'True', reason: 'UntrustedBundle', message: expect.stringContaining(cause) });

  it("come with a manifest that has the hub's key and image, and a proxy can neither alter nor replay one", async () => {
    await world.put(azureDocument());
    const first = await world.api('GET', '/bundle');
    const pod = await enrol(world);
    expect(pod.FLEETCONF_VERIFY_KEY).toBe(verifyKey);
    const [container] = (await world.get(DEPLOYMENT)).spec.template.spec.containers;
    expect(container).toMatchObject({ image, imagePullPolicy: 'IfNotPresent' });

    const rewriting = (rewrite) => {
      world.toHub.fault = ({ url }) => url.includes('/bundle') && { rewrite };
    };
    rewriting((bundle) => JSON.parse(JSON.stringify(bundle).replaceAll('westeurope', 'eastus')));
    const agent = world.start(pod);
    await world.reaches('Degraded', refused('altered'));
    expect(world.written()).toEqual([]);
    world.toHub.fault = () => undefined;
    await world.applied(1);
    await agent.stop();

    await world.api('DELETE', '');
    world.token = undefined;
    await world.put(azureDocument('northeurope'));
    const verifying = { FLEETCONF_VERIFY_KEY: verifyKey };
    await world.pass(verifying);
    rewriting(() => first);
    expect((await world.once(verifying)).code).toBe(1);
    expect(await world.condition('Degraded')).toMatchObject(refused('older'));
    expect(await source()).toBe(azureText('northeurope'));
  });

  it('are applied from a file, with no hub and the same checks', async () => {
    async function apply(text, settings = {}) {
      const file = join(world.folder, 'bundle.json');
      writeFileSync(file, text);
      const offline = { FLEETCONF_URL: undefined, FLEETCONF_TOKEN: undefined, FLEETCONF_VERIFY_KEY: verifyKey };
      const agent = world.start({ ...offline, ...settings }, ['--bundle', file]);
      await new Promise((resolve) => agent.child.on('close', resolve));
      return `${await agent.exited} ${agent.output()}`;
    }
    await world.put(azureDocument());
    const older = JSON.stringify(await world.api('GET', '/bundle'));
    await world.put(azureDocument('northeurope'));
    const exported = cli(['bundle', world.name], { FLEETCONF_URL: world.hub.url, FLEETCONF_TOKEN: world.hub.token });

    expect(await apply(exported.replaceAll('northeurope', 'eastus'))).toMatch(/^1 .*altered/);
    expect(await apply(exported, { FLEETCONF_CLUSTER: 'other' })).toMatch(/^1 .*meant for cluster/);
    expect(await apply(exported.slice(0, 200))).toMatch(/^2 .*not a bundle/);
    expect(await source()).toBeUndefined();
    expect(await apply(`\uFEFF${exported.replaceAll('\n', '\r\n')}`)).toMatch(/^0 /);
    expect(await apply(older)).toMatch(/^1 .*older/);
    expect(await apply(older, { FLEETCONF_VERIFY_KEY: undefined })).toMatch(/^1 .*older/);
    expect(await source()).toBe(azureText('northeurope'));
  });
});
