import { CLOUD_RULES } from './cloud/rules.ts';
import type { Rule } from './finding.ts';
import { FLEET_RULES } from './fleet/rules.ts';
import { MACHINE_SET_RULES } from './machine-sets/rules.ts';
import { NETWORK_RULES } from './network/rules.ts';
import { PIPELINE_RULES } from './pipeline-rules.ts';
import { SCHEMA_RULES } from './schema/rules.ts';

/** Every rule id that a finding can carry. */
export const RULES: Readonly<Record<string, Rule>> = {
  ...SCHEMA_RULES,
  ...PIPELINE_RULES,
  ...NETWORK_RULES,
  ...CLOUD_RULES,
  ...MACHINE_SET_RULES,
  ...FLEET_RULES,
};
