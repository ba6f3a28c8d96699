import { ProfileRequest } from '../../contract/index.ts';
import type { ClusterDocument } from '../../domain/cluster/document.ts';
import { matches, parseSelector, type Selector } from '../../domain/cluster/selector.ts';
import type { Finding } from '../../domain/findings/finding.ts';
import { type Composition, compose, textsAt } from '../../domain/profiles/compose.ts';
import { type ProfileLayer, sourcesOf } from '../../domain/profiles/layers.ts';
import { checkProfileConfig } from '../../domain/profiles/profile.ts';
import { checkFields } from '../../domain/requests/fields.ts';
import type { Manifest } from '../input/manifests.ts';
import type { PlacedFinding } from '../output/findings.ts';
import { closestLayer } from './closest.ts';

export interface ProfileFile extends ProfileLayer {
  manifest: Manifest;
  selector: Selector;
}

interface ComposedFile extends Composition {
  /** Puts a finding in the file that sets its field. */
  place(finding: Finding): PlacedFinding;
}

/** The profiles that are sound in themselves. */
export function layersIn(manifests: Manifest[]): ProfileFile[] {
  return manifests.flatMap((manifest) => {
    const spec = manifest.kind === 'profile' ? checkFields(ProfileRequest, manifest.body) : undefined;
    if (!spec || 'errors' in spec || checkProfileConfig(spec.value.config).length > 0) return [];
    const { selector, priority, config } = spec.value;
    return { name: manifest.name, manifest, selector: parseSelector(selector), priority, config };
  });
}

export function composeFile(cluster: Manifest, profiles: ProfileFile[]): ComposedFile {
  const { name, body, file, locate } = cluster;
  const labels = textsAt(body, 'labels');
  const layers = profiles.filter(({ selector }) => matches(selector, labels));
  const composition = compose({ name }, { written: body }, layers);
  const setterOf = (field: string): Manifest | undefined => {
    const manifests = layers.map(({ manifest }) => manifest);
    // A finding may be about a whole object, or a field that it lacks, and the sources list neither.
    if (field.startsWith('objects[')) return closestLayer(field, cluster, manifests);
    const { layered = {}, own } = composition;
    const sources = Object.entries(sourcesOf(layered as ClusterDocument, own as ClusterDocument, layers));
    const source = sources.find(([path]) => field === path || field.startsWith(`${path}[`))?.[1];
    return manifests.find(({ id }) => id === source);
  };
  const place = (finding: Finding): PlacedFinding => {
    const profile = setterOf(finding.path);
    if (profile?.kind !== 'profile') return { ...finding, file, ...locate(finding.path) };
    return { ...finding, cluster: name, file: profile.file, ...profile.locate(`config.${finding.path}`) };
  };
  return { ...composition, place };
}
