// What the agent must still know after a restart, and the Secret that holds it. The names of these fields are stored
// data: an agent reads the Secret that an earlier release wrote.
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import type { Bundle, UndoneDrift } from '../contract/protocol.ts';
import type { KubeObject } from '../domain/cluster/document.ts';
import { STATE_SECRET } from '../domain/cluster/refs.ts';
import { MAX_CONFIG_MAP_BYTES, sameJson } from '../domain/json/value.ts';
import type { PausedWrites } from './apply/pause.ts';
import type { Originals } from './apply/undo.ts';
import { log, problemOf, type SyncProblem } from './diagnostics.ts';
import { type KubeClient, readSecret, writeSecret } from './kube/client.ts';
import type { BusyCause, OwnRollout } from './status/rollouts.ts';

/** How an operator's conditions stood just before a write that concerns it. */
export interface OperatorMark {
  conditions: string;
  /** Only for machine-config: each pool's target config. */
  targets?: Record<string, string>;
  at: number;
  /** The write replaced one revision with another, and so may be the cure for an earlier fault. */
  replaced: boolean;
}

/** A change that is taken back unless the hub stays in reach until the cluster has settled. */
export interface CutOffWatch {
  revision: number;
  afterSeconds: number;
  /** The last revision on which the cluster settled with the hub in reach. */
  back: Bundle;
  /** The first of an unbroken run of failed probes. */
  failingSince?: number;
  settledSince?: number;
}

/** A change that was taken back. */
export interface Reverted {
  uid: string;
  /** The newest revision that holds the change. */
  revision: number;
  to: number;
  /**
   * The digests of the reverted revisions. One with the same digest and `afterSeconds` would only repeat the outage.
   */
  digests: string[];
  afterSeconds: number;
  cause: string;
}

/** By object, when the agent undid drift in it at the price of a reboot. */
export type Reboots = Record<string, number[]>;

export interface State {
  cluster: string;
  /** The last revision that the cluster matched whole. */
  applied?: Bundle;
  appliedAt?: string;
  /** A newer revision, which the cluster does not match yet. */
  pending?: Bundle;
  /** Part of a newer revision may be in the cluster, so enforcing `applied` would roll that part back. */
  begun?: boolean;
  /** By object: how it stood before its last change, to tell which fields the document has dropped. */
  former?: Record<string, KubeObject>;
  /** By object: what its fields held before the agent set them. */
  originals?: Record<string, Originals>;
  /** The latest repairs of drift. */
  undone?: UndoneDrift[];
  reboots?: Reboots;
  /**
   * No drift is undone while the hub is out of reach. It may be a fix by hand, as it arose under a suspension or a
   * hold, or the hub has refused a repair.
   */
  keepsDrift?: boolean;
  /** When the hub last allowed a disruption, by its own clock. */
  permittedAt?: string;
  own?: OwnRollout;
  busy?: BusyCause;
  marks?: Record<string, OperatorMark>;
  lastWriteAt?: number;
  pausedWrites?: PausedWrites;
  watch?: CutOffWatch;
  reverted?: Reverted;
  /** When the hub served the newest bundle whose signature was checked. */
  signedAt?: string;
}

/** The newest bundle that the agent has accepted, whether or not the cluster matches it yet. */
export const newestIn = ({ pending, applied }: State): Bundle | undefined => pending ?? applied;

const KEY = 'state.json.br';

/** Brotli, since its window is wide enough to store the copies of a large cloud.conf once. */
function compress(state: State): Buffer {
  const text = JSON.stringify(state);
  const params = { [constants.BROTLI_PARAM_QUALITY]: 4, [constants.BROTLI_PARAM_SIZE_HINT]: text.length };
  return brotliCompressSync(text, { params });
}

/** A Secret holds 1 MiB, as a ConfigMap does. What does not fit is left out, the least needed first. */
function encode(state: State): Buffer {
  for (const kept of [state, { ...state, former: undefined }]) {
    const bytes = compress(kept);
    if (bytes.length <= MAX_CONFIG_MAP_BYTES) return bytes;
  }
  log('warn', 'The bundle is too large for a Secret: after a restart, drift is undone only once the hub answers');
  const emptied = (bundle?: Bundle): Bundle | undefined => bundle && { ...bundle, objects: [], cloudConf: null };
  const least = { ...state, applied: emptied(state.applied), pending: undefined, former: undefined, watch: undefined };
  const bytes = compress(least);
  return bytes.length <= MAX_CONFIG_MAP_BYTES ? bytes : compress({ ...least, originals: undefined });
}

/** Keeps the state in a Secret, since a bundle may hold credentials under a waiver. */
export class StateStore {
  readonly #kube: KubeClient;
  #saved: State | undefined;

  constructor(kube: KubeClient) {
    this.#kube = kube;
  }

  async load(cluster: string): Promise<State | SyncProblem> {
    let stored: Buffer | undefined;
    try {
      stored = (await readSecret(this.#kube, STATE_SECRET)).read(KEY);
    } catch (error) {
      return problemOf(error, 'get', STATE_SECRET);
    }
    try {
      this.#saved = stored && JSON.parse(brotliDecompressSync(stored).toString());
    } catch {
      log('warn', `Secret ${STATE_SECRET.name} is damaged; starting from the hub's bundle`);
    }
    return this.#saved?.cluster === cluster ? { ...this.#saved } : { cluster };
  }

  /**
   * Writes the state if it has changed. An agent that has only ever observed, and checks no signatures, saves nothing.
   */
  async save(state: State): Promise<SyncProblem[]> {
    const enforces = newestIn(state)?.mode === 'enforce';
    if (this.#saved ? sameJson(this.#saved, state) : !enforces && !state.signedAt) return [];
    const copy = { ...state };
    try {
      await writeSecret(this.#kube, STATE_SECRET, KEY, encode(copy));
    } catch (error) {
      return [problemOf(error, 'patch', STATE_SECRET)];
    }
    this.#saved = copy;
    return [];
  }
}
