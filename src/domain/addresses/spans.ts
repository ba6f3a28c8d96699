// Runs of addresses that need not be a CIDR, such as MetalLB's `FIRST-LAST` or a subnet less its exclusions.

import { ADDRESS_BITS, formatAddress, formatCidr, overlaps, parseAddress, parseCidr, type Span } from './cidr.ts';

/** Reads an address, a CIDR or `FIRST-LAST`. */
export function parseSpan(text: string): Span | undefined {
  if (!text.includes('-')) return text.includes('/') ? parseCidr(text) : parseAddress(text);
  const [from, to, ...rest] = text.split('-', 3).map((end) => parseAddress(end.trim()));
  if (!from || !to || rest.length > 0 || from.family !== to.family || from.first > to.first) return undefined;
  return { family: from.family, first: from.first, last: to.first };
}

export const parseSpans = (texts: readonly string[]): Span[] => texts.flatMap((text) => parseSpan(text) ?? []);

export const inAddressOrder = (a: Span, b: Span): number =>
  a.family - b.family || Number(a.first - b.first) || Number(b.last - a.last);

/** Returns what is left of `spans` without `holes`, in address order. Spans that overlap become one. */
export function without(spans: readonly Span[], holes: readonly Span[]): Span[] {
  const edges = [spans, holes].flatMap((list, isHole) =>
    list.flatMap(({ family, first, last }) => [
      { family, at: first, isHole, step: 1 },
      { family, at: last + 1n, isHole, step: -1 },
    ]),
  );
  edges.sort((a, b) => a.family - b.family || Number(a.at - b.at) || a.step - b.step);
  const left: Span[] = [];
  let [inSpans, inHoles] = [0, 0];
  let first: bigint | undefined;
  for (const { family, at, isHole, step } of edges) {
    if (isHole) inHoles += step;
    else inSpans += step;
    const isKept = inSpans > 0 && inHoles === 0;
    if (!isKept && first !== undefined && first < at) left.push({ family, first, last: at - 1n });
    first = isKept ? (first ?? at) : undefined;
  }
  return left;
}

/** Returns the lowest addresses that two lists have in common. Both lists must be in address order. */
export function firstOverlap(ones: readonly Span[], others: readonly Span[]): Span | undefined {
  for (let [i, k] = [0, 0]; ; ) {
    const [a, b] = [ones[i], others[k]];
    if (!a || !b) return undefined;
    if (overlaps(a, b)) return without([a], without([a], [b]))[0];
    if (a.family === b.family ? a.last < b.first : a.family < b.family) i++;
    else k++;
  }
}

/** Returns the fewest CIDRs that make up the span, in address order. */
export function blocksOf({ family, first, last }: Span): { first: bigint; prefixLength: number }[] {
  const blocks = [];
  for (let next = first; next <= last; ) {
    const widest = (last - next + 1n).toString(2).length - 1;
    const bits = next === 0n ? widest : Math.min(widest, (next & -next).toString(2).length - 1);
    blocks.push({ first: next, prefixLength: ADDRESS_BITS[family] - bits });
    next += 1n << BigInt(bits);
  }
  return blocks;
}

export function cidrsOf(span: Span): string[] {
  return blocksOf(span).map(({ first, prefixLength }) => formatCidr(span.family, first, prefixLength));
}

export function formatSpan({ family, first, last }: Span): string {
  return [...new Set([first, last])].map((address) => formatAddress(family, address)).join('-');
}
