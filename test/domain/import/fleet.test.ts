import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { importFleet } from '../../../src/domain/import/fleet.ts';
import { importCluster } from '../../../src/domain/import/import.ts';
import { TextError, YamlBudget } from '../../../src/domain/text/error.ts';

const ACM = 'policy.open-cluster-management.io/v1';
const object = (apiVersion, kind, name, rest) => ({ apiVersion, kind, metadata: { name }, ...rest });
const operator = (spec) => object('operator.openshift.io/v1', 'Network', 'cluster', { spec });
const managed = (name, labels) => ({
  ...object('cluster.open-cluster-management.io/v1', 'ManagedCluster'),
  metadata: { name, labels },
});
const instance = (name, spec) =>
  object('siteconfig.open-cluster-management.io/v1alpha1', 'ClusterInstance', name, { spec });
const debug = { logLevel: 'Debug' };

const filesOf = (tree) =>
  Object.entries(tree).map(([name, value]) => ({ name, text: JSON.stringify(value), listed: true }));
function fleetOf(tree) {
  const { clusters, profiles, omitted } = importFleet(filesOf(tree), { budget: new YamlBudget() });
  return {
    ...Object.fromEntries(clusters.map((each) => [each.name, each])),
    clusters,
    profiles,
    notes: JSON.stringify(omitted),
  };
}

function policy(name, definition, { placement = {}, kind = 'Placement', complianceType = 'musthave', ...more } = {}) {
  const spec = { 'object-templates': [{ complianceType, objectDefinition: definition }] };
  const objectDefinition = object(ACM, 'ConfigurationPolicy', name, { spec });
  return [
    object(ACM, 'Policy', name, { spec: { ...more, 'policy-templates': [{ objectDefinition }] } }),
    object('cluster.open-cluster-management.io/v1beta1', kind, name, { spec: placement }),
    object(ACM, 'PlacementBinding', name, { placementRef: { kind, name }, subjects: [{ kind: 'Policy', name }] }),
  ];
}
const labelled = (matchLabels) => ({ requiredClusterSelector: { labelSelector: { matchLabels } } });

describe('a policy', () => {
  it.each([
    [{ placement: { predicates: [labelled({ a: 'b' }), labelled({ c: 'd' })] } }, ['a=b', 'c=d']],
    [{ placement: { clusterSets: ['edge'] } }, ['cluster.open-cluster-management.io/clusterset in (edge)']],
    [{ kind: 'PlacementRule', placement: { clusters: [{ name: 'a' }] } }, ['name in (a)']],
    [
      {
        kind: 'PlacementRule',
        placement: { clusterSelector: { matchExpressions: [{ key: 'a', operator: 'DoesNotExist' }] } },
      },
      ['!a'],
    ],
    [{ placement: { numberOfClusters: 1 } }, []],
    [{ placement: { predicates: [{ requiredClusterSelector: { claimSelector: { matchExpressions: [{}] } } }] } }, []],
    [{ disabled: true }, []],
    [{ complianceType: 'mustnothave' }, []],
  ])('with %j gives the selectors %j', (settings, selectors) => {
    const { profiles, notes } = fleetOf({ 'a.yaml': managed('a'), 'p.yaml': policy('p', operator(debug), settings) });
    expect(profiles.map(({ selector }) => selector)).toEqual(selectors);
    expect(notes.includes('Policy/p')).toBe(selectors.length === 0);
  });

  it('is left out where ACM would fill in a value', () => {
    const { profiles, notes } = fleetOf({
      'a.yaml': managed('a'),
      'p.yaml': policy('p', operator({ logLevel: '{{hub .x hub}}' })),
    });
    expect([profiles, notes]).toEqual([[], expect.stringContaining('holds a template')]);
  });

  it('overrides what a cluster that it selects was installed with', () => {
    const proxy = object('config.openshift.io/v1', 'Proxy', 'cluster', { spec: { httpProxy: 'http://new' } });
    const site = (name) =>
      instance(name, { clusterLabels: { site: name }, proxy: { httpProxy: 'http://old', noProxy: 'a' } });
    const { a, b } = fleetOf({
      's.yaml': [site('a'), site('b')],
      'p.yaml': policy('p', proxy, { placement: { predicates: [labelled({ site: 'a' })] } }),
    });
    expect([a.proxy.spec, b.proxy.spec]).toEqual([{ noProxy: 'a' }, { httpProxy: 'http://old', noProxy: 'a' }]);
  });

  it('brings no credential along', () => {
    const tree = {
      'p.yaml': policy(
        'p',
        object('v1', 'ConfigMap', 'cloud-provider-config', { data: { config: '[Global]\npassword = made-up\n' } }),
      ),
    };
    for (const result of [fleetOf(tree), importCluster(filesOf(tree))]) {
      expect(JSON.stringify(result)).toContain('password = __REDACTED__');
    }
  });

  it('reaches a single cluster only if it selects it', () => {
    const where = (env) => ({ placement: { predicates: [labelled({ env })] } });
    const policies = {
      'p.yaml': [
        ...policy('p', operator(debug), where('prod')),
        ...policy('q', operator({ disableMultiNetwork: true }), where('dev')),
      ],
    };
    expect(
      importCluster(filesOf({ ...policies, 'a.yaml': managed('a', { env: 'prod' }) })).cluster.operatorNetwork.spec,
    ).toEqual(debug);
    expect(() => importCluster(filesOf(policies))).toThrow('for different clusters');
  });

  it('is made by a PolicyGenerator, of patched manifests', () => {
    const generator = object(ACM, 'PolicyGenerator', 'g', {
      policyDefaults: { placement: { labelSelector: { env: 'prod' } } },
      policies: [{ name: 'Net.Base', manifests: [{ path: 'in', patches: [{ spec: debug }] }] }],
    });
    const { a, profiles } = fleetOf({
      'a.yaml': managed('a'),
      'g.yaml': generator,
      'in/net.yaml': operator({ disableMultiNetwork: true }),
    });
    expect(profiles).toEqual([
      {
        name: 'net-base',
        selector: 'env=prod',
        config: { operatorNetwork: { spec: { disableMultiNetwork: true, ...debug } } },
      },
    ]);
    expect(a.operatorNetwork).toBeUndefined();
  });

  it('is made by a PolicyGenTemplate, of the source files that it names', () => {
    const spec = {
      bindingRules: { common: 'true' },
      sourceFiles: [{ fileName: 'Net.yaml', policyName: 'net', spec: debug }],
    };
    const { a, profiles } = fleetOf({
      'a.yaml': managed('a'),
      'g.yaml': object('ran.openshift.io/v1', 'PolicyGenTemplate', 'g', { spec }),
      'source-crs/Net.yaml': operator({ logLevel: '$level' }),
      'source-crs/Unused.yaml': operator({ disableMultiNetwork: true }),
    });
    expect(profiles).toEqual([
      { name: 'g', selector: 'common in (true)', config: { operatorNetwork: { spec: debug } } },
    ]);
    expect(a.operatorNetwork).toBeUndefined();
  });
});

describe('a cluster', () => {
  it('gets the manifests in its folder, and none that is beside several', () => {
    const { a, b, notes } = fleetOf({
      'x/c.yaml': managed('a'),
      'x/more/n.yaml': operator(debug),
      'y/c.yaml': managed('b'),
      'n.yaml': operator({ deployKubeProxy: true }),
    });
    expect([a.operatorNetwork.spec, b.operatorNetwork]).toEqual([debug, undefined]);
    expect(notes).toContain('which cluster it is for');
  });

  it('gets the manifests of the ConfigMaps and SyncSets that are for it', () => {
    const { a, b, c } = fleetOf({
      'sites.yaml': [instance('a', { extraManifestsRefs: [{ name: 'extra' }] }), instance('b', {}), instance('c', {})],
      'extra.yaml': object('v1', 'ConfigMap', 'extra', { data: { 'n.yaml': stringify(operator(debug)) } }),
      'sync.yaml': object('hive.openshift.io/v1', 'SyncSet', 's', {
        spec: { clusterDeploymentRefs: [{ name: 'b' }], resources: [operator({ logLevel: 'Trace' })] },
      }),
    });
    expect([a, b, c].map((each) => each.operatorNetwork?.spec.logLevel)).toEqual(['Debug', 'Trace', undefined]);
  });

  it('is read from an AgentClusterInstall, with no made-up machine network', () => {
    const spec = {
      clusterDeploymentRef: { name: 'a' },
      apiVIP: '192.0.2.5',
      networking: { serviceNetwork: ['172.31.0.0/16'] },
      provisionRequirements: { controlPlaneAgents: 3 },
    };
    const { a } = fleetOf({
      'a.yaml': object('extensions.hive.openshift.io/v1beta1', 'AgentClusterInstall', 'install', { spec }),
    });
    expect([a.network.spec.serviceNetwork, a.addressing]).toEqual([['172.31.0.0/16'], undefined]);
    expect(a.infrastructure.status).toEqual({
      platformStatus: { type: 'BareMetal', baremetal: { apiServerInternalIPs: ['192.0.2.5'] } },
    });
  });

  it('is read from a Secret in base64, and gets no default networks where that is sealed', () => {
    const data = {
      'install-config.yaml': btoa(stringify({ metadata: { name: 'a' }, networking: { networkType: 'Calico' } })),
    };
    const { a, b } = fleetOf({
      'a.yaml': object('v1', 'Secret', 's', { data }),
      'b.yaml': object('hive.openshift.io/v1', 'ClusterDeployment', 'b', {
        spec: { platform: { gcp: { region: 'r' } } },
      }),
    });
    expect([a.network.spec.networkType, b.network, b.infrastructure.status.platformStatus.type]).toEqual([
      'Calico',
      undefined,
      'GCP',
    ]);
  });

  it('takes no label that YAML has turned into another number', () => {
    expect(() => fleetOf({ 'a.yaml': managed('a', { version: 4.2 }) })).toThrow(
      'a.yaml: the value of the label version needs quotes',
    );
  });

  it('cannot name a file outside the folder', () => {
    expect(() => fleetOf({ 'a.yaml': managed('../a') })).toThrow("cannot be a cluster's name");
  });
});

it('fails with TextError alone, whatever stands in a field', () => {
  const root = join(import.meta.dirname, '../../cli/files/acm');
  const names = readdirSync(root, { recursive: true }).filter((name) => name.endsWith('.yaml'));
  const read = (name) => parseAllDocuments(readFileSync(join(root, name), 'utf8')).map((each) => each.toJS());
  const sample = Object.fromEntries(names.map((name) => [name, read(name)]));
  const paths = (value) =>
    typeof value === 'object' && value
      ? Object.keys(value).flatMap((key) => [[key], ...paths(value[key]).map((path) => [key, ...path])])
      : [];
  const junk = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constant({ toString: 1 }));
  const property = fc.property(fc.constantFrom(...paths(sample)), junk, (path, value) => {
    const copy = structuredClone(sample);
    path.slice(0, -1).reduce((parent, key) => parent[key], copy)[path.at(-1)] = value;
    try {
      expect(fleetOf(copy).clusters.length).toBeGreaterThan(0);
    } catch (error) {
      expect(error).toBeInstanceOf(TextError);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});
