import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { KubeClient } from '../../src/agent/kube/client.ts';
import { findApiServer } from '../../src/agent/kube/connection.ts';
import { OBSERVED } from '../../src/domain/cluster/refs.ts';
import { describeWith } from '../support/suite.ts';
import { azureDocument, azureText, configMap, NETWORK, network, PROXY, SOURCE, secret } from './agent/objects.ts';
import { accountToken, DEPLOYMENT, enrol, installAgent } from './agent/pod.ts';
import { startRelay } from './agent/relay.ts';
import { privateCa, startProxy } from './agent/tls.ts';
import { useWorld } from './agent/world.ts';

describeWith(['kubernetes', 'crds'], "the agent's connections", () => {
  const world = useWorld();
  const fails = (code, message) => ({ code, output: expect.stringMatching(message) });
  const pki = {};
  beforeAll(() => {
    Object.assign(pki, privateCa(world.folder));
  });

  async function httpsHub() {
    const front = await startRelay(world.hub.url, { tls: { cert: pki.cert, key: pki.key } });
    onTestFinished(front.stop);
    return front;
  }

  it("trusts the hub's private CA only when it is given", async () => {
    await world.put({});
    const front = await httpsHub();
    const pod = await enrol(world, { hubUrl: front.url, hubCa: pki.ca });
    expect(await world.once({ ...pod, FLEETCONF_CA: undefined })).toMatchObject(fails(1, /certificate/));
    expect(front.requests).toEqual([]);
    await world.pass(pod);
    await world.applied(1);
  });

  it('reaches the hub through HTTPS_PROXY unless NO_PROXY names it, and keeps the password out of sight', async () => {
    await world.put({});
    const { url } = await httpsHub();
    const { host, port } = new URL(url);
    const proxy = await startProxy(port, 'agent:p@ss-word');
    onTestFinished(proxy.stop);
    const pod = await enrol(world, {
      hubUrl: url,
      hubCa: pki.ca,
      httpsProxy: `http://agent:p%40ss-word@${proxy.address}`,
    });
    expect(JSON.stringify(await world.get(DEPLOYMENT))).not.toContain('ss-word');

    const agent = world.start(pod);
    await world.applied(1);
    expect(await agent.stop(), agent.output()).toBe(0);
    expect(new Set(proxy.tunnels.splice(0))).toEqual(new Set([host]));

    await world.pass({ ...pod, NO_PROXY: 'example.com, 127.0.0.1' });
    expect(proxy.tunnels).toEqual([]);

    const refused = await world.once({ ...pod, HTTPS_PROXY: `http://agent:wrong-word@${proxy.address}` });
    expect(refused).toMatchObject(fails(1, /the proxy answered 407/));
    expect(agent.output() + refused.output).not.toContain('-word');
  });

  it("follows the cluster's Proxy as it changes, and trusts its bundle for the proxy's own TLS and for the hub", async () => {
    await world.put({});
    const { url } = await httpsHub();
    const { port } = new URL(url);
    const [first, second] = [await startProxy(port, 'a:pass-word', pki), await startProxy(port, 'a:pass-word')];
    for (const { stop } of [first, second]) onTestFinished(stop);
    const setProxy = (status) => world.install(PROXY, { spec: { trustedCA: { name: 'user-ca-bundle' } }, status });
    await setProxy({ httpsProxy: `https://a:pass-word@${first.address}` });
    const pod = await enrol(world, { hubUrl: url });
    expect(await world.once(pod)).toMatchObject(fails(1, /certificate/));
    expect(first.tunnels).toEqual([]);

    const agent = world.start(pod);
    const data = { 'ca-bundle.crt': pki.ca };
    await world.install(configMap('openshift-config-managed', 'trusted-ca-bundle'), { data });
    await world.applied(1);
    expect(first.tunnels).not.toEqual([]);
    await setProxy({ httpsProxy: `http://a:pass-word@${second.address}` });
    await world.put({ labels: { moved: 'yes' } });
    await world.applied(2);
    expect(second.tunnels).not.toEqual([]);
    await agent.stop();
    expect(agent.output()).not.toContain('pass-word');

    second.tunnels.length = 0;
    await world.pass({ ...pod, NO_PROXY: '127.0.0.1' });
    await setProxy({ httpsProxy: `http://a:pass-word@${second.address}`, noProxy: '.svc,127.0.0.0/8' });
    await world.pass(pod);
    expect(second.tunnels).toEqual([]);
  });

  it('gets no manifest for plain HTTP beyond loopback, unless that is asked for', async () => {
    await world.put({});
    const hubUrl = 'http://hub.example.com';
    expect(await world.call('POST', '/agent-manifest', { hubUrl })).toMatchObject({
      status: 422,
      body: { errors: [{ path: 'hubUrl', message: expect.stringContaining('allowHttp') }] },
    });
    expect(await enrol(world, { hubUrl, allowHttp: true })).toMatchObject({ FLEETCONF_ALLOW_HTTP: 'true' });
  });

  it("follows the kubelet's rotation of the service account token", async () => {
    await world.put({});
    await installAgent(world);
    await world.install(NETWORK, network());
    const holder = secret('fleetconf', 'holder');
    await world.install(holder, {});
    const boundObjectRef = { apiVersion: 'v1', kind: 'Secret', name: 'holder' };
    const project = (token) => writeFileSync(join(world.folder, 'token'), token);
    project(await accountToken(world, { boundObjectRef }));
    copyFileSync(world.kube.caFile, join(world.folder, 'ca.crt'));
    const { hostname, port } = new URL(world.kube.url);
    const kube = new KubeClient(
      await findApiServer({ KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port }, world.folder),
    );
    onTestFinished(() => kube.close());
    const read = () => kube.get(OBSERVED.network).catch((error) => error.message);

    expect(await read()).toMatchObject(network());
    await world.remove(holder);
    await expect.poll(read, { interval: 500 }).toBe('Unauthorized');
    project(await accountToken(world));
    expect(await read()).toMatchObject(network());
  });

  it('applies a bundle with --once and a kubeconfig that dials the API server itself', async () => {
    await world.put(azureDocument());
    await world.pass({ FLEETCONF_URL: `${world.hub.url}/`, KUBECONFIG: world.kube.kubeconfig });
    expect((await world.get(SOURCE)).data.config).toBe(azureText('westeurope'));
  });

  it('exits from --once with 1 and the cause where it could not apply', async () => {
    await world.put(azureDocument());
    expect(await world.once({ FLEETCONF_TOKEN: 'fc_wrong' })).toMatchObject(fails(1, /401/));
    expect(await world.once({ FLEETCONF_CLUSTER: 'another' })).toMatchObject(fails(1, /40[34]/));
    expect(await world.once({ KUBECONFIG: world.kubeconfig({ token: 'wrong' }) })).toMatchObject(
      fails(1, /Unauthorized/),
    );
    world.toHub.fault = () => 'cut';
    expect(await world.once()).toMatchObject(fails(1, /hub at .* cannot be reached/));
    world.toHub.fault = ({ url }) => url.includes('/bundle') && { status: 200, body: { hello: 'world' } };
    expect(await world.once()).toMatchObject(fails(1, /not a bundle/));
    world.toHub.fault = () => undefined;
    world.toKube.fault = () => 'cut';
    expect(await world.once()).toMatchObject(fails(1, /API server cannot be used/));
    expect(world.written()).toEqual([]);
  });

  it('exits with 2 and the cause for wrong settings, before any request', async () => {
    await world.put({});
    expect(await world.once({ FLEETCONF_TOKEN: undefined })).toMatchObject(fails(2, /Set FLEETCONF_TOKEN/));
    expect(await world.once({ KUBECONFIG: undefined })).toMatchObject(fails(2, /Set KUBECONFIG/));
    expect(await world.once({ KUBECONFIG: join(world.folder, 'absent') })).toMatchObject(
      fails(2, /KUBECONFIG cannot be used/),
    );
    expect(await world.start({}, ['--twice']).exited).toBe(2);
    expect([...world.toHub.requests, ...world.toKube.requests]).toEqual([]);
  });
});
