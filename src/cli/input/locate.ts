// Finds the file, line and column that a finding is about, whether it comes from the hub or from an offline check.

import type { ClusterFinding } from '../../client/index.ts';
import { dnsLabel } from '../../domain/cluster/formats.ts';
import { matches, parseSelector } from '../../domain/cluster/selector.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { listAt, valueAt } from '../../domain/json/value.ts';
import { textMapAt } from '../../domain/profiles/compose.ts';
import type { PlacedFinding, PlacedFindings } from '../errors.ts';
import type { Manifest } from './manifests.ts';
import { findEntry } from './object-paths.ts';

export function placeFindings(
  { kind, file, locate }: Manifest,
  { errors = [], warnings = [] }: PlacedFindings,
): Required<PlacedFindings> {
  const placed = (finding: PlacedFinding): PlacedFinding => {
    // The path of such a finding is within a cluster document, and a profile has those fields under `config`.
    const inConfig = kind === 'profile' && (finding.cluster || finding.rule === 'profile-conflict');
    return { ...finding, file, ...locate(inConfig ? `config.${finding.path}` : finding.path) };
  };
  return { errors: errors.map(placed), warnings: warnings.map(placed) };
}

const FORM = 'up to 63 lower-case letters, digits and "-", with a letter or digit at each end';

/** Returns an error if the document's name is not a DNS label. */
export function checkName({ name, namedByFile, file, locate }: Manifest): PlacedFinding | undefined {
  if (dnsLabel.safeParse(name).success) return undefined;
  const message = namedByFile
    ? `There is none, and the file's will not do. Add one, or pass --name: ${FORM}`
    : `Use ${FORM}`;
  return { ...fleetFinding('request-field', 'name', message), file, ...locate('name') };
}

/** Counts the leading steps of `path` that exist in `value`. */
function depthIn(value: unknown, path: string): number {
  const objects = listAt(value, 'objects') ?? [];
  const entry = findEntry(objects, path);
  if (entry) return 2 + depthIn(objects[entry.index], entry.field);
  const steps = path.split(/[.[]/);
  return steps.findLastIndex((_, i) => valueAt(value, steps.slice(0, i + 1)) !== undefined) + 1;
}

/** Returns the document that has the most of a field's path. In a tie, the layer that overrides the others wins. */
export function closestLayer(path: string, own: Manifest | undefined, profiles: Manifest[]): Manifest | undefined {
  const priority = ({ body }: Manifest): number => Number(body.priority) || 0;
  let [closest, deepest] = [own, own ? depthIn(own.body, path) : -1];
  for (const profile of profiles.toSorted((a, b) => priority(b) - priority(a))) {
    const depth = depthIn(profile.body.config, path);
    if (depth > deepest) [closest, deepest] = [profile, depth];
  }
  return closest;
}

/** A finding with the id of the document that it is about, where that is known. */
export type DocumentFinding = PlacedFinding & { id?: string };

/** Picks the file for a cluster's finding: its own or a profile's, whichever comes closest to setting the field. */
function fileAtFault(
  { cluster, path }: ClusterFinding,
  manifests: Map<string, Manifest>,
  profiles: Manifest[],
): Manifest | undefined {
  const own = manifests.get(`cluster/${cluster}`);
  const labels = own && textMapAt(own.body, 'labels');
  const selects = ({ body: { selector } }: Manifest): boolean =>
    !labels || typeof selector !== 'string' || matches(parseSelector(selector), labels);
  return closestLayer(path, own, profiles.filter(selects));
}

/** Turns the hub's `Cluster prod-1` into `cluster/prod-1`. */
export const idOfResource = (resource = ''): string => resource.toLowerCase().replace(' ', '/');

/** Locates the findings of a refused plan among the files that were sent. */
export function placeErrors(errors: ClusterFinding[], manifests: Map<string, Manifest>): DocumentFinding[] {
  const profiles = [...manifests.values()].filter(({ kind }) => kind === 'profile');
  return errors.flatMap(({ resource, ...error }) => {
    const named = manifests.get(idOfResource(resource));
    const manifest = named ?? (error.cluster ? fileAtFault(error, manifests, profiles) : undefined);
    if (!manifest) return error;
    const finding = manifest.kind === 'cluster' ? { ...error, cluster: undefined } : error;
    return placeFindings(manifest, { errors: [finding] }).errors.map((placed) => ({ ...placed, id: manifest.id }));
  });
}
