import { expect, it } from 'vitest';
import { describeWith } from '../support/suite.ts';
import { useMachineConfigOperator } from './agent/machine-config-operator.ts';
import { at, chrony } from './agent/manifests.ts';
import { enrolWith } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

describeWith(['kubernetes', 'crds'], 'a MachineConfig through waves', () => {
  const canary = useWorld({}, { objects: true });
  const later = useWorld({}, { objects: true, beside: canary });
  const [first, second] = [canary, later].map(useMachineConfigOperator);
  const profile = (method, body?) => canary.hub.api(method, `/v1/profiles/${canary.name}`, body);
  const ends = (state) =>
    expect.poll(async () => (await profile('GET')).status.rollout.state, { timeout: 60_000 }).toBe(state);
  const filesWith = (server) => ({ '/etc/chrony.conf': `server ${server} iburst\n` });

  /** The canary's agent is killed once its first `method` on a MachineConfig is done, before it hears the answer. */
  async function rollOut(server, method) {
    const selector = `test=${canary.name}`;
    await profile('PUT', { selector, config: {} });
    const [pod, laterPod] = await Promise.all(
      [canary, later].map((world) =>
        enrolWith(world, { labels: { test: canary.name, ring: world.name } }, { grant: ['MachineConfig'] }),
      ),
    );
    const agent = canary.start(pod);
    later.start(laterPod);
    await Promise.all([canary.applied(1), later.applied(1)]);
    first.beforeWrite = (request) => request.method === method && agent.stop('SIGKILL').then(() => 'cut-reply');
    const rollout = { waves: [{ selector: `ring=${canary.name}` }], soakSeconds: 0, onFailure: 'rollback' };
    await profile('PUT', { selector, config: { objects: [chrony(server)] }, rollout });
    await agent.exited;
    first.beforeWrite = () => undefined;
    return pod;
  }

  it('reaches the second cluster once the first has settled, across a restart of its agent', async () => {
    const pod = await rollOut('ntp.example.com', 'PATCH');
    await expect.poll(() => first.given.worker).toHaveLength(1);
    expect(await later.get(at(chrony()))).toBeUndefined();
    canary.start(pod);
    await ends('completed');
    const once = { master: [], worker: [filesWith('ntp.example.com')] };
    expect([first.given, second.given]).toEqual([once, once]);
  });

  it.each([
    ['it was created', 'PATCH'],
    ['it was deleted', 'DELETE'],
  ])('is rolled back until it is gone where it fails, across a restart just after %s', async (_, method) => {
    canary.start(await rollOut('broken.example.com', method));
    await ends('rolled-back');
    expect([await canary.get(at(chrony())), await later.get(at(chrony()))]).toEqual([undefined, undefined]);
    await expect.poll(canary.status).toMatchObject({ state: 'in-sync', health: 'healthy' });
    expect([first.given.worker, second.given.worker]).toEqual([[filesWith('broken.example.com'), {}], []]);
  });
});
