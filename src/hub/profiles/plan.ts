import type { Finding } from '../../domain/finding.ts';
import { PlanBuilder, type PlanSummary } from '../../domain/fleet/plan.ts';
import type { ClusterFinding } from '../../domain/resources.ts';
import { namesMatchingAny } from '../../store/clusters.ts';
import type { StoredProfile } from '../../store/profiles.ts';
import type { Db } from '../../store/store.ts';
import { type Caller, canReach } from '../caller.ts';
import { claimRanges } from '../clusters/claim.ts';
import { type Draft, isRefusal } from '../clusters/draft.ts';
import { loadSubjects } from '../clusters/subject.ts';
import { HubError } from '../error.ts';
import { type Catalog, liveSpecs, policyOf, selectorOf } from './catalog.ts';
import { CLUSTERS_PER_BATCH, draftMove } from './move.ts';

const MAX_FINDINGS = 1000;
const MAX_NAMED = 20;

export interface PlanRequest {
  caller: Caller;
  /** With the new revision among its specs. */
  profile: StoredProfile;
  catalog: Catalog;
  access: 'lock' | 'read';
  /** Gets each batch of drafts, for as long as no cluster has refused the change. */
  onBatch(drafts: Draft[]): Promise<void> | void;
}

function refusedFor(profile: string, clusters: string[], errors: ClusterFinding[]): HubError {
  const more = clusters.length > MAX_NAMED ? ` and ${clusters.length - MAX_NAMED} more` : '';
  const names = clusters.slice(0, MAX_NAMED).join(', ');
  return new HubError(
    'refused',
    `The change to profile ${profile} is invalid for ${names}${more}. Nothing was stored`,
    {
      errors,
    },
  );
}

/** Checks a profile's newest revision against every cluster that it, or the revision before, selects. */
export async function planProfile(tx: Db, request: PlanRequest): Promise<PlanSummary> {
  const { caller, profile, catalog, access } = request;
  const names = await namesMatchingAny(tx, liveSpecs(profile).map(selectorOf));
  const move = { profile: profile.name, revision: profile.revision, author: caller };
  const plan = new PlanBuilder(policyOf(profile));
  const refusing: string[] = [];
  const errors: ClusterFinding[] = [];
  const refuse = (cluster: string, findings: Finding[]): void => {
    refusing.push(cluster);
    errors.push(...findings.slice(0, MAX_FINDINGS - errors.length).map((finding) => ({ cluster, ...finding })));
  };

  for (let start = 0; start < names.length; start += CLUSTERS_PER_BATCH) {
    const drafts: Draft[] = [];
    for (const subject of await loadSubjects(tx, names.slice(start, start + CLUSTERS_PER_BATCH), catalog, access)) {
      // A dry run takes no lock, so the cluster may have gone or been relabelled.
      if (!subject.stored || !canReach(caller, subject.stored.row.labels)) continue;
      const outcome = draftMove(subject, catalog, move);
      if (isRefusal(outcome)) refuse(subject.name, outcome.errors);
      else drafts.push(outcome);
    }
    const overlaps = await claimRanges(tx, drafts, (_, holderLabels) => canReach(caller, holderLabels));
    for (const [cluster, findings] of overlaps) refuse(cluster, findings);
    if (refusing.length > 0) continue;
    for (const draft of drafts) if (draft.next) plan.add(draft.subject.name, draft.next.cluster.labels, draft);
    await request.onBatch(drafts);
  }
  if (refusing.length > 0) throw refusedFor(profile.name, refusing, errors);
  return plan.summary();
}
