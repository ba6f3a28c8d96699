import type { ClusterDocument, KubeObject } from '../cluster/document.ts';
import { emptyObject } from '../cluster/kinds.ts';
import {
  AGENT_NAME,
  AGENT_NAMESPACE,
  CREDENTIAL_SECRET,
  ENROLMENT_KEY,
  KEYRING_KEY,
  OWN_OPERATOR,
} from '../cluster/refs.ts';
import type { JsonObject } from '../json/value.ts';
import { keysIn } from '../signing/keys.ts';
import { agentDeployment } from './deployment.ts';
import type { ManifestOptions } from './options.ts';
import { agentPermissions, type Granted } from './permissions.ts';
import { rbacObjects } from './rbac.ts';

const PROXY_KEY = 'https-proxy';

export interface ManifestRequest extends Granted {
  cluster: string;
  /** Unless `options.hubUrl` names another. */
  hubUrl: string;
  token: string;
  document: ClusterDocument;
  options?: ManifestOptions;
}

function fromSecret(name: string, key: string): JsonObject {
  return { name, valueFrom: { secretKeyRef: { name: CREDENTIAL_SECRET.name, key } } };
}

function plainSettings(settings: Record<string, string | boolean | undefined>): JsonObject[] {
  // The kubelet expands `$(NAME)` in a value unless the dollar is doubled.
  return Object.entries(settings).flatMap(([name, value]) =>
    value ? [{ name, value: String(value).replaceAll('$', () => '$$') }] : [],
  );
}

/** In place of the service address, which is the pod network's to route. */
function apiServerSettings(url: string): Record<string, string> {
  const { hostname, port } = new URL(url);
  return { KUBERNETES_SERVICE_HOST: hostname.replace(/^\[|\]$/g, ''), KUBERNETES_SERVICE_PORT: port || '443' };
}

/** Everything that `oc apply -f` needs to run an agent for one cluster, in the order to create it. */
export function agentManifest({
  cluster,
  hubUrl,
  token,
  document,
  options = {},
  ...granted
}: ManifestRequest): KubeObject[] {
  const proxyWithPassword = options.httpsProxy?.includes('@') ? options.httpsProxy : undefined;
  const env = [
    // With these a pod that starts while the API server fails can still tell the hub so.
    {
      name: 'FLEETCONF_CREDENTIALS',
      valueFrom: { secretKeyRef: { name: CREDENTIAL_SECRET.name, key: KEYRING_KEY, optional: true } },
    },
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
