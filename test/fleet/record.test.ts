import { expect, test } from 'vitest';
import { azureCluster } from '../runtime/support/fleet.ts';
import { auditRate, DEGRADED, plain } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { conf, useClockedHub } from './clocked.ts';

describeWith(['postgres'], 'the record of a change', () => {
  const t = useClockedHub();
  const person = async (name, role = 'editor') => ({
    token: (await t.api('POST', '/v1/tokens', { name, role })).token,
  });
  const events = async (query, as?) => (await t.api('GET', `/v1/audit?${query}`, undefined, as)).items;
  const direct = (author, reason = null, commit = null) => ({ plan: null, author, approvers: [], reason, commit });

  /** Of the cluster's newest revision, which its audit event must agree with. */
  async function recordOf(suffix) {
    await t.settled();
    const [{ actor, provenance }] = (await t.api('GET', `${t.pathOf(suffix)}/revisions`)).items;
    const writes = (await events(`cluster=${t.id}-${suffix}`)).filter(({ detail }) => detail.cause);
    expect(writes.at(-1)).toMatchObject({ actor, provenance });
    return [actor, provenance];
  }

  test('of a direct write has its author, reason and commit, down to its waves and their approvers', async () => {
    const [ana, ben, cy] = [await person('ana'), await person('ben'), await person('cy')];
    await t.fleet({ a: { ring: '1' }, b: { ring: '2' } });
    const waves = [{ selector: 'ring=1' }, { selector: 'ring=2', approvals: 1 }];
    const spec = { config: conf('new'), rollout: { soakSeconds: 0, waves } };
    await t.profile(spec, { ...ana, query: '?reason=CHG-7&commit=abc123' });
    const asked = direct('ana', 'CHG-7', 'abc123');
    expect(await recordOf('a')).toEqual(['ana', asked]);
    expect((await t.api('GET', `/v1/profiles/${t.id}-p/revisions`)).items[0].provenance).toEqual(asked);

    await t.report('a');
    await expect.poll(async () => (await t.rollout()).awaitsApproval).toBe(1);
    const path = `/v1/rollouts/${(await t.rollout()).id}`;
    await t.api('POST', `${path}/approve`, undefined, ben);
    expect(await recordOf('b')).toEqual(['ana', { ...asked, approvers: ['ben'] }]);

    await t.api('POST', `${path}/abort?rollback=true&allAtOnce=true&reason=INC-2`, undefined, cy);
    expect(await recordOf('b')).toEqual(['cy', direct('cy', 'INC-2')]);
    expect(await t.api('GET', '/metrics')).toContain('fleetconf_recent_rollbacks{trigger="automatic"} 0');
  });

  test('of an automatic rollback names the hub and the rollout, and shows in the metrics', async () => {
    await t.fleet({ a: {} });
    await t.start(conf('new'), { onFailure: 'rollback' }, '?reason=CHG-8');
    await t.report('a', DEGRADED);
    await t.pass(200);
    await t.report('a', DEGRADED);
    const { id } = await t.reaches('rolling-back');
    expect(await recordOf('a')).toEqual(['fleetconf', direct('fleetconf', `Rollout ${id} failed`)]);
    const detail = { automatic: true, cause: expect.stringContaining('1 cluster failed') };
    expect(await events(`name=${id}`)).toMatchObject([{ actor: 'fleetconf', provenance: { reason: 'CHG-8' }, detail }]);
    expect(await t.api('GET', '/metrics')).toContain('fleetconf_recent_rollbacks{trigger="automatic"} 1');
  });

  test('of a plan has its approvers', async () => {
    const [ana, ben] = [await person('ana', 'planner'), await person('ben')];
    const documents = [{ kind: 'Cluster', name: `${t.id}-a`, ...plain() }];
    const { id } = await t.api('POST', '/v1/plans', { documents, reason: 'CHG-9', source: 'def' }, ana);
    await t.api('POST', `/v1/plans/${id}/approve`, undefined, ben);
    await t.api('POST', `/v1/plans/${id}/apply`);
    expect(await recordOf('a')).toEqual(['admin', { ...direct('ana', 'CHG-9', 'def'), plan: id, approvers: ['ben'] }]);
  });

  test('is found by time, actor and cluster', async () => {
    await t.api('PUT', t.path, plain(auditRate(1)));
    await t.api('PUT', t.path, plain(auditRate(2)), await person('dee & co'));
    await t.api('PUT', t.path, plain(auditRate(3)));
    await t.sql(
      "update audit set at = '2030-01-01T00:00Z'::timestamptz + revision * interval '1 day' where name = $1",
      t.id,
    );
    const revisions = async (query) => (await events(`cluster=${t.id}&${query}`)).map(({ revision }) => revision);
    expect(await revisions('actor=dee+%26+co')).toEqual([2]);
    expect(await revisions('since=2030-01-03')).toEqual([2, 3]);
    expect(await revisions('until=2030-01-03T01:00:00%2B01:00')).toEqual([1]);
    expect(await revisions('since=2030-01-03&actor=admin')).toEqual([3]);
    for (const bad of ['yesterday', '2030-02-30', '2030-01-03T01:00:00', '0000-01-01']) {
      const { status, body } = await t.request('GET', `/v1/audit?since=${bad}`);
      expect([status, body.detail]).toEqual([400, expect.stringContaining('a time like')]);
    }
  });

  test("outlives its cluster, and shows each reader what that reader's role and selector allow", async () => {
    for (const region of ['made-up-north', 'made-up-south']) {
      await t.member('a', plain({ vars: { region }, ...auditRate(region.endsWith('north') ? 1 : 2) }));
    }
    await t.api('DELETE', `${t.pathOf('a')}?reason=retired`);
    await t.member('a', plain(), { test: 'another' });
    const [viewer, editor] = [await t.as('viewer', `test=${t.id}`), await t.as('editor')];
    const ids = (await events(`cluster=${t.id}-a`, viewer)).map(({ id }) => id);
    const read = (as) => Promise.all(ids.map((id) => t.api('GET', `/v1/audit/${id}`, undefined, as)));

    const seen = await read(viewer);
    expect(seen.map(({ action }) => action)).toEqual(['cluster.create', 'cluster.update', 'cluster.delete']);
    expect(seen[1].diff).toContainEqual({ path: expect.stringContaining('rateLimit'), before: 1, after: 2 });
    expect(seen[2].provenance).toEqual(direct('admin', 'retired'));
    expect(JSON.stringify(seen)).not.toContain('made-up');
    const change = { path: 'vars.region', before: 'made-up-north', after: 'made-up-south' };
    expect((await read(editor))[1].diff).toContainEqual(change);
    const outsider = await t.as('editor', 'test=another');
    expect((await t.request('GET', `/v1/audit/${ids[1]}`, undefined, outsider)).status).toBe(404);
  });

  test('keeps no credential', async () => {
    for (const secret of ['made-up-one', 'made-up-two']) {
      await t.api('PUT', t.path, azureCluster({ config: `{"aadClientSecret": "${secret}"}` }));
    }
    await t.api('DELETE', t.path);
    const stored = await t.sql('select diffs::text from audit where name = $1 and diffs is not null', t.id);
    expect(stored).toHaveLength(3);
    expect(JSON.stringify(stored)).toContain('aadClientSecret');
    expect(JSON.stringify(stored)).not.toContain('made-up');
  });
});
