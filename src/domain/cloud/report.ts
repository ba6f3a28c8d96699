import type { Finding, Findings } from '../finding.ts';
import { type CloudRule, cloudFinding } from './rules.ts';

/** A function where making the text takes a pass over the file. */
export type Message = string | (() => string);

const MAX_FINDINGS_PER_RULE = 25;

/** Collects findings, each once, and only the first few of a rule: a file can hold a fault on every line. */
export class Report implements Findings {
  readonly errors: Finding[] = [];
  readonly warnings: Finding[] = [];
  readonly #counts = new Map<string, number>();

  add(severity: keyof Findings, rule: CloudRule, path: string, message: Message): void {
    const count = this.#counts.get(severity + rule) ?? 0;
    if (count >= MAX_FINDINGS_PER_RULE) return;
    this.#counts.set(severity + rule, count + 1);
    const text = typeof message === 'string' ? message : message();
    if (this[severity].some((known) => known.path === path && known.message === text)) return;
    this[severity].push(cloudFinding(rule, path, text));
  }

  refuse(rule: CloudRule, path: string, message: Message): void {
    this.add('errors', rule, path, message);
  }

  warn(rule: CloudRule, path: string, message: Message): void {
    this.add('warnings', rule, path, message);
  }
}
