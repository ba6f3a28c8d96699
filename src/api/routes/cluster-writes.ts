// What the routes that write a cluster have in common.
import type { EditRequest } from '../../hub/clusters/edit.ts';
import type { WriteResult } from '../../hub/clusters/write.ts';
import { dryRun, flag, named, preconditionHeaders, preconditionOf, revisionTag } from '../http/parameters.ts';
import { type Call, EDITORS } from '../http/route.ts';
import { writtenCluster } from '../schemas/cluster.ts';

export const clusterWrite = {
  roles: EDITORS,
  params: named,
  query: { dryRun, force: flag("An admin's way past the `change` layer, until an agent has reported.") },
  headers: preconditionHeaders,
  replies: { 200: { description: 'The cluster, and what the write did or would do.', schema: writtenCluster } },
};

type WriteCall = Call<{ name: string }, { dryRun?: boolean; force?: boolean }, unknown>;

export function editRequest({ c, caller, params, query }: WriteCall): EditRequest {
  return { name: params.name, caller, ...query, ...preconditionOf(c) };
}

export function writeReply({ c }: WriteCall, { created, cluster }: WriteResult): Response {
  if (cluster.dryRun) return c.json(cluster);
  return c.json(cluster, created ? 201 : 200, revisionTag(cluster.revision));
}
