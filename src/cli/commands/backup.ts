import type { Command } from 'commander';
import { note } from '../terminal.ts';

export function register(program: Command): void {
  program
    .command('backup')
    .description("Write one snapshot of the hub's database (DATABASE_URL or FLEETCONF_DATA_DIR) to a new file")
    .argument('<file>', 'the file, or - for standard output')
    .action(async (file: string) => {
      const { backUp } = await import('../../runtime/backup.ts');
      const { rows } = await backUp(process.env, file);
      note(`Backed up clusters: ${rows.clusters}, revisions: ${rows.revisions}, audit events: ${rows.audit}`);
    });
}
