import { readFileSync } from 'node:fs';

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}

export const median = (values) => percentile(values, 0.5);

/** A field of /proc/PID/status, such as VmRSS or its peak VmHWM. */
export function memoryMb(pid, field) {
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}

export async function millisecondsOf(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

export const range = (from, to) => Array.from({ length: to - from }, (_, i) => from + i);

/** Every item once, in an order that no cache can follow. */
export function scattered(items) {
  const PRIME = 7919;
  return items.map((_, i) => items[(i * PRIME) % items.length]);
}

export const clusterName = (i) => `cluster-${String(i).padStart(6, '0')}`;
