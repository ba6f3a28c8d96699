import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { auditRate } from '../support/documents.ts';
import { startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { launchBrowser, openPage, reading, signIn } from './browser.ts';
import { azure, report } from './seed.ts';

const BROKEN = [{ type: 'Degraded', status: 'True', reason: 'Broken', message: 'The operator gave up' }];
const ovn = (ovnKubernetesConfig) => ({ operatorNetwork: { spec: { defaultNetwork: { ovnKubernetesConfig } } } });
const VIA_HOST = { gatewayConfig: { routingViaHost: true } };

describeWith(['chromium', 'postgres'], 'the pages of rollouts and profiles', () => {
  let postgres, hub, browser, page, complaints, texts, show, follow;
  beforeAll(async () => {
    [postgres, browser] = await Promise.all([startPostgres(), launchBrowser()]);
    hub = await startHub({ DATABASE_URL: await postgres.createDatabase(), FLEETCONF_SILENT_AFTER_SECONDS: '3600' });
    ({ page, complaints } = await openPage(browser, hub.url));
    ({ texts, show, follow } = reading(page));
    await signIn(page, hub.token);
  });
  afterEach(() => expect(complaints.splice(0)).toEqual([]));
  afterAll(async () => {
    await Promise.all([browser?.close(), hub?.stop()]);
    await postgres?.stop();
  });

  const put = (name, labels, config = {}) =>
    hub.api('PUT', `/v1/clusters/${name}`, {
      release: '4.20',
      labels,
      operatorNetwork: { spec: { defaultNetwork: { type: 'OVNKubernetes', ovnKubernetesConfig: config } } },
    });
  const statusOf = async (name) => (await hub.api('GET', `/v1/clusters/${name}`)).status;
  const rollout = (id) => hub.api('GET', `/v1/rollouts/${id}`);
  const command = (id, verb) => hub.api('POST', `/v1/rollouts/${id}/${verb}`);
  const reaches = (id, expected) => expect.poll(() => rollout(id)).toMatchObject(expected);
  const served = (name, revision) => expect.poll(async () => (await statusOf(name)).servedRevision).toBe(revision);
  async function applies(name, revision, conditions?) {
    await served(name, revision);
    await report(hub, name, revision, conditions);
  }
  /** Clusters `TEAM-a` and so on, the first `staging` of them in the first wave. */
  async function fleet(team, suffixes, staging = 1) {
    for (const [i, suffix] of [...suffixes].entries()) {
      await put(`${team}-${suffix}`, { team, env: i < staging ? 'staging' : 'prod' });
      await report(hub, `${team}-${suffix}`, 1);
    }
  }
  /** The profile has its team's name. `policy` null is for no waves. Gives the rollout's id. */
  async function start(team, config, policy = {}, more = {}) {
    const rollout = policy ? { waves: [{ selector: 'env=staging' }], soakSeconds: 0, ...policy } : undefined;
    const spec = { selector: `team=${team}`, config, rollout, ...more };
    return (await hub.api('PUT', `/v1/profiles/${team}`, spec)).status.rollout.id;
  }
  async function textOf(path, selector) {
    await page.goto(path);
    return (await texts(selector)).join(' | ');
  }
  const changeOf = (id) => textOf(`/ui/rollouts/${id}`, '#change');

  describe('a rollback', () => {
    test('keeps its direction when it is paused or aborted, and counts only the clusters that reported', async () => {
      await fleet('back', 'abc', 2);
      const id = await start('back', auditRate(50), { waves: [{ selector: 'env=staging' }, { approvals: 1 }] });
      for (const name of ['back-a', 'back-b']) await applies(name, 2);
      await reaches(id, { awaitsApproval: 1, direction: 'forward' });
      await command(id, 'abort?rollback=true');
      await served('back-b', 3);
      expect(await textOf(`/ui/rollouts/${id}`, '#policy')).toContain('0 of 2 gone back');

      await applies('back-a', 3);
      await expect.poll(async () => (await rollout(id)).waves[0].rollback).toEqual({ clusters: 2, reported: 1 });
      expect(await command(id, 'pause')).toMatchObject({ state: 'paused', direction: 'back' });
      expect(await show(`/ui/rollouts/${id}`)).toMatch(
        /Rollback of back\s+Rollback paused.*1 of 2 clusters reported going back.*A resume continues the rollback/s,
      );
      expect(await changeOf(id)).toMatch(/^The change to take back As it went out/);
      expect(await textOf('/ui/rollouts', `#rollout-${id}`)).toMatch(/Takes back.*Rollback paused.*1 of 2 gone back/);
      expect(await textOf('/ui', `#rollout-${id}`)).toMatch(/^Rollback paused Rollback of back 1 of 2 gone back/);
      expect(await textOf('/ui/profiles', '#profile-back')).toContain('Rollback paused');

      await command(id, 'abort');
      expect(await show(`/ui/rollouts/${id}`)).toMatch(/Rollback aborted.*ended unfinished.*1 of 2 gone back/s);
      await command(id, 'abort?rollback=true');
      await applies('back-b', 3);
      await reaches(id, { state: 'rolled-back' });
      expect(await show(`/ui/rollouts/${id}`)).toMatch(/Rolled back.*2 of 2 gone back/s);
    });

    test.each([
      ['waved', {}],
      ['waveless', null],
    ])('of a completed, %s rollout reads as one, and the completed one says so', async (team, policy) => {
      await fleet(team, 'ab');
      const id = await start(team, auditRate(50), policy);
      for (const suffix of 'ab') await applies(`${team}-${suffix}`, 2);
      await reaches(id, { state: 'completed' });
      const undo = (await command(id, 'abort?rollback=true')).id;
      await served(`${team}-a`, 3);
      expect(await show(`/ui/rollouts/${undo}`)).toMatch(
        /Rollback of.*0 of 2 gone back.*What takes its clusters back/s,
      );
      await applies(`${team}-a`, 3);
      await expect.poll(() => textOf('/ui/rollouts', `#rollout-${undo}`)).toMatch(/Goes back.*1 of 2 gone back/);
      expect(await show(`/ui/rollouts/${id}`)).toMatch(/A rollback has followed.*What it gave its clusters/s);
    });
  });

  test("a profile's page counts what its clusters reported apart from what they are served or wait for", async () => {
    const running = () => textOf('/ui/profiles/runs', '#running tbody tr, #running .entry');
    await fleet('runs', 'abc', 2);
    await start('runs', auditRate(10), null);
    await applies('runs-a', 2);
    expect(await running()).toBe('Profile revision 1 1 2 – | Without the profile 2 – –');
    for (const name of ['runs-b', 'runs-c']) await applies(name, 2);

    const id = await start('runs', auditRate(20));
    await applies('runs-a', 3);
    await served('runs-b', 3);
    expect(await running()).toBe('Profile revision 2 1 1 1 | Profile revision 1 2 – –');
    // An edit that the cluster has yet to apply leaves it on the profile's revision that it has.
    await put('runs-a', { team: 'runs', env: 'staging', rack: '7' });
    await put('runs-d', { team: 'runs', env: 'staging' });
    expect(await running()).toMatch(/^Profile revision 2 1 2 1 \| Profile revision 1 2 – – \| Not known for 1 cluster/);
    expect((await hub.api('GET', '/v1/profiles/runs')).status.clusters).toMatchObject({
      revisions: [{ revision: 2, running: 1, served: 2, waiting: 1 }, { running: 2 }],
      unknown: 1,
    });

    await hub.api('PUT', '/v1/clusters/runs-b/hold', { reason: 'By hand' });
    await reaches(id, { stuck: true });
    expect(await textOf('/ui/profiles', '#profile-runs .badge')).toBe('Stuck');
    expect(await textOf('/ui/profiles/runs', '.facts .badge')).toBe('Stuck');
  });

  test.each([
    ['open', { waves: [{ selector: 'env=staging' }, { approvals: 1 }] }],
    ['done', {}],
    ['direct', null],
  ])("a new profile's page still counts the clusters that have gone back from it: %s", async (team, policy) => {
    await fleet(team, 'abc', 2);
    const id = await start(team, auditRate(50), policy);
    for (const suffix of team === 'open' ? 'ab' : 'abc') await applies(`${team}-${suffix}`, 2);
    await reaches(id, team === 'open' ? { awaitsApproval: 1 } : { state: 'completed' });
    await command(id, 'abort?rollback=true');
    await applies(`${team}-a`, 3);
    const without = await textOf(`/ui/profiles/${team}`, '#running-0');
    expect(without).toContain(`Without the profile ${team === 'open' ? 2 : 1} `);
    await follow('Each cluster of its last rollout');
    expect(await texts('#list tbody th')).toEqual(expect.arrayContaining([`${team}-a`, `${team}-b`]));
  });

  test('freezes of several policies, and a window that opens in them, give the real end', async () => {
    const freeze = (name, from, to) =>
      hub.api('PUT', `/v1/policies/${name}`, { selector: 'team=cold', freezes: [{ from, to, reason: `For ${name}` }] });
    const document = { ...azure({}, { team: 'cold' }), cloudConfig: undefined };
    const maintenanceWindow = { start: '02:00', end: '04:00', timeZone: 'UTC' };
    await hub.api('PUT', '/v1/clusters/cold-a', { ...document, maintenanceWindow });
    await report(hub, 'cold-a', 1);
    await freeze('audit', '2020-01-01T00:00:00Z', '2099-04-02T06:00:00Z');
    await freeze('peak', '2099-04-02T06:00:00Z', '2099-05-01T06:00:00Z');
    const id = await start('cold', { cloudConfig: azure({}).cloudConfig });
    await expect
      .poll(() => statusOf('cold-a'))
      .toMatchObject({ held: 'freeze', heldUntil: '2099-05-02T02:00:00.000Z' });
    const realEnd = /frozen until Fri 1 May 2099, 06:00.*For audit.*For peak.*window, until Sat 2 May 2099, 02:00/s;
    for (const path of [`/ui/rollouts/${id}`, '/ui/clusters/cold-a']) expect(await show(path)).toMatch(realEnd);

    await hub.api('DELETE', '/v1/policies/peak');
    await expect.poll(() => statusOf('cold-a')).toMatchObject({ heldUntil: '2099-04-03T02:00:00.000Z' });
  });

  test('the clusters that a message only counts are one link away', async () => {
    await fleet('rest', 'abcd', 3);
    const id = await start('rest', auditRate(50));
    await served('rest-c', 2);
    await page.goto(`/ui/rollouts/${id}`);
    await follow('and 2 more');
    expect(await texts('#list tbody th')).toEqual(['rest-a', 'rest-b', 'rest-c']);

    await applies('rest-c', 2);
    await command(id, 'pause');
    for (const name of ['rest-a', 'rest-b']) await applies(name, 2, BROKEN);
    await command(id, 'resume');
    await reaches(id, { state: 'paused', stuck: true });
    await command(id, 'abort?rollback=true');
    for (const suffix of 'abc') await applies(`rest-${suffix}`, 3);
    await reaches(id, { state: 'rolled-back' });
    await page.goto('/ui/rollouts?profile=rest');
    await follow('2 clusters failed');
    expect(await texts('#list tbody tr')).toEqual(
      ['a', 'b'].map((suffix) => expect.stringMatching(`^rest-${suffix} Gone back .*degraded`)),
    );
  });

  test('no link leads nowhere, for a token with a selector or after a deletion', async () => {
    const { token } = await hub.api('POST', '/v1/tokens', { name: 'scoped', role: 'viewer', selector: 'team=scope' });
    const limited = (await openPage(browser, hub.url)).page;
    await signIn(limited, token);
    async function deadLinks(reader, ...paths) {
      const dead = [];
      for (const path of paths) {
        expect([path, (await reader.goto(path)).status()]).toEqual([path, 200]);
        const links = await reader.locator('main a[href]').evaluateAll((all) => all.map((a) => a.href));
        for (const link of new Set(links)) if ((await reader.request.get(link)).status() === 404) dead.push(link);
      }
      return dead;
    }
    await fleet('scope', 'abc', 2);
    const id = await start('scope', auditRate(50));
    await served('scope-b', 2);
    await put('scope-b', { team: 'elsewhere' });
    await hub.api('DELETE', '/v1/clusters/scope-c');
    const pages = ['/ui/rollouts', `/ui/rollouts/${id}`, `/ui/rollouts/${id}?list=all`, '/ui/profiles'];
    expect(await deadLinks(limited, ...pages, '/ui/profiles/scope')).toEqual([]);

    await start('scope', auditRate(60), {}, { selector: 'team in (scope,elsewhere)' });
    expect(await deadLinks(limited, ...pages)).toEqual([]);
    expect(await reading(limited).show(pages[1])).toContain("beyond this token's selector, took over");

    // The profile is the token's again, and the rollout that narrows it is not.
    const narrowing = await start('scope', auditRate(60), null);
    expect(await deadLinks(limited, ...pages, '/ui/profiles/scope')).toEqual([]);
    const deletion = (await hub.api('DELETE', '/v1/profiles/scope')).status.rollout.id;
    expect(await deadLinks(limited, ...pages, `/ui/rollouts/${deletion}`, '/ui/profiles/scope')).toEqual([]);
    expect(await deadLinks(page, pages[1], `/ui/rollouts/${narrowing}`, '/ui/profiles/scope')).toEqual([]);
  });

  describe('"The change" has all that the clusters get', () => {
    test('after an edit of the profile that changes only a deadline', async () => {
      const waves = [{ selector: 'env=staging' }, { approvals: 1 }];
      await fleet('late', 'ab');
      await start('late', ovn(VIA_HOST), { waves });
      await applies('late-a', 2);
      const id = await start('late', ovn(VIA_HOST), { waves, deadlineSeconds: 60 });
      expect(await changeOf(id)).toMatch(/On 2 clusters late-a late-b .*routingViaHost/);

      const next = await start('late', auditRate(50), { waves });
      expect(await changeOf(next)).toMatch(/On 1 cluster late-a .*rateLimit.*routingViaHost/);
    });

    test('after a replan', async () => {
      const mask = { selector: 'team=again', priority: 1, config: auditRate(5) };
      await fleet('again', 'ab');
      await hub.api('PUT', '/v1/profiles/mask', { ...mask, rollout: { soakSeconds: 0 } });
      for (const name of ['again-a', 'again-b']) await applies(name, 2);
      await expect.poll(async () => (await hub.api('GET', '/v1/profiles/mask')).status.stableRevision).toBe(1);
      await hub.api('PUT', '/v1/clusters/again-b/hold', { reason: 'It must be planned with the mask on' });
      const unmasking = (await hub.api('DELETE', '/v1/profiles/mask')).status.rollout.id;
      await served('again-a', 3);
      const id = await start('again', ovn({ ...VIA_HOST, policyAuditConfig: { rateLimit: 77 } }));
      await served('again-a', 4);
      await command(id, 'pause');
      await applies('again-a', 4);
      await hub.api('DELETE', '/v1/clusters/again-b/hold');
      await applies('again-b', 3);
      await reaches(unmasking, { state: 'completed' });
      await command(id, 'resume');
      await expect.poll(() => statusOf('again-b')).toMatchObject({ held: 'unreviewed' });
      const groupOfB = async () =>
        (await changeOf(id)).split(/On \d+ clusters?/).find((text) => text.includes('again-b'));
      expect(await groupOfB()).not.toContain('rateLimit');

      const plan = await hub.api('POST', '/v1/plans', { documents: [], replan: id });
      await hub.api('POST', `/v1/plans/${plan.id}/apply`);
      expect(await groupOfB()).toMatch(/routingViaHost.*rateLimit|rateLimit.*routingViaHost/);
    });

    test('after edits of its clusters', async () => {
      const own = { gatewayConfig: { routingViaHost: false } };
      const prod = { team: 'edit', env: 'prod' };
      await fleet('edit', 'ac');
      await put('edit-b', prod, own);
      const id = await start('edit', ovn({ ...VIA_HOST, policyAuditConfig: { rateLimit: 50 } }));
      const groups = async () => {
        const { groups } = await hub.api('GET', `/v1/rollouts/${id}/change`);
        const fields = (diff) =>
          JSON.stringify(diff)
            .match(/rateLimit|routingViaHost/g)
            .sort();
        return Object.fromEntries(groups.flatMap(({ clusters, diff }) => clusters.map((name) => [name, fields(diff)])));
      };
      const both = ['rateLimit', 'routingViaHost'];
      expect(await groups()).toEqual({ 'edit-a': both, 'edit-b': ['rateLimit'], 'edit-c': both });

      await put('edit-b', prod);
      await put('edit-c', prod, own);
      await put('edit-d', prod);
      const edited = { 'edit-a': both, 'edit-b': both, 'edit-c': ['rateLimit'], 'edit-d': both };
      expect(await groups()).toEqual(edited);
      expect(await changeOf(id)).toMatch(/On 3 clusters edit-a edit-b edit-d .*routingViaHost/);
      for (const [name, revision] of Object.entries({ a: 2, b: 3, c: 3, d: 2 }))
        await applies(`edit-${name}`, revision);
      await reaches(id, { state: 'completed' });
      expect(await groups()).toEqual(edited);
    });
  });
});
