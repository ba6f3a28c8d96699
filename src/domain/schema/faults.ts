// The messages for what a schema refuses, and the size check that comes before any schema. The agent loads this file,
// so it must not import zod.

import type { ReleaseAndGates } from '../cluster/document.ts';
import { entries, quote, typeInWords } from '../findings/wording.ts';
import { memoised } from '../json/shared.ts';
import { type JsonObject, MAX_NESTING, type Path } from '../json/value.ts';
import { CHANGES, type Feature, type FeatureCondition, GATES, releaseHasGate } from '../releases/releases.ts';
import type { JsonType, SchemaFault, Shape } from './shape.ts';

const TYPE_NAMES: Record<JsonType, string> = {
  object: 'an object',
  array: 'a list',
  string: 'text',
  integer: 'a whole number',
  number: 'a number',
  any: 'a value',
  boolean: 'true or false',
};

function typeWayOut(type: JsonType, value: unknown): string {
  if (value === null) return 'Fill it in, or remove it.';
  if (type === 'string' && typeof value !== 'object') return 'Put it in quotes.';
  if (type === 'array') return 'Write it as a list, even with one entry.';
  if (type === 'object') return 'Write it as keys with values.';
  if (type === 'integer' && Number.isInteger(value)) return 'Choose one that fits in 64 bits.';
  return typeof value === 'string' ? 'Write one, without quotes.' : 'Replace it.';
}

export function typeFault({ type, traits }: Shape, value: unknown, confidential: boolean): SchemaFault {
  const subject = confidential || typeof value === 'object' ? 'The value' : quote(value);
  const wayOut = traits.typeHint ?? typeWayOut(type, value);
  return {
    rule: 'schema-type',
    message: `${subject} is ${typeInWords(value)}, but must be ${TYPE_NAMES[type]}. ${wayOut}`,
  };
}

export function tooManyEntries(size: number, most: number, holder = 'list'): string | undefined {
  return size > most
    ? `The ${holder} has ${entries(size)}, and the limit is ${most}. Remove ${size - most}.`
    : undefined;
}

export function tooFewEntries(size: number, least: number): string | undefined {
  return size < least ? `The list has ${entries(size)}, and needs at least ${least}. Add one.` : undefined;
}

export function tooLong(subject: string, text: string, most: number): string {
  return `${subject} has ${[...text].length} characters, and the limit is ${most}. Shorten it.`;
}

export function notOneOf(subject: string, values: readonly unknown[]): string {
  return `${subject} is not allowed here. Choose one of ${values.map(quote).join(', ')}.`;
}

export function notInForm(subject: string, form: string): string {
  return `${subject} is not in the right form. Write ${form}.`;
}

type Oversize = { path: Path; message: string } | undefined;

/** The first place where a value is nested too deeply or has a list or a map with too many entries. */
export function findOversize(value: unknown, maxEntries: number, depth = 1): Oversize {
  return typeof value === 'object' && value !== null ? oversizeIn(value, maxEntries, depth) : undefined;
}

const oversizeIn = memoised((value: object, maxEntries: number, depth: number): Oversize => {
  if (depth > MAX_NESTING) {
    return { path: [], message: `The document is nested deeper than the limit of ${MAX_NESTING} levels. Flatten it.` };
  }
  const keys = Array.isArray(value) ? undefined : Object.keys(value);
  const message = tooManyEntries((keys ?? (value as unknown[])).length, maxEntries, keys ? 'map' : 'list');
  if (message) return { path: [], message };
  for (const step of keys ?? (value as unknown[]).keys()) {
    const found = findOversize((value as JsonObject)[step], maxEntries, depth + 1);
    if (found) return { ...found, path: [step, ...found.path] };
  }
  return undefined;
});

/** `release 4.19 or later`, or `the feature gate DualReplica (a preview from 4.20, on by default from 4.22)`. */
export function describeFeature(feature: Feature): string {
  const gate = GATES.get(feature);
  if (!gate) return `release ${CHANGES.get(feature)} or later`;
  const promoted = gate.default ? `, on by default from ${gate.default}` : '';
  const withdrawn = gate.withdrawn ? `, gone from ${gate.withdrawn}` : '';
  return `the feature gate ${feature} (a preview from ${gate.preview}${promoted}${withdrawn})`;
}

export function describeLack(subject: string, feature: Feature, target: ReleaseAndGates): string {
  const gate = GATES.get(feature);
  const wayOut =
    gate && releaseHasGate(target.release, gate)
      ? 'turn the gate on through featureSet TechPreviewNoUpgrade, or CustomNoUpgrade with featureGates'
      : 'set a release that has it';
  const cluster = `${target.release} with ${target.featureSet}`;
  return `${subject} needs ${describeFeature(feature)}, and this cluster is on ${cluster}. Remove it, or ${wayOut}.`;
}

/** The targets on which a constraint holds, as in `with release 4.19 or later`. It is empty for all targets. */
export function describeCondition(condition: FeatureCondition): string {
  return [
    condition.with && `with ${describeFeature(condition.with)}`,
    condition.without && `without ${describeFeature(condition.without)}`,
  ]
    .filter(Boolean)
    .join(' and ')
    .replace(/without (release \S+) or later/, 'before $1');
}
