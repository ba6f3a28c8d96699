import { CHANGE_OPERATIONS } from './changes.ts';
import { CLUSTER_OPERATIONS } from './clusters.ts';
import { FLEET_OPERATIONS } from './fleet.ts';

export { PUBLIC_OPERATIONS } from './fleet.ts';

export type Operations = typeof CLUSTER_OPERATIONS & typeof CHANGE_OPERATIONS & typeof FLEET_OPERATIONS;
export type OperationId = keyof Operations;

/** Every operation that takes a token. */
export const OPERATIONS: Operations = { ...CLUSTER_OPERATIONS, ...CHANGE_OPERATIONS, ...FLEET_OPERATIONS };
