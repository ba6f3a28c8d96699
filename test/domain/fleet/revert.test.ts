import { expect, it } from 'vitest';
import { canRevert, revertWarnings } from '../../../src/domain/delivery/candidate.ts';

const migrating = { operatorNetwork: { spec: { migration: { mtu: {} } } } };
const revertIfCutOff = { afterSeconds: 600 };

it.each([
  ['a reboot that can be undone', {}, {}, true, true],
  ['one that cannot', {}, {}, false, false],
  ["a migration's start", {}, migrating, true, false],
  ["a migration's end", migrating, {}, true, false],
])('lets an agent take back %s: %#', (_, before, after, reversible, expected) => {
  expect(canRevert(before, after, { effect: 'nodes-reboot', reversible })).toBe(expected);
});

it('warns where the document asks for a way back that the change lacks', () => {
  const ofChange = (delivery) => revertWarnings({ revision: 3, delivery }).map(({ rule }) => rule);
  expect(ofChange({ revertIfCutOff, irreversibleRevision: 3 })).toEqual(['revert-unavailable']);
  expect([...ofChange({ revertIfCutOff, irreversibleRevision: 2 }), ...ofChange({ irreversibleRevision: 3 })]).toEqual(
    [],
  );
});
