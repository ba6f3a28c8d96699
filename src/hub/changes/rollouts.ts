// Turns a set's changed profiles into rollouts and stores them. Every later change of a rollout's state is stored here
// too. domain/profiles/catalog.ts explains what a rollout is, and hub/delivery moves it through its waves.

import type { Preview } from '../../contract/index.ts';
import { changesOf, type ResourceChange, rollbackCause } from '../../domain/changes/change.ts';
import { groupByRollout, joinGroupsOfCluster, type ProfileGroup, wavesOfGroup } from '../../domain/changes/grouping.ts';
import { mustPassWaveAgain } from '../../domain/changes/review.ts';
import { amended, PreviewBuilder } from '../../domain/changes/summary.ts';
import { goesBack } from '../../domain/delivery/summary.ts';
import { approvalsBefore } from '../../domain/delivery/waves.ts';
import { ownValue, sameJson } from '../../domain/json/value.ts';
import { OPEN_ROLLOUT_STATES } from '../../domain/model/constants.ts';
import type { Approvals } from '../../domain/model/policies.ts';
import { type Author, provenanceOf, storedAuthor } from '../../domain/model/provenance.ts';
import {
  anyRevisionSelects,
  type Catalog,
  policyOf,
  type StoredRollout,
  selectorOf,
  specsInUse,
  unsettledRollouts,
} from '../../domain/profiles/catalog.ts';
import { textMapAt } from '../../domain/profiles/compose.ts';
import { insertAudit } from '../../store/audit.ts';
import { listLabels } from '../../store/cluster-rows.ts';
import { UNSERVED, wake } from '../../store/delivery.ts';
import { requeueSkipped } from '../../store/members.ts';
import { addProfileRevision, keepRevisions, loadCatalog, markStable, saveProfile } from '../../store/profiles.ts';
import { findChange, findRollouts, insertRollout, type RolloutUpdate, updateRollout } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import type { Caller } from '../access/caller.ts';
import { storedIdentity } from '../access/identity.ts';
import { auditEvent } from '../audit/audit.ts';
import { HubError } from '../core/error.ts';
import { newId } from '../core/secret.ts';
import { coversProfile, type PlannedProfile } from './profiles.ts';
import { type PlannedCluster, supersedesOutOfReach } from './request.ts';
import { diffsOf, MAX_AUDITED_PATHS } from './save.ts';

/** Makes the rollout's revisions the stable ones, and has other rollouts look again at the clusters they skipped. */
async function complete(tx: Db, { id, profiles }: StoredRollout): Promise<void> {
  await markStable(tx, profiles);
  const others = unsettledRollouts(await loadCatalog(tx)).map((rollout) => rollout.id);
  if (others.length === 0) return;
  await requeueSkipped(tx, id, others);
  await wake(tx, others);
}

/** Stores a change of a rollout, with its audit events and whatever a new state sets off. */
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
  if (rollout.state === 'paused') await wake(tx, [UNSERVED]);
  const why = state !== 'completed' && { cause: change.reason ?? undefined, automatic: author.requestId === null };
  await insertAudit(tx, [auditEvent(author, `rollout.${state}`, id, { detail: { ...about, ...why } })]);
}

/** Adds a cluster to the summary of a rollout's change. Every role reads that, so it gets the redacted diff. */
export function addChange(summary: PreviewBuilder, planned: PlannedCluster): void {
  const { snapshot, next, diff, impact } = planned;
  if (!next || diff.length === 0) return;
  summary.add(snapshot.name, next.cluster.labels, { diff: diffsOf(planned).redacted, impact, warnings: [] });
}

/** Brings the stored summary of a rollout's change up to date with the moves that a new plan has shown. */
export async function amendChange(tx: Db, rollout: StoredRollout, shown: Preview): Promise<void> {
  const earlier = goesBack(rollout) ? null : await findChange(tx, rollout.id);
  if (earlier) await updateRollout(tx, rollout.id, summaryColumns(amended(earlier, shown)));
  await wake(tx, [rollout.id]);
}

function summaryColumns(change: Preview): RolloutUpdate {
  const { effect, reversible } = change.impact;
  return { change, impact: { effect, reversible, rebooting: change.rebooting } };
}

/** The part of a `ChangeSet` that its rollouts are made from. */
export interface RolloutRequest {
  caller: Caller;
  changes: readonly ResourceChange[];
  /** The profile whose waves a rollout follows, where those of its profiles differ. */
  wavesOf?: string;
  /** The approvals of the stored plan that is being applied. Its caller must then check `requiredApprovals`. */
  approvals?: Approvals;
}

/**
 * A rollout that a set makes. If it is gradual its clusters wait for their waves; otherwise all get it in this
 * transaction. The set calls `insert`, then `add` for each cluster, and then `activate`.
 */
export class PlannedRollout {
  readonly rollout: StoredRollout;
  readonly group: ProfileGroup;
  readonly #changed: PlannedProfile[];
  readonly #summary: PreviewBuilder;
  /** The ids of the earlier rollouts that some cluster still has. Their profile revisions must be kept. */
  readonly #stillOnClusters = new Set<string>();

  constructor(group: ProfileGroup, changed: readonly PlannedProfile[], { caller, wavesOf, approvals }: RolloutRequest) {
    const { profiles, supersedes } = group;
    const waves = wavesOfGroup(group, wavesOf);
    if ('choices' in waves) {
      const cause = `The profiles ${waves.choices.join(', ')} go out as one rollout, and their waves differ`;
      throw new HubError('bad-request', `${cause}. Choose whose to follow with --waves-of PROFILE (wavesOf)`);
    }
    if (!profiles.every((profile) => coversProfile(caller, profile))) throw supersedesOutOfReach();
    this.group = group;
    this.#changed = changed.filter(({ after }) => profiles.includes(after));
    this.#summary = new PreviewBuilder(waves.policy);
    // Changing only the waves of an unfinished undo gives a rollout that is still an undo.
    const keepsConfig = this.#changed.every(({ diff }) => diff.every(({ path }) => path.startsWith('rollout')));
    // No author may approve a wave, and that includes the authors of the superseded rollouts.
    const authors = [
      storedIdentity(caller),
      ...(approvals?.authors ?? []),
      ...supersedes.flatMap((each) => each.approvals.authors),
    ];
    this.rollout = {
      ...waves,
      id: newId(),
      profiles: Object.fromEntries(profiles.map(({ name, revision }) => [name, revision])),
      superseded: Object.assign(
        {},
        ...supersedes.map(({ id, profiles, superseded }) => ({ ...superseded, [id]: profiles })),
      ),
      isUndo:
        this.#changed.some(({ rollbackTo }) => rollbackTo !== undefined) ||
        (keepsConfig && supersedes.length > 0 && supersedes.every(({ isUndo }) => isUndo)),
      state: 'running',
      reason: null,
      currentWave: 0,
      resumesBackward: false,
      allAtOnce: false,
      awaitsApproval: null,
      approvals: {
        authors: authors.filter((author, i) => authors.findIndex((other) => sameJson(author, other)) === i),
        given: [],
        ofPlan: approvals?.given.length,
      },
      resumedAt: null,
      urgent: Boolean(caller.breakGlass),
    };
  }

  /** Adds a cluster, as it will be once the rollout has reached it, to the summary that is stored with the rollout. */
  add(planned: PlannedCluster): void {
    const { stored } = planned.snapshot;
    for (const id of stored?.row.rollouts ?? []) this.#stillOnClusters.add(id);
    if (!stored || !planned.plannedRollouts.includes(this.rollout)) return;
    addChange(this.#summary, planned);
    if (mustPassWaveAgain(planned)) this.#summary.addToWave(planned.next?.cluster.labels ?? stored.row.labels);
  }

  /** If the rollout lowers the approvals of the cluster's wave, gives the former number, which the set then needs. */
  loweredApprovals({ snapshot: { stored }, next, plannedRollouts }: PlannedCluster): number {
    if (!stored || !plannedRollouts.includes(this.rollout)) return 0;
    const labels = next?.cluster.labels ?? stored.row.labels;
    const former = [
      ...this.#changed.flatMap(({ before }) =>
        before && anyRevisionSelects(before, stored.row.labels) ? [policyOf(before)] : [],
      ),
      ...this.group.supersedes.map(({ policy }) => policy),
    ];
    const had = Math.max(0, ...former.map((policy) => approvalsBefore(policy, stored.row.labels)));
    return had > approvalsBefore(this.rollout.policy, labels) ? had : 0;
  }

  /** Stores the rollout and its profiles' revisions. It locks no earlier rollout, so those can still be paused. */
  async insert(tx: Db, author: Author): Promise<void> {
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
    const selectors = [...new Set(this.group.profiles.flatMap(specsInUse).map(({ selector }) => selector))];
    await insertRollout(tx, { ...this.rollout, selectors, author: storedAuthor(author) });
  }

  /**
   * Ends the superseded rollouts, and schedules this one or, unless gradual, completes it. Call `keepStopsOut` first.
   */
  async activate(tx: Db, author: Author): Promise<void> {
    const { id, policy } = this.rollout;
    const supersededIds = this.group.supersedes.map((each) => each.id);
    for (const earlier of await findRollouts(tx, supersededIds)) {
      const ended =
        OPEN_ROLLOUT_STATES.includes(earlier.state) &&
        ({ state: 'superseded', reason: `Rollout ${id} took over` } as const);
      await changeRollout(tx, earlier, { supersededBy: id, ...ended }, author);
    }
    const superseded = { ...this.rollout.superseded };
    for (const earlier of Object.keys(superseded)) if (!this.#stillOnClusters.has(earlier)) superseded[earlier] = {};
    await updateRollout(tx, id, { superseded, ...summaryColumns(this.#summary.summary()) });
    if (!policy) return changeRollout(tx, this.rollout, { state: 'completed' }, author);
    // Keep every profile revision that some cluster may see until the rollout completes.
    for (const { name, revision, stableRevision, specs } of this.group.profiles) {
      // A deletion goes through the waves of the revision that it deletes.
      const numbers = Object.keys(specs).map(Number);
      const lastWritten = numbers.findLast((number) => specs[number]) ?? revision;
      const seen = Object.values(superseded).flatMap((profiles) => ownValue(profiles, name) ?? []);
      await keepRevisions(tx, name, [stableRevision, lastWritten, revision, ...seen]);
    }
    await wake(tx, [id]);
  }
}

/** Joins the groups of profiles that select one stored cluster, before or after the set. Each group is one rollout. */
async function groupsOf(tx: Db, changes: readonly ResourceChange[], separate: ProfileGroup[]): Promise<ProfileGroup[]> {
  if (separate.length < 2) return separate;
  const selectors = separate.flatMap(({ profiles }) => profiles.flatMap(specsInUse)).map(selectorOf);
  const puts = new Map(
    changesOf('Cluster', changes).flatMap((each) => (each.action === 'put' ? [[each.name, each]] : [])),
  );
  let groups = separate;
  for (const { name, labels } of await listLabels(tx, selectors, [...puts.keys()])) {
    const put = puts.get(name);
    if (groups.length > 1)
      groups = joinGroupsOfCluster(groups, put ? [labels, textMapAt(put.document, 'labels')] : [labels]);
  }
  return groups;
}

/** Makes the rollouts for the changed profiles, and returns `catalog` with each profile pointing at its new rollout. */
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
  const changedProfiles = changed.map(({ after }) => after);
  const separate = groupByRollout(changedProfiles, unsettledRollouts(stored), catalog);
  const rollouts = (await groupsOf(tx, changes, separate)).map((group) => new PlannedRollout(group, changed, request));
  return {
    rollouts,
    catalog: catalog.map((profile) => {
      const planned = rollouts.find(({ group }) => group.profiles.includes(profile));
      return planned ? { ...profile, rollout: planned.rollout } : profile;
    }),
  };
}
