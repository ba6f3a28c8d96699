import type { Condition } from '../../domain/protocol.ts';
import { type Problem, shorten } from '../problem.ts';
import type { Cause, OperatorHealth } from './operators.ts';

/** What one pass found. */
export interface Evidence {
  /** Why the agent is Available, if nothing says otherwise. */
  standing: Cause;
  problems: Problem[];
  /** A revision is held back on purpose. */
  waiting: Cause[];
  lagging: Cause[];
  drift: Cause[];
  operators: OperatorHealth;
  /** When the agent last wrote to the cluster. */
  lastWriteAt?: number;
}

type Status = Condition['status'];

const AS_EXPECTED: Cause = { reason: 'AsExpected', message: '' };
const MAX_CONDITION_MESSAGE = 2000;

/** Turns evidence into conditions, with the memory that keeps them from flapping. */
export class Conditions {
  readonly #graceMs: number;
  #last = new Map<string, Condition>();
  #troubleSince: number | undefined;
  #lagSince: number | undefined;

  constructor(graceMs: number) {
    this.#graceMs = graceMs;
  }

  update(evidence: Evidence, now: number): Condition[] {
    const { standing, problems, waiting, lagging, drift, operators, lastWriteAt } = evidence;
    const unreachable = problems.filter(({ reason }) => reason === 'ClusterUnreachable');
    this.#troubleSince = problems.length > 0 ? (this.#troubleSince ?? now) : undefined;
    // A lag found on starting up is dated from the last write, so that a restart does not clear Degraded.
    const noticed = this.#lagSince ?? (this.#last.size === 0 ? (lastWriteAt ?? now) : now);
    if (lagging.length > 0) this.#lagSince = Math.max(noticed, lastWriteAt ?? 0);
    else if (problems.length === 0) this.#lagSince = undefined;
    const lasted = (since: number | undefined): boolean => since !== undefined && now - since >= this.#graceMs;

    // Only a clean pass ends Degraded: a passing fault may be hiding its cause.
    const troubled = lasted(this.#troubleSince) || this.#last.get('Degraded')?.status === 'True';
    const degraded = [
      ...problems.filter(({ lasting }) => lasting || troubled),
      ...operators.degraded,
      ...(lasted(this.#lagSince) ? lagging : []),
    ];
    const progressing = [
      ...waiting,
      ...problems.filter(({ lasting }) => !lasting).map(({ message }) => ({ reason: 'Retrying', message })),
      ...operators.progressing,
      ...(lasted(this.#lagSince) ? [] : lagging),
    ];
    const unavailable = [...operators.unavailable, ...(lasted(this.#troubleSince) ? unreachable : [])];

    const condition = (type: string, ...choices: [Status, Cause[]][]): Condition => {
      const [status, causes] = choices.find(([, found]) => found.length > 0) ?? ['False', [AS_EXPECTED]];
      const last = this.#last.get(type);
      const message = [...new Set(causes.map((cause) => cause.message))].join('\n');
      return {
        type,
        status,
        reason: causes[0]?.reason,
        message: shorten(message, MAX_CONDITION_MESSAGE),
        lastTransitionTime: last?.status === status ? last.lastTransitionTime : new Date(now).toISOString(),
      };
    };
    // What could not be looked at stays as it was.
    const blind = problems.some(({ lasting }) => !lasting);
    const held = (fresh: Condition, healthy: Status): Condition =>
      (blind && fresh.status === healthy && this.#last.get(fresh.type)) || fresh;
    const conditions = [
      held(condition('Available', ['False', unavailable], ['True', [standing]]), 'True'),
      condition('Progressing', ['True', progressing]),
      condition('Degraded', ['True', degraded], ['Unknown', operators.undecided]),
      held(condition('Drifted', ['True', drift]), 'False'),
    ];
    this.#last = new Map(conditions.map((one) => [one.type, one]));
    return conditions;
  }
}
