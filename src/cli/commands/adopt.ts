import type { Command } from 'commander';
import type { AdoptedCluster } from '../../client/index.ts';
import { CliError, EXIT } from '../exit.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { type OutputOptions, outputOption, type WriteFlags, withDirectWriteFlags } from '../options.ts';
import { printData } from '../output/data.ts';
import { carryOut } from '../plan/show.ts';
import { planClusterWrite } from '../plan/writes.ts';
import { parseName } from '../targets.ts';
import { keepOutputForData, note } from '../terminal.ts';

interface Options extends HubOptions, WriteFlags, OutputOptions {
  drift?: boolean;
}

export function register(program: Command): void {
  withDirectWriteFlags(hubCommand(program, 'adopt', "Make what a cluster's agent observes that cluster's document"))
    .argument('<cluster...>', "the cluster's name")
    .option('--drift', "take only what was changed by hand; -o prints that as a patch for the cluster's file")
    .addOption(outputOption())
    .action(run);
}

function noteLeftOut({ unknownFields, leftOut = [] }: AdoptedCluster): void {
  const lines = [
    ...unknownFields.map((path) => `${path}: fleetconf does not know it, so it stays with the cluster`),
    ...leftOut.map(({ object, reason }) => `${object}: ${reason}. To keep a change there, write it into the document`),
  ];
  for (const line of lines) note({ text: 'left out: ', style: 'yellow' }, line);
}

/** The rules are loaded on use, which keeps them out of an adoption that prints no patch. */
async function noteSecrets({ patch, vars }: AdoptedCluster): Promise<void> {
  const { holdsSecrets } = await import('../../domain/evaluation/redact.ts');
  const withVars = { objects: undefined, ...patch, vars };
  if (!holdsSecrets(withVars)) return;
  note(
    { text: 'warning: ', style: 'yellow' },
    "The patch holds a credential or a variable's value. Keep that out of git",
  );
}

async function run(args: string[], options: Options): Promise<void> {
  const { drift, output } = options;
  if (output && !drift) throw new CliError('-o prints the patch that --drift makes. Add --drift', EXIT.usage);
  if (output) keepOutputForData();
  const name = parseName(args, 'cluster');
  const client = connect(options);
  // The agent may report between the dry run and the write, so the patch is that of the last reply.
  let last: AdoptedCluster | undefined;
  const write = await planClusterWrite(client, name, async (conditions) => {
    last = await client.adoptCluster(name, { ...conditions, drift });
    return last;
  });
  noteLeftOut(write.reply);
  const remark = drift ? "its agent's last report has no change by hand left to take" : undefined;
  await carryOut([{ ...write, remark }], options);
  if (!output || !last) return;
  await noteSecrets(last);
  await printData(output, last.patch);
}
