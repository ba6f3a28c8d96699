// A rollout stores its change as its plan showed it, for people to read. A member for which that is wrong keeps its
// own change: it had a part already from a superseded rollout, or a later write has altered the move.

import type { RenderedDocument } from '../cluster/document.ts';
import { effectiveOf, renderedDocumentOf, type StoredCluster, type StoredRevision } from '../delivery/snapshot.ts';
import type { MemberChange } from '../delivery/state.ts';
import { diffRendered } from '../evaluation/diff.ts';
import { impactOf } from '../evaluation/impact.ts';
import { hideInMessages, secretsIn } from '../evaluation/secret-values.ts';
import { sameJson } from '../json/value.ts';
import type { Managed } from '../kinds/bundle.ts';
import { disruptsNodes } from '../model/constants.ts';
import type { Preview } from '../model/profiles.ts';
import type { StoredRollout } from '../profiles/catalog.ts';
import { type Composition, effectiveIn } from '../profiles/compose.ts';
import { planDocument } from './document.ts';
import { impactOfNextStep, nextStepFrom } from './procedure.ts';
import { toPutBackFrom } from './shown.ts';
import { worstOf } from './summary.ts';
import type { Variants } from './variants.ts';

/** Bounds a member's own diff, as JSON. Thousands of members may each keep one with a whole trust bundle. */
const MAX_DIFF_CHARACTERS = 32 * 1024;

/**
 * A member's own change, redacted for every role: the step from the cluster without the rollout to the cluster with it,
 * plus whatever the move from `start` takes back of a superseded rollout. `drafted` saves rendering a side that
 * equals it. Undefined where the cluster would be invalid with the rollout.
 */
export function wholeChange(
  variants: Variants,
  rollout: StoredRollout,
  { observed, schemas }: Partial<StoredCluster>,
  { start, drafted }: { start: StoredRevision; drafted: StoredRevision },
): MemberChange | undefined {
  function render(side: Composition, restore?: Managed): RenderedDocument | undefined {
    const document = effectiveIn(side);
    if (sameJson(document, effectiveOf(drafted))) return renderedDocumentOf(drafted);
    return planDocument(side, { previous: document, schemas, restore }).after;
  }
  const now = renderedDocumentOf(start);
  const before = render(variants.without(rollout)) ?? now;
  const after = render(variants.with(rollout), toPutBackFrom(before, rollout.isUndo));
  if (!after) return undefined;
  const whole = diffRendered(before, after, true);
  const takenBack = diffRendered(now, after, true).filter(({ path }) => !whole.some((each) => each.path === path));
  const diff = [...whole, ...takenBack];
  const impact = (takenBack.length > 0 ? [before, now] : [before])
    .map((from) =>
      impactOfNextStep(nextStepFrom(from.document, variants.with(rollout)), impactOf(from, after, observed)),
    )
    .reduce(worstOf);
  const secrets = [before, now, after].flatMap(({ document }) => secretsIn(document));
  return {
    diff: JSON.stringify(diff).length > MAX_DIFF_CHARACTERS ? null : diff,
    impact: hideInMessages(impact, secrets),
  };
}

/** The members that keep the same change of their own, or that keep none. */
export interface MembersByChange {
  change: Partial<MemberChange> | null;
  clusters: string[];
}

type Group = Preview['groups'][number];

/** Joins the groups with equal diff and impact. Those that list pools stay apart, since each counts its own nodes. */
function mergeEqualGroups(groups: readonly Group[]): Group[] {
  const byChange = new Map<string | number, Group>();
  for (const [i, group] of groups.entries()) {
    const key = group.impact.pools ? i : JSON.stringify([group.diff, group.impact]);
    byChange.set(key, { ...group, clusters: [...(byChange.get(key)?.clusters ?? []), ...group.clusters].sort() });
  }
  return [...byChange.values()].sort((a, b) => b.clusters.length - a.clusters.length);
}

/** Brings a rollout's `planned` change up to date: clusters that have left it go, and members' own changes count. */
export function presentChange(planned: Preview, members: readonly MembersByChange[]): Preview {
  const asPlanned = new Set(members.flatMap(({ change, clusters }) => (change ? [] : clusters)));
  const isKept = (name: string): boolean => asPlanned.has(name);
  const own = members.flatMap(({ change, clusters }) =>
    change && change.diff?.length !== 0 ? { ...change, clusters } : [],
  );
  const namesIn = (some: readonly { clusters: string[] }[]): string[] => some.flatMap(({ clusters }) => clusters);
  const rebootingIn = (some: typeof own): string[] =>
    namesIn(some.filter(({ impact }) => impact && disruptsNodes(impact.effect)));
  const groups = mergeEqualGroups([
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
