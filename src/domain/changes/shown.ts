// What plans have shown of a cluster with and without a rollout. A move may set no other value.
import { goesForward } from '../delivery/membership.ts';
import { type ClusterSnapshot, renderedDocumentOf, type StoredRevision } from '../delivery/snapshot.ts';
import type { Membership, Values, Wait } from '../delivery/state.ts';
import { goesBack } from '../delivery/tally.ts';
import { areAmong, familiar, valuesAgainst } from '../delivery/values.ts';
import { diffRendered } from '../evaluation/diff.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { sameJson } from '../json/value.ts';
import { OPEN_ROLLOUT_STATES } from '../model/constants.ts';
import type { Outstanding } from '../model/verdict.ts';
import type { StoredRollout } from '../profiles/catalog.ts';
import type { Composition } from '../profiles/compose.ts';
import { impactOfNextStep, nextStepFrom, planNextStep } from './procedure.ts';
import { documentIn, type Views } from './views.ts';

export function unreviewedWait({ id }: StoredRollout): Wait {
  const message = `Since this was planned, other changes have led to a value that no plan showed. Review it with \`fleetconf rollout resume ${id} --replan\``;
  return { held: 'unreviewed', message, endsBy: 'person' };
}

/** All that a move to each side could set, from the `present` document or from the other side. */
export function valuesOfSides(views: Views, rollout: StoredRollout, present: unknown): Membership['shown'] {
  const [withIt, without] = [documentIn(views.with(rollout)), documentIn(views.without(rollout))];
  return { with: valuesAgainst(withIt, present, without), without: valuesAgainst(without, present, withIt) };
}

/** A plan or a move shows the way forward. Of the way back it adds only the values that the cluster has now. */
export function shownOnTheWayForward(
  views: Views,
  rollout: StoredRollout,
  present: unknown,
  earlier: readonly Values[],
): Membership['shown'] {
  const sides = valuesOfSides(views, rollout, present);
  return { with: sides.with, without: familiar(sides.without, present, earlier) };
}

interface Write {
  snapshot: ClusterSnapshot;
  /** The one that the write leaves as the newest. */
  revision: StoredRevision;
  showsVars?: boolean;
  /** It clears `paused`, which held the cluster's moves back. */
  unpauses?: boolean;
}

function previewOf(side: Composition, present: unknown, write: Write): Pick<Outstanding, 'diff' | 'impact'> | Finding {
  const { stored } = write.snapshot;
  const from = renderedDocumentOf(write.revision);
  const step = nextStepFrom(present, side);
  const baseline = { from, previous: present, previousCloudConf: from.rendered.cloudConf };
  const { accepted, after, errors } = planNextStep(step, {
    ...baseline,
    live: stored?.observed,
    schemas: stored?.schemas,
  });
  if (!accepted) return errors[0] as Finding;
  return { diff: diffRendered(from, after, !write.showsVars), impact: impactOfNextStep(step, accepted.impact) };
}

/**
 * A write may change what an earlier rollout will bring to the cluster, or take from it. The write's plan then shows
 * that move too, which makes its values reviewed. So does one that lets the move go ahead.
 */
export function showOutstanding(
  views: Views,
  rollout: StoredRollout,
  member: Membership,
  write: Write,
): { shown: Membership['shown']; outstanding: Outstanding[]; warnings: Finding[] } {
  const present = documentIn(views.now());
  const sides = valuesOfSides(views, rollout, present);
  const shown = { ...member.shown, without: familiar(sides.without, present, [member.shown.without]) };
  const [outstanding, warnings]: [Outstanding[], Finding[]] = [[], []];
  for (const side of ['with', 'without'] as const) {
    if (side === 'with' ? !goesForward(rollout) : !views.hasPartOf(rollout)) continue;
    const view = views[side](rollout);
    const isNew = view.errors.length > 0 || !areAmong(valuesAgainst(documentIn(view), present), member.shown[side]);
    const isAhead = OPEN_ROLLOUT_STATES.includes(rollout.state) && side === (goesBack(rollout) ? 'without' : 'with');
    const isReleased = write.unpauses && isAhead && !sameJson(documentIn(view), present);
    const preview = isNew || isReleased ? previewOf(view, present, write) : undefined;
    if (preview && 'rule' in preview) {
      const move = side === 'with' ? 'this cluster will refuse' : 'this cluster could not go back from';
      const message = `After this write, ${move} rollout ${rollout.id} of profile ${rollout.profile}. ${preview.message}`;
      if (!view.wanted) warnings.push(fleetFinding('rollout-would-fail', preview.path, message, rollout.id));
      continue;
    }
    shown[side] = sides[side];
    const direction = side === 'with' || isReleased ? 'forward' : 'back';
    if (preview)
      outstanding.push({ rollout: rollout.id, profiles: Object.keys(rollout.profiles), direction, ...preview });
  }
  return { shown, outstanding, warnings };
}
