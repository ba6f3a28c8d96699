import { describe, expect, test } from 'vitest';
import { auditRate, HEALTHY, rulesOf } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { conf, useClockedHub } from './clocked.ts';
import { CANARY_FIRST, repositoryHands } from './repository.ts';

describeWith(['postgres'], 'a stored plan', () => {
  const t = useClockedHub();
  const { named, both, cluster, profile, policy, plan, apply, install, freeze, closedWindow } = repositoryHands(t);
  const send = (verb, { id }, options?, query = '') =>
    t.request('POST', `/v1/plans/${id}/${verb}${query}`, undefined, options);
  const dryRun = (verb, made, options?) => send(verb, made, options, '?dryRun=true');
  const read = ({ id }) => t.api('GET', `/v1/plans/${id}`);
  const listed = async ({ id }) => (await t.api('GET', `/v1/plans?owner=${t.id}`)).items.find((each) => each.id === id);
  const setPolicy = (spec) => t.api('PUT', `/v1/policies/${named('aside')}`, { selector: `test=${t.id}`, ...spec });
  const events = async () => (await t.api('GET', '/v1/audit?order=desc&limit=1')).items;
  const refusal = (status, text) => ({ status, body: { detail: expect.stringContaining(text) } });

  describe('in a dry run', () => {
    test("changes nothing, and gives today's waits", async () => {
      await install(both(conf('old')));
      const made = await plan([cluster('a', conf('new')), cluster('b', conf('old')), cluster('c', {}, {})]);
      await setPolicy({ freezes: freeze() });
      const before = await events();
      for (const verb of ['approve', 'apply']) {
        const { body } = await dryRun(verb, made);
        expect(body).toMatchObject({ state: 'pending', waiting: [{ held: 'freeze', clusters: [named('a')] }] });
      }
      expect([await read(made), await events()]).toEqual([made, before]);
      const applied = await send('apply', made);
      expect(applied.body.waiting).toMatchObject([{ held: 'freeze' }]);
      expect((await dryRun('apply', made)).body).toEqual(applied.body);
    });

    test("lacks the approvals that today's policies ask for, and takes each person's once", async () => {
      await install(both());
      const author = await t.as('editor');
      const made = await t.api('POST', '/v1/plans', { documents: both(auditRate(2)), owner: t.id }, author);
      await setPolicy({ approvals: 2 });
      expect(await dryRun('apply', made)).toMatchObject(refusal(403, 'has 0 of the 2'));
      expect((await listed(made)).approvals.required).toBe(2);
      expect(await dryRun('approve', made, author)).toMatchObject(refusal(403, 'Someone else must approve'));
      expect((await send('approve', made)).body.approvals).toMatchObject({ required: 2, given: [{ by: 'admin' }] });
      expect(await dryRun('approve', made)).toMatchObject(refusal(409, 'You have approved'));
      expect((await send('approve', made)).body.approvals.given).toHaveLength(1);
    });

    test('is refused to an editor if it changes a policy, or skips the checks of a change', async () => {
      await install([...both(), policy({ maxDisrupted: 1 })]);
      const [pruning, forced] = [
        await plan(both()),
        await plan([...both(auditRate(2)), policy({ maxDisrupted: 1 })], { force: true }),
      ];
      const editor = await t.as('editor');
      for (const attempt of [dryRun, send]) {
        expect(await attempt('apply', pruning, editor)).toMatchObject(
          refusal(403, `deletes policy ${named('policy')}`),
        );
        expect(await attempt('apply', forced, editor)).toMatchObject(refusal(403, 'force'));
      }
      expect((await t.request('GET', `/v1/policies/${named('policy')}`)).status).toBe(200);
    });
  });

  describe('says that it is stale', () => {
    const pool = (cidr) => ({ kind: 'Pool', name: named('pool'), cidr, domain: t.id });
    const documents = (n) => [
      ...both(),
      profile('p', auditRate(n)),
      policy({ maxDisrupted: n }),
      pool(`10.0.0.0/${10 - n}`),
    ];
    const limitTo = (maxDisrupted) =>
      t.api('PUT', `/v1/policies/${named('policy')}`, { selector: `test=${t.id}`, maxDisrupted });

    test.each([
      ['Cluster a', () => t.api('PATCH', t.pathOf('a'), { labels: { more: 'yes' } })],
      ['Cluster b', () => t.api('DELETE', t.pathOf('b'))],
      ['Cluster new', () => t.member('new')],
      ['Profile p', () => t.profile({ config: auditRate(1), priority: 4 })],
      ['Policy policy', () => limitTo(7)],
      ['Pool pool', () => t.api('PUT', `/v1/pools/${named('pool')}`, { cidr: '10.0.0.0/12', domain: t.id })],
    ])('once %s is written', async (resource, meddle) => {
      await apply(documents(1));
      const made = await plan([...documents(2), cluster('new', {}, {})]);
      expect((await listed(made)).stale).toBeUndefined();
      await meddle();
      const [kind, suffix] = resource.split(' ');
      const { state, stale } = await listed(made);
      expect([state, stale.resources]).toEqual(['pending', expect.arrayContaining([`${kind} ${named(suffix)}`])]);
      expect((await read(made)).stale).toEqual(stale);
      for (const verb of ['approve', 'apply']) expect(await dryRun(verb, made)).toMatchObject(refusal(409, 'is stale'));
      expect(await send('apply', made)).toMatchObject(refusal(409, 'is stale'));
    });

    test('and then takes no approval', async () => {
      await install(both());
      await setPolicy({ approvals: 1 });
      const made = await t.api('POST', '/v1/plans', { documents: both(auditRate(2)) }, await t.as('editor'));
      await t.api('PATCH', t.pathOf('a'), { paused: true });
      expect(await send('approve', made)).toMatchObject(refusal(409, 'is stale'));
      expect((await read(made)).approvals).toMatchObject({ required: 1, given: [] });
    });

    test('once its owner has applied a commit that it lacks', async () => {
      const from = (commit) => ({ prune: false, source: { commit, ancestors: ['c0c0c0c'] } });
      const made = await plan([cluster('a')], from('a1a1a1a'));
      await apply([cluster('b')], from('b2b2b2b'));
      expect((await listed(made)).stale.message).toContain('lacks commit b2b2b2b');
      expect(await send('apply', made)).toMatchObject(refusal(409, 'is stale'));
    });

    test('once a dry run has found that, and no longer once it would apply again', async () => {
      await apply(documents(1));
      const made = await plan(documents(2));
      await t.member('late');
      await t.settled();
      expect((await listed(made)).stale).toBeUndefined();
      expect((await dryRun('apply', made)).status).toBe(409);
      await plan(documents(3));
      expect((await listed(made)).stale.resources).toEqual([`Cluster ${named('late')}`]);

      await t.api('DELETE', t.pathOf('late'));
      await limitTo(7);
      await limitTo(1);
      await t.report('a', HEALTHY);
      expect((await listed(made)).stale).toBeUndefined();
      expect((await send('apply', made)).body).toMatchObject({ state: 'applied' });
      expect((await listed(made)).stale).toBeUndefined();
    });
  });

  describe('shows what it releases', () => {
    const edit = (patch) => t.api('PATCH', t.pathOf('a'), patch);
    const pathsOf = ({ changes }) => changes[0].diff.map(({ path }) => path);

    test.each([
      ['paused', () => true],
      ['maintenanceWindow', closedWindow],
    ])('by clearing %s: the write that was held, unless it takes that back', async (field, value) => {
      await install([cluster('a', conf('old'))]);
      await edit({ [field]: value() });
      await edit(conf('held'));
      const [releasing, reverting] = [
        await plan([cluster('a', conf('held'))]),
        await plan([cluster('a', conf('old'))]),
      ];
      expect([releasing.impact.effect, reverting.impact.effect]).toEqual(['nodes-reboot', 'none']);
      expect(JSON.stringify(releasing.changes[0].diff)).toMatch(new RegExp(`${field}.*old.*held`));
      expect(rulesOf(releasing.warnings)).toContain('plan-releases-held');
      expect(rulesOf(reverting.warnings)).not.toContain('plan-releases-held');

      const further = await plan([cluster('a', conf('third'))]);
      expect(pathsOf(further)).toEqual([...new Set(pathsOf(further))]);
      expect(JSON.stringify(further.changes[0].diff)).toMatch(/old.*third/);
      const waiting = await plan([cluster('a', { ...conf('held'), ...auditRate(4), [field]: value() })]);
      const pausing = await plan([cluster('a', { ...conf('held'), paused: true })]);
      for (const { warnings } of [waiting, pausing]) expect(rulesOf(warnings)).not.toContain('plan-releases-held');
    });

    test("by clearing paused: a rollout's move, which reboots the nodes", async () => {
      const documents = (text, more = {}) => [
        cluster('a', { cloudConfig: undefined, ...more }),
        profile('p', conf(text), CANARY_FIRST),
      ];
      await install(documents('old'));
      await edit({ paused: true });
      await apply(documents('new', { paused: true }));
      expect(JSON.stringify(await t.bundle('a'))).not.toContain('new');
      const made = await plan(documents('new'));
      expect(made).toMatchObject({
        impact: { effect: 'nodes-reboot' },
        rebooting: [named('a')],
        outstanding: [{ direction: 'forward', clusters: [named('a')] }],
      });
      expect((await send('apply', made)).status).toBe(200);
      await t.settled();
      expect(JSON.stringify(await t.bundle('a'))).toContain('new');
    });
  });
});
