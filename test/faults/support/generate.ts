// Values for a JSON Schema: mostly ones that fit, so that a request gets far, with odd ones mixed in.

export const ODD_TEXTS = [
  ...[
    '',
    ' ',
    '\0',
    'a\0b',
    '\ud800',
    'a\udfffb',
    '\\u0000',
    '\uffff',
    '\ufeff',
    '\u2028',
    '\r\n',
    '🙂',
    'x'.repeat(3000),
  ],
  ...[
    '__proto__',
    'constructor',
    'toString',
    "'",
    '"',
    '\\',
    '%',
    '%s',
    ',',
    'a,b',
    '{}',
    '${',
    '${vars.x}',
    '*',
    '../',
  ],
  ...[
    '-1',
    '0',
    '1e400',
    '2147483648',
    '9007199254740993',
    'NaN',
    'null',
    '0.0.0.0/0',
    '::/0',
    '10.0.0.1/8',
    '1.2.3.4/33',
  ],
  ...[
    '::ffff:1.2.3.4/120',
    'fe80::1%eth0/64',
    '010.0.0.0/8',
    '0000-00-00T00:00:00Z',
    '9999-12-31T23:59:59-23:59',
    'a in ()',
  ],
];
const ODD_VALUES = [
  null,
  true,
  0,
  -1,
  1.5,
  2 ** 31,
  2 ** 53,
  1e308,
  [],
  [null],
  [[]],
  [{}],
  {},
  { '': null },
  { length: 1 },
];
const LIKELY_TEXTS = [
  'prod',
  'staging',
  'pods',
  'seeded',
  'ring=prod',
  '4.20',
  '10.64.0.0/16',
  'fd00::/48',
  'OVNKubernetes',
];

const oneIn = (pick, n) => pick([...Array(n).keys()]) === 0;
export const oddValue = (pick) => structuredClone(pick(pick([ODD_TEXTS, ODD_VALUES])));

export function generate(pick, schema, document, depth = 0) {
  const inner = (part) => generate(pick, part, document, depth + 1);
  const few = (make) => Array.from({ length: pick([0, 1, 1, 2]) }, make);
  if (schema.$ref) return inner(document.components.schemas[schema.$ref.split('/').at(-1)]);
  if (depth > 12 || oneIn(pick, 15)) return oddValue(pick);
  const choices = schema.anyOf ?? schema.oneOf ?? schema.allOf;
  if (choices) return inner(pick(choices));
  if (schema.enum) return pick(schema.enum);
  switch (pick([schema.type].flat())) {
    case 'boolean':
      return pick([true, false]);
    case 'integer':
    case 'number':
      return pick([1, 2, 24, schema.minimum ?? 0, schema.maximum ?? 100]);
    case 'string':
      return pick(LIKELY_TEXTS);
    case 'array':
      return few(() => inner(schema.items ?? {}));
    case 'object': {
      const { properties, required = [], additionalProperties } = schema;
      const entries = properties
        ? Object.entries(properties).filter(([key]) => required.includes(key) || oneIn(pick, 4))
        : few(() => [pick(pick([['ring', 'spec', 'config'], ODD_TEXTS])), additionalProperties ?? {}]);
      return Object.fromEntries(entries.map(([key, part]) => [key, inner(part)]));
    }
    default:
      return oddValue(pick);
  }
}

function placesIn(value) {
  if (typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}

/** A copy with one value, or one key, made odd. */
export function mutate(pick, value) {
  const copy = structuredClone(value);
  const [holder, key] = pick(placesIn(copy)) ?? [{}, ''];
  const [name, content] =
    oneIn(pick, 6) && !Array.isArray(holder) ? [pick(ODD_TEXTS), holder[key]] : [key, oddValue(pick)];
  Object.defineProperty(holder, name, { value: content, enumerable: true, writable: true, configurable: true });
  return copy;
}

/** Also for a lone surrogate, which becomes the three bytes that UTF-8 forbids. */
export function percentEncode(value) {
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return [...text]
    .map((character) => (character.isWellFormed() ? encodeURIComponent(character) : '%ED%A0%80'))
    .join('');
}

export const BROKEN_BODIES = [
  ...[
    '',
    ' ',
    '{',
    '{"a":',
    '{"a":1}}',
    '[]',
    'null',
    '7',
    '"text"',
    '{"a":1,"a":2}',
    '{"a":1e999}',
    '{"__proto__":{"a":1}}',
  ],
  ...[
    '{"name":"\\u0000"}',
    '{"name":"\\ud800"}',
    '{"\\u0000":1}',
    '{"labels":{"a":"\\udc00"}}',
    'name: "\\0"',
    'name: "\\ud800"',
  ],
  ...[
    'a: [',
    'a:\n\tb: 1',
    'a: *missing',
    '&a [*a]',
    'a: &a {<<: *a}',
    '? [a]\n: b',
    'a: !!binary x',
    'a: !odd b',
    'a: .nan',
  ],
  ...[
    'a: 1\n---\nb: 2',
    '%YAML 9.9\n---\na: 1',
    'a: "\\UFFFFFFFF"',
    'a: 2001-01-01',
    '\0',
    '{"files":[{"text":"\\u0000"}]}',
  ],
  Buffer.from([0xff, 0xfe, 0x7b, 0x00, 0x7d, 0x00]),
  Buffer.from([0x61, 0x3a, 0x20, 0xed, 0xa0, 0x80]),
];
