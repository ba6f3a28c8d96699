import type { Condition } from '../../contract/protocol.ts';
import type { Cause } from '../../domain/kinds/agent-kind.ts';
import { type SyncProblem, shorten } from '../problem.ts';
import type { Fault, OperatorHealth } from './operators.ts';

/** What one pass found. */
export interface Evidence {
  /** Why the agent is Available, if nothing says otherwise. */
  standing: Cause;
  problems: SyncProblem[];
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
  #faultsSince = new Map<string, number>();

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
    // Its reporter's time outlives a restart of the agent, and ours guards against a clock that is ahead.
    const began = ({ key, since }: Fault): number =>
      Math.min(this.#faultsSince.get(key) ?? now, Date.parse(since ?? '') || now);
    const faults = [...operators.unavailable, ...operators.degraded];
    this.#faultsSince = new Map(faults.map((fault) => [fault.key, began(fault)]));
    const counts = (fault: Fault): boolean => lasted(began(fault));

    // Only a clean pass ends Degraded: a passing fault may be hiding its cause.
    const troubled = lasted(this.#troubleSince) || this.#last.get('Degraded')?.status === 'True';
    const degraded = [
      ...problems.filter(({ lasting }) => lasting || troubled),
      ...operators.degraded.filter(counts),
      ...(lasted(this.#lagSince) ? lagging : []),
    ];
    const progressing = [
      ...waiting,
      ...problems.filter(({ lasting }) => !lasting).map(({ message }) => ({ reason: 'Retrying', message })),
      ...faults.filter((fault) => !counts(fault)).map(({ message }) => ({ reason: 'OperatorUnsteady', message })),
      ...operators.progressing,
      ...(lasted(this.#lagSince) ? [] : lagging),
      ...operators.updating,
    ];
    const unavailable = [...operators.unavailable.filter(counts), ...(lasted(this.#troubleSince) ? unreachable : [])];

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
    // An agent that has yet to see its cluster claims nothing about it.
    const unseen = (type: string): Cause[] =>
      (this.#last.get(type)?.status ?? 'Unknown') === 'Unknown' ? unreachable : [];
    const conditions = [
      held(
        condition('Available', ['False', unavailable], ['Unknown', unseen('Available')], ['True', [standing]]),
        'True',
      ),
      condition('Progressing', ['True', progressing]),
      condition('Degraded', ['True', degraded], ['Unknown', operators.undecided]),
      held(condition('Drifted', ['True', drift], ['Unknown', unseen('Drifted')]), 'False'),
    ];
    this.#last = new Map(conditions.map((one) => [one.type, one]));
    return conditions;
  }
}
