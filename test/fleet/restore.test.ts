import { expect, test } from 'vitest';
import { azure, HEALTHY } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { conf, useClockedHub } from './clocked.ts';

describeWith(['postgres'], 'after a restore', () => {
  const world = useClockedHub();
  const { api, fleet, start, report, members, rollout, status } = world;
  const state = async () => (await members()).a.state;

  async function restored(check, { rollsOut = true } = {}) {
    await world.onRestoredHub(async () => {
      if (rollsOut) await start(conf('new'), { waves: [{ maxConcurrent: 1 }] });
      await check();
    });
  }

  test('a write waits for the first report, and goes out if that agrees with the backup', async () => {
    await fleet({ a: {} });
    const check = async () => {
      await api('PATCH', world.pathOf('a'), { labels: { more: 'yes' } });
      await world.settled();
      expect(await status('a')).toMatchObject({ held: 'restore', servedRevision: 1 });
      await report('a', HEALTHY, { appliedRevision: 1 });
      await world.settled();
      expect(await status('a')).toMatchObject({ held: null, servedRevision: 2 });
    };
    await restored(check, { rollsOut: false });
  });

  test.each([
    ['a later number', { appliedRevision: 5 }, 6],
    ['a reused number', { appliedRevision: 2, appliedDigest: 'of-a-lost-revision' }, 3],
  ])('a write that was checked against the backup is never served to a cluster with %s', async (_, lost, next) => {
    await fleet({ a: {} });
    const check = async () => {
      const write = () => api('PATCH', world.pathOf('a'), { labels: { more: 'yes' } });
      expect((await write()).impact.reboot).toBe(false);
      await report('a', HEALTHY, { ...lost, observed: { ...azure(), ...conf('lost') } });
      await world.settled();
      expect(await status('a')).toMatchObject({ held: 'restore', servedRevision: 1 });
      expect((await write()).impact.reboot).toBe(true);
      expect(await status('a')).toMatchObject({ held: null, servedRevision: next, disrupted: true });
    };
    await restored(check, { rollsOut: false });
  });

  test('a lost revision with the content of the served one does not pass for the next with its number', async () => {
    await fleet({ a: {} });
    const check = async () => {
      const { digest } = await world.bundle('a');
      await api('PATCH', world.pathOf('a'), conf('new'));
      await report('a', HEALTHY, { appliedRevision: 2, appliedDigest: digest });
      await world.settled();
      expect(await status('a')).toMatchObject({ held: 'restore', servedRevision: 1, appliedRevision: 0 });
    };
    await restored(check, { rollsOut: false });
  });

  test('a report of the number in the backup counts only with the digest in the backup', async () => {
    await fleet({ a: {} });
    const { digest } = await world.bundle('a');
    await api('PATCH', world.pathOf('a'), conf('new'));
    const check = async () => {
      await report('a', HEALTHY, { appliedRevision: 1, appliedDigest: 'of-another-history' });
      expect(await status('a')).toMatchObject({ servedRevision: 2, appliedRevision: 0 });
      await report('a', HEALTHY, { appliedRevision: 1, appliedDigest: digest });
      expect(await status('a')).toMatchObject({ servedRevision: 2, appliedRevision: 1 });
    };
    await restored(check, { rollsOut: false });
  });

  test('a rollout waits for a cluster that had never reported', async () => {
    await fleet({});
    await world.member('a', { ...azure(), cloudConfig: undefined });
    await restored(async () => {
      expect((await members()).a).toMatchObject({ state: 'pending', message: expect.stringMatching(/restored/) });
    });
  });

  test('a report of a reused number is no pass if it names another digest', async () => {
    await fleet({ a: {} });
    await restored(async () => {
      await report('a');
      await world.settled();
      const { revision, digest } = await world.bundle('a');
      await report('a', HEALTHY, { appliedRevision: revision, appliedDigest: 'of-a-lost-revision' });
      expect([await state(), await status('a')]).toMatchObject(['released', { appliedRevision: 0, disrupted: true }]);
      await report('a', HEALTHY, { appliedRevision: revision, appliedDigest: digest });
      expect(await state()).toBe('passed');
    });
  });

  test('a number that a write has moved past is no pass, and the rollout says why it waits', async () => {
    await fleet({ a: {} });
    await restored(async () => {
      await report('a');
      await world.settled();
      await report('a', HEALTHY, { appliedRevision: 5 });
      expect([await state(), (await rollout()).waitingFor]).toEqual(['released', expect.stringMatching(/hub lacks/)]);
      await api('PATCH', world.pathOf('a'), { labels: { more: 'yes' } });
      await report('a', HEALTHY, { appliedRevision: 5 });
      expect(await state()).toBe('released');
      await report('a', HEALTHY, { appliedRevision: 6 });
      expect(await state()).toBe('passed');
    });
  });
});
