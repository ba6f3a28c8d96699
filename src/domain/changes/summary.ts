// Sums up what a change does to many clusters, within a bounded size.

import type { Labels, RenderedDocument } from '../cluster/document.ts';
import type { Wait } from '../delivery/state.ts';
import { waveFinder } from '../delivery/waves.ts';
import { impactOf } from '../evaluation/impact.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { quote } from '../findings/wording.ts';
import { disruptsNodes, worstEffect } from '../model/constants.ts';
import type { Preview, RolloutPolicy } from '../model/profiles.ts';
import type { Change, Impact, Outstanding, WriteOutcome } from '../model/verdict.ts';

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
/** Measured as JSON. A single diff may hold a whole trust bundle. */
const MAX_GROUPED_CHARACTERS = 8 * 2 ** 20;

/**
 * The impact of going from one revision to another. The stored impacts of the `steps` between them are the best source,
 * since they knew the live cluster. Unless those are all there (`isWhole`), the two documents are compared too.
 */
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

/** Joins two impacts' lists of MachineConfigPools. `join` combines the numbers of nodes of a pool that both list. */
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

const sum = (a: number, b: number): number => a + b;

/** Groups clusters by a value that they have in common, such as a diff or a warning. */
export class ClusterGroups<Value extends object> {
  readonly #groups = new Map<string, Value & { clusters: string[] }>();
  #characters = 0;

  /** Lists the cluster in the group of `value`, and returns that group. */
  add(value: Value, cluster: string, key = JSON.stringify(value)): Value {
    if (!this.#groups.has(key)) this.#characters += key.length;
    const group = this.#groups.get(key) ?? { ...value, clusters: [] as string[] };
    this.#groups.set(key, group);
    group.clusters.push(cluster);
    return group;
  }

  /** As `add`, but it starts no new group once the groups are too many or too large. */
  addIfRoom(value: Value, cluster: string): Value | undefined {
    const key = JSON.stringify(value);
    const hasRoom = this.#groups.size < MAX_GROUPS && this.#characters < MAX_GROUPED_CHARACTERS;
    return hasRoom || this.#groups.has(key) ? this.add(value, cluster, key) : undefined;
  }

  list(): (Value & { clusters: string[] })[] {
    return [...this.#groups.values()];
  }
}

/** Warns of an empty wave before a used one. A mistyped selector makes a later wave, such as production, the first. */
function emptyWaveWarnings(waves: Preview['waves']): Preview['warnings'] {
  const lastUsed = waves.findLastIndex(({ clusters }) => clusters > 0);
  return waves.flatMap(({ selector, clusters }, i) => {
    if (clusters > 0 || i > lastUsed) return [];
    const message = `Wave ${i + 1}, ${quote(selector ?? '')}, has no cluster that this changes, so the next goes ahead without its proof. Check the selector.`;
    return { ...fleetFinding('rollout-empty-wave', `rollout.waves[${i}].selector`, message), clusters: [] };
  });
}

export type ClusterEffect = Pick<WriteOutcome, 'diff' | 'impact' | 'warnings'>;

/** Builds a `Preview` cluster by cluster, without keeping each cluster's diff. */
export class PreviewBuilder {
  #impact = NO_IMPACT;
  #rebooting = 0;
  #ungrouped = 0;
  readonly #clusters: string[] = [];
  readonly #irreversible: string[] = [];
  readonly #groups = new ClusterGroups<{ diff: Change[]; impact: Impact }>();
  readonly #warnings = new ClusterGroups<Finding>();
  readonly #waiting = new ClusterGroups<Omit<Preview['waiting'][number], 'clusters'>>();
  readonly #outstanding = new ClusterGroups<Outstanding>();
  readonly #waves: Preview['waves'];
  readonly #waveOf: (labels: Labels) => number;

  constructor(policy: RolloutPolicy | null = null) {
    this.#waves = policy ? [...policy.waves, {}].map(({ selector = null }) => ({ selector, clusters: 0 })) : [];
    this.#waveOf = waveFinder(policy);
  }

  add(cluster: string, labels: Labels, { diff, impact, warnings }: ClusterEffect): void {
    this.#clusters.push(cluster);
    this.addToWave(labels);
    this.#impact = { ...worstOf(this.#impact, impact), ...joinPools(this.#impact, impact, sum) };
    if (disruptsNodes(impact.effect)) this.#rebooting++;
    if (!impact.reversible) this.#irreversible.push(cluster);
    // Clusters that differ only in their numbers of nodes are one group.
    const alike = { diff, impact: { ...impact, pools: impact.pools?.map(({ name, effect }) => ({ name, effect })) } };
    const group = this.#groups.addIfRoom(impact.pools ? alike : { diff, impact }, cluster);
    if (!group) this.#ungrouped++;
    else if (impact.pools) group.impact = { ...group.impact, ...joinPools(group.impact, impact, sum) };
    for (const warning of warnings) this.#warnings.addIfRoom(warning, cluster);
  }

  addToWave(labels: Labels): void {
    const wave = this.#waves[this.#waveOf(labels)];
    if (wave) wave.clusters++;
  }

  addWait(cluster: string, wait: Wait | null | undefined): void {
    if (!wait?.held) return;
    const { held, message } = wait;
    // Where there is no room for another message, the cluster is listed under the cause alone.
    if (!this.#waiting.addIfRoom({ held, message }, cluster)) this.#waiting.add({ held }, cluster);
  }

  addOutstanding(cluster: string, outstanding: readonly Outstanding[]): void {
    for (const move of outstanding) {
      if (!this.#outstanding.addIfRoom(move, cluster)) this.#ungrouped++;
      if (move.direction === 'forward') this.#impact = worstOf(this.#impact, move.impact);
    }
  }

  summary(): Preview {
    const outstanding = this.#outstanding.list();
    return {
      impact: this.#impact,
      clusters: this.#clusters,
      rebooting: this.#rebooting,
      irreversible: this.#irreversible,
      groups: this.#groups.list().sort((a, b) => b.clusters.length - a.clusters.length),
      ungrouped: this.#ungrouped,
      waves: this.#waves,
      warnings: [...emptyWaveWarnings(this.#waves), ...this.#warnings.list()],
      waiting: this.#waiting.list(),
      outstanding: outstanding.length > 0 ? outstanding : undefined,
    };
  }
}

/** Updates a preview with a later one, whose account of a cluster replaces the earlier. */
export function amended(earlier: Preview, later: Preview): Preview {
  const replaced = new Set(later.clusters);
  const kept = earlier.groups.map((group) => ({
    ...group,
    clusters: group.clusters.filter((name) => !replaced.has(name)),
  }));
  const groups = [...later.groups, ...kept.filter(({ clusters }) => clusters.length > 0)];
  const rebooting = groups
    .filter(({ impact }) => disruptsNodes(impact.effect))
    .flatMap(({ clusters }) => clusters).length;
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
