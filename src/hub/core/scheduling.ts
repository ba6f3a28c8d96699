// Schedules the work within one process: gathers requests into batches, queues long work, and lets it yield to polls.
import { asStoreError } from '../../store/store.ts';

interface BatchLimits<Input> {
  maxSize: number;
  maxInFlight: number;
  /** Inputs with the same key never share a batch. */
  keyOf?: (input: Input) => string;
  /** How long to gather. By default, until the requests of this turn of the event loop are read. */
  delayMs?: number;
}

/** The output for one input. A promise stands for one that comes later, and does not hold up the next batch. */
export type Answer<Output> = Output | Promise<Output> | Error;

interface Waiting<Input, Output> {
  input: Input;
  resolve(output: Output): void;
  reject(error: unknown): void;
}

/**
 * Turns a function of many inputs into a function of one, so that concurrent requests share a statement or a commit.
 * A batch starts after all its inputs arrived, so no answer is older than its question. An Error among the outputs
 * fails that input alone, and so does an input that Postgres refuses: `run` must then have stored nothing.
 */
export function batched<Input, Output>(
  run: (inputs: Input[]) => Promise<Answer<Output>[]>,
  { maxSize, maxInFlight, keyOf, delayMs }: BatchLimits<Input>,
): (input: Input) => Promise<Output> {
  let queue: Waiting<Input, Output>[] = [];
  let inFlight = 0;
  let scheduled = false;

  function take(): Waiting<Input, Output>[] {
    if (!keyOf) return queue.splice(0, maxSize);
    const batch = new Map<string, Waiting<Input, Output>>();
    queue = queue.filter((waiting) => {
      const key = keyOf(waiting.input);
      if (batch.size === maxSize || batch.has(key)) return true;
      batch.set(key, waiting);
      return false;
    });
    return [...batch.values()];
  }

  async function answer(batch: Waiting<Input, Output>[]): Promise<void> {
    try {
      const outputs = await run(batch.map(({ input }) => input));
      batch.forEach(({ resolve, reject }, i) => {
        const output = outputs[i];
        if (output instanceof Error) reject(output);
        else resolve(output as Output);
      });
    } catch (error) {
      if (batch.length > 1 && asStoreError(error)?.isOutage === false) {
        for (const waiting of batch) await answer([waiting]);
      } else for (const { reject } of batch) reject(error);
    }
  }

  async function flush(): Promise<void> {
    scheduled = false;
    inFlight++;
    const batch = take();
    schedule();
    await answer(batch);
    inFlight--;
    schedule();
  }

  function schedule(): void {
    if (scheduled || inFlight === maxInFlight || queue.length === 0) return;
    scheduled = true;
    if (delayMs) setTimeout(flush, delayMs);
    else setImmediate(flush);
  }

  return (input) =>
    new Promise((resolve, reject) => {
      queue.push({ input, resolve, reject });
      schedule();
    });
}

/** Like `batched`, with a queue for each hub: on Workers each request has its own, and they may share no I/O. */
export function batchedPerHub<Hub extends object, Input, Output>(
  run: (hub: Hub, inputs: Input[]) => Promise<Answer<Output>[]>,
  limits: BatchLimits<Input>,
): (hub: Hub, input: Input) => Promise<Output> {
  const queues = new WeakMap<Hub, (input: Input) => Promise<Output>>();
  return (hub, input) => {
    const enqueue = queues.get(hub) ?? batched((inputs: Input[]) => run(hub, inputs), limits);
    queues.set(hub, enqueue);
    return enqueue(input);
  };
}

/** Makes a queue for each hub, and returns a function that runs work once the hub's earlier work has ended. */
export function oneAtATimePerHub(): <Result>(hub: object, work: () => Promise<Result>) => Promise<Result> {
  const lastEnded = new WeakMap<object, Promise<void>>();
  return (hub, work) => {
    const result = (lastEnded.get(hub) ?? Promise.resolve()).then(nextTurn).then(work);
    lastEnded.set(hub, result.then(ignore, ignore));
    return result;
  };
}

const ignore = (): void => {};

const SLICE_MS = 10;

const nextTurn = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

/** Does the work for each item, and yields to the event loop every few milliseconds. */
export async function forEachYielding<Item>(items: readonly Item[], work: (item: Item) => void): Promise<void> {
  let since = performance.now();
  for (const item of items) {
    work(item);
    if (performance.now() - since < SLICE_MS) continue;
    await nextTurn();
    since = performance.now();
  }
}

/** Returns a function that hands each value back in a turn of the event loop of its own. */
export function onePerTurn(): <Value>(value: Value) => Promise<Value> {
  let last = Promise.resolve();
  return (value) => {
    last = last.then(nextTurn);
    return last.then(() => value);
  };
}
