import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { MAX_YAML_TOKENS, TextError } from '../../../src/domain/text/error.ts';
import { parseBody, parseDocuments } from '../../../src/domain/text/parse.ts';

function refusal(text) {
  try {
    parseBody(text);
  } catch (error) {
    if (error instanceof TextError) return error.message;
    throw error;
  }
  return 'accepted';
}

describe('a file as users save it', () => {
  const clean = 'a:\n  x: 1\n  text: |\n    one\n    two\nb:\n  x: 2\n  text: |\n    one\n    two\n';
  const value = { a: { x: 1, text: 'one\ntwo\n' }, b: { x: 2, text: 'one\ntwo\n' } };

  it.each(
    Object.entries({
      clean,
      'a byte-order mark': `\uFEFF${clean}`,
      CRLF: clean.replaceAll('\n', '\r\n'),
      comments: `# top\n${clean.replace('x: 1', 'x: 1 # one')}# end\n`,
      'empty documents': `---\n---\n# none\n---\n${clean}---\n`,
      'a merge key': 'a: &a {x: 1, text: "one\\ntwo\\n"}\nb:\n  x: 2\n  <<: *a\n',
      'merged lists, first wins': 'a: &a {x: 1, text: &t "one\\ntwo\\n"}\nb: {<<: [{x: 2, text: *t}, *a]}\n',
      'a 1.1 directive': `%YAML 1.1\n---\n${clean}`,
      JSON: `\uFEFF${JSON.stringify(value, null, '\t').replaceAll('\n', '\r\n')}`,
    }),
  )('reads the same with %s', (_, text) => {
    expect(parseBody(text)).toEqual(value);
  });

  it('reads back any value, from JSON and from YAML', () => {
    const text = fc.string({ unit: fc.constantFrom(...'a"\\:{[ 1#é', '😀') });
    const { json } = fc.letrec((tie) => ({
      json: fc.oneof({ maxDepth: 3 }, text, fc.integer(), fc.array(tie('json')), fc.dictionary(text, tie('json'))),
    }));
    fc.assert(
      fc.property(json, (value) => {
        expect(parseBody(JSON.stringify({ value }))).toEqual({ value });
        expect(parseBody(stringify({ value }))).toEqual({ value });
      }),
      { seed: 1 },
    );
  });

  it('keeps __proto__ as a key like any other', () => {
    for (const text of ['__proto__: {x: 1}', '{"__proto__": {"x": 1}}', '<<: {__proto__: {x: 1}}']) {
      expect(Object.entries(parseBody(text))).toEqual([['__proto__', { x: 1 }]]);
    }
  });

  it('gives each use of an anchor its own copy', () => {
    const { a, b } = parseBody('a: &a [1]\nb: *a');
    expect(b).toEqual(a);
    expect(b).not.toBe(a);
  });
});

describe('unquoted text', () => {
  it.each([
    ['release: 4.20', { release: '4.20' }],
    ['{"release": 5.0}', { release: '5.0' }],
    ['{"cluster": {"release": 4.20}, "n": 4.20}', { cluster: { release: '4.20' }, n: 4.2 }],
    [
      'previous: {release: &r 4.20}\nconfig: {release: *r}',
      { previous: { release: '4.20' }, config: { release: '4.20' } },
    ],
    ['{"items": [{"release": 4.20}]}', { items: [{ release: '4.20' }] }],
    ['items: [{config: {release: 5.0}}]', { items: [{ config: { release: '5.0' } }] }],
    ['<<: {release: 4.20}', { release: '4.20' }],
    ['labels: {a: 1.10, b: True, c: null, 1.0: 1e3}', { labels: { a: '1.10', b: 'True', c: null, '1.0': '1e3' } }],
    ['{"vars": {"vlan": 10}}', { vars: { vlan: '10' } }],
    ['vars: {vlan: 010}', { vars: { vlan: '010' } }],
  ])('keeps its spelling in %j', (text, value) => {
    expect(parseBody(text)).toEqual(value);
  });

  it('keeps its spelling in JSON that is past the limit of YAML', () => {
    const list = JSON.stringify(Array(MAX_YAML_TOKENS).fill(1));
    const { items } = parseBody(`{"items": [{"a": ${list}}, {"release": 4.20, "labels": {"edge": true}}]}`);
    expect(items[1]).toEqual({ release: '4.20', labels: { edge: 'true' } });
  });
});

describe('refusals', () => {
  const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
  const indented = (depth) => `${Array.from({ length: depth }, (_, i) => `${' '.repeat(i)}a:`).join('\n')} 1`;

  it.each([
    ['a: 1\nb: 2\na: 3', 'line 3, column 1: duplicate key "a"'],
    ['1: a\n"1": b', 'line 2, column 1: duplicate key "1"'],
    ['{"a": {"b": 1},\n "c": "\\\\", "\\u0061": 2}', 'line 2, column 13: duplicate key "a"'],
    ['{"a": "\\u0000"}', 'line 1, column 7: a NUL'],
    ['{"\\udc00": 1}', 'line 1, column 2: a lone surrogate'],
    ['a: "\\0"', 'a NUL'],
    ['"\\ud800": 1', 'a lone surrogate'],
    ['a: 1\nb: \0', 'line 2, column 4: a NUL'],
    ['a: 😀\ud800', 'line 1, column 6: a lone surrogate'],
    ['{"a": [1e999]}', 'line 1, column 8: a number is not finite'],
    ['a: .nan', 'not finite'],
    ['mtu: 01400', 'leading zero'],
    ['a: {{ name }}', 'template'],
    ['a:\n\tb: 1', 'line 2, column 1: not valid YAML or JSON: a tab'],
    ['```yaml\na: 1\n```', 'line 1, column 1: this is a Markdown fence'],
    ['// mine\n{"a": 1}', 'a comment starts with "#"'],
    ['a: 1\nb:\u00a02\nc: 3', 'line 2, column 1: not valid YAML or JSON: this line has a no-break space'],
    ['a: &a [*a]', 'inside its own anchor'],
    ['<<: 1', 'merge key'],
    ['# nothing', 'no document'],
    ['a: 1\n---\nb: 2', 'line 3, column 1: a second document'],
  ])('names the cause of %j', (text, cause) => {
    expect(refusal(text)).toContain(cause);
  });

  it.each(['a: *hunter2', 'a: !hunter2 x', 'a: "x" hunter2', 'a: |hunter2\n x', '{"a": "hunter2" 1}', '] hunter2'])(
    'does not quote %j',
    (text) => {
      expect(refusal(text)).toMatch(/^line 1, column \d+: /);
      expect(refusal(text)).not.toContain('hunter2');
    },
  );

  it('allows 64 levels and no more, however they are written', () => {
    const aliased = (depth) => `a: &a ${nested(32)}\nb: ${'['.repeat(depth - 33)}*a${']'.repeat(depth - 33)}`;
    for (const write of [nested, indented, aliased]) {
      expect(refusal(write(64))).toBe('accepted');
      expect(refusal(write(65))).toContain('limit of 64 levels');
    }
    expect(refusal('['.repeat(3e6))).toContain('limit of 64 levels');
  });

  it('bounds what aliases expand to', () => {
    expect(refusal(`a: &a x\nb: [${'*a,'.repeat(100)}]`)).toBe('accepted');
    expect(refusal(`a: &a x\nb: [${'*a,'.repeat(101)}]`)).toContain('more than 100 times');
    expect(refusal(`a: &a ${'x'.repeat(1e6)}\nb: [*a, *a, *a, *a]`)).toContain('aliases expand');
    expect(refusal(`a: &a [${'1,'.repeat(2000)}]\nb: [${'*a,'.repeat(99)}]`)).toContain('aliases expand');
  });

  it('limits the tokens of YAML but not of JSON', () => {
    const list = JSON.stringify(Array(MAX_YAML_TOKENS).fill(1));
    expect(refusal(`a: ${list}`)).toContain(`${MAX_YAML_TOKENS} tokens`);
    expect(refusal(`{"a": ${list}}`)).toBe('accepted');
  });

  it('stops at the first of a million errors in one string', () => {
    expect(refusal(`a: "${'\\q'.repeat(1.5e6)}"`)).toContain('line 1, column 5: not valid YAML or JSON: a backslash');
  });
});

describe('locate', () => {
  it('finds a path, or the nearest field above it, in its own document', () => {
    const [, { locate }] = parseDocuments(
      'a: 1\r\n---\r\ndata:\r\n  cloud.conf: x\r\nlist:\r\n- a: 1\r\n- a: 2\r\n  b: 3\r\n',
    );
    expect(locate('data.cloud.conf')).toEqual({ line: 4, column: 3 });
    expect(locate('list[1].b')).toEqual({ line: 8, column: 3 });
    expect(locate('list[1].absent.too')).toEqual({ line: 7, column: 3 });
    expect(locate('')).toEqual({ line: 3, column: 1 });
  });

  it('finds a path in JSON', () => {
    expect(parseDocuments('{\n "a": [1,\n  {"b": 2}]}')[0].locate('a[1].b')).toEqual({ line: 3, column: 4 });
  });
});
