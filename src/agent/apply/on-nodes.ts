// What one write may do to the nodes. The hub works that out for each revision; the agent needs it for what the hub
// cannot foresee, such as a repair of drift.
import type { KubeObject } from '../../domain/cluster/document.ts';
import { OBSERVED } from '../../domain/cluster/refs.ts';
import { textAt, valueAt } from '../../domain/json/value.ts';
import type { Read, WriteRule } from '../../domain/kinds/agent-kind.ts';
import { MACHINE_CONFIG } from '../../domain/kinds/agent-registry.ts';
import { disruptsNodes } from '../../domain/model/constants.ts';
import { MACHINE_CONFIGURATION } from '../../domain/nodes/inputs.ts';
import { disruptionPolicy } from '../../domain/nodes/policy.ts';
import { targetOf } from '../../domain/releases/releases.ts';

interface OnNodes {
  changesNodes: boolean;
  reboots: boolean;
}

/** By the same policy that the hub goes by, as the cluster has it now. */
export function disruptsFor(file: string, read: Read): boolean {
  const release = textAt(read(OBSERVED.clusterVersion), 'status', 'desired', 'version');
  const target = targetOf({ release, featureSet: textAt(read(OBSERVED.featureGate), 'spec', 'featureSet') });
  return disruptsNodes(
    disruptionPolicy(read(MACHINE_CONFIGURATION), target).actionFor({ type: 'file', name: file }).effect,
  );
}

export function onNodesOfPart(rule: WriteRule, live: KubeObject, next: KubeObject, read: Read): OnNodes {
  const { nodeFile, operators } = rule;
  const changesNodes =
    rule.changesNodes?.(live, next, read) ?? (Boolean(nodeFile) || operators.includes(MACHINE_CONFIG));
  return { changesNodes, reboots: changesNodes && (!nodeFile || disruptsFor(nodeFile, read)) };
}

/** `versions` are the object before and after, as far as it exists. Without `paths` it is created or deleted. */
export function onNodesByHandling({ handling }: WriteRule, versions: KubeObject[], paths?: string[]): OnNodes {
  const overlap = (a: string, b: string): boolean => `${a}.`.replaceAll('[', '.').startsWith(`${b}.`);
  const changes = (field: string): boolean =>
    versions.some((version) => valueAt(version, field.split('.')) !== undefined) &&
    (paths?.some((path) => overlap(path, field) || overlap(field, path)) ?? true);
  const isInert = paths?.every((path) => path.startsWith('metadata.annotations.fleetconf/')) ?? false;
  return {
    changesNodes: !isInert && Boolean(handling?.reachesNodes),
    reboots: !isInert && (handling?.disrupts ?? []).some((field) => field === '' || changes(field)),
  };
}
