import { expect, test } from 'vitest';
import { auditRate, azure, DEGRADED, HEALTHY, network, plain } from '../../support/documents.ts';

export function delivery(world, { holdsPolls }) {
  const { request, api } = world;
  const [whereHeld, whereNotHeld] = holdsPolls ? [test, () => {}] : [() => {}, test];
  const agent = () => api('POST', `${world.path}/tokens`);
  const poll = ({ token }, etag?, query = '') =>
    request('GET', `${world.path}/bundle${query}`, undefined, {
      token,
      headers: etag ? { 'if-none-match': etag } : {},
    });

  test('a bundle holds the objects in order, and an unchanged poll gets 304', async () => {
    await api('PUT', world.path, azure());
    const token = await agent();
    const first = await poll(token);
    const etag = first.headers.get('etag');
    expect(first.body.objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`)).toEqual([
      'Network/cluster',
      'Network/cluster',
      'ConfigMap/cloud-provider-config',
      'Infrastructure/cluster',
      'ConfigMap/cloud-conf',
    ]);
    for (const sent of [etag, `W/${etag}`, `"0", ${etag}`]) {
      const again = await poll(token, sent);
      expect([again.status, again.headers.get('etag')]).toEqual([304, etag]);
    }
    expect((await poll(world.hub, etag)).status).toBe(304);

    await api('PATCH', world.path, auditRate(3));
    expect((await poll(token, etag)).body.revision).toBe(2);
  });

  test('cloud.conf comes back byte for byte, and is 404 where there is none', async () => {
    const text = '{\r\n\t"zone":"é",   "cloud": "AzurePublicCloud", "location": "b"\r\n}';
    await api('PUT', world.path, azure(text));
    expect(await api('GET', `${world.path}/cloud.conf`, undefined, await agent())).toBe(text);
    await world.member('bare', plain());
    expect((await request('GET', `${world.pathOf('bare')}/cloud.conf`)).status).toBe(404);
  });

  whereHeld('a held poll ends with a write, a revocation or its time', async () => {
    await api('PUT', world.path, plain());
    const token = await agent();
    const held = async (etag) => {
      const reply = poll(token, etag, '?wait=100');
      await expect.poll(() => api('GET', '/metrics')).toContain('fleetconf_held_polls 1');
      return { reply };
    };
    const etag = (await poll(token)).headers.get('etag');
    const timedOut = await poll(token, etag, '?wait=1');
    expect([timedOut.status, timedOut.headers.get('retry-after')]).toEqual([304, null]);

    const first = await held(etag);
    await api('PATCH', world.path, auditRate(3));
    expect((await first.reply).body.revision).toBe(2);

    const second = await held((await first.reply).headers.get('etag'));
    await api('DELETE', `/v1/tokens/${token.id}`);
    expect((await second.reply).status).toBe(401);
  });

  whereHeld('a held poll ends when its caller hangs up', async () => {
    await api('PUT', world.path, plain());
    const headers = { 'if-none-match': (await poll(world.hub)).headers.get('etag') };
    const caller = new AbortController();
    const reply = request('GET', `${world.path}/bundle?wait=100`, undefined, { headers, signal: caller.signal });
    await expect.poll(() => api('GET', '/metrics')).toContain('fleetconf_held_polls 1');
    caller.abort();
    await expect(reply).rejects.toThrow();
    await expect.poll(() => api('GET', '/metrics')).toContain('fleetconf_held_polls 0');
  });

  whereNotHeld('a poll that cannot be held says when to come back', async () => {
    await api('PUT', world.path, plain());
    const token = await agent();
    const reply = await poll(token, (await poll(token)).headers.get('etag'), '?wait=50');
    expect([reply.status, reply.headers.get('retry-after')]).toEqual([304, '30']);
  });

  test('a poll alone sets lastSeen', async () => {
    expect((await api('PUT', world.path, plain())).status).toMatchObject({ lastSeen: null, health: 'unknown' });
    await poll(await agent());
    await expect.poll(async () => (await api('GET', `${world.path}/status`)).lastSeen).not.toBeNull();
  });

  test('the Network status follows what is applied, not what was asked for', async () => {
    await api('PUT', world.path, plain());
    const token = await agent();
    const status = () => api('GET', `${world.path}/status`);
    const report = (appliedRevision) =>
      api('PUT', `${world.path}/status`, { appliedRevision, conditions: HEALTHY }, token);
    expect((await status()).network).toBeNull();

    await report(1);
    await api('PATCH', world.path, { network: network('10.128.0.0/13') });
    expect(await status()).toMatchObject({ state: 'pending', appliedRevision: 1, network: network().spec });
    await report(2);
    expect(await status()).toMatchObject({ state: 'in-sync', network: network('10.128.0.0/13').spec });
  });

  test('a dry run of a report stores nothing', async () => {
    await api('PUT', world.path, plain());
    await api('PUT', `${world.path}/status?dryRun=true`, { appliedRevision: 1, conditions: HEALTHY });
    expect((await api('GET', `${world.path}/status`)).appliedRevision).toBeNull();
  });

  test('lastTransitionTime moves only with the status', async () => {
    await world.member('a', plain());
    const times = async (conditions, lastTransitionTime) => {
      await world.report(
        'a',
        conditions.map((condition) => ({ ...condition, lastTransitionTime })),
      );
      return (await api('GET', `${world.pathOf('a')}/status`)).conditions.map((each) => each.lastTransitionTime);
    };
    const [early, late] = ['2026-01-01T00:00:00Z', '2026-01-02T00:00:00Z'];
    expect(await times(HEALTHY, early)).toEqual([early, early, early]);
    expect(await times(DEGRADED, late)).toEqual([early, early, late]);
  });

  test('a cluster that is ahead shows so, and the next write moves past it', async () => {
    await api('PUT', world.path, plain());
    await api('PUT', `${world.path}/status`, { appliedRevision: 7, conditions: HEALTHY });
    expect((await api('GET', world.path)).status.state).toBe('ahead');
    expect(await api('PUT', world.path, plain())).toMatchObject({ revision: 8, status: { state: 'pending' } });
  });

  test('the summary and the list filters count each state', async () => {
    await world.member('ok', azure());
    for (const suffix of ['new', 'drift', 'bad']) await world.member(suffix, plain({ release: '4.19.3' }));
    await world.report('ok');
    await world.report('drift', [...HEALTHY, { type: 'Drifted', status: 'True' }]);
    await world.report('bad', DEGRADED);

    expect(await api('GET', `/v1/fleet?selector=test=${world.id}`)).toMatchObject({
      counts: { total: 4, 'in-sync': 1, pending: 1, drifted: 1, degraded: 1, silent: 0 },
      byRelease: { '4.19': { total: 3 }, '4.20': { total: 1, 'in-sync': 1 } },
      byPlatform: { Azure: { total: 1 }, unknown: { total: 3 } },
    });
    const found = async (filter) =>
      (await api('GET', `/v1/clusters?selector=test=${world.id}&${filter}`)).items.map(
        ({ name }) => name.split('-')[1],
      );
    const filters = ['state=drifted', 'state=pending', 'health=degraded', 'platform=Azure', 'release=4.20'];
    expect(await Promise.all(filters.map(found))).toEqual([['drift'], ['new'], ['bad'], ['ok'], ['ok']]);
  });
}
