import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { HeldPolls } from '../../src/hub/core/held-polls.ts';

beforeEach(() => vi.useFakeTimers({ now: 0 }));
afterEach(() => vi.useRealTimers());

/** Notes the times at which the poll is looked at, and answered. */
function hold(polls, cluster, waitMs = 50_000) {
  const seen = { looks: [], replies: [] };
  const handle = polls.hold({
    cluster,
    deadline: Date.now() + waitMs,
    unchangedEtag: async () => seen.looks.push(Date.now()) && '"1"',
    reply: () => seen.replies.push(Date.now()),
  });
  return { ...seen, handle };
}

test('the polls of one second are looked at again in ten batches, and each within ten seconds', async () => {
  const polls = new HeldPolls();
  const held = [];
  for (let i = 0; i < 1000; i++) {
    held.push(hold(polls, `c${i}`));
    await vi.advanceTimersByTimeAsync(1);
  }
  expect(vi.getTimerCount()).toBe(10);
  await vi.advanceTimersByTimeAsync(10_000);
  expect(new Set(held.map(({ looks }) => looks[1])).size).toBe(10);
  expect(Math.max(...held.map(({ looks }) => looks[1] - looks[0]))).toBe(10_000);
});

test('a poll is answered once, and not before its deadline', async () => {
  const polls = new HeldPolls();
  const { replies } = hold(polls, 'a', 25_030);
  await vi.advanceTimersByTimeAsync(60_000);
  expect([replies, polls.count, vi.getTimerCount()]).toEqual([[25_100], 0, 0]);
});

test('one that was woken has one next look, and one that has ended has none', async () => {
  const polls = new HeldPolls();
  const [woken, ended] = [hold(polls, 'a'), hold(polls, 'b')];
  await vi.advanceTimersByTimeAsync(3000);
  polls.wake(['a']);
  polls.end(ended.handle);
  await vi.advanceTimersByTimeAsync(12_000);
  expect([woken.looks, ended.looks, ended.replies]).toEqual([[0, 3000, 13_000], [0], []]);
});
