import type { Command } from 'commander';
import type { Cluster, FleetconfClient } from '../../client/index.ts';
import { clusterCommand } from '../cluster-command.ts';
import { confirm } from '../confirm.ts';
import { type WriteFlags, withWriteFlags } from '../options.ts';
import { riskOf } from '../output/changes.ts';
import { printPreview } from '../output/preview.ts';

type Options = WriteFlags & { breakGlass?: string };

export function register(program: Command): void {
  const description = "Lift an emergency hold or a restore's, or with --break-glass a freeze";
  withWriteFlags(clusterCommand(program, 'unhold', description, unhold)).option(
    '--reason <text>',
    'for the audit feed',
  );
}

async function unhold(
  client: FleetconfClient,
  { name, status }: Cluster,
  options: Options,
): Promise<string | undefined> {
  if (!status.hold && status.held !== 'restore' && !(options.breakGlass && status.held === 'freeze')) {
    return status.held ? `has no emergency hold. ${status.heldMessage}` : 'was not held';
  }
  const { preview } = await client.unholdCluster(name, { dryRun: true });
  printPreview(`cluster/${name} would no longer be held`, preview);
  if (options.dryRun) return undefined;
  if (preview?.warnings.some(({ rule }) => rule === 'drift-undone')) {
    const drift = `cluster/${name} differs from its document, and its agent will undo that`;
    const risk = riskOf([preview.impact]);
    await confirm(risk ? `${drift}. Lifting the hold ${risk}` : drift, options);
  }
  const { servedRevision, heldMessage } = (await client.unholdCluster(name, { reason: options.reason })).status;
  return `is no longer held, and is served revision ${servedRevision}${heldMessage ? `. ${heldMessage}` : ''}`;
}
