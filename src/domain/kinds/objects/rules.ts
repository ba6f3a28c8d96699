// The ids of the rules for `objects`.

import { CLOUD_RULES } from '../../cloud-conf/rules.ts';
import { findingFactory, ruleTable } from '../../findings/finding.ts';
import { HOST_RULES } from '../../hosts/fault.ts';

const GENERAL_RULES = ruleTable({
  schema: ['object-entry', 'object-duplicate'],
  operator: [
    'object-has-part',
    'object-reserved',
    'object-reference',
    'object-field',
    'object-kind-missing',
    'object-missing',
    'object-ignored',
    'object-unmanaged-field',
    'machine-config-ignition',
    'machine-config-no-pool',
    'pool-pause-unavailable',
    'registry-config',
    'node-config-field',
  ],
  change: ['object-in-use', 'machine-set-selector'],
  hazard: [
    'hazard-irreconcilable',
    'hazard-file-mode',
    'hazard-release-registry',
    'hazard-ingress-domain',
    'hazard-api-certificate',
    'hazard-cluster-dns',
    'hazard-two-pools',
    'hazard-autoscaled-replicas',
  ],
});

export const ADDRESS_RULES = ruleTable({
  operator: [
    'address-overlap',
    'address-limit',
    'address-unreachable',
    'metallb-config',
    'metallb-unannounced',
    'egress-ip',
    'user-network',
  ],
  hazard: ['hazard-address-overlap', 'hazard-refused-change'],
});

/** The rules for what a kind's operator or webhook refuses. A stored object may keep such a fault. */
export const KIND_RULES = {
  ...ruleTable({
    operator: ['ingress-config', 'api-server-config', 'dns-config', 'pool-config', 'machine-set-config'],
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
