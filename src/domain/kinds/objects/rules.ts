import { findingFactory, ruleTable } from '../../findings/finding.ts';

export const OBJECT_RULES = ruleTable({
  schema: ['object-entry', 'object-duplicate'],
  operator: [
    'object-has-part',
    'object-reserved',
    'object-field',
    'object-kind-missing',
    'object-unmanaged-field',
    'machine-config-ignition',
    'machine-config-no-pool',
    'pool-pause-unavailable',
    'registry-config',
    'node-config-field',
  ],
  change: ['object-in-use'],
  hazard: ['hazard-inline-secret', 'hazard-irreconcilable', 'hazard-file-mode', 'hazard-release-registry'],
});

export type ObjectRule = keyof typeof OBJECT_RULES;
export const objectFinding = findingFactory(OBJECT_RULES);
