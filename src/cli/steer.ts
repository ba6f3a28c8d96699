// The commands that steer a rollout. Each that can move a cluster first shows the hub's dry run of itself.

import { type FleetconfClient, OPEN_ROLLOUT_STATES, type Plan, type Rollout } from '../client/index.ts';
import { profilesInOrder } from '../domain/delivery/progress.ts';
import { confirm } from './confirm.ts';
import { CliError, EXIT } from './exit.ts';
import type { WriteFlags } from './options.ts';
import { riskOf } from './output/changes.ts';
import { printPreview, profilesText } from './output/preview.ts';
import { counted } from './output/table.ts';
import { applyPlanned } from './plan/apply.ts';
import { doesSomething } from './plan/preview.ts';
import { showingProgress } from './plan/progress.ts';
import { say } from './terminal.ts';
import { rolloutTitle } from './views/rollout.ts';

export interface SteerFlags extends WriteFlags {
  skipFailed?: boolean;
  replan?: boolean;
  rollback?: boolean;
  allAtOnce?: boolean;
  breakGlass?: string;
}

/** Gives the hub's last reply, for `-o`. */
export type Control = (client: FleetconfClient, rollout: Rollout, flags: SteerFlags) => Promise<Rollout | Plan>;

type Request = (dryRun?: true) => Promise<Rollout>;

function told(rollout: Rollout): Rollout {
  say(`${rolloutTitle(rollout)} is ${rollout.state}`);
  return rollout;
}

async function previewed(outcome: string, request: Request): Promise<Rollout> {
  const reply = await showingProgress('Previewing', request(true));
  printPreview(`${rolloutTitle(reply)} would ${outcome}`, reply.preview);
  return reply;
}

async function previewThenAct(outcome: string, request: Request, { dryRun }: SteerFlags): Promise<Rollout> {
  const reply = await previewed(outcome, request);
  return dryRun ? reply : told(await request());
}

export const pause: Control = async (client, { id }, { reason }) => told(await client.pauseRollout(id, { reason }));

export const approve: Control = (client, { id, awaitsApproval }, flags) => {
  const query = { wave: awaitsApproval ?? undefined, reason: flags.reason };
  const outcome = `have wave ${(awaitsApproval ?? 0) + 1} approved`;
  return previewThenAct(outcome, (dryRun) => client.approveRollout(id, { ...query, dryRun }), flags);
};

const goOn: Control = (client, { id }, flags) => {
  const { skipFailed, reason } = flags;
  const outcome = skipFailed ? 'go on without its failed clusters' : 'go on';
  return previewThenAct(outcome, (dryRun) => client.resumeRollout(id, { skipFailed, reason, dryRun }), flags);
};

const replan: Control = async (client, rollout, flags) => {
  const { id } = rollout;
  const makePlan = (dryRun?: boolean): Promise<Plan> =>
    showingProgress('Planning', client.createPlan({ documents: [], replan: id, reason: flags.reason }, { dryRun }));
  // An empty plan that was stored would be listed as pending until it expired.
  const trial = await makePlan(true);
  if (!doesSomething(trial)) {
    say(`${rolloutTitle(rollout)} has no unreviewed move`);
    return goOn(client, rollout, flags);
  }
  const plan = flags.dryRun ? trial : await makePlan();
  const needsResume = ({ state }: Rollout): boolean =>
    flags.skipFailed ? OPEN_ROLLOUT_STATES.includes(state) : state === 'paused';
  const command = `fleetconf rollout resume ${id}${flags.skipFailed ? ' --skip-failed' : ''}`;
  await applyPlanned({ client, plan, manifests: new Map() }, flags, needsResume(rollout) ? command : undefined);
  if (flags.dryRun) return plan;
  const now = await client.getRollout(id);
  return needsResume(now) ? goOn(client, now, flags) : told(now);
};

export const resume: Control = (client, rollout, flags) => {
  if (flags.allow && !flags.replan) throw new CliError('--allow is for the plan that --replan makes');
  return (flags.replan ? replan : goOn)(client, rollout, flags);
};

/** Why the hub would leave the rollout as it is. */
async function whyNoRollback(
  client: FleetconfClient,
  rollout: Rollout,
  flags: SteerFlags,
): Promise<string | undefined> {
  const { id, profile, state, undo } = rollout;
  if (undo) return 'is an undo itself';
  if (state === 'rolled-back') return 'is rolled back already';
  if (state === 'rolling-back' && !flags.allAtOnce && !flags.breakGlass) return 'is rolling back already';
  if (state !== 'completed') return undefined;
  // If that one undoes something else, the dry run is refused.
  const [newest] = await client.listRollouts({ profile, limit: 1 }).all(1);
  return newest?.undo && newest.id !== id && newest.state !== 'aborted'
    ? `is undone already, by rollout/${newest.id}`
    : undefined;
}

const rollBack: Control = async (client, rollout, flags) => {
  const { allAtOnce, reason } = flags;
  const request: Request = (dryRun) => client.abortRollout(rollout.id, { rollback: true, allAtOnce, reason, dryRun });
  if (rollout.undo && rollout.state === 'aborted' && !rollout.supersededBy) {
    const cause = `${rolloutTitle(rollout)} is an undo that was aborted, so some clusters may still have the change`;
    throw new CliError(`${cause}. To go on with it: fleetconf rollback profile/${rollout.profile}`, EXIT.no);
  }
  const needless = await whyNoRollback(client, rollout, flags);
  if (needless) {
    const reply = await request(true);
    say(`${rolloutTitle(rollout)} ${needless}, so this changes nothing`);
    return reply;
  }
  // In an incident, --yes must not wait for a preview that is slow or fails.
  if (flags.yes && !flags.dryRun) return told(await request());
  const reply = await previewed('be rolled back', request);
  if (flags.dryRun) return reply;
  const { preview } = reply;
  const risk = preview && riskOf([preview.impact]);
  const subject = `Taking ${profilesText(profilesInOrder(rollout))} back${allAtOnce ? ' on every cluster at once' : ''}`;
  const changes = `changes ${counted(preview?.clusters.length ?? 0, 'cluster')}`;
  await confirm(`${subject} ${changes}, and ${risk ?? 'reboots no node'}`, flags);
  return told(await request());
};

export const abort: Control = async (client, rollout, flags) => {
  if (flags.rollback) return rollBack(client, rollout, flags);
  const { allAtOnce, reason } = flags;
  const request: Request = (dryRun) => client.abortRollout(rollout.id, { allAtOnce, reason, dryRun });
  return flags.dryRun ? previewed('be aborted', request) : told(await request());
};
