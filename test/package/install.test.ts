import { execFile } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, it } from 'vitest';
import { CLEAN_ENV, ROOT, requester, startHub } from '../support/hub.ts';
import { freePort, launch, scratchFolder } from '../support/process.ts';

const NAME = 'the package, installed outside the checkout';
const INSTALL_MS = 900_000;
if (!process.env.FLEETCONF_TEST_ALL) {
  process.stderr.write(`Skipped: "${NAME}" needs the npm registry; set FLEETCONF_TEST_ALL\n`);
}

/** Without what `npm test` and the test runner add to find this checkout. */
const ENV = Object.fromEntries(
  Object.entries(CLEAN_ENV).filter(([name]) => !/^(npm_config_local_prefix|NODE_PATH|NODE_ENV|TSX_)/.test(name)),
);
const QUIET = ['--no-audit', '--no-fund', '--prefer-offline'];

const CONSUMER = `import { type Cluster, FleetconfClient, HubError } from 'fleetconf';

export async function read(url: string, token: string): Promise<unknown[]> {
  const client = new FleetconfClient({ url, token });
  const clusters: Cluster[] = await client.listClusters({ state: 'pending' }).all();
  // @ts-expect-error: no such state
  const refusal = await client.listClusters({ state: 'fine' }).all().catch((error: unknown) => error);
  return [clusters.map(({ name }) => name), refusal instanceof HubError];
}
`;

async function run(cwd, command, args, env = {}) {
  try {
    return (await promisify(execFile)(command, args, { cwd, env: { ...ENV, ...env } })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

describe.runIf(process.env.FLEETCONF_TEST_ALL)(NAME, { timeout: INSTALL_MS }, () => {
  let repository;
  let clone;

  // A repository of the files as they are now, committed or not.
  beforeAll(async () => {
    [repository, clone] = [scratchFolder('repository'), scratchFolder('clone')];
    const files = await run(ROOT, 'git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
    for (const file of files.split('\0'))
      if (file && existsSync(ROOT + file)) cpSync(ROOT + file, join(repository, file));
    const git = (...args) =>
      run(repository, 'git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args]);
    await git('init');
    await git('add', '.');
    await git('commit', '--quiet', '--no-gpg-sign', '--message=Snapshot');
    await git('clone', '.', clone);
    await run(clone, 'npm', ['ci', ...QUIET]);
  }, INSTALL_MS);

  it('starts from a fresh clone with `npm ci && npm start`', async () => {
    const PORT = String(await freePort());
    const hub = launch('npm', ['start'], { cwd: clone, env: { ...ENV, PORT }, detached: true });
    const [, token] = await hub.ready(() => /FLEETCONF_TOKEN=(\S+)\n/.exec(hub.output()));
    expect((await requester(`http://127.0.0.1:${PORT}`, token)('GET', '/v1/clusters')).status).toBe(200);
    await hub.stop('SIGKILL');
  });

  async function packed() {
    const folder = scratchFolder('tarball');
    await run(clone, 'npm', ['pack', '--pack-destination', folder]);
    return join(folder, readdirSync(folder)[0]);
  }

  it.each([
    ['`npm pack`', packed],
    ['a git URL', () => `git+file://${repository}`],
  ])('does its job from %s', async (_, source) => {
    const project = scratchFolder('project');
    writeFileSync(join(project, 'package.json'), '{"type": "module"}');
    await run(project, 'npm', ['install', ...QUIET, await source()]);
    const [bin, home] = ['.bin/fleetconf', 'fleetconf'].map((path) => join(project, 'node_modules', path));
    const hub = await startHub({ TSX_TSCONFIG_PATH: undefined, NODE_PATH: undefined }, { nodeArguments: [bin] });

    const settings = { FLEETCONF_URL: hub.url, FLEETCONF_TOKEN: hub.token };
    await run(project, bin, ['apply', join(home, 'examples/azure.yaml')], settings);
    expect(await hub.api('GET', '/v1/clusters/azure/cloud.conf')).toContain('"cloud": "AzureUSGovernmentCloud"');
    for (const path of ['/ui', '/docs']) {
      const page = await fetch(hub.url + path);
      const html = await page.text();
      expect(html).toMatch(/<title>.*fleetconf/);
      const [, styles] = /rel="stylesheet" href="([^"]+)"/.exec(html);
      expect((await fetch(new URL(styles, page.url))).status).toBe(200);
    }

    writeFileSync(join(project, 'consumer.ts'), CONSUMER);
    const tsc = [`${ROOT}node_modules/typescript/bin/tsc`, '--strict', '--module', 'nodenext', 'consumer.ts'];
    await run(project, process.execPath, tsc);
    const script = `const { read } = await import('./consumer.js');
      console.log(JSON.stringify([await read(process.env.FLEETCONF_URL, process.env.FLEETCONF_TOKEN),
        import.meta.resolve('fleetconf/cluster.schema.json')]))`;
    const [result, schema] = JSON.parse(
      await run(project, process.execPath, ['--input-type=module', '-e', script], settings),
    );
    expect(result).toEqual([['azure'], true]);
    expect(JSON.parse(readFileSync(new URL(schema), 'utf8')).title).toBe('fleetconf document');
    expect(await run(project, join(home, 'dist/agent.js'), ['--help'])).toContain('--once');
    await hub.stop();
  });
});
