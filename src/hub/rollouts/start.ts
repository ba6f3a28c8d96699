import type { PlanSummary } from '../../domain/fleet/plan.ts';
import { waveFinder } from '../../domain/fleet/waves.ts';
import { tentatively } from '../../store/bulk.ts';
import { saveMembers } from '../../store/members.ts';
import { addProfileRevision } from '../../store/profiles.ts';
import { insertRollout, type NewRollout } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import type { MemberRow } from '../../store/tables.ts';
import { commitDrafts } from '../clusters/commit.ts';
import type { Draft } from '../clusters/draft.ts';
import type { Hub } from '../hub.ts';
import { followedRevision, liveSpecs, openRolloutOf, policyOf } from '../profiles/catalog.ts';
import { type PlanRequest, planProfile } from '../profiles/plan.ts';
import { newId } from '../secret.ts';
import { isUntouched, pendingMember, seatMoved } from './seat.ts';
import { transition } from './transition.ts';

const MEMBERS_PER_INSERT = 2000;

type Planned = Pick<PlanRequest, 'caller' | 'profile' | 'catalog'>;

function memberFinder(rollout: NewRollout, { profile }: Planned): (draft: Draft) => MemberRow[] {
  const waveOf = waveFinder(rollout.policy);
  return (draft) => {
    if (isUntouched(profile, draft)) return [];
    const { name, stored } = draft.subject;
    const followed = followedRevision(profile, stored?.row.pins);
    const member = pendingMember(rollout.id, name, waveOf(stored?.row.labels), followed);
    if (rollout.policy) return [member];
    return [{ ...member, state: 'released', revision: draft.next?.revision.revision ?? stored?.row.revision ?? null }];
  };
}

/** Stores a profile's new revision. With a policy its clusters then wait for their waves; without, all get it now. */
export async function startRollout(hub: Hub, tx: Db, planned: Planned): Promise<PlanSummary> {
  const { caller, profile } = planned;
  const { name, revision } = profile;
  const specs = liveSpecs(profile);
  const rollout: NewRollout = {
    id: newId(),
    profile: name,
    profileRevision: revision,
    selectors: specs.map(({ selector }) => selector),
    policy: policyOf(profile),
    state: 'running',
    reason: null,
    currentWave: 0,
  };
  const earlier = openRolloutOf(profile);
  if (earlier) await transition(tx, earlier, 'superseded', caller, `Rollout ${rollout.id} took over`);
  await addProfileRevision(tx, { name, revision, rolloutId: rollout.id, spec: profile.specs[revision] ?? null });
  await insertRollout(tx, rollout);

  const members: MemberRow[] = [];
  const membersOf = memberFinder(rollout, planned);
  const plan = (): Promise<PlanSummary> =>
    planProfile(tx, {
      ...planned,
      access: rollout.policy ? 'read' : 'lock',
      async onBatch(drafts) {
        members.push(...drafts.flatMap(membersOf));
        if (rollout.policy) return;
        await commitDrafts(hub, tx, drafts);
        await seatMoved(tx, planned.catalog, name, drafts);
      },
    });
  // Under a policy the plan's address claims are only a trial: each cluster claims when its wave comes.
  const summary = await (rollout.policy ? tentatively(tx, plan, () => false) : plan());

  for (let start = 0; start < members.length; start += MEMBERS_PER_INSERT) {
    await saveMembers(tx, members.slice(start, start + MEMBERS_PER_INSERT));
  }
  if (!rollout.policy) await transition(tx, rollout, 'completed', caller);
  return summary;
}
