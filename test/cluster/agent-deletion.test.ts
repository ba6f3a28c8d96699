import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { expect, it } from 'vitest';
import { CLEAN_ENV, CLI, startHub } from '../support/hub.ts';
import { scratchFolder } from '../support/process.ts';
import { describeWith } from '../support/suite.ts';
import { useMachineConfigOperator } from './agent/machine-config-operator.ts';
import { chrony, motd } from './agent/manifests.ts';
import { clusterOperator, OPERATOR_NETWORK, ovn } from './agent/objects.ts';
import { enrol, enrolWith, installAgent } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

const STOPPED = 'has stopped enforcing';

describeWith(['kubernetes', 'crds'], 'the agent of a deleted cluster', () => {
  const keys = execFileSync(process.execPath, [...CLI, 'keygen'], { env: CLEAN_ENV }).toString();
  const world = useWorld({ FLEETCONF_SIGNING_KEY: /SIGNING_KEY=(.+)/.exec(keys)[1] }, { objects: true });
  const operator = useMachineConfigOperator(world);
  const limited = (rateLimit) => ({ operatorNetwork: ovn({ policyAuditConfig: { rateLimit } }) });
  const rateLimit = async () =>
    (await world.get(OPERATOR_NETWORK)).spec.defaultNetwork.ovnKubernetesConfig.policyAuditConfig.rateLimit;
  const editByHand = () => world.edit(OPERATOR_NETWORK, limited(77).operatorNetwork);
  const remove = () => world.api('DELETE', '');
  /** Whether one pass undoes an edit. */
  async function enforces(pod) {
    await editByHand();
    await world.once(pod);
    return (await rateLimit()) !== 77;
  }

  it('stops at once, says so once, stays stopped with the hub down, and works again after a new enrolment', async () => {
    const pod = await enrolWith(world, limited(100));
    const agent = world.start(pod);
    await world.applied(1);
    await expect.poll(() => world.toHub.requests.some(({ url }) => url.includes('wait='))).toBe(true);
    world.toKube.forget();
    await remove();
    await expect.poll(agent.output).toContain(STOPPED);
    expect(await rateLimit()).toBe(100);
    await editByHand();
    world.toHub.forget();
    await expect.poll(() => world.toHub.requests.length).toBeGreaterThan(8);
    await agent.stop();
    expect(agent.output().split(STOPPED)).toHaveLength(2);

    world.toHub.fault = () => 'cut';
    expect((await world.once(pod)).code).toBe(1);
    world.toHub.fault = () => undefined;
    expect((await world.once(pod)).output).not.toContain(STOPPED);
    expect([await rateLimit(), world.written()]).toEqual([77, []]);

    world.start(pod);
    await world.put(limited(200));
    await installAgent(world);
    await expect.poll(rateLimit, { timeout: 60_000 }).toBe(200);
    await expect.poll(() => world.api('GET', '/revisions/1')).toMatchObject({ appliedAt: expect.any(String) });
  });

  it('stops although it was away, and the name has been registered anew', async () => {
    await world.put(limited(100));
    await world.pass();
    await remove();
    await world.put(limited(200));
    expect(await enforces({})).toBe(false);
    expect((await world.status()).appliedRevision).toBeNull();
  });

  it('goes on where a proxy refuses it, or sends a notice that the hub has not signed', async () => {
    const pod = await enrolWith(world, limited(100));
    await world.pass(pod);
    const { uid, signature } = await world.api('GET', '/bundle');
    const deletion = { cluster: world.name, uid, deletedAt: signature.signedAt };
    const forged = [deletion, { ...deletion, signature }].map((each) => ({ status: 401, body: { deletion: each } }));
    for (const answer of [{ status: 404 }, { status: 410 }, { status: 401 }, ...forged]) {
      world.toHub.fault = () => answer;
      expect(await enforces(pod)).toBe(true);
    }
  });

  it('goes on when it is revoked, although it still has a token of an earlier cluster of its name', async () => {
    await world.pass(await enrolWith(world, limited(100)));
    await remove();
    const pod = await enrolWith(world, limited(200));
    await world.pass(pod);
    for (const { id } of (await world.hub.api('GET', `/v1/tokens?cluster=${world.name}`)).items) {
      await world.hub.api('DELETE', `/v1/tokens/${id}`);
    }
    expect([await enforces(pod), await rateLimit()]).toEqual([true, 200]);
  });

  it('lifts its pause of the pools, and writes no more of the change', async () => {
    const pod = await enrolWith(world, { objects: [chrony(), motd()] });
    operator.beforeWrite = ({ url }) => url.includes('/99-worker-motd?') && { status: 422, body: { message: 'no' } };
    await world.once(pod);
    expect(await operator.paused()).toEqual(['master', 'worker']);
    operator.beforeWrite = () => undefined;
    await remove();
    world.toKube.forget();
    await world.once(pod);
    expect(await operator.paused()).toEqual([]);
    expect(world.written().filter((path) => !path.includes('/machineconfigpools/'))).toEqual([]);
  });

  it('does not go back when it is cut off afterwards', async () => {
    const progressing = { type: 'Progressing', status: 'True', lastTransitionTime: new Date().toISOString() };
    await world.install(clusterOperator('network'), { spec: {}, status: { conditions: [progressing] } });
    for (const rate of [100, 200]) {
      await world.put({ ...limited(rate), revertIfCutOff: { afterSeconds: 3 } });
      await world.pass();
    }
    await remove();
    await world.once();
    world.toHub.fault = () => 'cut';
    world.toHub.forget();
    await world.once();
    expect([await rateLimit(), world.toHub.requests.filter(({ url }) => url === '/healthz')]).toEqual([200, []]);
  });

  it('goes on under a backup that lacks the cluster, and returns under one that has an older revision', async () => {
    const settings = world.hub.env;
    async function restart(change = () => ({})) {
      await world.hub.stop();
      world.hub = await startHub({ ...settings, ...change() });
    }
    async function backUp() {
      const folder = scratchFolder('backup');
      await restart(() => cpSync(settings.FLEETCONF_DATA_DIR, folder, { recursive: true }));
      return () => ({ FLEETCONF_DATA_DIR: folder });
    }
    const without = await backUp();
    await world.put(limited(100));
    const pod = await enrol(world);
    await world.pass(pod);
    const older = await backUp();
    await world.put(limited(200));
    await world.pass(pod);

    await restart(without);
    expect(await enforces(pod)).toBe(true);
    await restart();
    const agent = world.start(pod);
    await expect.poll(() => world.toHub.requests.some(({ url }) => url.includes('wait='))).toBe(true);
    await remove();
    await expect.poll(agent.output).toContain(STOPPED);
    await editByHand();
    await restart(older);
    await expect.poll(rateLimit, { timeout: 60_000 }).toBe(200);
    await expect.poll(world.status, { timeout: 60_000 }).toMatchObject({ state: 'ahead', appliedRevision: 2 });
    expect(agent.output()).not.toContain('cannot be used');
  }, 300_000);
});
