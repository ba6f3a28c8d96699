// A step reads only some of a rollout's members. This checks that it decides as it would with all of them.
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { deliver } from '../../src/domain/delivery/deliver.ts';
import { secondsAfter } from '../../src/domain/delivery/time.ts';
import { MOVES_PER_STEP } from '../../src/domain/delivery/turns.ts';
import { SEES_POOLS } from '../../src/domain/kinds/agent-support.ts';
import { loadFleet } from '../../src/hub/delivery/load.ts';
import { insertRows, updateRows, withSavepoint } from '../../src/store/bulk.ts';
import { migrate } from '../../src/store/migrate.ts';
import { openPostgres } from '../../src/store/postgres.ts';
import { clusters } from '../../src/store/tables/clusters.ts';
import { policies, uptime } from '../../src/store/tables/delivery.ts';
import { profiles } from '../../src/store/tables/profiles.ts';
import { members, rollouts } from '../../src/store/tables/rollouts.ts';
import { startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';

const NOW = new Date('2030-01-01T12:00:00Z');
const ago = (seconds) => secondsAfter(NOW.toISOString(), -seconds);
const hub = { settings: { silentAfterSeconds: 300 } };
const PER_WAVE = MOVES_PER_STEP + 5;
const NAMES = Array.from({ length: 3 * PER_WAVE }, (_, i) => `c${1000 + i}`);
const lastOfWave = (wave, back = 0) => NAMES[(wave + 1) * PER_WAVE - 1 - back];

const PENDING = { state: 'pending', revision: null, backRevision: null };
const PASSED = { state: 'passed', revision: 2, backRevision: null };
const REVERTED = { state: 'reverted', revision: 1, backRevision: 2 };
const SKIPPED = { ...PENDING, state: 'skipped' };
/** The rollout's state, and that of each wave's members. */
const STAGES = {
  forward: ['running', PASSED, PENDING, PENDING],
  soaking: ['running', { ...PASSED, state: 'released' }, SKIPPED, PENDING],
  failing: ['running', { ...PASSED, state: 'failed' }, PENDING, PENDING],
  done: ['running', PASSED, SKIPPED, PASSED],
  back: ['rolling-back', REVERTED, PASSED, PENDING],
  returned: ['rolling-back', SKIPPED, { ...REVERTED, state: 'skipped' }, REVERTED],
};

const candidate = { effect: 'none', paused: false, observes: false, formerLabels: {} };
const sizes = { mtu: { from: 1400, to: 8900 }, hosts: { from: 1500, to: 9000 } };
const procedure = { type: 'mtu', ...sizes, steps: ['migrate', 'finish'], at: 0, firstRevision: 2, revision: 2 };
/** What sets one member apart, in its own row, its cluster's, or the fleet's. */
const ODDITIES = {
  released: { member: { state: 'released', revision: 2 } },
  failed: { member: { state: 'failed', revision: 2, message: 'It broke' } },
  skipped: { member: { state: 'skipped', revision: 2, backRevision: null } },
  pending: { member: PENDING },
  'failed before': { member: { failure: 'It broke' } },
  postponed: { member: { postponed: { revision: 2, candidate: { ...candidate, paused: true } } } },
  'has a candidate': { cluster: { candidate } },
  disrupted: { cluster: { disruption: { revision: 2, reboots: true, labels: [] } } },
  'in a procedure': { cluster: { procedure } },
  'on hold': { cluster: { hold: { by: 'ann', reason: 'incident' } } },
  suspended: { cluster: { suspended: true } },
  ahead: { cluster: { appliedRevision: 3 } },
  degraded: { cluster: { health: 'degraded' } },
  unavailable: { cluster: { health: 'unavailable' } },
  silent: { cluster: { lastSeen: ago(301) } },
  'never seen': { cluster: { lastSeen: null } },
  guarded: { cluster: { labels: { tier: 'gold' } } },
  'unreported since a restore': { cluster: { reportedAt: ago(50) }, uptime: { restoredAt: ago(40) } },
  'unreported since an outage': { cluster: { reportedAt: ago(50) }, uptime: { upSince: ago(40), outageSeconds: 900 } },
};

describeWith(['postgres'], 'the members that a step reads', () => {
  let postgres;
  let store;
  beforeAll(async () => {
    postgres = await startPostgres();
    store = openPostgres(await postgres.createDatabase(), 2);
    await migrate(store);
    const { db } = store;
    const served = { revision: 2, servedRevision: 2, appliedRevision: 2, digest: 'd', servedDigest: 'd' };
    const times = { healthySince: ago(999), reportedAt: ago(9), lastSeen: ago(9) };
    const healthy = { ...served, ...times, health: 'healthy', features: [SEES_POOLS], labels: {}, pins: {} };
    const rollout = { id: 'r', profile: 'p', profileRevision: 1, selectors: [], state: 'running', currentWave: 1 };
    const placed = (cluster, i) => ({
      rolloutId: 'r',
      cluster,
      wave: Math.floor(i / PER_WAVE),
      fromProfileRevision: 0,
    });
    await insertRows(
      db,
      clusters,
      NAMES.map((name) => ({ name, uid: name, release: '4.20', ...healthy })),
    );
    await insertRows(db, profiles, [{ name: 'p', revision: 1, stableRevision: 0, rolloutId: 'r' }]);
    await insertRows(db, rollouts, [rollout]);
    await insertRows(
      db,
      members,
      NAMES.map((name, i) => ({ ...placed(name, i), ...PENDING })),
    );
    await insertRows(db, policies, [{ name: 'gold', revision: 1, spec: { selector: 'tier=gold', approvals: 1 } }]);
    await insertRows(db, uptime, [{ aliveUntil: ago(-3), upSince: ago(9999), outageSeconds: 0 }]);
  });
  afterAll(async () => {
    await store?.close();
    await postgres?.stop();
  });

  async function arrange(tx, { stage, maxConcurrent, maxFailures = 0, allAtOnce = false, odd }) {
    const [state, ...ofWave] = STAGES[stage];
    const waves = ofWave.map(() => ({ maxConcurrent }));
    const policy = { waves, soakSeconds: 1, deadlineSeconds: 60, maxFailures, onFailure: 'pause' };
    await tx.update(rollouts).set({ state, policy, allAtOnce });
    const staged = NAMES.map((cluster, i) => ({ cluster, ...ofWave[Math.floor(i / PER_WAVE)] }));
    await updateRows(tx, members, [members.cluster], staged);
    for (const [oddity, name] of odd) {
      const { member, cluster, uptime: times } = ODDITIES[oddity];
      if (member) await updateRows(tx, members, [members.cluster], [{ cluster: name, ...member }]);
      if (cluster) await updateRows(tx, clusters, [clusters.name], [{ name, ...cluster }]);
      if (times) await tx.update(uptime).set(times);
    }
  }

  async function expectSameDecision(situation) {
    const load = async (tx) => {
      await arrange(tx, situation);
      return [(await loadFleet(hub, tx, 'r')).fleet, (await loadFleet(hub, tx, 'r', NOW)).fleet];
    };
    const [whole, part] = await store.transaction((tx) => withSavepoint(tx, () => load(tx), false));
    expect(whole.clusters).toHaveLength(NAMES.length);
    expect(deliver(part, NOW), JSON.stringify(situation)).toEqual(deliver(whole, NOW));
    return part;
  }

  test('are no more of a sort than it could move', async () => {
    const part = await expectSameDecision({ stage: 'forward', odd: [] });
    expect(part.clusters).toHaveLength(3 * MOVES_PER_STEP);
  });

  test.each(Object.keys(ODDITIES))('give the same decision where the last of a wave is: %s', async (oddity) => {
    for (const stage of Object.keys(STAGES)) {
      for (const wave of [0, 1])
        await expectSameDecision({ stage, maxConcurrent: 2, odd: [[oddity, lastOfWave(wave)]] });
    }
  });

  test('give the decision of all members, whatever comes together', async () => {
    const name = fc.oneof(
      fc.constantFrom(...NAMES),
      fc.tuple(fc.nat(2), fc.nat(2)).map((at) => lastOfWave(...at)),
    );
    const situation = fc.record({
      stage: fc.constantFrom(...Object.keys(STAGES)),
      maxConcurrent: fc.constantFrom(1, 3, MOVES_PER_STEP + 1, undefined),
      maxFailures: fc.constantFrom(0, 9),
      allAtOnce: fc.boolean(),
      odd: fc.array(fc.tuple(fc.constantFrom(...Object.keys(ODDITIES)), name), { maxLength: 8 }),
    });
    await fc.assert(
      fc.asyncProperty(situation, async (each) => void (await expectSameDecision(each))),
      { seed: 17, numRuns: 100 },
    );
  });
});
