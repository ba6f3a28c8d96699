// How far a rollout has come, counted alike by the CLI and the web page.

interface Wave<State extends string> {
  counts: Record<State, number>;
}

/** The number of clusters in these waves, or of those among them in one of `states`. */
export function countOf<State extends string>(waves: Wave<State>[], ...states: NoInfer<State>[]): number {
  return waves
    .flatMap(({ counts }) => (states.length > 0 ? states.map((state) => counts[state]) : Object.values<number>(counts)))
    .reduce((sum, count) => sum + count, 0);
}

interface GoneBack {
  clusters: number;
  reported: number;
}

/** Undefined unless these are waves of a rollback, or of an undo. */
export function goneBackIn(waves: readonly { rollback: GoneBack | null }[]): GoneBack | undefined {
  const counts = waves.flatMap(({ rollback }) => rollback ?? []);
  const sum = (key: keyof GoneBack): number => counts.reduce((total, each) => total + each[key], 0);
  return counts.length > 0 ? { clusters: sum('clusters'), reported: sum('reported') } : undefined;
}

/** To a person, a rollout that goes back and an undo are the same thing. */
export const isRollback = ({ direction, undo }: { direction: string; undo: boolean }): boolean =>
  direction === 'back' || undo;

/** The last wave takes the clusters that match no other, and is left out while there are none. */
export function shownWaves<Each extends Wave<string>>({ waves }: { waves: Each[] }): Each[] {
  return waves.length > 1 && countOf(waves.slice(-1)) === 0 ? waves.slice(0, -1) : waves;
}

/** First the one whose waves it follows. */
export function profilesInOrder({ profile, profiles }: { profile: string; profiles: readonly string[] }): string[] {
  return [...new Set([profile, ...profiles])];
}

/** The hub gives the default limit on reboots as a wait and as a warning, and once is enough. */
export function repeatsWait({ message }: { message: string }, waiting: readonly { message?: string }[]): boolean {
  return waiting.some((wait) => wait.message && message.startsWith(wait.message));
}
