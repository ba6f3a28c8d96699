import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { cpSync } from 'node:fs';
import { promisify } from 'node:util';
import { compile, emptyStore, ROOT } from './compile.ts';
import { freePort, launch, scratchFolder } from './process.ts';

export { ROOT };
/** The arguments that make Node run the CLI, in any folder. */
export const CLI = [await compile()];

/** What a child process inherits: nothing that points it at the developer's own hub or database. */
export const CLEAN_ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(FLEETCONF_|DATABASE_URL$|PORT$|HOST$)/.test(name)),
  ),
  TSX_TSCONFIG_PATH: `${ROOT}tsconfig.json`,
};

export const WRANGLER = `${ROOT}node_modules/wrangler/wrangler-dist/cli.js`;
export const WRANGLER_OFFLINE = {
  WRANGLER_SEND_METRICS: 'false',
  CLOUDFLARE_CF_FETCH_ENABLED: 'false',
  WRANGLER_HIDE_BANNER: 'true',
};

/** `body` goes as it is if it is text or bytes, and as JSON otherwise. A null token sends none. */
export function requester(url, defaultToken) {
  return async (method, path, body?, { token = defaultToken, headers = {}, ...more } = {}) => {
    const isRaw = body === undefined || typeof body === 'string' || body instanceof Uint8Array;
    const reply = await fetch(url + path, {
      method,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(!isRaw && { 'content-type': 'application/json' }),
        ...headers,
      },
      body: isRaw ? body : JSON.stringify(body),
      redirect: 'manual',
      ...more,
    });
    const text = Buffer.from(await reply.arrayBuffer()).toString();
    const isJson = text && reply.headers.get('content-type')?.includes('json');
    return { status: reply.status, headers: reply.headers, body: isJson ? JSON.parse(text) : text };
  };
}

/** In tests, a reply that departs from the OpenAPI document throws. Benchmarks and scripts are spared the cost. */
async function checking(request) {
  if (!process.env.VITEST) return request;
  const { faultOf } = await import('./replies.ts');
  return async (method, path, ...rest) => {
    const reply = await request(method, path, ...rest);
    const fault = faultOf(method, path, reply);
    if (fault) throw new Error(`${method} ${path} departs from the OpenAPI document: ${fault}`);
    return reply;
  };
}

async function serving(process, url, token) {
  const request = await checking(requester(url, token));
  await process.ready(async () => (await request('GET', '/readyz')).status === 200);
  /** The body of a request that must succeed. */
  async function api(...call) {
    const { status, body } = await request(...call);
    if (status >= 400) throw new Error(`${call[0]} ${call[1]} gave ${status}: ${JSON.stringify(body)}`);
    return body;
  }
  return { url, token, request, api, pid: process.child.pid, output: process.output, stop: process.stop };
}

function withDefaults(env) {
  return { FLEETCONF_ADMIN_TOKEN: randomBytes(16).toString('hex'), FLEETCONF_RATE_LIMIT: '0', ...env };
}

/**
 * `fleetconf serve` as a process of its own, on the embedded store unless `env` has DATABASE_URL.
 * To restart it in place, stop it and pass its `env` again.
 */
export async function startHub(given = {}, { nodeArguments = CLI } = {}) {
  const env = withDefaults({ PORT: String(await freePort()), ...given });
  if (!env.DATABASE_URL && !env.FLEETCONF_DATA_DIR) {
    env.FLEETCONF_DATA_DIR = scratchFolder('data');
    // Another build makes its own, as its migrations may differ.
    if (nodeArguments.includes(CLI[0])) cpSync(await emptyStore(), env.FLEETCONF_DATA_DIR, { recursive: true });
  }
  const hub = launch(process.execPath, [...nodeArguments, 'serve'], { env: { ...CLEAN_ENV, ...env } });
  return { ...(await serving(hub, `http://127.0.0.1:${env.PORT}`, env.FLEETCONF_ADMIN_TOKEN)), env };
}

/** The Worker of wrangler.toml in real workerd, with its Hyperdrive binding on `env.DATABASE_URL`. */
export async function startWorker({ DATABASE_URL, ...given }, config = 'wrangler.toml') {
  await promisify(execFile)(process.execPath, [...CLI, 'migrate'], { env: { ...CLEAN_ENV, DATABASE_URL } });
  const settings = withDefaults(given);
  const [port, inspectorPort, folder] = [await freePort(), await freePort(), scratchFolder('worker')];
  const flags = [
    ...['--ip=127.0.0.1', `--port=${port}`, `--inspector-port=${inspectorPort}`, `--persist-to=${folder}`],
    ...Object.entries(settings).flatMap(([name, value]) => ['--var', `${name}:${value}`]),
  ];
  const env = {
    ...CLEAN_ENV,
    ...WRANGLER_OFFLINE,
    XDG_CONFIG_HOME: folder,
    CLOUDFLARE_HYPERDRIVE_LOCAL_CONNECTION_STRING_HYPERDRIVE: DATABASE_URL,
  };
  // From a bundle, or an edit of the source would restart the Worker under a test.
  await promisify(execFile)(
    process.execPath,
    [WRANGLER, 'deploy', '--dry-run', `--config=${config}`, `--outdir=${folder}/bundle`],
    {
      env,
      cwd: ROOT,
    },
  );
  const command = [WRANGLER, 'dev', `${folder}/bundle/worker.js`, `--config=${config}`, ...flags];
  const worker = launch(process.execPath, command, { env, cwd: ROOT, detached: true });
  const hub = await serving(worker, `http://127.0.0.1:${port}`, settings.FLEETCONF_ADMIN_TOKEN);
  return {
    ...hub,
    inspectorPort,
    stop: () => worker.stop('SIGKILL'),
    /** Fires the Cron Trigger. */
    tick: (time = Date.now()) => hub.api('GET', `/cdn-cgi/handler/scheduled?time=${time}`),
  };
}
