import type { KubeObject, Observed } from '../domain/document.ts';
import type { Ref } from '../domain/install/kinds.ts';
import { OBSERVED, sourceConfigMap } from '../domain/install/refs.ts';
import { isObject, type JsonObject, valueAt } from '../domain/json.ts';
import type { Snapshot } from './kube/snapshot.ts';

/** Without all of these, no new revision can be checked. */
export const CHECKED: readonly Ref[] = [
  OBSERVED.network,
  OBSERVED.operatorNetwork,
  OBSERVED.infrastructure,
  OBSERVED.appliedRecord,
];

export function listAt(root: unknown, ...path: string[]): JsonObject[] {
  const list = valueAt(root, path);
  return Array.isArray(list) ? list.filter(isObject) : [];
}

function pick(object: KubeObject | undefined, ...keys: string[]): JsonObject | undefined {
  return object && Object.fromEntries(keys.filter((key) => isObject(object[key])).map((key) => [key, object[key]]));
}

export function sourceOf(snapshot: Snapshot): Ref | undefined {
  const name = valueAt(snapshot.object(OBSERVED.infrastructure), ['spec', 'cloudConfig', 'name']);
  return typeof name === 'string' && name ? sourceConfigMap(name) : undefined;
}

/** During an upgrade this is the release on its way in, whose CRDs are among the first things to arrive. */
function releaseOf(snapshot: Snapshot): string | undefined {
  const version = valueAt(snapshot.object(OBSERVED.clusterVersion), ['status', 'desired', 'version']);
  return typeof version === 'string' && version ? version : undefined;
}

function gatesOf(gate: KubeObject | undefined, release?: string): Pick<Observed, 'featureSet' | 'featureGates'> {
  if (!gate) return {};
  const byRelease = listAt(gate, 'status', 'featureGates');
  const resolved = byRelease.find(({ version }) => version === release) ?? byRelease[0];
  const names = (key: string): unknown[] =>
    resolved
      ? listAt(resolved, key).map(({ name }) => name)
      : ((valueAt(gate, ['spec', 'customNoUpgrade', key]) as string[] | undefined) ?? []);
  return {
    featureSet: String(valueAt(gate, ['spec', 'featureSet']) || 'Default'),
    featureGates: Object.fromEntries([
      ...names('disabled').map((name) => [name, false]),
      ...names('enabled').map((name) => [name, true]),
    ]),
  };
}

function appliedRecordOf(snapshot: Snapshot): Observed['appliedOperatorNetwork'] {
  try {
    const spec: unknown = JSON.parse(String(valueAt(snapshot.object(OBSERVED.appliedRecord), ['data', 'applied'])));
    return isObject(spec) ? { spec } : undefined;
  } catch {
    // With no record to read, the checks fall back on the live objects.
    return undefined;
  }
}

export function observedIn(snapshot: Snapshot): Observed {
  const release = releaseOf(snapshot);
  const source = sourceOf(snapshot);
  return {
    release,
    ...gatesOf(snapshot.object(OBSERVED.featureGate), release),
    network: pick(snapshot.object(OBSERVED.network), 'spec', 'status'),
    operatorNetwork: pick(snapshot.object(OBSERVED.operatorNetwork), 'spec'),
    appliedOperatorNetwork: appliedRecordOf(snapshot),
    infrastructure: pick(snapshot.object(OBSERVED.infrastructure), 'spec', 'status'),
    cloudConfig: source && pick(snapshot.object(source), 'data', 'binaryData'),
  };
}
