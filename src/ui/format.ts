import type { MaintenanceWindow } from '../domain/cluster/envelope.ts';
import type { Selector } from '../domain/cluster/selector.ts';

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

export function countAddresses(count: bigint | string): string {
  return `${formatAddresses(count)} ${BigInt(count) === 1n ? 'address' : 'addresses'}`;
}

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
  ['s', 1],
] as const;

/** An exact duration, in the largest unit that divides it. */
export function formatSeconds(seconds: number): string {
  const [unit, size] = UNITS.find(([, length]) => seconds >= length && seconds % length === 0) ?? ['s', 1];
  return `${seconds / size} ${unit}`;
}

/** A duration, rounded down. From an hour on it has two units, so that 47 hours is not "1 d". */
export function formatDuration(seconds: number): string {
  const first = UNITS.findIndex(([, length]) => seconds >= length);
  const [[unit, size] = ['s', 1], [smaller, step] = ['s', 1]] = UNITS.slice(first);
  const rest = size >= 3600 ? Math.floor((seconds % size) / step) : 0;
  return `${Math.floor(seconds / size)} ${unit}${rest > 0 ? ` ${rest} ${smaller}` : ''}`;
}

export function formatAge(time: string): string {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  if (Math.abs(seconds) < 5) return 'just now';
  return seconds > 0 ? `${formatDuration(seconds)} ago` : `in ${formatDuration(-seconds)}`;
}

/** `Fri 25 Dec 2026, 21:04 UTC` */
export function formatDate(time: string): string {
  return new Date(time).toUTCString().replace(/^(\w+), 0?(.*) (\d\d:\d\d):.*/, '$1 $2, $3 UTC');
}

/** Replaces the ISO times in a message of the hub by readable dates. */
export function withDates(message: string): string {
  return message.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => (Date.parse(time) ? formatDate(time) : time));
}

export function asSentence(message: string): string {
  return message.endsWith('.') ? message : `${message}.`;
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

export function formatWindow({ days, start, end, timeZone }: MaintenanceWindow): string {
  return `${days?.join(', ') ?? 'Daily'} ${start}–${end} ${timeZone}`;
}

export function percent(fraction: number): string {
  return `${Number((fraction * 100).toFixed(4))}%`;
}
