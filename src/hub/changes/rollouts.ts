// Turns a set's changed profiles into rollouts, stores them, and stores every later change of a rollout's state.

import { type ResourceChange, rollbackCause } from '../../domain/changes/change.ts';
import { groupByCluster, groupByRollout, type ProfileGroup, pacingOf } from '../../domain/changes/grouping.ts';
import { isJudgedAgain } from '../../domain/changes/review.ts';
import { amended, PlanBuilder } from '../../domain/changes/summary.ts';
import { goesBack } from '../../domain/delivery/tally.ts';
import { approvalsBefore } from '../../domain/delivery/waves.ts';
import { sameJson } from '../../domain/json/value.ts';
import { OPEN_ROLLOUT_STATES } from '../../domain/model/constants.ts';
import type { Approvals } from '../../domain/model/policies.ts';
import type { Preview } from '../../domain/model/profiles.ts';
import { provenanceOf, signatureOf } from '../../domain/model/provenance.ts';
import {
  anyRevisionSelects,
  type Catalog,
  liveSpecs,
  policyOf,
  type StoredRollout,
  selectorOf,
  unsettledRollouts,
} from '../../domain/profiles/catalog.ts';
import { textsAt } from '../../domain/profiles/compose.ts';
import { insertAudit } from '../../store/audit.ts';
import { listLabels } from '../../store/clusters.ts';
import { requeueSkipped } from '../../store/members.ts';
import { addProfileRevision, keepRevisions, loadCatalog, markStable, saveProfile } from '../../store/profiles.ts';
import { findChange, findRollouts, insertRollout, type RolloutUpdate, updateRollout } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import { HELD, wake } from '../../store/wakeups.ts';
import { identityOf } from '../access/approvers.ts';
import type { Caller } from '../access/caller.ts';
import { type Author, auditEvent } from '../audit/audit.ts';
import { HubError } from '../core/error.ts';
import { newId } from '../core/secret.ts';
import { diffsOf, MAX_AUDITED_PATHS } from './commit.ts';
import type { PlannedCluster } from './plan-cluster.ts';
import { coversProfile, type PlannedProfile } from './profiles.ts';

async function complete(tx: Db, { id, profiles }: StoredRollout): Promise<void> {
  await markStable(tx, profiles);
  const others = unsettledRollouts(await loadCatalog(tx)).map((rollout) => rollout.id);
  if (others.length === 0) return;
  await requeueSkipped(tx, id, others);
  await wake(tx, others);
}

export async function changeRollout(
  tx: Db,
  rollout: StoredRollout,
  change: RolloutUpdate,
  author: Author,
): Promise<void> {
  if (Object.keys(change).length === 0) return;
  const { id, profile, profiles } = rollout;
  const { state, awaitsApproval: wave } = change;
  await updateRollout(tx, id, change);
  const about = { profile, profileRevision: profiles[profile] };
  if (typeof wave === 'number') {
    await insertAudit(tx, [auditEvent(author, 'rollout.awaits-approval', id, { detail: { ...about, wave } })]);
  }
  if (!state) return;
  if (state === 'completed') await complete(tx, rollout);
  // The next step of a procedure waits while its rollout is paused.
  if (rollout.state === 'paused') await wake(tx, [HELD]);
  const why = state !== 'completed' && { cause: change.reason ?? undefined, automatic: author.requestId === null };
  await insertAudit(tx, [auditEvent(author, `rollout.${state}`, id, { detail: { ...about, ...why } })]);
}

/** What a rollout changes is shown to every role, so it has no variable's value. */
export function addChange(summary: PlanBuilder, planned: PlannedCluster): void {
  const { snapshot, next, diff, impact } = planned;
  if (!next || diff.length === 0) return;
  summary.add(snapshot.name, next.cluster.labels, { diff: diffsOf(planned).redacted, impact, warnings: [] });
}

/** For a rollout that a plan has shown again. */
export async function amendChange(tx: Db, rollout: StoredRollout, shown: Preview): Promise<void> {
  const earlier = goesBack(rollout) ? null : await findChange(tx, rollout.id);
  if (earlier) await updateRollout(tx, rollout.id, describedBy(amended(earlier, shown)));
  await wake(tx, [rollout.id]);
}

function describedBy(change: Preview): RolloutUpdate {
  const { effect, reversible } = change.impact;
  return { change, impact: { effect, reversible, rebooting: change.rebooting } };
}

/** What a set knows of the rollouts that it is about to make. */
export interface RolloutRequest {
  caller: Caller;
  changes: readonly ResourceChange[];
  /** The profile whose waves a rollout follows, where those of its profiles differ. */
  wavesOf?: string;
  /** Of the plan that the caller applies. */
  approvals?: Approvals;
}

/** A rollout that a set makes. With a policy its clusters wait for their waves; without, all have it at once. */
export class PlannedRollout {
  readonly rollout: StoredRollout;
  readonly group: ProfileGroup;
  readonly #changed: PlannedProfile[];
  readonly #summary: PlanBuilder;
  /** The superseded rollouts that some cluster still has. */
  readonly #had = new Set<string>();

  constructor(group: ProfileGroup, changed: readonly PlannedProfile[], { caller, wavesOf, approvals }: RolloutRequest) {
    const { profiles, supersedes } = group;
    const pacing = pacingOf(group, wavesOf);
    if ('choices' in pacing) {
      const cause = `The profiles ${pacing.choices.join(', ')} go out as one rollout, and their waves differ`;
      throw new HubError('bad-request', `${cause}. Choose whose to follow with --waves-of PROFILE (wavesOf)`);
    }
    if (!profiles.every((profile) => coversProfile(caller, profile))) {
      throw new HubError('forbidden', "This takes over a rollout that reaches beyond this token's selector");
    }
    this.group = group;
    this.#changed = changed.filter(({ after }) => profiles.includes(after));
    this.#summary = new PlanBuilder(pacing.policy);
    const keepsConfig = this.#changed.every(({ diff }) => diff.every(({ path }) => path.startsWith('rollout')));
    const authors = [
      identityOf(caller),
      ...(approvals?.authors ?? []),
      ...supersedes.flatMap((each) => each.approvals.authors),
    ];
    this.rollout = {
      ...pacing,
      id: newId(),
      profiles: Object.fromEntries(profiles.map(({ name, revision }) => [name, revision])),
      superseded: Object.assign(
        {},
        ...supersedes.map(({ id, profiles, superseded }) => ({ ...superseded, [id]: profiles })),
      ),
      isUndo:
        this.#changed.some(({ rollbackTo }) => rollbackTo !== undefined) ||
        (keepsConfig && supersedes.length > 0 && supersedes.every(({ isUndo }) => isUndo)),
      ...{
        state: 'running',
        reason: null,
        currentWave: 0,
        resumesBackward: false,
        allAtOnce: false,
        awaitsApproval: null,
      },
      approvals: {
        authors: authors.filter((author, i) => authors.findIndex((other) => sameJson(author, other)) === i),
        given: [],
        ofPlan: approvals?.given.length,
      },
      resumedAt: null,
      urgent: Boolean(caller.breakGlass),
    };
  }

  /**
   * Takes a cluster as it is once the rollout has reached it. It gives the approvals that the cluster's wave had, if the
   * rollout asks for fewer: the plan then needs those itself.
   */
  add(planned: PlannedCluster): number {
    const { stored } = planned.snapshot;
    for (const id of stored?.row.rollouts ?? []) this.#had.add(id);
    if (!stored || !planned.planned.includes(this.rollout)) return 0;
    const labels = planned.next?.cluster.labels ?? stored.row.labels;
    addChange(this.#summary, planned);
    if (isJudgedAgain(planned)) this.#summary.addToWave(labels);
    const former = [
      ...this.#changed.flatMap(({ before }) =>
        before && anyRevisionSelects(before, stored.row.labels) ? [policyOf(before)] : [],
      ),
      ...this.group.supersedes.map(({ policy }) => policy),
    ];
    const had = Math.max(0, ...former.map((policy) => approvalsBefore(policy, stored.row.labels)));
    return had > approvalsBefore(this.rollout.policy, labels) ? had : 0;
  }

  /** Stores the rollout and its profiles' revisions. It locks no earlier rollout, which a brake may need meanwhile. */
  async start(tx: Db, author: Author): Promise<void> {
    const { id: rolloutId } = this.rollout;
    for (const { name, revision } of this.group.profiles) await saveProfile(tx, name, revision, rolloutId);
    for (const { after, diff, rollbackTo } of this.#changed) {
      const { name, revision, stableRevision: replaces } = after;
      const spec = after.specs[revision] ?? null;
      const detail = { paths: diff.slice(0, MAX_AUDITED_PATHS).map(({ path }) => path) };
      await insertAudit(tx, [auditEvent(author, spec ? 'profile.put' : 'profile.delete', name, { revision, detail })]);
      const cause = rollbackTo === undefined ? (spec ? 'put' : 'delete') : rollbackCause(rollbackTo);
      const origin = { actor: author.name, cause, provenance: provenanceOf(author) };
      await addProfileRevision(tx, { profile: name, revision, spec, rolloutId, replaces, ...origin });
    }
    const selectors = [...new Set(this.group.profiles.flatMap(liveSpecs).map(({ selector }) => selector))];
    await insertRollout(tx, { ...this.rollout, selectors, author: signatureOf(author) });
  }

  /** Comes after the clusters, and after `shareBrakes`. */
  async finish(tx: Db, author: Author): Promise<void> {
    const { id, policy } = this.rollout;
    for (const earlier of await findRollouts(
      tx,
      this.group.supersedes.map((each) => each.id),
    )) {
      const ended =
        OPEN_ROLLOUT_STATES.includes(earlier.state) &&
        ({ state: 'superseded', reason: `Rollout ${id} took over` } as const);
      await changeRollout(tx, earlier, { supersededBy: id, ...ended }, author);
    }
    const superseded = Object.fromEntries(
      Object.entries(this.rollout.superseded).map(([earlier, profiles]) => [
        earlier,
        this.#had.has(earlier) ? profiles : {},
      ]),
    );
    await updateRollout(tx, id, { superseded, ...describedBy(this.#summary.summary()) });
    if (!policy) return changeRollout(tx, this.rollout, { state: 'completed' }, author);
    for (const { name, revision, stableRevision, specs } of this.group.profiles) {
      // A deletion goes through the waves of the revision that it deletes.
      const lastWritten =
        Object.keys(specs)
          .map(Number)
          .findLast((number) => specs[number]) ?? revision;
      const seen = Object.values(superseded).flatMap((profiles) =>
        Object.hasOwn(profiles, name) ? (profiles[name] as number) : [],
      );
      await keepRevisions(tx, name, [stableRevision, lastWritten, revision, ...seen]);
    }
    await wake(tx, [id]);
  }
}

/** Changed profiles that share a stored cluster, before or after the set, form one rollout. */
async function groupsOf(tx: Db, changes: readonly ResourceChange[], separate: ProfileGroup[]): Promise<ProfileGroup[]> {
  if (separate.length < 2) return separate;
  const selectors = separate.flatMap(({ profiles }) => profiles.flatMap(liveSpecs)).map(selectorOf);
  const puts = new Map(
    changes.flatMap((change) => (change.kind === 'Cluster' && change.action === 'put' ? [[change.name, change]] : [])),
  );
  let groups = separate;
  for (const { name, labels } of await listLabels(tx, selectors, [...puts.keys()])) {
    const put = puts.get(name);
    if (groups.length > 1) groups = groupByCluster(groups, put ? [labels, textsAt(put.document, 'labels')] : [labels]);
  }
  return groups;
}

/** `catalog` has the set's revisions. The one that is returned has their rollouts too. */
export async function planRollouts(
  tx: Db,
  request: RolloutRequest,
  changed: readonly PlannedProfile[],
  { stored, catalog }: { stored: Catalog; catalog: Catalog },
): Promise<{ rollouts: PlannedRollout[]; catalog: Catalog }> {
  const { changes, wavesOf } = request;
  if (wavesOf !== undefined && !catalog.some(({ name }) => name === wavesOf)) {
    throw new HubError('bad-request', `wavesOf names ${wavesOf}, and there is no such profile`);
  }
  const separate = groupByRollout(
    changed.map(({ after }) => after),
    unsettledRollouts(stored),
    catalog,
  );
  const rollouts = (await groupsOf(tx, changes, separate)).map((group) => new PlannedRollout(group, changed, request));
  return {
    rollouts,
    catalog: catalog.map((profile) => {
      const planned = rollouts.find(({ group }) => group.profiles.includes(profile));
      return planned ? { ...profile, rollout: planned.rollout } : profile;
    }),
  };
}
