// The operations that change many clusters, or govern such changes: profiles, rollouts, policies and plans.
import { ADMINS, EDITORS, operation, PLANNERS, READERS } from './operation.ts';

const ROLLOUT = { description: 'The rollout.', schema: 'Rollout' } as const;

export const CHANGE_OPERATIONS = {
  listProfiles: operation('GET /v1/profiles', READERS, {
    summary: 'List profiles, by name',
    query: 'pagedByName',
    replies: { 200: { description: 'A page of profiles.', pageOf: 'Profile' } },
  }),
  getProfile: operation('GET /v1/profiles/{name}', READERS, {
    summary: 'Read a profile',
    replies: { 200: { description: 'The profile. Its ETag is its revision.', schema: 'Profile' } },
  }),
  putProfile: operation('PUT /v1/profiles/{name}', EDITORS, {
    summary: 'Create or replace a profile, and roll it out',
    description: 'A change that is invalid for any selected cluster is refused whole.',
    query: 'profileWriteQuery',
    headers: 'preconditionHeaders',
    body: { schema: 'ProfileRequest', resource: 'Profile' },
    replies: {
      200: { description: 'The profile and its plan.', schema: 'WrittenProfile' },
      201: { description: 'The new profile and its plan.', schema: 'WrittenProfile' },
    },
  }),
  deleteProfile: operation('DELETE /v1/profiles/{name}', EDITORS, {
    summary: 'Withdraw a profile, by its own rollout policy',
    query: 'writeQuery',
    headers: 'preconditionHeaders',
    replies: { 200: { description: 'The plan.', schema: 'DeletedProfile' } },
  }),
  listProfileRevisions: operation('GET /v1/profiles/{name}/revisions', READERS, {
    summary: "List a profile's revisions, newest first",
    query: 'pagedByNumber',
    replies: { 200: { description: 'A page of revisions.', pageOf: 'ProfileRevisionSummary' } },
  }),
  getProfileRevision: operation('GET /v1/profiles/{name}/revisions/{n}', READERS, {
    summary: "Read a profile's revision and what it changed",
    replies: { 200: { description: 'The revision.', schema: 'ProfileRevision' } },
  }),
  rollBackProfile: operation('POST /v1/profiles/{name}/rollback', EDITORS, {
    summary: 'Return a profile to an earlier revision',
    description: 'This makes a new revision, which keeps the present rollout policy and goes through its waves.',
    query: 'writeQuery',
    headers: 'preconditionHeaders',
    body: { schema: 'ProfileRollbackRequest', optional: true },
    replies: { 200: { description: 'The plan.', schema: 'RolledBackProfile' } },
  }),

  listRollouts: operation('GET /v1/rollouts', READERS, {
    summary: 'List rollouts, newest first',
    query: 'RolloutFilter',
    replies: { 200: { description: 'A page of rollouts.', pageOf: 'Rollout' } },
  }),
  getRollout: operation('GET /v1/rollouts/{id}', READERS, {
    summary: 'Read a rollout, wave by wave',
    replies: { 200: ROLLOUT },
  }),
  getRolloutChange: operation('GET /v1/rollouts/{id}/change', READERS, {
    summary: "Read what a rollout's clusters get from it",
    replies: { 200: { description: 'Their diffs and impact, grouped.', schema: 'Preview' } },
  }),
  listRolloutMembers: operation('GET /v1/rollouts/{id}/clusters', READERS, {
    summary: "List a rollout's clusters",
    query: 'MemberFilter',
    replies: { 200: { description: 'A page of clusters.', pageOf: 'RolloutMember' } },
  }),
  pauseRollout: operation('POST /v1/rollouts/{id}/pause', EDITORS, {
    summary: 'Give the change to no further cluster',
    query: 'pauseQuery',
    replies: { 200: ROLLOUT },
  }),
  resumeRollout: operation('POST /v1/rollouts/{id}/resume', EDITORS, {
    summary: 'Go on with a paused rollout',
    description: 'Failed clusters are judged again, with a new deadline.',
    query: 'resumeQuery',
    replies: { 200: ROLLOUT },
  }),
  approveRollout: operation('POST /v1/rollouts/{id}/approve', EDITORS, {
    summary: 'Approve the wave that waits for it',
    description: 'It fails with 403 for whoever planned or applied the change.',
    query: 'approveQuery',
    replies: { 200: ROLLOUT },
  }),
  abortRollout: operation('POST /v1/rollouts/{id}/abort', EDITORS, {
    summary: 'End a rollout',
    description:
      'Every cluster keeps what it has. `rollback` also works after an abort. It undoes a completed rollout by a new one, which is then the reply. Asking again changes nothing.',
    query: 'abortQuery',
    replies: { 200: ROLLOUT },
  }),

  listPolicies: operation('GET /v1/policies', READERS, {
    summary: 'List policies, by name',
    query: 'pagedByName',
    replies: { 200: { description: 'A page of policies.', pageOf: 'Policy' } },
  }),
  getPolicy: operation('GET /v1/policies/{name}', READERS, {
    summary: 'Read a policy, and which clusters take its places',
    replies: { 200: { description: 'The policy. Its ETag is its revision.', schema: 'Policy' } },
  }),
  putPolicy: operation('PUT /v1/policies/{name}', ADMINS, {
    summary: 'Create or replace a policy',
    query: 'writeQuery',
    headers: 'preconditionHeaders',
    body: { schema: 'PolicyRequest', resource: 'Policy' },
    replies: {
      200: { description: 'The policy.', schema: 'WrittenPolicy' },
      201: { description: 'The new policy.', schema: 'WrittenPolicy' },
    },
  }),
  deletePolicy: operation('DELETE /v1/policies/{name}', ADMINS, {
    summary: 'Delete a policy',
    description: 'The revisions that only it held back are served.',
    query: 'writeQuery',
    headers: 'preconditionHeaders',
    replies: {
      200: { description: 'In a dry run: the changes that it holds back.', schema: 'Preview' },
      204: { description: 'It is gone.' },
    },
  }),

  createPlan: operation('POST /v1/plans', PLANNERS, {
    summary: 'Plan a set of documents',
    description: 'They are judged by the state that they make together. Only the plan is stored.',
    query: 'dryRunQuery',
    body: { schema: 'PlanRequest' },
    replies: {
      200: { description: 'The plan of a dry run, which cannot be applied.', schema: 'Plan' },
      201: { description: 'The plan.', schema: 'Plan' },
    },
  }),
  createPlanPart: operation('POST /v1/plan-parts', PLANNERS, {
    summary: 'Send documents ahead, for a plan that is too large for one request',
    body: { schema: 'PlanPartRequest' },
    replies: { 201: { description: "The id to list in the plan's `parts`.", schema: 'PlanPart' } },
  }),
  listPlans: operation('GET /v1/plans', READERS, {
    summary: 'List plans, newest first',
    query: 'PlanFilter',
    replies: { 200: { description: 'A page of plans, without their changes.', pageOf: 'PlanHeader' } },
  }),
  getPlan: operation('GET /v1/plans/{id}', READERS, {
    summary: 'Read a plan',
    replies: { 200: { description: 'The plan.', schema: 'Plan' } },
  }),
  approvePlan: operation('POST /v1/plans/{id}/approve', EDITORS, {
    summary: 'Approve a plan',
    description:
      'It fails with 403 for the author, and for a token that the author made, and with 409 if the plan is known to be stale. One person counts once. A dry run gives the plan as it is today, and fails with 409 if that is stale or the caller has approved it.',
    query: 'commandQuery',
    replies: { 200: { description: 'The plan.', schema: 'Plan' } },
  }),
  applyPlan: operation('POST /v1/plans/{id}/apply', EDITORS, {
    summary: 'Apply a plan, all or nothing',
    description:
      'It fails with 409 if the plan is stale or expired, and with 403 if it lacks an approval. A second call changes nothing. A dry run fails in the same way, and gives the waits and warnings of today.',
    query: 'commandQuery',
    body: { schema: 'ApplyRequest', optional: true },
    replies: { 200: { description: 'The applied plan.', schema: 'Plan' } },
  }),
  listOwners: operation('GET /v1/owners', READERS, {
    summary: 'List owners with their last applied commits, by name',
    query: 'OwnerFilter',
    replies: { 200: { description: 'A page of owners.', pageOf: 'Owner' } },
  }),
};
