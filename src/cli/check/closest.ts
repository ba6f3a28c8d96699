import { listAt, valueAt } from '../../domain/json/value.ts';
import type { Manifest } from '../input/manifests.ts';
import { findEntry } from '../input/object-entries.ts';

/** How many steps of the path the value has. */
function depthIn(value: unknown, path: string): number {
  const objects = listAt(value, 'objects') ?? [];
  const entry = findEntry(objects, path);
  if (entry) return 2 + depthIn(objects[entry.index], entry.field);
  const steps = path.split(/[.[]/);
  return steps.findLastIndex((_, i) => valueAt(value, steps.slice(0, i + 1)) !== undefined) + 1;
}

/** The layer that comes closest to setting a field of a cluster. Of two that come as close, it is the upper one. */
export function closestLayer(path: string, own: Manifest | undefined, profiles: Manifest[]): Manifest | undefined {
  const priority = ({ body }: Manifest): number => Number(body.priority) || 0;
  let [closest, deepest] = [own, own ? depthIn(own.body, path) : -1];
  for (const profile of profiles.toSorted((a, b) => priority(b) - priority(a))) {
    const depth = depthIn(profile.body.config, path);
    if (depth > deepest) [closest, deepest] = [profile, depth];
  }
  return closest;
}
