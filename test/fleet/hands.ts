import { expect } from 'vitest';
import { auditRate, plain } from '../support/documents.ts';

/** For the newest rollout of a test's profile. */
export function rolloutHands(world) {
  const { api } = world;
  const rollout = async () => (await api('GET', `/v1/rollouts?profile=${world.id}-p&limit=1`)).items[0];
  let probes = 0;
  return {
    rollout,
    async start(config, policy, query = '') {
      const { status, body } = await world.profile({ config, rollout: { soakSeconds: 0, ...policy } }, { query });
      expect(status, body.detail).toBeLessThan(300);
    },
    async states() {
      const { items } = await api('GET', `/v1/rollouts/${(await rollout()).id}/clusters`);
      return Object.fromEntries(items.map(({ cluster, state }) => [cluster.slice(world.id.length + 1), state]));
    },
    command: async (verb) => api('POST', `/v1/rollouts/${(await rollout()).id}/${verb}`),
    async reaches(state) {
      await expect.poll(async () => (await rollout()).state).toBe(state);
      return rollout();
    },
    /** Returns once the hub has looked at every rollout, shown by one of its own that takes two looks to finish. */
    async steps() {
      const probe = `probe-${world.id}-${probes++}`;
      const suffixes = [`${probe}-a`, `${probe}-b`];
      for (const suffix of suffixes) await api('PUT', world.pathOf(suffix), plain({ labels: { probe } }));
      const policy = { waves: [{ maxConcurrent: 1 }], soakSeconds: 0 };
      const spec = { selector: `probe=${probe}`, config: auditRate(1), rollout: policy };
      const { id } = (await api('PUT', `/v1/profiles/${probe}`, spec)).status.rollout;
      for (const suffix of suffixes) {
        await expect.poll(() => world.rates(suffix)).toEqual([1]);
        await world.report(suffix);
      }
      await expect.poll(async () => (await api('GET', `/v1/rollouts/${id}`)).state).toBe('completed');
    },
  };
}
