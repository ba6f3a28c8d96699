import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { ROOT } from '../support/hub.ts';
import { faultOf } from '../support/replies.ts';

test('a handler that departs from its route does not compile', () => {
  const tsc = [`${ROOT}node_modules/typescript/bin/tsc`, '--project', `${ROOT}test/api/types`];
  expect(spawnSync(process.execPath, tsc, { encoding: 'utf8' })).toMatchObject({ stdout: '', status: 0 });
});

describe('the check of replies', () => {
  const status = { size: '256', used: '0', reserved: '0', usedPercent: 0, allocations: 0, nextFree: null };
  const pool = { name: 'a', cidr: '10.0.0.0/24', domain: 'lab', reserved: [], status };
  const check = ({ status = 200, type = 'application/json', body = pool }) =>
    faultOf('PUT', '/v1/pools/a?dryRun', { status, headers: new Headers({ 'content-type': type }), body });

  test('passes a declared reply', () => {
    expect(check({ status: 201 })).toBeUndefined();
  });

  test('passes a null in the place of a named schema', () => {
    const time = '2030-01-31T12:00:00Z';
    const progress = { state: 'completed', reason: null, currentWave: 0, waves: [], createdAt: time, updatedAt: time };
    const outlook = { waitingFor: null, stuck: false, secondsLeft: null, supersededBy: null, awaitsApproval: null };
    const change = { profile: 'a', profiles: ['a'], profileRevision: 1, undo: false, deletes: false, impact: null };
    const body = { id: '1', policy: null, direction: 'forward', ...change, ...progress, ...outlook };
    const headers = new Headers({ 'content-type': 'application/json' });
    expect(faultOf('GET', '/v1/rollouts/1', { status: 200, headers, body })).toBeUndefined();
  });

  test.each([
    ['the status 202 is not declared', { status: 202 }],
    ['the type text/plain is not declared', { type: 'text/plain' }],
    ["body must have required property 'cidr'", { body: { ...pool, cidr: undefined } }],
    ['body/status must NOT have additional properties free', { body: { ...pool, status: { ...status, free: '1' } } }],
    ['body/domain must be string', { body: { ...pool, domain: null } }],
    ["body must have required property 'type'", { status: 404, type: 'application/problem+json', body: {} }],
  ])('finds that %s', (fault, reply) => {
    expect(check(reply)).toBe(fault);
  });
});
