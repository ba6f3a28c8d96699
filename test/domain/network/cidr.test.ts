import fc from 'fast-check';
import { expect, it } from 'vitest';
import { formatCidr, isAddress, overlaps, parseCidr } from '../../../src/domain/addresses/cidr.ts';
import { overlapsBetween, overlapsWithin, range } from '../../../src/domain/kinds/network/ranges.ts';

it.each([
  ['10.128.0.0/14', '10.128.0.0/14'],
  ['10.129.3.4/14', '10.128.0.0/14'],
  ['10.128.0.0/0014', '10.128.0.0/14'],
  ['0.0.0.0/0', '0.0.0.0/0'],
  ['FD01:0:0::1/48', 'fd01::/48'],
  ['::ffff:10.128.0.0/110', '10.128.0.0/14'],
  ['::ffff:a80:0/110', '10.128.0.0/14'],
  ['::ffff:10.128.0.0/64', '::/64'],
])('reads %s as %s', (text, meaning) => {
  const { family, first, prefixLength } = parseCidr(text);
  expect(formatCidr(family, first, prefixLength)).toBe(meaning);
});

it.each([
  '',
  '10.0.0.0',
  '10.0.0.0/',
  '10.0.0.0/33',
  '10.0.0.0/+8',
  '10.0.0.0/8/8',
  '10.0.0/8',
  '010.0.0.0/8',
  ' 10.0.0.0/8',
  '10.0.0.0/8\n',
  'fe80::%eth0/64',
  'fd01::/129',
  'fd01:::/48',
  '::ffff:010.0.0.0/104',
])('refuses %j', (text) => {
  expect(parseCidr(text)).toBeUndefined();
});

it('takes an address only without a prefix or zone', () => {
  expect(['::', '192.0.2.1', '192.0.2.1/32', 'fe80::1%eth0'].map(isAddress)).toEqual([true, true, false, false]);
});

const ranges = fc.array(
  fc
    .tuple(fc.constantFrom(4, 6), fc.bigInt(0n, 63n), fc.nat(5))
    .map(([family, address, bits]) =>
      range('range', '', formatCidr(family, address, (family === 4 ? 32 : 128) - bits)),
    ),
  { maxLength: 12 },
);

it('finds an overlap exactly where comparing every pair does', () => {
  fc.assert(
    fc.property(ranges, ranges, (left, right) => {
      const [within, between] = [overlapsWithin(left), overlapsBetween(left, right)];
      const colliding = left.filter((a) => left.some((b) => a !== b && overlaps(a.cidr, b.cidr)));
      expect(new Set(within.flat())).toEqual(new Set(colliding));
      expect(between.length > 0).toBe(left.some((a) => right.some((b) => overlaps(a.cidr, b.cidr))));
      expect(between.every(([a, b]) => left.includes(a) && right.includes(b) && overlaps(a.cidr, b.cidr))).toBe(true);
    }),
    { seed: 1, numRuns: 300 },
  );
});
