import { platformOf } from '../cloud/facts.ts';
import type { ClusterDocument, Observed } from '../document.ts';
import type { Finding } from '../finding.ts';
import { withLiveTarget } from '../live-target.ts';
import { listAt } from '../read.ts';
import { targetOf } from '../schema/releases.ts';
import { bounded } from '../sort-findings.ts';
import { migrationBypass } from './hazard-steps.ts';
import { mergeNetworks, type NetworkParts } from './merge.ts';
import { reviewNetwork } from './review.ts';
import { stepOf } from './step.ts';

/**
 * The agent's last check: the errors that applying `wanted` would bring about in the cluster as it is now.
 * `applied`, the parts that the agent applied last, tells its own migration from one that someone else started.
 */
export function checkAgainstLive(
  wanted: NetworkParts & Pick<ClusterDocument, 'waive' | 'release'>,
  live: Observed,
  applied?: NetworkParts,
): Finding[] {
  const target = targetOf(withLiveTarget({ release: live?.release ? undefined : wanted?.release }, live));
  const merged = mergeNetworks(wanted, target);
  if (!merged) return [];
  const step = stepOf(merged, { live, revisions: applied ? [applied] : [] }, target);
  const liveStep = step?.isLive ? step : undefined;
  const platform = platformOf(live?.infrastructure);
  const { errors } = reviewNetwork({ wanted: merged, step: liveStep, target, platform });
  const waived = listAt(wanted, 'waive')?.includes('hazard-migration-bypass');
  return bounded([...errors, ...(liveStep && !waived ? migrationBypass(liveStep.applied, liveStep.next) : [])]);
}
