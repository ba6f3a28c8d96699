import type { ClusterDocument, Observed } from './document.ts';
import { isObject, type JsonObject } from './json.ts';
import { pruneUnknown } from './schema/prune.ts';
import { FORMER_NAMES, GATES, releaseHasGate, targetOf } from './schema/releases.ts';
import { tidyDocument } from './schema/tidy.ts';

type Platform = Pick<ClusterDocument, 'release' | 'featureSet' | 'featureGates'>;

/** A feature set that documents cannot name, such as DevPreviewNoUpgrade, is spelled out gate by gate. */
function platformOf(observed: Observed, current: ClusterDocument): Platform {
  const release = observed.release ? targetOf(observed).release : current.release;
  const { featureSet, featureGates = {} } = observed;
  if (featureSet === undefined) return { release, featureSet: current.featureSet, featureGates: current.featureGates };
  if (featureSet === 'Default' || featureSet === 'TechPreviewNoUpgrade') return { release, featureSet };
  const target = targetOf({ release });
  const known = [...GATES]
    .filter(([, history]) => releaseHasGate(target.release, history))
    .map(([gate]) => [gate, featureGates[gate] ?? featureGates[FORMER_NAMES[gate] ?? gate]]);
  return { release, featureSet: 'CustomNoUpgrade', featureGates: Object.fromEntries(known) };
}

/** Without what flows down from the cluster Network, and without the switch that an admin needs in an emergency. */
function ownOperatorSpec({ managementState: _, ...spec }: JsonObject, flowsDown: boolean): JsonObject {
  if (!flowsDown) return spec;
  const copied = { clusterNetwork: undefined, serviceNetwork: undefined };
  const defaultNetwork = isObject(spec.defaultNetwork) ? { ...spec.defaultNetwork, type: undefined } : undefined;
  return { ...spec, ...copied, defaultNetwork };
}

/**
 * The document that asks for what the cluster already has. What describes the cluster's place in the fleet is kept
 * from `current`. MachineSets are not observed, so they become unmanaged.
 */
export function adoptedDocument(
  observed: Observed,
  current: ClusterDocument,
): { document: ClusterDocument; unknownFields: string[] } {
  const { network, operatorNetwork, infrastructure, cloudConfig } = observed;
  const adopted: ClusterDocument = {
    ...current,
    featureGates: undefined,
    ...platformOf(observed, current),
    network: network?.spec && { spec: network.spec },
    operatorNetwork: operatorNetwork?.spec && { spec: ownOperatorSpec(operatorNetwork.spec, Boolean(network?.spec)) },
    infrastructure,
    // Rendering to the default target would be a write that nobody asked for.
    cloudConfig: { ...cloudConfig, renderTo: current.cloudConfig?.renderTo ?? false },
    machineSets: undefined,
  };
  const { document, unknown } = pruneUnknown(tidyDocument(adopted));
  return { document, unknownFields: unknown };
}
