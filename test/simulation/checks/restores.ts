// Guarantee 4: a restored hub cannot know what happened after its backup, and must undo none of it by itself.
import { isChangeBetween } from '../agents.ts';
import { newestUnsettled, OPEN_STATES, presentOf } from '../ledger.ts';
import { demand } from './violation.ts';

/** What the hub knew when it made a backup, besides the ledger. */
export function knownNow({ clusters, judge }) {
  const facts = ({ disruption, migration, window, hasGlass }) => ({
    ...{ disruption, window, hasGlass },
    migration: migration && { ...migration, change: undefined },
  });
  return {
    clusters: new Map([...clusters.values()].map((cluster) => [cluster, facts(cluster)])),
    tags: new Set(judge.bundlesByTag.keys()),
  };
}

export function noteRestore({ ledger, clusters, backup: { known } }) {
  for (const change of newestUnsettled(ledger)) if (OPEN_STATES.includes(change.state)) change.stoppedBy ??= 'restore';
  for (const cluster of clusters.values()) {
    const { name, fetched } = cluster;
    const { disruption, migration, window, hasGlass } = known.clusters.get(cluster) ?? {};
    if (cluster.disruption !== disruption) cluster.disruption = undefined;
    Object.assign(cluster, { migration, window, hasGlass, present: presentOf(ledger, name) });
    Object.assign(cluster, { told: undefined, heardAt: undefined });
    cluster.isLost = Boolean(fetched) && !known.tags.has(name + fetched.etag);
    cluster.isHeldByHand = cluster.isLost && fetched.bundle.mode === 'observe' && fetched.document.mode !== 'observe';
  }
}

/** For a poll that is answered with a bundle. */
export function checkFetched({ name, served, fetched, isLost, isHeldByHand }) {
  if (served.bundle.mode !== 'enforce') return;
  demand(!isHeldByHand, 4, `The restored hub lifted the hold of ${name} by itself`);
  demand(!isLost || !isChangeBetween(fetched, served), 4, `The restored hub changed ${name} by itself`);
}
