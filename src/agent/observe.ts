import type { Bundle } from '../contract/protocol.ts';
import type { KubeObject, Observed } from '../domain/cluster/document.ts';
import { describeRef, emptyObject, type Ref } from '../domain/cluster/kinds.ts';
import { OBSERVED } from '../domain/cluster/refs.ts';
import {
  fieldsOf,
  type JsonObject,
  objectsAt,
  ownValue,
  present,
  sameJson,
  textAt,
  valueAt,
} from '../domain/json/value.ts';
import { AGENT_KINDS, writeRuleOf } from '../domain/kinds/agent-registry.ts';
import { PROXY } from '../domain/kinds/proxy/objects.ts';
import { outcomeOf } from './apply/plan.ts';
import type { Snapshot } from './kube/snapshot.ts';
import type { State } from './state.ts';
import { countNodes, poolsIn } from './status/pools.ts';

function gatesOf(gate: KubeObject | undefined, release?: string): Pick<Observed, 'featureSet' | 'featureGates'> {
  if (!gate) return {};
  const byRelease = objectsAt(gate, 'status', 'featureGates');
  const resolved = byRelease.find(({ version }) => version === release) ?? byRelease[0];
  const names = (key: string): unknown[] =>
    resolved
      ? objectsAt(resolved, key).map(({ name }) => name)
      : ((valueAt(gate, ['spec', 'customNoUpgrade', key]) as string[] | undefined) ?? []);
  return {
    featureSet: String(valueAt(gate, ['spec', 'featureSet']) || 'Default'),
    featureGates: Object.fromEntries([
      ...names('disabled').map((name) => [name, false]),
      ...names('enabled').map((name) => [name, true]),
    ]),
  };
}

export function observedIn(snapshot: Snapshot): Observed {
  // During an upgrade this is the release on its way in, whose CRDs are among the first things to arrive.
  const release = textAt(snapshot.object(OBSERVED.clusterVersion), 'status', 'desired', 'version');
  const nodeCount = countNodes(poolsIn(snapshot.object))?.total;
  const observed = { release, nodeCount, ...gatesOf(snapshot.object(OBSERVED.featureGate), release) };
  return Object.assign(observed, ...AGENT_KINDS.map((kind) => kind.observe(snapshot.object)));
}

/** With this the hub can tell what dropping a field will do. The Proxy and the ConfigMaps may hold credentials. */
export function originalIn(snapshot: Snapshot, { applied, originals }: State): Observed['original'] {
  const putBack = (ref: Ref, part: Bundle['parts'][number]): { spec: JsonObject } | undefined => {
    const [live, known] = [snapshot.object(ref), ownValue(originals, describeRef(ref))];
    if (!applied || !live || !known) return undefined;
    const subject = { rule: writeRuleOf(emptyObject(ref), applied), wanted: emptyObject(ref) };
    return { spec: fieldsOf(outcomeOf(subject, known, live, { ...applied, parts: [part] }).next.spec) };
  };
  const [proxy, running] = [putBack(PROXY, 'proxy')?.spec, fieldsOf(snapshot.object(PROXY)?.spec)];
  return present({
    network: putBack(OBSERVED.network, 'network'),
    operatorNetwork: putBack(OBSERVED.operatorNetwork, 'operatorNetwork'),
    infrastructure: putBack(OBSERVED.infrastructure, 'infrastructure'),
    proxyFields: proxy && Object.keys({ ...running, ...proxy }).filter((key) => !sameJson(running[key], proxy[key])),
  });
}
