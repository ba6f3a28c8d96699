// The commands that decide who may use the hub: signing in and out, tokens and issuers.

import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { type Command, Option } from 'commander';
import { type Issuer, type IssuerSpec, USER_ROLES, type UserRole } from '../../client/index.ts';
import { parseBody } from '../../domain/text/parse.ts';
import { CliError, EXIT } from '../errors.ts';
import {
  clientOf,
  connect,
  type HubOptions,
  hubCommand,
  loginFile,
  readLogin,
  saveLogin,
  whileLocked,
} from '../hub.ts';
import { readFiles } from '../input/files.ts';
import { duration, type OutputOptions, outputOption, parseName, parseTargets, selectorOption } from '../options.ts';
import { TOKEN_TABLE } from '../output/columns.ts';
import { type Columns, printData, printList } from '../output/table.ts';
import { note, say } from '../terminal.ts';

interface TokenOptions extends HubOptions, OutputOptions {
  role: UserRole;
  selector?: string;
  cluster?: string;
  expiresIn?: number;
}

type Options = HubOptions & OutputOptions;

const ISSUER_TABLE: Columns<Issuer> = {
  NAME: ({ name }) => name,
  URL: ({ url }) => url,
  AUDIENCE: ({ audience }) => audience,
  CLIENT: ({ clientId }) => clientId,
  BINDINGS: ({ bindings }) => bindings.length,
};

export function register(program: Command): void {
  hubCommand(program, 'login', "Sign in through the hub's issuer, in a browser on any machine")
    .option('--issuer <name>', 'Sign in through this issuer, if the hub has several')
    .action(login);
  hubCommand(program, 'logout', 'Delete the sign-in that `login` saved, and have the issuer revoke it').action(logout);

  const token = program.command('token').description('Create, list and revoke tokens');
  hubCommand(token, 'create', 'Make a token, and print it this once')
    .argument('[name]', 'The name that revisions and the audit feed show as the actor')
    .addOption(new Option('--role <role>', 'Give the token this role').choices(USER_ROLES).default('viewer'))
    .addOption(selectorOption('Limit the token to'))
    .addOption(
      new Option('--cluster <name>', "Make the token for this cluster's agent").conflicts(['role', 'selector']),
    )
    .option('--expires-in <duration>', 'Let the token last this long, such as 12h or 90d (default: for ever)', duration)
    .addOption(outputOption())
    .action(createToken);
  hubCommand(token, 'list', 'List tokens, without their secrets')
    .option('--cluster <name>', "List only the tokens of this cluster's agent")
    .addOption(outputOption())
    .action(listTokens);
  hubCommand(token, 'revoke', 'Revoke tokens, with immediate effect')
    .argument('<ids...>', 'The ids that `token list` shows')
    .action(revokeTokens);

  const issuer = program.command('issuer').description('Say whose JWTs the hub takes, and with which roles');
  hubCommand(
    issuer,
    'set <name> <file>',
    'Create or replace an issuer from a file, or from - for standard input',
  ).action(setIssuer);
  hubCommand(issuer, 'list', 'List issuers').addOption(outputOption()).action(listIssuers);
  hubCommand(issuer, 'get <name>', 'Print an issuer, as `set` takes it').addOption(outputOption()).action(getIssuer);
  hubCommand(issuer, 'delete <name>', 'Delete an issuer, which ends its JWTs and sessions at once').action(
    deleteIssuer,
  );
}

async function login({ url, token, issuer: wanted }: HubOptions & { issuer?: string }): Promise<void> {
  const { issuers } = await clientOf(url, null).getSignOn();
  if (issuers.length === 0) throw new CliError('The hub has no issuer with a clientId; an admin can add one', EXIT.no);
  const [issuer, second] = issuers.filter(({ name }) => name === (wanted ?? name));
  if (!issuer || second) throw new CliError(`Choose with --issuer: ${issuers.map(({ name }) => name).join(', ')}`);

  const { signInByDevice } = await import('../oidc.ts');
  const login = await signInByDevice(issuer);
  const { name, role } = await clientOf(url, login.idToken).whoami();
  const file = loginFile(url);
  await whileLocked(file, () => saveLogin(file, login));
  say(`Signed in to ${url} as ${name}, with the role ${role}`);
  if (token) note('FLEETCONF_TOKEN or --token is set, and other commands use that instead');
}

async function logout({ url }: HubOptions): Promise<void> {
  const file = loginFile(url);
  if (!existsSync(file)) return say(`You are not signed in to ${url}`);
  const { revoke } = await import('../oidc.ts');
  await whileLocked(file, async () => {
    await readLogin(file)
      .then(revoke)
      .catch(() => note('The issuer did not revoke the refresh token, so a copy of it would still work'));
    await rm(file, { force: true });
  });
  say(`Signed out of ${url}`);
}

async function createToken(name: string | undefined, options: TokenOptions): Promise<void> {
  const { role, selector, cluster, output } = options;
  const client = connect(options);
  const request = { name, expiresInSeconds: options.expiresIn };
  const issued = await (cluster === undefined
    ? client.createToken({ ...request, role, selector })
    : client.createAgentToken(cluster, request));
  if (output) return printData(output, issued);
  // Nothing else goes to standard output, so that a script can take the token with `$(...)`.
  say(issued.token);
  note(`token/${issued.id} created with the role ${issued.role}; it is shown this once`);
}

async function listTokens(options: TokenOptions): Promise<void> {
  printList(await connect(options).listTokens({ cluster: options.cluster }).all(), TOKEN_TABLE, options.output);
}

async function revokeTokens(ids: string[], options: HubOptions): Promise<void> {
  const client = connect(options);
  for (const id of parseTargets(['token', ...ids], ['token']).names) {
    await client.revokeToken(id);
    say(`token/${id} revoked`);
  }
}

async function setIssuer(target: string, path: string, options: HubOptions): Promise<void> {
  const [file, second] = await readFiles([path], { extensions: [] });
  if (!file || second) throw new CliError('Give one file');
  const spec = parseBody(file.text) as IssuerSpec;
  const { name, revision } = await connect(options).putIssuer(parseName([target], 'issuer'), spec);
  say(`issuer/${name} is at revision ${revision}`);
}

async function listIssuers(options: Options): Promise<void> {
  printList(await connect(options).listIssuers().all(), ISSUER_TABLE, options.output);
}

async function getIssuer(target: string, options: Options): Promise<void> {
  printData(options.output ?? 'yaml', await connect(options).getIssuer(parseName([target], 'issuer')));
}

async function deleteIssuer(target: string, options: HubOptions): Promise<void> {
  const name = parseName([target], 'issuer');
  await connect(options).deleteIssuer(name);
  say(`issuer/${name} deleted`);
}
