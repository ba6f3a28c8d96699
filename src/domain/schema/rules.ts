import { type Finding, type Findings, findingFactory, ruleTable } from '../findings/finding.ts';
import { clip } from '../findings/wording.ts';
import { formatPath, type Path } from '../json/value.ts';

export const SCHEMA_RULES = ruleTable({
  schema: [
    'schema-type',
    'schema-required',
    'schema-unknown-field',
    'schema-unavailable',
    'schema-enum',
    'schema-range',
    'schema-length',
    'schema-format',
    'schema-size',
    'schema-duplicate',
    'schema-combination',
    'schema-transition',
    'schema-ratcheted',
    'schema-limit',
    'schema-release',
    'schema-release-unset',
    'schema-release-unseen',
    'schema-rule-skipped',
    'schema-unknown-gate',
    'schema-more-findings',
  ],
  operator: ['integer-overflow'],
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
