import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { onPostgres, useHub } from '../api/world.ts';
import { auditRate, azure, HEALTHY, network, plain, rulesOf } from '../support/documents.ts';
import { query } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';

const documentsIn = (name) =>
  parseAllDocuments(readFileSync(new URL(`files/${name}.yaml`, import.meta.url), 'utf8')).map((each) => each.toJS());
const actionsOf = ({ changes }) => changes.map(({ action }) => action);

describeWith(['postgres'], 'a plan', () => {
  const t = useHub(onPostgres());
  const named = (suffix) => `${t.id}-${suffix}`;
  const cluster = (suffix, document = plain(), labels = {}) => ({
    kind: 'Cluster',
    name: named(suffix),
    ...document,
    labels: { test: t.id, ...labels },
  });
  const profile = (suffix, config, more = {}) => ({
    kind: 'Profile',
    name: named(suffix),
    selector: `test=${t.id}`,
    config,
    ...more,
  });
  const pool = (suffix, cidr) => ({ kind: 'Pool', name: named(suffix), cidr, domain: t.id });
  const tryPlan = (documents, more = {}, options?) => t.request('POST', '/v1/plans', { documents, ...more }, options);
  const plan = (documents, more = {}, options?) => t.api('POST', '/v1/plans', { documents, ...more }, options);
  const tryApply = ({ id }, options?) => t.request('POST', `/v1/plans/${id}/apply`, undefined, options);
  const apply = async (...request) => t.api('POST', `/v1/plans/${(await plan(...request)).id}/apply`);
  const exists = async (path) => (await t.request('GET', path)).status === 200;

  describe('judges its documents together', () => {
    it('makes a cluster that only two layers complete, and refuses two profiles that clash only together', async () => {
      const layered = await apply(documentsIn('layered-new-cluster'));
      expect(actionsOf(layered)).toEqual(['create', 'create', 'create']);
      const { revision, document } = await t.api('GET', '/v1/clusters/m1/effective');
      expect([revision, document.network.spec.serviceNetwork]).toEqual([1, ['172.31.0.0/16']]);

      const clashing = documentsIn('clash-together');
      for (const alone of clashing) expect((await tryPlan([alone])).status).toBe(201);
      expect(await tryPlan(clashing)).toMatchObject({ status: 422, body: { errors: [{ cluster: 'm1' }] } });
    });

    it('moves a field into a profile, and renames that, with no impact', async () => {
      const owned = { owner: t.id, prune: true };
      await apply([cluster('a', plain(auditRate(7)))], owned);
      const moved = await apply([cluster('a'), profile('old', auditRate(7))], owned);
      expect([actionsOf(moved), moved.impact.reasons]).toEqual([['update', 'create'], []]);
      const renamed = await apply([cluster('a'), profile('new', auditRate(7))], owned);
      expect([actionsOf(renamed), renamed.clusters]).toEqual([['none', 'create', 'delete'], []]);
      expect(await t.rates('a')).toEqual([7]);
    });

    it('lets one pool give room to another, and replaces a pool with the blocks that it gave', async () => {
      const owned = { owner: t.id, prune: true };
      const site = (suffix) =>
        cluster(
          'a',
          plain({
            network: network('${allocations.pods}'),
            allocations: { pods: { pool: named(suffix), prefixLength: 16 } },
          }),
        );
      await apply([pool('old', '10.0.0.0/10'), pool('next', '10.64.0.0/10'), site('old')], owned);
      await apply([pool('old', '10.0.0.0/9'), pool('next', '10.128.0.0/10'), site('old')], owned);
      expect((await tryPlan([pool('new', '10.0.0.0/8'), site('old')], owned)).status).toBe(422);
      const { impact } = await apply([pool('new', '10.0.0.0/8'), site('new')], owned);
      const { items } = await t.api('GET', `/v1/addresses?pool=${named('new')}`);
      expect([impact.reasons, items.map(({ cidr }) => cidr)]).toEqual([[], ['10.0.0.0/16']]);
    });

    it('shows the block that it would take, and is stale once that is gone', async () => {
      const site = (suffix) =>
        cluster(suffix, plain({ allocations: { pods: { pool: named('q'), prefixLength: 16 } } }));
      await apply([pool('q', '10.0.0.0/9')]);
      const [first, second] = [await plan([site('a')]), await plan([site('b')])];
      expect([first, second].map(({ allocations }) => allocations[0].cidr)).toEqual(['10.0.0.0/16', '10.0.0.0/16']);
      expect([(await tryApply(second)).status, (await tryApply(first)).status]).toEqual([200, 409]);
    });

    it('names the document that is at fault', async () => {
      const faults = async (documents) =>
        (await tryPlan(documents)).body.errors.map(({ resource, cluster, path }) => [resource ?? cluster, path]);
      expect(await faults([{ kind: 'Pod', name: 'a' }, 7, pool('q', '10.0.0.1/8')])).toEqual([
        [undefined, 'documents[0].kind'],
        [undefined, 'documents[1].kind'],
        [undefined, 'documents[1].name'],
        [`Pool ${named('q')}`, 'cidr'],
      ]);
      expect(await faults([cluster('a'), profile('p', { paused: true })])).toEqual([
        [`Profile ${named('p')}`, 'config.paused'],
      ]);
      expect(await faults([cluster('a', { netwrk: 1 })])).toEqual([[named('a'), 'netwrk']]);
      expect((await tryPlan([cluster('a'), cluster('a')])).status).toBe(400);
      expect((await tryPlan(undefined, { owner: t.id, prune: true })).status).toBe(422);
    });

    it('says which selected clusters do not change and why, and first what it unpauses', async () => {
      await apply([
        cluster('own', plain(auditRate(1))),
        cluster('high', plain(), { high: 'yes' }),
        cluster('paused', plain({ paused: true })),
        cluster('observed', plain({ mode: 'observe' })),
        cluster('waits', plain({ paused: true })),
        profile('top', auditRate(2), { selector: `test=${t.id},high`, priority: 9 }),
      ]);
      const made = await plan([profile('p', auditRate(3)), cluster('paused'), cluster('observed')]);
      expect(made.unaffected).toEqual([
        { profile: named('p'), reason: `profile ${named('top')} overrides it`, clusters: [named('high')] },
        { profile: named('p'), reason: 'their own documents override it', clusters: [named('own')] },
      ]);
      expect(rulesOf(made.warnings).slice(0, 2)).toEqual(['plan-ends-observe', 'plan-clears-paused']);
      expect(made.waiting).toEqual([{ held: 'paused', message: 'It is paused', clusters: [named('waits')] }]);
    });
  });

  describe('that edits a cluster and changes a profile with waves', () => {
    const rollout = { waves: [{ maxConcurrent: 1 }], soakSeconds: 0 };
    const edited = plain({ network: { spec: { ...network().spec, serviceNodePortRange: '30000-32999' } } });
    const documents = (rate = 2) => [cluster('a'), cluster('b', edited), profile('p', auditRate(rate), { rollout })];
    const served = async () => [JSON.stringify(await t.bundle('b')).includes('32999'), ...(await t.rates('b'))];
    const start = async () => {
      await apply([cluster('a'), cluster('b'), profile('p', auditRate(1))]);
      expect((await apply(documents())).waiting).toMatchObject([{ held: 'wave', clusters: [named('b')] }]);
      expect(await served()).toEqual([false, 1]);
    };

    it('serves it both at its wave, whatever is written meanwhile', async () => {
      await start();
      expect(actionsOf(await apply(documents()))).toEqual(['none', 'none', 'none']);
      await t.api('PATCH', t.pathOf('b'), { labels: { more: 'yes' } });
      await apply(documents(3));
      expect(await served()).toEqual([false, 1]);
      await expect.poll(() => t.report('a').then(served)).toEqual([true, 3]);
    });

    it('holds the edit after an abort, and serves it by the waves once the profile is reverted', async () => {
      await start();
      const { status } = await t.api('GET', `/v1/profiles/${named('p')}`);
      await t.api('POST', `/v1/rollouts/${status.rollout.id}/abort`);
      expect(await served()).toEqual([false, 1]);
      expect(actionsOf(await apply(documents()))).toEqual(['none', 'none', 'none']);
      expect(await served()).toEqual([false, 1]);
      await apply(documents(1));
      await expect.poll(() => t.report('a').then(served)).toEqual([true, 1]);
    });
  });

  describe('is applied as it was reviewed', () => {
    const owned = () => ({ owner: t.id, prune: true });
    const documents = (rate) => [cluster('a'), profile('p', auditRate(rate)), pool('q', '10.0.0.0/8')];

    it.each([
      ['a cluster that it changes is edited', () => t.member('a', plain({ vars: { a: 'b' } }))],
      ['a new cluster comes under its selector', () => t.member('new', plain())],
      ['one comes that it would not change', () => t.member('new', plain(auditRate(9)))],
      ['its cluster is deleted', () => t.api('DELETE', t.pathOf('a'))],
      ['its profile is edited', () => t.profile({ config: auditRate(1), priority: 4 })],
      ['another profile reaches its cluster', () => t.profile({ config: { waive: [] } }, { suffix: 'other' })],
      ['its pool is edited', () => t.api('PUT', `/v1/pools/${named('q')}`, { cidr: '10.0.0.0/9', domain: t.id })],
      ['its owner gains what it would prune', () => apply([cluster('b', plain(), { test: 'x' })], { owner: t.id })],
    ])('or refused whole if %s', async (_, meddle) => {
      await apply(documents(1), owned());
      const made = await plan([...documents(2), cluster('extra')], owned());
      await meddle();
      expect(await tryApply(made)).toMatchObject({ status: 409, body: { detail: expect.stringContaining('stale') } });
      expect(await exists(t.pathOf('extra'))).toBe(false);
      expect((await t.api('GET', `/v1/profiles/${named('p')}`)).config).toEqual(auditRate(1));
    });

    it('or refused if a range that it wants is taken meanwhile', async () => {
      const document = plain({ addressing: { domain: t.id } });
      const made = await plan([cluster('a', document)]);
      await t.member('b', document);
      expect(await tryApply(made)).toMatchObject({ status: 409, body: { errors: expect.any(Array) } });
    });

    it('despite reports and unrelated writes, and a second time changes nothing', async () => {
      await apply(documents(1), owned());
      const observed = { release: '4.20.3', network: network() };
      await t.report('a', HEALTHY, { observed });
      const made = await plan(documents(2), owned());
      await t.report('a', HEALTHY, { observed });
      await t.member('far', plain(), { test: 'elsewhere' });
      await t.profile({ selector: 'test=nowhere', config: auditRate(8) }, { suffix: 'far' });
      const first = await tryApply(made);
      expect([first.status, await t.rates('a')]).toEqual([200, [2]]);
      await t.profile({ config: auditRate(3) });
      expect((await tryApply(made)).body).toEqual(first.body);
      expect(await t.rates('a')).toEqual([3]);
    });

    it('until it expires', async () => {
      const made = await plan([cluster('a')]);
      await query(t.hub.DATABASE_URL, 'update plans set expires_at = now() where id = $1', [made.id]);
      expect(await tryApply(made)).toMatchObject({ status: 409, body: { detail: expect.stringContaining('expired') } });
      expect((await t.api('GET', `/v1/plans/${made.id}`)).state).toBe('expired');
    });

    it('and its author, reason and commit reach the revisions of a later wave', async () => {
      await apply([cluster('a'), cluster('b')]);
      const { token } = await t.api('POST', '/v1/tokens', { role: 'planner', name: 'pull-requests' });
      const rollout = { waves: [{ maxConcurrent: 1 }], soakSeconds: 0 };
      const about = { reason: 'CHG-1', source: { commit: 'abc' } };
      const made = await plan([profile('p', auditRate(4), { rollout })], about, { token });
      expect((await tryApply(made)).body.changes[0].rollout.state).toBe('running');
      expect(await t.rates('a', 'b')).toEqual([4, undefined]);
      await t.report('a');
      await expect.poll(() => t.rates('b')).toEqual([4]);
      const provenance = { plan: made.id, author: 'pull-requests', reason: 'CHG-1', commit: 'abc' };
      const record = { actor: 'admin', provenance };
      expect(await t.api('GET', `${t.pathOf('b')}/revisions/2`)).toMatchObject(record);
      expect((await t.api('GET', `/v1/audit?cluster=${named('b')}`)).items[1]).toMatchObject(record);
      expect((await t.api('GET', `/v1/audit?kind=plan&name=${made.id}`)).items).toMatchObject([record]);
    });
  });

  describe('by a planner', () => {
    const SECRET = 'hunter2-hunter2';

    it('changes and reserves nothing', async () => {
      const tables = ['clusters', 'revisions', 'profiles', 'rollouts', 'pools', 'claims', 'audit', 'owners', 'owned'];
      const planner = await t.as('planner');
      const everything = () =>
        Promise.all(tables.map((table) => query(t.hub.DATABASE_URL, `select count(*) from ${table}`)));
      const before = await everything();
      const documents = [
        cluster('a', plain({ addressing: { domain: t.id } })),
        profile('p', {}),
        pool('q', '10.0.0.0/8'),
      ];
      await plan(documents, { owner: t.id }, planner);
      expect(await everything()).toEqual(before);
      expect((await tryPlan(documents, { force: true }, planner)).status).toBe(403);
    });

    it("shows no credential, from its own plan or an editor's", async () => {
      const config = (secret) =>
        JSON.stringify({ cloud: 'AzurePublicCloud', aadClientId: 'app', aadClientSecret: secret });
      const documents = (secret) => [
        cluster('a', azure(config(secret), { waive: ['hazard-inline-secret'] })),
        cluster('b', plain({ vars: { password: secret } })),
        profile('p', { cloudConfig: { data: { config: config(secret) } } }, { selector: 'nobody' }),
      ];
      await apply(documents(`${SECRET}-old`));
      const planner = await t.as('planner');
      const { id } = await plan(documents(`${SECRET}-new`));
      const seen = [await t.api('GET', `/v1/plans/${id}`, undefined, planner), await plan(documents('x'), {}, planner)];
      expect(seen.map(actionsOf)).toEqual(Array(2).fill(['update', 'update', 'update']));
      expect(JSON.stringify(seen)).not.toContain(SECRET);
    });

    it('cannot read a stored variable by putting it into a field', async () => {
      await t.member('a', { network: network(), vars: { password: SECRET } });
      const planner = await t.as('planner');
      const replies = [];
      const maintenanceWindow = { days: ['Sat'], start: '01:00', end: '02:00', timeZone: '${vars.password}' };
      for (const config of [
        { addressing: { domain: '${vars.password}' } },
        { mode: '${vars.password}' },
        { maintenanceWindow },
        { release: '${vars.password}' },
        { allocations: { a: { pool: '${vars.password}', prefixLength: 16 } } },
      ]) {
        replies.push(await tryPlan([profile('p', config)], {}, planner));
      }
      expect(replies.map(({ status }) => status)).toEqual([201, 422, 422, 422, 422]);
      expect(JSON.stringify(replies.map(({ body }) => body))).not.toContain(SECRET);
    });

    it("stays within its token's selector, and is hidden from tokens that reach less", async () => {
      await apply([cluster('a', plain(), { team: 'a' }), cluster('b', plain(), { team: 'b' })], { owner: t.id });
      const [ours, theirs] = [await t.as('planner', 'team=a'), await t.as('editor', 'team=b')];
      expect((await tryPlan([cluster('b', plain(), { team: 'a' })], {}, ours)).status).toBe(403);
      const made = await plan([], { owner: t.id, prune: true }, ours);
      expect((await t.request('GET', `/v1/plans/${made.id}`, undefined, theirs)).status).toBe(404);
      expect((await t.api('GET', '/v1/plans', undefined, theirs)).items).toEqual([]);
      expect((await tryApply(made, theirs)).status).toBe(404);
      await tryApply(made);
      expect([await exists(t.pathOf('a')), await exists(t.pathOf('b'))]).toEqual([false, true]);
    });
  });

  it('goes when its author has 200 newer ones, unless it was applied', async () => {
    const editor = await t.as('editor');
    const made = [];
    for (const _ of ['applied', 'oldest', 'copied']) made.push(await plan([], {}, editor));
    await tryApply(made[0]);
    const others = await plan([]);
    const columns = 'author, token_id, scope, settings, counts, approvals, review, basis, expires_at';
    const copies = `insert into plans (id, ${columns}) select id || n, ${columns} from plans, generate_series(1, 198) n where id = $1`;
    await query(t.hub.DATABASE_URL, copies, [made[2].id]);
    await plan([], {}, editor);
    const kept = await Promise.all([...made, others].map(({ id }) => exists(`/v1/plans/${id}`)));
    expect(kept).toEqual([true, false, true, true]);
  });

  describe('with an owner', () => {
    it('names it to those who reach the resource', async () => {
      await apply([cluster('a')], { owner: t.id });
      const ownerOf = async (suffix, options?) =>
        (await t.api('GET', `/v1/owners?of=Cluster/${named(suffix)}`, undefined, options)).items.map(
          ({ name }) => name,
        );
      expect([await ownerOf('a'), await ownerOf('b'), await ownerOf('a', await t.as('viewer', 'x=y'))]).toEqual([
        [t.id],
        [],
        [],
      ]);
    });

    it("prunes that owner's missing resources, and no others", async () => {
      const owned = { owner: t.id, prune: true };
      await apply(
        [cluster('kept'), cluster('gone'), cluster('again'), profile('p', {}), pool('q', '10.0.0.0/8')],
        owned,
      );
      await apply([cluster('theirs')], { owner: 'example.com/other' });
      await t.api('DELETE', t.pathOf('again'));
      await t.member('again', plain());
      expect((await tryPlan([], { prune: true })).status).toBe(400);
      expect(actionsOf(await plan([cluster('kept')], { owner: t.id }))).toEqual(['none']);

      const { changes, irreversible } = await apply([cluster('kept')], owned);
      const deleted = changes.filter(({ action }) => action === 'delete').map(({ name }) => name);
      expect([deleted, irreversible]).toEqual([['gone', 'q', 'p'].map(named), [named('gone')]]);
      await t.profile({ config: {} });
      await t.api('PUT', `/v1/pools/${named('q')}`, { cidr: '10.0.0.0/8', domain: t.id });
      expect(actionsOf(await plan([cluster('kept')], owned))).toEqual(['none']);
    });

    it("takes over another's resource only if that is allowed", async () => {
      await apply([cluster('a')], { owner: named('first') });
      expect((await tryPlan([cluster('a')], { owner: t.id })).status).toBe(409);
      await apply([cluster('a')], { owner: t.id, allow: ['takeover'] });
      expect((await plan([], { owner: named('first'), prune: true })).changes).toEqual([]);
    });

    it('is refused from a checkout that lacks the last commit that changed something', async () => {
      const from = (commit, ancestors, more = {}) => ({ owner: t.id, source: { commit, ancestors }, ...more });
      const at = (rate) => [cluster('a', plain(auditRate(rate)))];
      await apply(at(1), from('c1', []));
      const early = await plan([cluster('b')], from('side', ['c1']));
      await apply(at(2), from('c2', ['c1']));
      await apply(at(2), from('readme', ['c2']));
      expect((await t.api('GET', `/v1/owners?name=${t.id}`)).items).toEqual([{ name: t.id, commit: 'c2' }]);
      for (const { status, body } of [await tryPlan(at(1), from('c1', [])), await tryApply(early)]) {
        expect([status, body.detail]).toEqual([409, expect.stringContaining('lacks commit c2')]);
      }
      const forced = await plan(at(1), from('c1', [], { allow: ['stale-checkout'] }));
      expect(rulesOf(forced.warnings)).toContain('plan-stale-checkout');
      await t.api('POST', `/v1/plans/${forced.id}/apply`, { commit: 'squashed' });
      expect((await t.api('GET', `/v1/owners?name=${t.id}`)).items[0].commit).toBe('squashed');
    });
  });
});
