// Follows the links of every page, so a new page is covered as soon as another leads to it.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { auditRate } from '../support/documents.ts';
import { startHub } from '../support/hub.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { launchBrowser, openPage, reading, signIn } from './browser.ts';
import { azure, report, seedFleet } from './seed.ts';

const LONG_URL = `https://tickets.example.com/browse/${'NETWORK0123456789'.repeat(8)}`;
const LONG_NAME = 'x'.repeat(63);
/** Filters and zooms combine without end, so only this many links with the same path and parameters are followed. */
const MOST_ALIKE = 3;

/** Gives one link of each form that works, and each link that does not with a page that has it. */
async function crawl(page) {
  const [alike, working, broken] = [new Map(), new Map(), []];
  const queue = new Map([['/ui', 'the start']]);
  for (const [link, source] of queue) {
    const { status, links } = await page.evaluate(async (path) => {
      const reply = await fetch(path);
      const document = new DOMParser().parseFromString(await reply.text(), 'text/html');
      return { status: reply.status, links: [...document.querySelectorAll('a')].map((a) => a.getAttribute('href')) };
    }, link);
    if (status === 404 || status === 400 || status >= 500) broken.push(`${status} ${link} on ${source}`);
    for (const href of links.filter((each) => each?.startsWith('/ui'))) {
      const url = new URL(href, page.url());
      url.searchParams.delete('list');
      const found = url.pathname + url.search;
      const keys = [...url.searchParams.keys()];
      const form = `${url.pathname}?${url.pathname === '/ui' ? keys.length : keys.sort()}`;
      if (queue.has(found) || alike.get(form) === MOST_ALIKE) continue;
      alike.set(form, (alike.get(form) ?? 0) + 1);
      queue.set(found, link);
      if (!working.has(form)) working.set(form, found);
    }
  }
  return { links: [...working.values()], broken };
}

describeWith(['chromium', 'postgres'], 'the links between pages', () => {
  let postgres, hub, browser;
  const tokenOf = async (request) => (await hub.api('POST', '/v1/tokens', request)).token;
  async function visit(token) {
    const { page } = await openPage(browser, hub.url);
    await signIn(page, token);
    return page;
  }

  beforeAll(async () => {
    [postgres, browser] = await Promise.all([startPostgres(), launchBrowser()]);
    hub = await startHub({ DATABASE_URL: await postgres.createDatabase(), FLEETCONF_SILENT_AFTER_SECONDS: '3600' });
    await seedFleet(hub);
    const author = { token: await tokenOf({ name: LONG_NAME, role: 'admin' }) };
    const write = (method, path, body) =>
      hub.api(method, `${path}?reason=${encodeURIComponent(LONG_URL)}`, body, author);
    const plan = (documents) => hub.api('POST', '/v1/plans', { documents, reason: LONG_URL }, author);
    const cluster = (name, vnetName, labels) => ({ kind: 'Cluster', name, ...azure({ vnetName }, labels) });

    await write('PUT', '/v1/profiles/everywhere', { selector: '', config: auditRate(5), priority: -1 });
    const made = await plan([
      cluster(LONG_NAME, LONG_URL, { team: 'red', [LONG_NAME]: LONG_NAME }),
      ...['doomed', 'moved', 'guarded'].map((name) => cluster(name, 'first', { team: 'red', name })),
    ]);
    await write('POST', `/v1/plans/${made.id}/apply`, {});
    await report(hub, LONG_NAME, 1, [{ type: 'Degraded', status: 'True', reason: LONG_NAME, message: LONG_URL }]);
    await hub.api('PUT', `/v1/clusters/${LONG_NAME}/hold`, { reason: LONG_URL }, author);
    await write('PATCH', '/v1/clusters/moved', { labels: { team: 'blue' } });

    const freezes = [{ from: '2020-01-01T00:00:00Z', to: '2099-01-01T00:00:00Z', reason: LONG_URL }];
    const require = [{ name: 'owned', rule: "'owner' in cluster.labels", message: LONG_URL }];
    await write('PUT', '/v1/policies/guard', { selector: 'name=guarded', approvals: 1, freezes, require });
    await plan([cluster('guarded', LONG_URL, { team: 'red', name: 'guarded', owner: 'me' })]);
    await plan([cluster('doomed', 'second', { team: 'red' }), cluster('unborn', 'first', { team: 'red' })]);
    await write('DELETE', '/v1/clusters/doomed');
    await write('DELETE', '/v1/clusters/beta');
  });
  afterAll(async () => {
    await Promise.all([browser?.close(), hub?.stop()]);
    await postgres?.stop();
  });

  test('all work after a deletion, and no long word widens a page on a phone', async () => {
    const page = await visit(hub.token);
    const { links, broken } = await crawl(page);
    expect(links).toContain('/ui/clusters/doomed');
    expect.soft(broken).toEqual([]);
    await page.setViewportSize({ width: 360, height: 800 });
    const wide = [];
    for (const link of links) {
      await page.goto(link);
      if ((await page.evaluate('document.documentElement.scrollWidth')) > 360) wide.push(link);
    }
    expect(wide).toEqual([]);
  }, 300_000);

  test('all work for a token with a selector', async () => {
    const { links, broken } = await crawl(
      await visit(await tokenOf({ name: 'red', role: 'editor', selector: 'team=red' })),
    );
    expect(links).toEqual(expect.arrayContaining(['/ui/clusters/doomed', '/ui/clusters/moved']));
    expect(broken).toEqual([]);
  }, 300_000);

  test('say what became of a cluster, only to those who could see it', async () => {
    const [red, green] = await Promise.all(
      ['red', 'green'].map(async (name) => visit(await tokenOf({ name, role: 'viewer', selector: `team=${name}` }))),
    );
    const { show } = reading(red);
    expect(await show('/ui/clusters/doomed/revisions')).toMatch(
      /was deleted by x+,.*cluster\.delete.*cluster\.create/s,
    );
    expect(await show('/ui/clusters/moved')).toContain('no longer among those that you can see');
    expect(await red.locator('main').innerText()).not.toContain('cluster.update');
    expect((await green.goto('/ui/clusters/doomed')).status()).toBe(404);
    await hub.api('PUT', '/v1/clusters/doomed', { labels: { team: 'red' } });
    expect(await show('/ui/clusters/doomed')).not.toContain('was deleted');
  });

  test('leave out a plan that is no longer stored', async () => {
    const page = await visit(hub.token);
    const linksToPlans = async () => {
      let count = 0;
      for (const path of ['/ui/audit', '/ui/clusters/guarded/diff?to=1']) {
        await page.goto(path);
        count += await page.locator('main a[href^="/ui/plans/"]').count();
      }
      return count;
    };
    expect(await linksToPlans()).toBeGreaterThan(1);
    await query(hub.env.DATABASE_URL, 'delete from plans');
    expect(await linksToPlans()).toBe(0);
  });
});
