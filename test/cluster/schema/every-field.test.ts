import { expect, test } from 'vitest';
import { documentShape } from '../../../src/domain/evaluation/document-schema.ts';
import { RELEASES, targetOf } from '../../../src/domain/releases/releases.ts';
import { SchemaFindings } from '../../../src/domain/schema/rules.ts';
import { existsOn, listKey } from '../../../src/domain/schema/shape.ts';
import { Walk } from '../../../src/domain/schema/walk.ts';
import { describeWith } from '../../support/suite.ts';
import { crdSchema, crdTargets, PARTS } from './crds.ts';
import { ADDRESSES, HOSTS, OTHERS, RANGES, URLS } from './texts.ts';

const SIGNS = Array.from({ length: 95 }, (_, i) => String.fromCharCode(32 + i));
const TEXTS = [...ADDRESSES, ...HOSTS, ...OTHERS, ...RANGES, ...URLS];
const PATTERN_PROBES = [...TEXTS, ...SIGNS.flatMap((sign) => [`${sign}bcdef`, `abc${sign}ef`, `abcde${sign}`])];

function enumValues(node) {
  return [
    ...(node.enum ?? []),
    ...Object.values(node.properties ?? (node.items ? [node.items] : [])).flatMap(enumValues),
  ];
}

/** The CRD's patterns are Go's, in which `.` and `\s` match less. */
const goPattern = (pattern) => new RegExp(pattern.replaceAll('.*', '[^\\n]*').replace('\\s', '\\t\\n\\f\\r '));

const edges = (...bounds) => bounds.flatMap((bound) => (bound === undefined ? [] : [bound - 1, bound, bound + 1]));
const within = (value, least = -Infinity, most = Infinity) => value >= least && value <= most;

/** Where a shape and a CRD's node differ in anything but CEL rules and formats, which need an API server. */
function differences(target, shape, node, path, words) {
  const found = [];
  const compare = (what, ours, theirs) => {
    if (JSON.stringify(ours) !== JSON.stringify(theirs)) found.push({ path, what, ours, theirs });
  };
  const faults = (value) => {
    const report = new SchemaFindings();
    new Walk(target, report, { shape, value, old: undefined, parent: undefined, step: 'it' }).visit();
    return report.findings.errors.filter((error) => error.layer === 'schema');
  };
  const passes = (value, ...rules) =>
    !faults(value).some((error) => error.path === 'it' && (rules.length === 0 || rules.includes(error.rule)));

  compare('type', shape.type, node.type);
  compare('default', shape.traits.default, node.default);
  if (node.type === 'integer') {
    for (const value of [-1, 0, 2 ** 40, ...edges(node.minimum, node.maximum)]) {
      compare(value, passes(value), within(value, node.minimum, node.maximum));
    }
  } else if (node.enum) {
    for (const word of words) compare(word, passes(word), node.enum.includes(word));
  } else if (node.type === 'string') {
    const fits = (text) => within([...text].length, node.minLength, node.maxLength);
    for (const text of [3000, ...edges(node.maxLength)].map((length) => '😀'.repeat(length))) {
      compare(`length ${text.length / 2}`, passes(text, 'schema-length'), fits(text));
    }
    if (node.minLength) compare('too short', passes('a'.repeat(node.minLength - 1)), false);
    const pattern = goPattern(node.pattern ?? '');
    const needsServer =
      node.format || node.anyOf || node['x-kubernetes-validations']?.some(({ rule }) => !/oldSelf/.test(rule));
    for (const text of needsServer ? [] : node.pattern ? PATTERN_PROBES : OTHERS) {
      compare(text, passes(text), fits(text) && pattern.test(text));
    }
  } else if (node.items) {
    compare('key', listKey(target, shape), node['x-kubernetes-list-map-keys']?.join());
    compare('set', shape.traits.set ?? false, node['x-kubernetes-list-type'] === 'set');
    for (const size of [0, 60, ...edges(node.minItems, node.maxItems)].filter((size) => size >= 0)) {
      compare(
        `size ${size}`,
        passes(Array(size).fill(null), 'schema-size'),
        within(size, node.minItems, node.maxItems),
      );
    }
  } else if (node.type === 'object') {
    const fields = [...(shape.fields ?? [])].filter(([, field]) => existsOn(target, field)).map(([name]) => name);
    compare('fields', fields.sort(), Object.keys(node.properties ?? {}).sort());
    compare('takes anything', !shape.fields && !shape.values, node['x-kubernetes-preserve-unknown-fields'] ?? false);
    compare('may be empty', passes({}, 'schema-size'), !node.minProperties);
    const missing = faults({}).filter((error) => error.rule === 'schema-required');
    compare('required', missing.map(({ message }) => message.split(' ')[0]).sort(), node.required?.toSorted() ?? []);
  }
  if (found.length > 0) return found;

  const each = node.items ?? node.additionalProperties;
  if (each) return differences(target, shape.values, each, `${path}[]`, words);
  return Object.entries(node.properties ?? {}).flatMap(([name, child]) =>
    differences(target, shape.fields.get(name), child, `${path}.${name}`, words),
  );
}

describeWith(['crds'], "the schemas beside OpenShift's CRDs", () => {
  test('the release table has exactly the releases that there are CRDs for', () => {
    expect(new Set(crdTargets().map(({ release }) => release))).toEqual(new Set(RELEASES));
  });

  test.each(PARTS)('every field of %s has the same type, bounds, pattern, keys and default on every target', (part) => {
    const words = new Set(crdTargets().flatMap((target) => enumValues(crdSchema(target, part))));
    const shape = documentShape().fields.get(part);
    for (const target of crdTargets()) {
      const found = differences(targetOf(target), shape, crdSchema(target, part), part, words);
      expect(found, `${target.release} ${target.featureSet}`).toEqual([]);
    }
  });
});
