import { afterAll, beforeAll, expect, test } from 'vitest';
import { startWorker } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { launchBrowser, openPage, signIn } from './browser.ts';
import { seedFleet } from './seed.ts';

describeWith(['chromium', 'postgres'], 'the pages on workerd', () => {
  let postgres, hub, browser;
  beforeAll(async () => {
    [postgres, browser] = await Promise.all([startPostgres(), launchBrowser()]);
    hub = await startWorker({ DATABASE_URL: await postgres.createDatabase() });
  });
  afterAll(async () => {
    await Promise.all([browser?.close(), hub?.stop()]);
    await postgres?.stop();
  });

  test('sign in and show the fleet, styled and live', async () => {
    const { pages, rollout } = await seedFleet(hub);
    const { page, complaints } = await openPage(browser, hub.url);
    await signIn(page, hub.token, '/');
    for (const [path, text] of Object.entries(pages)) {
      expect([path, (await page.goto(path)).status()]).toEqual([path, 200]);
      expect(await page.locator('main').innerText()).toContain(text);
    }
    await page.goto(`/ui/rollouts/${rollout}`);
    expect(await page.evaluate('getComputedStyle(document.querySelector("main")).display')).toBe('grid');
    await hub.api('POST', `/v1/rollouts/${rollout}/pause`);
    await expect.poll(() => page.locator('.title .badge').innerText()).toBe('Paused');
    expect(complaints).toEqual([]);
  });
});
