import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { checkUpgrade } from '../../../src/domain/changes/upgrade.ts';
import { OPENSHIFT_PARTS } from '../../../src/domain/evaluation/document-schema.ts';
import { evaluate } from '../../../src/domain/evaluation/evaluate.ts';
import { impactOf } from '../../../src/domain/evaluation/impact.ts';
import { loadSchemas } from '../../../src/domain/evaluation/load-schemas.ts';
import { SCHEMA_KINDS } from '../../../src/domain/kinds/api-schemas.ts';
import { checkProfileConfig } from '../../../src/domain/profiles/compose.ts';
import { SchemaTooCostly } from '../../../src/domain/schema/from-openapi.ts';
import { TYPICAL } from '../typical-documents.ts';

const PARTS = SCHEMA_KINDS.map(([part]) => part);
const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
const list = (items, more = {}) => ({ type: 'array', items, ...more });
const rule = (rule, more = {}) => ({ 'x-kubernetes-validations': [{ rule, ...more }] });
const [text, integer] = [{ type: 'string' }, { type: 'integer' }];
const load = (x) => loadSchemas({ operatorNetwork: object({ spec: object({ x }) }) });
const holding = (x) => ({ release: '5.1', operatorNetwork: { spec: { x } } });

function rulesOf(input) {
  const { errors, warnings } = evaluate(input).verdict;
  return [...errors.map(({ rule }) => rule), ...warnings.map(({ rule }) => `~${rule}`)].join(' ');
}

it('is sent for every part that an API server judges', () => {
  expect(PARTS).toEqual(expect.arrayContaining([...OPENSHIFT_PARTS, 'proxy']));
});

const KEYED = list(object({ a: text, b: text, n: { ...integer, ...rule('self >= oldSelf') } }), {
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': ['a', 'b'],
});
const entry = (b, n) => ({ a: 'a', b, n });
const ONLY_AT_FIRST = { ...text, ...rule('oldSelf.hasValue()', { optionalOldSelf: true }) };
const INT_OR_TEXT = { 'x-kubernetes-int-or-string': true, anyOf: [integer, text] };
const OPEN = object({ a: integer }, { 'x-kubernetes-preserve-unknown-fields': true });
const ONE_OF = object({ a: text, b: text }, { oneOf: [{ required: ['a'] }, { required: ['b'] }] });
const MANY = Array.from({ length: 1000 }, (_, i) => i);

it.each([
  ['', { type: 'number', maximum: 1, ...rule('self * 2.0 <= 2.0') }, 1, undefined],
  ['schema-range', { type: 'number', maximum: 0.5, exclusiveMaximum: true }, 0.5, undefined],
  ['schema-type', { type: 'number' }, '1', undefined],
  ['', list(INT_OR_TEXT), [1, '5%'], undefined],
  ['schema-type', INT_OR_TEXT, 1.5, undefined],
  ['', list({ ...text, nullable: true }), [null], undefined],
  ['', OPEN, { a: 1, b: [{ c: 1 }] }, undefined],
  ['schema-type', OPEN, { a: 'one' }, undefined],
  ['', ONE_OF, { a: 'a' }, undefined],
  ['schema-format', ONE_OF, { a: 'a', b: 'b' }, undefined],
  ['', object({ 'a-b': { ...integer, default: 3 } }, rule('self.a__dash__b == 3')), {}, undefined],
  ['', KEYED, [entry('2', 9), entry('1', 1)], [entry('1', 1), entry('2', 5)]],
  ['schema-transition', KEYED, [entry('2', 4)], [entry('1', 1), entry('2', 5)]],
  ['schema-duplicate', KEYED, [entry('1', 1), entry('1', 2)], undefined],
  ['schema-transition', ONLY_AT_FIRST, 'a', undefined],
  ['', ONLY_AT_FIRST, 'a', 'b'],
  ['~schema-ratcheted', { ...text, ...rule('isIP(self)') }, 'a', 'a'],
  ['schema-format', { ...text, ...rule('ip(self).family() == 4') }, 'a', 'a'],
  ['~schema-rule-skipped', { ...text, ...rule('isSemver(self)') }, 'a', undefined],
  ['~schema-rule-skipped', { ...text, format: 'isbn' }, 'a', undefined],
  ['~schema-rule-skipped', { ...text, pattern: '(?=a)' }, 'a', undefined],
  ['~schema-rule-skipped', { ...integer, multipleOf: 2 }, 1, undefined],
  ['~schema-rule-skipped', list(integer, rule('self.all(a, self.all(b, self.all(c, true)))')), MANY, undefined],
])('finds [%s] by %j', (expected, schema, value, old) => {
  expect(rulesOf({ cluster: holding(value), previous: old && holding(old), schemas: load(schema) })).toBe(expected);
});

it('checks the other parts whole after one has used its budget up', () => {
  const schemas = load(list(integer, rule('self.all(a, self.all(b, self.all(c, true)))')));
  const cluster = {
    ...holding(MANY),
    infrastructure: { status: { controlPlaneTopology: 'DualReplica' } },
    release: '4.20',
  };
  expect(rulesOf({ cluster, schemas })).toBe('schema-unavailable ~schema-rule-skipped');
});

it('refuses defaults that multiply', () => {
  const nested = (depth) => list(object(depth ? { x: nested(depth - 1) } : {}), { default: Array(50).fill({}) });
  expect(() => load(nested(8))).toThrow(SchemaTooCostly);
});

it('gives a verdict whatever a schema holds', () => {
  const key = fc.constantFrom(...'type items default enum pattern format required anyOf maximum properties'.split(' '));
  const schema = fc.dictionary(
    key,
    fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom('array', 'object', 'string')),
  );
  const property = fc.property(schema, fc.jsonValue({ maxDepth: 2 }), (x, value) => {
    const { verdict } = evaluate({ cluster: holding(value), previous: holding(value), schemas: load(x) });
    expect(verdict.valid).toBe(verdict.errors.length === 0);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it('gives a verdict where a schema lets any value into a field that fleetconf reads', () => {
  const open = object({}, { 'x-kubernetes-preserve-unknown-fields': true });
  const schemas = loadSchemas(Object.fromEntries(PARTS.map((part) => [part, object({ spec: open, status: open })])));
  const proxy = {
    httpProxy: 'http://proxy.example.com',
    noProxy: 'a',
    readinessEndpoints: ['http://a'],
    trustedCA: { name: 'a' },
  };
  const junk = fc.constantFrom(1, 'a', true, [], [1], [null], [[]], {}, { a: 1 });
  const slots = (value) =>
    typeof value === 'object' ? Object.keys(value).flatMap((key) => [[value, key], ...slots(value[key])]) : [];
  const property = fc.property(fc.constantFrom(...Object.values(TYPICAL)), fc.nat(), junk, (previous, n, value) => {
    const cluster = structuredClone({ ...previous, proxy: { spec: proxy } });
    const places = PARTS.flatMap((part) => slots(cluster[part]));
    const [holder, key] = places[n % places.length];
    holder[key] = value;
    const { verdict } = evaluate({ cluster, previous, schemas });
    expect(verdict.valid).toBe(verdict.errors.length === 0);
  });
  fc.assert(property, { seed: 1, numRuns: 600 });
});

describe('a release that the table lacks', () => {
  it.each([
    ['~schema-release-unseen', '5.1', undefined],
    ['schema-release', '6.2', undefined],
    ['schema-release', '4.200', undefined],
    ['~schema-release-unseen', '6.2', { release: '6.2.0' }],
    ['~schema-release-unseen', undefined, { release: '6.2.0' }],
  ])('finds %s for %s on %j', (expected, release, live) => {
    expect(rulesOf({ cluster: { release }, live })).toBe(expected);
  });

  it("must also fit the cluster's schemas where the document states another", () => {
    const cluster = { release: '5.0', operatorNetwork: { spec: { logLevel: 'Debug' } } };
    expect(rulesOf({ cluster, live: { release: '4.23.0' }, schemas: load(text) })).toBe('live-schema ~live-target');
  });

  it("leaves a profile's new fields to its clusters", () => {
    expect(checkProfileConfig(holding(1))).toEqual([]);
    expect(checkProfileConfig({ ...holding(1), release: '5.0' })).toMatchObject([{ rule: 'schema-unknown-field' }]);
  });
});

describe('a field or value whose impact is unknown', () => {
  const schemas = loadSchemas({ operatorNetwork: object({ spec: object({ x: text, logLevel: text }) }) });
  const side = (spec) => {
    const { document, verdict } = evaluate({ cluster: { release: '5.1', operatorNetwork: { spec } }, schemas });
    return { document, rendered: verdict.rendered };
  };

  it.each([
    [true, {}, { x: 'a' }, undefined],
    [true, { x: 'a' }, {}, undefined],
    [true, {}, { logLevel: 'Loud' }, undefined],
    [false, { x: 'a' }, { x: 'a', logLevel: 'Debug' }, undefined],
    [false, {}, { x: 'a' }, { operatorNetwork: { spec: { x: 'a' } } }],
  ])('reboots: %s, from %j to %j on %j', (reboot, before, after, live) => {
    expect(impactOf(side(before), side(after), live).reboot).toBe(reboot);
  });
});

describe('an upgrade', () => {
  const network = { spec: { ...TYPICAL.network.network.spec, networkType: 'OpenShiftSDN' } };

  it.each(['4.17', '4.22', '5.1'])('to %s is blocked by OpenShift SDN', (release) => {
    const { errors } = checkUpgrade({ document: { release: '4.16', network } }, { release });
    expect(errors).toMatchObject([{ rule: 'sdn-removed' }]);
  });

  it('shows the line that a cloud.conf gains, and nothing for a cluster that is there', () => {
    const { diff } = checkUpgrade({ document: TYPICAL.aws }, { release: '4.22' });
    expect([diff[0].before, diff[0].after].map((file) => file.includes('NLBSecurityGroupMode'))).toEqual([false, true]);
    const there = checkUpgrade({ document: TYPICAL.aws, live: { release: '4.22.1' } }, { release: '4.22' });
    expect(there).toMatchObject({ from: '4.22', errors: [], warnings: [], diff: [] });
  });

  it('shows a default that moves', () => {
    const [before, after] = ['a', 'b'].map((value) => load({ ...text, default: value }));
    const { diff } = checkUpgrade(
      { document: holding(undefined), schemas: before },
      { release: '5.2', schemas: after },
    );
    expect(diff).toEqual([{ path: 'operatorNetwork.spec.x', before: 'a', after: 'b' }]);
  });
});
