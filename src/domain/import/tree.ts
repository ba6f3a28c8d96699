// A repository's files as its tools see them: a folder with a kustomization stands for what that builds.

import { fieldsOf, type JsonObject, objectAt, omit, present, textAt } from '../json/value.ts';
import { TextError, type YamlBudget } from '../text/error.ts';
import {
  ancestorsOf,
  groupBy,
  type ImportEntry,
  isWithin,
  joinPath,
  skip,
  skipPart,
  spend,
  tryReading,
  withFailure,
} from './entry.ts';
import { clusterFolderByPath, lastStep } from './folders.ts';
import { isApplication, RELEVANCE, relevanceOf } from './recognise.ts';

/** A kustomization with all that it includes. Each path is relative to its folder. */
export interface Kustomization {
  /** The folders of the kustomizations that it includes. */
  bases: string[];
  files: string[];
  /** The generators that need a plugin, each as a path or inline. `base` is the folder in which the plugin runs. */
  generators: { base: string; path?: string; object?: JsonObject }[];
  /** What the build leaves out, such as Helm charts. */
  notes: string[];
  /** The build makes objects that none of `files` holds. */
  generates: boolean;
  /** Builds the manifests, each with the path of its file in the annotation ORIGIN. Throws TextError. */
  build(overlay?: JsonObject): JsonObject[];
}

/** Scans the kustomization in a file. Only the CLI provides this, since fleetconf's hub runs no program. */
export type Kustomize = (file: string) => Kustomization;

export const ORIGIN = 'config.kubernetes.io/origin';
export const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** The prefix of the files in which a folder overrides the settings of the Applications that send it. */
export const ARGO_OVERRIDES = '.argocd-source';
/** A kustomization needs no `apiVersion` or `kind`, but has one of these lists. */
const KUSTOMIZATION_LISTS = 'resources bases components generators patches helmCharts configMapGenerator'.split(' ');

export const fileNameOf = ({ file = '' }: ImportEntry): string => file.split(/[\\/]/).at(-1) ?? '';
const isKustomization = (entry: ImportEntry): boolean => KUSTOMIZATION_NAMES.includes(fileNameOf(entry));
const looksLikeOne = ({ object, listed }: ImportEntry): boolean =>
  textAt(object, 'apiVersion')?.startsWith('kustomize.config.k8s.io/') ??
  (!listed && KUSTOMIZATION_LISTS.some((key) => Array.isArray(object[key])));
const relevanceOfEntry = ({ object, failure, skipped }: ImportEntry): number =>
  failure?.relevance ?? (skipped ? RELEVANCE.none : relevanceOf(object));

/** A kustomization, with the entry of its own file. */
type FoundKustomization = Kustomization & { entry: ImportEntry };

interface Options {
  budget: YamlBudget;
  kustomize?: Kustomize;
  allKinds?: boolean;
}

export class FileTree {
  /** What the outermost kustomizations build, and the entries that are part of none. */
  readonly outermost: ImportEntry[];
  /** False for the single files that fleetconf's hub is sent, whose paths lead nowhere. */
  readonly isRepository: boolean;
  readonly files: string[];
  /** Every folder, including those that hold only other folders. */
  readonly folders: string[];
  readonly #paths: Set<string>;
  readonly #byName: Map<string, string[]>;
  readonly #options: Options;
  readonly #byFile: Map<string, ImportEntry[]>;
  readonly #byFolder: Map<string, ImportEntry[]>;
  readonly #kustomizations = new Map<string, FoundKustomization>();
  /** The entries built by a kustomization that is switched off: the one in a folder above does not list it. */
  readonly #unlisted = new Set<ImportEntry>();
  readonly #built = new Map<string, ImportEntry[]>();
  readonly #generated = new Map<string, ImportEntry[]>();

  constructor(entries: ImportEntry[], options: Options) {
    this.#options = options;
    this.#byFile = groupBy(entries, ({ file = '' }) => [joinPath(file)]);
    this.#byFolder = groupBy(entries, ({ folder }) => [folder]);
    this.isRepository = Boolean(options.kustomize) || entries.some(({ listed }) => listed);
    this.files = [...this.#byFile.keys()];
    this.folders = [...new Set([...this.#byFolder.keys()].flatMap(ancestorsOf))];
    this.#paths = new Set([...this.files, ...this.folders]);
    this.#byName = groupBy(this.files, (path) => [path.split('/').at(-1)]);
    for (const entry of entries) {
      const { file, folder, listed } = entry;
      if (!isKustomization(entry) && (listed || !looksLikeOne(entry))) continue;
      if (!options.kustomize || !file || !isKustomization(entry)) {
        const why = options.kustomize ? 'which is built only in its folder' : 'and the hub runs no Kustomize';
        const way = 'import the output of `kubectl kustomize`, or give the folder to `fleetconf import`';
        throw new TextError(`this is a kustomization, ${why}; ${way}`, undefined, file);
      }
      if (!this.#kustomizations.has(folder)) this.#kustomizations.set(folder, { ...options.kustomize(file), entry });
    }
    this.outermost = this.#outermost(entries);
  }

  has(path: string): boolean {
    return this.#paths.has(path);
  }

  /** Returns the files whose paths end in `end`. */
  filesNamed(end: string): string[] {
    return (this.#byName.get(end.split('/').at(-1) ?? '') ?? []).filter((path) => `/${path}`.endsWith(`/${end}`));
  }

  hasKustomization(folder: string): boolean {
    return this.#kustomizations.has(folder);
  }

  /** Returns the entries of a file, or of a folder's files, as they are written. */
  written(path: string): ImportEntry[] {
    return (this.#byFile.get(path) ?? this.#byFolder.get(path) ?? []).filter((entry) => !isKustomization(entry));
  }

  /** Like `written`, but builds a folder that has a kustomization. Each build is cached, by folder and overlay. */
  contents(path: string, overlay?: JsonObject): ImportEntry[] {
    const kustomization = this.#kustomizations.get(path);
    if (!kustomization) return this.written(path);
    const key = JSON.stringify([path, overlay]);
    if (!this.#built.has(key)) {
      // A generator may name its own folder, so this empty result ends the recursion.
      this.#built.set(key, []);
      const { entry, notes } = kustomization;
      const made = [...this.#build(kustomization, overlay), ...this.#generators(kustomization)];
      const said = made.length + notes.length > 0 ? notes : ['it builds nothing'];
      this.#built.set(key, [...made, ...said.map((note) => skipPart(entry, note))]);
    }
    return this.#built.get(key) ?? [];
  }

  #outermost(entries: ImportEntry[]): ImportEntry[] {
    const all = [...this.#kustomizations];
    const paths = (of: (each: Kustomization) => (string | undefined)[]): Set<string> =>
      new Set(all.flatMap(([folder, each]) => of(each).flatMap((path) => (path ? joinPath(folder, path) : []))));
    const generators = paths((each) => each.generators.map(({ path }) => path));
    const [bases, files] = [paths((each) => each.bases), paths((each) => each.files)];
    const roots = all.filter(([folder]) => !bases.has(folder) && !generators.has(folder));
    const loose = entries.filter((entry) => {
      const file = joinPath(entry.file ?? '');
      return !isKustomization(entry) && !files.has(file) && !generators.has(file);
    });
    // Kustomizations that include each other in a cycle have no outermost one. They are built to report the error.
    const reached = new Set(roots.flatMap(([at, each]) => [at, ...each.bases.map((path) => joinPath(at, path))]));
    const ring = all.filter(([folder]) => !reached.has(folder) && !generators.has(folder));
    const built = [...roots, ...ring].flatMap(([folder, each]) =>
      each.entry.object.kind === 'Component'
        ? [each.entry, ...this.#sources(each)].map((entry) => skip(entry, 'no kustomization uses its component'))
        : this.contents(folder),
    );
    const isOff = ([folder, each]: [string, Kustomization]): boolean => this.#isSwitchedOff(folder, each);
    const builtBy = (some: typeof roots): ImportEntry[] =>
      some.flatMap(([folder]) => this.#built.get(JSON.stringify([folder, undefined])) ?? []);
    for (const entry of builtBy(roots.filter(isOff))) this.#unlisted.add(entry);
    for (const entry of builtBy(roots.filter((root) => !isOff(root)))) this.#unlisted.delete(entry);
    return [...loose, ...new Set(built)];
  }

  #nearest(folders: string[]): FoundKustomization | undefined {
    return folders.flatMap((folder) => this.#kustomizations.get(folder) ?? [])[0];
  }

  /** Whether the kustomization above this one lists similar ones (sibling folders, or generators) but not this one. */
  #isSwitchedOff(folder: string, own: Kustomization): boolean {
    const outer = this.#nearest(ancestorsOf(folder).slice(1));
    if (!outer || own.bases.some((base) => joinPath(folder, base) === outer.entry.folder)) return false;
    const isBeside = (base: string): boolean => joinPath(outer.entry.folder, base, '..') === joinPath(folder, '..');
    return outer.bases.some(isBeside) || (outer.generators.length > 0 && own.generators.length > 0);
  }

  /** Says why an outermost entry is not in use. People switch a file off by commenting it out of a kustomization. */
  whyIgnored(entry: ImportEntry): string | undefined {
    const { listed, object, builtIn, folder, failure, skipped } = entry;
    if (!listed || (skipped && !failure)) return undefined;
    const marked = clusterFolderByPath(entry);
    if (marked && lastStep(marked).startsWith('_'))
      return `${marked} is no cluster's folder, as its name begins with "_"`;
    if (this.#unlisted.has(entry) && object.kind !== 'ManagedCluster')
      return 'the kustomization above it does not list its folder';
    if (builtIn !== undefined || isKustomization(entry)) return undefined;
    if (fileNameOf(entry).startsWith(ARGO_OVERRIDES)) return 'no Application that is followed uses it';
    if (looksLikeOne(entry)) return 'Kustomize reads no file of this name';
    // A ManagedCluster saved from ACM's hub only describes a cluster, so no kustomization needs to list it.
    const isManifest = object.apiVersion && object.kind && object.kind !== 'ManagedCluster';
    // A kustomization outside a cluster's folder does not switch off the files within that folder.
    const outer = this.#nearest(ancestorsOf(folder).filter((each) => isWithin(each, marked ?? '') || !marked));
    if (!outer || !(isManifest || failure)) return undefined;
    if (outer.entry.folder === folder) return 'the kustomization beside it does not list it';
    // The Application that sends a kustomization often lies below it, and is applied by hand.
    const isBootstrap = isApplication(object) && !this.#sources(outer).some((each) => isApplication(each.object));
    return isBootstrap ? undefined : 'the kustomization above it does not list it';
  }

  #sources({ entry, files }: FoundKustomization): ImportEntry[] {
    const sources = files.flatMap((path) => this.#byFile.get(joinPath(entry.folder, path)) ?? []);
    spend(this.#options.budget, sources.length);
    return sources;
  }

  #build(kustomization: FoundKustomization, overlay?: JsonObject): ImportEntry[] {
    const { budget, allKinds } = this.#options;
    const { entry, files, generates } = kustomization;
    const { folder } = entry;
    const sources = this.#sources(kustomization);
    // A manifest that was not read here, or an unreadable kustomization, may hold anything.
    const isUnseen = (path: string): boolean => /\.ya?ml$/.test(path) && !this.#byFile.has(joinPath(folder, path));
    const ofUnknown = generates || allKinds ? RELEVANCE.minor : RELEVANCE.none;
    const least = entry.skipped || files.some(isUnseen) ? RELEVANCE.cluster : ofUnknown;
    const relevance = sources.reduce<number>((most, each) => Math.max(most, relevanceOfEntry(each)), least);
    const unbuilt = (why: string): ImportEntry[] =>
      sources.map((each) => skip(each, each.skipped && !each.failure ? each.skipped : why));
    if (relevance === RELEVANCE.none && sources.length > 0)
      return unbuilt('its kustomization has no kind that fleetconf knows; --all-kinds builds it');
    const objects = tryReading(() => kustomization.build(overlay), budget);
    if (objects instanceof TextError) {
      const whole = withFailure({ ...entry, builtIn: folder }, objects, entry.listed ? relevance : RELEVANCE.fleet);
      return [
        { ...whole, skipped: `it was not built: ${objects.message}` },
        ...unbuilt('its kustomization was not built'),
      ];
    }
    spend(budget, objects.length);
    return objects.map((object) => {
      const origin = textAt(object, 'metadata', 'annotations', ORIGIN);
      const [path, annotations] = [joinPath(folder, origin ?? ''), objectAt(object, 'metadata', 'annotations') ?? {}];
      const metadata = present({ ...fieldsOf(object.metadata), annotations: present(omit(annotations, [ORIGIN])) });
      const own = origin ? joinPath(path, '..') : folder;
      return {
        object: { ...object, metadata },
        file: origin ? (this.#byFile.get(path)?.[0]?.file ?? path) : entry.file,
        listed: entry.listed,
        folder: isWithin(own, folder) ? own : folder,
        builtIn: folder,
      };
    });
  }

  /** Returns the entries of a kustomization's generators. Overlays that include the same generator share them. */
  #generators({ entry, generators }: FoundKustomization): ImportEntry[] {
    return generators.flatMap(({ base, path, object }) => {
      const [builtIn, source] = [joinPath(entry.folder, base), path && joinPath(entry.folder, path)];
      const key = JSON.stringify([builtIn, source ?? object]);
      if (!this.#generated.has(key)) {
        const found = source === undefined ? [{ ...entry, object: object ?? {} }] : this.contents(source);
        const read = found.map((each) =>
          each.skipped || relevanceOf(each.object) === RELEVANCE.fleet
            ? { ...each, builtIn }
            : skip(each, 'it is a generator that needs a Kustomize plugin'),
        );
        this.#generated.set(
          key,
          read.length > 0 ? read : [skip(entry, `its generator ${path} is not among the files`)],
        );
      }
      return this.#generated.get(key) ?? [];
    });
  }
}
