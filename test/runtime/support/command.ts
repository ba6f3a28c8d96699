import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { buffer, text } from 'node:stream/consumers';
import { CLEAN_ENV, CLI } from '../../support/hub.ts';

/** Runs the CLI to its end. */
export async function fleetconf(args, env, { input = undefined, nodeFlags = [] } = {}) {
  const child = spawn(process.execPath, [...nodeFlags, ...CLI, ...args], {
    env: { ...CLEAN_ENV, ...env },
    timeout: 100_000,
  });
  child.stdin.end(input);
  const [stdout, stderr, [code]] = await Promise.all([buffer(child.stdout), text(child.stderr), once(child, 'exit')]);
  return { code, stdout, stderr };
}
