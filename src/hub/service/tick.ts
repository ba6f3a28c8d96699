import { pruneAudit } from '../../store/audit.ts';
import { pruneContents } from '../../store/contents.ts';
import { prunePlans } from '../../store/plans.ts';
import { pruneRollouts } from '../../store/rollouts.ts';
import { pruneSchemas } from '../../store/schemas.ts';
import { deleteExpiredSessions } from '../../store/sign-on.ts';
import { deleteExpiredEnrolments } from '../../store/tokens.ts';
import { publishEvents } from '../audit/audit.ts';
import type { Hub } from '../core/hub.ts';

const ROWS_PER_TICK = 2000;

export async function tidyHistory(hub: Hub): Promise<void> {
  const { store, settings } = hub;
  await publishEvents(hub);
  await pruneAudit(store.db, settings.keepAuditSeconds, ROWS_PER_TICK);
  await pruneRollouts(store.db, settings.keepAuditSeconds);
  await prunePlans(store.db, settings.keepAuditSeconds);
  await deleteExpiredEnrolments(store.db);
  await deleteExpiredSessions(store.db);
  await store.transaction(pruneSchemas);
  await store.transaction(pruneContents);
}
