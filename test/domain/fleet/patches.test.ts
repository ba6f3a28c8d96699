import fc from 'fast-check';
import { expect, it } from 'vitest';
import { applyFields, diffFields, revertFields } from '../../../src/domain/json/diff.ts';
import { afterEdit, seenDocument, withoutSettledRollouts } from '../../../src/domain/profiles/sources.ts';

const objectOf = (value) => fc.dictionary(fc.constantFrom('a', 'b', '__proto__'), value, { noNullPrototype: true });
const { document } = fc.letrec((tie) => ({
  document: objectOf(tie('value')),
  value: fc.oneof({ maxDepth: 3 }, fc.constantFrom(1, 2, null, [1]), objectOf(tie('value'))),
}));
const OPTIONS = { seed: 21, numRuns: 500 };
const asText = (value) =>
  JSON.stringify(value, (_, each) => (each?.constructor === Object ? Object.entries(each).sort() : each));

it('the difference of two documents leads from one to the other, and back', () => {
  const check = (before, after) => {
    const fields = diffFields(before, after);
    expect([applyFields(before, fields), revertFields(after, fields)].map(asText)).toEqual([after, before].map(asText));
  };
  fc.assert(fc.property(document, document, check), OPTIONS);
});

it('the base and the patches always add up to the document as it was last written', () => {
  const write = fc.record({
    document,
    rollout: fc.constantFrom('r', 's', undefined),
    completes: fc.constantFrom('r', 's', undefined),
  });
  const check = (writes) => {
    let sources = { rollouts: [], own: { stored: {}, wasLayered: true }, patched: null };
    for (const { document, rollout, completes } of writes) {
      const unsettled = ['r', 's'].filter((id) => id !== completes).map((id) => ({ id, superseded: {} }));
      sources = withoutSettledRollouts(afterEdit(sources, document, [], rollout && { rollout }), unsettled);
      const { base, patches } = sources.patched ?? { base: sources.own.stored, patches: [] };
      expect(asText(patches.reduce((sum, { fields }) => applyFields(sum, fields), base))).toBe(
        asText(sources.own.stored),
      );
    }
  };
  fc.assert(fc.property(fc.array(write, { minLength: 1, maxLength: 6 }), check), OPTIONS);
});

it('a direct edit that empties an object does not release the removal that a patch makes in it', () => {
  const stored = { proxy: { spec: { httpProxy: 'http://p', noProxy: 'corp' } } };
  const start = { rollouts: [], own: { stored, wasLayered: true }, patched: null };
  const patched = afterEdit(start, { proxy: { spec: { httpProxy: 'http://p' } } }, [], { rollout: 'r' });
  const edited = afterEdit(patched, { paused: true }, []);
  expect(seenDocument(edited)).toEqual({ paused: true, proxy: { spec: { noProxy: 'corp' } } });
  expect(seenDocument({ ...edited, rollouts: ['r'] })).toEqual({ paused: true });
});
