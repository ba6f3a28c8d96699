import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import type { KubeObject } from '../domain/document.ts';
import { STATE_SECRET } from '../domain/install/refs.ts';
import { sameJson } from '../domain/json.ts';
import { MAX_CONFIG_MAP_BYTES } from '../domain/limits.ts';
import type { Bundle } from '../domain/protocol.ts';
import type { KubeClient } from './kube/client.ts';
import { readSecret, writeSecret } from './kube/secret.ts';
import { log } from './log.ts';
import { type Problem, problemOf } from './problem.ts';

/** How an operator's conditions stood just before a write that concerns it. */
export interface Mark {
  conditions: string;
  at: number;
  /** The write replaced one revision with another, and so may be the cure for an earlier fault. */
  replaced: boolean;
}

/** What the agent must still know after a restart. */
export interface State {
  cluster: string;
  /** The last revision that the cluster matched whole. */
  applied?: Bundle;
  /** A newer one that it does not match yet. */
  pending?: Bundle;
  /** Part of a newer revision may be in the cluster, so enforcing `applied` would roll that part back. */
  begun?: boolean;
  /** By object: how it stood before its last change, to tell which fields the document has dropped. */
  former?: Record<string, KubeObject>;
  marks?: Record<string, Mark>;
  lastWriteAt?: number;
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
  return compress({ ...state, applied: emptied(state.applied), pending: undefined, former: undefined });
}

/** Keeps the state in a Secret, since a bundle may hold credentials under a waiver. */
export class StateStore {
  readonly #kube: KubeClient;
  #saved: State | undefined;

  constructor(kube: KubeClient) {
    this.#kube = kube;
  }

  async load(cluster: string): Promise<State | Problem> {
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

  /** Writes only what is new. An agent that has only ever observed has nothing worth a write. */
  async save(state: State): Promise<Problem[]> {
    const enforces = (state.pending ?? state.applied)?.mode === 'enforce';
    if (this.#saved ? sameJson(this.#saved, state) : !enforces) return [];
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
