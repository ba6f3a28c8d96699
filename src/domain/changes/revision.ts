// From a cluster's composed document to its next revision: checked, rendered, and with its impact.

import type { ClusterDocument, Labels } from '../cluster/document.ts';
import { busyWait } from '../delivery/busy.ts';
import { candidateOf, startingPoint } from '../delivery/candidate.ts';
import { servingOf } from '../delivery/gate.ts';
import { isAhead, isMisjudged, strayRevisionOf } from '../delivery/reports.ts';
import { revertWarnings } from '../delivery/revert.ts';
import {
  type ClusterSnapshot,
  effectiveOf,
  renderedDocumentOf,
  type StoredCluster,
  type StoredRevision,
} from '../delivery/snapshot.ts';
import type { FleetCluster, Procedure, Serving } from '../delivery/state.ts';
import { diffRendered } from '../evaluation/diff.ts';
import { managedBy } from '../evaluation/dropped-impact.ts';
import { hideInMessages, secretsIn } from '../evaluation/secret-values.ts';
import { tidyDocument } from '../evaluation/tidy.ts';
import type { Finding, Findings } from '../findings/finding.ts';
import { sameJson } from '../json/value.ts';
import { agentWarnings, SEES_POOLS } from '../kinds/agent-support.ts';
import { canonicalJson } from '../kinds/handling.ts';
import { pauseWarnings } from '../kinds/objects/on-nodes.ts';
import { joinManaged, type Managed, splitListed } from '../kinds/restore.ts';
import { needsOf } from '../kinds/revision-needs.ts';
import { disruptsNodes } from '../model/constants.ts';
import type { Change, Impact } from '../model/verdict.ts';
import { platformOf } from '../platforms/facts.ts';
import type { Composition } from '../profiles/compose.ts';
import type { Baseline } from './document.ts';
import { withoutMigration } from './mtu-steps.ts';
import { pausedPoolWarnings } from './paused-pools.ts';
import { direct, impactOfNextStep, isMigrating, type NextStep, nextStepOf, planNextStep } from './procedure.ts';
import { reportedListing } from './reported-facts.ts';
import { NO_IMPACT } from './summary.ts';

/** What a pure function cannot find out for itself. */
export interface Environment {
  now: string;
  newUid(): string;
  sha256(text: string): string;
}

export interface RevisionRequest {
  actor: string;
  cause: string;
  /** Skips the `change` layer, until an agent has reported. */
  force?: boolean;
  /** The document is what the cluster already has, so nothing in it counts as new. */
  adopted?: boolean;
  /** The document is an earlier one. */
  rollsBack?: boolean;
  /** Its procedure goes on to the next step, if that is due. */
  advances?: boolean;
  /** Only someone who may see secrets reads the diff, so it may show the values of variables. */
  showsVars?: boolean;
  /** An admin broke the glass for it. */
  urgent?: boolean;
  /** An admin has it pass the window and the limits. */
  atOnce?: boolean;
  /** The rollout whose move this is. */
  rollout?: string;
  /** A rollout is given to the cluster, or taken from it. */
  recomposes?: boolean;
  /** Someone writes the cluster's own document, which also replaces a bundle that a restore has lost. */
  rewrites?: boolean;
  /** What they write is a patch of a rollout with waves. */
  waitsForWave?: boolean;
  /** A rollout that has yet to bring the cluster a change. */
  awaitedRollout?: string;
  /** The window that the cluster had came from its own document, and so goes when that drops it. */
  hadOwnWindow?: boolean;
}

export interface NextRevision {
  revision: StoredRevision;
  /** An existing cluster's revision is only a candidate, until the gate decides on it. */
  cluster: Serving & {
    uid: string;
    labels: Labels;
    release: string;
    platform: string | null;
    procedure: Procedure | null;
    lostEtag: string | null;
  };
}

export interface RevisionDraft {
  snapshot: ClusterSnapshot;
  /** Undefined where no revision is made. */
  next?: NextRevision;
  /** The effective document that a procedure leads to. The revision has that of its step. */
  aim?: ClusterDocument;
  deletes?: boolean;
  diff: Change[];
  impact: Impact;
  warnings: Finding[];
}

/** It can be drafted again once it has the blocks that are `wanted`. */
export type Refusal = Findings & Pick<Composition, 'wanted'>;

const nextNumber = (row?: FleetCluster): number => Math.max(row?.revision ?? 0, row?.appliedRevision ?? 0) + 1;

/** After a restore from an older backup, even an unchanged document needs a number past the cluster's, or a new check. */
function isStale({ row }: StoredCluster, { rewrites, recomposes }: RevisionRequest): boolean {
  if (rewrites && row.lostEtag !== null) return true;
  const isOutdated = isAhead(row) || (row.candidate !== null && isMisjudged(row, row.candidate));
  return isOutdated && Boolean(rewrites || recomposes);
}

/**
 * A revision that only records a patch in the own document, so that `If-Match` and the history see the edit. It repeats
 * the bundle of `source`, and is not served for its own sake.
 */
export function patchRevision(
  { row }: StoredCluster,
  source: StoredRevision,
  fields: Pick<StoredRevision, 'document' | 'actor' | 'cause'>,
  rollout: string,
): NextRevision {
  const { cluster, digest, rendered, delivery, warnings, capacity } = source;
  const bundle = {
    cluster,
    digest,
    rendered,
    delivery,
    warnings,
    capacity,
    layered: effectiveOf(source),
  };
  const { uid, labels, release, platform, procedure, lostEtag, candidate } = row;
  const message = `Its edit goes out only with rollout ${rollout}`;
  const wait = candidate ? row.wait : ({ held: 'wave', message, endsBy: 'itself' } as const);
  return {
    revision: { ...bundle, ...fields, revision: nextNumber(row), impact: candidate ? source.impact : NO_IMPACT },
    cluster: { uid, labels, release, platform, procedure, lostEtag, ...servingOf(row), wait },
  };
}

/** Undefined where the cluster needs a revision that is checked and served. */
function withSameBundle(
  snapshot: ClusterSnapshot,
  { own, layered, errors }: Composition,
  request: RevisionRequest,
): RevisionDraft | undefined {
  const { actor, cause, waitsForWave, recomposes, awaitedRollout } = request;
  const { stored } = snapshot;
  if (!stored || errors.length > 0) return undefined;
  const { row, newest } = stored;
  if (!sameJson(layered ?? own, effectiveOf(newest))) return undefined;
  // The same rollback may be waiting, at the hub or at the agent, for what an admin now lets it pass.
  const passesMore =
    (request.atOnce && !newest.delivery.atOnce) ||
    (request.urgent && request.rollsBack && request.rewrites && row.wait?.held === 'freeze');
  if (passesMore && (row.appliedRevision ?? 0) < row.revision) return undefined;
  const warnings = hideInMessages(newest.warnings, secretsIn(effectiveOf(newest)));
  const draft = { snapshot, diff: [], impact: NO_IMPACT, warnings };
  const untilMoved = (cluster: StoredCluster): RevisionDraft | undefined =>
    awaitedRollout && !recomposes
      ? {
          ...draft,
          next: patchRevision(cluster, newest, { document: own as ClusterDocument, actor, cause }, awaitedRollout),
        }
      : undefined;
  // It may run the rollout's change already. The backup's bundle would take that away until its wave.
  if (isStale(stored, request)) return untilMoved({ ...stored, row: { ...row, candidate: null, lostEtag: null } });
  const isUnserved = row.revision > row.servedRevision && !row.candidate;
  if (sameJson(own, newest.document)) return isUnserved && !awaitedRollout ? undefined : draft;
  return waitsForWave ? untilMoved(stored) : undefined;
}

/** A procedure remembers the rollout that started it, and a broken glass, for its later steps. */
function procedureOf({ procedure, starts }: NextStep, { rollout, urgent }: RevisionRequest): Procedure | null {
  return procedure && { ...procedure, ...(starts && { rollout }), ...(urgent && { urgent }) };
}

function baselineOf(stored: StoredCluster): Baseline {
  const { row, newest, applied, observed } = stored;
  // A migration that never reached the cluster does not have to be finished.
  const isUnbegun = row.procedure && !isMigrating(stored);
  return {
    live: observed,
    previous: isUnbegun ? withoutMigration(effectiveOf(newest)) : effectiveOf(newest),
    previousCloudConf: newest.rendered.cloudConf,
    applied: applied && applied !== newest ? effectiveOf(applied) : undefined,
    from: startingPoint(newest, observed),
  };
}

/**
 * A rollback restores whatever parts it drops, and any change takes back the entries of `objects` that the cluster was
 * served. Later revisions repeat that until it is applied, as the agent may skip a revision.
 */
function toRestore({ row, newest, served }: StoredCluster, goesBack: boolean): Managed | undefined {
  if (!goesBack && !served.rendered.handling && !served.delivery.restore && !newest.delivery.restore) return undefined;
  const unapplied = ({ revision, delivery }: StoredRevision): Managed | undefined =>
    (row.appliedRevision ?? 0) < revision ? delivery.restore : undefined;
  return joinManaged(
    splitListed(unapplied(newest), false),
    splitListed(goesBack ? managedBy(renderedDocumentOf(newest)) : undefined, false),
    // After a restore, the cluster may have got these objects again from a revision that was lost.
    splitListed(strayRevisionOf(row) === undefined ? unapplied(served) : undefined, true),
    splitListed(managedBy(renderedDocumentOf(served)), true),
  );
}

export function draftRevision(
  snapshot: ClusterSnapshot,
  end: Composition,
  request: RevisionRequest,
  { newUid, sha256 }: Environment,
): RevisionDraft | Refusal {
  const { name, stored } = snapshot;
  const { actor, cause, adopted, rollsBack = false, advances, showsVars, hadOwnWindow } = request;
  const force = request.force && (stored?.row.appliedRevision ?? null) === null;
  const revision = nextNumber(stored?.row);
  const nextStep =
    stored && !force && !adopted ? nextStepOf(stored, end, { revision, advances, goesBack: rollsBack }) : direct(end);
  const composition = nextStep.step;
  const unchanged = !nextStep.starts && withSameBundle(snapshot, composition, request);
  if (unchanged) return unchanged;

  const live = stored?.observed;
  const baseline = adopted ? { live, previous: composition.own } : stored && baselineOf(stored);
  const restore = stored && toRestore(stored, rollsBack);
  const plan = planNextStep(nextStep, { restore, schemas: stored?.schemas, force, ...baseline });
  const { errors, warnings, accepted } = plan;
  if (!accepted) return { errors, warnings, wanted: composition.wanted };

  const { after, release, capacity } = accepted;
  const { document, rendered } = after;
  const digest = sha256(`[${rendered.objects.map(canonicalJson)}]`);
  const uid = stored?.row.uid ?? newUid();
  const procedure = procedureOf(nextStep, request);
  const {
    delivery,
    candidate,
    impact: ofStep,
  } = candidateOf(stored, {
    uid,
    revision,
    digest,
    release,
    impact: accepted.impact,
    hadOwnWindow,
    atOnce: request.atOnce || undefined,
    urgent: request.urgent || (advances && procedure?.urgent) || undefined,
    // An edit that was queued behind work which was going well is not the fix for what goes wrong later.
    mayFix: rollsBack || (request.rewrites && !busyWait(stored?.row.busy, true)) || undefined,
    isStep: procedure !== null,
    ...after,
  });
  const impact = impactOfNextStep(nextStep, ofStep);
  const needs = stored ? needsOf(stored, { delivery, rendered }, candidate.observes) : [];
  // A migration must not start and then find that the agent may not write a later step.
  if (stored && nextStep.starts && plan.after?.document.objects) {
    const ofEnd = needsOf(stored, { delivery, rendered: plan.after.rendered }, candidate.observes);
    needs.push(...ofEnd.filter((need) => !needs.includes(need)));
  }
  if (procedure && !candidate.observes && disruptsNodes(candidate.effect)) needs.push(SEES_POOLS);
  const tag = tagOf({ digest, delivery, rendered }, sha256);
  // A first revision is always served, as there is no older one; its agent honours the mode and the window.
  const serving: Serving = stored
    ? { ...servingOf(stored.row), wait: null, candidate: { tag, needs, ...candidate } }
    : { servedRevision: revision, servedDigest: digest, servedTag: tag, candidate: null, wait: null, disruption: null };
  const lostEtag = request.rewrites ? null : (stored?.row.lostEtag ?? null);
  const platform = platformOf(document.infrastructure) ?? null;
  const next: NextRevision = {
    revision: {
      cluster: name,
      revision,
      digest,
      actor,
      cause: advances && procedure ? `procedure ${procedure.type}, step ${procedure.at + 1}` : cause,
      document: composition.own as ClusterDocument,
      layered: composition.layered === undefined ? null : document,
      rendered,
      delivery,
      warnings,
      impact,
      capacity,
    },
    cluster: {
      uid,
      labels: document.labels ?? {},
      release,
      platform,
      ...reportedListing(live),
      ...serving,
      procedure,
      lostEtag,
    },
  };
  // A revision is served whole, so `atOnce` takes along all that was waiting.
  const from = request.atOnce ? stored?.served : stored?.newest;
  const diff = diffRendered(from && renderedDocumentOf(from), plan.after, !showsVars);
  const ofAgent = stored?.agent === undefined ? [] : agentWarnings(stored.agent, delivery, needs);
  const ofPause = stored ? pauseWarnings({ before: startingPoint(stored.served, live), after, live }, impact) : [];
  return {
    snapshot,
    next,
    aim: procedure ? (tidyDocument(end.layered ?? end.own) as ClusterDocument) : undefined,
    diff,
    impact,
    warnings: [
      ...warnings,
      ...ofAgent,
      ...ofPause,
      ...pausedPoolWarnings(impact, live),
      ...revertWarnings(next.revision),
    ],
  };
}

/** A hash of the whole bundle, for its ETag. */
export function tagOf(
  { digest, delivery, rendered }: Pick<StoredRevision, 'digest' | 'delivery' | 'rendered'>,
  sha256: Environment['sha256'],
): string {
  return sha256(JSON.stringify([digest, delivery, rendered.cloudConf, ...(rendered.handling ?? [])])).slice(0, 16);
}

/** The cluster's newest revision once the draft is committed. */
export function revisionAfter({ next, snapshot }: RevisionDraft): StoredRevision {
  return next?.revision ?? (snapshot.stored as StoredCluster).newest;
}

/** An existing cluster as the gate has to see it. */
export function clusterAfter({ row }: StoredCluster, { cluster, revision }: NextRevision): FleetCluster {
  return { ...row, ...cluster, revision: revision.revision, digest: revision.digest };
}
