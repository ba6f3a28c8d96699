import type { Labels } from '../../domain/document.ts';
import type { Finding } from '../../domain/finding.ts';
import { keepRemovals, mergeProfiles } from '../../domain/fleet/layers.ts';
import { isObject, mergePatch, valueAt } from '../../domain/json.ts';
import { tidyDocument } from '../../domain/schema/tidy.ts';
import type { Pins } from '../../store/tables.ts';
import { type Catalog, layersFor } from '../profiles/catalog.ts';
import type { Subject } from './subject.ts';

/** Not checked yet. */
export interface Composition {
  own: unknown;
  /** Undefined where no profile applies. */
  layered: unknown;
  pins: Pins;
  errors: Finding[];
}

/** Labels and variables are needed before the document is checked; the check then refuses what is not text. */
export function textsAt(document: unknown, key: 'labels' | 'vars'): Labels {
  const map = valueAt(document, [key]);
  if (!isObject(map)) return {};
  return Object.fromEntries(
    Object.entries(map).filter((entry): entry is [string, string] => typeof entry[1] === 'string'),
  );
}

/** Lays a document over the profiles that select it. Without `written`, that is the cluster's present one. */
export function compose(subject: Subject, catalog: Catalog, pins: Pins, written?: unknown): Composition {
  const tidied = written === undefined ? subject.stored?.newest.document : tidyDocument(written);
  const labels = textsAt(tidied, 'labels');
  const layers = layersFor(catalog, pins, labels);
  // A stored document may still hold the nulls that removed an inherited field.
  const wasLayered = written === undefined && subject.stored?.newest.layered;
  if ((layers.length === 0 && !wasLayered) || !isObject(tidied)) {
    return { own: tidied, layered: undefined, pins, errors: [] };
  }

  const { name, allocations } = subject;
  const { inherited, errors } = mergeProfiles(layers, { name, labels, vars: textsAt(tidied, 'vars'), allocations });
  const own = isObject(written) ? keepRemovals(tidied, written, inherited) : tidied;
  return { own, layered: mergePatch(inherited, own), pins, errors };
}
