// Enrols a cluster's agent. The manifest that installs it holds a one-time token, which the agent trades for its own.
import { planDocument } from '../../domain/changes/document.ts';
import { Variants } from '../../domain/changes/variants.ts';
import type { ClusterDocument, KubeObject } from '../../domain/cluster/document.ts';
import { renderedDocumentOf, storedSources } from '../../domain/delivery/snapshot.ts';
import { goesForward } from '../../domain/delivery/summary.ts';
import { quote } from '../../domain/findings/wording.ts';
import { hubUrlProblem } from '../../domain/install/hub-url.ts';
import { agentManifest } from '../../domain/install/manifest.ts';
import { type ManifestOptions, manifestOptionsSchema } from '../../domain/install/options.ts';
import { type Granted, grantNamed } from '../../domain/install/permissions.ts';
import { mergePatch, textAt } from '../../domain/json/value.ts';
import { joinManaged } from '../../domain/kinds/restore.ts';
import { unsettledRollouts } from '../../domain/profiles/catalog.ts';
import { withoutSettledRollouts } from '../../domain/profiles/sources.ts';
import { deleteOtherEnrolled, isHashTaken, replaceCredential } from '../../store/access.ts';
import { insertAudit } from '../../store/audit.ts';
import { lockClusters } from '../../store/cluster-rows.ts';
import { loadCatalog } from '../../store/profiles.ts';
import { findReport } from '../../store/reports.ts';
import { authorise, type Caller } from '../access/caller.ts';
import { auditEvent } from '../audit/audit.ts';
import { loadSnapshots } from '../changes/snapshots.ts';
import { findCluster } from '../clusters/read.ts';
import { HubError, notFound, refusedField } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { announce } from '../polls/poll.ts';
import { verifyKeyOf } from '../polls/signer.ts';
import { createClusterToken } from './tokens.ts';

interface EnrolmentRequest {
  cluster: string;
  hubUrl: string;
  expiresInSeconds: number;
  options: ManifestOptions;
}

/** Prefers the URL that the agent reported to the document's. Reports are stored unchecked, so it may be no URL. */
async function internalApiServer(hub: Hub, cluster: string, document: ClusterDocument): Promise<string> {
  const observed = (await findReport(hub.store.db, cluster))?.observed;
  const url = [observed, document]
    .map((source) => textAt(source, 'infrastructure', 'status', 'apiServerInternalURI'))
    .find((text) => text && manifestOptionsSchema.shape.apiServerUrl.safeParse(text).success);
  if (url) return url;
  const message =
    "On the host's network the agent dials the API server directly, and the hub does not know where yet. " +
    "Give what `oc get infrastructure cluster -o jsonpath='{.status.apiServerInternalURI}'` prints";
  throw refusedField('apiServerUrl', message);
}

/**
 * Gathers all that the agent may be asked to write. A rollout makes a cluster's revision only once the agent has the
 * permissions for it, so this includes what rollouts have yet to bring or to take back.
 */
async function allThatMayBeServed(hub: Hub, name: string): Promise<Granted & { document: ClusterDocument }> {
  const catalog = await loadCatalog(hub.store.db);
  const [snapshot] = await loadSnapshots(hub.store.db, [name], [], 'read');
  if (!snapshot?.stored) throw notFound('cluster', name);
  const { row, newest, served, observed, schemas } = snapshot.stored;
  const rollouts = unsettledRollouts(catalog);
  const variants = new Variants(snapshot, catalog, withoutSettledRollouts(storedSources(snapshot.stored), rollouts));
  const sides = rollouts.flatMap((rollout) => [
    ...(variants.hasPartOf(rollout) ? [variants.without(rollout)] : []),
    ...(goesForward(rollout) && variants.isSelectedBy(rollout) ? [variants.with(rollout)] : []),
  ]);
  if (row.procedure) sides.push(variants.current());
  const coming = sides.flatMap((side) => planDocument(side, { live: observed, schemas, force: true }).after ?? []);
  // The agent stays on the served revision until it has reported what this manifest allows.
  const staysBehind = row.candidate?.needs?.length && served.delivery.mode === 'enforce';
  // Until the newest revision is applied, the agent still has to write what that takes away.
  const isApplied = row.appliedRevision === row.servedRevision && !row.candidate;
  const earlier = [
    ...(staysBehind ? [served.rendered] : []),
    ...(isApplied ? [] : [served, newest].flatMap(({ delivery }) => delivery.restore ?? [])),
  ];
  const all = [...coming, renderedDocumentOf(newest)];
  const enforces = all.some(({ document }) => document.mode !== 'observe');
  const merged = all.reduce<unknown>((document, each) => mergePatch(document, each.document), {});
  const document = mergePatch(merged, enforces ? { mode: null } : {}) as ClusterDocument;
  const managed = [...earlier, ...all.map(({ rendered }) => rendered)].map((each) => ({ ...each, parts: [] }));
  return { document, ...joinManaged(...managed), apis: schemas?.apis };
}

export async function createAgentManifest(hub: Hub, caller: Caller, request: EnrolmentRequest): Promise<KubeObject[]> {
  authorise(caller, 'createAgentManifest');
  const { cluster, hubUrl, expiresInSeconds } = request;
  const options = { ...request.options };
  await findCluster(hub, caller, cluster);
  const { document: effective, ...granted } = await allThatMayBeServed(hub, cluster);
  const problem = hubUrlProblem(options.hubUrl ?? hubUrl, options.allowHttp);
  if (problem) throw refusedField('hubUrl', problem);
  const unknown = options.grant?.find((name) => !grantNamed(name));
  if (unknown !== undefined) {
    const message = `${quote(unknown)} is no kind that fleetconf knows. Give its resource and group, as in externalsecrets.external-secrets.io`;
    throw refusedField('grant', message);
  }
  const [signingKey] = hub.settings.signingKeys;
  options.image ??= hub.settings.agentImage;
  options.verifyKey ??= signingKey && (await verifyKeyOf(signingKey));
  if (options.hostNetwork) options.apiServerUrl ??= await internalApiServer(hub, cluster, effective);
  const { token } = await createClusterToken(hub, caller, { role: 'enrolment', cluster, expiresInSeconds });
  return agentManifest({ cluster, hubUrl, token, document: effective, options, ...granted });
}

/** The agent makes and saves its next token first and sends only the hash, so a lost reply cannot lock it out. */
export async function exchangeCredential(hub: Hub, caller: Caller, cluster: string, tokenHash: string): Promise<void> {
  authorise(caller, 'exchangeCredential', cluster);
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
