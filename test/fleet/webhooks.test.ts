import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { EVENT_TYPES } from '../../src/domain/model/webhooks.ts';
import { slackEvent, slackSummary } from '../../src/hub/webhooks/messages.ts';
import { secondsToWait } from '../../src/hub/webhooks/send.ts';
import { hookUp, shortestGap } from '../api/suite/webhooks.ts';
import { auditRate, DEGRADED, HEALTHY, plain } from '../support/documents.ts';
import { startHub } from '../support/hub.ts';
import { query } from '../support/postgres.ts';
import { SECRET_PATH, startReceiver } from '../support/receiver.ts';
import { describeWith } from '../support/suite.ts';
import { conf, useClockedHub } from './clocked.ts';

const CREATED = { events: ['cluster.created'] };

test('the wait doubles up to five minutes, and a receiver may ask for up to an hour', () => {
  expect([0, 1, 2, 9, 5000].map((failures) => secondsToWait(failures))).toEqual([1, 2, 4, 300, 300]);
  expect([-1, 30, 1e9].map((asked) => secondsToWait(0, asked))).toEqual([1, 30, 3600]);
});

test("in Slack's format users' text stays text", () => {
  const slack = (reason) => {
    const provenance = { plan: null, author: 'ana', approvers: ['<@U1>'], reason, commit: null };
    const event = { action: 'rollout.paused', kind: 'rollout', name: 'r1', actor: 'ana', provenance, detail: {} };
    return slackEvent(event);
  };
  const text = 'rollout/r1 paused\nBy: ana\nApproved by: &lt;@U1&gt;\nReason: &lt;!channel&gt; &amp; *x* By: ben';
  expect(slack('<!channel> & *x*\nBy: ben')).toMatchObject({
    text,
    mrkdwn: false,
    blocks: [{ text: { type: 'plain_text', text } }],
  });
  const long = slack('&'.repeat(1000)).text;
  expect([long.length < 3000, long.slice(-5)]).toEqual([true, '&amp;']);
});

test('a summary of every type, with the longest names, leaves none out', () => {
  const examples = Array(5).fill('n'.repeat(63)).join(', ');
  const summaries = Object.keys(EVENT_TYPES).map((action) => ({ action, events: 20_000, names: 20_000, examples }));
  for (let types = 1; types <= summaries.length; types++) {
    expect(slackSummary(summaries.slice(0, types)).text).toMatch(/fleetconf get audit$/);
  }
});

describeWith(['postgres'], 'webhooks', () => {
  const t = useClockedHub();
  /** All that was announced before a marker, which comes last as events are in order. */
  async function heardBy(hook) {
    const marker = `${t.id}-marker-${hook.taken.length}`;
    await t.api('PUT', `/v1/policies/${marker}`, { selector: 'none' });
    await expect.poll(hook.heard).toContain(`policy.updated ${marker}`);
    return hook.heard().filter((line) => !line.includes('-marker-'));
  }

  test('announce a silence once, and none for an outage of the hub', async () => {
    const hook = await hookUp(t, { events: ['cluster.silent', 'policy.updated'] });
    await t.fleet({ gone: {}, back: {} });
    await t.member('never-seen', plain());
    await t.outage(3600);
    expect(await heardBy(hook)).toEqual([]);
    for (const seconds of [200, 200]) {
      await t.report('back');
      await t.pass(seconds);
    }
    const gone = `cluster.silent ${t.id}-gone`;
    await expect.poll(hook.heard).toContain(gone);
    await t.report('back');
    await t.pass(200);
    expect(await heardBy(hook)).toEqual([gone]);

    await t.report('gone');
    for (const seconds of [200, 200]) {
      await t.report('back');
      await t.pass(seconds);
    }
    await expect.poll(() => hook.heard().filter((line) => line.startsWith('cluster'))).toEqual([gone, gone]);
  });

  test('announce each time that a cluster degrades or reverts itself, once', async () => {
    await t.member('a', plain());
    await t.report('a', DEGRADED);
    const { items } = await t.api('GET', `/v1/audit?cluster=${t.id}-a`);
    expect(items.map(({ action }) => action)).toEqual(['cluster.create', 'cluster.applied']);
    const hook = await hookUp(t, { events: ['cluster.degraded', 'cluster.reverted', 'policy.updated'] });
    const reverted = DEGRADED.map((each) => (each.type === 'Degraded' ? { ...each, reason: 'RevertedCutOff' } : each));
    for (const state of [HEALTHY, DEGRADED, DEGRADED, HEALTHY, reverted, reverted, HEALTHY, DEGRADED]) {
      await t.report('a', state);
    }
    expect(await heardBy(hook)).toEqual(
      ['degraded', 'reverted', 'degraded'].map((deed) => `cluster.${deed} ${t.id}-a`),
    );
  });

  test("announce a rollout's turns, a plan that waits, and broken glass", async () => {
    await t.fleet({ a: {} });
    const hook = await hookUp(t, { events: ['rollout.*', 'plan.awaits-approval', 'policy.break-glass'] });
    await t.start(conf('new'), {});
    for (const verb of ['pause', 'abort?rollback=true']) await t.command(verb);
    await t.settled();
    await t.report('a');
    await t.reaches('rolled-back');
    await t.api('PUT', `/v1/policies/${t.id}`, { selector: `test=${t.id}`, approvals: 1 });
    const document = plain({ labels: { test: t.id } });
    await t.api('POST', '/v1/plans', { documents: [{ kind: 'Cluster', name: `${t.id}-b`, ...document }] });
    await t.api('DELETE', t.pathOf('a'), undefined, { headers: { 'fleetconf-break-glass': 'INC-3' } });
    const turns = ['rollout.paused', 'rollout.rolling-back', 'rollout.rolled-back'];
    await expect
      .poll(() => hook.taken.map(({ type }) => type))
      .toEqual([...turns, 'plan.awaits-approval', 'policy.break-glass']);
    expect(hook.taken.at(-1).data.detail.reason).toBe('INC-3');
  });

  test('go out once and in order from two hubs, while a receiver that hangs holds up nothing', async () => {
    const second = await t.startOn(t.hub.DATABASE_URL);
    onTestFinished(second.stop);
    const events = ['cluster.created', 'cluster.updated'];
    const [stuck, hook] = [await hookUp(t, { events }, 'a'), await hookUp(t, { events }, 'b')];
    stuck.answer = () => new Promise(() => {});
    hook.answer = () => (hook.calls.length === 5 ? 500 : 204);
    const revisions = Array.from({ length: 20 }, (_, i) => i + 1);
    for (const rate of revisions) await (rate % 2 ? t.hub : second).request('PUT', t.path, plain(auditRate(rate)));
    await expect.poll(() => hook.taken.map(({ data }) => data.revision)).toEqual(revisions);
    expect(hook.calls).toHaveLength(21);
    expect(new Set(stuck.calls.map(({ json }) => json.data.revision))).toEqual(new Set([1]));
    expect((await stuck.status()).pending).toBe(20);
    expect(
      await t.sql(
        "select query from pg_stat_activity where xact_start < now() - interval '900 ms' and query like '%webhooks%'",
      ),
    ).toEqual([]);
  });

  test("keep to Slack's pace from two hubs, also when each event finds the webhook idle", async () => {
    const second = await t.startOn(t.hub.DATABASE_URL);
    onTestFinished(second.stop);
    const hook = await hookUp(t, { events: ['cluster.*'], format: 'slack' });
    for (const rate of [1, 2, 3, 4, 5, 6]) {
      await (rate % 2 ? t.hub : second).request('PUT', t.path, plain(auditRate(rate)));
      await expect.poll(() => hook.taken.length, { interval: 10 }).toBe(rate);
    }
    expect(shortestGap(hook)).toBeGreaterThan(990);
  });

  test('wait 15 seconds for an answer, and no other hub sends meanwhile', async () => {
    const second = await t.startOn(t.hub.DATABASE_URL);
    onTestFinished(second.stop);
    const [slow, stuck] = [await hookUp(t, CREATED, 'a'), await hookUp(t, CREATED, 'b')];
    slow.answer = () => sleep(11_000, 204);
    stuck.answer = () => new Promise(() => {});
    await t.api('PUT', t.path, plain());
    await expect.poll(stuck.status).toMatchObject({ failures: 1, lastError: 'No answer within 15 s' });
    expect([slow.calls.length, await slow.status()]).toMatchObject([1, { pending: 0, failures: 0 }]);
    await expect.poll(() => stuck.calls.length).toBe(2);
    expect(shortestGap(stuck)).toBeGreaterThan(15_000);
  });

  test('are not sent twice when a hub stops during a request', async () => {
    const receiver = await startReceiver();
    onTestFinished(receiver.stop);
    const hub = await t.startOn(await t.postgres.createDatabase());
    receiver.answer = () => sleep(1000, 204);
    await hub.request('PUT', '/v1/webhooks/a', { url: receiver.url });
    await hub.request('PUT', '/v1/clusters/one', plain());
    await expect.poll(() => receiver.calls.length).toBe(1);
    await hub.stop();
    const [row] = await query(hub.DATABASE_URL, 'select delivered_at, lease from webhooks');
    expect(row).toEqual({ delivered_at: expect.any(Date), lease: null });
  });

  test('are sent again after a hub is killed in a request, and no log has the secret or the path', async () => {
    const receiver = await startReceiver();
    const first = await startHub({ DATABASE_URL: await t.postgres.createDatabase(), FLEETCONF_LOG_LEVEL: 'info' });
    onTestFinished(() => first.stop().finally(receiver.stop));
    const { secret } = await first.api('PUT', '/v1/webhooks/a', { url: receiver.url });
    receiver.answer = () => (receiver.calls.length === 1 ? 503 : new Promise(() => {}));
    for (const name of ['one', 'two']) await first.api('PUT', `/v1/clusters/${name}`, plain());
    await expect.poll(() => receiver.calls.length).toBe(2);
    await first.stop('SIGKILL');
    expect(first.output()).toContain('HTTP 503');
    for (const hidden of [secret, SECRET_PATH]) expect(first.output()).not.toContain(hidden);

    receiver.answer = () => 204;
    await query(first.env.DATABASE_URL, "update webhooks set leased_until = leased_until - interval '30 s'");
    const second = await t.startOn(first.env.DATABASE_URL);
    onTestFinished(second.stop);
    await expect.poll(receiver.heard).toEqual(['cluster.created one', 'cluster.created two']);
    expect(new Set(receiver.calls.slice(0, 3).map(({ headers }) => headers['webhook-id'])).size).toBe(1);
  });
});
