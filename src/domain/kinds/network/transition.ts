// Works out the operator's spec before and after a write, from the agent's report or else from an earlier revision.

import type { Observed, ReleaseAndGates } from '../../cluster/document.ts';
import { integerAt, type JsonObject, objectAt } from '../../json/value.ts';
import { layOver, type MergedNetworks, mergeNetworks } from './merge.ts';
import { CONFIG_PATH, copiedFields, OPERATOR_PATH, readSpec, type Spec, statedMtu } from './spec.ts';

/** What is known of the cluster, best evidence first. */
export interface History {
  live?: Observed;
  /** The documents that the agent has applied or may still apply. */
  revisions: unknown[];
}

/** What applying a document does to the operator's spec. */
export interface SpecTransition {
  /** What the operator last applied. */
  applied: Spec;
  /** What the operator Network holds. This differs from `applied` while the operator refuses it. */
  present: Spec;
  /** What the operator Network will hold after the write. */
  next: Spec;
  /** The cluster Network's spec, now and afterwards. */
  config?: { present: JsonObject; next: JsonObject };
  /** The specs come from the agent's report, and not from a revision. */
  isLive: boolean;
}

/** Returns undefined where nothing is known of the cluster's network. */
export function transitionOf(
  wanted: MergedNetworks,
  { live, revisions }: History,
  target: ReleaseAndGates,
): SpecTransition | undefined {
  const earlier = revisions.flatMap((revision) => mergeNetworks(revision, target) ?? []);
  const [last] = earlier;
  // A write that omits a migration ends it, unless the revisions show that someone else started the migration.
  const isForeign = last && earlier.every(({ operator, spec }) => operator && !spec.migration);
  const endsMigration = !!wanted.operator && !isForeign;
  return transitionFromLive(wanted, live, endsMigration, target) ?? (last && transitionFromRevision(wanted, last));
}

/** Reads a spec with the paths of the wanted document, so that findings point at where the user wrote a field. */
export function readSpecLike(raw: JsonObject, { config }: MergedNetworks): Spec {
  return readSpec(raw, config ? CONFIG_PATH : OPERATOR_PATH);
}

/** The operator co-owns every field but `migration`, so any other field that a document omits may stay. */
function transitionFromLive(
  wanted: MergedNetworks,
  live: Observed | undefined,
  endsMigration: boolean,
  target: ReleaseAndGates,
): SpecTransition | undefined {
  const record = objectAt(live, 'appliedOperatorNetwork', 'spec');
  const objects = mergeNetworks(live, target);
  if (!objects && !record) return undefined;
  // An operator Network that does not exist yet can be created with any settings.
  const present = objects?.operator
    ? objects.spec.raw
    : layOver(record ?? installSettings(wanted.spec), objects?.spec.raw ?? {});
  const config = objects?.config;
  return {
    applied: withReportedMtu(readSpecLike(record ?? present, wanted), live, wanted),
    present: readSpecLike(objects?.spec.raw ?? present, wanted),
    next: readSpecLike(
      layOver(endsMigration ? { ...present, migration: undefined } : present, wanted.spec.raw),
      wanted,
    ),
    config: config && { present: config, next: { ...config, ...wanted.config } },
    isLive: true,
  };
}

function withReportedMtu(spec: Spec, live: Observed | undefined, wanted: MergedNetworks): Spec {
  const mtu = integerAt(live, 'network', 'status', 'clusterNetworkMTU');
  if (!mtu || statedMtu(spec) !== undefined) return spec;
  return readSpecLike(layOver(spec.raw, pluginSettings(spec, { mtu })), wanted);
}

function pluginSettings({ ovn, sdn }: Spec, settings: JsonObject): JsonObject {
  if (!ovn && !sdn) return {};
  return { defaultNetwork: { [ovn ? 'ovnKubernetesConfig' : 'openshiftSDNConfig']: settings } };
}

/** Picks the settings that can be chosen only at installation. */
function installSettings(spec: Spec): JsonObject {
  const { genevePort, transport, mode, vxlanPort } = spec.ovn ?? spec.sdn ?? {};
  const { disableMultiNetwork } = spec.raw;
  return { disableMultiNetwork, ...pluginSettings(spec, { genevePort, transport, mode, vxlanPort }) };
}

/** Gives `earlier` the network type of `later` if it states none. Both specs describe the same cluster. */
export function withTypeOf(later: Spec, earlier: Spec, wanted: MergedNetworks): Spec {
  return readSpecLike(
    earlier.type ? earlier.raw : layOver(earlier.raw, { defaultNetwork: { type: later.type } }),
    wanted,
  );
}

/**
 * Without a report, the two merged specs are compared as the operator would compare them. The copied fields and the MTU
 * stay, and any other omitted field is reset. Only a document with an operator Network can end a migration.
 */
function transitionFromRevision(wanted: MergedNetworks, { spec, config }: MergedNetworks): SpecTransition {
  const copied = copiedFields(spec.raw);
  const mtu = objectAt(spec.migration, 'mtu') ? undefined : statedMtu(spec);
  const kept = layOver(
    wanted.operator ? copied : { ...copied, migration: spec.migration },
    pluginSettings(spec, { mtu }),
  );
  const next = readSpecLike(layOver(kept, wanted.spec.raw), wanted);
  const applied = withTypeOf(next, spec, wanted);
  return {
    applied,
    present: applied,
    next,
    config: config && { present: config, next: wanted.config ?? config },
    isLive: false,
  };
}
