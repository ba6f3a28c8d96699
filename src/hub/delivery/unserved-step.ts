// The step for the subject `UNSERVED`. It serves the revisions whose wait has ended, and writes the next revision of
// each procedure that is ready for it.
import { nextCheckAt } from '../../domain/delivery/clock.ts';
import { type FleetRules, servingOf } from '../../domain/delivery/gate.ts';
import { isNextStepDue } from '../../domain/delivery/procedure.ts';
import type { Candidate, FleetCluster, Serving } from '../../domain/delivery/state.ts';
import { explain } from '../../domain/findings/finding.ts';
import { sameJson } from '../../domain/json/value.ts';
import type { Author } from '../../domain/model/provenance.ts';
import type { Catalog } from '../../domain/profiles/catalog.ts';
import { findClusters, lockClusters, updateClusters } from '../../store/cluster-rows.ts';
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
import { GateSession, loadLimits, loadRules } from '../changes/serve.ts';
import { requestsThatFit } from '../changes/snapshots.ts';
import type { Hub } from '../core/hub.ts';
import { announce } from '../polls/poll.ts';

const SERVINGS_PER_STEP = 2000;

export interface StepOutcome {
  /** Another step should follow at once. */
  hasMore: boolean;
  /** When the next step is due. Null if no time is known, and undefined if nothing is left to wait for. */
  wakeAt?: string | null;
}

/** Takes each cluster's waiting revision through the gate, and gives those that it serves or that wait differently. */
async function changedServings(
  gateSession: GateSession,
  rules: FleetRules,
  rows: readonly FleetCluster[],
): Promise<(Serving & { name: string })[]> {
  const waiting = rows.map((row): [FleetCluster, Candidate | null] => [row, row.candidate]);
  const gate = await gateSession.gateFor(rules, waiting);
  return rows.flatMap((row) => {
    const serving = row.candidate && gate.serveOrWait(row, row.candidate);
    return serving && !sameJson(serving, servingOf(row)) ? { name: row.name, ...serving } : [];
  });
}

/** By cluster, whoever started its procedure. */
async function authorsOfProcedures(db: Db, names: readonly string[]): Promise<Map<string, Author>> {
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
  const due = names.map((name) => ({ name, advances: true }));
  const batch = await requestsThatFit(tx, due, catalog);
  const authors = await authorsOfProcedures(tx, names.slice(0, batch.length));
  const requests = batch.map((request) => ({ ...request, author: authors.get(request.name) }));
  const gateSession = new GateSession(hub, tx);
  const { refused, errored } = await writeClusters(hub, tx, requests, { catalog, gateSession });
  for (const error of errored.values()) throw error;
  if (refused.size === 0) return;
  const rows = (await findClusters(tx, [...refused.keys()])).flatMap(({ name, procedure, reportedAt }) => {
    const refusal = refused.get(name);
    return refusal && procedure
      ? { name, procedure: { ...procedure, refusal: { message: explain(refusal), reportedAt } } }
      : [];
  });
  await updateClusters(tx, rows);
}

export async function stepUnserved(hub: Hub, tx: Db, catalog: Catalog): Promise<StepOutcome> {
  const [rules, others, awaited] = await Promise.all([
    loadRules(hub, tx, catalog),
    findWaitingClusters(tx),
    findAwaitedLimits(tx),
  ]);
  // The whole fleet may wait for a limit, so this reads only as many of those clusters as there are free slots.
  const limits = awaited.length > 0 ? await loadLimits(tx, rules) : undefined;
  const underLimits = await Promise.all(
    awaited.map((name) => findClustersUnderLimit(tx, name, Math.min(limits?.roomIn(name) ?? 0, SERVINGS_PER_STEP))),
  );
  const rows = [...new Map([...underLimits.flat(), ...others].map((row) => [row.name, row])).values()];

  // A first pass without locks finds the rows that would change. Those are then locked, and decided again.
  const tentative = await changedServings(new GateSession(hub, tx, true), rules, rows);
  const names = tentative.slice(0, SERVINGS_PER_STEP).map(({ name }) => name);
  if (names.length > 0) {
    const locked = await lockClusters(tx, names);
    await updateClusters(tx, await changedServings(new GateSession(hub, tx), rules, locked));
    await Promise.all([announce(hub, tx, names), wakeRolloutsOf(tx, names)]);
    return { hasMore: true };
  }
  const due = others.filter(isNextStepDue).map(({ name }) => name);
  if (due.length > 0) await advanceProcedures(hub, tx, catalog, due);
  const [wakeAt = null] = others.flatMap(({ wait }) => nextCheckAt(wait) ?? []).sort();
  return { hasMore: due.length > 0, wakeAt: others.length + awaited.length > 0 ? wakeAt : undefined };
}
