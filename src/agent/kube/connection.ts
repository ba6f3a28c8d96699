import { readFileSync } from 'node:fs';
import type { AgentOptions } from 'node:https';
import { delimiter, dirname, join, resolve } from 'node:path';
import { isObject, type JsonObject, textAt } from '../../domain/json/value.ts';

export interface KubeConnection {
  server: string;
  tls: AgentOptions;
  /** This is called for each request, since the kubelet replaces a pod's token well before it expires. */
  token(): string | undefined;
}

interface Kubeconfig {
  folder: string;
  content: JsonObject;
}

const SERVICE_ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

async function readKubeconfig(path: string): Promise<Kubeconfig> {
  // Loaded here, so that an agent in a pod never pays for the parser.
  const { default: yaml } = await import('yaml');
  // A pretty error would quote the line, which may hold a token.
  const content: unknown = yaml.parse(readFileSync(path, 'utf8'), { prettyErrors: false, logLevel: 'error' });
  return { folder: dirname(path), content: isObject(content) ? content : {} };
}

/** As in kubectl, the first file to define a name wins. */
function entryOf(files: Kubeconfig[], type: 'context' | 'cluster' | 'user', name: unknown): Kubeconfig {
  for (const { folder, content } of files) {
    const entries = content[`${type}s`];
    const entry = Array.isArray(entries) ? entries.filter(isObject).find((item) => item.name === name) : undefined;
    if (entry) return { folder, content: isObject(entry[type]) ? entry[type] : {} };
  }
  throw new Error(name ? `it has no ${type} named ${JSON.stringify(name)}` : `it names no current ${type}`);
}

function fileOf({ folder, content }: Kubeconfig, key: string): Buffer | undefined {
  const [data, path] = [textAt(content[`${key}-data`]), textAt(content[key])];
  if (data) return Buffer.from(data, 'base64');
  return path ? readFileSync(resolve(folder, path)) : undefined;
}

async function fromKubeconfig(paths: string): Promise<KubeConnection> {
  const files = await Promise.all(paths.split(delimiter).filter(Boolean).map(readKubeconfig));
  const context = entryOf(files, 'context', files.map(({ content }) => content['current-context']).find(Boolean));
  const cluster = entryOf(files, 'cluster', context.content.cluster);
  const user = entryOf(files, 'user', context.content.user);
  const server = textAt(cluster.content.server);
  if (!server) throw new Error('its cluster has no server');
  const unsupported = ['exec', 'auth-provider', 'username', 'as'].find((key) => user.content[key]);
  if (unsupported) throw new Error(`its user has "${unsupported}"; the agent takes a token or a client certificate`);
  return {
    server: server.replace(/\/$/, ''),
    tls: {
      ca: fileOf(cluster, 'certificate-authority'),
      cert: fileOf(user, 'client-certificate'),
      key: fileOf(user, 'client-key'),
      servername: textAt(cluster.content['tls-server-name']),
      rejectUnauthorized: cluster.content['insecure-skip-tls-verify'] !== true,
    },
    token: () => fileOf(user, 'tokenFile')?.toString().trim() ?? textAt(user.content.token),
  };
}

export async function findApiServer(
  env: NodeJS.ProcessEnv,
  accountFolder = SERVICE_ACCOUNT_FOLDER,
): Promise<KubeConnection> {
  if (env.KUBECONFIG) {
    return fromKubeconfig(env.KUBECONFIG).catch((error: Error) => {
      throw new Error(`KUBECONFIG cannot be used: ${error.message}.`);
    });
  }
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = env;
  if (!host) throw new Error('Set KUBECONFIG, or run the agent in a pod.');
  return {
    server: `https://${host.includes(':') ? `[${host}]` : host}:${port}`,
    tls: { ca: readFileSync(join(accountFolder, 'ca.crt')) },
    token: () => readFileSync(join(accountFolder, 'token'), 'utf8').trim(),
  };
}
