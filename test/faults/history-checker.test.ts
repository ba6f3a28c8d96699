import { expect, test } from 'vitest';
import { checkHistory } from './support/history.ts';

const cluster = 'a';
const sound = () => ({
  writes: [
    { cluster, id: 10, status: 201, revision: 1, requestId: 'r1', end: 1 },
    { cluster, id: 11, basedOn: 1, status: 200, revision: 2, requestId: 'r2', end: 3 },
    { cluster, id: 12, basedOn: 1, status: 412, end: 4 },
    { cluster, id: 13, basedOn: 2, end: 5 },
  ],
  polls: [{ cluster, start: 2, revision: 1, id: 10 }],
  revisions: [10, 11, 13].map((id, i) => ({ cluster, revision: i + 1, id })),
  audit: [1, 2, 3].map((revision) => ({ id: revision, cluster, revision, requestId: `r${revision}` })),
  followed: [1, 2, 3],
});

test('passes a sound history, in which a write without a reply was stored', () => {
  expect(checkHistory(sound())).toEqual([]);
});

test.each([
  ['acknowledged write lost', (h) => Object.assign(h.revisions[1], { id: 99 })],
  ['wrong audit row', (h) => Object.assign(h.audit[1], { requestId: 'other' })],
  ['write stored twice', (h) => Object.assign(h.revisions[2], { id: 10 })],
  ['refused write stored', (h) => Object.assign(h.writes[3], { status: 412 })],
  ['update lost', (h) => Object.assign(h.writes[3], { basedOn: 1 })],
  ['revision without its one audit row', (h) => h.audit.pop()],
  ['gap', (h) => h.revisions.splice(1, 1)],
  ['audit row without its revision', (h) => h.revisions.pop()],
  ['event not followed once', (h) => h.followed.shift()],
  ['stale poll', (h) => Object.assign(h.polls[0], { start: 4 })],
  ['poll of what is not stored', (h) => Object.assign(h.polls[0], { id: 12 })],
])('finds: %s', (kind, spoil) => {
  const history = sound();
  spoil(history);
  expect(checkHistory(history).map((fault) => fault.kind)).toContain(kind);
});
