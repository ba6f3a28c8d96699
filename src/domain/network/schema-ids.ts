import type { Finding, Findings } from '../finding.ts';
import type { NetworkRuleId } from './rules.ts';
import { OPERATOR_PATH, OVN_PATH } from './spec.ts';

/** Network rules that the API server enforces, by the field that the schema layer points at. */
const FIELD_RULES: [RegExp, NetworkRuleId][] = [
  [/\.internal(?:Join|TransitSwitch|Masquerade)Subnet$/, 'ovn-subnet-schema'],
  [/\.ipsecConfig\b/, 'ovn-ipsec'],
  [/\.(?:routeAdvertisements|ipForwarding)$/, 'ovn-routing'],
  [/Config\.mtu$/, 'ovn-mtu'],
  [/\.genevePort$/, 'ovn-geneve-port'],
];
/** The plugin's config as a whole has transition rules for its transport alone. */
const TRANSPORT = /ovnKubernetesConfig(?:\.transport|\.noOverlayConfig(?:\.routing)?)?$/;

/** These mean the same at every field, and keep their ids. */
const GENERAL_RULES = ['schema-type', 'schema-unknown-field', 'schema-unavailable', 'schema-limit'];

function withId(error: Finding): Finding {
  // The spec as a whole has only the two routing rules.
  const spansFields = error.rule === 'schema-combination' || error.rule === 'schema-transition';
  if (spansFields && error.path === OPERATOR_PATH) return { ...error, rule: 'ovn-routing' };
  if (error.rule === 'schema-transition' && TRANSPORT.test(error.path)) return { ...error, rule: 'change-transport' };
  if (error.rule === 'schema-duplicate' && error.path.startsWith(`${OPERATOR_PATH}.additionalNetworks`)) {
    return { ...error, rule: 'additional-network' };
  }
  if (!error.path.startsWith(OVN_PATH) || GENERAL_RULES.includes(error.rule)) return error;
  const [, rule = error.rule] = FIELD_RULES.find(([field]) => field.test(error.path)) ?? [];
  return { ...error, rule };
}

export function withNetworkIds({ errors, warnings }: Findings): Findings {
  return { errors: errors.map(withId), warnings };
}
