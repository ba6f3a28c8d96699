// Reads an install-config as the installer does, with its defaults.

import { parseCidr } from '../addresses/cidr.ts';
import {
  formatPath,
  isObject,
  type JsonObject,
  MAX_LIST_ENTRIES,
  type Path,
  present,
  sameJson,
  textAt,
  valueAt,
} from '../json/value.ts';
import { MANAGED_KINDS } from '../kinds/registry.ts';
import type { Installed } from '../platforms/platform.ts';
import { PLATFORMS, type RegisteredPlatform } from '../platforms/registry.ts';
import { TextError } from '../text/error.ts';
import { ASSUMED, type FragmentNote, type ImportEntry, NO_CREDENTIALS, RANK, type ReadResult } from './entry.ts';

const CREDENTIAL = /(?:^|\.)(?:pullSecret|sshKey|sshPublicKey|user|username|password|hosts)$/i;

/** On any other platform, the installer creates the machine network, or checks it. */
const ON_OWN_NETWORK = ['None', 'External', 'BareMetal', 'VSphere', 'Nutanix', 'oVirt'];

/** Reads only the fields that are asked for, so that no secret comes along, and can list the fields that were not. */
export class Picker {
  readonly #value: unknown;
  readonly #children = new Map<string | number, Picker>();
  readonly #name: string;
  #taken = false;

  constructor(value: unknown, name = 'each entry') {
    this.#value = value;
    this.#name = name;
  }

  /** Finds a key as it is written in the file, since the installer ignores the case of keys. */
  #written(step: string | number): string | number {
    const value = this.#value;
    if (typeof step === 'number' || value === undefined || value === null) return step;
    // Treating this value as absent would put a default in place of what the user wrote.
    if (!isObject(value)) throw new TextError(`${this.#name} must be a mapping of keys to values, such as "${step}"`);
    const [key = step, twin] = Object.keys(value).filter((each) => each.toLowerCase() === step.toLowerCase());
    if (twin) throw new TextError(`${key} and ${twin} are one key to the installer; keep one of the two`);
    return key;
  }

  #child(key: string | number): Picker {
    const name = typeof key === 'number' ? `each entry of ${this.#name}` : key;
    const child = this.#children.get(key) ?? new Picker(valueAt(this.#value, [key]), name);
    this.#children.set(key, child);
    return child;
  }

  at(step: string | number): Picker {
    return this.#child(this.#written(step));
  }

  /** Reads a field without marking it as imported. */
  peek(key: string): unknown {
    return valueAt(this.#value, [this.#written(key)]);
  }

  /** Reads a field and marks it as imported. As for the installer, an empty text or list is absent. */
  take(key: string): unknown {
    const child = this.at(key);
    child.#taken = true;
    const value = child.#value;
    return value === null || value === '' || (Array.isArray(value) && value.length === 0) ? undefined : value;
  }

  pick(...keys: string[]): JsonObject {
    return present(Object.fromEntries(keys.map((key) => [key, this.take(key)]))) ?? {};
  }

  each<Item>(key: string, convert: (entry: Picker) => Item): Item[] | undefined {
    const list = this.at(key);
    const entries = list.#value ?? [];
    if (!Array.isArray(entries) || entries.length > MAX_LIST_ENTRIES) {
      throw new TextError(`${key} must be a list of at most ${MAX_LIST_ENTRIES} entries`);
    }
    return entries.length > 0 ? entries.map((_, index) => convert(list.at(index))) : undefined;
  }

  /** Lists the topmost fields of which nothing was imported. */
  left(path: Path = []): string[] {
    const value = this.#value;
    if (this.#taken || value === null || value === undefined || sameJson(value, {})) return [];
    if (this.#children.size === 0 || typeof value !== 'object') return [formatPath(path)];
    const steps = isObject(value) ? Object.keys(value) : [...(value as unknown[]).keys()];
    return steps.flatMap((step) => this.#child(step).left([...path, step]));
  }
}

/** A file in a folder needs an install-config's name or apiVersion, since Helm's and Ansible's have these keys too. */
export function isInstallConfig({ object, listed, file = '' }: ImportEntry): boolean {
  if (object.kind) return object.kind === 'InstallConfig';
  const config = new Picker(object);
  const saysSo = /^v1(?:beta\d)?$/.test(textAt(config.peek('apiVersion')) ?? '') || /install-config[^\\/]*$/.test(file);
  return (
    (saysSo || !listed) &&
    ['baseDomain', 'pullSecret', 'networking', 'platform'].some((key) => config.peek(key) !== undefined)
  );
}

/** With `findsMachineNetwork` that network gets no default, since the assisted installer finds it on the hosts. */
export function readInstallConfig(object: JsonObject, { findsMachineNetwork = false } = {}): ReadResult {
  const config = new Picker(object);
  const platform = platformIn(config.at('platform'));
  const installed = platform?.fromInstallConfig?.(config.at('platform').at(installKey(platform))) ?? {};
  const networking = config.at('networking');
  const hasEdgePool = poolsOf(config).some((pool) => pool.peek('name') === 'edge');
  const topology = topologyOf(config);
  const machineNetwork = machineNetworkOf(networking, findsMachineNetwork ? undefined : installed);
  const isGuessed = !machineNetworkOf(networking, undefined);
  const parts = {
    featureSet: config.take('featureSet'),
    featureGates: gatesOf(config.take('featureGates')),
    ...Object.assign(
      {},
      ...MANAGED_KINDS.map((kind) => kind.fromInstallConfig({ config, platform, installed, hasEdgePool, topology })),
    ),
    addressing: present({ machineNetwork }),
  };
  const name = config.at('metadata').take('name');
  config.pick('apiVersion', 'kind');
  return {
    parts,
    name,
    rank: RANK.installed,
    omitted: [...unreadFields(config), ...(isGuessed ? proxiedNodes(config, platform, machineNetwork) : [])],
  };
}

/** Warns if only the default machine network bypasses the proxy, since a site's hosts are seldom in that range. */
function proxiedNodes(
  config: Picker,
  platform: RegisteredPlatform | undefined,
  ranges: unknown[] | undefined,
): FragmentNote[] {
  const proxy = config.at('proxy');
  const direct = textAt(proxy.peek('noProxy'))?.split(',') ?? [];
  const isCovered = direct.some((entry) => entry.trim() === '*' || parseCidr(entry.trim()));
  const hasProxy = proxy.peek('httpProxy') || proxy.peek('httpsProxy');
  if (!ranges || !hasProxy || isCovered || !ON_OWN_NETWORK.includes(platform?.type ?? 'None')) return [];
  const reason = `networking.machineNetwork is not set, so the installer takes ${ranges.join()}. If the nodes are elsewhere, traffic between them may go through the proxy; add their range to noProxy`;
  return [{ path: ASSUMED, reason }];
}

export function unreadFields(picker: Picker, root: Path = []): FragmentNote[] {
  return picker
    .left(root)
    .map((path) => ({ path, reason: CREDENTIAL.test(path) ? NO_CREDENTIALS : 'fleetconf does not manage it' }));
}

function poolsOf(config: Picker): Picker[] {
  const pools = config.peek('compute');
  return Array.isArray(pools) ? pools.map((pool) => new Picker(pool)) : [];
}

/** Returns only the topologies that differ from HighlyAvailable, which is the API server's default. */
function topologyOf(config: Picker): JsonObject {
  const replicasOf = (pool: Picker, usual: number): number => {
    const replicas = pool.peek('replicas') ?? usual;
    if (typeof replicas !== 'number') throw new TextError('replicas must be a number, without quotes');
    return replicas;
  };
  const [masters, arbiters] = [
    replicasOf(new Picker(config.peek('controlPlane')), 3),
    replicasOf(new Picker(config.peek('arbiter')), 0),
  ];
  const counts = poolsOf(config).map((pool) => replicasOf(pool, pool.peek('name') === 'edge' ? 0 : 3));
  const workers = counts.length > 0 ? counts.reduce((sum, count) => sum + count) : 3;
  const ofTwo = arbiters > 0 ? 'HighlyAvailableArbiter' : 'DualReplica';
  return {
    controlPlaneTopology: masters === 1 ? 'SingleReplica' : masters === 2 ? ofTwo : undefined,
    infrastructureTopology: (workers || masters) === 1 ? 'SingleReplica' : undefined,
  };
}

function installKey({ type }: RegisteredPlatform): string {
  return type.toLowerCase();
}

function platformIn(sections: Picker): RegisteredPlatform | undefined {
  const [first, second] = PLATFORMS.filter(
    (each) => each.fromInstallConfig && isObject(sections.peek(installKey(each))),
  );
  if (first && second)
    throw new TextError(`platform names both ${installKey(first)} and ${installKey(second)}; keep one`);
  return first;
}

function gatesOf(entries: unknown): unknown {
  if (!Array.isArray(entries)) return entries;
  return Object.fromEntries(
    entries.map((entry) => {
      const [, gate, state] = /^(\w+)=(true|false)$/i.exec(typeof entry === 'string' ? entry : '') ?? [];
      if (!gate) throw new TextError('each entry of featureGates must be Name=true or Name=false');
      return [gate, state?.toLowerCase() === 'true'];
    }),
  );
}

function machineNetworkOf(networking: Picker, defaults: Installed | undefined): unknown[] | undefined {
  const listed = networking.each('machineNetwork', (entry) => entry.take('cidr'));
  if (listed) return listed;
  const single = networking.take('machineCIDR') ?? (defaults && (defaults.machineNetwork ?? '10.0.0.0/16'));
  return single ? [single] : undefined;
}
