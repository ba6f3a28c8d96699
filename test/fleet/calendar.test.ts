import { expect, test } from 'vitest';
import { auditRate, HEALTHY, PROGRESSING, withMtu } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { azure } from '../ui/seed.ts';
import { conf, useClockedHub } from './clocked.ts';
import { APPROVED_REST, CANARY_FIRST, repositoryHands } from './repository.ts';

const HOUR = 3_600_000;
const busy = (reason, message = 'The cluster is upgrading to 4.21.3.') => [
  ...PROGRESSING,
  { type: 'ClusterBusy', status: 'True', reason, message },
];
const nodes = (disrupted, done = true) => ({
  nodes: { total: 3, updated: done ? 3 : 1, degraded: 0, done, disrupted },
});
const progressing = (reason) => [
  ...HEALTHY.filter(({ type }) => type !== 'Progressing'),
  { type: 'Progressing', status: 'True', reason },
];
const kernelArgument = (value) => ({
  objects: [
    {
      ...{ apiVersion: 'machineconfiguration.openshift.io/v1', kind: 'MachineConfig' },
      metadata: { name: '99-tuning', labels: { 'machineconfiguration.openshift.io/role': 'worker' } },
      spec: { kernelArguments: [`hugepages=${value}`] },
    },
  ],
});
const repair = (at, disrupts?) => ({ at, object: 'ConfigMap a/b', paths: ['data'], managers: ['kubectl'], disrupts });

describeWith(['postgres'], 'the calendar and its record', () => {
  const t = useClockedHub();
  const { both, profile, policy, named, apply, install, prove, says, steer, closedWindow, freeze } = repositoryHands(t);
  const edit = (suffix, patch, query = '') => t.api('PATCH', t.pathOf(suffix) + query, patch);
  const setPolicy = (spec) => t.api('PUT', `/v1/policies/${t.id}-policy`, { selector: `test=${t.id}`, ...spec });
  const inHours = (hours) => new Date(Math.floor(+t.now() / 60_000) * 60_000 + hours * HOUR).toISOString();
  const start = (more?) => install([...both({ ...conf('old'), ...more }), policy({ maxDisrupted: 5 })]);

  /** With each list of clusters as their suffixes. */
  async function calendar(query = '', options?) {
    await t.settled();
    const reply = await t.api('GET', `/v1/calendar${query}`, undefined, options);
    const short = (group) => ({ ...group, of: group.clusters.map((each) => (each.name ?? each).split('-')[1]).join() });
    const lists = ['disrupted', 'waiting', 'windows', 'freezes'].map((key) => [key, reply[key].map(short)]);
    return { ...reply, ...Object.fromEntries(lists) };
  }
  const waiting = async () => (await calendar()).waiting;
  const page = (query = '', options?) =>
    t.api('GET', `/v1/disruptions?selector=test=${t.id}${query}`, undefined, options);
  const record = async (query?, options?) => (await page(query, options)).items;

  test('dates a reboot by the first opening outside a freeze, and follows it into the record', async () => {
    const window = closedWindow();
    await start({ maintenanceWindow: window });
    await edit('a', conf('new'), '?reason=CHG-1');
    await edit('b', auditRate(7));
    const [{ earliest: opening }] = await waiting();
    expect(opening.slice(11, 16)).toBe(window.start);
    const after = (hours) => new Date(Date.parse(opening) + hours * HOUR).toISOString();
    await setPolicy({
      selector: 'ring=0',
      maxDisrupted: 5,
      freezes: [{ from: after(-1), to: after(24.5), reason: 'Sale' }],
    });
    const before = await calendar();
    expect(before).toMatchObject({
      disrupted: [],
      waiting: [
        { of: 'a', cause: 'revision', effect: 'nodes-reboot', earliest: after(24.5), clusters: [{ revision: 2 }] },
      ],
      windows: [{ of: 'a,b', window }],
      freezes: [{ of: 'a', reason: 'Sale' }],
      withoutWindow: 0,
    });
    expect(before.waiting[0].changes).toMatchObject([{ provenance: { reason: 'CHG-1' } }]);
    expect(before.windows[0].openings.slice(0, 4)).toEqual([
      { from: opening, to: after(1), frozen: 1 },
      { from: after(24), to: after(24.5), frozen: 1 },
      { from: after(24.5), to: after(25), frozen: 0 },
      { from: after(48), to: after(49), frozen: 0 },
    ]);

    await t.pass((Date.parse(after(24.4)) - +t.now()) / 1000);
    await prove('a');
    expect(await t.locations('a')).toBe('old');
    await t.pass(0.2 * 3600);
    expect(await t.locations('a')).toBe('new');
    await says('a', PROGRESSING, nodes(1, false));
    expect(await calendar()).toMatchObject({
      waiting: [],
      disrupted: [{ of: 'a', effect: 'nodes-reboot', silent: false }],
    });
    expect(await record()).toMatchObject([{ cluster: named('a'), revision: 2, endedAt: null, nodes: null }]);
    await says('a', HEALTHY, nodes(3));
    expect((await calendar()).disrupted).toEqual([]);
    expect(await record()).toMatchObject([
      { endedAt: expect.any(String), nodes: 3, changes: [{ provenance: { reason: 'CHG-1' } }] },
    ]);
  });

  test('gives no date under a hold, a limit or an upgrade', async () => {
    await install([...both(conf('old')), policy({ maxDisrupted: 1 })]);
    await says('a', busy('Upgrading'));
    for (const suffix of ['a', 'b']) await edit(suffix, conf('new'));
    expect(await calendar()).toMatchObject({
      disrupted: [{ of: 'a', cause: 'upgrade', description: expect.stringContaining('4.21.3') }],
      waiting: [
        { of: 'a', held: 'cluster-busy', earliest: null },
        { of: 'b', held: 'disruption-limit', earliest: null },
      ],
      withoutWindow: 2,
    });
    await t.api('PUT', `${t.pathOf('b')}/hold`, { reason: 'INC-1' });
    expect((await waiting())[1]).toMatchObject({ held: 'emergency-hold', message: expect.stringContaining('INC-1') });
  });

  test('does not let a freeze recall a served reboot, and records it under the harmless revision that carried it', async () => {
    await start();
    await edit('a', conf('new'), '?reason=reboots');
    await edit('a', auditRate(7), '?reason=harmless');
    await setPolicy({ freezes: freeze() });
    const changes = [{ provenance: { reason: 'reboots' } }, { provenance: { reason: 'harmless' } }];
    const now = await calendar();
    expect(now).toMatchObject({
      disrupted: [],
      waiting: [{ of: 'a', effect: 'nodes-reboot', earliest: now.from, changes }],
    });
    await says('a', HEALTHY, nodes(3));
    expect(await record()).toMatchObject([{ revision: 3, effect: 'nodes-reboot', nodes: 3, changes }]);
  });

  test('dates a served reboot by the window that is served now, and by what its agent was refused', async () => {
    await start();
    await edit('a', conf('new'));
    const window = closedWindow();
    await edit('a', { maintenanceWindow: window });
    const opening = inHours(2);
    const waits = (reason, wait?) => says('a', progressing(reason), { appliedRevision: 1, permit: { wait } });
    const titles = async () =>
      (await t.api('GET', `${t.pathOf('a')}/status`)).advice.map(({ title }) => title).filter((x) => !/agent/.test(x));
    await waits('AwaitingMaintenanceWindow');
    expect(await waiting()).toMatchObject([{ held: 'maintenance-window', earliest: opening }]);
    expect(await titles()).toEqual(['Revision 3 is served, and waits']);

    await edit('a', { maintenanceWindow: null });
    expect((await waiting())[0].earliest < inHours(1)).toBe(true);
    const until = inHours(30);
    await setPolicy({ maxDisrupted: 5, freezes: [{ from: inHours(-1), to: until, reason: 'Sale' }] });
    await waits('AwaitingPermit', { held: 'freeze', message: 'It is frozen', endsBy: 'itself', until });
    expect(await waiting()).toMatchObject([{ held: 'freeze', earliest: until }]);
    expect(await titles()).toEqual(['A change is held back']);
  });

  test('dates a repair by the served window, and not by that of a revision that is held back', async () => {
    await start({ maintenanceWindow: closedWindow() });
    const opening = inHours(2);
    await edit('a', { maintenanceWindow: null, paused: true });
    await says('a', [...HEALTHY, { type: 'Drifted', status: 'True', reason: 'AwaitingMaintenanceWindow' }]);
    expect(await waiting()).toMatchObject([{ cause: 'drift-repair', earliest: opening }]);
  });

  test('has a reboot wait for a paused pool, and records it only once nodes move', async () => {
    await start();
    await edit('a', conf('new'));
    const paused = (reason, count) =>
      says('a', progressing(reason), { ...nodes(count, false), observed: { pausedPools: ['worker'] } });
    const wait = { of: 'a', effect: 'nodes-reboot', earliest: null, message: expect.stringMatching(/worker.*paused/) };
    await paused('PoolPaused', 0);
    expect([await calendar(), await record()]).toMatchObject([{ disrupted: [], waiting: [wait] }, []]);
    await paused('NodesUpdating', 1);
    expect(await calendar()).toMatchObject({ disrupted: [{ of: 'a' }], waiting: [wait] });
    await paused('PoolPaused', 1);
    expect([await calendar(), await record()]).toMatchObject([{ disrupted: [], waiting: [wait] }, [{ endedAt: null }]]);
    await says('a', HEALTHY, nodes(3));
    expect([await waiting(), await record()]).toMatchObject([[], [{ nodes: 3, diffFrom: 1 }]]);
  });

  test('records nothing for a reboot that was taken back behind a paused pool', async () => {
    await start();
    await edit('a', conf('new'));
    await says('a', progressing('PoolPaused'), nodes(0, false));
    expect(await waiting()).toMatchObject([{ earliest: null, message: expect.stringContaining('paused') }]);
    await t.api('POST', `${t.pathOf('a')}/rollback`, { revision: 1 });
    await says('a', HEALTHY, nodes(0));
    expect([await t.locations('a'), await waiting(), await record()]).toEqual(['old', [], []]);
  });

  test("lists a new cluster's first revision, if that may disrupt and is to be enforced", async () => {
    const create = (suffix, more) => t.api('PUT', t.pathOf(suffix), { release: '4.20', ...more });
    await create('a', { maintenanceWindow: closedWindow(), ...kernelArgument(1) });
    const opening = inHours(2);
    await create('b', { mode: 'observe', ...kernelArgument(1) });
    await create('c', {});
    const first = { of: 'a', effect: 'nodes-reboot', description: expect.stringContaining('unless') };
    expect(await waiting()).toMatchObject([{ ...first, earliest: null, message: 'No agent has reported yet' }]);
    await t.report('a', progressing('AwaitingMaintenanceWindow'), { appliedRevision: 0 });
    expect(await waiting()).toMatchObject([{ ...first, earliest: opening }]);
    await t.report('a', HEALTHY, nodes(0));
    expect(await waiting()).toEqual([]);
  });

  test.each([{ paused: true }, { mode: 'observe' }])(
    'says that ending %o may reboot a cluster that never reported, as the calendar does',
    async (brake) => {
      const document = { ...azure({}), maintenanceWindow: closedWindow() };
      await t.api('PUT', t.pathOf('a'), { ...document, ...brake });
      const message = expect.stringContaining('not known');
      const impact = { effect: 'nodes-reboot', reboot: true, reasons: [{ effect: 'nodes-reboot', message }] };
      expect(await t.api('PUT', `${t.pathOf('a')}?dryRun=true`, document)).toMatchObject({ impact });
      expect(await t.api('PUT', t.pathOf('a'), document)).toMatchObject({ impact });
      expect(await waiting()).toMatchObject([{ effect: 'nodes-reboot', held: 'maintenance-window' }]);
    },
  );

  test.each([
    [undefined, 0],
    [0, 0],
    [2, 2],
  ])('records a first report at a later revision that counts %s nodes %i times', async (count, times) => {
    await apply([...both(conf('old')), policy({ maxDisrupted: 5 })]);
    for (const suffix of ['a', 'b']) await edit(suffix, conf('new'));
    await edit('b', auditRate(7));
    for (const suffix of ['a', 'b']) await says(suffix, HEALTHY, nodes(count));
    expect(await record()).toHaveLength(times);
  });

  test('lists the later waves of a rollout, forward and back', async () => {
    const documents = (location) => [...both({ cloudConfig: undefined }), profile('p', conf(location), APPROVED_REST)];
    await install([...both({ cloudConfig: undefined }), profile('p', conf('old')), policy({ maxDisrupted: 5 })]);
    await apply([...documents('new'), policy({ maxDisrupted: 5 })], { reason: 'CHG-2' });
    const { id } = await t.rollout();
    await says('a', PROGRESSING);
    const move = { of: 'b', cause: 'rollout', rollout: id, effect: 'nodes-reboot', earliest: null };
    const changes = [{ cause: `profile ${named('p')} revision 2`, provenance: { reason: 'CHG-2' } }];
    expect(await waiting()).toMatchObject([{ ...move, changes, message: expect.stringContaining('earlier waves') }]);
    expect(await calendar('', await t.as('viewer', '!ring'))).toMatchObject({
      disrupted: [],
      waiting: [{ ...move, rollout: null, changes: [] }],
    });
    expect(await calendar('?selector=ring=0')).toMatchObject({ disrupted: [{ of: 'a', changes }], waiting: [] });
    await prove('a');
    expect(await waiting()).toMatchObject([{ ...move, message: expect.stringContaining('approval of wave 2') }]);
    await steer('approve');
    await says('b', PROGRESSING);
    expect((await record())[0]).toMatchObject({ changes: [{ provenance: { approvers: [expect.any(String)] } }] });
    await steer('pause');
    await steer('abort?rollback=true');
    expect(await waiting()).toMatchObject([
      { of: 'b', cause: 'revision' },
      {
        of: 'a',
        cause: 'rollout',
        message: 'It waits for its turn to go back',
        description: expect.stringContaining('is to be'),
      },
    ]);
  });

  test("dates a rollout's move by the window that it brings, until it is paused", async () => {
    await t.fleet({ a: { ring: '0' } });
    const maintenanceWindow = closedWindow();
    await t.start({ ...conf('new'), maintenanceWindow }, CANARY_FIRST);
    const { heldUntil } = await t.settled().then(() => t.status('a'));
    expect(await waiting()).toMatchObject([{ cause: 'rollout', held: 'maintenance-window', earliest: heldUntil }]);
    await steer('pause');
    expect(await waiting()).toMatchObject([{ message: 'Its rollout is paused', earliest: null }]);
    await steer('abort');
    expect(await waiting()).toEqual([]);
  });

  test("lists a migration's steps", async () => {
    await start(withMtu(1400, 1500));
    await edit('a', { maintenanceWindow: closedWindow(), ...withMtu(8900, 9000) }, '?reason=jumbo');
    const step = { cause: 'procedure', effect: 'nodes-reboot', changes: [{ provenance: { reason: 'jumbo' } }] };
    expect(await waiting()).toMatchObject([
      { ...step, description: expect.stringContaining('Step 1 of 3'), earliest: expect.any(String) },
      { ...step, description: expect.stringContaining('Step 3 of 3'), earliest: null },
    ]);
  });

  test('dates a repair of drift, and records one that disrupts, once', async () => {
    await start({ maintenanceWindow: closedWindow() });
    await says('a', [...HEALTHY, { type: 'Drifted', status: 'True', reason: 'AwaitingMaintenanceWindow' }]);
    await says('b', [...HEALTHY, { type: 'Drifted', status: 'True', reason: 'ObjectsDiffer' }]);
    expect(await waiting()).toMatchObject([{ of: 'a', cause: 'drift-repair', earliest: expect.any(String) }]);
    const undone = [repair(inHours(-2)), repair(inHours(-1), true)];
    const [{ revision, digest }, agent] = [await t.bundle('a'), await t.api('POST', `${t.pathOf('a')}/tokens`)];
    const repairs = [{ object: 'ConfigMap/a/b', paths: [], disrupts: true }];
    const request = { revision, digest, appliedRevision: revision, disrupts: false, repairs };
    await t.api('POST', `${t.pathOf('a')}/permit`, request, { token: agent.token });
    await says('a', PROGRESSING, { undone });
    expect(await calendar()).toMatchObject({ waiting: [], disrupted: [{ of: 'a', cause: 'drift-repair' }] });
    const begun = { cause: 'drift-repair', startedAt: undone[1].at, description: expect.stringContaining('kubectl') };
    expect(await record()).toMatchObject([{ ...begun, endedAt: null }]);
    for (const conditions of [HEALTHY, PROGRESSING, HEALTHY]) await says('a', conditions, { undone });
    expect(await record()).toMatchObject([{ ...begun, endedAt: expect.any(String) }]);
    expect(
      await t.sql(`select from audit where name = $1 and action = 'cluster.repair-settled'`, named('a')),
    ).toHaveLength(1);
  });

  test('records no reboot for a revision that the cluster had already', async () => {
    await install(both(conf('old')));
    await edit('a', conf('new'));
    await says('a', PROGRESSING, nodes(0, false));
    expect(await record()).toMatchObject([{ revision: 2, endedAt: null }]);
    await says('a', HEALTHY, nodes(0));
    expect(await record()).toEqual([]);
  });

  test('records nodes that a revision disrupted against all prediction', async () => {
    await start();
    await edit('a', auditRate(7));
    await says('a', HEALTHY, nodes(2));
    expect(await record()).toMatchObject([{ revision: 2, effect: null, nodes: 2, endedAt: expect.any(String) }]);
  });

  test('records each upgrade and each change of another tool once, and pages and filters them', async () => {
    await start();
    const reports = [
      ...[busy('Upgrading'), busy('Upgrading'), busy('UpgradeStuck', 'It is upgrading to 4.21.3, and is stuck.')],
      ...[busy('Upgrading', 'To 4.21.4.'), busy('OtherRollout', 'Pools a, b'), busy('OtherRollout', 'Pool b')],
    ];
    for (const conditions of reports) await says('a', conditions).then(() => t.pass(1));
    await says('b', busy('AwaitingProxy'));
    const all = await record();
    expect(all).toMatchObject([
      { cause: 'other-tool', description: 'Pools a, b', endedAt: null },
      { cause: 'upgrade', description: 'To 4.21.4.', endedAt: all[0].startedAt },
      { cause: 'upgrade', description: expect.stringContaining('4.21.3'), endedAt: all[1].startedAt },
    ]);
    expect(await waiting()).toMatchObject([{ of: 'b', earliest: null }]);
    const first = await page('&limit=2');
    expect([first.items, await page(`&limit=2&cursor=${first.next}`)]).toEqual([
      all.slice(0, 2),
      { items: [all[2]], next: null },
    ]);
    expect(await record(`&since=${all[1].startedAt}&until=${all[0].startedAt}`)).toEqual([all[1]]);
    expect([await record(`&cluster=${named('b')}`), await record(',!ring')]).toEqual([[], []]);
    for (const query of ['cursor=7', 'since=soon', 'selector=a%3D%3D%3D', 'clusters=a'])
      expect((await t.request('GET', `/v1/disruptions?${query}`)).status, query).toBe(400);
  });

  test('keeps the record of a cluster that has gone, or has left the selector of a token', async () => {
    await start();
    const [canaries, others] = [await t.as('viewer', 'ring=0'), await t.as('viewer', '!ring')];
    await says('a', busy('Upgrading'));
    await edit('a', { labels: { ring: null } });
    expect([await record(), await record('', canaries), await record('', others)]).toMatchObject([
      [{ readable: true }],
      [{ readable: false }],
      [],
    ]);
    await t.api('DELETE', t.pathOf('a'));
    await start();
    await says('a', busy('Upgrading'));
    await prove('a');
    expect(await record()).toMatchObject([
      { readable: true, endedAt: expect.any(String) },
      { readable: false, endedAt: null },
    ]);
  });

  test('gives no end to what was under way when the backup was made', async () => {
    await start();
    await says('a', busy('Upgrading'));
    await edit('b', conf('new'));
    await says('b', PROGRESSING);
    await t.onRestoredHub(async () => {
      await prove('a', 'b');
      expect([(await calendar()).disrupted, await record()]).toMatchObject([
        [],
        [{ endedAt: null }, { endedAt: null }],
      ]);
    });
  });
});
