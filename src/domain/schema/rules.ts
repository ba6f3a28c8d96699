import { findingFactory, type Rule } from '../finding.ts';

function rule(reason: string, wayOut: string): Rule {
  return { layer: 'schema', reason, wayOut };
}

export const SCHEMA_RULES = {
  'schema-type': rule(
    'A value is of the wrong kind, such as a number where text belongs.',
    'Write the kind that the message names. In YAML, quote text that looks like a number or a boolean.',
  ),
  'schema-required': rule('An object lacks a field that it must have.', 'Add the field, or remove the object.'),
  'schema-unknown-field': rule(
    'No release has a field of this name in this place.',
    'Correct the name or its indentation; the message names the nearest known field.',
  ),
  'schema-unavailable': rule(
    'The field or value needs another release, or a feature gate that is off.',
    'Remove it, or set `release`, `featureSet` and `featureGates` to what the cluster runs.',
  ),
  'schema-enum': rule('The field takes one of a fixed set of values.', 'Choose one that the message lists.'),
  'schema-range': rule('A number is outside its bounds.', 'Choose a number within them.'),
  'schema-length': rule('A text is too short or too long.', 'Keep to the length that the message gives.'),
  'schema-format': rule(
    'A text or key does not have the form that the field takes, such as an address, a URL or a name.',
    'Write it in the form that the message describes.',
  ),
  'schema-size': rule(
    'A list or object has too few or too many entries.',
    'Add or remove entries. Some bounds depend on a feature gate, which the message names.',
  ),
  'schema-duplicate': rule('Two entries that must differ are the same.', 'Remove or rename one of them.'),
  'schema-combination': rule(
    'Values that are each allowed do not go together.',
    'Add or remove the field that the message names.',
  ),
  'schema-transition': rule(
    'The API server does not allow this step from the previous value.',
    'Keep the previous value. Most such fields are fixed at installation.',
  ),
  'schema-ratcheted': rule(
    'A warning: the value breaks a rule, and passes only because of what the previous document held.',
    'Correct it before or with its next edit, which brings the rule into force.',
  ),
  'schema-limit': rule(
    "The document is past one of fleetconf's limits: its nesting, a list's length or the ConfigMap's size.",
    'Make it smaller.',
  ),
  'schema-release': rule('`release` is not one that fleetconf knows.', 'Name a listed release, or upgrade fleetconf.'),
  'schema-release-unset': rule(
    'A warning: with no `release`, the document is checked against the newest one.',
    'Set `release` to what the cluster runs.',
  ),
  'schema-unknown-gate': rule(
    "A warning: a gate in `featureGates` changes none of fleetconf's checks for this release.",
    'Check its spelling and the release. A real gate that concerns other parts of OpenShift can stay.',
  ),
  'schema-more-findings': rule(
    'There are more findings than one verdict lists.',
    'Correct those that are listed, and check again.',
  ),
  'integer-overflow': {
    layer: 'operator',
    reason: 'The API server stores the number, but it does not fit the 32 bits that the operator reads it into.',
    wayOut: 'Choose a number within the range that the message gives.',
  },
} satisfies Record<string, Rule>;

export type SchemaRule = keyof typeof SCHEMA_RULES;
export const schemaFinding = findingFactory(SCHEMA_RULES);
