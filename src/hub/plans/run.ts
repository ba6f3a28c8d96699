// Takes a plan's documents through the write path: as a dry run to make the plan, and for real to apply it.

import type { Plan, PlanHeader, PlanReview, PlanSettings, ProblemCode } from '../../contract/index.ts';
import {
  changesOf,
  type Footprint,
  footprintOf,
  type ResourceChange,
  resourceOf,
} from '../../domain/changes/change.ts';
import type { Selector } from '../../domain/cluster/selector.ts';
import type { Approvals } from '../../domain/model/policies.ts';
import { breachFinding } from '../../domain/policies/require.ts';
import { type Catalog, isRolloutAbandoned } from '../../domain/profiles/catalog.ts';
import { findPlanInputs, type PlanHeaderRow, saveRecheck } from '../../store/plans.ts';
import { findPool } from '../../store/pools.ts';
import { loadCatalog } from '../../store/profiles.ts';
import { withSavepoint } from '../../store/statements.ts';
import type { Db } from '../../store/store.ts';
import type { PackedDocument } from '../../store/tables/changes.ts';
import { type Caller, maySeeSecrets } from '../access/caller.ts';
import { writeSet } from '../changes/change-set.ts';
import type { PlannedPolicy } from '../changes/policies.ts';
import { checkSet } from '../changes/submit.ts';
import { HubError, notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { findViolations } from '../policies/policies.ts';
import { changeOf, queuedIfLarge, readParts } from './documents.ts';
import { type Ownership, planOwnership } from './owners.ts';
import { toPlan } from './read.ts';
import { Review } from './review.ts';
import {
  type Basis,
  differences,
  recordingStaleness,
  StalePlan,
  specOfPolicy,
  specOfPool,
  stalenessOf,
} from './stale.ts';

export interface PlanRun {
  caller: Caller;
  /** The selector of the plan's author, which bounds what the plan may prune. */
  scope: Selector;
  settings: PlanSettings;
  documents: readonly PackedDocument[];
  dryRun: boolean;
  /** The approvals that a stored plan has. */
  approvals?: Approvals;
  /** False where the plan is not stored for every role to read. */
  hidesVars?: boolean;
  /** The blocks that the plan showed. */
  blocks?: PlanReview['allocations'];
}

export interface PlanOutcome {
  review: PlanReview;
  counts: PlanHeader['counts'];
  basis: Basis;
  versions: Record<string, string>;
  /** The apply can use this footprint, since the plan is stale if it would change any other resource. */
  footprint: Footprint | null;
  ownership: Ownership;
  requiredApprovals: number;
}

function countsOf({ changes, clusters, rebooting, irreversible }: PlanReview): PlanHeader['counts'] {
  const actions = { create: 0, update: 0, delete: 0, none: 0 };
  for (const { action } of changes) actions[action]++;
  return { ...actions, clusters: clusters.length, rebooting: rebooting.length, irreversible: irreversible.length };
}

/** Must run before the set, while the pools are still as they were. */
async function reviewPools(tx: Db, changes: readonly ResourceChange[], review: Review): Promise<void> {
  for (const change of changesOf('Pool', changes)) {
    const before = specOfPool(await findPool(tx, change.name));
    const after = change.action === 'put' ? { ...change.spec, reserved: change.spec.reserved ?? [] } : undefined;
    review.addSpec(resourceOf(change), before, after);
  }
}

/** Adds each policy's diff, and the stored clusters that break the rules of a changed policy. */
async function reviewPolicies(
  tx: Db,
  { caller, scope }: PlanRun,
  policies: PlannedPolicy[],
  review: Review,
): Promise<void> {
  for (const { name, before, after, diff } of policies) {
    review.addSpec(`Policy ${name}`, specOfPolicy(before), specOfPolicy(after));
    if (!after || diff.length === 0) continue;
    const rules = { ...after, seesNoSecrets: !maySeeSecrets(caller) };
    for (const { cluster, breaches } of await findViolations(tx, rules, [...scope, ...caller.scope])) {
      for (const breach of breaches) review.addBreach(cluster, breachFinding(name, breach, true));
    }
  }
}

/** For a plan with `restart`: a profile whose rollout was aborted or rolled back gets a new one. */
function restartIfAbandoned(change: ResourceChange, catalog: Catalog): ResourceChange {
  if (change.kind !== 'Profile') return change;
  return { ...change, restart: catalog.some((each) => each.name === change.name && isRolloutAbandoned(each)) };
}

export async function runPlan(hub: Hub, tx: Db, run: PlanRun): Promise<PlanOutcome> {
  const { caller, scope, settings, documents, dryRun, hidesVars = true, blocks, approvals } = run;
  const catalog = await loadCatalog(tx);
  const ownership = await planOwnership(tx, { ...caller, scope }, settings, documents, catalog);
  const asked = [...documents.map((document) => changeOf(document, settings)), ...ownership.deletions];
  const changes = settings.restart ? asked.map((change) => restartIfAbandoned(change, catalog)) : asked;
  const reviewer = new Review(changes, ownership.warnings);
  const { wavesOf, replan } = settings;
  const set = { caller, changes, dryRun, hidesVars, blocks, approvals, wavesOf, replan };
  checkSet(set, dryRun ? 'createPlan' : 'applyPlan');

  await reviewPools(tx, changes, reviewer);
  const shouldKeep = (): boolean => !dryRun;
  const written = await withSavepoint(tx, () => writeSet(hub, tx, set, reviewer), shouldKeep);
  await reviewPolicies(tx, run, written.policies, reviewer);
  const review = reviewer.finish(written.blocks);
  const { basis } = reviewer;
  for (const { kind, name, from } of ownership.gained) if (from) basis[`${kind} ${name}`] += ` from ${from}`;
  const unchanged = new Set([
    ...written.policies.filter(({ diff }) => diff.length === 0).map(({ name }) => `Policy ${name}`),
    ...written.profiles.filter(({ before, after }) => before === after).map(({ after }) => `Profile ${after.name}`),
  ]);
  const footprint = replan ? null : footprintOf(changes.filter((change) => !unchanged.has(resourceOf(change))));
  const [counts, versions] = [countsOf(review), reviewer.versions()];
  return { review, counts, basis, versions, footprint, ownership, requiredApprovals: written.requiredApprovals };
}

/** A plan got none of these errors when it was made, so getting one now means that the fleet has changed. */
const SIGNS_OF_STALENESS: readonly ProblemCode[] = ['refused', 'conflict', 'not-found'];

function refusedResources({ extras: { errors = [] } }: HubError): string[] {
  return [...new Set(errors.flatMap(({ cluster, resource }) => (cluster ? `Cluster ${cluster}` : (resource ?? []))))];
}

/** Runs a stored plan again, and throws `StalePlan` unless the outcome is what was reviewed. */
export async function runAsPlanned(
  hub: Hub,
  tx: Db,
  caller: Caller,
  { id, scope, settings, approvals }: PlanHeaderRow,
  dryRun: boolean,
): Promise<PlanOutcome> {
  const inputs = await findPlanInputs(tx, id);
  if (!inputs) throw notFound('plan', id);
  const { basis, blocks } = inputs;
  const documents = await readParts(tx, settings.parts);
  const outcome = await runPlan(hub, tx, { caller, scope, settings, documents, blocks, dryRun, approvals }).catch(
    (error) => {
      if (!(error instanceof HubError && SIGNS_OF_STALENESS.includes(error.code))) throw error;
      throw new StalePlan(id, stalenessOf(refusedResources(error)), error);
    },
  );
  const changed = differences(basis, outcome.basis);
  if (changed.length > 0) throw new StalePlan(id, stalenessOf(changed));
  return outcome;
}

/** Answers a dry run of a stored plan with the waits, warnings and required approvals that `run` finds today. */
export async function previewPlan(hub: Hub, row: PlanHeaderRow, run: (tx: Db) => Promise<PlanOutcome>): Promise<Plan> {
  const { review, counts, requiredApprovals } = await recordingStaleness(hub, row.id, () =>
    queuedIfLarge(hub, row.settings.parts, () => hub.store.transaction(run)),
  );
  const recheck = { required: requiredApprovals };
  await saveRecheck(hub.store.db, row.id, recheck);
  return toPlan({ ...row, counts, recheck }, review);
}
