import { hash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { planDocument } from '../../../src/domain/changes/document.ts';
import { identityOf } from '../../../src/domain/cluster/object-list.ts';
import { sortedKeys } from '../../../src/domain/json/value.ts';
import {
  chrony,
  configMap,
  digestMirrors,
  file,
  image,
  machineConfig,
  manifest,
  policy,
  pool,
  RESTART_CHRONY,
  tagMirrors,
  thing,
  withPools,
} from '../../support/objects.ts';

function impact(before, after, live?, more = {}) {
  const plan = (objects, baseline) =>
    planDocument({ own: { release: '4.20', objects, ...more }, errors: [] }, baseline);
  const { errors, accepted } = plan(after, { live, from: before && plan(before, {}).after });
  expect(errors).toEqual([]);
  return accepted.impact;
}
const messages = ({ reasons }) => reasons.map(({ message }) => message).join('\n');
const seen = (object, entry) => ({ managedObjects: { [identityOf(object)]: { exists: true, ...entry } } });
const digest = (object) => hash('sha256', JSON.stringify(sortedKeys(object))).slice(0, 16);
const MCO = 'machineconfiguration.openshift.io';
const kubelet = (name, maxPods) =>
  manifest(`${MCO}/v1`, 'KubeletConfig', 'pods', {
    spec: {
      machineConfigPoolSelector: { matchLabels: { [`pools.operator.${MCO}/${name}`]: '' } },
      kubeletConfig: { maxPods },
    },
  });
const apiServer = (type) =>
  manifest('config.openshift.io/v1', 'APIServer', 'cluster', {
    spec: { tlsSecurityProfile: { type, [type.toLowerCase()]: {} } },
  });

describe('the pools and nodes that a change touches', () => {
  test.each([
    ['a worker MachineConfig', chrony('a'), { infra: 2, worker: 5 }],
    ['a master MachineConfig', chrony('a', { role: 'master' }), { master: 3 }],
    ['a custom pool', chrony('a', { role: 'infra' }), { infra: 2 }],
    ["the workers' KubeletConfig", kubelet('worker', 500), { infra: 2, worker: 5 }],
    ['a TLS profile', apiServer('Old'), { infra: 2, master: 3, worker: 5 }],
  ])('%s', (_, object, counts) => {
    const pools = Object.entries(counts).map(([name, nodes]) => ({ name, nodes, effect: 'nodes-reboot' }));
    expect(impact([], [object], withPools())).toMatchObject({ effect: 'nodes-reboot', reboot: true, pools });
  });

  test("a custom pool's own file hides a change of the workers'", () => {
    const own = {
      ...chrony('x', { role: 'infra' }),
      metadata: { ...chrony('x', { role: 'infra' }).metadata, name: '10-infra' },
    };
    expect(impact([own, chrony('a')], [own, chrony('b')], withPools()).pools.map(({ name }) => name)).toEqual([
      'worker',
    ]);
  });

  test('a pool that is not known yet is assumed, and one that the cluster lacks is not', () => {
    for (const object of [chrony('a', { role: 'gpu' }), kubelet('gpu', 500)]) {
      expect(impact([], [object]).effect).toBe('nodes-reboot');
      expect(impact([], [object], withPools()).effect).toBe('none');
    }
  });

  test('each object that has a share in one setting is named', () => {
    const objects = ['a', 'b'].map((name) => machineConfig(name, { kernelArguments: [name] }));
    expect(impact([], objects).reasons.map(({ path }) => path)).toEqual([
      'objects[MachineConfig/a]',
      'objects[MachineConfig/b]',
    ]);
  });

  test("a part's reboot is one of every pool", () => {
    const step = (spec) =>
      planDocument({ own: { proxy: { spec } }, errors: [] }, { live: withPools({ proxy: { spec: {} } }) });
    expect(step({ httpProxy: 'http://proxy.example.com:3128' }).accepted.impact.pools).toHaveLength(3);
  });

  test("a pool's maxUnavailable moves no node, and its selector does", () => {
    expect(impact([], [pool('worker', { maxUnavailable: 2 })], withPools()).effect).toBe('none');
    expect(impact([], [pool('infra', { nodeSelector: { matchLabels: { a: 'b' } } })], withPools()).effect).toBe(
      'nodes-reboot',
    );
  });
});

describe('the node disruption policy', () => {
  test('is suggested only where it would spare the reboot', () => {
    expect(messages(impact([chrony('a')], [chrony('b')]))).toContain('would spare the reboot');
    expect(messages(impact([chrony('a')], [chrony('b', { kernelArguments: ['quiet'] })]))).not.toContain('spare');
    expect(messages(impact([chrony('a')], [chrony('b')], undefined, { release: '4.16' }))).not.toContain('spare');
  });

  test("counts where it is the cluster's own, and not on a release without policies", () => {
    expect(impact([chrony('a')], [chrony('b')], withPools({}, RESTART_CHRONY)).effect).toBe('pods-restart');
    expect(impact([chrony('a')], [chrony('b'), RESTART_CHRONY], undefined, { release: '4.16' }).effect).toBe(
      'nodes-reboot',
    );
  });

  test.each([
    [[{ type: 'Drain' }, { type: 'Restart', restart: { serviceName: 'a.service' } }], 'nodes-drain'],
    [[{ type: 'Restart', restart: { serviceName: 'NetworkManager.service' } }], 'nodes-network'],
    [[{ type: 'DaemonReload' }], 'none'],
  ])('for a unit with %j gives %s', (actions, effect) => {
    const unit = machineConfig('99-a', { units: [{ name: 'a.service', enabled: true }] });
    expect(impact([], [unit, policy({ units: [{ name: 'a.service', actions }] })])).toMatchObject({
      effect,
      reboot: false,
    });
  });

  test('a MachineConfig that moves before or after others counts as changed', () => {
    const named = (name) => machineConfig(name, { files: [file('/etc/a', 'a')] });
    expect(impact([named('99-a')], [named('99-b')]).effect).toBe('none');
    expect(impact([named('99-a')], [named('00-a')]).effect).toBe('nodes-reboot');
  });

  test('counts by the release that the cluster runs, and never covers the file that forces a reboot', () => {
    expect(impact([chrony('a')], [chrony('b')], withPools({ release: '4.16.3' }, RESTART_CHRONY)).effect).toBe(
      'nodes-reboot',
    );
    const force = machineConfig('a', { files: [file('/run/machine-config-daemon-force', '')] });
    expect(impact([], [force, policy({ files: [{ path: '/run', actions: [{ type: 'None' }] }] })]).effect).toBe(
      'nodes-reboot',
    );
  });

  test('a single node never drains', () => {
    const infrastructure = { status: { controlPlaneTopology: 'SingleReplica' } };
    expect(impact([], [tagMirrors('m', 'm.example.net')], { infrastructure }).effect).toBe('pods-restart');
  });
});

test.each([
  [
    'a mirror that moves to another set',
    [digestMirrors('a', 'm.example.net')],
    [digestMirrors('b', 'm.example.net')],
    'none',
    'none',
  ],
  [
    'a mirror that moves to a later set',
    [digestMirrors('a', 'm.example.net', 'n.example.net')],
    [digestMirrors('a', 'm.example.net'), digestMirrors('b', 'n.example.net')],
    'none',
    'nodes-drain',
  ],
  ['a file with its policy', [], [chrony('a'), RESTART_CHRONY], 'pods-restart', 'nodes-reboot'],
])('without the grant to pause, %s has the impact of its worst step', (_, before, after, paused, unpaused) => {
  const created = {
    managedObjects: Object.fromEntries(before.map((each) => [identityOf(each), { origin: 'created' }])),
  };
  expect(impact(before, after, withPools(created)).effect).toBe(paused);
  expect(impact(before, after, withPools({ ...created, mayPausePools: false })).effect).toBe(unpaused);
});

test('without that grant, many objects count as the worst that they can do', () => {
  const many = Array.from({ length: 200 }, (_, i) => digestMirrors(`m${i}`, `m${i}.example.net`));
  expect(impact([], many, withPools()).effect).toBe('none');
  expect(impact([], many, withPools({ mayPausePools: false }))).toMatchObject({
    effect: 'nodes-drain',
    pools: { length: 3 },
  });
});

describe('what the cluster has already', () => {
  test('an object that it holds exactly changes nothing, and one with other values may do the worst', () => {
    const [object, live] = [chrony('a'), withPools({}, RESTART_CHRONY)];
    expect(impact(undefined, [object], { ...live, ...seen(object, { matches: digest(object) }) }).effect).toBe('none');
    expect(impact(undefined, [object], { ...live, ...seen(object, { matches: digest(chrony('b')) }) }).effect).toBe(
      'nodes-reboot',
    );
  });

  test('the default TLS profile reboots a cluster that has another, or whose profile is not known', () => {
    const wanted = [apiServer('Intermediate')];
    expect(impact([], wanted, withPools()).effect).toBe('pods-restart');
    expect(impact([], wanted, withPools({}, apiServer('Old'))).effect).toBe('nodes-reboot');
    expect(impact([], wanted, { nodeCount: 3 }).effect).toBe('nodes-reboot');
  });

  test.each([
    { kernelArguments: [] },
    { kernelType: 'default' },
    { files: [file('/etc/containers/policy.json', '{}')] },
  ])('setting %j for the first time overwrites whatever a found object has', (fields) => {
    const [before, after] = [machineConfig('a'), machineConfig('a', fields)];
    expect(impact([before], [after], withPools(seen(before, { origin: 'found' }))).effect).toBe('nodes-reboot');
    expect(impact([before], [after], withPools(seen(before, { origin: 'created' }))).effect).toBe('none');
  });

  test('a field that leaves a found object is said to stay, perhaps', () => {
    const before = configMap('a', { x: '1', y: '2' });
    expect(messages(impact([before], [configMap('a', { x: '1' })], seen(before, { origin: 'found' })))).toContain(
      'fleetconf/owned',
    );
  });

  test('overwriting a mirror set of the same name drains', () => {
    const live = withPools({}, digestMirrors('m', 'old.example.net'));
    expect(impact([], [digestMirrors('m', 'new.example.net')], live).effect).toBe('nodes-drain');
  });

  test('giving up a field goes back to what the cluster had', () => {
    const blocked = image({ blockedRegistries: ['a.example.org'] });
    const found = seen(blocked, { origin: 'found', restores: true });
    expect(impact([blocked], [image({})], withPools(found, blocked)).effect).toBe('none');
    expect(impact([blocked], [image({})], withPools(found, image({}))).effect).toBe('nodes-drain');
  });
});

describe('an object that leaves', () => {
  const owned = chrony('a', { annotations: { 'fleetconf/owned': 'true' } });
  test.each([
    [chrony('a'), { origin: 'created' }, 'nodes-reboot', 'It is deleted.'],
    [chrony('a'), { origin: 'found', restores: false }, 'none', 'stays as it is'],
    [chrony('a'), { origin: 'found', restores: true }, 'nodes-reboot', 'gets its earlier values back'],
    [owned, { origin: 'found', restores: false }, 'nodes-reboot', 'It is deleted.'],
    [chrony('a'), {}, 'nodes-reboot', 'if the agent created it'],
  ])('%#: %2$j', (object, entry, effect, text) => {
    const result = impact([object], [], withPools(seen(object, entry)));
    expect(result).toMatchObject({ effect, reversible: true });
    expect(messages(result)).toContain(text);
  });

  const machines = (replicas) =>
    manifest(
      'machine.openshift.io/v1beta1',
      'MachineSet',
      'a',
      { spec: { replicas } },
      { namespace: 'openshift-machine-api' },
    );
  test.each([
    [machines(2), 'nodes-drain', false],
    [manifest('v1', 'Namespace', 'apps'), 'pods-restart', false],
    [manifest('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'things.example.com'), 'nodes-reboot', false],
    [thing({}), 'nodes-reboot', false],
    [thing({}, { 'fleetconf/effect': 'none' }), 'none', false],
    [configMap('a', {}), 'none', true],
  ])('deleting %j', (object, effect, reversible) => {
    expect(impact([object], [])).toMatchObject({ effect, reversible });
    expect(impact([], [object]).reversible).toBe(true);
  });

  test('a first count of machines may destroy some, unless the set is known to be missing', () => {
    const uncounted = machines(undefined);
    const destroys = { effect: 'nodes-drain', reversible: false };
    expect(impact([uncounted], [machines(1)], seen(uncounted, { origin: 'found' }))).toMatchObject(destroys);
    expect(impact([], [machines(1)], withPools())).toMatchObject(destroys);
    expect(impact([machines(6)], [], seen(uncounted, { origin: 'found', restores: true }))).toMatchObject(destroys);
    expect(impact([], [machines(1)], seen(uncounted, { exists: false })).effect).toBe('none');
    expect(impact([machines(1)], [machines(2)], seen(uncounted, { origin: 'found' })).effect).toBe('none');
  });

  test('the plan that creates a Namespace says what a rollback would destroy', () => {
    expect(messages(impact([], [manifest('v1', 'Namespace', 'apps')]))).toContain('even an automatic one');
  });

  test('the pools show what earlier values may do', () => {
    const live = withPools(seen(chrony('a'), { origin: 'found', restores: true }), RESTART_CHRONY);
    expect(impact([chrony('a')], [], live).pools).toMatchObject([
      { effect: 'nodes-reboot' },
      { effect: 'nodes-reboot' },
    ]);
  });

  test('fewer machines are drained and destroyed, and more disrupt nothing', () => {
    expect(impact([machines(3)], [machines(2)])).toMatchObject({ effect: 'nodes-drain', reversible: false });
    expect(impact([machines(2)], [machines(3)])).toMatchObject({ effect: 'none', reversible: true });
  });
});

test("an unknown kind counts as a reboot unless its author says otherwise, and a known one's effect is never softened", () => {
  const stating = (effect) => ({ 'fleetconf/effect': effect });
  expect(impact([thing({ a: 1 })], [thing({ a: 2 })]).effect).toBe('nodes-reboot');
  expect(impact([thing({ a: 1 })], [thing({ a: 1 }), configMap('a', {})]).effect).toBe('none');
  expect(impact([thing({ a: 1 })], [thing({ a: 2 }, stating('nodes-network'))]).effect).toBe('nodes-network');
  expect(impact([thing({ a: 1 })], [thing({ a: 1 }, stating('pods-restart'))]).effect).toBe('none');
  expect(impact([], [chrony('a', { annotations: stating('none') })]).effect).toBe('nodes-reboot');
  expect(
    impact(
      [],
      [
        manifest(
          'v1',
          'ConfigMap',
          'a',
          { data: { a: '' } },
          { namespace: 'apps', annotations: stating('pods-restart') },
        ),
      ],
    ).effect,
  ).toBe('pods-restart');
});
