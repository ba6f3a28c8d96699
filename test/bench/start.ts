// What a user meets: the hub as `npm start` runs it, from cold and on a small heap, with clusters that all differ.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { auditRate } from '../support/documents.ts';
import { ROOT, startHub } from '../support/hub.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { startBaseline } from './baseline.ts';
import { createClusters, edited, reportAll, thirtyObjects } from './clusters.ts';
import { inTurns, pollsOf, ROUND_SECONDS } from './fleet.ts';
import { rawRequest, timeToAnswer } from './load.ts';
import { clusterName, median, memoryMb, millisecondsOf, range, scattered } from './measures.ts';

const FLEET = Number(process.env.BENCH_CLUSTERS ?? 10_000);
const [PER_ROUND, WARM_UP, WRITERS, POLLERS, CHANGES] = [FLEET / 5, FLEET / 2, 32, 64, 3];
const PORTS = { spec: { serviceNodePortRange: '30000-32768' } };

const ofRound = (round) => range(round * PER_ROUND, (round + 1) * PER_ROUND);

async function valueIn(hub, expression) {
  return Number((await query(hub.env.DATABASE_URL, `select ${expression} as value`))[0].value);
}

/** Takes turns between two ways of writing to each round's clusters. */
async function writesInTurns(hub, own, ofBaseline) {
  const walBytes = () => valueIn(hub, `pg_current_wal_lsn() - '0/0'`);
  const before = await walBytes();
  const rates = [own, ofBaseline].map((seconds) => async (round) => PER_ROUND / (await seconds(ofRound(round))));
  const [rate, baseline] = await inTurns(rates);
  const walKb = ((await walBytes()) - before) / FLEET / 1024;
  return { rate: rate.figure, baseline: baseline.figure, timesBaseline: baseline.ratio, walKb };
}

/** Seconds to put the profile, which must change every cluster. */
async function changeProfile(hub, name, config) {
  const started = performance.now();
  const { clusters } = await hub.api('PUT', `/v1/profiles/${name}`, { selector: '', config });
  if (clusters.length !== FLEET) throw new Error(`The profile changed only ${clusters.length} clusters`);
  return (performance.now() - started) / 1000;
}

/** Holds a further cluster every 250 ms while the profile changes, and releases them afterwards. */
async function changeWithHolds(hub, config) {
  const holdOf = (i) => `/v1/clusters/${clusterName((i * 97) % FLEET)}/hold`;
  const holdMs = [];
  let seconds;
  async function hold() {
    for (await sleep(250); seconds === undefined; await sleep(250))
      holdMs.push(await millisecondsOf(() => hub.api('PUT', holdOf(holdMs.length), { reason: 'x' })));
  }
  await Promise.all([changeProfile(hub, 'audit', config).then((taken) => (seconds = taken)), hold()]);
  for (const i of holdMs.keys()) await hub.api('DELETE', holdOf(i));
  return { seconds, slowestHold: Math.max(...holdMs) / 1000 / seconds };
}

async function settledSize(hub) {
  await query(hub.env.DATABASE_URL, 'vacuum full');
  return (await valueIn(hub, 'pg_database_size(current_database())')) / 2 ** 20;
}

export async function* benchStart() {
  const baseline = await startBaseline(FLEET, WARM_UP);
  const server = await startPostgres({ fsync: 'on' });
  const { start } = JSON.parse(readFileSync(`${ROOT}package.json`, 'utf8')).scripts;
  const nodeArguments = ['--max-old-space-size=256', ...start.split(' ').slice(1, -1)];
  const newHub = async () => startHub({ DATABASE_URL: await server.createDatabase() }, { nodeArguments });

  const hub = await newHub();
  const creates = await writesInTurns(
    hub,
    (numbers) => createClusters(hub, numbers, WRITERS),
    (numbers) => baseline.secondsToCreate(numbers, WRITERS),
  );
  yield { creates };
  await reportAll(hub);
  const noneMb = await settledSize(hub);

  const patch = (i) => rawRequest('PATCH', `/v1/clusters/${clusterName(i)}`, hub.token, { body: { network: PORTS } });
  const edits = await writesInTurns(
    hub,
    (numbers) => timeToAnswer(hub.url, scattered(numbers).map(patch), 200, WRITERS),
    (numbers) => baseline.secondsToPatch(numbers, PORTS, WRITERS),
  );
  yield { edits };

  const changes = [];
  for (const i of range(0, CHANGES)) {
    await reportAll(hub);
    const first = FLEET + WARM_UP + i * PER_ROUND;
    const baselineSeconds = 5 * (await baseline.secondsToCreate(range(first, first + PER_ROUND), WRITERS));
    const { seconds, slowestHold } = await changeWithHolds(hub, auditRate(50 + i));
    changes.push({ seconds, share: seconds / baselineSeconds, slowestHold });
  }
  const middle = (key) => median(changes.map((change) => change[key]));
  const slowestHoldShare = Math.max(...changes.map(({ slowestHold }) => slowestHold));
  yield { profile: { seconds: middle('seconds'), shareOfBaseline: middle('share'), slowestHoldShare } };

  const withObjects = await newHub();
  await withObjects.api('PUT', '/v1/profiles/objects', { selector: '', config: { objects: thirtyObjects(0) } });
  const createsWithObjects = FLEET / (await createClusters(withObjects, range(0, FLEET), WRITERS));
  await reportAll(withObjects);
  const thirtyMb = await settledSize(withObjects);
  yield { database: { noneMb, thirtyMb, times: thirtyMb / noneMb }, createsWithObjects };

  for (const [objects, each] of [hub, withObjects].entries()) {
    const [polls, reads] = await inTurns([
      await pollsOf(each, POLLERS),
      () => baseline.readRate(ROUND_SECONDS, POLLERS),
    ]);
    yield { polls: { objects: 30 * objects, rate: polls.figure, baseline: reads.figure, timesBaseline: reads.ratio } };
  }
  await baseline.stop();

  const withOne = await newHub();
  await withOne.api('PUT', '/v1/profiles/objects', { selector: '', config: { objects: [edited(0)] } });
  await createClusters(withOne, range(0, FLEET), WRITERS);
  await reportAll(withOne);
  const [ofThirty, ofOne] = await inTurns(
    [
      (round) => changeProfile(withObjects, 'objects', { objects: thirtyObjects(round + 1) }),
      (round) => changeProfile(withOne, 'objects', { objects: [edited(round + 1)] }),
    ],
    CHANGES,
  );
  yield { objectEdit: { ofThirtySeconds: ofThirty.figure, ofOneSeconds: ofOne.figure, times: ofOne.ratio } };

  const hubs = [hub, withObjects, withOne];
  yield { peakMb: Math.max(...hubs.map(({ pid }) => memoryMb(pid, 'VmHWM'))) };
  await Promise.all(hubs.map((each) => each.stop()));
  await server.stop();
}
