// When a new revision reaches the agent, and what the agent is told about it.
import { randomUUID } from 'node:crypto';
import { installFacts } from '../../domain/cloud/facts.ts';
import type { ClusterDocument } from '../../domain/document.ts';
import { isWindowOpen } from '../../domain/fleet/window.ts';
import { impactOf, type Rendition } from '../../domain/impact.ts';
import { MANAGED_PARTS, type ManagedPart, PROTOCOL_VERSION } from '../../domain/protocol.ts';
import { objectAt } from '../../domain/read.ts';
import type { Hold } from '../../domain/resources.ts';
import type { Impact } from '../../domain/verdict.ts';
import type { ClusterRow, Delivery } from '../../store/tables.ts';
import { renditionOf, type StoredCluster } from './subject.ts';

export type Serving = Pick<ClusterRow, 'servedRevision' | 'servedDigest' | 'held' | 'heldUntilWindow'>;

interface NewRevision extends Rendition {
  revision: number;
  digest: string;
  release: string;
  /** Of the step from the newest revision. */
  impact: Impact;
}

/** Measured from what is served, since the agent never sees the revisions held in between. */
function mayReboot(stored: StoredCluster | undefined, next: NewRevision): boolean {
  // Nothing is known of a new cluster's cloud.conf, so any may differ from it.
  if (!stored) return next.rendered.cloudConf !== null;
  if (stored.served === stored.newest) return next.impact.reboot;
  const before = stored.served.delivery.mode === 'observe' ? undefined : renditionOf(stored.served);
  return impactOf(before, next, stored.observed).reboot;
}

/** A Network without a spec counts as dropped, as it does for the change rules. */
function hasPart(document: ClusterDocument, part: ManagedPart): boolean {
  return (part === 'network' || part === 'operatorNetwork' ? document[part]?.spec : document[part]) !== undefined;
}

function holdFor({ document }: NewRevision, reboots: boolean): Hold | null {
  if (document.mode === 'observe') return null;
  if (document.paused) return 'paused';
  const window = document.maintenanceWindow;
  return reboots && window && !isWindowOpen(window, new Date()) ? 'maintenance-window' : null;
}

export function deliver(
  stored: StoredCluster | undefined,
  next: NewRevision,
): { delivery: Delivery; serving: Serving } {
  const { document, revision, release } = next;
  const reboots = mayReboot(stored, next);
  // A first revision is always served, as there is no older one; its agent honours the mode and the window.
  const held = stored ? holdFor(next, reboots) : null;
  const served = stored && held ? stored.served : next;
  return {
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
      maintenanceWindow: document.maintenanceWindow,
    },
    serving: {
      servedRevision: served.revision,
      servedDigest: served.digest,
      held,
      heldUntilWindow: (held === 'maintenance-window' && document.maintenanceWindow) || null,
    },
  };
}
