// The ways to give a cluster a new document.
import { adoptedDocument } from '../../domain/adopt.ts';
import { mergePatch } from '../../domain/json.ts';
import type { AdoptedCluster } from '../../domain/resources.ts';
import type { Caller } from '../caller.ts';
import { HubError, notFound } from '../error.ts';
import type { Hub } from '../hub.ts';
import { getRevision } from './history.ts';
import type { StoredCluster } from './subject.ts';
import { submitWrite, type WriteOptions, type WriteResult } from './write.ts';

export interface EditRequest extends WriteOptions {
  name: string;
  caller: Caller;
}

function existing(name: string, current: StoredCluster | undefined): StoredCluster {
  if (!current) throw notFound('cluster', name);
  return current;
}

export function putCluster(hub: Hub, request: EditRequest, document: unknown): Promise<WriteResult> {
  return submitWrite(hub, { ...request, cause: 'put', edit: () => document });
}

export function patchCluster(hub: Hub, request: EditRequest, patch: unknown): Promise<WriteResult> {
  return submitWrite(hub, {
    ...request,
    cause: 'patch',
    edit: (current) => mergePatch(existing(request.name, current).newest.document, patch),
  });
}

/** Returns to the cluster's own document of then, under the profiles of now. What holds changes back stays as it is now. */
export async function rollBackCluster(hub: Hub, request: EditRequest, revision: number): Promise<WriteResult> {
  const { document } = await getRevision(hub, request.caller, request.name, revision);
  return submitWrite(hub, {
    ...request,
    cause: `rollback to ${revision}`,
    edit(current) {
      const { mode, paused, maintenanceWindow } = existing(request.name, current).newest.document;
      return { ...document, mode, paused, maintenanceWindow };
    },
  });
}

export async function adoptCluster(hub: Hub, request: EditRequest): Promise<AdoptedCluster> {
  let unknownFields: string[] = [];
  const { cluster } = await submitWrite(hub, {
    ...request,
    cause: 'adopt',
    adopted: true,
    edit(current) {
      const { observed, newest } = existing(request.name, current);
      if (!observed) {
        throw new HubError(
          'conflict',
          `No agent has reported what ${request.name} holds. Enrol one in observe mode first`,
        );
      }
      const adoption = adoptedDocument(observed, newest.document);
      unknownFields = adoption.unknownFields;
      return adoption.document;
    },
  });
  return { ...cluster, unknownFields };
}
