// Sends files to the hub as one plan: a set of changes that is reviewed together, and applied all or nothing. text.ts
// and markdown.ts print a plan, and apply.ts applies it.

import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import {
  type FleetconfClient,
  PLAN_OVERRIDES,
  type Plan,
  type PlanDocument,
  type PlanRequest,
} from '../../client/index.ts';
import { someOf } from '../../domain/findings/wording.ts';
import { MAX_BODY_BYTES } from '../../domain/json/value.ts';
import { CliError, EXIT } from '../errors.ts';
import { connect, type HubOptions, isProblem } from '../hub.ts';
import { STDIN } from '../input/files.ts';
import { checkName, type DocumentFinding, placeErrors } from '../input/locate.ts';
import { MANIFEST_KINDS, type Manifest, readManifests, WRITTEN_KINDS } from '../input/manifests.ts';
import type { FileOptions } from '../options.ts';
import { counted } from '../output/table.ts';
import { note, showingProgress } from '../terminal.ts';

export interface PlanFlags extends HubOptions, FileOptions {
  owner?: string;
  reason?: string;
  allow?: string[];
  force?: boolean;
  restart?: boolean;
  wavesOf?: string;
  /** The id of a stored plan, which stands in for the files. */
  plan?: string;
}

/** A large plan is sent in parts of this size. A third of the body limit leaves the hub room for other requests. */
const PART_BYTES = MAX_BODY_BYTES / 3;

const MANY_DOCUMENTS = 500;

export interface PlannedFiles {
  client: FleetconfClient;
  plan: Plan;
  /** The documents that were sent, by id. It is empty for a stored plan. */
  manifests: Map<string, Manifest>;
}

/** The error for documents that the hub, or the check of names, refused. A warning may explain one of the errors. */
function refusal(errors: DocumentFinding[], warnings: DocumentFinding[] = []): CliError {
  const ids = [...new Set(errors.flatMap(({ id }) => id ?? []))];
  return new CliError(`Refused: ${someOf(ids) || 'the plan'}. Nothing was written`, EXIT.no, { errors, warnings });
}

/** Returns git's output, or undefined if git fails, is not installed or runs outside a checkout. */
function git(folder: string, ...args: string[]): Promise<string | undefined> {
  return new Promise((resolve) => {
    execFile('git', args, { cwd: folder }, (error, output) => resolve(error ? undefined : output.trim()));
  });
}

/** Returns the commit that `file` is from, and whether its history has the commit that the owner last applied. */
async function checkoutOf(client: FleetconfClient, file: string, owner?: string): Promise<PlanRequest['source']> {
  const folder = file === STDIN ? '.' : dirname(file);
  const commit = await git(folder, 'rev-parse', '--verify', 'HEAD');
  if (!commit) return undefined;
  const dirty = (await git(folder, '--no-optional-locks', 'status', '--porcelain', '--untracked-files=no')) !== '';
  const last = owner && (await client.listOwners({ name: owner }).all())[0]?.commit;
  const hasLast = last && (await git(folder, 'merge-base', '--is-ancestor', last, commit)) !== undefined;
  return { commit, dirty, ancestors: hasLast ? [last] : [] };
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
  const source = await checkoutOf(client, (manifests[0] as Manifest).file, owner);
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

/** Has the hub plan the files, and store the plan unless `dryRun` is set. A refusal is a CliError with findings. */
export async function planFiles(paths: string[], flags: PlanFlags, dryRun?: boolean): Promise<PlannedFiles> {
  if (flags.plan !== undefined) return storedPlan(flags.plan, paths, flags);
  if (flags.prune && !flags.owner) throw new CliError('--prune needs --owner, whose resources alone it deletes');
  const rank = ({ kind }: Manifest): number => MANIFEST_KINDS.indexOf(kind);
  const manifests = (await readManifests(paths, flags)).sort((a, b) => rank(a) - rank(b));
  const client = connect(flags);
  const misnamed = manifests.flatMap((manifest) => {
    const error = checkName(manifest);
    return error ? { ...error, id: manifest.id } : [];
  });
  if (misnamed.length > 0) throw refusal(misnamed);

  const byId = new Map(manifests.map((manifest) => [manifest.id, manifest]));
  try {
    return { client, plan: await send(client, manifests, flags, dryRun), manifests: byId };
  } catch (error) {
    if (!isProblem(error, 'refused')) throw error;
    const { errors = [], warnings = [] } = error.problem;
    const ofFiles = warnings.filter(({ cluster }) => byId.has(`cluster/${cluster}`));
    throw refusal(placeErrors(errors, byId), placeErrors(ofFiles, byId));
  }
}
