// Works out what serving a new revision would do to its cluster, and what its bundle tells the agent about that. The
// gate decides when it is served.
import type { ClusterDocument, Observed, RenderedDocument } from '../cluster/document.ts';
import { impactOf } from '../evaluation/impact.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { objectAt } from '../json/value.ts';
import { reason, STATE_UNKNOWN } from '../kinds/kind.ts';
import { partsOf } from '../kinds/registry.ts';
import { disruptsNodes, OBJECTS_PROTOCOL } from '../model/constants.ts';
import type { Impact } from '../model/verdict.ts';
import { installFacts } from '../platforms/traits.ts';
import { IN_PLACE, impactWithDrift, isInPlace, isMilder, servedWithFixes } from './drift.ts';
import { lostRevisionOf } from './reports.ts';
import {
  type BundleSettings,
  effectiveOf,
  renderedDocumentOf,
  type StoredCluster,
  type StoredRevision,
} from './snapshot.ts';
import type { Candidate } from './state.ts';

interface NewRevision extends RenderedDocument {
  uid: string;
  revision: number;
  digest: string;
  release: string;
  /** The impact of going from the cluster's newest revision to this one. */
  impact: Impact;
  /** The cluster's own document had a window until now, so none is carried over from the newest revision. */
  hadOwnWindow?: boolean;
  atOnce?: boolean;
  urgent?: boolean;
  mayFix?: boolean;
  /** The revision is a step of a procedure, which is never taken to be in place already. */
  isStep?: boolean;
}

/**
 * The document to compare a change with. A revision in observe mode was never applied, so it is undefined where `live`
 * can be used instead.
 */
export function startingPoint(revision: StoredRevision, live: Observed | undefined): RenderedDocument | undefined {
  return live && revision.delivery.mode === 'observe' ? undefined : renderedDocumentOf(revision);
}

/** The revision that the cluster runs, if that is known. Its agent never sees those that were not served. */
function runningDocumentOf(
  { row, served, applied, observed }: StoredCluster,
  next: NewRevision,
): RenderedDocument | undefined {
  // After a restore, the cluster may run a revision that the hub has lost.
  if (lostRevisionOf(row) !== undefined) return undefined;
  const startsEnforcing = served.delivery.mode === 'observe' && next.document.mode !== 'observe';
  if (startsEnforcing && !observed) return applied && renderedDocumentOf(applied);
  return startingPoint(served, observed);
}

/** A reboot keeps a profile's maintenance window until it is applied, even if the profile is deleted meanwhile. */
function inheritedWindow({ row, newest }: StoredCluster, reboots: boolean): BundleSettings['maintenanceWindow'] {
  if (newest.delivery.rebootRevision > (row.appliedRevision ?? 0)) return newest.delivery.maintenanceWindow;
  return reboots ? effectiveOf(newest).maintenanceWindow : undefined;
}

const MAY_DIFFER = reason(
  'nodes-reboot',
  '',
  "The cluster's present cloud config and proxy are not known. If these differ, every node drains and reboots in turn.",
);

/** Turns the impact into a reboot of every pool, for a cluster whose present config is not known. */
function withUnknownStart({ reversible, reasons }: Impact): Impact {
  const known = reasons.filter((each) => each !== STATE_UNKNOWN);
  return { effect: 'nodes-reboot', reboot: true, reversible, whitespaceOnly: false, reasons: [MAY_DIFFER, ...known] };
}

/** Returns the bundle's delivery fields, the candidate for the gate, and the impact that people are shown. */
export function candidateOf(
  stored: StoredCluster | undefined,
  next: NewRevision,
): { delivery: BundleSettings; candidate: Omit<Candidate, 'tag'>; impact: Impact } {
  const { document, rendered, uid, revision, release } = next;
  const running = stored && runningDocumentOf(stored, next);
  const isFromNewest = !stored || running?.rendered === stored.newest.rendered;
  const impact = isFromNewest ? next.impact : impactOf(running, next, stored.observed);
  // If the cluster's present cloud.conf and proxy are unknown, writing either may change it, and reboot the nodes.
  const mayDiffer = !running && !stored?.observed && (rendered.cloudConf !== null || Boolean(rendered.noProxy));
  // For a first revision, only the impact of its `objects` is known.
  const reboots = mayDiffer || ((stored !== undefined || Boolean(document.objects)) && disruptsNodes(impact.effect));
  const isRevertible = !stored || canRevert(effectiveOf(stored.served), document, impact);
  const window =
    document.maintenanceWindow ?? (stored && !next.hadOwnWindow ? inheritedWindow(stored, reboots) : undefined);
  const inPlace = stored && !next.isStep && isInPlace(stored, next);
  // The agent may skip revisions, so an admin's override carries over until it is applied or another reboot is added.
  const isUnapplied = stored && !reboots && (stored.row.appliedRevision ?? 0) < stored.served.revision;
  const unappliedSettings = isUnapplied ? stored.served.delivery : undefined;
  // The impact leaves out what someone has already changed by hand. `rebootRevision` still counts it, so the agent
  // treats the revision as a reboot if the live objects turn out to differ after all.
  const withHandFixes = stored && !next.isStep ? servedWithFixes(stored, next) : undefined;
  const impactAfterFixes = withHandFixes && impactOf(withHandFixes, next, stored?.observed);
  const remainingImpact = impactAfterFixes && isMilder(impactAfterFixes, impact) ? impactAfterFixes : impact;
  const knownImpact = inPlace && impact.effect !== 'none' ? IN_PLACE : remainingImpact;
  // What the gate treats as a reboot is also shown as one.
  const shownImpact = stored && mayDiffer ? withUnknownStart(knownImpact) : knownImpact;
  return {
    impact: stored ? impactWithDrift(shownImpact, stored, next, withHandFixes) : shownImpact,
    delivery: {
      protocol: document.objects ? OBJECTS_PROTOCOL : 1,
      uid,
      parts: partsOf(document),
      platformSpec: objectAt(document, 'infrastructure', 'spec', 'platformSpec'),
      mode: document.paused ? 'observe' : (document.mode ?? 'enforce'),
      release,
      facts: installFacts(document.infrastructure),
      waive: document.waive ?? [],
      rebootRevision: reboots ? revision : (stored?.served.delivery.rebootRevision ?? 0),
      irreversibleRevision: isRevertible ? (stored?.served.delivery.irreversibleRevision ?? 0) : revision,
      restore: next.restore,
      revertIfCutOff: document.revertIfCutOff,
      maintenanceWindow: window,
      atOnce: next.atOnce || unappliedSettings?.atOnce,
      urgent: next.urgent || unappliedSettings?.urgent,
    },
    candidate: {
      effect: mayDiffer ? 'nodes-reboot' : (inPlace ? impact : remainingImpact).effect,
      paused: document.paused ?? false,
      observes: document.mode === 'observe',
      window,
      urgent: next.urgent,
      atOnce: next.atOnce,
      mayFix: next.mayFix || stored?.row.candidate?.mayFix,
      inPlace: inPlace || undefined,
      strayRevision: stored && lostRevisionOf(stored.row),
      formerLabels: (stored && effectiveOf(stored.served).labels) ?? {},
    },
  };
}

/**
 * Whether the agent may undo this change by itself under `revertIfCutOff`. Only another migration undoes a migration.
 */
export function canRevert(before: ClusterDocument | undefined, after: ClusterDocument, impact: Impact): boolean {
  const migrates = [before, after].some((document) => objectAt(document, 'operatorNetwork', 'spec', 'migration'));
  return impact.reversible && !(migrates && impact.effect !== 'none');
}

/** Warns where `revertIfCutOff` is set, but cannot undo this revision. */
export function revertWarnings({ revision, delivery }: Pick<StoredRevision, 'revision' | 'delivery'>): Finding[] {
  if (!delivery.revertIfCutOff || delivery.irreversibleRevision !== revision) return [];
  const message = 'No earlier revision undoes this change, so the agent will not go back if it cuts the cluster off.';
  return [fleetFinding('revert-unavailable', 'revertIfCutOff', message)];
}
