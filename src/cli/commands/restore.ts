import type { Command } from 'commander';
import { say } from '../terminal.ts';

export function register(program: Command): void {
  program
    .command('restore')
    .description('Fill an empty database (DATABASE_URL or FLEETCONF_DATA_DIR) from a backup, whole or not at all')
    .argument('<file>', 'the backup, or - for standard input')
    .action(async (file: string) => {
      const { restore } = await import('../../runtime/backup.ts');
      const { createdAt, rows } = await restore(process.env, file);
      say(
        `Restored the backup of ${createdAt}, with clusters: ${rows.clusters}, revisions: ${rows.revisions}, audit events: ${rows.audit}`,
      );
    });
}
