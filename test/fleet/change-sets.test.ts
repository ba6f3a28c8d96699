import { afterAll, beforeAll, expect, test } from 'vitest';
import { parseSelector } from '../../src/domain/cluster/selector.ts';
import { submitChanges, submitClusterChange } from '../../src/hub/changes/submit.ts';
import { holdCluster, unholdCluster } from '../../src/hub/clusters/hold.ts';
import { getEffective } from '../../src/hub/clusters/read.ts';
import { createHub } from '../../src/hub/core/hub.ts';
import { readHubSettings } from '../../src/hub/core/settings.ts';
import { tick } from '../../src/hub/delivery/step.ts';
import { abortRollout, pauseRollout, resumeRollout } from '../../src/hub/rollouts/control.ts';
import { migrate } from '../../src/store/migrate.ts';
import { openPostgres } from '../../src/store/postgres.ts';
import { auditRate, network, plain } from '../support/documents.ts';
import { startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';

const caller = { id: null, name: 'admin', role: 'admin', cluster: null, scope: [], requestId: null };
const put = (name, document) => ({ kind: 'Cluster', name, action: 'put', document });
const profile = (name, spec) => ({ kind: 'Profile', name, action: 'put', spec: { priority: 0, ...spec } });
const remove = (kind, name) => ({ kind, name, action: 'delete' });
const WAVES = {
  waves: [{ maxConcurrent: 1 }],
  soakSeconds: 0,
  deadlineSeconds: 60,
  maxFailures: 0,
  onFailure: 'pause',
};

describeWith(['postgres'], 'a set of changes', () => {
  let postgres;
  let hub;
  beforeAll(async () => {
    postgres = await startPostgres();
    const store = openPostgres(await postgres.createDatabase(), 2);
    await migrate(store);
    hub = createHub({ store, settings: readHubSettings({}), log: console, nudgeRollouts() {} });
  });
  afterAll(async () => {
    await hub?.store.close();
    await postgres?.stop();
  });

  // Through JSON, as a stored plan would be.
  const submit = (changes, dryRun) =>
    submitChanges(hub, { caller, dryRun, changes: JSON.parse(JSON.stringify(changes)) });
  const effective = (name) => getEffective(hub, caller, name);
  const everything = () =>
    Promise.all(
      ['clusters', 'revisions', 'profiles', 'rollouts', 'pools', 'claims', 'audit'].map((table) =>
        hub.store.db.send(`select t::text from ${table} t order by 1`, []),
      ),
    );
  const inDomain = (domain, pods, services) => plain({ network: network(pods, services), addressing: { domain } });

  test('makes a site from nothing in any order, and its dry run says the same and stores nothing', async () => {
    const config = inDomain('site', '${allocations.pods}', '172.30.0.0/16');
    const changes = [
      put('site-a', { labels: { site: 'a' } }),
      profile('site', { selector: 'site', config, rollout: WAVES }),
      { kind: 'Allocation', action: 'allocate', name: 'site-a', pool: 'site', purpose: 'pods', prefixLength: 16 },
      { kind: 'Pool', name: 'site', action: 'put', spec: { cidr: '10.128.0.0/12', domain: 'site' } },
    ];
    const before = await everything();
    const planned = await submit(changes, true);
    expect(await everything()).toEqual(before);
    expect((await submit(changes)).summary).toEqual(planned.summary);
    const { revision, document } = await effective('site-a');
    expect([revision, document.network.spec.clusterNetwork[0].cidr]).toEqual([1, '10.128.0.0/16']);

    const release = { kind: 'Allocation', action: 'release', name: 'site-a', pool: 'site', purpose: 'pods' };
    await expect(submit([release, put('site-a', { labels: { site: 'b' } })])).rejects.toMatchObject({
      code: 'refused',
    });
    await submit([remove('Pool', 'site'), release, remove('Profile', 'site'), remove('Cluster', 'site-a')]);
    expect(await hub.store.db.send('select cidr from claims union all select cidr from pools', [])).toHaveLength(0);
  });

  test('lets a limited caller allocate for a cluster that the set creates within its selector', async () => {
    await submit([{ kind: 'Pool', name: 'team', action: 'put', spec: { cidr: '10.0.0.0/8', domain: 'team' } }]);
    const limited = { ...caller, role: 'editor', scope: parseSelector('team=a') };
    const block = {
      kind: 'Allocation',
      action: 'allocate',
      name: 'team-a',
      pool: 'team',
      purpose: 'pods',
      prefixLength: 16,
    };
    const create = (team) =>
      submitChanges(hub, { caller: limited, changes: [block, put('team-a', { labels: { team } })] });
    await expect(create('b')).rejects.toMatchObject({ code: 'forbidden' });
    expect((await create('a')).allocations).toMatchObject([{ created: true }]);
  });

  test('stores nothing if one cluster is refused, or named twice', async () => {
    const before = await everything();
    const good = [put('whole-a', plain()), profile('whole', { selector: 'whole', config: auditRate(1) })];
    await expect(submit([...good, put('whole-b', { nonsense: 1 })])).rejects.toMatchObject({
      extras: { errors: [{ cluster: 'whole-b', path: 'nonsense' }] },
    });
    await expect(submit([...good, remove('Cluster', 'whole-a')])).rejects.toMatchObject({ code: 'bad-request' });
    expect(await everything()).toEqual(before);
  });

  test.each([
    ['at-once', undefined],
    ['in-waves', WAVES],
  ])('moves a field into a profile and renames that, with no state in between: %s', async (id, rollout) => {
    const names = [`${id}-a`, `${id}-b`];
    const labels = { move: id };
    const spec = { selector: `move=${id}`, config: auditRate(7), rollout };
    await submit(names.map((name) => put(name, plain({ labels, ...auditRate(7) }))));
    for (const changes of [
      [...names.map((name) => put(name, plain({ labels }))), profile(`${id}-old`, spec)],
      [remove('Profile', `${id}-old`), profile(`${id}-new`, spec)],
    ]) {
      expect((await submit(changes)).summary.impact.effect).toBe('none');
      await tick(hub, { rounds: 5, validSeconds: 60 });
    }
    const digests = await hub.store.db.send('select distinct digest from revisions where cluster like $1', [`${id}-%`]);
    expect(digests).toHaveLength(1);
    for (const name of names) expect((await effective(name)).profiles).toEqual([{ name: `${id}-new`, revision: 1 }]);
  });

  test('gives a cluster its own change and a profile with waves together, at its wave', async () => {
    await submit(['mixed-a', 'mixed-b'].map((name) => put(name, plain({ labels: { mixed: 'yes' } }))));
    const waved = profile('mixed', { selector: 'mixed', config: auditRate(3), rollout: WAVES });
    await submit([waved, put('mixed-b', plain({ labels: { mixed: 'still' } }))]);
    await tick(hub, { rounds: 5, validSeconds: 60 });
    expect(await effective('mixed-a')).toMatchObject({ revision: 2, profiles: [{ name: 'mixed' }] });
    expect(await effective('mixed-b')).toMatchObject({ document: { labels: { mixed: 'yes' } }, profiles: [] });
  });

  test('lets a cluster take the range that one in a later batch gives up', async () => {
    const ranges = inDomain('handover', '10.128.0.0/14', '172.30.0.0/16');
    await submit([put('handover-z', ranges)]);
    const between = Array.from({ length: 100 }, (_, i) => put(`handover-m${i}`, {}));
    await expect(submit([put('handover-a', ranges), ...between])).rejects.toMatchObject({ code: 'refused' });
    await submit([put('handover-a', ranges), ...between, remove('Cluster', 'handover-z')]);
    const holders = await hub.store.db.send("select distinct cluster from claims where domain = 'handover'", []);
    expect([...holders]).toEqual([['handover-a']]);
  });

  test('of one cluster shares a transaction with its neighbours, and fails alone', async () => {
    const changes = [put('shared-a', plain()), put('shared-b', { nonsense: 1 }), put('shared-c', plain())];
    const outcomes = await Promise.allSettled(changes.map((change) => submitClusterChange(hub, caller, change)));
    expect(outcomes.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
    const writers = await hub.store.db.send("select distinct xmin::text from clusters where name like 'shared-%'", []);
    expect(writers).toHaveLength(1);
  });

  test('refuses a command whose subject changed after its caller looked, and stores nothing', async () => {
    const labels = { team: 'seen' };
    await submit([put('seen', plain({ labels }))]);
    const [id] = (await submit([profile('seen', { selector: 'team=seen', config: auditRate(9), rollout: WAVES })]))
      .rolloutsToStart;
    await pauseRollout(hub, caller, id);
    await holdCluster(hub, caller, 'seen', 'INC-1');
    const before = await everything();
    const saw = { ifState: 'running' };
    for (const command of [
      () => abortRollout(hub, caller, id, saw),
      () => abortRollout(hub, caller, id, { ...saw, rollback: true }),
      () => resumeRollout(hub, caller, id, saw),
      () => unholdCluster(hub, caller, 'seen', { ifMatch: '7' }),
    ]) {
      await expect(command()).rejects.toMatchObject({ code: 'precondition-failed' });
    }
    expect(await everything()).toEqual(before);
    expect((await abortRollout(hub, caller, id, { ifState: 'paused' })).state).toBe('aborted');
  });
});
