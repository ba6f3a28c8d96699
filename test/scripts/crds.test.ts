import { execFile, execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { RELEASES } from '../../src/domain/releases/releases.ts';
import { OBJECT_CRDS } from '../cluster/agent/manifests.ts';
import { ROOT } from '../support/compile.ts';
import { found } from '../support/locate.ts';
import { scratchFolder } from '../support/process.ts';
import { describeWith } from '../support/suite.ts';

const SELF_MANAGED = { 'include.release.openshift.io/self-managed-high-availability': 'true' };
const HOSTED = { 'include.release.openshift.io/ibm-cloud-managed': 'true' };
const only = (featureSet) => ({ 'release.openshift.io/feature-set': featureSet });
const major = (versions) => ({ 'release.openshift.io/major-version': versions });

/** Each form of file name that openshift/api has. A mock CRD says which branch and file it is. */
const UPSTREAM = {
  'config/v1/0000_10_config-operator_01_networks': SELF_MANAGED,
  'config/v1/0000_10_config-operator_01_infrastructures-Default': { ...SELF_MANAGED, ...HOSTED, ...only('Default') },
  'config/v1/0000_10_config-operator_01_infrastructures-Hypershift-TechPreviewNoUpgrade': {
    ...HOSTED,
    ...only('TechPreviewNoUpgrade'),
  },
  'config/v1/0000_10_config-operator_01_infrastructures-SelfManagedHA-TechPreviewNoUpgrade': {
    ...SELF_MANAGED,
    ...only('TechPreviewNoUpgrade'),
  },
  'operator/v1/0000_70_network_01_networks-4': { ...SELF_MANAGED, ...major('4') },
  'operator/v1/0000_70_network_01_networks-5-10': { ...SELF_MANAGED, ...major('5,6,7,8,9,10') },
  'config/v1/0000_00_cluster-version-operator_01_clusteroperators': SELF_MANAGED,
  'config/v1/0000_00_cluster-version-operator_01_clusterversions-Default': { ...SELF_MANAGED, ...only('Default') },
  'config/v1/0000_00_cluster-version-operator_01_clusterversions-OKD': { ...SELF_MANAGED, ...only('OKD') },
  'config/v1/0000_10_config-operator_01_featuregates': SELF_MANAGED,
  'config/v1/0000_03_config-operator_01_proxies': SELF_MANAGED,
  'machine/v1beta1/0000_10_machine-api_01_machinesets': { ...SELF_MANAGED, ...only('CustomNoUpgrade,Default') },
  'machineconfiguration/v1/0000_80_machine-config_01_machineconfigpools': SELF_MANAGED,
  'machineconfiguration/v1/0000_80_machine-config_01_machineconfigs': SELF_MANAGED,
  'machineconfiguration/v1/0000_80_machine-config_01_kubeletconfigs': SELF_MANAGED,
  'operator/v1/0000_80_machine-config_01_machineconfigurations-Default': { ...SELF_MANAGED, ...only('Default') },
  'operator/v1/0000_70_dns_00_dnses': SELF_MANAGED,
  'config/v1/0000_10_config-operator_01_imagedigestmirrorsets': SELF_MANAGED,
};

/** As `git clone` leaves it: the releases are branches of the remote. */
function mockClone(releases = RELEASES, files = UPSTREAM) {
  const folder = scratchFolder('openshift-api');
  const commits = releases.flatMap((release) => [
    `commit refs/remotes/origin/release-${release}\ncommitter Test <test@example.com> 0 +0000\ndata 0\n`,
    ...Object.entries(files).map(([file, annotations]) => {
      const path = file.replace(/\/(?=0000)/, '/zz_generated.crd-manifests/');
      const text = stringify({ metadata: { annotations }, origin: `${release} ${file}` });
      return `M 100644 inline ${path}.crd.yaml\ndata ${text.length}\n${text}`;
    }),
  ]);
  execFileSync('git', ['init', '--quiet', folder]);
  execFileSync('git', ['-C', folder, 'fast-import', '--quiet'], { input: commits.join('') });
  return folder;
}

const newFolder = () => join(scratchFolder('crds'), 'out');
const copy = (...args) => promisify(execFile)('npm', ['run', '-s', 'crds', '--', ...args], { cwd: ROOT });

test('takes the CRD that a self-managed cluster of each release and feature set gets', async () => {
  const folder = newFolder();
  await copy(mockClone(), folder);
  const originOf = (path) => parse(readFileSync(join(folder, `${path}.yaml`), 'utf8')).origin;
  expect(originOf('crds/4.16/Default/infrastructure')).toMatch(/^4.16 .*infrastructures-Default$/);
  expect(originOf('crds/4.21/TechPreviewNoUpgrade/infrastructure')).toMatch(/^4.21 .*SelfManagedHA-TechPreview/);
  expect(originOf('crds/4.20/TechPreviewNoUpgrade/network')).toMatch(/^4.20 config.*networks$/);
  expect(originOf('crds/4.23/Default/operatorNetwork')).toMatch(/^4.23 operator.*networks-4$/);
  expect(originOf('crds/5.0/Default/operatorNetwork')).toMatch(/^5.0 operator.*networks-5-10$/);
  expect(originOf('crds-common/clusterversion')).toMatch(/^4.22 .*-Default$/);
  expect(originOf('crds-more/proxy')).toMatch(/^4.20 .*proxies$/);
});

test.each([
  ['no clone', () => join(scratchFolder('empty'), 'missing'), /Cannot read .*missing/],
  ['a clone that lacks a release', () => mockClone(RELEASES.slice(0, 1)), /no branch release-4.17/],
  ['another project', () => mockClone(RELEASES, {}), /no CRD of networks.config.openshift.io/],
  [
    'two candidates',
    () => mockClone(RELEASES, { ...UPSTREAM, 'config/v1/0000_11_other_01_networks': SELF_MANAGED }),
    /several CRDs of networks.config.openshift.io/,
  ],
])('says what is wrong with %s, and writes nothing', async (_, checkout, message) => {
  const folder = newFolder();
  await expect(copy(checkout(), folder)).rejects.toThrow(message);
  expect(existsSync(folder)).toBe(false);
});

describeWith(['crds'], 'the copied CRDs', () => {
  test('have the layout that the tests read', async () => {
    const folder = newFolder();
    await copy(mockClone(), folder);
    const filesIn = (root) => readdirSync(root, { recursive: true }).filter((path) => /^crds.*\.yaml$/.test(path));
    expect(filesIn(folder).sort()).toEqual(filesIn(found.crds).sort());
    expect(readdirSync(join(folder, 'object-crds')).sort()).toEqual(OBJECT_CRDS.map((name) => `${name}.yaml`).sort());
  });
});
