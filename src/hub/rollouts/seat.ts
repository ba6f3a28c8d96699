import type { Labels } from '../../domain/document.ts';
import { matches } from '../../domain/fleet/selector.ts';
import { waveFinder } from '../../domain/fleet/waves.ts';
import type { MemberState } from '../../domain/resources.ts';
import { deleteMember, findMembers, saveMembers } from '../../store/members.ts';
import type { StoredProfile } from '../../store/profiles.ts';
import type { Db } from '../../store/store.ts';
import type { MemberRow, Pins } from '../../store/tables.ts';
import type { Draft } from '../clusters/draft.ts';
import { groupByCluster, type Subject } from '../clusters/subject.ts';
import { type Catalog, followedRevision, liveSpecs, openRolloutOf, selectorOf, selects } from '../profiles/catalog.ts';

const JUDGED: readonly MemberState[] = ['released', 'passed', 'failed'];

/** How a direct write changes a cluster's place in the open rollouts. */
export interface Seating {
  pins: Pins;
  seats: MemberRow[];
  leaves: MemberRow[];
}

export function pendingMember(
  rolloutId: string,
  cluster: string,
  wave: number,
  fromProfileRevision: number,
): MemberRow {
  return {
    rolloutId,
    cluster,
    wave,
    fromProfileRevision,
    state: 'pending',
    revision: null,
    dueAt: null,
    message: null,
  };
}

/**
 * The change does not alter the cluster, so its health says nothing of it. One that an unfinished rollout has moved
 * does not count: its health on that config is still unproven.
 */
export function isUntouched(profile: StoredProfile, { next, subject }: Draft): boolean {
  return !next && followedRevision(profile, subject.stored?.row.pins) === profile.stableRevision;
}

/** A direct write never moves an existing cluster to a newer profile revision: only its wave does. */
export function seat({ name, stored }: Subject, labels: Labels, catalog: Catalog, memberships: MemberRow[]): Seating {
  const seating: Seating = { pins: { ...stored?.row.pins }, seats: [], leaves: [] };
  for (const profile of catalog) {
    const rollout = openRolloutOf(profile);
    const member = memberships.find(({ rolloutId }) => rolloutId === rollout?.id);
    if (!rollout) continue;
    if (
      member &&
      JUDGED.includes(member.state) &&
      !liveSpecs(profile).some((spec) => matches(selectorOf(spec), labels))
    ) {
      // It stays a member, so that a rollback still takes its pin back.
      seating.seats.push({ ...member, state: 'skipped', message: 'The profile no longer selects it' });
    }
    if (member && member.state !== 'pending') continue;

    const followed = followedRevision(profile, stored?.row.pins);
    if (!selects(profile, followed, labels) && !selects(profile, rollout.profileRevision, labels)) {
      if (member) seating.leaves.push(member);
      continue;
    }
    const wave = Math.max(waveFinder(rollout.policy)(labels), rollout.currentWave);
    const joiner = pendingMember(rollout.id, name, wave, followed);
    if (stored || rollout.state !== 'running' || wave > rollout.currentWave) {
      seating.seats.push(joiner);
      continue;
    }
    // A new cluster has no old config to protect, and may have no agent yet for its wave to wait for.
    seating.pins[profile.name] = rollout.profileRevision;
    seating.seats.push({ ...joiner, state: 'skipped', revision: 1, message: 'It was created with the change' });
  }
  return seating;
}

export async function saveSeatings(tx: Db, seatings: readonly Seating[]): Promise<void> {
  await saveMembers(
    tx,
    seatings.flatMap(({ seats }) => seats),
  );
  for (const member of seatings.flatMap(({ leaves }) => leaves)) await deleteMember(tx, member);
}

/** The clusters' places in the open rollouts. */
export async function findMemberships(
  db: Db,
  catalog: Catalog,
  names: readonly string[],
): Promise<Map<string, MemberRow[]>> {
  const open = catalog.flatMap((profile) => openRolloutOf(profile)?.id ?? []);
  return groupByCluster(await findMembers(db, open, names));
}

/** A move of one profile can uncover a field of another, whose open rollout the cluster then has to take part in. */
export async function seatMoved(tx: Db, catalog: Catalog, moved: string, drafts: readonly Draft[]): Promise<void> {
  const others = catalog.filter((profile) => profile.name !== moved && openRolloutOf(profile));
  if (others.length === 0) return;
  const memberships = await findMemberships(
    tx,
    others,
    drafts.map(({ subject }) => subject.name),
  );
  await saveSeatings(
    tx,
    drafts.map(({ subject }) =>
      seat(subject, subject.stored?.row.labels ?? {}, others, memberships.get(subject.name) ?? []),
    ),
  );
}
