// The routes' writes to one cluster, each a set of one change.
import type { AdoptedCluster, WriteOutcome, WrittenCluster } from '../../contract/index.ts';
import type { ClusterAction, Precondition } from '../../domain/changes/change.ts';
import type { Caller } from '../access/caller.ts';
import type { SubmittedCluster } from '../changes/single.ts';
import { submitClusterChange } from '../changes/submit.ts';
import type { Hub } from '../core/hub.ts';
import { summarise } from './status.ts';

export interface EditRequest extends Precondition {
  name: string;
  caller: Caller;
  dryRun?: boolean;
  force?: boolean;
}

export interface WriteResult {
  created: boolean;
  cluster: WrittenCluster;
}

function submit(hub: Hub, { caller, dryRun, ...rest }: EditRequest, action: ClusterAction): Promise<SubmittedCluster> {
  return submitClusterChange(hub, caller, { kind: 'Cluster', ...rest, ...action }, dryRun);
}

function toResult({ name, created, revision, document, outcome, status }: SubmittedCluster): WriteResult {
  return { created, cluster: { name, revision, ...document, ...outcome, status: status && summarise(status) } };
}

export async function putCluster(hub: Hub, request: EditRequest, document: unknown): Promise<WriteResult> {
  return toResult(await submit(hub, request, { action: 'put', document }));
}

export async function patchCluster(hub: Hub, request: EditRequest, patch: unknown): Promise<WriteResult> {
  return toResult(await submit(hub, request, { action: 'patch', patch }));
}

/** Returns to the cluster's own document of that revision, under today's profiles. */
export async function rollBackCluster(hub: Hub, request: EditRequest, revision: number): Promise<WriteResult> {
  return toResult(await submit(hub, request, { action: 'rollback', revision }));
}

export async function adoptCluster(hub: Hub, request: EditRequest): Promise<AdoptedCluster> {
  const adopted = await submit(hub, request, { action: 'adopt' });
  return { ...toResult(adopted).cluster, unknownFields: adopted.unknownFields ?? [] };
}

/** The hub forgets the cluster, its tokens and its addresses. The cluster itself keeps all that it has. */
export async function removeCluster(hub: Hub, request: EditRequest): Promise<WriteOutcome> {
  return (await submit(hub, request, { action: 'delete' })).outcome;
}
