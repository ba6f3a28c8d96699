import { cloudImpact } from './cloud/impact.ts';
import { renderCloud } from './cloud/render.ts';
import { cloudPartsOf } from './cloud-verdict.ts';
import type { ClusterDocument, Observed, Target } from './document.ts';
import { withLiveTarget } from './live-target.ts';
import { networkImpact } from './network/impact.ts';
import { targetOf } from './schema/releases.ts';
import { EFFECTS, type Impact, type Rendered } from './verdict.ts';

export interface Rendition {
  document: ClusterDocument;
  rendered: Rendered;
}

type CloudImpact = ReturnType<typeof cloudImpact>;

/** What going from one revision to the next does to the cluster. A part that `before` lacks is compared with `live`. */
export function impactOf(before: Rendition | undefined, after: Rendition, live?: Observed): Impact {
  const target = targetOf(withLiveTarget(after.document, live));
  // An agent that only observes has applied nothing, so the first enforced revision starts from the cluster.
  const startsEnforcing = live && before?.document.mode === 'observe' && after.document.mode !== 'observe';
  const applied = startsEnforcing ? undefined : before;
  const network = networkImpact(applied?.document, after.document, live, target);
  const cloud = cloudReasons(applied, after, live, target);
  const reasons = [...(network ?? []), ...(cloud?.reasons ?? [])];
  if (!network || !cloud || (!before && !live)) {
    const message = "The cluster's present state is not known, so there is nothing to compare this with.";
    reasons.push({ effect: 'none', reversible: true, path: '', message });
  }
  const effect = EFFECTS.findLast((worst) => reasons.some((reason) => reason.effect === worst)) ?? 'none';
  return {
    effect,
    reboot: effect === 'nodes-reboot',
    reversible: reasons.every((reason) => reason.reversible),
    whitespaceOnly: !!cloud?.whitespaceOnly && !network?.some((reason) => reason.effect === 'nodes-reboot'),
    reasons,
  };
}

function sideOf({ document, rendered }: Rendition): Parameters<typeof cloudImpact>[0] {
  return { document, cloudConf: rendered.cloudConf, ccmConf: rendered.ccmConf };
}

/** Undefined where the cloud parts are managed now, and nothing is known of them before. */
function cloudReasons(
  before: Rendition | undefined,
  after: Rendition,
  live: Observed | undefined,
  target: Target,
): CloudImpact | undefined {
  const { infrastructure, cloudConfig } = after.document;
  if (!infrastructure && !cloudConfig) return { reasons: [], whitespaceOnly: false };
  const newlyManaged =
    (infrastructure && !before?.document.infrastructure) || (cloudConfig && !before?.document.cloudConfig);
  const reported = live && cloudPartsOf(live);
  if (newlyManaged && (reported?.infrastructure || reported?.cloudConfig)) {
    const document = {
      network: before?.document.network ?? reported.network,
      infrastructure: before?.document.infrastructure ?? reported.infrastructure,
      cloudConfig: before?.document.cloudConfig ?? reported.cloudConfig,
    };
    const { cloudConf, ccmConf } = renderCloud(document, target);
    return cloudImpact({ document, cloudConf, ccmConf }, sideOf(after));
  }
  const known = before?.document.infrastructure || before?.document.cloudConfig;
  return before && known ? cloudImpact(sideOf(before), sideOf(after)) : undefined;
}
