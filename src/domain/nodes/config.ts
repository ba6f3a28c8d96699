// The model of what the nodes get, by pool. Each kind of object that reaches the nodes declares the files, units and OS
// settings that it gives them. The impact of a change is the difference between the configs before and after it, put
// through the node disruption policy. The machine-config operator decides in the same way.

import type { KubeObject } from '../cluster/document.ts';
import { matchesLabels } from '../cluster/selector.ts';
import { sameJson, textAt, valueAt } from '../json/value.ts';
import { type DisruptionPolicy, NODE_FILES, type NodeAction, type NodePart } from './policy.ts';
import { needsDrain, type RegistrySetting } from './registries.ts';

export const ROLE_LABEL = 'machineconfiguration.openshift.io/role';

/** A file, unit or setting that one object gives the nodes. Without `labels` or `poolSelector`, every pool gets it. */
export interface NodeEntry extends NodePart {
  value: unknown;
  /** The entry replaces earlier ones for the same part, as a MachineConfig's file does. Otherwise it adds to them. */
  replaces?: boolean;
  /** The labels of a MachineConfig, by which pools select it. */
  labels?: unknown;
  /** Selects pools by their labels. The operator makes a MachineConfig for each, with the pool's name as its role. */
  poolSelector?: unknown;
}

/** `source` is the path of the object in the document. */
export type SourcedEntry = NodeEntry & { source: string };

export interface NodePool {
  name: string;
  labels: unknown;
  machineConfigSelector: unknown;
  /** For a pool that is only assumed to exist: the sources whose entries it gets. */
  takes?: string[];
}

/** The entries that the nodes get, by pool and then by part. */
export type NodeConfigs = Map<string, Map<string, SourcedEntry[]>>;

export interface NodeChange extends NodePart, NodeAction {
  pool: string;
  source: string;
}

export function poolOf({ metadata: { name, labels }, spec }: KubeObject): NodePool {
  const standard = standardPool(name);
  return {
    name,
    labels: labels ?? standard.labels,
    machineConfigSelector: valueAt(spec, ['machineConfigSelector']) ?? standard.machineConfigSelector,
  };
}

/** Returns a pool as the installer makes `master` and `worker`, and as OpenShift requires a custom pool to be. */
export function standardPool(name: string): NodePool {
  const roles = name === 'master' ? [name] : [name, 'worker'];
  return {
    name,
    labels: { [`pools.operator.machineconfiguration.openshift.io/${name}`]: '' },
    machineConfigSelector: { matchExpressions: [{ key: ROLE_LABEL, operator: 'In', values: roles }] },
  };
}

export function reachesPool(entry: SourcedEntry, pool: NodePool, pools: readonly NodePool[]): boolean {
  const { labels, poolSelector, source } = entry;
  if (pool.takes?.includes(source)) return true;
  if (labels !== undefined) return matchesLabels(pool.machineConfigSelector, labels);
  if (poolSelector === undefined) return true;
  return pools.some(
    (selected) =>
      matchesLabels(poolSelector, selected.labels) &&
      matchesLabels(pool.machineConfigSelector, { [ROLE_LABEL]: selected.name }),
  );
}

/** A custom pool's own MachineConfigs win over those that it inherits from `worker`, whatever their names. */
const rankOf = ({ labels }: NodeEntry): number => Number(textAt(labels, ROLE_LABEL) !== 'worker');

/** `entries` must be in the order of their objects' names. */
export function nodeConfigs(entries: readonly SourcedEntry[], pools: readonly NodePool[]): NodeConfigs {
  const ranked = entries.toSorted((a, b) => rankOf(a) - rankOf(b));
  const configOf = (pool: NodePool): Map<string, SourcedEntry[]> => {
    const config = new Map<string, SourcedEntry[]>();
    for (const entry of ranked.filter((each) => reachesPool(each, pool, pools))) {
      const key = `${entry.type} ${entry.name} ${entry.replaces ?? false}`;
      const earlier = (entry.replaces ? undefined : config.get(key)) ?? [];
      earlier.push(entry);
      config.set(key, earlier);
    }
    return config;
  };
  return new Map(pools.map((pool) => [pool.name, configOf(pool)]));
}

/** Sorts the settings as registries.conf has them: the mirrored scopes by name, and then the others as listed. */
function registrySettings(entries: readonly SourcedEntry[]): RegistrySetting[] {
  const settings = entries.flatMap(({ value }) => value as RegistrySetting[]);
  const mirrored = settings.filter(({ mirrors }) => mirrors).sort((a, b) => a.scope.localeCompare(b.scope));
  return [...mirrored, ...settings.filter(({ mirrors }) => !mirrors)];
}

/** Compares one part's entries, and returns a change for each object that contributes to the difference. */
function changesOf(
  before: readonly SourcedEntry[],
  after: readonly SourcedEntry[],
  policy: DisruptionPolicy,
): Omit<NodeChange, 'pool'>[] {
  const { type, name, replaces } = (after[0] ?? before[0]) as SourcedEntry;
  const isRegistries = name === NODE_FILES.registries && !replaces;
  const [was = [], is = []] = [before, after].map((side) =>
    isRegistries ? registrySettings(side) : side.map(({ value }) => value),
  );
  if (sameJson(was, is)) return [];
  const isNotIn = (others: readonly SourcedEntry[]) => (entry: SourcedEntry) =>
    !others.some(({ value }) => sameJson(value, entry.value));
  const added = after.filter(isNotIn(before));
  const causes = [...added, ...(replaces && added.length > 0 ? [] : before.filter(isNotIn(after)))];
  const sources = new Set((causes.length > 0 ? causes : [...after, ...before]).map(({ source }) => source));
  const drains = !isRegistries || needsDrain(was as RegistrySetting[], is as RegistrySetting[]);
  const action = policy.actionFor({ type, name }, drains);
  return [...sources].map((source) => ({ type, name, source, ...action }));
}

/** Compares the configs of the pools that exist both before and after. */
export function nodeChanges(before: NodeConfigs, after: NodeConfigs, policy: DisruptionPolicy): NodeChange[] {
  return [...after].flatMap(([pool, is]) => {
    const was = before.get(pool);
    if (!was) return [];
    return [...new Set([...is.keys(), ...was.keys()])].flatMap((key) =>
      changesOf(was.get(key) ?? [], is.get(key) ?? [], policy).map((change) => ({ ...change, pool })),
    );
  });
}
