import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { definition, localnet, mapped, ovs, reporting, sriov } from '../domain/hosts/support.ts';
import { CLEAN_ENV, CLI, startHub } from '../support/hub.ts';
import { bond, bridge, enacted, hostWith, nic, policy, vlan } from '../support/nmstate.ts';
import { manifest } from '../support/objects.ts';
import { startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { launchBrowser, openPage, reading, signIn } from './browser.ts';
import { addressed, azure, HEALTHY, MARKUP, report, SECRETS } from './seed.ts';

const settings = (name, data = { key: 'value' }) => manifest('v1', 'ConfigMap', name, { data }, { namespace: 'apps' });
const stateOf = ({ apiVersion, kind, metadata: { name, namespace } }, state = 'Applied', more = {}) => ({
  ...{ apiVersion, kind, name, namespace, state },
  ...more,
});
const range = (length) => Array.from({ length }, (_, i) => i + 1);

describeWith(['chromium', 'postgres'], "a cluster's objects, hosts and rules", () => {
  let postgres, hub, browser, page, complaints, texts, show, follow, press;
  beforeAll(async () => {
    [postgres, browser] = await Promise.all([startPostgres(), launchBrowser()]);
    hub = await startHub({ DATABASE_URL: await postgres.createDatabase(), FLEETCONF_SILENT_AFTER_SECONDS: '3600' });
    ({ page, complaints } = await openPage(browser, hub.url));
    ({ texts, show, follow, press } = reading(page));
    await signIn(page, hub.token);
  });
  afterEach(() => expect(complaints.splice(0)).toEqual([]));
  afterAll(async () => {
    await Promise.all([browser?.close(), hub?.stop()]);
    await postgres?.stop();
  });

  const put = (name, document) => hub.api('PUT', `/v1/clusters/${name}`, { release: '4.20', ...document });
  const agent = { version: 'test', features: ['objects', 'objects:*'] };
  const says = (name, revision, more, on = hub) => report(on, name, revision, HEALTHY, { agent, ...more });
  const rows = () => texts('#objects tbody tr');
  async function fitsAPhone(path) {
    await page.setViewportSize({ width: 360, height: 800 });
    await page.goto(path);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
    await page.setViewportSize({ width: 1360, height: 900 });
  }

  describe('the objects', () => {
    const [shared, own, found] = [settings('shared'), settings('own'), settings('found')];
    const labels = { site: 'a' };

    test('say who set each, and claim no state before a report', async () => {
      await hub.api('PUT', '/v1/profiles/base', { selector: 'site', config: { objects: [shared] } });
      await put('site', { labels, objects: [settings('shared', { extra: MARKUP }), own, found] });
      expect(await show('/ui/clusters/site/objects')).toContain('No agent has reported yet');
      expect(await rows()).toEqual([
        'ConfigMap apps/found Not reported yet own document',
        'ConfigMap apps/own Not reported yet own document',
        'ConfigMap apps/shared Not reported yet profile base own document',
      ]);
      await follow('ConfigMap apps/shared');
      expect(await page.locator('#manifest').innerText()).toContain('<img src=x');
      expect(await texts('tbody tr')).toContain('data.key value profile base');
      expect(await show('/ui/clusters/site/objects?object=Secret/none')).toContain('No such object');
    });

    test('have their reported states, and the overview keeps those that need attention', async () => {
      const managedObjects = {
        'ConfigMap/apps/own': { exists: true, origin: 'created' },
        'ConfigMap/apps/found': { exists: true, origin: 'found' },
      };
      const failed = stateOf(shared, 'Failed', { message: 'The webhook refused it' });
      await says('site', 1, { objects: [stateOf(found), stateOf(own), failed], observed: { managedObjects } });
      await page.goto('/ui/clusters/site?list=name%3Dsi');
      expect(await texts('#objects .entry')).toEqual(['Failed ConfigMap apps/shared The webhook refused it']);
      await follow('All objects');
      expect((await texts('#standing'))[0]).toContain('The agent reports when something changes, and last did');
      expect((await rows())[0]).toMatch(/^ConfigMap apps\/shared Failed/);
      await page.getByLabel('Kind, name, state or profile').fill(' applied OWN ');
      await press('Filter');
      expect(await rows()).toEqual(['ConfigMap apps/own Applied own document']);
      await follow('ConfigMap apps/own');
      expect(await page.locator('.parent').getAttribute('href')).toBe('/ui?name=si');
    });

    test('follow a change and two removals from the wait to the end', async () => {
      const changed = [settings('shared', { extra: 'new' })];
      await put('site', { labels, objects: changed, paused: true });
      await page.goto('/ui/clusters/site/objects');
      expect(await rows()).toEqual([
        expect.stringContaining('Failed A change waits in revision 2'),
        'ConfigMap apps/found Applied To be left behind as it is Its removal waits in revision 2',
        'ConfigMap apps/own Applied To be deleted Its removal waits in revision 2',
      ]);
      const { revision } = await put('site', { labels, objects: changed });
      await page.reload();
      expect((await rows())[2]).toContain(`To be deleted Its removal in revision ${revision} is not reported yet`);
      await says('site', revision, { objects: [stateOf(shared)] });
      await page.reload();
      expect(await rows()).toEqual([
        'ConfigMap apps/found Removal applied: planned as left behind',
        'ConfigMap apps/own Removal applied: planned as deleted',
        'ConfigMap apps/shared Applied profile base own document',
      ]);
    });

    test('are only as last reported once the agent is silent', async () => {
      const quick = await startHub({
        DATABASE_URL: await postgres.createDatabase(),
        FLEETCONF_SILENT_AFTER_SECONDS: '1',
      });
      try {
        await quick.api('PUT', '/v1/clusters/quiet', { release: '4.20', objects: [own] });
        await says('quiet', 1, { objects: [stateOf(own)] }, quick);
        const other = (await openPage(browser, quick.url)).page;
        await signIn(other, quick.token);
        await expect
          .poll(() => reading(other).show('/ui/clusters/quiet/objects'), { timeout: 30_000 })
          .toContain('Applied, as last reported');
      } finally {
        await quick.stop();
      }
    });

    test('show no credential and no variable, and keep their findings', async () => {
      const objects = [settings('keys', { password: SECRETS[0], note: '${vars.note}' })];
      await hub.api('PUT', '/v1/profiles/keys', {
        selector: 'keys',
        config: { objects, waive: ['hazard-inline-secret'] },
      });
      await put('keys', {
        labels: { keys: 'yes' },
        vars: { note: SECRETS[1] },
        objects: [settings('slip', { a: '${var.x}' })],
      });
      expect(await show('/ui/clusters/keys/objects?object=ConfigMap/apps/keys')).toContain('password: __REDACTED__');
      expect(await page.content()).not.toContain('s3cret');
      expect(await show('/ui/clusters/keys/objects?object=ConfigMap/apps/slip')).toContain('looks like a reference');
    });

    test('stay usable at 200, and every cut leads to the rest', async () => {
      const objects = range(200).map((i) => settings(`${'long-name-'.repeat(8)}${1000 + i}`));
      await put('many', { objects });
      await says('many', 1, { objects: objects.map((each) => stateOf(each, 'Skipped')) });
      for (const [tab, rest] of [
        ['', 'and 190 others'],
        ['/fields', /^and \d+ more fields/],
        ['/rendered', 'and 180 more objects'],
      ]) {
        await fitsAPhone(`/ui/clusters/many${tab}`);
        expect(await page.locator('main').innerText()).not.toContain('name-1200');
        await follow(rest);
        expect(await page.locator('main').innerText()).toContain('name-1200');
      }
      await fitsAPhone('/ui/clusters/many/objects');
      expect(await rows()).toHaveLength(200);
    });
  });

  test('the fleet refuses a parameter that it does not know, and takes those of its own links', async () => {
    const statusOf = async (url) => (await page.request.get(url)).status();
    for (const query of ['held=banana', 'name=a&name=b']) expect(await statusOf(`/ui?${query}`)).toBe(400);
    expect(await (await page.request.get('/ui?selctor=site')).text()).toContain('has no parameter');
    const filter = 'name=s&selector=site&release=4.20&cursor=a&all=true';
    for (const path of [`/ui?${filter}`, `/ui/clusters/site?list=${encodeURIComponent(filter)}`]) {
      await page.goto(path);
      const links = await page.locator('a[href^="/ui?"]').evaluateAll((all) => all.map((a) => a.href));
      expect(links.length).toBeGreaterThan(0);
      for (const link of new Set(links)) expect([link, await statusOf(link)]).toEqual([link, 200]);
    }
  });

  test("the overview leads to all of a cluster's ranges", async () => {
    const addresses = range(120).map((i) => `10.60.${i}.0/25`);
    const pool = manifest(
      'metallb.io/v1beta1',
      'IPAddressPool',
      'lb',
      { spec: { addresses } },
      { namespace: 'metallb-system' },
    );
    await put('ranges', {
      ...addressed({}, 'corp', ['10.128.0.0/14'], ['172.30.0.0/16'], ['10.0.0.0/24']),
      objects: [pool],
    });
    await page.goto('/ui/clusters/ranges');
    await follow('and 103 others');
    expect(await texts('#ranges dd')).toEqual(expect.arrayContaining(addresses));
  });

  describe("the drawing of the hosts' network", () => {
    const spoken = () => page.locator('.spoken li').allTextContents();
    const nics = hostWith(...['ens1', 'ens2', 'ens3', 'ens4', 'ens5'].map((name) => nic(name)));
    const uplink = policy('a-uplink', [bond('bond1', ['ens1', 'ens2'], { mtu: 9000 }), vlan('bond1', 20)]);
    const vms = policy('b-vms', mapped('tenant', 'br-vms', [vlan('bond1', 30), ovs('br-vms', ['bond1.30'])]));
    const storage = definition({ type: 'macvlan', master: 'bond1.20', mtu: 9000 }, 'storage');
    const objects = [
      ...[uplink, vms, storage, localnet({ physicalNetworkName: 'tenant' }), sriov('fast', ['ens3'])],
      policy('c-backup', [bond('bond2', ['ens4', 'ens5'])]),
      manifest(
        'sriovnetwork.openshift.io/v1',
        'SriovNetwork',
        'dpdk',
        { spec: { resourceName: 'fast' } },
        { namespace: 'apps' },
      ),
      manifest(
        'metallb.io/v1beta1',
        'L2Advertisement',
        'lb',
        { spec: { interfaces: ['bond1.20'] } },
        { namespace: 'metallb-system' },
      ),
    ];

    test('shows only what is wanted until the nodes report', async () => {
      expect(await show('/ui/clusters/site/hosts')).toContain('Nothing to draw');
      await put('metal', { objects });
      expect(await show('/ui/clusters/metal/hosts')).toContain('This shows only what the document says');
      expect(await spoken()).toContain('Interface ens1: not reported, MTU 9000.');
      expect(await page.locator('.figures .reported').count()).toBe(0);
    });

    test('tells the reported from the wanted and the missing, for each set of alike nodes', async () => {
      const bonded = enacted(nics, uplink.spec.desiredState);
      bonded.interfaces.find(({ name }) => name === 'bond1.20').mtu = 9000;
      const lacking = { ...nics, interfaces: nics.interfaces.filter(({ name }) => name !== 'ens5') };
      await says('metal', 1, {
        objects: [stateOf(storage)],
        observed: reporting({ w1: bonded, w2: bonded, w3: lacking }),
      });
      await page.goto('/ui/clusters/metal/hosts');
      expect(await texts('.card:has(.figures) > header')).toEqual(['1 node w3', '2 nodes w1 w2']);
      expect(await spoken()).toEqual(
        expect.arrayContaining([
          'NIC ens1: reported, MTU 1500 now, to be 9000.',
          'Interface ens5: missing. See finding 1.',
          'Bond bond1: reported, 802.3ad, MTU 9000. On ens1, ens2.',
          'OVS bridge br-ex: reported, pod network, MTU 1500. On eno1.',
          'Bridge mapping tenant: wanted. On br-vms (link not reported).',
          'NetworkAttachmentDefinition apps/storage: reported, macvlan, MTU 9000. On bond1.20.',
          'NetworkAttachmentDefinition apps/net: wanted, localnet. On tenant (link not reported).',
          'SriovNetwork apps/dpdk: wanted. On openshift-sriov-network-operator/fast (link not reported).',
          'L2Advertisement metallb-system/lb: wanted. On bond1.20 (link not reported).',
        ]),
      );
      expect(await page.locator('.figures .mark').count()).toBe(1);
      await page.locator('.missing .mark').click();
      expect(await page.locator(':target').innerText()).toContain('Node w3 has no ens5');
      await page.locator('.attachment a', { hasText: 'apps/storage' }).first().click();
      await page.locator('#manifest').waitFor();
    });

    test('keeps 60 VLANs and long names apart and within the card', async () => {
      const long = definition({ type: 'bridge', bridge: 'br-101' }, `${'very-long-'.repeat(12)}end`);
      const interfaces = [bond('bond1', ['ens1', 'ens2']), ...range(60).map((i) => vlan('bond1', 100 + i))];
      const trunk = policy('trunk', [...interfaces, ...range(3).map((i) => bridge(`br-10${i}`, [`bond1.10${i}`]))]);
      await put('trunk', { objects: [trunk, long] });
      await says('trunk', 1, { observed: reporting({ w1: enacted(nics, { interfaces: interfaces.slice(0, 50) }) }) });
      await page.goto('/ui/clusters/trunk/hosts');
      const boxes = await page.locator('.figures .element').evaluateAll((elements) =>
        elements.map((element) => {
          const box = element.querySelector('rect').getBoundingClientRect().toJSON();
          const lines = [...element.querySelectorAll('.title, .name, .facts')];
          return { ...box, spills: lines.some((line) => line.getBoundingClientRect().width > box.width) };
        }),
      );
      const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
      expect(await page.locator('.figures .vlan').count()).toBe(60);
      expect(boxes.filter((a) => a.spills || a.right > 1360 || boxes.some((b) => overlap(a, b)))).toEqual([]);
      expect((await spoken()).join()).toContain(long.metadata.name);
      await fitsAPhone('/ui/clusters/trunk/hosts');
    });

    test('has the finding that a write gets, and leads from it to its place on a phone', async () => {
      const vlans = range(8).map((id) => vlan('ens1', id, { mtu: 1500 }));
      const raised = policy('jumbo', [{ name: 'ens1', type: 'ethernet', state: 'up', mtu: 9000 }]);
      const objects = [raised, definition({ type: 'macvlan', master: 'ens1.8', mtu: 9000 })];
      const observed = reporting({ w1: hostWith(nic('ens1', { mtu: 9000 }), ...vlans) });
      await put('jumbo', { objects });
      await put('checked', { objects: [raised] });
      for (const name of ['jumbo', 'checked']) await says(name, 1, { observed });
      await expect(put('checked', { objects })).rejects.toThrow('ens1.8 has 1500 on w1');

      await page.setViewportSize({ width: 360, height: 500 });
      await page.goto('/ui/clusters/jumbo/hosts');
      expect(await spoken()).toContain('VLAN 8 ens1.8: reported, MTU 1500. On ens1.');
      const mark = page.locator('.figures .mark');
      const isOnScreen = async () => {
        const { x, y, width } = await mark.boundingBox();
        return { across: x >= 0 && x + width <= 360, down: y >= 0 && y < 500 };
      };
      expect(await isOnScreen()).toMatchObject({ across: true });
      await page.locator('.hosts.scroll').evaluate((drawing) => drawing.scrollTo(2000, 0));
      expect(await isOnScreen()).toMatchObject({ across: false });
      await page.locator('#finding-1').getByRole('link', { name: 'apps/net on w1' }).click();
      await expect.poll(isOnScreen).toEqual({ across: true, down: true });
      await page.setViewportSize({ width: 1360, height: 900 });
    });

    test("hides a variable that names an interface, and a node's text stays text", async () => {
      const named = policy('named', [vlan('${vars.nic}', 7, { name: 'seven' })]);
      await hub.api('PUT', '/v1/profiles/named', { selector: 'named', config: { objects: [named] } });
      await put('named', { labels: { named: 'yes' }, vars: { nic: 's3cret0' } });
      await says('named', 1, { observed: reporting({ s3cret0: hostWith(nic(MARKUP)) }) });
      await page.goto('/ui/clusters/named/hosts');
      expect(await spoken()).toContain('Interface __REDACTED__: missing. See finding 1.');
      expect(await spoken()).toContain(`NIC ${MARKUP}: reported, MTU 1500.`);
      expect(await page.content()).not.toContain('s3cret');
    });
  });

  test('a cluster says which rules it breaks, by the policies as they are now', async () => {
    const require = [
      { name: 'recent', rule: "cluster.release == '4.21'", message: 'Upgrade first' },
      { name: 'labelled', rule: "'site' in cluster.labels" },
    ];
    expect(await show('/ui/clusters/site')).not.toContain('Rules that it breaks');
    await hub.api('PUT', '/v1/policies/sites', { selector: 'site', require });
    await page.reload();
    expect(await texts('#rules .entry')).toEqual(["recent Policy sites cluster.release == '4.21' Upgrade first"]);
    expect(await show('/ui/clusters/many')).not.toContain('Rules that it breaks');
    for (const i of range(14)) await put(`other-${i}`, { labels: { others: 'yes' } });
    await hub.api('PUT', '/v1/policies/others', { selector: 'others', require });
    await page.goto('/ui/clusters/other-1');
    await follow('Policy others');
    await follow('and 2 others');
    expect(await texts('.entry:has-text("recent") a')).toHaveLength(14);

    await put('other-1', { labels: { others: 'still' } });
    await hub.api('DELETE', '/v1/policies/others');
    expect(await show('/ui/clusters/other-1')).not.toContain('recent');
  });

  test('no link leads a token with a selector to a 404', async () => {
    const { token } = await hub.api('POST', '/v1/tokens', { name: 'site-a', role: 'viewer', selector: 'site=a' });
    const limited = (await openPage(browser, hub.url)).page;
    await signIn(limited, token);
    const tabs = ['', '/objects', '/objects?object=ConfigMap/apps/shared', '/hosts', '/fields', '/rendered'];
    const links = new Set();
    for (const path of [...tabs.map((tab) => `/ui/clusters/site${tab}`), '/ui/policies', '/ui/policies/sites']) {
      await limited.goto(path);
      for (const link of await limited.locator('main a').evaluateAll((all) => all.map(({ href }) => href)))
        links.add(link);
    }
    expect(await reading(limited).show('/ui/clusters/site/objects')).toContain('profile base');
    for (const link of links) expect([link, (await limited.goto(link)).status()]).toEqual([link, 200]);
    for (const tab of ['objects', 'hosts'])
      expect((await limited.goto(`/ui/clusters/metal/${tab}`)).status()).toBe(404);
  });

  test("describe prints no credential in an admin's drift table", async () => {
    const [wanted, live] = SECRETS.map((aadClientSecret) => azure({ aadClientSecret }));
    await put('keyed', { ...wanted, waive: ['hazard-inline-secret'] });
    const source = manifest('v1', 'ConfigMap', 'cloud-provider-config', {}, { namespace: 'openshift-config' });
    await report(hub, 'keyed', 1, [{ type: 'Drifted', status: 'True' }], {
      objects: [stateOf(source, 'Differs', { paths: ['data.config'] })],
      observed: { infrastructure: live.infrastructure, cloudConfig: live.cloudConfig },
    });
    const env = { ...CLEAN_ENV, FLEETCONF_URL: hub.url, FLEETCONF_TOKEN: hub.token };
    const { stdout } = await promisify(execFile)(process.execPath, [...CLI, 'describe', 'cluster', 'keyed'], { env });
    expect(stdout).toMatch(/data\.config .*__REDACTED__.*\(a credential differs\)/);
    expect(stdout).not.toContain('s3cret');
  });
});
