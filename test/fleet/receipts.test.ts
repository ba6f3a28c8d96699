import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { RECEIPT_HEADER, REPORT_WANTED_HEADER } from '../../src/contract/protocol.ts';
import { azure, DEGRADED, HEALTHY, withMtu } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';
import { conf, useClockedHub } from './clocked.ts';

describeWith(['postgres'], 'asking for a report in place of its repetition', () => {
  const t = useClockedHub();

  /** An agent's requests for cluster `a`, which has reported once. */
  async function reported(document = azure()) {
    await t.member('a', document);
    const { token } = await t.api('POST', `${t.pathOf('a')}/tokens`);
    const call = (method, path, body?, headers = {}) =>
      t.request(method, t.pathOf('a') + path, body, { token, headers });
    const agent = {
      call,
      async fetch() {
        const { headers, body } = await call('GET', '/bundle');
        Object.assign(agent, { etag: headers.get('etag'), bundle: body });
      },
      async report(more = {}, follows?) {
        const report = { appliedRevision: agent.bundle.revision, conditions: HEALTHY, ...more };
        const { status, headers } = await call('PUT', '/status', report, follows && { [RECEIPT_HEADER]: follows });
        agent.receipt = headers.get(RECEIPT_HEADER) ?? agent.receipt;
        return status;
      },
      async isAsked(query = '', receipt = agent.receipt) {
        const shown = { 'if-none-match': agent.etag, ...(receipt && { [RECEIPT_HEADER]: receipt }) };
        const { status, headers } = await call('GET', `/bundle${query}`, undefined, shown);
        expect([status, headers.get('retry-after')]).toEqual([304, null]);
        return headers.has(REPORT_WANTED_HEADER);
      },
    };
    await agent.fetch();
    await agent.report();
    return agent;
  }

  test('never asks an idle cluster, which its polls keep healthy, also after an outage', async () => {
    const agent = await reported();
    for (const elapse of [t.pass, t.outage]) {
      await elapse(30 * 86_400);
      expect(await agent.isAsked()).toBe(false);
      await expect.poll(() => t.status('a')).toMatchObject({ state: 'in-sync', health: 'healthy' });
    }
  });

  test('asks until it has a report, once another has replaced the last, and ends a held poll for that', async () => {
    const agent = await reported();
    for (const _ of [1, 2]) {
      const held = agent.isAsked('?wait=100');
      await t.report('a', DEGRADED);
      expect([await held, await agent.isAsked()]).toEqual([true, true]);
      await agent.report();
      expect(await agent.isAsked()).toBe(false);
    }
  });

  test('does not ask an agent that shows no receipt, and holds its poll', async () => {
    const agent = await reported();
    await t.report('a', DEGRADED);
    expect([await agent.isAsked('?wait=1', null), await agent.isAsked('', 'nonsense')]).toEqual([false, true]);
  });

  test('refuses a report that follows one which it does not have, and gives a dry run no receipt', async () => {
    const agent = await reported();
    const first = agent.receipt;
    expect(await agent.report({}, first)).toBe(204);
    expect(await agent.report({ conditions: DEGRADED }, first)).toBe(409);
    const dry = await agent.call('PUT', '/status?dryRun=true', { appliedRevision: 1, conditions: DEGRADED });
    expect([dry.status, dry.headers.get(RECEIPT_HEADER)]).toEqual([204, null]);
    expect([(await t.status('a')).health, await agent.isAsked()]).toEqual(['healthy', false]);
  });

  test.each([
    ['has its last report', () => undefined],
    ['lacks its last report', (agent) => agent.report({ conditions: DEGRADED })],
  ])('asks after the restore of a backup that %s', async (_, lost) => {
    const agent = await reported();
    await t.onRestoredHub(
      async () => {
        expect([await agent.isAsked('?wait=100'), await agent.isAsked()]).toEqual([true, true]);
        await agent.report({ conditions: DEGRADED });
        expect(await agent.isAsked()).toBe(false);
      },
      () => lost(agent),
    );
  });

  test('asks until the place of a permit that was never used is free again', async () => {
    const agent = await reported();
    const { revision, digest } = agent.bundle;
    const repairs = [{ object: 'ConfigMap/openshift-config/cloud-provider-config', paths: [], disrupts: true }];
    await agent.call('POST', '/permit', { revision, digest, appliedRevision: revision, disrupts: false, repairs });
    expect(await agent.isAsked()).toBe(false);
    for (const disrupted of [true, false]) {
      await t.pass(541);
      expect(await agent.isAsked()).toBe(true);
      await agent.report();
      expect([(await t.status('a')).disrupted, await agent.isAsked()]).toEqual([disrupted, false]);
    }
    await t.pass(541);
    expect(await agent.isAsked()).toBe(false);
  });

  test('asks a cluster on hold, until that is lifted', async () => {
    const agent = await reported();
    for (const method of ['PUT', 'DELETE']) {
      await t.api(method, `${t.pathOf('a')}/hold`, method === 'PUT' ? { reason: 'INC-42' } : undefined);
      await agent.fetch();
      await agent.report();
      await t.pass(541);
      expect(await agent.isAsked()).toBe(method === 'PUT');
    }
  });

  test('asks a cluster between the steps of a procedure', async () => {
    const agent = await reported(withMtu(1400, 1500));
    const done = { nodes: { total: 3, updated: 3, degraded: 0, done: true } };
    await agent.report(done);
    await t.member('a', withMtu(8900, 9000));
    await agent.fetch();
    await agent.report(done);
    // Accepting a failure frees its place, so only the procedure is left to ask for.
    await t.api('POST', `${t.pathOf('a')}/accept-failure`);
    await t.pass(541);
    expect(await t.status('a')).toMatchObject({ disrupted: false, procedure: { type: 'mtu' } });
    expect(await agent.isAsked()).toBe(true);
  });

  test('writes a large part of a report again only if it has changed', async () => {
    const agent = await reported();
    const noise = (bytes) => randomBytes(bytes).toString('hex');
    const objectsOf = () =>
      Array.from({ length: 100 }, () => ({ apiVersion: 'v1', kind: 'ConfigMap', name: noise(60), state: 'Unchanged' }));
    const [observed, objects] = [conf(noise(128 * 1024)), objectsOf()];
    const [{ toast }] = await t.sql(
      `select reltoastrelid::regclass::text as toast from pg_class where relname = 'reports'`,
    );
    const values = async () => (await t.sql(`select distinct chunk_id::text from ${toast}`)).map((row) => row.chunk_id);
    async function writtenBy(report) {
      const before = await values();
      expect(await agent.report(report)).toBe(204);
      return (await values()).filter((id) => !before.includes(id)).length;
    }
    expect(await writtenBy({ observed, objects })).toBe(2);
    expect(await writtenBy({ observed, objects, conditions: DEGRADED })).toBe(0);
    expect(await writtenBy({ objects })).toBe(0);
    expect(await writtenBy({ observed, objects: objectsOf() })).toBe(1);
    expect(await writtenBy({ observed: conf(noise(128 * 1024)), objects })).toBe(2);
  });
});
