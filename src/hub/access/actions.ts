// Says which roles may take which action. Every use case asks here first, and the API asks before it reads a request.
import type { Role } from '../../contract/index.ts';
import { OPERATIONS, type OperationId } from '../../contract/operations/index.ts';
import { ADMINS, AGENTS, EDITORS } from '../../contract/operations/operation.ts';
import { HubError } from '../core/error.ts';

const ROLES_FOR_OPERATIONS = Object.fromEntries(Object.entries(OPERATIONS).map(([id, { roles }]) => [id, roles]));

/** An action is an operation of the API, or one of four privileges that several operations ask for. */
export const ROLES_FOR = {
  ...(ROLES_FOR_OPERATIONS as Record<OperationId, readonly Role[]>),
  seeSecrets: [...EDITORS, ...AGENTS],
  force: ADMINS,
  breakGlass: ADMINS,
  rollBackNow: ADMINS,
};

export type Action = keyof typeof ROLES_FOR;

/** The part of a caller that decides what it may do. */
interface Actor {
  role: Role;
  /** Set for an agent. */
  cluster: { name: string } | null;
}

export function may({ role }: Actor, action: Action): boolean {
  return ROLES_FOR[action].includes(role);
}

/** Throws unless the caller may take the action. An agent may take it only on its own `cluster`. */
export function authorise(caller: Actor, action: Action, cluster?: string): void {
  if (!may(caller, action)) {
    const roles = ROLES_FOR[action].join(' or ');
    throw new HubError('forbidden', `${action} takes a token of role ${roles}; this one is ${caller.role}`);
  }
  if (caller.cluster && caller.cluster.name !== cluster) {
    throw new HubError('forbidden', `This token is for the cluster ${caller.cluster.name} alone`);
  }
}
