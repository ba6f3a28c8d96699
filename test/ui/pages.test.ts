import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { launchBrowser, openPage, reading, signIn } from './browser.ts';
import { azure, HEALTHY, MARKUP, report, seedFleet, startRollout } from './seed.ts';
import { addressMap } from './suite/address-map.ts';
import { onCall } from './suite/on-call.ts';

describeWith(['chromium', 'postgres'], 'the pages', () => {
  let postgres, hub, browser, page, complaints, texts, show, follow, leadsOn;
  const shared = {};
  beforeAll(async () => {
    [postgres, browser] = await Promise.all([startPostgres(), launchBrowser()]);
    hub = await startHub({ DATABASE_URL: await postgres.createDatabase(), FLEETCONF_SILENT_AFTER_SECONDS: '3600' });
    ({ page, complaints } = await openPage(browser, hub.url));
    ({ texts, show, follow, leadsOn } = reading(page));
    Object.assign(shared, { postgres, browser });
    await signIn(page, hub.token);
  });
  afterEach(() => expect(complaints.splice(0)).toEqual([]));
  afterAll(async () => {
    await Promise.all([browser?.close(), hub?.stop()]);
    await postgres?.stop();
  });

  const names = () => texts('tbody th > a');
  const focused = () => page.evaluate('document.activeElement.innerText || document.activeElement.id');

  test('say how to begin on an empty hub', async () => {
    expect(await show('/ui')).toContain('No clusters yet');
    expect(await show('/ui/rollouts')).toContain('No rollouts yet');
    expect(await show('/ui/addresses')).toContain('No addressing domains yet');
  });

  describe('of a fleet', () => {
    let fleet;
    beforeAll(async () => {
      fleet = await seedFleet(hub);
    });

    test('load within the policy, and fit a phone', async () => {
      await page.setViewportSize({ width: 360, height: 800 });
      for (const [path, text] of Object.entries(fleet.pages)) {
        const reply = await page.goto(path);
        expect(reply.headers()['content-security-policy']).toMatch(/^default-src 'none'(?!.*unsafe)/);
        if (path !== '/docs') expect(reply.headers()['cache-control']).toBe('no-store');
        expect(await page.locator('main').innerText()).toContain(text);
        expect([path, await page.evaluate('document.documentElement.scrollWidth')]).toEqual([path, 360]);
      }
      await page.setViewportSize({ width: 1360, height: 900 });
    });

    test('follow the light or dark scheme', async () => {
      const background = async (colorScheme) => {
        await page.emulateMedia({ colorScheme });
        return Number(/\d+/.exec(await page.evaluate('getComputedStyle(document.body).backgroundColor'))[0]);
      };
      expect(await background('dark')).toBeLessThan(40);
      expect(await background('light')).toBeGreaterThan(220);
    });

    test('count and filter clusters', async () => {
      await page.goto('/ui');
      expect(await texts('.tile strong')).toEqual(['1', '2', '0', '1', '0', '0']);
      await follow(/^Degraded 1 Reports/);
      expect(await names()).toEqual(['gamma']);
      await page.goto('/ui?selector=team%3Dblue&platform=BareMetal');
      expect(await texts('.tile strong')).toEqual(['0', '0', '0', '1', '0', '0']);
      await follow(/^Degraded 1 Reports/);
      const filtered = page.url();
      for (const link of ['gamma', 'Fields']) await follow(link);
      await leadsOn(() => page.locator('.parent').click());
      const filtersOf = (url) => Object.fromEntries(new URL(url).searchParams);
      const kept = { selector: 'team=blue', state: 'degraded', platform: 'BareMetal' };
      expect([page.url(), filtered].map(filtersOf)).toEqual([kept, kept]);
      const filters = {
        'health=healthy': ['cloud'],
        'platform=Azure': ['cloud'],
        'release=4.19&selector=team%3Dred': ['alpha', 'beta'],
        'name=+Al': ['alpha'],
        'name=%00': [],
      };
      for (const [query, expected] of Object.entries(filters)) {
        await page.goto(`/ui?${query}`);
        expect([query, await names()]).toEqual([query, expected]);
      }
    });

    test('work by keyboard', async () => {
      await page.goto('/ui');
      await page.keyboard.press('Tab');
      expect(await focused()).toBe('Skip to the content');
      await page.keyboard.press('Enter');
      const tabTo = async (text) => {
        for (let stops = 0; stops < 40 && (await focused()) !== text; stops++) await page.keyboard.press('Tab');
        expect(await focused()).toBe(text);
        expect(await page.evaluate('getComputedStyle(document.activeElement).outlineStyle')).toBe('solid');
      };
      const enter = () => leadsOn(() => page.keyboard.press('Enter'));
      await tabTo('selector');
      await page.keyboard.type('team=blue');
      await enter();
      for (const stop of ['cloud', 'Revisions', 'Diff from 1']) {
        await tabTo(stop);
        await enter();
      }
      expect(page.url()).toBe(`${hub.url}/ui/clusters/cloud/diff?from=1&to=2&list=selector%3Dteam%253Dblue`);
    });

    test("show a cluster's capacity, findings and the source of each field", async () => {
      expect(await show('/ui/clusters/beta')).toMatch(
        /No agent has reported.*Nodes\s+512\s+65,536\s+Pods per node\s+254\s+1\.8 × 10¹⁹/s,
      );
      await hub.api('PUT', '/v1/clusters/bare', {});
      expect(await show('/ui/clusters/bare')).toContain('schema-release-unset');
      expect(await texts('h2')).not.toContain('Capacity');
      expect(await show('/ui/clusters/bare/diff')).toMatch(/Revision 1 was made by admin.*Its effective document/s);
      expect(await show('/ui/clusters/bare/rendered')).toContain('Nothing to apply');
      await expect.poll(() => show('/ui/clusters/alpha/fields')).toMatch(/rateLimit\s+50\s+profile audit/);
      expect(await texts('tbody tr')).toContain('release 4.19 own document');
    });

    test('say which revision the cluster applied, and which it skipped', async () => {
      expect(await show('/ui/clusters/cloud/revisions')).toMatch(/Applied .*Settled .*Skipped for revision 2/s);
    });

    test('compare any two revisions line by line', async () => {
      await hub.api('PUT', '/v1/clusters/cloud', azure({ vnetName: 'third-vnet' }, { team: 'blue' }));
      await page.goto('/ui/clusters/cloud/revisions');
      await page.getByLabel('From revision').fill('3');
      await page.getByLabel('To revision').fill('1');
      await leadsOn(() => page.getByRole('button', { name: 'Compare' }).click());
      expect((await texts('.diff .removed, .diff .added')).slice(0, 2)).toEqual([
        '3 - "vnetName": "third-vnet"',
        '3 + "vnetName": "old-vnet"',
      ]);
      expect(await texts('.change h3')).toEqual(['cloudConfig.data.config', 'rendered.cloudConf']);
      expect(await show('/ui/clusters/cloud/rendered?revision=2')).toContain('new-vnet');
    });

    test('spell out a change of white space', async () => {
      const infrastructure = {
        spec: { cloudConfig: { name: 'cloud-provider-config', key: 'config' }, platformSpec: { type: 'GCP' } },
        status: { platformStatus: { type: 'GCP' } },
      };
      for (const config of ['[global]\nregional = true\n', '[global] \r\nregional = true\n']) {
        await hub.api('PUT', '/v1/clusters/spaced', {
          release: '4.20',
          infrastructure,
          cloudConfig: { data: { config } },
        });
      }
      expect(await show('/ui/clusters/spaced/diff')).toContain('For white space alone');
      expect((await texts('.diff .added'))[0]).toBe('1 + [global]·\\r');
    });

    test("keep users' and agents' markup as text", async () => {
      const { token } = await hub.api('POST', '/v1/tokens', { name: '<b id="x">me</b>', role: 'editor' });
      const put = (document) => hub.request('PUT', '/v1/clusters/marked', document, { token });
      expect((await put({ labels: { note: MARKUP } })).status).toBe(422);
      await put(azure({}));
      await put({ ...azure({ vnetName: MARKUP }), waive: [MARKUP] });
      const object = { apiVersion: '<i>', kind: '<i>', name: '<i>', state: '"><i>', paths: [MARKUP], message: MARKUP };
      await report(hub, 'marked', 2, [{ type: '<i>', status: 'True', reason: '<i>', message: MARKUP }], {
        objects: [object],
      });

      const given = encodeURIComponent(MARKUP);
      const shown = {
        '': MARKUP,
        '/fields': MARKUP,
        '/rendered': '<img src=x',
        '/revisions': '<b id="x">me</b>',
        '/diff': MARKUP,
      };
      const paths = [
        ...Object.entries(shown).map(([tab, text]) => [`/ui/clusters/marked${tab}`, text]),
        [`/ui?selector=${given}&name=${given}`, '<img src=x'],
        [`/ui/addresses?address=${given}`, 'neither an address nor a range'],
        [`/ui/clusters/${given}`, '<img src=x'],
      ];
      for (const [path, text] of paths) {
        expect((await show(path)).replaceAll('\\u003c', '<')).toContain(text);
        expect([path, await page.locator('main :is(img, script, b, i)').count()]).toEqual([path, 0]);
      }
    });

    test('explain a wrong link', async () => {
      const statuses = {
        '/ui/': 200,
        '/docs/': 200,
        '/ui/nothing': 404,
        '/ui/plans/none': 404,
        '/ui/profiles/none': 404,
        '/ui/clusters/cloud/do/constructor': 404,
        '/ui/clusters/cloud/do/continue': 409,
        '/ui/upgrade?to=soon': 400,
        '/ui/audit?name=%00': 400,
        '/ui/addresses/nowhere?range=10.0.0.0/8': 404,
        '/ui/clusters/nobody': 404,
        '/ui/clusters/cloud/diff?from=99': 404,
        '/ui/clusters/cloud/rendered?revision=1e99': 400,
        '/ui/rollouts/%00': 404,
        '/ui/addresses/nowhere': 404,
        '/ui/addresses/corp?range=10.0.0.0/33': 400,
        '/ui/addresses?address=10.0.0.1&after=x': 400,
        '/ui?state=happy': 400,
        '/ui?platform=%00': 400,
      };
      for (const [path, status] of Object.entries(statuses)) {
        expect([path, (await page.goto(path)).status(), await page.locator('h1').count()]).toEqual([path, status, 1]);
      }
    });

    test('follow a rollout to its end, and leave the focus alone', async () => {
      await page.goto(`/ui/rollouts/${fleet.rollout}`);
      await expect
        .poll(() => texts('.member'))
        .toEqual(['alpha released: No agent has been in contact', 'beta pending']);
      await page.getByRole('link', { name: 'beta pending' }).focus();

      await report(hub, 'alpha', 2, [{ type: 'Degraded', status: 'True' }]);
      await expect
        .poll(() => texts('#failures tbody tr'))
        .toEqual(['alpha Failed cluster revision 2 It reports itself degraded']);
      expect(await texts('.title .badge')).toEqual(['Paused by a failure']);
      expect(await focused()).toBe('beta\npending');

      await report(hub, 'alpha', 2);
      await hub.api('POST', `/v1/rollouts/${fleet.rollout}/resume`);
      await expect
        .poll(() => texts('.member'))
        .toEqual(['alpha passed', 'beta released: No agent has been in contact']);
      await report(hub, 'beta', 2, HEALTHY);
      await expect.poll(() => texts('.title .badge')).toEqual(['Completed']);
      expect(await focused()).toBe('beta\npassed');
      const patched = await page.locator('main').innerText();
      expect((await show(page.url())).replace(/.* ago|just now/g, '')).toBe(patched.replace(/.* ago|just now/g, ''));
    });

    test('say when they stop updating', async () => {
      await page.goto(`/ui/rollouts/${await startRollout(hub, 'audit', 'team=red', 60)}`);
      const status = expect.poll(() => page.getByRole('status').innerText());
      await page.getByRole('button', { name: 'Freeze this view' }).click();
      await status.toMatch(/^As of .* UTC: only this view is frozen$/);
      await page.context().setOffline(true);
      await page.getByRole('button', { name: 'Follow again' }).click();
      await status.toMatch(/^As of .* UTC: the hub does not answer$/);
      await page.context().setOffline(false);
      await status.toBe('Live');
    });

    test('do not count passes of a rollout that has no policy', async () => {
      const profile = { selector: 'team=red', config: { featureSet: 'Default' } };
      await page.goto('/ui/rollouts?profile=plain');
      await hub.api('PUT', '/v1/profiles/plain', profile);
      await expect
        .poll(async () => (await texts('tbody tr')).join())
        .toMatch(/^plain Profile revision 1 Completed .* 2 at once/);
    });

    test('page through a long list, with its filter', async () => {
      const many = Array.from({ length: 60 }, (_, i) => `many-${String(i).padStart(2, '0')}`);
      await Promise.all(many.map((name) => hub.api('PUT', `/v1/clusters/${name}`, { labels: { bulk: 'yes' } })));
      for (const query of ['selector=bulk', 'name=many']) {
        await page.goto(`/ui?${query}`);
        const first = await names();
        await follow('Next page');
        expect([first.length, ...first, ...(await names())]).toEqual([50, ...many]);
        expect((await texts('.card > footer'))[0]).toContain('Showing 51–60 of 60');
        expect(await texts('.pager a')).toEqual(['First page']);
      }
    });
  });

  test('list every operation and schema in the reference', async () => {
    const { paths, components } = await hub.api('GET', '/openapi.json');
    await page.goto('/docs');
    const ids = await page.locator('article').evaluateAll((all) => all.map(({ id }) => id));
    const operations = Object.values(paths).flatMap((methods) =>
      Object.values(methods).map(({ operationId }) => operationId),
    );
    expect(ids.toSorted()).toEqual(
      [...operations, ...Object.keys(components.schemas).map((name) => `schema-${name}`)].sort(),
    );
    const targets = await page.locator('main a[href^="#"]').evaluateAll((all) => all.map(({ hash }) => hash.slice(1)));
    expect(targets.filter((target) => !ids.includes(target))).toEqual([]);
    expect((await texts('#putCluster'))[0]).toMatch(
      /Roles editor admin .*dryRun boolean in the query.*ClusterDocument.*201 WrittenCluster/,
    );

    const quoted = JSON.stringify(components.schemas).match(/(?<="description":)"(?:[^"\\]|\\.)*"/g);
    const described = quoted.map((each) => JSON.parse(each));
    const text = await page.locator('main').textContent();
    expect(described.filter((description) => !text.includes(description.replaceAll('`', '')))).toEqual([]);
  });

  test('give each operation in the reference an example that runs', async () => {
    await page.goto('/docs');
    const [setUp, ...examples] = await page.locator('.example').allInnerTexts();
    expect(examples).toHaveLength(await page.locator('.operation').count());
    const env = { PATH: process.env.PATH, FLEETCONF_URL: hub.url, FLEETCONF_TOKEN: hub.token };
    const run = (script) => promisify(execFile)('bash', ['--norc', '-eo', 'pipefail', '-c', script], { env });
    await run(setUp);
    const faults = [];
    for (const example of examples) {
      const { stdout, stderr } = await run(`${setUp.split('\n')[0]}\n${example}`).catch((error) => error);
      const answered = /error: (\d+)/.exec(stderr)?.[1] ?? (stderr || undefined);
      if (answered !== /^# It answers (\d+)/.exec(example)?.[1]) faults.push([example, stderr, stdout]);
    }
    expect(faults).toEqual([]);
  });

  addressMap(shared);
  onCall(shared);

  describe('in an outage of the database', () => {
    test('say that they are old, keep a form from acting, and recover by themselves', async () => {
      await page.goto('/ui/clusters/cloud/do/hold');
      await page.getByLabel('Reason, for the audit').fill('INC-1');
      const watching = await page.context().newPage();
      await watching.goto('/ui/rollouts');
      const status = expect.poll(() => watching.getByRole('status').innerText());
      await postgres.stop();
      await status.toMatch(/^As of .* UTC: the hub answers 503$/);
      expect(await watching.locator('main').innerText()).toContain('audit');
      await reading(page).press('Hold the cluster');
      expect(await texts('h1')).toEqual(['The hub is unavailable']);
      await postgres.start();
      await status.toBe('Live');
      expect((await hub.api('GET', '/v1/clusters/cloud')).status.hold).toBeNull();
    });
  });
});
