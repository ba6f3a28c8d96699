import { expect, it } from 'vitest';
import { redactRevision } from '../../src/domain/evaluation/redact.ts';
import { writeRuleOf } from '../../src/domain/kinds/agent-registry.ts';
import { MANAGED_PARTS } from '../../src/domain/kinds/handling.ts';
import { MANAGED_KINDS, partsOf } from '../../src/domain/kinds/registry.ts';
import { on, verdictOf } from './cloud/documents.ts';
import { cluster, pod } from './network/documents.ts';

const keysOf = (document, input) => verdictOf(document, input).errors.map(({ key }) => key);
const SECRET = '[Global]\npassword = hunter2\n';

it('gives each part to one kind, the same in both registries', () => {
  expect(MANAGED_KINDS.flatMap(({ schemas }) => Object.keys(schemas))).toEqual([...MANAGED_PARTS, 'objects']);
  expect(new Set(MANAGED_PARTS).size).toBe(MANAGED_PARTS.length);
});

it('counts an empty part as managed, but not a Network without a spec', () => {
  expect(partsOf({ network: {}, operatorNetwork: { spec: {} }, machineSets: {} })).toEqual([
    'operatorNetwork',
    'machineSets',
  ]);
});

it('does not take another ConfigMap in openshift-config for the cloud config', () => {
  const document = on('None', SECRET, { waive: ['hazard-inline-secret'] });
  const { rendered } = verdictOf(document);
  const metadata = { name: 'user-ca-bundle', namespace: 'openshift-config' };
  const other = { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { 'ca-bundle.crt': 'pem' } };
  const both = { ...rendered, objects: [other, ...rendered.objects] };
  const shown = redactRevision({ document, rendered: both }, true).rendered;
  expect(shown.objects[0]).toEqual(other);
  expect(JSON.stringify(shown)).not.toContain('hunter2');
  const source = rendered.objects.find((object) => object.metadata.namespace === 'openshift-config');
  expect(writeRuleOf(source, both).operators).toContain('machine-config');
  expect(writeRuleOf(other, both).operators).toEqual([]);
});

it("keeps a hazard's key when its range is widened, and not when the range moves", () => {
  const overlapping = (cidr) => cluster({ pods: [pod(cidr)], addressing: { machineNetwork: ['10.0.0.0/8'] } });
  const keys = keysOf(overlapping('10.128.0.0/14'));
  expect(keys).toEqual(['hazard-outside-ranges:pod range 10.128.0.0, machine network 10.0.0.0/8']);
  expect(keysOf(overlapping('10.128.0.0/13'))).toEqual(keys);
  expect(keysOf(overlapping('10.132.0.0/14'))).not.toEqual(keys);
});

it("keeps a hazard's key when its line moves, and keeps the credential out of it", () => {
  const keys = keysOf(on('None', SECRET));
  expect(keys).toEqual(['hazard-inline-secret:cloudConfig.data.config password']);
  expect(keysOf(on('None', `# note\n${SECRET}`))).toEqual(keys);
});

it("keys a schema error by the kind's own rule", () => {
  expect(keysOf(cluster({ ovn: { ipsecConfig: { mode: 'Half' } } }))).toEqual([
    'ovn-ipsec:operatorNetwork.spec.defaultNetwork.ovnKubernetesConfig.ipsecConfig.mode',
  ]);
});
