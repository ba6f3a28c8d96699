// Finds the file and the line of each fault for which the hub refused a plan.

import type { ClusterFinding } from '../../client/index.ts';
import { matches, parseSelector } from '../../domain/cluster/selector.ts';
import { someOf } from '../../domain/findings/wording.ts';
import { textsAt } from '../../domain/profiles/compose.ts';
import { closestLayer } from '../check/closest.ts';
import { CliError, EXIT } from '../exit.ts';
import type { Manifest } from '../input/manifests.ts';
import { type PlacedFinding, placeFindings, printFindings } from '../output/findings.ts';
import { note } from '../terminal.ts';

/** `id` is that of the document, where it is known. */
type Fault = PlacedFinding & { id?: string };

export class Refused extends CliError {
  readonly errors: Fault[];
  /** Of the refused clusters. One may explain an error, as that no release is set. */
  readonly warnings: Fault[];

  constructor(errors: Fault[], warnings: Fault[] = []) {
    const ids = [...new Set(errors.flatMap(({ id }) => id ?? []))];
    super(`Refused: ${someOf(ids) || 'the plan'}. Nothing was written`, EXIT.no);
    this.errors = errors;
    this.warnings = warnings;
  }
}

export function printRefusal(error: unknown): never {
  if (error instanceof Refused) printFindings(error, note);
  throw error;
}

/** A cluster's fault is put down to the file that comes closest to setting the field: its own, or a profile's. */
function culpritOf(
  { cluster, path }: ClusterFinding,
  manifests: Map<string, Manifest>,
  profiles: Manifest[],
): Manifest | undefined {
  const own = manifests.get(`cluster/${cluster}`);
  const labels = own && textsAt(own.body, 'labels');
  const selects = ({ body: { selector } }: Manifest): boolean =>
    !labels || typeof selector !== 'string' || matches(parseSelector(selector), labels);
  return closestLayer(path, own, profiles.filter(selects));
}

/** From the hub's `Cluster prod-1` to `cluster/prod-1`. */
export const idOfResource = (resource = ''): string => resource.toLowerCase().replace(' ', '/');

export function placeErrors(errors: ClusterFinding[], manifests: Map<string, Manifest>): Fault[] {
  const profiles = [...manifests.values()].filter(({ kind }) => kind === 'profile');
  return errors.flatMap(({ resource, ...error }) => {
    const named = manifests.get(idOfResource(resource));
    const manifest = named ?? (error.cluster ? culpritOf(error, manifests, profiles) : undefined);
    if (!manifest) return error;
    const finding = manifest.kind === 'cluster' ? { ...error, cluster: undefined } : error;
    return placeFindings(manifest, { errors: [finding] }).errors.map((placed) => ({ ...placed, id: manifest.id }));
  });
}
