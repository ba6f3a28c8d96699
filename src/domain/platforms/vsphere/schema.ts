// The schema of `platformSpec.vsphere`.

import { z } from 'zod';
import { CIDR_FORM, textUpTo } from '../../cluster/formats.ts';
import { quote } from '../../findings/wording.ts';
import { isCidrFormat, isHostOrAddress } from '../../formats/go-formats.ts';
import {
  atLeast,
  atMost,
  constrained,
  distinct,
  invariant,
  nonEmptyUpTo,
  optional,
  presentOnlyFor,
  required,
  text,
  texts,
  transition,
  unless,
  when,
} from '../../schema/define.ts';
import type { Constraint, Operand } from '../../schema/shape.ts';
import { onPremisesSpec } from '../on-premises.ts';

const vCenterServer = nonEmptyUpTo(255).refine(
  isHostOrAddress,
  'an IP address or a full host name, such as vcenter.example.com',
);

/** A path in vCenter's inventory that has these folders in it, in this order. */
function inventoryPath(folders: string[], example: string): z.ZodString {
  const pattern = new RegExp(`^/${folders.map((folder) => `[^\\n]*?${folder}`).join('')}`);
  return nonEmptyUpTo(2048).regex(pattern, `a full path such as ${example}`);
}

const topology = z.strictObject({
  datacenter: required(textUpTo(80), "The datacenter's name."),
  computeCluster: required(inventoryPath(['/host/'], '/DATACENTER/host/CLUSTER'), 'The compute cluster.'),
  datastore: required(inventoryPath(['/datastore/'], '/DATACENTER/datastore/NAME'), 'The datastore.'),
  networks: required(texts.min(1), 'The port groups that machines join.', {
    constraints: [unless('VSphereMultiNetworks', atMost(1)), when('VSphereMultiNetworks', atMost(10))],
  }),
  folder: optional(inventoryPath(['/vm/'], '/DATACENTER/vm/FOLDER'), 'The folder for machines.'),
  resourcePool: optional(
    inventoryPath(['/host/', '/Resources'], '/DATACENTER/host/CLUSTER/Resources/POOL'),
    'The resource pool for machines.',
  ),
  template: optional(inventoryPath(['/vm/'], '/DATACENTER/vm/TEMPLATE'), 'What machines are cloned from.'),
});

const shortName = nonEmptyUpTo(80);

const regionAffinity = z.strictObject({
  type: required(z.enum(['ComputeCluster', 'Datacenter']), 'The kind of vSphere object.'),
});

const hostGroup = z.strictObject({
  hostGroup: required(shortName, 'The group of hosts.'),
  vmGroup: required(shortName, 'The group of virtual machines.'),
  vmHostRule: required(shortName, 'The rule that ties the two together.'),
});

const zoneAffinity = constrained(
  z.strictObject({
    type: required(z.enum(['HostGroup', 'ComputeCluster']), 'The kind of vSphere object.'),
    hostGroup: optional(hostGroup, 'The settings for HostGroup.'),
  }),
  presentOnlyFor('hostGroup', 'type', 'HostGroup'),
);

const REGION_AROUND_ZONE = new Map([
  ['HostGroup', 'ComputeCluster'],
  ['ComputeCluster', 'Datacenter'],
]);

const regionHoldsZone: Constraint = invariant('schema-combination', (self) => {
  const zone = self.find('zoneAffinity')?.get('type').text ?? '';
  const region = REGION_AROUND_ZONE.get(zone);
  if (!region || self.find('regionAffinity')?.get('type').text === region) return undefined;
  return `zoneAffinity.type "${zone}" needs regionAffinity.type "${region}". Set that, or change the zone's type.`;
});

const failureDomain = constrained(
  z.strictObject({
    name: required(nonEmptyUpTo(256), "The failure domain's name."),
    server: required(vCenterServer, 'The vCenter that it is in.'),
    region: required(shortName, 'Its tag in the category openshift-region.'),
    zone: required(shortName, 'Its tag in the category openshift-zone.'),
    topology: required(topology, 'The vSphere objects that make it up.'),
    regionAffinity: optional(regionAffinity, 'What the region stands for.', { needs: 'vSphereAffinities' }),
    zoneAffinity: optional(zoneAffinity, 'What the zone stands for.', { needs: 'vSphereAffinities' }),
  }),
  when('VSphereHostVMGroupZonal', regionHoldsZone),
);

const vCenter = z.strictObject({
  server: required(vCenterServer, 'Its host name or IP address.'),
  port: optional(z.int().min(1).max(32767), 'Its port.'),
  datacenters: required(texts.min(1), 'The datacenters that the cluster uses.', { set: true }),
});

function servers(list: Operand | undefined): string[] {
  return list?.items.map((item) => item.get('server').text) ?? [];
}

function firstServerMissing(from: Operand | undefined, of: Operand | undefined): string | undefined {
  const wanted = servers(of);
  const present = new Set(wanted.length > 0 ? servers(from) : []);
  return wanted.find((server) => !present.has(server));
}

function addedTooMany({ size }: Operand): string | undefined {
  return size > 1 ? `Only one vCenter can be added after installation, not ${size}. Keep one.` : undefined;
}

function whileCountIsFixed(constraint: Constraint): Constraint {
  return when('fixedVCenterCount', unless('distinctVCenters', constraint));
}

const sameCount = transition((self, old) => {
  if (self.size === old.size) return undefined;
  if (old.size === 0) return addedTooMany(self);
  return `The number of vCenters cannot change after installation, here from ${old.size} to ${self.size}. Keep ${old.size}.`;
});

const noSwap = transition((self, old) => {
  const server = self.size >= old.size ? firstServerMissing(self, old) : firstServerMissing(old, self);
  if (server === undefined) return undefined;
  return `One change cannot both add and remove vCenters, as happens here with ${quote(server)}. Add first, and remove in a later change.`;
});

const firstListIsShort = transition((self, old) =>
  self.has('vcenters') && !old.has('vcenters') ? addedTooMany(self.get('vcenters')) : undefined,
);

const domainsNameVCenters = invariant('schema-combination', (self) => {
  const domains = self.find('failureDomains');
  if (!domains?.size) return undefined;
  if (!self.has('vcenters')) return 'failureDomains needs vcenters to list their servers. Add vcenters.';
  const server = firstServerMissing(self.get('vcenters'), domains);
  if (server === undefined) return undefined;
  return `A failure domain has the server ${quote(server)}, which is not in vcenters. Add it there, or correct it.`;
});

/** These rules stand on `platformSpec` itself, since they judge adding or removing its `vsphere` field. */
export const vCenterTransitions = [
  when(
    'fixedVCenterCount',
    unless(
      'VSphereMultiVCenterDay2',
      transition((self, old) => {
        if (!self.has('vsphere') || old.has('vsphere')) return undefined;
        const added = self.find('vsphere', 'vcenters');
        return added ? addedTooMany(added) : 'vsphere can be added after installation only with vcenters. List one.';
      }),
    ),
  ),
  when(
    'VSphereMultiVCenterDay2',
    transition((self, old) =>
      old.find('vsphere', 'vcenters') && !self.find('vsphere', 'vcenters')
        ? 'vsphere.vcenters cannot be removed once it is set. Put it back.'
        : undefined,
    ),
  ),
];

const ranges = z.array(text.refine(isCidrFormat, CIDR_FORM));

const addressChoice = z.strictObject({
  network: optional(text, 'The port group whose addresses count.'),
  networkSubnetCidr: optional(ranges, 'The ranges that the address must be in.', { set: true }),
  excludeNetworkSubnetCidr: optional(ranges, 'The ranges that the address must not be in.'),
});

const nodeNetworking = z.strictObject({
  internal: optional(addressChoice, "For a node's InternalIP."),
  external: optional(addressChoice, "For a node's ExternalIP."),
});

export const vSphereSpec = constrained(
  onPremisesSpec({
    vcenters: optional(z.array(vCenter), 'The vCenters that run the cluster.', {
      constraints: [
        unless('VSphereMultiVCenters', atMost(1)),
        when('VSphereMultiVCenters', atMost(3)),
        when('distinctVCenters', atLeast(1)),
        when('distinctVCenters', distinct('server')),
        whileCountIsFixed(sameCount),
        when('VSphereMultiVCenterDay2', noSwap),
      ],
    }),
    failureDomains: optional(z.array(failureDomain), 'The places that machines can be spread over.', {
      key: { field: 'name' },
    }),
    nodeNetworking: optional(nodeNetworking, "Which of a machine's addresses its node reports."),
  }),
  whileCountIsFixed(firstListIsShort),
  when('VSphereMultiVCenterDay2', domainsNameVCenters),
);
