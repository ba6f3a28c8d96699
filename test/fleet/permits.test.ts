import { expect, test } from 'vitest';
import { auditRate, azure, DEGRADED, HEALTHY, PROGRESSING, rulesOf } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { conf, useClockedHub } from './clocked.ts';
import { CANARY_FIRST, ONE_BY_ONE, repositoryHands } from './repository.ts';

const busy = (reason, conditions = PROGRESSING) => [
  ...conditions,
  { type: 'ClusterBusy', status: 'True', reason, message: 'The cluster is upgrading to 4.21.3.' },
];
const DRIFTED = [...HEALTHY, { type: 'Drifted', status: 'True', reason: 'ObjectsDiffer' }];
const SOURCE = 'ConfigMap/openshift-config/cloud-provider-config';
const DIFFERS = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  namespace: 'openshift-config',
  name: 'cloud-provider-config',
  state: 'Differs',
  paths: ['data.config'],
};
const OPERATOR_NETWORK = 'Network.operator.openshift.io/cluster';
const OVN = 'spec.defaultNetwork.ovnKubernetesConfig';

describeWith(['postgres'], 'one scheduler for every disruption', () => {
  const t = useClockedHub();
  const { both, cluster, profile, policy, apply, install, prove, says, freeze } = repositoryHands(t);
  const edit = (suffix, patch, query = '') => t.api('PATCH', t.pathOf(suffix) + query, patch);
  const fromProfile = () => both({ cloudConfig: undefined });
  const setPolicy = (spec) => t.api('PUT', `/v1/policies/${t.id}-policy`, { selector: `test=${t.id}`, ...spec });

  /** Asks as an agent that has applied the served revision, and would repair the cloud config. */
  async function ask(suffix, more = {}) {
    const { revision, digest } = await t.bundle(suffix);
    const { token } = await t.api('POST', `${t.pathOf(suffix)}/tokens`);
    const repairs = [{ object: SOURCE, paths: ['data.config'], disrupts: true }];
    const request = { revision, digest, appliedRevision: revision, disrupts: false, repairs, ...more };
    return t.api('POST', `${t.pathOf(suffix)}/permit`, request, { token });
  }

  /** Reports a cloud config that was changed by hand. */
  const byHand = (suffix, location, conditions = DRIFTED) =>
    t
      .report(suffix, conditions, {
        objects: conditions === DRIFTED ? [DIFFERS] : [],
        observed: { infrastructure: azure().infrastructure, ...conf(location) },
      })
      .then(t.settled);

  test('finds a waiting revision in place by a report that changes only the applied revision', async () => {
    await install([...both(conf('old')), policy({ maxDisrupted: 5 })]);
    await edit('a', auditRate(7));
    const drifted = busy('Upgrading', DRIFTED);
    const observed = { infrastructure: azure().infrastructure, ...conf('new') };
    await t.report('a', drifted, { appliedRevision: 1, observed });
    await edit('a', conf('new'));
    expect(await t.locations('a')).toBe('old');
    await t.report('a', drifted);
    expect(await t.locations('a')).toBe('new');
  });

  test('holds a reboot while the cluster upgrades, and lets a harmless change through', async () => {
    await install([...both(conf('old')), policy({ maxDisrupted: 5 })]);
    await says('a', busy('Upgrading'));
    await edit('a', auditRate(7));
    expect(await t.rates('a')).toEqual([7]);
    await edit('a', conf('new'));
    expect(await t.status('a')).toMatchObject({ held: 'cluster-busy', heldMessage: expect.stringContaining('4.21.3') });
    expect(await t.locations('a')).toBe('old');
    await prove('a');
    expect(await t.locations('a')).toBe('new');
  });

  test.each([
    ['the default limit', []],
    ['maxDisrupted', [{ maxDisrupted: 1 }]],
  ])('counts an upgrade against %s, until it ends or its failure is accepted', async (_, policies) => {
    await install([...both(conf('old')), ...policies.map(policy)]);
    await says('a', busy('Upgrading'));
    await edit('b', conf('new'));
    expect([(await t.status('a')).disrupted, (await t.status('b')).held]).toEqual([true, 'disruption-limit']);
    await prove('a');
    expect([(await t.status('a')).disrupted, await t.locations('b')]).toEqual([false, 'new']);

    await prove('b');
    await says('a', busy('UpgradeStuck'));
    await edit('b', conf('newer'));
    await t.api('POST', `${t.pathOf('a')}/accept-failure`);
    await says('a', busy('UpgradeStuck'));
    expect([(await t.status('a')).disrupted, await t.locations('b')]).toEqual([false, 'newer']);
    await says('a', busy('Upgrading'));
    expect((await t.status('a')).disrupted).toBe(true);
  });

  test('stops the deadline of a cluster whose upgrade began after it was served', async () => {
    await install([...fromProfile(), profile('p', conf('old'))]);
    await apply([
      ...fromProfile(),
      profile('p', conf('new'), { ...CANARY_FIRST, deadlineSeconds: 60, onFailure: 'rollback' }),
    ]);
    for (let minute = 0; minute < 3; minute++) {
      await says('a', busy('Upgrading'), { appliedRevision: 1 });
      await t.pass(61);
    }
    expect((await t.members()).a).toMatchObject({ state: 'released', message: expect.stringContaining('upgrading') });
    await says('a', HEALTHY, { appliedRevision: 1 });
    await t.pass(50);
    expect((await t.rollout()).state).toBe('running');
    await t.pass(11);
    expect((await t.rollout()).state).not.toBe('running');
  });

  test('lets a fix reach a stuck cluster, but no rollout', async () => {
    await install([...fromProfile(), profile('p', conf('old'))]);
    await says('a', busy('UpgradeStuck', DEGRADED));
    await apply([...fromProfile(), profile('p', conf('new'), CANARY_FIRST)]);
    expect([await t.locations('a'), (await t.status('a')).held, (await t.rollout()).stuck]).toEqual([
      'old',
      'cluster-busy',
      true,
    ]);
    await edit('a', conf('fixed'));
    expect(await t.locations('a')).toBe('fixed');
    const asked = { appliedRevision: 1, disrupts: true, repairs: [] };
    const [going, stuck] = ['Upgrading', 'UpgradeStuck'].map((reason) => ({
      ...asked,
      busy: { reason, message: 'm' },
    }));
    expect([(await ask('a', going)).wait.held, (await ask('a', stuck)).wait]).toEqual(['cluster-busy', undefined]);
  });

  test('gives a repair a place, which no earlier report frees', async () => {
    await install(both(conf('old')));
    const permit = await ask('a');
    expect([permit, await ask('b')]).toMatchObject([
      { grantedAt: expect.any(String) },
      { wait: { held: 'disruption-limit' } },
    ]);
    await prove('a');
    await edit('b', conf('new'));
    expect([(await t.status('a')).disrupted, await t.locations('b')]).toEqual([true, 'old']);
    await says('a', HEALTHY, { permit });
    expect(await t.locations('b')).toBe('new');
  });

  test('keeps no place for a repair from the other work that has just ended', async () => {
    await install(both(conf('old')));
    await says('b', busy('Upgrading'));
    await says('a', busy('OtherRollout'));
    expect((await ask('a')).wait.held).toBe('disruption-limit');
  });

  test('takes no edit that was queued behind a healthy upgrade for its fix', async () => {
    await install([cluster('a', conf('old'))]);
    await says('a', busy('Upgrading'));
    await edit('a', conf('routine'));
    await says('a', busy('UpgradeStuck'));
    expect(await t.locations('a')).toBe('old');
  });

  test('shows the reboot of a repair that a write or a policy releases', async () => {
    const maintenanceWindow = repositoryHands(t).closedWindow();
    await install([cluster('a', { ...conf('old'), maintenanceWindow })]);
    await byHand('a', 'fixed');
    const effectOf = async (patch) => (await edit('a', patch, '?dryRun=true')).impact.effect;
    expect([await effectOf({ maintenanceWindow: null }), await effectOf({ labels: { a: 'b' } })]).toEqual([
      'nodes-reboot',
      'none',
    ]);

    await setPolicy({ freezes: freeze() });
    await t.report('a', DRIFTED, { objects: [DIFFERS], permit: await ask('a') });
    const preview = await t.api('DELETE', `/v1/policies/${t.id}-policy?dryRun=true`);
    expect(preview.impact.effect).toBe('nodes-reboot');
  });

  test('holds a repair that disrupts during a freeze, shows that, and allows a harmless one', async () => {
    await install([...both(conf('old')), policy({ freezes: freeze() })]);
    const permit = await ask('a');
    await says('a', DRIFTED, { permit });
    expect(await t.status('a')).toMatchObject({ held: 'freeze', disrupted: false });
    expect(await ask('a', { repairs: [{ object: OPERATOR_NETWORK, paths: [], disrupts: false }] })).toEqual({
      kept: [],
    });
    await prove('a');
    expect((await t.status('a')).held).toBeNull();
  });

  test.each([
    ['a frozen revision', async () => setPolicy({ freezes: freeze() }).then(() => edit('b', auditRate(9)))],
    ['a paused revision', () => edit('b', { paused: true, ...auditRate(9) })],
    ['a later wave', () => t.profile({ config: auditRate(9), rollout: ONE_BY_ONE })],
  ])('keeps a repair off the fields that %s sets, and off no other', async (_, write) => {
    await install([...both(), profile('p', auditRate(5))]);
    await write();
    await t.settled();
    const keptOf = async (path) =>
      (await ask('b', { repairs: [{ object: OPERATOR_NETWORK, paths: [`${OVN}.${path}`], disrupts: false }] })).kept;
    expect([await t.rates('b'), await keptOf('policyAuditConfig.rateLimit'), await keptOf('mtu')]).toEqual([
      [5],
      [OPERATOR_NETWORK],
      [],
    ]);
  });

  test.each(['before', 'after'])(
    'serves a fix that the cluster reports %s the write, whatever holds others',
    async (when) => {
      const maintenanceWindow = repositoryHands(t).closedWindow();
      await install([...both({ ...conf('old'), maintenanceWindow }), policy({ maxDisrupted: 1 })]);
      await says('b', busy('Upgrading'));
      await setPolicy({ maxDisrupted: 1, freezes: freeze() });
      if (when === 'before') await byHand('a', 'fixed');
      const { impact } = await edit('a', conf('fixed'));
      expect(impact.effect).toBe(when === 'before' ? 'none' : 'nodes-reboot');
      if (when === 'after') await byHand('a', 'fixed');
      expect([await t.locations('a'), await t.status('a')]).toMatchObject(['fixed', { held: null, disrupted: false }]);
      // Had the fix been taken back meanwhile, the agent would have to ask, and would be refused.
      expect((await ask('a', { appliedRevision: 1, disrupts: true, repairs: [] })).wait.held).toBe('freeze');
    },
  );

  test.each([
    ['another value', conf('other'), true],
    ['a further change', { ...conf('fixed'), ...auditRate(3) }, false],
    ['a label that leaves the freeze', { ...conf('fixed'), labels: { test: null } }, false],
  ])('holds a fix that comes with %s', async (_, patch, reboots) => {
    await install([cluster('a', conf('old')), policy({ freezes: freeze() })]);
    await byHand('a', 'fixed');
    expect([(await edit('a', patch)).impact.reboot, (await t.status('a')).held]).toEqual([reboots, 'freeze']);
  });

  test('takes no outdated report for a fix', async () => {
    await install([cluster('a', conf('old'))]);
    await byHand('a', 'old', HEALTHY);
    await edit('a', conf('new'));
    expect((await edit('a', conf('old'), '?dryRun=true')).impact.effect).toBe('nodes-reboot');
    await t.report('a');
    expect((await edit('a', conf('old'), '?dryRun=true')).impact.effect).toBe('nodes-reboot');
  });

  test('says what lifting a hold does to the nodes', async () => {
    await install([cluster('a', conf('old'))]);
    const hold = `${t.pathOf('a')}/hold`;
    const lifting = async () => (await t.api('DELETE', `${hold}?dryRun=true`)).preview;
    await t.api('PUT', hold, { reason: 'INC-42' });
    await byHand('a', 'old', HEALTHY);
    await edit('a', conf('new'));
    expect((await lifting()).impact.effect).toBe('nodes-reboot');
    await edit('a', conf('old'));
    expect((await lifting()).impact.effect).toBe('none');

    await byHand('a', 'fixed');
    const undoing = await lifting();
    expect([undoing.impact.effect, rulesOf(undoing.warnings)]).toEqual(['nodes-reboot', ['drift-undone']]);
    await edit('a', conf('fixed'));
    expect(await lifting()).toMatchObject({ impact: { effect: 'none' }, warnings: [] });
    expect((await ask('a')).wait.held).toBe('emergency-hold');
  });

  test('lets `now` pass the window and the limits, also for a rollback that waits already', async () => {
    await install(both(conf('old')));
    await edit('a', conf('bad'));
    await prove('a');
    await edit('a', { maintenanceWindow: repositoryHands(t).closedWindow() });
    await says('b', busy('Upgrading'));
    await t.api('POST', `${t.pathOf('a')}/rollback`, { revision: 1 });
    expect([await t.locations('a'), (await t.status('a')).held]).toEqual(['bad', 'maintenance-window']);
    const now = () => t.api('POST', `${t.pathOf('a')}/rollback?now=true&reason=INC-42`);
    const { revision } = await now();
    expect([await t.locations('a'), (await t.bundle('a')).atOnce, (await now()).revision]).toEqual([
      'old',
      true,
      revision,
    ]);
    await prove('a');
    await edit('a', conf('later'));
    expect((await t.status('a')).held).toBe('maintenance-window');
  });
});
