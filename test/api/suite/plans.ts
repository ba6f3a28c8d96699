import { expect, it } from 'vitest';
import { AUDIT_RATE_PATH, auditRate, plain } from '../../support/documents.ts';

/** test/fleet/plans.test.ts has the rest, on one runtime. */
export function plans(t) {
  it("tell a pruned cluster's agent of the deletion, once they are applied", async () => {
    const [a, b] = ['a', 'b'].map((suffix) => ({ kind: 'Cluster', name: `${t.id}-${suffix}`, ...plain() }));
    const plan = (documents) => t.api('POST', '/v1/plans', { documents, owner: t.id, prune: true });
    await t.api('POST', `/v1/plans/${(await plan([a, b])).id}/apply`);
    const [agent, revoked] = [
      await t.api('POST', `${t.pathOf('a')}/tokens`),
      await t.api('POST', `${t.pathOf('a')}/tokens`),
    ];
    await t.api('DELETE', `/v1/tokens/${revoked.id}`);
    const poll = ({ token }) => t.request('GET', `${t.pathOf('a')}/bundle`, undefined, { token });

    const pruning = await plan([b]);
    const { uid } = (await poll(agent)).body;
    await t.api('POST', `/v1/plans/${pruning.id}/apply`);
    expect((await poll(agent)).body).toMatchObject({ status: 401, deletion: { cluster: a.name, uid } });
    expect((await poll(revoked)).body).not.toHaveProperty('deletion');
  });

  it('are made by a planner from parts, and applied once by an editor', async () => {
    const [planner, editor] = [await t.as('planner'), await t.as('editor')];
    await t.member('a', plain());
    const profile = { kind: 'Profile', name: `${t.id}-p`, selector: `test=${t.id}`, config: auditRate(5) };
    const cluster = { kind: 'Cluster', name: `${t.id}-b`, ...plain({ labels: { test: t.id } }) };
    const parts = [];
    for (const each of [profile, cluster]) {
      parts.push((await t.api('POST', '/v1/plan-parts', { documents: [each] }, planner)).id);
    }
    expect((await t.request('POST', '/v1/plans', { parts }, editor)).status).toBe(404);
    const { status, body: plan } = await t.request('POST', '/v1/plans', { parts, owner: t.id }, planner);
    expect([status, plan.state, plan.clusters]).toEqual([201, 'pending', [`${t.id}-a`, `${t.id}-b`]]);
    expect(plan.changes[0].reach.groups).toMatchObject([{ diff: [{ path: AUDIT_RATE_PATH, after: 5 }] }]);
    expect(await t.api('GET', `/v1/plans/${plan.id}`)).toEqual(plan);
    expect((await t.request('POST', '/v1/plans', { parts }, planner)).status).toBe(404);

    const apply = (options) => t.request('POST', `/v1/plans/${plan.id}/apply`, undefined, options);
    expect((await apply(planner)).status).toBe(403);
    expect(await t.rates('a')).toEqual([undefined]);
    const replies = await Promise.all([apply(editor), apply(editor)]);
    expect(replies.map(({ body }) => body.state)).toEqual(['applied', 'applied']);
    expect(await t.rates('a', 'b')).toEqual([5, 5]);
    expect((await t.bundle('a')).revision).toBe(2);
    expect((await t.api('GET', `/v1/plans?owner=${t.id}&state=applied`)).items).toMatchObject([{ id: plan.id }]);
  });
}
