import { expect, test } from 'vitest';
import { onPostgres, useHub } from '../api/world.ts';
import { cellsOf, useShell } from '../cli/shell.ts';
import { AUDIT_RATE_PATH, auditRate, plain } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { rolloutHands } from './hands.ts';

describeWith(['postgres'], "a profile's history", () => {
  const sh = useShell();
  const world = useHub(onPostgres({}, sh.startHub));
  const { api, request, member, report, rates } = world;
  const { start, reaches, command, states } = rolloutHands(world);
  const path = () => `/v1/profiles/${world.id}-p`;
  const ONE_BY_ONE = { waves: [{ maxConcurrent: 1 }] };

  async function passes(suffix, rate) {
    await expect.poll(() => rates(suffix)).toEqual([rate]);
    await report(suffix);
  }

  test("a rollback skips a revision that never completed, and goes through today's waves", async () => {
    for (const suffix of ['a', 'b']) await member(suffix, plain());
    await world.profile({ config: auditRate(1) });
    await start(auditRate(2), { soakSeconds: 600 });
    await command('abort');
    await start(auditRate(3), ONE_BY_ONE);
    for (const suffix of ['a', 'b']) await passes(suffix, 3);
    await reaches('completed');

    expect(await api('POST', `${path()}/rollback`)).toMatchObject({ to: 1, revision: 4, changed: true });
    expect(await rates('a', 'b')).toEqual([1, 3]);
    for (const suffix of ['a', 'b']) await passes(suffix, 1);
    await reaches('completed');
    const { items } = await api('GET', `${path()}/revisions`);
    expect(items.map(({ cause, rollout }) => `${cause}: ${rollout.state}`)).toEqual([
      'rollback to 1: completed',
      'put: completed',
      'put: aborted',
      'put: completed',
    ]);
    const { diff } = await api('GET', `${path()}/revisions/4`);
    expect(diff).toEqual([{ path: `config.${AUDIT_RATE_PATH}`, before: 3, after: 1 }]);
  });

  test('a completed rollout is rolled back by a new one, but not once the profile has changed again', async () => {
    await member('a', plain());
    await world.profile({ config: auditRate(1) });
    await start(auditRate(2), ONE_BY_ONE);
    await passes('a', 2);
    const { id } = await reaches('completed');
    const undo = () => request('POST', `/v1/rollouts/${id}/abort?rollback=true`);
    expect((await undo()).body).toMatchObject({ profileRevision: 3, state: 'running' });
    expect([await rates('a'), (await undo()).body.profileRevision]).toEqual([[1], 3]);
    await start(auditRate(4), ONE_BY_ONE);
    expect((await undo()).status).toBe(409);
  });

  test('a deletion can be rolled back, and so can a creation', async () => {
    await member('a', plain());
    await world.profile({ config: auditRate(1) });
    await api('DELETE', path());
    await api('POST', `${path()}/rollback`);
    expect(await rates('a')).toEqual([1]);
    await api('POST', `${path()}/rollback`, { revision: 0 });
    expect([await rates('a'), (await request('GET', path())).status]).toEqual([[undefined], 404]);
    expect((await request('POST', `${path()}/rollback`, { revision: 9 })).status).toBe(404);
  });

  test('a limited token neither sees nor returns to a revision that reaches beyond it', async () => {
    await world.profile({ config: auditRate(1) });
    await world.profile({ selector: `test=${world.id},team=a`, config: auditRate(2) });
    const limited = await world.as('editor', 'team=a');
    expect((await api('GET', `${path()}/revisions`, undefined, limited)).items).toMatchObject([{ revision: 2 }]);
    expect((await request('POST', `${path()}/rollback`, {}, limited)).status).toBe(404);
  });

  test('a cluster that the change does not alter is skipped, until a write ends its override', async () => {
    const overriding = plain(auditRate(9));
    await member('a', plain());
    await member('b', overriding);
    await world.profile({ config: auditRate(1) });
    await start(auditRate(2), ONE_BY_ONE);
    await member('b', overriding);
    expect(await states()).toEqual({ a: 'released', b: 'skipped' });
    await member('b', plain());
    expect([await states(), await rates('b')]).toEqual([{ a: 'released', b: 'pending' }, [1]]);
  });

  test("the CLI names the profile whose change a cluster's rollback cannot undo, and rolls that back", async () => {
    await member('a', plain());
    for (const rate of [1, 2]) await world.profile({ config: auditRate(rate) });
    const hint = expect.stringContaining(`fleetconf rollback profile/${world.id}-p`);
    expect(await sh.run(`rollback ${world.id}-a`)).toMatchObject({ code: 1, err: hint });
    expect(await sh.ok(`rollback profile/${world.id}-p`)).toContain('configured (revision 3');
    expect(await rates('a')).toEqual([1]);
    expect(cellsOf(await sh.ok(`history profile ${world.id}-p`))[1].slice(3)).toEqual(['rollback to 1', 'completed']);
    expect(await sh.ok(`history profile/${world.id}-p --revision 3`)).toContain('  - 2\n  + 1\n');
  });
});
