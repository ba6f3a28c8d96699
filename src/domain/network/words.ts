import { quote } from '../wording.ts';
import type { Range } from './spec.ts';

/** `pod range "10.128.0.0/14"` */
export function named({ label, text }: Range): string {
  return `${label} ${quote(text)}`;
}

export function listed(ranges: readonly Range[]): string {
  const shown = ranges.slice(0, 4).map(({ text }) => quote(text));
  return `[${[...shown, ...(ranges.length > shown.length ? ['…'] : [])].join(', ')}]`;
}
