import fc from 'fast-check';
import { expect, test } from 'vitest';
import { contains, formatCidr, toRange } from '../../src/domain/addresses/cidr.ts';
import { coverOf, resized } from '../../src/ui/map/drawing.tsx';

test('the cover of some ranges holds them all, and neither of its halves does', () => {
  const range = fc
    .tuple(fc.bigInt(0n, 2n ** 20n), fc.integer({ min: 100, max: 128 }))
    .map(([offset, length]) => resized(toRange(formatCidr(6, (0xfdn << 120n) + offset, 128)), length));
  const isTight = (ranges) => {
    const cover = coverOf(ranges);
    const holdsAll = (outer) => ranges.every((each) => contains(outer, each));
    return holdsAll(cover) && (cover.prefixLength === 128 || !holdsAll(resized(ranges[0], cover.prefixLength + 1)));
  };
  expect(fc.check(fc.property(fc.array(range, { minLength: 1 }), isTight), { seed: 7 }).counterexample).toBeNull();
});
