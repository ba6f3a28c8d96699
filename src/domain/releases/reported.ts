// Reconciles the release, feature set and gates that a document states with those that the cluster's agent reports.

import type { Observed, ReleaseAndGates } from '../cluster/document.ts';
import { FEATURE_SETS } from '../cluster/refs.ts';
import { type Finding, findingFactory, ruleTable } from '../findings/finding.ts';
import { quote } from '../findings/wording.ts';
import { memoised } from '../json/shared.ts';
import { isObject, type JsonObject, objectAt, textAt } from '../json/value.ts';
import {
  GATES,
  hasFeature,
  isUpgradeTarget,
  minorRelease,
  releaseAtLeast,
  releaseHasGate,
  targetOf,
} from './releases.ts';

/** Rules about a document as a whole. */
export const PIPELINE_RULES = ruleTable({
  schema: {
    'waive-unknown': 'Warning: an id in `waive` is not a hazard rule.',
  },
  change: {
    'live-target': 'Warning: the cluster reports another release or other gates.',
    'live-schema': 'The release and gates that the cluster runs would refuse this.',
  },
});

export const pipelineFinding = findingFactory(PIPELINE_RULES);

function liveRelease(live: Observed | undefined): string | undefined {
  const release = minorRelease(textAt(live, 'release') ?? '');
  return release && targetOf({ release }).release;
}

function liveFeatureSet(live: Observed | undefined): string | undefined {
  const name = live?.featureSet;
  // A FeatureGate spells the default set as empty text. The dev preview contains the tech preview.
  if (name === '') return 'Default';
  // The schema refuses OKD before this release, so filling it in would make every write fail.
  if (name === 'OKD' && !hasFeature(targetOf(live), 'okdFeatureSet')) return undefined;
  return name === 'DevPreviewNoUpgrade' ? 'TechPreviewNoUpgrade' : FEATURE_SETS.find((known) => known === name);
}

/** Names the gates whose reported state differs from their state in `target`. */
function differingGates(target: ReleaseAndGates, live: Observed | undefined): string[] {
  return gatesAgainst(objectAt(live, 'featureGates') ?? {}, target);
}

const gatesAgainst = memoised((reported: JsonObject, target: ReleaseAndGates): string[] =>
  [...GATES]
    .filter(([gate, history]) => reported[gate] === !target.gates.has(gate) && releaseHasGate(target.release, history))
    .map(([gate]) => gate),
);

/** Whether the cluster has upgraded past the stated release. A malformed release gives false, and is refused. */
function isUpgradedFrom(stated: unknown, running: string): boolean {
  return (
    typeof stated === 'string' && isUpgradeTarget(stated) && !releaseAtLeast(targetOf({ release: stated }), running)
  );
}

/**
 * Fills in the cluster's release, feature set and gates wherever the document states none. It also replaces a stated
 * release that is older than the cluster's, since other tools upgrade the cluster, and no cluster downgrades.
 */
export function withLiveTarget<T>(document: T, live: Observed | undefined): T {
  if (!live || !isObject(document)) return document;
  const [release, featureSet] = [liveRelease(live), liveFeatureSet(live)];
  const filled: JsonObject = { ...document };
  if (release) filled.release = isUpgradedFrom(filled.release, release) ? release : (filled.release ?? release);
  if (featureSet && !document.featureGates) filled.featureSet ??= featureSet;

  const target = targetOf(filled);
  const sameCluster = target.release === (release ?? target.release) && (featureSet ?? 'Default') === target.featureSet;
  const differing = sameCluster && !document.featureGates ? differingGates(target, live) : [];
  if (differing.length === 0) return filled as T;
  // A document can state single gates only under CustomNoUpgrade.
  const gates = [
    ...[...target.gates].map((gate) => [gate, true]),
    ...differing.map((gate) => [gate, !target.gates.has(gate)]),
  ];
  return { ...filled, featureSet: 'CustomNoUpgrade', featureGates: Object.fromEntries(gates) } as T;
}

export function liveTargetWarnings(document: unknown, target: ReleaseAndGates, live: Observed | undefined): Finding[] {
  if (!live || !isObject(document)) return [];
  const differs = (path: string, stated: string, reported: string): Finding =>
    pipelineFinding(
      'live-target',
      path,
      `The document is checked as ${stated}, but the cluster reports ${reported}. Correct it, or leave it out to follow the cluster.`,
    );
  const [release, featureSet] = [liveRelease(live), liveFeatureSet(live)];
  const warnings: Finding[] = [];
  if (release && release !== target.release) {
    warnings.push(differs('release', target.release, quote(textAt(live, 'release') ?? '')));
  }
  if (featureSet && document.featureSet && featureSet !== document.featureSet) {
    warnings.push(differs('featureSet', targetOf(document).featureSet, featureSet));
  }
  for (const gate of document.featureGates ? differingGates(target, live) : []) {
    const [stated, reported] = target.gates.has(gate) ? ['on', 'off'] : ['off', 'on'];
    warnings.push(differs(`featureGates.${gate}`, `having ${gate} ${stated}`, `it ${reported}`));
  }
  return warnings;
}

/** Returns the target that the cluster really runs, using `stated` for whatever the report leaves out. */
export function reportedTarget(document: JsonObject, stated: ReleaseAndGates, live: Observed): ReleaseAndGates {
  const named = targetOf({
    release: liveRelease(live) ?? stated.release,
    featureSet: liveFeatureSet(live) ?? stated.featureSet,
    featureGates: document.featureGates,
  });
  const differing = differingGates(named, live);
  if (differing.length === 0) return named;
  const gates = [...GATES.keys()].filter((gate) => named.gates.has(gate) !== differing.includes(gate));
  return { ...named, gates: new Set(gates) };
}
