import type { Command } from 'commander';
import type { AgentManifestRequest } from '../../client/index.ts';
import { CliError, EXIT } from '../exit.ts';
import { connect, type HubOptions, hubCommand, ifExists } from '../hub.ts';
import { readFiles } from '../input/files.ts';
import { duration } from '../options.ts';
import { parseName } from '../targets.ts';
import { note, writeData } from '../terminal.ts';

interface Options extends HubOptions, AgentManifestRequest {
  expiresIn?: number;
  create?: boolean;
}

const addKinds = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...text.split(',').map((kind) => kind.trim()),
];

export function register(program: Command): void {
  hubCommand(program, 'enroll', "Print the manifest that installs a cluster's agent, for `oc apply -f -`")
    .alias('enrol')
    .argument('<cluster...>', "the cluster's name")
    .option('--create', 'if the hub lacks the cluster, register it in observe mode, ready for `adopt`')
    .option('--image <image>', "the agent's image")
    .option('--image-pull-policy <policy>', 'Always, IfNotPresent or Never (default: IfNotPresent if it is pinned)')
    .option('--image-pull-secret <name>', 'a pull Secret that you keep in namespace fleetconf')
    .option('--host-network', "run the agent on its node's network, so that it outlives the pod network")
    .option('--api-server-url <url>', 'where it then dials the API server (default: what the cluster has reported)')
    .option('--verify-key <keys>', "the public keys that must sign its bundles (default: the hub's, if it signs)")
    .option('--hub-url <url>', "where the cluster reaches the hub (default: the hub's public URL)")
    .option('--hub-ca <file>', "the PEM certificates of a private CA that signs the hub's")
    .option('--https-proxy <url>', 'a proxy between the agent and the hub')
    .option('--no-proxy <hosts>', 'hosts reached without it, separated by commas')
    .option('--allow-http', 'let the agent use plain HTTP beyond loopback')
    .option('--cluster-operator', "publish the agent's conditions as ClusterOperator fleetconf")
    .option('--source-config-map <name>', 'the cloud config in openshift-config, where the document does not say')
    .option('--grant <kinds>', 'kinds to grant ahead of their use, such as MachineConfig or RESOURCE.GROUP', addKinds)
    .option('--expires-in <duration>', 'how long the one-time token in it lasts (default: 1h)', duration)
    .action(run);
}

async function run(args: string[], options: Options & { proxy?: string | true }): Promise<void> {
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
    // Commander takes a leading "no-" for a negation, and gives true where the option is absent.
    noProxy: proxy === true ? undefined : proxy,
    expiresInSeconds: expiresIn,
  });
  writeData(manifest);
  if (/https?:\/\/(?:localhost\b|127\.\d|\[::1\])/.test(manifest)) {
    note("The manifest points at a loopback address, which a pod cannot reach; --hub-url names the hub's own");
  }
}
