import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { formatCidr } from '../../src/domain/network/cidr.ts';
import { contains, coverOf, resized, toRange } from '../../src/ui/map/geometry.ts';
import { startHub } from '../support/hub.ts';
import { describeWith } from '../support/suite.ts';
import { launchBrowser, openPage, signIn } from './browser.ts';
import { addressed, seedFleet } from './seed.ts';

test('the cover of some ranges holds them all, and neither of its halves does', () => {
  const range = fc
    .tuple(fc.bigInt(0n, 2n ** 20n), fc.integer({ min: 100, max: 128 }))
    .map(([offset, length]) => resized(toRange(formatCidr(6, (0xfdn << 120n) + offset, 128)), length));
  const isTight = (ranges) => {
    const cover = coverOf(ranges);
    const holdsAll = (outer) => ranges.every((each) => contains(outer, each));
    return holdsAll(cover) && (cover.prefixLength === 128 || !holdsAll(resized(ranges[0], cover.prefixLength + 1)));
  };
  expect(fc.check(fc.property(fc.array(range, { minLength: 1 }), isTight), { seed: 7 }).counterexample).toBeNull();
});

describeWith(['chromium'], 'the address map', () => {
  let hub, browser, page;
  beforeAll(async () => {
    [hub, browser] = await Promise.all([startHub(), launchBrowser()]);
    await seedFleet(hub);
    ({ page } = await openPage(browser, hub.url));
    await signIn(page, hub.token);
  });
  afterAll(() => Promise.all([browser?.close(), hub?.stop()]));

  /** Each block's title, start and width as the browser laid them out, in 256ths of its strip. */
  const blocksOf = (strip) =>
    page.locator(`svg[aria-label="${strip}"]`).evaluate((svg) =>
      [...svg.querySelectorAll('a')].map((link) => {
        const { x, width } = link.querySelector('rect').getBBox();
        const scaled = (pixels) => Math.round((pixels / svg.getBoundingClientRect().width) * 2560) / 10;
        return [link.querySelector('title').textContent, scaled(x), scaled(width)];
      }),
    );
  const rows = async () => (await page.locator('tbody tr').allInnerTexts()).map((row) => row.replace(/\s+/g, ' '));

  test.each([1360, 400])('draws a pool to scale at %i pixels', async (width) => {
    await page.setViewportSize({ width, height: 900 });
    await page.goto('/ui/addresses');
    expect(await blocksOf('Pods in 10.128.0.0/12')).toEqual([
      ['10.128.0.0/14: alpha', 0, 64],
      ['10.136.0.0/15: beta', 128, 32],
      ['10.140.0.0/16: gamma', 192, 16],
    ]);
    expect(await blocksOf('Reserved in 10.128.0.0/12')).toEqual([['10.143.0.0/16: reserved in pods', 240, 16]]);
    expect(await page.locator('figcaption').first().innerText()).toContain('50% of 1,048,576 addresses used');
    await page.setViewportSize({ width: 1360, height: 900 });
  });

  test('pins and enlarges what is too small to see', async () => {
    await page.goto('/ui/addresses');
    expect(await blocksOf('Pods in fd01::/32')).toEqual([['fd01:0:8000::/48: beta', 128, 0]]);
    expect(await page.locator('svg[aria-label="Pods in fd01::/32"] circle').count()).toBe(1);
    expect(await blocksOf('Pods in fd01:0:8000::/48')).toEqual([['fd01:0:8000::/48: beta', 0, 256]]);

    await page.goto('/ui/addresses/corp?range=10.0.0.0/8');
    expect(await blocksOf('Pools in 10.0.0.0/8')).toEqual([['10.128.0.0/12: pods', 128, 16]]);
    expect(await blocksOf('Machines in 10.0.0.0/8')).toEqual([['10.0.0.0/23: 3 ranges', 0, 0]]);
    // A /24 that two clusters share and a /28, of a /23.
    const fill = page.locator('svg[aria-label="Machines in 10.0.0.0/8"] rect').last();
    expect(await fill.getAttribute('height')).toBe('53.125%');
    expect(await blocksOf('Machines in 10.0.0.0/23')).toEqual([
      ['10.0.0.0/24: 2 ranges', 0, 128],
      ['10.0.1.0/28: gamma', 128, 8],
    ]);
  });

  test('zooms in by keyboard, down to one address and out to all', async () => {
    await page.goto('/ui/addresses/corp');
    await page.getByRole('link', { name: 'Zoom into 10.136.0.0/14' }).press('Enter');
    await page.getByRole('heading', { name: '10.136.0.0/15' }).waitFor();
    expect(await rows()).toEqual(['10.136.0.0/15 beta Pod network corp 131,072']);

    await page.goto('/ui/addresses/corp?range=10.136.0.1');
    expect(await blocksOf('Pods in 10.136.0.1/32')).toEqual([['10.136.0.0/15: beta', 0, 256]]);
    await page.goto('/ui/addresses/corp?range=::/0');
    expect(await blocksOf('Pools in ::/0')).toEqual([['fd01::/32: six', 253, 0]]);
  });

  test('says who holds an address, in every domain', async () => {
    await hub.api('PUT', '/v1/clusters/other', addressed({}, 'lab', ['10.128.0.0/16'], ['172.30.0.0/16'], []));
    await hub.api('POST', '/v1/pools/six/allocations', { cluster: 'planned', purpose: 'pods', prefixLength: 48 });
    const ask = async (address) => {
      await page.goto('/ui/addresses');
      await page.getByLabel('Who holds this address?').fill(address);
      await Promise.all([page.waitForEvent('load'), page.keyboard.press('Enter')]);
      return rows();
    };
    expect(await ask(' 10.128.4.7 ')).toEqual([
      '10.128.0.0/14 alpha Pod network corp 262,144',
      '10.128.0.0/16 other Pod network lab 65,536',
    ]);
    expect(await ask('FD01::1')).toEqual(['fd01::/48 planned Allocation from pool six, for pods corp 1.2 × 10²⁴']);
    expect(await ask('10.143.0.1')).toEqual([]);
    expect(await page.locator('main').innerText()).toMatch(/reserves 10\.143\.0\.0\/16.*No cluster holds it/s);
  });
});
