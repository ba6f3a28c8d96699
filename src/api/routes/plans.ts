import type { z } from 'zod';
import * as Api from '../../contract/index.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { isObject, type JsonObject } from '../../domain/json/value.ts';
import { fields } from '../../domain/requests/fields.ts';
import { parseBody } from '../../domain/text/parse.ts';
import { refused } from '../../hub/core/error.ts';
import { applyPlan } from '../../hub/plans/apply.ts';
import { approvePlan } from '../../hub/plans/approve.ts';
import { createPlan } from '../../hub/plans/create.ts';
import { createPlanPart } from '../../hub/plans/documents.ts';
import { getOwners } from '../../hub/plans/owners.ts';
import { getPlan, getPlans } from '../../hub/plans/read.ts';
import { type Body, checked, optionalFieldsBody } from '../http/body.ts';
import { Reply, route } from '../http/route.ts';

/** The documents are checked one by one, since there may be more of them than any other list may hold. */
function withDocuments<Rest>(schema: z.ZodType, rest: z.ZodType<Rest>): Body<Rest & { documents: unknown[] }> {
  return {
    schema,
    read(text) {
      const body = parseBody(text);
      const { documents, ...others }: JsonObject = isObject(body) ? body : {};
      const fields = checked(rest, others);
      // A list that was forgotten must not read as an empty one, which would prune everything.
      const list =
        documents ?? (others.replan || (Array.isArray(others.parts) && others.parts.length > 0) ? [] : undefined);
      if (Array.isArray(list)) return { ...fields, documents: list };
      throw refused('The request', [fleetFinding('request-field', 'documents', 'It is required, as a list')]);
    },
  };
}

export const planRoutes = [
  route('createPlan', 'POST /v1/plans', {
    summary: 'Plan a set of documents',
    description: 'They are judged by the state that they make together. Only the plan is stored.',
    query: { dryRun: Api.dryRun },
    body: withDocuments(Api.PlanRequest, Api.PlanSettings),
    replies: {
      200: { description: 'The plan of a dry run, which cannot be applied.', schema: Api.Plan },
      201: { description: 'The plan.', schema: Api.Plan },
    },
    handle: async ({ hub, caller, query, body }) =>
      new Reply(query.dryRun ? 200 : 201, await createPlan(hub, caller, body, query.dryRun)),
  }),
  route('createPlanPart', 'POST /v1/plan-parts', {
    summary: 'Send documents ahead, for a plan that is too large for one request',
    body: withDocuments(Api.PlanPartRequest, fields({})),
    replies: { 201: { description: "The id to list in the plan's `parts`.", schema: Api.PlanPart } },
    handle: ({ hub, caller, body }) => createPlanPart(hub, caller, body.documents),
  }),
  route('listPlans', 'GET /v1/plans', {
    summary: 'List plans, newest first',
    query: Api.PlanFilter,
    replies: { 200: { description: 'A page of plans, without their changes.', schema: Api.pageOf(Api.PlanHeader) } },
    handle: ({ hub, caller, query }) => getPlans(hub, caller, query),
  }),
  route('getPlan', 'GET /v1/plans/{id}', {
    summary: 'Read a plan',
    replies: { 200: { description: 'The plan.', schema: Api.Plan } },
    handle: ({ hub, caller, params }) => getPlan(hub, caller, params.id),
  }),
  route('approvePlan', 'POST /v1/plans/{id}/approve', {
    summary: 'Approve a plan',
    description:
      'It fails with 403 for the author, and for a token that the author made. One person counts once. A dry run gives the plan as it is today, and fails with 409 if that is stale or the caller has approved it.',
    query: { reason: Api.auditReason, dryRun: Api.dryRun },
    replies: { 200: { description: 'The plan.', schema: Api.Plan } },
    handle: ({ hub, caller, params, query }) => approvePlan(hub, caller, params.id, query),
  }),
  route('applyPlan', 'POST /v1/plans/{id}/apply', {
    summary: 'Apply a plan, all or nothing',
    description:
      'It fails with 409 if the plan is stale or expired, and with 403 if it lacks an approval. A second call changes nothing. A dry run fails in the same way, and gives the waits and warnings of today.',
    query: { reason: Api.auditReason, dryRun: Api.dryRun },
    body: optionalFieldsBody(Api.ApplyRequest),
    replies: { 200: { description: 'The applied plan.', schema: Api.Plan } },
    handle: ({ hub, caller, params, query, body }) =>
      applyPlan(hub, caller, params.id, { ...body, dryRun: query.dryRun }),
  }),
  route('listOwners', 'GET /v1/owners', {
    summary: 'List owners with their last applied commits, by name',
    query: Api.OwnerFilter,
    replies: { 200: { description: 'A page of owners.', schema: Api.pageOf(Api.Owner) } },
    handle: ({ hub, caller, query }) => getOwners(hub, caller, query),
  }),
];
