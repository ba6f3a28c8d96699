// Works out which nodes a `nodeSelector` selects, and whether two selectors share a node. The reported nodes decide
// that where there are any, and otherwise the selectors' labels do.

import type { KubeObject } from '../cluster/document.ts';
import { fieldsOf, type JsonObject, omit, ownValue, textAt, valueAt } from '../json/value.ts';
import { HOSTNAME_LABEL, nodeNames, type ReportedNode } from './report.ts';

const ROLE_PREFIX = 'node-role.kubernetes.io/';
export const WORKER_LABEL = `${ROLE_PREFIX}worker`;
const CONTROL_PLANE = /master|control-?plane/;

export type NodeOverlap = 'certain' | 'maybe' | 'none';

export const nodeSelectorOf = (object: KubeObject): JsonObject => fieldsOf(valueAt(object, ['spec', 'nodeSelector']));

/** Whether `wider` selects every node that `narrower` does. A node's own labels are the narrowest selector for it. */
export const labelsImply = (narrower: JsonObject, wider: JsonObject): boolean =>
  Object.entries(wider).every(([key, value]) => ownValue(narrower, key) === value);

function rolesOf(selector: JsonObject): string[] {
  const roles = Object.keys(selector).flatMap((key) =>
    key.startsWith(ROLE_PREFIX) ? key.slice(ROLE_PREFIX.length) : [],
  );
  const hostname = ownValue(selector, HOSTNAME_LABEL);
  const isMaster = [...roles, hostname].some((name) => typeof name === 'string' && CONTROL_PLANE.test(name));
  return isMaster ? ['master'] : roles;
}

/**
 * Whether two selectors ask for roles that no node has together. A node of a custom pool is a worker too, but it cannot
 * be in two such pools. Masters are workers only in a compact cluster, where nobody writes a policy for each role.
 */
function haveOtherRoles(a: JsonObject, b: JsonObject): boolean {
  const [ours, theirs] = [rolesOf(a), rolesOf(b)];
  if (ours.length === 0 || theirs.length === 0) return false;
  if (ours.includes('master') !== theirs.includes('master')) return true;
  const [pools = [], others = []] = [ours, theirs].map((roles) => roles.filter((role) => role !== 'worker'));
  return pools.length > 0 && others.length > 0 && !pools.some((role) => others.includes(role));
}

/** Ordinary pods do not run on a control plane node that is no worker. */
const isDedicatedMaster = ({ labels }: ReportedNode): boolean =>
  !Object.hasOwn(labels, WORKER_LABEL) && rolesOf(omit(labels, [HOSTNAME_LABEL])).includes('master');

/** OpenShift gives its own role labels no value, so a selector that asks for one matches no node. */
export const roleWithValue = (selector: JsonObject): string | undefined =>
  ['worker', 'master', 'control-plane'].map((role) => ROLE_PREFIX + role).find((key) => textAt(selector, key));

export function overlapOfSelectors(a: JsonObject, b: JsonObject): NodeOverlap {
  if (labelsImply(a, b) || labelsImply(b, a)) return 'certain';
  const contradict = Object.entries(a).some(([key, value]) => Object.hasOwn(b, key) && b[key] !== value);
  return contradict || haveOtherRoles(a, b) ? 'none' : 'maybe';
}

/** The nodes that the agent reports. Where `isPartial` is set, the cluster has others too. */
export interface KnownNodes {
  nodes: ReportedNode[];
  isPartial: boolean;
  /** Whether all of these nodes are control plane nodes that run no ordinary pods. */
  areDedicatedMasters(names: readonly string[]): boolean;
  selectedBy(object: KubeObject): ReadonlySet<ReportedNode>;
  overlap(a: KubeObject, b: KubeObject): NodeOverlap;
}

export function knownNodes(reported: ReportedNode[] | undefined, omitted = 0): KnownNodes {
  const nodes = reported ?? [];
  const isPartial = nodes.length === 0 || omitted > 0;
  const masters = new Set(nodeNames(nodes.filter(isDedicatedMaster)));
  const selections = new Map<KubeObject, Set<ReportedNode>>();
  const overlaps = new Map<KubeObject, Map<KubeObject, NodeOverlap>>();

  function selectedBy(object: KubeObject): Set<ReportedNode> {
    const selected =
      selections.get(object) ?? new Set(nodes.filter((node) => labelsImply(node.labels, nodeSelectorOf(object))));
    selections.set(object, selected);
    return selected;
  }
  function compare(a: KubeObject, b: KubeObject): NodeOverlap {
    const theirs = selectedBy(b);
    for (const node of selectedBy(a)) if (theirs.has(node)) return 'certain';
    const byLabels = overlapOfSelectors(nodeSelectorOf(a), nodeSelectorOf(b));
    return byLabels === 'maybe' && !isPartial ? 'none' : byLabels;
  }
  function overlap(a: KubeObject, b: KubeObject): NodeOverlap {
    const known = overlaps.get(a) ?? new Map<KubeObject, NodeOverlap>();
    const found = known.get(b) ?? compare(a, b);
    overlaps.set(a, known.set(b, found));
    return found;
  }
  const areDedicatedMasters = (names: readonly string[]): boolean => names.every((name) => masters.has(name));
  return { nodes, isPartial, areDedicatedMasters, selectedBy, overlap };
}
