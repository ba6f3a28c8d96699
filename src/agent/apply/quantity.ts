// The API server prints a quantity in a form of its own: 0.5 becomes "500m", and "1024Mi" becomes "1Gi".
import type { FieldPath } from './fields.ts';

/** Kubernetes' maps of resource names to quantities. Anywhere else, such texts may differ in meaning. */
const RESOURCE_LISTS = ['f:requests', 'f:limits', 'f:hard'];
const QUANTITY = /^(\d*\.?\d+(?:e[+-]?\d+)?)(?:([numkMGTPE])|([KMGTPE])i)?$/;

function amountOf(value: unknown): string | undefined {
  const [, number, decimal = ' ', binary = ' '] = QUANTITY.exec(String(value)) ?? [];
  const scale = 1000 ** ('num kMGTPE'.indexOf(decimal) - 3) * 1024 ** ' KMGTPE'.indexOf(binary);
  return number && (Number(number) * scale).toPrecision(14);
}

export function isSameQuantity(path: FieldPath, a: unknown, b: unknown): boolean {
  return RESOURCE_LISTS.includes(path.at(-2) ?? '') && amountOf(a) !== undefined && amountOf(a) === amountOf(b);
}
