// From what the hub knows of a cluster and what is asked of it, to its next revision.

import type { ClusterDocument, Labels } from '../cluster/document.ts';
import { candidateOf, startingPoint } from '../delivery/candidate.ts';
import { NOT_HELD, servingOf } from '../delivery/deliver.ts';
import { assignWaves, type MembershipChange } from '../delivery/membership.ts';
import { isAhead, isMisjudged } from '../delivery/reports.ts';
import { revertWarnings } from '../delivery/revert.ts';
import {
  type ClusterSnapshot,
  effectiveOf,
  renderedDocumentOf,
  type StoredCluster,
  type StoredRevision,
} from '../delivery/snapshot.ts';
import type { AwaitedWave, Member, Procedure, Serving } from '../delivery/state.ts';
import { diffRendered } from '../evaluation/diff.ts';
import { managedBy } from '../evaluation/dropped-impact.ts';
import { holdsSecrets } from '../evaluation/redact.ts';
import { hideInMessages, secretsIn } from '../evaluation/secret-values.ts';
import { tidyDocument } from '../evaluation/tidy.ts';
import type { Finding, Findings } from '../findings/finding.ts';
import { ownValue, sameJson, sortedKeys } from '../json/value.ts';
import { agentWarnings, featuresForNewObjects, SEES_POOLS } from '../kinds/agent-support.ts';
import type { Managed } from '../kinds/restore.ts';
import type { Change, Impact } from '../model/verdict.ts';
import { platformOf } from '../platforms/facts.ts';
import { type Catalog, followedRevision, layersFor, type Pins, type StoredProfile } from '../profiles/catalog.ts';
import { type Composition, compose, textsAt } from '../profiles/compose.ts';
import { courseOf, direct, impactOfCourse, isMigrating, planCourse } from './course.ts';
import type { Baseline } from './document.ts';
import { withoutMigration } from './mtu-steps.ts';
import { reportedListing } from './reported-facts.ts';
import { NO_IMPACT } from './summary.ts';

/** What a pure function cannot find out for itself. */
export interface Environment {
  /** The version of the agents' protocol. */
  protocol: number;
  newUid(): string;
  sha256(text: string): string;
}

export interface DraftRequest {
  actor: string;
  cause: string;
  /** The cluster's new document. Without it, the cluster keeps its own. */
  written?: unknown;
  /** The profile revisions that the cluster moves to. */
  moves: Pins;
  /** A profile revision that the document is composed with, ahead of the cluster's move to it. */
  awaits?: AwaitedWave;
  force?: boolean;
  /** The document is what the cluster already has, so nothing in it counts as new. */
  adopted?: boolean;
  /** The document is an earlier one. */
  rollsBack?: boolean;
  /** Its procedure goes on to the next step, if that is due. */
  advances?: boolean;
  /** Only someone who may see secrets reads the diff, so it may show the values of variables. */
  showsVars?: boolean;
}

export interface NextRevision {
  revision: StoredRevision;
  /** An existing cluster's revision is only a candidate, until `deliverDrafts` decides on it. */
  cluster: Serving & {
    uid: string;
    labels: Labels;
    release: string;
    platform: string | null;
    procedure: Procedure | null;
  };
}

/** A checked change to one cluster, ready to commit. */
export interface Draft {
  snapshot: ClusterSnapshot;
  membership: MembershipChange;
  moves: Pins;
  /** Undefined where no revision is made. */
  next?: NextRevision;
  /** The effective document that a procedure leads to. The revision has that of its step. */
  aim?: ClusterDocument;
  deletes?: boolean;
  diff: Change[];
  impact: Impact;
  warnings: Finding[];
}

export function composeCluster(
  snapshot: ClusterSnapshot,
  catalog: Catalog,
  pins: Pins,
  written?: unknown,
): Composition {
  const newest = snapshot.stored?.newest;
  const source =
    written === undefined ? { stored: newest?.document, wasLayered: Boolean(newest?.layered) } : { written };
  return compose(snapshot, source, layersFor(catalog, pins, textsAt(written ?? newest?.document, 'labels')));
}

/** After a restore from an older backup, even an unchanged document needs a number past the cluster's, or a new check. */
function changesNothing({ row, newest }: StoredCluster, { own, layered, errors }: Composition): boolean {
  if (errors.length > 0 || isAhead(row) || (row.candidate && isMisjudged(row, row.candidate))) return false;
  return sameJson(own, newest.document) && sameJson(layered ?? own, effectiveOf(newest));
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

/** Whether a rollout is going back, or a profile's new revision is a rollback. */
function movesBack(catalog: Catalog, pins: Pins, moves: Pins): boolean {
  return catalog.some((profile) => {
    const to = ownValue(moves, profile.name);
    return to !== undefined && (to < followedRevision(profile, pins) || (to === profile.revision && profile.goesBack));
  });
}

/** A rollback restores whatever it drops. Later revisions repeat that until it is applied, as the agent may skip it. */
function toRestore({ row, newest }: StoredCluster, goesBack: boolean): Managed | undefined {
  const unapplied = (row.appliedRevision ?? 0) < newest.revision ? newest.delivery.restore : undefined;
  if (!goesBack) return unapplied;
  const { parts, objects } = managedBy(renderedDocumentOf(newest));
  return { parts: [...parts, ...(unapplied?.parts ?? [])], objects: [...objects, ...(unapplied?.objects ?? [])] };
}

export function draftRevision(
  snapshot: ClusterSnapshot,
  catalog: Catalog,
  { actor, cause, written, moves, awaits, force, adopted, rollsBack, advances, showsVars }: DraftRequest,
  { protocol, newUid, sha256 }: Environment,
): Draft | (Findings & Pick<Composition, 'wanted'>) {
  const { name, stored } = snapshot;
  const membership = assignWaves(snapshot, textsAt(written ?? stored?.newest.document, 'labels'), catalog);
  Object.assign(membership.pins, moves);
  const pins = awaits ? { ...membership.pins, [awaits.profile]: awaits.revision } : membership.pins;
  const end = composeCluster(snapshot, catalog, pins, written);
  const revision = Math.max(stored?.row.revision ?? 0, stored?.row.appliedRevision ?? 0) + 1;
  const goesBack = stored && (rollsBack || movesBack(catalog, stored.row.pins, moves));
  const course = stored && !force && !adopted ? courseOf(stored, end, { revision, advances, goesBack }) : direct(end);
  const { step: composition, procedure } = course;
  if (
    stored &&
    changesNothing(stored, composition) &&
    !course.starts &&
    sameJson(awaits, stored.row.candidate?.awaits)
  ) {
    // Writing the same again brings no cluster into a rollout that was found not to alter it.
    const isMember = ({ rolloutId }: Member): boolean =>
      snapshot.memberships.some((own) => own.rolloutId === rolloutId);
    if (Object.keys(moves).length === 0) membership.saved = membership.saved.filter(isMember);
    return {
      snapshot,
      membership,
      moves,
      diff: [],
      impact: NO_IMPACT,
      warnings: hideInMessages(stored.newest.warnings, secretsIn(effectiveOf(stored.newest))),
    };
  }

  const live = stored?.observed;
  const baseline = adopted ? { live, previous: composition.own } : stored && baselineOf(stored);
  const restore = stored && toRestore(stored, goesBack ?? false);
  const plan = planCourse(course, { restore, schemas: stored?.schemas, force, ...baseline });
  const { errors, warnings, accepted } = plan;
  if (!accepted) return { errors, warnings, wanted: composition.wanted };

  const { after, release, capacity } = accepted;
  const { document, rendered } = after;
  const digest = sha256(JSON.stringify(sortedKeys(rendered.objects)));
  const uid = stored?.row.uid ?? newUid();
  const drafted = { protocol, uid, revision, digest, release, impact: accepted.impact, ...after };
  const { delivery, candidate, impact: ofStep } = candidateOf(stored, drafted);
  const impact = impactOfCourse(course, ofStep);
  const needs = stored ? featuresForNewObjects(stored.served, { delivery, rendered }) : [];
  if (procedure && candidate.effect === 'nodes-reboot') needs.push(SEES_POOLS);
  const tag = sha256(JSON.stringify([digest, delivery, rendered.cloudConf])).slice(0, 16);
  // A first revision is always served, as there is no older one; its agent honours the mode and the window.
  const serving: Serving = stored
    ? { ...servingOf(stored.row), ...NOT_HELD, candidate: { ...candidate, tag, awaits, needs } }
    : { servedRevision: revision, servedDigest: digest, servedTag: tag, ...NOT_HELD, disruption: null };
  const platform = platformOf(document.infrastructure) ?? null;
  const next: NextRevision = {
    revision: {
      cluster: name,
      revision,
      digest,
      actor,
      cause: advances && procedure ? `procedure ${procedure.type}, step ${procedure.at + 1}` : cause,
      holdsSecrets: holdsSecrets(document),
      document: composition.own as ClusterDocument,
      layered: composition.layered === undefined ? null : document,
      rendered,
      delivery,
      warnings,
      impact,
      capacity,
    },
    cluster: { uid, labels: document.labels ?? {}, release, platform, ...reportedListing(live), ...serving, procedure },
  };
  const diff = diffRendered(stored && renderedDocumentOf(stored.newest), plan.after, !showsVars);
  const ofAgent = stored?.agent === undefined ? [] : agentWarnings(stored.agent, delivery, needs);
  return {
    snapshot,
    membership,
    moves,
    next,
    aim: procedure ? (tidyDocument(end.layered ?? end.own) as ClusterDocument) : undefined,
    diff,
    impact,
    warnings: [...warnings, ...ofAgent, ...revertWarnings(next.revision)],
  };
}

/** The hub only forgets the cluster, which keeps all that it has. */
export function draftDeletion(snapshot: ClusterSnapshot, { row, newest }: StoredCluster): Draft {
  const diff = diffRendered(renderedDocumentOf(newest), undefined, true);
  const membership = { pins: row.pins, saved: [], removed: [] };
  return { snapshot, membership, moves: {}, deletes: true, diff, impact: NO_IMPACT, warnings: [] };
}

/** The cluster's newest revision once the draft is committed. */
export function revisionAfter({ next, snapshot }: Draft): StoredRevision {
  return next?.revision ?? (snapshot.stored as StoredCluster).newest;
}

/**
 * Whether a profile's change leaves the cluster as it is, so that a rollout need not judge its health. That does not
 * hold for a cluster that an unfinished rollout has moved: its health on that config is still unproven.
 */
export function isUntouched(profile: StoredProfile, { next, snapshot }: Draft): boolean {
  return !next && followedRevision(profile, snapshot.stored?.row.pins) === profile.stableRevision;
}
