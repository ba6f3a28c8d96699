import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { auditRate } from '../../support/documents.ts';
import { startHub } from '../../support/hub.ts';
import { query } from '../../support/postgres.ts';
import { openPage, reading, signIn } from '../browser.ts';
import { azure, HEALTHY, MARKUP, report, SECRETS, startRollout } from '../seed.ts';

export function onCall(shared) {
  describe('on call', () => {
    let hub, page, complaints, texts, show, follow, press, viewer;
    const tokenOf = async (role) => (await hub.api('POST', '/v1/tokens', { name: `a-${role}`, role })).token;
    beforeAll(async () => {
      const DATABASE_URL = await shared.postgres.createDatabase();
      hub = await startHub({ DATABASE_URL, FLEETCONF_SILENT_AFTER_SECONDS: '3600' });
      ({ page, complaints } = await openPage(shared.browser, hub.url));
      ({ texts, show, follow, press } = reading(page));
      await signIn(page, await tokenOf('editor'));
      viewer = (await openPage(shared.browser, hub.url)).page;
      await signIn(viewer, await tokenOf('viewer'));
    });
    afterEach(() => expect(complaints.splice(0)).toEqual([]));
    afterAll(() => hub?.stop());

    const put = (name, document) => hub.api('PUT', `/v1/clusters/${name}`, document);
    const rollout = (id) => hub.api('GET', `/v1/rollouts/${id}`);
    const lastEvent = async (name) => (await hub.api('GET', `/v1/audit?name=${name}&order=desc`)).items[0];
    /** As if that time had passed, so the times at which rollouts look at the cluster again move too. */
    const silence = (name, hours) =>
      query(
        hub.env.DATABASE_URL,
        `update clusters set last_seen = now() - interval '${hours} hours' where name = '${name}';
        update rollout_members set look_at = look_at - interval '${hours} hours' where cluster = '${name}';
        update wakeups set due_at = due_at - interval '${hours} hours'`,
      );
    async function confirm(label, reason = 'INC-7') {
      await page.getByLabel('Reason, for the audit').fill(reason);
      await press(label);
    }
    /** Gives the text of the confirmation. */
    async function act(label, reason?) {
      await follow(`${label}…`);
      const asked = await page.locator('main').innerText();
      await confirm(label, reason);
      return asked;
    }
    async function fleetOf(team, names) {
      for (const [name, env] of Object.entries(names)) {
        await put(name, {
          release: '4.20',
          labels: { team, env },
          operatorNetwork: { spec: { defaultNetwork: { type: 'OVNKubernetes' } } },
        });
        await report(hub, name, 1);
      }
    }

    test('pauses, resumes and rolls back a rollout, and records who and why', async () => {
      await fleetOf('steer', { 'steer-a': 'staging', 'steer-b': 'prod' });
      const id = await startRollout(hub, 'steered', 'team=steer');
      expect(await show(`/ui/rollouts/${id}`)).toMatch(
        /Pods restart.*Time left\s+Cannot tell.*The change.*rateLimit\s+added\s+\+\s+50/s,
      );
      expect(await act('Pause the rollout', MARKUP)).toMatch(/No further cluster gets the change.*0 of 2 passed/s);
      expect(await lastEvent(id)).toMatchObject({
        action: 'rollout.paused',
        actor: 'a-editor',
        detail: { reason: MARKUP },
      });
      expect(await act('Resume the rollout')).toMatch(/Changes\s+1 cluster.*Wave 2.*steer-b.*added\s+\+\s+50/s);
      expect((await rollout(id)).state).toBe('running');
      await report(hub, 'steer-a', 2);
      await expect.poll(() => show(`/ui/rollouts/${id}`)).toMatch(/Time left\s+About 1 min/);
      expect(await act('Roll back')).toMatch(/steer-a.*rateLimit/s);
      expect((await rollout(id)).state).toBe('rolling-back');
      expect(await show(`/ui/audit?name=${id}`)).toContain(MARKUP);
    });

    test('leaves no cluster pending in an ended rollout, and leads to the one that took over', async () => {
      await fleetOf('ends', { 'ends-a': 'staging', 'ends-b': 'prod' });
      const first = await startRollout(hub, 'ending', 'team=ends');
      const second = await startRollout(hub, 'ending', 'team=ends', 60);
      await page.goto(`/ui/rollouts/${first}`);
      expect((await texts('.member'))[1]).toBe('ends-b skipped: The rollout ended before its turn');
      expect((await hub.api('GET', `/v1/rollouts/${first}/clusters?state=pending`)).items).toEqual([]);
      await follow('A newer rollout');
      expect(page.url()).toContain(second);
      await act('Abort');
      expect(await rollout(second)).toMatchObject({
        state: 'aborted',
        waves: [{}, { counts: { pending: 0, skipped: 1 } }],
      });
      const { status } = await hub.api('DELETE', '/v1/profiles/ending');
      expect(await show(`/ui/rollouts/${status.rollout.id}`)).toMatch(/Deletion of ending.*Deletes the profile/s);
      await follow('Deletes the profile');
      expect(await texts('#history tbody th')).toEqual([3, 2, 1].map((n) => `Profile revision ${n}`));
      expect(await texts('#running tbody th')).toEqual(['Without the profile']);
    });

    test('shows a stuck rollout as stuck, with the cluster that a large wave waits for first', async () => {
      const names = Array.from({ length: 40 }, (_, i) => `wide-${i + 10}`);
      await Promise.all(names.map((name) => fleetOf('wide', { [name]: 'staging' })));
      const id = await startRollout(hub, 'wide', 'team=wide');
      await Promise.all(names.slice(0, -1).map((name) => report(hub, name, 2)));
      await expect.poll(async () => (await rollout(id)).waves[0].counts.passed).toBe(39);
      expect((await rollout(id)).stuck).toBe(false);
      await silence('wide-49', 2);
      await expect.poll(() => show('/ui/rollouts?profile=wide')).toMatch(/Stuck\s+Waits for wide-49/);
      await page.goto(`/ui/rollouts/${id}`);
      expect((await texts('.member'))[0]).toBe('wide-49 released: Its agent is silent');
    });

    test('approves a wave, and undoes the completed rollout', async () => {
      await fleetOf('gate', { 'gate-a': 'prod' });
      const profile = { selector: 'team=gate', config: { operatorNetwork: { spec: { logLevel: 'Debug' } } } };
      const waves = { waves: [{ approvals: 1 }], soakSeconds: 0 };
      const { id } = (
        await hub.api('PUT', '/v1/profiles/gated', { ...profile, rollout: waves }, { token: await tokenOf('admin') })
      ).status.rollout;
      await expect.poll(() => show(`/ui/rollouts/${id}`)).toContain('Wave 1 waits for approval');
      expect(await act('Approve the wave')).toMatch(/gate-a.*logLevel.*Debug/s);
      await expect.poll(async () => (await rollout(id)).waves[0].counts.released).toBe(1);
      await report(hub, 'gate-a', 2);
      await expect.poll(() => show(`/ui/rollouts/${id}`)).toContain('Completed');
      expect(await act('Roll back')).toMatch(/Changes\s+1 cluster.*gate-a.*logLevel.*Debug/s);
      expect(await texts('h1')).toEqual(['Rollback of gated']);
      expect(await texts('#actions a')).not.toContain('Roll back…');
    });

    test('shows all that a rollout brings, and rolls it back after an abort', async () => {
      await fleetOf('both', { 'both-a': 'staging', 'both-b': 'prod' });
      const first = await startRollout(hub, 'both-rate', 'team=both');
      await hub.api('POST', `/v1/rollouts/${first}/abort`);
      await page.goto(`/ui/rollouts/${first}`);
      expect(await texts('#actions a')).toEqual(['Roll back…']);

      const { selector, config, rollout: waves } = await hub.api('GET', '/v1/profiles/both-rate');
      const debug = { operatorNetwork: { spec: { logLevel: 'Debug' } } };
      const documents = [
        { kind: 'Profile', name: 'both-rate', selector, config, rollout: { ...waves, deadlineSeconds: 999 } },
        { kind: 'Profile', name: 'both-log', selector, config: debug },
      ];
      const plan = await hub.api('POST', '/v1/plans', { documents });
      const { id } = (await hub.api('POST', `/v1/plans/${plan.id}/apply`, {})).changes[0].rollout;
      await page.goto(`/ui/rollouts/${first}`);
      expect(await texts('#actions a')).toEqual([]);
      expect(await show('/ui/rollouts?profile=both-log')).toContain('both-rate, both-log');
      await page.goto(`/ui/rollouts/${id}`);
      expect(await texts('h1')).toEqual(['Rollout of both-rate, both-log']);
      // The profile's own diff has only the deadline, and both-b has yet to get the rate.
      const [change] = await texts('#change');
      expect(change).toMatch(/both-b.*rateLimit added \+ 50/);
      expect([change.includes('Debug'), change.includes('deadlineSeconds')]).toEqual([true, false]);

      await report(hub, 'both-a', 3, [{ type: 'Degraded', status: 'True' }]);
      await expect.poll(() => show(`/ui/rollouts/${id}`)).toContain('Skip the failed…');
      await follow('Skip the failed…');
      expect((await texts('#preview'))[0]).toMatch(/Changes 1 cluster.*both-b.*Debug/);
      await hub.api('POST', `/v1/rollouts/${id}/abort`);
      await page.goto(`/ui/rollouts/${id}`);
      expect(await act('Roll back')).toMatch(/both-a.*Debug/s);
      expect((await rollout(id)).state).toBe('rolling-back');
    });

    test("shows a plan's waits in words, and what it makes an earlier rollout bring", async () => {
      const own = (more) => ({ release: '4.20', labels: { team: 'later' }, ...more });
      await fleetOf('later', { 'later-a': 'staging' });
      await put('later-b', own(auditRate(2)));
      await startRollout(hub, 'later', 'team=later', 77);
      const freezes = [{ from: '2020-01-01T00:00:00Z', to: '2099-04-02T06:00:00Z', reason: 'Stocktaking' }];
      await hub.api('PUT', '/v1/policies/later', { selector: 'team=later', freezes });
      const documents = [{ kind: 'Cluster', name: 'later-b', ...own({}) }];
      const { id } = await hub.api('POST', '/v1/plans', { documents });
      expect(await show(`/ui/plans/${id}`)).toMatch(
        /Frozen\s+later-b.*2 Apr 2099.*Stocktaking.*rollout of later will then bring.*later-b.*77/s,
      );
      await hub.api('PUT', '/v1/clusters/later-b', own(auditRate(3)));
      const thaw = [{ kind: 'Policy', name: 'later', selector: 'team=later' }];
      await page.goto(`/ui/plans/${(await hub.api('POST', '/v1/plans', { documents: thaw })).id}`);
      expect((await texts('#groups'))[0]).toMatch(/later-b.*rateLimit.*3/);
      await hub.api('DELETE', '/v1/clusters/later-b');
    });

    test('reads, approves and applies a plan', async () => {
      await put('vault', azure({ vnetName: 'old-vnet' }, { env: 'guarded' }));
      const require = [{ name: 'owned', rule: "'owner' in cluster.labels" }];
      await hub.api('PUT', '/v1/policies/guard', { selector: 'env=guarded', approvals: 1, require });
      expect(await show('/ui/policies/guard')).toMatch(/1 approval.*Broken by\s+vault/s);
      const documents = [
        { kind: 'Cluster', name: 'vault', ...azure({ vnetName: 'new-vnet' }, { env: 'guarded', owner: 'me' }) },
      ];

      const other = await hub.api('POST', '/v1/plans', { documents }, { token: await tokenOf('planner') });
      await page.goto('/ui');
      await follow(/Awaits approval Plan by a-planner/);
      expect(await page.locator('main').innerText()).toMatch(/needs 1 more approval.*old-vnet.*new-vnet/s);
      expect(await act('Approve the plan')).toMatch(/Reboots the nodes of\s+1 cluster/);
      await act('Apply the plan', 'CHG-1');
      expect(await lastEvent(other.id)).toMatchObject({ action: 'plan.apply', detail: { reason: 'CHG-1' } });
      expect(await show('/ui/clusters/vault/rendered')).toContain('new-vnet');
    });

    test('holds, releases and rolls back a cluster, and says which revision is which', async () => {
      await put('tended', azure({ vnetName: 'first' }));
      await report(hub, 'tended', 1);
      await page.goto('/ui/clusters/tended');
      await act('Hold the cluster');
      expect((await texts('.advice'))[0]).toMatch(/^The cluster is held by a-editor .* INC-7 Next: /);
      await put('tended', azure({ vnetName: 'second' }));
      await page.goto('/ui/clusters/tended/rendered');
      expect(await texts('#standing')).toEqual([
        'This is revision 2. The cluster runs revision 1. The newest, revision 2, is held back.',
      ]);
      await page.goto('/ui?only=held');
      expect(await texts('tbody th > a')).toEqual(['tended']);
      await follow('tended');
      expect(await act('Release the hold')).toMatch(/Nodes reboot.*first.*second/s);

      await follow('Roll back…');
      await put('tended', azure({ vnetName: 'third' }));
      await confirm('Roll back');
      expect(await page.getByRole('alert').innerText()).toContain('It changed while you read this page');
      await confirm('Roll back');
      const { revision, cloudConfig } = await hub.api('GET', '/v1/clusters/tended');
      expect([revision, JSON.parse(cloudConfig.data.config).vnetName]).toEqual([4, 'first']);
      expect((await lastEvent('tended')).detail.reason).toBe('INC-7');
    });

    test("rolls back a cluster's own last change, past a profile's, and offers that once", async () => {
      for (const rate of [10, 20]) await put('own', { release: '4.20', labels: { team: 'own' }, ...auditRate(rate) });
      const config = { operatorNetwork: { spec: { logLevel: 'Debug' } } };
      await hub.api('PUT', '/v1/profiles/own', { selector: 'team=own', config });
      await page.goto('/ui/clusters/own');
      expect(await act('Roll back')).toContain('its own document of revision 1');
      expect(await hub.api('GET', '/v1/clusters/own')).toMatchObject({ revision: 4, ...auditRate(10) });
      expect(await texts('#actions a')).not.toContain('Roll back…');
    });

    test("confirms a migration's step", async () => {
      const sized = (mtu) => ({
        release: '4.20',
        procedures: ['mtu'],
        hosts: { mtu: mtu + 100 },
        operatorNetwork: { spec: { defaultNetwork: { type: 'OVNKubernetes', ovnKubernetesConfig: { mtu } } } },
      });
      const done = {
        agent: { version: '1', features: ['nodes'] },
        nodes: { total: 3, updated: 3, degraded: 0, done: true },
      };
      await put('jumbo', sized(1400));
      await report(hub, 'jumbo', 1, HEALTHY, done);
      await put('jumbo', sized(8900));
      await report(hub, 'jumbo', 2, HEALTHY, done);
      await expect.poll(() => show('/ui/clusters/jumbo')).toContain('Confirm the step…');
      expect(await act('Confirm the step')).toMatch(/step 2 of 3.*Nodes reboot.*8900/s);
      await expect.poll(async () => (await hub.api('GET', '/v1/clusters/jumbo')).status.procedure.step).toBe(3);
    });

    test('gives a viewer the command, and takes no form from a viewer, without a reason or from elsewhere', async () => {
      await put('guarded', { release: '4.20' });
      await viewer.goto('/ui/clusters/guarded');
      expect(await reading(viewer).texts('#commands li, #actions')).toEqual([
        'Hold the cluster It takes an editor. fleetconf hold guarded --reason TEXT',
      ]);

      const path = '/ui/clusters/guarded/do/hold';
      await page.goto(path);
      const hidden = (name) => page.locator(`main [name=${name}]`).inputValue();
      const form = { csrf: await hidden('csrf'), shown: await hidden('shown'), reason: 'x' };
      const post = async (from, fields, origin = hub.url) =>
        (
          await from.request.post(path, { form: { ...form, ...fields }, headers: { origin }, maxRedirects: 0 })
        ).status();
      expect([
        await post(viewer, {}),
        await post(page, { csrf: '' }),
        await post(page, {}, 'https://elsewhere.invalid'),
        await post(page, { reason: ' ' }),
      ]).toEqual([403, 403, 403, 400]);
      expect((await hub.api('GET', '/v1/clusters/guarded')).status.hold).toBeNull();
      expect(await post(page, {})).toBe(303);
    });

    test("leads with the fault, and keeps a silent cluster's last report", async () => {
      await put('sick', { release: '4.20' });
      const lastTransitionTime = new Date(Date.now() - 47.5 * 3_600_000).toISOString();
      const fault = {
        type: 'Degraded',
        status: 'True',
        reason: 'PoolDegraded',
        message: 'worker-3 is stuck',
        lastTransitionTime,
      };
      await report(hub, 'sick', 1, [HEALTHY[0], fault]);
      await page.goto('/ui/clusters/sick');
      expect((await texts('.advice'))[0]).toMatch(
        /^The cluster is degraded Began 1 d 23 h ago \(\w+ \d+ \w+ \d{4}, \d\d:\d\d UTC\) worker-3 is stuck Next: .* oc get machineconfigpools$/,
      );
      await page.goto('/ui?name=sick');
      await silence('sick', 3);
      await expect.poll(() => texts('tbody .badge')).toEqual(['Silent']);
      expect(await show('/ui/clusters/sick')).toMatch(
        /The agent is silent\s+Began 3 h ago.*Last report.*worker-3 is stuck/s,
      );
    });

    test('shows the wanted and the live text of a drifted file, and no credential', async () => {
      const [wanted, live] = [
        azure({ vnetName: 'ours', aadClientSecret: SECRETS[0] }),
        azure({ vnetName: 'theirs', aadClientSecret: SECRETS[1] }),
      ];
      await put('drifty', { ...wanted, waive: ['hazard-inline-secret'] });
      const object = {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        namespace: 'openshift-config',
        name: 'cloud-provider-config',
      };
      await report(hub, 'drifty', 1, [{ type: 'Drifted', status: 'True' }], {
        objects: [{ ...object, state: 'Differs', paths: ['data.config'] }],
        observed: { infrastructure: live.infrastructure, cloudConfig: live.cloudConfig },
      });
      await page.goto('/ui/clusters/drifty');
      expect(await texts('#drift :is(.removed, .added)')).toEqual([
        '3 - "vnetName": "ours",',
        '3 + "vnetName": "theirs",',
      ]);
      expect(await page.content()).not.toContain('s3cret');
      expect((await hub.api('GET', '/v1/clusters/drifty/status')).observed.cloudConfig.data.config).toContain(
        SECRETS[1],
      );
    });

    test('gives the end of a hold as a date, on a phone too', async () => {
      const freezes = [{ from: '2020-01-01T00:00:00Z', to: '2099-04-02T06:00:00Z', reason: 'Quarter end' }];
      await put('frozen', azure({ vnetName: 'a' }, { env: 'frozen' }));
      await hub.api('PUT', '/v1/policies/freeze', { selector: 'env=frozen', freezes });
      await put('frozen', azure({ vnetName: 'b' }, { env: 'frozen' }));
      await page.setViewportSize({ width: 360, height: 800 });
      for (const path of ['/ui?name=frozen', '/ui/clusters/frozen', '/ui/policies']) {
        expect(await show(path)).toContain('Thu 2 Apr 2099, 06:00 UTC');
        expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
      }
      await page.setViewportSize({ width: 1360, height: 900 });
    });

    test('lists as outdated exactly the agents that say so', async () => {
      const proxy = { spec: { httpProxy: 'http://proxy.example.com:3128' } };
      const documents = [{}, { proxy }, { proxy, mode: 'observe' }];
      const agents = [undefined, ...[[], ['write:*']].map((features) => ({ version: '1', features }))];
      for (const [d, document] of documents.entries()) {
        for (const [a, agent] of agents.entries()) {
          await put(`aged-${d}-${a}`, { release: '4.20' });
          await report(hub, `aged-${d}-${a}`, 1, HEALTHY, { agent });
          await put(`aged-${d}-${a}`, { release: '4.20', ...document });
        }
      }
      const { items } = await hub.api('GET', '/v1/clusters?prefix=aged');
      const outdated = items.filter(({ status }) => status.agentNeeds).map(({ name }) => name);
      await page.goto('/ui?name=aged&only=outdated');
      expect([outdated.length, await texts('tbody th > a')]).toEqual([4, outdated]);
      expect((await hub.api('GET', '/v1/fleet?prefix=aged&outdated=false')).counts.total).toBe(5);
    });
  });
}
