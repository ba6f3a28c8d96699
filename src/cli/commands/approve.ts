import type { Command } from 'commander';
import { confirm } from '../confirm.ts';
import { CliError, EXIT } from '../exit.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { riskOf } from '../output/changes.ts';
import { awaitedApproval, printPlan } from '../plan/preview.ts';
import { say } from '../terminal.ts';

export function register(program: Command): void {
  hubCommand(program, 'approve', "Show someone else's plan, and approve it")
    .argument('<id>', "the plan's id")
    .option('-y, --yes', 'do not ask')
    .action(run);
}

async function run(id: string, options: HubOptions & { yes?: boolean }): Promise<void> {
  const client = connect(options);
  const plan = await client.getPlan(id);
  say(`Plan ${id} by ${plan.author}${plan.reason ? `: ${plan.reason}` : ''}`);
  printPlan({ client, plan, manifests: new Map() });
  if (plan.stale) throw new CliError(`Plan ${id} is stale, so make a new one. ${plan.stale.message}`, EXIT.no);
  const risk = riskOf([plan.impact]);
  // In a script the id is the consent, since it names exactly what was reviewed.
  if (risk && process.stdin.isTTY) await confirm(`The plan ${risk}`, options);
  say('Approved. ', awaitedApproval(await client.approvePlan(id)) ?? `Apply it with: fleetconf apply --plan ${id}`);
}
