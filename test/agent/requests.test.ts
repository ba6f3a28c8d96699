import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, it, onTestFinished } from 'vitest';
import { open, readReply } from '../../src/agent/http.ts';
import { Backoff, retryAfterMs } from '../../src/agent/timing.ts';

async function serve(listener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

it.each([
  ['never answers', () => undefined],
  ['stops half-way through the body', (_, response) => response.write('{')],
])('gives up on a server that %s', async (_, listener) => {
  const url = await serve(listener);
  await expect(open(url, { timeoutMs: 200 }).then(readReply)).rejects.toThrow('no answer within 0.2 s');
});

it('does not quote an answer that is broken JSON', async () => {
  const url = await serve((_, response) => response.setHeader('content-type', 'application/json').end('{"a": hidden'));
  await expect(open(url, { timeoutMs: 60_000 }).then(readReply)).rejects.toThrow(/^the answer is not valid JSON$/);
});

it('backs off in doubling, jittered steps up to a cap, and starts over after a success', () => {
  const backoff = new Backoff(30_000);
  const steps = [1000, 2000, 4000, 8000, 16_000, ...Array(2000).fill(30_000)];
  const shares = steps.map((step) => backoff.next() / step);
  expect(shares.filter((share) => !(share >= 0.5 && share <= 1))).toEqual([]);
  expect(Math.max(...shares) - Math.min(...shares)).toBeGreaterThan(0.4);
  backoff.reset();
  expect(backoff.next()).toBeLessThanOrEqual(1000);
});

it.each([
  ['10', 10_000, 12_000],
  ['Fri, 01 Jan 2100 00:00:00 GMT', 3_600_000, 4_320_000],
  ['Sat, 01 Jan 2000 00:00:00 GMT', 0, 0],
  ['soon', 0, 0],
  [undefined, 0, 0],
])('reads Retry-After: %s', (value, least, most) => {
  const ms = retryAfterMs({ headers: { 'retry-after': value } });
  expect(ms).toBeGreaterThanOrEqual(least);
  expect(ms).toBeLessThanOrEqual(most);
});
