import { expect, test } from 'vitest';
import { CannotRun, CelBudget } from '../../src/domain/cel/budget.ts';
import { compileCel, EvaluationFailed } from '../../src/domain/cel/compile.ts';
import { celValue } from '../../src/domain/cel/library.ts';

const self = celValue({
  mtu: 1400,
  ratio: 0.5,
  labels: { constructor: 'x', 'a-b': 'y' },
  ranges: [{ cidr: '10.128.0.0/14' }],
  many: Array.from({ length: 1000 }, (_, i) => i),
  run: `${'a'.repeat(60)}!`,
});
const run = (source, budget?) => compileCel(source, ['self']).evaluate({ self }, budget);

test.each([
  'self.mtu + 100 == 1500 && self.ratio < 1 && self.mtu != 1400.5',
  "self.labels.constructor == 'x' && self.labels.a__dash__b == 'y' && 'a-b' in self.labels && !('c' in self.labels)",
  "self.?no.such.orValue('none') == 'none' && !has(self.no)",
  'self.no == 1 || true',
  "self.ranges == [{'cidr': '10.128.0.0/14'}] && 7 in self.many",
  "self.ranges.all(r, cidr('10.0.0.0/8').containsCIDR(r.cidr) && !cidr(r.cidr).containsIP('10.0.0.1'))",
  "cidr('10.0.0.5/8').masked() == cidr('10.0.0.0/8') && string(cidr('10.0.0.5/8').ip()) == '10.0.0.5'",
  "ip('fd00:0::1') == ip('fd00::1') && ip('::1').family() == 6 && !isIP('010.0.0.1') && !isCIDR('10.0.0.0')",
  "url('https://u@[::1]:80/a b').getHostname() == '::1' && url('https://a:80/a b').getEscapedPath() == '/a%20b'",
  "url('https://a:80').getPort() == '80' && !isURL('a.example')",
  "!format.dns1123Subdomain().validate('a.b').hasValue() && format.dns1123Label().validate('a.b').hasValue()",
  "'a1b22'.find('[0-9]+') == '1' && 'a1b22'.findAll('[0-9]+') == ['1', '22'] && matches('ab', '(?i)^A')",
  "'a.b.c'.replace('.', '$&') == 'a$&b$&c' && 'a.b.c'.replace('.', '-', 1) == 'a-b.c' && ['a', 'b'].join('/') == 'a/b'",
  'sets.contains(self.many, [1, 2]) && !sets.intersects([1], [2]) && sets.equivalent([1, 2], [2, 1, 1])',
  "duration('90m') == duration('1h30m') && type(self.mtu) == int && type(self.mtu) != string",
  "!self.run.matches('^(a+)+$')",
])('%s', (source) => {
  expect(run(source)).toBe(true);
  expect(run(`!(${source})`)).toBe(false);
});

test.each(['self.no == 1', "ip('x').family() == 4", "self.mtu.startsWith('1')"])('%s fails on the value', (source) => {
  expect(() => run(source)).toThrow(EvaluationFailed);
});

test.each(['self.', 'other == 1', 'quantity(self) == 1', `${'1 + '.repeat(3000)}1`])(
  '%# does not compile',
  (source) => {
    expect(() => compileCel(source, ['self'])).toThrow(CannotRun);
  },
);

test.each([
  ['nested loops', 'self.many.all(a, self.many.all(b, self.many.all(c, true))) || true'],
  ['errors in loops', 'self.many.all(a, self.many.all(b, self.no))'],
  ['a doubling text', `['ab']${'.map(s, s + s)'.repeat(40)} == []`],
  ['a doubling tree', `[1]${'.map(s, [s, s])'.repeat(40)} == [1]${'.map(s, [s, s])'.repeat(40)}`],
  ['a growing replacement', `[self.run]${".map(s, s.replace('a', s))".repeat(5)} == []`],
  ['a pattern that expands', `'a'.matches('(${'a'.repeat(100)}){1000}')`],
  ['a long duration', `duration('${'1'.repeat(5000)}') == duration('1s')`],
])('gives up on %s', (_, source) => {
  expect(() => run(source)).toThrow(CannotRun);
});

test('rules that share a budget use it up together', () => {
  const budget = new CelBudget();
  const once = () => run('self.many.all(a, a in self.many)', budget);
  expect(once()).toBe(true);
  expect(once).toThrow(CannotRun);
});
