import { expect, it } from 'vitest';
import { planMarkdown } from '../../src/cli/plan/markdown.ts';

const REBOOT = { effect: 'nodes-reboot', reversible: true, path: 'cloudConfig', message: 'cloud.conf changes.' };
const impactOf = (reasons) => ({ effect: 'none', reboot: reasons.length > 0, reversible: true, reasons });

/** `text` stands wherever a user can write. Every cluster has a diff of its own, and the last one reboots. */
function planOf(size, text) {
  const clusters = Array.from({ length: size }, (_, i) => `site-${i}`);
  const diff = (i) => [{ path: text, before: text, after: `${text}\n${i}\n${text}` }];
  const groups = clusters.slice(-100).map((name, i, { length }) => ({
    clusters: [name],
    diff: diff(i),
    impact: impactOf(i === length - 1 ? [REBOOT] : []),
  }));
  const reach = { clusters, waves: [{ selector: text, clusters: size }] };
  return {
    ...{ id: 'abc', state: 'pending', author: text, owner: 'fleet', reason: text, expiresAt: '2027-01-01T00:00:00Z' },
    counts: { none: 0, clusters: size, rebooting: 1, irreversible: 0 },
    approvals: { required: 0, given: [] },
    changes: [{ kind: 'Profile', name: 'base', action: 'update', diff: diff(0), reach }],
    impact: impactOf([REBOOT]),
    warnings: [
      { rule: 'plan-clears-paused', path: 'paused', message: 'This clears paused.', clusters },
      ...clusters.map((name) => ({ rule: 'other', path: text, message: text, clusters: [name] })),
    ],
    ...{ clusters, rebooting: clusters.slice(-1), irreversible: [], unaffected: [], allocations: [] },
    waiting: [{ held: 'maintenance-window', message: `Until ${text}`, clusters: clusters.slice(-1) }],
    outstanding: [
      { rollout: text, profiles: [text], direction: 'back', diff: diff(0), impact: impactOf([]), clusters },
    ],
    groups,
    ungrouped: size - groups.length,
  };
}

it('puts the risks before the diffs', () => {
  const markdown = planMarkdown(planOf(3, 'text'));
  const order = ['3 clusters to change, 1 to reboot', 'This clears paused', '**Reboots nodes:** 1 cluster (`site-2`)'];
  const places = [...order, 'for a maintenance window', '```diff'].map((text) => markdown.indexOf(text));
  expect(places).not.toContain(-1);
  expect(places).toEqual(places.toSorted((a, b) => a - b));
});

it("fits a GitHub comment for 3,000 clusters, keeps the rebooting one's diff, and says what it leaves out", () => {
  const markdown = planMarkdown(planOf(3000, 'é'.repeat(5000)));
  expect(Buffer.byteLength(markdown)).toBeLessThan(65_536);
  expect(markdown).toContain('1 cluster (`site-2999`)\n\n```diff');
  expect(markdown).toMatch(/Left out here: \d+ diffs and the diffs of 2900 more clusters/);
});

it.each(['EVIL', '`EVIL', 'a``EVIL`', '\n```\nEVIL', '\r````\r# EVIL', '</details><img src=EVIL> @EVIL [EVIL](x)'])(
  'shows %j only as code',
  (text) => {
    const markdown = planMarkdown(planOf(2, text));
    // CommonMark: a fence ends at a line of at least as many backticks, and a span at a run of exactly as many.
    const prose = markdown
      .replace(/^(`{3,})diff$.*?^ {0,3}\1`* *$/gms, '')
      .replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, '');
    expect(markdown).toContain('EVIL');
    expect(prose).not.toMatch(/EVIL|`/);
  },
);
