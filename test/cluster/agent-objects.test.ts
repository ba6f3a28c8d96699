import { cpSync } from 'node:fs';
import { expect, it } from 'vitest';
import { startHub } from '../support/hub.ts';
import { scratchFolder } from '../support/process.ts';
import { describeWith } from '../support/suite.ts';
import {
  annotated,
  at,
  chrony,
  disruptionPolicy,
  kubeletConfig,
  machineConfig,
  mirrorSet,
  motd,
  settings,
} from './agent/manifests.ts';
import { STATE } from './agent/objects.ts';
import { enrolWith } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

const inHours = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);

describeWith(['kubernetes', 'crds'], 'the life of an object', () => {
  const world = useWorld({}, { objects: true });
  const live = (object) => world.get(at(object));
  const install = (object) => world.install(at(object), object);
  const existing = async (...objects) => (await Promise.all(objects.map(live))).map(Boolean);
  async function deliver(document, pod) {
    const { revision } = await world.put(document);
    await world.pass(pod);
    expect(await world.status()).toMatchObject({ appliedRevision: revision });
  }

  it('deletes what it created and what is owned, and no object that someone made anew', async () => {
    const [made, remade, found] = [chrony(), motd(), settings('found')];
    const owned = annotated(settings('owned'), { 'fleetconf/owned': 'true' });
    await Promise.all([install(found), install(settings('owned'))]);
    const pod = await enrolWith(world, { objects: [made, remade, found, owned] });
    await world.pass(pod);
    await world.remove(at(remade));
    await install(remade);
    await world.pass(pod);

    const { impact } = await world.preview({});
    const deleted = impact.reasons.filter(({ message }) => message.startsWith('It is deleted.'));
    expect(deleted.map(({ path }) => path).sort()).toEqual([
      expect.stringContaining('owned'),
      expect.stringContaining('chrony'),
    ]);
    await deliver({}, pod);
    expect(await existing(made, owned, remade, found)).toEqual([false, false, true, true]);
    expect([(await live(remade)).spec, (await live(found)).data]).toEqual([remade.spec, found.data]);
  });

  it('gives an object that it found its labels, list entries and selector back', async () => {
    const labelled = (object, labels) => ({ ...object, metadata: { ...object.metadata, labels } });
    const found = [
      labelled(settings('found', { level: 'warn', theirs: 'x' }), { tier: 'old', team: 'a' }),
      disruptionPolicy({ '/etc/chrony.conf': 'old.service', '/etc/theirs': 'theirs.service' }),
      kubeletConfig(100, { pool: 'old', zone: 'a' }),
    ];
    const wanted = [
      labelled(settings('found', { level: 'info', ours: 'y' }), { tier: 'new', more: 'b' }),
      disruptionPolicy({ '/etc/chrony.conf': 'chronyd.service', '/etc/ours': 'ours.service' }),
      kubeletConfig(500),
    ];
    const contents = async () =>
      (await Promise.all(found.map(live))).map(({ metadata, spec, data }) => ({ labels: metadata.labels, spec, data }));
    await Promise.all(found.map(install));
    const before = await contents();
    const pod = await enrolWith(world, { objects: wanted });
    await world.pass(pod);
    const [map, policy, kubelet] = await contents();
    expect(map.labels).toEqual({ tier: 'new', team: 'a', more: 'b' });
    expect(policy.spec.nodeDisruptionPolicy.files.map(({ actions }) => actions[0].restart.serviceName).sort()).toEqual([
      'chronyd.service',
      'ours.service',
      'theirs.service',
    ]);
    expect(kubelet.spec).toEqual(wanted[2].spec);

    await deliver({}, pod);
    expect(await contents()).toEqual(before);
  });

  it('leaves the values that it has put back when its state is lost', async () => {
    const withArguments = (kernelArguments) => ({ ...chrony(), spec: { ...chrony().spec, kernelArguments } });
    await install(withArguments(['theirs']));
    const pod = await enrolWith(world, { objects: [withArguments(['ours'])] });
    await world.pass(pod);
    await deliver({ objects: [chrony()] }, pod);
    await world.remove(STATE);
    await world.pass(pod);
    await deliver({ objects: [chrony('other.example.com')] }, pod);
    expect((await live(chrony())).spec.kernelArguments).toEqual(['theirs']);
  });

  it('deletes nothing for a silent hub, a restore, a deregistration or a lost state', async () => {
    const objects = ['first', 'later'].map((name) => settings(name));
    const pod = await enrolWith(world, { objects: objects.slice(0, 1) });
    await world.pass(pod);
    const [{ env }, backup] = [world.hub, scratchFolder('backup')];
    await world.hub.stop();
    expect((await world.once(pod)).code).toBe(1);
    cpSync(env.FLEETCONF_DATA_DIR, backup, { recursive: true });
    world.hub = await startHub(env);
    await deliver({ objects }, pod);
    await world.hub.stop();
    world.hub = await startHub({ ...env, FLEETCONF_DATA_DIR: backup });
    await world.pass(pod);
    expect(await world.status()).toMatchObject({ state: 'ahead' });

    await world.api('DELETE', '');
    expect((await world.once(pod)).code).toBe(1);
    const anew = await enrolWith(world, {}, { grant: ['ConfigMap'] });
    await world.pass(anew);
    await deliver({ objects }, anew);
    await world.remove(STATE);
    await world.pass(anew);
    await deliver({}, anew);
    expect(world.toKube.requests.filter(({ method }) => method === 'DELETE')).toEqual([]);
    expect((await Promise.all(objects.map(live))).map(({ data }) => data)).toEqual(objects.map(({ data }) => data));
  });

  it('deletes nothing for a revision that is refused, nor an object that is replaced just before', async () => {
    const pod = await enrolWith(world, { objects: [settings()] });
    await world.pass(pod);
    await world.put({ objects: [settings('homeless', {}, 'no-such-namespace')] });
    expect([(await world.once(pod)).code, await existing(settings())]).toEqual([1, [true]]);

    world.toKube.fault = async ({ method, body }) => {
      if (method === 'DELETE' && !body.includes('All'))
        await world.remove(at(settings())).then(() => install(settings()));
    };
    await world.put({});
    await world.once(pod);
    await world.pass(pod);
    expect(await existing(settings())).toEqual([true]);
  });

  it('waits for the finalizers of what it deletes', async () => {
    const pod = await enrolWith(world, { objects: [settings()] });
    world.start(pod);
    await world.applied(1);
    await world.edit(at(settings()), { metadata: { finalizers: ['example.com/keep'] } });
    await world.put({});
    await world.reaches('Progressing', { status: 'True', reason: 'AwaitingDeletion' });
    expect(await world.status()).toMatchObject({ appliedRevision: 1 });
    await world.edit(at(settings()), { metadata: { finalizers: null } });
    await world.applied(2);
    expect(await live(settings())).toBeUndefined();
  });

  it('only reports in observe mode, and enforcing what is there already has no impact', async () => {
    const objects = [chrony(), mirrorSet()];
    await Promise.all([install(chrony('other.example.com')), install(mirrorSet())]);
    const pod = await enrolWith(world, { mode: 'observe', objects });
    await world.pass(pod);
    expect(await world.condition('Drifted')).toMatchObject({
      status: 'True',
      message: expect.stringContaining('chrony'),
    });
    expect((await world.preview({ objects })).impact.effect).toBe('nodes-reboot');
    await install(chrony());
    await world.pass(pod);
    expect((await world.preview({ objects })).impact.effect).toBe('none');
    expect(world.written()).toEqual([]);
  });

  it("undoes an edit and a deletion as they happen, but a MachineConfig's only in the window", async () => {
    const objects = [settings('a'), settings('b'), chrony()];
    world.start(await enrolWith(world, { objects }));
    await world.applied(1);
    await world.put({ objects, maintenanceWindow: { start: inHours(2), end: inHours(3), timeZone: 'UTC' } });
    await world.applied(2);
    await world.edit(at(chrony()), { spec: chrony('other.example.com').spec });
    await world.edit(at(objects[0]), { data: { level: 'debug' } });
    await world.remove(at(objects[1]));
    for (const object of objects.slice(0, 2)) await expect.poll(() => live(object)).toMatchObject(object);
    await world.reaches('Drifted', { status: 'True', reason: 'AwaitingMaintenanceWindow' });
    expect(await live(chrony())).toMatchObject(chrony('other.example.com'));

    await world.put({ objects });
    await expect.poll(() => live(chrony())).toMatchObject(chrony());
    await world.put({});
    await expect.poll(() => existing(...objects)).toEqual([false, false, false]);
  });

  it('writes nothing when idle, whatever the server fills in, omits or rewrites', async () => {
    const metadata = { name: 'idle', namespace: 'openshift-config', annotations: { 'fleetconf/effect': 'none' } };
    const resources = { requests: { cpu: 0.5, memory: '1024Mi' } };
    const container = { name: 'c', image: 'example.com/c:1', ports: [{ containerPort: 80 }], env: [], resources };
    const template = { metadata: { labels: { a: 'b' } }, spec: { hostNetwork: false, containers: [container] } };
    const server = { name: 'corp', zones: ['example.com'], forwardPlugin: { upstreams: ['192.0.2.1'] } };
    const objects = [
      { apiVersion: 'v1', kind: 'Secret', metadata, stringData: { key: 'value' } },
      { apiVersion: 'v1', kind: 'Service', metadata, spec: { ports: [{ port: 80 }] } },
      {
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        metadata,
        spec: { selector: { matchLabels: { a: 'b' } }, template },
      },
      {
        apiVersion: 'operator.openshift.io/v1',
        kind: 'DNS',
        metadata: { name: 'default' },
        spec: { servers: [server] },
      },
      settings('empty', {}),
      chrony(),
      kubeletConfig(500),
      disruptionPolicy({ '/etc/chrony.conf': 'chronyd.service' }),
    ];
    const pod = await enrolWith(world, { objects, waive: ['hazard-inline-secret'] });
    await world.pass(pod);
    world.toKube.forget();
    await world.pass(pod);
    expect(
      world.toKube
        .writes()
        .map(({ url }) => url)
        .filter((url) => !url.includes('dryRun')),
    ).toEqual([]);
    expect(await world.condition('Drifted')).toMatchObject({ status: 'False' });
  });

  it("follows a KubeletConfig's own conditions", async () => {
    const object = kubeletConfig(500);
    const report = (...types) => {
      const lastTransitionTime = '2020-01-01T00:00:00Z';
      const conditions = types.map((type) => ({ type, status: 'True', message: 'no such pool', lastTransitionTime }));
      return world.apply(at(object), { status: { observedGeneration: 1, conditions } }, 'controller', '/status');
    };
    world.start({ ...(await enrolWith(world, { objects: [object] })), FLEETCONF_SETTLE_SECONDS: '3600' });
    await world.reaches('Progressing', { status: 'True', reason: 'ObjectNotSettled' });
    await report('Failure');
    await world.reaches('Degraded', { reason: 'ObjectFailed', message: expect.stringContaining('no such pool') });
    await report('Success');
    await world.reaches('Degraded', { status: 'False' });
    await world.reaches('Progressing', { status: 'False' });
  });

  it('keeps secrets out of its log and its reports, also where the server quotes one', async () => {
    const secret = (data) => ({ apiVersion: 'v1', kind: 'Secret', metadata: settings().metadata, ...data });
    const keyFile = machineConfig('99-worker-key', '/etc/key', 'hunter2-file', { mode: 0o600 });
    const waive = ['hazard-inline-secret'];
    const objects = [secret({ stringData: { key: 'hunter2-map' } }), keyFile];
    const agent = world.start(await enrolWith(world, { objects, waive }));
    await world.applied(1);
    await world.edit(at(secret()), { stringData: { key: 'hunter2-edit' } });
    await expect.poll(agent.output).toContain('Undid drift');
    const refused = secret({
      type: 'kubernetes.io/dockerconfigjson',
      stringData: { '.dockerconfigjson': 'hunter2-bad' },
    });
    await world.put({ objects: [refused, keyFile], waive });
    await world.reaches('Degraded', { status: 'True', reason: 'Rejected' });
    const told = agent.output() + world.toHub.requests.map(({ body }) => body).join();
    expect(told).not.toMatch(new RegExp(`hunter2|${btoa('hunter')}`));
  });

  it('deletes what it created when the change cuts it off', async () => {
    const revertIfCutOff = { afterSeconds: 3 };
    const pod = await enrolWith(world, { revertIfCutOff, objects: [settings('kept')] });
    const agent = world.start(pod);
    await world.applied(1);
    world.toKube.fault = ({ method, url }) => {
      if (method === 'PATCH' && /\/cutting\?(?!.*dryRun)/.test(url)) world.toHub.fault = () => 'cut';
    };
    await world.put({ revertIfCutOff, objects: [settings('kept'), settings('cutting')] });
    await expect.poll(agent.output).toContain('went back');
    expect(await existing(settings('kept'), settings('cutting'))).toEqual([true, false]);
  });
});
