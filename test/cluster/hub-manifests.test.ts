import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { ROOT } from '../support/hub.ts';
import { startKube } from '../support/kube.ts';
import { describeWith } from '../support/suite.ts';

const FILE = `${ROOT}infra/hub.yaml`;
const objects = parseAllDocuments(readFileSync(FILE, 'utf8')).map((document) => document.toJS());
const ofKind = (wanted) => objects.find(({ kind }) => kind === wanted);
const { template } = ofKind('Deployment').spec;

describeWith(['kubernetes', 'crds'], "the hub's manifests", () => {
  const namespace = '/api/v1/namespaces/fleetconf-hub';
  let kube;
  let applied;

  beforeAll(async () => {
    kube = await startKube();
    applied = await kube.kubectl(['apply', '--server-side', '--validate=strict', '-f', FILE]);
    // No controller runs here to make it.
    await kube.request('POST', `${namespace}/serviceaccounts`, { metadata: { name: 'default' } });
  });
  afterAll(() => kube?.stop());

  const createPod = (name, spec) =>
    kube.request('POST', `${namespace}/pods`, { metadata: { ...template.metadata, name }, spec });

  test('are accepted without a warning', () => {
    expect(applied.stderr).toBe('');
    expect(applied.stdout.match(/serverside-applied/g)).toHaveLength(objects.length);
  });

  test('make a pod that the restricted profile admits, and that the Service and the budget select', async () => {
    expect((await createPod('hub', template.spec)).status).toBe(201);
    const lax = await createPod('lax', { ...template.spec, securityContext: {} });
    expect(lax.body.message).toContain('violates PodSecurity "restricted');
    for (const labels of [ofKind('Service').spec.selector, ofKind('PodDisruptionBudget').spec.selector.matchLabels]) {
      const selector = Object.entries(labels).map((label) => label.join('='));
      expect((await kube.request('GET', `${namespace}/pods?labelSelector=${selector}`)).body.items).toHaveLength(1);
    }
  });

  test("use the image's port", () => {
    const [{ name, containerPort }] = template.spec.containers[0].ports;
    expect(readFileSync(`${ROOT}infra/Containerfile`, 'utf8')).toContain(`HOST=0.0.0.0 PORT=${containerPort}`);
    expect(ofKind('Service').spec.ports[0].targetPort).toBe(name);
  });
});
