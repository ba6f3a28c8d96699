import { expect, test } from 'vitest';
import { conf } from '../fleet/clocked.ts';
import { compile } from '../support/compile.ts';
import { azure, HEALTHY, network } from '../support/documents.ts';
import { requester, startHub } from '../support/hub.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { releasedSource } from '../support/released.ts';
import { describeWith } from '../support/suite.ts';

describeWith(['postgres'], 'an upgrade from a running hub of release 0.1.0', () => {
  test('goes on with its rollout, its hold and its reboot under way, although a deadline passed meanwhile', async () => {
    const postgres = await startPostgres();
    const DATABASE_URL = await postgres.createDatabase();
    const nodeArguments = [await compile(await releasedSource())];
    const old = await startHub({ DATABASE_URL }, { nodeArguments });
    // Its replies lack the newer fields, so they are not checked against today's contract.
    const request = requester(old.url, old.token);
    old.api = async (...call) => (await request(...call)).body;
    const hourIn = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
    const maintenanceWindow = { start: hourIn(2), end: hourIn(3), timeZone: 'UTC' };
    await old.api('PUT', '/v1/clusters/waits', azure(undefined, { maintenanceWindow }));
    await old.api('PATCH', '/v1/clusters/waits', conf('new'));
    await old.api('PUT', '/v1/profiles/p', { selector: 'env=prod', config: conf('old') });
    const member = { ...azure(), cloudConfig: undefined, labels: { env: 'prod' } };
    for (const name of ['a', 'b']) await old.api('PUT', `/v1/clusters/${name}`, member);
    const rollout = { waves: [{ maxConcurrent: 1 }], soakSeconds: 0, onFailure: 'rollback' };
    const { status } = await old.api('PUT', '/v1/profiles/p', { selector: 'env=prod', config: conf('new'), rollout });
    await old.api('PUT', '/v1/clusters/observed', { mode: 'observe', addressing: { domain: 'corp' } });
    const observed = { release: '4.18.3', network: network('10.128.0.0/14') };
    await old.api('PUT', '/v1/clusters/observed/status', { appliedRevision: 0, conditions: HEALTHY, observed });
    await old.stop();
    await query(DATABASE_URL, `update rollout_members set due_at = due_at - interval '1 day'`);

    const hub = await startHub({ DATABASE_URL });
    const statusOf = async (name) => (await hub.api('GET', `/v1/clusters/${name}`)).status;
    // What a silent agent last reported counts from the start.
    const claims = (await hub.api('GET', '/v1/addresses?cluster=observed')).items.map(({ cidr }) => cidr);
    expect([(await statusOf('observed')).release, claims]).toEqual(['4.18', ['10.128.0.0/14', '172.30.0.0/16']]);
    const read = () => hub.api('GET', `/v1/rollouts/${status.rollout.id}`);
    await expect.poll(() => statusOf('waits')).toMatchObject({ servedRevision: 1, heldUntil: expect.any(String) });
    await expect.poll(read).toMatchObject({ state: 'running', waitingFor: expect.stringMatching(/^a /) });
    for (const name of ['a', 'b']) {
      await expect.poll(() => statusOf(name)).toMatchObject({ servedRevision: 2, disrupted: true });
      await hub.api('PUT', `/v1/clusters/${name}/status`, { appliedRevision: 2, conditions: HEALTHY });
    }
    await expect.poll(read).toMatchObject({ state: 'completed' });
    await hub.stop();
    await postgres.stop();
  });
});
