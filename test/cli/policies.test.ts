import { expect, it } from 'vitest';
import { onPostgres, useHub } from '../api/world.ts';
import { auditRate, plain } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { useShell } from './shell.ts';

describeWith(['postgres'], 'policies from the command line', () => {
  const sh = useShell();
  const t = useHub(onPostgres({}, sh.startHub));
  const prod = (more) => plain({ labels: { env: 'prod' }, ...more });
  const policy = (fields) => ({ kind: 'Policy', selector: 'env=prod', ...fields });
  const require = [{ name: 'mtu', rule: 'has(cluster.hosts)', message: 'State the MTU' }];

  it('validate runs the rules offline, and passes what was broken before', async () => {
    sh.write({ 'new/a.yaml': prod(auditRate(1)), 'new/rules.yaml': policy({ require }), 'old/a.yaml': prod({}) });
    const { code, out } = await sh.run('validate new');
    expect([code, out]).toEqual([1, expect.stringContaining('It breaks rule mtu of policy rules: State the MTU')]);
    expect(await sh.ok('validate new --previous old')).toContain('It already breaks rule mtu');
  });

  it('apply says what it waits for, and an admin can break the glass', async () => {
    const freezes = [{ from: '2020-01-01T00:00:00Z', to: '2120-01-01T00:00:00+02:00', reason: 'Audit' }];
    sh.write({ 'a.yaml': prod({}), 'rules.yaml': policy({ approvals: 1, freezes, require }) });
    await sh.ok('apply a.yaml');
    expect((await sh.run('apply rules.yaml')).err).toContain('It already breaks rule mtu');
    expect(await sh.ok('describe policy rules')).toMatch(/Broken by:?\s+a: mtu/);

    sh.write({ 'a.yaml': prod(auditRate(1)) });
    const author = { env: { FLEETCONF_TOKEN: (await t.as('editor')).token } };
    const { code, err } = await sh.run('apply a.yaml --yes', author);
    const [, id] = /fleetconf approve (\w+)/.exec(err);
    expect([
      code,
      (await sh.run(`apply --plan ${id} --yes`)).code,
      (await sh.run(`approve ${id}`, author)).code,
    ]).toEqual([5, 5, 4]);
    const env = { FLEETCONF_TOKEN: (await t.as('editor')).token };
    expect(await sh.ok(`approve ${id}`, { env })).toMatch(/rateLimit.*Approved\. Apply it/s);
    expect(await sh.ok(`apply --plan ${id} --yes`)).toContain(
      'frozen until 2119-12-31T22:00:00.000Z by policy rules: Audit',
    );
    expect(await sh.ok('unhold a --break-glass INC-1')).toContain('is served revision 2');

    sh.write({ 'a.yaml': prod(auditRate(2)) });
    expect(await sh.ok('apply a.yaml --yes --break-glass INC-2')).toContain('configured (revision 3)');
    expect((await sh.run('delete policy rules --yes')).code).toBe(5);
    await sh.ok('delete policy rules --yes --break-glass INC-3');
    const { items } = await t.api('GET', '/v1/audit?kind=policy&order=asc');
    const broken = items.filter(({ action }) => action === 'policy.break-glass');
    expect(broken.map(({ detail }) => detail.reason)).toEqual(['INC-1', 'INC-2', 'INC-3']);
  });

  it("a stored plan's dry run gives today's waits, and each command says when it is stale", async () => {
    sh.write({ 'a.yaml': prod(auditRate(3)) });
    await sh.ok('apply a.yaml --yes');
    sh.write({ 'a.yaml': prod(auditRate(4)) });
    const author = { env: { FLEETCONF_TOKEN: (await t.as('editor')).token } };
    const id = (await sh.ok('plan a.yaml -o name', author)).trim();
    const freezes = [{ from: '2020-01-01T00:00:00Z', to: '2120-01-01T00:00:00Z', reason: 'Stocktaking' }];
    sh.write({ 'rules.yaml': policy({ approvals: 1, freezes }) });
    await sh.ok('apply rules.yaml');
    expect(await sh.ok(`apply --plan ${id} --dry-run`)).toContain('needs 1 approval');
    await sh.ok(`approve ${id}`);
    expect(await sh.ok(`apply --plan ${id} --dry-run`)).toContain('Stocktaking');

    await sh.ok('apply a.yaml --yes --break-glass INC-4');
    expect(await sh.ok('get plans')).toMatch(new RegExp(`${id} +pending \\(stale\\)`));
    expect(await sh.ok(`plan --plan ${id}`)).toMatch(/It is stale.*Cluster a/);
    for (const command of [`apply --plan ${id} --dry-run`, `approve ${id}`])
      expect(await sh.run(command)).toMatchObject({ code: 1, err: expect.stringContaining('is stale') });
  });
});
