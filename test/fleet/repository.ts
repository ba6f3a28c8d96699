import { azure, HEALTHY } from '../support/documents.ts';

export const ONE_BY_ONE = { waves: [{ maxConcurrent: 1 }], soakSeconds: 0 };
export const CANARY_FIRST = { waves: [{ selector: 'ring=0', maxConcurrent: 1 }, { maxConcurrent: 1 }], soakSeconds: 0 };
export const APPROVED_REST = { ...CANARY_FIRST, waves: [CANARY_FIRST.waves[0], { maxConcurrent: 1, approvals: 1 }] };
export const RINGS = { a: { ring: '0' }, b: {} };

export const ovn = (ovnKubernetesConfig) => ({
  operatorNetwork: { spec: { defaultNetwork: { ovnKubernetesConfig } } },
});

/** For a clocked hub: a fleet that is kept in files, and agents that can apply every part. */
export function repositoryHands(t) {
  const named = (suffix) => `${t.id}-${suffix}`;
  const agent = { version: 'test', features: ['write:*'] };
  const nodes = { total: 3, updated: 3, degraded: 0, done: true };
  /** Someone else than the hub's own admin, who can then approve. */
  const author = () => t.as('admin');
  const hands = {
    named,
    cluster: (suffix, more = {}, labels = RINGS[suffix]) => ({
      ...{ kind: 'Cluster', name: named(suffix), ...azure(), ...more },
      labels: { test: t.id, ...labels },
    }),
    /** The clusters `a`, which is the canary, and `b`. */
    both: (more?) => Object.keys(RINGS).map((suffix) => hands.cluster(suffix, more)),
    profile: (suffix, config, rollout?, more = {}) => ({
      ...{ kind: 'Profile', name: named(suffix), selector: `test=${t.id}` },
      ...{ config, rollout, ...more },
    }),
    policy: (spec) => ({ kind: 'Policy', name: named('policy'), selector: `test=${t.id}`, ...spec }),
    plan: async (documents, more = {}) =>
      t.api('POST', '/v1/plans', { documents, owner: t.id, prune: true, ...more }, await author()),
    async apply(documents, more?) {
      const applied = await t.api(
        'POST',
        `/v1/plans/${(await hands.plan(documents, more)).id}/apply`,
        undefined,
        await author(),
      );
      await t.settled();
      return applied;
    },
    /** Applies the first state of the repository, and has each cluster report it. */
    async install(documents) {
      await hands.apply(documents);
      const suffixes = documents
        .filter(({ kind }) => kind === 'Cluster')
        .map(({ name }) => name.slice(t.id.length + 1));
      await hands.prove(...suffixes);
    },
    async says(suffix, conditions, more = {}) {
      const { spec } = (await t.bundle(suffix)).objects.find(({ apiVersion }) => apiVersion.startsWith('operator'));
      await t.report(suffix, conditions, { agent, nodes, observed: { operatorNetwork: { spec } }, ...more });
      await t.settled();
    },
    async prove(...suffixes) {
      await t.settled();
      for (const suffix of suffixes) await hands.says(suffix, HEALTHY);
    },
    async steer(verb) {
      const { items } = await t.api('GET', `/v1/rollouts?profile=${named('p')}&limit=1`);
      const reply = await t.api('POST', `/v1/rollouts/${items[0].id}/${verb}`);
      await t.settled();
      return reply;
    },
    /** For `a` and `b`: whether the bundle holds the text. */
    holding: async (text) =>
      (await Promise.all(['a', 'b'].map(t.bundle))).map((each) => JSON.stringify(each.objects).includes(text)),
    digests: async () => (await Promise.all(['a', 'b'].map(t.bundle))).map(({ digest }) => digest),
    closedWindow() {
      const inHours = (hours) => new Date(+t.now() + hours * 3_600_000).toISOString().slice(11, 16);
      return { start: inHours(2), end: inHours(3), timeZone: 'UTC' };
    },
    freeze: () => [{ from: '2020-01-01T00:00:00Z', to: '2099-01-01T00:00:00Z', reason: 'Quarter end' }],
  };
  return hands;
}
