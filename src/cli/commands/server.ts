// The commands that run a hub or an agent, or open the hub's database. Each loads that code only when it runs, so that
// no other command pays for it.

import { type Command, Option } from 'commander';
import { fetchThroughProxy } from '../../proxy/fetch.ts';
import type { NodeHub } from '../../runtime/node.ts';
import { note, say } from '../terminal.ts';

export function register(program: Command): void {
  program
    .command('serve')
    .description('Run the hub. The environment configures it: PORT, HOST, DATABASE_URL and FLEETCONF_*')
    .hook('preAction', fetchThroughProxy)
    .action(serve);
  program
    .command('demo')
    .description('Run a throwaway hub with a simulated fleet and a rollout under way')
    .addOption(
      new Option('--port <port>', 'Listen on this port of 127.0.0.1, or on a free one for 0')
        .env('PORT')
        .default('8787'),
    )
    .hook('preAction', fetchThroughProxy)
    .action(demo);
  program
    .command('agent')
    .description("Run a cluster's agent")
    .argument('[options...]', "The agent's own options, which `agent --help` lists")
    .helpOption(false)
    .allowUnknownOption()
    .action(agent);
  program
    .command('migrate')
    .description("Bring the database's tables up to date, as `serve` does when it starts")
    .action(migrate);
  program
    .command('backup')
    .description("Write one snapshot of the hub's database (DATABASE_URL or FLEETCONF_DATA_DIR) to a new file")
    .argument('<file>', 'The file to create, or - for standard output')
    .action(backup);
  program
    .command('restore')
    .description('Fill an empty database (DATABASE_URL or FLEETCONF_DATA_DIR) from a backup, whole or not at all')
    .argument('<file>', 'The backup to read, or - for standard input')
    .action(restore);
}

/** Resolves at the first SIGINT or SIGTERM. Later ones are ignored: under npm, one Ctrl-C arrives twice. */
function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => resolve());
  });
}

function greet({ url, folder, firstAdminToken }: NodeHub): void {
  say('fleetconf is serving at ', { text: url, style: 'bold' }, ` (web page: ${url}/ui, API reference: ${url}/docs)`);
  if (folder) say(`Its data is in ${folder}. For production, set DATABASE_URL.`);
  say();
  if (firstAdminToken) {
    say('The admin token is shown this once:');
    say('  export FLEETCONF_TOKEN=', { text: firstAdminToken, style: 'bold' });
  } else {
    const source = process.env.FLEETCONF_ADMIN_TOKEN
      ? 'the value of FLEETCONF_ADMIN_TOKEN'
      : 'the admin token from the first start. If that is lost, start with FLEETCONF_ADMIN_TOKEN set';
    say(`Set FLEETCONF_TOKEN to ${source}.`);
  }
  say('Then try:');
  say(`  curl -H "Authorization: Bearer $FLEETCONF_TOKEN" ${url}/v1/clusters`);
}

async function serve(): Promise<void> {
  const [{ startNodeHub, tuneHeap }, { processMetrics }, { collectDefaultMetrics }] = await Promise.all([
    import('../../runtime/node.ts'),
    import('../../api/metrics.ts'),
    import('prom-client'),
  ]);
  tuneHeap();
  const stopped = stopSignal();
  const hub = await startNodeHub(process.env);
  collectDefaultMetrics({ register: processMetrics });
  greet(hub);
  await stopped;
  await hub.stop();
}

async function demo({ port }: { port: string }): Promise<void> {
  const stopped = stopSignal();
  note('Starting a throwaway hub...');
  const { startDemo } = await import('../../demo/start.ts');
  const { url, token, clusters, stop } = await startDemo(port);
  say(
    `The demo runs with ${clusters} simulated clusters. Their agents are simulated too: no real cluster is involved.`,
  );
  say();
  say('  Web page  ', { text: `${url}/ui`, style: 'bold' });
  say('  Token     ', { text: token, style: 'bold' });
  say();
  say('The profile policy-audit is rolling out, which takes about five minutes. For the CLI, in another terminal:');
  say(`  export FLEETCONF_URL=${url} FLEETCONF_TOKEN=${token}`);
  say('  fleetconf get clusters');
  say();
  say('Ctrl-C stops the demo and deletes its data.');
  await stopped;
  await stop();
}

async function agent(args: string[]): Promise<void> {
  const { runAgent } = await import('../../agent/run.ts');
  process.exitCode = await runAgent(args);
}

async function migrate(): Promise<void> {
  const { withDatabase } = await import('../../runtime/database.ts');
  const { upgradeDatabase } = await import('../../hub/service/upgrade.ts');
  const applied = await withDatabase(process.env, upgradeDatabase);
  say(applied === 0 ? 'The database was up to date' : `The database is up to date; migrations applied: ${applied}`);
}

function rowCounts({ clusters, revisions, audit }: Record<string, number>): string {
  return `clusters: ${clusters}, revisions: ${revisions}, audit events: ${audit}`;
}

async function backup(file: string): Promise<void> {
  const { backUp } = await import('../../runtime/backup.ts');
  const { rows } = await backUp(process.env, file);
  note(`Backed up ${rowCounts(rows)}`);
}

async function restore(file: string): Promise<void> {
  const { restore } = await import('../../runtime/backup.ts');
  const { createdAt, rows } = await restore(process.env, file);
  say(`Restored the backup of ${createdAt}, with ${rowCounts(rows)}`);
}
