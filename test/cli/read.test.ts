import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, it } from 'vitest';
import { onPostgres, useHub } from '../api/world.ts';
import { auditRate, DEGRADED, plain } from '../support/documents.ts';
import { freePort } from '../support/process.ts';
import { describeWith } from '../support/suite.ts';
import { cellsOf, useShell } from './shell.ts';

describeWith(['postgres'], 'the commands that read and steer', () => {
  const sh = useShell();
  const t = useHub(onPostgres({}, sh.startHub));

  describe('get', () => {
    it('lists clusters by selector and state, in the spellings of kubectl', async () => {
      for (const suffix of ['a', 'b']) await t.member(suffix, plain(), { side: suffix });
      await t.report('a');
      const [a, b, mine] = [`${t.id}-a`, `${t.id}-b`, `-l test=${t.id}`];
      expect(cellsOf(await sh.ok(`get clusters ${mine}`)).map((row) => row.slice(0, 4))).toEqual([
        ['NAME', 'STATE', 'HEALTH', 'RELEASE'],
        [a, 'in-sync', 'healthy', '4.20'],
        [b, 'pending', 'unknown', '4.20'],
      ]);
      expect(await sh.ok(`get cluster ${mine} --state pending -o name`)).toBe(`cluster/${b}\n`);
      expect(await sh.ok(`get Clusters --selector=test=${t.id},side!=b -oname`)).toBe(`cluster/${a}\n`);
      expect(cellsOf(await sh.ok(`get cluster/${a} --show-labels --no-headers`))).toEqual([
        expect.arrayContaining([a, expect.stringContaining('side=a')]),
      ]);
      expect(await sh.json(`get cluster ${a}`)).toMatchObject({ kind: 'Cluster', name: a, ...plain() });
      expect((await sh.json(`get cluster/${a} cluster/${b}`)).items).toHaveLength(2);
      expect(await sh.json('get clusters -l none=such')).toEqual({ items: [] });
      expect(cellsOf(await sh.ok(`get fleet ${mine}`))[1].slice(0, 4)).toEqual(['all', '2', '1', '1']);
      const events = cellsOf(await sh.ok(`get audit ${mine} --limit 1 --no-headers`));
      expect(events.map((row) => row.slice(1))).toEqual([['admin', 'cluster.settled', a, '1']]);
    });

    it.each([
      ['get pods', 2, 'is not a kind'],
      ['get cluster gone', 1, 'There is no cluster "gone"'],
      ['get cluster/..', 2, 'does not name a cluster'],
      ['get profiles -l env=prod', 2, '--selector does not go with'],
      ['get cluster a --state silent', 2, '--state does not go with'],
      ['get clusters -l =', 2, 'selector'],
      ['get clusters --state running', 2, 'state takes one of'],
      ['describe clusters', 2, 'Name a cluster'],
      ['rollout status gone', 1, 'There is no rollout "gone"'],
    ])('refuses `%s` in one line', async (line, exit, cause) => {
      const { code, out, err } = await sh.run(line);
      expect([code, out, err.split('\n')]).toEqual([exit, '', [expect.stringContaining(cause), '']]);
    });
  });

  it("describes a cluster and a profile, with an agent's text spelt out", async () => {
    await t.member('a', { network: plain().network });
    await t.profile({ config: auditRate(5) });
    await t.report('a', [{ type: 'Degraded', status: 'True', reason: 'Bad', message: 'a\u001b[2J\nName: b\u202e' }]);
    const out = await sh.ok(`describe cluster ${t.id}-a`);
    expect(out).toMatch(new RegExp(`Profiles: +${t.id}-p \\(revision 1\\)`));
    expect(out).toMatch(/State: +degraded/);
    expect(out).toContain('a\\u001b[2J; Name: b\\u202e');
    expect(out).toMatch(/Warnings:\n {2}warning: release: /);
    expect(await sh.ok(`describe profile/${t.id}-p`)).toMatch(/Clusters: +1\n[\s\S]*rateLimit: 5/);
    expect(cellsOf(await sh.ok(`get profile ${t.id}-p`))[1].slice(0, 2)).toEqual([`${t.id}-p`, `test=${t.id}`]);
  });

  describe('rollout', () => {
    async function begin(policy = {}) {
      for (const suffix of ['a', 'b']) await t.member(suffix, plain(), { side: suffix });
      const rollout = { waves: [{ selector: 'side=a' }], soakSeconds: 0, ...policy };
      return (await t.profile({ config: auditRate(5), rollout })).body.status.rollout.id;
    }

    it('is watched to its end, with a line for each change', async () => {
      await begin();
      const watch = sh.start(`rollout status profile/${t.id}-p --watch`);
      await watch.ready(() => watch.output().includes('wave 1/2: 0 of 2 passed, 1 released'));
      await t.report('a');
      await watch.ready(() => watch.output().includes('wave 2/2: 1 of 2 passed, 1 released'));
      await t.report('b');
      expect(await watch.exited).toBe(0);
      await expect.poll(watch.output).toContain('revision 1: completed');
      const lines = watch.output().split('\n').filter(Boolean);
      expect(new Set(lines).size).toBe(lines.length);
    });

    it('ends a watch with 1 at a failure, and goes on without the failed cluster', async () => {
      const id = await begin({ deadlineSeconds: 1 });
      await t.report('a', DEGRADED);
      const { code, out } = await sh.run(`rollout status ${id} -w`);
      expect(code).toBe(1);
      expect(out).toMatch(new RegExp(`: paused[\\s\\S]*FAILED +WHY\\n${t.id}-a `));
      const resumed = await sh.json(`rollout resume ${id} --skip-failed`);
      expect(resumed.waves[0].counts).toMatchObject({ skipped: 1, failed: 0 });
    });

    it('is paused, resumed and taken back', async () => {
      const id = await begin();
      expect(await sh.run(`rollout status ${id} --timeout 1s`)).toMatchObject({
        code: 1,
        err: expect.stringContaining('The time is up'),
      });
      expect(await sh.ok(`rollout status ${id}`)).toMatch(new RegExp(`AWAITED +WHY\\n${t.id}-a +No agent`));
      expect(await sh.ok(`rollout pause ${t.id}-p`)).toContain('is paused');
      expect(await sh.ok(`get rollouts --profile ${t.id}-p --state paused -o name`)).toBe(`rollout/${id}\n`);
      expect(await sh.ok(`describe rollout ${id}`)).toContain('paused (Paused by admin)');
      expect(await sh.ok(`rollout resume rollout/${id}`)).toContain('is running');
      expect((await sh.run(`rollout abort ${id} --rollback`)).code).toBe(5);
      expect(await t.rates('a', 'b')).toEqual([5, undefined]);
      await sh.ok(`rollout abort ${id} --rollback --yes`);
      await expect.poll(() => t.rates('a', 'b')).toEqual([undefined, undefined]);
    });
  });

  it('allocates a block once, finds its holder and releases it', async () => {
    await t.api('PUT', `/v1/pools/${t.id}`, { cidr: '10.64.0.0/10', domain: t.id });
    const block = `${t.id} edge-1 --purpose pods`;
    for (const bits of ['16', '/16']) {
      expect(await sh.ok(`pool allocate ${block} --prefix-length ${bits}`)).toBe('10.64.0.0/16\n');
    }
    const row = ['10.64.0.0/16', 'edge-1', 'allocation', t.id, t.id, 'pods', '-'];
    for (const line of ['pool who 10.64.3.9', `get addresses --pool ${t.id}`, `describe pool ${t.id}`]) {
      expect(cellsOf(await sh.ok(line)).at(-1)).toEqual(row);
    }
    expect(await sh.run(`delete pool ${t.id}`)).toMatchObject({ code: 1, err: expect.stringContaining('allocations') });
    await sh.ok(`pool release ${block}`);
    expect(await sh.run('pool who 10.64.3.9')).toMatchObject({ code: 1, out: '' });
  });

  it('makes a token that works within its limits, until it is revoked', async () => {
    await t.member('a', plain());
    const token = (await sh.ok(`token create ${t.id} -l test=${t.id} --expires-in 2h`)).trim();
    const as = { env: { FLEETCONF_TOKEN: token } };
    expect(await sh.ok('get clusters -o name', as)).toBe(`cluster/${t.id}-a\n`);
    expect((await sh.run(`delete cluster ${t.id}-a --yes`, as)).code).toBe(4);

    const listed = (await sh.json('token list')).items.find(({ name }) => name === t.id);
    expect(Math.round((Date.parse(listed.expiresAt) - Date.parse(listed.createdAt)) / 3_600_000)).toBe(2);
    await sh.ok(`token revoke token/${listed.id}`);
    const { code, err } = await sh.run('get clusters', as);
    expect([code, err.split('\n')]).toEqual([4, [expect.stringContaining('The hub refused the token'), '']]);
    expect(err).not.toContain(token);
    expect(await sh.json(`token create --cluster ${t.id}-a`)).toMatchObject({ role: 'agent', cluster: `${t.id}-a` });
  });

  it('says in one line that there is no token, no hub, or something else at that address', async () => {
    const other = createServer((_, reply) => reply.end('<html>')).listen(0, '127.0.0.1');
    await once(other, 'listening');
    const cases = [
      [{ FLEETCONF_TOKEN: '' }, 4, 'There is no token'],
      [{ FLEETCONF_URL: 'ftp://127.0.0.1' }, 2, 'must start with http'],
      [{ FLEETCONF_URL: `http://127.0.0.1:${await freePort()}` }, 3, 'ECONNREFUSED'],
      [{ FLEETCONF_URL: `http://127.0.0.1:${other.address().port}` }, 3, 'is that a fleetconf hub?'],
    ];
    for (const [env, exit, cause] of cases) {
      const { code, err } = await sh.run('get clusters', { env });
      expect([code, err.split('\n')]).toEqual([exit, [expect.stringContaining(cause), '']]);
    }
    other.close();
  });
});
