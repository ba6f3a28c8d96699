import { afterAll, beforeAll, expect, test } from 'vitest';
import { describeWith } from '../support/suite.ts';
import { startDatabases } from './backends/backend.ts';
import { OneHub } from './backends/one-hub.ts';
import { TwoHubs } from './backends/two-hubs.ts';
import { FAULTS } from './faults.ts';
import { generate, LARGE_EVERY, THEMES } from './generate.ts';
import { shrunk } from './search.ts';
import { run } from './world.ts';

const create = (cluster, range, labels = {}) => ({
  edit: 'create',
  cluster,
  fields: { ring: '0', range, network: range, ...labels },
});
const write = (...edits) => ({ do: 'write', edits, direct: true });
const own = (cluster, fields) => write({ edit: 'cluster', cluster, fields });
const profileA = (fields) => write({ edit: 'profile', profile: 'a', fields: { window: 'late', ...fields } });
const [backUp, restore, sync] = [{ do: 'backUp' }, { do: 'restore' }, { do: 'sync' }];
// The profile's window closes an hour after the start.
const untilClosed = { do: 'wait', seconds: 3600 };

/** Histories that a random one seldom hits. */
const WRITTEN = {
  'a cluster that goes to observe mode before its reboot frees its place': [
    write(create('c0', '0'), create('c1', '1')),
    write({ edit: 'policy', policy: 'p', spec: { selector: '', max: 1 } }),
    ...[own('c0', { location: 'x' }), own('c1', { location: 'x' }), own('c0', { mode: 'observe' })],
  ],
  'after a restore, a write that takes a lost reboot back reboots nothing by surprise': [
    write(create('c0', '0', { a: 'in' })),
    ...[profileA({ location: 'x' }), backUp, profileA({ location: 'y' }), sync, untilClosed, restore, sync, restore],
    own('c0', { note: 'n' }),
  ],
  'after a restore, a write that reuses the number of a lost revision reboots nothing by surprise': [
    write(create('c0', '0', { a: 'in' })),
    ...[backUp, own('c0', { location: 'x' }), sync, untilClosed, restore, profileA({ location: 'y' }), sync],
  ],
};

describeWith(['postgres'], 'the simulation', () => {
  let databases;
  beforeAll(async () => {
    databases = await startDatabases();
  });
  afterAll(() => databases.stop());

  async function on(Hubs, edits, play) {
    const hub = await Hubs.start(databases, edits);
    return play(hub).finally(() => hub.stop());
  }

  test.each([4, 8, LARGE_EVERY])('the guarantees hold for seed %i', async (seed) => {
    expect(await on(OneHub, [], (hub) => run(generate(seed), hub))).toBeUndefined();
  });

  test('the guarantees hold on two hubs that are killed', async () => {
    const outcome = await on(TwoHubs, [], async (hubs) => [await run(generate(THEMES.length), hubs), hubs.kills > 0]);
    expect(outcome).toEqual([undefined, true]);
  });

  test.each(Object.entries(WRITTEN))('%s', async (_, steps) => {
    expect(await on(OneHub, [], (hub) => run({ pacing: {}, steps }, hub))).toBeUndefined();
  });

  test.each(Object.entries(FAULTS))('the fault %s is found when it is put back', async (name, fault) => {
    const found = await on(OneHub, fault.edits, (hub) => run(generate(fault.seed), hub));
    const wayOut = `Run \`npm run simulate -- --fault ${name}\`, and put the seed that it prints in faults.ts`;
    expect(found, wayOut).toMatchObject({ guarantee: fault.guarantee });
  });

  test('a failure shrinks to the steps that it needs', async () => {
    const steps = [write(create('c0', '0')), untilClosed, sync, own('c0', { rate: 5 }), { do: 'upgrade' }];
    const failure = { guarantee: 5, history: { pacing: {}, steps } };
    const history = await on(OneHub, FAULTS['listing-ignores-reports'].edits, (hub) => shrunk(hub, failure));
    expect(history.steps.map((step) => step.do)).toEqual(['write', 'upgrade']);
  });
});
