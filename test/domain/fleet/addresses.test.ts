import fc from 'fast-check';
import { expect, test } from 'vitest';
import { nextFreeBlock, usedAddresses } from '../../../src/domain/addresses/blocks.ts';
import { parseCidr } from '../../../src/domain/addresses/cidr.ts';

const pool = parseCidr('10.0.0.0/24');
const block = fc.tuple(fc.nat(255), fc.integer({ min: 24, max: 32 })).map(([address, length]) => {
  const size = 2 ** (32 - length);
  const first = address - (address % size);
  return { cidr: `10.0.0.${first}/${length}`, addresses: Array.from({ length: size }, (_, i) => first + i) };
});

test("a pool's next block and its use agree with a count of single addresses", () => {
  fc.assert(
    fc.property(fc.array(block, { maxLength: 8 }), fc.integer({ min: 24, max: 32 }), (taken, length) => {
      const used = new Set(taken.flatMap(({ addresses }) => addresses));
      const size = 2 ** (32 - length);
      const starts = Array.from({ length: 256 / size }, (_, i) => i * size);
      const free = starts.find((start) => ![...used].some((address) => address >= start && address < start + size));
      const ranges = [...taken.map(({ cidr }) => cidr), '10.0.1.0/24', '::/0'];
      expect(nextFreeBlock(pool, length, ranges)).toBe(free === undefined ? undefined : `10.0.0.${free}/${length}`);
      expect(usedAddresses(pool, ranges)).toBe(BigInt(used.size));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a range around the pool uses all of it', () => {
  expect([usedAddresses(pool, ['10.0.0.0/8']), nextFreeBlock(pool, 32, ['10.0.0.0/8'])]).toEqual([256n, undefined]);
});
