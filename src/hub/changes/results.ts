// What a caller is told about the clusters of a set.

import type { ClusterFinding, WriteOutcome } from '../../contract/index.ts';
import type { ResourceChange } from '../../domain/changes/change.ts';
import { revisionAfter } from '../../domain/changes/revision.ts';
import type { ClusterDocument } from '../../domain/cluster/document.ts';
import { someOf } from '../../domain/findings/wording.ts';
import { HubError, refused } from '../core/error.ts';
import type { PlannedCluster, Refusal } from './plan-cluster.ts';

const MAX_FINDINGS = 1000;
const MAX_NAMED = 20;

export interface ClusterResult extends Pick<PlannedCluster, 'unknownFields' | 'drift'> {
  name: string;
  created: boolean;
  revision: number;
  document: ClusterDocument;
  outcome: WriteOutcome;
}

export function resultOf(planned: PlannedCluster, dryRun: boolean): ClusterResult {
  const { snapshot, next, deletes, diff, impact, warnings, outstanding, unknownFields, drift } = planned;
  const { revision, document } = revisionAfter(planned);
  const outcome = {
    dryRun,
    changed: Boolean(next ?? deletes),
    diff,
    impact,
    warnings,
    ...(outstanding.length > 0 && { outstanding }),
  };
  return { name: snapshot.name, created: !snapshot.stored, revision, document, outcome, unknownFields, drift };
}

export function clusterRefused(name: string, { errors, warnings, forceIgnored }: Refusal): HubError {
  const error = refused(`Cluster ${name}`, errors, warnings);
  if (forceIgnored) error.message += '. force has no effect once an agent has reported';
  return error;
}

export function setRefused(changes: readonly ResourceChange[], refusals: Map<string, Refusal>): HubError {
  const only = changes.length === 1 ? changes[0] : undefined;
  const own = only?.kind === 'Cluster' && refusals.get(only.name);
  if (own) return clusterRefused(only.name, own);

  const all = (level: 'errors' | 'warnings'): ClusterFinding[] => {
    const found: ClusterFinding[] = [];
    for (const [cluster, { [level]: findings }] of refusals)
      found.push(...findings.slice(0, MAX_FINDINGS - found.length).map((finding) => ({ cluster, ...finding })));
    return found;
  };
  const what = only?.kind === 'Profile' ? `The change to profile ${only.name}` : 'The set of changes';
  const names = someOf([...refusals.keys()], MAX_NAMED);
  const findings = { errors: all('errors'), warnings: all('warnings') };
  return new HubError('refused', `${what} is invalid for ${names}. Nothing was stored`, findings);
}
