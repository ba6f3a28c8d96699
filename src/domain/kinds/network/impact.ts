// What a change to the two Networks does to nodes and pods.

import type { ReleaseAndGates } from '../../cluster/document.ts';
import { isObject, type JsonObject, objectAt, sameJson, textAt, valueAt } from '../../json/value.ts';
import type { Effect } from '../../model/constants.ts';
import type { ImpactReason } from '../../model/verdict.ts';
import { platformOf } from '../../platforms/traits.ts';
import { type ImpactInput, type KindImpact, reason, STATE_UNKNOWN } from '../kind.ts';
import { MTU_MIGRATION_PATH, platformsBecomingDualStack } from './check-change.ts';
import { layOver, mergeNetworks, withStaticDefaults } from './merge.ts';
import { describeRanges, type Range, sameRangesInAnyOrder } from './ranges.ts';
import {
  CONFIG_PATH,
  copiedFields,
  DEFAULT_NODE_PORTS,
  ipsecMode,
  mtuPath,
  OPERATOR_PATH,
  OVN_PATH,
  runningMtu,
  type Spec,
  statedMtu,
} from './spec.ts';
import { readSpecLike, withTypeOf } from './transition.ts';

const PLUGIN_RESTART = "The network plugin's pods restart, node by node.";
const NO_RESTART = 'The operator applies this without restarting anything.';

const CONFIG_EFFECTS: Record<string, [Effect, string]> = {
  externalIP: ['pods-restart', 'The API server pods restart.'],
  networkDiagnostics: ['pods-restart', 'The network diagnostics pods restart.'],
  networkObservability: ['none', NO_RESTART],
};

/** Any field that is not listed restarts the plugin. Null marks the fields that have functions of their own below. */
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

/**
 * A setting that leaves the document goes back to its original value. Where the agent has not reported that value, the
 * setting may be reset or may return to what the agent last saw, so this gives the reasons of both cases.
 */
export function networkImpact(input: ImpactInput): KindImpact {
  const { before, live } = input;
  const reasons = changeReasons(input);
  if (!before || !live || (live.original?.network && live.original.operatorNetwork)) return { reasons };
  const original = { network: live.network, operatorNetwork: live.operatorNetwork, ...live.original };
  const ifPutBack = changeReasons({ ...input, live: { ...live, original } });
  const isListed = ({ path, effect }: ImpactReason): boolean =>
    reasons.some((listed) => listed.path === path && listed.effect === effect);
  return { reasons: [...reasons, ...ifPutBack.filter((each) => !isListed(each))] };
}

function changeReasons({ live, target, ...revisions }: ImpactInput): ImpactReason[] {
  const [before, after] = [revisions.before?.document, revisions.after.document];
  const restored: readonly string[] = revisions.after.restore?.parts ?? [];
  // When a rollback removes a part, its settings go back to their originals, just as if its spec were emptied.
  const emptied = (part: 'network' | 'operatorNetwork'): boolean => restored.includes(part) && !!before?.[part];
  const operatorNetwork = emptied('operatorNetwork') || emptied('network') ? { spec: {} } : undefined;
  const wanted = mergeNetworks({ operatorNetwork, ...after }, target);
  if (!wanted) return [];
  const [earlier, running] = [mergeNetworks(before, target), mergeNetworks(live, target)];
  const record = objectAt(live, 'appliedOperatorNetwork', 'spec');
  if (!earlier && !running && !record) {
    // Any revision after the first is for a running cluster, so a setting that reboots nodes counts even now.
    const plain = readSpecLike({}, wanted);
    return [
      STATE_UNKNOWN,
      ...(before ? [...migrationReasons(plain, wanted.spec), ...ipsecReasons(plain, wanted.spec)] : []),
    ];
  }
  if (earlier && sameJson(earlier.config, wanted.config) && sameJson(earlier.operator, wanted.operator)) return [];

  const present = layOver(layOver(running?.spec.raw ?? {}, record ?? {}), earlier?.spec.raw ?? {});
  const original = objectAt(live, 'original', 'operatorNetwork', 'spec');
  const released = original ? layOver(running?.operator ?? {}, earlier?.operator ?? {}) : earlier?.operator;
  const kept = wanted.operator && released ? withoutReleased(present, released, original) : present;
  const config = wanted.config ?? (emptied('network') ? {} : undefined);
  const next = readSpecLike(layOver(kept, wanted.spec.raw), wanted);
  // What was written while the operator was Unmanaged takes effect once it is Managed again.
  const resumes = present.managementState === 'Unmanaged' && next.raw.managementState !== 'Unmanaged';
  const old = withTypeOf(next, readSpecLike(resumes && record ? record : present, wanted), wanted);
  const platform = platformOf(after.infrastructure) ?? platformOf(live?.infrastructure) ?? '';
  return [
    ...rangeReasons(old, next, platformsBecomingDualStack(target).includes(platform)),
    ...migrationReasons(old, next),
    ...ipsecReasons(old, next),
    ...settingReasons(old, next, target),
    ...(config
      ? configReasons(running?.config, earlier?.config, config, objectAt(live, 'original', 'network', 'spec'))
      : []),
  ];
}

/** Puts the `released` settings back to their `original` values, or removes them. The copied fields always stay. */
function withoutReleased(present: JsonObject, released: JsonObject, original: JsonObject = {}): JsonObject {
  return layOver(layOver(without(present, released), original), copiedFields(present));
}

/** Removes the fields that `released` has, and then the objects that are left empty. */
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
  return !!a && !!b && !sameRangesInAnyOrder(a, b);
}

function rangeReasons(old: Spec, next: Spec, canBecomeDual: boolean): ImpactReason[] {
  const reasons: ImpactReason[] = [];
  if (old.type !== next.type) {
    reasons.push(reason('nodes-reboot', next.typePath, 'Every node reboots into the other network plugin.', false));
  }
  const [from = 0, to = 0] = [old.services?.length, next.services?.length];
  if (from > 0 && to > 0 && from !== to) {
    const message = `The cluster becomes ${to > from ? 'dual' : 'single'} stack. That changes the kubelet's unit, so every node reboots; pods get their new addresses when they restart.`;
    return [...reasons, reason('nodes-reboot', next.servicesPath, message, to > from || canBecomeDual)];
  }
  if (differ(old.services, next.services)) {
    const message = 'The service network changes, which the operator refuses on a running cluster.';
    reasons.push(reason('nodes-reboot', next.servicesPath, message, false));
  }
  if (differ(old.pods, next.pods)) {
    const message = `The pod network becomes ${describeRanges(next.pods ?? [])} and can never be narrowed again. ${PLUGIN_RESTART}`;
    reasons.push(reason('pods-restart', next.podsPath, message, false));
  }
  return reasons;
}

function migrationReasons(old: Spec, next: Spec): ImpactReason[] {
  const reasons: ImpactReason[] = [];
  const [was, is] = [old, next].map(({ migration }) => objectAt(migration, 'mtu'));
  const [running, stated] = [runningMtu(old), statedMtu(next)];
  if (!sameJson(was, is)) {
    const event = was ? (is ? 'changes' : 'ends') : 'starts';
    const message = `An MTU migration ${event}, so every node drains and reboots in turn.`;
    // The operator counts a migration's target as the MTU from its start, so the only way back is another migration.
    const onlyRetargets = !!was && !!is && valueAt(was, ['network', 'from']) === valueAt(is, ['network', 'from']);
    reasons.push(reason('nodes-reboot', MTU_MIGRATION_PATH, message, onlyRetargets));
  } else if (!is && running !== undefined && stated !== undefined && running !== stated) {
    reasons.push(reason('pods-restart', mtuPath(next), `The MTU goes from ${running} to ${stated}. ${PLUGIN_RESTART}`));
  }
  if (textAt(old.migration, 'networkType') !== textAt(next.migration, 'networkType')) {
    const message = 'A migration of the network type starts or ends, so every node drains and reboots in turn.';
    reasons.push(reason('nodes-reboot', `${OPERATOR_PATH}.migration.networkType`, message));
  }
  return reasons;
}

function ipsecReasons(old: Spec, next: Spec): ImpactReason[] {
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

/** Drops the empty objects and strings that `oc get` prints for fields that are not set. */
function withoutBlanks(value: unknown): unknown {
  if (!isObject(value)) return value === '' ? undefined : value;
  const entries = Object.entries(value)
    .map(([key, each]) => [key, withoutBlanks(each)])
    .filter(([, each]) => each !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function sameSetting(key: string, old: unknown, next: unknown): boolean {
  if (sameJson(old, next)) return true;
  if (key === 'transport') return (old ?? 'Geneve') === (next ?? 'Geneve');
  const sharedByDefault = (gateway: unknown): unknown => withoutBlanks({ routingViaHost: false, ...objectAt(gateway) });
  if (key === 'gatewayConfig') return sameJson(sharedByDefault(old), sharedByDefault(next));
  // An empty `hybridOverlayConfig` is not blank, since it turns the overlay on.
  return key !== 'hybridOverlayConfig' && sameJson(withoutBlanks(old), withoutBlanks(next));
}

function changedKeys(old: JsonObject = {}, next: JsonObject = {}): string[] {
  const keys = new Set([...Object.keys(old), ...Object.keys(next)]);
  return [...keys].filter((key) => !sameSetting(key, valueAt(old, [key]), valueAt(next, [key])));
}

function settingReasons(old: Spec, next: Spec, target: ReleaseAndGates): ImpactReason[] {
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

function configReasons(
  running: JsonObject | undefined,
  earlier: JsonObject | undefined,
  wanted: JsonObject,
  original: JsonObject | undefined,
): ImpactReason[] {
  const present = layOver(running ?? {}, earlier ?? {});
  const next = layOver(original ?? without(present, earlier ?? {}), wanted);
  const reasons = Object.entries(CONFIG_EFFECTS)
    .filter(([key]) => !sameSetting(key, present[key], next[key]))
    .map(([key, [effect, message]]) => reason(effect, `${CONFIG_PATH}.${key}`, message));
  const ports = textAt(wanted, 'serviceNodePortRange');
  if (!ports || ports === (textAt(present, 'serviceNodePortRange') ?? DEFAULT_NODE_PORTS)) return reasons;
  const message = 'The API server pods restart, and the node port range can never shrink again.';
  return [...reasons, reason('pods-restart', `${CONFIG_PATH}.serviceNodePortRange`, message, false)];
}
