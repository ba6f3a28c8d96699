import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import type { Bundle, UndoneDrift } from '../contract/protocol.ts';
import type { KubeObject } from '../domain/cluster/document.ts';
import { STATE_SECRET } from '../domain/cluster/refs.ts';
import { MAX_CONFIG_MAP_BYTES } from '../domain/json/limits.ts';
import { sameJson } from '../domain/json/value.ts';
import type { PausedWrites } from './apply/pause.ts';
import type { Originals } from './apply/undo.ts';
import type { Reverted, Watch } from './cut-off/watch.ts';
import type { Reboots } from './drift.ts';
import type { KubeClient } from './kube/client.ts';
import { readSecret, writeSecret } from './kube/secret.ts';
import { log } from './log.ts';
import { problemOf, type SyncProblem } from './problem.ts';
import type { Busy } from './status/busy.ts';
import type { OwnRollout } from './status/own-rollout.ts';

/** How an operator's conditions stood just before a write that concerns it. */
export interface Mark {
  conditions: string;
  /** Of machine-config: the rendered config that each pool was to have. */
  targets?: Record<string, string>;
  at: number;
  /** The write replaced one revision with another, and so may be the cure for an earlier fault. */
  replaced: boolean;
}

/** What the agent must still know after a restart. */
export interface State {
  cluster: string;
  /** The last revision that the cluster matched whole. */
  applied?: Bundle;
  appliedAt?: string;
  /** A newer one that it does not match yet. */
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
  /** The drift may be a fix, made under a suspension or a hold, or known to the hub, so none is undone while the hub is out of reach. */
  keepsDrift?: boolean;
  /** When the hub last allowed a disruption, by its own clock. */
  permittedAt?: string;
  own?: OwnRollout;
  busy?: Busy;
  marks?: Record<string, Mark>;
  lastWriteAt?: number;
  pausedWrites?: PausedWrites;
  watch?: Watch;
  reverted?: Reverted;
  /** When the hub served the newest bundle whose signature was checked. */
  signedAt?: string;
}

const KEY = 'state.json.br';

/** Brotli, since its window is wide enough to store the copies of a large cloud.conf once. */
function compress(state: State): Buffer {
  const text = JSON.stringify(state);
  const params = { [constants.BROTLI_PARAM_QUALITY]: 4, [constants.BROTLI_PARAM_SIZE_HINT]: text.length };
  return brotliCompressSync(text, { params });
}

/** A Secret has a ConfigMap's limit. What does not fit is given up, the least needed first. */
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

  /** Writes only what is new. An agent that has only ever observed, and checks no signatures, has nothing worth a write. */
  async save(state: State): Promise<SyncProblem[]> {
    const enforces = (state.pending ?? state.applied)?.mode === 'enforce';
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
