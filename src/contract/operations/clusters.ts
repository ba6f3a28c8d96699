// The operations on one cluster or its document, and those of its agent.
import { RECEIPT_HEADER, REPORT_WANTED_HEADER } from '../protocol.ts';
import { ADMINS, AGENTS, EDITORS, operation, READERS } from './operation.ts';

const CLUSTER = { description: 'The cluster.', schema: 'Cluster' } as const;
const WRITTEN_CLUSTER = {
  description: 'The cluster, and what the write did or would do.',
  schema: 'WrittenCluster',
} as const;

export const CLUSTER_OPERATIONS = {
  validate: operation('POST /v1/validate', READERS, {
    summary: 'Say what a cluster would say to a document',
    description: "Profiles, other clusters' addresses and the live state play no part here; a dry run has them.",
    body: { schema: 'ValidationRequest' },
    replies: { 200: { description: 'The verdict, whether or not the document is valid.', schema: 'Verdict' } },
  }),
  importCluster: operation('POST /v1/import', READERS, {
    summary: 'Make a cluster document from manifests, an install-config or a cloud.conf',
    description:
      'Send one file as the body, or several as JSON under `files`. A kustomization is refused; send what it builds.',
    query: 'importQuery',
    body: { schema: 'importBody', mediaTypes: ['application/json', 'application/yaml', 'text/plain'] },
    replies: { 200: { description: 'The document, and what was left out.', schema: 'ImportedDocument' } },
  }),

  listClusters: operation('GET /v1/clusters', READERS, {
    summary: 'List clusters, by name',
    query: 'ClusterFilter',
    replies: { 200: { description: 'A page of clusters.', pageOf: 'Cluster' } },
  }),
  getCluster: operation('GET /v1/clusters/{name}', READERS, {
    summary: "Read a cluster's own document and status",
    description: 'The reply can be put back. A viewer gets inline credentials redacted.',
    replies: { 200: { description: 'The cluster. Its ETag is its revision.', schema: 'Cluster' } },
  }),
  putCluster: operation('PUT /v1/clusters/{name}', EDITORS, {
    summary: 'Create or replace a cluster',
    description: 'A write that changes nothing makes no revision.',
    query: 'clusterWriteQuery',
    headers: 'preconditionHeaders',
    body: { schema: 'clusterDocument', resource: 'Cluster' },
    replies: { 200: WRITTEN_CLUSTER, 201: { description: 'The new cluster.', schema: 'WrittenCluster' } },
  }),
  patchCluster: operation('PATCH /v1/clusters/{name}', EDITORS, {
    summary: 'Change a cluster by JSON merge patch',
    description: 'Objects merge, lists replace, and a null removes a field.',
    query: 'clusterWriteQuery',
    headers: 'preconditionHeaders',
    body: {
      schema: 'clusterPatch',
      resource: 'Cluster',
      mediaTypes: ['application/merge-patch+json', 'application/json', 'application/yaml'],
    },
    replies: { 200: WRITTEN_CLUSTER },
  }),
  deleteCluster: operation('DELETE /v1/clusters/{name}', EDITORS, {
    summary: 'Deregister a cluster',
    description: 'The hub forgets its revisions, tokens and addresses. Nothing is removed from the cluster itself.',
    query: 'writeQuery',
    headers: 'preconditionHeaders',
    replies: { 200: { description: 'A dry run.', schema: 'WriteOutcome' }, 204: { description: 'It is gone.' } },
  }),
  getEffectiveDocument: operation('GET /v1/clusters/{name}/effective', READERS, {
    summary: "Read a cluster's document with its profiles, and where each field came from",
    replies: { 200: { description: 'The effective document.', schema: 'EffectiveDocument' } },
  }),
  listClusterObjects: operation('GET /v1/clusters/{name}/objects', READERS, {
    summary: "List a cluster's objects, each with its reported state and the layers that set it",
    replies: { 200: { description: 'All of them, in the order of applying.', schema: 'ClusterObjects' } },
  }),
  getClusterHosts: operation('GET /v1/clusters/{name}/hosts', READERS, {
    summary: "Read the network of a cluster's hosts, with what attaches to it",
    replies: { 200: { description: 'A graph for each set of alike nodes.', schema: 'ClusterHosts' } },
  }),
  adoptCluster: operation('POST /v1/clusters/{name}/adopt', EDITORS, {
    summary: "Make what the agent observes the cluster's document",
    query: 'adoptQuery',
    headers: 'preconditionHeaders',
    replies: { 200: { description: 'The cluster, and the fields that stay with it.', schema: 'AdoptedCluster' } },
  }),
  listRevisions: operation('GET /v1/clusters/{name}/revisions', READERS, {
    summary: "List a cluster's revisions, newest first",
    query: 'pagedByNumber',
    replies: { 200: { description: 'A page of revisions.', pageOf: 'RevisionSummary' } },
  }),
  getRevision: operation('GET /v1/clusters/{name}/revisions/{n}', READERS, {
    summary: 'Read a revision and what it rendered',
    replies: { 200: { description: 'The revision, which never changes.', schema: 'Revision' } },
  }),
  diffRevisions: operation('GET /v1/clusters/{name}/revisions/{n}/diff', READERS, {
    summary: 'Compare a revision with another',
    query: 'diffQuery',
    replies: { 200: { description: 'The step from one to the other.', schema: 'RevisionDiff' } },
  }),
  rollBackCluster: operation('POST /v1/clusters/{name}/rollback', EDITORS, {
    summary: "Undo the last change of a cluster's own document, or return to an earlier one",
    description:
      'This makes a new revision, under the profiles of now, and is checked like any other write. Asking again changes nothing.',
    query: 'rollbackQuery',
    headers: 'preconditionHeaders',
    body: { schema: 'RollbackRequest', optional: true },
    replies: { 200: { description: 'The cluster, and what the write did or would do.', schema: 'RolledBackCluster' } },
  }),

  holdCluster: operation('PUT /v1/clusters/{name}/hold', EDITORS, {
    summary: 'Put a cluster on emergency hold',
    description: 'It is served nothing new and its agent only observes. No write of its document lifts the hold.',
    body: { schema: 'HoldRequest' },
    replies: { 200: CLUSTER },
  }),
  unholdCluster: operation('DELETE /v1/clusters/{name}/hold', EDITORS, {
    summary: 'Lift an emergency hold',
    description:
      'Its agent enforces the document again, which undoes a fix by hand that the document lacks. It also ends a hold that a restore has caused.',
    query: 'commandQuery',
    replies: { 200: CLUSTER },
  }),
  continueProcedure: operation('POST /v1/clusters/{name}/procedure/continue', EDITORS, {
    summary: "Confirm the step of a cluster's procedure that waits for a person",
    description:
      'In an MTU migration, this says that the hosts have their new MTU. At any other step it is a conflict.',
    query: 'commandQuery',
    replies: { 200: CLUSTER },
  }),
  acceptFailure: operation('POST /v1/clusters/{name}/accept-failure', EDITORS, {
    summary: "Accept a cluster's failure, which frees its place for the next",
    replies: { 200: CLUSTER },
  }),

  getBundle: operation('GET /v1/clusters/{name}/bundle', [...READERS, ...AGENTS], {
    summary: 'Poll for what a cluster should hold',
    description: 'A viewer is refused a bundle that holds credentials.',
    query: 'pollQuery',
    ignoresUnknownQuery: true,
    headers: 'pollHeaders',
    replies: {
      200: { description: 'The bundle, with its ETag.', schema: 'Bundle' },
      304: {
        description: `Unchanged. \`Retry-After\` is set where the poll could not be held, and \`${REPORT_WANTED_HEADER}\` where the hub needs a whole report.`,
      },
    },
  }),
  getCloudConf: operation('GET /v1/clusters/{name}/cloud.conf', [...READERS, ...AGENTS], {
    summary: 'Read the rendered cloud.conf that the bundle holds',
    replies: { 200: { description: "The nodes' cloud.conf, byte for byte.", text: 'text/plain' } },
  }),
  getStatus: operation('GET /v1/clusters/{name}/status', READERS, {
    summary: "Read a cluster's status",
    description: 'The conditions of a silent agent are Unknown.',
    replies: { 200: { description: 'The status.', schema: 'ClusterStatus' } },
  }),
  putStatus: operation('PUT /v1/clusters/{name}/status', [...AGENTS, ...ADMINS], {
    summary: 'Report what is applied, and how the cluster is',
    description:
      'Without `observed`, the hub keeps the last one. A receipt that is not of the last stored report gets a 409.',
    query: 'dryRunQuery',
    ignoresUnknownQuery: true,
    headers: 'receiptHeaders',
    body: { schema: 'StatusReport' },
    replies: {
      204: {
        description: `It is stored, with its receipt in \`${RECEIPT_HEADER}\`, or in a dry run only well formed.`,
      },
    },
  }),
  requestPermit: operation('POST /v1/clusters/{name}/permit', AGENTS, {
    summary: 'Ask before disrupting the nodes, or undoing drift',
    description: 'A cluster that may disrupt its nodes keeps a place under the limits until it reports them done.',
    body: { schema: 'PermitRequest' },
    replies: { 200: { description: 'What may be written now.', schema: 'Permit' } },
  }),
  createAgentToken: operation('POST /v1/clusters/{name}/tokens', ADMINS, {
    summary: "Make a fixed token for a cluster's agent",
    description: "It reads that cluster's bundle and cloud.conf, writes its status, and does nothing else.",
    body: { schema: 'TokenOptions', optional: true },
    replies: { 201: { description: 'The token, shown this once.', schema: 'IssuedToken' } },
  }),
  createAgentManifest: operation('POST /v1/clusters/{name}/agent-manifest', ADMINS, {
    summary: "Make the manifest that installs a cluster's agent",
    description: 'It holds a one-time enrolment token, and the permissions that the present document needs.',
    body: { schema: 'AgentManifestRequest', optional: true },
    replies: { 200: { description: 'For `oc apply -f -`.', text: 'application/yaml' } },
  }),
  exchangeCredential: operation('POST /v1/clusters/{name}/credential', ['enrolment', 'enrolled'], {
    summary: "Trade an enrolment token, or rotate an agent's credential",
    description: 'The agent makes and saves its next token, then sends the hash. The old token ends at once.',
    body: { schema: 'CredentialRequest' },
    replies: { 204: { description: 'The new token holds.' } },
  }),

  listUpgradeChecks: operation('GET /v1/upgrade-check', READERS, {
    summary: 'Say what an upgrade would mean for each cluster',
    description: 'A page has at most 100 clusters. Nothing is stored.',
    query: 'UpgradeQuery',
    replies: { 200: { description: 'A page of clusters.', pageOf: 'UpgradeCheck' } },
  }),
  getUpgradeSummary: operation('GET /v1/upgrade-check/summary', READERS, {
    summary: 'Count the clusters that an upgrade would block or affect',
    description: 'It checks every cluster that matches in one request, which takes a while for thousands.',
    query: 'UpgradeFilter',
    replies: { 200: { description: 'The counts, and the clusters by what they meet.', schema: 'UpgradeSummary' } },
  }),
  getSchemas: operation('GET /v1/clusters/{name}/schemas', READERS, {
    summary: "Read the schemas that a cluster's agent last reported",
    description:
      'Saved as a file, the reply is what `fleetconf validate --crds` takes. It is 404 until an agent has sent any.',
    replies: { 200: { description: 'The schemas.', schema: 'ReportedSchemas' } },
  }),
  putSchemas: operation('PUT /v1/clusters/{name}/schemas', [...AGENTS, ...ADMINS], {
    summary: "Report the schemas of a cluster's API server",
    description:
      "They judge that cluster's writes while its `observed.schemaDigest` names them. Send the digest alone first: the answer is 409 if the hub lacks it.",
    body: { schema: 'SchemaReport' },
    replies: { 204: { description: 'The hub has them.' } },
  }),
};
