import { describeRef, type Ref } from '../../domain/cluster/refs.ts';
import { objectsAt, textAt, valueAt } from '../../domain/json/value.ts';
import { schemaKey } from '../../domain/kinds/api-schemas.ts';
import { hasStatus } from '../http.ts';
import { Backoff, sleep } from '../timing.ts';
import type { KubeClient } from './client.ts';
import type { ObjectReading, Snapshot } from './snapshot.ts';

interface Watch {
  stop: AbortController;
  /** The resourceVersion of each object that the last pass saw. */
  versions: unknown[];
  /** Where one watch serves several objects, their names. Events of other objects are ignored. */
  names?: string[];
}

const WATCH_SECONDS = 300;
const RETRY_CAP_MS = 15_000;
const MISSING_API_RETRY_MS = 120_000;

const versionOf = (object: unknown): unknown => valueAt(object, ['metadata', 'resourceVersion']);

/**
 * Groups the readings into watches. A connection for each of 50 objects would take more memory than the rest of the
 * agent, so objects that are granted by kind share one.
 */
function toWatch(readings: Snapshot['readings']): Map<string, { ref: Ref; readings: ObjectReading[] }> {
  const watches = new Map<string, { ref: Ref; readings: ObjectReading[] }>();
  const present = [...readings.values()].filter(({ lacksKind }) => !lacksKind);
  for (const reading of present) {
    const { kind, namespace, grantedByKind } = reading.ref;
    const fellows = present.filter(
      ({ ref }) => grantedByKind && ref.grantedByKind && schemaKey(ref.kind) === schemaKey(kind),
    );
    const isOneNamespace = fellows.every(({ ref }) => ref.namespace === namespace);
    const ref =
      fellows.length > 1
        ? { kind, name: '', namespace: isOneNamespace ? namespace : undefined, grantedByKind }
        : reading.ref;
    const key = `${describeRef(ref)} ${ref.grantedByKind}`;
    watches.set(key, { ref, readings: [...(watches.get(key)?.readings ?? []), reading] });
  }
  return watches;
}

/** Calls back when an object that the last pass read has changed, so that an idle agent need not poll. */
export class ObjectWatcher {
  readonly #kube: KubeClient;
  readonly #onChange: () => void;
  readonly #watches = new Map<string, Watch>();

  constructor(kube: KubeClient, onChange: () => void) {
    this.#kube = kube;
    this.#onChange = onChange;
  }

  follow(snapshot: Snapshot): void {
    const wanted = toWatch(snapshot.readings);
    for (const [key, watch] of this.#watches) {
      if (wanted.get(key)?.readings.every(({ problem }) => !problem?.lasting)) continue;
      watch.stop.abort();
      this.#watches.delete(key);
    }
    for (const [key, { ref, readings }] of wanted) {
      if (readings.some(({ problem }) => problem)) continue;
      const watch = this.#watches.get(key) ?? { stop: new AbortController(), versions: [] };
      const seen = readings.flatMap(
        (each) => (each.ref.name ? (each.object ?? []) : objectsAt(each.object, 'items')) as unknown[],
      );
      watch.versions = seen.map(versionOf);
      watch.names = ref.grantedByKind && readings.map((each) => each.ref.name);
      if (!this.#watches.has(key)) void this.#keepWatching(ref, watch);
      this.#watches.set(key, watch);
    }
  }

  close(): void {
    for (const { stop } of this.#watches.values()) stop.abort();
  }

  async #keepWatching(ref: Ref, watch: Watch): Promise<void> {
    const { signal } = watch.stop;
    const backoff = new Backoff(RETRY_CAP_MS);
    while (!signal.aborted) {
      const started = Date.now();
      const error = await this.#stream(ref, watch).catch((failure: unknown) => failure);
      if (hasStatus(error, 404)) await sleep(MISSING_API_RETRY_MS, signal);
      else if (Date.now() - started > RETRY_CAP_MS && !error) backoff.reset();
      else {
        // Changes go unseen meanwhile, so this doubles as a poll where watching is not possible.
        await sleep(backoff.next(), signal);
        if (!signal.aborted) this.#onChange();
      }
    }
  }

  async #stream(ref: Ref, watch: Watch): Promise<void> {
    const seconds = Math.round(WATCH_SECONDS * (1 + Math.random()));
    // A new watch says nothing of an object that was deleted before it began.
    const unseen = new Set(watch.versions);
    setTimeout(() => watch.versions.some((version) => unseen.has(version)) && this.#onChange(), 2000).unref();
    let unfinished = '';
    for await (const chunk of await this.#kube.watch(ref, seconds, watch.stop.signal)) {
      const lines = (chunk as string).split('\n');
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? '';
      for (const line of lines) {
        const { type, object } = JSON.parse(line);
        const name = textAt(object, 'metadata', 'name');
        unseen.delete(versionOf(object));
        if (name && watch.names && !watch.names.includes(name)) continue;
        if (type === 'DELETED' || !watch.versions.includes(versionOf(object))) this.#onChange();
      }
    }
  }
}
