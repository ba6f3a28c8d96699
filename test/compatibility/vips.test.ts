import { expect, test } from 'vitest';
import { announced, withVips } from '../support/address-objects.ts';
import { compile } from '../support/compile.ts';
import { network, rulesOf } from '../support/documents.ts';
import { requester, startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { releasedSource } from '../support/released.ts';
import { describeWith } from '../support/suite.ts';

const site = (parts, addressing = {}) => ({ release: '4.20', addressing: { domain: 'corp', ...addressing }, ...parts });
/** Two clusters have the same VIPs, and one of those lies in the pod network of a third. */
const PARTS = {
  a: withVips('10.0.0.5', '10.128.0.6'),
  b: withVips('10.0.0.5', '10.128.0.6'),
  pods: { network: network() },
};

describeWith(['postgres'], 'an upgrade of clusters whose VIPs overlap', () => {
  // These releases stored no claims for VIPs.
  test.each(['0.1.0', '0.2.0'])('from %s claims them, and leaves the clusters served and writable', async (release) => {
    const postgres = await startPostgres();
    const DATABASE_URL = await postgres.createDatabase();
    const old = await startHub({ DATABASE_URL }, { nodeArguments: [await compile(await releasedSource(release))] });
    const request = requester(old.url, old.token);
    for (const [name, parts] of Object.entries(PARTS))
      expect((await request('PUT', `/v1/clusters/${name}`, site(parts))).status).toBe(201);
    const { objects } = (await request('GET', '/v1/clusters/a/bundle')).body;
    await old.stop();

    const hub = await startHub({ DATABASE_URL });
    expect((await hub.api('GET', '/v1/addresses?address=10.0.0.5')).items).toMatchObject([
      { kind: 'vip', cluster: 'a' },
      { kind: 'vip', cluster: 'b' },
    ]);
    expect((await hub.api('GET', '/v1/clusters/a/bundle')).objects).toEqual(objects);
    for (const [name, parts] of Object.entries(PARTS)) {
      const edited = site(parts, { unclaimed: ['192.0.2.0/24'] });
      expect(await hub.api('PUT', `/v1/clusters/${name}`, edited)).toMatchObject({ changed: true });
      expect(rulesOf((await hub.api('GET', `/v1/clusters/${name}/status`)).warnings)).toContain('fleet-overlap');
    }
    const taking = await hub.request('PUT', '/v1/clusters/c', site({ objects: announced('10.0.0.4/30') }));
    expect(rulesOf(taking.body.errors)).toEqual(['fleet-overlap']);
    await hub.stop();
    await postgres.stop();
  });
});
