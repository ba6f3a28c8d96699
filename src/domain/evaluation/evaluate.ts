// This folder does to a whole document what each managed kind does to its own parts: checking, rendering, impact,
// diffs, redaction and adoption. `evaluate` is the entry point. It tidies the document and checks its schema. Only if
// that passes does it run each kind's checks, which may then trust the types, and join what the kinds render.

import type { ClusterDocument, ReleaseAndGates } from '../cluster/document.ts';
import {
  bounded,
  demote,
  type Finding,
  type Findings,
  joinFindings,
  keyOf,
  LAYERS,
  type Rule,
} from '../findings/finding.ts';
import { FLEET_RULES } from '../findings/fleet-rules.ts';
import { quote, suggestion } from '../findings/wording.ts';
import { unlessSame } from '../json/shared.ts';
import { isObject, listAt, textAt } from '../json/value.ts';
import type { CheckResult } from '../kinds/kind.ts';
import { writeStageOf } from '../kinds/objects/render.ts';
import { MANAGED_KINDS } from '../kinds/registry.ts';
import type { Observed } from '../model/objects.ts';
import type { Verdict } from '../model/verdict.ts';
import { targetOf } from '../releases/releases.ts';
import { liveTargetWarnings, PIPELINE_RULES, pipelineFinding, withLiveTarget } from '../releases/reported.ts';
import { SCHEMA_RULES } from '../schema/rules.ts';
import { checkSchemas } from './check-schema.ts';
import type { ClusterSchemas } from './load-schemas.ts';
import { checkManagedService, MANAGED_SERVICE_RULES } from './managed-service.ts';
import { checkObjectSchemas } from './object-schemas.ts';
import { tidyDocument } from './tidy.ts';

/** Every rule id that a finding can carry. */
export const RULES: Readonly<Record<string, Rule>> = {
  ...SCHEMA_RULES,
  ...PIPELINE_RULES,
  ...Object.assign({}, ...MANAGED_KINDS.map(({ rules }) => rules)),
  ...MANAGED_SERVICE_RULES,
  ...FLEET_RULES,
};

export interface EvaluateInput {
  cluster: unknown;
  /** The last revision's effective document, valid or not. */
  previous?: unknown;
  /** What that revision rendered. */
  previousCloudConf?: string | null;
  /** The agent's last report. */
  live?: Observed;
  /** The schemas of the cluster's own API server, from `loadSchemas`. */
  schemas?: ClusterSchemas;
  /** The effective document of the revision that the agent has applied, where that is not `previous`. */
  applied?: unknown;
  /** Turns the change layer's errors into warnings. */
  force?: boolean;
}

interface Evaluation {
  verdict: Verdict;
  /** The input, tidied and without defaults. It has this type only if there is no schema error. */
  document: ClusterDocument;
  target: ReleaseAndGates;
}

const HAZARD_RULES = Object.keys(RULES).filter((id) => RULES[id]?.layer === 'hazard');

/** Checks a document as its cluster would, and renders it. */
export function evaluate({ cluster, live, schemas, force, previousCloudConf, ...earlier }: EvaluateInput): Evaluation {
  const document = tidyDocument(cluster) as ClusterDocument;
  const [previous, applied] = [earlier.previous, earlier.applied].map(asRevision);
  const judged = withLiveTarget(document, live);
  const target = targetOf(judged);
  const { stated, ofCluster = {} } = checkSchemas(judged, previous, live, schemas);
  const schema =
    stated.errors.length > 0 || !document.objects
      ? stated
      : joinFindings(stated, checkObjectSchemas({ document, previous, live, target, schemas }));
  if (schema.errors.length > 0) {
    return {
      verdict: { valid: false, errors: schema.errors.map(underKindRule), warnings: schema.warnings },
      document,
      target,
    };
  }

  const input = { document: judged, target, live, applied, previous, previousCloudConf };
  const results = MANAGED_KINDS.map((kind) => kind.check(input));
  const waived = listAt(document, 'waive') ?? [];
  const findings = joinFindings(
    schema,
    { warnings: [...unknownWaivers(waived), ...liveTargetWarnings(document, target, live)] },
    ofCluster,
    ...[...results, checkManagedService(input)].map((result) => excuseHazards(result, waived)),
  );
  const { errors, warnings } = force ? demote(findings, isIn('change'), 'This was forced.') : findings;
  const verdict: Verdict = { valid: errors.length === 0, errors: byLayer(errors), warnings: byLayer(warnings) };
  if (!errors.some(isIn('operator'))) {
    const objects = [
      // A part's ConfigMap may lie in a Namespace from `objects`.
      ...results
        .flatMap((each) => each.prerequisites)
        .sort((a, b) => Math.sign(writeStageOf(a)) - Math.sign(writeStageOf(b))),
      ...results.flatMap((each) => each.objects),
    ];
    // The kind of `objects` comes last, and its list stays shared where no other kind adds to it.
    const handling = unlessSame(
      results.at(-1)?.handling ?? [],
      results.flatMap((each) => each.handling ?? []),
    );
    const written = handling.length > 0 ? { objects, handling } : { objects };
    verdict.rendered = Object.assign({}, ...results.map((each) => each.rendered), written);
    verdict.capacity = results.find((each) => each.capacity)?.capacity;
  }
  return { verdict, document, target };
}

function underKindRule(error: Finding): Finding {
  const rule = MANAGED_KINDS.map((kind) => kind.ruleOfSchemaError(error)).find(Boolean);
  return rule ? { ...error, rule, key: keyOf(rule, error.path) } : error;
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

function excuseHazards(result: Findings & Pick<CheckResult, 'hadHazard'>, waived: unknown[]): Findings {
  if (result.errors.length === 0) return result;
  const isHazard = isIn('hazard');
  const rest = demote(result, (error) => isHazard(error) && waived.includes(error.rule), 'This is waived.');
  return demote(rest, (error) => isHazard(error) && result.hadHazard?.(error) === true, 'This was already there.');
}

function unknownWaivers(waived: unknown[]): Finding[] {
  return waived.flatMap((entry, i) => {
    const id = textAt(entry) ?? '';
    if (HAZARD_RULES.includes(id)) return [];
    const advice = Object.hasOwn(RULES, id)
      ? 'Only hazards can be waived: remove it.'
      : `${suggestion(id, HAZARD_RULES, String)}.`;
    return pipelineFinding('waive-unknown', `waive[${i}]`, `${quote(id)} is not a hazard rule. ${advice}`);
  });
}
