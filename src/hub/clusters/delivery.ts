// When a new revision reaches the agent, and what the agent is told about it.
import { randomUUID } from 'node:crypto';
import { installFacts } from '../../domain/cloud/facts.ts';
import type { ClusterDocument, Observed } from '../../domain/document.ts';
import { isWindowOpen } from '../../domain/fleet/window.ts';
import { impactOf, type Rendition } from '../../domain/impact.ts';
import { MANAGED_PARTS, type ManagedPart, PROTOCOL_VERSION } from '../../domain/protocol.ts';
import { objectAt } from '../../domain/read.ts';
import type { Hold } from '../../domain/resources.ts';
import type { Impact } from '../../domain/verdict.ts';
import type { ClusterRow, Delivery, RevisionRow } from '../../store/tables.ts';
import { effectiveOf, renditionOf, type StoredCluster } from './subject.ts';

export type Serving = Pick<ClusterRow, 'servedRevision' | 'servedDigest' | 'held' | 'heldUntilWindow'>;

interface NewRevision extends Rendition {
  revision: number;
  digest: string;
  release: string;
  /** Of the step from the newest revision. */
  impact: Impact;
}

/** What was only observed never reached the cluster, so a step from it starts from what is live there. */
export function impactFrom(earlier: RevisionRow | undefined, next: Rendition, live: Observed | undefined): Impact {
  const wasApplied = earlier && !(live && earlier.delivery.mode === 'observe');
  return impactOf(wasApplied ? renditionOf(earlier) : undefined, next, live);
}

/** A profile that takes its window away along with its config must not reboot the nodes at once. */
function windowFor(
  stored: StoredCluster | undefined,
  { document, impact }: NewRevision,
): Delivery['maintenanceWindow'] {
  const wasInherited = stored && !stored.newest.document.maintenanceWindow;
  const leaving = wasInherited && impact.reboot ? effectiveOf(stored.newest).maintenanceWindow : undefined;
  return document.maintenanceWindow ?? leaving;
}

/** A Network without a spec counts as dropped, as it does for the change rules. */
function hasPart(document: ClusterDocument, part: ManagedPart): boolean {
  return (part === 'network' || part === 'operatorNetwork' ? document[part]?.spec : document[part]) !== undefined;
}

function holdFor(document: ClusterDocument, awaited: Delivery['maintenanceWindow']): Hold | null {
  if (document.mode === 'observe') return null;
  if (document.paused) return 'paused';
  return awaited && !isWindowOpen(awaited, new Date()) ? 'maintenance-window' : null;
}

export function deliver(
  stored: StoredCluster | undefined,
  next: NewRevision,
): { delivery: Delivery; serving: Serving; impact: Impact } {
  const { document, revision, release } = next;
  // The agent never sees the revisions that were held in between.
  const fromServed =
    stored && stored.served !== stored.newest ? impactFrom(stored.served, next, stored.observed) : next.impact;
  // Nothing is known of a new cluster's cloud.conf, so any may differ from it.
  const reboots = stored ? fromServed.reboot : next.rendered.cloudConf !== null;
  const window = windowFor(stored, next);
  // A first revision is always served, as there is no older one; its agent honours the mode and the window.
  const held = stored ? holdFor(document, reboots ? window : undefined) : null;
  const served = stored && held ? stored.served : next;
  return {
    impact: held ? next.impact : fromServed,
    delivery: {
      protocol: PROTOCOL_VERSION,
      uid: stored?.row.uid ?? randomUUID(),
      parts: MANAGED_PARTS.filter((part) => hasPart(document, part)),
      platformSpec: objectAt(document, 'infrastructure', 'spec', 'platformSpec'),
      mode: document.paused ? 'observe' : (document.mode ?? 'enforce'),
      release,
      facts: installFacts(document.infrastructure),
      waive: document.waive ?? [],
      rebootRevision: reboots ? revision : (stored?.served.delivery.rebootRevision ?? 0),
      maintenanceWindow: window,
    },
    serving: {
      servedRevision: served.revision,
      servedDigest: served.digest,
      held,
      heldUntilWindow: (held === 'maintenance-window' && window) || null,
    },
  };
}
