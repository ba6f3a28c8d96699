import { expect, test } from 'vitest';
import { onPostgres, useHub } from '../api/world.ts';
import { azure, HEALTHY, network, plain, rulesOf } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';

const onAws = (release) => ({ release, infrastructure: { status: { platformStatus: { type: 'AWS' } } } });
const conf = (location) => ({
  cloudConfig: { data: { config: `{"cloud": "AzurePublicCloud", "location": "${location}"}` } },
});

describeWith(['postgres'], 'what the hub says of a cluster', () => {
  const world = useHub(onPostgres());
  const { api, request, member, report, pathOf } = world;
  const statusOf = async (suffix) => (await api('GET', pathOf(suffix))).status;
  const observe = (suffix, observed) => report(suffix, HEALTHY, { appliedRevision: 0, observed });
  const addressing = () => ({ domain: world.id });
  const ranges = (pods, services = '172.30.0.0/16') => ({ network: network(pods, services) });
  const put = (suffix, ...cidrs) =>
    request('PUT', pathOf(suffix), plain({ ...ranges(...cidrs), addressing: addressing() }));
  const claims = async (suffix) =>
    (await api('GET', `/v1/addresses?cluster=${world.id}-${suffix}`)).items.map(({ cidr }) => cidr);
  async function nextBlock() {
    await api('PUT', `/v1/pools/${world.id}`, { cidr: '10.128.0.0/9', domain: world.id });
    const wanted = { cluster: `${world.id}-new`, purpose: 'pods', prefixLength: 14 };
    return (await api('POST', `/v1/pools/${world.id}/allocations`, wanted)).cidr;
  }

  test('its release and platform follow its reports, and an edit does not undo that', async () => {
    await member('a', { network: network() });
    await report('a', HEALTHY, { observed: onAws('4.18.3') });
    expect(await statusOf('a')).toMatchObject({ release: '4.18', platform: 'AWS' });
    await report('a', HEALTHY, { observed: onAws('5.7.0-rc.1') });
    await report('a');
    await api('PATCH', pathOf('a'), { release: '4.20' });
    const listed = await api('GET', `/v1/clusters?selector=test=${world.id}&release=5.7&platform=AWS`);
    expect(listed.items).toHaveLength(1);
  });

  test('a release or platform that cannot be listed is passed over', async () => {
    await member('a', plain());
    await report('a', HEALTHY, { observed: { release: 'latest', infrastructure: { status: { platform: 'a b' } } } });
    expect(await statusOf('a')).toMatchObject({ release: '4.20', platform: null });
  });

  test('ranges that the document drops stay claimed while the cluster has them', async () => {
    await put('a', '10.128.0.0/14');
    await report('a');
    await api('PATCH', pathOf('a'), { network: null });
    await report('a');
    expect(await nextBlock()).toBe('10.132.0.0/14');
    expect(rulesOf((await put('b', '10.128.0.0/14', '172.31.0.0/16')).body.errors)).toEqual(['fleet-overlap']);

    await report('a', HEALTHY, { observed: ranges('10.200.0.0/14') });
    expect(await claims('a')).toEqual(['10.200.0.0/14', '172.30.0.0/16']);
  });

  test('so do those of a revision that is still served, or was served and is not reported yet', async () => {
    await put('paused', '10.128.0.0/14');
    await api('PATCH', pathOf('paused'), { paused: true, network: null });
    await put('slow', '10.132.0.0/16', '172.31.0.0/16');
    await report('slow');
    await put('slow', '10.132.0.0/14', '172.31.0.0/16');
    await api('PATCH', pathOf('slow'), { network: null });
    expect(await nextBlock()).toBe('10.136.0.0/14');
    expect(await claims('slow')).toEqual(['10.132.0.0/14', '172.31.0.0/16']);
  });

  test('a cluster frees its ranges if it never had an agent, leaves the domain, or is deleted', async () => {
    await put('a', '10.128.0.0/14');
    await api('PATCH', pathOf('a'), { network: null });
    for (const leave of [() => api('PATCH', pathOf('b'), { addressing: null }), () => api('DELETE', pathOf('b'))]) {
      expect((await put('b', '10.128.0.0/14')).status).toBeLessThan(300);
      await report('b', HEALTHY, { observed: ranges('10.128.0.0/14') });
      await api('PATCH', pathOf('b'), { network: null });
      await leave();
      expect(await claims('b')).toEqual([]);
    }
  });

  test.each(['before', 'after'])(
    "an observed cluster's ranges count, if it joins the domain %s it reports",
    async (when) => {
      await member('a', { mode: 'observe', addressing: when === 'before' ? addressing() : undefined });
      await observe('a', ranges('10.128.0.0/14'));
      await api('PATCH', pathOf('a'), { addressing: addressing() });
      expect(await nextBlock()).toBe('10.132.0.0/14');
    },
  );

  test('an overlap that is only observed is flagged on both, and refuses no report and no other edit', async () => {
    const flags = async (suffix) => rulesOf((await statusOf(suffix)).warnings).filter((id) => id === 'fleet-overlap');
    await put('a', '10.128.0.0/14');
    await member('b', { mode: 'observe', addressing: addressing() });
    await observe('b', ranges('10.128.0.0/16', '172.31.0.0/16'));
    expect([await flags('a'), await flags('b')]).toEqual([['fleet-overlap'], ['fleet-overlap']]);
    await api('PATCH', pathOf('a'), { addressing: { machineNetwork: ['192.168.0.0/24'] } });

    await observe('b', ranges('10.132.0.0/16', '172.31.0.0/16'));
    expect([await flags('a'), await flags('b')]).toEqual([[], []]);
  });

  const closed = () => {
    const at = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
    return { start: at(2), end: at(3), timeZone: 'UTC' };
  };
  test.each([
    ['unpausing', { paused: true }, { paused: null }],
    ['removing a window', { maintenanceWindow: closed() }, { maintenanceWindow: null }],
    ['going from observe to enforce', { mode: 'observe' }, { mode: 'enforce' }],
  ])('%s has one impact in the plan, the list and the diff', async (_, hold, lift) => {
    await world.liftLimit();
    await member('a', azure());
    await report('a', HEALTHY, { observed: { infrastructure: azure().infrastructure, ...conf('westeurope') } });
    await api('PATCH', pathOf('a'), hold);
    await api('PATCH', pathOf('a'), conf('b'));
    const { impact } = await api('PATCH', `${pathOf('a')}?dryRun=true`, lift);
    await api('PATCH', pathOf('a'), lift);
    await api('PATCH', pathOf('a'), { labels: { more: 'yes' } });
    const read = (path) => api('GET', `${pathOf('a')}/revisions${path}`);
    expect(impact.reboot).toBe(true);
    for (const shown of [
      (await read('')).items[1],
      await read('/4'),
      await read('/4/diff'),
      await read('/5/diff?from=3'),
    ]) {
      expect(shown.impact).toEqual(impact);
    }
    expect([(await read('/5/diff')).impact.reboot, (await read('/1/diff?from=5')).impact.reboot]).toEqual([
      false,
      true,
    ]);
  });

  test('starting an MTU migration is not called reversible, since its rollback is refused', async () => {
    const ovn = (mtu, migration?) =>
      plain({ operatorNetwork: { spec: { defaultNetwork: { ovnKubernetesConfig: { mtu } }, migration } } });
    await world.liftLimit();
    await member('a', ovn(1400));
    const steps = [ovn(1400, { mtu: { network: { from: 1400, to: 8900 }, machine: { to: 9000 } } }), ovn(8900)];
    for (const step of steps) {
      await report('a');
      const { impact, revision } = await member('a', step);
      await report('a');
      const back = await request('POST', `${pathOf('a')}/rollback`, { revision: revision - 1 });
      expect([impact.reversible, back.status]).toEqual([false, 422]);
    }
  });

  test.each([(tag) => `W/${tag}`, (tag) => tag.replace(/"$/, '-gzip"'), (tag) => `W/${tag.replace(/"$/, '-br"')}`])(
    'an ETag that a proxy has altered holds a poll and passes If-Match (%#)',
    async (alter) => {
      await member('a', plain());
      const { token } = await api('POST', `${pathOf('a')}/tokens`, {});
      const tagOf = async (path) => alter((await request('GET', path)).headers.get('etag'));
      const headers = { 'if-none-match': await tagOf(`${pathOf('a')}/bundle`) };
      const polled = await request('GET', `${pathOf('a')}/bundle?wait=1`, undefined, { token, headers });
      expect([polled.status, polled.headers.get('retry-after')]).toEqual([304, null]);

      const condition = { headers: { 'if-match': await tagOf(pathOf('a')) } };
      const write = async () => (await request('PATCH', pathOf('a'), { paused: true }, condition)).status;
      expect([await write(), await write()]).toEqual([200, 412]);
    },
  );
});
