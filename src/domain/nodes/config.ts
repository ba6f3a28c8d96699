// What the nodes get, by pool. Each kind of object that reaches the nodes says which files, units and settings it gives
// them. The impact of a change is the difference between two such configs, put through the node disruption policy, which
// is how the machine-config operator decides too.
import type { KubeObject } from '../cluster/document.ts';
import { matchesLabels } from '../cluster/label-selector.ts';
import { sameJson, textAt, valueAt } from '../json/value.ts';
import { type DisruptionPolicy, NODE_FILES, type NodeAction, type NodePart } from './policy.ts';
import { needsDrain, type RegistrySetting } from './registries.ts';

export const ROLE_LABEL = 'machineconfiguration.openshift.io/role';

/** What one object gives to the nodes. Without `labels` or `poolSelector`, every pool gets it. */
export interface NodeEntry extends NodePart {
  value: unknown;
  /** It takes the place of earlier such entries, as a MachineConfig's file does. Any other entry adds to the part. */
  replaces?: boolean;
  /** Those of a MachineConfig, by which pools select it. */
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
  /** Set for a pool that is only assumed, to the sources whose entries it gets. */
  takes?: string[];
}

/** By pool, and then by part. */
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

/** As the installer makes `master` and `worker`, and as OpenShift requires a custom pool to be. */
export function standardPool(name: string): NodePool {
  const roles = name === 'master' ? [name] : [name, 'worker'];
  return {
    name,
    labels: { [`pools.operator.machineconfiguration.openshift.io/${name}`]: '' },
    machineConfigSelector: { matchExpressions: [{ key: ROLE_LABEL, operator: 'In', values: roles }] },
  };
}

export function reaches(entry: SourcedEntry, pool: NodePool, pools: readonly NodePool[]): boolean {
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

/** A custom pool's own MachineConfigs win over those that it has from `worker`, whatever their names. */
const rankOf = ({ labels }: NodeEntry): number => Number(textAt(labels, ROLE_LABEL) !== 'worker');

/** `entries` are in the order of their objects' names. */
export function nodeConfigs(entries: readonly SourcedEntry[], pools: readonly NodePool[]): NodeConfigs {
  const ranked = entries.toSorted((a, b) => rankOf(a) - rankOf(b));
  const configOf = (pool: NodePool): Map<string, SourcedEntry[]> => {
    const config = new Map<string, SourcedEntry[]>();
    for (const entry of ranked.filter((each) => reaches(each, pool, pools))) {
      const key = `${entry.type} ${entry.name} ${entry.replaces ?? false}`;
      const earlier = (entry.replaces ? undefined : config.get(key)) ?? [];
      earlier.push(entry);
      config.set(key, earlier);
    }
    return config;
  };
  return new Map(pools.map((pool) => [pool.name, configOf(pool)]));
}

/** In the file's own order: the mirrored scopes by name, and then the others as they are listed. */
function registrySettings(entries: readonly SourcedEntry[]): RegistrySetting[] {
  const settings = entries.flatMap(({ value }) => value as RegistrySetting[]);
  const mirrored = settings.filter(({ mirrors }) => mirrors).sort((a, b) => a.scope.localeCompare(b.scope));
  return [...mirrored, ...settings.filter(({ mirrors }) => !mirrors)];
}

/** One for each object that has a share in the difference. */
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

/** Of the pools that exist on both sides. */
export function nodeChanges(before: NodeConfigs, after: NodeConfigs, policy: DisruptionPolicy): NodeChange[] {
  return [...after].flatMap(([pool, is]) => {
    const was = before.get(pool);
    if (!was) return [];
    return [...new Set([...is.keys(), ...was.keys()])].flatMap((key) =>
      changesOf(was.get(key) ?? [], is.get(key) ?? [], policy).map((change) => ({ ...change, pool })),
    );
  });
}
