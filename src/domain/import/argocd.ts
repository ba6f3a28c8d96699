// Unwraps Argo CD's Applications, each of which sends a folder of a repository to a cluster. An ApplicationSet becomes
// its Applications, where the files alone say which those are. No file states the URL of the repository that is
// imported, so a source counts as this repository if its path is among the files.

import { dnsLabel } from '../cluster/formats.ts';
import { matches, parseSelector } from '../cluster/selector.ts';
import { quote } from '../findings/wording.ts';
import {
  fieldsOf,
  isObject,
  type JsonObject,
  mapTexts,
  mergePatch,
  objectAt,
  objectsAt,
  omit,
  present,
  sameJson,
  someText,
  textAt,
} from '../json/value.ts';
import {
  ancestorsOf,
  assumption,
  groupBy,
  type ImportEntry,
  isWithin,
  joinPath,
  nameIn,
  skip,
  spend,
} from './entry.ts';
import { TEMPLATE } from './files.ts';
import { certaintyOf } from './folders.ts';
import { fromLabelSelector, fromPlacement, placementOf } from './policies.ts';
import { isApplication, RELEVANCE, relevanceOf } from './recognise.ts';
import { ARGO_OVERRIDES, type FileTree, fileNameOf } from './tree.ts';
import { inNamespace, lacksNamespace, type UnwrapContext, type Unwrapper } from './unwrapper.ts';

const MAIN_REVISION = /^(?:refs\/heads\/)?(?:HEAD|main|master|trunk|)$/;

/** Returns the folders that may be the root of the repository that has this entry's file, from the outermost. */
const rootsOf = ({ file = '' }: ImportEntry): string[] => ancestorsOf(joinPath(file, '..')).toReversed();

const sourcesOfApplication = ({ spec }: JsonObject): JsonObject[] =>
  objectsAt([fieldsOf(spec).sources ?? fieldsOf(spec).source].flat());

const sourcePath = (source: JsonObject): string => joinPath(textAt(source, 'path') ?? '');

/** Returns only the host and path of a source's URL, which are the same over SSH and HTTPS and hold no credential. */
function urlOf(source: JsonObject): string {
  const url = (textAt(source, 'repoURL') ?? '').toLowerCase();
  const bare = url.replace(/^(?:\w+:\/\/)?(?:.*@)?/, '').replace(/(?:\.git)?\/?(?:\?.*)?$/, '');
  return TEMPLATE.test(url) ? '' : bare.replace(/:(?:\d+\/)?/, '/');
}

const rootFor = (entry: ImportEntry, path: string, tree: FileTree): string | undefined =>
  path ? rootsOf(entry).find((root) => tree.has(joinPath(root, path))) : undefined;

const rootsCache = new WeakMap<FileTree, Map<string, string[]>>();

/** For each repository URL, the root folder of each of its sources whose path is among the files. */
function rootsByUrl(tree: FileTree): Map<string, string[]> {
  const known = rootsCache.get(tree);
  if (known) return known;
  const applications = tree.files.flatMap((file) => tree.written(file)).filter(({ object }) => isApplication(object));
  const sources = applications.flatMap((entry) =>
    sourcesOfApplication(objectAt(entry.object, 'spec', 'template') ?? entry.object).map((source) => ({
      url: source.chart ? '' : urlOf(source),
      root: rootFor(entry, sourcePath(source), tree),
    })),
  );
  const byUrl = [...groupBy(sources, ({ url }) => [url || undefined])];
  const roots = new Map(byUrl.map(([url, found]) => [url, found.flatMap(({ root }) => root ?? [])]));
  rootsCache.set(tree, roots);
  return roots;
}

/** Finds a source's folder among the files, or says why it cannot. `caveats` say why it may be the wrong folder. */
function findSourceFolder(
  entry: ImportEntry,
  source: JsonObject,
  tree: FileTree,
): { folder: string; caveats: string[] } | string {
  const [path, url, revision = ''] = [sourcePath(source), urlOf(source), textAt(source, 'targetRevision')];
  const byUrl = rootsByUrl(tree);
  const own = byUrl.get(url) ?? [];
  const others = [...byUrl].filter(([each]) => url && each !== url);
  // Every repository has the path ".". So the URL must be known to be this repository's, or be the only URL.
  const isGuess = !path && own.length === 0;
  if (isGuess && others.length > 0) return `its path is the root of ${quote(url)}, which may be another repository`;
  const root = path
    ? rootFor(entry, path, tree)
    : (own[0] ?? rootsOf(entry).findLast((each) => tree.files.every((file) => isWithin(file, each))));
  if (root === undefined) return `its path ${path.slice(0, 200) || '.'} is not among the files`;
  const [usual] = others.find(([, roots]) => roots.length >= Math.max(own.length, 1)) ?? [];
  const caveats = [
    isGuess && 'its path "." is taken for the folder that is imported',
    usual && `its repoURL is ${quote(url)} and other Applications have ${quote(usual)}, yet its path was read here`,
    !MAIN_REVISION.test(revision) &&
      `its targetRevision is ${quote(revision)}, and the files were read as they are here`,
  ];
  return { folder: joinPath(root, path), caveats: caveats.flatMap((each) => each || []) };
}

const IN_CLUSTER = { name: 'in-cluster', server: 'https://kubernetes.default.svc' };
/** The settings under `kustomize` that are fields of a kustomization. The others change no imported object. */
const OVERLAY_FIELDS = 'namePrefix nameSuffix namespace commonLabels commonAnnotations patches components'.split(' ');
const MAX_WILDCARDS = 5;
const NEEDS_HELM = 'its source needs Helm or a plugin, and import runs neither';

/** Compiles a glob. `*` stops at a slash only with `withinFolder`. A glob with too many wildcards matches nothing. */
function globTest(glob: string, withinFolder: boolean): (path: string) => boolean {
  const signs = new Map([
    ['**/', '(?:.*/)?'],
    ['**', '.*'],
    ['*', withinFolder ? '[^/]*' : '.*'],
    ['?', '[^/]'],
  ]);
  const [, before = glob, choices = '', after = ''] = /^([^{]*)\{([^{}]*)\}(.*)$/.exec(glob) ?? [];
  const patterns = choices
    .split(',')
    .map((choice) => before + choice + after)
    .filter((each) => each.split(/\*+/).length <= MAX_WILDCARDS)
    .map((each) => new RegExp(`^${each.replace(/\*\*\/?|[^\w/]/g, (sign) => signs.get(sign) ?? `\\${sign}`)}$`));
  return (path) => patterns.some((pattern) => pattern.test(path));
}

/** Returns the manifests of a source that has no kustomization, by its `directory` settings. */
function directory(folder: string, settings: unknown, tree: FileTree): ImportEntry[] {
  const folders =
    fieldsOf(settings).recurse === true ? tree.folders.filter((each) => isWithin(each, folder)) : [folder];
  const [included, excluded] = [textAt(settings, 'include') ?? '*', textAt(settings, 'exclude') ?? ''].map((glob) =>
    globTest(glob, false),
  );
  return folders
    .flatMap((each) => tree.written(each))
    .filter(({ object, failure, file = '' }) => {
      const path = joinPath(file).slice(folder ? folder.length + 1 : 0);
      return (object.kind || failure) && included?.(path) && !excluded?.(path);
    });
}

/** Names the destination cluster. It is "" for the cluster that the Application is on, and undefined if unknown. */
function destinationOf(object: JsonObject, { find }: UnwrapContext): string | undefined {
  const [name, server = ''] = ['name', 'server'].map((key) => textAt(object, 'spec', 'destination', key));
  if (name === IN_CLUSTER.name || server.startsWith(IN_CLUSTER.server)) return '';
  const [registered] = name ? [] : find('Secret', {}, (each) => textAt(each, 'stringData', 'server') === server);
  const found = name ?? textAt(registered, 'stringData', 'name') ?? /^https:\/\/api\.([^.]+)\./.exec(server)?.[1];
  return dnsLabel.safeParse(found).success ? found : undefined;
}

/** Argo CD applies the folder's override file to the source, and then the file that has the Application's name. */
function overridesOf({ object }: ImportEntry, folder: string, { tree, consume }: UnwrapContext): ImportEntry[] {
  const names = [`${ARGO_OVERRIDES}.yaml`, `${ARGO_OVERRIDES}-${nameIn(object)}.yaml`];
  return consume(names.flatMap((name) => tree.written(joinPath(folder, name))));
}

/** Returns the entries that a source sends, or says why they are unknown. */
function contentsOf(
  entry: ImportEntry,
  written: JsonObject,
  folder: string,
  context: UnwrapContext,
): ImportEntry[] | string {
  const { tree, consume, budget } = context;
  const overrides = overridesOf(entry, folder, context);
  const broken = overrides.find(({ failure }) => failure);
  if (broken) return `its ${fileNameOf(broken)} is broken: ${broken.failure?.error.reason}`;
  const source = overrides.reduce((merged, { object }) => fieldsOf(mergePatch(merged, object)), written);
  const isChart = tree.written(folder).some((each) => fileNameOf(each) === 'Chart.yaml');
  if (source.helm || source.plugin || (isChart && !tree.hasKustomization(folder))) return NEEDS_HELM;
  spend(budget, fieldsOf(source.directory).recurse ? tree.folders.length : 1);
  if (!tree.hasKustomization(folder)) return consume(directory(folder, source.directory, tree));
  const settings = fieldsOf(source.kustomize);
  const overlay = present(Object.fromEntries(OVERLAY_FIELDS.map((key) => [key, settings[key]])));
  // The build without the overlay must not count by itself either.
  if (overlay) consume(tree.contents(folder));
  return consume(tree.contents(folder, overlay));
}

export const application: Unwrapper = (entry, context) => {
  if (!context.tree.isRepository) return undefined;
  const destination = destinationOf(entry.object, context);
  const namespace = textAt(entry.object, 'spec', 'destination', 'namespace');
  const around = [...context.parents, entry].map(({ object }) => object);
  const { cluster, placement } = destination ? { cluster: destination, placement: undefined } : entry;
  return sourcesOfApplication(entry.object).flatMap((source) => {
    // A source with `ref` alone only lends its files to a chart.
    if (source.ref && !source.path) return [];
    // An Application may deliver the folder that it came from.
    const isSame = (each: JsonObject): boolean => sameJson(each, source);
    if (context.parents.some(({ object }) => isApplication(object) && sourcesOfApplication(object).some(isSame)))
      return [];
    const place =
      source.chart || source.helm || source.plugin ? NEEDS_HELM : findSourceFolder(entry, source, context.tree);
    if (typeof place === 'string') return skip(entry, place);
    const found = contentsOf(entry, source, place.folder, context);
    if (typeof found === 'string') return skip(entry, found);
    const holdsFleet = found.some(({ object }) => relevanceOf(object) === RELEVANCE.fleet);
    const sent = found
      .filter(({ object }) => !around.includes(object))
      .map((each) => {
        // Sites and policies go to ACM's hub, and say themselves which clusters they are for.
        if (relevanceOf(each.object) === RELEVANCE.fleet) return each;
        if (destination === undefined && !each.skipped)
          return skip(each, "its Application's destination gives no name that a cluster can have");
        // The cluster is decided by the Application's folder, unless the sent folder is more certainly a cluster's.
        const staysPut = certaintyOf(each) > certaintyOf(entry) || (holdsFleet && certaintyOf(entry) === 0);
        const object = namespace && lacksNamespace(each.object) ? inNamespace(each.object, namespace) : each.object;
        return { ...each, object, cluster, placement, delivered: true, folder: staysPut ? each.folder : entry.folder };
      });
    return [...sent, ...place.caveats.map((caveat) => assumption(entry, caveat))];
  });
};

/** The parameters of one generated Application. With `selectors`, there is one for each cluster that they select. */
interface Parameters {
  values: Map<string, string>;
  selectors?: string[];
}

const ARGO_LABEL = 'argocd.argoproj.io/secret-type';
const PLACEMENT_LABEL = 'cluster.open-cluster-management.io/placement';
const NAMES_THE_CLUSTER = /^\{\{\s*\.?(?:name|nameNormalized|server|clusterName)\s*\}\}$/;

function flattened(value: unknown, prefix = ''): [string, string][] {
  if (typeof value !== 'object' || value === null) return [[prefix, String(value ?? '')]];
  return Object.entries(value).flatMap(([key, each]) => flattened(each, prefix ? `${prefix}.${key}` : key));
}

/** Fills in parameters, written as `{{path.basename}}` or `{{ .path.basename }}`. Other template actions stay. */
function substituted<Value>(value: Value, values: Map<string, string>): Value {
  return mapTexts(value, (text) =>
    text.replace(/\{\{\s*\.?([\w./[\]-]+)\s*\}\}/g, (action, key: string) => values.get(key) ?? action),
  );
}

function folderParameters(path: string): [string, string][] {
  const steps = path.split('/');
  const basename = steps.at(-1) ?? '';
  const basenameNormalized = basename.toLowerCase().replace(/[^a-z0-9.-]/g, '-');
  return [
    ['path', path],
    ...flattened({ path: { path, basename, basenameNormalized } }),
    ...steps.map((step, index): [string, string] => [`path[${index}]`, step]),
  ];
}

function fromGit(
  entry: ImportEntry,
  git: JsonObject,
  { tree, consume, budget }: UnwrapContext,
): Parameters[] | undefined {
  const byFiles = git.files !== undefined;
  const rules = objectsAt(git, byFiles ? 'files' : 'directories').map(({ path, exclude }) => ({
    fits: globTest(joinPath(textAt(path) ?? ''), true),
    exclude: exclude === true,
  }));
  const paths = byFiles ? tree.files : tree.folders;
  for (const root of rootsOf(entry)) {
    spend(budget, paths.length * rules.length);
    const found = paths
      .filter((path) => path !== root && isWithin(path, root))
      .map((path) => path.slice(root ? root.length + 1 : 0))
      .filter(
        (path) => rules.some((each) => each.fits(path)) && !rules.some((each) => each.exclude && each.fits(path)),
      );
    if (found.length === 0) continue;
    if (!byFiles) return found.map((path) => ({ values: new Map(folderParameters(path)) }));
    return found.flatMap((path) =>
      consume(tree.written(joinPath(root, path))).map(({ object }) => ({
        values: new Map([...flattened(object), ...folderParameters(joinPath(path, '..'))]),
      })),
    );
  }
  return undefined;
}

/** Returns the selectors of a cluster generator. ACM registers its clusters with Argo CD under their own labels. */
function selectorsOf({ clusters, clusterDecisionResource }: JsonObject, { find }: UnwrapContext): string[] | undefined {
  if (isObject(clusters)) {
    const matchLabels = omit(fieldsOf(objectAt(clusters, 'selector', 'matchLabels')), [ARGO_LABEL]);
    return fromLabelSelector({ ...objectAt(clusters, 'selector'), matchLabels });
  }
  const name = textAt(clusterDecisionResource, 'labelSelector', 'matchLabels', PLACEMENT_LABEL);
  return name ? fromPlacement(find('Placement', {}, (each) => nameIn(each) === name)[0]) : undefined;
}

/** Evaluates a generator. Undefined if only Argo CD can do that. */
function parametersOf(entry: ImportEntry, generator: JsonObject, context: UnwrapContext): Parameters[] | undefined {
  const [settings = {}, another] = Object.values(generator).map(fieldsOf);
  // A selector beside the generator, or a template within it, changes its result in ways that are not followed here.
  if (another || settings.template || settings.elementsYaml || settings.pathParamPrefix) return undefined;
  if (generator.list) return objectsAt(settings, 'elements').map((each) => ({ values: new Map(flattened(each)) }));
  if (generator.matrix) {
    const [first = {}, second = {}] = objectsAt(settings, 'generators');
    const pairs = parametersOf(entry, first, context)?.map((outer) =>
      parametersOf(entry, substituted(second, outer.values), context)?.map((inner) => {
        spend(context.budget, 1 + inner.values.size + outer.values.size);
        return { values: new Map([...inner.values, ...outer.values]), selectors: outer.selectors ?? inner.selectors };
      }),
    );
    return pairs?.every((each) => each !== undefined) ? pairs.flat() : undefined;
  }
  const selectors = generator.git ? undefined : selectorsOf(generator, context);
  const found = generator.git ? fromGit(entry, settings, context) : selectors && [{ values: new Map(), selectors }];
  return found?.map((each) => {
    const added = flattened({ values: substituted(fieldsOf(settings.values), each.values) });
    return { ...each, values: new Map([...each.values, ...added]) };
  });
}

/** Where the source differs from cluster to cluster, each ManagedCluster among the files gets its own Application. */
function forEachCluster(spec: JsonObject, selectors: string[], { find }: UnwrapContext): JsonObject[] {
  const parsed = selectors.map(parseSelector);
  return find('ManagedCluster', {}, () => true).flatMap((cluster) => {
    const [name = '', labels] = [nameIn(cluster), objectAt(cluster, 'metadata', 'labels')];
    if (!parsed.some((selector) => matches(selector, { name, ...Object.fromEntries(flattened(labels ?? {})) })))
      return [];
    const values = new Map(flattened({ name, nameNormalized: name, clusterName: name, metadata: { labels } }));
    return {
      ...substituted(spec, values),
      destination: { namespace: textAt(substituted(spec, values), 'destination', 'namespace'), name },
    };
  });
}

export const applicationSet: Unwrapper = (entry, context) => {
  if (!context.tree.isRepository) return undefined;
  const { object } = entry;
  const found = objectsAt(object, 'spec', 'generators').map((each) => parametersOf(entry, each, context));
  const isTemplate = (value: unknown): boolean => someText(value, (text) => TEMPLATE.test(text));
  const unknown = skip(entry, 'only Argo CD can tell which Applications it makes');
  if (textAt(object, 'spec', 'templatePatch')) return [unknown];
  const applicationOf = (spec: JsonObject, more?: Partial<ImportEntry>): ImportEntry => {
    const application = { ...object, kind: 'Application', spec };
    const used = [spec.source, spec.sources].flat().map((each) => omit(fieldsOf(each), ['repoURL', 'targetRevision']));
    return isTemplate(used) ? unknown : { ...entry, object: application, ...more };
  };
  const applications = found.flatMap((all) =>
    (all ?? []).flatMap(({ values, selectors }) => {
      spend(context.budget, 1 + values.size);
      const spec = substituted(fieldsOf(objectAt(object, 'spec', 'template', 'spec')), values);
      if (!selectors) return applicationOf(spec);
      const { namespace, name, server } = fieldsOf(spec.destination);
      if (!NAMES_THE_CLUSTER.test(textAt(name ?? server) ?? '')) return unknown;
      const placement = placementOf(object, selectors);
      const placed = applicationOf(
        { ...spec, destination: { namespace, name: IN_CLUSTER.name } },
        { placement, cluster: undefined },
      );
      const each = placed === unknown ? forEachCluster(spec, selectors, context).map((one) => applicationOf(one)) : [];
      return each.length > 0 ? each : placed;
    }),
  );
  return [...new Set([...applications, ...(found.includes(undefined) ? [unknown] : [])])];
};
