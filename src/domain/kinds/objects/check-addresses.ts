// Checks the addresses that objects state: whether they overlap anything, and whether traffic can reach them.

import { contains, overlaps } from '../../addresses/cidr.ts';
import { without } from '../../addresses/spans.ts';
import { collisionsAmong, type Use, type UsedSpan } from '../../addresses/uses.ts';
import type { KubeObject } from '../../cluster/document.ts';
import { PRIMARY_BRIDGE } from '../../hosts/model.ts';
import { memoised } from '../../json/shared.ts';
import { textAt, textsAt } from '../../json/value.ts';
import { announcedRanges, clusterAddresses, MAX_ANNOUNCED, objectAddresses, ovnConfigOf } from './addresses.ts';
import type { CheckContext, NoteOn, SetCheck } from './declaration.ts';
import { metalLbObjects } from './known/metallb.ts';
import { announcedBy } from './known/metallb-pools.ts';

function checkCollisions(spans: readonly UsedSpan[], noteOn: NoteOn): void {
  const noted = new Set<string>();
  for (const { first, second, exclusion } of collisionsAmong(spans)) {
    // A range's exclusions cut it into several spans, which may all overlap the same thing.
    const pair = `${first.words} ${second.words}`;
    if (!first.owner || noted.has(pair)) continue;
    noted.add(pair);
    const { object, text, path } = first.owner;
    const { outcome, advice } = exclusion;
    // A default or a reported address can change without any write. A hazard can be waived, so the document stays writable.
    const isHazard = outcome === 'harmful' || (outcome === 'refused' && second.isUnstated);
    const rule = isHazard ? 'hazard-address-overlap' : 'address-overlap';
    const message = `${text} overlaps ${second.words}. ${advice}`;
    noteOn(object)(outcome === 'likely' ? 'warnings' : 'errors', rule, path, message, `${text} ${second.words}`);
  }
}

const turnsForwardingOn = memoised(
  (object: KubeObject): boolean =>
    ['MachineConfig', 'Tuned', 'NodeNetworkConfigurationPolicy'].includes(object.kind) &&
    /\/sysctl\.|\.forwarding|ip_forward|"forwarding":true/.test(JSON.stringify(object)),
);

/** Since 4.14 a node forwards only on br-ex, unless OVN-Kubernetes or a sysctl says otherwise. */
function mayForward(objects: readonly KubeObject[], { document, live }: CheckContext): boolean {
  const [stated, reported] = [document, live].map((parts) =>
    textAt(ovnConfigOf(parts), 'gatewayConfig', 'ipForwarding'),
  );
  return (stated ?? reported) === 'Global' || objects.some(turnsForwardingOn);
}

/** The hub sees only part of the hosts' network, so an address that seems unreachable gives only a warning. */
function checkReachable(
  spans: UsedSpan[],
  objects: readonly KubeObject[],
  noteOn: NoteOn,
  context: CheckContext,
): void {
  const ofUse = (use: Use): UsedSpan[] => spans.filter((span) => span.use === use);
  const [machines, subnets] = [ofUse('machine'), without(ofUse('subnet'), [])];
  const families = new Set([...ofUse('pod'), ...ofUse('service')].map(({ family }) => family));
  const pools = metalLbObjects(objects, 'IPAddressPool');
  const onSecondary = new Set(
    metalLbObjects(objects, 'L2Advertisement').flatMap((advertisement) => {
      const interfaces = textsAt(advertisement, 'spec', 'interfaces');
      return interfaces.length > 0 && !interfaces.includes(PRIMARY_BRIDGE) ? announcedBy(advertisement, pools) : [];
    }),
  );
  const announced = [...ofUse('load-balancer'), ...ofUse('egress')];
  const forwards = announced.length > 0 && mayForward(objects, context);
  const isOfClusterFamily = ({ family }: UsedSpan): boolean => families.size === 0 || families.has(family);
  const usable = new Set(announced.filter(isOfClusterFamily).map(({ owner }) => owner?.object));
  const faultOf = (entry: UsedSpan, owner: KubeObject): string | undefined => {
    const isEgress = entry.use === 'egress';
    if (!isOfClusterFamily(entry))
      return isEgress || !usable.has(owner)
        ? `is IPv${entry.family}, which the cluster's network lacks. Use the cluster's own family.`
        : undefined;
    if (!machines.some(({ family }) => family === entry.family) || machines.some((network) => overlaps(network, entry)))
      return undefined;
    const isOnSubnet = subnets.some((subnet) => contains(subnet, entry));
    if (isEgress && !isOnSubnet)
      return `is neither in ${machines[0]?.words} nor in a static subnet of the nodes, so no node can take it. Pick an address of one, unless the nodes have its subnet by DHCP.`;
    if (forwards || !(isOnSubnet || onSecondary.has(owner))) return undefined;
    return 'is on a secondary interface, where the nodes do not forward. Set gatewayConfig.ipForwarding to Global in operatorNetwork, or turn forwarding on for that interface with a sysctl.';
  };
  const faulty = new Set<KubeObject>();
  for (const span of announced.slice(0, MAX_ANNOUNCED)) {
    const { owner } = span;
    const fault = owner && !faulty.has(owner.object) && faultOf(span, owner.object);
    if (!fault) continue;
    faulty.add(owner.object);
    noteOn(owner.object)('warnings', 'address-unreachable', owner.path, `${owner.text} ${fault}`, owner.text);
  }
}

export const checkAddresses: SetCheck = (objects, noteOn, context) => {
  const { document, live } = context;
  const stated = objects.flatMap(objectAddresses);
  if (stated.length === 0) return;
  const spans = [...clusterAddresses(document, live), ...stated];
  checkCollisions(spans, noteOn);
  checkReachable(spans, objects, noteOn, context);
  const excess = document.addressing?.domain && announcedRanges(document)[MAX_ANNOUNCED];
  if (!excess) return;
  const message = `A cluster of an addressing domain may announce ${MAX_ANNOUNCED} CIDRs, and a range counts as the CIDRs that make it up. Use fewer and wider ones.`;
  noteOn(excess.object)('errors', 'address-limit', [], message);
};
