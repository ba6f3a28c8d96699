import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { auditRate } from '../support/documents.ts';
import { startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { launchBrowser, openPage, reading, signIn } from './browser.ts';
import { azure, HEALTHY, report, startRollout } from './seed.ts';

describeWith(['chromium', 'postgres'], 'acting on the page', () => {
  let postgres, browser, hub, ann, bob;

  async function person(name, role = 'editor') {
    const { token } = await hub.api('POST', '/v1/tokens', { name, role });
    const { page, complaints } = await openPage(browser, hub.url);
    await signIn(page, token);
    const read = reading(page);
    const reason = () => page.getByLabel('Reason, for the audit');
    return {
      ...read,
      page,
      token,
      complaints,
      text: () => page.locator('main').innerText(),
      async open(path, label) {
        await page.goto(path);
        await read.follow(`${label}…`);
        await reason().fill(`${name}'s reason`);
        return page.locator('main').innerText();
      },
      /** A browser drops the first reply of a double click, so both requests are sent by hand. Gives where they lead. */
      async sendTwice() {
        const [action, form] = await page.evaluate(
          "[document.querySelector('main form').action, Object.fromEntries(new FormData(document.querySelector('main form')))]",
        );
        const send = async () =>
          (await page.request.post(action, { form, headers: { origin: hub.url }, maxRedirects: 0 })).headers().location;
        const [first, second] = await Promise.all([send(), send()]);
        const [result, other] = [first, second].sort();
        expect(other.replace(/[?&]already=true/, '')).toBe(result);
        return { result, again: send };
      },
    };
  }

  beforeAll(async () => {
    [postgres, browser] = await Promise.all([startPostgres(), launchBrowser()]);
    hub = await startHub({ DATABASE_URL: await postgres.createDatabase(), FLEETCONF_SILENT_AFTER_SECONDS: '3600' });
    [ann, bob] = await Promise.all([person('ann'), person('bob')]);
  });
  afterEach(() => expect([ann, bob].flatMap(({ complaints }) => complaints.splice(0))).toEqual([]));
  afterAll(async () => {
    await Promise.all([browser?.close(), hub?.stop()]);
    await postgres?.stop();
  });

  const put = (name, document) => hub.api('PUT', `/v1/clusters/${name}`, document);
  const cluster = (name) => hub.api('GET', `/v1/clusters/${name}`);
  const rollout = (id) => hub.api('GET', `/v1/rollouts/${id}`);
  const actorsOf = async (name, action) =>
    (await hub.api('GET', `/v1/audit?name=${name}`)).items
      .filter((each) => each.action === action)
      .map(({ actor }) => actor);
  const ovn = (ovnKubernetesConfig) => ({ operatorNetwork: { spec: { defaultNetwork: { ovnKubernetesConfig } } } });
  async function fleetOf(team, envs = ['staging', 'prod']) {
    for (const [i, env] of envs.entries()) {
      const operatorNetwork = { spec: { defaultNetwork: { type: 'OVNKubernetes' } } };
      await put(`${team}-${i}`, { release: '4.20', labels: { team, env }, operatorNetwork });
      await report(hub, `${team}-${i}`, 1);
    }
  }
  async function edited(name, labels = {}) {
    for (const rate of [10, 20]) await put(name, { release: '4.20', labels, ...auditRate(rate) });
    return `/ui/clusters/${name}`;
  }
  async function completed(team) {
    await fleetOf(team, ['staging']);
    const id = await startRollout(hub, team, `team=${team}`);
    await report(hub, `${team}-0`, 2);
    await expect.poll(async () => (await rollout(id)).state).toBe('completed');
    return id;
  }

  test('rolls a cluster back once, for a double click, for two people and after going back', async () => {
    const path = await edited('twice');
    await Promise.all([ann.open(`${path}?list=only%3Dheld`, 'Roll back'), bob.open(path, 'Roll back')]);
    expect((await ann.sendTwice()).result).toBe(`${path}?list=only%3Dheld`);
    await ann.leadsOn(() => ann.page.getByRole('button', { name: 'Roll back' }).dblclick());
    expect(await ann.texts('#already, [role=alert], #do-roll-back')).toEqual([]);
    expect(await ann.texts('h1')).toEqual(['twice']);

    await bob.press('Roll back');
    expect(await bob.texts('h1, #already')).toEqual(['twice', expect.stringContaining('was done already')]);
    await ann.page.goBack();
    await ann.page.reload();
    expect(await ann.texts('#already, main form')).toEqual([expect.stringContaining('rolled back to revision 1')]);
    expect(await cluster('twice')).toMatchObject({ revision: 3, ...auditRate(10) });
  });

  test('holds once, and does not hold again for an old form after a release', async () => {
    const path = await edited('braked');
    await Promise.all([ann.open(path, 'Hold the cluster'), bob.open(path, 'Hold the cluster')]);
    // Nothing that is written meanwhile keeps a brake off.
    await put('braked', { release: '4.20', ...auditRate(30) });
    const { result, again } = await ann.sendTwice();
    expect(result).toBe(path);
    await bob.press('Hold the cluster');
    expect(await bob.text()).toMatch(/held by ann.*was done already/s);

    await bob.open(path, 'Release the hold');
    expect((await bob.sendTwice()).result).toBe(path);
    expect(await again()).toBe(`${path}?already=true`);
    expect((await cluster('braked')).status.hold).toBeNull();
    expect([await actorsOf('braked', 'cluster.hold'), await actorsOf('braked', 'cluster.unhold')]).toEqual([
      ['ann'],
      ['bob'],
    ]);
  });

  test('pauses, resumes and rolls back a rollout once for a double click', async () => {
    await fleetOf('clicks');
    const id = await startRollout(hub, 'clicks', 'team=clicks');
    const events = { 'Pause the rollout': 'paused', 'Resume the rollout': 'running', 'Roll back': 'rolling-back' };
    for (const [label, state] of Object.entries(events)) {
      await ann.open(`/ui/rollouts/${id}`, label);
      expect((await ann.sendTwice()).result).toBe(`/ui/rollouts/${id}`);
      expect(await actorsOf(id, `rollout.${state}`)).toEqual(['ann']);
    }
  });

  test('leads everyone who rolls a completed rollout back to the one undo', async () => {
    const path = `/ui/rollouts/${await completed('undone')}`;
    await Promise.all([ann.open(path, 'Roll back'), bob.open(path, 'Roll back')]);
    const { result } = await ann.sendTwice();
    const { items } = await hub.api('GET', '/v1/rollouts?profile=undone');
    expect([items.length, result]).toEqual([2, `/ui/rollouts/${items[0].id}`]);
    await bob.press('Roll back');
    expect(bob.page.url()).toBe(`${hub.url}${result}?already=true`);
    await bob.page.goto(path);
    expect(await bob.texts('#actions a')).toEqual([]);
  });

  test('shows all that an approved wave gets after an edit of the profile, and asks again after an edit of a cluster', async () => {
    await fleetOf('edit');
    const waves = { waves: [{ selector: 'env=staging' }, { selector: 'env=prod', approvals: 1 }], soakSeconds: 0 };
    const profile = {
      selector: 'team=edit',
      config: ovn({ gatewayConfig: { routingViaHost: true }, policyAuditConfig: { rateLimit: 5 } }),
    };
    const write = (rollout) => hub.api('PUT', '/v1/profiles/edit', { ...profile, rollout }, { token: bob.token });
    await write(waves);
    const { id } = (await write({ ...waves, deadlineSeconds: 999 })).status.rollout;
    await report(hub, 'edit-0', (await cluster('edit-0')).revision);
    await expect.poll(async () => (await rollout(id)).awaitsApproval).toBe(1);
    const shown = await ann.open(`/ui/rollouts/${id}`, 'Approve the wave');
    expect(shown).toMatch(/edit-1.*routingViaHost.*rateLimit/s);
    expect(shown).not.toContain('deadline');

    await hub.api('PATCH', '/v1/clusters/edit-1', auditRate(7));
    await ann.press('Approve the wave');
    expect(await ann.text()).toMatch(/nothing was done.*routingViaHost/s);
    expect(await ann.text()).not.toContain('rateLimit');
    expect(await actorsOf(id, 'rollout.approve')).toEqual([]);
    await ann.press('Approve the wave');
    expect(await actorsOf(id, 'rollout.approve')).toEqual(['ann']);
  });

  test('says that the undo of a completed rollout waits for the approval of its wave', async () => {
    await fleetOf('asks', ['prod']);
    const profile = {
      selector: 'team=asks',
      config: auditRate(3),
      rollout: { waves: [{ approvals: 1 }], soakSeconds: 0 },
    };
    const { status, waiting } = await hub.api('PUT', '/v1/profiles/asks', profile, { token: bob.token });
    expect(waiting).toEqual([{ held: 'wave', message: 'It waits for the approval of wave 1', clusters: ['asks-0'] }]);
    await hub.api('POST', `/v1/rollouts/${status.rollout.id}/approve`, undefined, { token: ann.token });
    await report(hub, 'asks-0', 2);
    await expect.poll(async () => (await rollout(status.rollout.id)).state).toBe('completed');
    expect(await ann.open(`/ui/rollouts/${status.rollout.id}`, 'Roll back')).toMatch(
      /asks-0\s+It waits for the approval of wave 1/,
    );
  });

  test('does not abort or pause a rollback that began after the form was opened', async () => {
    await fleetOf('race');
    const id = await startRollout(hub, 'race', 'team=race');
    await ann.open(`/ui/rollouts/${id}`, 'Abort');
    await bob.open(`/ui/rollouts/${id}`, 'Pause the rollout');
    await hub.api('POST', `/v1/rollouts/${id}/abort?rollback=true`);
    await Promise.all([ann.press('Abort'), bob.press('Pause the rollout')]);
    expect(await ann.text()).toMatch(/nothing was done.*The rollback ends half-way/s);
    expect(await bob.text()).toMatch(/nothing was done.*No further cluster is taken back/s);
    expect((await rollout(id)).state).toBe('rolling-back');
  });

  test('does not lift a newer pause with an old form, and says who paused and why', async () => {
    await fleetOf('again');
    const path = `/rollouts/${await startRollout(hub, 'again', 'team=again')}`;
    await hub.api('POST', `/v1${path}/pause`);
    await ann.open(`/ui${path}`, 'Resume the rollout');
    for (const command of ['resume', 'pause?reason=INC-9']) await hub.api('POST', `/v1${path}/${command}`);
    await ann.press('Resume the rollout');
    expect(await ann.text()).toMatch(/nothing was done.*Paused by admin: INC-9/s);
    expect((await hub.api('GET', `/v1${path}`)).state).toBe('paused');
  });

  test('asks the approver of a wave again after a cluster has failed, and names it', async () => {
    await fleetOf('fails', ['staging', 'staging', 'prod']);
    const waves = [{ selector: 'env=staging' }, { approvals: 1 }];
    const profile = {
      selector: 'team=fails',
      config: auditRate(3),
      rollout: { waves, soakSeconds: 0, maxFailures: 1 },
    };
    const { id } = (await hub.api('PUT', '/v1/profiles/fails', profile, { token: bob.token })).status.rollout;
    for (const name of ['fails-0', 'fails-1']) await report(hub, name, 2);
    await expect.poll(async () => (await rollout(id)).awaitsApproval).toBe(1);
    await ann.open(`/ui/rollouts/${id}`, 'Approve the wave');
    await report(hub, 'fails-1', 2, [{ type: 'Degraded', status: 'True' }]);
    await expect.poll(async () => (await rollout(id)).waves[0].counts.failed).toBe(1);
    await ann.press('Approve the wave');
    expect(await ann.text()).toMatch(/nothing was done.*rollout-has-failures\s+fails-1/s);
    expect(await actorsOf(id, 'rollout.approve')).toEqual([]);
  });

  test('shows the waiting changes that a rollback takes along, and is bound to them', async () => {
    const at = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
    const maintenanceWindow = { start: at(6), end: at(7), timeZone: 'UTC' };
    const level = (logLevel) => ({ operatorNetwork: { spec: { logLevel } } });
    const vnet = (vnetName) => ({ cloudConfig: azure({ vnetName }).cloudConfig });
    await put('along', { ...azure({}, { team: 'along' }), cloudConfig: undefined, maintenanceWindow });
    const profile = (name) => hub.api('PUT', '/v1/profiles/along', { selector: 'team=along', config: vnet(name) });
    await profile('old');
    await hub.api('PATCH', '/v1/clusters/along', { maintenanceWindow: null });
    await report(hub, 'along', (await cluster('along')).revision);
    await hub.api('PATCH', '/v1/clusters/along', { maintenanceWindow });
    const { id } = (await profile('new')).status.rollout;
    await hub.api('PATCH', '/v1/clusters/along', level('Debug'));
    expect(await ann.open(`/ui/rollouts/${id}`, 'Roll back')).toMatch(/logLevel.*Debug.*plan-releases-held/s);
    await hub.api('PATCH', '/v1/clusters/along', level('TraceAll'));
    await ann.press('Roll back');
    expect(await ann.text()).toMatch(/nothing was done.*TraceAll/s);
  });

  test("shows that a cluster's rollback drops an edit that waits for its wave", async () => {
    await fleetOf('drops');
    const { labels, release, operatorNetwork } = await cluster('drops-1');
    const documents = [
      {
        kind: 'Profile',
        name: 'drops',
        selector: 'team=drops',
        config: auditRate(3),
        rollout: { waves: [{ selector: 'env=staging' }] },
      },
      {
        kind: 'Cluster',
        name: 'drops-1',
        labels,
        release,
        operatorNetwork: { spec: { ...operatorNetwork.spec, logLevel: 'Debug' } },
      },
    ];
    await hub.api('POST', `/v1/plans/${(await hub.api('POST', '/v1/plans', { documents })).id}/apply`, {});
    expect(await ann.open('/ui/clusters/drops-1', 'Roll back')).toMatch(
      /waits for its wave.*logLevel\s+removed\s+-\s+Debug/s,
    );
  });

  test('pauses a rollout that moved on, but shows its rollback again', async () => {
    await fleetOf('moves');
    const id = await startRollout(hub, 'moves', 'team=moves');
    await ann.open(`/ui/rollouts/${id}`, 'Pause the rollout');
    expect(await bob.open(`/ui/rollouts/${id}`, 'Roll back')).not.toContain('moves-1');
    await report(hub, 'moves-0', 2);
    await expect.poll(async () => (await cluster('moves-1')).revision).toBe(2);
    await bob.press('Roll back');
    expect(await bob.text()).toMatch(/nothing was done.*moves-1/s);
    await ann.press('Pause the rollout');
    expect((await rollout(id)).state).toBe('paused');
  });

  test('names the clusters that it skips, and leads to all of a long list', async () => {
    await fleetOf('many', ['staging', ...Array(14).fill('prod')]);
    const id = await startRollout(hub, 'many', 'team=many');
    await report(hub, 'many-0', 2, [{ type: 'Degraded', status: 'True' }]);
    await expect.poll(async () => (await rollout(id)).state).toBe('paused');
    expect(await ann.open(`/ui/rollouts/${id}`, 'Skip the failed')).toMatch(/rollout-skips-failed\s+many-0/);
    expect(await ann.texts('#preview .chips a')).toHaveLength(13);
    await ann.follow('and 2 others');
    expect(await ann.texts('#preview .chips a')).toHaveLength(14);
    await ann.page.getByLabel('Reason, for the audit').fill('Known');
    await ann.sendTwice();
    expect(await actorsOf(id, 'rollout.accept-failures')).toEqual(['ann']);
  });

  test("shows of a cluster's rollback only what will happen under its profile, and that it waits", async () => {
    const path = await edited('layered', { team: 'layered' });
    await hub.api('PUT', '/v1/profiles/layered', {
      selector: 'team=layered',
      config: { operatorNetwork: { spec: { logLevel: 'Debug' } } },
    });
    await hub.api('PUT', '/v1/clusters/layered/hold', { reason: 'INC-9' });
    const shown = await ann.open(path, 'Roll back');
    expect(shown).toMatch(/On hold\s+layered\s+It is held by admin: INC-9.*rateLimit\s+-\s+20\s+\+\s+10/s);
    expect(shown).not.toMatch(/logLevel|removed/);
  });

  test('shows no credential or variable in the dry run of an editor', async () => {
    await hub.api('PUT', '/v1/profiles/vars', {
      selector: 'team=vars',
      config: { proxy: { spec: { httpProxy: 'http://proxy.example.com:3128', noProxy: '${vars.direct}' } } },
    });
    for (const n of [1, 2])
      await put('secretive', {
        ...azure({ aadClientSecret: `s3cret-${n}` }, { team: 'vars' }),
        vars: { direct: `hidden-${n}.example.com` },
        waive: ['hazard-inline-secret'],
      });
    expect(await ann.open('/ui/clusters/secretive', 'Roll back')).toContain('noProxy');
    expect(await ann.page.content()).not.toMatch(/s3cret|hidden-\d/);
  });

  test('shows the reboot of a migration that goes on when its paused rollout is resumed or aborted', async () => {
    const done = {
      agent: { version: '1', features: ['nodes'] },
      nodes: { total: 3, updated: 3, degraded: 0, done: true },
    };
    const operatorNetwork = { spec: { defaultNetwork: { type: 'OVNKubernetes' } } };
    await put('wide', {
      release: '4.20',
      labels: { team: 'wide' },
      procedures: ['mtu'],
      hosts: { mtu: 9000 },
      operatorNetwork,
    });
    const sized = (mtu) => ({ selector: 'team=wide', config: ovn({ mtu }) });
    await hub.api('PUT', '/v1/profiles/wide', sized(1400));
    await report(hub, 'wide', 2, HEALTHY, done);
    const { id } = (await hub.api('PUT', '/v1/profiles/wide', { ...sized(8900), rollout: { waves: [{}] } })).status
      .rollout;
    await hub.api('POST', `/v1/rollouts/${id}/pause`);
    await report(hub, 'wide', 3, HEALTHY, done);
    await expect.poll(async () => (await cluster('wide')).status.held).toBe('wave');
    for (const label of ['Resume the rollout', 'Abort'])
      expect(await ann.open(`/ui/rollouts/${id}`, label)).toMatch(/Reboots the nodes of\s+1 cluster.*wide.*8900/s);
  });

  test('offers no approval to the author or for a second time, and says why', async () => {
    await fleetOf('gate', ['prod']);
    const profile = { selector: 'team=gate', config: auditRate(3), rollout: { waves: [{ approvals: 2 }] } };
    const { id } = (await hub.api('PUT', '/v1/profiles/gate', profile, { token: ann.token })).status.rollout;
    await expect.poll(async () => (await rollout(id)).awaitsApproval).toBe(0);
    await ann.page.goto(`/ui/rollouts/${id}`);
    expect(await ann.texts('#do-approve, #commands li')).toEqual([
      expect.stringContaining('Someone else must approve'),
    ]);
    await ann.page.goto(`/ui/rollouts/${id}/do/approve`);
    expect(await ann.texts('[role=alert], main form')).toEqual([expect.stringContaining('Someone else must approve')]);

    expect(await bob.open(`/ui/rollouts/${id}`, 'Approve the wave')).toContain('waits for the approval of wave 1');
    expect((await bob.sendTwice()).result).toBe(`/ui/rollouts/${id}`);
    await bob.page.goto(`/ui/rollouts/${id}`);
    expect(await bob.texts('#do-approve, #commands li')).toEqual([
      expect.stringContaining('You have approved wave 1 already'),
    ]);
    expect(await actorsOf(id, 'rollout.approve')).toEqual(['bob']);
  });

  test('offers no rollback that needs an approval, of a cluster or of a completed rollout', async () => {
    const id = await completed('guard');
    const atOnce = await hub.api('PUT', '/v1/profiles/guard-all', {
      selector: 'team=guard',
      config: { operatorNetwork: { spec: { logLevel: 'Debug' } } },
    });
    const paths = [
      await edited('guarded', { team: 'guard' }),
      `/ui/rollouts/${id}`,
      `/ui/rollouts/${atOnce.status.rollout.id}`,
    ];
    await hub.api('PUT', '/v1/policies/guard', { selector: 'team=guard', approvals: 1 });
    const refusal = [expect.stringContaining('Policy guard asks for an approval')];
    for (const path of paths) {
      await ann.page.goto(path);
      expect(await ann.texts('#do-roll-back, #commands li')).toEqual(refusal);
      await ann.page.goto(`${path}/do/roll-back`);
      expect(await ann.texts('[role=alert], main form')).toEqual(refusal);
    }
  });

  test('says that nothing was done when the session ended, and leads back', async () => {
    const path = await edited('late');
    const carl = await person('carl');
    const endings = [
      () => carl.page.context().clearCookies(),
      () => carl.page.request.post('/ui/sign-out', { headers: { origin: hub.url } }),
    ];
    for (const end of endings) {
      await carl.open(path, 'Roll back');
      await end();
      await carl.press('Roll back');
      expect(await carl.text()).toContain('Nothing was done');
      await carl.page.getByLabel('Token').fill(carl.token);
      await carl.press('Sign in');
      expect(carl.page.url()).toBe(`${hub.url}${path}/do/roll-back?revision=1`);
    }
    // Signing in again in another tab also ends the session that the form is of.
    await carl.page.getByLabel('Reason, for the audit').fill('INC-3');
    await carl.page.request.post('/ui/sign-in', { form: { token: carl.token }, headers: { origin: hub.url } });
    await carl.press('Roll back');
    expect([await carl.text(), (await cluster('late')).revision]).toEqual([
      expect.stringContaining('nothing was done'),
      2,
    ]);
    await carl.press('Roll back');
    expect((await cluster('late')).revision).toBe(3);
  });
});
