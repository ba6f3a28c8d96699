import * as Api from '../../contract/index.ts';
import { acceptFailure, continueProcedure, holdCluster, unholdCluster } from '../../hub/clusters/hold.ts';
import { fieldsBody } from '../http/body.ts';
import { route } from '../http/route.ts';

const replies = { 200: { description: 'The cluster.', schema: Api.Cluster } };

export const holdRoutes = [
  route('holdCluster', 'PUT /v1/clusters/{name}/hold', {
    summary: 'Put a cluster on emergency hold',
    description: 'It is served nothing new and its agent only observes. No write of its document lifts the hold.',
    body: fieldsBody(Api.HoldRequest),
    replies,
    handle: ({ hub, caller, params, body }) => holdCluster(hub, caller, params.name, body.reason),
  }),
  route('unholdCluster', 'DELETE /v1/clusters/{name}/hold', {
    summary: 'Lift an emergency hold',
    description:
      'Its agent enforces the document again, which undoes a fix by hand that the document lacks. It also ends a hold that a restore has caused.',
    query: { reason: Api.holdReason.optional(), dryRun: Api.dryRun },
    replies,
    handle: ({ hub, caller, params, query }) => unholdCluster(hub, caller, params.name, query),
  }),
  route('continueProcedure', 'POST /v1/clusters/{name}/procedure/continue', {
    summary: "Confirm the step of a cluster's procedure that waits for a person",
    description:
      'In an MTU migration, this says that the hosts have their new MTU. At any other step it is a conflict.',
    query: { reason: Api.auditReason, dryRun: Api.dryRun },
    replies,
    handle: ({ hub, caller, params, query }) => continueProcedure(hub, caller, params.name, query),
  }),
  route('acceptFailure', 'POST /v1/clusters/{name}/accept-failure', {
    summary: "Accept a cluster's failure, which frees its place for the next",
    replies,
    handle: ({ hub, caller, params }) => acceptFailure(hub, caller, params.name),
  }),
];
