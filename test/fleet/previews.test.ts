import { describe, expect, test } from 'vitest';
import { AUDIT_RATE_PATH, auditRate, HEALTHY, PROGRESSING, withMtu } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { conf, useClockedHub } from './clocked.ts';
import { APPROVED_REST, CANARY_FIRST, ovn, repositoryHands } from './repository.ts';

describeWith(['postgres'], 'the hub gives one answer', () => {
  const t = useClockedHub();
  const { named, cluster, both, profile, apply, install, prove, says, steer, closedWindow } = repositoryHands(t);
  const pathsOf = ({ groups }) =>
    groups.map(({ clusters, diff }) => [clusters, diff.map(({ path }) => path.split('.').at(-1))]);
  const everything = () =>
    Promise.all(
      ['clusters', 'revisions', 'rollouts', 'rollout_members', 'holds', 'audit'].map((table) =>
        t.sql(`select count(*), max(xmin::text::bigint) from ${table}`),
      ),
    );
  async function dryRun(method, path) {
    await t.settled();
    await t.api('GET', '/v1/audit');
    const before = await everything();
    const { preview } = await t.api(method, `${path}${path.includes('?') ? '&' : '?'}dryRun=true`);
    expect(await everything()).toEqual(before);
    return preview;
  }
  const dryCommand = async (verb) => dryRun('POST', `/v1/rollouts/${(await t.rollout()).id}/${verb}`);

  describe('of what a command would move', () => {
    test('a takeover counts the canary that it will judge again', async () => {
      await install([...both(), profile('p', auditRate(1))]);
      await apply([...both(), profile('p', auditRate(2), CANARY_FIRST)]);
      const { changes, warnings } = await apply([
        ...both(),
        profile('p', auditRate(2), { ...CANARY_FIRST, deadlineSeconds: 60 }),
      ]);
      const { waves } = changes.find(({ kind }) => kind === 'Profile').reach;
      expect([waves.map(({ clusters }) => clusters), warnings]).toEqual([[1, 1, 0], []]);
    });

    test('a write previews the rollback of a rollout with the impact that this then has', async () => {
      await install(both());
      await apply([
        ...both(),
        profile('p', ovn({ policyAuditConfig: { rateLimit: 2, maxFileSize: 60 } }), CANARY_FIRST),
      ]);
      await t.settled();
      await t.api('PATCH', t.pathOf('a'), auditRate(3));
      await says('a', HEALTHY);
      const { outstanding } = await t.api('PATCH', t.pathOf('a'), { operatorNetwork: null });
      const { impact } = outstanding.find(({ direction }) => direction === 'back');
      expect(JSON.stringify(impact.reasons)).toContain('This rollback puts back');

      await steer('abort?rollback=true');
      const { revision } = await t.api('GET', t.pathOf('a'));
      expect((await t.api('GET', `${t.pathOf('a')}/revisions/${revision}`)).impact).toEqual(impact);
    });

    test('an unhold under a paused rollout moves nothing, and leaves no hold to be seen', async () => {
      await install([...both(), profile('p', auditRate(1))]);
      await t.api('PUT', `${t.pathOf('a')}/hold`, { reason: 'By hand' });
      await apply([...both(), profile('p', auditRate(2), CANARY_FIRST)]);
      await steer('pause');
      expect((await dryRun('DELETE', `${t.pathOf('a')}/hold`)).clusters).toEqual([]);
      expect((await t.api('DELETE', `${t.pathOf('a')}/hold`)).status.held).toBeNull();
      await steer('resume');
      expect(await t.rates('a')).toEqual([2]);
    });

    test('an approval shows what the wave will get, and not the last edit', async () => {
      const routing = ovn({ gatewayConfig: { routingViaHost: true } });
      await install([...both(), profile('p', {})]);
      await apply([...both(), profile('p', routing, APPROVED_REST)]);
      await apply([...both(), profile('p', routing, { ...APPROVED_REST, deadlineSeconds: 600 })]);
      await prove('a');
      const expected = [[[named('b')], ['routingViaHost']]];
      const preview = await dryCommand('approve');
      expect([pathsOf(preview), preview.waiting]).toEqual([expected, []]);
      expect(pathsOf(await t.api('GET', `/v1/rollouts/${(await t.rollout()).id}/change`))).toEqual([
        [[named('a'), named('b')], ['routingViaHost']],
      ]);
    });

    test('a resume and a rollback show their moves and what those wait for', async () => {
      await install([cluster('a'), cluster('b', { paused: true }), profile('p', auditRate(1))]);
      await apply([cluster('a'), cluster('b', { paused: true }), profile('p', auditRate(2), CANARY_FIRST)]);
      await steer('pause');
      const move = (suffix, before, after) => [
        { clusters: [named(suffix)], diff: [{ path: AUDIT_RATE_PATH, before, after }] },
      ];
      expect(await dryCommand('resume')).toMatchObject({ groups: move('b', 1, 2), waiting: [{ held: 'paused' }] });
      expect(await dryCommand('abort?rollback=true')).toMatchObject({
        groups: move('a', 2, 1),
        impact: { effect: 'pods-restart' },
      });
      expect((await dryCommand('abort')).groups).toEqual([]);
    });

    test("the rollback of a completed rollout shows its undo, without a variable's value", async () => {
      const vars = { location: 'a-secret-place' };
      await install([...both({ vars, cloudConfig: undefined }), profile('p', conf('${vars.location}'))]);
      await apply([...both({ vars, cloudConfig: undefined }), profile('p', conf('new'))]);
      const shown = [
        await dryCommand('abort?rollback=true'),
        await t.api('GET', `/v1/rollouts/${(await t.rollout()).id}/change`),
      ];
      expect(shown).toMatchObject([{ clusters: [named('a'), named('b')] }, { rebooting: 2 }]);
      expect(JSON.stringify(shown)).not.toContain(vars.location);
    });

    test("an unhold shows the waiting revision, and a rollout's move", async () => {
      await install([...both(), profile('p', auditRate(1))]);
      for (const suffix of ['a', 'b']) await t.api('PUT', `${t.pathOf(suffix)}/hold`, { reason: 'Incident' });
      await apply([...both(), profile('p', auditRate(2), CANARY_FIRST)]);
      await t.api('PATCH', t.pathOf('b'), { ...conf('new'), maintenanceWindow: closedWindow() });
      expect(pathsOf(await dryRun('DELETE', `${t.pathOf('a')}/hold`))).toEqual([[[named('a')], ['rateLimit']]]);
      expect(await dryRun('DELETE', `${t.pathOf('b')}/hold`)).toMatchObject({
        rebooting: 1,
        waiting: [{ held: 'maintenance-window' }],
      });
    });

    test("the hosts' confirmation shows the next step", async () => {
      await install([cluster('a', withMtu(1400, 1500))]);
      await t.api('PATCH', t.pathOf('a'), withMtu(8900, 9000));
      await prove('a');
      const { impact, groups } = await dryRun('POST', `${t.pathOf('a')}/procedure/continue`);
      expect([impact.reboot, groups[0].diff]).toEqual([
        true,
        expect.arrayContaining([expect.objectContaining({ before: 1400, after: 8900 })]),
      ]);
    });
  });

  describe('of whether a rollout is stuck, and how long is left', () => {
    const layered = { cloudConfig: undefined };

    test('a closed window is not stuck, and counts towards the time', async () => {
      const files = [cluster('a', layered), cluster('b', { ...layered, maintenanceWindow: closedWindow() })];
      await install([...files, profile('p', conf('old'))]);
      await apply([...files, profile('p', conf('new'), CANARY_FIRST)]);
      await prove('a');
      const { stuck, secondsLeft } = await t.rollout();
      expect([stuck, Math.round(secondsLeft / 3600)]).toEqual([false, 2]);
    });

    test('a window that closes before the agent has begun stops the deadline', async () => {
      const maintenanceWindow = closedWindow();
      await install([cluster('a', { ...layered, maintenanceWindow }), profile('p', conf('old'))]);
      await t.pass(2.9 * 3600);
      await prove('a');
      await apply([
        cluster('a', { ...layered, maintenanceWindow }),
        profile('p', conf('new'), { deadlineSeconds: 1000 }),
      ]);
      for (let times = 0; times < 8; times++) {
        await t.pass(200);
        await says('a', HEALTHY, { appliedRevision: 1 });
      }
      expect(await t.rollout()).toMatchObject({
        state: 'running',
        stuck: false,
        waitingFor: expect.stringContaining('window'),
      });
    });

    test('a place that a hung cluster keeps makes it stuck', async () => {
      await install([...both(layered), cluster('other', {}, { test: 'none' }), profile('p', conf('old'))]);
      await t.api('PATCH', t.pathOf('other'), conf('slow'));
      await apply([...both(layered), profile('p', conf('new'), { deadlineSeconds: 100 })], { prune: false });
      await says('other', PROGRESSING);
      expect(await t.rollout()).toMatchObject({
        stuck: false,
        waitingFor: expect.stringContaining('finish rebooting'),
      });
      await t.pass(101);
      expect((await t.rollout()).stuck).toBe(true);
    });
  });
});
