// The `schema` layer of a document's check: by the built-in schemas, or by those of the cluster's own API server.
import type { ClusterDocument, ReleaseAndGates } from '../cluster/document.ts';
import type { Finding, Findings } from '../findings/finding.ts';
import { discreetKey, quote, suggestion } from '../findings/wording.ts';
import { isObject, type JsonObject, MAX_LIST_ENTRIES, ownValue, type Path, sameJson } from '../json/value.ts';
import { checkEntries, tooManyObjects } from '../kinds/objects/entries.ts';
import type { Observed } from '../model/objects.ts';
import { isUnseen, targetOf } from '../releases/releases.ts';
import { pipelineFinding, reportedTarget } from '../releases/reported.ts';
import { describeLack, findOversize, typeFault } from '../schema/faults.ts';
import { SchemaFindings } from '../schema/rules.ts';
import { childOf, existsOn, pruneAndDefault, type Shape } from '../schema/shape.ts';
import { checkTarget } from '../schema/target.ts';
import { Walk } from '../schema/walk.ts';
import { documentShape, OPENSHIFT_PARTS } from './document-schema.ts';

/** The built-in schema reports a newer release's field or value under these rules. */
const NEW_FIELD_RULES = ['schema-unknown-field', 'schema-enum'];

export function reportUnknown(
  report: SchemaFindings,
  target: ReleaseAndGates,
  path: Path,
  key: string,
  { fields }: Shape,
): void {
  if (report.errorsFull || !fields) return;
  const needs = fields.get(key)?.traits.needs;
  if (needs) {
    report.error('schema-unavailable', [...path, key], describeLack(key, needs, target));
    return;
  }
  const shown = documentShape().fields?.get(String(path[0]))?.traits.confidential ? discreetKey(key) : key;
  const known = [...fields].filter(([, field]) => existsOn(target, field)).map(([name]) => name);
  const wayOut =
    fields.size > 0
      ? `${suggestion(key, known.length > 0 ? known : [...fields.keys()])}.`
      : 'This object takes no fields: remove it.';
  report.error('schema-unknown-field', [...path, shown], `${quote(shown)} is not a known field. ${wayOut}`);
}

/** An object as its API server would read it back. Its `spec` and `status` are always objects, so they never ratchet. */
function oldObject(shape: Shape, previous: unknown, target: ReleaseAndGates): JsonObject | undefined {
  if (!isObject(previous) || findOversize(previous, Infinity)) return undefined;
  const stored = pruneAndDefault(shape, previous, { target, defaults: true }) as JsonObject;
  return Object.fromEntries(Object.entries(stored).filter(([, section]) => isObject(section)));
}

interface SchemaSource {
  target?: ReleaseAndGates;
  /** The result of `loadSchemas`, which replaces the built-in schemas. */
  schemas?: Shape;
  /** An agent reports the release that the document states. */
  isReported?: boolean;
  /** The document is a profile's config, whose references are not filled in. */
  hasReferences?: boolean;
}

/** The `schema` layer. Both documents are tidied; `previous` may be anything, and is read under the new target. */
export function checkSchema(document: unknown, previous?: unknown, source: SchemaSource = {}): Findings {
  const found = findFaults(document, previous, source);
  if (!source.schemas || found.errors.length === 0) return found;
  // Where the built-in schema finds a fault in the same place, it has the better words and the rule id that users know.
  const { errors } = findFaults(document, previous, { ...source, schemas: undefined, isReported: undefined });
  const reworded = found.errors.map((error) => {
    const builtIn = errors.filter(({ path, rule }) => path === error.path && !NEW_FIELD_RULES.includes(rule));
    return builtIn.find(({ rule }) => rule === error.rule) ?? builtIn[0] ?? error;
  });
  return { ...found, errors: [...new Set(reworded)] };
}

function findFaults(
  document: unknown,
  previous: unknown,
  { target = targetOf(document), schemas, isReported, hasReferences }: SchemaSource,
): Findings {
  const report = new SchemaFindings();
  const root = schemas ?? documentShape();
  if (!isObject(document)) {
    report.error('schema-type', [], typeFault(root, document, true).message);
    return report.findings;
  }
  const oversize = tooManyObjects(document) ?? findOversize(document, MAX_LIST_ENTRIES);
  if (oversize) {
    report.error('schema-limit', oversize.path, oversize.message);
    return report.findings;
  }

  report.findings.errors.push(...checkEntries(document, hasReferences));
  checkTarget(document, targetOf(document), schemas ? 'schemas' : isReported ? 'reported' : 'none', report);
  const stored = pruneAndDefault(root, document, {
    target,
    defaults: true,
    onUnknown: (path, key, holder) => reportUnknown(report, target, path, key, holder),
  });
  for (const [step, value] of Object.entries(stored as JsonObject)) {
    const shape = childOf(root, step) as Shape;
    const isLoaded = shape !== childOf(documentShape(), step);
    const ratchets = isObject(previous) && (OPENSHIFT_PARTS.includes(step) || isLoaded);
    const old = ratchets ? oldObject(shape, ownValue(previous, step), target) : undefined;
    new Walk(target, report, { shape, value, old, parent: undefined, step }).visit();
  }
  return report.findings;
}

/** The document as the API server would store its objects. */
export function withDefaults(document: ClusterDocument, schemas = documentShape()): ClusterDocument {
  return pruneAndDefault(schemas, document, { target: targetOf(document), defaults: true }) as ClusterDocument;
}

/**
 * Checks a document against the release and gates that it states and, where the cluster has others, against those too.
 * `schemas` are those of the cluster's API server. `ofCluster` holds the findings of the second check.
 */
export function checkSchemas(
  document: unknown,
  previous: unknown,
  live: Observed | undefined,
  schemas: Shape | undefined,
): { stated: Findings; ofCluster?: Findings } {
  if (!live || !isObject(document)) return { stated: checkSchema(document, previous, { schemas }) };
  const stated = targetOf(document);
  const target = reportedTarget(document, stated, live);
  const isReported = live.release !== undefined && target.release === stated.release;
  const agrees = target.release === stated.release && sameJson([...target.gates], [...stated.gates]);
  // The built-in schemas have nothing to add about a release that they lack.
  if (agrees || (schemas && isReported && isUnseen(stated.release))) {
    return { stated: checkSchema(document, previous, { schemas, isReported }) };
  }
  const { errors, warnings } = checkSchema(document, previous, { target, schemas, isReported });
  const refusal = ({ path, message }: Finding): Finding =>
    pipelineFinding('live-schema', path, `The cluster, as its agent reports it, would refuse this. ${message}`);
  return {
    stated: checkSchema(document, previous, { isReported }),
    ofCluster: {
      // The agent never writes the status.
      errors: errors.filter(({ path }) => !path.startsWith('infrastructure.status')).map(refusal),
      warnings: warnings.filter(({ rule }) => rule === 'schema-rule-skipped'),
    },
  };
}
