// Takes the docs' pictures from the demo: node --import tsx scripts/screenshot.ts
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { FleetconfClient } from '../src/client/index.ts';
import { startDemo } from '../src/demo/start.ts';
import { launchBrowser, openPage, signIn } from '../test/ui/browser.ts';

const MAX_BYTES = 200_000;
const MAX_WAIT_MS = 180_000;

async function awaitSecondWave(client: FleetconfClient): Promise<void> {
  const deadline = Date.now() + MAX_WAIT_MS;
  while (Date.now() < deadline) {
    const [[rollout], { counts }] = await Promise.all([
      client.listRollouts({ profile: 'policy-audit' }).all(1),
      client.getFleetSummary(),
    ]);
    if (rollout && rollout.currentWave > 0 && counts.silent > 0) return;
    await sleep(500);
  }
  throw new Error("The demo's rollout did not reach its second wave");
}

function save(name: string, image: Buffer): void {
  if (image.length > MAX_BYTES) throw new Error(`${name} has ${image.length} bytes; the limit is ${MAX_BYTES}`);
  writeFileSync(new URL(`../docs/images/${name}`, import.meta.url), image);
}

const [demo, browser] = await Promise.all([startDemo('0'), launchBrowser()]);
try {
  const { page } = await openPage(browser, demo.url, { viewport: { width: 1360, height: 884 } });
  await signIn(page, demo.token);
  await awaitSecondWave(new FleetconfClient(demo));
  await page.reload();
  save('fleet.png', await page.screenshot());
  await page.setViewportSize({ width: 820, height: 1200 });
  await page.goto('/ui/calendar');
  save('calendar.png', await page.locator('#timeline').screenshot());
  await page.goto('/ui/clusters/vms-turin/hosts');
  save('hosts.png', await page.locator('.card:has(svg)').filter({ hasText: 'worker-2' }).first().screenshot());
} finally {
  await Promise.all([browser.close(), demo.stop()]);
}
