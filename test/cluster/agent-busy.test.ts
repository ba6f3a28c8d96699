import { expect, it } from 'vitest';
import { rulesOf } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { azureDocument, azureText, CLUSTER_VERSION, NETWORK, network, PROXY, pool, SOURCE } from './agent/objects.ts';
import { operatorsOf } from './agent/operators.ts';
import { enrolWith } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

const LONG_AGO = '2020-01-01T00:00:00Z';

describeWith(['kubernetes', 'crds'], "the agent and others' work on the nodes", () => {
  const world = useWorld();
  const { machineConfig } = operatorsOf(world);
  const source = async () => (await world.get(SOURCE)).data.config;
  const busy = async () => (await world.condition('ClusterBusy'))?.reason;

  function upgrade(state, more = {}) {
    const conditions = Object.entries({ Progressing: state === 'Partial', ...more }).map(([type, is]) => ({
      type,
      status: is ? 'True' : 'False',
      lastTransitionTime: LONG_AGO,
    }));
    const desired = { version: '4.20.9', image: '' };
    const history = [{ ...desired, state, startedTime: LONG_AGO, completionTime: null, verified: true }];
    const status = { desired, history, conditions, availableUpdates: [], observedGeneration: 1, versionHash: '' };
    return world.install(CLUSTER_VERSION, { spec: { clusterID: '7c6f0c8e-1111-4222-8333-944455556666' }, status });
  }

  /** A cluster that has settled on its first revision. */
  async function settled() {
    await world.put(azureDocument('before'));
    await world.pass();
    await machineConfig('rendered-1', 3);
    await world.pass();
  }

  it.each([
    ['an upgrade', 'Upgrading', () => upgrade('Partial'), () => upgrade('Completed')],
    [
      "another tool's change",
      'OtherRollout',
      () => machineConfig('rendered-2', 1),
      () => machineConfig('rendered-2', 3),
    ],
  ])('keeps a reboot that it was served out of %s', async (_, reason, begin, end) => {
    await settled();
    await world.put(azureDocument('after'));
    await begin();
    await world.pass();
    expect([await source(), await busy(), await world.status()]).toMatchObject([
      azureText('before'),
      reason,
      { held: 'cluster-busy', servedRevision: 2, appliedRevision: 1 },
    ]);
    await end();
    await world.pass();
    expect([await source(), await busy(), (await world.status()).held]).toEqual([azureText('after'), undefined, null]);
    const { items } = await world.hub.api('GET', `/v1/disruptions?cluster=${world.name}`);
    const [cause, text] = reason === 'Upgrading' ? ['upgrade', '4.20.9'] : ['other-tool', 'worker'];
    expect(items.filter((each) => each.cause === cause)).toMatchObject([
      { description: expect.stringContaining(text), endedAt: expect.any(String) },
    ]);
  });

  it('takes neither its own rollout nor a cordoned node for that, and counts the nodes', async () => {
    await settled();
    await world.put(azureDocument('after'));
    await world.pass();
    await machineConfig('rendered-2', 1);
    await world.pass();
    expect([await busy(), (await world.status()).nodes]).toMatchObject([undefined, { disrupted: 1, done: false }]);
    await machineConfig('rendered-2', 3);
    await world.pass();

    const conditions = Object.entries({ Updated: 'False', Updating: 'True' }).map(([type, status]) => ({
      type,
      status,
      lastTransitionTime: LONG_AGO,
    }));
    await world.edit({ path: `${pool('worker').path}/status` }, { status: { conditions, unavailableMachineCount: 1 } });
    await world.pass();
    expect([await busy(), (await world.status()).nodes]).toMatchObject([undefined, { disrupted: 3, done: true }]);
    await machineConfig('rendered-3', 0);
    await world.pass();
    expect([await busy(), (await world.status()).disrupted]).toEqual(['OtherRollout', true]);
  });

  it('counts only the nodes that left their config, and each for one revision', async () => {
    await settled();
    const counted = async (document, target, updated) => {
      if (document) await world.put(document).then(() => world.pass());
      await machineConfig(target, updated);
      await world.edit(
        { path: `${pool('worker').path}/status` },
        { status: { configuration: { name: updated === 3 ? target : 'rendered-1' } } },
      );
      await world.pass();
      return (await world.status()).nodes.disrupted;
    };
    expect([
      await counted(azureDocument('after'), 'rendered-2', 0),
      await counted(azureDocument('before'), 'rendered-1', 3),
      await counted(azureDocument('after'), 'rendered-2', 1),
      await counted({ ...azureDocument('after'), labels: { a: 'b' } }, 'rendered-2', 3),
    ]).toEqual([0, 0, 1, 2]);
  });

  it("sees someone else's MachineConfig even just after a write of its own", async () => {
    await settled();
    await world.put(azureDocument('after'));
    await world.pass();
    await machineConfig('rendered-2', 0);
    await world.edit(pool('worker'), { spec: { configuration: { source: [{ name: '99-theirs' }] } } });
    await world.pass();
    expect(await world.condition('ClusterBusy')).toMatchObject({ message: expect.stringContaining('99-theirs') });
  });

  it.each([
    ['UpgradeStuck', () => upgrade('Partial', { Failing: true })],
    ['OtherRolloutStuck', () => machineConfig('rendered-2', 1, { failed: true })],
  ])('applies a fix under %s', async (reason, begin) => {
    await settled();
    await begin();
    await world.pass();
    await world.put(azureDocument('fixed'));
    await world.pass();
    expect([await busy(), await source()]).toEqual([reason, azureText('fixed')]);
  });

  it('reports a paused pool, of which a plan then warns', async () => {
    await settled();
    const warnings = async (document) => rulesOf((await world.preview(document)).warnings);
    expect(await warnings(azureDocument('after'))).not.toContain('pool-paused');
    await machineConfig('rendered-2', 0, { paused: true });
    await world.pass();
    expect([await busy(), await warnings(azureDocument('after'))]).toEqual([
      undefined,
      expect.arrayContaining(['pool-paused']),
    ]);
    expect(await warnings({ ...azureDocument('before'), labels: { a: 'b' } })).not.toContain('pool-paused');
  });

  it.each([
    ['brings it on', true],
    ['keeps the change open', false],
  ])('%s where a wider pod range has yet to reach noProxy', async (_, managesProxy) => {
    const spec = { httpProxy: 'http://proxy.example.com:3128' };
    const ranges = (cidr) => network({ clusterNetwork: [{ cidr, hostPrefix: 23 }] });
    const resync = (cidr) =>
      world.install(PROXY, { spec, status: { ...spec, noProxy: `.cluster.local,.svc,${cidr},172.30.0.0/16` } });
    const document = (cidr) => ({ network: ranges(cidr), ...(managesProxy && { proxy: { spec } }) });
    const annotation = async () => (await world.get(PROXY)).metadata.annotations?.['fleetconf/resync-for'];
    await resync('10.128.0.0/14');
    await machineConfig('rendered-1', 3);
    const pod = { ...(await enrolWith(world, document('10.128.0.0/14'))), FLEETCONF_SETTLE_SECONDS: '600' };
    await world.pass(pod);
    expect((await world.put(document('10.128.0.0/13'))).impact.effect).toBe('nodes-reboot');
    await world.pass(pod);
    expect(await annotation()).toBeUndefined();

    await world.edit(NETWORK, { status: ranges('10.128.0.0/13').spec });
    await world.pass(pod);
    expect([await annotation(), await busy(), await world.status()]).toMatchObject([
      managesProxy ? '10.128.0.0/13' : undefined,
      'AwaitingProxy',
      { health: 'progressing', disrupted: true },
    ]);

    const needless = { ...document('10.128.0.0/13'), proxy: { spec: { ...spec, noProxy: '.svc' } } };
    expect((await world.preview(needless)).impact.effect).toBe('nodes-reboot');

    await resync('10.128.0.0/13');
    await world.pass(pod);
    expect(await world.status()).toMatchObject({ disrupted: true, nodes: { done: false } });
    expect((await world.preview(needless)).impact.effect).toBe('none');
    await machineConfig('rendered-2', 1);
    await world.pass(pod);
    expect(await busy()).toBeUndefined();
    await machineConfig('rendered-2', 3);
    await world.pass(pod);
    expect(await world.status()).toMatchObject({ health: 'healthy', disrupted: false, nodes: { disrupted: 3 } });
  });
});
