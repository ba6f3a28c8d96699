// A finding is what one rule has to say about one field. It is an error or a warning by the list that holds it. Each
// rule belongs to a layer, which decides when it runs and whether a user may force or waive it. A finding's key
// identifies its rule and subject, so that the same fault can be recognised in another revision.
import { LAYERS, type Layer } from '../model/constants.ts';
import type { Finding } from '../model/verdict.ts';

export type { Finding, Layer };
export { LAYERS };

export interface Findings {
  errors: Finding[];
  warnings: Finding[];
}

export interface Rule {
  layer: Layer;
  /** One sentence for docs/rules.md. The way out belongs in each finding's message. */
  reason: string;
}

/** Takes each rule's reason, by layer and id. */
export function ruleTable<Id extends string>(
  reasons: { [Each in Layer]?: { [Key in Id]?: string } },
): Record<Id, Rule> {
  const entries = LAYERS.flatMap((layer) =>
    Object.entries(reasons[layer] ?? {}).map(([id, reason]) => [id, { layer, reason }]),
  );
  return Object.fromEntries(entries);
}

export function keyOf(rule: string, subject: string): string {
  return `${rule}:${subject}`;
}

/**
 * Binds findings to a table of rules, so that no finding can carry an id that the manual lacks.
 * `subject` goes into the key, and must hold no secret. Pass it where the path does not identify the fault, because
 * it lies in a list entry that may move or in how several values go together.
 */
export function findingFactory<Id extends string>(
  rules: Record<Id, Rule>,
): (rule: Id, path: string, message: string, subject?: string) => Finding {
  return (rule, path, message, subject = path) => ({
    layer: rules[rule].layer,
    rule,
    path,
    message,
    key: keyOf(rule, subject),
  });
}

/** The first error, for a message that has room for one. */
export function explain({ errors: [first] }: Findings): string {
  return `${first?.rule} at ${first?.path}: ${first?.message}`;
}

const MOST_PER_RULE = 50;

export function joinFindings(...parts: Partial<Findings>[]): Findings {
  const joined: Findings = { errors: [], warnings: [] };
  for (const { errors = [], warnings = [] } of parts) {
    for (const error of errors) joined.errors.push(error);
    for (const warning of warnings) joined.warnings.push(warning);
  }
  return joined;
}

/** Turns the errors that `excused` picks into warnings, each saying why. */
export function demote({ errors, warnings }: Findings, excused: (error: Finding) => boolean, why: string): Findings {
  const sorted: Findings = { errors: [], warnings: [...warnings] };
  for (const error of errors) {
    if (excused(error)) sorted.warnings.push({ ...error, message: `${error.message} ${why}` });
    else sorted.errors.push(error);
  }
  return sorted;
}

/** Tests whether a finding has the same key as any of `findings`. */
export function memberOf(findings: Finding[]): (finding: Finding) => boolean {
  const keys = new Set(findings.map(({ key }) => key));
  return ({ key }) => key !== undefined && keys.has(key);
}

/** Keeps the first findings of each rule; the last that is kept says how many were left out. */
export function bounded(findings: Finding[]): Finding[] {
  if (findings.length <= MOST_PER_RULE) return findings;
  const totals = new Map<string, number>();
  const placed = findings.map((finding) => {
    const place = (totals.get(finding.rule) ?? 0) + 1;
    totals.set(finding.rule, place);
    return { finding, place };
  });
  return placed
    .filter(({ place }) => place <= MOST_PER_RULE)
    .map(({ finding, place }) => {
      const more = place === MOST_PER_RULE ? (totals.get(finding.rule) ?? 0) - place : 0;
      return more > 0
        ? { ...finding, message: `${finding.message} (${more} more of this rule are not shown.)` }
        : finding;
    });
}
