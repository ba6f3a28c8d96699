import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { OPERATOR_NETWORK, ovn } from '../cluster/agent/objects.ts';
import { useWorld } from '../cluster/agent/world.ts';
import { CLEAN_ENV, CLI } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { freePort } from '../support/process.ts';
import { startProvider } from '../support/provider.ts';
import { describeWith } from '../support/suite.ts';
import { launchBrowser, openPage, reading } from './browser.ts';

const REASON = 'Reason, for the audit';
const CHANGED = 'It changed while you read this page, so nothing was done';

const limited = (rateLimit) => ovn({ policyAuditConfig: { rateLimit } });
const liveLimit = async (world) =>
  (await world.get(OPERATOR_NETWORK))?.spec.defaultNetwork.ovnKubernetesConfig.policyAuditConfig.rateLimit;

describeWith(['chromium', 'kubernetes', 'crds', 'postgres'], 'two people who act on clusters with real agents', () => {
  const settings = {};
  let postgres, provider, browser, ana, ben;

  beforeAll(async () => {
    const PORT = String(await freePort());
    const url = `http://127.0.0.1:${PORT}`;
    [postgres, provider, browser] = await Promise.all([startPostgres(), startProvider(url), launchBrowser()]);
    Object.assign(settings, { PORT, FLEETCONF_PUBLIC_URL: url, DATABASE_URL: await postgres.createDatabase() });
  });
  afterAll(() => Promise.all([browser?.close(), provider?.stop(), postgres?.stop()]));

  const canary = useWorld(settings);
  const later = useWorld({}, { beside: canary });
  const liveLimits = () => Promise.all([canary, later].map(liveLimit));

  /** An editor with a browser of their own, who is the same person to the API. */
  async function signOn(name) {
    const { page, complaints } = await openPage(browser, canary.hub.url);
    const person = { ...reading(page), page, complaints, email: `${name}@example.com` };
    provider.person = name;
    await page.goto('/ui');
    await page.getByRole('link', { name: 'Continue with corp' }).click();
    await page.getByText(person.email).waitFor();
    return {
      ...person,
      text: () => page.locator('main').innerText(),
      async api(method, path, body) {
        const token = await provider.jwt({ sub: name, email: person.email, groups: ['sre'] });
        return canary.hub.api(method, path, body, { token });
      },
      /** Goes by the button on `path` to its confirmation, and types the reason. */
      async prepare(path, label, reason) {
        await page.goto(path);
        await person.follow(`${label}…`);
        await page.getByLabel(REASON).fill(reason);
      },
    };
  }

  beforeAll(async () => {
    await canary.hub.api('PUT', '/v1/issuers/corp', provider.issuer({ claims: { groups: 'sre' }, role: 'editor' }));
    ana = await signOn('ana');
    ben = await signOn('ben');
  });
  afterEach(() => {
    const complaints = [ana, ben].flatMap((person) => person.complaints.splice(0));
    expect(complaints.filter((each) => !each.startsWith(`request: ${provider.url}/`))).toEqual([]);
  });

  /** What the audit feed says that people did to something, oldest first. */
  async function audited(kind, name) {
    const { items } = await canary.hub.api('GET', `/v1/audit?kind=${kind}&name=${name}`);
    return items
      .filter(({ actor }) => actor.endsWith('@example.com'))
      .map(({ actor, action, provenance, detail }) => [actor, action, provenance?.reason ?? detail.reason]);
  }

  const clusterPath = () => `/ui/clusters/${canary.name}`;

  async function holdOverHandFix() {
    await canary.put({ operatorNetwork: limited(100) });
    canary.start();
    await canary.applied(1);
    await ana.prepare(clusterPath(), 'Hold the cluster', 'INC-42');
    await ana.press('Hold the cluster');
    await canary.reaches('Available', { reason: 'Observing' });
    await canary.edit(OPERATOR_NETWORK, limited(77));
    await expect.poll(() => ana.texts('#drift .sides > div')).toEqual(['Wanted 100', 'Live 77']);
  }

  test('a hold keeps a fix by hand, and its release undoes only the fix that it showed', async () => {
    await holdOverHandFix();
    const env = { ...CLEAN_ENV, FLEETCONF_URL: canary.hub.url, FLEETCONF_TOKEN: canary.hub.token };
    const { stdout } = await promisify(execFile)(process.execPath, [...CLI, 'describe', 'cluster', canary.name], {
      env,
    });
    const steps = await ana.texts('.advice p:has(strong)');
    expect(steps.length).toBeGreaterThan(1);
    for (const step of steps) expect(stdout.replaceAll('`', '')).toContain(step);
    expect(stdout).toMatch(/rateLimit +100 +77/);

    await ben.prepare(clusterPath(), 'Release the hold', 'Mended');
    expect((await ben.texts('#drift'))[0]).toMatch(/^What the agent will undo .*Live 77$/);
    await canary.edit(OPERATOR_NETWORK, limited(55));
    await expect.poll(canary.status).toMatchObject({ drift: [{ live: 55 }] });
    await ben.press('Release the hold');
    expect(await ben.text()).toContain(CHANGED);
    expect((await ben.texts('#drift'))[0]).toMatch(/Live 55$/);
    expect((await canary.status()).hold).toMatchObject({ by: ana.email, reason: 'INC-42' });
    expect(await liveLimit(canary)).toBe(55);

    await ben.press('Release the hold');
    await expect.poll(() => liveLimit(canary)).toBe(100);
    await expect.poll(() => ben.texts('#drift')).toEqual([]);
    expect(await audited('cluster', canary.name)).toEqual([
      [ana.email, 'cluster.hold', 'INC-42'],
      [ben.email, 'cluster.unhold', 'Mended'],
    ]);
  });

  test('a release leaves a fix by hand that a colleague has written into the document meanwhile', async () => {
    await holdOverHandFix();
    await ben.prepare(clusterPath(), 'Release the hold', 'Mended');
    await ana.api('PATCH', `/v1/clusters/${canary.name}?reason=Adopted`, { operatorNetwork: limited(77) });
    await ben.press('Release the hold');
    expect(await ben.text()).toContain(CHANGED);
    expect(await ben.text()).not.toContain('What the agent will undo');

    const { generation } = (await canary.get(OPERATOR_NETWORK)).metadata;
    await ben.press('Release the hold');
    await canary.reaches('Available', { reason: 'AsExpected' });
    await canary.applied(2);
    expect(await liveLimit(canary)).toBe(77);
    expect((await canary.get(OPERATOR_NETWORK)).metadata.generation).toBe(generation);
    expect(await audited('cluster', canary.name)).toEqual([
      [ana.email, 'cluster.hold', 'INC-42'],
      [ana.email, 'cluster.update', 'Adopted'],
      [ben.email, 'cluster.unhold', 'Mended'],
    ]);
  });

  const profileOf = (rateLimit) => ({
    selector: `test=${canary.name}`,
    config: { operatorNetwork: limited(rateLimit) },
  });

  /** Both clusters have a limit of 100 from the test's profile. It gives their agents. */
  async function startFleet() {
    await canary.hub.api('PUT', `/v1/profiles/${canary.name}`, profileOf(100));
    for (const world of [canary, later]) await world.put({ labels: { test: canary.name, ring: world.name } });
    const agents = [canary.start(), later.start()];
    await expect.poll(liveLimits).toEqual([100, 100]);
    return agents;
  }

  /** The canary gets the change, and the other cluster's wave then waits for an approval. */
  async function rollOut(author, rateLimit) {
    const waves = [{ selector: `ring=${canary.name}` }, { selector: `ring=${later.name}`, approvals: 1 }];
    const path = `/v1/profiles/${canary.name}`;
    await author.api('PUT', path, { ...profileOf(rateLimit), rollout: { waves, soakSeconds: 0 } });
    const { id } = (await author.api('GET', path)).status.rollout;
    const reaches = (expected) =>
      expect.poll(() => canary.hub.api('GET', `/v1/rollouts/${id}`), { timeout: 60_000 }).toMatchObject(expected);
    await reaches({ awaitsApproval: 1 });
    return { id, path: `/ui/rollouts/${id}`, reaches };
  }

  test('a rollback after a superseded rollout returns to what the cluster had before both', async () => {
    await startFleet();
    const first = await rollOut(ana, 200);
    await ana.prepare(first.path, 'Roll back', 'Too high');
    const second = await rollOut(ben, 300);
    expect(await liveLimits()).toEqual([300, 100]);

    await ana.press('Roll back');
    expect(await ana.text()).toContain(`Rollout ${second.id} has taken over`);
    expect(await ana.page.getByLabel(REASON).count()).toBe(0);
    await second.reaches({ state: 'running' });
    expect(await ana.show(first.path)).not.toContain('Roll back');

    await ana.follow('A newer rollout');
    await ana.follow('Roll back…');
    expect((await ana.texts('#preview'))[0]).toMatch(/rateLimit - 300 \+ 100$/);
    expect((await ana.texts('#preview'))[0]).not.toContain(later.name);
    const writesBefore = later.written();
    await ana.page.getByLabel(REASON).fill('Both are too high');
    await ana.press('Roll back');
    await second.reaches({ state: 'rolled-back' });
    expect(await liveLimits()).toEqual([100, 100]);
    expect(later.written()).toEqual(writesBefore);
    expect(await audited('rollout', first.id)).not.toContainEqual(expect.arrayContaining(['Too high']));
    expect((await audited('rollout', second.id)).at(-1)).toEqual([
      ana.email,
      'rollout.rolling-back',
      'Both are too high',
    ]);
  });

  test("a wave waits for a colleague's approval, which its author is not offered", async () => {
    await startFleet();
    const { id, path, reaches } = await rollOut(ana, 200);
    expect(await ana.show(path)).toContain('Someone else must approve');
    expect(await ana.page.getByRole('link', { name: 'Approve the wave' }).count()).toBe(0);

    await ben.prepare(path, 'Approve the wave', 'The canary is well');
    expect(await ana.show(ben.page.url())).toContain('Someone else must approve');
    expect(await ana.page.getByLabel(REASON).count()).toBe(0);
    expect((await ben.texts('#preview'))[0]).toMatch(/rateLimit - 100 \+ 200$/);
    expect(await liveLimits()).toEqual([200, 100]);

    await ben.press('Approve the wave');
    await reaches({ state: 'completed' });
    expect(await liveLimits()).toEqual([200, 200]);
    expect((await audited('rollout', id)).filter(([, action]) => action === 'rollout.approve')).toEqual([
      [ben.email, 'rollout.approve', 'The canary is well'],
    ]);
  });

  test('an abort that was opened before a colleague started a rollback does not end that half-way', async () => {
    const [agent] = await startFleet();
    const { id, path, reaches } = await rollOut(ana, 200);
    expect(await liveLimits()).toEqual([200, 100]);
    // Without the canary's agent the rollback cannot end before the abort arrives.
    await agent.stop();
    await ana.prepare(path, 'Abort', 'Not today');
    await ben.prepare(path, 'Roll back', 'Logs are lost');
    await ben.press('Roll back');

    await ana.press('Abort');
    expect(await ana.text()).toContain(CHANGED);
    expect(await ana.text()).toContain('The rollback ends half-way');
    await reaches({ state: 'rolling-back' });
    canary.start();
    await reaches({ state: 'rolled-back' });
    expect(await liveLimits()).toEqual([100, 100]);
    const events = await audited('rollout', id);
    expect(events.at(-1)).toEqual([ben.email, 'rollout.rolling-back', 'Logs are lost']);
    expect(events.flat()).not.toContain('rollout.aborted');
  });

  test('two who confirm the rollback of a completed rollout at once start one undo, and both are led to it', async () => {
    await startFleet();
    const { id, path, reaches } = await rollOut(ana, 200);
    await ben.api('POST', `/v1/rollouts/${id}/approve`);
    await reaches({ state: 'completed' });

    for (const person of [ana, ben]) await person.prepare(path, 'Roll back', `Asked by ${person.email}`);
    await Promise.all([ana.press('Roll back'), ben.press('Roll back')]);
    const { items } = await canary.hub.api('GET', `/v1/rollouts?profile=${canary.name}`);
    const undos = items.filter(({ undo }) => undo);
    expect(undos).toHaveLength(1);
    for (const { page } of [ana, ben]) expect(new URL(page.url()).pathname).toBe(`/ui/rollouts/${undos[0].id}`);

    const rollbacks = (await audited('profile', canary.name)).filter(([, , reason]) => reason?.startsWith('Asked by'));
    const actor = rollbacks[0]?.[0];
    expect(rollbacks).toEqual([[actor, 'profile.put', `Asked by ${actor}`]]);
    for (const person of [ana, ben])
      expect((await person.text()).includes('was done already')).toBe(person.email !== actor);

    // An undo goes through the same waves, so its second one needs an approval too.
    await expect.poll(() => canary.hub.api('GET', `/v1/rollouts/${undos[0].id}`)).toMatchObject({ awaitsApproval: 1 });
    expect(await liveLimits()).toEqual([100, 200]);
    const colleague = actor === ana.email ? ben : ana;
    await colleague.prepare(`/ui/rollouts/${undos[0].id}`, 'Approve the wave', 'Agreed');
    await colleague.press('Approve the wave');
    await expect.poll(liveLimits).toEqual([100, 100]);
  });
});
