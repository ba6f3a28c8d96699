// Moves the settings that several clusters have in common into profiles. No effective document changes by that.

import { createHash } from 'node:crypto';
import { REDACTED } from '../cloud-conf/secrets.ts';
import type { ClusterDocument, KubeObject } from '../cluster/document.ts';
import { indexObjects, withObjectList, withObjectMap } from '../cluster/object-list.ts';
import {
  isObject,
  type JsonObject,
  mergePatch,
  nested,
  ownValue,
  type Path,
  present,
  sameJson,
  someText,
  sortedKeys,
  valueAt,
} from '../json/value.ts';
import { MANAGED_PARTS } from '../kinds/handling.ts';
import { conflictingPaths } from './document.ts';
import { groupBy } from './entry.ts';
import { withLiteralText } from './templates.ts';

export type NamedCluster = ClusterDocument & { name: string };

export interface ImportedProfile {
  name: string;
  selector: string;
  config: JsonObject;
}

export interface ImportedCluster {
  cluster: NamedCluster;
  /** The parts that manifests gave. Install-time settings stay in the cluster's file, even if others have them too. */
  given: JsonObject;
  /** What the policies' profiles give the cluster. */
  inherited: JsonObject;
}

/** One field of a part, or one whole object: half an object in a profile would break a new cluster that it selects. */
interface Setting {
  path: Path;
  value: unknown;
}

const SHARED_PARTS = MANAGED_PARTS.filter((part) => part !== 'infrastructure');

/** Turns `wish` into a valid name that is not in `taken`, and adds it to `taken`. */
export function claimName(wish: string, taken: Set<string>): string {
  const stem =
    wish
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .slice(0, 58)
      .replace(/^-|-$/g, '') || 'policy';
  let name = stem;
  for (let count = 2; taken.has(name); count++) name = `${stem}-${count}`;
  taken.add(name);
  return name;
}

/** Returns the fields of `own` that `lower` does not have alike. Undefined if there is none. */
function difference(own: unknown, lower: unknown): unknown {
  if (!isObject(own) || !isObject(lower)) return sameJson(own, lower) ? undefined : own;
  return present(
    Object.fromEntries(Object.entries(own).map(([key, value]) => [key, difference(value, ownValue(lower, key))])),
  );
}

/** Removes what the cluster inherits, since a copy in its own file would override every later edit of the profile. */
export function withoutCopies(cluster: NamedCluster, inherited: JsonObject): NamedCluster {
  const rest = { ...(difference(withObjectMap(cluster), withObjectMap(inherited)) as JsonObject) };
  const own = indexObjects(cluster.objects);
  if (!own || !isObject(rest.objects)) return rest as unknown as NamedCluster;
  // What is left of an object still needs its kind and name.
  const entries = Object.entries(rest.objects).map(([identity, fields]) => {
    const { apiVersion, kind, metadata } = own.get(identity) as KubeObject;
    const header = { apiVersion, kind, metadata: present({ name: metadata.name, namespace: metadata.namespace }) };
    return [identity, mergePatch(header, fields)];
  });
  return withObjectList({ ...rest, objects: Object.fromEntries(entries) }) as unknown as NamedCluster;
}

function fieldsIn(value: unknown, path: Path): Setting[] {
  if (!isObject(value) || !present(value)) return value === undefined ? [] : [{ path, value }];
  return Object.entries(value).flatMap(([key, child]) => fieldsIn(child, [...path, key]));
}

function settingsOf({ cluster, given, inherited }: ImportedCluster): Setting[] {
  const fields = SHARED_PARTS.flatMap((part) => fieldsIn(cluster[part], [part])).filter(({ path, value }) =>
    sameJson(valueAt(given, path), value),
  );
  const objects = [...(indexObjects(cluster.objects) ?? [])].map(([identity, value]) => ({
    path: ['objects', identity],
    value,
  }));
  const below = withObjectMap(inherited);
  return [...fields, ...objects].filter(
    ({ path, value }) =>
      // A setting that overrides a policy's profile has to stay in the cluster's own file.
      valueAt(below, path) === undefined &&
      conflictingPaths(nested(path, value), below, []).length === 0 &&
      // Equal markers may stand for different passwords, and each cluster has its own allocations.
      !someText(value, (text) => text.includes(REDACTED) || /\$\{\s*allocations\./.test(text)),
  );
}

/** Names a profile only by the clusters that share it, so the name survives edits and differs for other clusters. */
function nameFor(clusters: string[]): string {
  const names = clusters.toSorted();
  const digest = createHash('sha256').update(names.join()).digest('hex').slice(0, 8);
  return `shared-${names.join('-').slice(0, 30)}-${digest}`;
}

/**
 * Each profile selects by a label of its own, since one such as `env=prod` would reach clusters that it was not made
 * from. `placed` are the policies' profiles, whose names the new ones keep clear of.
 */
export function withSharedProfiles(
  members: ImportedCluster[],
  placed: ImportedProfile[],
): { clusters: NamedCluster[]; shared: ImportedProfile[] } {
  const clusters = members.map(({ cluster }) => cluster);
  const held = members.flatMap((member, index) => settingsOf(member).map((setting) => ({ ...setting, index })));
  const alike = [...groupBy(held, ({ path, value }) => [JSON.stringify([path, sortedKeys(value)])]).values()];
  const bySet = groupBy(alike, (holders) => [
    holders.length > 1 ? holders.map(({ index }) => index).join() : undefined,
  ]);
  const taken = new Set(placed.map(({ name }) => name));
  const result = [...clusters];
  const shared = [...bySet.values()].map((settings) => {
    const indexes = new Set(settings[0]?.map(({ index }) => index));
    const firsts = settings.flatMap((holders) => holders.slice(0, 1));
    const config = withObjectList(
      firsts.reduce((merged, { path, value }) => mergePatch(merged, nested(path, value)) as JsonObject, {}),
    );
    const name = claimName(nameFor(clusters.filter((_, index) => indexes.has(index)).map((each) => each.name)), taken);
    for (const index of indexes) {
      const { name: own, labels, ...rest } = withoutCopies(result[index] as NamedCluster, config);
      result[index] = { name: own, labels: { ...labels, [name]: 'true' }, ...rest };
    }
    return { name, selector: `${name}=true`, config: withLiteralText(config) };
  });
  return { clusters: result, shared };
}
