import { findingFactory, type Rule } from '../finding.ts';

export const CLOUD_RULES = {
  'cloud-syntax': {
    layer: 'operator',
    reason: 'A stage cannot parse the file.',
    wayOut: 'Correct the line that the message names.',
  },
  'cloud-value-type': {
    layer: 'operator',
    reason: 'A value in the file is not of the type that a stage reads it into.',
    wayOut: 'Write a value of the type that the message names.',
  },
  'cloud-size': {
    layer: 'operator',
    reason: 'The rendered file outgrows a ConfigMap, or lists over 1,000 vCenters and datacenters.',
    wayOut: 'Shorten the file.',
  },
  'cloud-key-missing': {
    layer: 'operator',
    reason: 'An operator needs a `cloud.conf`, and the source has none where it looks.',
    wayOut: 'Put the file in `cloudConfig.data`, under the key that `infrastructure.spec.cloudConfig.key` names.',
  },
  'cloud-key-clash': {
    layer: 'operator',
    reason: 'The source holds `cloud.conf` beside the chosen key, so the stages read different files or collide.',
    wayOut: 'Keep one of the two keys.',
  },
  'cloud-source-unnamed': {
    layer: 'operator',
    reason: 'The document has a cloud config, but Infrastructure names no ConfigMap for it, so it is not written.',
    wayOut: 'Set `infrastructure.spec.cloudConfig` to `{name: cloud-provider-config, key: config}`.',
  },
  'cloud-platform-status': {
    layer: 'operator',
    reason:
      'The operators read the platform from `status.platformStatus`, which is missing or incomplete. A missing `azure` is a warning where the document has no cloud config.',
    wayOut: "Copy `status.platformStatus` from the cluster's Infrastructure.",
  },
  'cloud-render-to': {
    layer: 'operator',
    reason: '`renderTo` names the source or a ConfigMap that OpenShift owns.',
    wayOut: 'Name a ConfigMap of your own, or set `renderTo: false`.',
  },
  'cloud-redacted': {
    layer: 'operator',
    reason: 'The text is a redacted copy, whose placeholder would replace the real credential.',
    wayOut: 'Start from an unredacted copy, or patch other fields and leave the text out.',
  },
  'cloud-dropped': {
    layer: 'operator',
    reason: 'Stage 2 drops or overwrites a setting, so the cloud controller manager never sees it.',
    wayOut: 'Correct its spelling, set it where the message says, or remove it.',
  },
  'cloud-mangled': {
    layer: 'operator',
    reason: 'Stage 2 rewrites a value or a header in a way that changes its meaning.',
    wayOut: 'Avoid the characters or the spelling that the message names.',
  },
  'cloud-contradiction': {
    layer: 'operator',
    reason: 'The file and Infrastructure disagree, and no operator compares them.',
    wayOut: 'Correct whichever is wrong.',
  },
  'cloud-commented-secret': {
    layer: 'operator',
    reason: 'A comment seems to hold a credential, and comments are copied to every node.',
    wayOut: 'Remove it, and replace the credential.',
  },
  'infrastructure-not-written': {
    layer: 'operator',
    reason: 'The document sets a field of the Infrastructure spec that the agent does not write.',
    wayOut: 'Change it in the cluster, or remove it from the document.',
  },
  'azure-cloud-name': {
    layer: 'operator',
    reason: 'Both stages refuse this Azure cloud, though the API server may accept it.',
    wayOut: 'Use the public, US Government, China, German or Stack Hub cloud.',
  },
  'azure-cloud-conflict': {
    layer: 'operator',
    reason: "The file's `cloud` is not the cloud that Infrastructure names.",
    wayOut: 'Remove `cloud` from the file, or correct one of the two.',
  },
  'aws-endpoint': {
    layer: 'operator',
    reason:
      'The operator refuses a service endpoint: a repeated name, or a URL that is not plain https. A warning where an empty list will remove the endpoints in force.',
    wayOut: 'Name each service once, with a URL of the form `https://host[:port]`.',
  },
  'aws-region': {
    layer: 'operator',
    reason: 'Stage 1 needs the region to write service endpoints.',
    wayOut: 'Set `infrastructure.status.platformStatus.aws.region`.',
  },
  'aws-platform-type': {
    layer: 'operator',
    reason: "An AWS cluster's Infrastructure spec names another platform.",
    wayOut: 'Set `infrastructure.spec.platformSpec.type` to `AWS`.',
  },
  'aws-override-conflict': {
    layer: 'operator',
    reason: 'Service endpoints are set both in the file and in Infrastructure.',
    wayOut: 'Remove the `ServiceOverride` sections from the file.',
  },
  'aws-unknown-name': {
    layer: 'operator',
    reason: 'With service endpoints, stage 1 refuses every section and key that it does not know.',
    wayOut: 'Remove it, or move the endpoints from Infrastructure into `ServiceOverride` sections.',
  },
  'openstack-global': {
    layer: 'operator',
    reason: "Stage 2 accepts only the installer's Secret reference in `[Global]`.",
    wayOut: 'Set `secret-name = openstack-credentials` and `secret-namespace = kube-system`, and no `kubeconfig-path`.',
  },
  'vsphere-unknown-vcenter': {
    layer: 'operator',
    reason: 'Stage 2 crashes on a failure domain whose server is not in `vcenters`.',
    wayOut: 'Add the vCenter, or correct the server.',
  },
  'install-fact': {
    layer: 'change',
    reason: "The document contradicts a fact that was fixed at installation, such as the platform or Azure's cloud.",
    wayOut: 'Correct the document, or check that it is meant for this cluster.',
  },
  'vsphere-vcenter-count': {
    layer: 'change',
    reason: 'Adding or removing a vCenter is supported only with the gate `VSphereMultiVCenterDay2`.',
    wayOut: 'Keep the number of vCenters.',
  },
  'hazard-inline-secret': {
    layer: 'hazard',
    reason: 'A credential in the cloud config is copied to other ConfigMaps and to a world-readable file on each node.',
    wayOut: 'Move it to a Secret.',
  },
  'hazard-platform-mismatch': {
    layer: 'hazard',
    reason: "Infrastructure's spec and status name different platforms.",
    wayOut: 'Make `spec.platformSpec.type` agree with the status.',
  },
  'hazard-cloud-config-ignored': {
    layer: 'hazard',
    reason: 'The chosen key is not in the source, so stage 1 renders a file without any of its settings.',
    wayOut: 'Put the file under the key that `infrastructure.spec.cloudConfig.key` names.',
  },
  'hazard-ccm-unreadable': {
    layer: 'hazard',
    reason: 'Both stages pass the file on, but the cloud controller manager cannot parse it and will not start.',
    wayOut: 'Correct the line that the message names.',
  },
  'hazard-azure-stack-endpoints': {
    layer: 'hazard',
    reason: "Azure Stack Hub's cloud controller pods cannot start without JSON under the key `endpoints`.",
    wayOut: "Copy `endpoints` from the cluster's source ConfigMap into `cloudConfig.data`.",
  },
} satisfies Record<string, Rule>;

export type CloudRule = keyof typeof CLOUD_RULES;
export const cloudFinding = findingFactory(CLOUD_RULES);
