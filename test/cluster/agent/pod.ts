import { expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { secret } from './objects.ts';

const ACCOUNT = 'system:serviceaccount:fleetconf:fleetconf-agent';
export const DEPLOYMENT = { path: '/apis/apps/v1/namespaces/fleetconf/deployments/fleetconf-agent' };

/** Each rule of a manifest's roles, with the role that holds it. */
export const rulesOf = (objects) => objects.flatMap((role) => (role.rules ?? []).map((rule) => ({ role, rule })));

/** Roles reach the API server's authorizer a moment after they are written. */
export async function ruleHolds(world, { role, rule }, expected) {
  const [resource, subresource] = rule.resources[0].split('/');
  const asked = (rule.resourceNames ?? ['']).flatMap((name) => rule.verbs.map((verb) => ({ name, verb })));
  const allowed = async (more) => {
    const resourceAttributes = {
      namespace: role.metadata.namespace,
      group: rule.apiGroups[0],
      resource,
      subresource,
      ...more,
    };
    const review = { spec: { user: ACCOUNT, resourceAttributes } };
    const { body } = await world.kube.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', review);
    return body.status.allowed;
  };
  await expect.poll(() => Promise.all(asked.map(allowed))).toEqual(asked.map(() => expected));
}

/** `agent-manifest | oc apply -f -`. Gives the manifest's objects. */
export async function installAgent(world, options = {}) {
  const manifest = await world.api('POST', '/agent-manifest', { hubUrl: world.toHub.url, ...options });
  const { stderr } = await world.kube.kubectl(['apply', '-f', '-'], manifest);
  // Pod Security only warns of a Deployment.
  expect(stderr).not.toContain('PodSecurity');
  const objects = parseAllDocuments(manifest).map((document) => document.toJS());
  await Promise.all(rulesOf(objects).map((one) => ruleHolds(world, one, true)));
  return objects;
}

export async function accountToken(world, spec = {}, account = 'fleetconf-agent') {
  const path = `/api/v1/namespaces/fleetconf/serviceaccounts/${account}/token`;
  return (await world.kube.request('POST', path, { spec })).body.status.token;
}

/** Plays the kubelet: the environment of the Deployment as the cluster holds it, under the account that it names. */
export async function podEnvironment(world) {
  const pod = (await world.get(DEPLOYMENT)).spec.template.spec;
  const settings = {};
  for (const { name, value, valueFrom } of pod.containers[0].env) {
    const source = valueFrom && (await world.get(secret('fleetconf', valueFrom.secretKeyRef.name)));
    const data = source?.data[valueFrom.secretKeyRef.key];
    if (data || !valueFrom?.secretKeyRef.optional) settings[name] = value ?? Buffer.from(data, 'base64').toString();
  }
  const token = await accountToken(world, {}, pod.serviceAccountName);
  return { ...settings, FLEETCONF_HEALTH_ADDRESS: undefined, KUBECONFIG: world.kubeconfig({ token }) };
}

export async function enrol(world, options = {}) {
  await installAgent(world, options);
  return podEnvironment(world);
}

/** Registers the cluster and enrols it, with a settle time that a test can wait out. */
export async function enrolWith(world, document, options = {}) {
  await world.put(document);
  return { ...(await enrol(world, options)), FLEETCONF_SETTLE_SECONDS: '2' };
}
