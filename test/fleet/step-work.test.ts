import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { goesBack, stageOfMember } from '../../src/domain/delivery/summary.ts';
import { gateWithoutLimits, loadRules } from '../../src/hub/changes/serve.ts';
import { submitChanges } from '../../src/hub/changes/submit.ts';
import { putStatus } from '../../src/hub/clusters/report.ts';
import { createHub } from '../../src/hub/core/hub.ts';
import { readHubSettings } from '../../src/hub/core/settings.ts';
import { loadDecision } from '../../src/hub/delivery/rollout-step.ts';
import { tick, tryStep } from '../../src/hub/delivery/step.ts';
import { abortRollout } from '../../src/hub/rollouts/control.ts';
import { getRollout } from '../../src/hub/rollouts/read.ts';
import { openEmbedded } from '../../src/store/embedded.ts';
import { findBatch } from '../../src/store/member-summary.ts';
import { listMembers } from '../../src/store/members.ts';
import { migrate } from '../../src/store/migrate.ts';
import { markSeen } from '../../src/store/polls.ts';
import { openPostgres } from '../../src/store/postgres.ts';
import { findRollouts } from '../../src/store/rollouts.ts';
import { auditRate, HEALTHY, plain } from '../support/documents.ts';
import { startPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/process.ts';
import { describeWith } from '../support/suite.ts';

const caller = { id: null, name: 'admin', role: 'admin', cluster: null, scope: [], requestId: null };
const nameOf = (i) => `c-${String(i).padStart(4, '0')}`;

/** A hub that steps only when told to, on a clock that the test moves. The first `early` clusters are in ring 0. */
async function startFleet(store, size, early) {
  await migrate(store);
  let time = Date.now();
  const now = () => new Date(time);
  const hub = createHub({ store, settings: readHubSettings({}), log: console, now, nudgeRollouts() {} });
  const sql = (text, ...values) => store.db.send(text, values);
  const submit = (changes) => submitChanges(hub, { caller, changes });
  const names = Array.from({ length: size }, (_, i) => nameOf(i));
  const documentOf = (i) => plain({ labels: { ring: i < early ? '0' : '1' } });
  await submit(names.map((name, i) => ({ kind: 'Cluster', name, action: 'put', document: documentOf(i) })));
  let rate = 0;

  const fleet = {
    ...{ hub, sql, submit, names },
    pass: (seconds) => (time += seconds * 1000),
    steps: () => tick(hub, { rounds: 100, validSeconds: 86_400 }),
    hear: (...heard) => markSeen(store.db, heard, now(), 300),
    async report(reporting) {
      const served = new Map(await sql('select name, served_revision from clusters'));
      await Promise.all(
        reporting.map((name) =>
          putStatus(hub, { name, caller, appliedRevision: served.get(name), conditions: HEALTHY }),
        ),
      );
    },
    async start(waves, maxFailures = 0, more = {}) {
      const rollout = { waves, soakSeconds: 0, deadlineSeconds: 3600, maxFailures, onFailure: 'pause' };
      const spec = { priority: 0, selector: '', config: { ...auditRate(++rate), ...more }, rollout };
      await submit([{ kind: 'Profile', name: 'audit', action: 'put', spec }]);
      await fleet.steps();
      return (await sql('select rollout_id from profiles'))[0][0];
    },
    released: async (id) => (await listMembers(store.db, id, { states: ['released'] })).map(({ cluster }) => cluster),
    /** The clusters that are under way prove themselves. */
    async advance(id) {
      await fleet.report(await fleet.released(id));
      await fleet.steps();
    },
  };
  await fleet.report(names);
  return fleet;
}

describeWith(['postgres'], "a rollout's step", () => {
  let postgres;
  const stores = [];
  const opened = (store) => stores[stores.push(store) - 1];
  const newDatabase = async () => opened(openPostgres(await postgres.createDatabase(), 2));
  beforeAll(async () => {
    postgres = await startPostgres({ autovacuum: 'off' });
  });
  afterEach(() => Promise.all(stores.splice(0).map((store) => store.close())));
  afterAll(() => postgres?.stop());

  test('and a report read few of the members that are queued or done, whatever Postgres believes of them', async () => {
    const ROWS_READ = `select sum(seq_tup_read + idx_tup_fetch)::integer from pg_stat_xact_user_tables
      where relname in ('rollout_members', 'clusters')`;
    const store = await newDatabase();
    let rowsRead = 0;
    const counting = (work) => async (tx) => {
      const [[before]] = await tx.send(ROWS_READ, []);
      const result = await work(tx);
      rowsRead += (await tx.send(ROWS_READ, []))[0][0] - before;
      return result;
    };
    const fleet = await startFleet({ ...store, transaction: (work) => store.transaction(counting(work)) }, 3000, 1000);
    const { hub, sql } = fleet;

    /** A thousand have passed each wave, and a thousand are queued. */
    async function underWay() {
      const id = await fleet.start([{ selector: 'ring=0', maxConcurrent: 5 }, { maxConcurrent: 5 }]);
      await sql(
        `update rollout_members set state = 'passed', moved_at = now(), revision = 1, wait = null, look_at = null
        where rollout_id = $1 and cluster < $2`,
        id,
        nameOf(2000),
      );
      await sql('update clusters set disruption = null where disruption is not null');
      await sql('insert into wakeups (subject) values ($1)', id);
      await fleet.steps();
      return id;
    }
    async function expectFewReads(id, when) {
      // Postgres may settle on one plan for a prepared statement at its sixth run.
      for (let i = 0; i < 8; i++) {
        const before = await fleet.released(id);
        rowsRead = 0;
        await fleet.report(before);
        expect(rowsRead, `a report ${when}`).toBeLessThan(200);
        rowsRead = 0;
        await tryStep(hub, id);
        expect(rowsRead, `a step ${when}`).toBeLessThan(800);
        expect((await fleet.released(id)).filter((name) => !before.includes(name))).toHaveLength(5);
      }
    }
    await expectFewReads(await underWay(), 'without statistics');
    await sql('analyze');
    const id = await underWay();
    await expectFewReads(id, 'with those of an earlier rollout');
    await sql('analyze');
    await expectFewReads(id, 'with fresh ones');
    await abortRollout(hub, caller, id, { rollback: true });
    await fleet.steps();
    await expectFewReads(id, 'on the way back');
  });

  test('decides from its short counts as a reader does from the whole ones', async () => {
    const fleet = await startFleet(await newDatabase(), 900, 450);
    const { hub, sql } = fleet;
    const { db } = hub.store;
    const id = await fleet.start([{ selector: 'ring=0', maxConcurrent: 150 }, {}], 1000);
    const gate = gateWithoutLimits(hub, await loadRules(hub, db, []));
    const outcomes = new Set();
    for (let seed = 0; seed < 60; seed++) {
      const chance = (what) => `(abs(hashtext(cluster || '${what}${seed}')) % 100)`;
      const [pending, released, waiting] = [
        [0, 30, 60][seed % 3],
        [0, 25, 31, 40][seed % 4],
        [0, 10, 60, 100, 95][seed % 5],
      ];
      await sql(`update rollout_members set
        state = case when ${chance('state')} < ${pending} then 'pending'
          when ${chance('state')} < ${pending + released} then 'released' else 'skipped' end,
        moved_at = case when ${chance('state')} >= ${pending} then now() end,
        back_revision = case when ${chance('back')} < ${seed < 30 ? 0 : seed < 45 ? 50 : 100} then 3 end,
        failure = case when ${chance('failure')} < 40 then 'It broke' end,
        wait = case when ${chance('wait')} < ${waiting} then
          jsonb_build_object('endsBy', 'itself', 'message', 'Reason ' || ${chance('reason')} % 2) end`);
      const [stored] = await findRollouts(db, [id]);
      const rollout = { ...stored, state: seed < 30 ? 'running' : 'rolling-back' };
      const [ofStep, ofReader] = await Promise.all(
        ['step', 'reader'].map(async (purpose) => {
          const { change, batch, isStuck } = (await loadDecision(db, rollout, gate, purpose)).decision;
          return { change, isStuck, batch: batch && { ...batch, slots: batch.slots.room } };
        }),
      );
      expect(ofStep, `seed ${seed}`).toEqual(ofReader);
      const { batch, change } = ofStep;
      outcomes.add(change?.state ?? (batch ? 'moves' : 'waits'));
      if (!batch) continue;

      const isBack = goesBack(rollout);
      const rank = ({ failure, state }) => (isBack ? (failure ? 0 : 2) + (state === 'released' ? 0 : 1) : 0);
      const next = (await listMembers(db, id, { wave: batch.wave }))
        .filter((member) => stageOfMember(member, isBack) === 'queued' && !member.wait)
        .sort((a, b) => rank(a) - rank(b))
        .slice(0, batch.count);
      const found = await findBatch(db, rollout, { ...batch, first: [] });
      expect(new Set(found), `seed ${seed}`).toEqual(new Set(next));
    }
    expect([...outcomes].sort()).toEqual(['aborted', 'completed', 'moves', 'waits']);
  });

  test('moves a cluster whose pods restart only while fewer than its wave allows reboot', async () => {
    const fleet = await startFleet(await newDatabase(), 3, 3);
    const [unproven, passed, queued] = fleet.names;
    const id = await fleet.start([{ maxConcurrent: 2 }]);
    await fleet.report([passed]);
    const disrupt = (name, reboots) => {
      const disruption = { revision: 9, since: fleet.hub.now(), reboots, labels: [] };
      return fleet.sql(
        'update clusters set disruption = $1::text::json where name = $2',
        JSON.stringify(disruption),
        name,
      );
    };
    await Promise.all([disrupt(unproven, true), disrupt(passed, true), disrupt(queued, false)]);
    await tryStep(fleet.hub, id);
    expect(await fleet.released(id)).toEqual([unproven]);
    await disrupt(unproven, false);
    await tryStep(fleet.hub, id);
    expect(await fleet.released(id)).toEqual([unproven, queued]);
  });

  test('passes a cluster whose poll is recorded after a later report', async () => {
    const fleet = await startFleet(await newDatabase(), 1, 1);
    const id = await fleet.start([{}]);
    await fleet.report(fleet.names);
    fleet.pass(-1);
    await fleet.hear(...fleet.names);
    fleet.pass(1);
    await fleet.steps();
    expect((await getRollout(fleet.hub, caller, id)).state).toBe('completed');
  });

  describe.each(['postgres', 'embedded'])('with clusters that passed an earlier wave (%s)', (kind) => {
    const [a, b, c, d, e, f] = [0, 1, 2, 3, 4, 5].map(nameOf);
    const WAVES = [{ selector: 'ring=0' }, { maxConcurrent: 1 }];
    const start = async () =>
      startFleet(kind === 'postgres' ? await newDatabase() : opened(await openEmbedded(scratchFolder('data'))), 6, 2);
    const standing = async (fleet, id) => [
      await fleet.released(id),
      (await getRollout(fleet.hub, caller, id)).waitingFor,
    ];
    const awaits = (names) => [[], `${names}, which passed an earlier wave, to be heard again`];

    test('stops once more of them are silent than may fail, and goes on once they are heard', async () => {
      const fleet = await start();
      const id = await fleet.start(WAVES, 1);
      await fleet.advance(id);
      fleet.pass(200);
      await fleet.hear(b);
      await fleet.advance(id);
      fleet.pass(101);
      await fleet.advance(id);
      expect(await fleet.released(id)).toEqual([e]);
      fleet.pass(200);
      await fleet.advance(id);
      expect(await standing(fleet, id)).toEqual(awaits(`${a} and 1 more`));
      await fleet.hear(a);
      await fleet.steps();
      expect(await fleet.released(id)).toEqual([f]);
    });

    test('counts one that passes its wave after the next has begun', async () => {
      const fleet = await start();
      const id = await fleet.start(WAVES, 0, { network: { spec: { serviceNodePortRange: '30000-32768' } } });
      const edit = (name, patch) => fleet.submit([{ kind: 'Cluster', name, action: 'patch', patch }]);
      // An edit that overrides a part of the change has its cluster skipped, until it is taken back.
      for (const name of [a, b]) await edit(name, auditRate(99));
      await fleet.steps();
      expect(await fleet.released(id)).toEqual([c]);

      await edit(a, { operatorNetwork: null });
      await fleet.steps();
      await fleet.advance(id);
      expect(await fleet.released(id)).toEqual([d]);
      fleet.pass(301);
      await fleet.advance(id);
      expect(await standing(fleet, id)).toEqual(awaits(a));
    });
  });
});
