import type { Selector } from '../domain/fleet/selector.ts';

const numbers = new Intl.NumberFormat('en-US');

export function formatNumber(count: number | bigint): string {
  return numbers.format(count);
}

export function plural(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** IPv6 counts are too long to read in full. */
export function formatAddresses(count: bigint | string): string {
  if (BigInt(count) < 10n ** 12n) return formatNumber(BigInt(count));
  const [digits, exponent = ''] = Number(count).toExponential(1).split('e+');
  return `${digits} × 10${exponent.replace(/\d/g, (digit) => '⁰¹²³⁴⁵⁶⁷⁸⁹'.charAt(Number(digit)))}`;
}

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
  ['s', 1],
] as const;

/** Exact: in the largest unit that divides it. */
export function formatSeconds(seconds: number): string {
  const [unit, size] = UNITS.find(([, length]) => seconds >= length && seconds % length === 0) ?? ['s', 1];
  return `${seconds / size} ${unit}`;
}

export function formatAge(time: string): string {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, size] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  if (!size || Math.abs(seconds) < 5) return 'just now';
  const span = `${Math.floor(Math.abs(seconds) / size)} ${unit}`;
  return seconds > 0 ? `${span} ago` : `in ${span}`;
}

/** `in-sync` gives `In sync`. */
export function inWords(id: string): string {
  return id.charAt(0).toUpperCase() + id.slice(1).replaceAll('-', ' ');
}

export function formatSelector(selector: Selector): string {
  const requirements = selector.map(({ key, values, negated }) => {
    if (!values) return negated ? `!${key}` : key;
    if (values.length === 1) return `${key}${negated ? '!=' : '='}${values[0]}`;
    return `${key} ${negated ? 'notin' : 'in'} (${values.join(',')})`;
  });
  return requirements.join(',');
}

export function percent(fraction: number): string {
  return `${Number((fraction * 100).toFixed(4))}%`;
}
