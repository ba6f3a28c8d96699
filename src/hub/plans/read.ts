// Reads stored plans.

import type { Page, Plan, PlanHeader, PlanReview, PlanState, Staleness } from '../../contract/index.ts';
import { implies } from '../../domain/cluster/selector.ts';
import { findNames, findReview, listPlans, type PlanHeaderRow } from '../../store/plans.ts';
import { findRollouts } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import { authorise, type Caller, coversSelectors } from '../access/caller.ts';
import { shownApprovals } from '../access/identity.ts';
import { notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { readPage } from '../core/page.ts';
import { queuedIfLarge } from './documents.ts';
import { findStale } from './stale.ts';

type PlanRow = Omit<PlanHeaderRow, 'sequence'>;

function toHeader(row: PlanRow, stale?: Staleness): PlanHeader {
  const { id, state, author, createdAt, expiresAt, appliedAt, appliedBy, counts, approvals } = row;
  const { owner = null, prune, reason = null, source } = row.settings;
  const settings = { owner, prune, reason, source: source ? { commit: source.commit, dirty: source.dirty } : null };
  const shown = shownApprovals(Math.max(approvals.required, row.recheck.required ?? 0), approvals.given);
  return {
    id,
    state,
    stale,
    author,
    ...settings,
    createdAt,
    expiresAt,
    appliedAt,
    appliedBy,
    counts,
    approvals: shown,
  };
}

/** Every role gets the same plan, since a stored review holds no credential and no variable's value. */
export function toPlan(row: PlanRow, review: PlanReview, stale?: Staleness): Plan {
  return { ...toHeader(row, stale), ...review };
}

/** A token with a selector sees only the plans whose authors could reach no cluster outside that selector. */
const isVisible = (caller: Caller, { scope }: PlanRow): boolean => implies(scope, caller.scope);

export async function findPlan(db: Db, caller: Caller, id: string): Promise<PlanHeaderRow> {
  const [row] = await listPlans(db, { id, limit: 1 });
  if (!row || !isVisible(caller, row)) throw notFound('plan', id);
  return row;
}

export async function withReview(db: Db, row: PlanRow): Promise<Plan> {
  const review = await findReview(db, row.id);
  if (!review) throw notFound('plan', row.id);
  return toPlan(row, review, (await findStale(db, [row])).get(row.id));
}

export async function getPlan(hub: Hub, caller: Caller, id: string): Promise<Plan> {
  authorise(caller, 'getPlan');
  const row = await findPlan(hub.store.db, caller, id);
  return queuedIfLarge(hub, row.settings.parts, () => withReview(hub.store.db, row));
}

/** The names of the plan's clusters, and the ids of its rollouts, that do not exist or that the caller cannot reach. */
export async function findAbsent(hub: Hub, caller: Caller, plan: PlanReview): Promise<Set<string>> {
  authorise(caller, 'getPlan');
  const { changes, clusters, waiting, warnings, unaffected, outstanding = [] } = plan;
  const names = [{ clusters }, ...waiting, ...warnings, ...unaffected, ...outstanding].flatMap((each) => each.clusters);
  const ids = [...changes.flatMap(({ rollout }) => rollout?.id ?? []), ...outstanding.map(({ rollout }) => rollout)];
  const absent = new Set([...names, ...ids]);
  const [present, rollouts] = await Promise.all([
    findNames(hub.store.db, [...new Set(names)], caller.scope),
    findRollouts(hub.store.db, ids),
  ]);
  for (const name of present) absent.delete(name);
  for (const { id, selectors } of rollouts) if (coversSelectors(caller, selectors)) absent.delete(id);
  return absent;
}

/** Lists plans, newest first. For a token with a selector a page may be short, or empty, and still have a next one. */
export async function getPlans(
  hub: Hub,
  caller: Caller,
  { state, owner, limit, cursor }: { state?: PlanState; owner?: string; limit: number; cursor?: number },
): Promise<Page<PlanHeader>> {
  authorise(caller, 'listPlans');
  const { items, next } = await readPage(
    limit,
    (limit) => listPlans(hub.store.db, { state, owner, before: cursor, limit }),
    ({ sequence }) => sequence,
  );
  const visible = items.filter((row) => isVisible(caller, row));
  const stale = await findStale(hub.store.db, visible);
  return { items: visible.map((row) => toHeader(row, stale.get(row.id))), next };
}
