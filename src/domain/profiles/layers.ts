// Merges a cluster's profiles in the order of their priority, and says which of them set each field.

import type { ClusterDocument, KubeObject } from '../cluster/document.ts';
import {
  identityOf,
  indexObjects,
  isRemoval,
  mergeLayer,
  objectsIn,
  withObjectMap,
  withObjects,
} from '../cluster/object-list.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { formatPath, isObject, type JsonObject, ownValue, type Path, sameJson } from '../json/value.ts';
import { withPlainObjects } from '../kinds/objects/entries.ts';
import { stepOf } from '../kinds/objects/known/index.ts';
import { fillTemplates, type TemplateValues } from './template.ts';

export interface ProfileLayer {
  name: string;
  priority: number;
  config: JsonObject;
}

function inPriorityOrder(layers: readonly ProfileLayer[]): ProfileLayer[] {
  return layers.toSorted((a, b) => a.priority - b.priority || (a.name < b.name ? -1 : 1));
}

function disagreements(a: unknown, b: unknown, path: Path): Path[] {
  if (a === undefined || b === undefined) return [];
  if (isRemoval(a) !== isRemoval(b)) return [path];
  if (!isObject(a) || !isObject(b)) return sameJson(a, b) ? [] : [path];
  return Object.keys(a).flatMap((key) => disagreements(a[key], ownValue(b, key), [...path, key]));
}

export function conflictsBetween(a: ProfileLayer, b: ProfileLayer): Finding[] {
  if (a.priority !== b.priority) return [];
  const message = `Profiles ${a.name} and ${b.name} both have priority ${a.priority} and set this field differently. Give one a higher priority`;
  return disagreements(withObjectMap(a.config, stepOf), withObjectMap(b.config, stepOf), []).map((path) =>
    fleetFinding('profile-conflict', formatPath(path), message),
  );
}

/** What a cluster's profiles give it, before its own document goes on top. */
export function mergeProfiles(
  layers: readonly ProfileLayer[],
  values: TemplateValues,
): { inherited: JsonObject; errors: Finding[] } {
  const errors: Finding[] = [];
  const filled = inPriorityOrder(layers).map((layer) => {
    const result = fillTemplates(layer.name, layer.config, values);
    errors.push(...result.errors);
    return { ...layer, config: result.config };
  });
  const conflicts = filled.flatMap((a, i) => filled.slice(i + 1).flatMap((b) => conflictsBetween(a, b)));
  const inherited = filled.reduce((merged, { config }) => mergeLayer(merged, config), {});
  return { inherited, errors: [...errors, ...conflicts] };
}

/** Tidying drops nulls and `$patch: delete` entries. This puts back those that remove something inherited. */
export function keepRemovals(tidied: JsonObject, written: JsonObject, inherited: JsonObject): JsonObject {
  const kept = keepNulls(tidied, written, inherited);
  const entries = inherited.objects ? indexObjects(withPlainObjects(written).objects) : undefined;
  const stated = entries && indexObjects(kept.objects ?? []);
  if (!entries || !stated) return kept;
  const own = new Map(stated);
  for (const [identity, entry] of entries) {
    const below = objectsIn(inherited).find((each) => mayBecome(identityOf(each), identity));
    if (below)
      own.set(identity, isRemoval(entry) ? entry : (keepNulls(own.get(identity) ?? {}, entry, below) as KubeObject));
  }
  return withObjects(kept, [...own.values()]);
}

/** Whether filling in the template's references, which may stand for any text, could give `text`. */
export function mayBecome(template: string, text: string): boolean {
  const [first = '', ...rest] = template.split(/\$\{[^{}]*\}/);
  return rest.length === 0 ? template === text : text.startsWith(first) && text.endsWith(rest.at(-1) ?? '');
}

function keepNulls(tidied: JsonObject, written: JsonObject, inherited: JsonObject): JsonObject {
  const kept = new Map(Object.entries(tidied));
  for (const [key, value] of Object.entries(written)) {
    const [own, below] = [kept.get(key), ownValue(inherited, key)];
    if (value === null && below !== undefined) kept.set(key, null);
    else if (isObject(value) && isObject(own) && isObject(below)) kept.set(key, keepNulls(own, value, below));
  }
  return Object.fromEntries(kept);
}

/** For each field of the effective document, the topmost layer that sets it. */
export function sourcesOf(
  effective: ClusterDocument,
  own: ClusterDocument,
  layers: readonly ProfileLayer[],
): Record<string, string> {
  const sources: [string, string][] = [];
  const visit = (value: unknown, path: Path, setters: [string, unknown][]): void => {
    if (!isObject(value) || Object.keys(value).length === 0) {
      if (path.length > 0) sources.push([formatPath(path), setters.at(-1)?.[0] ?? 'cluster']);
      return;
    }
    for (const [key, item] of Object.entries(value)) {
      const below = setters.flatMap(([source, set]): [string, unknown][] => {
        const isEntry = path.length === 1 && path[0] === 'objects';
        const found = isEntry ? Object.keys(set ?? {}).find((each) => mayBecome(each, key)) : key;
        const given = isObject(set) && found !== undefined ? ownValue(set, found) : undefined;
        return (given ?? null) !== null ? [[source, given]] : [];
      });
      visit(item, [...path, key], below);
    }
  };
  const setter = (source: string, config: unknown): [string, unknown] => [source, withObjectMap(config, stepOf)];
  const profiles = inPriorityOrder(layers).map(({ name, config }) => setter(`profile/${name}`, config));
  visit(withObjectMap(effective, stepOf), [], [...profiles, setter('cluster', own)]);
  return Object.fromEntries(sources);
}
