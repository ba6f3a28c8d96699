// The address ranges of a network spec. Each knows its place in the document, so that a finding can point at it.
import {
  ADDRESS_BITS,
  type Cidr,
  contains,
  type Family,
  MAPPED_PREFIX_LENGTH,
  parseCidr,
} from '../../addresses/cidr.ts';
import { quote } from '../../findings/wording.ts';
import { integerAt, sameJson, textAt } from '../../json/value.ts';

export const IP_FAMILIES = [4, 6] as const;

export interface Range {
  /** What a message calls the range, such as `pod range`. */
  label: string;
  path: string;
  text: string;
  /** Undefined where the text does not parse. */
  cidr: Cidr | undefined;
}

export interface PodRange extends Range {
  /** 0 where `hostPrefix` is not set. */
  hostPrefix: number;
  hostPrefixPath: string;
}

/** A range whose text is a valid CIDR. */
export type Parsed<R extends Range = Range> = R & { cidr: Cidr };

export function range(label: string, path: string, value: unknown): Range {
  const text = textAt(value) ?? '';
  return { label, path, text, cidr: parseCidr(text) };
}

export function podRange(label: string, path: string, entry: unknown): PodRange {
  const text = textAt(entry, 'cidr') ?? '';
  const hostPrefix = integerAt(entry, 'hostPrefix') ?? 0;
  return { label, path: `${path}.cidr`, text, cidr: parseCidr(text), hostPrefix, hostPrefixPath: `${path}.hostPrefix` };
}

/** Keeps the ranges that are valid CIDRs, and only those of `family` if it is given. */
export function parsed<R extends Range>(ranges: readonly R[] | undefined, family?: Family): Parsed<R>[] {
  return (ranges ?? []).filter((one): one is Parsed<R> => !!one.cidr && (!family || one.cidr.family === family));
}

export function familiesOf(ranges: readonly Range[] | undefined): Family[] {
  return IP_FAMILIES.filter((family) => ranges?.some((one) => one.cidr?.family === family));
}

/** The operator measures `hostPrefix` against the range as written, which for an IPv4-mapped one has 128 bits. */
export function writtenLengths({ family, prefixLength, mapped }: Cidr): { prefixLength: number; bits: number } {
  const offset = mapped ? MAPPED_PREFIX_LENGTH : 0;
  return { prefixLength: prefixLength + offset, bits: ADDRESS_BITS[family] + offset };
}

export function sameRanges(a: readonly Range[], b: readonly Range[]): boolean {
  return sameJson(a.map(rangeKey), b.map(rangeKey));
}

/** Ignores the order, since the operator may have sorted the list that it recorded. */
export function sameRangesInAnyOrder(a: readonly Range[], b: readonly Range[]): boolean {
  return sameJson(a.map(rangeKey).sort(), b.map(rangeKey).sort());
}

export function rangeKey(range: Range | PodRange): string {
  return 'hostPrefix' in range ? `${range.text} ${range.hostPrefix}` : range.text;
}

function byAddressThenSize({ cidr: a }: Parsed, { cidr: b }: Parsed): number {
  return a.family - b.family || Number(a.first - b.first) || a.prefixLength - b.prefixLength;
}

// Two CIDRs are disjoint or nested, so one pass in address order finds every range that lies in another.

/** Pairs each range that lies in another with the widest such range, as `[earlier in the list, later]`. */
export function overlapsWithin(ranges: readonly Parsed[]): [Parsed, Parsed][] {
  const pairs: [Parsed, Parsed][] = [];
  let outer: { range: Parsed; index: number } | undefined;
  const entries = ranges.map((range, index) => ({ range, index }));
  for (const entry of entries.sort((a, b) => byAddressThenSize(a.range, b.range))) {
    if (!outer || !contains(outer.range.cidr, entry.range.cidr)) outer = entry;
    else pairs.push(outer.index < entry.index ? [outer.range, entry.range] : [entry.range, outer.range]);
  }
  return pairs;
}

/** Pairs each range that lies in a range of the other list with the widest such range, as `[left, right]`. */
export function overlapsBetween(left: readonly Parsed[], right: readonly Parsed[]): [Parsed, Parsed][] {
  if (left.length === 0 || right.length === 0) return [];
  const pairs: [Parsed, Parsed][] = [];
  const onLeft = new Set(left);
  const widest: { left?: Parsed; right?: Parsed } = {};
  for (const range of [...left, ...right].sort(byAddressThenSize)) {
    const side = onLeft.has(range) ? 'left' : 'right';
    const other = widest[side === 'left' ? 'right' : 'left'];
    if (other && contains(other.cidr, range.cidr)) pairs.push(side === 'left' ? [range, other] : [other, range]);
    const own = widest[side];
    if (!own || !contains(own.cidr, range.cidr)) widest[side] = range;
  }
  return pairs;
}

/** Describes a range for a message: `pod range "10.128.0.0/14"`. */
export function describeRange({ label, text }: Range): string {
  return `${label} ${quote(text)}`;
}

/** Describes a list of ranges for a message, showing the first few. */
export function describeRanges(ranges: readonly Range[]): string {
  const shown = ranges.slice(0, 4).map(({ text }) => quote(text));
  return `[${[...shown, ...(ranges.length > shown.length ? ['…'] : [])].join(', ')}]`;
}

/** Identifies ranges in a hazard's key. A pod range goes by its address alone, so widening it makes no new hazard. */
export function hazardSubject(...ranges: Parsed[]): string {
  return ranges.map(({ label, text }) => `${label} ${label === 'pod range' ? text.split('/')[0] : text}`).join(', ');
}
