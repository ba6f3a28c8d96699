// Who may do what. Each use case asks here first, and the API reads the same table for its early 403 and `x-roles`.
import type { Role } from '../../contract/index.ts';
import { HubError } from '../core/error.ts';

const ADMINS: readonly Role[] = ['admin'];
const EDITORS: readonly Role[] = ['editor', ...ADMINS];
const PLANNERS: readonly Role[] = ['planner', ...EDITORS];
const READERS: readonly Role[] = ['viewer', ...PLANNERS];
const AGENTS: readonly Role[] = ['agent', 'enrolled'];

/** An action that has a route is named by the route's `operationId`. */
export const ROLES_FOR = {
  listClusters: READERS,
  getCluster: READERS,
  getEffectiveDocument: READERS,
  listClusterObjects: READERS,
  getClusterHosts: READERS,
  putCluster: EDITORS,
  patchCluster: EDITORS,
  deleteCluster: EDITORS,
  adoptCluster: EDITORS,
  holdCluster: EDITORS,
  unholdCluster: EDITORS,
  acceptFailure: EDITORS,
  continueProcedure: EDITORS,
  validate: READERS,
  importCluster: READERS,

  listRevisions: READERS,
  getRevision: READERS,
  diffRevisions: READERS,
  rollBackCluster: EDITORS,

  getBundle: [...READERS, ...AGENTS],
  getCloudConf: [...READERS, ...AGENTS],
  getStatus: READERS,
  putStatus: [...AGENTS, ...ADMINS],
  requestPermit: AGENTS,
  getSchemas: READERS,
  putSchemas: [...AGENTS, ...ADMINS],

  listProfiles: READERS,
  getProfile: READERS,
  putProfile: EDITORS,
  deleteProfile: EDITORS,
  listProfileRevisions: READERS,
  getProfileRevision: READERS,
  rollBackProfile: EDITORS,

  listRollouts: READERS,
  getRollout: READERS,
  getRolloutChange: READERS,
  listRolloutMembers: READERS,
  pauseRollout: EDITORS,
  resumeRollout: EDITORS,
  abortRollout: EDITORS,
  approveRollout: EDITORS,

  listPolicies: READERS,
  getPolicy: READERS,
  putPolicy: ADMINS,
  deletePolicy: ADMINS,

  listPools: READERS,
  getPool: READERS,
  putPool: EDITORS,
  deletePool: EDITORS,
  allocate: EDITORS,
  releaseAllocation: EDITORS,
  listAddresses: READERS,

  createPlan: PLANNERS,
  createPlanPart: PLANNERS,
  listPlans: READERS,
  getPlan: READERS,
  approvePlan: EDITORS,
  applyPlan: EDITORS,
  listOwners: READERS,

  getFleetSummary: READERS,
  listUpgradeChecks: READERS,
  getUpgradeSummary: READERS,
  getCalendar: READERS,
  listDisruptions: READERS,
  listAudit: READERS,
  getAuditEvent: READERS,
  getMetrics: READERS,

  listIssuers: ADMINS,
  getIssuer: ADMINS,
  putIssuer: ADMINS,
  deleteIssuer: ADMINS,

  listWebhooks: ADMINS,
  getWebhook: ADMINS,
  putWebhook: ADMINS,
  deleteWebhook: ADMINS,
  whoami: READERS,

  listTokens: ADMINS,
  createToken: ADMINS,
  revokeToken: ADMINS,
  createAgentToken: ADMINS,
  createAgentManifest: ADMINS,
  exchangeCredential: ['enrolment', 'enrolled'],

  // These have no route of their own.
  seeSecrets: [...EDITORS, ...AGENTS],
  force: ADMINS,
  breakGlass: ADMINS,
  rollBackNow: ADMINS,
} satisfies Record<string, readonly Role[]>;

export type Action = keyof typeof ROLES_FOR;

/** All that the table needs to know of a caller, however it signed in. */
interface Principal {
  role: Role;
  /** Set for an agent. */
  cluster: { name: string } | null;
}

export function may({ role }: Principal, action: Action): boolean {
  const roles: readonly Role[] = ROLES_FOR[action];
  return roles.includes(role);
}

/** Throws unless the caller may take the action. An agent may take it only on its own `cluster`. */
export function authorise(caller: Principal, action: Action, cluster?: string): void {
  if (!may(caller, action)) {
    const roles = ROLES_FOR[action].join(' or ');
    throw new HubError('forbidden', `${action} takes a token of role ${roles}; this one is ${caller.role}`);
  }
  if (caller.cluster && caller.cluster.name !== cluster) {
    throw new HubError('forbidden', `This token is for the cluster ${caller.cluster.name} alone`);
  }
}
