import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { entriesIn } from '../../../src/domain/import/files.ts';
import { importFleet } from '../../../src/domain/import/fleet.ts';
import { importCluster } from '../../../src/domain/import/import.ts';
import { YamlBudget } from '../../../src/domain/text/error.ts';
import { managedCluster, manifest, placedPolicy } from '../../support/acm.ts';
import { found } from '../../support/locate.ts';
import { describeWith } from '../../support/suite.ts';
import { importTree, listedFiles, operator } from './repository.ts';

const debug = { logLevel: 'Debug' };
const HEAD = 'apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n';
const entriesOf = (text) => entriesIn({ name: 'a.yaml', text }, new YamlBudget());

describeWith(['kubernetes'], 'a manifest is read as kubectl reads it', () => {
  it.each(
    Object.entries({
      'numbers and booleans': 'spec: {a: 0644, b: 0o17, c: 1_000, d: yes, e: Off, f: "0644", g: 0x1F, h: 089, i: 1e3}',
      'a repeated key': 'spec:\n  a: {b: 1}\n  a: {c: 2}',
      tags: 'spec: {a: !custom b, c: !!binary aGk=, d: !!str 1, e: !!float 1, f: !!int 010}',
      'quotes that go on at the margin': `spec:\n  config: '{\n"type": "it''s",\n\n  "mtu": 1\n}'\n  b: "c\nd \\" e"\n  f: g`,
      'brackets that go on at the margin': 'spec:\n  a: [\n  b, {c: "d\ne"},\n"f"\n]\n  g: {\n  h: i\n  }',
      'a comment right after a quote': 'spec:\n  a: "b"# c',
      'an anchor in much use': `spec:\n  a: &a b\n  c: [${Array(150).fill('*a')}]`,
      'two merge keys': 'spec:\n  a: &a {b: 1}\n  c: &c {d: 2}\n  e:\n    <<: *a\n    <<: *c',
      'tabs after a colon': 'spec:\n  a:\tb\t\n  c: d\t# e',
      'an end marker': 'spec: {a: b}\n...\n',
      'a quote within a block': "spec:\n  a: |\n    it's [\n  b: 'c\nd'",
    }),
  )('with %s', (_, body) => {
    const input = `${HEAD}${body}\n`;
    const words = ['annotate', '--local', '--filename=-', '--output=json', 'a-'];
    const { spec } = JSON.parse(execFileSync(join(found.kubernetes, 'kubectl'), words, { input, encoding: 'utf8' }));
    expect(entriesOf(input)[0]).toEqual(expect.objectContaining({ object: expect.objectContaining({ spec }) }));
  });
});

describe('a file', () => {
  const withText = (tree, name, text) =>
    importFleet([...listedFiles(tree), { name, text, listed: true }], { budget: new YamlBudget() });
  const fleet = { 'clusters/a/net.yaml': operator(debug) };
  const brokenNetwork = 'apiVersion: operator.openshift.io/v1\nkind: Network\nspec: [\n';

  it('may hold JSON objects one after another', () => {
    const text = [operator(debug), managedCluster('a')].map((each) => JSON.stringify(each, null, 2)).join('\n');
    expect(entriesOf(text).map(({ object }) => object.kind)).toEqual(['Network', 'ManagedCluster']);
  });

  it('says where a repeated key drops a value', () => {
    expect(entriesOf(`${HEAD}---\n${HEAD}kind: Gadget\n`).at(-1).skipped).toContain('line 8 repeats');
  });

  it('keeps the spelling of a label', () => {
    const text =
      'apiVersion: ran.openshift.io/v1\nkind: SiteConfig\nspec:\n  clusters:\n  - clusterName: a\n    clusterLabels: {du: yes, version: 4.20, rack: 010}\n';
    expect(importCluster([{ text }]).cluster.labels).toEqual({ du: 'yes', version: '4.20', rack: '010' });
  });

  it('loses only its broken document, where that is of no kind that is imported', () => {
    const text = `apiVersion: route.openshift.io/v1\nkind: Route\nspec: [\n---\n${stringify(operator({ deployKubeProxy: true }))}`;
    const { clusters, omitted } = withText(fleet, 'clusters/a/all.yaml', text);
    expect(clusters[0].operatorNetwork.spec).toEqual({ ...debug, deployKubeProxy: true });
    expect(omitted).toEqual([
      { source: 'clusters/a/all.yaml: Route', path: '', reason: expect.stringContaining('cannot be read') },
    ]);
  });

  it.each(['samples/net.yaml', 'policies/source-crs/net.yaml'])('stops nothing as the broken %s', (name) => {
    expect(withText(fleet, name, brokenNetwork).omitted.map(({ source }) => source)).toEqual([`${name}: Network`]);
  });

  it('stops the import where a cluster would get the broken object, and names its line', () => {
    expect(() => withText(fleet, 'clusters/a/b.yaml', `${HEAD}---\n${brokenNetwork}`)).toThrow(/b\.yaml, line [78],/);
    const site = 'apiVersion: ran.openshift.io/v1\nkind: SiteConfig\nspec: [\n';
    expect(() => withText(fleet, 'anywhere/b.yaml', site)).toThrow('anywhere/b.yaml, line');
  });

  it.each([
    ['machineconfiguration.openshift.io/v1', 'machineconfig', 'MachineConfig.machineconfiguration.openshift.io'],
    ['ran.openshift.io/v1', 'SiteConfig.', 'SiteConfig.ran.openshift.io'],
  ])('with %s and %s is told the right spelling', (apiVersion, kind, type) => {
    expect(() => importCluster([{ text: stringify(manifest(apiVersion, kind, 'a')) }])).toThrow(
      `write it as in ${type}`,
    );
  });

  it("stops nothing as a sample's faulty object, or as a template", () => {
    const { omitted } = importTree({
      ...fleet,
      'samples/net.yaml': { ...operator(debug), kind: 'network' },
      'roles/install-config.yaml': { baseDomain: 'a', controlPlane: { replicas: '{{ count }}' } },
    });
    expect(omitted.map(({ reason }) => reason)).toEqual([
      expect.stringContaining('misspelt'),
      expect.stringContaining('template'),
    ]);
  });
});

it.each([
  [{ name: 'a/kustomization.yaml', text: 'resources: [net.yaml]' }],
  [{ text: 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n' }],
])('the hub refuses the kustomization %j, and says what to send', (file) => {
  expect(() => importCluster([file, { text: stringify(operator(debug)) }])).toThrow(
    /hub runs no Kustomize.*kubectl kustomize/,
  );
});

describe('a manifest that nothing refers to', () => {
  const site = manifest('siteconfig.open-cluster-management.io/v1alpha1', 'ClusterInstance', 'a', { spec: {} });
  const policies = {
    'hub/a.yaml': managedCluster('a'),
    'policies/p.yaml': placedPolicy('p', [operator({ deployKubeProxy: true })]),
  };

  it.each([
    ['sites/a/net.yaml', { 'sites/a/site.yaml': site }, false],
    ['config/a/net.yaml', { 'sites/a/site.yaml': site }, true],
    ['samples/net.yaml', policies, false],
    ['hub/net.yaml', policies, true],
    ['manifests/net.yaml', { 'hub/a.yaml': managedCluster('a') }, true],
    ['components/net/overlays/dmz/net.yaml', { 'hub/a.yaml': managedCluster('a') }, false],
  ])('as %s', (name, tree, isTaken) => {
    const { own, reasonFor } = importTree({ ...tree, [name]: operator(debug) });
    expect([Object.keys(own), own.a.operatorNetwork?.spec]).toEqual([['a'], isTaken ? debug : undefined]);
    expect(reasonFor(`${name}: Network/cluster`) === undefined).toBe(isTaken);
  });
});

describe('a ClusterDeployment', () => {
  const vcenters = [{ server: 'vc.example.test', port: 443, datacenters: ['east'] }];
  it.each([
    [{ openstack: { cloud: 'a' } }, 'OpenStack', 'spec.platform.openstack.cloud'],
    [
      { ibmcloud: { region: 'eu-de', credentialsSecretRef: { name: 'a' } } },
      'IBMCloud',
      'spec.platform.ibmcloud.credentialsSecretRef',
    ],
    [
      { vsphere: { infrastructure: { vcenters }, certificatesSecretRef: { name: 'a' } } },
      'VSphere',
      'spec.platform.vsphere.certificatesSecretRef',
    ],
    [{ novel: { a: 'b' } }, undefined, 'spec.platform'],
  ])('keeps the platform %j, and names what it leaves', (platform, type, path) => {
    const { own, omitted } = importTree({
      'a.yaml': manifest('hive.openshift.io/v1', 'ClusterDeployment', 'a', { spec: { platform } }),
    });
    expect([own.a.infrastructure?.status.platformStatus.type, omitted.map((each) => each.path)]).toEqual([
      type,
      [path],
    ]);
  });
});

it.each([
  [{}, true],
  [{ platform: { aws: { region: 'a' } } }, false],
  [{ networking: { machineNetwork: [{ cidr: '192.0.2.0/24' }] } }, false],
  [{ proxy: { httpProxy: 'http://proxy.example.test', noProxy: 'a,192.0.2.0/24' } }, false],
  [{ proxy: undefined }, false],
])('an install-config with a proxy and %j warns of its machine network: %s', (more, warns) => {
  const text = stringify({ platform: { baremetal: {} }, proxy: { httpProxy: 'http://proxy.example.test' }, ...more });
  expect(importCluster([{ text }]).omitted.some(({ reason }) => reason.includes('through the proxy'))).toBe(warns);
});
