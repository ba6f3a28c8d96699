import type { ClusterDocument, Observed, Target } from '../document.ts';
import { isObject, type JsonObject, sameJson, valueAt } from '../json.ts';
import type { Effect, Impact } from '../verdict.ts';
import { MTU_MIGRATION_PATH } from './change-mtu.ts';
import { DEFAULT_NODE_PORTS, withStaticDefaults } from './defaults.ts';
import { layOver, type Merged, mergeNetworks, rangeKey } from './merge.ts';
import { mtuPath, runningMtu, statedMtu } from './mtu.ts';
import { objectAt, textAt } from './read.ts';
import { CONFIG_PATH, ipsecMode, OPERATOR_PATH, OVN_PATH, type Range, type Spec } from './spec.ts';
import { asWanted } from './step.ts';
import { listed } from './words.ts';

type Reason = Impact['reasons'][number];

/** One object's spec: as the cluster has it, and the parts of it that each of two revisions sets. */
interface Edit {
  present: JsonObject;
  earlier: JsonObject | undefined;
  wanted: JsonObject;
}

const PLUGIN_RESTART = "The network plugin's pods restart, node by node.";
const NO_RESTART = 'The operator applies this without restarting anything.';

const CONFIG_EFFECTS: Record<string, [Effect, string]> = {
  externalIP: ['pods-restart', 'The API server pods restart.'],
  networkDiagnostics: ['pods-restart', 'The network diagnostics pods restart.'],
  networkObservability: ['none', NO_RESTART],
};

/** A field that is not listed restarts the plugin. Null marks one that is judged on its own. */
const OPERATOR_EFFECTS: Record<string, [Effect, string] | null> = {
  clusterNetwork: null,
  serviceNetwork: null,
  migration: null,
  defaultNetwork: null,
  additionalNetworks: ['none', 'Running pods keep their attachments; new pods get the new ones.'],
  disableNetworkDiagnostics: ['pods-restart', 'The network diagnostics pods start or stop.'],
  managementState: ['none', NO_RESTART],
  observedConfig: ['none', NO_RESTART],
  operatorLogLevel: ['none', NO_RESTART],
};

function reason(effect: Effect, path: string, message: string, reversible = true): Reason {
  return { effect, reversible, path, message };
}

/** Undefined where the network is managed now, and nothing is known of it before. */
export function networkImpact(
  before: ClusterDocument | undefined,
  after: ClusterDocument,
  live: Observed | undefined,
  target: Target,
): Reason[] | undefined {
  const wanted = mergeNetworks(after, target);
  if (!wanted) return [];
  const [earlier, running] = [mergeNetworks(before, target), mergeNetworks(live, target)];
  const record = objectAt(live, 'appliedOperatorNetwork', 'spec');
  if (!earlier && !running && !record) return undefined;
  if (earlier && sameJson(earlier.config, wanted.config) && sameJson(earlier.operator, wanted.operator)) return [];

  const cluster = layOver(running?.spec.raw ?? {}, record ?? {});
  const old = asWanted(layOver(cluster, earlier?.spec.raw ?? {}), wanted);
  const next = asWanted(layOver(withoutReleased(old.raw, earlier?.spec.raw, wanted), wanted.spec.raw), wanted);
  const typedOld = old.type ? old : asWanted(layOver(old.raw, { defaultNetwork: { type: next.type } }), wanted);
  const config = wanted.config && (earlier?.config ?? running?.config);
  return [
    ...rangeReasons(typedOld, next),
    ...migrationReasons(typedOld, next),
    ...ipsecReasons(typedOld, next),
    ...settingReasons(typedOld, next, target),
    ...(config && wanted.config
      ? configReasons({ present: { ...running?.config, ...config }, earlier: earlier?.config, wanted: wanted.config })
      : []),
  ];
}

/**
 * A field that a revision stops setting is reset, unless another manager holds it too. A dropped part counts as
 * unmanaged, but the operator object is still applied without it, so the two fields that would reboot nodes do count.
 */
function withoutReleased(present: JsonObject, earlier: JsonObject | undefined, wanted: Merged): JsonObject {
  const { clusterNetwork: _pods, serviceNetwork: _services, ...settings } = earlier ?? {};
  const ipsecConfig = valueAt(earlier, ['defaultNetwork', 'ovnKubernetesConfig', 'ipsecConfig']);
  const rebooting = { migration: earlier?.migration, defaultNetwork: { ovnKubernetesConfig: { ipsecConfig } } };
  const rest = without(present, wanted.operator ? settings : rebooting);
  const migration = earlier?.migration ? undefined : rest.migration;
  return layOver(rest, { migration, defaultNetwork: { type: textAt(present, 'defaultNetwork', 'type') } });
}

/** Removes the leaves that `released` has, and the objects which that empties. */
function without(present: JsonObject, released: JsonObject): JsonObject {
  const entries = Object.entries(present).flatMap(([key, value]) => {
    const gone = valueAt(released, [key]);
    if (gone === undefined) return [[key, value]];
    const rest = isObject(value) && isObject(gone) ? without(value, gone) : {};
    return Object.keys(rest).length > 0 ? [[key, rest]] : [];
  });
  return Object.fromEntries(entries);
}

function differ(a: Range[] | undefined, b: Range[] | undefined): boolean {
  return !!a && !!b && !sameJson(a.map(rangeKey).sort(), b.map(rangeKey).sort());
}

function rangeReasons(old: Spec, next: Spec): Reason[] {
  const reasons: Reason[] = [];
  if (old.type !== next.type) {
    reasons.push(reason('nodes-reboot', next.typePath, 'Every node reboots into the other network plugin.', false));
  }
  const [from = 0, to = 0] = [old.services?.length, next.services?.length];
  if (from > 0 && to > 0 && from !== to) {
    const message = `The cluster becomes ${to > from ? 'dual' : 'single'} stack. That changes the kubelet's unit, so every node reboots; pods get their new addresses when they restart.`;
    // Most platforms cannot convert to dual stack, so dropping a family may be for good.
    return [...reasons, reason('nodes-reboot', next.servicesPath, message, to > from)];
  }
  if (differ(old.services, next.services)) {
    const message = 'The service network changes, which the operator refuses on a running cluster.';
    reasons.push(reason('nodes-reboot', next.servicesPath, message, false));
  }
  if (differ(old.pods, next.pods)) {
    const message = `The pod network becomes ${listed(next.pods ?? [])} and can never be narrowed again. ${PLUGIN_RESTART}`;
    reasons.push(reason('pods-restart', next.podsPath, message, false));
  }
  return reasons;
}

function migrationReasons(old: Spec, next: Spec): Reason[] {
  const reasons: Reason[] = [];
  const [was, is] = [old, next].map(({ migration }) => objectAt(migration, 'mtu'));
  const [running, stated] = [runningMtu(old), statedMtu(next)];
  if (!sameJson(was, is)) {
    const event = was ? (is ? 'changes' : 'ends') : 'starts';
    const message = `An MTU migration ${event}, so every node drains and reboots in turn.`;
    reasons.push(reason('nodes-reboot', MTU_MIGRATION_PATH, message));
  } else if (!is && running !== undefined && stated !== undefined && running !== stated) {
    reasons.push(reason('pods-restart', mtuPath(next), `The MTU goes from ${running} to ${stated}. ${PLUGIN_RESTART}`));
  }
  if (textAt(old.migration, 'networkType') !== textAt(next.migration, 'networkType')) {
    const message = 'A migration of the network type starts or ends, so every node drains and reboots in turn.';
    reasons.push(reason('nodes-reboot', `${OPERATOR_PATH}.migration.networkType`, message));
  }
  return reasons;
}

function ipsecReasons(old: Spec, next: Spec): Reason[] {
  const [was, is] = [ipsecMode(old), ipsecMode(next)];
  const path = `${OVN_PATH}.ipsecConfig`;
  if (was !== is && (was === 'Disabled' || is === 'Disabled')) {
    const message = `IPsec goes from ${was} to ${is}. A MachineConfig installs or removes it, so every node drains and reboots in turn.`;
    return [reason('nodes-reboot', path, message)];
  }
  const same =
    was === is && sameJson(objectAt(old.ovn, 'ipsecConfig', 'full'), objectAt(next.ovn, 'ipsecConfig', 'full'));
  return same ? [] : [reason('pods-restart', path, `The IPsec settings change. ${PLUGIN_RESTART}`)];
}

function changedKeys(old: JsonObject = {}, next: JsonObject = {}): string[] {
  const keys = new Set([...Object.keys(old), ...Object.keys(next)]);
  return [...keys].filter((key) => !sameJson(valueAt(old, [key]), valueAt(next, [key])));
}

function settingReasons(old: Spec, next: Spec, target: Target): Reason[] {
  const [was, is] = [old, next].map((spec) => withStaticDefaults(spec, target));
  const general = changedKeys(was, is).flatMap((key) => {
    const known = Object.hasOwn(OPERATOR_EFFECTS, key) ? OPERATOR_EFFECTS[key] : undefined;
    const [effect, message] = known ?? ['pods-restart', PLUGIN_RESTART];
    return known === null ? [] : reason(effect, `${OPERATOR_PATH}.${key}`, message);
  });
  if (!next.ovn && !next.sdn) return general;
  const plugin = next.ovn ? 'ovnKubernetesConfig' : 'openshiftSDNConfig';
  const ofPlugin = changedKeys(objectAt(was, 'defaultNetwork', plugin), objectAt(is, 'defaultNetwork', plugin))
    .filter((key) => key !== 'mtu' && key !== 'ipsecConfig')
    .map((key) => reason('pods-restart', `${OPERATOR_PATH}.defaultNetwork.${plugin}.${key}`, PLUGIN_RESTART));
  return [...general, ...ofPlugin];
}

function configReasons({ present, earlier, wanted }: Edit): Reason[] {
  const next = layOver(without(present, earlier ?? {}), wanted);
  const reasons = Object.entries(CONFIG_EFFECTS)
    .filter(([key]) => !sameJson(present[key], next[key]))
    .map(([key, [effect, message]]) => reason(effect, `${CONFIG_PATH}.${key}`, message));
  const ports = textAt(wanted, 'serviceNodePortRange');
  if (!ports || ports === (textAt(present, 'serviceNodePortRange') ?? DEFAULT_NODE_PORTS)) return reasons;
  const message = 'The API server pods restart, and the node port range can never shrink again.';
  return [...reasons, reason('pods-restart', `${CONFIG_PATH}.serviceNodePortRange`, message, false)];
}
