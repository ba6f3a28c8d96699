import { distance } from 'fastest-levenshtein';
import type { Target } from '../../document.ts';
import { isObject } from '../../json.ts';
import { CHANGES, type Feature, GATES, releaseHasGate } from '../releases.ts';

const LONGEST_QUOTE = 80;

export function clip(text: string): string {
  return text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE).toWellFormed()}…` : text;
}

export function kindOf(value: unknown): string {
  if (value === null || value === undefined) return 'empty';
  if (Array.isArray(value)) return 'a list';
  if (isObject(value)) return 'an object';
  return typeof value === 'string' ? 'text' : `a ${typeof value}`;
}

/** A value as a message shows it: short, on one line, and without a URL's credentials. */
export function quote(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(clip(value.replace(/\/\/[^/]*@/, '//…@')));
  return typeof value === 'object' ? kindOf(value) : String(value);
}

/** Enough of a key to find it by, where a slip may have turned a file's text into a key. */
export function discreetKey(key: string): string {
  return key.replace(/[^\w.-].*/s, '…');
}

export function entries(count: number): string {
  return count === 1 ? '1 entry' : `${count} entries`;
}

export function nearest(name: string, known: readonly string[]): string | undefined {
  const typed = clip(name).toLowerCase();
  const distances = known.map((candidate) => distance(typed, candidate.toLowerCase()));
  return known[distances.indexOf(Math.min(...distances))];
}

/** `release 4.19 or later`, or `the feature gate DualReplica (a preview from 4.20, on by default from 4.22)`. */
export function describeFeature(feature: Feature): string {
  const gate = GATES.get(feature);
  if (!gate) return `release ${CHANGES.get(feature)} or later`;
  const promoted = gate.default ? `, on by default from ${gate.default}` : '';
  const withdrawn = gate.withdrawn ? `, gone from ${gate.withdrawn}` : '';
  return `the feature gate ${feature} (a preview from ${gate.preview}${promoted}${withdrawn})`;
}

export function describeLack(subject: string, feature: Feature, target: Target): string {
  const gate = GATES.get(feature);
  const wayOut =
    gate && releaseHasGate(target.release, gate)
      ? 'turn the gate on through featureSet TechPreviewNoUpgrade, or CustomNoUpgrade with featureGates'
      : 'set a release that has it';
  const cluster = `${target.release} with ${target.featureSet}`;
  return `${subject} needs ${describeFeature(feature)}, and this cluster is on ${cluster}. Remove it, or ${wayOut}.`;
}
