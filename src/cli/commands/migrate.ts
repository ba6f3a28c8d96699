import type { Command } from 'commander';
import { say } from '../terminal.ts';

export function register(program: Command): void {
  program
    .command('migrate')
    .description("Bring the database's tables up to date, as `serve` does when it starts")
    .action(async () => {
      const [{ withDatabase }, { upgradeDatabase }] = await Promise.all([
        import('../../runtime/database.ts'),
        import('../../hub/service/upgrade.ts'),
      ]);
      const applied = await withDatabase(process.env, upgradeDatabase);
      say(applied === 0 ? 'The database was up to date' : `The database is up to date; migrations applied: ${applied}`);
    });
}
