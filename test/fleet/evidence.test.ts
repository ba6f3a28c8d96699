import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { auditRate, DEGRADED, HEALTHY, PROGRESSING, plain } from '../support/documents.ts';
import { startReceiver } from '../support/receiver.ts';
import { describeWith } from '../support/suite.ts';
import { useClockedHub } from './clocked.ts';

const NO_RECORD = { appliedAt: null, settledAt: null, disruptedNodes: null, carriedBy: null };
const TIME = expect.stringMatching(/^\d{4}-.*Z$/);
const DRIFTED = { type: 'Drifted', status: 'True' };
const because = (reason) => HEALTHY.map((one) => (one.type === 'Available' ? { ...one, reason } : one));
const [OBSERVING, ENFORCING] = [because('Observing'), because('AsExpected')];
const nodes = (disrupted, done = true) => ({ nodes: { total: 6, updated: 6, degraded: 0, done, disrupted } });

describeWith(['postgres'], 'the evidence of a change', () => {
  const world = useClockedHub();
  const { api, report, sql } = world;
  const write = (rate, more = {}) => world.member('a', plain({ ...auditRate(rate), ...more }));
  const revision = (number) => api('GET', `${world.pathOf('a')}/revisions/${number}`);
  const events = async (suffix = 'a') =>
    (await api('GET', `/v1/audit?cluster=${world.id}-${suffix}`)).items.filter(({ action }) =>
      /applied|settled/.test(action),
    );
  const told = async (suffix?) =>
    (await events(suffix)).map(({ action, revision }) => `${action.slice('cluster.'.length)} ${revision}`);

  test('is written once, however often the cluster repeats itself or flaps', async () => {
    await api('PUT', `${world.pathOf('a')}?reason=CHG-7`, plain());
    expect(await revision(1)).toMatchObject(NO_RECORD);
    await report('a', PROGRESSING, nodes(2, false));
    await report('a', HEALTHY, nodes(3, false));
    await report('a', PROGRESSING, nodes(0, false));
    expect(await revision(1)).toMatchObject({ appliedAt: TIME, settledAt: null, disruptedNodes: 3 });
    await Promise.all([report('a', HEALTHY, nodes(6)), report('a', HEALTHY, nodes(6))]);
    const { appliedAt, settledAt } = await revision(1);

    await report('a', DEGRADED);
    await report('a', PROGRESSING, { appliedRevision: 0 });
    await report('a', PROGRESSING, { appliedRevision: 0, revisionUnknown: true });
    await report('a', HEALTHY, nodes(9));
    const record = { appliedAt, settledAt, disruptedNodes: 6 };
    expect((await api('GET', `${world.pathOf('a')}/revisions`)).items).toMatchObject([record]);
    expect(await events()).toMatchObject([
      { action: 'cluster.applied', revision: 1, provenance: { reason: 'CHG-7' }, detail: { appliedAt, carries: [] } },
      { action: 'cluster.settled', revision: 1, provenance: { reason: 'CHG-7' }, detail: record },
    ]);
  });

  test('an unchanged report does not ask for the revision', async () => {
    await write(1);
    for (const conditions of [PROGRESSING, HEALTHY]) {
      const send = () =>
        world.request('PUT', `${world.pathOf('a')}/status`, { appliedRevision: 1, conditions, ...nodes(3) });
      await send();
      await sql('alter table revisions rename column settled_at to aside');
      const { status } = await send().finally(() => sql('alter table revisions rename column aside to settled_at'));
      expect(status).toBe(204);
    }
  });

  test('reports that share a batch each get their own', async () => {
    const suffixes = ['a', 'b', 'c'];
    for (const [i, suffix] of suffixes.entries()) {
      for (let rate = 0; rate <= i; rate++) await world.member(suffix, plain(auditRate(rate + 1)));
    }
    await Promise.all(suffixes.map((suffix, i) => report(suffix, HEALTHY, { appliedRevision: i + 1, ...nodes(i) })));
    const details = await Promise.all(suffixes.map(async (each) => (await events(each)).map(({ detail }) => detail)));
    expect(details).toMatchObject([
      [{ carries: [] }, { disruptedNodes: 0 }],
      [{ carries: [1] }, { disruptedNodes: 1 }],
      [{ carries: [1, 2] }, { disruptedNodes: 2 }],
    ]);
  });

  test('a replaced revision never settles, and a skipped one names the one that carried it', async () => {
    await write(1);
    await report('a', PROGRESSING);
    await write(2);
    await report('a', HEALTHY, { appliedRevision: 1, attemptedRevision: 2 });
    await write(3);
    await report('a');
    await report('a', HEALTHY, { appliedRevision: 1 });
    expect(await told()).toEqual(['applied 1', 'applied 3', 'settled 3']);
    expect(await Promise.all([1, 2, 3].map(revision))).toMatchObject([
      { ...NO_RECORD, appliedAt: TIME },
      { ...NO_RECORD, carriedBy: 3 },
      { ...NO_RECORD, appliedAt: TIME, settledAt: TIME },
    ]);
  });

  test('a revision in observe mode is not applied, whatever the conditions say', async () => {
    await write(1, { mode: 'observe' });
    for (const conditions of [OBSERVING, HEALTHY]) await report('a', conditions);
    expect([await told(), await revision(1)]).toMatchObject([[], NO_RECORD]);
    await write(1);
    await report('a', ENFORCING);
    expect(await told()).toEqual(['applied 2', 'settled 2']);
  });

  test('a revision that is matched under a hold is applied only once it is enforced', async () => {
    await write(1);
    await api('PUT', `${world.pathOf('a')}/hold`, { reason: 'INC-42' });
    for (const conditions of [HEALTHY, OBSERVING]) await report('a', conditions);
    await api('DELETE', `${world.pathOf('a')}/hold`);
    await report('a', OBSERVING);
    await report('a', ENFORCING, { attemptedRevision: 2 });
    expect(await told()).toEqual([]);
    await report('a', ENFORCING);
    expect(await told()).toEqual(['applied 1', 'settled 1']);
  });

  test('a revision that was applied just before a hold counts, but a fix by hand does not settle it', async () => {
    await write(1);
    await api('PUT', `${world.pathOf('a')}/hold`, { reason: 'INC-42' });
    await report('a', ENFORCING, nodes(3, false));
    await report('a', [...OBSERVING, DRIFTED]);
    await report('a', [...ENFORCING, DRIFTED, { type: 'Suspended', status: 'True' }]);
    expect(await told()).toEqual(['applied 1']);
  });

  test('a revision that was applied with the hub out of reach counts, although a hold came before its report', async () => {
    await write(1);
    await api('PUT', `${world.pathOf('a')}/hold`, { reason: 'INC-42' });
    await report('a', [...OBSERVING, DRIFTED], { appliedAt: (await revision(1)).createdAt });
    expect(await told()).toEqual(['applied 1']);
  });

  test.each([
    ['is taken', 1, true],
    ['is not taken from before the revision', -60, false],
    ['is not taken from the future', 7200, false],
  ])("the cluster's own time %s", async (_, secondsAfterWrite, isTaken) => {
    await write(1);
    const claimed = new Date(Date.parse((await revision(1)).createdAt) + secondsAfterWrite * 1000).toISOString();
    await world.pass(60);
    await report('a', HEALTHY, { appliedAt: claimed });
    const { appliedAt, settledAt } = await revision(1);
    expect(appliedAt).toBe(isTaken ? claimed : settledAt);
  });

  test('a revision that was applied before the hub kept this record gets no time, also after a hold', async () => {
    await write(1);
    await report('a', PROGRESSING);
    await sql(`alter table reports alter column enforced_revision drop not null;
      update revisions set applied_at = null; update reports set enforced_revision = null;
      delete from audit where action = 'cluster.applied'`);
    await sql(readFileSync(new URL('../../migrations/0030_stored_forms.sql', import.meta.url), 'utf8'));
    for (const conditions of [ENFORCING, OBSERVING, ENFORCING]) await report('a', conditions, nodes(3));
    await write(2);
    await report('a');
    expect([await told(), await revision(1)]).toMatchObject([['applied 2', 'settled 2'], NO_RECORD]);
  });

  test.each([
    ['another digest', { appliedRevision: 2, appliedDigest: 'of-a-lost-revision' }],
    ['no digest', { appliedRevision: 2 }],
    ['a later number', { appliedRevision: 5 }],
  ])('a revision that a restore has lost is not credited, with %s', async (_, lost) => {
    await write(1);
    await report('a');
    await world.onRestoredHub(async () => {
      await write(2);
      for (const conditions of [PROGRESSING, HEALTHY]) await report('a', conditions, lost);
      await world.settled();
      await report('a', HEALTHY, { ...lost, ...nodes(3) });
      expect([await told(), await revision(2)]).toMatchObject([['applied 1', 'settled 1'], NO_RECORD]);
      const next = (await write(3)).revision;
      await report('a');
      expect((await told()).slice(2)).toEqual([`applied ${next}`, `settled ${next}`]);
    });
  });

  test("the events are kept for as long as their revision's own", async () => {
    const kept = async () =>
      (await sql('select kept from audit where name = $1 and revision = 1', `${world.id}-a`)).map(({ kept }) => kept);
    await write(1);
    await report('a');
    expect(await kept()).toEqual([true, true, true]);
    await api('DELETE', world.pathOf('a'));
    expect(await kept()).toEqual([false, false, false]);
    await write(1);
    await report('a');
    expect(await told()).toEqual(['applied 1', 'settled 1', 'applied 1', 'settled 1']);
  });

  test('webhooks get the events, and Slack only where it names them', async () => {
    const specs = { siem: {}, chat: { format: 'slack' }, log: { format: 'slack', events: ['cluster.settled'] } };
    const taken = {};
    for (const [name, spec] of Object.entries(specs)) {
      const receiver = await startReceiver();
      onTestFinished(() => api('DELETE', `/v1/webhooks/${name}`).finally(receiver.stop));
      await api('PUT', `/v1/webhooks/${name}`, { url: receiver.url, ...spec });
      taken[name] = receiver.taken;
    }
    await write(1);
    await report('a', HEALTHY, nodes(0));
    await write(2);
    await expect
      .poll(() => taken.siem.map(({ type }) => type).slice(-3))
      .toEqual(['cluster.applied', 'cluster.settled', 'cluster.updated']);
    await expect.poll(() => taken.log).toMatchObject([{ text: expect.stringMatching(/has settled.*disrupted: 0/s) }]);
    await expect.poll(() => taken.chat.at(-1)?.text).toContain(`${world.id}-a updated`);
    expect(JSON.stringify(taken.chat)).not.toMatch(/applied|settled/);
  });
});
