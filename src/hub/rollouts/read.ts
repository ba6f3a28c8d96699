import {
  MEMBER_STATES,
  type MemberState,
  OPEN_ROLLOUT_STATES,
  type Page,
  type Rollout,
  type RolloutMember,
  type RolloutPolicy,
  type RolloutState,
} from '../../domain/resources.ts';
import { type ListedCluster, listClusters } from '../../store/clusters.ts';
import { countMembers, listMembers, type MemberCount } from '../../store/members.ts';
import { listRollouts } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import type { MemberRow, RolloutRow } from '../../store/tables.ts';
import { type Caller, coversSelectors } from '../caller.ts';
import { notFound } from '../error.ts';
import type { Hub } from '../hub.ts';
import { type PageRequest, readPage } from '../page.ts';

function toRollout(row: RolloutRow, counts: readonly MemberCount[]): Rollout {
  const { id, profile, profileRevision, state, reason, currentWave, policy, createdAt, updatedAt } = row;
  const countOf = (wave: number, memberState: MemberState): number =>
    counts.find((count) => count.rolloutId === id && count.wave === wave && count.state === memberState)?.clusters ?? 0;
  const waves = [...(policy?.waves ?? []), {}].map(({ selector, maxConcurrent }, wave) => ({
    selector: selector ?? null,
    maxConcurrent: maxConcurrent ?? null,
    counts: Object.fromEntries(MEMBER_STATES.map((each) => [each, countOf(wave, each)])) as Record<MemberState, number>,
  }));
  return { id, profile, profileRevision, state, reason, currentWave, policy, waves, createdAt, updatedAt };
}

export async function findRollout(db: Db, caller: Caller, id: string): Promise<RolloutRow> {
  const [row] = await listRollouts(db, { id, limit: 1 });
  if (!row || !coversSelectors(caller, row.selectors)) throw notFound('rollout', id);
  return row;
}

export async function getRollout(hub: Hub, caller: Caller, id: string): Promise<Rollout> {
  return toRollout(await findRollout(hub.store.db, caller, id), await countMembers(hub.store.db, [id]));
}

/** Newest first. For a limited token a page may be short, or empty, and still have a next one. */
export async function getRollouts(
  hub: Hub,
  caller: Caller,
  query: { profile?: string; state?: RolloutState; limit: number; cursor?: number },
): Promise<Page<Rollout>> {
  const filter = { profile: query.profile, states: query.state && [query.state], before: query.cursor };
  const { items, next } = await readPage(
    query.limit,
    (limit) => listRollouts(hub.store.db, { ...filter, limit }),
    ({ sequence }) => sequence,
  );
  const visible = items.filter(({ selectors }) => coversSelectors(caller, selectors));
  const counts = await countMembers(
    hub.store.db,
    visible.map(({ id }) => id),
  );
  return { items: visible.map((row) => toRollout(row, counts)), next };
}

function awaited({ revision }: MemberRow, { row, state }: ListedCluster, { soakSeconds }: RolloutPolicy): string {
  if (row.lastSeen === null) return 'No agent has been in contact';
  if (state === 'silent') return 'Its agent is silent';
  if ((row.appliedRevision ?? 0) < (revision ?? 0)) return `Its agent has not applied revision ${revision} yet`;
  if (row.health !== 'healthy' || !row.healthySince) return `Its health is ${row.health}`;
  const left = Math.ceil(soakSeconds - (Date.now() - Date.parse(row.healthySince)) / 1000);
  return left > 0 ? `It soaks for ${left} s more` : 'It has soaked, and passes at its next contact';
}

/** Adds what an open rollout waits for in each released cluster. */
async function explained(hub: Hub, { state, policy }: RolloutRow, members: MemberRow[]): Promise<MemberRow[]> {
  const names = members.filter((member) => member.state === 'released').map(({ cluster }) => cluster);
  if (!policy || !OPEN_ROLLOUT_STATES.includes(state) || names.length === 0) return members;
  const listed = await listClusters(
    hub.store.db,
    { selector: [], names, limit: names.length },
    hub.settings.silentAfterSeconds,
  );
  const clusters = new Map(listed.map((cluster) => [cluster.row.name, cluster]));
  return members.map((member) => {
    const cluster = clusters.get(member.cluster);
    return cluster ? { ...member, message: awaited(member, cluster, policy) } : member;
  });
}

export async function getRolloutMembers(
  hub: Hub,
  caller: Caller,
  id: string,
  query: PageRequest & { wave?: number; state?: MemberState },
): Promise<Page<RolloutMember>> {
  const rollout = await findRollout(hub.store.db, caller, id);
  const { items, next } = await readPage(
    query.limit,
    (limit) => listMembers(hub.store.db, id, { wave: query.wave, state: query.state, after: query.cursor, limit }),
    ({ cluster }) => cluster,
  );
  return {
    items: (await explained(hub, rollout, items)).map(({ cluster, wave, state, revision, message }) => ({
      cluster,
      wave,
      state,
      revision,
      message,
    })),
    next,
  };
}
