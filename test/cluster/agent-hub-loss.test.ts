import { cpSync } from 'node:fs';
import { expect, it } from 'vitest';
import { startHub } from '../support/hub.ts';
import { scratchFolder } from '../support/process.ts';
import { describeWith } from '../support/suite.ts';
import { azureDocument, azureText, SOURCE } from './agent/objects.ts';
import { enrol } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

describeWith(['kubernetes', 'crds'], 'the agent and the hub losing each other', () => {
  const world = useWorld({ FLEETCONF_SILENT_AFTER_SECONDS: '5' });
  const source = async () => (await world.get(SOURCE)).data.config;

  it('shows a silent agent as Unknown, until it is back', async () => {
    await world.put(azureDocument());
    await world.pass();
    await expect.poll(world.status).toMatchObject({ state: 'silent', health: 'unknown', appliedRevision: 1 });
    expect(await world.condition('Available')).toMatchObject({ status: 'Unknown', reason: 'AgentSilent' });
    world.start();
    await world.reaches('Available', { status: 'True' });
  });

  it('does not roll the cluster back when the hub is restored from an older backup', async () => {
    await world.put(azureDocument());
    const pod = await enrol(world);
    await world.pass(pod);
    const settings = { ...world.hub.env, FLEETCONF_SILENT_AFTER_SECONDS: '300' };
    const backup = scratchFolder('backup');
    await world.hub.stop();
    cpSync(settings.FLEETCONF_DATA_DIR, backup, { recursive: true });
    world.hub = await startHub(settings);

    // The backup knows neither these revisions nor the credential that the agent rotates to.
    await world.put(azureDocument('northeurope'));
    await world.put(azureDocument('eastus'));
    expect((await world.once({ ...pod, FLEETCONF_ROTATE_SECONDS: '1' })).output).toContain('Rotated');
    const agent = world.start(pod);
    await world.applied(3);
    await world.hub.stop();
    world.hub = await startHub({ ...settings, FLEETCONF_DATA_DIR: backup });

    await expect
      .poll(world.status, { timeout: 60_000 })
      .toMatchObject({ state: 'ahead', appliedRevision: 3, servedRevision: 1 });
    expect(await source()).toBe(azureText('eastus'));
    await agent.stop();
    await world.edit(SOURCE, { data: { config: '{}' } });
    await world.pass(pod);
    expect(await source()).toBe(azureText('eastus'));

    // The document that the hub has already: writing it is how an admin asks for the rollback.
    expect(await world.put(azureDocument())).toMatchObject({ revision: 4 });
    await world.pass(pod);
    expect(await source()).toBe(azureText('westeurope'));
    expect(await world.status()).toMatchObject({ state: 'in-sync', appliedRevision: 4 });
  }, 300_000);
});
