// The platforms on which the cluster's own nodes hold the virtual addresses of the API and of ingress: what they share,
// and the two that have no cloud provider.

import { z } from 'zod';
import { quote } from '../findings/wording.ts';
import { celIpFamily } from '../formats/go-formats.ts';
import { present } from '../json/value.ts';
import {
  addressRange,
  constrained,
  distinct,
  fixedOnceSet,
  invariant,
  ipAddress,
  optional,
  staysPresent,
  text,
  texts,
  transition,
  when,
} from '../schema/define.ts';
import { anyOf, type Operand } from '../schema/shape.ts';
import { TextError } from '../text/error.ts';
import { frozenStatus, type Installed, type InstallSection, type Platform } from './platform.ts';

const API_ADDRESSES = "The API server's virtual addresses, one for each IP family.";
const INGRESS_ADDRESSES = "The default ingress controller's virtual addresses, one for each IP family.";

function sameFamily(addresses: Operand): string | undefined {
  if (addresses.size !== 2) return undefined;
  const [first = '', second = ''] = addresses.items.map((item) => item.text);
  const family = celIpFamily(first);
  if (!family || family !== celIpFamily(second)) return undefined;
  return `${quote(first)} and ${quote(second)} are both IPv${family}. Keep at most one address of each family.`;
}

const specAddresses = constrained(z.array(ipAddress).max(2), invariant('schema-combination', sameFamily));

const statusAddresses = constrained(
  texts.max(2),
  transition((self, old) => {
    const allowed = anyOf(
      () => !sameFamily(self),
      () => self.equals(old),
    );
    return allowed ? undefined : sameFamily(self);
  }),
);

export const machineNetworks = optional(z.array(addressRange).max(32), "The nodes' address ranges.", {
  constraints: [distinct()],
});

export const nodeDNSIP = optional(text, 'The address of the name server that the nodes use.');

export function onPremisesSpec(own: z.ZodRawShape = {}): z.ZodObject {
  return constrained(
    z.strictObject({
      apiServerInternalIPs: optional(specAddresses, API_ADDRESSES),
      ingressIPs: optional(specAddresses, INGRESS_ADDRESSES),
      machineNetworks,
      ...own,
    }),
    staysPresent('apiServerInternalIPs'),
    staysPresent('ingressIPs'),
  );
}

export const singleAddressStatus = z.strictObject({
  apiServerInternalIP: optional(text, "The API server's first virtual address."),
  ingressIP: optional(text, "The default ingress controller's first virtual address."),
});

const loadBalancer = optional(
  z.strictObject({
    type: optional(z.enum(['OpenShiftManagedDefault', 'UserManaged']), 'Who runs it.', {
      default: 'OpenShiftManagedDefault',
      constraints: [fixedOnceSet('')],
    }),
  }),
  'The load balancer for the API server and ingress.',
  { default: { type: 'OpenShiftManagedDefault' } },
);

const dnsRecordsType = optional(z.enum(['Internal', 'External']), 'Who serves the API and ingress DNS records.', {
  needs: 'OnPremDNSRecords',
});

const externalDnsNeedsOwnBalancer = invariant('schema-combination', (self) =>
  anyOf(
    () => (self.find('dnsRecordsType')?.text ?? 'Internal') === 'Internal',
    () => self.get('loadBalancer').get('type').text === 'UserManaged',
  )
    ? undefined
    : 'A dnsRecordsType other than "Internal" needs loadBalancer.type "UserManaged". Change one of the two.',
);

export function onPremisesStatus(own: z.ZodRawShape, { addressesAreSets = false } = {}): z.ZodObject {
  return constrained(
    z.strictObject({
      ...singleAddressStatus.shape,
      apiServerInternalIPs: optional(statusAddresses, API_ADDRESSES, { set: addressesAreSets }),
      ingressIPs: optional(statusAddresses, INGRESS_ADDRESSES, { set: addressesAreSets }),
      loadBalancer,
      dnsRecordsType,
      ...own,
    }),
    when('OnPremDNSRecords', externalDnsNeedsOwnBalancer),
  );
}

/** Imports the virtual addresses of an install-config. `apiVIP` and `ingressVIP` are older names, for one address. */
export function installedAddresses(platform: InstallSection, suffix = 'VIP'): Installed {
  const addresses = (key: string): unknown => {
    const [single, list] = [platform.take(key), platform.take(`${key}s`)];
    if (single && Array.isArray(list) && !list.includes(single)) {
      throw new TextError(`${key} is not among ${key}s, which the installer refuses; keep only ${key}s`);
    }
    return list ?? (single && [single]);
  };
  const status = {
    apiServerInternalIPs: addresses(`api${suffix}`),
    ingressIPs: addresses(`ingress${suffix}`),
    loadBalancer: present(platform.at('loadBalancer').pick('type')),
  };
  return { status: present(status) };
}

/** What the platforms share whose spec has the virtual addresses too. `key` is the platform's key in Infrastructure. */
export function onPremises(key: string): Omit<Platform, 'title'> {
  return {
    copiedLists: ['apiServerInternalIPs', 'ingressIPs', 'machineNetworks'],
    changeRules: frozenStatus(key, 'loadBalancer.type'),
    fromInstallConfig: installedAddresses,
  };
}

export const bareMetal: Platform = {
  ...onPremises('baremetal'),
  title: 'bare metal',
  spec: onPremisesSpec(),
  status: onPremisesStatus({ machineNetworks, nodeDNSIP }),
};

export const oVirt: Platform = {
  title: 'oVirt',
  status: onPremisesStatus({ nodeDNSIP }, { addressesAreSets: true }),
  changeRules: frozenStatus('ovirt', 'loadBalancer.type'),
  fromInstallConfig: (platform) => installedAddresses(platform, '_vip'),
};
