// Checks files without a hub, by the hub's own rules. The profiles, policies and pools among the files stand in for
// those that the hub stores.

import type { z } from 'zod';
import type { Impact } from '../client/index.ts';
import { PolicyRequest, PoolSpec, ProfileRequest } from '../contract/index.ts';
import { type Cidr, contains, toRange } from '../domain/addresses/cidr.ts';
import { planDocument } from '../domain/changes/document.ts';
import { impactOfNextStep, nextStepFrom, planNextStep } from '../domain/changes/procedure.ts';
import {
  type ClaimedRange,
  checkReserved,
  claimedRanges,
  describeHolder,
  isInternal,
  mayOverlap,
  overlapFinding,
  statedRanges,
} from '../domain/changes/ranges.ts';
import type { ClusterDocument, RenderedDocument } from '../domain/cluster/document.ts';
import { matches, parseSelector, type Selector } from '../domain/cluster/selector.ts';
import type { Finding } from '../domain/findings/finding.ts';
import { checkRequirements, type PolicyRules } from '../domain/policies/require.ts';
import { type Composition, checkProfileConfig, compose, textMapAt } from '../domain/profiles/compose.ts';
import { type ProfileLayer, sourcesOf } from '../domain/profiles/layers.ts';
import { checkFields } from '../domain/requests/fields.ts';
import type { Shape } from '../domain/schema/shape.ts';
import type { PlacedFinding } from './errors.ts';
import { checkName, closestLayer, placeFindings } from './input/locate.ts';
import type { Manifest, ManifestKind } from './input/manifests.ts';

/** The result for one document. The optional fields are set only for a cluster. */
export interface Checked {
  manifest: Manifest;
  errors: PlacedFinding[];
  warnings: PlacedFinding[];
  /** The effective document and what it renders, unless an error prevents that. */
  rendition?: RenderedDocument;
  /** The impact of the change from `previous`. */
  impact?: Impact;
  /** The effective document before the change, if --previous has the cluster. */
  previous?: unknown;
}

/** The files as they were before a change. */
interface PreviousFiles {
  layers: ProfileFile[];
  of(cluster: Manifest): Manifest | undefined;
}

type Parsed<Spec> = Spec & { name: string; manifest: Manifest };

interface ProfileFile extends ProfileLayer {
  manifest: Manifest;
  selector: Selector;
}

interface ComposedFile extends Composition {
  /** Locates a finding in the file that sets its field, which may be a profile's. */
  place(finding: Finding): PlacedFinding;
}

interface Claim extends ClaimedRange {
  range: Cidr;
  of: Checked;
}

/** Checks every document. With `previous`, the change of each cluster from those files is checked too. */
export function checkAll(manifests: Manifest[], previous: Manifest[] = [], schemas?: Shape): Checked[] {
  const layers = layersIn(manifests);
  const earlier = previousFiles(manifests, previous);
  const policies = specsIn(manifests, 'policy', PolicyRequest);
  const results = manifests.map((manifest) => {
    const checked =
      manifest.kind === 'cluster'
        ? checkPolicies(checkCluster(manifest, layers, earlier, schemas), policies)
        : checkOther(manifest);
    // A name that comes from the file's name is checked only when the file is applied.
    const nameError = manifest.namedByFile ? undefined : checkName(manifest);
    return nameError ? { ...checked, errors: [nameError, ...checked.errors] } : checked;
  });
  checkAddresses(results, specsIn(manifests, 'pool', PoolSpec));
  return results;
}

/** Pairs clusters by name. If each side has only one cluster, the two are paired whatever their names. */
function previousFiles(manifests: Manifest[], previous: Manifest[]): PreviousFiles {
  const [now = [], before = []] = [manifests, previous].map((list) => list.filter(({ kind }) => kind === 'cluster'));
  const byName = new Map(before.map((cluster) => [cluster.name, cluster]));
  const only = now.length === 1 && before.length === 1 ? before[0] : undefined;
  return { layers: layersIn(previous), of: ({ name }) => only ?? byName.get(name) };
}

/** Parses the documents of one kind, and leaves out those that do not fit `schema`. */
function specsIn<Spec>(manifests: Manifest[], kind: ManifestKind, schema: z.ZodType<Spec>): Parsed<Spec>[] {
  return manifests.flatMap((manifest) => {
    const spec = manifest.kind === kind ? checkFields(schema, manifest.body) : undefined;
    return spec && 'value' in spec ? [{ name: manifest.name, manifest, ...spec.value }] : [];
  });
}

function checkPolicies(checked: Checked, policies: PolicyRules[]): Checked {
  const { manifest, rendition, previous } = checked;
  if (!rendition || checked.errors.length > 0) return checked;
  const before = previous as ClusterDocument | undefined;
  const formerLabels = before ? [textMapAt(before, 'labels')] : [];
  const step = { name: manifest.name, before, after: rendition.document, formerLabels };
  const { errors, warnings } = placeFindings(manifest, checkRequirements(policies, step));
  return { ...checked, errors, warnings: [...checked.warnings, ...warnings] };
}

/** Checks a profile, a pool or a policy, each of which is judged by itself. */
function checkOther(manifest: Manifest): Checked {
  const schema = manifest.kind === 'pool' ? PoolSpec : PolicyRequest;
  const profile = manifest.kind === 'profile' ? checkFields(ProfileRequest, manifest.body) : undefined;
  const result = profile ?? checkFields<unknown>(schema, manifest.body);
  const configErrors = profile && 'value' in profile ? checkProfileConfig(profile.value.config) : [];
  return { manifest, ...placeFindings(manifest, { errors: 'errors' in result ? result.errors : configErrors }) };
}

function checkCluster(manifest: Manifest, layers: ProfileFile[], earlier: PreviousFiles, schemas?: Shape): Checked {
  const { place, ...composition } = composeFile(manifest, layers);
  const old = earlier.of(manifest);
  const composed = old && composeFile({ ...old, name: manifest.name }, earlier.layers);
  // If the previous document refers to allocations, which only the hub knows, the change cannot be judged.
  const unknown = composed?.errors.filter(({ rule }) => rule === 'allocation-unavailable') ?? [];
  if (composition.errors.length === 0) composition.errors = unknown;
  const previous = composed && (composed.layered ?? composed.own);
  // The earlier files are taken as they are, even with errors.
  const from = composed && planDocument({ ...composed, errors: [] }, { schemas }).after;
  const nextStep = nextStepFrom(previous, composition);
  const plan = planNextStep(nextStep, { previous, previousCloudConf: from?.rendered.cloudConf, from, schemas });
  const findings = { errors: plan.errors.map(place), warnings: plan.warnings.map(place) };
  if (composition.errors.length > 0) return { manifest, ...findings };
  const impact = from && plan.accepted && impactOfNextStep(nextStep, plan.accepted.impact);
  return { manifest, ...findings, rendition: plan.after, impact, previous };
}

/** The profiles among the files that are valid by themselves. */
export function layersIn(manifests: Manifest[]): ProfileFile[] {
  return specsIn(manifests, 'profile', ProfileRequest)
    .filter(({ config }) => checkProfileConfig(config).length === 0)
    .map((profile) => ({ ...profile, selector: parseSelector(profile.selector) }));
}

/** Merges into a cluster's document the profiles that select it. */
export function composeFile(cluster: Manifest, profiles: ProfileFile[]): ComposedFile {
  const { name, body, file, locate } = cluster;
  const labels = textMapAt(body, 'labels');
  const layers = profiles.filter(({ selector }) => matches(selector, labels));
  const composition = compose({ name }, { written: body }, layers);
  const fileThatSets = (field: string): Manifest | undefined => {
    const manifests = layers.map(({ manifest }) => manifest);
    // A finding may be about a whole object or a missing field, and `sourcesOf` lists neither.
    if (field.startsWith('objects[')) return closestLayer(field, cluster, manifests);
    const { layered = {}, own } = composition;
    const sources = Object.entries(sourcesOf(layered as ClusterDocument, own as ClusterDocument, layers));
    const source = sources.find(([path]) => field === path || field.startsWith(`${path}[`))?.[1];
    return manifests.find(({ id }) => id === source);
  };
  const place = (finding: Finding): PlacedFinding => {
    const profile = fileThatSets(finding.path);
    if (profile?.kind !== 'profile') return { ...finding, file, ...locate(finding.path) };
    return { ...finding, cluster: name, file: profile.file, ...profile.locate(`config.${finding.path}`) };
  };
  return { ...composition, place };
}

const inAddressOrder = (a: Claim, b: Claim): number =>
  a.domain.localeCompare(b.domain) ||
  a.range.family - b.range.family ||
  Number(a.range.first - b.range.first) ||
  a.range.prefixLength - b.range.prefixLength;

/** Two CIDRs overlap only if one contains the other, so each is compared only with those that enclose it. */
function refuseOverlaps(claims: Claim[]): void {
  let enclosing: Claim[] = [];
  const refused = new Set<string>();
  for (const claim of claims.sort(inAddressOrder)) {
    const { domain, cidr, kind, range, of } = claim;
    enclosing = enclosing.filter((outer) => outer.domain === domain && contains(outer.range, range));
    // An entry of an object can be many CIDRs, and gets one finding.
    const entry = `${of.manifest.name} ${claim.path}`;
    const holder = enclosing.find((outer) => outer.of !== of && !mayOverlap(kind, outer.kind));
    if (holder && !refused.has(entry)) {
      refused.add(entry);
      const finding = overlapFinding(claim, describeHolder({ ...holder, cluster: holder.of.manifest.name }));
      // The hub tolerates a VIP that is already stored within a pod or service range. Files cannot show that.
      const mayStay = [kind, holder.kind].includes('vip') && [kind, holder.kind].some(isInternal);
      of[mayStay ? 'warnings' : 'errors'].push(...placeFindings(of.manifest, { errors: [finding] }).errors);
    }
    // Two holders of a range are enough: for any cluster, at least one of them is another cluster.
    if (enclosing.filter((outer) => outer.cidr === cidr && outer.kind === kind).length < 2) enclosing.push(claim);
  }
}

/** Adds to `results` the findings about reserved ranges, and about overlaps between the clusters. */
function checkAddresses(results: Checked[], pools: Parsed<PoolSpec>[]): void {
  const claims: Claim[] = [];
  for (const of of results) {
    const ranges = of.rendition ? claimedRanges(of.rendition) : [];
    const { errors, warnings } = placeFindings(of.manifest, checkReserved(ranges, statedRanges(of.previous), pools));
    of.errors.push(...errors);
    of.warnings.push(...warnings);
    claims.push(...ranges.map((each) => ({ ...each, range: toRange(each.cidr), of })));
  }
  refuseOverlaps(claims);
}
