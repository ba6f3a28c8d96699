// What a cluster's effective document is composed from: the rollouts that it has, and its own document.
//
// A plan may edit a cluster together with a profile that has waves. That edit becomes a *patch* of the rollout, and the
// cluster sees it only while it has the rollout. Until the rollout completes, the own document is also kept as a *base*
// with the patches on top.

import type { OwnedBlock } from '../addresses/blocks.ts';
import type { Labels } from '../cluster/document.ts';
import { withObjectList, withObjectMap } from '../cluster/object-list.ts';
import { tidyDocument } from '../evaluation/tidy.ts';
import { applyFields, diffFields, type FieldChange, keyOfPath, revertFields } from '../json/diff.ts';
import { isObject, type JsonObject } from '../json/value.ts';
import {
  anyRevisionSelects,
  type Catalog,
  includesRollout,
  layersFor,
  type StoredRollout,
  specsInUse,
} from './catalog.ts';
import { type Composition, compose, type OwnDocument, textMapAt } from './compose.ts';
import { keepRemovals } from './layers.ts';

export interface Patch {
  rollout: string;
  fields: FieldChange[];
  /** It was written with `force`. */
  force?: boolean;
}

export interface PatchedDocument {
  /** The own document without the patches. Its `objects` are a map by identity, which is how patches address them. */
  base: JsonObject;
  /** Oldest first. There is at least one. */
  patches: Patch[];
}

export interface Sources {
  /** The ids of the unsettled rollouts that the cluster has. */
  rollouts: readonly string[];
  /** Its own document as it was last written, which has every patch in it. */
  own: OwnDocument;
  patched: PatchedDocument | null;
}

const documentOf = (own: OwnDocument): unknown => ('written' in own ? own.written : own.stored);
const applyPatches = (base: JsonObject, patches: readonly Patch[]): JsonObject =>
  patches.reduce((document, { fields }) => applyFields(document, fields), base);

/** The fields in which two own documents differ. */
export function diffEdits(before: unknown, after: unknown): FieldChange[] {
  return diffFields(withObjectMap(before), withObjectMap(after));
}

export function revertEdits(document: JsonObject, edits: readonly FieldChange[]): JsonObject {
  return withObjectList(revertFields(withObjectMap(document), edits));
}

/** The cluster's own document, with only the patches that it sees. */
export function seenDocument({ rollouts, own, patched }: Sources): unknown {
  const seen = patched?.patches.filter(({ rollout }) => rollouts.includes(rollout));
  return patched && seen && seen.length < patched.patches.length
    ? withObjectList(applyPatches(patched.base, seen))
    : documentOf(own);
}

export const seenLabels = (sources: Sources): Labels => textMapAt(seenDocument(sources), 'labels');

export function composeSources(
  cluster: { name: string; allocations: readonly OwnedBlock[] },
  catalog: Catalog,
  sources: Sources,
): Composition {
  const seen = seenDocument(sources);
  const layers = layersFor(catalog, sources.rollouts, textMapAt(seen, 'labels'));
  if (!sources.patched) return compose(cluster, sources.own, layers);
  return { ...compose(cluster, { stored: seen, wasLayered: true }, layers), own: documentOf(sources.own) };
}

export function patchesOf({ patched }: Sources, rollout: StoredRollout): Patch[] {
  return patched?.patches.filter((patch) => includesRollout(rollout, patch.rollout)) ?? [];
}

export function withoutRollout(sources: Sources, rollout: StoredRollout): Sources {
  const rollouts = sources.rollouts.filter((id) => !includesRollout(rollout, id));
  return rollouts.length < sources.rollouts.length ? { ...sources, rollouts } : sources;
}

/** Gives the cluster the rollout, and with it the patches of the rollouts that it superseded. */
export function withRollout(sources: Sources, rollout: StoredRollout): Sources {
  if (sources.rollouts.includes(rollout.id)) return sources;
  const ids = new Set([rollout.id, ...patchesOf(sources, rollout).map((patch) => patch.rollout)]);
  return { ...sources, rollouts: [...withoutRollout(sources, rollout).rollouts, ...ids] };
}

/** Puts fields that were written after the patches into the base, and erases them from the patches. */
function foldIntoBase({ base, patches }: PatchedDocument, fields: readonly FieldChange[]): PatchedDocument {
  const keys = new Set(fields.map(({ path }) => keyOfPath(path)));
  const folded = {
    base: applyFields(base, fields),
    patches: patches.map((patch) => ({
      ...patch,
      fields: patch.fields.filter(({ path }) => !keys.has(keyOfPath(path))),
    })),
  };
  // A removed object may have to stay in the base, if it has a field that only a patch removes. The last patch then
  // removes the object.
  const whole = applyFields(applyPatches(base, patches), fields);
  folded.patches.at(-1)?.fields.push(...diffFields(applyPatches(folded.base, folded.patches), whole));
  return { base: folded.base, patches: folded.patches.filter((patch) => patch.fields.length > 0) };
}

/** Forgets every rollout that is not among the `unsettled`, and folds its patch into the base. */
export function withoutSettledRollouts(sources: Sources, unsettled: readonly StoredRollout[]): Sources {
  const isUnsettled = (id: string): boolean => unsettled.some((rollout) => includesRollout(rollout, id));
  const patched = sources.patched?.patches.reduce<PatchedDocument>(
    (earlier, patch) =>
      isUnsettled(patch.rollout)
        ? { base: earlier.base, patches: [...earlier.patches, patch] }
        : foldIntoBase(earlier, patch.fields),
    { base: sources.patched.base, patches: [] },
  );
  return {
    own: sources.own,
    rollouts: sources.rollouts.filter(isUnsettled),
    patched: patched?.patches.length ? patched : null,
  };
}

/** Tidies a document, but keeps each null that removes a field of any profile revision that it may come to see. */
function tidyForEveryRevision(written: JsonObject, catalog: Catalog): JsonObject {
  const labels = textMapAt(written, 'labels');
  return catalog
    .filter((profile) => anyRevisionSelects(profile, labels))
    .flatMap(specsInUse)
    .reduce((tidied, { config }) => keepRemovals(tidied, written, config), tidyDocument(written) as JsonObject);
}

/** Whether a field's change pauses or unpauses the cluster, or starts observe mode. These never wait for a wave. */
export function pausesOrObserves({ path: [field], after }: FieldChange): boolean {
  return field === 'paused' || (field === 'mode' && after === 'observe');
}

/**
 * Applies an edit, which is the difference between `written` and the own document as it was last written. With `patch`
 * the edit becomes a patch of that rollout. Without, it applies at once, and neither waits for an earlier patch nor
 * releases one.
 */
export function afterEdit(
  sources: Sources,
  written: unknown,
  catalog: Catalog,
  patch?: Omit<Patch, 'fields'>,
): Sources {
  if (!isObject(written)) return { ...sources, own: { written }, patched: null };
  const [before, stored] = [documentOf(sources.own), tidyForEveryRevision(written, catalog)];
  const own = { stored, wasLayered: true };
  if (!isObject(before)) return { ...sources, own };
  const fields = diffEdits(before, stored);
  const later = patch ? fields.filter((field) => !pausesOrObserves(field)) : [];
  const atOnce = patch ? fields.filter(pausesOrObserves) : fields;
  const { base, patches } = foldIntoBase(sources.patched ?? { base: withObjectMap(before), patches: [] }, atOnce);
  if (patch && later.length > 0) patches.push({ ...patch, fields: later });
  return { rollouts: sources.rollouts, own, patched: patches.length > 0 ? { base, patches } : null };
}
