// What Kubernetes adds to CEL: its view of JSON values, its equality, and its functions.
import { type Environment, Optional } from '@marcbachmann/cel-js';
import { type Cidr, contains, formatCidr } from '../addresses/cidr.ts';
import { celCidr, celIp, NAMED_FORMATS } from '../formats/go-formats.ts';
import { celUrl, hostnameOf, isRequestUri, portOf } from '../formats/go-url.ts';
import { isObject } from '../json/value.ts';
import type { CelBudget } from './budget.ts';
import { findMatches, matchesPattern } from './regex.ts';

/** JSON as CEL reads it: a whole number is an int, and an object is a map, so that any key is only a key. */
export function celValue(json: unknown): unknown {
  if (Array.isArray(json)) return json.map(celValue);
  if (!isObject(json)) return Number.isInteger(json) ? BigInt(json as number) : json;
  return new Map(Object.entries(json).flatMap(([key, item]) => (item === undefined ? [] : [[key, celValue(item)]])));
}

const unorderedLists = new WeakSet<unknown[]>();

/** Marks a list that Kubernetes compares without regard to order: a set, or a map by keys. */
export function unordered(list: unknown[]): unknown[] {
  unorderedLists.add(list);
  return list;
}

/** Stands for a value that is not of its schema's type. Reading it is an error. */
export class Mistyped {}

/** A value of one of Kubernetes' own types, such as an address. Equal values have the same `text`. */
class Opaque {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

function asMap(value: unknown): Map<unknown, unknown> | undefined {
  if (value instanceof Map) return value;
  return isObject(value) && value.constructor === Object ? new Map(Object.entries(value)) : undefined;
}

/** CEL's `==`, as Kubernetes has it. */
export function equal(a: unknown, b: unknown, budget: CelBudget): boolean {
  budget.spend(typeof a === 'string' ? 1 + a.length / 100 : 1);
  if (a instanceof Mistyped || b instanceof Mistyped) throw new Error('a value is of the wrong type');
  if (typeof a === 'bigint' && typeof b === 'number') return Number(a) === b;
  if (typeof a === 'number' && typeof b === 'bigint') return a === Number(b);
  if (!a || !b || (typeof a !== 'object' && typeof b !== 'object')) return a === b;
  if (Array.isArray(a)) {
    if (!Array.isArray(b) || a.length !== b.length) return false;
    const inOrder = a.every((item, i) => equal(item, b[i], budget));
    return inOrder || (unorderedLists.has(a) && b.every((item) => includes(a, item, budget)));
  }
  if (a instanceof Opaque) return b instanceof Opaque && a.text === b.text;
  if (a instanceof Optional && b instanceof Optional) return equal(a.orValue(undefined), b.orValue(undefined), budget);
  if (a instanceof Uint8Array) return b instanceof Uint8Array && equal([...a], [...b], budget);
  const [left, right] = [asMap(a), asMap(b)];
  if (!left || !right) return a.valueOf() === b.valueOf();
  budget.spend(left.size + right.size);
  return left.size === right.size && [...left].every(([key, item]) => equal(item, right.get(key), budget));
}

export function includes(list: unknown[], wanted: unknown, budget: CelBudget): boolean {
  return list.some((item) => equal(wanted, item, budget));
}

/** cel-js does not bound the cost of these functions, or let us replace them. So calls are renamed to ours, by a prefix. */
export const REPLACED = ['matches', 'join'];
export const REPLACEMENT_PREFIX = 'bounded_';

class Addresses extends Opaque {
  readonly range: Cidr;

  constructor(range: Cidr | undefined) {
    if (!range) throw new Error('a text is not an address or range');
    super(formatCidr(range.family, range.address, range.prefixLength));
    this.range = range;
  }
}
class Ip extends Addresses {}
class Range extends Addresses {}
class Url extends Opaque {}
class Format extends Opaque {}
class Formats {}
class Sets {}

const addressOf = ({ text }: Addresses): string => text.slice(0, text.indexOf('/'));
const hostOf = ({ text }: Url): string => celUrl(text)?.host ?? '';
const limitOf = (most: bigint): number => (most < 0n ? Infinity : Number(most));

type Functions = Record<string, (...operands: never[]) => unknown>;

const ADDRESS_FUNCTIONS: Functions = {
  'isIP(string): bool': (text: string) => celIp(text) !== undefined,
  'ip(string): IP': (text: string) => new Ip(celIp(text)),
  'string(IP): string': addressOf,
  'IP.family(): int': ({ range }: Ip) => BigInt(range.family),
  'IP.isUnspecified(): bool': ({ range }: Ip) => range.address === 0n,
  'IP.isLoopback(): bool': ({ range }: Ip) => (range.family === 4 ? range.first >> 24n === 127n : range.first === 1n),
  'isCIDR(string): bool': (text: string) => celCidr(text) !== undefined,
  'cidr(string): CIDR': (text: string) => new Range(celCidr(text)),
  'string(CIDR): string': ({ text }: Range) => text,
  'CIDR.ip(): IP': (range: Range) => new Ip(celIp(addressOf(range))),
  'CIDR.prefixLength(): int': ({ range }: Range) => BigInt(range.prefixLength),
  'CIDR.masked(): CIDR': ({ range }: Range) => new Range({ ...range, address: range.first }),
  'CIDR.containsIP(IP): bool': ({ range }: Range, ip: Ip) => contains(range, ip.range),
  'CIDR.containsIP(string): bool': ({ range }: Range, text: string) => contains(range, new Ip(celIp(text)).range),
  'CIDR.containsCIDR(CIDR): bool': ({ range }: Range, inner: Range) => contains(range, inner.range),
  'CIDR.containsCIDR(string): bool': ({ range }: Range, text: string) =>
    contains(range, new Range(celCidr(text)).range),
};

const URL_FUNCTIONS: Functions = {
  'isURL(string): bool': isRequestUri,
  'url(string): URL': (text: string) => {
    if (!celUrl(text)) throw new Error('a text is not a URL');
    return new Url(text);
  },
  'URL.getScheme(): string': ({ text }: Url) => celUrl(text)?.scheme,
  'URL.getHost(): string': hostOf,
  'URL.getHostname(): string': (url: Url) => hostnameOf(hostOf(url)),
  'URL.getPort(): string': (url: Url) => portOf(hostOf(url)),
  'URL.getEscapedPath(): string': ({ text }: Url) => celUrl(text)?.path.replace(/[^!-~]+|["<>\\^`{|}]/g, encodeURI),
};

const FORMAT_FUNCTIONS: Functions = {
  ...Object.fromEntries(
    Object.keys(NAMED_FORMATS).map((name) => [`Formats.${name}(): Format`, () => new Format(name)]),
  ),
  'Format.validate(string): optional<list<string>>': ({ text: name }: Format, text: string) =>
    Optional.of(NAMED_FORMATS[name]?.(text) ? undefined : [`must have the format ${name}`]),
};

function meteredFunctions(budget: () => CelBudget): Functions {
  const join = (texts: string[], separator = ''): string => {
    budget().spend(texts.reduce((sum, { length }) => sum + length + separator.length, 0) / 10);
    return texts.join(separator);
  };
  const replace = (text: string, from: string, to: string, most = -1n): string => {
    const parts = from === '' ? ['', ...text, ''] : text.split(from);
    const rest = parts.splice(limitOf(most));
    budget().spend(parts.length);
    return join(rest.length > 0 ? [...parts, rest.join(from)] : parts, to);
  };
  const test = (text: string, pattern: string): boolean => matchesPattern(pattern, text, budget());
  const findAll = (text: string, pattern: string, most = -1n): string[] =>
    findMatches(pattern, text, limitOf(most), budget());
  const hasAll = (list: unknown[], wanted: unknown[]): boolean =>
    wanted.every((item) => includes(list, item, budget()));
  return {
    [`${REPLACEMENT_PREFIX}matches(string, string): bool`]: test,
    [`string.${REPLACEMENT_PREFIX}matches(string): bool`]: test,
    [`list<string>.${REPLACEMENT_PREFIX}join(): string`]: join,
    [`list<string>.${REPLACEMENT_PREFIX}join(string): string`]: join,
    'string.find(string): string': (text: string, pattern: string) => findAll(text, pattern, 1n)[0] ?? '',
    'string.findAll(string): list<string>': findAll,
    'string.findAll(string, int): list<string>': findAll,
    'string.replace(string, string): string': replace,
    'string.replace(string, string, int): string': replace,
    'Sets.contains(list, list): bool': (_: Sets, a: unknown[], b: unknown[]) => hasAll(a, b),
    'Sets.equivalent(list, list): bool': (_: Sets, a: unknown[], b: unknown[]) => hasAll(a, b) && hasAll(b, a),
    'Sets.intersects(list, list): bool': (_: Sets, a: unknown[], b: unknown[]) => b.some((item) => hasAll(a, [item])),
  };
}

/** `budget` returns the budget of the evaluation that is running. */
export function addKubernetesLibrary(environment: Environment, budget: () => CelBudget): void {
  const types = { IP: Ip, CIDR: Range, URL: Url, Format, Formats, Sets };
  for (const [name, type] of Object.entries(types)) environment.registerType(name, type);
  for (const name of ['IP', 'CIDR', 'URL']) {
    environment.registerOperator(`${name} == ${name}`, (a: Opaque, b: Opaque) => a.text === b.text);
  }
  environment.registerConstant('format', 'Formats', new Formats()).registerConstant('sets', 'Sets', new Sets());
  const functions = { ...ADDRESS_FUNCTIONS, ...URL_FUNCTIONS, ...FORMAT_FUNCTIONS, ...meteredFunctions(budget) };
  for (const [signature, handler] of Object.entries(functions)) {
    environment.registerFunction(signature, handler as (...operands: unknown[]) => unknown);
  }
}
