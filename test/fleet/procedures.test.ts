import { describe, expect, test } from 'vitest';
import { mergePatch } from '../../src/domain/json/value.ts';
import { HEALTHY, plain, withMtu } from '../support/documents.ts';
import { chrony, file, machineConfig } from '../support/objects.ts';
import { describeWith } from '../support/suite.ts';
import { useClockedHub } from './clocked.ts';

describeWith(['postgres'], 'an MTU migration from a profile', () => {
  const world = useClockedHub();
  const { api, pathOf, start, settled, status, members, pass, rollout } = world;
  const confirm = (suffix, as?) => world.request('POST', `${pathOf(suffix)}/procedure/continue`, undefined, as);
  const specOf = async (suffix) => (await world.bundle(suffix)).objects.findLast(({ kind }) => kind === 'Network').spec;

  async function report(suffix, done = true, agent?) {
    const spec = await specOf(suffix);
    const nodes = { total: 3, updated: done ? 3 : 1, degraded: 0, done };
    await world.report(suffix, HEALTHY, { nodes, observed: { operatorNetwork: { spec } }, agent });
    await settled();
  }

  async function served() {
    await settled();
    const specs = await Promise.all(['a', 'b'].map(specOf));
    const mtuOf = ({ migration, defaultNetwork }) =>
      migration ? `to-${migration.mtu.network.to}` : defaultNetwork.ovnKubernetesConfig.mtu;
    return specs.map(mtuOf).join(' ');
  }

  async function fleet(config) {
    await world.profile({ config });
    for (const suffix of ['a', 'b']) {
      await world.member(suffix, plain());
      await report(suffix);
    }
  }

  test.each([
    ['Disabled', 'Disabled'],
    ['Full', 'Disabled'],
  ])('is refused on a hosted cluster before any step, with IPsec from %s to %s', async (from, to) => {
    const withIpsec = (document, mode) =>
      mergePatch(document, {
        operatorNetwork: { spec: { defaultNetwork: { ovnKubernetesConfig: { ipsecConfig: { mode } } } } },
      });
    await world.profile({ config: withIpsec(withMtu(1354, 1500), from) });
    await world.member('a', plain());
    const observed = {
      operatorNetwork: { spec: await specOf('a') },
      infrastructure: { status: { controlPlaneTopology: 'External' } },
    };
    await world.report('a', HEALTHY, { observed });
    const { status, body } = await world.profile({ config: withIpsec(withMtu(8900, 9000), to) });
    expect([status, body.errors.map(({ rule }) => rule)]).toEqual([422, ['hosted-migration']]);
  });

  test('keeps its place in the wave until its last step is done, and a person takes no time from it', async () => {
    await fleet(withMtu(1400, 1500));
    await start(withMtu(8900, 9000), { waves: [{ maxConcurrent: 1 }], deadlineSeconds: 100 });
    expect(await served()).toBe('to-8900 1400');
    expect((await confirm('a')).status).toBe(409);
    await report('a');
    await pass(1000);
    expect((await members()).a).toMatchObject({ state: 'released', message: expect.stringContaining('step 2 of 3') });
    expect((await confirm('a', await world.as('viewer'))).status).toBe(403);
    expect((await confirm('a')).body.status.procedure).toMatchObject({ step: 3, of: 3 });
    await report('a', false);
    expect(await served()).toBe('8900 1400');
    await report('a');
    expect([await served(), (await members()).a.state]).toEqual(['8900 to-8900', 'passed']);
    expect([(await status('a')).procedure, (await confirm('a')).status]).toEqual([null, 409]);
    const [last, first] = (await api('GET', `${pathOf('a')}/revisions`)).items;
    expect(last).toMatchObject({ actor: 'admin', provenance: first.provenance });
  });

  describe("with the hosts' MTU in MachineConfigs", () => {
    const able = { version: 'test', features: ['objects', 'objects:*'] };
    const onHosts = (role, mtu = 9000) =>
      machineConfig(`99-${role}-mtu`, {
        role,
        files: [file('/etc/NetworkManager/conf.d/99-mtu.conf', `[connection]\nethernet.mtu=${mtu}\n`)],
      });
    const write = (mtu, objects) =>
      world.request('PUT', pathOf('a'), { ...plain(), ...withMtu(mtu - 100, mtu), objects });
    async function step() {
      await settled();
      const { objects } = await world.bundle('a');
      const { migration, defaultNetwork } = await specOf('a');
      const configs = objects
        .filter(({ kind }) => kind === 'MachineConfig')
        .map(({ metadata }) => metadata.name.slice(3));
      await report('a', true, able);
      return [migration ? 'migrating' : defaultNetwork.ovnKubernetesConfig.mtu, ...configs].join(' ');
    }
    async function begin(objects, agent = able) {
      await write(1500);
      await report('a', true, agent);
      return (await write(9000, objects)).body;
    }

    test('runs them as its middle step with no person, and takes them away in the same place', async () => {
      const { impact } = await begin([onHosts('master'), onHosts('worker'), chrony('a')]);
      expect(impact.procedure.reboots).toBe(3);
      expect((await write(9000, [onHosts('master'), onHosts('worker', 1500), chrony('a')])).status).toBe(422);
      expect([await step(), await step(), await step()]).toEqual([
        'migrating worker-chrony',
        'migrating master-mtu worker-chrony worker-mtu',
        '8900 master-mtu worker-chrony worker-mtu',
      ]);
      expect((await status('a')).procedure).toBeNull();
      await write(1500);
      expect([await step(), await step(), await step()]).toEqual([
        'migrating master-mtu worker-mtu',
        'migrating',
        'migrating',
      ]);
      await confirm('a');
      expect(await step()).toBe('1400');
    });

    test('still asks a person where a pool gets none', async () => {
      await begin([onHosts('worker')]);
      expect([await step(), await step(), await step()]).toEqual([
        'migrating',
        'migrating worker-mtu',
        'migrating worker-mtu',
      ]);
      expect((await status('a')).procedure).toMatchObject({ step: 3, of: 4, needsConfirmation: true });
    });

    test('does not start until the agent may write them', async () => {
      const written = await begin([onHosts('master'), onHosts('worker')], { version: 'test', features: ['objects'] });
      expect(written.status.held).toBe('agent-outdated');
      const manifest = await api('POST', `${pathOf('a')}/agent-manifest`, { hubUrl: 'https://hub.example.com' });
      expect(manifest).toContain('machineconfigs');
    });
  });

  test('gives each step the whole deadline, and fails a cluster that misses it', async () => {
    await fleet(withMtu(1400, 9000));
    await start(withMtu(8900, 9000), { waves: [{ maxConcurrent: 1 }], deadlineSeconds: 40 });
    await pass(30);
    await report('a');
    await pass(30);
    await report('a', false);
    expect((await members()).a.state).toBe('released');
    await pass(15);
    expect((await members()).a).toMatchObject({ state: 'failed', message: expect.stringContaining('step of its MTU') });
  });

  test('is rolled back by finishing, and then migrating back', async () => {
    await fleet({ ...withMtu(1400, 9000), procedures: undefined });
    await start(withMtu(8900, 9000), { waves: [{ maxConcurrent: 1 }] });
    await world.command('abort?rollback=true');
    const seen = [await served()];
    expect((await rollout()).waitingFor).toContain('step 1 of 2');
    for (let step = 0; step < 4; step++) {
      expect((await rollout()).state).toBe('rolling-back');
      await report('a');
      seen.push(await served());
    }
    expect(seen).toEqual(['to-8900 1400', '8900 1400', 'to-1400 1400', '1400 1400', '1400 1400']);
    expect((await rollout()).state).toBe('rolled-back');
  });

  test('serves no further step while its rollout is paused', async () => {
    await fleet(withMtu(1400, 9000));
    await start(withMtu(8900, 9000), { waves: [{ maxConcurrent: 1 }] });
    await world.command('pause');
    await report('a');
    expect([await served(), (await status('a')).held]).toEqual(['to-8900 1400', 'wave']);
    await world.command('resume');
    expect(await served()).toBe('8900 1400');
  });

  test("is judged by a policy's rules for where it ends", async () => {
    await fleet(withMtu(1400, 9000));
    const rule = 'cluster.operatorNetwork.spec.defaultNetwork.ovnKubernetesConfig.mtu < 8000';
    await api('PUT', `/v1/policies/${world.id}`, { selector: `test=${world.id}`, require: [{ name: 'mtu', rule }] });
    expect((await world.profile({ config: withMtu(8900, 9000) })).body.errors[0].rule).toBe('policy-require');
  });

  test('is called off by a rollback, where it still waits for an agent that sees the pools', async () => {
    await fleet(withMtu(1400, 9000));
    for (const suffix of ['a', 'b']) await world.report(suffix);
    await start(withMtu(8900, 9000), { waves: [{ maxConcurrent: 1 }] });
    expect([await served(), (await status('a')).held]).toEqual(['1400 1400', 'agent-outdated']);
    await world.command('abort?rollback=true');
    await settled();
    expect([await served(), await status('a')]).toMatchObject(['1400 1400', { held: null, procedure: null }]);
  });

  test("keeps its place under a policy's limit between its steps", async () => {
    await fleet(withMtu(1400, 1500));
    await api('PUT', `/v1/policies/${world.id}`, { selector: `test=${world.id}`, maxDisrupted: 1 });
    await world.profile({ config: withMtu(8900, 9000) });
    expect(await served()).toBe('to-8900 1400');
    await report('a');
    expect([await served(), (await status('b')).held]).toEqual(['to-8900 1400', 'disruption-limit']);
    await confirm('a');
    expect(await served()).toBe('8900 1400');
    await report('a');
    expect(await served()).toBe('8900 to-8900');
  });
});
