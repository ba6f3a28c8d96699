// The ids of the rules for `objects`.

import { CLOUD_RULES } from '../../cloud-conf/rules.ts';
import { findingFactory, ruleTable } from '../../findings/finding.ts';
import { HOST_RULES } from '../../hosts/fault.ts';

const GENERAL_RULES = ruleTable({
  schema: {
    'object-entry': 'An entry of `objects` lacks `apiVersion`, `kind` or a name.',
    'object-duplicate': 'One list of `objects` has the same object twice.',
  },
  operator: {
    'object-has-part': 'A part of the document manages this object.',
    'object-reserved': "The object is the agent's, an operator's, or the ClusterVersion.",
    'object-reference': 'Text looks like a reference, and was not filled in.',
    'object-field': 'The metadata, or a field of a built-in kind, is wrong.',
    'object-kind-missing': 'The cluster lacks this kind or version, so the object waits.',
    'object-missing': 'The cluster lacks a Secret, ConfigMap or Namespace that this needs.',
    'object-ignored': 'The cluster accepts this, and does nothing.',
    'object-unmanaged-field': 'Others own this field, so it is never sent.',
    'machine-config-ignition': 'The operator cannot render or apply this Ignition config.',
    'machine-config-no-pool': 'No pool would get this object.',
    'pool-pause-unavailable': 'The agent may not pause the pools, so nodes may reboot twice.',
    'registry-config': "The operator cannot make the nodes' registry config from this.",
    'node-config-field': 'The machine-config operator refuses this value.',
  },
  change: {
    'object-in-use': 'Deleting this would delete an object that the document still has.',
    'machine-set-selector': "A MachineSet's selector is fixed.",
  },
  hazard: {
    'hazard-irreconcilable': 'Only the installer can set this, so the pool would degrade.',
    'hazard-file-mode': 'A mode such as 644 is read as a decimal number.',
    'hazard-release-registry': "Nodes may be unable to pull OpenShift's own images.",
    'hazard-ingress-domain': 'OpenShift does not support a change of the ingress domain.',
    'hazard-api-certificate': 'Nodes and pods would not trust a certificate for this name.',
    'hazard-cluster-dns': "A zone or upstream would break the cluster's own DNS.",
    'hazard-two-pools': 'Nodes would be in two custom pools, and so in none.',
    'hazard-autoscaled-replicas': 'The agent would undo each scaling of this MachineSet.',
  },
});

export const ADDRESS_RULES = ruleTable({
  operator: {
    'address-overlap': 'Pool entries overlap, or a pod network overlaps a range in use.',
    'address-limit': 'The cluster announces more than 2,000 CIDRs.',
    'address-unreachable': 'Warning: the nodes cannot carry this pool or egress address.',
    'metallb-config': "MetalLB's webhook refuses this, alone or beside another object.",
    'metallb-unannounced': 'Warning: a pool is not advertised, or a name leads nowhere.',
    'egress-ip': 'An egress address is malformed, contested or has no node.',
    'user-network': 'A namespace would get clashing or unusable networks.',
  },
  hazard: {
    'hazard-address-overlap': 'A pool, egress or static address overlaps one that is in use.',
    'hazard-refused-change': 'The cluster would refuse this step. Make it two revisions.',
  },
});

/** The rules for what a kind's operator or webhook refuses. A stored object may keep such a fault. */
export const KIND_RULES = {
  ...ruleTable({
    operator: {
      'ingress-config': 'The ingress or console operator would not admit or schedule this.',
      'api-server-config': 'The TLS profile, an origin or a certificate would be refused.',
      'dns-config': 'A DNS forwarder or toleration would be refused.',
      'pool-config': "OpenShift refuses this pool or config, or it risks etcd's quorum.",
      'machine-set-config': 'The machine API refuses this MachineSet, or it clashes with another.',
    },
  }),
  ...HOST_RULES,
  ...ADDRESS_RULES,
};

export const OBJECT_RULES = { ...GENERAL_RULES, ...KIND_RULES };

const RULES = {
  ...OBJECT_RULES,
  'hazard-inline-secret': CLOUD_RULES['hazard-inline-secret'],
  'hazard-unread-certificate': CLOUD_RULES['hazard-unread-certificate'],
  'hazard-unrenderable': CLOUD_RULES['hazard-unrenderable'],
};

export type ObjectRule = keyof typeof RULES;
export const objectFinding = findingFactory(RULES);
