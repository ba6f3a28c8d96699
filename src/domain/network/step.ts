import type { Observed, Target } from '../document.ts';
import type { JsonObject } from '../json.ts';
import { layOver, type Merged, mergeNetworks } from './merge.ts';
import { statedMtu } from './mtu.ts';
import { integerAt, objectAt } from './read.ts';
import { CONFIG_PATH, OPERATOR_PATH, readSpec, type Spec } from './spec.ts';

/** What is known of the cluster, best evidence first. */
export interface History {
  live?: Observed;
  /** Documents that the agent has applied, or may yet. */
  revisions: unknown[];
}

/** What applying a document does to the operator's spec. */
export interface Step {
  /** What the operator last applied. */
  applied: Spec;
  /** What its object holds, which is something else while the operator refuses it. */
  present: Spec;
  /** What its object will hold. */
  next: Spec;
  /** The cluster Network's spec, now and afterwards. */
  config?: { present: JsonObject; next: JsonObject };
  isLive: boolean;
}

/** Undefined where nothing is known of the cluster's network. */
export function stepOf(wanted: Merged, { live, revisions }: History, target: Target): Step | undefined {
  const earlier = revisions.flatMap((revision) => mergeNetworks(revision, target) ?? []);
  const [last] = earlier;
  // With no earlier revision at hand, a migration in the cluster may be ours, and so end with this write.
  const ownsMigration = revisions.length === 0 || earlier.some(({ spec }) => spec.migration);
  return stepFromLive(wanted, live, ownsMigration, target) ?? (last && stepFromRevision(wanted, last));
}

/** Reads a spec so that its findings point into the wanted document. */
export function asWanted(raw: JsonObject, { config }: Merged): Spec {
  return readSpec(raw, config ? CONFIG_PATH : OPERATOR_PATH);
}

/** The operator co-owns every field but `migration`, so whatever else a document leaves out may stay. */
function stepFromLive(
  wanted: Merged,
  live: Observed | undefined,
  ownsMigration: boolean,
  target: Target,
): Step | undefined {
  const record = objectAt(live, 'appliedOperatorNetwork', 'spec');
  const objects = mergeNetworks(live, target);
  const base = objects?.operator ? objects.spec.raw : record && layOver(record, objects?.spec.raw ?? {});
  // An operator object that does not exist yet has no settings to keep.
  const present = base ?? (objects && layOver(wanted.operator ?? {}, objects.spec.raw));
  if (!present) return undefined;
  const config = objects?.config;
  return {
    applied: withReportedMtu(asWanted(record ?? present, wanted), live, wanted),
    present: asWanted(base ?? objects?.spec.raw ?? {}, wanted),
    next: asWanted(layOver(ownsMigration ? { ...present, migration: undefined } : present, wanted.spec.raw), wanted),
    config: config && { present: config, next: { ...config, ...wanted.config } },
    isLive: true,
  };
}

function withReportedMtu(spec: Spec, live: Observed | undefined, wanted: Merged): Spec {
  const mtu = integerAt(live, 'network', 'status', 'clusterNetworkMTU');
  if (!mtu || statedMtu(spec) !== undefined) return spec;
  return asWanted(layOver(spec.raw, pluginSettings(spec, { mtu })), wanted);
}

function pluginSettings({ ovn, sdn }: Spec, settings: JsonObject): JsonObject {
  if (!ovn && !sdn) return {};
  return { defaultNetwork: { [ovn ? 'ovnKubernetesConfig' : 'openshiftSDNConfig']: settings } };
}

/**
 * Without a report, only the copied fields and the MTU are sure to stay; any other omission counts as a reset.
 * Dropping the operator part as a whole leaves the settings from installation unmanaged, not changed.
 */
function stepFromRevision(wanted: Merged, { spec, config }: Merged): Step {
  const { clusterNetwork, serviceNetwork, disableMultiNetwork } = spec.raw;
  const { mtu, genevePort, transport, noOverlayConfig, mode, vxlanPort } = spec.ovn ?? spec.sdn ?? {};
  const fixed = wanted.operator ? {} : { genevePort, transport, noOverlayConfig, mode, vxlanPort };
  const kept = layOver(
    {
      clusterNetwork,
      serviceNetwork,
      disableMultiNetwork: wanted.operator ? undefined : disableMultiNetwork,
      defaultNetwork: { type: spec.type },
    },
    pluginSettings(spec, { mtu, ...fixed }),
  );
  const next = asWanted(layOver(kept, wanted.spec.raw), wanted);
  // A revision that did not state the type was for the same cluster, so it had the type that is stated now.
  const typed = spec.type ? spec.raw : layOver(spec.raw, { defaultNetwork: { type: next.type } });
  const applied = asWanted(typed, wanted);
  return {
    applied,
    present: applied,
    next,
    config: config && { present: config, next: wanted.config ?? config },
    isLive: false,
  };
}
