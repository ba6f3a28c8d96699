import { beforeEach, expect, it } from 'vitest';
import { parse } from 'yaml';
import { useShell } from '../cli/shell.ts';
import { describeWith } from '../support/suite.ts';
import { at, disruptionPolicy, kubeletConfig, settings } from './agent/manifests.ts';
import {
  azureDocument,
  azureText,
  configMap,
  INFRASTRUCTURE,
  NETWORK,
  OPERATOR_NETWORK,
  ovn,
  SOURCE,
} from './agent/objects.ts';
import { useWorld } from './agent/world.ts';

const SUSPEND = configMap('fleetconf', 'fleetconf-suspend');
const audit = (policyAuditConfig) => ({ operatorNetwork: ovn({ policyAuditConfig }) });
const header = ({ apiVersion, kind, metadata }) => ({ apiVersion, kind, metadata });

describeWith(['kubernetes', 'crds'], 'taking a fix by hand into the document', () => {
  const world = useWorld({}, { objects: true });
  const sh = useShell();
  beforeEach(() => {
    Object.assign(sh.env, { FLEETCONF_URL: world.hub.url, FLEETCONF_TOKEN: world.hub.token });
  });
  const STOPS = {
    held: [() => world.api('PUT', '/hold', { reason: 'INC-42' }), () => world.api('DELETE', '/hold')],
    suspended: [() => world.install(SUSPEND, { data: { reason: 'INC-42' } }), () => world.remove(SUSPEND)],
  };
  const [suspend, resume] = STOPS.suspended;
  const profile = (config) =>
    world.hub.api('PUT', `/v1/profiles/${world.name}`, { selector: `is=${world.name}`, config });
  const put = (document = {}) => world.put({ labels: { is: world.name }, ...document });
  const adopt = () => world.api('POST', '/adopt?drift=true');
  const liveAudit = async () =>
    (await world.get(OPERATOR_NETWORK)).spec.defaultNetwork.ovnKubernetesConfig.policyAuditConfig;
  async function expectSettled() {
    await world.pass();
    const { revision, status } = await world.api('GET', '');
    expect([status.appliedRevision, (await world.condition('Drifted')).status]).toEqual([revision, 'False']);
  }

  it.each(Object.keys(STOPS))("overrides only the profile's fields that changed, while %s", async (how) => {
    const [stop, lift] = STOPS[how];
    const [edited, deleted] = [settings(`edited`, { level: 'info', gone: 'x', same: 'y' }), settings('deleted')];
    await profile({ ...audit({ rateLimit: 100, maxFileSize: 60 }), objects: [edited, deleted] });
    await put();
    await world.pass();
    await stop();
    await world.edit(OPERATOR_NETWORK, audit({ rateLimit: 77 }).operatorNetwork);
    await world.edit(at(edited), { data: { level: 'debug', gone: null, added: 'z' } });
    await world.remove(at(deleted));
    await world.once();

    const patch = {
      ...audit({ rateLimit: 77 }),
      objects: [
        { ...header(deleted), $patch: 'delete' },
        { ...header(edited), data: { level: 'debug', gone: null } },
      ],
    };
    expect(parse(await sh.ok(`adopt ${world.name} --drift --dry-run -o yaml`))).toEqual(patch);
    expect((await world.api('GET', '')).revision).toBe(1);
    expect(await sh.ok(`adopt ${world.name} --drift --yes`)).toContain('configured (revision 2');
    const { name, revision, status, ...own } = await world.api('GET', '');
    expect(own).toEqual({ release: '4.20', labels: { is: world.name }, ...patch });
    // The file in git, with the patch merged in, is the same document.
    expect((await put(patch)).changed).toBe(false);
    expect(await adopt()).toMatchObject({ changed: false, patch: {}, leftOut: [] });
    await world.once();
    expect(await sh.run(`adopt ${world.name} --drift`)).toMatchObject({
      out: expect.stringContaining('unchanged'),
      err: '',
    });

    await lift();
    await expectSettled();
    expect([await liveAudit(), (await world.get(at(edited))).data, await world.get(at(deleted))]).toEqual([
      expect.objectContaining({ rateLimit: 77, maxFileSize: 60 }),
      { level: 'debug', same: 'y', added: 'z' },
      undefined,
    ]);

    await sh.ok(`rollback ${world.name} --yes`);
    await expectSettled();
    expect([(await liveAudit()).rateLimit, (await world.get(at(deleted))).data]).toEqual([100, deleted.data]);
  });

  it('does not take a revision that is yet to be written for a change by hand', async () => {
    await put({ ...audit({ rateLimit: 100, maxFileSize: 60 }), objects: [settings('a', { x: '1', y: '1' })] });
    await world.pass();
    await suspend();
    await world.edit(OPERATOR_NETWORK, audit({ rateLimit: 77 }).operatorNetwork);
    await world.edit(at(settings('a')), { data: { x: null } });
    const next = [settings('a', { x: '1', y: '2', z: '2' }), settings('new')];
    await put({ ...audit({ rateLimit: 200, maxFileSize: 90 }), objects: next });
    await world.once();
    expect(await adopt()).toMatchObject({ changed: true, leftOut: [] });
    expect(await world.api('GET', '')).toEqual(
      expect.objectContaining({
        ...audit({ rateLimit: 77, maxFileSize: 90 }),
        objects: [settings('a', { y: '2', z: '2' }), settings('new')],
      }),
    );
    await resume();
    await expectSettled();
  });

  it('takes a cloud config and a wider pod range, and none of what the operator copies', async () => {
    await put(azureDocument());
    await world.pass();
    await suspend();
    const spec = { clusterNetwork: [{ cidr: '10.128.0.0/13', hostPrefix: 23 }] };
    for (const object of [NETWORK, OPERATOR_NETWORK]) await world.edit(object, { spec });
    await world.edit(SOURCE, { data: { config: azureText('northeurope') } });
    await world.once();
    expect((await adopt()).patch).toEqual({
      network: { spec },
      cloudConfig: { data: { config: azureText('northeurope') } },
    });
    await resume();
    await world.pass();
    expect([(await world.get(SOURCE)).data.config, (await world.status()).appliedRevision]).toEqual([
      azureText('northeurope'),
      2,
    ]);
  });

  it("takes a selector whole, leaves others' list entries alone, and says that it cannot take a Secret", async () => {
    const secret = { ...settings('pull', { token: btoa('old') }), kind: 'Secret' };
    const [kubelet, policy] = [
      kubeletConfig(100),
      disruptionPolicy({ '/etc/a.conf': 'a.service', '/etc/b': 'b.service' }),
    ];
    await put({ waive: ['hazard-inline-secret'], objects: [secret, kubelet, policy] });
    await world.pass();
    await suspend();
    await world.edit(at(secret), { data: { token: btoa('new') } });
    const selector = { machineConfigPoolSelector: { matchLabels: { pool: null, zone: 'a' } } };
    await world.edit(at(kubelet), { spec: selector });
    const ours = { '/etc/a.conf': 'fixed.service', '/etc/b': 'b.service' };
    await world.edit(at(policy), { spec: disruptionPolicy({ ...ours, '/etc/theirs': 'theirs.service' }).spec });
    await world.once();
    const { code, out, err } = await sh.run(`adopt ${world.name} --drift --yes -o json`);
    expect([code, JSON.parse(out)]).toEqual([
      0,
      { objects: [{ ...header(kubelet), spec: selector }, disruptionPolicy(ours)] },
    ]);
    expect(err).toContain('left out: Secret openshift-config/pull: It can hold secrets');
    expect(out + err).not.toContain(btoa('new'));
  });

  it('follows a cloud config that was moved to another ConfigMap, and does not overwrite that', async () => {
    const other = configMap('openshift-config', 'mended');
    await put(azureDocument());
    await world.pass();
    await suspend();
    await world.install(other, { data: { config: azureText('northeurope') } });
    await world.edit(INFRASTRUCTURE, { spec: { cloudConfig: { name: 'mended' } } });
    await world.once();
    await adopt();
    await resume();
    await expectSettled();
    expect([(await world.get(INFRASTRUCTURE)).spec.cloudConfig.name, (await world.get(other)).data.config]).toEqual([
      'mended',
      azureText('northeurope'),
    ]);
  });

  it('leaves a field that was removed by hand removed, although it had a value before fleetconf', async () => {
    const found = settings('found', { level: 'warn', other: 'x' });
    await world.install(at(found), found);
    await put({ objects: [settings('found', { level: 'info', other: 'x' })] });
    await world.pass();
    await suspend();
    await world.edit(at(found), { data: { level: null } });
    await world.once();
    await adopt();
    await resume();
    await expectSettled();
    expect((await world.get(at(found))).data).toEqual({ other: 'x' });
  });

  it("copies no variable's value into the document, where it would not stay hidden", async () => {
    const connection = settings('connection', { url: 'key=${vars.key} timeout=1' });
    await profile({ objects: [connection] });
    await put({ vars: { key: 'hunter2hunter2' } });
    await world.pass();
    await suspend();
    await world.edit(at(connection), { data: { url: 'key=hunter2hunter2 timeout=2' } });
    await world.once();
    expect(await adopt()).toMatchObject({ changed: false, leftOut: [{ reason: expect.stringContaining('variable') }] });
  });

  it('takes more fields than a report names', async () => {
    const data = (value) =>
      Object.fromEntries(Array.from({ length: 30 }, (_, i) => [`${'k'.repeat(i * 8)}.${i}`, value]));
    await put({ objects: [settings('many', data('old'))] });
    await world.pass();
    await suspend();
    await world.edit(at(settings('many')), { data: data('new') });
    await world.once();
    expect((await adopt()).objects).toEqual([settings('many', data('new'))]);
  });
});
