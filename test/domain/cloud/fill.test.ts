import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { fillText } from '../../../src/domain/formats/fill/fill.ts';
import { readGcfg } from '../../../src/domain/formats/gcfg.ts';

/** Puts the value in place of each "§". */
const fill = (template, value) => fillText(template.split('§').flatMap((text, i) => (i ? [{ value }, text] : [text])));

it.each([
  ['{"a": "§-rg"}', 'x", "b": "y', '{"a": "x\\", \\"b\\": \\"y-rg"}'],
  ['{"a": §}', '443', '{"a": 443}'],
  ['{"a": §}', '1, "b": 2', '{"a": "1, \\"b\\": 2"}'],
  ['a: §', 'vc1.test', 'a: vc1.test'],
  ['a: §', '443', 'a: 443'],
  ['a: pre-§ # note', 'x\nb: y', 'a: "pre-x\\nb: y" # note'],
  ["a: '§'", "it's", "a: 'it''s'"],
  ['a: |\n  §\n', 'x: #y', 'a: |\n  x: #y\n'],
  ['§:\n  a: b', 'vc1.test', 'vc1.test:\n  a: b'],
  ['[Global]\na = §', 'north', '[Global]\na = north'],
  ['[Global]\na = §', 'x;y', '[Global]\na = "x;y"'],
  ['; note\n[Global]\na = "§"', 'x"\\', '; note\n[Global]\na = "x\\"\\\\"'],
  ['[VirtualCenter "§"]', 'a"]', '[VirtualCenter "a\\"]"]'],
  ['plain §', '$& "text"', 'plain $& "text"'],
])('fills %j with %j', (template, value, text) => {
  expect(fill(template, value)).toEqual({ text });
});

it.each([
  ['[Global]\na = §', 'tulip\nb = 1', 'line break'],
  ['[Global]\n§ = 1', 'tulip = 2', 'stands in a name'],
  ['[Global]\na = 1 ; §\nb = 2', 'tulip\\', 'backslash'],
  ['{"a": "\\§"}', 'tulip', 'backslash'],
  ['a: 1 # §', 'tulip\u2028b: 2', 'line break'],
  ['a: |\n  §', ' tulip', 'white space'],
  ['plain §', 'tulip\r', 'line break'],
  ['a: \ue000 §', 'tulip', 'U+E000'],
])('refuses to fill %j with %j, without quoting it', (template, value, cause) => {
  const { problem } = fill(template, value);
  expect(problem).toContain(cause);
  expect(problem).not.toContain('tulip');
});

const gcfg = (text) =>
  Object.fromEntries(readGcfg(text).flatMap(({ keys }) => keys.map(({ name, value }) => [name, value])));
const yaml = (text) => parse(text, { schema: 'failsafe' });
const value = fc.string({ unit: fc.constantFrom(...'a1 \t\n\r"\'`\\#;:=,{}[]&*!|>-?%@é\u0085\ue000'), maxLength: 6 });

it.each([
  ['{"a": "§", "b": "x§y"}', JSON.parse],
  ['a: §\nb: x§y', yaml],
  ['a: "§"\nb: \'x§y\'', yaml],
  ['---\n{a: §, b: x§y}', yaml],
  ['[S]\na = §\nb = x§y ; note', gcfg],
  ['[S]\r\na = "§"\r\nb = "x§y"\r\n', gcfg],
])('keeps any value one value in %j', (template, read) => {
  fc.assert(
    fc.property(value, (text) => {
      const filled = fill(template, text);
      if (filled.problem) expect(text).toMatch(/[\n\r\u0085]/);
      else expect(read(filled.text)).toEqual({ a: text, b: `x${text}y` });
    }),
    { seed: 5, numRuns: 300 },
  );
});
