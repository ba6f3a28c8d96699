import type { ClusterDocument, KubeObject } from '../document.ts';
import type { JsonObject } from '../json.ts';
import { agentDeployment } from './deployment.ts';
import { emptyObject } from './kinds.ts';
import type { ManifestOptions } from './options.ts';
import { agentPermissions } from './permissions.ts';
import { rbacObjects } from './rbac.ts';
import { AGENT_NAME, AGENT_NAMESPACE, CREDENTIAL_SECRET, ENROLMENT_KEY, OWN_OPERATOR } from './refs.ts';

/** No image is published, so the default is where a push to the cluster's own registry puts one. */
const DEFAULT_IMAGE = `image-registry.openshift-image-registry.svc:5000/${AGENT_NAMESPACE}/fleetconf:latest`;
const PROXY_KEY = 'https-proxy';

export interface ManifestRequest {
  cluster: string;
  /** Unless `options.hubUrl` names another. */
  hubUrl: string;
  token: string;
  document: ClusterDocument;
  objects: readonly KubeObject[];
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

/** Everything that `oc apply -f` needs to run an agent for one cluster, in the order to create it. */
export function agentManifest({
  cluster,
  hubUrl,
  token,
  document,
  objects,
  options = {},
}: ManifestRequest): KubeObject[] {
  const proxyWithPassword = options.httpsProxy?.includes('@') ? options.httpsProxy : undefined;
  const env = [
    ...plainSettings({
      FLEETCONF_URL: options.hubUrl ?? hubUrl,
      FLEETCONF_CLUSTER: cluster,
      FLEETCONF_CA: options.hubCa,
      FLEETCONF_ALLOW_HTTP: options.allowHttp,
      FLEETCONF_CLUSTER_OPERATOR: options.clusterOperator,
      HTTPS_PROXY: !proxyWithPassword && options.httpsProxy,
      NO_PROXY: options.noProxy,
    }),
    fromSecret('FLEETCONF_TOKEN', ENROLMENT_KEY),
    ...(proxyWithPassword ? [fromSecret('HTTPS_PROXY', PROXY_KEY)] : []),
  ];
  return [
    {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: AGENT_NAMESPACE, labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } },
    },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: AGENT_NAME, namespace: AGENT_NAMESPACE } },
    {
      ...emptyObject(CREDENTIAL_SECRET),
      stringData: { [ENROLMENT_KEY]: token, ...(proxyWithPassword && { [PROXY_KEY]: proxyWithPassword }) },
    },
    ...rbacObjects(agentPermissions(document, objects, options)),
    // Made here and not by the agent, so that deleting the manifest takes it away too.
    ...(options.clusterOperator ? [{ ...emptyObject(OWN_OPERATOR), spec: {} }] : []),
    agentDeployment(options.image ?? DEFAULT_IMAGE, env),
  ];
}
