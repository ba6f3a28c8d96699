import type { ClusterDocument, Labels } from '../../domain/document.ts';
import type { Finding } from '../../domain/finding.ts';
import { checkFields } from '../../domain/fleet/fields.ts';
import { keepRemovals, mergeProfiles, type ProfileLayer, sourcesOf } from '../../domain/fleet/layers.ts';
import { checkProfileConfig, profileSpecSchema } from '../../domain/fleet/profile.ts';
import { matches, parseSelector, type Selector } from '../../domain/fleet/selector.ts';
import { isObject, type JsonObject, mergePatch } from '../../domain/json.ts';
import { tidyDocument } from '../../domain/schema/tidy.ts';
import type { Manifest } from '../input/manifests.ts';
import type { PlacedFinding } from '../output/findings.ts';

export interface Layer extends ProfileLayer {
  manifest: Manifest;
  selector: Selector;
  /** It refers to an allocation, which only the hub knows. */
  needsHub: boolean;
}

interface Layered {
  document: unknown;
  errors: Finding[];
  needsHub: string[];
  /** Puts a finding in the file that sets its field. */
  place(finding: Finding): PlacedFinding;
}

/** The profiles that are sound in themselves. */
export function layersIn(manifests: Manifest[]): Layer[] {
  return manifests.flatMap((manifest) => {
    const spec = manifest.kind === 'profile' ? checkFields(profileSpecSchema, manifest.body) : undefined;
    if (!spec || 'errors' in spec || checkProfileConfig(spec.value.config).length > 0) return [];
    const { selector, priority, config } = spec.value;
    const needsHub = /(?<!\$)\$\{\s*allocations\./.test(JSON.stringify(config));
    return { name: manifest.name, manifest, selector: parseSelector(selector), priority, config, needsHub };
  });
}

function textsIn(map: unknown): Labels {
  const entries = isObject(map) ? Object.entries(map) : [];
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string'));
}

export function layered({ name, body, file, locate }: Manifest, all: Layer[]): Layered {
  const labels = textsIn(body.labels);
  const selecting = all.filter(({ selector }) => matches(selector, labels));
  const layers = selecting.filter((layer) => !layer.needsHub);
  const needsHub = selecting.filter((layer) => layer.needsHub).map((layer) => layer.name);
  const inOwnFile = (finding: Finding): PlacedFinding => ({ ...finding, file, ...locate(finding.path) });
  if (layers.length === 0) return { document: body, errors: [], needsHub, place: inOwnFile };

  const { inherited, errors } = mergeProfiles(layers, { name, labels, vars: textsIn(body.vars), allocations: [] });
  const own = keepRemovals(tidyDocument(body) as JsonObject, body, inherited);
  const document = mergePatch(inherited, own) as ClusterDocument;
  const place = (finding: Finding): PlacedFinding => {
    const sources = Object.entries(sourcesOf(document, own, layers));
    const source = sources.find(([path]) => finding.path === path || finding.path.startsWith(`${path}[`))?.[1];
    const profile = layers.find(({ manifest }) => manifest.id === source)?.manifest;
    if (!profile) return inOwnFile(finding);
    return { ...finding, cluster: name, file: profile.file, ...profile.locate(`config.${finding.path}`) };
  };
  return { document, errors, needsHub, place };
}
