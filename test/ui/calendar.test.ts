import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { launchBrowser, openPage, reading, signIn } from './browser.ts';
import { azure, HEALTHY, MARKUP, report } from './seed.ts';

const BEGAN = Date.now();
const inHours = (hours) => new Date(BEGAN + hours * 3_600_000).toISOString();
const busy = (reason, message) => [...HEALTHY, { type: 'ClusterBusy', status: 'True', reason, message }];

describeWith(['chromium', 'postgres'], 'the calendar', () => {
  let postgres, hub, browser, page, complaints, texts, show, follow, leadsOn;
  // Tokyo is nine hours ahead all year.
  const [start, end] = [inHours(9 + 3).slice(11, 16), inHours(9 + 5).slice(11, 16)];
  const opening = inHours(3 + 48);

  async function put(name, vnetName, more = {}, reason = '') {
    const document = { ...azure({ vnetName }, { env: name.split('-')[0] }), ...more };
    await hub.api('PUT', `/v1/clusters/${name}?${new URLSearchParams({ reason })}`, document);
  }

  beforeAll(async () => {
    [postgres, browser] = await Promise.all([startPostgres(), launchBrowser()]);
    hub = await startHub({ DATABASE_URL: await postgres.createDatabase(), FLEETCONF_SILENT_AFTER_SECONDS: '3600' });
    ({ page, complaints } = await openPage(browser, hub.url));
    ({ texts, show, follow, leadsOn } = reading(page));
    await signIn(page, hub.token);
    const windowed = { maintenanceWindow: { start, end, timeZone: 'Asia/Tokyo' } };
    const shops = Array.from({ length: 14 }, (_, i) => `prod-${i + 10}`);
    for (const name of [...shops, 'dev-held', 'dev-rebooting', 'dev-upgrading', 'dev-gone']) {
      await put(name, 'old', shops.includes(name) ? windowed : {});
      await report(hub, name, 1);
    }
    const freezes = [{ from: inHours(1), to: inHours(40), reason: MARKUP }];
    await hub.api('PUT', '/v1/policies/sale', { selector: 'env=prod', freezes });
    await hub.api('PUT', '/v1/policies/dev', { selector: 'env=dev', maxDisrupted: 9 });
    for (const name of shops) await put(name, 'new', windowed, 'CHG-7 moves the vnet');
    await hub.api('PUT', '/v1/clusters/dev-held/hold', { reason: 'INC-9' });
    for (const name of ['dev-held', 'dev-rebooting']) await put(name, 'new', {}, MARKUP);
    await report(hub, 'dev-rebooting', 2, [{ type: 'Progressing', status: 'True' }]);
    await report(hub, 'dev-upgrading', 1, busy('Upgrading', 'The cluster is upgrading to 4.21.3.'));
    await report(hub, 'dev-gone', 1, busy('OtherRollout', MARKUP));
    await hub.api('DELETE', '/v1/clusters/dev-gone');
  });
  afterEach(() => expect(complaints.splice(0)).toEqual([]));
  afterAll(async () => {
    await Promise.all([browser?.close(), hub?.stop()]);
    await postgres?.stop();
  });

  async function filter(label, text) {
    await page.getByLabel(label).fill(text);
    await leadsOn(() => page.keyboard.press('Enter'));
  }

  test('says what reboots when, and leads to every cluster', async () => {
    await page.goto('/ui');
    await follow('Calendar');
    expect(await texts('#disrupted tbody tr')).toEqual([
      expect.stringMatching(/dev-rebooting revision 2 Nodes reboot <img src=x.* by admin/),
      expect.stringMatching(/dev-upgrading Upgrade .*4\.21\.3/),
    ]);
    expect(await texts('#dated tbody tr')).toEqual([
      expect.stringMatching(`${opening.slice(11, 16)} UTC .*14 clusters .*Nodes reboot CHG-7.*policy sale`),
    ]);
    expect(await texts('#undated tbody tr')).toEqual([expect.stringMatching(/dev-held.*INC-9/)]);
    const [freeze, window] = await texts('#timeline div.entry');
    expect([freeze, window]).toEqual([
      expect.stringContaining(MARKUP),
      expect.stringContaining(`Daily ${start}–${end} Asia/Tokyo Shut by a freeze`),
    ]);
    const day = page.locator(`.days li:has([datetime="${opening.slice(0, 10)}"]) a`);
    expect(await texts('.days a')).toEqual(['14']);
    await day.focus();
    await page.keyboard.press('Enter');
    expect(await texts(':target time strong')).toEqual([expect.stringContaining(opening.slice(11, 16))]);
    await follow('and 2 others');
    expect(await texts('#dated th a')).toHaveLength(14);
  });

  test('filters by selector, keeps that for the record, and shows nothing for a bad one', async () => {
    await page.goto('/ui/calendar');
    await filter('Label selector', 'env=prod');
    expect([await texts('#disrupted th'), await texts('#dated tbody tr')]).toEqual([[], [expect.any(String)]]);
    await follow('What was disrupted');
    expect(await texts('.empty')).toEqual(['No disruptions here']);
    await follow('The coming two weeks');
    await filter('Label selector', 'env in (');
    expect([(await texts('[role=alert]')).length, await texts('h2')]).toEqual([1, []]);
  });

  test('has the record, with no link to a deleted cluster and no end that was not reported', async () => {
    await report(hub, 'dev-rebooting', 2, HEALTHY, {
      nodes: { total: 6, updated: 6, degraded: 0, done: true, disrupted: 6 },
    });
    await page.goto('/ui/calendar/record');
    expect(await texts('tbody tr')).toEqual([
      expect.stringMatching(/dev-gone Not by fleetconf <img src=x.*No end reported/),
      expect.stringMatching(/dev-upgrading Upgrade.*No end reported/),
      expect.stringMatching(/dev-rebooting revision 2 Nodes reboot.*by admin.*6 nodes/),
    ]);
    expect(await texts('tbody a')).toEqual(['dev-upgrading', 'dev-rebooting', 'See the diff']);
    await follow('dev-upgrading');
    await follow('What was disrupted');
    expect(await texts('tbody th')).toEqual(['dev-upgrading']);
    await filter('Since', inHours(1).slice(0, 16));
    expect(await texts('tbody th')).toEqual([]);
    await filter('Since', 'soon');
    expect(await texts('[role=alert]')).toEqual([expect.stringContaining('Write a time')]);
  });

  test('names an author once, and leads to the diff of all that the cluster gets together', async () => {
    await hub.api('PUT', '/v1/policies/lab', { selector: 'env=lab', maxDisrupted: 9 });
    await put('lab-1', 'first');
    await report(hub, 'lab-1', 1);
    await hub.api('PUT', '/v1/clusters/lab-1/hold', { reason: 'Run `oc get mcp` first' });
    for (const vnet of ['second', 'third']) await put('lab-1', vnet);
    const leadsToDiff = async (path) => {
      expect((await show(path)).match(/by admin(?!:)/g)).toHaveLength(1);
      await follow('See the diff');
      expect((await texts('main')).join()).toMatch(/first.*third/);
    };
    await leadsToDiff('/ui/calendar?selector=env=lab');
    for (const path of ['/ui/calendar?selector=env=lab', '/ui/clusters/lab-1']) {
      expect(await show(path)).not.toContain('`');
      expect(await texts('.message code')).toContain('oc get mcp');
    }
    await hub.api('DELETE', '/v1/clusters/lab-1/hold');
    await expect.poll(async () => (await hub.api('GET', '/v1/clusters/lab-1/status')).servedRevision).toBe(3);
    await report(hub, 'lab-1', 3, [{ type: 'Progressing', status: 'True' }]);
    await leadsToDiff('/ui/calendar/record?cluster=lab-1');
  });

  test('says of a rollout that the token cannot read that it is one', async () => {
    for (const name of ['one-1', 'two-1']) {
      await put(name, 'old', { cloudConfig: undefined });
      await report(hub, name, 1);
    }
    const rollout = { waves: [{ selector: 'env=one' }, { maxConcurrent: 1 }] };
    const config = { cloudConfig: azure({ vnetName: 'new' }).cloudConfig };
    await hub.api('PUT', '/v1/profiles/vnet', { selector: 'env in (one,two)', config, rollout });
    const { token } = await hub.api('POST', '/v1/tokens', { name: 'two', role: 'viewer', selector: 'env=two' });
    const other = (await openPage(browser, hub.url)).page;
    await signIn(other, token);
    expect(await reading(other).show('/ui/calendar')).toMatch(/two-1.*A rollout that reaches beyond/s);
  });

  test('fits a phone', async () => {
    await page.setViewportSize({ width: 360, height: 800 });
    for (const path of ['/ui/calendar', '/ui/calendar?all=true', '/ui/calendar/record']) {
      expect(await show(path)).toContain('dev-upgrading');
      const overflows = `[document.documentElement, ...document.querySelectorAll('.scroll')].some((each) => each.scrollWidth > each.clientWidth)`;
      expect(await page.evaluate(overflows), path).toBe(false);
    }
    expect(await page.locator('tbody tr', { hasText: 'dev-rebooting' }).innerText()).toMatch(
      /Began\s+\w{3} \d.*Ended\s+\w{3} \d/s,
    );
  });
});
