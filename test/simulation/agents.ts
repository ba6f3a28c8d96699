// A simulated cluster with its agent. It takes bundles as the real agent does, and remembers what it has told the hub.
import { isDeepStrictEqual } from 'node:util';
import { parseAllDocuments } from 'yaml';
import { reasonToWait, rebootsNodes } from '../../src/agent/converge.ts';
import { DEGRADED, HEALTHY, PROGRESSING } from '../support/documents.ts';
import { alike, CONTENT, ON_NODES, observedOf } from './documents.ts';

export const isRebootBetween = (a, b) => !alike(a.document, b.document, [...ON_NODES, 'migratesFrom']);
export const isChangeBetween = (a, b) => !alike(a.document, b.document, [...CONTENT, 'migratesFrom']);

/** It is installed with what its first bundle holds. */
export function newCluster(name, served) {
  return {
    name,
    range: served.document.range,
    release: '4.20',
    /** What the hub would give it now, and what its agent last got. */
    served,
    fetched: undefined,
    /** What it is to run: the last bundle in enforce mode that it was served. */
    target: served,
    has: served,
    applied: undefined,
    isRebooting: false,
    isDegraded: false,
    isCutOff: false,
    mayWriteProxy: false,
    /** Its last report. */
    told: undefined,
  };
}

function isDue({ fetched, applied, has, isRebooting }, time) {
  const { bundle } = fetched;
  if (applied === bundle || bundle.revision < (applied?.revision ?? 0)) return false;
  if (!isChangeBetween(has, fetched)) return true;
  const steps = [{ needsNodesDone: has.document.migratesFrom !== fetched.document.migratesFrom }];
  const facts = {
    reboots: rebootsNodes(bundle, applied, [], [], () => undefined),
    nodesDone: !isRebooting,
    now: new Date(time),
  };
  return bundle.mode === 'enforce' && !reasonToWait(bundle, steps, facts);
}

const GRANTS = [
  'networks.config.openshift.io',
  'networks.operator.openshift.io',
  'infrastructures.config.openshift.io',
  'configmaps',
].map((resource) => `objects:${resource}`);
const PROXY_GRANT = 'write:proxies.config.openshift.io/cluster';

function reportOf(cluster) {
  const { applied, fetched, isRebooting, isDegraded, mayWriteProxy } = cluster;
  const isBehind = fetched.bundle.revision > (applied?.revision ?? 0);
  const waits = isBehind && fetched.bundle.mode === 'enforce';
  return {
    appliedRevision: applied?.revision ?? 0,
    appliedDigest: applied?.digest,
    attemptedRevision: isBehind && !waits ? fetched.bundle.revision : undefined,
    conditions: isDegraded ? DEGRADED : isRebooting || waits ? PROGRESSING : HEALTHY,
    nodes: { total: 3, updated: isRebooting ? 1 : 3, degraded: 0, done: !isRebooting },
    observed: observedOf(cluster),
    agent: { version: '0.3.0', features: [...GRANTS, ...(mayWriteProxy ? [PROXY_GRANT] : [])] },
  };
}

/** With its own token, and the ETag that it has. */
export async function poll(world, clusters) {
  const replies = await Promise.all(
    clusters.map(({ name, fetched }) => {
      const options = { token: world.ledger.tokens[name], headers: fetched && { 'if-none-match': fetched.etag } };
      return world.hub.request('GET', `clusters/${name}/bundle`, undefined, options);
    }),
  );
  await world.hub.settle();
  for (const [i, cluster] of clusters.entries()) {
    const { status, headers } = replies[i];
    if (status >= 400) throw new Error(`The hub refused a poll of ${cluster.name}`);
    // After a restore, the poll itself can change what the hub serves.
    if (status === 200 && headers.get('etag') !== cluster.served.etag) await world.look();
    world.judge.onPoll(cluster, status === 200);
    if (status === 200) cluster.fetched = cluster.served;
  }
}

export function applyDue(world, cluster) {
  if (!cluster.fetched || !isDue(cluster, world.time)) return;
  world.judge.onApply(cluster);
  cluster.isRebooting ||= isRebootBetween(cluster.has, cluster.fetched);
  Object.assign(cluster, { has: cluster.fetched, applied: cluster.fetched.bundle });
  world.lastChanged = cluster.name;
}

/** As the real agent, it repeats a report only where the hub may have lost it. */
export async function report(world, cluster) {
  if (!cluster.fetched) return;
  const body = reportOf(cluster);
  if (isDeepStrictEqual(body, cluster.told?.body)) return;
  const options = { token: world.ledger.tokens[cluster.name] };
  const { status } = await world.hub.request('PUT', `clusters/${cluster.name}/status`, body, options);
  if (status >= 400) throw new Error(`The hub refused a report of ${cluster.name}`);
  const { release, isDegraded, isRebooting, has, told } = cluster;
  const isHealthy = !isDegraded && !isRebooting;
  const healthySince = isHealthy ? (told?.document === has.document && told.healthySince) || world.time : undefined;
  cluster.told = { body, release, isDegraded, healthySince, document: has.document };
  world.judge.onReport(cluster);
}

/** A person applies the manifest that the hub makes now. A permission that the agent has is left to it. */
export async function applyManifest(world, cluster) {
  const { body } = await world.hub.request('POST', `clusters/${cluster.name}/agent-manifest`, {});
  const rules = parseAllDocuments(body).flatMap((document) => document.toJS().rules ?? []);
  cluster.mayWriteProxy ||= rules.some(
    ({ resources, verbs }) => resources.includes('proxies') && verbs.includes('patch'),
  );
}

async function changeAndReport(world, clusters, change) {
  for (const cluster of clusters) {
    await change(cluster);
    await report(world, cluster);
  }
}

/** Each takes the clusters that the step names, or all, but none that is cut off. */
export const AGENT_STEPS = {
  poll: (world, _, clusters) => poll(world, clusters),
  async sync(world, { isQuiet }, clusters) {
    await poll(world, clusters);
    for (const cluster of clusters) applyDue(world, cluster);
    if (!isQuiet) for (const cluster of clusters) await report(world, cluster);
  },
  finish: (world, { mends }, clusters) =>
    changeAndReport(world, clusters, (cluster) => {
      if (mends) cluster.isDegraded = false;
      if (!cluster.isDegraded) cluster.isRebooting = false;
    }),
  degrade: (world, _, clusters) =>
    changeAndReport(world, clusters, (cluster) => Object.assign(cluster, { isDegraded: true })),
  upgrade: (world, _, clusters) =>
    changeAndReport(world, clusters, (cluster) => Object.assign(cluster, { release: '4.21' })),
  manifest(world, _, clusters) {
    const waiting = clusters.filter(({ listed }) => listed.held === 'agent-outdated');
    return changeAndReport(world, waiting, (cluster) => applyManifest(world, cluster));
  },
};
