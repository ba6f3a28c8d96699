import type { FleetconfClient, PoolSpec, ProfileRequest } from '../../client/index.ts';
import { layersIn } from '../check/layers.ts';
import { nameFault } from '../check/names.ts';
import { checkCluster } from '../check/offline.ts';
import { CliError, EXIT } from '../exit.ts';
import { isRefusal } from '../hub.ts';
import type { Manifest } from '../input/manifests.ts';
import { type PlacedFinding, placeFindings, printFindings } from '../output/findings.ts';
import { someOf } from '../output/table.ts';
import { about } from '../report.ts';
import { note } from '../terminal.ts';
import { isChange, type Step } from './step.ts';
import { planClusterWrite, planPool, planProfile } from './writes.ts';

const PLANS_AT_ONCE = 8;

export interface PlanOptions {
  force?: boolean;
  restart?: boolean;
}

/** Without a step, the hub refuses it as things stand. */
export interface Planned {
  manifest: Manifest;
  step?: Step;
  errors: PlacedFinding[];
  warnings: PlacedFinding[];
}

function stepFor(
  client: FleetconfClient,
  { kind, name, body }: Manifest,
  options: PlanOptions,
  base?: number,
): Promise<Step> {
  // The hub checks what a file holds.
  const unchecked: unknown = body;
  if (kind === 'pool') return planPool(client, name, unchecked as PoolSpec);
  if (kind === 'profile') return planProfile(client, name, unchecked as ProfileRequest, { ...options, base });
  return planClusterWrite(client, name, (write) => client.putCluster(name, body, { ...write, force: options.force }));
}

/** `base` holds a profile to the revision that an earlier plan saw. */
export async function planManifest(
  client: FleetconfClient,
  manifest: Manifest,
  options: PlanOptions,
  base?: number,
): Promise<Planned> {
  const fault = nameFault(manifest);
  if (fault) return { manifest, errors: [fault], warnings: [] };
  try {
    const step = await about(manifest.id, stepFor(client, manifest, options, base));
    return { manifest, step, ...placeFindings(manifest, step) };
  } catch (error) {
    if (isRefusal(error, 'refused')) return { manifest, ...placeFindings(manifest, error.problem) };
    throw error;
  }
}

async function planEach(client: FleetconfClient, manifests: Manifest[], options: PlanOptions): Promise<Planned[]> {
  const plans: Planned[] = [];
  for (let start = 0; start < manifests.length; start += PLANS_AT_ONCE) {
    const batch = manifests.slice(start, start + PLANS_AT_ONCE);
    plans.push(...(await Promise.all(batch.map((manifest) => planManifest(client, manifest, options)))));
  }
  return plans;
}

/**
 * The plans in the order of writing: pools, clusters, profiles, and last the clusters that are whole only with those
 * profiles. A plan without a step waits for the ones before it. Throws if any other is refused.
 */
export async function planFiles(
  client: FleetconfClient,
  manifests: Manifest[],
  options: PlanOptions,
): Promise<Planned[]> {
  const plans = await planEach(client, manifests, options);
  const changing = new Set(plans.flatMap(({ step }) => (step && isChange(step) ? step.id : [])));
  const layers = layersIn(manifests);
  const profileChanges = layers.some(({ manifest }) => changing.has(manifest.id));

  const canWait = ({ manifest, errors }: Planned): boolean => {
    if (manifest.kind !== 'cluster')
      return errors.every(({ cluster }) => cluster && changing.has(`cluster/${cluster}`));
    const passes = (given: typeof layers): boolean => checkCluster(manifest, given).errors.length === 0;
    return profileChanges && !nameFault(manifest) && passes(layers) && !passes([]);
  };
  const refused = plans.filter((plan) => !plan.step && !canWait(plan));
  if (refused.length > 0) refuse(refused, 'Nothing was written');

  const rank = ({ manifest, step }: Planned): number => ({ pool: 0, cluster: step ? 1 : 3, profile: 2 })[manifest.kind];
  return plans.toSorted((a, b) => rank(a) - rank(b));
}

export function refuse(plans: Planned[], outcome: string): never {
  for (const plan of plans) printFindings(plan, note);
  throw new CliError(`Refused: ${someOf(plans.map(({ manifest }) => manifest.id))}. ${outcome}`, EXIT.no);
}
