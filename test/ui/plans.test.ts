import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { auditRate } from '../support/documents.ts';
import { startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { launchBrowser, openPage, reading, signIn } from './browser.ts';
import { azure, MARKUP, report, startRollout } from './seed.ts';

describeWith(['chromium', 'postgres'], "a plan's pages", () => {
  let postgres, browser, hub, author, editor, admin;
  const people = [];

  async function person(name, role, selector?) {
    const { token } = await hub.api('POST', '/v1/tokens', { name, role, selector });
    const { page, complaints } = await openPage(browser, hub.url);
    await signIn(page, token);
    const reader = reading(page);
    people.push(complaints);
    return {
      ...reader,
      page,
      token,
      text: () => page.locator('main').innerText(),
      buttons: () => reader.texts('#actions a'),
      async confirm(label) {
        await page.getByLabel('Reason, for the audit').fill('CHG-1');
        await reader.press(label);
      },
    };
  }

  beforeAll(async () => {
    [postgres, browser] = await Promise.all([startPostgres(), launchBrowser()]);
    hub = await startHub({ DATABASE_URL: await postgres.createDatabase(), FLEETCONF_SILENT_AFTER_SECONDS: '3600' });
    author = await person('ann', 'editor');
    editor = await person('eve', 'editor');
    admin = await person('adam', 'admin');
  });
  afterEach(() => expect(people.flatMap((complaints) => complaints.splice(0))).toEqual([]));
  afterAll(async () => {
    await Promise.all([browser?.close(), hub?.stop()]);
    await postgres?.stop();
  });

  const cluster = (name, team, vnetName = 'old-vnet', more = {}) => ({
    kind: 'Cluster',
    name,
    ...azure({ vnetName }, { team }),
    ...more,
  });
  const guard = (team, approvals = 1) => ({
    kind: 'Policy',
    name: `${team}-guard`,
    selector: `team=${team}`,
    approvals,
  });
  async function plan(documents, more = {}, { token } = author) {
    const { id } = await hub.api('POST', '/v1/plans', { documents, ...more }, { token });
    return { id, path: `/ui/plans/${id}` };
  }
  async function install(documents, more = {}) {
    const { id } = await plan(documents, more, hub);
    await hub.api('POST', `/v1/plans/${id}/apply`, {}, { headers: { 'fleetconf-break-glass': 'Setup' } });
  }
  const eventsOf = async ({ id }, action) =>
    (await hub.api('GET', `/v1/audit?name=${id}`)).items.filter((event) => event.action === action);

  test('ask again before they prune a cluster that was held meanwhile', async () => {
    const owned = { owner: 'kept', prune: true };
    await install([cluster('kept-a', 'kept'), cluster('kept-b', 'kept')], owned);
    const { path } = await plan([cluster('kept-a', 'kept')], owned);
    await editor.page.goto(`${path}/do/apply`);
    await hub.api('PUT', '/v1/clusters/kept-b/hold', { reason: 'INC-4' });
    await editor.confirm('Apply the plan');
    expect(await editor.text()).toMatch(/nothing was done.*plan-deletes-held.*admin holds: INC-4/s);
  });

  test('offer an approval in place of the apply once a later policy asks for one', async () => {
    await install([cluster('later-a', 'later')]);
    const { path } = await plan([cluster('later-a', 'later', 'new-vnet')]);
    await hub.api('PUT', '/v1/policies/later-guard', { selector: 'team=later', approvals: 1 });
    await editor.page.goto(path);
    expect(await editor.buttons()).not.toContain('Apply the plan…');
    await editor.page.reload();
    expect(await editor.buttons()).toEqual(['Approve the plan…']);
  });

  test('name a pruned policy first, lead to all 53 documents, and leave the apply to an admin', async () => {
    const fleet = (vnet) => Array.from({ length: 53 }, (_, i) => cluster(`big-${10 + i}`, 'big', `${vnet}-${10 + i}`));
    const owned = { owner: 'big', prune: true };
    await install([...fleet('old'), cluster('big-gone', 'big'), guard('big')], owned);
    const { path } = await plan(fleet('new'), { ...owned, reason: MARKUP });
    expect(await editor.show('/ui/plans')).toContain('2 deletions');

    for (const each of [path, `${path}/do/approve`]) {
      expect(await editor.show(each)).not.toContain('new-62');
      expect((await editor.texts('main .card h2'))[0]).toBe('Deletes 2 resources');
      expect(await editor.texts('#deletions .entry')).toEqual(['Delete policy big-guard', 'Delete cluster big-gone']);
      await editor.follow('and 4 more documents');
      expect(await editor.text()).toMatch(/Delete policy big-guard.*approvals.*Update cluster big-62.*new-62/s);
    }
    await editor.confirm('Approve the plan');
    expect(await editor.buttons()).toEqual([]);
    expect(await editor.text()).toContain('deletes policy big-guard, so only an admin can apply it');
    expect(await editor.show(`${path}/do/apply`)).toContain('only an admin');
    expect(await editor.page.getByLabel('Reason, for the audit').count()).toBe(0);

    await admin.page.setViewportSize({ width: 360, height: 800 });
    expect(await admin.show(`${path}/do/apply`)).toMatch(/Delete\s+policy\s+big-guard/);
    expect(await admin.page.evaluate('document.documentElement.scrollWidth')).toBe(360);
    await admin.confirm('Apply the plan');
    expect(await admin.show('/ui/policies')).not.toContain('big-guard');
  });

  test('show the held change that clearing paused releases, and a freeze that has begun since', async () => {
    await install([cluster('still', 'still')]);
    await report(hub, 'still', 1);
    await install([cluster('still', 'still', 'held-vnet', { paused: true })]);
    const { path } = await plan([cluster('still', 'still', 'held-vnet')]);
    for (const each of [path, `${path}/do/apply`]) {
      const text = await editor.show(each);
      expect(text).toMatch(/Nodes reboot.*plan-clears-paused.*plan-releases-held.*old-vnet.*held-vnet/s);
      expect(text).not.toMatch(/No disruption|Frozen/);
    }

    const freezes = [{ from: '2020-01-01T00:00:00Z', to: '2099-04-02T06:00:00Z', reason: 'Stocktaking' }];
    await hub.api('PUT', '/v1/policies/still', { selector: 'team=still', freezes });
    await editor.confirm('Apply the plan');
    expect(await editor.page.getByRole('alert').innerText()).toContain('nothing was done');
    expect(await editor.text()).toMatch(/Frozen\s+still.*2 Apr 2099.*Stocktaking/s);
    await editor.confirm('Apply the plan');
    expect(await editor.text()).toMatch(/Applied.*Frozen\s+still/s);
  });

  test("show the rollout's move that clearing paused releases", async () => {
    const { cloudConfig, ...own } = cluster('idle', 'idle');
    const rollout = { waves: [{ maxConcurrent: 1 }], soakSeconds: 0 };
    const profile = (config) => ({ kind: 'Profile', name: 'idle', selector: 'team=idle', config, rollout });
    await install([own, { ...profile({ cloudConfig }), rollout: undefined }]);
    await install([{ ...own, paused: true }]);
    await install([profile({ cloudConfig: azure({ vnetName: 'new-vnet' }).cloudConfig })]);
    const text = await editor.show(`${(await plan([own])).path}/do/apply`);
    expect(text).toMatch(/Nodes reboot.*rollout of idle will then bring.*old-vnet.*new-vnet/s);
    expect(text).not.toContain('No disruption');
  });

  test('offer no approval to the author, nor a second one, and count a double click once', async () => {
    await install([cluster('twice', 'twice'), guard('twice', 2)]);
    const made = await plan([cluster('twice', 'twice', 'new-vnet')]);
    await editor.page.goto(`${made.path}/do/approve`);
    await editor.page.getByLabel('Reason, for the audit').fill('Read it');
    await editor.leadsOn(() => editor.page.getByRole('button', { name: 'Approve the plan' }).dblclick());
    await expect.poll(editor.text).toContain('needs 1 more approval');

    for (const [who, reason] of [
      [author, 'Someone else must approve'],
      [editor, 'You have approved'],
    ]) {
      for (const each of [made.path, `${made.path}/do/approve`]) {
        expect(await who.show(each)).toContain(reason);
        expect([await who.buttons(), await who.page.getByLabel('Reason, for the audit').count()]).toEqual([[], 0]);
      }
    }
    expect(await eventsOf(made, 'plan.approve')).toHaveLength(1);
  });

  test('apply once, whether the form is sent twice at once or again later', async () => {
    await install([cluster('once', 'once')]);
    const made = await plan([cluster('once', 'once', 'new-vnet')]);
    const { page } = editor;
    await Promise.all([editor, author].map((who) => who.page.goto(`${made.path}/do/apply`)));
    await page.getByLabel('Reason, for the audit').fill('CHG-2');
    // A browser drops the first reply of a double click, so the second sending is made beside the click.
    const form = await page.evaluate('Object.fromEntries(new FormData(document.querySelector("main form")))');
    const [other] = await Promise.all([
      page.request.post(page.url(), { form, headers: { origin: hub.url } }),
      editor.leadsOn(() => page.getByRole('button', { name: 'Apply the plan' }).dblclick()),
    ]);
    expect([other.status(), new URL(other.url()).pathname]).toEqual([200, made.path]);
    await expect.poll(editor.text).toMatch(/Applied by\s+eve/);
    await author.confirm('Apply the plan');
    expect(await author.text()).toMatch(/was done already.*Applied by\s+eve/s);
    expect(await eventsOf(made, 'plan.apply')).toHaveLength(1);
    expect((await hub.api('GET', '/v1/clusters/once/effective')).revision).toBe(2);
  });

  test('ask for the approval that a later policy wants', async () => {
    await install([cluster('late', 'late')]);
    const { path } = await plan([cluster('late', 'late', 'new-vnet')]);
    await install([guard('late')]);
    expect(await editor.show(`${path}/do/apply`)).toContain('waits for approval');
    await editor.show(path);
    await editor.follow('Approve the plan…');
    await editor.confirm('Approve the plan');
    expect(await editor.buttons()).toEqual(['Apply the plan…']);
  });

  test('say that a plan is stale, also in the list, and take no approval for it', async () => {
    await install([cluster('aged', 'aged'), guard('aged')]);
    const edited = await plan([cluster('aged', 'aged', 'new-vnet')], { reason: 'Overtaken' });
    const profile = { kind: 'Profile', name: 'aged', selector: 'team=aged', config: auditRate(9) };
    expect(await editor.show('/ui')).toContain('Overtaken');
    await editor.page.goto(`${edited.path}/do/approve`);
    await install([cluster('aged', 'aged', 'other-vnet')]);
    await editor.confirm('Approve the plan');
    expect(await editor.page.getByRole('alert').innerText()).toContain('is stale');
    expect(await eventsOf(edited, 'plan.approve')).toEqual([]);
    expect(await editor.show(edited.path)).toMatch(/The plan is stale.*Cluster aged/s);
    expect(await editor.buttons()).toEqual([]);

    // Only planning again finds a cluster that has come under the selector.
    const outgrown = await plan([profile], { reason: 'Outgrown' });
    await install([cluster('aged-too', 'aged')]);
    expect(await editor.show(`${outgrown.path}/do/approve`)).toMatch(/is stale.*Cluster aged-too/s);
    await editor.page.goto('/ui/plans');
    for (const { id } of [edited, outgrown])
      expect((await editor.texts(`#plan-${id}`))[0]).toMatch(/Cluster aged.*Stale/);
    expect(await editor.show('/ui')).not.toMatch(/Overtaken|Outgrown/);
  });

  test('link to no cluster that is missing, and to no rollout beyond the selector', async () => {
    const red = await person('rita', 'editor', 'team=red');
    const labelled = (name, labels, more = {}) => ({
      kind: 'Cluster',
      name,
      release: '4.20',
      labels: { wide: 'yes', ...labels },
      ...more,
    });
    await install([
      labelled('first', { env: 'staging' }),
      labelled('red-a', { team: 'red' }, auditRate(2)),
      labelled('red-b', { team: 'red' }),
    ]);
    await startRollout(hub, 'wide', 'wide=yes', 77);
    const profile = { kind: 'Profile', name: 'red', selector: 'team=red', config: { waive: ['pool-paused'] } };
    const { path } = await plan([labelled('red-a', { team: 'red' }), cluster('red-new', 'red'), profile], {}, red);
    const brokenLinks = async () => {
      const links = await red.page.locator('main a').evaluateAll((all) => all.map(({ href }) => href));
      const replies = await Promise.all([...new Set(links)].map((href) => red.page.request.get(href)));
      return replies.filter((reply) => reply.status() === 404).map((reply) => reply.url());
    };
    for (const each of [path, `${path}/do/apply`]) {
      expect(await red.show(each)).toMatch(/red-new.*rollout of wide will then bring/s);
      expect(await brokenLinks()).toEqual([]);
    }
    await red.confirm('Apply the plan');
    await hub.api('DELETE', '/v1/clusters/red-b');
    expect(await red.show(path)).toContain('red-b');
    expect(await red.page.getByRole('link', { name: 'red-a' }).count()).toBeGreaterThan(0);
    expect(await brokenLinks()).toEqual([]);
  });
});
