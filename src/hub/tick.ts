// The work that time alone makes due. Each part is bounded, and safe to run on many hubs at once.
import { isWindowOpen } from '../domain/fleet/window.ts';
import { pruneAudit } from '../store/audit.ts';
import { awaitedWindows, serveHeld } from '../store/clusters.ts';
import { pruneRollouts } from '../store/rollouts.ts';
import { deleteExpiredEnrolments } from '../store/tokens.ts';
import { announce } from './announce.ts';
import { publishEvents } from './audit.ts';
import type { Hub } from './hub.ts';

const ROWS_PER_TICK = 2000;

export async function openWindows(hub: Hub): Promise<void> {
  const now = new Date();
  const open = (await awaitedWindows(hub.store.db)).filter((window) => isWindowOpen(window, now));
  if (open.length === 0) return;
  await hub.store.transaction(async (tx) => announce(hub, tx, await serveHeld(tx, open, ROWS_PER_TICK)));
}

export async function tidyHistory(hub: Hub): Promise<void> {
  const { store, settings } = hub;
  await publishEvents(hub);
  await pruneAudit(store.db, settings.keepAuditSeconds, ROWS_PER_TICK);
  await pruneRollouts(store.db, settings.keepAuditSeconds);
  await deleteExpiredEnrolments(store.db);
}
