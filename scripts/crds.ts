// Copies the CRDs that the cluster tests need from the release branches of a clone of openshift/api.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { program } from 'commander';
import { parse } from 'yaml';
import { groupOf } from '../src/domain/cluster/object-list.ts';
import { KINDS, type Kind } from '../src/domain/cluster/refs.ts';
import { RELEASES } from '../src/domain/releases/releases.ts';

interface Wanted {
  path: string;
  kind: Kind;
  release: string;
  featureSet: string;
}

const inFolder = (folder: string, release: string, kinds: Kind[]): Wanted[] =>
  kinds.map((kind) => ({ path: `${folder}/${kind.kind.toLowerCase()}.yaml`, kind, release, featureSet: 'Default' }));

const OBJECT_CRDS = [
  ['machineconfig', 'machineconfiguration', 'machineconfigs'],
  ['kubeletconfig', 'machineconfiguration', 'kubeletconfigs'],
  ['machineconfiguration-operator', 'operator', 'machineconfigurations'],
  ['dns-operator', 'operator', 'dnses'],
  ['imagedigestmirrorset', 'config', 'imagedigestmirrorsets'],
].map(([kind = '', group, resource]): Kind => ({ apiVersion: `${group}.openshift.io/v1`, kind, resource, write: [] }));

const WANTED: Wanted[] = [
  ...RELEASES.flatMap((release) =>
    ['Default', 'TechPreviewNoUpgrade'].flatMap((featureSet) =>
      (['network', 'operatorNetwork', 'infrastructure'] as const).map((part) => ({
        path: `crds/${release}/${featureSet}/${part}.yaml`,
        kind: KINDS[part],
        release,
        featureSet,
      })),
    ),
  ),
  ...inFolder('crds-common', '4.22', [
    KINDS.clusterOperator,
    KINDS.clusterVersion,
    KINDS.featureGate,
    KINDS.machineSet,
  ]),
  ...inFolder('crds-more', '4.20', [KINDS.pool, KINDS.proxy]),
  ...inFolder('object-crds', '4.20', OBJECT_CRDS),
];

program
  .name('npm run crds --')
  .argument('<checkout>', 'a clone of https://github.com/openshift/api')
  .argument('[folder]', 'where to write them (default: .crds, where the tests look)')
  .showHelpAfterError()
  .parse();
// npm runs a script in the project's root, wherever it was called.
const [checkout = '', folder = fileURLToPath(new URL('../.crds', import.meta.url))] = program.args.map((path) =>
  resolve(process.env.INIT_CWD ?? '', path),
);
const fail = (message: string): never => program.showHelpAfterError(false).error(message);

function git(...args: string[]): string {
  try {
    return execFileSync('git', ['-C', checkout, ...args], { encoding: 'utf8', maxBuffer: 2 ** 26, stdio: 'pipe' });
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    return fail(`Cannot read ${checkout}: ${stderr?.trim() || message}`);
  }
}

const refs = git('for-each-ref', '--format=%(refname)', 'refs/heads', 'refs/remotes').split('\n');

/** A fork's branches lag, so those of a remote named `upstream` come first. */
function branchOf(release: string): string {
  return (
    ['remotes/upstream', 'remotes/origin', 'heads']
      .map((place) => `refs/${place}/release-${release}`)
      .find((ref) => refs.includes(ref)) ??
    fail(`${checkout} has no branch release-${release}. Fetch all branches of openshift/api, or clone it whole.`)
  );
}

/** Whether a self-managed cluster of this release and feature set gets the CRD. Its annotations say so. */
function isInstalled(text: string, { release, featureSet }: Wanted): boolean {
  const annotations: Record<string, string> = parse(text).metadata.annotations ?? {};
  const allows = (key: string, value = '') =>
    annotations[`release.openshift.io/${key}`]?.split(',').includes(value) ?? true;
  return (
    annotations['include.release.openshift.io/self-managed-high-availability'] === 'true' &&
    allows('feature-set', featureSet) &&
    allows('major-version', release.split('.')[0])
  );
}

function read(wanted: Wanted): string {
  const { kind, release, featureSet } = wanted;
  const branch = branchOf(release);
  const source = `${kind.apiVersion.replace('.openshift.io', '')}/zz_generated.crd-manifests/`;
  const [text, ...others] = git('ls-tree', '--full-tree', '--name-only', branch, source)
    .split('\n')
    .filter((path) => new RegExp(`_${kind.resource}(-.*)?\\.crd\\.yaml$`).test(path))
    .map((path) => git('show', `${branch}:${path}`))
    .filter((one) => isInstalled(one, wanted));
  if (text && others.length === 0) return text;
  const count = text ? 'several CRDs' : 'no CRD';
  return fail(`release-${release} has ${count} of ${kind.resource}.${groupOf(kind)} for ${featureSet} in ${source}`);
}

// All are read first, since the tests would take a part for the whole.
const files = WANTED.map((wanted) => [join(folder, wanted.path), read(wanted)] as const);
for (const [path, text] of files) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}
console.log(`Wrote ${files.length} CRDs to ${folder}`);
