// Takes what was changed by hand in a cluster into its own document, as a patch of only those fields. The patch goes on
// top of the profiles, so it overrides a value that a profile gives and leaves the rest of that profile in force.
//
// Only the agent can tell a change by hand from a server's default or another controller's list entry. So its report
// says which fields count, and the live object only gives their values.

import type { ClusterDocument, KubeObject, Observed } from '../cluster/document.ts';
import { groupKindOf, identityOf, isRemoval, objectsIn, withObjects } from '../cluster/object-list.ts';
import { effectiveOf, type StoredCluster, type StoredRevision } from '../delivery/snapshot.ts';
import { identityOfReported, nameOfReported, partObserving, type ReportedObject } from '../evaluation/drift.ts';
import { variablesOf } from '../evaluation/secret-values.ts';
import {
  fieldsOf,
  formatPath,
  isObject,
  type JsonObject,
  omit,
  ownValue,
  present,
  sameJson,
  someText,
  valueAt,
} from '../json/value.ts';
import { isListed } from '../kinds/handling.ts';
import { COPIED } from '../kinds/network/agent.ts';
import { layOver } from '../kinds/network/merge.ts';
import { indexed } from '../kinds/objects/cluster-objects.ts';
import { withoutPath } from '../kinds/objects/declaration.ts';
import { MAX_REPORTED_PATHS } from '../model/constants.ts';

/** The value of one field in three places. */
interface FieldVersions {
  /** In the revision that the cluster ran. */
  ran: unknown;
  /** In the revision that the agent compares with. If that is a later one, it differs without any change by hand. */
  served: unknown;
  live: unknown;
}

const isZero = (value: unknown): boolean =>
  typeof value === 'object' ? Object.keys(value ?? {}).length === 0 : !value;

/** Whether `live` is `wanted`, apart from the fields that a server fills in or omits and the order of lists. */
function matchesLive(live: unknown, wanted: unknown): boolean {
  if (live === undefined) return isZero(wanted);
  if (isObject(wanted))
    return isObject(live) && Object.entries(wanted).every(([key, value]) => matchesLive(ownValue(live, key), value));
  if (!Array.isArray(wanted) || !Array.isArray(live)) return live === wanted;
  return live.length === wanted.length && wanted.every((entry) => live.some((each) => matchesLive(each, entry)));
}

/** The agent names an entry of a merged list by the values of its keys, as in `ports[53,UDP]`. */
function entriesNamed(list: unknown, name: string): unknown[] {
  const valuesOf = (entry: unknown): string[] => (isObject(entry) ? Object.values(entry) : [entry]).map(String);
  const isNamed = (values: string[]): boolean =>
    values.includes(name) || name.split(',').every((key) => values.includes(key));
  return Array.isArray(list) ? list.filter((entry) => isNamed(valuesOf(entry))) : [];
}

/** Takes only a list's reported entries, and not other controllers'. Undefined if an entry's name is ambiguous. */
function withChangedEntries({ ran, served, live }: FieldVersions, paths: readonly string[]): unknown[] | undefined {
  const names = new Set(paths.map((path) => /^\[(.*?)\](?:$|\.)/.exec(path)?.[1]));
  const changed = new Map<unknown, unknown>();
  for (const name of names) {
    if (name === undefined) return undefined;
    const found = [ran, served, live].map((list) => entriesNamed(list, name));
    const [before, next, now] = found.map(([entry]) => entry);
    if (found.some(({ length }) => length > 1) || (before ?? next) === undefined) return undefined;
    changed.set(before, withChanges({ ran: before, served: next, live: now }, below(paths, `[${name}]`)));
  }
  return (ran as unknown[])
    .map((entry) => (changed.has(entry) ? changed.get(entry) : entry))
    .filter((entry) => entry !== undefined);
}

/** Ends a path that the agent has cut short, and stands for any field from there on. */
const ANY = '…';

/** Keeps the paths that start with `step`, and gives what follows it in each. */
function below(paths: readonly string[], step: string): string[] {
  return paths.flatMap((path) => {
    if (path.endsWith(ANY) && step.startsWith(path.slice(0, -1))) return ANY;
    return path.startsWith(step) && /^(?:$|[.[])/.test(path.slice(step.length)) ? path.slice(step.length) : [];
  });
}

/** Gives `ran` with the live value at each of the reported `paths`. */
function withChanges(sides: FieldVersions, paths: readonly string[]): unknown {
  const { ran, served, live } = sides;
  if (paths.length === 0 || ran === undefined) return ran;
  const isNamed = paths.includes('');
  const isCertain = !paths.includes(ANY) && sameJson(ran, served);
  if (!isCertain && (matchesLive(live, ran) || (served !== undefined && matchesLive(live, served)))) return ran;
  // A map that is reported as a whole, such as a label selector, is taken as a whole.
  if (isObject(ran) && !(isNamed && (served !== undefined || live === undefined))) {
    const fields = Object.keys(ran).map((key) => {
      const at = (side: unknown): unknown => (isObject(side) ? ownValue(side, key) : undefined);
      const inner = { ran: ran[key], served: at(served), live: at(live) };
      return [key, withChanges(inner, isNamed ? [ANY] : below(paths, `.${key}`))];
    });
    return present(Object.fromEntries(fields)) ?? {};
  }
  return (Array.isArray(ran) && withChangedEntries(sides, paths)) || live;
}

/** The object that the cluster ran, with the live values of the fields that were changed, and without those removed. */
function withHandChanges(sides: FieldVersions & { ran: JsonObject }, paths: readonly string[]): JsonObject {
  const named = paths.map((path) => `.${path}`);
  // The agent reports only so many paths, so a full list may lack some.
  return withChanges(sides, paths.length < MAX_REPORTED_PATHS ? named : [...named, ANY]) as JsonObject;
}

export interface AdoptedDrift {
  /** A null removes a field, and `$patch: delete` an object, whether the document or a profile states it. */
  patch: JsonObject;
  /** What differs and is not taken, so that the agent will still undo it. */
  leftOut: { object: string; reason: string }[];
}

const CONFIDENTIAL = 'It can hold secrets, so the agent does not report its values';
const HOLDS_VARIABLE =
  "The change holds a variable's value, which would no longer be hidden or follow the variable. Make it in the profile";
const UNREPORTED = 'The agent does not report its values';

/** The parts that are a ConfigMap, each with the field that names it. */
const NAMED_BY = {
  cloudConfig: ['infrastructure', 'spec', 'cloudConfig'],
  trustBundle: ['proxy', 'spec', 'trustedCA'],
} as const;

/** The merge patch that makes in `stated` the changes from `before` to `after`. It skips fields that `stated` lacks. */
function patchOf(
  before: unknown,
  after: unknown,
  stated: unknown,
  onDropped?: (path: string[]) => void,
  path: string[] = [],
): unknown {
  if (sameJson(before, after) || sameJson(stated, after)) return undefined;
  if (before !== undefined && stated === undefined) return void onDropped?.(path);
  if (!isObject(before) || !isObject(after)) return after ?? null;
  const fields = Object.keys({ ...before, ...after }).flatMap((key) => {
    const inner = [...path, key];
    const patch = patchOf(ownValue(before, key), ownValue(after, key), valueAt(stated, [key]), onDropped, inner);
    return patch === undefined ? [] : [[key, patch]];
  });
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}

/** Where a part now names another ConfigMap, this adopts that one's content, which the agent would else overwrite. */
function renamedConfigMaps(patch: JsonObject, stated: ClusterDocument, observed: Observed): JsonObject {
  const parts = Object.entries(NAMED_BY).flatMap(([part, field]) => {
    const content = omit(fieldsOf(valueAt(stated, [part])), ['renderTo']);
    if (valueAt(patch, field) === undefined || Object.keys(content).length === 0) return [];
    const live = valueAt(observed, field) ? valueAt(observed, [part]) : undefined;
    const change = patchOf(content, live, content);
    return change === undefined ? [] : [[part, change]];
  });
  return Object.fromEntries(parts);
}

/** Whether a change holds a variable's value, in plain text or in base64 as a node's file may have it. */
function holdsVariable(change: unknown, variables: readonly string[]): boolean {
  const decoded = (text: string): string => Buffer.from(text.slice(text.lastIndexOf(',') + 1), 'base64').toString();
  return someText(change, (text) => variables.some((value) => text.includes(value) || decoded(text).includes(value)));
}

/** The revision that changes by hand are measured against. An observed cluster has never had one applied. */
function revisionInForce({ served, applied }: StoredCluster): StoredRevision {
  return served.delivery.mode === 'observe' ? served : (applied ?? served);
}

function headerOf({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): KubeObject {
  return { apiVersion, kind, metadata: namespace ? { name, namespace } : { name } };
}

/** `differing` are the objects of the agent's last report that are not as its bundle has them. */
export function adoptedDrift(stored: StoredCluster, observed: Observed, differing: ReportedObject[]): AdoptedDrift {
  const [run, stated] = [revisionInForce(stored), effectiveOf(stored.newest)];
  const { objects, handling } = run.rendered;
  const variables = variablesOf(stated, effectiveOf(run));
  const parts: JsonObject = {};
  const entries: KubeObject[] = [];
  const leftOut: AdoptedDrift['leftOut'] = [];

  for (const reported of differing) {
    const identity = identityOfReported(reported);
    const find = (list: KubeObject[]): KubeObject | undefined => list.find((each) => identityOf(each) === identity);
    const [ran, served] = [find(objects), find(stored.served.rendered.objects)];
    if (!ran) continue;
    const leaveOut = (reason: string): void => void leftOut.push({ object: nameOfReported(reported), reason });
    const changesTo = (before: JsonObject, live: unknown, target: unknown): unknown => {
      const change = patchOf(
        before,
        withHandChanges({ ran: before, served, live }, reported.paths ?? []),
        target,
        (path) => leaveOut(`The newest revision no longer states ${formatPath(path) || 'it'}`),
      );
      return holdsVariable(change, variables) ? leaveOut(HOLDS_VARIABLE) : change;
    };

    if (isListed(handling, ran)) {
      const [entry, { exists, live } = {}] = [find(objectsIn(stated)), ownValue(observed.managedObjects, identity)];
      if (!entry) continue;
      if (exists === false) {
        // An object that was never applied is missing without anyone having deleted it.
        if (find(stored.applied?.rendered.objects ?? [])) entries.push({ ...headerOf(entry), $patch: 'delete' });
      } else if (live) {
        const change = changesTo(ran, live, entry);
        if (isObject(change)) entries.push(layOver(headerOf(entry), change) as KubeObject);
      } else leaveOut(groupKindOf(ran) === 'Secret' ? CONFIDENTIAL : UNREPORTED);
      continue;
    }

    const part = partObserving(ran, observed);
    if (!part || !observed[part]) leaveOut(UNREPORTED);
    else {
      const content = omit(ran, ['apiVersion', 'kind', 'metadata']);
      // The network operator copies some fields from the cluster Network, so that is where a change of them counts.
      const isCopy = part === 'operatorNetwork' && effectiveOf(run).network?.spec;
      const change = changesTo(isCopy ? COPIED.reduce(withoutPath, content) : content, observed[part], stated[part]);
      if (change !== undefined) parts[part] = change;
    }
  }
  return { patch: withObjects({ ...parts, ...renamedConfigMaps(parts, stated, observed) }, entries), leftOut };
}

/** Applies the patch. Unlike a merge patch it keeps nulls, by which an own document removes what a profile gives. */
export function withDriftPatch(own: ClusterDocument, patch: JsonObject): JsonObject {
  const entries = new Map(indexed(objectsIn(own)));
  for (const entry of objectsIn(patch)) {
    const below = isRemoval(entry) ? undefined : entries.get(identityOf(entry));
    entries.set(identityOf(entry), layOver(below ?? {}, entry) as KubeObject);
  }
  return withObjects(layOver({ ...own }, patch), [...entries.values()]);
}
