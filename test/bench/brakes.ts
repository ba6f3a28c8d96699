import { setTimeout as sleep } from 'node:timers/promises';
import { auditRate } from '../support/documents.ts';
import { startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { benchWrites } from './fleet.ts';
import { clusterName, median, millisecondsOf, range } from './measures.ts';

const CLUSTERS = Number(process.env.BENCH_CLUSTERS ?? 10_000);

/** Holds one cluster after another, at rest and while a profile without waves changes every cluster. */
export async function benchBrakes(build) {
  const server = await startPostgres({ fsync: 'on' });
  const hub = await startHub({ DATABASE_URL: await server.createDatabase() }, build);
  try {
    await benchWrites(hub, 0, CLUSTERS);
    let held = 0;
    const hold = () =>
      millisecondsOf(() =>
        hub.api('PUT', `/v1/clusters/${clusterName((held++ * 97) % CLUSTERS)}/hold`, { reason: 'x' }),
      );
    const atRest = [];
    for (const _ of range(0, 20)) atRest.push(await hold());

    let changeMs;
    const during = [];
    const change = () => hub.api('PUT', '/v1/profiles/audit', { selector: '', config: auditRate(50) });
    const changing = millisecondsOf(change).then((taken) => (changeMs = taken));
    const holding = (async () => {
      for (await sleep(250); changeMs === undefined; await sleep(250)) during.push(await hold());
    })();
    await Promise.all([changing, holding]);
    const slowestMs = Math.max(...during);
    const holds = { holds: during.length, atRestMs: median(atRest), medianMs: median(during), slowestMs };
    return { changeMs, ...holds, slowestShareOfChange: slowestMs / changeMs };
  } finally {
    await hub.stop();
    await server.stop();
  }
}
