import type { StatusReport } from '../../contract/protocol.ts';
import { emptyObject } from '../../domain/cluster/kinds.ts';
import { groupOf } from '../../domain/cluster/object-list.ts';
import { AGENT_NAMESPACE, OWN_OPERATOR } from '../../domain/cluster/refs.ts';
import { objectsAt, valueAt } from '../../domain/json/value.ts';
import { INPUTS } from '../../domain/kinds/agent-registry.ts';
import { sameUnordered } from '../apply/compare.ts';
import type { KubeClient } from '../kube/client.ts';
import { problemOf, type SyncProblem } from '../problem.ts';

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
