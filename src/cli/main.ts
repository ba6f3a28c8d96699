#!/usr/bin/env node
import { run } from './run.ts';

await run({
  import: () => import('./commands/import.ts'),
  validate: () => import('./commands/validate.ts'),
  render: () => import('./commands/render.ts'),
  diff: () => import('./commands/diff.ts'),
  apply: () => import('./commands/apply.ts'),
  get: () => import('./commands/get.ts'),
  describe: () => import('./commands/describe.ts'),
  history: () => import('./commands/history.ts'),
  rollback: () => import('./commands/rollback.ts'),
  delete: () => import('./commands/delete.ts'),
  enroll: () => import('./commands/enroll.ts'),
  adopt: () => import('./commands/adopt.ts'),
  rollout: () => import('./commands/rollout.ts'),
  token: () => import('./commands/token.ts'),
  pool: () => import('./commands/pool.ts'),
  serve: () => import('./commands/serve.ts'),
  demo: () => import('./commands/demo.ts'),
  agent: () => import('./commands/agent.ts'),
  migrate: () => import('./commands/migrate.ts'),
  backup: () => import('./commands/backup.ts'),
  restore: () => import('./commands/restore.ts'),
});
