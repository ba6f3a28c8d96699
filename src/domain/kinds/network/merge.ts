import type { ClusterDocument, ReleaseAndGates } from '../../cluster/document.ts';
import type { Finding } from '../../findings/finding.ts';
import { quote } from '../../findings/wording.ts';
import { isObject, type JsonObject, listAt, objectAt, ownValue, sameJson, setOwn, textAt } from '../../json/value.ts';
import { repairCase } from './letter-case.ts';
import { finding } from './rules.ts';
import { CONFIG_PATH, OPERATOR_PATH, type PodRange, type Range, readSpec, type Spec } from './spec.ts';
import { listed } from './words.ts';

export type NetworkParts = Pick<ClusterDocument, 'network' | 'operatorNetwork'>;

/** The two Network parts of a document or a report. */
export interface Merged {
  config: JsonObject | undefined;
  operator: JsonObject | undefined;
  /** The operator part with the three copied fields, and no defaults. */
  spec: Spec;
  caseWarnings: Finding[];
}

/** Undefined where neither part has a spec, which leaves the network unmanaged. */
export function mergeNetworks(parts: unknown, target: ReleaseAndGates): Merged | undefined {
  const config = objectAt(parts, 'network', 'spec');
  const operator = objectAt(parts, 'operatorNetwork', 'spec');
  if (!config && !operator) return undefined;
  const root = config ? CONFIG_PATH : OPERATOR_PATH;
  const { spec, warnings } = repairCase(config ? withCopiedFields(operator, config) : (operator ?? {}), root, target);
  return { config, operator, spec: readSpec(spec, root), caseWarnings: warnings };
}

function withCopiedFields(operator: JsonObject | undefined, config: JsonObject): JsonObject {
  return layOver(operator ?? {}, {
    clusterNetwork: listAt(config, 'clusterNetwork') ?? [],
    serviceNetwork: listAt(config, 'serviceNetwork') ?? [],
    defaultNetwork: { type: textAt(config, 'networkType') ?? '' },
  });
}

/** What server-side apply leaves in the cluster: objects merge, lists and other values replace. */
export function layOver(below: JsonObject, above: JsonObject): JsonObject {
  const merged: JsonObject = {};
  for (const key in below) setOwn(merged, key, below[key]);
  for (const key in above) {
    const [under, value] = [ownValue(below, key), above[key]];
    setOwn(merged, key, isObject(under) && isObject(value) ? layOver(under, value) : value);
  }
  return merged;
}

export function sameRanges(a: readonly (Range | PodRange)[], b: readonly (Range | PodRange)[]): boolean {
  return sameJson(a.map(rangeKey), b.map(rangeKey));
}

/** The operator may have sorted the list that it recorded. */
export function sameRangesInAnyOrder(a: readonly Range[], b: readonly Range[]): boolean {
  return sameJson(a.map(rangeKey).sort(), b.map(rangeKey).sort());
}

export function rangeKey(range: Range | PodRange): string {
  return 'hostPrefix' in range ? `${range.text} ${range.hostPrefix}` : range.text;
}

/** The copied fields that `operator` sets to something other than `config` has. */
export function contradictions(operator: Spec, config: Spec): { path: string; own: string; copied: string }[] {
  const found = [];
  if (operator.pods && config.pods && !sameRanges(operator.pods, config.pods)) {
    const [own, copied] = [listed(operator.pods), listed(config.pods)];
    found.push({ path: operator.podsPath, own: own === copied ? `${own} with another hostPrefix` : own, copied });
  }
  if (operator.services && config.services && !sameRanges(operator.services, config.services)) {
    found.push({ path: operator.servicesPath, own: listed(operator.services), copied: listed(config.services) });
  }
  if (operator.type && config.type && operator.type !== config.type) {
    found.push({ path: operator.typePath, own: quote(operator.type), copied: quote(config.type) });
  }
  return found;
}

export function mergeWarnings({ config, operator, spec, caseWarnings }: Merged): Finding[] {
  if (!config || !operator) return caseWarnings;
  const overwritten = contradictions(readSpec(operator, OPERATOR_PATH), spec).map(({ path, own, copied }) =>
    finding(
      'merge-flow',
      path,
      `${own} is overwritten with ${copied} from ${CONFIG_PATH}, which the operator copies here. Remove this field.`,
    ),
  );
  return [...overwritten, ...caseWarnings];
}
