// Takes a plan's documents through the write path: as a dry run to make the plan, and for real to apply it.

import type { PlanApprovals, PlanHeader, PlanReview, PlanSettings } from '../../contract/index.ts';
import { type ResourceChange, resourceOf } from '../../domain/changes/change.ts';
import { type Footprint, footprintOf } from '../../domain/changes/footprint.ts';
import type { Selector } from '../../domain/cluster/selector.ts';
import type { Approvals } from '../../domain/model/policies.ts';
import { breachFinding } from '../../domain/policies/require.ts';
import { withSavepoint } from '../../store/bulk.ts';
import { findPool } from '../../store/pools.ts';
import { loadCatalog } from '../../store/profiles.ts';
import type { Db } from '../../store/store.ts';
import type { PackedDocument } from '../../store/tables/plans.ts';
import { type Caller, maySeeSecrets } from '../access/caller.ts';
import { writeSet } from '../changes/change-set.ts';
import { checkSet } from '../changes/submit.ts';
import type { Hub } from '../core/hub.ts';
import { findViolations } from '../policies/violations.ts';
import { type Basis, specOfPolicy, specOfPool } from './basis.ts';
import { changeOf, restarted } from './documents.ts';
import { type Ownership, planOwnership } from './owners.ts';
import { Review } from './review.ts';

export interface PlanRun {
  caller: Caller;
  /** Of the plan's author. */
  scope: Selector;
  settings: PlanSettings;
  documents: readonly PackedDocument[];
  dryRun: boolean;
  /** Of a plan that is applied. */
  approvals?: Approvals;
  /** False where the plan is not stored for every role to read. */
  isShared?: boolean;
  /** The blocks that the plan showed. */
  blocks?: PlanReview['allocations'];
}

export interface PlanOutcome {
  review: PlanReview;
  counts: PlanHeader['counts'];
  basis: Basis;
  versions: Record<string, string>;
  /** It holds for the apply too, which is stale if another resource would change by then. */
  footprint: Footprint | null;
  ownership: Ownership;
  requiredApprovals: PlanApprovals['required'];
}

function countsOf({ changes, clusters, rebooting, irreversible }: PlanReview): PlanHeader['counts'] {
  const actions = { create: 0, update: 0, delete: 0, none: 0 };
  for (const { action } of changes) actions[action]++;
  return { ...actions, clusters: clusters.length, rebooting: rebooting.length, irreversible: irreversible.length };
}

async function reviewPools(tx: Db, changes: readonly ResourceChange[], review: Review): Promise<void> {
  for (const change of changes) {
    if (change.kind !== 'Pool') continue;
    const before = specOfPool(await findPool(tx, change.name));
    const after = change.action === 'put' ? { ...change.spec, reserved: change.spec.reserved ?? [] } : undefined;
    review.plain(resourceOf(change), before, after);
  }
}

export async function runPlan(hub: Hub, tx: Db, run: PlanRun): Promise<PlanOutcome> {
  const { caller, scope, settings, documents, dryRun, isShared = true, blocks } = run;
  const catalog = await loadCatalog(tx);
  const ownership = await planOwnership(tx, { ...caller, scope }, settings, documents, catalog);
  const asked = [...documents.map((document) => changeOf(document, settings)), ...ownership.deletions];
  const changes = settings.restart ? asked.map((change) => restarted(change, catalog)) : asked;
  const reviewer = new Review(changes, ownership.warnings);
  const { wavesOf, replan } = settings;
  const set = { caller, changes, dryRun, isShared, blocks, reviewer, approvals: run.approvals, wavesOf, replan };
  checkSet(set, dryRun ? 'createPlan' : 'applyPlan');

  await reviewPools(tx, changes, reviewer);
  const written = await withSavepoint(tx, () => writeSet(hub, tx, set), !dryRun && (() => true));
  for (const { name, before, after, diff } of written.policies) {
    reviewer.plain(`Policy ${name}`, specOfPolicy(before), specOfPolicy(after));
    if (!after || diff.length === 0) continue;
    const rules = { ...after, seesNoSecrets: !maySeeSecrets(caller) };
    for (const { cluster, breaches } of await findViolations(tx, rules, [...scope, ...caller.scope])) {
      for (const breach of breaches) reviewer.broken(cluster, breachFinding(name, breach, true));
    }
  }
  const review = reviewer.finish(written.blocks);
  const { basis } = reviewer;
  for (const { kind, name, from } of ownership.gained) if (from) basis[`${kind} ${name}`] += ` from ${from}`;
  const unchanged = new Set([
    ...written.policies.filter(({ diff }) => diff.length === 0).map(({ name }) => `Policy ${name}`),
    ...written.profiles.filter(({ before, after }) => before === after).map(({ after }) => `Profile ${after.name}`),
  ]);
  const footprint = replan ? null : footprintOf(changes.filter((change) => !unchanged.has(resourceOf(change))));
  return {
    review,
    counts: countsOf(review),
    basis,
    versions: reviewer.versions(),
    footprint,
    ownership,
    requiredApprovals: written.requiredApprovals,
  };
}
