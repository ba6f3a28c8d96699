import { describe, expect, test } from 'vitest';
import { auditRate, DEGRADED, withMtu } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { conf, useClockedHub } from './clocked.ts';
import { CANARY_FIRST, ONE_BY_ONE, repositoryHands } from './repository.ts';

const BACK = 'abort?rollback=true';

describeWith(['postgres'], 'a rollback goes back to what ran', () => {
  const t = useClockedHub();
  const { named, both, profile, apply, install, prove, says, steer, digests } = repositoryHands(t);
  const rates = () => t.rates('a', 'b');
  const rollBackProfile = () => t.api('POST', `/v1/profiles/${named('p')}/rollback`);

  describe('before the rollout has completed', () => {
    test("with a value that moved from the clusters' files into a profile", async () => {
      await install(both(auditRate(1)));
      const before = await digests();
      await apply([...both(), profile('p', auditRate(2), { ...CANARY_FIRST, onFailure: 'rollback' })]);
      expect(await rates()).toEqual([2, 1]);
      await says('a', DEGRADED);
      await prove('a');
      expect([await digests(), (await t.rollout()).state]).toEqual([before, 'rolled-back']);
    });

    test.each([
      ['only its deadline was edited', auditRate(2)],
      ['a fix has failed too', auditRate(3)],
    ])('where %s', async (_, config) => {
      await install([...both(), profile('p', auditRate(1))]);
      await apply([...both(), profile('p', auditRate(2), CANARY_FIRST)]);
      await apply([...both(), profile('p', config, { ...CANARY_FIRST, deadlineSeconds: 60 })]);
      await says('a', DEGRADED);
      await steer(BACK);
      expect([await rates(), (await t.rollout()).state]).toEqual([[1, 1], 'rolling-back']);
      await prove('a');
      expect((await t.rollout()).state).toBe('rolled-back');
    });

    test('also after an abort, keeping later edits, and twice', async () => {
      await install([...both(), profile('p', auditRate(1))]);
      await apply([...both(), profile('p', auditRate(2), CANARY_FIRST)]);
      await steer('abort');
      await t.api('PATCH', t.pathOf('a'), conf('later'));
      for (let times = 0; times < 2; times++) {
        await steer(BACK);
        await prove('a');
        expect([await rates(), await t.locations('a'), (await t.rollout()).state]).toEqual([
          [1, 1],
          'later',
          'rolled-back',
        ]);
      }
    });

    test.each(['abort', BACK])('and a deletion stays stopped until it is restarted: %s', async (verb) => {
      await install([...both(), profile('p', auditRate(1), CANARY_FIRST)]);
      await apply(both());
      await steer(verb);
      await prove('a');
      const before = await digests();
      const { warnings } = await apply(both());
      await prove('a', 'b');
      expect([await digests(), warnings.map(({ message }) => message)]).toEqual([
        before,
        [expect.stringContaining('The deletion of profile')],
      ]);
      await apply(both(), { restart: true });
      await prove('a', 'b');
      expect(await rates()).toEqual([undefined, undefined]);
    });

    test('reboots no second cluster while one is between two steps of a migration', async () => {
      await install([...both(), profile('p', withMtu(1400, 1500))]);
      await apply([...both(), profile('p', withMtu(8900, 9000), CANARY_FIRST)]);
      const confirm = (suffix) => t.api('POST', `${t.pathOf(suffix)}/procedure/continue`);
      await prove('a');
      await confirm('a');
      await prove('a', 'b');
      const { revision } = await t.bundle('a');
      await steer(BACK);
      expect([(await t.bundle('a')).revision, (await t.status('b')).procedure.needsConfirmation]).toEqual([
        revision,
        true,
      ]);
      await confirm('b');
      await t.settled();
      expect((await t.bundle('a')).revision).toBe(revision);
      await prove('b');
      const statuses = await Promise.all(['a', 'b'].map(t.status));
      expect(statuses.filter(({ procedure }) => procedure)).toHaveLength(1);
    });
  });

  describe('after it has completed', () => {
    test.each([
      ['by its rollout', () => steer(BACK)],
      ['by its profile', rollBackProfile],
    ])("takes the clusters' edits back too, and does nothing the second time: %s", async (_, rollBack) => {
      await install([...both(auditRate(1)), profile('p', {}, ONE_BY_ONE)]);
      const before = await digests();
      await apply([...both(), profile('p', auditRate(2), ONE_BY_ONE)]);
      await prove('a', 'b');
      await rollBack();
      const undo = await t.rollout();
      await rollBack();
      await prove('a', 'b');
      await rollBack();
      expect([await digests(), await t.rollout()]).toMatchObject([
        before,
        { id: undo.id, undo: true, state: 'completed' },
      ]);
    });

    test('once, where two people ask at the same moment', async () => {
      await install([...both(), profile('p', auditRate(1))]);
      await apply([...both(), profile('p', auditRate(2))]);
      const replies = await Promise.all([rollBackProfile(), rollBackProfile()]);
      expect([replies.map(({ changed }) => changed).sort(), await rates()]).toEqual([
        [false, true],
        [1, 1],
      ]);
    });

    test('for a deletion', async () => {
      await install([...both(), profile('p', auditRate(1), ONE_BY_ONE)]);
      await apply(both());
      await prove('a', 'b');
      expect(await steer(BACK)).toMatchObject({ undo: true, state: 'running' });
      await prove('a', 'b');
      expect(await rates()).toEqual([1, 1]);
    });

    test('for a rename', async () => {
      await install([...both(), profile('old', auditRate(1))]);
      await apply([...both(), profile('p', auditRate(2))]);
      await steer(BACK);
      const { profiles } = await t.api('GET', `${t.pathOf('a')}/effective`);
      expect([await rates(), profiles]).toEqual([[1, 1], [{ name: named('old'), revision: 3 }]]);
    });

    test('and an undo that was aborted starts again', async () => {
      await install([...both(), profile('p', auditRate(1), ONE_BY_ONE)]);
      await apply([...both(), profile('p', auditRate(2), ONE_BY_ONE)]);
      await prove('a', 'b');
      const { id } = await t.rollout();
      await steer(BACK);
      await steer('abort');
      expect(await rollBackProfile()).toMatchObject({ changed: true, to: 1 });
      await prove('a', 'b');
      await t.api('POST', `/v1/rollouts/${id}/${BACK}`);
      expect([await rates(), await t.rollout()]).toMatchObject([[1, 1], { undo: true, state: 'completed' }]);
    });

    test('and an undo that fails pauses', async () => {
      const policy = { ...ONE_BY_ONE, onFailure: 'rollback' };
      await install([...both(), profile('p', auditRate(1), policy)]);
      await apply([...both(), profile('p', auditRate(2), policy)]);
      await prove('a', 'b');
      await steer(BACK);
      await says('a', DEGRADED);
      expect([await rates(), (await t.rollout()).state]).toEqual([[1, 2], 'paused']);
    });
  });
});
