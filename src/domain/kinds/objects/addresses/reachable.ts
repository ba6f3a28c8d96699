// Whether traffic can get to the announced addresses. The hub sees only some of the hosts' network, so these are warnings.

import { contains, overlaps } from '../../../addresses/cidr.ts';
import { without } from '../../../addresses/spans.ts';
import type { KubeObject } from '../../../cluster/document.ts';
import { PRIMARY_BRIDGE } from '../../../hosts/model.ts';
import { memoised } from '../../../json/shared.ts';
import { textAt, textsAt } from '../../../json/value.ts';
import type { CheckContext, Note } from '../declaration.ts';
import { announcedBy, metalLbObjects } from '../known/metallb-pools.ts';
import { MAX_ANNOUNCED } from './announced.ts';
import { ovnConfigOf, type Use } from './of-cluster.ts';

import type { Entry } from './of-objects.ts';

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

export function checkReachable(
  entries: readonly Entry[],
  objects: readonly KubeObject[],
  noteOn: (object: KubeObject) => Note,
  context: CheckContext,
): void {
  const ofUse = (use: Use): Entry[] => entries.filter((entry) => entry.use === use);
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
  const usable = new Set(
    announced.filter(({ family }) => families.size === 0 || families.has(family)).map(({ owner }) => owner),
  );
  const faultOf = (entry: Entry, owner: KubeObject): string | undefined => {
    const isEgress = entry.use === 'egress';
    if (families.size > 0 && !families.has(entry.family))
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
  for (const entry of announced.slice(0, MAX_ANNOUNCED)) {
    const { owner, stated } = entry;
    const fault = owner && !faulty.has(owner) && faultOf(entry, owner);
    if (!fault || !stated) continue;
    faulty.add(owner);
    noteOn(owner)('warnings', 'address-unreachable', stated.path, `${stated.text} ${fault}`, stated.text);
  }
}
