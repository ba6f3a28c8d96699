// Makes a report's `observed`: what the hub must know of the live cluster to check a change and to predict its impact.
import type { Bundle } from '../contract/protocol.ts';
import type { KubeObject, Observed } from '../domain/cluster/document.ts';
import { groupKindOf, identityOf } from '../domain/cluster/object-list.ts';
import { describeRef, emptyObject, OBSERVED, POOLS, type Ref } from '../domain/cluster/refs.ts';
import { hostsReport } from '../domain/hosts/report.ts';
import { undoableIn } from '../domain/hosts/undo.ts';
import {
  fieldsOf,
  type JsonObject,
  MAX_LIST_ENTRIES,
  objectsAt,
  omit,
  ownValue,
  present,
  sameJson,
  textAt,
  valueAt,
} from '../domain/json/value.ts';
import { AGENT_KINDS, refOf, writeRuleOf } from '../domain/kinds/agent-registry.ts';
import { objectDigest } from '../domain/kinds/handling.ts';
import { PROXY } from '../domain/kinds/proxy/objects.ts';
import { NODE_INPUTS } from '../domain/nodes/policy.ts';
import { findOversize } from '../domain/schema/faults.ts';
import { contentOf, stepsOf } from './apply/fields.ts';
import { outcomeOf, recordOf } from './apply/plan.ts';
import { type ApplyStep, isDone } from './apply/step.ts';
import type { Originals } from './apply/undo.ts';
import { FIELD_MANAGER } from './kube/client.ts';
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

/**
 * The parts' objects as they would be with every field of the agent's put back, so that the hub can tell what dropping
 * a field does. The Proxy and the ConfigMaps may hold credentials, so their values are left out.
 */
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

/** A report may hold 3 MiB, of which the cloud config and the trust bundle can take two. */
const MAX_BYTES = 256 * 1024;
/** How deep `observed.managedObjects[ID].live` lies in a report, whose nesting the hub limits. */
const DEPTH_IN_REPORT = 5;
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

function manifestOf(live: KubeObject): KubeObject {
  const { name, namespace, labels } = live.metadata;
  const annotations = present(omit(fieldsOf(live.metadata.annotations), [LAST_APPLIED]));
  const metadata = { name, ...present({ namespace, labels, annotations }) };
  return { ...(omit(live, ['status']) as KubeObject), metadata };
}

/** Whether another field manager owns something that a manifest can state. A controller's status or finalizer is not that. */
function hasOthersFields(live: KubeObject): boolean {
  return objectsAt(live, 'metadata', 'managedFields').some(
    ({ manager, fieldsV1 }) =>
      manager !== FIELD_MANAGER &&
      (stepsOf(fieldsV1).some((step) => step !== 'f:status' && step !== 'f:metadata') ||
        ['f:labels', 'f:annotations'].some((step) => valueAt(fieldsV1, ['f:metadata', step]))),
  );
}

/**
 * The live objects that may hold a change by hand, by identity. With them the hub can adopt such a change, and can tell
 * that a revision asks for what the cluster already has. Where not all fit into a report, those that differ from the
 * bundle go first, and then the smallest.
 */
function liveManifests(snapshot: Snapshot, steps: readonly ApplyStep[]): Map<string, KubeObject> {
  const candidates = steps.flatMap((step) => {
    const live = snapshot.object(step.ref);
    // A Secret's values never leave the cluster.
    if (!live || step.leaves || groupKindOf(live) === 'Secret') return [];
    if (isDone(step) && !hasOthersFields(live)) return [];
    const manifest = manifestOf(live);
    if (findOversize(manifest, MAX_LIST_ENTRIES, DEPTH_IN_REPORT)) return [];
    return { step, manifest, bytes: Buffer.byteLength(JSON.stringify(manifest)) };
  });
  candidates.sort((a, b) => Number(isDone(a.step)) - Number(isDone(b.step)) || a.bytes - b.bytes);
  const manifests = new Map<string, KubeObject>();
  let room = MAX_BYTES;
  for (const { step, manifest, bytes } of candidates) {
    if (bytes > room) continue;
    room -= bytes;
    manifests.set(identityOf(step.wanted), manifest);
  }
  return manifests;
}

/** Mirror sets can be long. Without them the hub assumes the worst, which is better than a report that it refuses. */
const MAX_INPUT_CHARACTERS = 256 * 1024;

/** The object as it would be if it left the document and were not deleted. */
function withoutOurFields(live: KubeObject, known: Originals, bundle: Bundle): KubeObject {
  const [wanted, key] = [emptyObject(refOf(live)), describeRef(refOf(live))];
  const previous = bundle.objects.findLast((object) => describeRef(refOf(object)) === key);
  return outcomeOf({ rule: writeRuleOf(wanted, bundle), wanted, leaves: true, previous }, known, live, bundle).next;
}

function nodeInputsIn(snapshot: Snapshot, { applied, pending, originals }: State): KubeObject[] | undefined {
  const refs = [...NODE_INPUTS, POOLS];
  if (snapshot.problems(refs).length > 0) return undefined;
  const listed = refs.flatMap((ref) =>
    ref.name ? (snapshot.object(ref) ?? []) : objectsAt(snapshot.object(ref), 'items'),
  ) as KubeObject[];
  const inputs = listed.flatMap((item): KubeObject[] => {
    const ref = refOf(item);
    // The lists were read before this pass's writes, so a single reading of the object is newer.
    const live = snapshot.readings.has(describeRef(ref)) ? snapshot.object(ref) : item;
    const [known, bundle] = [recordOf(ownValue(originals, describeRef(ref)), live), applied ?? pending];
    if (!live || known?.created) return [];
    const { apiVersion, kind, metadata, spec } = known && bundle ? withoutOurFields(live, known, bundle) : live;
    const own = omit(fieldsOf(spec), ['configuration', 'paused']);
    return [
      { apiVersion, kind, metadata: { name: metadata.name, ...present({ labels: metadata.labels }) }, spec: own },
    ];
  });
  const fits = JSON.stringify(inputs).length <= MAX_INPUT_CHARACTERS && !findOversize(inputs, MAX_LIST_ENTRIES);
  return fits ? inputs : undefined;
}

/** What the hub needs to tell what a change of `objects` will do. Only an entry's `live` can hold a credential. */
export function objectsObserved(snapshot: Snapshot, state: State, steps: readonly ApplyStep[]): Observed {
  const { applied, pending, originals } = state;
  const bundle = applied ?? pending;
  const listed = steps.filter(
    ({ ref, leaves }) =>
      ref.grantedByKind && snapshot.problems([ref]).length === 0 && (!leaves || snapshot.object(ref)),
  );
  const manifests = liveManifests(snapshot, listed);
  const entries = listed.map(({ ref, wanted, leaves, state: reached }) => {
    const live = snapshot.object(ref);
    const known = recordOf(ownValue(originals, describeRef(ref)), live);
    const isFound = live && known && bundle && !known.created;
    const matches = !leaves && isDone({ state: reached });
    const entry = {
      exists: live !== undefined,
      origin: known && (known.created ? 'created' : 'found'),
      restores: isFound ? !sameJson(contentOf(withoutOurFields(live, known, bundle)), contentOf(live)) : undefined,
      matches: matches ? objectDigest(wanted).slice(0, 16) : undefined,
      undoable: known?.hosts && undoableIn(live, known.hosts).slice(0, MAX_LIST_ENTRIES),
      live: manifests.get(identityOf(wanted)),
    };
    return [identityOf(wanted), entry];
  });
  return {
    pools: present(
      Object.fromEntries(poolsIn(snapshot.object).map(({ name, nodes }) => [name, nodes.total])),
    ) as Observed['pools'],
    hosts: snapshot.hosts.nodes.length > 0 ? hostsReport(snapshot.hosts.nodes) : undefined,
    missing: snapshot.missing.length > 0 ? snapshot.missing : undefined,
    nodeInputs: nodeInputsIn(snapshot, state),
    managedObjects: entries.length > 0 ? Object.fromEntries(entries) : undefined,
  };
}
