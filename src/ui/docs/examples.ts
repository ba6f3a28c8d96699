// A shell example for each operation. A test runs them all, in the order of the page.
import { ownValue } from '../../domain/json/value.ts';

const CLUSTER = {
  labels: { example: 'true' },
  release: '4.20',
  infrastructure: {
    spec: { cloudConfig: { name: 'cloud-provider-config', key: 'config' }, platformSpec: { type: 'AWS' } },
    status: { platformStatus: { type: 'AWS', aws: { region: 'us-east-1' } } },
  },
  cloudConfig: { data: { config: '[Global]' } },
};
const POOL = { domain: 'example', cidr: '10.128.0.0/9' };
const POLICY = { selector: 'example=true', maxDisrupted: 1 };
const PROFILE = {
  selector: 'example=true',
  config: { operatorNetwork: { spec: { logLevel: 'Debug' } } },
  rollout: { soakSeconds: 60 },
};
const DOCUMENTS = { documents: [{ kind: 'Pool', name: 'example', ...POOL, reserved: ['10.255.0.0/16'] }] };
const BLOCK = { cluster: 'example', purpose: 'pods', prefixLength: 16 };

const json = (body: object): string => ` --json '${JSON.stringify(body)}'`;

export const SET_UP = `hub() { curl -sS --fail-with-body -H "Authorization: Bearer $FLEETCONF_TOKEN" -X "$1" "$FLEETCONF_URL$2" "\${@:3}"; }
hub PUT /v1/clusters/example${json(CLUSTER)}
hub PUT /v1/pools/example${json(POOL)}
hub PUT /v1/policies/example${json(POLICY)}
hub PUT /v1/profiles/example${json(PROFILE)}`;

interface Example {
  query?: string;
  body?: object;
  /** The status and the cause, where the set-up cannot give the operation what it needs. */
  refused?: [number, string];
}

const dryRun = 'dryRun=true';

/** An operation that is not listed needs nothing but its path. */
const EXAMPLES: Record<string, Example> = {
  validate: { body: { cluster: { release: '4.20' } } },
  importCluster: {
    body: {
      files: [
        {
          text: 'apiVersion: config.openshift.io/v1\nkind: Network\nmetadata: {name: cluster}\nspec: {networkType: OVNKubernetes}',
        },
      ],
    },
  },
  listClusters: { query: 'selector=example%3Dtrue' },
  putCluster: { query: dryRun, body: CLUSTER },
  patchCluster: { body: { labels: { team: 'network' } } },
  deleteCluster: { query: dryRun },
  adoptCluster: { query: dryRun, refused: [409, 'until an agent has reported'] },
  rollBackCluster: { query: dryRun, body: { revision: 1 } },
  holdCluster: { body: { reason: 'INC-4211' } },
  continueProcedure: { query: dryRun, refused: [409, 'unless a migration waits for a person'] },
  acceptFailure: { refused: [409, 'unless the cluster is disrupted or has failed a rollout'] },
  putStatus: { query: dryRun, body: { appliedRevision: 1, conditions: [{ type: 'Available', status: 'True' }] } },
  requestPermit: {
    body: { revision: 1, digest: '', appliedRevision: 0, disrupts: false, repairs: [] },
    refused: [403, "for any token but an agent's"],
  },
  getSchemas: { refused: [404, 'until an agent has sent them'] },
  putSchemas: { body: { digest: '0'.repeat(64) }, refused: [409, 'for a digest that the hub has no schemas of'] },
  createAgentManifest: { body: { image: 'registry.example.com/fleetconf:latest', hubUrl: 'https://hub.example.com' } },
  exchangeCredential: { body: { tokenHash: '0'.repeat(64) }, refused: [403, "for any token but an agent's"] },
  putProfile: { query: dryRun, body: PROFILE },
  deleteProfile: { query: dryRun },
  rollBackProfile: { query: dryRun },
  pauseRollout: { query: 'reason=INC-4211' },
  approveRollout: { query: dryRun, refused: [409, 'unless a wave waits for approval'] },
  abortRollout: { query: 'rollback=true' },
  putPolicy: { body: POLICY },
  deletePolicy: { query: dryRun },
  createPlan: { body: DOCUMENTS },
  createPlanPart: { body: DOCUMENTS },
  approvePlan: { refused: [403, "for the plan's author"] },
  putPool: { body: POOL },
  deletePool: { query: dryRun },
  allocate: { body: BLOCK },
  listAddresses: { query: 'address=10.128.4.7' },
  listUpgradeChecks: { query: 'to=4.21' },
  getUpgradeSummary: { query: 'to=4.21' },
  getCalendar: { query: 'selector=example%3Dtrue' },
  listDisruptions: { query: 'cluster=example&since=2027-01-01' },
  listAudit: { query: 'order=desc&limit=10' },
  createToken: { body: { name: 'example', role: 'viewer' } },
  getWebhook: { refused: [404, 'until one is stored'] },
  putWebhook: { query: dryRun, body: { url: 'https://hooks.example.com/fleetconf', events: ['rollout.*'] } },
  deleteWebhook: { query: dryRun, refused: [404, 'until one is stored'] },
  getIssuer: { refused: [404, 'until one is stored'] },
  putIssuer: {
    query: dryRun,
    body: {
      url: 'https://login.example.com',
      audience: 'fleetconf',
      bindings: [{ claims: { groups: 'sre' }, role: 'editor' }],
    },
  },
  deleteIssuer: { query: dryRun, refused: [404, 'until one is stored'] },
};

/** By the path's resource, how to get an id. */
const IDS: Record<string, string> = {
  rollouts: `hub GET '/v1/rollouts?profile=example' | jq -r '.items[0].id'`,
  plans: `hub POST /v1/plans${json(DOCUMENTS)} | jq -r .id`,
  tokens: `hub POST /v1/tokens${json({ name: 'example', role: 'viewer' })} | jq -r .id`,
};
const PLACEHOLDERS: Record<string, string> = { id: '$ID', n: '1', event: '1', purpose: BLOCK.purpose };

export function exampleOf(operationId: string, method: string, path: string): string {
  const { query, body, refused } = ownValue(EXAMPLES, operationId) ?? {};
  const filled = path.replace(/\{(\w+)\}/g, (_, key) => PLACEHOLDERS[key] ?? 'example');
  return [
    refused && `# It answers ${refused.join(' ')}.`,
    path.includes('{id}') && `ID=$(${IDS[path.split('/')[2] ?? '']})`,
    `hub ${method.toUpperCase()} "${filled}${query ? `?${query}` : ''}"${body ? json(body) : ''}`,
  ]
    .filter(Boolean)
    .join('\n');
}
