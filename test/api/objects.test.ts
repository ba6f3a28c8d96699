import { gzipSync } from 'node:zlib';
import postgres from 'postgres';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { ROOT_CA, SECOND_CA } from '../support/certificates.ts';
import { HEALTHY } from '../support/documents.ts';
import {
  chrony,
  configMap,
  digestMirrors,
  file,
  machineConfig,
  manifest,
  removal,
  tagMirrors,
  thing,
  withPools,
} from '../support/objects.ts';
import { onPostgres, useHub } from './world.ts';

const world = useHub(onPostgres());
const { api, request, member, profile, bundle, pathOf } = world;
const ABLE = { version: 'test', features: ['objects', 'objects:*', 'reads:*', 'write:*'] };
const report = (suffix, more = {}) => world.report(suffix, HEALTHY, { agent: ABLE, ...more });
const objectsOf = async (suffix) => (await bundle(suffix)).objects;
const status = (suffix) => api('GET', `${pathOf(suffix)}/status`);
const patch = (suffix, objects) => api('PATCH', pathOf(suffix), { objects });
const WAVES = { waves: [{ selector: 'wave=1' }], soakSeconds: 3600 };
const until = (read) => expect.poll(read, { timeout: 10_000 });

describe('layers', () => {
  test('merge entries by identity, and a removal hides one for as long as it is inherited', async () => {
    await profile({ config: { objects: [configMap('a', { x: '1', y: '2' }), configMap('b', { x: '1' })] } });
    const own = [configMap('a', { y: null, z: '3' }), removal(configMap('b')), removal(configMap('never'))];
    const stored = await member('c', { objects: own });
    expect(stored.objects).toEqual(own.slice(0, 2));
    expect(await objectsOf('c')).toEqual([configMap('a', { x: '1', z: '3' })]);
    expect((await member('c', { objects: own.toReversed() })).revision).toBe(stored.revision);
    const { sources } = await api('GET', `${pathOf('c')}/effective`);
    expect(sources).toMatchObject({
      'objects[ConfigMap/apps/a].data.x': `profile/${world.id}-p`,
      'objects[ConfigMap/apps/a].data.z': 'cluster',
    });
  });

  test('a PATCH merges in the same way, and twice is once', async () => {
    await profile({ config: { objects: [configMap('inherited', {})] } });
    await member('c', { objects: [configMap('a', { x: '1' }), configMap('b', {})] });
    const edit = [configMap('a', { y: '2' }), removal(configMap('b')), removal(configMap('inherited'))];
    const { revision } = await patch('c', edit);
    expect(await objectsOf('c')).toEqual([configMap('a', { x: '1', y: '2' })]);
    expect((await patch('c', edit)).revision).toBe(revision);
    expect((await request('PATCH', pathOf('c'), { objects: [configMap('a', {}), configMap('a', {})] })).status).toBe(
      422,
    );
  });

  test('profiles of one priority conflict only over one field of one object', async () => {
    await profile({ config: { objects: [configMap('a', { x: '1' })] } });
    expect(
      (await profile({ config: { objects: [configMap('a', { y: '1' }), configMap('b', {})] } }, { suffix: 'q' }))
        .status,
    ).toBe(201);
    for (const entry of [configMap('a', { x: '2' }), removal(configMap('a'))]) {
      const { body } = await profile({ config: { objects: [entry] } }, { suffix: 'q' });
      expect(body.errors).toMatchObject([
        { rule: 'profile-conflict', path: expect.stringContaining('objects[ConfigMap/apps/a]') },
      ]);
    }
  });

  test('references are filled as text or by type, and other text stays', async () => {
    const contents =
      '[Service]\nExecReload=/bin/kill -HUP ${MAINPID} $${HOME} ${1:-x} {{ capture.a }}\nDescription=${name}\n';
    const files = [
      file('/etc/a', '', { contents: { source: 'data:,pool%20${vars.ntp}%0A' } }),
      file('/etc/b', '', { contents: { source: 'data:,%7B%22k%22:%22${vars.ntp}%22%7D' } }),
    ];
    const spec = { text: '${vars.n}', count: '${vars.n | int}', json: '{"a": "${vars.ntp}"}', escaped: '$${name}' };
    await profile({
      config: {
        objects: [machineConfig('99-${name}', { files, units: [{ name: 'a.service', contents }] }), thing(spec)],
      },
    });
    await member('c', { vars: { ntp: 'a "b"#', n: '3' } });
    const [config, other] = await objectsOf('c');
    expect(config.metadata.name).toBe(`99-${world.id}-c`);
    expect(config.spec.config.systemd.units[0].contents).toBe(contents.replace('${name}', `${world.id}-c`));
    expect(config.spec.config.storage.files[0].contents.source).toBe('data:,pool%20a%20%22b%22%23%0A');
    expect(JSON.parse(decodeURIComponent(config.spec.config.storage.files[1].contents.source.slice(6)))).toEqual({
      k: 'a "b"#',
    });
    expect(other.spec).toEqual({ text: '3', count: 3, json: '{"a": "a \\"b\\"#"}', escaped: '${name}' });
  });
});

describe('in a rollout', () => {
  const rolloutOf = async () => (await api('GET', `/v1/rollouts?profile=${world.id}-p`)).items[0];

  test('an edit of one object neither waits for, nor releases, nor holds the change of another', async () => {
    await member('canary', {}, { wave: '1' });
    await member('c', { objects: [configMap('own', { x: '1' })] });
    const labels = { test: world.id };
    const documents = [
      {
        kind: 'Profile',
        name: `${world.id}-p`,
        selector: `test=${world.id}`,
        rollout: { ...WAVES, soakSeconds: 0 },
        config: { objects: [configMap('shared', {})] },
      },
      {
        kind: 'Cluster',
        name: `${world.id}-c`,
        labels,
        objects: [configMap('own', { x: '2' }), configMap('new', { x: '1' })],
      },
    ];
    const plan = await api('POST', '/v1/plans', { documents });
    await api('POST', `/v1/plans/${plan.id}/apply`, {});
    await patch('c', [configMap('own', { y: '1' }), configMap('new', { y: '1' }), configMap('urgent', {})]);
    expect(await objectsOf('c')).toEqual([configMap('own', { x: '1', y: '1' }), configMap('urgent', {})]);

    await until(() => objectsOf('canary')).toHaveLength(1);
    await until(() => report('canary').then(() => objectsOf('c'))).toEqual([
      configMap('new', { x: '1', y: '1' }),
      configMap('own', { x: '2', y: '1' }),
      configMap('shared', {}),
      configMap('urgent', {}),
    ]);

    await api('POST', `/v1/rollouts/${(await rolloutOf()).id}/abort?rollback=true`);
    await until(() => objectsOf('c')).toEqual([configMap('own', { x: '1', y: '1' }), configMap('urgent', {})]);
    expect((await bundle('c')).restore.objects.map(({ metadata }) => metadata.name)).toEqual(['new', 'shared']);
  });

  test('a plan groups clusters of different sizes, and sums their nodes', async () => {
    for (const [suffix, worker] of [
      ['a', 5],
      ['b', 7],
    ]) {
      await member(suffix, {});
      await report(suffix, { observed: withPools({ pools: { master: 3, worker, infra: 0 } }) });
    }
    const { body } = await profile(
      { config: { objects: [tagMirrors('m', 'm.example.net')] } },
      { query: '?dryRun=true' },
    );
    expect(body).toMatchObject({
      rebooting: 2,
      impact: { effect: 'nodes-drain', reboot: false },
      groups: [{ clusters: { length: 2 } }],
    });
    for (const { pools } of [body.impact, body.groups[0].impact])
      expect(pools.map(({ name, nodes }) => `${name} ${nodes}`)).toEqual(['infra 0', 'master 6', 'worker 12']);
  });
});

describe('delivery', () => {
  test('a drain waits for the window, and a reload does not', async () => {
    const hour = String((new Date().getUTCHours() + 6) % 24).padStart(2, '0');
    await member('c', { maintenanceWindow: { start: `${hour}:00`, end: `${hour}:30`, timeZone: 'UTC' } });
    expect((await patch('c', [digestMirrors('m', 'm.example.net')])).status.held).toBeNull();
    expect((await patch('c', [removal(digestMirrors('m'))])).status.held).toBe('maintenance-window');
  });

  test('a removal is repeated until it is applied, and never names what was not served', async () => {
    await member('c', { objects: [configMap('a', {})] });
    await report('c');
    await api('PATCH', pathOf('c'), { paused: true, objects: [configMap('unserved', {})] });
    await api('PATCH', pathOf('c'), { paused: null, objects: null });
    await patch('c', [configMap('b', {})]);
    expect((await bundle('c')).restore).toMatchObject({
      objects: [{ metadata: { name: 'a' } }],
      handling: [{ names: ['apps/a'] }],
    });
    await report('c');
    await patch('c', [configMap('c', {})]);
    expect((await bundle('c')).restore).toBeUndefined();
  });

  test('an agent that lacks the grant keeps its revision until the edit is taken back or granted', async () => {
    await member('c', { release: '4.20' });
    await report('c', { agent: { version: 'test', features: ['objects'] } });
    const { warnings } = await api('PATCH', `${pathOf('c')}?dryRun=true`, { objects: [configMap('a', {})] });
    expect(warnings).toMatchObject([{ rule: 'agent-outdated', message: expect.stringContaining('configmaps') }]);
    expect((await patch('c', [configMap('a', {})])).status).toMatchObject({
      held: 'agent-outdated',
      agentNeeds: 'manifest',
      heldMessage: expect.stringContaining('`fleetconf enroll` again'),
      servedRevision: 1,
    });
    expect((await api('GET', `/v1/clusters?outdated=true&selector=test=${world.id}`)).items).toHaveLength(1);
    expect((await patch('c', null)).status.held).toBeNull();
    await patch('c', [configMap('a', {})]);
    await report('c', { agent: { version: 'test', features: ['objects', 'objects:configmaps'] } });
    await until(() => objectsOf('c')).toHaveLength(1);
  });

  test('an order to observe reaches an agent that has no grant for the objects', async () => {
    await member('c', {});
    await report('c', { agent: { version: 'test', features: [] } });
    expect((await api('PATCH', pathOf('c'), { mode: 'observe', objects: [chrony('a')] })).status.held).toBeNull();
    expect(await bundle('c')).toMatchObject({ protocol: 2, mode: 'observe', objects: [chrony('a')] });
  });

  test("a part's new object waits for an agent that reports no grants, as one of 0.2.0 does", async () => {
    await member('c', { release: '4.20' });
    await report('c', { agent: { version: '0.2.0', features: ['nodes', 'exact-undo', 'read:proxy', 'proxy'] } });
    const { status } = await api('PATCH', pathOf('c'), { proxy: { spec: { httpProxy: 'http://proxy.example.com' } } });
    expect(status).toMatchObject({ held: 'agent-outdated', agentNeeds: 'manifest', servedRevision: 1 });
  });

  test('the manifest grants whole kinds, ahead of use too, and only reading to an observer', async () => {
    const rulesOf = async (body) => {
      const text = await api('POST', `${pathOf('c')}/agent-manifest`, { hubUrl: 'https://hub.example.com', ...body });
      const { rules } = parseAllDocuments(text)
        .map((each) => each.toJS())
        .find(({ kind }) => kind === 'ClusterRole');
      return Object.fromEntries(
        rules.filter((rule) => !rule.resourceNames).map((rule) => [rule.resources, rule.verbs.join()]),
      );
    };
    const ALL = 'create,delete,get,list,patch,watch';
    await member('c', {
      objects: [manifest('example.com/v1', 'Policy', 'a', {}, { annotations: { 'fleetconf/effect': 'none' } })],
    });
    expect(await rulesOf({})).toMatchObject({ policies: ALL, machineconfigpools: 'list,watch' });
    expect(await rulesOf({ grant: ['MachineConfig', 'externalsecrets.external-secrets.io'] })).toMatchObject({
      machineconfigs: ALL,
      externalsecrets: ALL,
      machineconfigpools: 'list,patch,watch',
    });
    await api('PATCH', pathOf('c'), { mode: 'observe' });
    expect(await rulesOf({ grant: ['MachineConfig'] })).toMatchObject({
      machineconfigs: 'get,list,watch',
      machineconfigpools: 'list,watch',
    });
    for (const grant of [['*'], ['ExternalSecret']])
      expect(
        (await request('POST', `${pathOf('c')}/agent-manifest`, { hubUrl: 'https://hub.example.com', grant })).status,
      ).toBe(422);
  });

  test('pools that an agent has left paused raise an alert', async () => {
    const paused = (minutes) => ({
      type: 'PoolsPaused',
      status: 'True',
      lastTransitionTime: new Date(Date.now() - minutes * 60_000).toISOString(),
    });
    for (const [suffix, minutes] of [
      ['working', 1],
      ['dead', 11],
    ]) {
      await member(suffix, {});
      await world.report(suffix, [...HEALTHY, paused(minutes)]);
    }
    const titles = async (suffix) => (await status(suffix)).advice.map(({ title }) => title);
    expect(await titles('dead')).toContain('The agent has left the pools paused');
    expect(await titles('working')).not.toContain('The agent has left the pools paused');
    expect((await world.hub.request('GET', '/metrics')).body).toContain('fleetconf_clusters_left_paused 1');
  });
});

describe('a diff', () => {
  const FILE = 'objects[MachineConfig/a].spec.config.storage.files[/etc/a]';
  const withFile = (...args) => machineConfig('a', { files: [file('/etc/a', ...args)] });
  const diffOf = async (before, after) => {
    await member('c', { objects: [before, configMap('same', {})] });
    return (await api('PATCH', `${pathOf('c')}?dryRun=true`, { objects: [after] })).diff;
  };

  test("shows a file's text, however it is encoded", async () => {
    const contents = { source: `data:;base64,${gzipSync('new\n').toString('base64')}`, compression: 'gzip' };
    expect(await diffOf(withFile('old\n'), withFile('', { contents, mode: 0o755 }))).toEqual([
      { path: `${FILE}.compression`, after: 'gzip' },
      { path: `${FILE}.contents`, before: 'old\n', after: 'new\n' },
      { path: `${FILE}.encoding`, before: 'data:text/plain;charset=utf-8;base64', after: 'data:;base64' },
      { path: `${FILE}.mode`, before: '0644', after: '0755' },
    ]);
  });

  test('shows a certificate as its subject and expiry, in a ConfigMap and in a file', async () => {
    const described = (name) =>
      expect.stringMatching(`^Certificate CN=Example ${name} CA, expires 2126-12-01, SHA-256 \\w{64}\n$`);
    const change = { before: described('Root'), after: described('Second') };
    expect(await diffOf(withFile(ROOT_CA), withFile(SECOND_CA))).toMatchObject([change]);
    expect(await diffOf(configMap('a', { ca: ROOT_CA }), configMap('a', { ca: SECOND_CA }))).toMatchObject([change]);
  });

  test('shows a change that reads the same', async () => {
    const [before, after] = ['data:,a', 'data:,%61'].map((source) => withFile('', { contents: { source } }));
    expect(await diffOf(before, after)).toMatchObject([{ before: 'data:,a', after: 'data:,%61' }]);
  });

  test('lists a secret file as changed, and shows nothing of it', async () => {
    expect(await diffOf(withFile('old', { mode: 0o600 }), withFile('new', { mode: 0o600 }))).toEqual([
      { path: `${FILE}.contents`, before: '__REDACTED__', after: '__REDACTED__' },
    ]);
  });
});

test('a viewer reads no secret of an object, anywhere', async () => {
  const SECRETS = ['private-file', 'inline-password', 'proxy-password', 'hashed-password', 'a variable&value'];
  const files = [
    file('/etc/keys', SECRETS[0], { mode: 0o640 }),
    file('/etc/env', `PROXY=http://user:${SECRETS[2]}@proxy\n`),
  ];
  const passwd = { users: [{ name: 'core', passwordHash: SECRETS[3] }] };
  const templated = machineConfig('c', { files: [file('/etc/b', '', { contents: { source: 'data:,${vars.key}' } })] });
  const objects = [
    machineConfig('a', { files }),
    machineConfig('b', { config: { ignition: { version: '3.4.0' }, passwd } }),
    manifest('v1', 'Secret', 'a', { stringData: { password: SECRETS[1] } }, { namespace: 'apps' }),
    templated,
  ];
  await member('c', { vars: { key: SECRETS[4] }, waive: ['hazard-inline-secret'] });
  expect((await profile({ config: { objects } })).status).toBe(201);
  const viewer = await world.as('viewer');
  const [event] = (await api('GET', `/v1/audit?name=${world.id}-c`)).items;
  const paths = ['effective', 'revisions/2', 'revisions/2/diff', 'status'].map((path) => `${pathOf('c')}/${path}`);
  const replies = await Promise.all(
    [...paths, `/v1/profiles/${world.id}-p`, `/v1/audit/${event.id}`].map((path) =>
      api('GET', path, undefined, viewer),
    ),
  );
  const spellings = [
    ...SECRETS.flatMap((text) => [text, btoa(text), encodeURIComponent(text)]),
    files[1].contents.source,
  ];
  expect(spellings.filter((text) => JSON.stringify(replies).includes(text))).toEqual([]);
  expect(JSON.stringify(replies)).toContain('/etc/keys');
  expect((await request('GET', `${pathOf('c')}/bundle`, undefined, viewer)).status).toBe(403);
  expect((await request('PUT', pathOf('d'), { ...replies[0].document, labels: {}, vars: {} })).status).toBe(422);
});

test('an object is stored once for all its clusters, and comes back as it was written', async () => {
  const marker = `marker-${world.id}`;
  const objects = [
    configMap('a', { z: marker, a: 'fleetconf:large:entries:0' }),
    thing({ list: ['fleetconf:large:entries:0'] }),
  ];
  for (const suffix of ['a', 'b', 'c']) await member(suffix, { waive: ['fleetconf:large:entries:0'] });
  await profile({ config: { objects } });
  expect(JSON.stringify(await objectsOf('b'))).toBe(JSON.stringify(objects));
  expect((await bundle('b')).waive).toEqual(['fleetconf:large:entries:0']);
  const sql = postgres(world.hub.DATABASE_URL);
  const count = async (table) =>
    (await sql`select count(*)::integer from ${sql(table)} t where strpos(t::text, ${marker}) > 0`)[0].count;
  // One is the object, and the other its lines in the clusters' diffs.
  expect(await Promise.all(['revisions', 'contents'].map(count))).toEqual([0, 2]);
  await sql.end();
});

test.each([1, 2000])('a file of %i bytes with a NUL in it is stored, and shown as it is encoded', async (bytes) => {
  const holding = (name, fill) => [machineConfig(name, { files: [file(`/etc/${name}`, '\0'.padEnd(bytes, fill))] })];
  const { diff } = await api('PUT', pathOf('own'), { release: '4.20', objects: holding('a', 'a') });
  expect(diff.map(({ after }) => after)).toContain(holding('a', 'a')[0].spec.config.storage.files[0].contents.source);
  await member('c');
  await profile({ config: { objects: holding('b', 'b') }, rollout: WAVES });
  await until(() => objectsOf('c')).toEqual(expect.arrayContaining(holding('b', 'b')));
  expect((await request('GET', '/v1/calendar')).status).toBe(200);
});

test('validate gives the impact where it has a previous document', async () => {
  const cluster = { release: '4.20', objects: [chrony('b')] };
  expect((await api('POST', '/v1/validate', { cluster })).impact).toBeUndefined();
  const { impact } = await api('POST', '/v1/validate', { cluster, previous: { ...cluster, objects: [chrony('a')] } });
  expect(impact).toMatchObject({ effect: 'nodes-reboot', pools: [{ name: 'worker', effect: 'nodes-reboot' }] });
});
