// The handlers for profiles, rollouts, policies and plans.
import type { z } from 'zod';
import { PlanSettings } from '../../contract/index.ts';
import { isObject, type JsonObject } from '../../domain/json/value.ts';
import { fields } from '../../domain/requests/fields.ts';
import { parseBody } from '../../domain/text/parse.ts';
import { refusedField } from '../../hub/core/error.ts';
import { createPlanPart } from '../../hub/plans/documents.ts';
import { getOwners } from '../../hub/plans/owners.ts';
import { applyPlan, approvePlan, createPlan } from '../../hub/plans/plans.ts';
import { getPlan, getPlans } from '../../hub/plans/read.ts';
import { getPolicies, getPolicy, putPolicy, removePolicy } from '../../hub/policies/policies.ts';
import { getProfile, getProfileRevision, getProfileRevisions, getProfiles } from '../../hub/profiles/read.ts';
import { rollBackProfile, writeProfile } from '../../hub/profiles/write.ts';
import { abortRollout, approveRollout, pauseRollout, resumeRollout } from '../../hub/rollouts/control.ts';
import { getRolloutChange } from '../../hub/rollouts/preview.ts';
import { getRollout, getRolloutMembers, getRollouts } from '../../hub/rollouts/read.ts';
import { putReply, Reply, withEtag } from '../reply.ts';
import { checked } from '../request.ts';
import { route, writeRequest } from '../route.ts';

export const profileRoutes = [
  route('listProfiles', ({ hub, caller, query }) => getProfiles(hub, caller, query)),
  route('getProfile', async ({ hub, caller, params }) => withEtag(await getProfile(hub, caller, params.name))),
  route('putProfile', async (call) => {
    const { created, revision, outcome } = await writeProfile(call.hub, { ...writeRequest(call), spec: call.body });
    return putReply({ revision, ...call.body, ...outcome }, created, call.query.dryRun);
  }),
  route('deleteProfile', async (call) => (await writeProfile(call.hub, { ...writeRequest(call), spec: null })).outcome),
  route('listProfileRevisions', ({ hub, caller, params, query }) =>
    getProfileRevisions(hub, caller, params.name, query),
  ),
  route('getProfileRevision', ({ hub, caller, params }) => getProfileRevision(hub, caller, params.name, params.n)),
  route('rollBackProfile', (call) => rollBackProfile(call.hub, writeRequest(call), call.body.revision)),
];

export const rolloutRoutes = [
  route('listRollouts', ({ hub, caller, query }) => getRollouts(hub, caller, query)),
  route('getRollout', ({ hub, caller, params }) => getRollout(hub, caller, params.id)),
  route('getRolloutChange', ({ hub, caller, params }) => getRolloutChange(hub, caller, params.id)),
  route('listRolloutMembers', ({ hub, caller, params, query }) => getRolloutMembers(hub, caller, params.id, query)),
  route('pauseRollout', ({ hub, caller, params }) => pauseRollout(hub, caller, params.id)),
  route('resumeRollout', ({ hub, caller, params, query }) => resumeRollout(hub, caller, params.id, query)),
  route('approveRollout', ({ hub, caller, params, query }) => approveRollout(hub, caller, params.id, query)),
  route('abortRollout', ({ hub, caller, params, query: { rollback, allAtOnce, dryRun } }) =>
    abortRollout(hub, caller, params.id, { rollback, allAtOnce, dryRun }),
  ),
];

export const policyRoutes = [
  route('listPolicies', ({ hub, caller, query }) => getPolicies(hub, caller, query)),
  route('getPolicy', async ({ hub, caller, params }) => withEtag(await getPolicy(hub, caller, params.name))),
  route('putPolicy', async (call) => {
    const { created, policy } = await putPolicy(call.hub, writeRequest(call), call.body);
    return putReply(policy, created, call.query.dryRun);
  }),
  route('deletePolicy', async (call) => {
    const preview = await removePolicy(call.hub, writeRequest(call));
    return call.query.dryRun ? preview : new Reply(204, undefined);
  }),
];

/** Checks all but the documents. They are checked one by one later, as there may be more than other lists may hold. */
function readWithDocuments<Others>(schema: z.ZodType<Others>, text: string): Others & { documents: unknown[] } {
  const body = parseBody(text);
  const { documents, ...others }: JsonObject = isObject(body) ? body : {};
  const settings = checked(schema, others);
  // A list that was forgotten must not read as an empty one, which would prune everything.
  const mayBeAbsent = others.replan || (Array.isArray(others.parts) && others.parts.length > 0);
  const list = documents ?? (mayBeAbsent ? [] : undefined);
  if (Array.isArray(list)) return { ...settings, documents: list };
  throw refusedField('documents', 'It is required, as a list');
}

export const planRoutes = [
  route(
    'createPlan',
    async ({ hub, caller, query, body }) =>
      new Reply(query.dryRun ? 200 : 201, await createPlan(hub, caller, body, query.dryRun)),
    (text: string) => readWithDocuments(PlanSettings, text),
  ),
  route(
    'createPlanPart',
    ({ hub, caller, body }) => createPlanPart(hub, caller, body.documents),
    (text: string) => readWithDocuments(fields({}), text),
  ),
  route('listPlans', ({ hub, caller, query }) => getPlans(hub, caller, query)),
  route('getPlan', ({ hub, caller, params }) => getPlan(hub, caller, params.id)),
  route('approvePlan', ({ hub, caller, params, query }) => approvePlan(hub, caller, params.id, query)),
  route('applyPlan', ({ hub, caller, params, query, body }) =>
    applyPlan(hub, caller, params.id, { ...body, dryRun: query.dryRun }),
  ),
  route('listOwners', ({ hub, caller, query }) => getOwners(hub, caller, query)),
];
