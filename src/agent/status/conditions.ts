// The agent's conditions, and the optional ClusterOperator that shows them in the cluster.
import type { Condition, StatusReport } from '../../contract/protocol.ts';
import { groupOf } from '../../domain/cluster/object-list.ts';
import { AGENT_NAMESPACE, emptyObject, OWN_OPERATOR } from '../../domain/cluster/refs.ts';
import { objectsAt, valueAt } from '../../domain/json/value.ts';
import type { Cause } from '../../domain/kinds/agent-kind.ts';
import { INPUTS } from '../../domain/kinds/agent-registry.ts';
import { sameUnordered } from '../apply/compare.ts';
import { problemOf, type SyncProblem, shorten } from '../diagnostics.ts';
import type { KubeClient } from '../kube/client.ts';
import type { HealthFault, OperatorHealth } from './operators.ts';

/** What one pass found. */
interface ConditionInputs {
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

/** Makes the conditions from each pass's findings. It remembers earlier passes, so that they do not flap. */
export class Conditions {
  readonly #graceMs: number;
  #last = new Map<string, Condition>();
  #troubleSince: number | undefined;
  #lagSince: number | undefined;
  #faultsSince = new Map<string, number>();

  constructor(graceMs: number) {
    this.#graceMs = graceMs;
  }

  update(evidence: ConditionInputs, now: number): Condition[] {
    const { standing, problems, waiting, lagging, drift, operators, lastWriteAt } = evidence;
    const unreachable = problems.filter(({ reason }) => reason === 'ClusterUnreachable');
    this.#troubleSince = problems.length > 0 ? (this.#troubleSince ?? now) : undefined;
    // A lag found on starting up is dated from the last write, so that a restart does not clear Degraded.
    const noticed = this.#lagSince ?? (this.#last.size === 0 ? (lastWriteAt ?? now) : now);
    if (lagging.length > 0) this.#lagSince = Math.max(noticed, lastWriteAt ?? 0);
    else if (problems.length === 0) this.#lagSince = undefined;
    const lasted = (since: number | undefined): boolean => since !== undefined && now - since >= this.#graceMs;
    // A fault began at the earlier of two times: its condition's, which outlives a restart of the agent, and when the
    // agent first saw it, in case the operator's clock is ahead.
    const began = ({ key, since }: HealthFault): number =>
      Math.min(this.#faultsSince.get(key) ?? now, Date.parse(since ?? '') || now);
    const faults = [...operators.unavailable, ...operators.degraded];
    this.#faultsSince = new Map(faults.map((fault) => [fault.key, began(fault)]));
    const counts = (fault: HealthFault): boolean => lasted(began(fault));

    // Only a pass without problems ends Degraded, since a transient failure may be hiding the lasting one.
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
    // While a read fails, a condition does not turn healthy.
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

const RELATED = [
  { group: '', resource: 'namespaces', name: AGENT_NAMESPACE },
  ...INPUTS.filter(({ namespace }) => !namespace).map(({ kind, name }) => ({
    group: groupOf(kind),
    resource: kind.resource,
    name,
  })),
];

/** Upgradeable=False would block the cluster's updates even after the agent is gone. */
const UPGRADEABLE = { type: 'Upgradeable', status: 'True', reason: 'AsExpected', message: '' };

/** Shows the conditions in `oc get clusteroperators`. The version is the last revision that settled. */
export async function publishOperator(kube: KubeClient, report: StatusReport): Promise<SyncProblem[]> {
  try {
    const operator = emptyObject(OWN_OPERATOR);
    const live = (await kube.get(OWN_OPERATOR)) ?? (await kube.apply(OWN_OPERATOR, { ...operator, spec: {} }));
    const before = objectsAt(live, 'status', 'conditions');
    const now = `${new Date().toISOString().slice(0, 19)}Z`;
    const conditions = [...report.conditions, UPGRADEABLE].map((condition) => {
      const same = before.find(({ type, status }) => type === condition.type && status === condition.status);
      return { ...condition, lastTransitionTime: same?.lastTransitionTime ?? now };
    });
    const settled = conditions.some(({ type, status }) => type === 'Progressing' && status === 'False');
    const versions = settled
      ? [{ name: 'operator', version: `revision-${report.appliedRevision}` }]
      : objectsAt(live, 'status', 'versions');
    const status = { conditions, versions, relatedObjects: RELATED };
    if (!sameUnordered(status, valueAt(live, ['status']))) {
      await kube.apply(OWN_OPERATOR, { ...operator, status }, { subresource: 'status' });
    }
    return [];
  } catch (error) {
    return [problemOf(error, 'patch', OWN_OPERATOR)];
  }
}
