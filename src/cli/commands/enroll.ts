// The commands that set up a cluster's agent, or print what it exchanges with the hub.

import { generateKeyPairSync } from 'node:crypto';
import type { Command } from 'commander';
import type { AgentManifestRequest } from '../../client/index.ts';
import { CliError, EXIT } from '../errors.ts';
import { connect, type HubOptions, hubCommand, ifExists } from '../hub.ts';
import { readFiles } from '../input/files.ts';
import { CLUSTER_ARGUMENT, duration, parseName } from '../options.ts';
import { printData } from '../output/table.ts';
import { note, writeData } from '../terminal.ts';

interface Options extends HubOptions, AgentManifestRequest {
  expiresIn?: number;
  create?: boolean;
  /** The value of --no-proxy. Commander takes "no-" for a negation, and gives true where the option is absent. */
  proxy?: string | true;
}

const addKinds = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...text.split(',').map((kind) => kind.trim()),
];

export function register(program: Command): void {
  const command = (name: string, description: string): Command =>
    hubCommand(program, name, description).argument('<cluster...>', CLUSTER_ARGUMENT);

  command('enroll', "Print the manifest that installs a cluster's agent, for `oc apply -f -`")
    .alias('enrol')
    .option('--create', 'If the hub lacks the cluster, register it in observe mode, ready for `adopt`')
    .option('--image <image>', 'Run the agent from this image')
    .option('--image-pull-policy <policy>', 'Pull it Always, IfNotPresent or Never (default: IfNotPresent if pinned)')
    .option('--image-pull-secret <name>', 'Pull it with this Secret, which you create in the namespace fleetconf')
    .option('--host-network', "Run the agent on its node's network, so that it still works if the pod network fails")
    .option('--api-server-url <url>', 'With --host-network, reach the API server here (default: as reported)')
    .option('--verify-key <keys>', "Verify each bundle with these public keys (default: the hub's, if it signs)")
    .option('--hub-url <url>', "Have the agent reach the hub at this URL (default: the hub's public URL)")
    .option('--hub-ca <file>', "Have the agent trust the CA certificates in this PEM file for the hub's TLS")
    .option('--https-proxy <url>', 'Have the agent reach the hub through this proxy')
    .option('--no-proxy <hosts>', 'Bypass the proxy for these hosts, separated by commas')
    .option('--allow-http', 'Let the agent use plain HTTP to a hub that is not on loopback')
    .option('--cluster-operator', "Publish the agent's conditions as the ClusterOperator fleetconf")
    .option('--source-config-map <name>', 'Name the cloud config in openshift-config, if the document does not')
    .option('--grant <kinds>', 'Grant these kinds ahead of their use, such as MachineConfig,RESOURCE.GROUP', addKinds)
    .option('--expires-in <duration>', "Let the manifest's one-time token last this long (default: 1h)", duration)
    .action(enroll);
  command('bundle', 'Print the bundle that a cluster is served, for `agent --bundle FILE`').action(bundle);
  command('schemas', "Print the schemas that a cluster's agent reported, for `validate --crds FILE`").action(schemas);
  program.command('keygen').description('Print a new key pair for signing bundles (offline)').action(keygen);
}

async function enroll(args: string[], options: Options): Promise<void> {
  const name = parseName(args, 'cluster');
  const client = connect(options);
  const { image, hubUrl, httpsProxy, proxy, allowHttp, clusterOperator, sourceConfigMap, expiresIn } = options;
  const { imagePullPolicy, imagePullSecret, hostNetwork, apiServerUrl, verifyKey, grant } = options;
  const cas = options.hubCa ? await readFiles([options.hubCa], { extensions: ['.pem', '.crt'] }) : undefined;
  if (!(await ifExists(client.getCluster(name)))) {
    if (!options.create) throw new CliError(`There is no cluster ${name}; apply it first, or pass --create`, EXIT.no);
    await client.putCluster(name, { mode: 'observe' }, { ifRevision: 0 });
    note(`cluster/${name} created, in observe mode`);
  }
  const manifest = await client.createAgentManifest(name, {
    ...{ image, hubUrl, httpsProxy, allowHttp, clusterOperator, sourceConfigMap },
    ...{ imagePullPolicy, imagePullSecret, hostNetwork, apiServerUrl, verifyKey, grant },
    hubCa: cas?.map(({ text }) => text).join('\n'),
    noProxy: proxy === true ? undefined : proxy,
    expiresInSeconds: expiresIn,
  });
  writeData(manifest);
  if (/https?:\/\/(?:localhost\b|127\.\d|\[::1\])/.test(manifest)) {
    note("The manifest points at a loopback address, which a pod cannot reach; --hub-url names the hub's own");
  }
}

async function bundle(args: string[], options: HubOptions): Promise<void> {
  const name = parseName(args, 'cluster');
  const client = connect(options);
  const [{ bundle }, { revision, status }] = await Promise.all([client.getBundle(name), client.getCluster(name)]);
  printData('json', bundle);
  if (status.held) note(`This is revision ${bundle?.revision}; ${revision} is held (${status.held})`);
  if (!bundle?.signature) note('The bundle is not signed, since the hub has no FLEETCONF_SIGNING_KEY');
}

async function schemas(args: string[], options: HubOptions): Promise<void> {
  const name = parseName(args, 'cluster');
  printData('json', await connect(options).getSchemas(name));
}

function keygen(): void {
  const { privateKey, publicKey } = generateKeyPairSync('ed25519', {
    privateKeyEncoding: { type: 'pkcs8', format: 'der' },
    publicKeyEncoding: { type: 'spki', format: 'der' },
  });
  writeData(`FLEETCONF_SIGNING_KEY=${privateKey.toString('base64')}\n`);
  writeData(`FLEETCONF_VERIFY_KEY=${publicKey.toString('base64')}\n`);
}
