import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { CLEAN_ENV, CLI } from '../support/hub.ts';
import { releasedSource } from '../support/released.ts';
import { describeWith } from '../support/suite.ts';
import { at, chrony, customKind, kubeletConfig, motd, settings } from './agent/manifests.ts';
import {
  azureDocument,
  azureText,
  INFRASTRUCTURE,
  machineSet,
  nutanixInfrastructure,
  SOURCE,
} from './agent/objects.ts';
import { enrolWith, installAgent, rulesOf } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

const rulesIn = (findings = []) => findings.map(({ rule }) => rule);

describeWith(['kubernetes', 'crds'], 'kinds and their grants', () => {
  const keys = execFileSync(process.execPath, [...CLI, 'keygen'], { env: CLEAN_ENV }).toString();
  const world = useWorld({ FLEETCONF_SIGNING_KEY: /SIGNING_KEY=(.+)/.exec(keys)[1] }, { objects: true });
  const live = (object, resource?) => world.get(at(object, resource));
  const denied = () => world.toKube.requests.filter(({ status }) => status === 403).map(({ url }) => url);
  const hasSchemas = () =>
    expect.poll(() => world.toHub.requests.some(({ body }) => body.includes('schemaDigest'))).toBe(true);

  it('holds a new kind until the manifest grants it, and no further object of that kind', async () => {
    world.start(await enrolWith(world, {}));
    await world.applied(1);
    expect(rulesIn((await world.put({ objects: [chrony()] })).warnings)).toContain('agent-outdated');
    expect(await world.status()).toMatchObject({ held: 'agent-outdated', servedRevision: 1, health: 'healthy' });
    await installAgent(world);
    await world.applied(2);
    expect(rulesIn((await world.put({ objects: [chrony(), motd()] })).warnings)).not.toContain('agent-outdated');
    await world.applied(3);
    expect([await live(motd()), denied()]).toMatchObject([motd(), []]);
  });

  it("has the cluster's CRD judge the first object of a kind that is granted ahead", async () => {
    await world.pass(await enrolWith(world, {}, { grant: ['KubeletConfig'] }));
    const object = kubeletConfig(500);
    const refusal = await world.preview({ objects: [{ ...object, spec: { ...object.spec, logLevl: 2 } }] });
    expect(JSON.stringify(refusal.errors)).toContain('logLevl');
    expect((await world.preview({ objects: [object] })).warnings).toEqual([]);
  });

  it('writes a Namespace and a CRD before their objects, by an irregular plural, and deletes them after', async () => {
    const { crd, object } = customKind('Mouse', 'mice');
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'team' } };
    const inside = settings('inside', { a: 'b' }, 'team');
    world.start(await enrolWith(world, { objects: [object, inside, crd, namespace] }));
    await world.applied(1);
    expect([await live(object, 'mice'), await live(inside), denied()]).toMatchObject([object, inside, []]);

    expect((await world.put({})).impact.reversible).toBe(false);
    await expect.poll(async () => (await live(namespace)).status.phase).toBe('Terminating');
    await world.kube.request('PUT', `${at(namespace).path}/finalize`, { ...(await live(namespace)), spec: {} });
    await world.applied(2);
    expect([await live(crd), await live(inside)]).toEqual([undefined, undefined]);
  });

  it.each([
    ['Widget', 'widgets'],
    ['Goose', 'geese'],
  ])('names a %s whose operator is missing, and applies it once the CRD has come', async (kind, plural) => {
    const { crd, object } = customKind(kind, plural);
    world.start(await enrolWith(world, {}));
    await hasSchemas();
    const { warnings } = await world.put({ objects: [object, settings()] });
    expect(warnings).toContainEqual(
      expect.objectContaining({ rule: 'object-kind-missing', message: expect.stringContaining(kind) }),
    );
    await installAgent(world);
    await world.reaches('Progressing', { status: 'True', reason: 'AwaitingKind' });
    expect([await live(settings()), await world.condition('Degraded')]).toMatchObject([
      settings(),
      { status: 'False' },
    ]);

    await world.install(at(crd), crd);
    // The manifest could only guess the plural.
    if (plural === 'geese') {
      await world.reaches('Degraded', { status: 'True', reason: 'MissingPermission' });
      await installAgent(world);
    }
    await world.applied(2);
    expect(await live(object, plural)).toMatchObject(object);
  });

  it("holds Nutanix's machineSets until they are granted, each by its name", async () => {
    const infrastructure = nutanixInfrastructure('a');
    const providerSpec = async () => (await world.get(machineSet('workers'))).spec.template.spec.providerSpec.value;
    await world.install(INFRASTRUCTURE, infrastructure);
    await world.install(machineSet('workers'), {
      spec: { template: { spec: { providerSpec: { value: { vcpuSockets: 2 } } } } },
    });
    world.start(await enrolWith(world, { infrastructure }));
    await world.applied(1);
    const machineSets = { workers: { providerSpec: { failureDomain: { name: 'a' } } } };
    expect(rulesIn((await world.put({ infrastructure, machineSets })).warnings)).toContain('agent-outdated');
    expect(await world.status()).toMatchObject({ held: 'agent-outdated' });
    const rules = rulesOf(await installAgent(world)).filter(({ rule }) => rule.resources.includes('machinesets'));
    expect(rules.map(({ rule }) => rule)).toMatchObject([
      { resourceNames: ['workers'], verbs: ['get', 'patch', 'watch'] },
    ]);
    await world.applied(2);
    expect(await providerSpec()).toEqual({ vcpuSockets: 2, failureDomain: { name: 'a' } });
    await world.api('POST', '/rollback', { revision: 1 });
    await world.applied(3);
    expect(await providerSpec()).toEqual({ vcpuSockets: 2 });
  });

  it('refuses a signed bundle whose objects, handling or deletions were altered', async () => {
    const pod = await enrolWith(world, { objects: [chrony()] });
    await world.pass(pod);
    await world.put({ objects: [chrony('new.example.com')] });
    world.toKube.forget();
    for (const alter of [
      () => ({ objects: [motd()] }),
      ({ handling }) => ({ handling: handling.map((each) => ({ ...each, disrupts: [] })) }),
      ({ objects, handling }) => ({ restore: { parts: [], objects, handling } }),
    ]) {
      world.toHub.fault = ({ url }) => url.includes('/bundle') && { rewrite: (body) => ({ ...body, ...alter(body) }) };
      expect((await world.once(pod)).output).toContain('altered');
    }
    expect(world.written()).toEqual([]);
  });

  it('lets a 0.2.0 agent go on with its parts while objects are held, and it refuses a bundle with objects', async () => {
    const file = join(world.folder, 'released.mjs');
    const { bundleAgent } = await import(join(await releasedSource('0.2.0'), 'scripts/bundle-agent.ts'));
    await bundleAgent(file);
    const source = async () => (await world.get(SOURCE)).data.config;
    world.start(await enrolWith(world, azureDocument(), { grant: ['MachineConfig'] }), [], file);
    await world.applied(1);
    const document = { ...azureDocument(), objects: [chrony()] };
    expect(JSON.stringify((await world.put(document)).warnings)).toContain('agent-outdated');
    await world.edit(SOURCE, { data: { config: '{}' } });
    await expect.poll(source).toBe(azureText('westeurope'));
    expect(await world.status()).toMatchObject({ held: 'agent-outdated', appliedRevision: 1 });

    await world.put({ ...document, mode: 'observe' });
    await world.reaches('Degraded', { reason: 'UnsupportedBundle' });
    expect([await source(), await live(chrony())]).toEqual([azureText('westeurope'), undefined]);
  });
});
