// Judges each entry of `objects` by its cluster's own CRD. fleetconf has no schema of its own for any of them.

import type { ReleaseAndGates } from '../cluster/document.ts';
import { groupOf, identityOf, objectsIn } from '../cluster/object-list.ts';
import { type Finding, type Findings, joinFindings } from '../findings/finding.ts';
import { someOf } from '../findings/wording.ts';
import { memoised } from '../json/shared.ts';
import { formatPath, mergePatch, objectAt } from '../json/value.ts';
import { type Apis, schemaKey, servedKind } from '../kinds/api-schemas.ts';
import { indexed } from '../kinds/objects/cluster-objects.ts';
import { declarationOf, pathOf } from '../kinds/objects/known/index.ts';
import { holdsSecret } from '../kinds/objects/redact.ts';
import { definitionOf, renderObject } from '../kinds/objects/render.ts';
import { objectFinding } from '../kinds/objects/rules.ts';
import type { KubeObject, Observed } from '../model/objects.ts';
import { SchemaFindings, type SchemaRule, schemaFinding } from '../schema/rules.ts';
import { pruneAndDefault, type Shape } from '../schema/shape.ts';
import { Walk } from '../schema/walk.ts';
import { reportUnknown } from './check-schema.ts';
import type { ClusterSchemas } from './load-schemas.ts';
import { withoutQuotations } from './secret-values.ts';

interface Input {
  document: unknown;
  previous?: unknown;
  live?: Observed;
  target: ReleaseAndGates;
  schemas?: ClusterSchemas;
}

/** `below` is the object as the cluster already has it, since server-side apply merges into that. */
function judge(shape: Shape, object: KubeObject, old: unknown, below: unknown, target: ReleaseAndGates): Findings {
  const report = new SchemaFindings();
  const onUnknown = reportUnknown.bind(undefined, report, target);
  const merged = mergePatch(below, renderObject(object));
  const value = pruneAndDefault(shape, merged, { target, defaults: true, onUnknown }, ['']);
  const before = old ? mergePatch(below, renderObject(old as KubeObject)) : below;
  const stored = before && pruneAndDefault(shape, before, { target, defaults: true });
  new Walk(target, report, { shape, value, old: stored, parent: undefined, step: '' }).visit();
  const placed = ({ rule, path, message }: Finding): Finding =>
    schemaFinding(
      rule as SchemaRule,
      pathOf(object) + path,
      holdsSecret(object) ? withoutQuotations(message) : message,
    );
  return { errors: report.findings.errors.map(placed), warnings: report.findings.warnings.map(placed) };
}

type Judge = (object: KubeObject, old: unknown, below: unknown, target: ReleaseAndGates) => Findings;
const judges = new WeakMap<Shape, Judge>();

/** Clusters with the same schemas have the same shapes, so an object is judged once for all of them. */
function judgeBy(shape: Shape): Judge {
  const byShape: Judge = (object, old, below, target) => judge(shape, object, old, below, target);
  if (!judges.has(shape)) judges.set(shape, memoised(byShape));
  return judges.get(shape) as Judge;
}

function missingKind(object: KubeObject, apis: Apis): Finding {
  const others = Object.keys(apis).filter(
    (apiVersion) => groupOf({ apiVersion }) === groupOf(object) && servedKind(apis, { ...object, apiVersion }),
  );
  const message =
    others.length > 0
      ? `The cluster has ${object.kind} only in ${someOf(others)}. The agent waits for ${object.apiVersion}, so change apiVersion.`
      : `The cluster has no ${object.kind} of ${object.apiVersion}: its operator is not installed. The agent writes the other objects, and waits for it.`;
  return objectFinding('object-kind-missing', pathOf(object), message, schemaKey(object));
}

function unjudged(object: KubeObject): Finding {
  const message = `There is no schema for ${object.kind} of ${object.apiVersion} here, so only the agent's dry run checks its fields.`;
  return schemaFinding('schema-unavailable', pathOf(object), message, schemaKey(object));
}

export function checkObjectSchemas({ document, previous, live, target, schemas }: Input): Findings {
  const objects = objectsIn(document);
  if (objects.length === 0) return { errors: [], warnings: [] };
  const [earlier, inputs] = [indexed(objectsIn(previous)), indexed(live?.nodeInputs ?? [])];
  const apis = objectAt(schemas?.apis) as Apis | undefined;
  const warnedKinds = new Set<string>();
  const found = objects.map((object): Partial<Findings> => {
    const [identity, kind, served] = [identityOf(object), declarationOf(object), servedKind(apis, object)];
    if (served?.namespaced && !kind && !object.metadata.namespace) {
      const path = formatPath([pathOf(object), 'metadata', 'namespace']);
      return { errors: [objectFinding('object-field', path, `A ${object.kind} needs a namespace.`)] };
    }
    const shape = kind?.builtIn ? undefined : schemas?.shapeFor?.(object);
    if (shape) {
      const { errors, warnings } = judgeBy(shape)(object, earlier.get(identity), inputs.get(identity), target);
      // The object in the cluster may have the fields that this one leaves out.
      const mayAdd = !inputs.has(identity) && (kind?.singleton || live?.managedObjects?.[identity]?.origin === 'found');
      const isExcused = ({ rule, path }: Finding): boolean =>
        Boolean(mayAdd) && rule === 'schema-required' && !/\[\d+\]/.test(path);
      return { errors: errors.filter((each) => !isExcused(each)), warnings };
    }
    if (kind?.builtIn || warnedKinds.has(schemaKey(object))) return {};
    warnedKinds.add(schemaKey(object));
    return {
      warnings: [apis && !served && !definitionOf(object, objects) ? missingKind(object, apis) : unjudged(object)],
    };
  });
  return joinFindings(...found);
}
