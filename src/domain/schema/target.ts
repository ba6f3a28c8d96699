import type { Target } from '../document.ts';
import { isObject, type JsonObject } from '../json.ts';
import { nearest, quote } from '../wording.ts';
import { describeFeature } from './engine/describe-feature.ts';
import type { Report } from './engine/report.ts';
import { FORMER_NAMES, GATES, type Gate, minorRelease, NEWEST_RELEASE, RELEASES, releaseHasGate } from './releases.ts';

function checkRelease(release: unknown, report: Report): void {
  if (release === undefined) {
    const message = `No release is set, so the checks are those of ${NEWEST_RELEASE}. Set release to what the cluster runs.`;
    report.warn('schema-release-unset', ['release'], message);
  } else if (typeof release === 'string' && !RELEASES.includes(minorRelease(release) ?? '')) {
    const message = `${quote(release)} is not a known release. Choose one of ${RELEASES.join(', ')}; a patch number may follow.`;
    report.error('schema-release', ['release'], message);
  }
}

function whyGateIsIdle(name: string, { release }: Target): string | undefined {
  const gate = Object.keys(FORMER_NAMES).find((present) => FORMER_NAMES[present] === name) ?? name;
  const history = GATES.get(gate);
  if (!history) {
    return `${quote(name)} is not a gate that changes any check. The nearest known one is "${nearest(name, [...GATES.keys()])}".`;
  }
  if (releaseHasGate(release, history)) return undefined;
  return `Release ${release} lacks ${describeFeature(gate as Gate)}, so this has no effect. Remove it, or set another release.`;
}

/** Checks the fields that choose the target. Their types are checked with the rest of the document. */
export function checkTarget({ release, featureGates }: JsonObject, target: Target, report: Report): void {
  checkRelease(release, report);
  const gates = isObject(featureGates) ? Object.keys(featureGates) : [];
  if (gates.length > 0 && target.featureSet !== 'CustomNoUpgrade') {
    const message = `Single gates cannot be set with featureSet ${target.featureSet}. Set featureSet to CustomNoUpgrade, or remove them.`;
    report.error('schema-combination', ['featureGates'], message);
    return;
  }
  for (const name of gates) {
    const message = !report.warningsFull && whyGateIsIdle(name, target);
    if (message) report.warn('schema-unknown-gate', ['featureGates', name], message);
  }
}
