// Takes what was changed by hand into a cluster's own document, as a patch of only those fields. The patch goes on top
// of the profiles, so it overrides a value that one of them gives and leaves the rest of that profile in force.

import type { ClusterDocument, KubeObject, Observed } from '../cluster/document.ts';
import { groupKindOf, identityOf, isRemoval, objectsIn, withObjects } from '../cluster/object-list.ts';
import { effectiveOf, type StoredCluster, type StoredRevision } from '../delivery/snapshot.ts';
import { identityOfReported, nameOf, partObserving, type ReportedObject } from '../evaluation/drift.ts';
import { variablesOf } from '../evaluation/secret-values.ts';
import {
  fieldsOf,
  formatPath,
  isObject,
  type JsonObject,
  omit,
  ownValue,
  sameJson,
  someText,
  valueAt,
} from '../json/value.ts';
import { isListed } from '../kinds/handling.ts';
import { COPIED } from '../kinds/network/agent.ts';
import { layOver } from '../kinds/network/merge.ts';
import { indexed } from '../kinds/objects/cluster-objects.ts';
import { withoutPath } from '../kinds/objects/paths.ts';
import { withHandChanges } from './hand-changes.ts';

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

/** The patch that gives `stated` the changes from `before` to `after`. It passes over a field that `stated` has dropped. */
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
    const patch = patchOf(ownValue(before, key), ownValue(after, key), valueAt(stated, [key]), onDropped, [
      ...path,
      key,
    ]);
    return patch === undefined ? [] : [[key, patch]];
  });
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}

/** A part that now names another ConfigMap takes that one's content. Otherwise the agent would overwrite it with the old. */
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

/** Also in base64, as a node's file has it. */
function holdsVariable(change: unknown, variables: readonly string[]): boolean {
  const decoded = (text: string): string => Buffer.from(text.slice(text.lastIndexOf(',') + 1), 'base64').toString();
  return someText(change, (text) => variables.some((value) => text.includes(value) || decoded(text).includes(value)));
}

/** What a change by hand is a change from. A cluster that is only observed has never been given its revision. */
function revisionRun({ served, applied }: StoredCluster): StoredRevision {
  return served.delivery.mode === 'observe' ? served : (applied ?? served);
}

function headerOf({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): KubeObject {
  return { apiVersion, kind, metadata: namespace ? { name, namespace } : { name } };
}

/** `differing` are the objects of the agent's last report that are not as its bundle has them. */
export function adoptedDrift(stored: StoredCluster, observed: Observed, differing: ReportedObject[]): AdoptedDrift {
  const [run, stated] = [revisionRun(stored), effectiveOf(stored.newest)];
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
    const leaveOut = (reason: string): void => void leftOut.push({ object: nameOf(reported), reason });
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

/** Unlike a merge patch, this keeps the nulls, since the own document needs them to remove what a profile gives. */
export function withDriftPatch(own: ClusterDocument, patch: JsonObject): JsonObject {
  const entries = new Map(indexed(objectsIn(own)));
  for (const entry of objectsIn(patch)) {
    const below = isRemoval(entry) ? undefined : entries.get(identityOf(entry));
    entries.set(identityOf(entry), layOver(below ?? {}, entry) as KubeObject);
  }
  return withObjects(layOver({ ...own }, patch), [...entries.values()]);
}
