import type { Target } from '../document.ts';
import type { Finding, Findings } from '../finding.ts';
import { textAt } from '../read.ts';
import { joinFindings } from '../sort-findings.ts';
import { formatCidr } from './cidr.ts';
import { defaultSubnetHazards } from './hazard-subnets.ts';
import { explicitSubnets } from './internal-subnets.ts';
import { hybridRanges, machineRanges } from './outside-ranges.ts';
import { overlapsBetween } from './overlap.ts';
import { finding } from './rules.ts';
import { familiesOf, nodeSubnetCount, type Parsed, parsed, type Spec } from './spec.ts';
import { named } from './words.ts';

const CONTROL_PLANE_NODES = new Map([
  ['HighlyAvailable', 3n],
  ['HighlyAvailableArbiter', 3n],
  ['DualReplica', 2n],
]);

/**
 * What is harmful in a state, however it was reached. `surroundings` is the document or report around the spec.
 * A message names every value that makes its hazard, so an equal message means the same hazard.
 */
export function stateHazards(spec: Spec, surroundings: unknown, target: Target): Findings {
  const explicit = explicitSubnets(spec);
  const inside = [...parsed(spec.pods), ...parsed(spec.services), ...parsed(explicit)];
  // OVN-Kubernetes uses only the first hybrid range.
  const hybrid = parsed(hybridRanges(spec).slice(0, 1));
  const machines = parsed(machineRanges(surroundings));
  const all = [...inside, ...hybrid, ...machines];
  const outside = [...overlapsBetween([...inside, ...hybrid], machines), ...overlapsBetween(hybrid, inside)];
  const errors = [
    ...all.filter(({ path }) => !path.startsWith('infrastructure')).flatMap(spellingHazard),
    ...(spec.ovn ? hostPrefixHazards(spec) : []),
    ...primaryFamilyHazard(spec),
    ...outside.map(([range, other]) =>
      finding(
        'hazard-outside-ranges',
        range.path,
        `The ${named(range)} overlaps the ${named(other)}, so traffic for one would go to the other. Move one of them.`,
      ),
    ),
  ];
  return joinFindings(
    { errors },
    spec.ovn ? defaultSubnetHazards(spec, explicit, all, target) : {},
    nodeCountHazards(spec, textAt(surroundings, 'infrastructure', 'status', 'controlPlaneTopology')),
  );
}

function spellingFault({ cidr, text }: Parsed): string | undefined {
  if (cidr.mapped) return 'is IPv4 written as IPv6';
  if (cidr.address !== cidr.first) return 'has host bits set';
  return /\/0\d/.test(text) ? 'has a zero-padded prefix length' : undefined;
}

function spellingHazard(range: Parsed): Finding[] {
  const fault = spellingFault(range);
  if (!fault) return [];
  const { family, address, first, prefixLength } = range.cidr;
  const whileRunning =
    'hostPrefix' in range && address !== first
      ? ' A running cluster cannot change the address: widen the range less, or waive this.'
      : '';
  const message = `The ${named(range)} ${fault}, which components read differently. It means ${formatCidr(family, first, prefixLength)}: write that.${whileRunning}`;
  return [finding('hazard-host-bits', range.path, message)];
}

function hostPrefixHazards(spec: Spec): Finding[] {
  const lead = parsed(spec.pods, 4)[0]?.hostPrefix;
  return parsed(spec.pods).flatMap((pod) => {
    const { family } = pod.cidr;
    const needed = family === 6 ? 64 : lead;
    if (pod.hostPrefix === 0 || !needed || pod.hostPrefix === needed) return [];
    const limit =
      family === 6 ? 'needs 64 for IPv6' : `needs one value for all IPv4 ranges, and the first has ${needed}`;
    const message = `The ${named(pod)} has hostPrefix ${pod.hostPrefix}, but OVN-Kubernetes ${limit}. Use ${needed}.`;
    return finding('hazard-host-prefix', pod.hostPrefixPath, message);
  });
}

function primaryFamilyHazard({ pods, podsPath, services }: Spec): Finding[] {
  const [ofPods, ofServices] = [pods?.[0]?.cidr?.family, services?.[0]?.cidr?.family];
  if (familiesOf(pods).length < 2 || familiesOf(services).length < 2) return [];
  if (!ofPods || !ofServices || ofPods === ofServices) return [];
  const message = `The pod ranges lead with IPv${ofPods} and the service ranges with IPv${ofServices}, so the cluster has no one primary family. Put the same family first in both.`;
  return [finding('hazard-primary-family', podsPath, message)];
}

/** The control plane is all that a document tells of the nodes. With no topology stated, three nodes are only likely. */
function nodeCountHazards(spec: Spec, topology: string | undefined): Partial<Findings> {
  const nodes = CONTROL_PLANE_NODES.get(topology ?? 'HighlyAvailable') ?? 1n;
  const found = familiesOf(spec.pods).flatMap((family) => {
    const subnets = nodeSubnetCount(spec, family);
    if (subnets === undefined || subnets >= nodes) return [];
    const message = `The IPv${family} pod ranges have subnets for ${subnets} of the ${nodes} nodes that the control plane alone needs. Widen a range, or raise hostPrefix.`;
    return finding('hazard-host-prefix', spec.podsPath, message);
  });
  return topology ? { errors: found } : { warnings: found };
}
