import { ownValue } from '../../json.ts';
import { aws } from './aws.ts';
import { azure } from './azure.ts';
import { gcp } from './gcp.ts';
import { ibm } from './ibm.ts';
import { nutanix } from './nutanix.ts';
import { openstack } from './openstack.ts';
import type { Platform } from './platform.ts';
import { vsphere } from './vsphere.ts';

const PLATFORMS: Record<string, Platform> = {
  AWS: aws,
  Azure: azure,
  GCP: gcp,
  IBMCloud: ibm,
  Nutanix: nutanix,
  OpenStack: openstack,
  PowerVS: ibm,
  VSphere: vsphere,
};

/** None, BareMetal, External and the rest have no rules of their own. */
export function platformNamed(name = ''): Platform {
  return ownValue(PLATFORMS, name) ?? {};
}
