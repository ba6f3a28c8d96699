import { cloudObjects } from './cloud/objects.ts';
import { cloudVerdict } from './cloud-verdict.ts';
import type { ClusterDocument, Observed, Target } from './document.ts';
import { type Finding, type Findings, LAYERS } from './finding.ts';
import { isObject } from './json.ts';
import { liveSchemaErrors } from './live-schema.ts';
import { liveTargetWarnings, withLiveTarget } from './live-target.ts';
import { checkMachineSets } from './machine-sets/check.ts';
import { machineSetObjects } from './machine-sets/objects.ts';
import { withNetworkIds } from './network/schema-ids.ts';
import { networkVerdict } from './network/verdict.ts';
import { pipelineFinding } from './pipeline-rules.ts';
import { listAt, textAt } from './read.ts';
import { RULES } from './rules.ts';
import { checkSchema } from './schema/check.ts';
import { targetOf } from './schema/releases.ts';
import { tidyDocument } from './schema/tidy.ts';
import { bounded, demote, joinFindings } from './sort-findings.ts';
import type { Verdict } from './verdict.ts';
import { nearest, quote } from './wording.ts';

export interface EvaluateInput {
  cluster: unknown;
  /** The last revision's effective document, valid or not. */
  previous?: unknown;
  /** What that revision rendered. */
  previousCloudConf?: string | null;
  /** The agent's last report. */
  live?: Observed;
  /** The effective document of the revision that the agent has applied, where that is not `previous`. */
  applied?: unknown;
  /** Turns the change layer's errors into warnings. */
  force?: boolean;
}

export interface Evaluation {
  verdict: Verdict;
  /** The input, tidied and without defaults. It has this type only where no schema error stands. */
  document: ClusterDocument;
  target: Target;
}

const HAZARD_RULES = Object.keys(RULES).filter((id) => RULES[id]?.layer === 'hazard');

/** Says what the cluster would say to a document, and renders it. */
export function evaluate({ cluster, live, force, previousCloudConf, ...earlier }: EvaluateInput): Evaluation {
  const document = tidyDocument(cluster) as ClusterDocument;
  const [previous, applied] = [earlier.previous, earlier.applied].map(asRevision);
  const judged = withLiveTarget(document, live);
  const target = targetOf(judged);
  const schema = checkSchema(judged, previous);
  if (schema.errors.length > 0) return { verdict: { valid: false, ...withNetworkIds(schema) }, document, target };

  const revisions = [applied, previous].filter((revision) => revision !== undefined);
  const network = networkVerdict(document, { live, revisions }, target);
  const cloud = cloudVerdict(judged, { live, applied, previous, previousCloudConf }, target);
  const waived = listAt(document, 'waive') ?? [];
  const findings = joinFindings(
    schema,
    { warnings: [...unknownWaivers(waived), ...liveTargetWarnings(document, target, live)] },
    { errors: liveSchemaErrors(judged, previous, target, live) },
    excuseHazards(network, waived),
    excuseHazards(cloud, waived),
    checkMachineSets(document, target, previous),
  );
  const { errors, warnings } = force ? demote(findings, isIn('change'), 'This was forced.') : findings;
  const verdict: Verdict = { valid: errors.length === 0, errors: byLayer(errors), warnings: byLayer(warnings) };
  if (!errors.some(isIn('operator'))) {
    const { cloudConf, ccmConf } = cloud;
    const objects = [...network.objects, ...cloudObjects(document, cloudConf), ...machineSetObjects(document)];
    verdict.rendered = { operatorNetwork: network.operatorNetwork, cloudConf, ccmConf, objects };
    verdict.capacity = network.capacity;
  }
  return { verdict, document, target };
}

function asRevision(input: unknown): ClusterDocument | undefined {
  return isObject(input) ? (tidyDocument(input) as ClusterDocument) : undefined;
}

function isIn(layer: Finding['layer']): (finding: Finding) => boolean {
  return (finding) => finding.layer === layer;
}

function byLayer(findings: Finding[]): Finding[] {
  return bounded(findings).toSorted((a, b) => LAYERS.indexOf(a.layer) - LAYERS.indexOf(b.layer));
}

function excuseHazards(part: Findings & { hadHazard(hazard: Finding): boolean }, waived: unknown[]): Findings {
  const isHazard = isIn('hazard');
  const rest = demote(part, (error) => isHazard(error) && waived.includes(error.rule), 'This is waived.');
  return demote(rest, (error) => isHazard(error) && part.hadHazard(error), 'This was already there.');
}

function unknownWaivers(waived: unknown[]): Finding[] {
  return waived.flatMap((entry, i) => {
    const id = textAt(entry) ?? '';
    if (HAZARD_RULES.includes(id)) return [];
    const advice = Object.hasOwn(RULES, id)
      ? 'Only hazards can be waived: remove it.'
      : `The nearest is ${nearest(id, HAZARD_RULES)}.`;
    return pipelineFinding('waive-unknown', `waive[${i}]`, `${quote(id)} is not a hazard rule. ${advice}`);
  });
}
