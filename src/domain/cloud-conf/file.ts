import type { Findings } from '../findings/finding.ts';
import { quote } from '../findings/wording.ts';
import { type Tree, tryParse } from '../formats/syntax.ts';
import { readYaml } from '../formats/yaml.ts';
import { fenceError, positionAt, TextError } from '../text/error.ts';
import type { CloudFindings, CloudRule, LazyMessage } from './rules.ts';
import { redactText } from './secrets.ts';

/** A file that a stage reads. Findings about the file give a line number, and never quote a secret. */
export class CloudFile {
  readonly text: string;
  /** Set where stage 1 has parsed and rewritten the file. Its offsets are those of the user's text. */
  readonly tree: Tree | undefined;
  readonly #report: CloudFindings;
  readonly #path: string;
  /** False where the document has no such file. The text is then empty, and its faults are only warnings. */
  readonly given: boolean;
  /** The text that line numbers refer to. */
  #written: string;
  #redacted: string | undefined;

  constructor(report: CloudFindings, path: string, text: string | undefined, tree?: Tree) {
    this.#report = report;
    this.#path = path;
    this.given = text !== undefined;
    this.text = text ?? '';
    this.#written = this.text;
    this.tree = tree;
  }

  /** Returns the file as stage 1 has rewritten it. Findings still point at the user's lines. */
  rewritten(text: string, tree?: Tree): CloudFile {
    const file = new CloudFile(this.#report, this.#path, text, tree);
    if (tree) file.#written = this.#written;
    return file;
  }

  refuse(rule: CloudRule, at: number | undefined, message: LazyMessage, detail?: string): void {
    this.#add(this.given ? 'errors' : 'warnings', rule, at, message, detail);
  }

  warn(rule: CloudRule, at: number | undefined, message: LazyMessage): void {
    this.#add('warnings', rule, at, message);
  }

  warnUnknown(at: number, name: string): void {
    const outcome =
      'so the cloud controller manager never sees it. Check its spelling, unless it is for another reader.';
    this.warn('cloud-dropped', at, () => `stage 2 does not know ${this.quote(name)}, ${outcome}`);
  }

  warnForced(at: number | undefined, name: string, value: string): void {
    this.warn('cloud-dropped', at, `stage 2 forces "${name}" to "${value}". Remove it.`);
  }

  warnRepeated(at: number, name: string): void {
    this.warn('cloud-dropped', at, () => `${this.quote(name)} is set more than once, and only one counts. Keep one.`);
  }

  /** Warns where the file and Infrastructure both state a setting, and differ in more than case. */
  compare(at: number | undefined, name: string, written: unknown, stated: unknown): void {
    if (!written || !stated || typeof written === 'object' || typeof stated === 'object') return;
    if (String(written).toLowerCase() === String(stated).toLowerCase()) return;
    const values = `${this.quote(String(written))}, but Infrastructure has ${quote(String(stated))}`;
    this.warn('cloud-contradiction', at, `"${name}" is ${values}. Correct one of the two.`);
  }

  readYaml(): Tree {
    const { tree, ignoredAt } = readYaml(this.text);
    if (ignoredAt !== undefined) {
      const message = 'the first YAML document or JSON object ends here, and the rest is dropped. Join or remove it.';
      this.warn('cloud-dropped', ignoredAt, message);
    }
    return tree;
  }

  /** Runs a parser. If it fails, this reports that the program `reader` cannot read the file, and returns undefined. */
  attempt<T>(rule: CloudRule, reader: string, read: () => T): T | undefined {
    const result = tryParse(read);
    if (!(result instanceof TextError)) return result;
    const error = fenceError(this.text) ?? result;
    const where = error.position ? `Line ${error.position.line}: ` : '';
    const reason = error.reason.endsWith('?') ? error.reason : `${error.reason}.`;
    const text = `${reader} cannot read the file: ${reason}`;
    this.refuse(rule, undefined, where ? where + text : text, result.reason);
    return undefined;
  }

  /** Quotes a piece of the file, or hides it if it lies in a secret. A typo can turn part of a password into a key. */
  quote(piece: string): string {
    this.#redacted ??= redactText(this.#written);
    return this.#redacted === this.#written || this.#redacted.includes(piece) ? quote(piece) : '(hidden)';
  }

  #add(severity: keyof Findings, rule: CloudRule, at: number | undefined, message: LazyMessage, detail?: string): void {
    const located = (): string => {
      const text = typeof message === 'string' ? message : message();
      if (at === undefined) return text.charAt(0).toUpperCase() + text.slice(1);
      return `Line ${positionAt(this.#written, at).line}: ${text}`;
    };
    this.#report.add(severity, rule, this.#path, located, detail);
  }
}
