// Turns parsed YAML into JSON values.
//
// What an unquoted scalar means depends on where it stands. In fleetconf's own text fields it keeps its spelling. In a
// manifest it is read as `oc apply` reads it, by YAML 1.1, where `mode: 0644` is 420 and `enabled: yes` is true.

import { type Alias, isAlias, isMap, isScalar, isSeq, type ParsedNode, type Scalar, visit, type YAMLMap } from 'yaml';
import { MAX_BODY_BYTES, MAX_NESTING, type Path } from '../json/value.ts';
import {
  duplicateKey,
  NOT_FINITE,
  type Position,
  positionAt,
  TextError,
  TOO_DEEP,
  unstorable,
  type YamlBudget,
} from './error.ts';

/** The keys under which a request or a profile holds a cluster document. */
const WRAPPERS = ['cluster', 'previous', 'config'];
const TEXT_FIELDS = ['release', 'name'];
const TEXT_MAPS = ['labels', 'vars'];

/** Whether an unquoted value here means its own spelling: the release 4.20 is not the number 4.2. */
export function isVerbatim(path: Path): boolean {
  const item = path[0] === 'items' ? 2 : 0;
  const start = WRAPPERS.includes(String(path[item])) ? item + 1 : item;
  const depth = path.length - start;
  const field = String(path[start]);
  return (depth === 1 && TEXT_FIELDS.includes(field)) || (depth === 2 && TEXT_MAPS.includes(field));
}

const TRUE = /^(?:[yY]|yes|Yes|YES|on|On|ON)$/;
const FALSE = /^(?:[nN]|no|No|NO|off|Off|OFF)$/;
const INTEGER = /^([-+]?)(0b[01]+|0x[\da-fA-F]+|\d+)$/;

/** Whether the path leads into the `objects` of a cluster or a profile, alone or in a request. */
function isInObjects(path: Path): boolean {
  const item = path[0] === 'items' || path[0] === 'documents' ? 2 : 0;
  const start = WRAPPERS.includes(String(path[item])) ? item + 1 : item;
  return path[start] === 'objects' && path.length > start + 2;
}

/** The value of an unquoted scalar. Returns undefined where YAML 1.1 and 1.2 agree. */
function manifestScalar(source: string): boolean | number | undefined {
  if (TRUE.test(source)) return true;
  if (FALSE.test(source)) return false;
  const [, sign, digits] = (!source.startsWith('_') && INTEGER.exec(source.replaceAll('_', ''))) || [];
  if (digits === undefined) return undefined;
  const size = /^0[0-7]+$/.test(digits) ? Number.parseInt(digits, 8) : Number(digits);
  return sign === '-' ? -size : size;
}

const LABEL_VALUE =
  /(?:metadata\/labels|matchLabels|clusterLabels|extraLabels\/\w+|binding(?:Excluded)?Rules|placement\/\w+Selectors?|matchExpressions\/\d+\/values)$/;

/** A label is text. The generators of ZTP and ACM read `du: yes` and `version: 4.20` as they are spelt. */
function isLabelValue(path: Path): boolean {
  return LABEL_VALUE.test(path.slice(-4, -1).join('/'));
}

/** The value of a scalar with a tag of YAML 1.1 that the library leaves as text. */
function taggedScalar(tag: string | undefined, source: string): unknown {
  const type = tag?.replace('tag:yaml.org,2002:', '');
  if (type === 'int' || type === 'bool') return manifestScalar(source);
  if (type === 'float') return Number.isFinite(Number(source)) ? Number(source) : undefined;
  return type === 'binary' ? Buffer.from(source, 'base64').toString() : undefined;
}

/** The `yaml` library's own cap. */
const MAX_ANCHOR_USES = 100;
/** The most repeated keys to report. Finding the line of each takes a pass over the text. */
const MAX_REPEATS = 20;

/** A value and where it was written: at its key, if it has one. */
export interface Placed {
  value: unknown;
  offset: number;
  children?: Map<string, Placed>;
}

/**
 * What a text holds: fleetconf's own documents and requests, or only Kubernetes manifests. `applied` is for manifests
 * that were written for `oc apply`, which accepts more than fleetconf does in its own files.
 */
export type TextKind = 'documents' | 'manifests' | 'applied';

/** Turns the nodes of one text into JSON values. Aliases become copies, within one budget for all its documents. */
export class ValueReader {
  /** Where an `applied` manifest writes a key again. */
  readonly repeats: Position[] = [];
  readonly #text: string;
  readonly #path: (string | number)[] = [];
  readonly #targets = new Map<Alias, ParsedNode | undefined>();
  readonly #uses = new Map<ParsedNode, number>();
  #charactersLeft = MAX_BODY_BYTES;
  readonly #budget: YamlBudget;
  readonly #mayHaveAliases: boolean;
  readonly #content: TextKind;

  constructor(text: string, budget: YamlBudget, content: TextKind) {
    this.#content = content;
    this.#text = text;
    this.#budget = budget;
    this.#mayHaveAliases = text.includes('*');
  }

  read(root: ParsedNode): Placed {
    if (this.#mayHaveAliases) this.#findAnchors(root);
    return this.#place(root, root.range[0]);
  }

  #findAnchors(root: ParsedNode): void {
    const anchors = new Map<string, ParsedNode>();
    visit(root, {
      Alias: (_, alias) => void this.#targets.set(alias, anchors.get(alias.source)),
      Value: (_, node) => void (node.anchor && anchors.set(node.anchor, node as ParsedNode)),
    });
  }

  #place(written: ParsedNode | null, offset: number): Placed {
    if (!written) return { value: null, offset };
    const node = this.#resolve(written);
    if (++this.#budget.values > this.#budget.limit)
      this.#refuse(written, 'aliases expand to too many values; write them out');
    if (isScalar(node)) return { value: this.#scalar(node), offset };
    if (this.#path.length >= MAX_NESTING) this.#refuse(written, TOO_DEEP);
    if (isMap(node)) {
      const children = this.#entries(node);
      return { value: Object.fromEntries([...children].map(([key, { value }]) => [key, value])), offset, children };
    }
    const items = node.items.map((item, index) => this.#child(index, item, item.range[0]));
    const children = new Map(items.map((item, index) => [String(index), item]));
    return { value: items.map(({ value }) => value), offset, children };
  }

  #child(step: string | number, node: ParsedNode | null, offset: number): Placed {
    this.#path.push(step);
    const placed = this.#place(node, offset);
    this.#path.pop();
    return placed;
  }

  #entries(map: YAMLMap.Parsed, merges = 0): Map<string, Placed> {
    if (merges > MAX_NESTING) this.#refuse(map, TOO_DEEP);
    const entries = new Map<string, Placed>();
    const written = new Set<string>();
    for (const pair of map.items) {
      const keyNode = this.#resolve(pair.key);
      if (!isScalar(keyNode)) this.#refuse(pair.key, 'a key must be text; is a {{template}} left unfilled?');
      const key = this.#storable(keyNode, keyNode.source);
      if (written.has(key) && this.#content !== 'applied') this.#refuse(pair.key, duplicateKey(key));
      if (written.has(key) && key !== '<<' && this.repeats.length < MAX_REPEATS)
        this.repeats.push(positionAt(this.#text, pair.key.range[0]));
      written.add(key);
      if (key === '<<' && keyNode.type === 'PLAIN') this.#merge(entries, pair.value ?? pair.key, merges);
      else entries.set(key, this.#child(key, pair.value, pair.key.range[0]));
    }
    return entries;
  }

  /** A map's own keys win, and then the earliest source. */
  #merge(entries: Map<string, Placed>, written: ParsedNode, merges: number): void {
    const node = this.#resolve(written);
    for (const source of isSeq(node) ? node.items.map((item) => this.#resolve(item)) : [node]) {
      if (!isMap(source)) this.#refuse(written, 'a merge key (<<) takes a mapping or a list of mappings');
      for (const [key, placed] of this.#entries(source, merges + 1)) if (!entries.has(key)) entries.set(key, placed);
    }
  }

  #resolve(node: ParsedNode): Exclude<ParsedNode, Alias> {
    if (!isAlias(node)) return node;
    const target = this.#targets.get(node);
    if (!target) this.#refuse(node, 'an alias has no anchor before it; put quotes around a value that starts with "*"');
    const [start, end] = target.range;
    if (start <= node.range[0] && node.range[0] < end) this.#refuse(node, 'an alias is inside its own anchor');
    const uses = (this.#uses.get(target) ?? 0) + 1;
    this.#uses.set(target, uses);
    if (uses > MAX_ANCHOR_USES && this.#content !== 'applied')
      this.#refuse(node, `aliases repeat one anchor more than ${MAX_ANCHOR_USES} times`);
    this.#charactersLeft -= end - start;
    if (this.#charactersLeft < 0) this.#refuse(node, `aliases expand to more than ${MAX_BODY_BYTES} characters`);
    return this.#resolve(target);
  }

  #scalar(node: Scalar.Parsed): unknown {
    const { source } = node;
    if (this.#content === 'applied') {
      const text = node.value !== null && isLabelValue(this.#path) ? source : undefined;
      const read = text ?? taggedScalar(node.tag, source);
      if (read !== undefined) return typeof read === 'string' ? this.#storable(node, read) : read;
    }
    const inManifest = this.#content !== 'documents' || isInObjects(this.#path);
    const value = (inManifest && node.type === 'PLAIN' && !node.tag ? manifestScalar(source) : undefined) ?? node.value;
    if (typeof value === 'string') return this.#storable(node, value);
    if (value !== null && !inManifest && isVerbatim(this.#path)) return source;
    if (typeof value !== 'number') return value;
    if (!Number.isFinite(value)) this.#refuse(node, NOT_FINITE);
    if (!inManifest && /^[-+]?0\d+$/.test(source)) {
      this.#refuse(node, 'a number with a leading zero is octal to some readers; drop the zero, or use quotes');
    }
    return value;
  }

  #storable(node: ParsedNode, text: string): string {
    const fault = unstorable(text);
    return fault ? this.#refuse(node, fault) : text;
  }

  #refuse(node: ParsedNode, reason: string): never {
    throw new TextError(reason, positionAt(this.#text, node.range[0]));
  }
}
