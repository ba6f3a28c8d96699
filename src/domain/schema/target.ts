import type { ReleaseAndGates } from '../cluster/document.ts';
import { quote, suggestion } from '../findings/wording.ts';
import { isObject, type JsonObject } from '../json/value.ts';
import {
  closestRelease,
  type FeatureGate,
  FORMER_NAMES,
  GATES,
  hasFeature,
  isUnseen,
  minorRelease,
  NEWEST_RELEASE,
  RELEASES,
  releaseHasGate,
} from '../releases/releases.ts';
import { describeFeature } from './faults.ts';
import type { SchemaFindings } from './rules.ts';

/** What shows that a release exists, other than the built-in table: an agent's report, or the release's own schemas. */
type ReleaseEvidence = 'none' | 'reported' | 'schemas';

export function unseenMessage(release: string): string {
  return `fleetconf does not know release ${release}, so the checks are those of ${closestRelease(release)}. The cluster's agent, or --crds, brings its own schemas.`;
}

function checkRelease(release: unknown, evidence: ReleaseEvidence, report: SchemaFindings): void {
  const minor = (typeof release === 'string' && minorRelease(release)) || '';
  // Without evidence, an unknown release counts as a typo, unless it has the newest release's major version.
  const isLikely = evidence !== 'none' || Number.parseInt(minor, 10) === Number.parseInt(NEWEST_RELEASE, 10);
  if (isUnseen(minor) && isLikely) {
    if (evidence !== 'schemas') report.warn('schema-release-unseen', ['release'], unseenMessage(minor));
  } else if (release === undefined) {
    const message = `No release is set, so the checks are those of ${NEWEST_RELEASE}. Set release to what the cluster runs.`;
    report.warn('schema-release-unset', ['release'], message);
  } else if (typeof release === 'string' && !RELEASES.includes(minor)) {
    const message = `${quote(release)} is not a known release. Choose one of ${RELEASES.join(', ')}; a patch number may follow.`;
    report.error('schema-release', ['release'], message);
  }
}

function whyGateHasNoEffect(name: string, { release }: ReleaseAndGates): string | undefined {
  const gate = Object.keys(FORMER_NAMES).find((present) => FORMER_NAMES[present] === name) ?? name;
  const history = GATES.get(gate);
  if (!history) {
    return `${quote(name)} is not a gate that changes any check. ${suggestion(name, [...GATES.keys()])}.`;
  }
  if (releaseHasGate(release, history)) return undefined;
  return `Release ${release} lacks ${describeFeature(gate as FeatureGate)}, so this has no effect. Remove it, or set another release.`;
}

/** Checks the fields that choose the target. Their types are checked with the rest of the document. */
export function checkTarget(
  { release, featureGates }: JsonObject,
  target: ReleaseAndGates,
  evidence: ReleaseEvidence,
  report: SchemaFindings,
): void {
  checkRelease(release, evidence, report);
  if (target.featureSet === 'OKD' && !hasFeature(target, 'okdFeatureSet')) {
    const message = `The feature set OKD needs ${describeFeature('okdFeatureSet')}. Leave featureSet out, or set such a release.`;
    report.error('schema-unavailable', ['featureSet'], message);
  }
  const gates = isObject(featureGates) ? Object.keys(featureGates) : [];
  if (gates.length > 0 && target.featureSet !== 'CustomNoUpgrade') {
    const message = `Single gates cannot be set with featureSet ${target.featureSet}. Set featureSet to CustomNoUpgrade, or remove them.`;
    report.error('schema-combination', ['featureGates'], message);
    return;
  }
  for (const name of gates) {
    const message = !report.warningsFull && whyGateHasNoEffect(name, target);
    if (message) report.warn('schema-unknown-gate', ['featureGates', name], message);
  }
}
