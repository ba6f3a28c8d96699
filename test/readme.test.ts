import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { CLEAN_ENV, ROOT, requester } from './support/hub.ts';
import { startKube } from './support/kube.ts';
import { freePort, launch, scratchFolder } from './support/process.ts';
import { describeWith } from './support/suite.ts';

const README = readFileSync(`${ROOT}README.md`, 'utf8');
const [start, ...tour] = [...README.matchAll(/```sh\n(.*?)```/gs)].map(([, commands]) => commands);

test.each(
  [
    'README.md',
    'CHANGELOG.md',
    ...readdirSync(`${ROOT}docs`, { recursive: true }).map((name) => `docs/${name}`),
  ].filter((page) => page.endsWith('.md')),
)('the links of %s lead somewhere', (page) => {
  const anchorsOf = (file) =>
    [...readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const links = [...readFileSync(ROOT + page, 'utf8').matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)];
  const broken = links.filter(([, path, anchor]) => {
    const file = path ? join(ROOT, dirname(page), path) : ROOT + page;
    return !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

describeWith(['kubernetes', 'crds'], "the README's commands", () => {
  const running = [];
  afterAll(() => Promise.all(running.map((part) => part.stop('SIGKILL'))));

  test('take a new user from the start to a rollout', { timeout: 400_000 }, async () => {
    const cwd = scratchFolder('readme');
    for (const name of ['package.json', 'node_modules', 'src', 'examples']) symlinkSync(ROOT + name, join(cwd, name));
    const [kube, PORT] = [await startKube(), String(await freePort())];
    const env = { ...CLEAN_ENV, PORT, KUBECONFIG: kube.kubeconfig, NO_COLOR: '1' };

    // The package's test runs `npm ci` on a fresh clone.
    const hub = launch('bash', ['-c', start.replace('npm ci && ', '')], { cwd, env, detached: true });
    running.push(kube, hub);
    const [pasted, token] = await hub.ready(() => /export FLEETCONF_TOKEN=(\S+)\n/.exec(hub.output()));

    const commands = tour.join('').replaceAll(':8787', `:${PORT}`);
    // The last line waits for the agent, which the tour leaves running.
    const script = `trap 'echo "exit $? from $BASH_COMMAND"' ERR\n${pasted}${commands}echo The tour is over; wait`;
    const user = launch('bash', ['-c', script], { cwd, env, detached: true });
    running.push(user);
    await user.ready(() => user.output().includes('The tour is over'));

    expect(user.output()).toContain('"cloud": "AzureUSGovernmentCloud"');
    const [, shown] = /```console\n\$ .*?\n(.*?)```/s.exec(README);
    for (const line of shown.replaceAll('\n  ', ' ').split('…\n')) expect(user.output()).toContain(line);
    // The mistake, and `diff` finding a difference.
    expect(user.output().match(/^exit \d+/gm)).toEqual(['exit 1', 'exit 1']);
    await kube.kubectl(['apply', '--dry-run=client', '-f', join(cwd, 'agent.yaml')]);

    const api = requester(`http://127.0.0.1:${PORT}`, token);
    const wave = async () => (await api('GET', '/v1/rollouts')).body.items[0].currentWave;
    await expect.poll(wave, { timeout: 240_000, interval: 1000 }).toBe(1);
    const { body } = await kube.request('GET', '/apis/operator.openshift.io/v1/networks/cluster');
    expect(body.spec.defaultNetwork.ovnKubernetesConfig.policyAuditConfig.destination).toBe('udp:192.0.2.10:514');
  });
});
