import type { Command } from 'commander';
import { CliError, EXIT } from '../exit.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { allowOption, duration, type OutputOptions, outputOption, withDryRun, withWriteFlags } from '../options.ts';
import { printData } from '../output/data.ts';
import { abort, approve, type Control, pause, resume, type SteerFlags } from '../steer.ts';
import { keepOutputForData } from '../terminal.ts';
import { findRollout, printRollout } from '../views/rollout.ts';
import { isMoving, watchRollout } from '../views/watch.ts';

interface Options extends HubOptions, OutputOptions, SteerFlags {
  watch?: boolean;
  timeout?: number;
}

export function register(program: Command): void {
  const parent = program.command('rollout').description("Follow and steer a profile's rollout");
  const command = (name: string, description: string): Command =>
    hubCommand(parent, name, description)
      .argument('<rollout...>', "its id, or a profile's name for its newest one")
      .addOption(outputOption());
  const control = (name: string, description: string): Command =>
    command(name, description).option('--reason <text>', 'for the audit feed');

  command('status', 'Show a rollout, wave by wave')
    .option('-w, --watch', 'follow it until it ends or pauses; exit with 1 unless it completes')
    .option('--timeout <duration>', 'stop watching after this long', duration)
    .action(status);
  control('pause', 'Give the change to no further cluster').action(steer(pause));
  withDryRun(control('approve', 'Approve the wave that waits for it')).action(steer(approve));
  withWriteFlags(control('resume', 'Go on with a paused rollout'))
    .option('--skip-failed', 'accept the failed clusters as they are')
    .option('--replan', 'first show its unreviewed moves as a plan, and apply that')
    .addOption(allowOption())
    .action(steer(resume));
  withWriteFlags(control('abort', 'End a rollout; every cluster keeps what it has'))
    .option('--rollback', 'move the clusters that have the change back, by its waves and failed ones first')
    .option('--all-at-once', 'with --rollback: wait for no wave; holds, windows and policies still apply')
    .action(steer(abort));
}

function steer(control: Control): (args: string[], options: Options) => Promise<void> {
  return async (args, options) => {
    const client = connect(options);
    if (options.output) keepOutputForData();
    const reply = await control(client, await findRollout(client, args), options);
    if (options.output) await printData(options.output, reply);
  };
}

async function status(args: string[], options: Options): Promise<void> {
  const { output, timeout = Number.POSITIVE_INFINITY } = options;
  const watch = options.watch || options.timeout !== undefined;
  const client = connect(options);
  const found = await findRollout(client, args);
  const deadline = Date.now() + timeout * 1000;
  const rollout = watch ? await watchRollout(client, found, { deadline, quiet: output !== undefined }) : found;
  await (output ? printData(output, rollout) : printRollout(client, rollout, { brief: true }));
  if (!watch || rollout.state === 'completed') return;
  if (isMoving(rollout)) throw new CliError('The time is up; the rollout goes on', EXIT.no);
  process.exitCode = EXIT.no;
}
