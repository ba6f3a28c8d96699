// The hazards of a network spec: what the operator accepts, but what would break the cluster. A hazard's key holds
// every value that causes it, so the same hazard with other values counts as new.
import { ADDRESS_BITS, formatCidr, overlaps, toRange } from '../../addresses/cidr.ts';
import { DEFAULT_SUBNETS, OLD_MASQUERADE_SUBNETS, USER_DEFINED_JOIN_SUBNETS } from '../../addresses/uses.ts';
import type { ReleaseAndGates } from '../../cluster/document.ts';
import { type Finding, type Findings, joinFindings } from '../../findings/finding.ts';
import { objectAt, textAt } from '../../json/value.ts';
import { firstReleaseWith, hasFeature } from '../../releases/releases.ts';
import { hostHazards } from './on-hosts.ts';
import { describeRange, familiesOf, hazardSubject, overlapsBetween, type Parsed, parsed } from './ranges.ts';
import { finding } from './rules.ts';
import {
  type NetworkEnvironment,
  nodeSubnetCount,
  OVN,
  OVN_PATH,
  podsAndServices,
  SDN,
  SDN_PATH,
  type Spec,
} from './spec.ts';
import {
  AVOIDED,
  avoidedRanges,
  explicitSubnets,
  hybridRanges,
  type InternalSubnet,
  machineRanges,
  PURPOSES,
  shortfall,
  subnetField,
} from './subnets.ts';

const CONTROL_PLANE_NODES = new Map([
  ['HighlyAvailable', 3n],
  ['HighlyAvailableArbiter', 3n],
  ['DualReplica', 2n],
]);

/** Finds the hazards of a spec, however it was reached. `surroundings` is the document or report around it. */
export function stateHazards(
  spec: Spec,
  surroundings: unknown,
  { target, platform, nodeCount }: NetworkEnvironment,
): Findings {
  return joinFindings(
    rangeHazards(onceMigrated(spec), surroundings, target),
    nodeCountHazards(spec, textAt(surroundings, 'infrastructure', 'status', 'controlPlaneTopology'), nodeCount),
    { errors: [...serviceSizeHazards(spec, target), ...sdnHazards(spec)] },
    hostHazards(spec, surroundings, platform),
  );
}

function rangeHazards(spec: Spec, surroundings: unknown, target: ReleaseAndGates): Findings {
  const explicit = explicitSubnets(spec);
  const inside = [...podsAndServices(spec), ...parsed(explicit)];
  // OVN-Kubernetes uses only the first hybrid range.
  const hybrid = parsed(hybridRanges(spec).slice(0, 1));
  const machines = parsed(machineRanges(surroundings));
  const avoided = parsed(avoidedRanges(surroundings));
  const all = [...inside, ...hybrid, ...machines];
  const outside = [
    ...[machines, avoided].flatMap((others) => overlapsBetween([...inside, ...hybrid], others)),
    ...overlapsBetween(hybrid, inside),
  ];
  const errors = [
    ...all.filter(({ path }) => !path.startsWith('infrastructure')).flatMap(spellingHazard),
    ...(spec.ovn ? hostPrefixHazards(spec) : []),
    ...primaryFamilyHazard(spec),
    ...outside.map(([range, other]) => {
      const message = `The ${describeRange(range)} overlaps the ${describeRange(other)}, so traffic for one would go to the other. Move one of them.`;
      return finding('hazard-outside-ranges', range.path, message, hazardSubject(range, other));
    }),
  ];
  return joinFindings(
    { errors, warnings: podmanWarnings(machines) },
    spec.ovn ? defaultSubnetHazards(spec, explicit, [...all, ...avoided], target) : {},
  );
}

const MAX_SERVICE_HOST_BITS = 20;

function serviceSizeHazards({ services }: Spec, target: ReleaseAndGates): Finding[] {
  if (hasFeature(target, 'unboundedServiceRanges')) return [];
  return parsed(services).flatMap((range) => {
    const widest = ADDRESS_BITS[range.cidr.family] - MAX_SERVICE_HOST_BITS;
    if (range.cidr.prefixLength >= widest) return [];
    const message = `Before ${firstReleaseWith('unboundedServiceRanges')}, kube-apiserver does not start with the ${describeRange(range)}. Use a /${widest} or a narrower range.`;
    return finding('hazard-service-size', range.path, message, hazardSubject(range));
  });
}

const SPELLING_FAULTS = {
  mapped: 'is IPv4 written as IPv6',
  hostBits: 'has host bits set',
  padded: 'has a zero-padded prefix length',
};

function spellingFault({ cidr, text }: Parsed): keyof typeof SPELLING_FAULTS | undefined {
  if (cidr.mapped) return 'mapped';
  if (cidr.address !== cidr.first) return 'hostBits';
  return /\/0\d/.test(text) ? 'padded' : undefined;
}

function spellingHazard(range: Parsed): Finding[] {
  const fault = spellingFault(range);
  if (!fault) return [];
  const { family, address, first, prefixLength } = range.cidr;
  const whileRunning =
    'hostPrefix' in range && address !== first
      ? ' A running cluster cannot change the address: widen the range less, or waive this.'
      : '';
  const message = `The ${describeRange(range)} ${SPELLING_FAULTS[fault]}, which components read differently. It means ${formatCidr(family, first, prefixLength)}: write that.${whileRunning}`;
  return [finding('hazard-host-bits', range.path, message, `${hazardSubject(range)} ${fault}`)];
}

function hostPrefixHazards(spec: Spec): Finding[] {
  const lead = parsed(spec.pods, 4)[0]?.hostPrefix;
  return parsed(spec.pods).flatMap((pod) => {
    const { family } = pod.cidr;
    const needed = family === 6 ? 64 : lead;
    if (pod.hostPrefix === 0 || !needed || pod.hostPrefix === needed) return [];
    const limit =
      family === 6 ? 'needs 64 for IPv6' : `needs one value for all IPv4 ranges, and the first has ${needed}`;
    const message = `The ${describeRange(pod)} has hostPrefix ${pod.hostPrefix}, but OVN-Kubernetes ${limit}. Use ${needed}.`;
    const subject = `${hazardSubject(pod)} ${pod.hostPrefix} ${needed}`;
    return finding('hazard-host-prefix', pod.hostPrefixPath, message, subject);
  });
}

function primaryFamilyHazard({ pods, podsPath, services }: Spec): Finding[] {
  const [ofPods, ofServices] = [pods?.[0]?.cidr?.family, services?.[0]?.cidr?.family];
  if (familiesOf(pods).length < 2 || familiesOf(services).length < 2) return [];
  if (!ofPods || !ofServices || ofPods === ofServices) return [];
  const message = `The pod ranges lead with IPv${ofPods} and the service ranges with IPv${ofServices}, so the cluster has no one primary family. Put the same family first in both.`;
  return [finding('hazard-primary-family', podsPath, message, `IPv${ofPods}`)];
}

/** Checks that every node gets a subnet. Until the agent reports the nodes, only the control plane's are counted. */
function nodeCountHazards(spec: Spec, topology: string | undefined, counted: number | undefined): Partial<Findings> {
  const nodes = counted ? BigInt(counted) : (CONTROL_PLANE_NODES.get(topology ?? 'HighlyAvailable') ?? 1n);
  const whose = counted ? 'the cluster has' : 'the control plane alone needs';
  const found = familiesOf(spec.pods).flatMap((family) => {
    const subnets = nodeSubnetCount(spec, family);
    if (subnets === undefined || subnets >= nodes) return [];
    const message = `The IPv${family} pod ranges have subnets for ${subnets} of the ${nodes} nodes that ${whose}. Widen a range, or raise hostPrefix.`;
    return finding('hazard-host-prefix', spec.podsPath, message, `IPv${family} ${subnets}/${nodes}`);
  });
  return topology || counted ? { errors: found } : { warnings: found };
}

/** Reports each range that overlaps a subnet which is in use by default. `explain` ends the message. */
function collisions(ranges: Parsed[], subnet: string, explain: (range: Parsed) => string): Finding[] {
  const cidr = toRange(subnet);
  return ranges
    .filter((range) => overlaps(range.cidr, cidr))
    .map((range) => {
      const message = `The ${describeRange(range)} overlaps ${subnet}, ${explain(range)}.`;
      return finding('hazard-default-subnets', range.path, message, `${hazardSubject(range)}, ${subnet}`);
    });
}

const PODMAN_SUBNET = '10.88.0.0/16';

/** This only warns, since a node has Podman's bridge only after something has run a container on Podman's network. */
function podmanWarnings(machines: Parsed[]): Finding[] {
  const why =
    'which Podman takes for its bridge on a node. That node would lose its route to these addresses. Move the range, or give Podman another default_subnet';
  const ranges = machines.filter(({ cidr }) => cidr.prefixLength > 0);
  return collisions(ranges, PODMAN_SUBNET, () => why);
}

/** The operator checks only the internal subnets that a spec sets, while OVN-Kubernetes uses the defaults too. */
function defaultSubnetHazards(
  spec: Spec,
  explicit: InternalSubnet[],
  ranges: Parsed[],
  target: ReleaseAndGates,
): Findings {
  const found: Partial<Findings>[] = [];
  for (const family of familiesOf(spec.pods)) {
    for (const purpose of PURPOSES) {
      if (explicit.some((subnet) => subnet.purpose === purpose && subnet.family === family)) continue;
      const field = (): string => `${OVN_PATH}.${subnetField(purpose, family).join('.')}`;
      const advice = ({ label }: Parsed): string =>
        `${label === AVOIDED ? 'Set' : 'Move the range, or set'} ${field()}`;
      const outcome = ({ label }: Parsed): string =>
        label === AVOIDED ? 'pods could not reach it' : 'OVN-Kubernetes would not start';
      const hasOldDefault = purpose === 'masquerade' && !hasFeature(target, 'widerMasqueradeSubnet');
      const subnet = (hasOldDefault ? OLD_MASQUERADE_SUBNETS : DEFAULT_SUBNETS[purpose])[family];
      const explain = (range: Parsed): string =>
        `the default ${purpose} subnet, so ${outcome(range)}. ${advice(range)}`;
      found.push({ errors: collisions(ranges, subnet, explain) });
      // An upgraded cluster keeps the old masquerade subnet. For IPv6, that lies inside the new one.
      if (purpose === 'masquerade' && !hasOldDefault && family === 4) {
        const old = `the masquerade subnet of a cluster installed before ${firstReleaseWith('widerMasqueradeSubnet')}`;
        found.push({ warnings: collisions(ranges, OLD_MASQUERADE_SUBNETS[4], (range) => `${old}. ${advice(range)}`) });
      }
      const short = shortfall(spec, purpose, toRange(subnet));
      if (short) {
        const message = `The pod ranges allow ${short.nodes} nodes, more than the default ${purpose} subnet ${subnet} holds. Set ${field()} to a /${short.fits}.`;
        found.push({ errors: [finding('hazard-default-subnets', spec.podsPath, message, `${subnet} ${short.nodes}`)] });
      }
    }
    const why = 'where user-defined networks join. Move the range, or give each one its own joinSubnets';
    found.push({ warnings: collisions(ranges, USER_DEFINED_JOIN_SUBNETS[family], () => why) });
  }
  return joinFindings(...found);
}

/** Returns the spec as it will be after a migration to OVN-Kubernetes, so that its faults show before nodes reboot. */
function onceMigrated(spec: Spec): Spec {
  if (!spec.sdn || textAt(spec.migration, 'networkType') !== OVN) return spec;
  return { ...spec, sdn: undefined, ovn: objectAt(spec.raw, 'defaultNetwork', 'ovnKubernetesConfig') ?? {} };
}

function sdnHazards(spec: Spec): Finding[] {
  if (!spec.sdn) return [];
  const ranges = podsAndServices(spec);
  // The operator itself refuses a second service range.
  const findings = parsed(spec.services?.length === 2 ? [] : ranges, 6).map((range) => {
    const message = `${SDN} has no IPv6, and would not start with the ${describeRange(range)}. Use ${OVN}.`;
    return finding('hazard-sdn-ipv6', range.path, message, hazardSubject(range));
  });
  const migrated = onceMigrated(spec);
  if (migrated === spec) return findings;
  if (textAt(spec.sdn, 'mode') === 'Multitenant') {
    const message = `${OVN} has no Multitenant mode, so every project could reach every other. Write NetworkPolicies first, then waive this.`;
    findings.push(finding('hazard-sdn-isolation', `${SDN_PATH}.mode`, message));
  }
  for (const [range, subnet] of overlapsBetween(ranges, parsed(explicitSubnets(migrated)))) {
    const message = `The ${describeRange(subnet)} overlaps the ${describeRange(range)}, so the migration could not finish. Move it to unused addresses.`;
    findings.push(finding('hazard-default-subnets', subnet.path, message, hazardSubject(range, subnet)));
  }
  return findings;
}
