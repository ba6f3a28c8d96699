import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { CLEAN_ENV, CLI, ROOT } from '../support/hub.ts';
import { describeWith } from '../support/suite.ts';
import { at, chrony, ROLE } from './agent/manifests.ts';
import { azureDocument, azureText, OPERATOR_NETWORK, ovn, pool, SOURCE } from './agent/objects.ts';
import { enrolWith } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

/** By its number, the blocks of commands in each step of the runbook. */
const STEPS = readFileSync(`${ROOT}docs/incident.md`, 'utf8')
  .split(/^## \d\. /m)
  .map((step) => [...step.matchAll(/```sh\n(.*?)```/gs)].map(([, commands]) => commands));
const inHours = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
const FREEZES = [{ from: '2020-01-01T00:00:00Z', to: '2099-01-01T00:00:00Z', reason: 'Quarter end' }];

describeWith(['kubernetes', 'crds'], 'the runbook, with the real agent', () => {
  const world = useWorld({}, { objects: true });
  const rate = (rateLimit) => ovn({ mtu: 1400, policyAuditConfig: { rateLimit } });
  const document = (location, rateLimit = 20, server = 'bad.example.com') => ({
    ...azureDocument(location),
    labels: { test: world.name },
    operatorNetwork: rate(rateLimit),
    objects: [chrony(server)],
  });

  async function follow(step, block = 0) {
    const shims = `fleetconf() { "$NODE" "$MAIN" "$@"; }; oc() { "$KUBEBUILDER_ASSETS/kubectl" --cache-dir "$CACHE" "$@"; }`;
    const env = {
      ...CLEAN_ENV,
      ...{ NODE: process.execPath, MAIN: CLI[0], CACHE: `${world.folder}/cache`, KUBECONFIG: world.kube.kubeconfig },
      ...{ FLEETCONF_URL: world.hub.url, FLEETCONF_TOKEN: world.hub.token },
    };
    const commands = STEPS[step][block].replace(/CLUSTER|PROFILE/g, world.name);
    return (await promisify(execFile)('bash', ['-ec', `${shims}\n${commands}`], { env })).stdout;
  }

  const freeze = (freezes = FREEZES) =>
    world.hub.api('PUT', `/v1/policies/${world.name}`, { selector: `test=${world.name}`, freezes });
  const closeWindow = () =>
    world.api('PATCH', '', { maintenanceWindow: { start: inHours(2), end: inHours(3), timeZone: 'UTC' } });
  const cutOff = (isCut) => {
    world.toHub.fault = () => (isCut ? 'cut' : undefined);
    world.toHub.cutConnections();
  };
  const live = async () => [
    (await world.get(SOURCE)).data.config,
    (await world.get(OPERATOR_NETWORK)).spec.defaultNetwork.ovnKubernetesConfig.policyAuditConfig.rateLimit,
    (await world.get(at(chrony()))).spec,
  ];
  const FIXED = [azureText('fixed'), 77, chrony('good.example.com').spec];
  const BAD = [azureText('bad'), 20, chrony('bad.example.com').spec];
  const inSync = () =>
    expect.poll(world.status).toMatchObject({ state: 'in-sync', health: 'healthy', held: null, disrupted: false });
  const repairs = async () =>
    (await world.hub.api('GET', `/v1/audit?cluster=${world.name}`)).items.filter(
      ({ action }) => action === 'cluster.drift-undone',
    );

  async function running(first = document('bad')) {
    const pod = await enrolWith(world, first);
    const agent = world.start(pod);
    await inSync();
    return { pod, agent };
  }

  async function mend() {
    await world.edit(SOURCE, { data: { config: FIXED[0] } });
    await world.edit(OPERATOR_NETWORK, rate(FIXED[1]));
    await world.edit(at(chrony()), { spec: FIXED[2] });
  }
  const reportsFix = () =>
    expect.poll(async () => (await world.status()).objects.filter(({ state }) => state === 'Differs').length).toBe(3);

  it.each([
    ['during a freeze', freeze],
    ['with a closed window', closeWindow],
  ])('keeps a fix by hand %s', async (_, obstacle) => {
    await running();
    await obstacle();
    await inSync();
    expect(await follow(2)).toContain('in-sync');
    await follow(4);
    await mend();
    await reportsFix();
    const [patch] = (await follow(5)).split(/^cluster\//m);
    expect(Object.keys(parse(patch)).sort()).toEqual(['cloudConfig', 'objects', 'operatorNetwork']);
    expect(await world.status()).toMatchObject({ held: null, disrupted: false });
    world.toKube.forget();
    await follow(6);
    await inSync();
    expect([await live(), await repairs()]).toEqual([FIXED, []]);
    expect(world.written().filter((path) => !path.includes('/namespaces/fleetconf/'))).toEqual([]);
  });

  it('keeps a fix by hand with the hub out of reach, across a restart, and in a freeze once it is back', async () => {
    const { pod, agent } = await running();
    await freeze();
    cutOff(true);
    await follow(4);
    await mend();
    await world.put(document('fixed', 77, 'good.example.com'));
    expect((await world.status()).held).toBe('freeze');
    await agent.stop();
    await world.once(pod);
    await follow(6);
    expect([(await world.once(pod)).output, await live()]).toEqual([expect.stringContaining("hub's permit"), FIXED]);
    cutOff(false);
    world.start(pod);
    await inSync();
    expect([await live(), await repairs()]).toEqual([FIXED, []]);
  });

  it('brings a harmless change along with a fix, and past drift that waits for the window', async () => {
    await running();
    await closeWindow();
    await inSync();
    await follow(4);
    await world.edit(at(chrony()), { spec: FIXED[2] });
    await world.api('PATCH', '', { operatorNetwork: rate(21) });
    await expect
      .poll(async () => (await world.status()).objects.filter(({ state }) => state === 'Differs').length)
      .toBe(2);
    await follow(5);
    await follow(6);
    await inSync();
    expect(await live()).toEqual([BAD[0], 21, FIXED[2]]);

    await world.edit(SOURCE, { data: { config: FIXED[0] } });
    await world.reaches('Drifted', { reason: 'AwaitingMaintenanceWindow' });
    const { revision, impact } = await world.api('PATCH', '', { operatorNetwork: rate(22) });
    await world.applied(revision);
    expect([impact.reboot, await live(), (await world.status()).state]).toEqual([
      false,
      [FIXED[0], 22, FIXED[2]],
      'drifted',
    ]);
  });

  it('counts no fix as a reboot beside a harmless change, and every repair that an opened window releases', async () => {
    for (const name of ['master', 'worker']) {
      const configuration = { name: 'rendered' };
      const spec = { configuration, machineConfigSelector: { matchLabels: { [ROLE]: name } } };
      const status = { observedGeneration: 1, configuration, machineCount: 3, updatedMachineCount: 3 };
      await world.install(pool(name), { spec, status });
    }
    await running();
    await closeWindow();
    await inSync();
    await world.edit(SOURCE, { data: { config: FIXED[0] } });
    await world.reaches('Drifted', { reason: 'AwaitingMaintenanceWindow' });
    const opening = { maintenanceWindow: null, objects: [chrony('other.example.com')] };
    const { pools } = (await world.api('PATCH', '?dryRun=true', opening)).impact;
    expect(pools.map(({ name }) => name)).toEqual(['master', 'worker']);

    const fix = { cloudConfig: { data: { config: FIXED[0] } }, operatorNetwork: rate(21) };
    expect((await world.api('PATCH', '', fix)).impact.reboot).toBe(false);
    await inSync();
    await world.remove(at(chrony()));
    await world.reaches('Drifted', { reason: 'AwaitingMaintenanceWindow' });
    expect((await world.api('POST', '/adopt?drift=true')).impact.effect).toBe('none');
    await inSync();
  });

  it('keeps a fix whose revision is held, since that brings more', async () => {
    await running();
    await freeze();
    await follow(4);
    await mend();
    const fixed = document('fixed', 77, 'good.example.com');
    await world.put({ ...fixed, operatorNetwork: { spec: { ...fixed.operatorNetwork.spec, logLevel: 'Debug' } } });
    await follow(6);
    await world.reaches('Drifted', { reason: 'NewerDocument' });
    expect([await live(), (await world.status()).held]).toEqual([FIXED, 'freeze']);
  });

  it.each([
    ['a suspension', () => follow(4), () => follow(6)],
    [
      'a hold',
      () =>
        world.api('PUT', '/hold', { reason: 'INC-42' }).then(() => world.reaches('Available', { reason: 'Observing' })),
      () => world.api('DELETE', '/hold'),
    ],
  ])(
    'undoes what was left out of the document after %s, but reboots in no freeze, and keeps a record',
    async (_, stop, resume) => {
      await running();
      await freeze();
      await stop();
      await mend();
      await resume();
      await expect.poll(async () => (await world.status()).held).toBe('freeze');
      await expect
        .poll(async () => [await live(), (await world.status()).state])
        .toEqual([[FIXED[0], BAD[1], FIXED[2]], 'drifted']);
      await freeze([]);
      await inSync();
      const events = async () => (await world.get({ path: '/api/v1/namespaces/fleetconf/events' })).items;
      await expect
        .poll(async () => [await live(), (await repairs()).length, (await events()).length])
        .toEqual([BAD, 3, 3]);
    },
  );

  it('keeps a fix that takes a half-written change back', async () => {
    const pod = await enrolWith(world, document('good', 20, 'good.example.com'));
    await world.pass(pod);
    await world.put(document('bad'));
    world.toKube.fault = ({ method, url }) =>
      method === 'PATCH' &&
      url.includes('chrony') &&
      !url.includes('dryRun') && { status: 500, body: { message: 'no' } };
    await world.once(pod);
    expect((await live())[0]).toBe(azureText('bad'));
    world.toKube.fault = () => undefined;
    await freeze();
    await follow(4);
    await world.edit(SOURCE, { data: { config: azureText('good') } });
    await world.once(pod);
    await world.put(document('good', 21, 'good.example.com'));
    await follow(6);
    await world.once(pod);
    expect([(await live())[0], await world.condition('Progressing')]).toMatchObject([
      azureText('good'),
      { reason: 'NewerDocument' },
    ]);
  });

  it("takes a cluster's change back past a closed window and a freeze", async () => {
    await running(document('good'));
    await world.put(document('bad'));
    await inSync();
    await closeWindow();
    await inSync();
    await freeze();
    await follow(3, 1);
    expect([(await live())[0], (await world.status()).held]).toEqual([azureText('bad'), 'freeze']);
    await follow(3, 2);
    await inSync();
    expect((await live())[0]).toBe(azureText('good'));
  });

  it("stops a profile's rollout, and takes it back", async () => {
    const put = (location, rollout?) =>
      world.hub.api('PUT', `/v1/profiles/${world.name}`, {
        selector: `test=${world.name}`,
        config: { cloudConfig: azureDocument(location).cloudConfig },
        rollout,
      });
    await put('good');
    await running({ ...document('good'), cloudConfig: undefined });
    await put('bad', { waves: [{}], soakSeconds: 1000 });
    await expect.poll(async () => (await live())[0]).toBe(azureText('bad'));
    await follow(1);
    await follow(3);
    await expect.poll(async () => (await live())[0]).toBe(azureText('good'));
  });
});
