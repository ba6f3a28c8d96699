// Unwraps the objects in which ACM, ZTP, Hive and Argo CD carry a cluster's own objects.

import { decodeBase64 } from '../cloud-conf/source.ts';
import { fieldsOf, type JsonObject, listAt, objectAt, objectsAt, ownValue, textAt } from '../json/value.ts';
import { TextError, type YamlBudget } from '../text/error.ts';
import { application, applicationSet } from './argocd.ts';
import {
  groupBy,
  type ImportEntry,
  NO_CREDENTIALS,
  nameIn,
  namespaceIn,
  parseEmbedded,
  skip,
  skipPart,
  spend,
  tryReading,
  typeOf,
  withFailure,
} from './entry.ts';
import { flattenLists } from './files.ts';
import { policyGenerator, policyGenTemplate, SOURCE_CRS } from './generators.ts';
import { configurationPolicy, fromLabelSelector, placementOf, policy } from './policies.ts';
import { RELEVANCE } from './recognise.ts';
import { siteConfig, withExtraManifests } from './sites.ts';
import type { FileTree } from './tree.ts';
import { childEntry, type Find, type UnwrapContext, type Unwrapper } from './unwrapper.ts';

const ACM = 'policy.open-cluster-management.io';
const INSTALL_CONFIG = 'install-config.yaml';

/** Reads the install-config in Hive's Secret. Hive names the cluster after the ClusterDeployment that uses it. */
const secret: Unwrapper = (entry, { find, budget }) => {
  const { object } = entry;
  const bytes = decodeBase64(textAt(object, 'data', INSTALL_CONFIG) ?? '') ?? '';
  const text =
    textAt(object, 'stringData', INSTALL_CONFIG) ??
    new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
  if (object.sops || !text || entry.placement) return [skip(entry, NO_CREDENTIALS)];
  const config = { ...fieldsOf(parseEmbedded(text, INSTALL_CONFIG, budget)[0]), kind: 'InstallConfig' };
  const users = find(
    'ClusterDeployment',
    object,
    (each) => textAt(each, 'spec', 'provisioning', 'installConfigSecretRef', 'name') === nameIn(object),
  );
  return (users.length > 0 ? users : [{}]).map((user) =>
    childEntry(entry, config, { cluster: nameIn(user), delivered: undefined }),
  );
};

/** Reads the install-config that the installer records in the ConfigMap cluster-config-v1. */
const configMap: Unwrapper = (entry, { budget }) => {
  const text = nameIn(entry.object) === 'cluster-config-v1' && textAt(entry.object, 'data', 'install-config');
  return text ? [{ ...entry, installConfig: fieldsOf(parseEmbedded(text, 'install-config', budget)[0]) }] : undefined;
};

function resourcesOf(
  entry: ImportEntry,
  path: string[],
  budget: YamlBudget,
  more: Partial<ImportEntry>,
): ImportEntry[] {
  const resources = (listAt(entry.object, 'spec', ...path) ?? []).flatMap(flattenLists);
  spend(budget, resources.length);
  const patches = listAt(entry.object, 'spec', 'patches')?.length ? [skipPart(entry, 'its patches are not read')] : [];
  return [...resources.map((each) => childEntry(entry, each, more)), ...patches];
}

const UNWRAPPERS: Record<string, Unwrapper> = {
  [`Policy.${ACM}`]: policy,
  [`ConfigurationPolicy.${ACM}`]: configurationPolicy,
  [`PolicyGenerator.${ACM}`]: policyGenerator,
  'PolicyGenTemplate.ran.openshift.io': policyGenTemplate,
  'SiteConfig.ran.openshift.io': siteConfig,
  'ManifestWork.work.open-cluster-management.io': (entry, { budget }) =>
    resourcesOf(entry, ['workload', 'manifests'], budget, { cluster: namespaceIn(entry.object) }),
  'SyncSet.hive.openshift.io': (entry, { budget }) =>
    objectsAt(entry.object, 'spec', 'clusterDeploymentRefs').flatMap(({ name }) =>
      resourcesOf(entry, ['resources'], budget, { cluster: textAt(name) }),
    ),
  'SelectorSyncSet.hive.openshift.io': (entry, { budget }) =>
    resourcesOf(entry, ['resources'], budget, {
      placement: placementOf(
        entry.object,
        fromLabelSelector(objectAt(entry.object, 'spec', 'clusterDeploymentSelector')),
      ),
    }),
  'Application.argoproj.io': application,
  'ApplicationSet.argoproj.io': applicationSet,
  Secret: secret,
  ConfigMap: configMap,
};

/** The kinds that only say which clusters other objects go to. */
const LINKS = ['Placement', 'PlacementRule', 'PlacementBinding', 'PolicySet'];
/** Applications may hold Applications, then a Policy, then a ConfigurationPolicy. No real repository goes deeper. */
const MAX_DEPTH = 12;

const isLink = ({ object, skipped }: ImportEntry): boolean =>
  !skipped && LINKS.includes(textAt(object, 'kind') ?? '') && typeOf(object).endsWith('open-cluster-management.io');

/** Finds objects by kind and namespace for the unwrappers, and remembers which ones were found. */
class Index {
  readonly found = new Set<JsonObject>();
  readonly #byKind = new Map<string, ImportEntry[]>();
  readonly #known = new Set<JsonObject>();
  readonly #budget: YamlBudget;

  constructor(budget: YamlBudget) {
    this.#budget = budget;
  }

  add(entries: ImportEntry[]): void {
    const added = entries.filter(({ skipped, object }) => !skipped && !this.#known.has(object));
    const keysOf = ({ object }: ImportEntry): string[] =>
      ['*', namespaceIn(object) ?? ''].map((namespace) => `${textAt(object, 'kind')} ${namespace}`);
    for (const { object } of added) this.#known.add(object);
    for (const [key, group] of groupBy(added, keysOf))
      this.#byKind.set(key, (this.#byKind.get(key) ?? []).concat(group));
  }

  /** Two overlays may each have a Placement of the same name, so those from the asking entry's build come first. */
  finderFor({ builtIn }: ImportEntry): Find {
    return (kind, beside, test) => {
      const namespace = namespaceIn(beside);
      const all = (namespace ? [namespace, ''] : ['*']).flatMap((each) => this.#byKind.get(`${kind} ${each}`) ?? []);
      spend(this.#budget, all.length);
      const fitting = all.filter(({ object }) => test(object));
      const near = fitting.filter((each) => builtIn !== undefined && each.builtIn === builtIn);
      const objects = (near.length > 0 && LINKS.includes(kind) ? near : fitting).map(({ object }) => object);
      for (const object of objects) this.found.add(object);
      return objects;
    };
  }
}

/** Replaces each wrapper by the objects that it carries, each marked with the clusters that it is for. */
export function unwrapAll(tree: FileTree, budget: YamlBudget): ImportEntry[] {
  const whyUnused = (entry: ImportEntry): string | undefined =>
    entry.listed && entry.folder.split('/').includes(SOURCE_CRS) ? 'no policy uses it' : tree.whyIgnored(entry);
  const { outermost } = tree;
  const index = new Index(budget);
  index.add(outermost.filter((entry) => !whyUnused(entry)));
  const taken = new Set<ImportEntry>();
  const open = (entry: ImportEntry, parents: ImportEntry[]): ImportEntry[] => {
    const unwrapper = entry.skipped || entry.installConfig ? undefined : ownValue(UNWRAPPERS, typeOf(entry.object));
    if (!unwrapper) return [entry];
    if (parents.length > MAX_DEPTH) return [skip(entry, 'it lies within too many other objects')];
    const consume: UnwrapContext['consume'] = (entries) => {
      spend(budget, entries.length);
      index.add(entries);
      // An Application may deliver itself, and must still count.
      for (const each of entries) if (each !== (parents[0] ?? entry)) taken.add(each);
      return entries;
    };
    const contents = tryReading(
      () => unwrapper(entry, { tree, budget, parents, consume, find: index.finderFor(entry) }),
      budget,
    );
    if (contents instanceof TextError)
      return [withFailure(entry, contents, entry.placement ? RELEVANCE.cluster : RELEVANCE.fleet)];
    if (contents?.length === 0) return [skip(entry, 'it carries no object of its own')];
    return contents?.flatMap((each) => open(each, [...parents, entry])) ?? [entry];
  };
  const opened = outermost.map((entry) => {
    const unused = whyUnused(entry);
    return { entry, contents: taken.has(entry) ? [] : unused ? [skip(entry, unused)] : open(entry, []) };
  });
  const rest = opened
    .flatMap(({ entry, contents }) => (taken.has(entry) ? [] : contents))
    .filter((entry) => !isLink(entry) || !index.found.has(entry.object))
    .map((entry) => (isLink(entry) ? skip(entry, 'it places no policy among the files') : entry));
  return withExtraManifests(rest, budget);
}
