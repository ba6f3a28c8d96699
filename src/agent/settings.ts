import { hubUrlProblem } from '../domain/install/hub-url.ts';
import { keysIn, keysProblem } from '../domain/signing/keys.ts';

export interface AgentSettings {
  hubUrl: string;
  token: string;
  /** The agent's saved credentials as they were when its pod started. */
  savedKeys?: string;
  cluster: string;
  hubCa?: string;
  /** Whether the way to the hub follows the cluster's Proxy and trust bundle. */
  clusterProxy: boolean;
  /** If there are any, the agent takes only a bundle that is signed with one of these keys. */
  verifyKeys: string[];
  /** How long operators get to react to a write, and how long a fault may last before it is Degraded. */
  settleMs: number;
  rotateMs: number;
  clusterOperator: boolean;
  health?: { host?: string; port: number };
}

type HubSetting = 'hubUrl' | 'token' | 'savedKeys' | 'hubCa' | 'clusterProxy' | 'rotateMs';
/** All that an agent with no link to the hub needs. */
export type LocalSettings = Omit<AgentSettings, HubSetting>;

const WEEK_SECONDS = 7 * 24 * 3600;

function required(env: NodeJS.ProcessEnv, name: string, meaning: string): string {
  const value = env[name]?.trim();
  if (!value) throw new Error(`Set ${name} to ${meaning}.`);
  if (/[^!-~]/.test(value)) throw new Error(`${name} holds a space or a character that is not ASCII.`);
  return value;
}

function flag(env: NodeJS.ProcessEnv, name: string): boolean {
  const value = env[name]?.trim().toLowerCase() || 'false';
  if (!['true', '1', 'false', '0'].includes(value)) throw new Error(`${name} must be true or false.`);
  return value === 'true' || value === '1';
}

function milliseconds(env: NodeJS.ProcessEnv, name: string, defaultSeconds: number): number {
  const seconds = Number(env[name]?.trim() || defaultSeconds);
  if (!(Number.isFinite(seconds) && seconds >= 1)) throw new Error(`${name} must be a number of seconds, 1 or more.`);
  return seconds * 1000;
}

function healthAddress(address: string | undefined): AgentSettings['health'] {
  if (!address) return undefined;
  const [, host, port] = /^\[?([^[\]]*?)\]?:(\d{1,5})$/.exec(address) ?? [];
  if (!port || Number(port) > 65_535) throw new Error('FLEETCONF_HEALTH_ADDRESS must be HOST:PORT or :PORT.');
  return { host: host || undefined, port: Number(port) };
}

/** An empty value is refused, since a mistake in a template would otherwise turn the check off. */
function verifyKeys(text: string | undefined): string[] {
  const problem = text !== undefined && keysProblem(text, 'public');
  if (problem) throw new Error(`FLEETCONF_VERIFY_KEY ${problem}.`);
  return keysIn(text ?? '');
}

function hubSettings(env: NodeJS.ProcessEnv): Pick<AgentSettings, HubSetting> {
  const hubUrl = required(env, 'FLEETCONF_URL', "the hub's URL");
  const problem = hubUrlProblem(hubUrl, flag(env, 'FLEETCONF_ALLOW_HTTP'));
  if (problem) throw new Error(`FLEETCONF_URL: ${problem}`);
  const hubCa = env.FLEETCONF_CA || undefined;
  if (hubCa && !hubCa.includes('-----BEGIN CERTIFICATE-----')) {
    throw new Error('FLEETCONF_CA must hold PEM text. For a file, set NODE_EXTRA_CA_CERTS instead.');
  }
  return {
    hubUrl: hubUrl.replace(/\/$/, ''),
    token: required(env, 'FLEETCONF_TOKEN', 'a token for this cluster'),
    savedKeys: env.FLEETCONF_CREDENTIALS,
    hubCa,
    clusterProxy: flag(env, 'FLEETCONF_CLUSTER_PROXY'),
    rotateMs: milliseconds(env, 'FLEETCONF_ROTATE_SECONDS', WEEK_SECONDS),
  };
}

export function readSettings(env: NodeJS.ProcessEnv): AgentSettings {
  return { ...hubSettings(env), ...readLocalSettings(env) };
}

export function readLocalSettings(env: NodeJS.ProcessEnv): LocalSettings {
  return {
    cluster: required(env, 'FLEETCONF_CLUSTER', "this cluster's name on the hub"),
    verifyKeys: verifyKeys(env.FLEETCONF_VERIFY_KEY),
    settleMs: milliseconds(env, 'FLEETCONF_SETTLE_SECONDS', 120),
    clusterOperator: flag(env, 'FLEETCONF_CLUSTER_OPERATOR'),
    health: healthAddress(env.FLEETCONF_HEALTH_ADDRESS),
  };
}
