import postgres from 'postgres';
import { describe, expect, test } from 'vitest';
import { DEGRADED, HEALTHY, PROGRESSING } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { conf, useClockedHub } from './clocked.ts';

const ONE_AT_A_TIME = { waves: [{ maxConcurrent: 1 }] };
const CANARY_FIRST = { waves: [{ selector: 'ring=0' }, { selector: 'ring=1' }] };
const THREE = { a: {}, b: {}, c: {} };
const RINGS = { a: { ring: '0' }, b: { ring: '1' }, c: {} };

describeWith(['postgres'], 'the guarantees of delivery', () => {
  const world = useClockedHub();
  const { api, request, pathOf, report, fleet, start, command, reaches, rollout, status, members, pass } = world;
  const all = () => world.locations('a', 'b', 'c');
  const patch = (suffix, change) => api('PATCH', pathOf(suffix), change);
  const limit = (maxDisrupted) =>
    api('PUT', `/v1/policies/${world.id}`, { selector: { test: world.id }, maxDisrupted });
  const inHours = (hours) => new Date(+world.now() + hours * 3_600_000).toISOString().slice(11, 16);
  const closedWindow = () => ({ start: inHours(2), end: inHours(3), timeZone: 'UTC' });
  async function prove(...suffixes) {
    for (const suffix of suffixes) {
      await world.settled();
      await report(suffix);
    }
    await world.settled();
  }

  describe('no reboot outside the window', () => {
    test("a profile's window stays with the reboot of leaving it, through later edits", async () => {
      const maintenanceWindow = closedWindow();
      await world.profile({ selector: `base=${world.id}`, priority: -1, config: conf('base') }, { suffix: 'base' });
      await fleet({ a: { base: world.id } }, { maintenanceWindow });
      await patch('a', { labels: { test: null } });
      const { held, heldUntil } = (await patch('a', { labels: { any: 'label' } })).status;
      expect([held, heldUntil.slice(11, 16)]).toEqual(['maintenance-window', maintenanceWindow.start]);
      expect(await world.locations('a')).toBe('old');

      await pass(2 * 3600);
      await report('a');
      await patch('a', { labels: { one: 'more' } });
      expect([await world.locations('a'), await world.bundle('a')]).toMatchObject(['base', { maintenanceWindow }]);
    });

    test('going through observe mode does not let a held reboot out', async () => {
      await fleet({ a: {} }, { maintenanceWindow: closedWindow() });
      await patch('a', { ...conf('new'), mode: 'observe' });
      expect((await patch('a', { mode: null })).status.held).toBe('maintenance-window');
      expect((await world.bundle('a')).mode).toBe('observe');
    });
  });

  describe('no more disrupted than the limit', () => {
    test('going back is paced, failed clusters first, and claimed only once reported', async () => {
      await fleet(THREE);
      await start(conf('new'), { ...ONE_AT_A_TIME, onFailure: 'rollback' });
      await prove('a', 'b');
      await report('c', DEGRADED);
      expect(await all()).toBe('new new old');
      expect((await members()).c.state).toBe('released');
      await prove('c');
      expect(await all()).toBe('old new old');
      await prove('a');
      expect(await rollout()).toMatchObject({ state: 'rolling-back', waitingFor: expect.stringContaining('-b') });
      await prove('b');
      expect((await reaches('rolled-back')).reason).toMatch(/-c: It reports itself degraded/);
      expect((await members()).c).toMatchObject({ state: 'reverted', failure: 'It reports itself degraded' });
    });

    test('allAtOnce goes back without waves, but not past a pause', async () => {
      await fleet(THREE);
      await start(conf('new'), ONE_AT_A_TIME);
      await prove('a', 'b');
      await patch('a', { paused: true });
      await world.liftLimit();
      await command('abort?rollback=true&allAtOnce=true');
      expect(await all()).toBe('new old old');
      await prove('b', 'c');
      expect(await rollout()).toMatchObject({ state: 'rolling-back', waitingFor: `${world.id}-a: It is paused` });
      await patch('a', { paused: null });
      await prove('a');
      await reaches('rolled-back');
    });

    test('a cluster that never reports going back holds the rest, and the rollout never claims it', async () => {
      await fleet(THREE);
      await start(conf('new'), { ...ONE_AT_A_TIME, deadlineSeconds: 60, onFailure: 'rollback' });
      await prove('a');
      await pass(200);
      await pass(200);
      expect(await all()).toBe('new old old');
      await command('resume?skipFailed=true');
      await prove('a');
      expect((await reaches('aborted')).reason).toMatch(/-b never reported going back/);
    });

    test('a superseded rollout, or a second profile, frees no place', async () => {
      await fleet(THREE);
      await start(conf('new'), ONE_AT_A_TIME);
      await prove('a');
      await start(conf('newer'), ONE_AT_A_TIME);
      expect(await all()).toBe('new newer old');
      const second = { priority: 1, config: conf('other'), rollout: { ...ONE_AT_A_TIME, soakSeconds: 0 } };
      await world.profile(second, { suffix: 'second' });
      expect(await all()).toBe('new other old');
    });

    test('a missed deadline frees no place, until a person accepts it', async () => {
      await fleet(THREE);
      await start(conf('new'), { ...ONE_AT_A_TIME, deadlineSeconds: 60, maxFailures: 3 });
      await pass(200);
      expect([await all(), (await members()).a.state]).toEqual(['new old old', 'failed']);
      expect((await rollout()).waitingFor).toMatch(/-a to finish an earlier change/);
      await api('POST', `${pathOf('a')}/accept-failure`);
      expect(await all()).toBe('new new old');
    });

    test('a policy holds across direct edits, a relabel, a profile without waves and a rollout', async () => {
      await fleet(THREE);
      await limit(1);
      await world.profile({ config: conf('new') });
      expect(await all()).toBe('new old old');
      await patch('a', { labels: { zone: 'x' } });
      expect((await patch('b', { ...conf('own'), labels: { test: null } })).status.held).toBe('disruption-limit');
      await report('a', PROGRESSING);
      await report('a', HEALTHY, { nodes: { total: 3, updated: 2, degraded: 0, done: false } });
      expect(await all()).toBe('new old old');
      await prove('a');
      expect(await all()).toBe('new own old');
      expect((await api('GET', `/v1/policies/${world.id}`)).status.disrupted).toEqual([`${world.id}-b`]);
      await start(conf('newer'), {});
      expect([await all(), (await members()).a.message]).toEqual(['new own old', expect.stringContaining('allows 1')]);
      await api('DELETE', `/v1/policies/${world.id}`);
      expect(await all()).toBe('new own old');
      await world.liftLimit();
      expect(await all()).toBe('newer own newer');
    });

    test('a policy holds with two hubs at once', async () => {
      const names = ['a', 'b', 'c', 'd', 'e', 'f'];
      await fleet(Object.fromEntries(names.map((name) => [name, {}])));
      await limit(2);
      const hubs = [world.hub, await world.startOn(world.hub.DATABASE_URL)];
      await Promise.all(names.map((name, i) => hubs[i % 2].request('PATCH', pathOf(name), conf('new'))));
      expect((await world.locations(...names)).match(/new/g)).toHaveLength(2);
      await hubs[1].stop();
    });

    test('only an admin writes a policy, and only within its selector', async () => {
      const put = async (spec, as?) => (await request('PUT', `/v1/policies/${world.id}`, spec, as)).status;
      const [spec, limited] = [{ selector: `test=${world.id}`, maxDisrupted: 1 }, await world.as('admin', 'env=dev')];
      expect([await put(spec, await world.as('editor')), await put(spec, limited)]).toEqual([403, 403]);
      expect([await put({ ...spec, maxDisrupted: 0 }), await put(spec)]).toEqual([422, 201]);
      expect(await put({ selector: 'env=dev' }, limited)).toBe(403);
      const read = await api('GET', `/v1/policies/${world.id}`, undefined, await world.as('viewer'));
      expect(await api('PUT', `/v1/policies/${world.id}`, read)).toMatchObject({ changed: false, revision: 1 });
    });
  });

  describe('no wave after a failing one', () => {
    test('a canary that degrades after its wave stops the next', async () => {
      await fleet(RINGS);
      await start(conf('new'), CANARY_FIRST);
      await prove('a');
      await report('a', DEGRADED);
      await prove('b');
      expect([await all(), (await rollout()).state]).toEqual(['new new old', 'paused']);
    });

    test('so does one that falls silent, until it is heard', async () => {
      await fleet(RINGS);
      await start(conf('new'), CANARY_FIRST);
      await prove('a');
      await pass(400);
      await prove('b');
      expect([await all(), (await rollout()).waitingFor]).toEqual(['new new old', expect.stringMatching(/-a, which/)]);
      await prove('c', 'a');
      expect(await all()).toBe('new new new');
    });

    test('a soak ends by a contact after it, which a poll that was held all along is not', async () => {
      await fleet(RINGS);
      await start(conf('new'), { ...CANARY_FIRST, soakSeconds: 100 });
      const { token } = await api('POST', `${pathOf('a')}/tokens`);
      const poll = (query, headers?) => request('GET', `${pathOf('a')}/bundle${query}`, undefined, { token, headers });
      const etag = (await poll('')).headers.get('etag');
      await prove('a');
      const held = poll('?wait=120', { 'if-none-match': etag });
      await expect.poll(() => api('GET', '/metrics')).toMatch(/held_polls 1/);
      await status('a');
      await pass(101);
      await world.sql(`select pg_notify('fleetconf', '*')`);
      expect([(await held).status, await all()]).toEqual([304, 'new old old']);
      await poll('');
      await expect.poll(all).toBe('new new old');
    });
  });

  describe('an outage or a restore changes no cluster', () => {
    test('downtime does not count against a deadline', async () => {
      await fleet(THREE);
      await world.liftLimit();
      await start(conf('new'), { deadlineSeconds: 60, onFailure: 'rollback' });
      await world.outage(3600);
      await pass(50);
      expect(await all()).toBe('new new new');
      await prove('a', 'b', 'c');
      await reaches('completed');
    });

    test('after a restore a rollout waits for each report, and leaves a cluster that is ahead alone', async () => {
      await fleet(THREE);
      await start(conf('new'), { waves: [{ maxConcurrent: 1 }] });
      await world.onRestoredHub(async () => {
        expect(await rollout()).toMatchObject({ state: 'paused', reason: expect.stringMatching(/restored/) });
        await command('resume');
        await prove('a');
        expect([await all(), (await members()).b.message]).toEqual(['new old old', expect.stringMatching(/restored/)]);
        await report('b', HEALTHY, { appliedRevision: 5 });
        await prove('c', 'c');
        expect([await all(), (await rollout()).waitingFor]).toEqual([
          'new old new',
          expect.stringMatching(/hub lacks/),
        ]);
      });
    });
  });

  describe('holds', () => {
    test('an emergency hold outlives a put, and has the agent only observe', async () => {
      await fleet({ a: {} });
      const etag = async () => (await request('GET', `${pathOf('a')}/bundle`)).headers.get('etag');
      const before = await etag();
      await api('PUT', `${pathOf('a')}/hold`, { reason: 'Fixed by hand' });
      await api('PUT', pathOf('a'), { ...(await api('GET', pathOf('a'))), ...conf('new') });
      expect(await status('a')).toMatchObject({ held: 'emergency-hold', hold: { reason: 'Fixed by hand' } });
      expect(await world.bundle('a')).toMatchObject({ revision: 1, mode: 'observe' });
      expect(await etag()).not.toBe(before);
      expect((await api('DELETE', `${pathOf('a')}/hold`)).status).toMatchObject({ held: null, servedRevision: 2 });
      expect((await world.bundle('a')).mode).toBe('enforce');
    });

    test('a rollout waits, with no deadline, for a cluster that is held or suspended', async () => {
      await fleet(THREE);
      await api('PUT', `${pathOf('a')}/hold`, { reason: 'Incident' });
      await report('b', [...HEALTHY, { type: 'Suspended', status: 'True' }]);
      await world.liftLimit();
      await start(conf('new'), { deadlineSeconds: 60 });
      await api('PUT', `${pathOf('c')}/hold`, { reason: 'Incident' });
      await world.settled();
      await pass(200);
      expect([await all(), (await rollout()).state]).toEqual(['old old new', 'running']);
      for (const suffix of ['a', 'c']) await api('DELETE', `${pathOf(suffix)}/hold`);
      await prove('a', 'c', 'b', 'b');
      await reaches('completed');
    });
  });

  test('neither a report nor a step waits for the fleet lock, and the step is made up for', async () => {
    await fleet(THREE);
    await start(conf('new'), ONE_AT_A_TIME);
    const other = postgres(world.hub.DATABASE_URL, { max: 1 });
    await other.begin(async (tx) => {
      await tx`lock table profiles in exclusive mode`;
      await report('a');
      // Each tick beats, so a tick that waited would be the last.
      const beat = async () => JSON.stringify(await world.sql('select alive_until from uptime'));
      for (let i = 0; i < 2; i++) await expect.poll(beat).not.toBe(await beat());
    });
    await other.end();
    expect(await all()).toBe('new new old');
  });
});
