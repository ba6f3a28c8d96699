import { fileURLToPath } from 'node:url';
import { plain } from '../support/documents.ts';
import { query } from '../support/postgres.ts';
import { freePort, launch } from '../support/process.ts';
import { rateOf, rawRequest, timeToAnswer } from './load.ts';
import { clusterName, median, millisecondsOf, range, scattered } from './measures.ts';

const ROUNDS = 5;
export const ROUND_SECONDS = 4;

/** Creates a second. */
export async function benchWrites(hub, from, to) {
  const requests = scattered(range(from, to)).map((i) => {
    const body = plain({ labels: { env: i % 10 === 0 ? 'staging' : 'prod' } });
    return rawRequest('PUT', `/v1/clusters/${clusterName(i)}`, hub.token, { body });
  });
  return (to - from) / (await timeToAnswer(hub.url, requests, 201));
}

/** Gives every cluster its own token, straight in the database, and returns what its agent would know. */
export async function agentsOf(hub) {
  const sql = (text) => query(hub.env.DATABASE_URL, text);
  await sql(`insert into tokens (id, hash, name, role, cluster)
    select name, encode(sha256(('fc_' || uid)::bytea), 'hex'), name, 'agent', name from clusters on conflict do nothing`);
  // Autovacuum would do this within a minute. Until then, the hub may keep the plan that it got for an empty table.
  await sql('analyze tokens');
  return scattered(
    await sql(`select name, 'fc_' || uid as token, format('"%s-%s"', served_revision, served_tag) as etag
      from clusters order by name`),
  );
}

async function bundlesSent(hub) {
  return /operation="getBundle",status="200"\} (\d+)/.exec(await hub.api('GET', '/metrics'))?.[1];
}

/** Takes each measure in turn, several times over, so that all meet the same machine. Ratios are the first's to each. */
export async function inTurns(measures, count = ROUNDS) {
  const rounds = [];
  for (const round of range(0, count)) {
    const figures = [];
    for (const measure of measures) figures.push(await measure(round));
    rounds.push(figures);
  }
  return measures.map((_, i) => ({
    figure: median(rounds.map((figures) => figures[i])),
    ratio: median(rounds.map((figures) => figures[0] / figures[i])),
  }));
}

/** Gives a measure of unchanged polls a second, which can be aimed at another server too. */
export async function pollsOf(hub, connections?) {
  const requests = (await agentsOf(hub)).map(({ name, token, etag }) =>
    rawRequest('GET', `/v1/clusters/${name}/bundle`, token, { etag }),
  );
  // Long enough for every agent's first poll, which sets its lastSeen.
  await rateOf(hub.url, requests, Math.max(3, Math.ceil(requests.length / 7000)));
  return async (round, url = hub.url) => {
    const start = Math.floor((round * requests.length) / ROUNDS);
    const sentBefore = await bundlesSent(hub);
    const rate = await rateOf(url, [...requests.slice(start), ...requests.slice(0, start)], ROUND_SECONDS, connections);
    if ((await bundlesSent(hub)) !== sentBefore) throw new Error('Some polls were not answered 304');
    return rate;
  };
}

export async function benchPolls(hub, baseline) {
  const polls = await pollsOf(hub);
  const port = await freePort();
  const bareUrl = `http://127.0.0.1:${port}`;
  const script = fileURLToPath(new URL('bare-hono.ts', import.meta.url));
  const server = launch(process.execPath, ['--import', 'tsx', script], { env: { ...process.env, PORT: port } });
  await server.ready(() => fetch(bareUrl));
  await polls(0, bareUrl);
  const [own, bare, reads] = await inTurns([
    polls,
    (round) => polls(round, bareUrl),
    () => baseline.readRate(ROUND_SECONDS),
  ]);
  await server.stop();
  return { polls: own.figure, shareOfBare: bare.ratio, baselineReads: reads.figure, timesBaseline: reads.ratio };
}

/** Gives a measure of the milliseconds for a page of 100 that a selector filters, from anywhere in the list. */
export function pagesOf(hub, clusters) {
  return async (round) => {
    const times = [];
    for (const i of range(round * 200, (round + 1) * 200)) {
      const path = `/v1/clusters?selector=env=prod&cursor=${clusterName((i * 7919) % (clusters - 200))}`;
      times.push(await millisecondsOf(() => hub.api('GET', path)));
    }
    return median(times);
  };
}

/** Gives a measure of creates a second, each round of which adds 2,000 clusters. */
export function writesOf(hub, clusters) {
  return (round) => benchWrites(hub, clusters + round * 2000, clusters + (round + 1) * 2000);
}
