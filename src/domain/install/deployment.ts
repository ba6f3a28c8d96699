import type { KubeObject } from '../document.ts';
import type { JsonObject } from '../json.ts';
import { AGENT_NAME, AGENT_NAMESPACE } from './refs.ts';

const HEALTH_PORT = 8080;

/** No user id is set: OpenShift assigns one from the namespace's range, and the image names one for other clusters. */
export function agentDeployment(image: string, env: JsonObject[]): KubeObject {
  const labels = (): JsonObject => ({ 'app.kubernetes.io/name': AGENT_NAME });
  const probe = (path: string, periodSeconds: number): JsonObject => ({
    httpGet: { path, port: 'health' },
    periodSeconds,
    timeoutSeconds: 5,
  });
  const container = {
    name: 'agent',
    image,
    command: ['node', '/app/dist/agent.js'],
    env: [...env, { name: 'FLEETCONF_HEALTH_ADDRESS', value: `:${HEALTH_PORT}` }],
    ports: [{ name: 'health', containerPort: HEALTH_PORT }],
    livenessProbe: probe('/healthz', 60),
    readinessProbe: probe('/readyz', 30),
    resources: { requests: { cpu: '5m', memory: '48Mi' }, limits: { cpu: '500m', memory: '192Mi' } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    terminationMessagePolicy: 'FallbackToLogsOnError',
  };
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
          securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
          containers: [container],
        },
      },
    },
  };
}
