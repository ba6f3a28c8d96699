// Reads what ZTP, the assisted installer, Hive and ACM record about a cluster, which ZTP calls a site, and finds the
// extra manifests that the site is installed with.

import {
  fieldsOf,
  type JsonObject,
  listAt,
  mergePatch,
  objectAt,
  objectsAt,
  omit,
  present,
  textAt,
  textsAt,
} from '../json/value.ts';
import { isUpgradeTarget } from '../releases/releases.ts';
import { TextError, type YamlBudget } from '../text/error.ts';
import {
  groupBy,
  type ImportEntry,
  isWithin,
  nameIn,
  namespaceIn,
  parseEmbedded,
  RANK,
  type ReadResult,
  skip,
  skipPart,
  spend,
  tryReading,
  withFailure,
} from './entry.ts';
import { flattenLists, TEMPLATE } from './files.ts';
import { Picker, readInstallConfig, unreadFields } from './install-config.ts';
import { labelValue } from './policies.ts';
import { RELEVANCE, relevanceOfText } from './recognise.ts';
import { fileNameOf } from './tree.ts';
import { childEntry, pathFrom, type UnwrapContext, type Unwrapper } from './unwrapper.ts';

const OVERRIDES = 'agent-install.openshift.io/install-config-overrides';

function clusterOfSite(site: JsonObject): string | undefined {
  return textAt(site, 'spec', 'clusterName') ?? textAt(site, 'spec', 'clusterDeploymentRef', 'name') ?? nameIn(site);
}

/** Merges maps of labels, without those that say `auto-detect`, which ACM fills in. */
function labelsOf(...maps: unknown[]): JsonObject | undefined {
  const written = maps.flatMap((map) => Object.entries(fieldsOf(map))).filter(([, value]) => value !== 'auto-detect');
  return present(Object.fromEntries(written.map(([key, value]) => [key, labelValue(key, value)])));
}

/** Finds the release in a name such as img4.18.3-x86-64. A release that is too old is ignored, as since upgraded. */
function releaseIn(name: unknown): string | undefined {
  const [release] = /(?<![\d.])[4-9]\.\d{1,2}(?:\.\d+)?/.exec(textAt(name) ?? '') ?? [];
  return release && isUpgradeTarget(release) ? release : undefined;
}

interface Site {
  networking: Picker;
  nodes: (role: string) => unknown;
  overrides: unknown;
  imageSet: unknown;
  labels?: JsonObject;
}

/** Builds the install-config that the assisted installer would write for the site, and imports that. */
function fromSite(object: JsonObject, spec: Picker, site: Site, budget: YamlBudget): ReadResult {
  const { networking, nodes } = site;
  const addresses = spec.pick('apiVIP', 'apiVIPs', 'ingressVIP', 'ingressVIPs');
  const isOwnNetwork = networking.take('userManagedNetworking') === true || nodes('master') === 1;
  const usual = isOwnNetwork || !(nodes('master') || present(addresses)) ? 'none' : 'baremetal';
  const hasNoAddresses = object.kind === 'ClusterInstance' && !present(addresses);
  const platform = textAt(spec.take('platformType'))?.toLowerCase() ?? (hasNoAddresses ? 'none' : usual);
  const services = networking.take('serviceNetwork');
  const config = {
    networking: {
      ...networking.pick('networkType', 'clusterNetwork', 'machineNetwork'),
      serviceNetwork: listAt(services)?.map((each) => textAt(each, 'cidr') ?? each) ?? services,
    },
    platform: { [platform]: { ...addresses, ...spec.at('external').pick('platformName') } },
    controlPlane: { replicas: nodes('master') },
    arbiter: { replicas: nodes('arbiter') },
    compute: nodes('master') ? [{ replicas: nodes('worker') ?? 0 }] : undefined,
    proxy: spec.at('proxy').pick('httpProxy', 'httpsProxy', 'noProxy'),
  };
  const [overrides = {}] = parseEmbedded(textAt(site.overrides) ?? '', 'the install-config overrides', budget);
  const { parts, omitted = [] } = readInstallConfig(fieldsOf(mergePatch(config, overrides)), {
    findsMachineNetwork: true,
  });
  // These are read elsewhere, so they must not be reported as left out.
  spec.pick('clusterName', 'clusterDeploymentRef');
  spec.pick('extraManifestsRefs', 'manifestsConfigMapRefs', 'manifestsConfigMapRef');
  return {
    parts: { labels: site.labels, release: releaseIn(site.imageSet), ...parts },
    name: clusterOfSite(object),
    rank: RANK.installed,
    omitted: [...unreadFields(spec, ['spec']), ...omitted],
  };
}

function clusterInstance(object: JsonObject, budget: YamlBudget): ReadResult {
  const spec = new Picker(object.spec);
  const roles = objectsAt(object, 'spec', 'nodes').map(({ role }) => role ?? 'master');
  const site = {
    networking: spec,
    nodes: (role: string) => roles.filter((each) => each === role).length || undefined,
    overrides: spec.take('installConfigOverrides'),
    imageSet: spec.take('clusterImageSetNameRef'),
    labels: labelsOf(spec.take('clusterLabels'), spec.at('extraLabels').take('ManagedCluster')),
  };
  return fromSite(object, spec, site, budget);
}

function agentClusterInstall(object: JsonObject, budget: YamlBudget): ReadResult {
  const spec = new Picker(object.spec);
  const site = {
    networking: spec.at('networking'),
    nodes: (role: string) =>
      spec.at('provisionRequirements').take(`${role === 'master' ? 'controlPlane' : role}Agents`),
    overrides: textAt(object, 'metadata', 'annotations', OVERRIDES),
    imageSet: spec.at('imageSetRef').take('name'),
  };
  return fromSite(object, spec, site, budget);
}

/** Converts Hive's platform section to the installer's. An agent-based platform is in the AgentClusterInstall. */
function installerPlatform({ agentBareMetal: _, ...platform }: JsonObject): JsonObject {
  const [vsphere, prism] = [objectAt(platform, 'vsphere'), objectAt(platform, 'nutanix', 'prismCentral')];
  return {
    ...platform,
    ...(vsphere && { vsphere: { ...omit(vsphere, ['infrastructure']), ...objectAt(vsphere, 'infrastructure') } }),
    ...(prism && { nutanix: { ...objectAt(platform, 'nutanix'), prismCentral: { endpoint: prism } } }),
  };
}

/** The networks are in a Secret, which is often sealed. So they get no default here, and may stay unmanaged. */
function clusterDeployment(object: JsonObject): ReadResult {
  // To Hive, `none` means a cluster that it has adopted, on any platform.
  const platform = installerPlatform(omit(fieldsOf(objectAt(object, 'spec', 'platform')), ['none']));
  const { parts, omitted = [] } = readInstallConfig({ platform });
  const release = releaseIn(textAt(object, 'spec', 'provisioning', 'imageSetRef', 'name'));
  const labels = labelsOf(fieldsOf(object.metadata).labels);
  return {
    parts: { labels, release, infrastructure: parts?.infrastructure },
    name: nameIn(object),
    rank: RANK.requested,
    omitted: omitted.map((each) => ({ ...each, path: `spec.${each.path}` })),
  };
}

function managedCluster(object: JsonObject): ReadResult {
  const labels = labelsOf(fieldsOf(object.metadata).labels);
  return {
    parts: { labels, release: releaseIn(labels?.openshiftVersion) },
    name: nameIn(object),
    rank: RANK.registered,
  };
}

export const SITE_READERS: Record<string, (object: JsonObject, budget: YamlBudget) => ReadResult> = {
  'ClusterInstance.siteconfig.open-cluster-management.io': clusterInstance,
  'AgentClusterInstall.extensions.hive.openshift.io': agentClusterInstall,
  'ClusterDeployment.hive.openshift.io': clusterDeployment,
  'ManagedCluster.cluster.open-cluster-management.io': managedCluster,
};

/** Finds a SiteConfig's extra manifests. `searchPaths` overrides `extraManifestPath`, and a later path's file wins. */
function filesOfSite(entry: ImportEntry, spec: JsonObject, { consume, tree }: UnwrapContext): ImportEntry[] {
  const searched = textsAt(spec, 'extraManifests', 'searchPaths');
  const paths = searched.length > 0 ? searched : textsAt([spec.extraManifestPath]).filter(Boolean);
  const found = paths.flatMap((path) => {
    const files = consume(tree.written(pathFrom(entry, path, tree)));
    return files.length > 0 ? files : skipPart(entry, `its extra manifests in ${path} are not among the files`);
  });
  const last = new Map(found.map((each) => [fileNameOf(each), each.file]));
  const filter = objectAt(spec, 'extraManifests', 'filter');
  const excludesAll = textAt(filter, 'inclusionDefault')?.toLowerCase() === 'exclude';
  return found.map((each) => {
    const name = fileNameOf(each);
    if (each.object === entry.object) return each;
    if (last.get(name) !== each.file) return skip(each, 'a later search path has a file of this name');
    const isWanted = excludesAll
      ? textsAt(filter, 'include').includes(name)
      : !textsAt(filter, 'exclude').includes(name);
    return isWanted ? each : skip(each, "its SiteConfig's filter leaves it out");
  });
}

/** Converts each cluster of a SiteConfig to a ClusterInstance, the kind that has replaced it. */
export const siteConfig: Unwrapper = (entry, context) => {
  const shared = fieldsOf(entry.object.spec);
  return objectsAt(shared, 'clusters').flatMap((spec) => {
    const cluster = textAt(spec, 'clusterName');
    const instance = {
      apiVersion: 'siteconfig.open-cluster-management.io/v1alpha1',
      kind: 'ClusterInstance',
      metadata: { name: cluster, namespace: cluster },
      spec: omit({ ...shared, ...spec }, ['clusters', 'extraManifests', 'extraManifestPath']),
    };
    return [childEntry(entry, instance), ...filesOfSite(entry, spec, context).map((each) => ({ ...each, cluster }))];
  });
};

function configMapsOf({ object, skipped }: ImportEntry): string[] {
  const spec = skipped ? {} : fieldsOf(object.spec);
  const references = [spec.extraManifestsRefs, spec.manifestsConfigMapRefs ?? spec.manifestsConfigMapRef].flat();
  return references.flatMap((each) => textAt(each, 'name') ?? []);
}

function manifestsIn(configMap: ImportEntry, budget: YamlBudget): ImportEntry[] {
  return Object.entries(fieldsOf(configMap.object.data)).flatMap(([key, value]) => {
    const text = textAt(value) ?? '';
    const read = tryReading(() => parseEmbedded(text, key, budget, { manifests: true }), budget);
    if (!(read instanceof TextError)) return read.flatMap(flattenLists).map((each) => childEntry(configMap, each));
    return withFailure(configMap, read, TEMPLATE.test(text) ? RELEVANCE.none : relevanceOfText(text));
  });
}

/** Gives each site the manifests in the ConfigMaps that it names. */
export function withExtraManifests(entries: ImportEntry[], budget: YamlBudget): ImportEntry[] {
  const configMaps = entries.filter(
    ({ object, skipped, placement }) => object.kind === 'ConfigMap' && !skipped && !placement,
  );
  const byName = groupBy(configMaps, (each) => [
    `${nameIn(each.object)} *`,
    `${nameIn(each.object)} ${namespaceIn(each.object) ?? ''}`,
  ]);
  const opened = new Map<ImportEntry, ImportEntry[]>();
  const given = entries.flatMap((site) =>
    configMapsOf(site).flatMap((name) => {
      const namespace = namespaceIn(site.object);
      const all = (namespace ? [namespace, ''] : ['*']).flatMap((each) => byName.get(`${name} ${each}`) ?? []);
      // Each site's folder may make a ConfigMap of the same name.
      const beside = all.filter(({ folder }) => isWithin(folder, site.folder));
      const manifests = (beside.length > 0 ? beside : all).flatMap((configMap) => {
        if (!opened.has(configMap)) opened.set(configMap, manifestsIn(configMap, budget));
        return opened.get(configMap) ?? [];
      });
      spend(budget, all.length + manifests.length);
      if (all.length === 0)
        return skipPart(site, `its extra manifests, since the ConfigMap ${name} is not among the files`);
      return manifests.map((each) => ({ ...each, cluster: clusterOfSite(site.object) }));
    }),
  );
  return [...entries.filter((entry) => !opened.has(entry)), ...given];
}
