import type { KubeObject } from '../domain/document.ts';
import { fleetFinding } from '../domain/fleet/rules.ts';
import { hubUrlProblem } from '../domain/install/hub-url.ts';
import { agentManifest } from '../domain/install/manifest.ts';
import type { ManifestOptions } from '../domain/install/options.ts';
import { insertAudit } from '../store/audit.ts';
import { lockClusters } from '../store/clusters.ts';
import { deleteOtherEnrolled, isHashTaken, replaceCredential } from '../store/tokens.ts';
import { announce } from './announce.ts';
import { auditEvent } from './audit.ts';
import type { Caller } from './caller.ts';
import { getRevision } from './clusters/history.ts';
import { findCluster } from './clusters/read.ts';
import { HubError, refused } from './error.ts';
import type { Hub } from './hub.ts';
import { createClusterToken } from './tokens.ts';

export interface EnrolmentRequest {
  cluster: string;
  hubUrl: string;
  expiresInSeconds: number;
  options: ManifestOptions;
}

export async function createAgentManifest(hub: Hub, caller: Caller, request: EnrolmentRequest): Promise<KubeObject[]> {
  const { cluster, hubUrl, expiresInSeconds, options } = request;
  const { row } = await findCluster(hub, caller, cluster);
  const { effective, rendered } = await getRevision(hub, caller, cluster, row.revision);
  const problem = hubUrlProblem(options.hubUrl ?? hubUrl, options.allowHttp);
  if (problem) throw refused('The request', [fleetFinding('request-field', 'hubUrl', problem)]);
  const { token } = await createClusterToken(hub, caller, { role: 'enrolment', cluster, expiresInSeconds });
  return agentManifest({ cluster, hubUrl, token, document: effective, objects: rendered.objects, options });
}

/** The agent makes and saves its next token first and sends only the hash, so a lost reply cannot lock it out. */
export function exchangeCredential(hub: Hub, caller: Caller, cluster: string, tokenHash: string): Promise<void> {
  return hub.store.transaction(async (tx) => {
    await lockClusters(tx, [cluster]);
    if (tokenHash === hub.settings.adminTokenHash || (await isHashTaken(tx, tokenHash))) {
      throw new HubError('conflict', 'The new token is in use already. Make another');
    }
    if (!caller.id || !(await replaceCredential(tx, caller.hash, tokenHash))) {
      throw new HubError('unauthenticated', 'The token has just been used up or revoked');
    }
    await deleteOtherEnrolled(tx, cluster, caller.id);
    const action = caller.role === 'enrolment' ? 'token.enrol' : 'token.rotate';
    await insertAudit(tx, [auditEvent(caller, action, caller.id, { detail: { cluster } })]);
    await announce(hub, tx, [cluster]);
  });
}
