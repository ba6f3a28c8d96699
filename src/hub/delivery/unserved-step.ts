// A step for the clusters that no rollout moves: it serves revisions that waited, and drafts procedures' next steps.
import { nextLookAt } from '../../domain/delivery/clock.ts';
import { type Gate, servingOf } from '../../domain/delivery/gate.ts';
import { isDue } from '../../domain/delivery/procedure.ts';
import type { FleetCluster, Serving } from '../../domain/delivery/state.ts';
import { explain } from '../../domain/findings/finding.ts';
import { sameJson } from '../../domain/json/value.ts';
import type { Author } from '../../domain/model/provenance.ts';
import type { Catalog } from '../../domain/profiles/catalog.ts';
import { findClusters, lockClusters, updateClusters } from '../../store/clusters.ts';
import {
  findAwaitedLimits,
  findClustersUnderLimit,
  findWaitingClusters,
  wakeRolloutsOf,
} from '../../store/delivery.ts';
import { findRevisions } from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';
import { HUB_AUTHOR } from '../audit/audit.ts';
import { writeClusters } from '../changes/clusters.ts';
import { requestsThatFit } from '../changes/fit.ts';
import { Admissions, loadLimits, loadRules } from '../changes/serve.ts';
import type { Hub } from '../core/hub.ts';
import { announce } from '../polls/announce.ts';

const SERVINGS_PER_STEP = 2000;

export interface StepOutcome {
  /** Another step should follow at once. */
  hasMore: boolean;
  /** When time alone may next change something. Undefined where nothing is left to wait for. */
  wakeAt?: string | null;
}

function changedServings(rows: readonly FleetCluster[], gate: Gate): (Serving & { name: string })[] {
  return rows.flatMap((row) => {
    const serving = row.candidate && gate.serve(row, row.candidate);
    return serving && !sameJson(serving, servingOf(row)) ? { name: row.name, ...serving } : [];
  });
}

/** By cluster, whoever started its procedure. */
export async function authorsOfProcedures(db: Db, names: readonly string[]): Promise<Map<string, Author>> {
  const starts = (await findClusters(db, names)).flatMap(({ name, procedure }) =>
    procedure ? { cluster: name, revision: procedure.firstRevision } : [],
  );
  return new Map(
    (await findRevisions(db, starts)).map(({ cluster, actor, provenance }) => [
      cluster,
      { ...HUB_AUTHOR, name: actor, provenance: provenance ?? undefined },
    ]),
  );
}

async function advanceProcedures(hub: Hub, tx: Db, catalog: Catalog, names: readonly string[]): Promise<void> {
  const batch = await requestsThatFit(
    tx,
    names.map((name) => ({ name, advances: true })),
    catalog,
  );
  const authors = await authorsOfProcedures(tx, names.slice(0, batch.length));
  const requests = batch.map((request) => ({ ...request, author: authors.get(request.name) }));
  const { refused, failed } = await writeClusters(hub, tx, requests, { catalog, admissions: new Admissions(hub, tx) });
  for (const error of failed.values()) throw error;
  if (refused.size === 0) return;
  const rows = (await findClusters(tx, [...refused.keys()])).flatMap(({ name, procedure, reportedAt }) => {
    const refusal = refused.get(name);
    return refusal && procedure
      ? { name, procedure: { ...procedure, refusal: { message: explain(refusal), reportedAt } } }
      : [];
  });
  await updateClusters(tx, rows);
}

export async function stepWaiting(hub: Hub, tx: Db, catalog: Catalog): Promise<StepOutcome> {
  const [rules, others, awaited] = await Promise.all([
    loadRules(hub, tx, catalog),
    findWaitingClusters(tx),
    findAwaitedLimits(tx),
  ]);
  // Of those that wait for a limit, which may be the whole fleet, it reads only as many as there are free places.
  const limits = awaited.length > 0 ? await loadLimits(tx, rules) : undefined;
  const underLimits = await Promise.all(
    awaited.map((name) => findClustersUnderLimit(tx, name, Math.min(limits?.roomIn(name) ?? 0, SERVINGS_PER_STEP))),
  );
  const rows = [...new Map([...underLimits.flat(), ...others].map((row) => [row.name, row])).values()];
  const withCandidates = (found: FleetCluster[]): Parameters<Admissions['gateFor']>[1] =>
    found.map((row) => [row, row.candidate]);

  // A first look finds the rows worth locking, and the decision is made again once they are.
  const look = await new Admissions(hub, tx, true).gateFor(rules, withCandidates(rows));
  const names = changedServings(rows, look)
    .slice(0, SERVINGS_PER_STEP)
    .map(({ name }) => name);
  if (names.length > 0) {
    const locked = await lockClusters(tx, names);
    const servings = changedServings(locked, await new Admissions(hub, tx).gateFor(rules, withCandidates(locked)));
    await updateClusters(tx, servings);
    await Promise.all([announce(hub, tx, names), wakeRolloutsOf(tx, names)]);
    return { hasMore: true };
  }
  const due = others.filter(isDue).map(({ name }) => name);
  if (due.length > 0) await advanceProcedures(hub, tx, catalog, due);
  const [wakeAt = null] = others.flatMap(({ wait }) => nextLookAt(wait) ?? []).sort();
  return { hasMore: due.length > 0, wakeAt: others.length + awaited.length > 0 ? wakeAt : undefined };
}
