import { describe, expect, test } from 'vitest';
import { parseCidr } from '../../src/domain/addresses/cidr.ts';
import { ROLES_FOR } from '../../src/hub/access/caller.ts';
import {
  getAddresses,
  getAreasOutsidePools,
  getClaimGroups,
  getDomains,
  getPoolOutlines,
} from '../../src/hub/addresses/claims.ts';
import { allocate, getPool, getPools, putPool, releaseAllocation, removePool } from '../../src/hub/addresses/pools.ts';
import { getAuditEvent, readAudit } from '../../src/hub/audit/audit.ts';
import { getCalendar, getDisruptions } from '../../src/hub/calendar/calendar.ts';
import { adoptCluster, patchCluster, putCluster, removeCluster, rollBackCluster } from '../../src/hub/clusters/edit.ts';
import { diffRevisions, getRevision, getRevisions } from '../../src/hub/clusters/history.ts';
import { acceptFailure, continueProcedure, holdCluster, unholdCluster } from '../../src/hub/clusters/hold.ts';
import { getHosts, getObjects } from '../../src/hub/clusters/objects.ts';
import {
  countFleet,
  getCluster,
  getClusters,
  getEffective,
  getFleetSummary,
  getStatus,
} from '../../src/hub/clusters/read.ts';
import { putStatus } from '../../src/hub/clusters/report.ts';
import { requestPermit } from '../../src/hub/delivery/permit.ts';
import { createPlanPart } from '../../src/hub/plans/documents.ts';
import { getOwners } from '../../src/hub/plans/owners.ts';
import { applyPlan, approvePlan, createPlan } from '../../src/hub/plans/plans.ts';
import { getPlan, getPlans } from '../../src/hub/plans/read.ts';
import { getPolicies, getPolicy, putPolicy, removePolicy } from '../../src/hub/policies/policies.ts';
import { currentEtag, getCloudConf, poll } from '../../src/hub/polls/poll.ts';
import {
  getProfile,
  getProfileClusters,
  getProfileRevision,
  getProfileRevisions,
  getProfiles,
} from '../../src/hub/profiles/read.ts';
import { rollBackProfile, writeProfile } from '../../src/hub/profiles/write.ts';
import { getSchemas, putSchemas } from '../../src/hub/releases/schemas.ts';
import { getUpgradeSummary, listUpgradeChecks } from '../../src/hub/releases/upgrade-check.ts';
import { abortRollout, approveRollout, pauseRollout, resumeRollout } from '../../src/hub/rollouts/control.ts';
import { getRolloutChange } from '../../src/hub/rollouts/preview.ts';
import {
  getRelated,
  getRollout,
  getRolloutMembers,
  getRolloutOverviews,
  getRollouts,
} from '../../src/hub/rollouts/read.ts';
import { countOpenRollouts, countRecentRollbacks } from '../../src/hub/service/operations.ts';
import { getIssuer, getIssuers, putIssuer, removeIssuer } from '../../src/hub/sign-on/issuers.ts';
import { findUnreadable } from '../../src/hub/subjects/unreadable.ts';
import { createAgentManifest, exchangeCredential } from '../../src/hub/tokens/enrolment.ts';
import { createClusterToken, createToken, getTokens, revokeToken } from '../../src/hub/tokens/tokens.ts';
import {
  getWebhook,
  getWebhookBacklogs,
  getWebhooks,
  putWebhook,
  removeWebhook,
} from '../../src/hub/webhooks/webhooks.ts';

const ADMINS = ['admin'];
const EDITORS = ['editor', ...ADMINS];
const PLANNERS = ['planner', ...EDITORS];
const READERS = ['viewer', ...PLANNERS];
const AGENTS = ['own agent', 'own enrolled'];
const CALLERS = [...READERS, ...AGENTS, 'own enrolment', 'other agent', 'other enrolled', 'other enrolment'];

function callerOf(kind) {
  const [role, whose] = kind.split(' ').reverse();
  const cluster = whose ? { name: whose === 'own' ? 'prod' : 'staging', revision: 1, digest: '' } : null;
  return { id: 'id', name: kind, role, cluster, scope: [], expiresAt: null, hash: '', requestId: null };
}

/** Any use of it throws, so a refusal is known to come before the use case has read or written anything. */
const hub = new Proxy(
  {},
  {
    get() {
      throw Object.assign(new Error('The hub was used'), { code: 'allowed' });
    },
  },
);

const page = { limit: 1, selector: [] };
const name = 'prod';
const plain =
  (useCase, ...rest) =>
  (caller) =>
    useCase(hub, caller, ...rest);
const write =
  (useCase, request?, ...rest) =>
  (caller) =>
    useCase(hub, { name, caller, ...request }, ...rest);

/** Who may take each action, written from the manual, and the use cases that take it. */
const ACTIONS = {
  listClusters: [READERS, plain(getClusters, page)],
  getCluster: [READERS, plain(getCluster, name)],
  getEffectiveDocument: [READERS, plain(getEffective, name)],
  listClusterObjects: [READERS, plain(getObjects, name)],
  getClusterHosts: [READERS, plain(getHosts, name)],
  putCluster: [EDITORS, write(putCluster, {}, {})],
  patchCluster: [EDITORS, write(patchCluster, {}, {})],
  deleteCluster: [EDITORS, write(removeCluster)],
  adoptCluster: [EDITORS, write(adoptCluster), write(adoptCluster, {}, true)],
  holdCluster: [EDITORS, plain(holdCluster, name, 'why')],
  unholdCluster: [EDITORS, plain(unholdCluster, name)],
  acceptFailure: [EDITORS, plain(acceptFailure, name)],
  continueProcedure: [EDITORS, plain(continueProcedure, name)],
  listRevisions: [READERS, plain(getRevisions, name, page)],
  getRevision: [READERS, plain(getRevision, name, 1)],
  diffRevisions: [READERS, plain(diffRevisions, name, { to: 1 })],
  rollBackCluster: [EDITORS, write(rollBackCluster, {}, 1), write(rollBackCluster)],
  getBundle: [[...READERS, ...AGENTS], plain(poll, { cluster: name }), plain(currentEtag, { cluster: name })],
  getCloudConf: [[...READERS, ...AGENTS], plain(getCloudConf, name)],
  getStatus: [READERS, plain(getStatus, name)],
  getSchemas: [READERS, plain(getSchemas, name)],
  putStatus: [[...ADMINS, ...AGENTS], write(putStatus, { conditions: [] }), write(putStatus, { conditions: [] }, true)],
  requestPermit: [AGENTS, plain(requestPermit, name, {})],
  putSchemas: [[...ADMINS, ...AGENTS], plain(putSchemas, name, { digest: '' })],
  listProfiles: [READERS, plain(getProfiles, page)],
  getProfile: [READERS, plain(getProfile, name), plain(getProfileClusters, name)],
  putProfile: [EDITORS, write(writeProfile, { spec: { selector: '', priority: 0, config: {} } })],
  deleteProfile: [EDITORS, write(writeProfile, { spec: null })],
  listProfileRevisions: [READERS, plain(getProfileRevisions, name, page)],
  getProfileRevision: [READERS, plain(getProfileRevision, name, 1)],
  rollBackProfile: [EDITORS, write(rollBackProfile)],
  listRollouts: [READERS, plain(getRollouts, page), plain(getRolloutOverviews, ['id'])],
  getRollout: [READERS, plain(getRollout, 'id'), plain(getRelated, { profiles: [] })],
  getRolloutChange: [READERS, plain(getRolloutChange, 'id')],
  listRolloutMembers: [READERS, plain(getRolloutMembers, 'id', page)],
  pauseRollout: [EDITORS, plain(pauseRollout, 'id')],
  resumeRollout: [EDITORS, plain(resumeRollout, 'id')],
  abortRollout: [EDITORS, plain(abortRollout, 'id', {})],
  approveRollout: [EDITORS, plain(approveRollout, 'id')],
  listPolicies: [READERS, plain(getPolicies, page)],
  getPolicy: [READERS, plain(getPolicy, name)],
  putPolicy: [ADMINS, write(putPolicy, {}, {})],
  deletePolicy: [ADMINS, write(removePolicy)],
  listPools: [READERS, plain(getPools, page), plain(getPoolOutlines, {})],
  getPool: [READERS, plain(getPool, name)],
  putPool: [EDITORS, plain(putPool, { name }, { cidr: '10.0.0.0/8', domain: 'corp' })],
  deletePool: [EDITORS, plain(removePool, name)],
  allocate: [EDITORS, plain(allocate, { cluster: name })],
  releaseAllocation: [EDITORS, plain(releaseAllocation, { cluster: name })],
  listAddresses: [
    READERS,
    plain(getAddresses, page),
    plain(getDomains, page),
    plain(getAreasOutsidePools, 'corp'),
    plain(getClaimGroups, 'corp', parseCidr('10.0.0.0/8')),
  ],
  createPlan: [PLANNERS, plain(createPlan, { documents: [], parts: [] })],
  createPlanPart: [PLANNERS, plain(createPlanPart, [])],
  listPlans: [READERS, plain(getPlans, page)],
  getPlan: [READERS, plain(getPlan, 'id')],
  approvePlan: [EDITORS, plain(approvePlan, 'id')],
  applyPlan: [EDITORS, plain(applyPlan, 'id')],
  listOwners: [READERS, plain(getOwners, page)],
  getFleetSummary: [READERS, plain(getFleetSummary, page), plain(countFleet, page)],
  listUpgradeChecks: [READERS, plain(listUpgradeChecks, { ...page, to: '4.21' })],
  getUpgradeSummary: [READERS, plain(getUpgradeSummary, { ...page, to: '4.21' })],
  listAudit: [READERS, plain(readAudit, page), plain(findUnreadable, [{ kind: 'plan', name }])],
  getCalendar: [READERS, plain(getCalendar, [])],
  listDisruptions: [READERS, plain(getDisruptions, page)],
  getMetrics: [READERS, plain(countOpenRollouts), plain(countRecentRollbacks), plain(getWebhookBacklogs)],
  getAuditEvent: [READERS, plain(getAuditEvent, 1)],
  listWebhooks: [ADMINS, plain(getWebhooks, page)],
  getWebhook: [ADMINS, plain(getWebhook, name)],
  putWebhook: [ADMINS, write(putWebhook, {}, { url: 'https://hooks.example.com' })],
  deleteWebhook: [ADMINS, write(removeWebhook)],
  listIssuers: [ADMINS, plain(getIssuers, page)],
  getIssuer: [ADMINS, plain(getIssuer, name)],
  putIssuer: [ADMINS, write(putIssuer, {}, {})],
  deleteIssuer: [ADMINS, write(removeIssuer)],
  listTokens: [ADMINS, plain(getTokens, page)],
  createToken: [ADMINS, plain(createToken, { role: 'admin' })],
  revokeToken: [ADMINS, plain(revokeToken, 'id')],
  createAgentToken: [ADMINS, plain(createClusterToken, { role: 'agent', cluster: name })],
  createAgentManifest: [
    ADMINS,
    plain(createAgentManifest, { cluster: name }),
    plain(createClusterToken, { role: 'enrolment', cluster: name }),
  ],
  exchangeCredential: [['own enrolment', 'own enrolled'], plain(exchangeCredential, name, 'hash')],
};

describe('a use case that is called without the API', () => {
  test('is listed here for every action but those that have none', () => {
    const without = ['validate', 'importCluster', 'whoami', 'seeSecrets', 'force', 'breakGlass', 'rollBackNow'];
    expect([...Object.keys(ACTIONS), ...without].sort()).toEqual(Object.keys(ROLES_FOR).sort());
  });

  test.each(Object.keys(ACTIONS))('authorises %s', async (action) => {
    const [allowed, ...useCases] = ACTIONS[action];
    for (const useCase of useCases) {
      for (const kind of CALLERS) {
        const outcome = await useCase(callerOf(kind)).catch((error) => error.code ?? error);
        expect([kind, outcome]).toEqual([kind, allowed.includes(kind) ? 'allowed' : 'forbidden']);
      }
    }
  });
});
