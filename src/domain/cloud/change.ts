import type { ClusterDocument } from '../document.ts';
import type { Finding } from '../finding.ts';
import { formatPath, type Path, sameJson, valueAt } from '../json.ts';
import { listAt } from '../read.ts';
import { targetOf } from '../schema/releases.ts';
import { checkFacts, installFacts } from './facts.ts';
import { SPEC, STATUS } from './platforms/platform.ts';
import { hasDay2Gate } from './platforms/vsphere.ts';
import { cloudFinding } from './rules.ts';

const PLATFORM_NAME = [...SPEC, 'external', 'platformName'];
const VCENTERS = [...SPEC, 'vsphere', 'vcenters'];

/** Fields that the API server freezes once they are set. */
const ONE_WAY_FIELDS: Path[] = [
  PLATFORM_NAME,
  ...[
    'aws.ipFamily',
    'azure.resourceTags',
    'gcp.resourceLabels',
    'gcp.resourceTags',
    'powervs.resourceGroup',
    'external.cloudControllerManager.state',
    ...['aws', 'azure', 'gcp'].map((platform) => `${platform}.cloudLoadBalancerConfig.dnsType`),
    ...['baremetal', 'nutanix', 'openstack', 'ovirt', 'vsphere'].map((platform) => `${platform}.loadBalancer.type`),
  ].map((field) => [...STATUS, ...field.split('.')]),
];

/** What either side leaves out is unmanaged, and so no change. */
export function checkCloudChange(before: ClusterDocument, after: ClusterDocument): Finding[] {
  return [
    ...checkFacts(installFacts(after.infrastructure), installFacts(before.infrastructure)),
    ...ONE_WAY_FIELDS.flatMap((field) => checkOneWay(field, valueAt(before, field), valueAt(after, field))),
    ...checkVCenterCount(before, after),
  ];
}

function checkOneWay(field: Path, was: unknown, wanted: unknown): Finding[] {
  const isUnset = (value: unknown): boolean => !value || (field === PLATFORM_NAME && value === 'Unknown');
  if (isUnset(was) || isUnset(wanted) || sameJson(was, wanted)) return [];
  const message = `This is fixed once set, and the cluster has ${JSON.stringify(was).slice(0, 200)}. Keep that value, or leave the field out.`;
  return [cloudFinding('install-fact', formatPath(field), message)];
}

function checkVCenterCount(before: ClusterDocument, after: ClusterDocument): Finding[] {
  const was = (listAt(before, ...VCENTERS) ?? []).length;
  const wanted = (listAt(after, ...VCENTERS) ?? []).length;
  if (was === 0 || wanted === 0 || was === wanted || hasDay2Gate(targetOf(after))) return [];
  const message = `The number of vCenters would go from ${was} to ${wanted}, which needs the gate VSphereMultiVCenterDay2. Keep it at ${was}.`;
  return [cloudFinding('vsphere-vcenter-count', formatPath(VCENTERS), message)];
}
