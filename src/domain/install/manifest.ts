// The manifest that installs a cluster's agent: its namespace, token, RBAC and Deployment.
import type { ClusterDocument, KubeObject } from '../cluster/document.ts';
import {
  AGENT_NAME,
  AGENT_NAMESPACE,
  CREDENTIAL_SECRET,
  ENROLMENT_KEY,
  emptyObject,
  KEYRING_KEY,
  OWN_OPERATOR,
} from '../cluster/refs.ts';
import type { JsonObject } from '../json/value.ts';
import { keysIn } from '../signing/keys.ts';
import type { ManifestOptions } from './options.ts';
import { agentPermissions, type Granted, rbacObjects } from './permissions.ts';

/** No image is published, so the default is where a push to the cluster's own registry puts one. */
const DEFAULT_IMAGE = `image-registry.openshift-image-registry.svc:5000/${AGENT_NAMESPACE}/fleetconf:latest`;

/** Whether it ends in a digest, or in a tag other than `latest`. */
export function isPinned(image: string): boolean {
  return /:(?!latest$)[^:/]+$/.test(image);
}

const POD_HEALTH = { port: 8080 };
/** On the node's network the probes stay on loopback, and clear of the ports that OpenShift uses there. */
const HOST_HEALTH = { host: '127.0.0.1', port: 18_787 };

const CONTROL_PLANE = 'node-role.kubernetes.io/master';
const NOT_READY = 'node.kubernetes.io/not-ready';
/** A broken network or cloud config taints nodes with the last three. A cordon is not tolerated, or no drain would end. */
const TOLERATED = [
  CONTROL_PLANE,
  'node-role.kubernetes.io/control-plane',
  NOT_READY,
  'node.kubernetes.io/network-unavailable',
  'node.cloudprovider.kubernetes.io/uninitialized',
];
/** The agent stays on a failed node for as long as the network operator's own pod does. */
const EVICT_AFTER_SECONDS = 120;

function tolerations(): JsonObject[] {
  return [
    ...TOLERATED.map((key) => ({ key, operator: 'Exists', effect: 'NoSchedule' })),
    ...[NOT_READY, 'node.kubernetes.io/unreachable'].map((key) => ({
      key,
      operator: 'Exists',
      effect: 'NoExecute',
      tolerationSeconds: EVICT_AFTER_SECONDS,
    })),
  ];
}

/**
 * Runs the pod without the pod network or cluster DNS. A hosted cluster has no control-plane node, so one is only
 * preferred.
 */
function onHostNetwork(): JsonObject {
  const preference = { matchExpressions: [{ key: CONTROL_PLANE, operator: 'Exists' }] };
  return {
    hostNetwork: true,
    dnsPolicy: 'Default',
    affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] } },
  };
}

function agentContainer(env: JsonObject[], options: ManifestOptions): JsonObject {
  const { image = DEFAULT_IMAGE, imagePullPolicy, hostNetwork } = options;
  const { host, port }: { host?: string; port: number } = hostNetwork ? HOST_HEALTH : POD_HEALTH;
  const probe = (path: string, periodSeconds: number): JsonObject => ({
    httpGet: { path, port: 'health', ...(host && { host }) },
    periodSeconds,
    timeoutSeconds: 5,
  });
  return {
    name: 'agent',
    image,
    imagePullPolicy: imagePullPolicy ?? (isPinned(image) ? 'IfNotPresent' : 'Always'),
    command: ['node', '/app/dist/agent.js'],
    env: [...env, { name: 'FLEETCONF_HEALTH_ADDRESS', value: `${host ?? ''}:${port}` }],
    ports: [{ name: 'health', containerPort: port }],
    livenessProbe: probe('/healthz', 60),
    readinessProbe: probe('/readyz', 30),
    resources: { requests: { cpu: '5m', memory: '48Mi' }, limits: { cpu: '500m', memory: '192Mi' } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    terminationMessagePolicy: 'FallbackToLogsOnError',
  };
}

/** No user id is set: OpenShift assigns one from the namespace's range, and the image names one for other clusters. */
function agentDeployment(env: JsonObject[], options: ManifestOptions): KubeObject {
  const labels = (): JsonObject => ({ 'app.kubernetes.io/name': AGENT_NAME });
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: AGENT_NAME, namespace: AGENT_NAMESPACE, labels: labels() },
    spec: {
      replicas: 1,
      // Two agents at once could apply different revisions in turn.
      strategy: { type: 'Recreate' },
      selector: { matchLabels: labels() },
      template: {
        metadata: { labels: labels() },
        spec: {
          serviceAccountName: AGENT_NAME,
          enableServiceLinks: false,
          priorityClassName: 'system-cluster-critical',
          tolerations: tolerations(),
          ...(options.hostNetwork && onHostNetwork()),
          ...(options.imagePullSecret && { imagePullSecrets: [{ name: options.imagePullSecret }] }),
          securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
          containers: [agentContainer(env, options)],
        },
      },
    },
  };
}

const PROXY_KEY = 'https-proxy';

interface ManifestRequest extends Granted {
  cluster: string;
  /** The hub's URL, unless `options.hubUrl` names another. */
  hubUrl: string;
  token: string;
  document: ClusterDocument;
  options?: ManifestOptions;
}

function fromSecret(name: string, key: string, optional?: true): JsonObject {
  return { name, valueFrom: { secretKeyRef: { name: CREDENTIAL_SECRET.name, key, ...(optional && { optional }) } } };
}

function plainSettings(settings: Record<string, string | boolean | undefined>): JsonObject[] {
  // The kubelet expands `$(NAME)` in a value unless the dollar is doubled.
  return Object.entries(settings).flatMap(([name, value]) =>
    value ? [{ name, value: String(value).replaceAll('$', () => '$$') }] : [],
  );
}

/** Points the agent at the API server's own address, since the Service's address depends on the pod network. */
function apiServerSettings(url: string): Record<string, string> {
  const { hostname, port } = new URL(url);
  return { KUBERNETES_SERVICE_HOST: hostname.replace(/^\[|\]$/g, ''), KUBERNETES_SERVICE_PORT: port || '443' };
}

/** Everything that `oc apply -f` needs to run an agent for one cluster, in the order to create it. */
export function agentManifest(request: ManifestRequest): KubeObject[] {
  const { cluster, hubUrl, token, document, options = {}, ...granted } = request;
  const proxyWithPassword = options.httpsProxy?.includes('@') ? options.httpsProxy : undefined;
  const env = [
    // With its saved tokens, a pod that starts while the API server is down can still tell the hub so.
    fromSecret('FLEETCONF_CREDENTIALS', KEYRING_KEY, true),
    ...plainSettings({
      FLEETCONF_URL: options.hubUrl ?? hubUrl,
      FLEETCONF_CLUSTER: cluster,
      FLEETCONF_CA: options.hubCa,
      FLEETCONF_ALLOW_HTTP: options.allowHttp,
      FLEETCONF_CLUSTER_OPERATOR: options.clusterOperator,
      HTTPS_PROXY: !proxyWithPassword && options.httpsProxy,
      NO_PROXY: options.noProxy,
      FLEETCONF_CLUSTER_PROXY: true,
      FLEETCONF_VERIFY_KEY: keysIn(options.verifyKey ?? '').join(),
      ...(options.apiServerUrl && apiServerSettings(options.apiServerUrl)),
    }),
    fromSecret('FLEETCONF_TOKEN', ENROLMENT_KEY),
    ...(proxyWithPassword ? [fromSecret('HTTPS_PROXY', PROXY_KEY)] : []),
  ];
  // No stricter profile admits the host's network.
  const podSecurity = options.hostNetwork ? 'privileged' : 'restricted';
  return [
    {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: AGENT_NAMESPACE, labels: { 'pod-security.kubernetes.io/enforce': podSecurity } },
    },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: AGENT_NAME, namespace: AGENT_NAMESPACE } },
    {
      ...emptyObject(CREDENTIAL_SECRET),
      stringData: { [ENROLMENT_KEY]: token, ...(proxyWithPassword && { [PROXY_KEY]: proxyWithPassword }) },
    },
    ...rbacObjects(agentPermissions(document, granted, options)),
    // Made here and not by the agent, so that deleting the manifest takes it away too.
    ...(options.clusterOperator ? [{ ...emptyObject(OWN_OPERATOR), spec: {} }] : []),
    agentDeployment(env, options),
  ];
}
