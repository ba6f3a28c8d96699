import type { RolloutState } from '../../domain/resources.ts';
import { insertAudit } from '../../store/audit.ts';
import { markStable } from '../../store/profiles.ts';
import { updateRollout } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import type { RolloutRow } from '../../store/tables.ts';
import { type Author, auditEvent } from '../audit.ts';

export async function transition(
  tx: Db,
  { id, profile, profileRevision }: Pick<RolloutRow, 'id' | 'profile' | 'profileRevision'>,
  state: RolloutState,
  author: Author,
  reason: string | null = null,
): Promise<void> {
  await updateRollout(tx, id, { state, reason });
  if (state === 'completed') await markStable(tx, profile, profileRevision);
  await insertAudit(tx, [auditEvent(author, `rollout.${state}`, id, { detail: { profile, profileRevision } })]);
}
