import type { ClusterDocument, Target } from '../document.ts';
import type { Findings } from '../finding.ts';
import { isObject, type JsonObject, ownValue, type Path } from '../json.ts';
import { MAX_LIST_ENTRIES } from '../limits.ts';
import { discreetKey, nearest, quote } from '../wording.ts';
import { documentShape, OPENSHIFT_PARTS } from './document.ts';
import { describeLack } from './engine/describe-feature.ts';
import { typeFault } from './engine/faults.ts';
import { findOversize } from './engine/oversize.ts';
import { Report } from './engine/report.ts';
import { childOf, existsOn, type Shape } from './engine/shape.ts';
import { store } from './engine/store.ts';
import { Walk } from './engine/walk.ts';
import { targetOf } from './releases.ts';
import { checkTarget } from './target.ts';

function reportUnknown(report: Report, target: Target, path: Path, key: string, { fields }: Shape): void {
  if (report.errorsFull || !fields) return;
  const needs = fields.get(key)?.traits.needs;
  if (needs) {
    report.error('schema-unavailable', [...path, key], describeLack(key, needs, target));
    return;
  }
  const shown = path[0] === 'cloudConfig' ? discreetKey(key) : key;
  const known = [...fields].filter(([, field]) => existsOn(target, field)).map(([name]) => name);
  const closest = nearest(key, known.length > 0 ? known : [...fields.keys()]);
  const wayOut = closest ? `The nearest known one is "${closest}".` : 'This object takes no fields: remove it.';
  report.error('schema-unknown-field', [...path, shown], `${quote(shown)} is not a known field. ${wayOut}`);
}

/** An object as its API server would read it back. Its `spec` and `status` are always objects, so they never ratchet. */
function oldObject(shape: Shape, previous: unknown, target: Target): JsonObject | undefined {
  if (!isObject(previous) || findOversize(previous, Infinity)) return undefined;
  const stored = store(shape, previous, { target, defaults: true }) as JsonObject;
  return Object.fromEntries(Object.entries(stored).filter(([, section]) => isObject(section)));
}

/** The `schema` layer. Both documents are tidied; `previous` may be anything, and is read under the new target. */
export function checkSchema(document: unknown, previous?: unknown, target: Target = targetOf(document)): Findings {
  const report = new Report();
  const root = documentShape();
  if (!isObject(document)) {
    report.error('schema-type', [], typeFault(root, document, true).message);
    return report.findings;
  }
  const oversize = findOversize(document, MAX_LIST_ENTRIES);
  if (oversize) {
    report.error('schema-limit', oversize.path, oversize.message);
    return report.findings;
  }

  checkTarget(document, targetOf(document), report);
  const stored = store(root, document, {
    target,
    defaults: true,
    onUnknown: (path, key, holder) => reportUnknown(report, target, path, key, holder),
  });
  for (const [step, value] of Object.entries(stored as JsonObject)) {
    const shape = childOf(root, step) as Shape;
    const ratchets = isObject(previous) && OPENSHIFT_PARTS.includes(step);
    const old = ratchets ? oldObject(shape, ownValue(previous, step), target) : undefined;
    new Walk(target, report, { shape, value, old, parent: undefined, step }).visit();
  }
  return report.findings;
}

/** The document as the API server would store its objects. */
export function withDefaults(document: ClusterDocument): ClusterDocument {
  return store(documentShape(), document, { target: targetOf(document), defaults: true }) as ClusterDocument;
}
