import { expect, onTestFinished, test, vi } from 'vitest';
import { Reporter } from '../../src/agent/hub/reporter.ts';
import { RECEIPT_HEADER } from '../../src/contract/protocol.ts';

const DAY_MS = 86_400_000;

test('a report goes out again only once it is asked for and a later pass has found it', async () => {
  vi.useFakeTimers();
  const stopping = new AbortController();
  onTestFinished(() => void [stopping.abort(), vi.useRealTimers()]);
  const sent = [];
  const call = async ({ body, receipt }) => ({
    headers: { [RECEIPT_HEADER]: String(sent.push([body.observed, receipt, reporter.receipt])) },
  });
  const reporter = new Reporter({ call }, { resend() {}, addTo: async (report) => report }, stopping.signal);
  reporter.run();
  const observed = { release: '4.20.1' };
  function pass(appliedRevision) {
    reporter.submit({ appliedRevision, conditions: [], observed: { ...observed } });
    return vi.advanceTimersByTimeAsync(30 * DAY_MS);
  }

  for (const revision of [1, 1, 2, 2]) await pass(revision);
  expect(sent).toEqual([
    [observed, undefined, undefined],
    [undefined, '1', undefined],
  ]);
  reporter.resend();
  await vi.advanceTimersByTimeAsync(DAY_MS);
  expect([sent.length, reporter.receipt]).toEqual([2, undefined]);
  await pass(2);
  expect([sent[2], reporter.receipt]).toEqual([[observed, undefined, undefined], '3']);
});
