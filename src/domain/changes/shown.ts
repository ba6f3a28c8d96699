// Keeps the guarantee that a rollout sets only values which were *shown*: worked out for that cluster by an accepted
// write. In this file that is the write's *plan*, whether it was stored and reviewed or was a direct PUT.
//
// A membership stores `shown`: a hash of each field that the rollout changes on the cluster, with the rollout and
// without it. Other writes may change those values before the cluster's wave comes. Such a write shows the move again
// as *outstanding*, and updates `shown`. A move that would set any value outside `shown` waits as `unreviewed`.

import type { RenderedDocument } from '../cluster/document.ts';
import { areAmong, knownValues, valuesAgainst } from '../delivery/membership.ts';
import { type ClusterSnapshot, renderedDocumentOf, type StoredRevision } from '../delivery/snapshot.ts';
import type { Membership, Wait } from '../delivery/state.ts';
import { goesBack, goesForward } from '../delivery/summary.ts';
import { diffRendered } from '../evaluation/diff.ts';
import { managedBy } from '../evaluation/impact.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { sameJson } from '../json/value.ts';
import type { Managed } from '../kinds/bundle.ts';
import { splitListed } from '../kinds/restore.ts';
import { OPEN_ROLLOUT_STATES } from '../model/constants.ts';
import type { Outstanding } from '../model/verdict.ts';
import type { StoredRollout } from '../profiles/catalog.ts';
import { type Composition, effectiveIn } from '../profiles/compose.ts';
import { impactOfNextStep, nextStepFrom, planNextStep } from './procedure.ts';
import type { Variants } from './variants.ts';

export function unreviewedWait({ id }: StoredRollout): Wait {
  const message = `Since this was planned, other changes have led to a value that no plan showed. Review it with \`fleetconf rollout resume ${id} --replan\``;
  return { held: 'unreviewed', message, endsBy: 'person' };
}

/** The values that a move in either direction could set, going from the document `start` or from the other side. */
export function valuesWithAndWithout(variants: Variants, rollout: StoredRollout, start: unknown): Membership['shown'] {
  const [withIt, without] = [effectiveIn(variants.with(rollout)), effectiveIn(variants.without(rollout))];
  return { with: valuesAgainst(withIt, start, without), without: valuesAgainst(without, start, withIt) };
}

/**
 * The `shown` of a cluster whose forward move is planned or made. Nobody has been shown the way back, so that side
 * keeps only the values that the cluster has now, or that were shown for its `earlier` memberships.
 */
export function shownGoingForward(
  variants: Variants,
  rollout: StoredRollout,
  start: unknown,
  earlier: readonly Membership[],
): Membership['shown'] {
  const sides = valuesWithAndWithout(variants, rollout, start);
  const shownBefore = earlier.map(({ shown }) => shown.without);
  return { with: sides.with, without: knownValues(sides.without, start, shownBefore) };
}

interface OutstandingWrite {
  snapshot: ClusterSnapshot;
  /** The cluster's newest revision after the write. */
  revision: StoredRevision;
  showsVars?: boolean;
  /** The write clears `paused`, which has held the cluster's moves back. */
  unpauses?: boolean;
}

/** What a move has the agent put back, if the move drops it: entries of `objects` and, in a rollback, parts too. */
export function toPutBackFrom(from: RenderedDocument, rollsBack: boolean): Managed {
  return rollsBack ? managedBy(from) : splitListed(managedBy(from), true);
}

/** The diff and impact of a move to `side`, or the first error if the cluster would refuse it. */
function previewOf(
  side: Composition,
  start: unknown,
  write: OutstandingWrite,
  rollsBack: boolean,
): Pick<Outstanding, 'diff' | 'impact'> | Finding {
  const { stored } = write.snapshot;
  const from = renderedDocumentOf(write.revision);
  const step = nextStepFrom(start, side);
  const { observed: live, schemas } = stored ?? {};
  const baseline = { from, previous: start, previousCloudConf: from.rendered.cloudConf, live, schemas };
  const { accepted, after, errors } = planNextStep(step, { ...baseline, restore: toPutBackFrom(from, rollsBack) });
  if (!accepted) return errors[0] as Finding;
  return { diff: diffRendered(from, after, !write.showsVars), impact: impactOfNextStep(step, accepted.impact) };
}

/**
 * Previews the moves of an earlier rollout that the write alters or unpauses, in each direction that is still possible.
 * The write's plan shows them, so their values join `shown`. A move that would now be refused gives a warning.
 */
export function showOutstanding(
  variants: Variants,
  rollout: StoredRollout,
  member: Membership,
  write: OutstandingWrite,
): { shown: Membership['shown']; outstanding: Outstanding[]; warnings: Finding[] } {
  const start = effectiveIn(variants.current());
  const sides = valuesWithAndWithout(variants, rollout, start);
  const shown = { ...member.shown, without: knownValues(sides.without, start, [member.shown.without]) };
  const [outstanding, warnings]: [Outstanding[], Finding[]] = [[], []];
  for (const side of ['with', 'without'] as const) {
    if (side === 'with' ? !goesForward(rollout) : !variants.hasPartOf(rollout)) continue;
    const variant = variants[side](rollout);
    const isNew =
      variant.errors.length > 0 || !areAmong(valuesAgainst(effectiveIn(variant), start), member.shown[side]);
    const isNextMove = OPEN_ROLLOUT_STATES.includes(rollout.state) && side === (goesBack(rollout) ? 'without' : 'with');
    const isUnpaused = write.unpauses && isNextMove && !sameJson(effectiveIn(variant), start);
    const rollsBack = side === 'without' || rollout.isUndo;
    const preview = isNew || isUnpaused ? previewOf(variant, start, write, rollsBack) : undefined;
    if (preview && 'rule' in preview) {
      const move = side === 'with' ? 'this cluster will refuse' : 'this cluster could not go back from';
      const message = `After this write, ${move} rollout ${rollout.id} of profile ${rollout.profile}. ${preview.message}`;
      if (!variant.wanted) warnings.push(fleetFinding('rollout-would-fail', preview.path, message, rollout.id));
      continue;
    }
    shown[side] = sides[side];
    // In the API, `back` marks what only a later rollback would do, and a plan leaves that out of its impact. An
    // unpaused move is about to happen, so it is `forward` even if it belongs to a rollback.
    const direction = side === 'with' || isUnpaused ? 'forward' : 'back';
    if (preview)
      outstanding.push({ rollout: rollout.id, profiles: Object.keys(rollout.profiles), direction, ...preview });
  }
  return { shown, outstanding, warnings };
}

/** Whether the values with and without the rollout now differ from those that the member was last shown. */
export function altersShownValues(variants: Variants, rollout: StoredRollout, { shown }: Membership): boolean {
  const sides = valuesWithAndWithout(variants, rollout, effectiveIn(variants.current()));
  return !sameJson(sides.with, shown.with) || !areAmong(sides.without, shown.without);
}
