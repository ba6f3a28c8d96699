import type { Observed, RenderedDocument } from '../cluster/document.ts';
import { ownValue } from '../json/value.ts';
import type { KindImpact } from '../kinds/kind.ts';
import { policyAfter } from '../kinds/objects/cluster-objects.ts';
import { STATE_UNKNOWN } from '../kinds/reasons.ts';
import { MANAGED_KINDS } from '../kinds/registry.ts';
import { disruptsNodes, worstEffect } from '../model/constants.ts';
import type { Impact } from '../model/verdict.ts';
import { targetOf } from '../releases/releases.ts';
import { reportedTarget, withLiveTarget } from '../releases/reported.ts';
import { droppedImpact } from './dropped-impact.ts';
import { unknownImpact } from './unknown-impact.ts';

/** What going from one revision to the next does to the cluster. A part that `before` lacks is compared with `live`. */
export function impactOf(before: RenderedDocument | undefined, after: RenderedDocument, live?: Observed): Impact {
  const document = withLiveTarget(after.document, live);
  const target = targetOf(document);
  const running = live ? reportedTarget({ ...document }, target, live) : target;
  // An agent that only observes has applied nothing, so the first enforced revision starts from the cluster.
  const startsEnforcing = live && before?.document.mode === 'observe' && document.mode !== 'observe';
  const applied = startsEnforcing ? undefined : before;
  const input = {
    before: applied,
    after: { document, rendered: after.rendered, restore: after.restore },
    live,
    target,
    running,
    policy: policyAfter(after, live, running),
  };
  const impacts = MANAGED_KINDS.map((kind) => kind.impact(input));
  if (applied || live) impacts.push({ reasons: unknownImpact(applied, after, live) });
  if (applied && document.mode !== 'observe') {
    // A kind may have its own words for a part that it loses.
    const said = impacts.flatMap(({ reasons }) => reasons.map(({ path }) => path));
    impacts.push({ reasons: droppedImpact(applied, after).filter(({ path }) => !path || !said.includes(path)) });
  }
  const reasons = [
    ...new Set([...impacts.flatMap((each) => each.reasons), ...(before || live ? [] : [STATE_UNKNOWN])]),
  ];
  const rebooting = impacts.filter((each) => each.reasons.some((reason) => reason.effect === 'nodes-reboot'));
  const effect = worstEffect(reasons.map((reason) => reason.effect));
  const pools = poolsTouched(impacts, live);
  return {
    effect,
    reboot: effect === 'nodes-reboot',
    reversible: reasons.every((reason) => reason.reversible),
    whitespaceOnly: rebooting.length > 0 && rebooting.every((each) => each.whitespaceOnly),
    reasons,
    ...(pools.length > 0 && { pools }),
  };
}

/** A disruption that names no pools is one of all that the cluster has. */
function poolsTouched(impacts: readonly KindImpact[], live: Observed | undefined): NonNullable<Impact['pools']> {
  const named = impacts.flatMap(({ onPools = [] }) => onPools);
  const general = impacts
    .flatMap(({ reasons, onPools }) => (onPools ? [] : reasons.map(({ effect }) => effect)))
    .filter(disruptsNodes);
  const names = new Set([...named.map(({ pool }) => pool), ...Object.keys((general.length > 0 && live?.pools) || {})]);
  return [...names].sort().map((name) => {
    const own = named.filter(({ pool }) => pool === name).map(({ effect }) => effect);
    const nodes = ownValue(live?.pools, name);
    return { name, effect: worstEffect([...own, ...general]), ...(nodes !== undefined && { nodes }) };
  });
}
