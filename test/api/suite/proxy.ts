import { expect, it } from 'vitest';
import { EXPIRED_CA, ROOT_CA } from '../../support/certificates.ts';
import { HEALTHY } from '../../support/documents.ts';

const httpProxy = 'http://u:hunter2@proxy.example.com:3128';
const network = (cidr) => ({
  spec: { networkType: 'OVNKubernetes', clusterNetwork: [{ cidr, hostPrefix: 23 }], serviceNetwork: ['172.30.0.0/16'] },
});
const rulesIn = ({ warnings }) => warnings.map(({ rule, path }) => `${rule} ${path}`);

export function proxy(world) {
  const { api, pathOf, member, report } = world;
  const release = '4.20';

  it('reads certificates', async () => {
    const check = (pem) => {
      const parts = { proxy: { spec: { trustedCA: { name: 'ca' } } }, trustBundle: { data: { 'ca-bundle.crt': pem } } };
      return api('POST', '/v1/validate', { cluster: { release, ...parts } });
    };
    expect(await check(`${ROOT_CA}# next\n${EXPIRED_CA}`)).toMatchObject({
      errors: [],
      warnings: [{ message: expect.stringMatching(/^Certificate 2, "CN=Example Old CA", expired on \d{4}-/) }],
    });
    expect((await check(ROOT_CA.replace(/\n.*\n/, '\n'))).errors).toMatchObject([{ rule: 'trust-bundle-pem' }]);
  });

  it('shows a viewer no password, wherever it stands', async () => {
    await world.profile({ config: { proxy: { spec: { httpsProxy: httpProxy } } } });
    await member('a', { release });
    const written = await member('a', { release, proxy: { spec: { httpProxy } } });
    expect(JSON.stringify([written.diff, written.impact, written.warnings])).not.toContain('hunter2');
    const conditions = [{ type: 'Degraded', status: 'True', message: `network: parse "${httpProxy}": no` }];
    await report('a', conditions, { observed: { proxy: { spec: { httpProxy }, status: { httpProxy } } } });
    const viewer = await world.as('viewer');
    const reads = ['', '/status', '/effective', '/revisions/2', '/revisions/2/diff'].map((end) => pathOf('a') + end);
    for (const path of [...reads, `/v1/profiles/${world.id}-p`, `/v1/clusters?selector=test=${world.id}`]) {
      const shown = JSON.stringify(await api('GET', path, undefined, viewer));
      expect(shown, path).toContain('proxy.example.com');
      expect(shown, path).not.toContain('hunter2');
    }
    expect((await world.request('GET', `${pathOf('a')}/bundle`, undefined, viewer)).status).toBe(403);
    expect((await world.bundle('a')).objects.at(-1).spec.httpProxy).toBe(httpProxy);
  });

  it('says what each agent needs, and warns before it sends what one would refuse', async () => {
    const features = { nameless: undefined, reader: [], writer: ['write:proxies.config.openshift.io/cluster'] };
    for (const [name, list] of Object.entries(features)) {
      await member(name, { release });
      await report(name, HEALTHY, { agent: list && { version: '0.2.0', features: list } });
    }
    await member('unseen', { release });
    const needs = async () => {
      const { items } = await api('GET', `/v1/clusters?selector=test=${world.id}`);
      return Object.fromEntries(items.map(({ name, status }) => [name.split('-')[1], status.agentNeeds]));
    };
    expect(await needs()).toEqual({ nameless: 'upgrade', reader: null, writer: null, unseen: null });

    const config = { proxy: { spec: { httpProxy } } };
    const { body } = await world.profile({ config }, { query: '?dryRun=true' });
    expect(body.warnings.map(({ rule, clusters }) => [rule, clusters.map((name) => name.split('-')[1])])).toEqual([
      ['agent-outdated', ['nameless', 'reader']],
    ]);
    expect(rulesIn(await member('reader', { release, ...config, mode: 'observe' }))).toEqual([]);
    expect(rulesIn(await member('reader', { release, ...config }))).toEqual(['agent-outdated ']);
    expect((await needs()).reader).toBe('manifest');
    expect(await api('GET', `${pathOf('reader')}/status`)).toMatchObject({ held: 'agent-outdated', servedRevision: 2 });
    await report('reader', HEALTHY, { agent: { version: '0.2.0', features: features.writer } });
    expect(await api('GET', `${pathOf('reader')}/status`)).toMatchObject({ agentNeeds: null, warnings: [] });
  });

  it('holds back a trust bundle under a name that the agent may not write, and lists the agent as outdated', async () => {
    const trusting = (name) => ({
      release,
      proxy: { spec: { trustedCA: { name } } },
      trustBundle: { data: { 'ca-bundle.crt': ROOT_CA } },
    });
    const allow = (name) => {
      const features = [
        'write:proxies.config.openshift.io/cluster',
        name === '*' ? 'write:*' : `write:configmaps/openshift-config/${name}`,
      ];
      return report('a', HEALTHY, { agent: { version: '0.2.0', features } });
    };
    const state = async () => {
      const { held, agentNeeds } = await api('GET', `${pathOf('a')}/status`);
      const { items } = await api('GET', `/v1/clusters?selector=test=${world.id}&outdated=true`);
      return [held, agentNeeds, items.length];
    };
    await member('a', trusting('first'));
    await allow('first');
    expect(await state()).toEqual([null, null, 0]);
    expect(rulesIn(await member('a', trusting('second')))).toContain('agent-outdated ');
    expect(await state()).toEqual(['agent-outdated', 'manifest', 1]);
    await allow('*');
    await member('a', trusting('third'));
    expect(await state()).toEqual([null, null, 0]);
  });

  it('counts a reboot for a wider pod range behind an observed proxy, and warns where it cannot tell', async () => {
    await member('a', { release, network: network('10.128.0.0/14') });
    const widen = () => api('PUT', `${pathOf('a')}?dryRun=true`, { release, network: network('10.128.0.0/13') });
    await report('a', HEALTHY, { observed: { network: network('10.128.0.0/14') } });
    expect(rulesIn(await widen())).toEqual(['proxy-unknown network.spec.clusterNetwork']);
    await report('a', HEALTHY, { observed: { network: network('10.128.0.0/14'), proxy: { spec: { httpProxy } } } });
    expect(await widen()).toMatchObject({ impact: { reboot: true }, warnings: [] });
  });
}
