// What the hub has stored of one cluster. Planning a write and deciding on its delivery are pure functions of this
// snapshot.

import type { OwnedBlock } from '../addresses/blocks.ts';
import type { ClusterDocument, Observed, RenderedDocument } from '../cluster/document.ts';
import type { ClusterSchemas } from '../evaluation/load-schemas.ts';
import type { BundleContent } from '../kinds/bundle.ts';
import type { AgentInfo } from '../model/objects.ts';
import type { Capacity, Finding, Impact, Rendered } from '../model/verdict.ts';
import type { ProfileRevisions } from '../profiles/catalog.ts';
import type { PatchedDocument, Sources } from '../profiles/sources.ts';
import type { FleetCluster, Membership } from './state.ts';

/** A bundle without its number, digest and rendered parts. Its `restore` lists what the agent must put back. */
export type BundleSettings = Omit<BundleContent, 'cluster' | 'revision' | 'digest' | keyof Rendered> &
  Pick<ClusterDocument, 'maintenanceWindow'>;

export interface StoredRevision extends RenderedDocument {
  cluster: string;
  revision: number;
  digest: string;
  actor: string;
  cause: string;
  warnings: Finding[];
  impact: Impact;
  /** The effective document. Null where that is `document`, the cluster's own as it was last written. */
  layered: ClusterDocument | null;
  delivery: BundleSettings;
  capacity: Capacity | null;
  /** The revisions of the profiles that it was composed from. Null or absent where that was not recorded. */
  profiles?: ProfileRevisions | null;
}

export interface StoredCluster {
  row: FleetCluster & { uid: string; release: string; platform: string | null; rollouts: readonly string[] };
  patched?: PatchedDocument;
  newest: StoredRevision;
  served: StoredRevision;
  applied: StoredRevision | undefined;
  observed: Observed | undefined;
  /** The schemas of the cluster's API server, where its agent has sent them. */
  schemas?: ClusterSchemas;
  /** Absent until an agent has reported, and null where the report did not describe it. */
  agent?: AgentInfo | null;
}

export interface ClusterSnapshot {
  name: string;
  /** Undefined where the cluster does not exist yet. */
  stored: StoredCluster | undefined;
  allocations: OwnedBlock[];
  /** Its memberships in the rollouts that have not completed, and in those that the set supersedes. */
  memberships: Membership[];
}

export function effectiveOf(revision: Pick<StoredRevision, 'layered' | 'document'>): ClusterDocument {
  return revision.layered ?? revision.document;
}

export function renderedDocumentOf(revision: StoredRevision): RenderedDocument {
  return { document: effectiveOf(revision), rendered: revision.rendered, restore: revision.delivery.restore };
}

/** What the stored document was composed from. The list may still name rollouts that have completed since. */
export function storedSources(stored: StoredCluster | undefined): Sources {
  const own = { stored: stored?.newest.document, wasLayered: Boolean(stored?.newest.layered) };
  return { rollouts: stored?.row.rollouts ?? [], own, patched: stored?.patched ?? null };
}
