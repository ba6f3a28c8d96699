import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { pruneUnknown } from '../../../src/domain/evaluation/adopt.ts';
import { checkSchema, withDefaults } from '../../../src/domain/evaluation/check-schema.ts';
import { documentShape } from '../../../src/domain/evaluation/document-schema.ts';
import { tidyDocument } from '../../../src/domain/evaluation/tidy.ts';
import { RELEASES } from '../../../src/domain/releases/releases.ts';
import { MAX_FINDINGS } from '../../../src/domain/schema/rules.ts';
import { brief, check, ovn } from './documents.ts';

const nested = (levels) => Array.from({ length: levels }).reduce((inner) => ({ a: inner }), 1);
const overrides = (value) => ({ operatorNetwork: { spec: { unsupportedConfigOverrides: value } } });

describe('limits', () => {
  test('64 levels of nesting pass, and 65 do not', () => {
    expect(check(overrides(nested(61))).errors).toEqual([]);
    expect(brief(check(overrides(nested(62))).errors)).toEqual(['schema-limit a']);
  });

  test('no depth overflows the stack', () => {
    const deep = tidyDocument(ovn({ mtu: [nested(200_000)] }));
    expect(brief(check(deep, deep).errors)).toEqual(['schema-limit a']);
    expect(check(ovn({ mtu: 1400 }), deep).errors).toEqual([]);
    expect(pruneUnknown(deep).unknown).toEqual([]);
  });

  test('a list holds 1,000 entries, even if it had more before', () => {
    const list = (length) => overrides({ list: Array(length).fill(1) });
    expect(check(list(1000)).errors).toEqual([]);
    expect(brief(check(list(1001), list(1001)).errors)).toEqual(['schema-limit list']);
  });

  test('findings are capped, the last one saying so, and warnings crowd out no error', () => {
    const faulty = { network: { spec: { serviceNetwork: Array(1000).fill(1) } } };
    const { errors } = check(faulty);
    expect([errors.length, errors.at(-1).rule]).toEqual([MAX_FINDINGS + 1, 'schema-more-findings']);
    const ratcheted = check({ ...faulty, ...ovn({ genevePort: 0 }) }, faulty);
    expect([ratcheted.warnings.length, brief(ratcheted.errors)]).toEqual([
      MAX_FINDINGS + 1,
      ['schema-range genevePort'],
    ]);
  });

  test('a huge key or value makes a short finding', () => {
    const huge = 'x'.repeat(1_000_000);
    const { errors } = check({ [huge]: 1, labels: { [huge]: huge }, mode: huge, release: huge });
    expect(errors).toHaveLength(5);
    expect(JSON.stringify(errors).length).toBeLessThan(2000);
  });
});

const anyJson = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constant(JSON.parse('{"__proto__":{},"constructor":1}')));
const word = fc.constantFrom('', 'Name', 'Enabled', 'Full', 'External', '10.0.0.5', '10.0.0.0/8', 'https://a/v1', 'x');

/** Follows the schema, so as to reach its rules, and puts any JSON in any place. */
function roughly(shape) {
  const either = (arbitrary) => fc.oneof({ arbitrary, weight: 8 }, anyJson);
  if (shape.fields?.size) {
    const fields = [...shape.fields].map(([name, field]) => [name, roughly(field)]);
    return either(fc.record(Object.fromEntries(fields), { requiredKeys: [], noNullPrototype: true }));
  }
  if (shape.type === 'array') return either(fc.array(roughly(shape.values), { maxLength: 2 }));
  if (shape.values) return either(fc.dictionary(word, roughly(shape.values), { maxKeys: 2 }));
  return shape.type === 'string' ? either(word) : anyJson;
}

test('no JSON value makes a function throw or change its input', () => {
  const document = roughly(documentShape());
  const target = fc.record({
    release: fc.constantFrom(...RELEASES),
    featureSet: fc.constantFrom('Default', 'TechPreviewNoUpgrade'),
  });
  const property = fc.property(document, document, target, (first, second, chosen) => {
    const before = JSON.stringify([first, second]);
    for (const input of [first, { ...first, ...chosen }]) {
      const tidy = tidyDocument(input);
      for (const previous of [undefined, tidy, second]) checkSchema(tidy, previous);
      const pruned = pruneUnknown(tidy).document;
      expect(pruneUnknown(withDefaults(pruned)).unknown).toEqual([]);
    }
    expect(JSON.stringify([first, second])).toBe(before);
  });
  fc.assert(property, { seed: 3, numRuns: 150 });
});
