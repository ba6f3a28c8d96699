import { type Finding, type Findings, findingFactory, ruleTable } from '../findings/finding.ts';
import { clip } from '../findings/wording.ts';
import { formatPath, type Path } from '../json/value.ts';

export const SCHEMA_RULES = ruleTable({
  schema: {
    'schema-type': 'A value is of the wrong type.',
    'schema-required': 'A required field is missing.',
    'schema-unknown-field': 'No release has this field in this place.',
    'schema-unavailable': 'It needs another release or gate. Warning: the kind has no schema.',
    'schema-enum': 'The value is not one of those that the field takes.',
    'schema-range': 'A number is outside its bounds.',
    'schema-length': 'A text is too short or too long.',
    'schema-format': 'A text or key does not have the form that the field takes.',
    'schema-size': 'A list or object has too few or too many entries.',
    'schema-duplicate': 'Two entries that must differ are the same.',
    'schema-combination': 'Values that are each allowed do not go together.',
    'schema-transition': 'The API server refuses this step from the previous value.',
    'schema-ratcheted': 'Warning: an invalid value passes only while it stays unchanged.',
    'schema-limit': "The document is past one of fleetconf's limits.",
    'schema-release': '`release` is not known, likely or reported.',
    'schema-release-unset': 'Warning: without `release`, the newest one is assumed.',
    'schema-release-unseen': 'Warning: the release is checked as the closest one before it.',
    'schema-rule-skipped': "Warning: fleetconf cannot run a rule of the cluster's schema.",
    'schema-unknown-gate': "Warning: this gate changes none of fleetconf's checks.",
    'schema-more-findings': 'There are more findings than one verdict lists.',
  },
  operator: {
    'integer-overflow': 'The number does not fit the 32 bits that the operator reads.',
  },
});

export type SchemaRule = keyof typeof SCHEMA_RULES;
export const schemaFinding = findingFactory(SCHEMA_RULES);

export const MAX_FINDINGS = 500;

function add(list: Finding[], rule: SchemaRule, path: Path, message: string): void {
  if (list.length < MAX_FINDINGS) {
    const steps = path.map((step) => (typeof step === 'string' ? clip(step) : step));
    list.push(schemaFinding(rule, formatPath(steps), message));
  } else if (list.length === MAX_FINDINGS) {
    const more = `Only the first ${MAX_FINDINGS} findings are listed. Correct those, and check again.`;
    list.push(schemaFinding('schema-more-findings', '', more));
  }
}

/** Collects findings up to a cap, so that a large, faulty document gets a small, quick answer. */
export class SchemaFindings {
  readonly findings: Findings = { errors: [], warnings: [] };

  get errorCount(): number {
    return this.findings.errors.length;
  }

  get errorsFull(): boolean {
    return this.errorCount > MAX_FINDINGS;
  }

  get warningsFull(): boolean {
    return this.findings.warnings.length > MAX_FINDINGS;
  }

  error(rule: SchemaRule, path: Path, message: string): void {
    add(this.findings.errors, rule, path, message);
  }

  warn(rule: SchemaRule, path: Path, message: string): void {
    add(this.findings.warnings, rule, path, message);
  }
}
