import { expect, it } from 'vitest';
import { onPostgres, useHub } from '../api/world.ts';
import { auditRate, HEALTHY, plain, withMtu } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { useShell } from './shell.ts';

describeWith(['postgres'], "undoing the last change of a cluster's own document", () => {
  const sh = useShell();
  const t = useHub(onPostgres({}, sh.startHub));
  const rollBack = (query = '', options?) => t.request('POST', `${t.pathOf('a')}/rollback${query}`, undefined, options);
  const causes = async () => (await t.api('GET', `${t.pathOf('a')}/revisions`)).items.map(({ cause }) => cause);
  const logging = (logLevel) => t.profile({ config: { operatorNetwork: { spec: { logLevel } } } });
  async function changed() {
    for (const rate of [10, 20]) await t.member('a', plain(auditRate(rate)));
    await t.report('a');
  }

  it('passes over profiles and stops, keeps what they did, and never flips back', async () => {
    await changed();
    await logging('Debug');
    const maintenanceWindow = { days: ['Sat'], start: '02:00', end: '03:00', timeZone: 'UTC' };
    for (const patch of [{ paused: true }, { maintenanceWindow }, { mode: 'observe' }])
      await t.api('PATCH', t.pathOf('a'), patch);
    expect(await sh.run(`rollback ${t.id}-a`)).toMatchObject({
      code: 0,
      err: expect.stringContaining('is revision 2 (put by admin'),
    });
    expect(await t.api('GET', t.pathOf('a'))).toMatchObject({
      ...auditRate(10),
      paused: true,
      mode: 'observe',
      maintenanceWindow,
    });
    expect((await t.api('GET', `${t.pathOf('a')}/effective`)).document.operatorNetwork.spec.logLevel).toBe('Debug');

    await t.api('PATCH', t.pathOf('a'), { paused: null, mode: null });
    await logging('Trace');
    expect(await sh.ok(`rollback ${t.id}-a`)).toContain('unchanged (it is rolled back already, to revision 1)');
    await t.member('a', plain(auditRate(30)));
    expect((await rollBack()).body).toMatchObject({ ...auditRate(10), to: 9, undoes: 10 });
  });

  it('has nothing to undo where only a profile changed the cluster', async () => {
    await t.member('a', plain());
    await logging('Debug');
    expect(await sh.run(`rollback ${t.id}-a`)).toMatchObject({
      code: 1,
      err: expect.stringContaining('no earlier own document'),
    });
  });

  it('passes over the steps of a migration, and migrates back', async () => {
    await t.liftLimit();
    async function settle() {
      const { revision, objects } = await t.bundle('a');
      const { spec } = objects.findLast(({ kind }) => kind === 'Network');
      const nodes = { total: 3, updated: 3, degraded: 0, done: true };
      await t.report('a', HEALTHY, { appliedRevision: revision, nodes, observed: { operatorNetwork: { spec } } });
      return (await t.api('GET', `${t.pathOf('a')}/status`)).procedure;
    }
    await t.member('a', plain(withMtu(1400, 1500)));
    await settle();
    await t.member('a', plain(withMtu(1300, 1500)));
    await expect.poll(settle).toBeNull();
    expect((await causes())[0]).toMatch(/^procedure /);
    expect((await rollBack()).body).toMatchObject({ to: 1, undoes: 2, status: { procedure: { step: 1 } } });
    await expect.poll(settle).toBeNull();
    expect((await rollBack()).body).toMatchObject({ changed: false, ...withMtu(1400, 1500) });
  });

  it('goes back once when several people ask at the same moment', async () => {
    await changed();
    const replies = await Promise.all([rollBack(), rollBack(), rollBack()]);
    expect(replies.map(({ body }) => body.changed).sort()).toEqual([false, false, true]);
    await t.member('a', plain(auditRate(30)));
    const runs = await Promise.all([1, 2, 3].map(() => sh.run(`rollback ${t.id}-a`)));
    expect(runs.map(({ code }) => code)).toEqual([0, 0, 0]);
    expect(await causes()).toEqual(['rollback to 3', 'put', 'rollback to 1', 'put', 'put']);
    expect((await rollBack('', { headers: { 'if-match': '"4"' } })).status).toBe(412);
  });

  it('does not bring back an edit that the rollback of its rollout took away', async () => {
    await t.member('a', plain(auditRate(10)));
    sh.write({
      [`${t.id}-a.yaml`]: plain({ ...auditRate(20), labels: { test: t.id } }),
      [`${t.id}-p.yaml`]: {
        kind: 'Profile',
        selector: `test=${t.id}`,
        config: { operatorNetwork: { spec: { logLevel: 'Debug' } } },
      },
    });
    await sh.ok('apply . --yes');
    await sh.ok(`rollback profile/${t.id}-p --yes`);
    expect((await rollBack()).body).toMatchObject({ changed: false, ...auditRate(10) });
  });

  it('takes an admin and a reason for --now, also in a dry run, and audits both', async () => {
    await changed();
    const env = { FLEETCONF_TOKEN: (await t.as('editor')).token };
    for (const line of [`rollback ${t.id}-a --now`, `rollback ${t.id}-a --now --dry-run`]) {
      expect(await sh.run(`${line} --reason INC-42`, { env })).toMatchObject({
        code: 4,
        err: expect.stringContaining('role admin'),
      });
      expect(await sh.run(line)).toMatchObject({ code: 2, err: expect.stringContaining('--reason') });
    }
    expect((await sh.run(`rollback profile/${t.id}-p --now --reason INC-42`)).code).toBe(2);
    expect(await sh.ok(`rollback ${t.id}-a --now --reason INC-42 --dry-run`)).toContain('  - 20\n  + 10\n');
    expect(await sh.ok(`rollback ${t.id}-a --now --reason INC-42`)).toContain('configured (revision 3)');
    const { items } = await t.api('GET', `/v1/audit?cluster=${t.id}-a`);
    expect(items.find(({ revision, action }) => revision === 3 && action === 'cluster.update').detail).toMatchObject({
      cause: 'rollback to 1, now',
      reason: 'INC-42',
      now: true,
    });
  });

  it("does not hurry a profile's change with --now, once the rollback has been applied", async () => {
    await changed();
    await rollBack();
    await t.report('a');
    await logging('Debug');
    expect((await rollBack('?now=true&reason=INC-42')).body).toMatchObject({ changed: false, revision: 4 });
  });

  it('passes no freeze with --now', async () => {
    await changed();
    const freezes = [{ from: '2000-01-01T00:00:00Z', to: '2100-01-01T00:00:00Z', reason: 'Peak' }];
    await t.api('PUT', `/v1/policies/${t.id}`, { selector: `test=${t.id}`, freezes });
    expect((await rollBack('?now=true&reason=INC-42')).body.status.held).toBe('freeze');
  });
});
