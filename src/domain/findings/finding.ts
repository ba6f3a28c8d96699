import { LAYERS, type Layer } from '../model/constants.ts';
import type { Finding } from '../model/verdict.ts';

export type { Finding, Layer };
export { LAYERS };

export interface Findings {
  errors: Finding[];
  warnings: Finding[];
}

/** docs/rules.md gives each rule's reason and way out, and a test holds it to the rule tables. */
export interface Rule {
  layer: Layer;
}

export function ruleTable<const Id extends string>(idsByLayer: Partial<Record<Layer, Id[]>>): Record<Id, Rule> {
  const entries = LAYERS.flatMap((layer) => (idsByLayer[layer] ?? []).map((id) => [id, { layer }]));
  return Object.fromEntries(entries);
}

export function keyOf(rule: string, subject: string): string {
  return `${rule}:${subject}`;
}

/**
 * Binds findings to a table of rules, so that no finding can carry an id that the manual lacks.
 * `subject` goes into the key, and must hold no secret. Give one where the path does not identify the fault, because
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
