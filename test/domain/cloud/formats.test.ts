import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { readGcfg } from '../../../src/domain/formats/gcfg.ts';
import { readIni, writeIni } from '../../../src/domain/formats/ini.ts';
import { readJson } from '../../../src/domain/formats/json.ts';
import { plainValue } from '../../../src/domain/formats/syntax.ts';
import { readYaml, writeYaml } from '../../../src/domain/formats/yaml.ts';
import { TextError } from '../../../src/domain/text/error.ts';

const OPTIONS = { seed: 3, numRuns: 500 };
const REFUSED = Symbol('refused');
const textOf = (units, maxLength = 8) => fc.string({ unit: fc.constantFrom(...units), maxLength });
const name = fc.stringMatching(/^[a-z][a-z0-9-]{0,4}$/);

function attempt(read) {
  try {
    return read();
  } catch (error) {
    if (error instanceof TextError || error instanceof SyntaxError) return REFUSED;
    throw error;
  }
}

const gcfgValues = (text) => readGcfg(text).flatMap(({ keys }) => keys.map(({ value }) => value));
const iniValues = (text) =>
  [...readIni(text).values()].flatMap(({ keys }) => [...keys.values()].map(({ value }) => value));

describe('the INI readers', () => {
  it.each([
    ['[s]\r\n a = b c \r\n', ['b c'], ['b c']],
    ['a = b', REFUSED, ['b']],
    ['[s]\na: b', REFUSED, ['b']],
    ['[s]\na_b = c', REFUSED, ['c']],
    ['[s]\na', [undefined], REFUSED],
    ['[s]\na = 1\na = 2', ['1', '2'], ['2']],
    ['[s]\na = b;c', ['b'], ['b']],
    ['[s]\na = "b#c"', ['b#c'], ['"b']],
    ['[s]\na = `b`', ['`b`'], ['b']],
    ['[s]\na = b\\c', REFUSED, ['b\\c']],
    ['[s]\na = b\\\nc', ['bc'], ['bc']],
    ['\ufeff[s]\na =', REFUSED, ['']],
    ['[s', REFUSED, REFUSED],
  ])('read %j as gcfg and ini.v1 do', (text, gcfg, ini) => {
    expect([attempt(() => gcfgValues(text)), attempt(() => iniValues(text))]).toEqual([gcfg, ini]);
  });

  it('gcfg reads back any quoted value, however the line is laid out', () => {
    const blank = textOf(' \t', 2);
    const entry = fc.tuple(
      blank,
      name,
      textOf('a é;#="\\\n\t[]`'),
      fc.constantFrom('\n', '\r\n', ' ; "\n', '\n\n# a\n'),
    );
    fc.assert(
      fc.property(fc.array(entry), (entries) => {
        const lines = entries.map(
          ([gap, key, value, end]) => `${gap}${key}${gap}=${gap}${JSON.stringify(value)}${end}`,
        );
        expect(gcfgValues(`[s]\n${lines.join('')}`)).toEqual(entries.map(([, , value]) => value));
      }),
      OPTIONS,
    );
  });

  it('ini.v1 reads back what it writes', () => {
    const keys = fc.uniqueArray(fc.record({ name, value: textOf('a é;#=:[]`\n') }), { selector: (key) => key.name });
    fc.assert(
      fc.property(keys, (written) => {
        expect(iniValues(writeIni([{ name: 's', keys: written }]))).toEqual(written.map(({ value }) => value));
      }),
      OPTIONS,
    );
  });

  it('either read a text or name a line of it', () => {
    fc.assert(
      fc.property(
        textOf(['[s]\n', 'a = ', '"""', ...'a[]"\\`=:;# \r\n\n'], 12),
        fc.constantFrom(readGcfg, readIni),
        (text, read) => {
          try {
            read(text);
          } catch (error) {
            expect(error).toBeInstanceOf(TextError);
            expect(error.position.line).toBeLessThanOrEqual(text.split('\n').length);
          }
        },
      ),
      OPTIONS,
    );
  });
});

it('reads JSON as JSON.parse does', () => {
  const soup = textOf(['"a"', 'true', '\\u0041', ...'{}[]:,"\\-01.e \n']);
  fc.assert(
    fc.property(fc.oneof(fc.json(), soup), (text) => {
      expect(attempt(() => plainValue(readJson(text)))).toEqual(attempt(() => JSON.parse(text)));
    }),
    OPTIONS,
  );
});

describe('YAML', () => {
  it('reads a JSON object as JSON.parse does, and stops at its closing brace', () => {
    const leaf = fc.oneof(textOf('a1 é{}[]:,#"\\\n\t'), fc.integer(), fc.boolean(), fc.constant(null));
    const map = (values) => fc.dictionary(textOf('ab{}: '), values, { maxKeys: 3, noNullPrototype: true });
    const rest = fc.constantFrom('', '\n}', '\n{"a": 1}');
    fc.assert(
      fc.property(
        map(fc.oneof(leaf, fc.array(map(leaf)))),
        fc.constantFrom('', '\t', '  '),
        rest,
        (value, indent, after) => {
          const { tree, ignoredAt } = readYaml(JSON.stringify(value, null, indent) + after);
          expect([plainValue(tree), ignoredAt !== undefined]).toEqual([value, after !== '']);
        },
      ),
      OPTIONS,
    );
  });

  it('writes what both readers read back', () => {
    const text = fc.oneof(
      textOf('a01 .:-#"\'\\\n\t[{,&*!|>?%~é\u2028', 5),
      fc.constantFrom('no', 'null', '<<', '2030-01-02', '12:30', '.inf', '0x1f'),
    );
    const leaf = fc.oneof(text, fc.nat(), fc.boolean(), fc.array(text, { maxLength: 2 }));
    const map = (values) =>
      fc.dictionary(
        text.filter((key) => key !== '<<'),
        values,
        { minKeys: 1, maxKeys: 3, noNullPrototype: true },
      );
    fc.assert(
      fc.property(map(fc.oneof(leaf, map(leaf))), (written) => {
        expect(plainValue(readYaml(writeYaml(written)).tree)).toEqual(written);
        expect(parse(writeYaml(written))).toEqual(written);
      }),
      OPTIONS,
    );
  });
});

it('JSON is read alike with and without a comment after it, which only YAML has', () => {
  const read = (text) => {
    try {
      return readYaml(text);
    } catch (error) {
      return error.message;
    }
  };
  const space = fc.constantFrom('', '', ' ', '\n', '\n\t', '\r\n  ');
  const key = fc.constantFrom('"a"', '"B"', '"<<"', '""', '"\\u00e9"', `"${'k'.repeat(1030)}"`);
  const values = [
    '1.0',
    '-0',
    '1e3',
    '1e999',
    '18446744073709551616',
    '"\\/"',
    '"\\n#"',
    'null',
    '[2.50,{"b":1,"a":{}}]',
  ];
  const entry = fc.tuple(space, key, space, fc.constant(':'), space, fc.constantFrom(...values), space);
  fc.assert(
    fc.property(fc.array(entry, { maxLength: 3 }), space, (entries, after) => {
      const text = `{${entries.map((each) => each.join('')).join(',')}}${after}`;
      expect(read(text)).toEqual(read(`${text}\n# end`));
    }),
    OPTIONS,
  );
});

it.each([
  ['on one line', '"k#":"v"', ','],
  ["with Go's escapes", '"k#":"a\\u0026b"', ',\n'],
  ['with a backslash before a slash', '"k#":"a\\\\/b"', ',\n'],
  ['with a space before each colon', '"k#" : "v"', ',\n'],
])("JSON %s may be longer than YAML's limit on tokens", (_, entry, comma) => {
  const text = `{${Array.from({ length: 30_000 }, (_, i) => entry.replace('#', i)).join(comma)}}`;
  expect(plainValue(readYaml(text).tree)).toEqual(JSON.parse(text));
});
