// What can be said of files without a hub. The profiles among them stand in for the hub's.
import type { z } from 'zod';
import { evaluate } from '../../domain/evaluate.ts';
import type { Findings } from '../../domain/finding.ts';
import { checkFields } from '../../domain/fleet/fields.ts';
import { poolSpecSchema } from '../../domain/fleet/pool.ts';
import { checkProfileConfig, profileSpecSchema } from '../../domain/fleet/profile.ts';
import { impactOf, type Rendition } from '../../domain/impact.ts';
import type { Impact } from '../../domain/verdict.ts';
import type { Manifest } from '../input/manifests.ts';
import { type PlacedFinding, placeFindings } from '../output/findings.ts';
import { type Layer, layered, layersIn } from './layers.ts';
import { nameFault } from './names.ts';

export interface Checked {
  manifest: Manifest;
  errors: PlacedFinding[];
  warnings: PlacedFinding[];
  /** Of a cluster that renders. */
  rendition?: Rendition;
  /** Of a cluster that has a previous document. */
  impact?: Impact;
  /** Profiles that select the cluster and could not be laid under it. */
  needsHub?: string[];
}

/** The files as they were before a change. */
interface Earlier {
  layers: Layer[];
  of(cluster: Manifest): Manifest | undefined;
}

export function checkAll(manifests: Manifest[], previous: Manifest[] = []): Checked[] {
  const layers = layersIn(manifests);
  const earlier = pairUp(manifests, previous);
  return manifests.map((manifest) => {
    const checked = manifest.kind === 'cluster' ? checkCluster(manifest, layers, earlier) : checkOther(manifest);
    // A file's own name matters only once it is applied.
    const fault = manifest.namedByFile ? undefined : nameFault(manifest);
    return fault ? { ...checked, errors: [fault, ...checked.errors] } : checked;
  });
}

/** By name; but one cluster and one previous document belong together, whatever their files are called. */
function pairUp(manifests: Manifest[], previous: Manifest[]): Earlier {
  const [now = [], before = []] = [manifests, previous].map((list) => list.filter(({ kind }) => kind === 'cluster'));
  const byName = new Map(before.map((cluster) => [cluster.name, cluster]));
  const only = now.length === 1 && before.length === 1 ? before[0] : undefined;
  return { layers: layersIn(previous), of: ({ name }) => only ?? byName.get(name) };
}

function checkOther(manifest: Manifest): Checked {
  const errorsOf = <Spec>(schema: z.ZodType<Spec>, more: (spec: Spec) => Findings['errors']): Findings['errors'] => {
    const result = checkFields(schema, manifest.body);
    return 'errors' in result ? result.errors : more(result.value);
  };
  const errors =
    manifest.kind === 'pool'
      ? errorsOf(poolSpecSchema, () => [])
      : errorsOf(profileSpecSchema, ({ config }) => checkProfileConfig(config));
  return { manifest, ...placeFindings(manifest, { errors }) };
}

export function checkCluster(manifest: Manifest, layers: Layer[], earlier?: Earlier): Checked {
  const { document, errors, needsHub, place } = layered(manifest, layers);
  if (errors.length > 0) return { manifest, errors: errors.map(place), warnings: [] };
  const old = earlier?.of(manifest);
  const previous = old && layered({ ...old, name: manifest.name }, earlier?.layers ?? []).document;
  const before = previous === undefined ? undefined : renditionOf(evaluate({ cluster: previous }));
  const evaluation = evaluate({ cluster: document, previous, previousCloudConf: before?.rendered.cloudConf });
  const { verdict } = evaluation;
  const rendition = renditionOf(evaluation);
  const impact = before && rendition && verdict.valid ? impactOf(before, rendition) : undefined;
  const findings = { errors: verdict.errors.map(place), warnings: verdict.warnings.map(place) };
  return { manifest, ...findings, rendition, impact, needsHub };
}

function renditionOf({ document, verdict: { rendered } }: ReturnType<typeof evaluate>): Rendition | undefined {
  return rendered && { document, rendered };
}
