// The operator's checks of the copied fields: the pod ranges, the service ranges and the network type.

import { distance } from 'fastest-levenshtein';
import type { ReleaseAndGates } from '../../cluster/document.ts';
import type { Finding, Findings } from '../../findings/finding.ts';
import { clip, quote } from '../../findings/wording.ts';
import { platformsWhere, traitsOfPlatform } from '../../platforms/traits.ts';
import { hasFeature } from '../../releases/releases.ts';
import {
  describeRange,
  describeRanges,
  familiesOf,
  overlapsWithin,
  type Parsed,
  type PodRange,
  parsed,
  type Range,
  writtenLengths,
} from './ranges.ts';
import { finding } from './rules.ts';
import { type NetworkEnvironment, OVN, SDN, type Spec } from './spec.ts';

export function checkSyntax(ranges: readonly Range[]): Finding[] {
  const advice = 'Write it like 10.128.0.0/14 or fd01::/48, with no white space, zone or zero-padded octet.';
  return ranges
    .filter(({ cidr }) => !cidr)
    .map((range) => finding('cidr-syntax', range.path, `The ${describeRange(range)} is not a CIDR. ${advice}`));
}

/** Checks the pod and service ranges. A list that the spec does not state is not checked. */
export function checkRanges(spec: Spec, target: ReleaseAndGates): Finding[] {
  const ranges = [...(spec.services ?? []), ...(spec.pods ?? [])];
  const needsHostPrefix = spec.type === OVN || (spec.type === SDN && !hasFeature(target, 'sdnIsThirdParty'));
  return [
    ...checkSyntax(ranges),
    ...checkCounts(spec),
    ...parsed(spec.pods).flatMap((pod) => checkHostPrefix(pod, needsHostPrefix)),
    ...overlapsWithin(parsed(ranges)).map(([earlier, later]) => {
      const message = `The ${describeRange(later)} overlaps the ${describeRange(earlier)}. Move one of them.`;
      return finding('cidr-overlap', later.path, message, `${describeRange(later)}, ${describeRange(earlier)}`);
    }),
    ...(ranges.every(({ cidr }) => cidr) ? checkFamilies(spec) : []),
  ];
}

function checkCounts({ pods, podsPath, services, servicesPath }: Spec): Finding[] {
  const findings: Finding[] = [];
  const [first, second] = services ?? [];
  const sameFamily = first?.cidr && first.cidr.family === second?.cidr?.family;
  if (services && (services.length === 0 || services.length > 2 || sameFamily)) {
    const message = `The service ranges are ${describeRanges(services)}. List one, or one IPv4 and one IPv6 range.`;
    findings.push(finding('service-count', servicesPath, message));
  }
  if (pods?.length === 0) {
    const message = 'There is no pod range. List at least one, such as {cidr: 10.128.0.0/14, hostPrefix: 23}.';
    findings.push(finding('cluster-count', podsPath, message));
  }
  return findings;
}

function checkHostPrefix(pod: Parsed<PodRange>, required: boolean): Finding[] {
  const { hostPrefix, hostPrefixPath: path } = pod;
  if (hostPrefix === 0 && !required) return [];
  const { prefixLength, bits } = writtenLengths(pod.cidr);
  const longest = bits - 2;
  if (hostPrefix >= prefixLength && hostPrefix <= longest) return [];
  const advice =
    prefixLength > longest ? `Widen the range to /${longest} or more.` : `Use ${prefixLength} to ${longest}.`;
  if (hostPrefix === 0) {
    const message = `The ${describeRange(pod)} has no hostPrefix, which this network type needs. ${advice}`;
    return [finding('host-prefix-unset', path, message)];
  }
  if (hostPrefix < prefixLength) {
    const message = `hostPrefix ${hostPrefix} gives each node more than the whole ${describeRange(pod)}. ${advice}`;
    return [finding('host-prefix-min', path, message)];
  }
  const message = `hostPrefix ${hostPrefix} is above ${longest}, so a node has no room for pods. ${advice}`;
  return [finding('host-prefix-max', path, message)];
}

function checkFamilies({ pods, services, servicesPath }: Spec): Finding[] {
  const [ofPods, ofServices] = [pods, services].map((ranges) => familiesOf(ranges).join(' and IPv'));
  if (!ofPods || !ofServices || ofPods === ofServices) return [];
  const message = `Pods use IPv${ofPods}, but services use IPv${ofServices}. Give both lists the same families.`;
  return [finding('family-match', servicesPath, message, `${ofPods}, ${ofServices}`)];
}

const DUAL_STACK_PLATFORMS = platformsWhere(({ dualStack }) => dualStack === true);

function isNearlyOvn(type: string): boolean {
  const typed = clip(type).normalize('NFKC').toLowerCase();
  return typed === 'ovn' || distance(typed, OVN.toLowerCase()) <= 2;
}

/** Runs the checks that apply only to the cluster Network: its type, and whether the platform runs dual stack. */
export function checkConfig(spec: Spec, { target, platform }: NetworkEnvironment): Findings {
  const findings: Findings = { errors: [], warnings: [] };
  if (!spec.type) {
    const message = `networkType is empty. Set ${OVN}, or the name of a third-party plugin.`;
    findings.errors.push(finding('network-type-required', spec.typePath, message));
  } else if (spec.type !== OVN && isNearlyOvn(spec.type)) {
    const message = `${quote(spec.type)} counts as a third-party plugin, for which the operator installs no pod network. If you mean ${OVN}, write that.`;
    findings.warnings.push(finding('network-type-misspelled', spec.typePath, message));
  }
  if (familiesOf(spec.services).length < 2) return findings;

  const { dualStack } = traitsOfPlatform(platform);
  if (!platform) {
    const message = `Dual stack needs one of ${DUAL_STACK_PLATFORMS.join(', ')} or a feature gate, and the platform is not known. Add infrastructure to have this checked.`;
    findings.warnings.push(finding('dual-stack-platform', spec.servicesPath, message));
  } else if (typeof dualStack === 'string') {
    const message = `Dual stack on ${platform} needs the feature gate ${dualStack}, which is off in ${target.release} (${target.featureSet}). Use one family, or a release and feature set with that gate.`;
    if (!target.gates.has(dualStack)) findings.errors.push(finding('dual-stack-platform', spec.servicesPath, message));
  } else if (!dualStack) {
    const message = `The platform ${quote(platform)} does not run dual stack; ${DUAL_STACK_PLATFORMS.join(', ')} do. Use one family.`;
    findings.errors.push(finding('dual-stack-platform', spec.servicesPath, message));
  }
  return findings;
}
