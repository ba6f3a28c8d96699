// A rollout stores its change as its plan showed it. That is not the whole of it for a cluster that had a part already,
// from a rollout that was taken over, or that a later write has altered. Such a member keeps its own change.
import type { RenderedDocument } from '../cluster/document.ts';
import { effectiveOf, renderedDocumentOf, type StoredCluster, type StoredRevision } from '../delivery/snapshot.ts';
import type { MemberChange, Membership } from '../delivery/state.ts';
import { areAmong } from '../delivery/values.ts';
import { diffRendered } from '../evaluation/diff.ts';
import { impactOf } from '../evaluation/impact.ts';
import { hideInMessages, secretsIn } from '../evaluation/secret-values.ts';
import { sameJson } from '../json/value.ts';
import { disruptsNodes } from '../model/constants.ts';
import type { Preview } from '../model/profiles.ts';
import type { StoredRollout } from '../profiles/catalog.ts';
import type { Composition } from '../profiles/compose.ts';
import { planDocument } from './document.ts';
import { impactOfNextStep, nextStepFrom } from './procedure.ts';
import { valuesOfSides } from './shown.ts';
import { worstOf } from './summary.ts';
import { documentIn, type Views } from './views.ts';

/** As JSON. Thousands of members may each keep a copy, and a diff may hold a whole trust bundle. */
const MAX_DIFF_CHARACTERS = 32 * 1024;

/**
 * From the cluster without the rollout to the cluster with it, as every role may see that. It adds what the move from
 * `present` takes back of a rollout that was taken over. `drafted` saves rendering that side again. Undefined where the
 * cluster would be invalid with the rollout.
 */
export function wholeChange(
  views: Views,
  rollout: StoredRollout,
  { observed, schemas }: Partial<StoredCluster>,
  { present, drafted }: { present: StoredRevision; drafted: StoredRevision },
): MemberChange | undefined {
  function render(side: Composition): RenderedDocument | undefined {
    const document = documentIn(side);
    if (sameJson(document, effectiveOf(drafted))) return renderedDocumentOf(drafted);
    return planDocument(side, { previous: document, schemas }).after;
  }
  const after = render(views.with(rollout));
  if (!after) return undefined;
  const now = renderedDocumentOf(present);
  const before = render(views.without(rollout)) ?? now;
  const whole = diffRendered(before, after, true);
  const takenBack = diffRendered(now, after, true).filter(({ path }) => !whole.some((each) => each.path === path));
  const diff = [...whole, ...takenBack];
  const impact = (takenBack.length > 0 ? [before, now] : [before])
    .map((from) => impactOfNextStep(nextStepFrom(from.document, views.with(rollout)), impactOf(from, after, observed)))
    .reduce(worstOf);
  const secrets = [before, now, after].flatMap(({ document }) => secretsIn(document));
  return {
    diff: JSON.stringify(diff).length > MAX_DIFF_CHARACTERS ? null : diff,
    impact: hideInMessages(impact, secrets),
  };
}

/** Whether a write has left the values with and without the rollout other than the member last had them. */
export function altersChange(views: Views, rollout: StoredRollout, { shown }: Membership): boolean {
  const sides = valuesOfSides(views, rollout, documentIn(views.now()));
  return !sameJson(sides.with, shown.with) || !areAmong(sides.without, shown.without);
}

/** Members with the same change of their own, or with none. */
export interface MembersByChange {
  change: Partial<MemberChange> | null;
  clusters: string[];
}

type Group = Preview['groups'][number];

/** Groups with pools stay apart, since each counts its own nodes. */
function merged(groups: readonly Group[]): Group[] {
  const byChange = new Map<string | number, Group>();
  for (const [i, group] of groups.entries()) {
    const key = group.impact.pools ? i : JSON.stringify([group.diff, group.impact]);
    byChange.set(key, { ...group, clusters: [...(byChange.get(key)?.clusters ?? []), ...group.clusters].sort() });
  }
  return [...byChange.values()].sort((a, b) => b.clusters.length - a.clusters.length);
}

/** The `planned` change without the clusters that have left the rollout, and with each member's own in place of the plan's. */
export function presentChange(planned: Preview, members: readonly MembersByChange[]): Preview {
  const asPlanned = new Set(members.flatMap(({ change, clusters }) => (change ? [] : clusters)));
  const isKept = (name: string): boolean => asPlanned.has(name);
  const own = members.flatMap(({ change, clusters }) =>
    change && change.diff?.length !== 0 ? { ...change, clusters } : [],
  );
  const namesIn = (some: readonly { clusters: string[] }[]): string[] => some.flatMap(({ clusters }) => clusters);
  const rebootingIn = (some: typeof own): string[] =>
    namesIn(some.filter(({ impact }) => impact && disruptsNodes(impact.effect)));
  const groups = merged([
    ...planned.groups.map((group) => ({ ...group, clusters: group.clusters.filter(isKept) })),
    ...own.flatMap(({ diff, impact, clusters }) => (diff && impact ? { diff, impact, clusters } : [])),
  ]).filter(({ clusters }) => clusters.length > 0);
  const clusters = [...planned.clusters.filter(isKept), ...namesIn(own)].sort();
  const noLongerPlanned = rebootingIn(planned.groups).filter((name) => !isKept(name));
  return {
    ...planned,
    impact: own.flatMap(({ impact }) => impact ?? []).reduce(worstOf, planned.impact),
    clusters,
    rebooting: planned.rebooting - noLongerPlanned.length + rebootingIn(own).length,
    irreversible: [
      ...planned.irreversible.filter(isKept),
      ...namesIn(own.filter(({ impact }) => impact?.reversible === false)),
    ],
    groups,
    ungrouped: clusters.length - namesIn(groups).length,
  };
}
