import { writableSpec } from '../../domain/cloud/objects.ts';
import type { KubeObject } from '../../domain/document.ts';
import { KINDS, type Ref } from '../../domain/install/kinds.ts';
import { isObject, type JsonObject, mergePatch, valueAt } from '../../domain/json.ts';
import type { Bundle } from '../../domain/protocol.ts';
import { fieldPath, ourFields, ownedPart } from './fields.ts';

type Keys = string[];

const COPIED: Keys[] = [
  ['spec', 'clusterNetwork'],
  ['spec', 'serviceNetwork'],
  ['spec', 'defaultNetwork', 'type'],
];

const PROVIDER_SPEC = ['spec', 'template', 'spec', 'providerSpec', 'value'];
const MACHINES_DO_WITHOUT = ['bootType', 'categories', 'dataDisks', 'failureDomain', 'gpus', 'project'];

function keysBelow(object: KubeObject, keys: Keys): Keys[] {
  const value = valueAt(object, keys);
  return isObject(value) ? Object.keys(value).map((key) => [...keys, key]) : [];
}

/** The fields of the operator Network that come from the document's `operatorNetwork`. */
function operatorSettings(object: KubeObject): Keys[] {
  const others = ['spec,defaultNetwork', ...COPIED.map(String)];
  const fields = [...keysBelow(object, ['spec']), ...keysBelow(object, ['spec', 'defaultNetwork'])];
  return fields.filter((keys) => !others.includes(String(keys)));
}

/** The agent owns these only where it had to create Infrastructure. */
function installTimeFields(live: KubeObject): Keys[] {
  const writable = { spec: writableSpec({ infrastructure: { spec: live.spec as JsonObject } }) };
  return keysBelow(live, ['spec', 'platformSpec'])
    .flatMap((keys) => (valueAt(writable, keys) ? keysBelow(live, keys) : [keys]))
    .filter((keys) => valueAt(writable, keys) === undefined);
}

function candidates({ kind }: Ref, live: KubeObject, bundle: Bundle): Keys[] {
  if (kind === KINDS.infrastructure) return [['spec', 'cloudConfig'], ...installTimeFields(live)];
  if (kind === KINDS.machineSet) {
    return keysBelow(live, PROVIDER_SPEC).filter((keys) => !MACHINES_DO_WITHOUT.includes(String(keys.at(-1))));
  }
  if (kind !== KINDS.operatorNetwork) return [];
  return bundle.parts.includes('operatorNetwork') ? COPIED : [...COPIED, ...operatorSettings(live)];
}

/**
 * Server-side apply deletes a field that its only owner stops sending. These must outlive their place in the
 * document: they belong to a part that was dropped, which is not the same as emptied, or the cluster breaks without them.
 */
export function retainedFields(ref: Ref, wanted: KubeObject, live: KubeObject, bundle: Bundle): Keys[] {
  return candidates(ref, live, bundle).filter((keys) => valueAt(wanted, keys) === undefined);
}

/** `wanted`, and as much of the retained fields as the agent still owns, at their present values. */
export function withRetained(wanted: KubeObject, live: KubeObject, retained: Keys[]): KubeObject {
  let sent = wanted;
  for (const keys of retained) {
    const owned = valueAt(ourFields(live), fieldPath(...keys));
    if (!owned) continue;
    const patch = keys.reduceRight((value, key) => ({ [key]: value }), ownedPart(owned, valueAt(live, keys)));
    sent = mergePatch(sent, patch) as KubeObject;
  }
  return sent;
}
