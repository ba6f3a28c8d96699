// What a new revision would do to its cluster, and what the agent is told about it. The gate decides when.
import type { ClusterDocument, Observed, RenderedDocument } from '../cluster/document.ts';
import { impactOf } from '../evaluation/impact.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { objectAt } from '../json/value.ts';
import { reason, STATE_UNKNOWN } from '../kinds/reasons.ts';
import { partsOf } from '../kinds/registry.ts';
import { disruptsNodes, OBJECTS_PROTOCOL } from '../model/constants.ts';
import type { Impact } from '../model/verdict.ts';
import { installFacts } from '../platforms/facts.ts';
import { IN_PLACE, impactWithDrift, isInPlace, isMilder, servedWithFixes } from './drift.ts';
import { strayRevisionOf } from './reports.ts';
import { type Delivery, effectiveOf, renderedDocumentOf, type StoredCluster, type StoredRevision } from './snapshot.ts';
import type { Candidate } from './state.ts';

interface NewRevision extends RenderedDocument {
  uid: string;
  revision: number;
  digest: string;
  release: string;
  /** Of the step from the newest revision. */
  impact: Impact;
  hadOwnWindow?: boolean;
  atOnce?: boolean;
  urgent?: boolean;
  mayFix?: boolean;
  /** It is a step of a procedure, which the cluster goes through whatever it reports. */
  isStep?: boolean;
}

/** Where a step from `revision` starts. One that was only observed never reached the cluster, so `live` stands in. */
export function startingPoint(revision: StoredRevision, live: Observed | undefined): RenderedDocument | undefined {
  return live && revision.delivery.mode === 'observe' ? undefined : renderedDocumentOf(revision);
}

/** What the cluster has, as far as that is a revision. The agent never sees those that were held in between. */
function presentOf({ row, served, applied, observed }: StoredCluster, next: NewRevision): RenderedDocument | undefined {
  // A cluster that has diverged has not taken the served revision, or is past it and never will.
  if (strayRevisionOf(row) !== undefined) return undefined;
  const startsEnforcing = served.delivery.mode === 'observe' && next.document.mode !== 'observe';
  if (startsEnforcing && !observed) return applied && renderedDocumentOf(applied);
  return startingPoint(served, observed);
}

/** A window that came from a profile stays with a reboot until that is applied, whatever becomes of the profile. */
function inheritedWindow({ row, newest }: StoredCluster, reboots: boolean): Delivery['maintenanceWindow'] {
  if (newest.delivery.rebootRevision > (row.appliedRevision ?? 0)) return newest.delivery.maintenanceWindow;
  return reboots ? effectiveOf(newest).maintenanceWindow : undefined;
}

const MAY_DIFFER = reason(
  'nodes-reboot',
  '',
  "The cluster's present cloud config and proxy are not known. If these differ, every node drains and reboots in turn.",
);

/** It reaches every pool, so it names none. */
function withUnknownStart({ reversible, reasons }: Impact): Impact {
  const known = reasons.filter((each) => each !== STATE_UNKNOWN);
  return { effect: 'nodes-reboot', reboot: true, reversible, whitespaceOnly: false, reasons: [MAY_DIFFER, ...known] };
}

export function candidateOf(
  stored: StoredCluster | undefined,
  next: NewRevision,
): { delivery: Delivery; candidate: Omit<Candidate, 'tag'>; impact: Impact } {
  const { document, rendered, uid, revision, release } = next;
  const present = stored && presentOf(stored, next);
  const isFromNewest = !stored || present?.rendered === stored.newest.rendered;
  const impact = isFromNewest ? next.impact : impactOf(present, next, stored.observed);
  // Where nothing is known of the cluster's cloud.conf or proxy, any may differ from it.
  const mayDiffer = !present && !stored?.observed && (rendered.cloudConf !== null || Boolean(rendered.noProxy));
  // A first revision's parts say nothing of their impact, but its objects do.
  const reboots = mayDiffer || ((stored !== undefined || Boolean(document.objects)) && disruptsNodes(impact.effect));
  const reverts = !stored || canRevert(effectiveOf(stored.served), document, impact);
  const window =
    document.maintenanceWindow ?? (stored && !next.hadOwnWindow ? inheritedWindow(stored, reboots) : undefined);
  const inPlace = stored && !next.isStep && isInPlace(stored, next);
  // The agent may skip a revision, so what an admin allowed stays until it is applied, or another disruption joins it.
  const isUnapplied = stored && !reboots && (stored.row.appliedRevision ?? 0) < stored.served.revision;
  const allowed = isUnapplied ? stored.served.delivery : undefined;
  // `rebootRevision` still counts what was fixed by hand, so the agent looks for itself before it writes.
  const fixed = stored && !next.isStep ? servedWithFixes(stored, next) : undefined;
  const ofRest = fixed && impactOf(fixed, next, stored?.observed);
  const rest = ofRest && isMilder(ofRest, impact) ? ofRest : impact;
  const ofStep = inPlace && impact.effect !== 'none' ? IN_PLACE : rest;
  // What the gate holds back as a reboot is shown as one.
  const shown = stored && mayDiffer ? withUnknownStart(ofStep) : ofStep;
  return {
    impact: stored ? impactWithDrift(shown, stored, next, fixed) : shown,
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
      irreversibleRevision: reverts ? (stored?.served.delivery.irreversibleRevision ?? 0) : revision,
      restore: next.restore,
      revertIfCutOff: document.revertIfCutOff,
      maintenanceWindow: window,
      atOnce: next.atOnce || allowed?.atOnce,
      urgent: next.urgent || allowed?.urgent,
    },
    candidate: {
      effect: mayDiffer ? 'nodes-reboot' : (inPlace ? impact : rest).effect,
      paused: document.paused ?? false,
      observes: document.mode === 'observe',
      window,
      urgent: next.urgent,
      atOnce: next.atOnce,
      mayFix: next.mayFix || stored?.row.candidate?.mayFix,
      inPlace: inPlace || undefined,
      strayRevision: stored && strayRevisionOf(stored.row),
      formerLabels: (stored && effectiveOf(stored.served).labels) ?? {},
    },
  };
}

/** The way back from a step of a migration is another migration, and not the revision before. */
export function canRevert(before: ClusterDocument | undefined, after: ClusterDocument, impact: Impact): boolean {
  const migrates = [before, after].some((document) => objectAt(document, 'operatorNetwork', 'spec', 'migration'));
  return impact.reversible && !(migrates && impact.effect !== 'none');
}

export function revertWarnings({ revision, delivery }: Pick<StoredRevision, 'revision' | 'delivery'>): Finding[] {
  if (!delivery.revertIfCutOff || delivery.irreversibleRevision !== revision) return [];
  const message = 'No earlier revision undoes this change, so the agent will not go back if it cuts the cluster off.';
  return [fleetFinding('revert-unavailable', 'revertIfCutOff', message)];
}
