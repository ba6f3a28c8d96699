// How a command reaches the hub: with a token, or with the sign-in that `login` saved. Each hub has its own file for
// that, which only its owner can read, so no hub is sent another hub's credential.

import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { type Command, Option } from 'commander';
import { type ClientOptions, FleetconfClient, HubError, type Problem, type ProblemCode } from '../client/index.ts';
import { fetchThroughProxy } from '../proxy/fetch.ts';
import { CliError, EXIT } from './errors.ts';
import type { Login } from './oidc.ts';

export interface HubOptions {
  url: string;
  token?: string;
  breakGlass?: string;
}

/** Adds a command that talks to a hub, and so has --url and --token. */
export function hubCommand(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .hook('preAction', fetchThroughProxy)
    .addOption(
      new Option('--url <url>', 'Talk to the hub at this URL').env('FLEETCONF_URL').default('http://127.0.0.1:8787'),
    )
    .addOption(new Option('--token <token>', 'Use this token, in place of what `login` saved').env('FLEETCONF_TOKEN'));
}

export function connect({ breakGlass, url, token }: HubOptions): FleetconfClient {
  if (token) return clientOf(url, token, breakGlass);
  const file = loginFile(url);
  if (existsSync(file)) return clientOf(url, savedToken(file), breakGlass);
  throw new CliError(
    'There is no token; set FLEETCONF_TOKEN to one that the hub gave you, or run `fleetconf login`',
    EXIT.token,
  );
}

export function clientOf(url: string, token: ClientOptions['token'], breakGlass?: string): FleetconfClient {
  try {
    return new FleetconfClient({ breakGlass, url, token });
  } catch (error) {
    throw new CliError((error as Error).message);
  }
}

export function isProblem(error: unknown, code: ProblemCode): error is HubError & { problem: Problem } {
  return error instanceof HubError && error.problem?.code === code;
}

/** Resolves to undefined where the hub answers that the resource does not exist. */
export async function ifExists<Found>(request: Promise<Found>): Promise<Found | undefined> {
  try {
    return await request;
  } catch (error) {
    if (isProblem(error, 'not-found')) return undefined;
    throw error;
  }
}

export function loginFile(hubUrl: string): string {
  const folder = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'fleetconf');
  return join(folder, `login-${hash('sha256', hubUrl.replace(/\/$/, '')).slice(0, 16)}.json`);
}

export async function readLogin(file: string): Promise<Login> {
  try {
    const login: Login = JSON.parse(await readFile(file, 'utf8'));
    if (login.idToken && login.issuerUrl) return login;
  } catch {
    // The parser's message would quote the credential.
  }
  throw new CliError(`${file} cannot be read; run \`fleetconf login\` again`, EXIT.token);
}

/** Replaces the file atomically. The caller must hold the lock of `whileLocked`. */
export async function saveLogin(file: string, login: Login): Promise<void> {
  await rm(`${file}.new`, { force: true });
  await writeFile(`${file}.new`, JSON.stringify(login), { mode: 0o600, flag: 'wx' });
  await rename(`${file}.new`, file);
}

/** Runs `work` under a file lock, since an issuer that sees one refresh token twice takes it for stolen. */
export async function whileLocked<Result>(file: string, work: () => Promise<Result>): Promise<Result> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  const lock = await open(join(dirname(file), 'lock'), 'w', 0o600);
  try {
    await (await import('fs-native-extensions')).waitForLock(lock.fd);
    return await work();
  } finally {
    await lock.close();
  }
}

/** Reads the file again first, since another command may have renewed the sign-in meanwhile. */
async function renewed(file: string): Promise<Login> {
  const found = await readLogin(file);
  if (found.renewAt > Date.now()) return found;
  const login = await (await import('./oidc.ts')).renew(found);
  await saveLogin(file, login);
  return login;
}

/** Returns a function that gives the ID token for the next request, and renews it shortly before it expires. */
function savedToken(file: string): () => Promise<string> {
  let current: Promise<Login> | undefined;
  return async () => {
    const known = current ?? readLogin(file);
    current = known.then((login) => (login.renewAt > Date.now() ? login : whileLocked(file, () => renewed(file))));
    return (await current).idToken;
  };
}
