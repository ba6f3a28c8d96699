import { describe, expect, test } from 'vitest';
import { AUDIT_RATE_PATH, auditRate, DEGRADED, HEALTHY, rulesOf, withMtu } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { conf, useClockedHub } from './clocked.ts';
import { APPROVED_REST, CANARY_FIRST, ONE_BY_ONE, ovn, repositoryHands } from './repository.ts';

const proxy = (noProxy?) => ({ proxy: { spec: { httpProxy: 'http://proxy.example.com:3128', noProxy } } });
const logLevel = (logLevel) => ({ operatorNetwork: { spec: { logLevel } } });

describeWith(['postgres'], 'a cluster is served only whole changes that a plan showed', () => {
  const t = useClockedHub();
  const { named, cluster, both, profile, plan, apply, install, prove, says, steer, holding, digests, closedWindow } =
    repositoryHands(t);
  const rates = () => t.rates('a', 'b');
  const impactsOf = async (suffix) =>
    (await t.api('GET', `${t.pathOf(suffix)}/revisions`)).items.slice(0, -1).map(({ impact }) => impact.effect);

  describe('one plan', () => {
    test('that renames a profile and changes a rate reboots nothing', async () => {
      const config = (rateLimit) => ovn({ ipsecConfig: { mode: 'Full' }, policyAuditConfig: { rateLimit } });
      await install([...both(), profile('old', config(1), CANARY_FIRST)]);
      const { impact } = await apply([...both(), profile('p', config(2), CANARY_FIRST)]);
      expect([impact.effect, await rates(), await holding('"Full"')]).toEqual(['pods-restart', [2, 1], [true, true]]);
      expect(await t.rollout()).toMatchObject({ profiles: [named('old'), named('p')] });
      await prove('a', 'b');
      expect([await rates(), await impactsOf('b')]).toEqual([[2, 2], ['pods-restart']]);
      expect((await t.api('GET', `/v1/rollouts?profile=${named('old')}`)).items[0].state).toBe('completed');
    });

    test('that moves noProxy behind an approval and changes a log level never drops it', async () => {
      await install([...both(), profile('base', { ...proxy('corp.example.com'), ...logLevel('Normal') })]);
      const moved = profile('p', { proxy: { spec: { noProxy: 'corp.example.com' } } }, APPROVED_REST);
      const { impact } = await apply([...both(), profile('base', { ...proxy(), ...logLevel('Debug') }), moved]);
      await prove('a');
      expect([impact.reboot, await holding('corp.example.com'), await holding('Debug')]).toEqual([
        false,
        [true, true],
        [true, false],
      ]);
      await steer('approve');
      expect([await holding('corp.example.com'), await holding('Debug')]).toEqual([
        [true, true],
        [true, true],
      ]);
    });

    test('that moves a closed window into a profile keeps the reboot for the window', async () => {
      const maintenanceWindow = closedWindow();
      await install(both({ maintenanceWindow }));
      const { waiting } = await apply([...both(conf('new')), profile('p', { maintenanceWindow }, ONE_BY_ONE)]);
      expect(waiting).toContainEqual(
        expect.objectContaining({ held: 'maintenance-window', clusters: [named('a'), named('b')] }),
      );
      expect([await t.locations('a', 'b'), (await t.status('a')).held]).toEqual([
        'westeurope westeurope',
        'maintenance-window',
      ]);
      await t.pass(2 * 3600);
      expect(await t.locations('a', 'b')).toBe('new westeurope');
    });

    test("that has yet to move a profile's window into a cluster leaves that window with a held reboot", async () => {
      const maintenanceWindow = closedWindow();
      await install([...both(), profile('p', { maintenanceWindow, ...auditRate(1) }, CANARY_FIRST)]);
      await apply([...both({ maintenanceWindow }), profile('p', auditRate(2), CANARY_FIRST)]);
      await t.api('PATCH', t.pathOf('b'), conf('new'));
      await t.api('PATCH', t.pathOf('b'), { labels: { test: null } });
      expect([await t.locations('b'), (await t.status('b')).held]).toEqual(['westeurope', 'maintenance-window']);
    });

    test('that has yet to remove a variable still keeps it from a planner', async () => {
      await install([...both({ vars: { where: 'SecretPlace' } }), profile('p', auditRate(1), CANARY_FIRST)]);
      await apply([...both(), profile('p', auditRate(2), CANARY_FIRST)]);
      const probe = profile('q', proxy('${vars.where}'), undefined, { selector: `test=${t.id},!ring` });
      const { body } = await t.request('POST', '/v1/plans', { documents: [probe] }, await t.as('planner'));
      expect(JSON.stringify(body)).toContain('This may quote a stored variable');
      expect(JSON.stringify(body)).not.toMatch(/SecretPlace/i);
    });

    test('that redoes what a restore has lost never serves the older value', async () => {
      await install([...both(), profile('p', auditRate(1), CANARY_FIRST)]);
      const lost = { appliedRevision: 5, conditions: HEALTHY };
      for (const suffix of ['a', 'b']) await t.api('PUT', `${t.pathOf(suffix)}/status`, lost);
      const files = [...both(), profile('p', auditRate(2), CANARY_FIRST)];
      await apply(files);
      expect((await apply(files)).clusters).toEqual([]);
      expect([(await t.bundle('a')).revision > 5, (await t.bundle('b')).revision]).toEqual([true, 1]);
      await prove('a');
      expect([(await t.bundle('b')).revision > 5, await rates()]).toEqual([true, [2, 2]]);
    });

    test("with the hosts' MTU in the cluster and the MTU in a profile asks for the hosts' confirmation", async () => {
      const files = (mtu, hosts) => [...both({ hosts: { mtu: hosts } }), profile('p', withMtu(mtu), ONE_BY_ONE)];
      await install(files(1400, 1500));
      await apply(files(8900, 9000));
      await prove('a');
      expect((await t.status('a')).procedure).toMatchObject({ step: 2, of: 3, needsConfirmation: true });
    });

    test('with profiles whose waves differ needs a choice, and takes the strictest limits', async () => {
      await install(both());
      const files = [
        ...both(),
        profile('p', auditRate(2), CANARY_FIRST),
        profile('q', logLevel('Debug'), { ...ONE_BY_ONE, soakSeconds: 50 }),
      ];
      const refused = await t.request('POST', '/v1/plans', { documents: files });
      expect([refused.status, refused.body.detail]).toEqual([400, expect.stringContaining('--waves-of')]);
      await apply(files, { wavesOf: named('p') });
      expect((await t.rollout()).policy).toMatchObject({ waves: CANARY_FIRST.waves, soakSeconds: 50 });
      // The choice lasts while the rollout is unsettled.
      await t.api('PUT', `/v1/profiles/${named('q')}`, { ...files[3], config: logLevel('Trace') });
      expect(await t.rollout()).toMatchObject({ profile: named('p'), profiles: [named('p'), named('q')] });
    });

    test('gives profiles that share no cluster a rollout each', async () => {
      await install(both());
      const on = (selector) => ({ selector: `test=${t.id},${selector}` });
      await apply([
        ...both(),
        profile('p', auditRate(2), CANARY_FIRST, on('ring')),
        profile('q', auditRate(3), ONE_BY_ONE, on('!ring')),
      ]);
      expect([await rates(), (await t.rollout()).profiles]).toEqual([[2, 3], [named('p')]]);
    });
  });

  describe('a stopped change', () => {
    test("keeps its clusters' edits from an unrelated profile, a direct edit and a repeated apply", async () => {
      await install([...both(), profile('p', auditRate(1))]);
      const files = [...both(logLevel('Debug')), profile('p', auditRate(2), CANARY_FIRST)];
      await apply(files);
      await steer('abort');
      await t.api('PUT', `/v1/profiles/${named('other')}`, profile('other', { hosts: { mtu: 1500 } }));
      await apply(files);
      await t.api('PATCH', t.pathOf('b'), conf('urgent'));
      await prove('a', 'b');
      expect([await holding('Debug'), await rates(), await t.locations('b')]).toEqual([
        [true, false],
        [2, 1],
        'urgent',
      ]);
      expect((await t.api('GET', t.pathOf('b'))).operatorNetwork.spec.logLevel).toBe('Debug');
    });

    test('moves the revision on, so that If-Match sees an edit that waits for its wave', async () => {
      await install(both());
      const [before, etag] = [
        await t.api('GET', t.pathOf('b')),
        async () => (await t.request('GET', `${t.pathOf('b')}/bundle`)).headers.get('etag'),
      ];
      const served = await etag();
      await apply([...both(logLevel('Debug')), profile('p', auditRate(2), CANARY_FIRST)]);
      const stale = await t.request('PUT', t.pathOf('b'), before, { headers: { 'if-match': `"${before.revision}"` } });
      expect([stale.status, (await t.status('b')).held, await etag()]).toEqual([412, 'wave', served]);
    });

    test.each(['pause', 'abort'])(
      'is not served to a cluster that gets its new manifest after the %s',
      async (verb) => {
        await apply(both());
        for (const suffix of ['a', 'b']) await says(suffix, HEALTHY, { agent: { version: 'test', features: [] } });
        await apply([...both(), profile('p', proxy(), CANARY_FIRST)]);
        expect(await t.status('a')).toMatchObject({ held: 'agent-outdated', agentNeeds: 'manifest' });
        expect(await t.rollout()).toMatchObject({
          stuck: true,
          waitingFor: expect.stringContaining('can apply proxies'),
        });
        const manifest = await t.api('POST', `${t.pathOf('a')}/agent-manifest`, { image: 'example.com/agent:1' });
        expect(JSON.stringify(manifest)).toMatch(/proxies[^}]*patch/);
        await steer(verb);
        await prove('a');
        expect(await holding('proxy.example.com')).toEqual([false, false]);
      },
    );

    test('does not pass by a canary that was mended by overriding it', async () => {
      await install([...both(), profile('p', auditRate(1))]);
      await apply([...both(), profile('p', auditRate(2), CANARY_FIRST)]);
      await says('a', DEGRADED);
      await t.api('PATCH', t.pathOf('a'), auditRate(1));
      await prove('a');
      await steer('resume');
      await prove('a');
      expect([await rates(), (await t.rollout()).state]).toEqual([[1, 1], 'paused']);
      expect((await t.members()).a).toMatchObject({ state: 'failed', message: expect.stringContaining('overrides') });

      // Without the override it waits for its turn again.
      await t.api('PATCH', t.pathOf('a'), { operatorNetwork: null });
      expect([await rates(), (await t.members()).a.state]).toEqual([[1, 1], 'pending']);
    });

    test('does not get past its approval by a put without that wave', async () => {
      await install([...both(), profile('p', auditRate(1))]);
      await apply([...both(), profile('p', auditRate(2), APPROVED_REST)]);
      await prove('a');
      for (const rollout of [CANARY_FIRST, undefined]) {
        const put = await t.request('PUT', `/v1/profiles/${named('p')}`, profile('p', auditRate(2), rollout));
        expect(put.body).toMatchObject({ status: 403, detail: expect.stringContaining('lowers') });
      }
      const { id, approvals } = await plan([...both(), profile('p', auditRate(2))]);
      expect([approvals.required, (await t.request('POST', `/v1/plans/${id}/apply`)).status, await rates()]).toEqual([
        1,
        403,
        [2, 1],
      ]);
      await t.api('POST', `/v1/plans/${id}/approve`);
      await t.api('POST', `/v1/plans/${id}/apply`);
      expect(await rates()).toEqual([2, 2]);
    });
  });

  describe('two outstanding changes', () => {
    /** `p` is masked until the deletion of `mask` completes, which no plan showed together. */
    async function unmask() {
      const mask = profile('mask', auditRate(5), CANARY_FIRST, { priority: 1 });
      await install([...both(), mask, profile('p', auditRate(1))]);
      await t.api('DELETE', `/v1/profiles/${named('mask')}`);
      await t.api(
        'PUT',
        `/v1/profiles/${named('p')}`,
        profile('p', auditRate(2), { ...CANARY_FIRST, soakSeconds: 100 }),
      );
      await steer('pause');
      await prove('a', 'a', 'b');
      await steer('resume');
    }

    test('hold a move as unreviewed until it is planned again', async () => {
      await unmask();
      await t.pass(101);
      await prove('a');
      expect([await rates(), (await t.status('b')).held, (await t.rollout()).stuck]).toEqual([
        [2, 1],
        'unreviewed',
        true,
      ]);
      const { id } = await t.rollout();
      const { groups } = await apply(undefined, { replan: id, owner: undefined, prune: false });
      const diff = [{ path: AUDIT_RATE_PATH, before: 1, after: 2 }];
      expect([groups, await rates()]).toMatchObject([[{ clusters: [named('b')], diff }], [2, 2]]);
      expect((await t.api('GET', `/v1/rollouts/${id}/change`)).clusters).toEqual([named('a'), named('b')]);
    });

    test('a write that changes what a rollout will bring shows that, and needs the approvals for it', async () => {
      await install([cluster('a'), cluster('b', auditRate(9)), profile('p', auditRate(1))]);
      await apply([cluster('a'), cluster('b', auditRate(9)), profile('p', auditRate(2), CANARY_FIRST)]);
      const { outstanding } = await t.api('PATCH', t.pathOf('b'), { operatorNetwork: null });
      expect(outstanding).toMatchObject([{ direction: 'forward', diff: [{ before: 1, after: 2 }] }]);
      await prove('a');
      expect(await rates()).toEqual([2, 2]);
    });

    test('a write after which a rollout cannot reach the cluster says so', async () => {
      const files = (rate) => [...both({ vars: { rate: '7' } }), profile('p', auditRate(rate), CANARY_FIRST)];
      await install(files(1));
      await apply(files('${vars.rate}'));
      expect(rulesOf((await t.api('PATCH', t.pathOf('b'), { vars: null })).warnings)).toContain('rollout-would-fail');
    });
  });

  test('a profile that is edited 103 times keeps the last 100 revisions, and loads those in use', async () => {
    await install([...both(), profile('p', auditRate(1))]);
    const put = (rate) => t.api('PUT', `/v1/profiles/${named('p')}`, profile('p', auditRate(rate), ONE_BY_ONE));
    await put(2);
    await t.api('PATCH', t.pathOf('a'), { paused: true });
    for (let rate = 3; rate <= 104; rate++) await put(rate);
    const rows = await t.sql(
      'select revision, in_use from profile_revisions where profile = $1 order by 1',
      named('p'),
    );
    const inUse = rows.filter((row) => row.in_use).map(({ revision }) => revision);
    expect([rows.length, inUse.slice(0, 2), inUse.length <= 4]).toEqual([102, [1, 2], true]);
    const before = await digests();
    await t.api('PATCH', t.pathOf('a'), { vars: { any: 'edit' } });
    expect([await digests(), (await t.api('GET', `${t.pathOf('a')}/effective`)).profiles]).toEqual([
      before,
      [{ name: named('p'), revision: 2 }],
    ]);
  });
});
