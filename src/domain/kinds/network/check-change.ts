// What the operator refuses to change on a running cluster. Each check compares the spec that it has applied with the
// next.

import type { ReleaseAndGates } from '../../cluster/document.ts';
import { type Finding, type Findings, joinFindings } from '../../findings/finding.ts';
import { quote } from '../../findings/wording.ts';
import { integerAt, type JsonObject, objectAt, sameJson, textAt } from '../../json/value.ts';
import { platformsWhere } from '../../platforms/traits.ts';
import { holdsOn } from '../../releases/releases.ts';
import {
  describeRange,
  describeRanges,
  type PodRange,
  type Range,
  rangeKey,
  sameRanges,
  sameRangesInAnyOrder,
} from './ranges.ts';
import { finding, type NetworkRuleId } from './rules.ts';
import {
  CONFIG_PATH,
  DEFAULT_GENEVE_PORT,
  DEFAULT_NODE_PORTS,
  DEFAULT_SDN_MODE,
  DEFAULT_VXLAN_PORT,
  hasSdn,
  mtuPath,
  mtuProblem,
  type NetworkEnvironment,
  OPERATOR_PATH,
  OVN,
  OVN_PATH,
  runningMtu,
  SDN_PATH,
  type Spec,
  statedMtu,
  tunnelOverhead,
} from './spec.ts';
import { hybridRanges } from './subnets.ts';

const LIVE_MIGRATION =
  'Red Hat prefers the live migration: put the cluster in observe mode, annotate its Network with network.openshift.io/network-type-migration as you change the type, and adopt it afterwards. ';
const OFFLINE_MIGRATION = 'For an offline migration, apply migration.networkType in an earlier write.';

interface FixedSetting {
  rule: NetworkRuleId;
  path: string;
  /** Undefined where the setting does not apply. */
  read(spec: Spec): string | number | boolean | undefined;
}

const FIXED_SETTINGS: FixedSetting[] = [
  {
    rule: 'change-multus',
    path: `${OPERATOR_PATH}.disableMultiNetwork`,
    read: ({ raw }) => raw.disableMultiNetwork === true,
  },
  {
    rule: 'change-geneve-port',
    path: `${OVN_PATH}.genevePort`,
    read: ({ ovn }) => ovn && (integerAt(ovn, 'genevePort') ?? DEFAULT_GENEVE_PORT),
  },
  {
    rule: 'change-transport',
    path: `${OVN_PATH}.transport`,
    read: ({ ovn }) => ovn && quote(textAt(ovn, 'transport') ?? 'Geneve'),
  },
  {
    rule: 'change-transport',
    path: `${OVN_PATH}.noOverlayConfig.routing`,
    read: ({ ovn }) => objectAt(ovn, 'noOverlayConfig') && quote(textAt(ovn, 'noOverlayConfig', 'routing') ?? ''),
  },
  {
    rule: 'sdn-change',
    path: `${SDN_PATH}.mode`,
    read: ({ sdn }) => sdn && quote(textAt(sdn, 'mode') ?? DEFAULT_SDN_MODE),
  },
  {
    rule: 'sdn-change',
    path: `${SDN_PATH}.vxlanPort`,
    read: ({ sdn }) => sdn && (integerAt(sdn, 'vxlanPort') ?? DEFAULT_VXLAN_PORT),
  },
];

export function checkChange(before: Spec, after: Spec, environment: NetworkEnvironment): Findings {
  const { target } = environment;
  if (sameJson(before.raw, after.raw)) return { errors: [], warnings: [] };
  const [old, next] = [comparablePlugin(before, before, target), comparablePlugin(after, before, target)];
  const samePlugin = (old.ovn && next.ovn) || (old.sdn && next.sdn);
  return joinFindings(
    { errors: checkType(before, after, target) },
    checkRangeChange(before, after, environment),
    { errors: [...checkFixedSettings(old, next), ...checkHybrid(old, next)] },
    samePlugin ? checkMtuChange(old, next) : {},
  );
}

/** Drops the plugin settings that the operator does not compare, such as all of them during a migration of the type. */
function comparablePlugin(spec: Spec, applied: Spec, target: ReleaseAndGates): Spec {
  if (!hasSdn(target)) return { ...spec, sdn: undefined };
  return textAt(applied.migration, 'networkType') ? { ...spec, ovn: undefined, sdn: undefined } : spec;
}

function checkType(before: Spec, after: Spec, target: ReleaseAndGates): Finding[] {
  const findings: Finding[] = [];
  const [migratingTo, nextMigratingTo] = [before, after].map(({ migration }) => textAt(migration, 'networkType'));
  if (before.type && after.type && before.type !== after.type && !(hasSdn(target) && after.type === migratingTo)) {
    const advice = hasSdn(target)
      ? `${before.sdn && after.ovn ? LIVE_MIGRATION : ''}${OFFLINE_MIGRATION}`
      : 'Restore it.';
    const message = `The network type cannot change from ${quote(before.type)} to ${quote(after.type)}. ${advice}`;
    findings.push(finding('change-type', after.typePath, message));
  }
  const redirected = before.migration && after.migration && migratingTo !== nextMigratingTo;
  if (hasSdn(target) && redirected && after.migration?.mode !== 'Live') {
    const message = `A migration under way cannot change its network type from ${quote(migratingTo ?? '')} to ${quote(nextMigratingTo ?? '')}. Remove the migration first.`;
    findings.push(finding('change-type', `${OPERATOR_PATH}.migration.networkType`, message));
  }
  return findings;
}

function checkFixedSettings(before: Spec, after: Spec): Finding[] {
  return FIXED_SETTINGS.flatMap(({ rule, path, read }) => {
    const [old, value] = [read(before), read(after)];
    if (old === undefined || value === undefined || old === value) return [];
    return finding(rule, path, `This is fixed at installation, and would change from ${old} to ${value}. Set ${old}.`);
  });
}

function checkHybrid(before: Spec, after: Spec): Finding[] {
  const [old, overlay] = [before, after].map((spec) => {
    const config = objectAt(spec.ovn, 'hybridOverlayConfig');
    return config && [integerAt(config, 'hybridOverlayVXLANPort'), ...hybridRanges(spec).map(rangeKey)];
  });
  if (!old || !overlay || sameJson(old, overlay)) return [];
  const message = `A running hybrid overlay cannot go from ${describeHybrid(before)} to ${describeHybrid(after)}. Restore it, or remove hybridOverlayConfig and add it again in a later write.`;
  return [finding('change-hybrid', `${OVN_PATH}.hybridOverlayConfig`, message)];
}

function describeHybrid(spec: Spec): string {
  const ranges = hybridRanges(spec);
  const port = integerAt(spec.ovn, 'hybridOverlayConfig', 'hybridOverlayVXLANPort') ?? 'unset';
  return `${describeRanges(ranges)} (hostPrefix ${ranges[0]?.hostPrefix || 'unset'}, port ${port})`;
}

/** OpenShift's API server enforces this in an admission plugin, so it is not part of the schema. */
export function checkNodePorts(before: JsonObject, after: JsonObject): Finding[] {
  const [old = DEFAULT_NODE_PORTS, next = DEFAULT_NODE_PORTS] = [before, after].map((config) =>
    textAt(config, 'serviceNodePortRange'),
  );
  if (old === next) return [];
  const [oldLow = 0, oldHigh = 0] = old.split('-', 2).map(Number);
  const [low = 0, high = 0] = next.split('-', 2).map(Number);
  if (!(low > oldLow || high < oldHigh)) return [];
  const message = `The node port range would go from ${quote(old)} to ${quote(next)}, but it can only grow. Set a range that contains the old one.`;
  return [finding('change-node-ports', `${CONFIG_PATH}.serviceNodePortRange`, message)];
}

/** A spec that states both its pod ranges and its service ranges. */
type FullSpec = Spec & { pods: PodRange[]; services: Range[] };

function hasRanges(spec: Spec): spec is FullSpec {
  return !!spec.pods?.length && !!spec.services?.length;
}

function checkRangeChange(before: Spec, after: Spec, environment: NetworkEnvironment): Partial<Findings> {
  if (hasRanges(before) && hasRanges(after) && !before.migration && before.services.length !== after.services.length) {
    const errors = checkConversionShape(before, after);
    return joinFindings(checkConversionPlatform(before, after, environment), { errors });
  }
  return { errors: [...checkServices(before, after), ...(before.migration ? [] : checkPods(before, after))] };
}

function checkServices({ services: old, migration }: Spec, { services, servicesPath }: Spec): Finding[] {
  if (!old?.length || !services?.length || sameRanges(old, services)) return [];
  const step = `The service network cannot change from ${describeRanges(old)} to ${describeRanges(services)}`;
  return migration
    ? [finding('change-during-migration', servicesPath, `${step} during a migration. Finish the migration first.`)]
    : [finding('change-service', servicesPath, `${step}: it is fixed at installation. Restore it.`)];
}

export function platformsBecomingDualStack(target: ReleaseAndGates): string[] {
  return platformsWhere(({ becomesDualStack: able }) => able === true || (able && holdsOn(target, able)));
}

function checkConversionPlatform(
  before: FullSpec,
  after: FullSpec,
  { target, platform }: NetworkEnvironment,
): Partial<Findings> {
  const able = platformsBecomingDualStack(target);
  if (after.services.length < before.services.length || (platform && able.includes(platform))) return {};
  const limit = `A running cluster can become dual stack only on ${able.join(', ')}`;
  const message = platform
    ? `${limit}, not on ${quote(platform)}. Keep one family, or install a new cluster.`
    : `${limit}, and the platform is not known. Add infrastructure to have this checked.`;
  const found = [finding('change-dual-platform', after.servicesPath, message)];
  return platform ? { errors: found } : { warnings: found };
}

function checkConversionShape(before: FullSpec, after: FullSpec): Finding[] {
  const [single, dual] = before.services.length < after.services.length ? [before, after] : [after, before];
  const findings: Finding[] = [];
  if (single.services[0]?.text !== dual.services[0]?.text) {
    const message = `A stack conversion keeps the first service range, ${describeRanges(before.services.slice(0, 1))}. Restore it, and add or remove only the second.`;
    findings.push(finding('change-dual-shape', `${after.servicesPath}[0]`, message));
  }
  const family = single.pods[0]?.cidr?.family;
  const [shared, rest] = [dual.pods.slice(0, single.pods.length), dual.pods.slice(single.pods.length)];
  if (!sameRanges(single.pods, shared) || rest.some(({ cidr }) => cidr?.family === family)) {
    const message = `The pod ranges cannot go from ${describeRanges(before.pods)} to ${describeRanges(after.pods)} in a stack conversion. Leave the leading ranges and their hostPrefix as they are, and add or remove only the other family, at the end.`;
    findings.push(finding('change-dual-shape', after.podsPath, message));
  }
  return findings;
}

function checkPods({ pods: old }: Spec, { pods, podsPath, type }: Spec): Finding[] {
  if (!old?.length || !pods?.length || sameRanges(old, pods)) return [];
  if (old.length !== pods.length) {
    const message = `The pod ranges cannot go from ${describeRanges(old)} to ${describeRanges(pods)}: their number is fixed at ${old.length}. Widen one instead.`;
    return [finding('change-cluster-count', podsPath, message)];
  }
  if (type !== undefined && type !== OVN) {
    const message = `Only ${OVN} lets the pod ranges change, and the type is ${quote(type)}. Restore ${describeRanges(old)}, with their order and hostPrefix.`;
    return [finding('change-expand', podsPath, message)];
  }
  const sortedOld = sortedByText(old);
  return sortedByText(pods).flatMap((pod, i) => checkPair(sortedOld[i] ?? pod, pod));
}

/** The operator pairs old and new ranges by their text, not by their addresses. */
function sortedByText(pods: PodRange[]): PodRange[] {
  return pods.toSorted((a, b) => Number(a.text > b.text) - Number(a.text < b.text));
}

function checkPair(old: PodRange, pod: PodRange): Finding[] {
  const findings: Finding[] = [];
  if (old.hostPrefix !== pod.hostPrefix) {
    const message = `hostPrefix cannot change from ${old.hostPrefix} to ${pod.hostPrefix}. Restore ${old.hostPrefix}.`;
    findings.push(finding('change-host-prefix', pod.hostPrefixPath, message));
  }
  const [from, to] = [old.cidr, pod.cidr];
  if (from && to && (from.family !== to.family || from.address !== to.address || to.prefixLength > from.prefixLength)) {
    const message = `The ${describeRange(old)} cannot become ${quote(pod.text)}. Keep its address as written, with a prefix length of ${from.prefixLength} or less.`;
    findings.push(finding('change-expand', pod.path, message));
  }
  return findings;
}

/** During a migration the operator skips its checks of the pod ranges, and would apply any edit of them. */
export function checkMigrationBypass(before: Spec, after: Spec): Finding[] {
  if (!before.migration || !before.pods?.length || !after.pods) return [];
  if (sameRangesInAnyOrder(before.pods, after.pods)) return [];
  const message = `During a migration the operator would apply this edit of the pod ranges ${describeRanges(before.pods)} without any of its checks. Restore them, and finish the migration first.`;
  return [finding('hazard-migration-bypass', after.podsPath, message)];
}

export const MTU_MIGRATION_PATH = `${OPERATOR_PATH}.migration.mtu`;

const UNTIL_REPORTED = 'The agent checks it against the cluster before it applies anything.';

function checkMtuChange(before: Spec, after: Spec): Partial<Findings> {
  if (objectAt(after.migration, 'mtu')) {
    return joinFindings(checkMigrationStart(before, after), { errors: checkMigrationTargets(after) });
  }
  const [applied, mtu] = [runningMtu(before), statedMtu(after)];
  if (mtu === undefined) return { warnings: checkOmittedMtu(before, after) };
  if (mtu === applied) return {};
  if (applied === undefined) {
    const message = `mtu must be the MTU that the cluster runs with, which is not known, so ${mtu} is unchecked. ${UNTIL_REPORTED}`;
    return { warnings: [finding('change-mtu', mtuPath(after), message)] };
  }
  if (objectAt(before.migration, 'mtu')) {
    const message = `The migration moved the MTU to ${applied}, but mtu would be ${mtu} once it ends. Set mtu to ${applied} in the write that removes the migration.`;
    return { errors: [finding('change-mtu-finish', mtuPath(after), message)] };
  }
  const message = `The MTU cannot go straight from ${applied} to ${mtu}. Keep ${applied} and set migration.mtu to {network: {from: ${applied}, to: ${mtu}}, machine: {to: ${mtu + tunnelOverhead(after)}}}, or have the hub run the migration, with procedures: [mtu] and hosts.mtu.`;
  return { errors: [finding('change-mtu', mtuPath(after), message)] };
}

/** The operator takes a finished migration's target only if the old `mtu` is gone, and omitting it may not do that. */
function checkOmittedMtu(before: Spec, after: Spec): Finding[] {
  const [applied, old] = [runningMtu(before), statedMtu(before)];
  if (old === undefined || old === applied) return [];
  const message = `The migration moved the MTU to ${applied}, and leaving mtu out may keep ${old} in the cluster. Set mtu to ${applied}. ${UNTIL_REPORTED}`;
  return [finding('change-mtu-finish', mtuPath(after), message)];
}

function migrationFinding(field: string, message: string, subject?: string): Finding {
  return finding('change-mtu-migration', `${MTU_MIGRATION_PATH}.${field}`, message, subject);
}

function checkMigrationStart(before: Spec, after: Spec): Partial<Findings> {
  const [earlier, from] = [before, after].map(({ migration }) => integerAt(migration, 'mtu', 'network', 'from'));
  const applied = runningMtu(before);
  if (from === undefined || from === earlier || from === applied) return {};
  if (applied === undefined) {
    const message = `A migration starts from the MTU that the cluster runs with, which is not known, so ${from} is unchecked. ${UNTIL_REPORTED}`;
    return { warnings: [migrationFinding('network.from', message)] };
  }
  const message = `The migration starts from ${from}, but the applied MTU is ${applied}. Set ${applied}.`;
  return { errors: [migrationFinding('network.from', message)] };
}

/** Checks the values of an MTU migration that can be judged without knowing the cluster. */
export function checkMigrationTargets(spec: Spec): Finding[] {
  const migration = objectAt(spec.migration, 'mtu');
  if (!migration) return [];
  const network = integerAt(migration, 'network', 'to');
  const machine = integerAt(migration, 'machine', 'to');
  const targets = { 'network.to': network, 'machine.to': machine };
  const findings = Object.entries({ 'network.from': integerAt(migration, 'network', 'from'), ...targets })
    .filter(([, value]) => value === undefined)
    .map(([field]) =>
      migrationFinding(field, `An MTU migration needs network.from, network.to and machine.to. Add ${field}.`),
    );
  for (const [field, mtu] of Object.entries(targets)) {
    const problem = mtuProblem(spec, mtu);
    if (problem) findings.push(migrationFinding(field, problem));
  }
  const overhead = tunnelOverhead(spec);
  if (network !== undefined && machine !== undefined && machine < network + overhead) {
    const message = `A machine MTU of ${machine} cannot carry ${network} bytes plus ${overhead} of tunnel headers. Raise it to ${network + overhead}, or lower network.to to ${machine - overhead}.`;
    findings.push(migrationFinding('machine.to', message, `${machine} < ${network} + ${overhead}`));
  }
  return findings;
}
