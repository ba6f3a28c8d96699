import { expect, test } from 'vitest';
import { onPostgres, useHub } from '../api/world.ts';
import { auditRate, DEGRADED, HEALTHY, network, PROGRESSING, plain } from '../support/documents.ts';
import { query } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { rolloutHands } from './hands.ts';

const WAVES = [{ selector: 'ring=0' }, { selector: 'ring in (0,1)' }];

describeWith(['postgres'], 'rollouts', () => {
  const world = useHub(onPostgres());
  const { api, request, member, report, rates, pathOf } = world;
  const { start, rollout, states, command, reaches, steps } = rolloutHands(world);
  const all = () => rates('canary', 'early', 'rest');

  /** Three clusters on rate 1, and a rollout of rate 2 that has reached the canary. */
  async function underWay(policy = {}) {
    await world.profile({ config: auditRate(1) });
    await Promise.all([
      member('canary', plain(), { ring: '0' }),
      member('early', plain(), { ring: '1' }),
      member('rest', plain()),
    ]);
    for (const suffix of ['canary', 'early', 'rest']) await report(suffix);
    await start(auditRate(2), { waves: WAVES, ...policy });
    expect(await all()).toEqual([2, 1, 1]);
  }

  async function passInTurn(rate, ...suffixes) {
    for (const suffix of suffixes) {
      await expect.poll(() => rates(suffix)).toEqual([rate]);
      await report(suffix);
    }
  }

  test('neither health of an older revision nor progress passes a wave', async () => {
    await underWay();
    await report('canary', HEALTHY, { appliedRevision: 1 });
    await steps();
    await report('canary', PROGRESSING);
    await steps();
    expect(await all()).toEqual([2, 1, 1]);
    await passInTurn(2, 'canary', 'early', 'rest');
    await reaches('completed');
  });

  test('health must hold for the soak time, which a lapse starts again', async () => {
    await underWay({ soakSeconds: 100 });
    const age = (seconds) =>
      query(world.hub.DATABASE_URL, `update clusters set healthy_since = healthy_since - interval '${seconds} s'`);
    await report('canary');
    await age(60);
    await report('canary', PROGRESSING);
    await report('canary');
    await age(60);
    await steps();
    expect(await all()).toEqual([2, 1, 1]);
    await age(60);
    await report('canary');
    await expect.poll(all).toEqual([2, 2, 1]);
  });

  test('one healthy report and then silence does not pass a soak', async () => {
    await underWay({ soakSeconds: 100 });
    await report('canary');
    const both = `healthy_since = healthy_since - interval '200 s', last_seen = last_seen - interval '200 s'`;
    await query(world.hub.DATABASE_URL, `update clusters set ${both}`);
    await steps();
    expect(await all()).toEqual([2, 1, 1]);
  });

  test('a poll ends a soak, however lately the agent was seen by the measure of the fleet', async () => {
    await underWay({ soakSeconds: 60 });
    const awaited = async () =>
      (await api('GET', `/v1/rollouts/${(await rollout()).id}/clusters?state=released`)).items[0].message;
    expect(await awaited()).toBe('Its agent has not applied revision 2 yet');
    await report('canary');
    expect(await awaited()).toMatch(/^It soaks for \d+ s more$/);
    const both = `healthy_since = healthy_since - interval '61 s', last_seen = last_seen - interval '61 s'`;
    await query(world.hub.DATABASE_URL, `update clusters set ${both}`);
    const { token } = await api('POST', `${pathOf('canary')}/tokens`);
    await api('GET', `${pathOf('canary')}/bundle`, undefined, { token });
    await expect.poll(all).toEqual([2, 2, 1]);
  });

  test('the deadline turns silence into a failure', async () => {
    await underWay({ deadlineSeconds: 1 });
    expect((await reaches('paused')).reason).toMatch(/canary: It had not applied the change by the deadline/);
    expect(await all()).toEqual([2, 1, 1]);
  });

  test('a degraded canary pauses it, and a resume judges the canary again', async () => {
    await underWay();
    await report('canary', DEGRADED);
    await reaches('paused');
    await command('resume');
    await reaches('paused');
    await report('canary');
    await command('resume');
    await passInTurn(2, 'early', 'rest');
    await reaches('completed');
  });

  test('a revision that the agent refuses fails its cluster, and can be skipped', async () => {
    await underWay();
    await report('canary', DEGRADED, { appliedRevision: 1, attemptedRevision: 2 });
    await reaches('paused');
    await command('resume?skipFailed=true');
    await expect.poll(states).toMatchObject({ canary: 'skipped', early: 'released' });
  });

  test('failures within maxFailures let it go on, unless their whole wave failed', async () => {
    await member('second-canary', plain(), { ring: '0' });
    await underWay({ maxFailures: 2 });
    await report('canary', DEGRADED);
    await passInTurn(2, 'second-canary');
    await expect.poll(all).toEqual([2, 2, 1]);
    await report('early', DEGRADED);
    expect((await reaches('paused')).reason).toMatch(/none of its wave passed/);
  });

  test('onFailure: rollback moves every reached cluster back', async () => {
    await underWay({ onFailure: 'rollback' });
    await passInTurn(2, 'canary');
    await expect.poll(all).toEqual([2, 2, 1]);
    await report('early', DEGRADED);
    await passInTurn(1, 'early', 'canary');
    await reaches('rolled-back');
    await member('later', plain(), { ring: '0' });
    expect(await rates('canary', 'early', 'rest', 'later')).toEqual([1, 1, 1, 1]);
    expect((await api('GET', pathOf('rest'))).revision).toBe(1);
  });

  test('where the way back is unsafe it pauses and says why', async () => {
    await world.profile({ config: plain() });
    await member('canary', {});
    await start(plain({ network: network('10.128.0.0/13') }), { onFailure: 'rollback' });
    await report('canary', DEGRADED);
    expect((await reaches('paused')).reason).toMatch(/way back is unsafe for .*canary.*change-expand/);
    expect((await world.bundle('canary')).revision).toBe(2);
  });

  test('maxConcurrent bounds the unproven clusters', async () => {
    for (const suffix of ['a', 'b', 'c']) await member(suffix, plain());
    await start(auditRate(2), { waves: [{ maxConcurrent: 2 }] });
    await steps();
    expect(await states()).toEqual({ a: 'released', b: 'released', c: 'pending' });
    await report('b');
    await expect.poll(states).toEqual({ a: 'released', b: 'passed', c: 'released' });
  });

  test('a cluster whose wave has not come keeps the old profile through edits and rollbacks', async () => {
    await underWay();
    await api('PATCH', pathOf('rest'), { vars: { a: 'b' } });
    await api('POST', `${pathOf('rest')}/rollback`, { revision: 1 });
    await api('PATCH', pathOf('canary'), { vars: { a: 'b' } });
    expect(await all()).toEqual([2, 1, 1]);
    await passInTurn(2, 'canary', 'early', 'rest');
    await reaches('completed');
  });

  test('a second change supersedes the first, and starts again at the first wave', async () => {
    await underWay();
    await passInTurn(2, 'canary');
    await expect.poll(all).toEqual([2, 2, 1]);
    const first = await rollout();
    await start(auditRate(3), { waves: WAVES });
    expect((await api('GET', `/v1/rollouts/${first.id}`)).state).toBe('superseded');
    await api('PATCH', pathOf('early'), { vars: { a: 'b' } });
    expect(await all()).toEqual([3, 2, 1]);
    await passInTurn(3, 'canary', 'early', 'rest');
    await reaches('completed');
  });

  test('clusters that join take their wave, and those that leave are not waited for', async () => {
    await underWay();
    await member('new-canary', plain(), { ring: '0' });
    await member('new-rest', plain());
    await api('PUT', pathOf('relabelled'), plain());
    await api('PATCH', pathOf('relabelled'), { labels: { test: world.id, ring: '1' } });
    expect(await rates('new-canary', 'new-rest', 'relabelled')).toEqual([2, 1, 1]);

    await api('PATCH', pathOf('early'), { labels: { test: null } });
    await api('DELETE', pathOf('rest'));
    await passInTurn(2, 'canary', 'relabelled', 'new-rest');
    await reaches('completed');
    expect(await rates('early')).toEqual([undefined]);
  });

  async function leavesAndReturns(suffix, between = () => {}) {
    await api('PATCH', pathOf(suffix), { labels: { test: null } });
    await between();
    await api('PATCH', pathOf(suffix), { labels: { test: world.id } });
  }

  test('a cluster that leaves with the change and returns takes its turn again, and is judged', async () => {
    await underWay();
    await passInTurn(2, 'canary');
    await expect.poll(all).toEqual([2, 2, 1]);
    await leavesAndReturns('canary', () => command('pause'));
    expect([await all(), (await states()).canary]).toEqual([[1, 2, 1], 'pending']);
    await command('resume');
    await expect.poll(all).toEqual([2, 2, 1]);
    await report('canary', DEGRADED);
    await report('early');
    await reaches('paused');
    expect([await all(), (await states()).canary]).toEqual([[2, 2, 1], 'failed']);
  });

  test.each([
    ['aborted', () => command('abort')],
    ['rolled back', () => command('abort?rollback=true')],
    [
      'superseded',
      async () => {
        await start(auditRate(3), { waves: [{ selector: 'ring=1' }] });
      },
    ],
  ])('a cluster that left with the change returns to the stable revision, if that rollout was %s', async (_, end) => {
    await underWay();
    await leavesAndReturns('canary', end);
    expect(await rates('canary')).toEqual([1]);
  });

  test.each([
    ['held', () => api('PUT', `${pathOf('early')}/hold`, { reason: 'a fix by hand' }), 'a fix by hand'],
    ['suspended', () => report('early', [...PROGRESSING, { type: 'Suspended', status: 'True' }]), 'suspended'],
  ])('a rollback passes over a cluster that is %s on its way back', async (_, stop, why) => {
    await underWay();
    await passInTurn(2, 'canary');
    await expect.poll(all).toEqual([2, 2, 1]);
    await command('abort?rollback=true');
    await expect.poll(all).toEqual([2, 1, 1]);
    await stop();
    await passInTurn(1, 'canary');
    await expect.poll(async () => (await rollout()).waitingFor).toMatch(new RegExp(`early: .*${why}`));
    await expect.poll(states).toMatchObject({ canary: 'reverted', early: 'released' });
  });

  test("a wave that waits for different things does not give one cluster's reason for the others", async () => {
    await underWay({ waves: [WAVES[0]] });
    await api('PATCH', pathOf('early'), { paused: true });
    await api('PUT', `${pathOf('rest')}/hold`, { reason: 'a fix by hand' });
    await passInTurn(2, 'canary');
    const said = `${world.id}-early: It is paused (and 1 more, for other reasons)`;
    await expect.poll(async () => (await rollout()).waitingFor).toBe(said);
  });

  test('a cluster that leaves after it got the change is not waited for either', async () => {
    await member('second-canary', plain(), { ring: '0' });
    await underWay();
    await api('PATCH', pathOf('canary'), { labels: { test: null } });
    await passInTurn(2, 'second-canary');
    await expect.poll(all).toEqual([undefined, 2, 1]);
  });

  test.each([
    ['deleted', () => api('DELETE', pathOf('canary'))],
    ['relabelled', () => api('PATCH', pathOf('canary'), { labels: { test: null } })],
  ])('a failed canary that is %s does not set a paused rollout going', async (_, leave) => {
    await underWay();
    await report('canary', DEGRADED);
    await reaches('paused');
    await leave();
    await steps();
    expect(await rates('early')).toEqual([1]);
  });

  test('a pause holds the next wave until a resume', async () => {
    await underWay();
    expect((await command('pause')).state).toBe('paused');
    await report('canary');
    await steps();
    expect(await all()).toEqual([2, 1, 1]);
    await command('resume');
    await expect.poll(all).toEqual([2, 2, 1]);
  });

  test('an abort leaves every cluster as it is, and a restart takes it up again', async () => {
    await underWay();
    const { id } = await command('abort');
    await report('canary');
    await api('PATCH', pathOf('early'), { vars: { a: 'b' } });
    await steps();
    expect(await all()).toEqual([2, 1, 1]);
    expect((await request('POST', `/v1/rollouts/${id}/resume`)).status).toBe(409);

    await start(auditRate(2), { waves: WAVES }, '?restart=true');
    await passInTurn(2, 'early', 'rest');
    await reaches('completed');
  });

  test('an abort can move the clusters back', async () => {
    await underWay();
    await command('abort?rollback=true');
    await passInTurn(1, 'canary');
    await reaches('rolled-back');
    expect(await all()).toEqual([1, 1, 1]);
  });

  test("a deletion goes through the profile's own waves", async () => {
    await underWay();
    await passInTurn(2, 'canary', 'early', 'rest');
    await reaches('completed');
    expect((await api('DELETE', `/v1/profiles/${world.id}-p`)).status.deleting).toBe(true);
    expect(await all()).toEqual([undefined, 2, 2]);
    await passInTurn(undefined, 'canary', 'early', 'rest');
    await expect.poll(async () => (await request('GET', `/v1/profiles/${world.id}-p`)).status).toBe(404);
  });

  test('a cluster that the change does not alter is no evidence for it', async () => {
    await member('overriding', plain(auditRate(9)), { ring: '0' });
    await report('overriding');
    await underWay({ maxFailures: 1 });
    await member('overriding', plain(auditRate(9)), { ring: '0', edited: 'yes' });
    await expect.poll(states).toMatchObject({ overriding: 'skipped' });
    await report('canary', DEGRADED);
    await reaches('paused');
    expect(await all()).toEqual([2, 1, 1]);
  });

  test('a cluster that another profile stops masking takes part in its wave', async () => {
    await world.profile({ selector: `mask=${world.id}`, priority: 1, config: auditRate(9) }, { suffix: 'mask' });
    await member('masked', plain(), { mask: world.id });
    await underWay();
    await api('DELETE', `/v1/profiles/${world.id}-mask`);
    expect(await rates('masked')).toEqual([1]);
    await passInTurn(2, 'canary', 'early', 'rest', 'masked');
    await reaches('completed');
  });

  test('a resume after an abort tries the way back again, and never goes forward', async () => {
    await world.profile({ config: plain() });
    await Promise.all([member('canary', {}, { ring: '0' }), member('rest', {})]);
    await start(plain({ network: network('10.128.0.0/13') }), { waves: WAVES });
    await command('abort?rollback=true');
    await reaches('paused');
    await report('canary');
    await command('resume');
    expect((await reaches('paused')).reason).toMatch(/way back is unsafe/);
    expect((await world.bundle('rest')).revision).toBe(1);
  });

  test('a failed cluster that has left does not fail again on a resume', async () => {
    await underWay();
    await report('canary', DEGRADED);
    await reaches('paused');
    await api('PATCH', pathOf('canary'), { labels: { test: null } });
    await report('canary', DEGRADED);
    await command('resume');
    await expect.poll(() => rates('early')).toEqual([2]);
  });

  test('it does not complete past a cluster that refuses the change, whatever maxFailures allows', async () => {
    await member('canary', plain({ vars: { id: 'hazard-host-bits' } }), { ring: '0' });
    for (const suffix of ['fine', 'unfit']) await member(suffix, plain({ vars: { id: 'hazard-host-bits' } }));
    await start({ ...auditRate(2), waive: ['${vars.id}'] }, { waves: WAVES, maxFailures: 1 });
    await api('PATCH', pathOf('unfit'), { vars: null });
    await passInTurn(2, 'canary', 'fine');
    expect((await reaches('paused')).reason).toMatch(/unfit: It refuses the change/);
    await api('PATCH', pathOf('unfit'), { vars: { id: 'hazard-host-bits' } });
    await command('resume');
    await passInTurn(2, 'unfit');
    await reaches('completed');
  });
});
