import { z } from 'zod';
import { valuesNeed } from './constraints.ts';
import { constrained, optional } from './engine/define.ts';
import { alibabaCloudStatus } from './platforms/alibaba-cloud.ts';
import { awsSpec, awsStatus } from './platforms/aws.ts';
import { azureStatus } from './platforms/azure.ts';
import { bareMetalSpec, bareMetalStatus } from './platforms/bare-metal.ts';
import { externalSpec, externalStatus } from './platforms/external.ts';
import { gcpStatus } from './platforms/gcp.ts';
import { ibmCloudSpec, ibmCloudStatus } from './platforms/ibm-cloud.ts';
import { nutanixSpec, nutanixStatus } from './platforms/nutanix.ts';
import { singleAddressStatus } from './platforms/on-premises.ts';
import { openStackSpec, openStackStatus } from './platforms/openstack.ts';
import { oVirtStatus } from './platforms/ovirt.ts';
import { powerVsSpec, powerVsStatus } from './platforms/power-vs.ts';
import { vCenterTransitions, vSphereSpec, vSphereStatus } from './platforms/vsphere.ts';
import { noFields, text } from './values.ts';

const platformType = z.enum([
  '',
  'AlibabaCloud',
  'AWS',
  'Azure',
  'BareMetal',
  'EquinixMetal',
  'External',
  'GCP',
  'IBMCloud',
  'KubeVirt',
  'Libvirt',
  'None',
  'Nutanix',
  'OpenStack',
  'oVirt',
  'PowerVS',
  'VSphere',
]);

const noSettings = optional(noFields, 'This platform has no settings.');

const platformSpec = z.strictObject({
  type: optional(platformType, 'The platform.'),
  alibabaCloud: noSettings,
  aws: optional(awsSpec, 'Settings for AWS.'),
  azure: noSettings,
  baremetal: optional(bareMetalSpec, 'Settings for bare metal.'),
  equinixMetal: noSettings,
  external: optional(externalSpec, 'Settings for a platform that OpenShift has no support of its own for.'),
  gcp: noSettings,
  ibmcloud: optional(ibmCloudSpec, 'Settings for IBM Cloud.'),
  kubevirt: noSettings,
  nutanix: optional(nutanixSpec, 'Settings for Nutanix.'),
  openstack: optional(openStackSpec, 'Settings for OpenStack.'),
  ovirt: noSettings,
  powervs: optional(powerVsSpec, 'Settings for IBM Power Virtual Server.'),
  vsphere: optional(vSphereSpec, 'Settings for vSphere.'),
});

const platformStatus = z.strictObject({
  type: optional(platformType, 'The platform.'),
  alibabaCloud: optional(alibabaCloudStatus, 'Facts about Alibaba Cloud.'),
  aws: optional(awsStatus, 'Facts about AWS.'),
  azure: optional(azureStatus, 'Facts about Azure.'),
  baremetal: optional(bareMetalStatus, 'Facts about bare metal.'),
  equinixMetal: optional(singleAddressStatus, 'Facts about Equinix Metal.'),
  external: optional(externalStatus, 'Facts about an external platform.'),
  gcp: optional(gcpStatus, 'Facts about Google Cloud.'),
  ibmcloud: optional(ibmCloudStatus, 'Facts about IBM Cloud.'),
  kubevirt: optional(singleAddressStatus, 'Facts about KubeVirt.'),
  nutanix: optional(nutanixStatus, 'Facts about Nutanix.'),
  openstack: optional(openStackStatus, 'Facts about OpenStack.'),
  ovirt: optional(oVirtStatus, 'Facts about oVirt.'),
  powervs: optional(powerVsStatus, 'Facts about IBM Power Virtual Server.'),
  vsphere: optional(vSphereStatus, 'Facts about vSphere.'),
});

const sourceReference = z.strictObject({
  name: optional(text, "The ConfigMap's name."),
  key: optional(text, 'The key of the file in it.'),
});

const spec = z.strictObject({
  cloudConfig: optional(sourceReference, "The ConfigMap in openshift-config that holds the cloud provider's file."),
  platformSpec: optional(constrained(platformSpec, ...vCenterTransitions), "The platform's settings."),
});

const status = z.strictObject({
  infrastructureName: optional(text, "The name that the cluster's cloud resources carry."),
  apiServerURL: optional(text, "The API server's URL for clients."),
  apiServerInternalURI: optional(text, "The API server's URL for nodes."),
  etcdDiscoveryDomain: optional(text, 'No longer used.'),
  controlPlaneTopology: optional(
    z.enum(['HighlyAvailable', 'HighlyAvailableArbiter', 'SingleReplica', 'DualReplica', 'External']),
    'How the control plane is replicated.',
    {
      default: 'HighlyAvailable',
      constraints: [
        valuesNeed('HighlyAvailableArbiter', 'HighlyAvailableArbiter'),
        valuesNeed('DualReplica', 'DualReplica'),
      ],
    },
  ),
  infrastructureTopology: optional(
    z.enum(['HighlyAvailable', 'SingleReplica']),
    'How the services outside the control plane are replicated.',
    { default: 'HighlyAvailable' },
  ),
  cpuPartitioning: optional(z.enum(['None', 'AllNodes']), 'Whether nodes reserve CPUs for the platform.', {
    default: 'None',
  }),
  platform: optional(platformType, 'The older name of platformStatus.type.'),
  platformStatus: optional(platformStatus, 'Facts about the platform.'),
});

export const infrastructure = z.strictObject({
  spec: optional(spec, 'What can be set.'),
  status: optional(status, 'Facts from the installation. They are read for rendering, and never written.'),
});
