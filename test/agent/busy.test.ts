import { expect, test } from 'vitest';
import { othersWork } from '../../src/agent/status/rollouts.ts';
import { POOLS } from '../../src/domain/cluster/refs.ts';

const MINUTE = 60_000;

const withUpdated = (updatedMachineCount) => (ref) =>
  ref === POOLS
    ? {
        items: [
          {
            metadata: { name: 'worker' },
            spec: { configuration: { name: 'new' } },
            status: { configuration: { name: 'old' }, machineCount: 3, updatedMachineCount },
          },
        ],
      }
    : undefined;

test("another tool's rollout is stuck once no node was updated for 90 minutes, and no longer when one is", () => {
  let busy: ReturnType<typeof othersWork>;
  const reasons = [
    [0, 0],
    [80, 1],
    [169, 1],
    [170, 1],
    [171, 2],
  ].map(([minutes, updated]) => {
    busy = othersWork(withUpdated(updated), undefined, busy, minutes * MINUTE);
    return busy.reason.endsWith('Stuck');
  });
  expect(reasons).toEqual([false, false, false, true, false]);
});
