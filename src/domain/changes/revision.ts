// Makes a cluster's next revision from its composed document: checked, rendered, and with its impact.
//
// A revision holds the *bundle*, which is all that a poll gives the agent. A new revision of an existing cluster starts
// as a *candidate*, which the delivery gate then serves or makes wait.

import type { ClusterDocument, Labels, Observed, RenderedDocument } from '../cluster/document.ts';
import { candidateOf, revertWarnings, startingPoint } from '../delivery/candidate.ts';
import { busyWait } from '../delivery/conditions.ts';
import { servingOf } from '../delivery/gate.ts';
import { isAhead, lostRevisionOf, wasPlannedFromBackup } from '../delivery/reports.ts';
import {
  type ClusterSnapshot,
  effectiveOf,
  renderedDocumentOf,
  type StoredCluster,
  type StoredRevision,
} from '../delivery/snapshot.ts';
import type { Candidate, FleetCluster, Procedure, Serving } from '../delivery/state.ts';
import { diffRendered } from '../evaluation/diff.ts';
import { managedBy } from '../evaluation/impact.ts';
import { hideInMessages, secretsIn } from '../evaluation/secret-values.ts';
import { tidyDocument } from '../evaluation/tidy.ts';
import type { Finding, Findings } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { sameJson } from '../json/value.ts';
import type { Managed } from '../kinds/bundle.ts';
import { SEES_NODE_POOLS } from '../kinds/grants.ts';
import { canonicalJson } from '../kinds/handling.ts';
import { pauseWarnings } from '../kinds/objects/on-nodes.ts';
import { joinManaged, splitListed } from '../kinds/restore.ts';
import { agentWarnings, needsOf } from '../kinds/revision-needs.ts';
import { disruptsNodes } from '../model/constants.ts';
import type { Change, Impact } from '../model/verdict.ts';
import { platformOf } from '../platforms/traits.ts';
import { type Composition, effectiveIn, type WantedBlocks } from '../profiles/compose.ts';
import type { Baseline } from './document.ts';
import { withoutMigration } from './mtu-steps.ts';
import {
  impactOfNextStep,
  isMigrating,
  type NextStep,
  nextStepOf,
  planNextStep,
  withoutProcedure,
} from './procedure.ts';
import { reportedListing } from './reported-facts.ts';
import { NO_IMPACT } from './summary.ts';

/** What a pure function cannot find out for itself. */
export interface Environment {
  now: string;
  newUid(): string;
  sha256(text: string): string;
}

/** What the hub says about a write. */
export interface DraftOptions {
  actor: string;
  cause: string;
  /** Skips the rules of the `change` layer. It has no effect once an agent has reported. */
  force?: boolean;
  /** The document is what the cluster already has, so nothing in it counts as new. */
  adopted?: boolean;
  /** The document is an earlier one. */
  rollsBack?: boolean;
  /** The cluster's procedure goes on to its next step, if that is due. */
  advances?: boolean;
  /** Only someone who may see secrets reads the diff, so it may show the values of variables. */
  showsVars?: boolean;
  /** An admin broke the glass, so no freeze holds the revision back. */
  urgent?: boolean;
  /** An admin lets the revision skip the maintenance window and the disruption limits. */
  atOnce?: boolean;
}

/** The options, with what `draftCluster` has worked out about the cluster's rollouts. */
export interface RevisionRequest extends DraftOptions {
  /** The id of the rollout that moves the cluster. */
  rollout?: string;
  /** A rollout is given to the cluster, or taken from it. */
  changesRollouts: boolean;
  /** Someone writes the cluster's own document. */
  writesDocument: boolean;
  /** That edit goes out with a gradual rollout. */
  waitsForWave: boolean;
  /** The id of a rollout that has yet to bring the cluster a change. */
  awaitedRollout?: string;
  /** The cluster's maintenance window came from its own document, and so ends when that drops it. */
  hadOwnWindow: boolean;
}

export interface NextRevision {
  revision: StoredRevision;
  /** The new values of the cluster's row. */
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
  /** The new revision, with the row that goes with it. Undefined where the write makes none. */
  next?: NextRevision;
  /** The effective document that a procedure leads to. The revision has only the present step. */
  endState?: ClusterDocument;
  deletes?: boolean;
  diff: Change[];
  impact: Impact;
  warnings: Finding[];
}

/** Why a write cannot be stored. */
export interface Refusal extends Findings {
  /** The cluster lacks only these blocks, and can be drafted again once it has them. */
  wanted?: WantedBlocks;
  /** The caller asked for `force` after an agent had reported. */
  forceIgnored?: boolean;
}

const nextNumber = (row?: FleetCluster): number => Math.max(row?.revision ?? 0, row?.appliedRevision ?? 0) + 1;

/**
 * After the hub is restored from a backup, a cluster may run a revision that the hub has lost. Even an unchanged
 * document then needs a new revision, with a higher number and checked against what the cluster reports.
 */
function needsRevisionAfterRestore(
  { row }: StoredCluster,
  { writesDocument, changesRollouts }: RevisionRequest,
): boolean {
  if (writesDocument && row.lostEtag !== null) return true;
  const isOutdated = isAhead(row) || (row.candidate !== null && wasPlannedFromBackup(row, row.candidate));
  return isOutdated && Boolean(writesDocument || changesRollouts);
}

/**
 * Makes a revision for an edit that waits for its rollout, so that `If-Match` and the history see the edit. It has the
 * new own document but the bundle of `source`, so there is nothing in it to serve. It stays the newest until a move or
 * a write makes another, even if the rollout is rolled back. The cluster sees the edit only while it has the rollout.
 */
export function patchRevision(
  { row }: StoredCluster,
  source: StoredRevision,
  fields: Pick<StoredRevision, 'document' | 'actor' | 'cause'>,
  rollout: string,
): NextRevision {
  const { cluster, digest, rendered, delivery, warnings, capacity } = source;
  const bundle = { cluster, digest, rendered, delivery, warnings, capacity, layered: effectiveOf(source) };
  const { uid, labels, release, platform, procedure, lostEtag, candidate } = row;
  const message = `Its edit goes out only with rollout ${rollout}`;
  const wait = candidate ? row.wait : ({ held: 'wave', message, endsBy: 'itself' } as const);
  return {
    revision: { ...bundle, ...fields, revision: nextNumber(row), impact: candidate ? source.impact : NO_IMPACT },
    cluster: { uid, labels, release, platform, procedure, lostEtag, ...servingOf(row), wait },
  };
}

/**
 * Drafts a write that leaves the effective document as it is, which makes no revision or only a `patchRevision`.
 * Undefined means that the caller must render a full revision.
 */
function draftWithoutRendering(
  snapshot: ClusterSnapshot,
  { own, layered, errors }: Composition,
  request: RevisionRequest,
): RevisionDraft | undefined {
  const { actor, cause, waitsForWave, changesRollouts, awaitedRollout } = request;
  const { stored } = snapshot;
  if (!stored || errors.length > 0) return undefined;
  const { row, newest } = stored;
  if (!sameJson(layered ?? own, effectiveOf(newest))) return undefined;
  // An admin may repeat a rollback that is still waiting, to let it skip the window, the limits or a freeze.
  const skipsMoreWaits =
    (request.atOnce && !newest.delivery.atOnce) ||
    (request.urgent && request.rollsBack && request.writesDocument && row.wait?.held === 'freeze');
  if (skipsMoreWaits && (row.appliedRevision ?? 0) < row.revision) return undefined;
  const warnings = hideInMessages(newest.warnings, secretsIn(effectiveOf(newest)));
  const draft = { snapshot, diff: [], impact: NO_IMPACT, warnings };
  const fields = { document: own as ClusterDocument, actor, cause };
  const patchOnly = (cluster: StoredCluster): RevisionDraft | undefined =>
    awaitedRollout && !changesRollouts
      ? { ...draft, next: patchRevision(cluster, newest, fields, awaitedRollout) }
      : undefined;
  // After a restore, the cluster may have got the awaited rollout's change from a lost revision. A full revision would
  // take that change away until the cluster's wave comes again, so the write is only recorded.
  if (needsRevisionAfterRestore(stored, request))
    return patchOnly({ ...stored, row: { ...row, candidate: null, lostEtag: null } });
  const isPatchRevision = row.revision > row.servedRevision && !row.candidate;
  // Repeating the own document stores nothing, unless it is in a patch revision that no rollout is left to deliver.
  if (sameJson(own, newest.document)) return isPatchRevision && !awaitedRollout ? undefined : draft;
  // Only the own document changes. That takes a full revision, unless the edit waits for its wave.
  return waitsForWave ? patchOnly(stored) : undefined;
}

/** A procedure remembers for its later steps which rollout started it, and whether an admin broke the glass. */
function procedureOf({ procedure, starts }: NextStep, { rollout, urgent }: RevisionRequest): Procedure | null {
  return procedure && { ...procedure, ...(starts && { rollout }), ...(urgent && { urgent }) };
}

function baselineOf(stored: StoredCluster): Baseline {
  const { row, newest, applied, observed } = stored;
  // A migration that never reached the cluster does not have to be finished.
  const neverBegan = row.procedure && !isMigrating(stored);
  return {
    live: observed,
    previous: neverBegan ? withoutMigration(effectiveOf(newest)) : effectiveOf(newest),
    previousCloudConf: newest.rendered.cloudConf,
    applied: applied && applied !== newest ? effectiveOf(applied) : undefined,
    from: startingPoint(newest, observed),
  };
}

/**
 * What the agent must put back as it was, unless the new document still manages it: the parts that a rollback drops,
 * and the served entries of `objects`. Later revisions repeat this until one is applied, as the agent may skip some.
 */
function toPutBack({ row, newest, served }: StoredCluster, rollsBack: boolean): Managed | undefined {
  if (!rollsBack && !served.rendered.handling && !served.delivery.restore && !newest.delivery.restore) return undefined;
  const unapplied = ({ revision, delivery }: StoredRevision): Managed | undefined =>
    (row.appliedRevision ?? 0) < revision ? delivery.restore : undefined;
  return joinManaged(
    splitListed(unapplied(newest), false),
    splitListed(rollsBack ? managedBy(renderedDocumentOf(newest)) : undefined, false),
    // A cluster that runs a lost revision may have got these objects again from it, so they are not put back.
    splitListed(lostRevisionOf(row) === undefined ? unapplied(served) : undefined, true),
    splitListed(managedBy(renderedDocumentOf(served)), true),
  );
}

/** Warns of each paused MachineConfigPool that the change reaches. */
function pausedPoolWarnings({ pools = [] }: Impact, live: Observed | undefined): Finding[] {
  return pools
    .filter(({ name, nodes }) => nodes !== 0 && live?.pausedPools?.includes(name))
    .map(({ name }) => {
      const message = `MachineConfigPool ${name} is paused. Its nodes get this change only when someone unpauses it, whatever the window, and the cluster does not settle until then. Unpause it first, or agree on a time with whoever paused it.`;
      return fleetFinding('pool-paused', '', message, name);
    });
}

/** What the cluster's agent must be able to do before it is served the revision. */
function featuresNeeded(
  stored: StoredCluster,
  bundle: Pick<StoredRevision, 'delivery' | 'rendered'>,
  { observes, effect }: Pick<Candidate, 'observes' | 'effect'>,
  { procedure, starts }: NextStep,
  endState: RenderedDocument | undefined,
): ReturnType<typeof needsOf> {
  const needs = needsOf(stored, bundle, observes);
  // A migration must not start and then find that the agent may not write a later step.
  if (starts && endState?.document.objects) {
    const ofEnd = needsOf(stored, { ...bundle, rendered: endState.rendered }, observes);
    needs.push(...ofEnd.filter((need) => !needs.includes(need)));
  }
  if (procedure && !observes && disruptsNodes(effect)) needs.push(SEES_NODE_POOLS);
  return needs;
}

/** `end` is the document that the write asks for. During a procedure, the revision has only one step towards it. */
export function draftRevision(
  snapshot: ClusterSnapshot,
  end: Composition,
  request: RevisionRequest,
  { newUid, sha256 }: Environment,
): RevisionDraft | Refusal {
  const { name, stored } = snapshot;
  const { actor, adopted, rollsBack = false, advances, writesDocument, hadOwnWindow } = request;
  const force = request.force && (stored?.row.appliedRevision ?? null) === null;
  const revision = nextNumber(stored?.row);

  // 1. Choose the document of this revision, and stop if the cluster's newest revision has that already.
  const nextStep =
    stored && !force && !adopted
      ? nextStepOf(stored, end, { revision, advances, goesBack: rollsBack })
      : withoutProcedure(end);
  const composition = nextStep.step;
  const unrendered = !nextStep.starts && draftWithoutRendering(snapshot, composition, request);
  if (unrendered) return unrendered;

  // 2. Check and render it.
  const live = stored?.observed;
  const baseline = adopted ? { live, previous: composition.own } : stored && baselineOf(stored);
  const restore = stored && toPutBack(stored, rollsBack);
  const checked = planNextStep(nextStep, { restore, schemas: stored?.schemas, force, ...baseline });
  const { errors, warnings, accepted } = checked;
  if (!accepted) return { errors, warnings, wanted: composition.wanted };

  // 3. Make the bundle for the agent, and the candidate that the gate will judge.
  const { after, release, capacity } = accepted;
  const { document, rendered } = after;
  const digest = sha256(`[${rendered.objects.map(canonicalJson)}]`);
  const uid = stored?.row.uid ?? newUid();
  const procedure = procedureOf(nextStep, request);
  const isBusyAndProgressing = busyWait(stored?.row.busy, true) !== undefined;
  const { delivery, candidate, ...step } = candidateOf(stored, {
    uid,
    revision,
    digest,
    release,
    impact: accepted.impact,
    hadOwnWindow,
    atOnce: request.atOnce || undefined,
    urgent: request.urgent || (advances && procedure?.urgent) || undefined,
    // An edit might repair stuck nodes, but not if it was written while other work on them was still going well.
    mayFix: rollsBack || (writesDocument && !isBusyAndProgressing) || undefined,
    isStep: procedure !== null,
    ...after,
  });
  const impact = impactOfNextStep(nextStep, step.impact);
  const needs = stored ? featuresNeeded(stored, { delivery, rendered }, candidate, nextStep, checked.after) : [];
  const tag = tagOf({ digest, delivery, rendered }, sha256);

  // 4. Make the rows. A first revision is always served, as there is no older one; its agent honours mode and window.
  const serving: Serving = stored
    ? { ...servingOf(stored.row), wait: null, candidate: { tag, needs, ...candidate } }
    : { servedRevision: revision, servedDigest: digest, servedTag: tag, candidate: null, wait: null, disruption: null };
  const lostEtag = writesDocument ? null : (stored?.row.lostEtag ?? null);
  const listing = { release, platform: platformOf(document.infrastructure) ?? null, ...reportedListing(live) };
  const next: NextRevision = {
    revision: {
      cluster: name,
      revision,
      digest,
      actor,
      cause: advances && procedure ? `procedure ${procedure.type}, step ${procedure.at + 1}` : request.cause,
      document: composition.own as ClusterDocument,
      layered: composition.layered === undefined ? null : document,
      rendered,
      delivery,
      warnings,
      impact,
      capacity,
    },
    cluster: { uid, labels: document.labels ?? {}, ...listing, ...serving, procedure, lostEtag },
  };

  // 5. Describe the change. A revision is served whole, so `atOnce` takes along all that was waiting.
  const from = request.atOnce ? stored?.served : stored?.newest;
  const diff = diffRendered(from && renderedDocumentOf(from), checked.after, !request.showsVars);
  const unstoredWarnings = [
    ...(stored?.agent === undefined ? [] : agentWarnings(stored.agent, needs)),
    ...(stored ? pauseWarnings({ before: startingPoint(stored.served, live), after, live }, impact) : []),
    ...pausedPoolWarnings(impact, live),
    ...revertWarnings(next.revision),
  ];
  const endState = procedure ? (tidyDocument(effectiveIn(end)) as ClusterDocument) : undefined;
  return { snapshot, next, endState, diff, impact, warnings: [...warnings, ...unstoredWarnings] };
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

/** An existing cluster's row with its next revision, which is what the gate judges. */
export function clusterAfter({ row }: StoredCluster, { cluster, revision }: NextRevision): FleetCluster {
  return { ...row, ...cluster, revision: revision.revision, digest: revision.digest };
}
