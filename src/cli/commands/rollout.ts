// Follows and controls a rollout. Each command that can change a cluster first prints the hub's dry run of itself.

import type { Command } from 'commander';
import { type FleetconfClient, OPEN_ROLLOUT_STATES, type Plan, type Rollout } from '../../client/index.ts';
import { profilesInOrder } from '../../domain/delivery/progress.ts';
import { confirm, riskOf } from '../consent.ts';
import { CliError, EXIT } from '../errors.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import {
  allowOption,
  duration,
  type OutputOptions,
  outputOption,
  reasonOption,
  type WriteFlags,
  withDryRun,
  withWriteFlags,
} from '../options.ts';
import { printPreview, profilesText } from '../output/changes.ts';
import { isInProgress, printRollout, resolveRollout, rolloutTitle, watchRollout } from '../output/rollout.ts';
import { counted, printData } from '../output/table.ts';
import { applyPlanned } from '../plan/apply.ts';
import { doesSomething } from '../plan/text.ts';
import { keepOutputForData, say, showingProgress } from '../terminal.ts';

interface Options extends HubOptions, OutputOptions, WriteFlags {
  skipFailed?: boolean;
  replan?: boolean;
  rollback?: boolean;
  allAtOnce?: boolean;
  watch?: boolean;
  timeout?: number;
}

/** Carries out one control command, and returns the hub's last reply, which `-o` prints. */
type Control = (client: FleetconfClient, rollout: Rollout, flags: Options) => Promise<Rollout | Plan>;

type ControlRequest = (dryRun?: true) => Promise<Rollout>;

export function register(program: Command): void {
  const parent = program.command('rollout').description("Follow and control a profile's rollout");
  const command = (name: string, description: string): Command =>
    hubCommand(parent, name, description)
      .argument('<rollout...>', "A rollout's id, or a profile's name for that profile's newest rollout")
      .addOption(outputOption());
  const controlCommand = (name: string, description: string, control: Control): Command =>
    command(name, description)
      .addOption(reasonOption())
      .action((args: string[], options: Options) => runControl(control, args, options));

  command('status', 'Show a rollout, wave by wave')
    .option('-w, --watch', 'Follow the rollout until it ends or pauses, and exit with 1 unless it completes')
    .option('--timeout <duration>', 'Watch, but for no longer than this, such as 30m', duration)
    .action(status);
  controlCommand('pause', 'Give the change to no further cluster', pause);
  withDryRun(controlCommand('approve', 'Approve the wave that waits for approval', approve));
  withWriteFlags(controlCommand('resume', 'Go on with a paused rollout', resume))
    .option('--skip-failed', 'Accept the failed clusters as they are, and go on without them')
    .option('--replan', 'First make a plan of the changes that are held as unreviewed, and apply it')
    .addOption(allowOption());
  withWriteFlags(controlCommand('abort', 'End a rollout. Without --rollback, every cluster keeps what it has', abort))
    .option('--rollback', 'Take the change back from the clusters that have it, wave by wave and failed clusters first')
    .option('--all-at-once', 'With --rollback, wait for no wave. Holds, windows and policies still apply');
}

async function status(args: string[], options: Options): Promise<void> {
  const { output, timeout = Number.POSITIVE_INFINITY } = options;
  const watch = options.watch || options.timeout !== undefined;
  const client = connect(options);
  const found = await resolveRollout(client, args);
  const deadline = Date.now() + timeout * 1000;
  const rollout = watch ? await watchRollout(client, found, { deadline, quiet: output !== undefined }) : found;
  if (output) printData(output, rollout);
  else await printRollout(client, rollout, { brief: true });
  if (!watch || rollout.state === 'completed') return;
  if (isInProgress(rollout)) throw new CliError('The time is up; the rollout goes on', EXIT.no);
  process.exitCode = EXIT.no;
}

async function runControl(control: Control, args: string[], options: Options): Promise<void> {
  const client = connect(options);
  if (options.output) keepOutputForData();
  const reply = await control(client, await resolveRollout(client, args), options);
  if (options.output) printData(options.output, reply);
}

function printState(rollout: Rollout): Rollout {
  say(`${rolloutTitle(rollout)} is ${rollout.state}`);
  return rollout;
}

async function printDryRun(outcome: string, request: ControlRequest): Promise<Rollout> {
  const reply = await showingProgress('Previewing', request(true));
  printPreview(`${rolloutTitle(reply)} would ${outcome}`, reply.preview);
  return reply;
}

async function previewThenAct(outcome: string, request: ControlRequest, { dryRun }: Options): Promise<Rollout> {
  const reply = await printDryRun(outcome, request);
  return dryRun ? reply : printState(await request());
}

const pause: Control = async (client, { id }, { reason }) => printState(await client.pauseRollout(id, { reason }));

const approve: Control = (client, { id, awaitsApproval }, flags) => {
  const query = { wave: awaitsApproval ?? undefined, reason: flags.reason };
  const outcome = `have wave ${(awaitsApproval ?? 0) + 1} approved`;
  return previewThenAct(outcome, (dryRun) => client.approveRollout(id, { ...query, dryRun }), flags);
};

const resumeWithoutPlan: Control = (client, { id }, flags) => {
  const { skipFailed, reason } = flags;
  const outcome = skipFailed ? 'go on without its failed clusters' : 'go on';
  return previewThenAct(outcome, (dryRun) => client.resumeRollout(id, { skipFailed, reason, dryRun }), flags);
};

const replan: Control = async (client, rollout, flags) => {
  const { id } = rollout;
  const makePlan = (dryRun?: boolean): Promise<Plan> =>
    showingProgress('Planning', client.createPlan({ documents: [], replan: id, reason: flags.reason }, { dryRun }));
  // The first plan is a dry run, since an empty stored plan would be listed as pending until it expired.
  const trial = await makePlan(true);
  if (!doesSomething(trial)) {
    say(`${rolloutTitle(rollout)} has no unreviewed move`);
    return resumeWithoutPlan(client, rollout, flags);
  }
  const plan = flags.dryRun ? trial : await makePlan();
  const needsResume = ({ state }: Rollout): boolean =>
    flags.skipFailed ? OPEN_ROLLOUT_STATES.includes(state) : state === 'paused';
  const command = `fleetconf rollout resume ${id}${flags.skipFailed ? ' --skip-failed' : ''}`;
  await applyPlanned({ client, plan, manifests: new Map() }, flags, needsResume(rollout) ? command : undefined);
  if (flags.dryRun) return plan;
  const now = await client.getRollout(id);
  return needsResume(now) ? resumeWithoutPlan(client, now, flags) : printState(now);
};

const resume: Control = (client, rollout, flags) => {
  if (flags.allow && !flags.replan) throw new CliError('--allow is for the plan that --replan makes');
  return (flags.replan ? replan : resumeWithoutPlan)(client, rollout, flags);
};

/** Says why a rollback would leave the rollout as it is. Undefined if it would act. */
async function whyNoRollback(client: FleetconfClient, rollout: Rollout, flags: Options): Promise<string | undefined> {
  const { id, profile, state, undo } = rollout;
  if (undo) return 'is an undo itself';
  if (state === 'rolled-back') return 'is rolled back already';
  if (state === 'rolling-back' && !flags.allAtOnce && !flags.breakGlass) return 'is rolling back already';
  if (state !== 'completed') return undefined;
  // If the newest rollout undoes a different one, the hub refuses the dry run that follows.
  const [newest] = await client.listRollouts({ profile, limit: 1 }).all(1);
  return newest?.undo && newest.id !== id && newest.state !== 'aborted'
    ? `is undone already, by rollout/${newest.id}`
    : undefined;
}

const rollBack: Control = async (client, rollout, flags) => {
  const { allAtOnce, reason } = flags;
  const request: ControlRequest = (dryRun) =>
    client.abortRollout(rollout.id, { rollback: true, allAtOnce, reason, dryRun });
  if (rollout.undo && rollout.state === 'aborted' && !rollout.supersededBy) {
    const cause = `${rolloutTitle(rollout)} is an undo that was aborted, so some clusters may still have the change`;
    throw new CliError(`${cause}. To go on with it: fleetconf rollback profile/${rollout.profile}`, EXIT.no);
  }
  const whyNot = await whyNoRollback(client, rollout, flags);
  if (whyNot) {
    const reply = await request(true);
    say(`${rolloutTitle(rollout)} ${whyNot}, so this changes nothing`);
    return reply;
  }
  // In an incident, --yes must not wait for a preview that is slow or fails.
  if (flags.yes && !flags.dryRun) return printState(await request());
  const reply = await printDryRun('be rolled back', request);
  if (flags.dryRun) return reply;
  const { preview } = reply;
  const risk = preview && riskOf([preview.impact]);
  const subject = `Taking ${profilesText(profilesInOrder(rollout))} back${allAtOnce ? ' on every cluster at once' : ''}`;
  const changes = `changes ${counted(preview?.clusters.length ?? 0, 'cluster')}`;
  await confirm(`${subject} ${changes}, and ${risk ?? 'reboots no node'}`, flags);
  return printState(await request());
};

const abort: Control = async (client, rollout, flags) => {
  if (flags.rollback) return rollBack(client, rollout, flags);
  const { allAtOnce, reason } = flags;
  const request: ControlRequest = (dryRun) => client.abortRollout(rollout.id, { allAtOnce, reason, dryRun });
  return flags.dryRun ? printDryRun('be aborted', request) : printState(await request());
};
