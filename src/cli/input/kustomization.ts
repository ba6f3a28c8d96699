// Scans one kustomization for the files that it names, and makes a copy that names only files on this machine.
// Kustomize has no switch that keeps it off the network, so it is only ever given such copies.

import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { KUSTOMIZATION_NAMES } from '../../domain/import/tree.ts';
import { fieldsOf, isObject, type JsonObject, mergePatch, present } from '../../domain/json/value.ts';
import { parseApplied } from '../../domain/text/applied.ts';
import { orTextError, TextError } from '../../domain/text/error.ts';
import { DOCUMENT_EXTENSIONS, decodeManifest, localBudget } from './files.ts';

export interface ReadAccess {
  remoteBases?: boolean;
  /** The real paths that were given to read. A kustomization may use a file outside its own folder only there. */
  given: string[];
}

/** What was found in one kustomization. Every path is absolute. */
export interface Scan {
  folder: string;
  copy: JsonObject;
  bases: string[];
  files: string[];
  generators: { path?: string; object?: JsonObject }[];
  notes: string[];
  /** Why the kustomization cannot be built faithfully. */
  errors: string[];
  generates: boolean;
}

const REMOTE = /^(?:[a-z][\w+.-]*:\/\/|git::|gh:|[\w.-]+@[\w.-]+[:/]|github\.com[:/])/i;

/** The fields of a kustomization that name no file, in lower case. */
const FIELDS_WITHOUT_PATHS = `apiversion kind metadata nameprefix namesuffix namespace commonlabels labels
  commonannotations images imagetags replicas vars generatoroptions sortoptions buildmetadata`.split(/\s+/);
/** The fields that name files within a patch, a replacement, a generator or a built-in plugin's settings. */
const PATH_FIELDS = ['path', 'paths', 'files', 'env', 'envs', 'targetfilepath', 'replacements'];
const FIELDS_WITH_PATHS =
  'crds configurations openapi patches patchesjson6902 patchesstrategicmerge replacements'.split(' ');

/** Folds a key's case as Go's JSON decoder does, which even takes a long s for an s. */
const foldCase = (key: string): string => key.toUpperCase().toLowerCase();
const listOf = (value: unknown): unknown[] => (value === null || value === undefined ? [] : [value].flat());
const asText = (value: unknown): string => (typeof value === 'string' ? value : `${JSON.stringify(value)}`);
const isInline = (text: string): boolean => !REMOTE.test(text) && /\n|^\s*\{/.test(text);

export const withoutUrlSecrets = (text: string): string =>
  text.replace(/\/\/[^\s/]*@/g, '//').replace(/\?[^\s'"]+/g, '');

export function isInside(path: string, folder: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

export function fileTypeOf(path: string): 'file' | 'folder' | undefined {
  try {
    const found = statSync(path);
    return found.isDirectory() ? 'folder' : found.isFile() ? 'file' : undefined;
  } catch {
    return undefined;
  }
}

function objectsOf(text: () => string): JsonObject[] | TextError {
  return orTextError(() => parseApplied(text(), localBudget()).values.map(fieldsOf));
}

function textOf(path: string): string {
  try {
    return decodeManifest(readFileSync(path));
  } catch {
    throw new TextError('it cannot be read as text');
  }
}

class Scanner {
  readonly found: Scan;
  readonly #access: ReadAccess;

  constructor(folder: string, access: ReadAccess) {
    this.#access = access;
    this.found = { folder, copy: {}, bases: [], files: [], generators: [], notes: [], errors: [], generates: false };
  }

  /** Scans one field, and returns its value for the copy. */
  field(key: string, value: unknown): unknown {
    const [name, list, { notes, errors }] = [foldCase(key), listOf(value), this.found];
    if (FIELDS_WITHOUT_PATHS.includes(name) || list.length === 0) return value;
    if (['resources', 'bases', 'components'].includes(name))
      return list.filter((each) => each !== null && this.#resource(asText(each), name === 'components'));
    if (name === 'generators' || name === 'transformers') return list.flatMap((each) => this.#plugins(each, name));
    if (name === 'secretgenerator') {
      // A Secret's files are seldom in git, and no Secret is imported. Its name stays, since patches may target it.
      const isKept = ([field]: [string, unknown]): boolean => ['name', 'namespace', 'behavior'].includes(field);
      return list.map((each) => Object.fromEntries(Object.entries(fieldsOf(each)).filter(isKept)));
    }
    if (name === 'configmapgenerator' || FIELDS_WITH_PATHS.includes(name)) {
      this.found.generates ||= name === 'configmapgenerator';
      for (const each of list) this.#paths(each);
      return value;
    }
    if (/^helmchart(?:s|inflationgenerator)$/.test(name))
      notes.push(
        'its Helm charts, since import runs no Helm. What they make, and what their Applications send, is not seen',
      );
    else if (name !== 'helmglobals' && name !== 'validators')
      errors.push(`${key.slice(0, 80)} is no field of a kustomization`);
    return undefined;
  }

  /** Returns whether the copy keeps the resource. A remote one can be dropped, unless it is a component. */
  #resource(name: string, changesOthers: boolean): boolean {
    const { folder, bases, notes } = this.found;
    if (REMOTE.test(name) && !changesOthers && !this.#access.remoteBases) {
      notes.push(`${withoutUrlSecrets(name)} is remote; --remote-bases fetches it`);
      return false;
    }
    if (!REMOTE.test(name) && !isAbsolute(name) && fileTypeOf(resolve(folder, name)) === 'folder')
      bases.push(resolve(folder, name));
    else this.#file(name);
    return true;
  }

  #file(name: string): void {
    const { folder, files, errors } = this.found;
    const path = resolve(folder, name);
    if (REMOTE.test(name)) {
      this.found.generates = true;
      if (!this.#access.remoteBases) errors.push(`${withoutUrlSecrets(name)} is remote; --remote-bases fetches it`);
    } else if (isAbsolute(name)) errors.push(`${name} is an absolute path`);
    // Copied as a plain file, it would overwrite the safe copy of that kustomization.
    else if (KUSTOMIZATION_NAMES.some((each) => foldCase(each) === foldCase(basename(path))))
      errors.push(`${name} is a kustomization; name its folder instead`);
    else if (fileTypeOf(path) !== 'file') errors.push(`${name.slice(0, 200)} does not exist`);
    else if ([realpathSync(folder), ...this.#access.given].some((each) => isInside(realpathSync(path), each)))
      files.push(path);
    else errors.push(`${name} lies outside the folders that are imported`);
  }

  #paths(value: unknown, field = ''): void {
    if (typeof value === 'string') {
      // A ConfigMap's file may be written as KEY=PATH.
      if (value && !isInline(value)) this.#file(field === 'files' ? value.replace(/^[^=]*=/, '') : value);
    } else if (isObject(value)) {
      for (const [key, inner] of Object.entries(value).filter(([each]) => PATH_FIELDS.includes(foldCase(each))))
        for (const each of listOf(inner)) this.#paths(each, foldCase(key));
    }
  }

  /** Inlines the settings of built-in plugins into the copy, so that Kustomize runs only what was scanned here. */
  #plugins(entry: unknown, field: string): string[] {
    const { folder, generators, errors } = this.found;
    const name = asText(entry);
    const path = isInline(name) ? undefined : resolve(folder, name);
    const isFile = path !== undefined && !REMOTE.test(name) && fileTypeOf(path) === 'file';
    const objects = path && !isFile ? [] : objectsOf(() => (path ? textOf(path) : name));
    const read = objects instanceof TextError ? [] : objects;
    const isBuiltIn = ({ apiVersion, kind }: JsonObject): boolean =>
      apiVersion === 'builtin' && !/helm/i.test(asText(kind));
    if (read.length > 0 && read.every(isBuiltIn)) {
      if (path) this.#file(name);
      this.found.generates ||= field === 'generators';
      for (const object of read) this.#paths(object);
      return read.map((object) => JSON.stringify(object));
    }
    if (field === 'transformers')
      errors.push("one of its transformers is no file of Kustomize's built-in ones, and import runs no plugin");
    else if (REMOTE.test(name)) this.found.notes.push(`its generator ${withoutUrlSecrets(name)} is remote`);
    else generators.push(...(path ? [{ path }] : read.map((object) => ({ object }))));
    return [];
  }
}

/** Scans the kustomization in `folder`. `added` has the fields that Argo CD adds to it before a build. */
export function scanKustomization(folder: string, access: ReadAccess, added: JsonObject = {}): Scan {
  const scanner = new Scanner(folder, access);
  const { found } = scanner;
  const file = KUSTOMIZATION_NAMES.map((name) => join(folder, name)).find((path) => fileTypeOf(path) === 'file');
  if (!file) return { ...found, errors: ['the folder has no kustomization.yaml'] };
  const read = objectsOf(() => textOf(file));
  if (read instanceof TextError) {
    // The kustomization is unreadable, so any file beside it may be one that it lists.
    const files = readdirSync(folder)
      .filter((name) => DOCUMENT_EXTENSIONS.some((end) => name.endsWith(end)) && !KUSTOMIZATION_NAMES.includes(name))
      .map((name) => join(folder, name));
    return { ...found, files, errors: [read.message] };
  }
  const [written = {}] = read;
  const joined = Object.entries(added).map(([key, value]) => [
    key,
    Array.isArray(value) ? [...listOf(written[key]), ...value] : mergePatch(written[key], value),
  ]);
  const fields = Object.entries({ ...written, ...Object.fromEntries(joined) });
  const copy = present(Object.fromEntries(fields.map(([key, value]) => [key, scanner.field(key, value)])));
  // Kustomize refuses a kustomization that has no field.
  return { ...found, copy: { metadata: { name: 'copy' }, ...copy } };
}
