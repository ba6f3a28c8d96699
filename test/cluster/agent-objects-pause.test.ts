import { expect, it } from 'vitest';
import { withMtu } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { useMachineConfigOperator } from './agent/machine-config-operator.ts';
import { chrony, machineConfig, mirrorSet, motd } from './agent/manifests.ts';
import { network, OPERATOR_NETWORK, pool, RBAC } from './agent/objects.ts';
import { operatorsOf } from './agent/operators.ts';
import { enrolWith } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

const MARK = 'fleetconf/paused-since';

describeWith(['kubernetes', 'crds'], 'one new config for the nodes', () => {
  const world = useWorld({}, { objects: true });
  const operator = useMachineConfigOperator(world);
  const objects = [chrony(), motd(), mirrorSet()];
  const WHOLE = ['/etc/chrony.conf', '/etc/motd', 'registries.conf'];
  const given = () => operator.sync().then(() => operator.given.worker.map(Object.keys));
  const mark = async () => (await world.get(pool('worker'))).metadata.annotations?.[MARK];

  /** Runs an agent until it is about to write the object of this name. */
  async function killBefore(name, pod) {
    const agent = world.start(pod);
    operator.beforeWrite = ({ url }) => url.includes(`/${name}?`) && agent.stop('SIGKILL').then(() => 'cut');
    await agent.exited;
    operator.beforeWrite = () => undefined;
    expect([await operator.paused(), await mark()]).toEqual([['master', 'worker'], expect.any(String)]);
  }

  it('is all that several objects give them, as they come and as they go', async () => {
    const pod = await enrolWith(world, { objects });
    await world.pass(pod);
    expect([await given(), await operator.paused(), await mark()]).toEqual([[WHOLE], [], undefined]);
    await world.put({});
    await world.pass(pod);
    expect([await given(), await operator.paused()]).toEqual([[WHOLE, []], []]);
  });

  it.each([
    ['as a daemon', []],
    ['with --once', ['--once']],
  ])('is finished by an agent that was killed half-way and starts again %s', async (_, args) => {
    const pod = await enrolWith(world, { objects });
    await killBefore('99-worker-motd', pod);
    expect([await given(), await world.condition('PoolsPaused')]).toMatchObject([[], { status: 'True' }]);
    world.start(pod, args);
    await expect.poll(operator.paused).toEqual([]);
    await expect.poll(() => world.condition('PoolsPaused')).toBeUndefined();
    expect([await given(), await mark()]).toEqual([[WHOLE], undefined]);
  });

  it.each([
    ['observe mode', () => world.put({ objects, mode: 'observe' })],
    ['a hold', () => world.api('PUT', '/hold', { reason: 'INC-42' })],
  ])('keeps half a change from the nodes under %s, until a person unpauses the pools', async (_, stop) => {
    const pod = await enrolWith(world, { objects });
    await killBefore('99-worker-chrony', pod);
    await stop();
    await world.pass(pod);
    expect([await given(), await world.condition('PoolsPaused')]).toMatchObject([[], { status: 'True' }]);
    for (const name of ['master', 'worker']) await world.edit(pool(name), { spec: { paused: false } });
    await world.pass(pod);
    expect([await operator.paused(), await world.condition('PoolsPaused')]).toEqual([[], undefined]);
  });

  it('keeps half a change from the nodes while the rest is refused', async () => {
    const pod = await enrolWith(world, { objects });
    operator.beforeWrite = ({ url }) => url.includes('/99-worker-motd?') && { status: 422, body: { message: 'no' } };
    expect((await world.once(pod)).code).toBe(1);
    expect([await given(), await world.condition('PoolsPaused')]).toMatchObject([[], { status: 'True' }]);
    await world.put({});
    await world.pass(pod);
    expect([await given(), await operator.paused()]).toEqual([[], []]);
  });

  it.each([
    ['applies one too', () => world.apply(pool('worker'), { spec: { paused: true } }, 'admin')],
    ['removes its mark', () => world.edit(pool('worker'), { metadata: { annotations: { [MARK]: null } } })],
  ])('leaves an earlier pause, and its own where someone %s', async (_, takeOver) => {
    await world.edit(pool('master'), { spec: { paused: true } });
    operator.beforeWrite = async ({ url }) => void (url.includes('/99-worker-motd?') && (await takeOver()));
    await world.pass(await enrolWith(world, { objects }));
    expect([await given(), await operator.paused(), await mark()]).toEqual([[], ['master', 'worker'], undefined]);
  });

  it("never enforces a pool's spec.paused", async () => {
    const stated = (paused) => ({ objects: [{ ...pool('worker').head, spec: { paused, maxUnavailable: 2 } }] });
    const pod = await enrolWith(world, stated(true));
    await world.pass(pod);
    expect((await world.get(pool('worker'))).spec).toMatchObject({ paused: false, maxUnavailable: 2 });
    await world.edit(pool('worker'), { spec: { paused: true } });
    await world.put(stated(false));
    await world.pass(pod);
    expect(await operator.paused()).toEqual(['worker']);
  });

  it('is not promised without the grant to pause, and the plan gives the worse impact', async () => {
    const sets = (sources) => ({
      objects: Object.entries(sources).map(([name, own]) => ({
        ...mirrorSet(name),
        spec: { imageDigestMirrors: own.flatMap((source) => mirrorSet(source).spec.imageDigestMirrors) },
      })),
    });
    const pod = await enrolWith(world, sets({ a: ['x', 'y'], b: ['z'] }));
    await world.pass(pod);
    const moved = sets({ a: ['x'], b: ['y', 'z'] });
    async function planned() {
      const { impact, warnings } = await world.preview(moved);
      return [impact.effect, ...warnings.map(({ rule }) => rule)];
    }
    expect(await planned()).toEqual(['none']);
    const role = { path: `${RBAC}/clusterroles/fleetconf-agent` };
    const rules = (await world.get(role)).rules.map((rule) =>
      rule.resources.includes('machineconfigpools') ? { ...rule, verbs: ['list', 'watch'] } : rule,
    );
    await world.edit(role, { rules });
    world.start(pod);
    await expect.poll(planned).toEqual(['nodes-drain', 'pool-pause-unavailable']);
    await world.put(moved);
    await world.applied(2);
    expect(await given()).toHaveLength(3);
  });

  it("carries the hosts' MTU as the middle step of a migration, with no person", async () => {
    const { installNetwork, networkOperator } = operatorsOf(world);
    await installNetwork();
    const pod = await enrolWith(world, { network: network(), ...withMtu(1400, 1500) }, { grant: ['MachineConfig'] });
    await world.pass(pod);
    const path = '/etc/NetworkManager/conf.d/99-mtu.conf';
    const hosts = ['master', 'worker'].map((role) =>
      machineConfig(`01-${role}-mtu`, path, '[connection-mtu]\nethernet.mtu=9000\n', { role }),
    );
    const spec = async () => (await world.get(OPERATOR_NETWORK)).spec;
    const migrating = [];
    operator.beforeWrite = async ({ url }) => {
      if (url.includes('/machineconfigs/')) migrating.push((await spec()).migration?.mtu.machine.to);
    };
    await world.put({ network: network(), ...withMtu(8900, 9000), objects: hosts });
    world.start(pod);
    const progress = () => networkOperator().then(world.status);
    await expect
      .poll(progress, { timeout: 90_000, interval: 500 })
      .toMatchObject({ procedure: null, state: 'in-sync' });
    expect([migrating, await given()]).toEqual([[9000, 9000], [[path]]]);
    expect(await spec()).toMatchObject({ defaultNetwork: { ovnKubernetesConfig: { mtu: 8900 } } });
    expect(await spec()).not.toHaveProperty('migration');
  });
});
