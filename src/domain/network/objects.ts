import type { KubeObject } from '../document.ts';
import type { JsonObject } from '../json.ts';
import type { Merged } from './merge.ts';

function network(group: string, spec: JsonObject): KubeObject {
  return { apiVersion: `${group}.openshift.io/v1`, kind: 'Network', metadata: { name: 'cluster' }, spec };
}

/** The cluster Network goes first: the operator would undo an operator object that is ahead of it. */
export function networkObjects({ config, spec }: Merged): KubeObject[] {
  return [...(config ? [network('config', config)] : []), network('operator', spec.raw)];
}
