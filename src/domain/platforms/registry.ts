import { aws } from './aws.ts';
import { azure } from './azure.ts';
import { gcp } from './gcp.ts';
import { ibmCloud, powerVs } from './ibm-cloud.ts';
import { nutanix } from './nutanix.ts';
import { bareMetal, oVirt, singleAddressStatus } from './on-premises.ts';
import { openStack } from './openstack.ts';
import type { CloudProvider, Platform } from './platform.ts';
import { alibabaCloud, external } from './schema-only.ts';
import { type PlatformTraits, type PlatformType, traitsOfPlatform } from './traits.ts';
import { vSphere } from './vsphere/index.ts';

const REGISTRY: Record<PlatformType, Platform> = {
  AlibabaCloud: alibabaCloud,
  AWS: aws,
  Azure: azure,
  BareMetal: bareMetal,
  EquinixMetal: { title: 'Equinix Metal', status: singleAddressStatus },
  External: external,
  GCP: gcp,
  IBMCloud: ibmCloud,
  KubeVirt: { title: 'KubeVirt', status: singleAddressStatus },
  Libvirt: { title: 'libvirt', fromInstallConfig: () => ({ machineNetwork: '192.168.126.0/24' }) },
  None: { title: 'no platform', fromInstallConfig: () => ({}) },
  Nutanix: nutanix,
  OpenStack: openStack,
  oVirt,
  PowerVS: powerVs,
  VSphere: vSphere,
};

export type RegisteredPlatform = Platform & PlatformTraits & { type: string };

export const PLATFORMS: RegisteredPlatform[] = Object.entries(REGISTRY).map(([type, platform]) => ({
  type,
  ...traitsOfPlatform(type),
  ...platform,
}));

export function cloudProviderOf(type: string | undefined): CloudProvider | undefined {
  return PLATFORMS.find((platform) => platform.type === type)?.cloudProvider;
}
