// What can be said of files without a hub. The profiles and policies among them stand in for the hub's.

import type { z } from 'zod';
import { PolicyRequest, PoolSpec, ProfileRequest } from '../../contract/index.ts';
import { planDocument } from '../../domain/changes/document.ts';
import { impactOfNextStep, nextStepFrom, planNextStep } from '../../domain/changes/procedure.ts';
import type { ClusterDocument, RenderedDocument } from '../../domain/cluster/document.ts';
import type { Findings } from '../../domain/findings/finding.ts';
import type { Impact } from '../../domain/model/verdict.ts';
import { checkRequirements, type Rulebook } from '../../domain/policies/require.ts';
import { textsAt } from '../../domain/profiles/compose.ts';
import { checkProfileConfig } from '../../domain/profiles/profile.ts';
import { checkFields } from '../../domain/requests/fields.ts';
import type { Shape } from '../../domain/schema/engine/shape.ts';
import type { Manifest } from '../input/manifests.ts';
import { type PlacedFinding, placeFindings } from '../output/findings.ts';
import { composeFile, layersIn, type ProfileFile } from './layers.ts';
import { nameFault } from './names.ts';

export interface Checked {
  manifest: Manifest;
  errors: PlacedFinding[];
  warnings: PlacedFinding[];
  /** Of a cluster that renders. */
  rendition?: RenderedDocument;
  /** Of a cluster that has a previous document. */
  impact?: Impact;
  /** Of a cluster: its effective document before the change. */
  previous?: unknown;
}

/** The files as they were before a change. */
interface Earlier {
  layers: ProfileFile[];
  of(cluster: Manifest): Manifest | undefined;
}

export function checkAll(manifests: Manifest[], previous: Manifest[] = [], schemas?: Shape): Checked[] {
  const layers = layersIn(manifests);
  const earlier = pairUp(manifests, previous);
  const policies = policiesIn(manifests);
  return manifests.map((manifest) => {
    const checked =
      manifest.kind === 'cluster'
        ? underPolicies(checkCluster(manifest, layers, earlier, schemas), policies)
        : checkOther(manifest);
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

function policiesIn(manifests: Manifest[]): Rulebook[] {
  return manifests.flatMap(({ kind, name, body }) => {
    const spec = kind === 'policy' ? checkFields(PolicyRequest, body) : undefined;
    return spec && 'value' in spec ? { name, ...spec.value } : [];
  });
}

function underPolicies(checked: Checked, policies: Rulebook[]): Checked {
  const { manifest, rendition, previous } = checked;
  if (!rendition || checked.errors.length > 0) return checked;
  const before = previous as ClusterDocument | undefined;
  const formerLabels = before ? [textsAt(before, 'labels')] : [];
  const step = { name: manifest.name, before, after: rendition.document, formerLabels };
  const { errors, warnings } = placeFindings(manifest, checkRequirements(policies, step));
  return { ...checked, errors, warnings: [...checked.warnings, ...warnings] };
}

function checkOther(manifest: Manifest): Checked {
  const errorsOf = <Spec>(schema: z.ZodType<Spec>, more: (spec: Spec) => Findings['errors']): Findings['errors'] => {
    const result = checkFields(schema, manifest.body);
    return 'errors' in result ? result.errors : more(result.value);
  };
  const errors =
    manifest.kind === 'profile'
      ? errorsOf(ProfileRequest, ({ config }) => checkProfileConfig(config))
      : errorsOf<unknown>(manifest.kind === 'pool' ? PoolSpec : PolicyRequest, () => []);
  return { manifest, ...placeFindings(manifest, { errors }) };
}

export function checkCluster(manifest: Manifest, layers: ProfileFile[], earlier?: Earlier, schemas?: Shape): Checked {
  const { place, ...composition } = composeFile(manifest, layers);
  const old = earlier?.of(manifest);
  const composed = old && composeFile({ ...old, name: manifest.name }, earlier?.layers ?? []);
  // A step from blocks that are not known cannot be judged.
  const unknown = composed?.errors.filter(({ rule }) => rule === 'allocation-unavailable') ?? [];
  if (composition.errors.length === 0) composition.errors = unknown;
  const previous = composed && (composed.layered ?? composed.own);
  // The earlier files are taken as they are, even with errors.
  const from = composed && planDocument({ ...composed, errors: [] }, { schemas }).after;
  const nextStep = nextStepFrom(previous, composition);
  const plan = planNextStep(nextStep, { previous, previousCloudConf: from?.rendered.cloudConf, from, schemas });
  const findings = { errors: plan.errors.map(place), warnings: plan.warnings.map(place) };
  if (composition.errors.length > 0) return { manifest, ...findings };
  return {
    manifest,
    ...findings,
    rendition: plan.after,
    impact: from && plan.accepted && impactOfNextStep(nextStep, plan.accepted.impact),
    previous,
  };
}
