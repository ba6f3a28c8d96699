import { cloudImpact, type Side } from './cloud/impact.ts';
import { renderCloud } from './cloud/render.ts';
import { sourceOf } from './cloud/source.ts';
import { cloudPartsOf } from './cloud-verdict.ts';
import type { ClusterDocument, Observed, Target } from './document.ts';
import { withLiveTarget } from './live-target.ts';
import { networkImpact, STATE_UNKNOWN } from './network/impact.ts';
import { layOver } from './network/merge.ts';
import { targetOf } from './schema/releases.ts';
import { EFFECTS, type Impact, type Rendered } from './verdict.ts';

export interface Rendition {
  document: ClusterDocument;
  rendered: Rendered;
}

type CloudImpact = ReturnType<typeof cloudImpact>;

/** What going from one revision to the next does to the cluster. A part that `before` lacks is compared with `live`. */
export function impactOf(before: Rendition | undefined, after: Rendition, live?: Observed): Impact {
  const document = withLiveTarget(after.document, live);
  const target = targetOf(document);
  // An agent that only observes has applied nothing, so the first enforced revision starts from the cluster.
  const startsEnforcing = live && before?.document.mode === 'observe' && document.mode !== 'observe';
  const applied = startsEnforcing ? undefined : before;
  const network = networkImpact(applied?.document, document, live, target);
  const cloud = cloudReasons(applied && sideOf(applied), { ...sideOf(after), document }, live, target);
  const reasons = [...new Set([...network, ...cloud.reasons, ...(before || live ? [] : [STATE_UNKNOWN])])];
  const effect = EFFECTS.findLast((worst) => reasons.some((reason) => reason.effect === worst)) ?? 'none';
  return {
    effect,
    reboot: effect === 'nodes-reboot',
    reversible: reasons.every((reason) => reason.reversible),
    whitespaceOnly: cloud.whitespaceOnly && !network.some((reason) => reason.effect === 'nodes-reboot'),
    reasons,
  };
}

function sideOf({ document, rendered }: Rendition): Side {
  return { document, cloudConf: rendered.cloudConf, ccmConf: rendered.ccmConf };
}

function cloudReasons(before: Side | undefined, after: Side, live: Observed | undefined, target: Target): CloudImpact {
  const { infrastructure, cloudConfig } = after.document;
  if (!infrastructure && !cloudConfig) return { reasons: [], whitespaceOnly: false };
  const earlier = before?.document ?? {};
  const hadSource = sourceOf(earlier).managed;
  const newlyManaged = sourceOf(after.document).managed ? !hadSource : !earlier.infrastructure?.spec;
  const reported = live && cloudPartsOf(live);
  if (!newlyManaged || !reported?.infrastructure) {
    return before ? cloudImpact(before, after) : { reasons: [STATE_UNKNOWN], whitespaceOnly: false };
  }
  const overCluster = (document: ClusterDocument): ClusterDocument => ({
    ...document,
    infrastructure: layOver(reported.infrastructure ?? {}, document.infrastructure ?? {}),
  });
  // Stage 2 also reads the service network, and what changes there is the network's impact, not this part's.
  const present = overCluster({ ...earlier, network: after.document.network, cloudConfig: reported.cloudConfig });
  const { cloudConf, ccmConf } = renderCloud(present, target);
  return cloudImpact({ document: present, cloudConf, ccmConf }, { ...after, document: overCluster(after.document) });
}
