import postgres from 'postgres';
import { describe, expect, test } from 'vitest';
import { auditRate, withMtu } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { conf, useClockedHub } from './clocked.ts';
import { CANARY_FIRST, repositoryHands } from './repository.ts';

const GLASS = { headers: { 'fleetconf-break-glass': 'INC-1' } };

describeWith(['postgres'], 'the brakes', () => {
  const t = useClockedHub();
  const { named, cluster, both, profile, policy, apply, install, prove, steer, freeze } = repositoryHands(t);
  const hold = (suffix) => t.api('PUT', `${t.pathOf(suffix)}/hold`, { reason: 'A fix by hand' });

  /** Runs `work` while `change` has written its clusters, and stands still before its commit. */
  async function during(change, work) {
    await t.sql(`
      create or replace function stall() returns trigger language plpgsql as $$
        begin if new.kind = 'cluster' and new.action <> 'cluster.hold' then perform pg_advisory_xact_lock_shared(7); end if; return new; end $$;
      create or replace trigger stall before insert on audit for each row execute function stall()`);
    const gate = postgres(t.hub.DATABASE_URL, { max: 1 });
    await gate`select pg_advisory_lock(7)`;
    const changed = change();
    await expect.poll(() => t.sql("select from pg_locks where locktype = 'advisory' and not granted")).toHaveLength(1);
    await work().finally(() => gate.end());
    await changed;
    await t.settled();
  }

  describe('wait for no plan', () => {
    test('a hold answers during one, which then serves the cluster nothing', async () => {
      await install([...both(), profile('p', auditRate(1))]);
      await during(
        () => apply([...both(), profile('p', auditRate(2))]),
        async () => expect((await hold('a')).status.held).toBe('emergency-hold'),
      );
      expect([await t.rates('a', 'b'), await t.status('a')]).toMatchObject([
        [1, 2],
        { servedRevision: 1, disrupted: false },
      ]);
      await t.api('DELETE', `${t.pathOf('a')}/hold`);
      expect(await t.rates('a')).toEqual([2]);
    });

    test.each([
      ['pause', 'paused', [2, 1]],
      ['abort', 'aborted', [2, 1]],
      ['abort?rollback=true', 'rolling-back', [1, 1]],
    ])('%s answers during one, whose new cluster then starts without the change', async (verb, state, rates) => {
      await install([...both(), profile('p', auditRate(1))]);
      const files = [...both(), profile('p', auditRate(2), CANARY_FIRST)];
      await apply(files);
      const { id } = await t.rollout();
      await during(
        () => t.api('PUT', t.pathOf('new'), cluster('new', {}, { ring: '0' })),
        async () => expect((await t.api('POST', `/v1/rollouts/${id}/${verb}`)).state).toBe(state),
      );
      expect(await t.rates('a', 'new')).toEqual(rates);
    });

    test('a pause answers during a plan that supersedes its rollout', async () => {
      await install([...both(), profile('p', auditRate(1))]);
      await apply([...both(), profile('p', auditRate(2), CANARY_FIRST)]);
      const { id } = await t.rollout();
      await during(
        () => apply([...both({ vars: { a: 'b' } }), profile('p', auditRate(3), CANARY_FIRST)]),
        async () => expect((await t.api('POST', `/v1/rollouts/${id}/pause`)).state).toBe('paused'),
      );
      expect((await t.api('GET', `/v1/rollouts/${id}`)).state).toBe('superseded');
    });

    test('a hold does not outlive the deletion that was under way', async () => {
      await install(both());
      await during(
        () => apply([cluster('b')]),
        () => hold('a'),
      );
      await apply(both());
      expect((await t.status('a')).hold).toBeNull();
    });
  });

  test('a broken glass lasts for every step of a migration', async () => {
    await install([cluster('a', withMtu(1400, 9000)), policy({ freezes: freeze() })]);
    await t.api('PATCH', t.pathOf('a'), withMtu(8900, 9000), GLASS);
    await prove('a', 'a');
    expect(await t.status('a')).toMatchObject({ servedRevision: 3, procedure: null });
    expect((await t.api('PATCH', t.pathOf('a'), conf('later'))).status.held).toBe('freeze');
  });

  describe('outlive a restore from before them', () => {
    async function agentOf(suffix) {
      const { token } = await t.api('POST', `${t.pathOf(suffix)}/tokens`);
      let etag;
      return async () => {
        const reply = await t.request('GET', `${t.pathOf(suffix)}/bundle`, undefined, {
          token,
          headers: etag && { 'if-none-match': etag },
        });
        etag = reply.headers.get('etag');
        return reply.status;
      };
    }

    test('a hold and an abort', async () => {
      await install([...both(), profile('p', auditRate(1))]);
      await apply([...both(), profile('p', auditRate(2), CANARY_FIRST)]);
      const [pollA, pollB] = [await agentOf('a'), await agentOf('b')];
      const lost = async () => {
        await hold('a');
        await steer('abort');
        await Promise.all([pollA(), pollB()]);
      };
      await t.onRestoredHub(async () => {
        expect([await pollA(), await pollB()]).toEqual([304, 304]);
        await prove('a', 'b');
        await apply([...both(), profile('p', auditRate(2), CANARY_FIRST)]);
        expect([(await t.bundle('a')).mode, await t.rates('b'), (await t.rollout()).state]).toEqual([
          'observe',
          [1],
          'paused',
        ]);
        await t.api('DELETE', `${t.pathOf('a')}/hold`);
        expect([await pollA(), (await t.bundle('a')).mode]).toEqual([200, 'enforce']);
      }, lost);
    });

    test('and a cluster with a lost bundle is served nothing new until a person acts', async () => {
      await install([...both(), profile('p', auditRate(1))]);
      const poll = await agentOf('a');
      const lost = () => t.api('PATCH', t.pathOf('a'), conf('lost')).then(poll);
      await t.onRestoredHub(async () => {
        expect(await poll()).toBe(304);
        await prove('a', 'b');
        await t.api('PUT', `/v1/profiles/${named('p')}`, profile('p', auditRate(2)));
        expect([await poll(), await t.rates('a', 'b'), (await t.status('a')).held]).toEqual([304, [1, 2], 'restore']);
        await t.api('PUT', t.pathOf('a'), cluster('a'));
        expect([await poll(), await t.rates('a')]).toEqual([200, [2]]);
      }, lost);
    });
  });
});
