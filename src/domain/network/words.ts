import type { Range } from './spec.ts';

const QUOTED_LENGTH = 80;

export function quote(text: string): string {
  return JSON.stringify(text.length > QUOTED_LENGTH ? `${text.slice(0, QUOTED_LENGTH).toWellFormed()}…` : text);
}

/** `pod range "10.128.0.0/14"` */
export function named({ label, text }: Range): string {
  return `${label} ${quote(text)}`;
}

export function listed(ranges: readonly Range[]): string {
  const shown = ranges.slice(0, 4).map(({ text }) => quote(text));
  return `[${[...shown, ...(ranges.length > shown.length ? ['…'] : [])].join(', ')}]`;
}
