// From files to a plan of the hub's.
import { type FleetconfClient, PLAN_OVERRIDES, type Plan, type PlanDocument } from '../../client/index.ts';
import { MAX_BODY_BYTES } from '../../domain/json/limits.ts';
import { nameFault } from '../check/names.ts';
import { CliError } from '../exit.ts';
import { connect, isProblem } from '../hub.ts';
import { MANIFEST_KINDS, type Manifest, readManifests, WRITTEN_KINDS } from '../input/manifests.ts';
import { counted } from '../output/table.ts';
import { note } from '../terminal.ts';
import { sourceOf } from './checkout.ts';
import type { PlanFlags } from './flags.ts';
import { showingProgress } from './progress.ts';
import { placeErrors, Refused } from './refusal.ts';

/** A third of the body limit, which leaves the hub room for other requests. */
const PART_BYTES = MAX_BODY_BYTES / 3;
const MANY_DOCUMENTS = 500;

export interface PlannedFiles {
  client: FleetconfClient;
  plan: Plan;
  /** By id. Empty for a stored plan. */
  manifests: Map<string, Manifest>;
}

function inParts(manifests: readonly Manifest[]): PlanDocument[][] {
  const parts: PlanDocument[][] = [];
  let room = 0;
  for (const { kind, name, body } of manifests) {
    const document = { kind: WRITTEN_KINDS[kind], name, ...body };
    const bytes = Buffer.byteLength(JSON.stringify(document));
    if (bytes > room) {
      parts.push([]);
      room = PART_BYTES;
    }
    parts.at(-1)?.push(document);
    room -= bytes;
  }
  return parts;
}

async function send(client: FleetconfClient, manifests: Manifest[], flags: PlanFlags, dryRun?: boolean): Promise<Plan> {
  const { owner, prune, reason, force, restart, wavesOf } = flags;
  const allow = PLAN_OVERRIDES.filter((each) => flags.allow?.includes(each));
  const source = await sourceOf(client, (manifests[0] as Manifest).file, owner);
  const doing = `Planning ${counted(manifests.length, 'document')}`;
  if (manifests.length >= MANY_DOCUMENTS) note(doing);

  const all = inParts(manifests);
  const parts: string[] = [];
  for (const part of all.length > 1 ? all : []) {
    parts.push((await client.createPlanPart(part)).id);
    note(`Sent part ${parts.length} of ${all.length}`);
  }
  const request = { ...(all.length > 1 ? { parts } : { documents: all[0] }), owner, prune, reason, force, restart };
  return showingProgress(doing, client.createPlan({ ...request, wavesOf, allow, source }, { dryRun }));
}

async function storedPlan(id: string, paths: string[], flags: PlanFlags): Promise<PlannedFiles> {
  const { filename, force, restart, wavesOf } = flags;
  if (paths.length > 0 || filename || force || restart || wavesOf) {
    throw new CliError(
      'A stored plan is taken as it is, so --plan goes with no files, --force, --restart or --waves-of',
    );
  }
  const client = connect(flags);
  const plan = await client.getPlan(id);
  const other = (['owner', 'prune', 'reason'] as const).find((key) => (flags[key] ?? plan[key]) !== plan[key]);
  if (other) throw new CliError(`Plan ${id} was not made with that --${other}. Leave it out, or make a new plan`);
  return { client, plan, manifests: new Map() };
}

/** The hub stores the plan, unless it is a dry run. Throws Refused if a document is at fault. */
export async function planFiles(paths: string[], flags: PlanFlags, dryRun?: boolean): Promise<PlannedFiles> {
  if (flags.plan !== undefined) return storedPlan(flags.plan, paths, flags);
  if (flags.prune && !flags.owner) throw new CliError('--prune needs --owner, whose resources alone it deletes');
  const rank = ({ kind }: Manifest): number => MANIFEST_KINDS.indexOf(kind);
  const manifests = (await readManifests(paths, flags)).sort((a, b) => rank(a) - rank(b));
  const client = connect(flags);
  const misnamed = manifests.flatMap((manifest) => {
    const fault = nameFault(manifest);
    return fault ? { ...fault, id: manifest.id } : [];
  });
  if (misnamed.length > 0) throw new Refused(misnamed);

  const byId = new Map(manifests.map((manifest) => [manifest.id, manifest]));
  try {
    return { client, plan: await send(client, manifests, flags, dryRun), manifests: byId };
  } catch (error) {
    if (!isProblem(error, 'refused')) throw error;
    const { errors = [], warnings = [] } = error.problem;
    const ofFiles = warnings.filter(({ cluster }) => byId.has(`cluster/${cluster}`));
    throw new Refused(placeErrors(errors, byId), placeErrors(ofFiles, byId));
  }
}
