import type { KubeObject } from '../../domain/document.ts';
import { describeRef, refOf } from '../../domain/install/kinds.ts';
import { OBSERVED } from '../../domain/install/refs.ts';
import { isObject, valueAt } from '../../domain/json.ts';
import { type Bundle, PROTOCOL_VERSION } from '../../domain/protocol.ts';
import { type Problem, shorten } from '../problem.ts';

/** A revision that this agent must not act on at all. */
export interface Unusable {
  revision: number;
  problem: Problem;
}

const OPERATORS_OUTPUTS = [
  OBSERVED.kubeCloudConfig,
  OBSERVED.appliedRecord,
  { ...OBSERVED.kubeCloudConfig, name: 'cloud-conf', namespace: 'openshift-cloud-controller-manager' },
].map(describeRef);

function objectFault(object: KubeObject): string | undefined {
  if (typeof valueAt(object, ['metadata', 'name']) !== 'string') return 'it holds an object without a name';
  const ref = refOf(object);
  if (!ref) return `it holds a ${object.kind} of ${object.apiVersion}, which takes a newer agent`;
  if (OPERATORS_OUTPUTS.includes(describeRef(ref))) return `${describeRef(ref)} is an operator's to write`;
  return 'status' in object ? `the status of ${describeRef(ref)} is an operator's to write` : undefined;
}

function faultOf({ protocol, mode, objects }: Bundle): string | undefined {
  if (protocol > PROTOCOL_VERSION) return `it has protocol ${protocol}, which takes a newer agent`;
  if (mode !== 'enforce' && mode !== 'observe') return `its mode is ${JSON.stringify(mode)}, which takes a newer agent`;
  return Array.isArray(objects) ? objects.map(objectFault).find(Boolean) : 'it has no list of objects';
}

/** Fields that a newer hub has added are ignored. */
export function readBundle(body: unknown): Bundle | Unusable {
  if (!isObject(body) || !Number.isSafeInteger(body.revision) || typeof body.protocol !== 'number') {
    throw new Error('The answer is not a bundle. Check that FLEETCONF_URL names a fleetconf hub.');
  }
  const bundle = body as unknown as Bundle;
  const fault = faultOf(bundle);
  if (!fault) return bundle;
  const message = shorten(`Revision ${bundle.revision} cannot be used: ${fault}.`);
  return { revision: bundle.revision, problem: { reason: 'UnsupportedBundle', message, lasting: true } };
}
