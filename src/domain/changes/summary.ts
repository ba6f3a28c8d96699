import type { Labels, RenderedDocument } from '../cluster/document.ts';
import type { Wait } from '../delivery/state.ts';
import { waveFinder } from '../delivery/waves.ts';
import { impactOf } from '../evaluation/impact.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { quote } from '../findings/wording.ts';
import { disruptsNodes, worstEffect } from '../model/constants.ts';
import type { Preview, RolloutPolicy } from '../model/profiles.ts';
import type { Change, Impact, Outstanding } from '../model/verdict.ts';

export const NO_IMPACT: Impact = {
  effect: 'none',
  reboot: false,
  reversible: true,
  whitespaceOnly: false,
  reasons: [],
};

export const DEREGISTRATION: Impact = {
  ...NO_IMPACT,
  reversible: false,
  reasons: [
    {
      effect: 'none',
      reversible: false,
      path: '',
      message: 'The hub forgets its revisions, agent tokens and addresses. Nothing is removed from the cluster itself.',
    },
  ],
};

const MAX_GROUPS = 100;
/** As JSON. A diff may hold a whole trust bundle. */
const MAX_GROUPED_CHARACTERS = 8 * 2 ** 20;

/** The stored `steps` knew of holds and of the cluster. There is none for a step backward, or one that was pruned. */
export function impactBetween(
  before: RenderedDocument | undefined,
  after: RenderedDocument,
  steps: readonly Impact[],
  isWhole: boolean,
): Impact {
  return (isWhole ? steps : [...steps, impactOf(before, after)]).reduce(worstOf);
}

export function worstOf(a: Impact, b: Impact): Impact {
  const unseen = b.reasons.filter(
    (reason) => !a.reasons.some(({ path, effect }) => path === reason.path && effect === reason.effect),
  );
  const reboot = a.reboot || b.reboot;
  return {
    effect: worstEffect([a.effect, b.effect]),
    reboot,
    reversible: a.reversible && b.reversible,
    whitespaceOnly: reboot && [a, b].every((impact) => impact.whitespaceOnly || !impact.reboot),
    reasons: [...a.reasons, ...unseen].slice(0, MAX_GROUPS),
    ...joinPools(a, b, Math.max),
  };
}

function joinPools(a: Impact, b: Impact, join: (a: number, b: number) => number): Pick<Impact, 'pools'> {
  if (!a.pools && !b.pools) return {};
  const pools = new Map(a.pools?.map((pool) => [pool.name, pool]));
  for (const pool of b.pools ?? []) {
    const { effect = 'none', nodes } = pools.get(pool.name) ?? {};
    const counted = (nodes ?? pool.nodes) === undefined ? undefined : join(nodes ?? 0, pool.nodes ?? 0);
    pools.set(pool.name, { name: pool.name, effect: worstEffect([effect, pool.effect]), nodes: counted });
  }
  return { pools: [...pools.values()].slice(0, MAX_GROUPS) };
}

/** The impact on two different clusters, whose nodes add up. */
function onBoth(a: Impact, b: Impact): Impact {
  return { ...worstOf(a, b), ...joinPools(a, b, (x, y) => x + y) };
}

/** Lists `cluster` under the entry that equals `value`. Gives that entry, unless there is no room for it. */
function addToGroup<Value>(
  groups: Map<string, Value & { clusters: string[] }>,
  value: Value,
  cluster: string,
): Value | undefined {
  const key = JSON.stringify(value);
  const hasRoom = (): boolean =>
    groups.size < MAX_GROUPS &&
    [...groups.keys()].reduce((sum, { length }) => sum + length, 0) < MAX_GROUPED_CHARACTERS;
  if (!groups.has(key) && hasRoom()) groups.set(key, { ...value, clusters: [] });
  const group = groups.get(key);
  group?.clusters.push(cluster);
  return group;
}

/** A mistyped selector makes a later wave, such as production, the first. */
function emptyWaveWarnings(waves: Preview['waves']): Preview['warnings'] {
  const lastUsed = waves.findLastIndex(({ clusters }) => clusters > 0);
  return waves.flatMap(({ selector, clusters }, i) => {
    if (clusters > 0 || i > lastUsed) return [];
    const message = `Wave ${i + 1}, ${quote(selector ?? '')}, has no cluster that this changes, so the next goes ahead without its proof. Check the selector.`;
    return { ...fleetFinding('rollout-empty-wave', `rollout.waves[${i}].selector`, message), clusters: [] };
  });
}

/** Sums up a change to many clusters without keeping each one's diff. */
export class PlanBuilder {
  #impact = NO_IMPACT;
  #rebooting = 0;
  #ungrouped = 0;
  readonly #clusters: string[] = [];
  readonly #irreversible: string[] = [];
  readonly #groups = new Map<string, Preview['groups'][number]>();
  readonly #warnings = new Map<string, Preview['warnings'][number]>();
  readonly #waiting = new Map<string, Preview['waiting'][number]>();
  readonly #outstanding = new Map<string, Outstanding & { clusters: string[] }>();
  readonly #waves: Preview['waves'];
  readonly #waveOf: (labels: Labels) => number;

  constructor(policy: RolloutPolicy | null = null) {
    this.#waves = policy ? [...policy.waves, {}].map(({ selector = null }) => ({ selector, clusters: 0 })) : [];
    this.#waveOf = waveFinder(policy);
  }

  add(
    cluster: string,
    labels: Labels,
    { diff, impact, warnings }: { diff: Change[]; impact: Impact; warnings: Finding[] },
  ): void {
    this.#clusters.push(cluster);
    this.addToWave(labels);
    this.#impact = onBoth(this.#impact, impact);
    if (disruptsNodes(impact.effect)) this.#rebooting++;
    if (!impact.reversible) this.#irreversible.push(cluster);
    // Clusters that differ only in their numbers of nodes are one group.
    const alike = { diff, impact: { ...impact, pools: impact.pools?.map(({ name, effect }) => ({ name, effect })) } };
    const group = addToGroup(this.#groups, impact.pools ? alike : { diff, impact }, cluster);
    if (!group) this.#ungrouped++;
    else if (impact.pools) group.impact = { ...group.impact, ...joinPools(group.impact, impact, (x, y) => x + y) };
    for (const warning of warnings) addToGroup(this.#warnings, warning, cluster);
  }

  addToWave(labels: Labels): void {
    const wave = this.#waves[this.#waveOf(labels)];
    if (wave) wave.clusters++;
  }

  addWait(cluster: string, wait: Wait | null | undefined): void {
    if (!wait?.held) return;
    const { held, message } = wait;
    // Past the room for messages, the cause alone still lists the cluster.
    if (addToGroup<Omit<Preview['waiting'][number], 'clusters'>>(this.#waiting, { held, message }, cluster)) return;
    this.#waiting
      .set(held, this.#waiting.get(held) ?? { held, clusters: [] })
      .get(held)
      ?.clusters.push(cluster);
  }

  addOutstanding(cluster: string, outstanding: readonly Outstanding[]): void {
    for (const move of outstanding) {
      if (!addToGroup(this.#outstanding, move, cluster)) this.#ungrouped++;
      if (move.direction === 'forward') this.#impact = worstOf(this.#impact, move.impact);
    }
  }

  summary(): Preview {
    return {
      impact: this.#impact,
      clusters: this.#clusters,
      rebooting: this.#rebooting,
      irreversible: this.#irreversible,
      groups: [...this.#groups.values()].sort((a, b) => b.clusters.length - a.clusters.length),
      ungrouped: this.#ungrouped,
      waves: this.#waves,
      warnings: [...emptyWaveWarnings(this.#waves), ...this.#warnings.values()],
      waiting: [...this.#waiting.values()],
      outstanding: this.#outstanding.size > 0 ? [...this.#outstanding.values()] : undefined,
    };
  }
}

/** `earlier`, with the clusters of `later` as that has them. */
export function amended(earlier: Preview, later: Preview): Preview {
  const replaced = new Set(later.clusters);
  const kept = earlier.groups.map((group) => ({
    ...group,
    clusters: group.clusters.filter((name) => !replaced.has(name)),
  }));
  const groups = [...later.groups, ...kept.filter(({ clusters }) => clusters.length > 0)];
  const rebooting = groups
    .filter(({ impact }) => disruptsNodes(impact.effect))
    .reduce((sum, { clusters }) => sum + clusters.length, 0);
  return {
    ...earlier,
    impact: worstOf(earlier.impact, later.impact),
    clusters: [...new Set([...earlier.clusters, ...later.clusters])],
    rebooting: Math.max(earlier.rebooting, rebooting),
    irreversible: [...new Set([...earlier.irreversible, ...later.irreversible])],
    groups,
    ungrouped: earlier.ungrouped + later.ungrouped,
  };
}
