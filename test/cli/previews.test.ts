import { describe, expect, it } from 'vitest';
import { onPostgres, useHub } from '../api/world.ts';
import { AUDIT_RATE_PATH, auditRate, azure, DEGRADED, HEALTHY, plain, withMtu } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { cellsOf, useShell } from './shell.ts';

const cloudText = (vnetName) => JSON.stringify({ cloud: 'AzurePublicCloud', location: 'westeurope', vnetName });
const cloud = (vnetName) => ({ cloudConfig: { data: { config: cloudText(vnetName) } } });
const DEBUG = { operatorNetwork: { spec: { logLevel: 'Debug' } } };
const WAVES = { waves: [{ selector: 'side=a' }], soakSeconds: 0 };
const count = (text, part) => text.split(part).length - 1;

describeWith(['postgres'], "the hub's previews on the command line", () => {
  const sh = useShell();
  const t = useHub(onPostgres({}, sh.startHub));
  const rollout = (id) => t.api('GET', `/v1/rollouts/${id}`);
  const served = async (suffix) => JSON.stringify(await t.bundle(suffix));
  const start = async (spec, options?) => (await t.profile(spec, options)).body.status.rollout.id;
  const policy = (fields) => t.api('PUT', `/v1/policies/${t.id}`, { selector: `test=${t.id}`, ...fields });
  const profile = (suffix, fields) => ({
    kind: 'Profile',
    name: `${t.id}-${suffix}`,
    selector: `test=${t.id}`,
    ...fields,
  });
  const pair = (document = plain()) => Promise.all(['a', 'b'].map((side) => t.member(side, document, { side })));
  /** The clusters go on reporting what they are served until the rollout is in that state. */
  const reportUntil = (id, state, ...suffixes) =>
    expect
      .poll(async () => {
        for (const suffix of suffixes) await t.report(suffix);
        return (await rollout(id)).state;
      })
      .toBe(state);

  it('says once that the default limit holds a reboot, and how to raise it', async () => {
    await pair(azure(undefined, { cloudConfig: undefined }));
    await t.profile({ config: cloud('old') });
    for (const suffix of ['a', 'b']) await t.report(suffix);
    sh.write({ 'p.yaml': profile('p', { config: cloud('new') }) });
    for (const line of ['plan p.yaml', 'plan p.yaml -o markdown', 'plan p.yaml -o name', 'apply p.yaml --yes']) {
      const { out, err } = await sh.run(line);
      expect([line, count(out + err, "set a policy's maxDisrupted")]).toEqual([line, 1]);
    }
    for (const vnet of ['old', 'new']) await t.api('PUT', t.pathOf('c'), azure(cloudText(vnet)));
    await t.report('c', HEALTHY, { nodes: { total: 3, updated: 3, degraded: 0, done: true } });
    const { out, err } = await sh.run(`rollback ${t.id}-c --yes`);
    expect([out, count(out + err, "set a policy's maxDisrupted")]).toEqual([
      expect.stringContaining('held: disruption-limit'),
      1,
    ]);
  });

  it('follows the waves that --waves-of names, and shows the whole rollout', async () => {
    await pair();
    const other = { waves: [{ selector: 'side=b' }] };
    sh.write({
      'f/p.yaml': profile('p', { config: auditRate(5), rollout: WAVES }),
      'f/q.yaml': profile('q', { config: DEBUG, rollout: other }),
    });
    expect(await sh.run('plan f')).toMatchObject({ code: 2, err: expect.stringContaining('--waves-of') });
    expect((await sh.run(`diff f --waves-of ${t.id}-q`)).code).toBe(1);
    const id = (await sh.ok(`plan f --waves-of ${t.id}-q -o name`)).trim();
    expect((await sh.run(`apply --plan ${id} --waves-of ${t.id}-p`)).code).toBe(2);
    await sh.ok(`apply f --waves-of ${t.id}-q`);
    expect(await t.rates('a', 'b')).toEqual([undefined, 5]);

    const status = await sh.ok(`rollout status ${t.id}-p`);
    expect(status).toContain(`of profile/${t.id}-q revision 1, with profile/${t.id}-p: running`);
    expect(status).toMatch(/The change: 2 clusters affected.*logLevel: unset -> "Debug"/s);
    expect(status).toContain(`${AUDIT_RATE_PATH}: unset -> 5`);
    expect(await sh.ok(`describe rollout ${t.id}-p`)).toContain('+ Debug');
    expect(cellsOf(await sh.ok(`get rollouts --profile ${t.id}-p --no-headers`))[0][1]).toBe(`${t.id}-q,${t.id}-p`);
  });

  it('asks before a rollback that lets an earlier rollout reboot the cluster', async () => {
    const proxy = (httpProxy) => ({ proxy: { spec: { httpProxy } } });
    await t.member('a', plain(), { side: 'a' });
    await t.api('PUT', `/v1/profiles/${t.id}-base`, {
      selector: `test=${t.id}`,
      priority: -1,
      config: proxy('http://old.example.com'),
    });
    await t.member('b', plain());
    await t.member('b', plain(proxy('http://old.example.com')));
    await start({ config: proxy('http://new.example.com'), rollout: WAVES });
    expect(await sh.run(`rollback ${t.id}-b`)).toMatchObject({
      code: 5,
      err: expect.stringContaining('reboots nodes'),
    });
  });

  it('shows what an earlier rollout will bring after a write', async () => {
    await t.member('a', plain(), { side: 'a' });
    await t.member('b', plain());
    await t.member('b', plain(auditRate(2)));
    const id = await start({ config: auditRate(5), rollout: WAVES });
    sh.write({ [`${t.id}-b.yaml`]: plain({ labels: { test: t.id } }) });
    const brings = new RegExp(`rollout ${id} of profile/${t.id}-p will then bring to ${t.id}-b:.*\\+ 5`, 's');
    expect(await sh.ok('plan .')).toMatch(brings);
    expect(await sh.ok('plan . -o markdown')).toMatch(/Counts as reviewed.*will then bring.*```diff.*\+5/s);
    expect(JSON.parse((await sh.run('diff . -o json')).out).outstanding).toMatchObject([{ rollout: id }]);
    expect(await sh.ok(`rollback ${t.id}-b --dry-run`)).toMatch(brings);
    expect(await sh.ok('apply .')).toMatch(brings);

    await t.profile({ selector: `test=${t.id},side!=a`, priority: 9, config: auditRate(3) }, { suffix: 'mask' });
    expect(await sh.ok(`delete profile ${t.id}-mask`)).toMatch(brings);
  });

  it('shows the reboots that a policy no longer holds, and refuses them under --allow none', async () => {
    const freezes = [{ from: '2020-01-01T00:00:00Z', to: '2120-01-01T00:00:00Z', reason: 'Audit' }];
    const rules = { kind: 'Policy', name: t.id, selector: `test=${t.id}` };
    await t.member('a', azure(cloudText('old')));
    await policy({ freezes });
    await t.member('a', azure(cloudText('new')));
    sh.write({ 'rules.yaml': { ...rules, maxDisrupted: 5 } });
    const released = new RegExp(`releases.*${t.id}-a:.*\\+ .*new.*nodes-reboot`, 's');
    expect(await sh.run('diff rules.yaml')).toMatchObject({ code: 1, out: expect.stringMatching(released) });
    expect(await sh.ok('plan rules.yaml -o markdown')).toMatch(/1 to reboot.*Held changes that this releases.*new/s);
    for (const line of ['apply rules.yaml', `delete policy ${t.id}`]) {
      const refused = { code: 5, out: expect.stringMatching(released) };
      expect(await sh.run(`${line} --yes --allow none`)).toMatchObject(refused);
      expect(await sh.run(line)).toMatchObject({ ...refused, err: expect.stringMatching(/change to \S+ reboots/) });
    }
    expect(await served('a')).not.toContain('new');
    await sh.ok(`delete policy ${t.id} --allow reboot`);
    await expect.poll(() => served('a')).toContain('new');
  });

  describe('of a command', () => {
    it('resume and approve show the moves that follow, and make them only without --dry-run', async () => {
      await pair();
      const waves = [{ selector: 'side=a' }, { selector: 'side=b', approvals: 1 }];
      const id = await start({ config: auditRate(5), rollout: { waves, soakSeconds: 0 } }, await t.as('editor'));
      const moves = new RegExp(`1 cluster affected.*${t.id}-b:.*\\+ 5`, 's');
      expect(await sh.ok(`rollout pause ${id}`)).toBe(`rollout/${id} of profile/${t.id}-p is paused\n`);
      expect(await sh.ok(`rollout resume ${id} --dry-run`)).toMatch(moves);
      expect((await rollout(id)).state).toBe('paused');
      const { out, err } = await sh.run(`rollout resume ${id} -o json`);
      expect([JSON.parse(out).state, err]).toEqual(['running', expect.stringMatching(moves)]);

      await t.report('a');
      await expect.poll(async () => (await rollout(id)).awaitsApproval).toBe(1);
      expect((await sh.json(`rollout approve ${id} --dry-run`)).preview.clusters).toEqual([`${t.id}-b`]);
      expect(await t.rates('b')).toEqual([undefined]);
      expect(await sh.ok(`rollout approve ${id}`)).toMatch(moves);
      expect(await t.rates('b')).toEqual([5]);
    });

    it('a rollback asks with its true impact, and says where it changes nothing', async () => {
      await pair(azure(undefined, { cloudConfig: undefined }));
      await t.profile({ config: cloud('old') });
      await policy({ maxDisrupted: 5 });
      const id = await start({ config: cloud('new'), rollout: WAVES });
      expect(await sh.ok(`rollout abort ${id} --dry-run`)).toContain('No cluster would be given a change');
      expect(await sh.ok(`rollout abort ${id}`)).toBe(`rollout/${id} of profile/${t.id}-p is aborted\n`);
      expect(await sh.ok(`rollout abort ${id} --rollback --dry-run`)).toMatch(/1 will reboot.*\+ .*old/s);
      const asked = await sh.run(`rollout abort ${id} --rollback`);
      expect(asked).toMatchObject({ code: 5, err: expect.stringContaining('changes 1 cluster, and reboots nodes') });
      // With --yes there is no preview to wait for.
      expect(await sh.ok(`rollout abort ${id} --rollback --yes`)).toMatch(/^rollout.* is roll\S+\n$/);
      await reportUntil(id, 'rolled-back', 'a');
      expect(await sh.ok(`rollout abort ${id} --rollback`)).toContain(
        'is rolled back already, so this changes nothing',
      );
    });

    it('unhold and continue show what the cluster is then served', async () => {
      const name = `${t.id}-a`;
      await t.member('a', azure(cloudText('old')));
      await policy({ maxDisrupted: 5 });
      await t.api('PUT', `${t.pathOf('a')}/hold`, { reason: 'INC-1' });
      await t.report('a', [...HEALTHY, { type: 'Drifted', status: 'True' }]);
      await t.member('a', azure(cloudText('new')));
      const { out, err } = await sh.run(`unhold ${name} --dry-run`);
      expect(out + err).toMatch(/1 will reboot.*\+ .*new.*agent will undo/s);
      const asked = await sh.run(`unhold ${name}`);
      expect(asked).toMatchObject({ code: 5, err: expect.stringContaining('Lifting the hold reboots nodes') });
      expect(await served('a')).not.toContain('new');

      const done = {
        agent: { version: '1', features: ['nodes'] },
        nodes: { total: 3, updated: 3, degraded: 0, done: true },
      };
      const procedure = async () => (await t.api('GET', t.pathOf('m'))).status.procedure;
      for (const mtu of [1400, 8900]) {
        await t.member('m', plain(withMtu(mtu, mtu + 100)));
        await t.report('m', HEALTHY, done);
      }
      await expect.poll(procedure).toMatchObject({ needsConfirmation: true });
      expect(await sh.ok(`continue ${t.id}-m --dry-run`)).toMatch(/1 will reboot.*\+ 8900/s);
      expect(await procedure()).toMatchObject({ needsConfirmation: true });
      expect(await sh.ok(`continue ${t.id}-m`)).toMatch(/1 will reboot.*is at step/s);
    });
  });

  describe('rollback profile/NAME', () => {
    it('undoes the whole rollout, once', async () => {
      await t.member('a', plain(auditRate(1)));
      await t.profile({ config: {} });
      sh.write({
        'p.yaml': profile('p', { config: auditRate(5) }),
        'q.yaml': profile('q', { config: DEBUG }),
        [`${t.id}-a.yaml`]: plain({ labels: { test: t.id } }),
      });
      await sh.ok('apply .');
      const { id } = (await t.api('GET', `/v1/profiles/${t.id}-p`)).status.rollout;
      await sh.ok(`rollback profile/${t.id}-p`);
      expect(await sh.ok(`rollback profile/${t.id}-p`)).toContain('unchanged (it is rolled back already)');
      expect(await sh.ok(`rollout abort ${id} --rollback`)).toContain('is undone already');
      expect(await sh.ok(`rollout abort ${t.id}-p --rollback`)).toContain('is an undo itself');
      expect([await t.rates('a'), await served('a')]).toEqual([[1], expect.not.stringContaining('Debug')]);
    });

    it('brings a deleted profile back', async () => {
      await t.member('a', plain());
      await t.profile({ config: auditRate(5) });
      await t.api('DELETE', `/v1/profiles/${t.id}-p`);
      expect(await sh.ok(`rollback profile/${t.id}-p`)).toContain('created');
      expect(await t.rates('a')).toEqual([5]);
    });

    it('withdraws a new profile, once', async () => {
      await pair();
      await start({ config: auditRate(5), rollout: WAVES });
      await t.report('a', DEGRADED);
      expect(await sh.ok(`rollback profile/${t.id}-p`)).toContain('deleted');
      expect(await sh.ok(`rollback profile/${t.id}-p`)).toContain('it is rolled back already');
    });
  });

  it('shows a paused rollback as one, with the clusters that have reported going back', async () => {
    await pair();
    for (const suffix of ['a', 'b']) await t.report(suffix);
    const id = await start({ config: auditRate(7), rollout: { soakSeconds: 0 } });
    await expect.poll(() => t.rates('a', 'b')).toEqual([7, 7]);
    await t.api('POST', `/v1/rollouts/${id}/abort?rollback=true`);
    await expect.poll(() => t.rates('a', 'b')).not.toContain(7);
    await t.report('a');
    await expect.poll(async () => (await rollout(id)).waves[0].counts.reverted).toBe(1);
    await t.api('POST', `/v1/rollouts/${id}/pause`);
    expect(await sh.ok(`rollout status ${id}`)).toMatch(
      /paused.*It is a rollback: 1 of 2 clusters gone back.*The change to take back/s,
    );
  });

  describe('resume --replan', () => {
    /** A second profile hides a paused rollout's value from cluster b, and its own rollout then uncovers it. */
    async function unreviewed() {
      await pair(azure(undefined, { cloudConfig: undefined }));
      await policy({ maxDisrupted: 5 });
      const mask = { selector: `test=${t.id},side=b`, priority: 9 };
      await t.profile({ config: cloud('first') });
      await t.profile({ ...mask, config: cloud('mask') }, { suffix: 'mask' });
      const id = await start({ config: cloud('unseen'), rollout: WAVES });
      await t.api('POST', `/v1/rollouts/${id}/pause`);
      await reportUntil(
        await start({ ...mask, config: {}, rollout: { soakSeconds: 0 } }, { suffix: 'mask' }),
        'completed',
        'a',
        'b',
      );
      return id;
    }
    const shown = /moves that no plan has shown.*-b:.*\+ .*unseen/s;

    it('shows the unreviewed moves, asks, applies and resumes', async () => {
      const id = await unreviewed();
      expect(await sh.ok(`rollout resume ${id} --dry-run`)).toMatch(/held \(unreviewed\).*--replan/);
      expect(await sh.ok(`rollout resume ${id} --replan --dry-run`)).toMatch(shown);
      for (const flags of ['', ' --yes --allow none']) {
        const refused = await sh.run(`rollout resume ${id} --replan${flags}`);
        expect(refused).toMatchObject({ code: 5, out: expect.stringMatching(shown) });
      }
      expect((await rollout(id)).state).toBe('paused');
      expect(await sh.ok(`rollout resume ${id} --replan --allow reboot`)).toMatch(/count as reviewed.*is running/s);
      await expect.poll(() => served('b')).toContain('unseen');
      expect(await sh.ok(`rollout resume ${id} --replan`)).toMatch(/has no unreviewed move.*is running/s);
    });

    it('waits for approval like any plan', async () => {
      const id = await unreviewed();
      await policy({ maxDisrupted: 5, approvals: 1 });
      const env = { FLEETCONF_TOKEN: (await t.as('editor')).token };
      const { code, err } = await sh.run(`rollout resume ${id} --replan --yes`, { env });
      const [, plan] = /apply --plan (\w+) && fleetconf rollout resume/.exec(err) ?? [];
      expect([code, plan]).toEqual([5, expect.any(String)]);
      expect(await sh.ok(`plan --plan ${plan}`)).toMatch(shown);
      expect(await sh.ok(`plan --plan ${plan} -o markdown`)).toMatch(/1 cluster to change.*no plan has shown.*unseen/s);
      expect(await sh.ok(`approve ${plan}`)).toMatch(shown);
      expect(await sh.ok(`apply --plan ${plan} --yes`, { env })).toMatch(shown);
      expect(await sh.ok(`rollout resume ${id} --dry-run`)).not.toContain('unreviewed');
    });

    it('lets an admin break the glass', async () => {
      const id = await unreviewed();
      await policy({ maxDisrupted: 5, approvals: 1 });
      await sh.ok(`rollout resume ${id} --replan --yes --break-glass INC-1`);
      await expect.poll(() => served('b')).toContain('unseen');
    });
  });
});
