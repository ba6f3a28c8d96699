import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { auditRate, network } from '../support/documents.ts';
import { startHub } from '../support/hub.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { launchBrowser, openPage, reading, signIn } from './browser.ts';
import { azure, report, SECRETS } from './seed.ts';

describeWith(['chromium', 'postgres'], 'lists that are whole', () => {
  let postgres, hub, browser, page, complaints, texts, show, follow, press, leadsOn;
  beforeAll(async () => {
    [postgres, browser] = await Promise.all([startPostgres(), launchBrowser()]);
    hub = await startHub({ DATABASE_URL: await postgres.createDatabase(), FLEETCONF_SILENT_AFTER_SECONDS: '3600' });
    ({ page, complaints } = await openPage(browser, hub.url));
    ({ texts, show, follow, press, leadsOn } = reading(page));
    await signIn(page, hub.token);
  });
  afterEach(() => expect(complaints.splice(0)).toEqual([]));
  afterAll(async () => {
    await Promise.all([browser?.close(), hub?.stop()]);
    await postgres?.stop();
  });

  const put = (name, document) => hub.api('PUT', `/v1/clusters/${name}`, document);
  const tokenOf = async (request) => (await hub.api('POST', '/v1/tokens', request)).token;
  const parameters = () => Object.fromEntries(new URL(page.url()).searchParams);
  const numbered = (prefix, length) => Array.from({ length }, (_, i) => `${prefix}-${String(i).padStart(3, '0')}`);
  async function refusal(path) {
    expect([path, (await page.goto(path)).status()]).toEqual([path, 400]);
    return page.locator('main').innerText();
  }

  describe('the upgrade check', () => {
    const blocked = numbered('up-z', 14);
    beforeAll(async () => {
      const labels = { set: 'up' };
      const sdn = { spec: { ...network().spec, networkType: 'OpenShiftSDN' } };
      await Promise.all([
        ...numbered('up-a', 105).map((name) => put(name, { labels, release: '4.20' })),
        ...numbered('up-b', 15).map((name) => put(name, { labels })),
        put('up-c', { labels, release: '4.22' }),
        ...blocked.map((name) => put(name, { labels: { ...labels, old: 'yes' }, release: '4.16', network: sdn })),
      ]);
    });

    test('counts the whole fleet, and puts blockers first although their names come last', async () => {
      await page.goto('/ui/upgrade?to=4.21&selector=set%3Dup');
      expect(await texts('.notice.bad')).toEqual([
        'Of 135 clusters: 14 would be refused, 15 would change or be warned, and 105 would stay the same. That leaves 1 already on this release or a later one.',
      ]);
      expect(await texts('h2')).toEqual(['14 clusters would be refused', '15 clusters would be warned']);
      await page.getByText('and 2 others').click();
      await follow(blocked.at(-1));
      expect((await texts('section.card'))[0]).toMatch(/^Only the cluster up-z-013 .*Would be refused.*sdn-removed/);
      await follow('All clusters');
      expect(parameters()).toEqual({ to: '4.21', selector: 'set=up' });
    });

    test("counts only a token's own clusters, in the API too", async () => {
      const token = await tokenOf({ name: 'old', role: 'viewer', selector: 'old=yes' });
      expect(await hub.api('GET', '/v1/upgrade-check/summary?to=4.21', undefined, { token })).toMatchObject({
        counts: { total: 14, blocked: 14, affected: 0, unaffected: 0, upgraded: 0 },
        groups: [{ errors: ['sdn-removed'], clusters: blocked }],
      });
    });

    test.each(['4.99', '5.1', '4.2', 'soon'])('refuses the release %s in the form', async (to) => {
      await refusal(`/ui/upgrade?to=${to}`);
      expect(await texts('.notice')).toEqual([expect.stringContaining('Give a release that this hub knows: 4.16,')]);
    });
  });

  describe('the audit', () => {
    test('filters by time, and trims what is typed', async () => {
      for (const release of ['4.19', '4.20', '4.21']) await put('timed', { release });
      await query(
        hub.env.DATABASE_URL,
        `update audit set at = '2026-03-01T09:00:00Z'::timestamptz + revision * interval '1 day' where name = 'timed'`,
      );
      await page.goto('/ui/audit');
      const typed = { name: ' timed ', actor: ' admin ', since: ' 2026-03-03 09:00 ', until: '2026-03-04 ' };
      for (const [name, text] of Object.entries(typed)) await page.locator(`#${name}`).fill(text);
      await press('Filter');
      expect(await texts('tbody tr')).toEqual([expect.stringContaining('cluster revision 2')]);
      await page.goto('/ui/audit?name=timed&until=2026-03-03T10:00:00%2B01:00&all=true');
      expect(await texts('tbody tr')).toEqual([expect.stringContaining('cluster revision 1')]);
    });

    test('leads to all that an event changed, without credentials, also once the cluster is gone', async () => {
      await put('brief', azure({ vnetName: 'before' }));
      await put('brief', {
        ...azure({ vnetName: 'after', aadClientSecret: SECRETS[0] }),
        waive: ['hazard-inline-secret'],
      });
      await hub.api('DELETE', '/v1/clusters/brief');
      await page.goto('/ui/clusters/brief');
      await leadsOn(() => page.getByRole('row', { name: 'cluster.update' }).getByText('What changed').click());
      expect(await page.locator('main').innerText()).toMatch(/"before".*"after"/s);
      expect(await page.content()).not.toContain(SECRETS[0]);
    });

    test('refuses what it would otherwise ignore', async () => {
      expect(await refusal('/ui/audit?sinse=2026-01-01')).toMatch(/no parameter "sinse".*nearest known one is "since"/);
      expect(await refusal('/ui/audit?name=a&name=b')).toContain('given twice');
      expect(await refusal('/ui/audit?since=2026-02-30')).toContain('Write a time like');
      expect(await refusal('/ui/audit?since=2026-02-02&until=2026-02-01')).toContain('must be earlier');
      expect(await refusal('/ui/audit?actor=a%00b')).not.toContain('No events');
      expect((await hub.request('GET', '/v1/audit?sinse=2026-01-01')).status).toBe(400);
    });

    test("counts waves as the rollout's page does", async () => {
      await put('waved', { release: '4.20', labels: { set: 'waved' } });
      await report(hub, 'waved', 1);
      const profile = { selector: 'set=waved', config: auditRate(7), rollout: { waves: [{ approvals: 1 }] } };
      const { id } = (await hub.api('PUT', '/v1/profiles/waved', profile)).status.rollout;
      await expect.poll(() => show(`/ui/rollouts/${id}`)).toContain('Wave 1 waits for approval');
      expect(await show(`/ui/audit?name=${id}`)).toMatch(/rollout\.awaits-approval.*wave: 1/s);
    });

    test("shows a plan's author and reason beside the applier's", async () => {
      const token = await tokenOf({ name: 'ci', role: 'planner' });
      const documents = [{ kind: 'Cluster', name: 'planned', release: '4.20' }];
      const { id } = await hub.api('POST', '/v1/plans', { documents, reason: 'A new shop' }, { token });
      await hub.api('POST', `/v1/plans/${id}/apply?reason=CHG-9`, {});
      for (const name of [id, 'planned']) {
        await page.goto(`/ui/audit?name=${name}`);
        expect((await texts('tbody tr'))[0]).toMatch(/ admin .*CHG-9 Planned by ci: A new shop/);
      }
    });
  });

  describe('the fleet', () => {
    const filter = { selector: 'set=kept', platform: 'Azure' };
    const filtered = `/ui?${new URLSearchParams(filter)}`;
    beforeAll(async () => {
      const labels = { set: 'kept', a: '1', b: '2', c: '3', y: '4', z: '5' };
      for (const vnetName of ['one', 'two']) await put('kept', azure({ vnetName }, labels));
    });

    test.each([['Diff from 1'], ['Revision 1']])('keeps its filter through the link %s', async (link) => {
      await page.goto(filtered);
      for (const name of [/^kept$/, 'Revisions', link]) await follow(name);
      if (link.startsWith('Diff')) await press('Compare');
      await leadsOn(() => page.locator('.parent').click());
      expect(parameters()).toEqual(filter);
    });

    test('keeps its filter through an action', async () => {
      await page.goto(filtered);
      for (const name of [/^kept$/, 'Revisions', 'Roll back to it…']) await follow(name);
      await page.getByLabel('Reason, for the audit').fill('INC-3');
      await press(/^Roll/);
      expect((await hub.api('GET', '/v1/clusters/kept')).revision).toBe(3);
      await leadsOn(() => page.locator('.parent').click());
      expect(parameters()).toEqual(filter);
    });

    test("narrows its filter by a label, in the list and on a cluster's page", async () => {
      await page.goto(filtered);
      for (const name of ['a=1', 'a=1', /^kept$/, 'z=5']) await follow(name);
      expect(parameters()).toEqual({ ...filter, selector: 'set=kept,a=1,z=5' });
    });

    test('leads to the labels and the waiting plans that it leaves out', async () => {
      await hub.api('PUT', '/v1/policies/guard', { selector: 'set=guarded', approvals: 1 });
      for (const name of numbered('guarded', 6)) {
        await hub.api('POST', '/v1/plans', { documents: [{ kind: 'Cluster', name, labels: { set: 'guarded' } }] });
      }
      await page.goto(filtered);
      await follow('and 2 more labels');
      expect(await texts('tbody .chip')).toHaveLength(6);
      await page.goto(filtered);
      await follow('and 2 other waiting plans');
      expect(await texts('[id^=plan-]')).toHaveLength(6);
      expect(parameters()).toMatchObject(filter);
    });

    test('counts nothing for a selector that it cannot read', async () => {
      await refusal('/ui?selector=set%3D%3D%3Dkept');
      expect(await texts('.title, .tile, .breakdowns, tbody')).toEqual(['Fleet']);
    });
  });

  describe('the addresses', () => {
    beforeAll(async () => {
      await hub.api('PUT', '/v1/pools/pods', { domain: 'corp', cidr: '10.128.0.0/12', reserved: ['10.132.0.0/20'] });
      const allocations = { pods: { pool: 'pods', prefixLength: 16, growTo: 14 } };
      await put('growing', { release: '4.20', addressing: { domain: 'corp' }, allocations });
    });

    test("tell a block's room to grow from the block", async () => {
      await page.goto('/ui/addresses?address=10.130.0.9');
      expect(await texts('tbody tr')).toEqual([
        '10.128.0.0/14 growing Room to grow Not in use, but kept free for 10.128.0.0/16 of pool pods corp 262,144',
      ]);
      await page.goto('/ui/addresses?address=10.128.0.9');
      expect(await texts('tbody tr')).toEqual([
        '10.128.0.0/16 growing Allocation from pool pods May grow to 10.128.0.0/14 corp 65,536',
      ]);
      const drawn = (lane) => page.locator(`svg[aria-label^="${lane} in"] title`).allTextContents();
      await page.goto('/ui/addresses/corp');
      expect(await drawn('Allocations')).toEqual(['10.128.0.0/16: growing']);
      expect(await drawn('Room to grow')).toEqual(['10.128.0.0/14: growing']);
      await page.goto('/ui/addresses/corp?range=10.130.0.0/16');
      expect([await drawn('Allocations'), await drawn('Room to grow')]).toEqual([[], ['10.128.0.0/14: growing']]);
    });

    test('give the next free block of any size, which an allocation then gets', async () => {
      const ask = async (size) => {
        await page.goto('/ui/addresses');
        await page.getByLabel('Next free block of size').fill(size);
        await press('Find');
        return (await texts('.notice'))[0];
      };
      for (const [purpose, prefixLength, cidr] of [
        ['a', 20, '10.132.16.0/20'],
        ['b', 20, '10.132.32.0/20'],
        ['c', 14, '10.136.0.0/14'],
      ]) {
        expect(await ask(` /${prefixLength}`)).toContain(` is ${cidr}.`);
        expect((await hub.api('GET', `/v1/pools/pods?prefixLength=${prefixLength}`)).status.nextFree).toBe(cidr);
        const request = { cluster: 'later', purpose, prefixLength };
        expect((await hub.api('POST', '/v1/pools/pods/allocations', request)).cidr).toBe(cidr);
      }
      await hub.api('DELETE', '/v1/pools/pods/allocations/later/a');
      expect(await ask('20')).toContain(' is 10.132.16.0/20.');
      expect(await ask('13')).toBe('Pool pods has no free /13.');
      expect(await ask('8')).toContain('Ask for 12 to 32');
      expect(await ask('large')).toContain('as a prefix length');
    });
  });
});
