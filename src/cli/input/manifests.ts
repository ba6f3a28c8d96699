// Reads fleetconf's own documents (clusters, profiles, pools and policies) from files, with their positions.

import { realpathSync } from 'node:fs';
import { parse, sep } from 'node:path';
import type { DocumentKind } from '../../contract/constants.ts';
import { ownFields } from '../../contract/own-fields.ts';
import { someOf } from '../../domain/findings/wording.ts';
import { isObject, type JsonObject, listAt, objectAt } from '../../domain/json/value.ts';
import { type Position, TextError } from '../../domain/text/error.ts';
import { type ParsedDocument, parseDocuments } from '../../domain/text/parse.ts';
import { CliError } from '../errors.ts';
import type { FileOptions } from '../options.ts';
import { note } from '../terminal.ts';
import {
  DOCUMENT_EXTENSIONS,
  type InputFile,
  listFolder,
  localBudget,
  noteSkipped,
  readFiles,
  STDIN,
} from './files.ts';
import { findEntry, type ObjectEntry, ObjectPaths } from './object-paths.ts';

/** The kinds of document, in the order in which a plan lists them. */
export const MANIFEST_KINDS = ['policy', 'pool', 'cluster', 'profile'] as const;
export type ManifestKind = (typeof MANIFEST_KINDS)[number];

/** One cluster, profile, pool or policy as a file has it. */
export interface Manifest {
  kind: ManifestKind;
  name: string;
  /** The document has no `name`, so it is named after its file. */
  namedByFile: boolean;
  /** The kind and the name, such as `cluster/prod-1`. */
  id: string;
  body: JsonObject;
  file: string;
  /** Finds a field's position. For a field of `objects` it also gives the file, which may be another. */
  locate(path: string): (Position & { file?: string }) | undefined;
}

export const WRITTEN_KINDS: Record<ManifestKind, DocumentKind> = {
  cluster: 'Cluster',
  profile: 'Profile',
  pool: 'Pool',
  policy: 'Policy',
};

/** The documents of one file. They are dropped if the file turns out to be named in some document's `objects`. */
interface ParsedFile {
  file: InputFile;
  manifests: Manifest[];
  skipsObjects?: boolean;
  parseError?: TextError;
}

const NO_DOCUMENT = 'this is a Kubernetes object or an install-config; `fleetconf import` makes a document of those';

/** Reads every document. Throws an AggregateError with a TextError for each file that cannot be parsed. */
export async function readManifests(paths: string[], options: FileOptions): Promise<Manifest[]> {
  const skipped = new Map<string, string[]>();
  const files = await readFiles([...(options.filename ?? []), ...paths], {
    extensions: DOCUMENT_EXTENSIONS,
    recursive: options.recursive,
    onSkipped: (folder, within) => skipped.set(folder, within),
  });
  const parsedFiles = files.map((file) => parseManifests(file, options.name));
  const objectPaths = new ObjectPaths();
  const errors: TextError[] = [];
  const collect = (error: unknown): void => {
    if (!(error instanceof TextError)) throw error;
    if (!errors.includes(error)) errors.push(error);
  };
  for (const manifest of parsedFiles.flatMap((parsed) => parsed.manifests))
    await expandObjects(manifest, objectPaths).catch(collect);
  for (const [folder, within] of skipped) await reportSkipped(folder, within, objectPaths.files, options);

  const manifests = new Map<string, Manifest>();
  for (const { file, manifests: found, skipsObjects, parseError } of parsedFiles) {
    if (objectPaths.files.size > 0 && file.name !== STDIN && objectPaths.files.has(realpathSync(file.name))) continue;
    if (skipsObjects) note(`${file.name}: skipped; ${NO_DOCUMENT}`);
    else if (found.length === 0 && !parseError && !file.listed) note(`${file.name}: skipped; it holds no document`);
    try {
      for (const manifest of found) addOnce(manifests, manifest);
      if (parseError) throw parseError;
    } catch (error) {
      collect(error);
    }
  }
  if (errors.length > 0) throw new AggregateError(errors);
  if (manifests.size === 0) throw new CliError('Found no cluster, profile or pool there');
  return [...manifests.values()];
}

function parseManifests(file: InputFile, name?: string): ParsedFile {
  const parsed: ParsedFile = { file, manifests: [] };
  try {
    for (const document of parseDocuments(file.text, localBudget()).flatMap(itemsOf)) {
      const manifest = manifestOf(document, file, name);
      if (manifest) parsed.manifests.push(manifest);
      else parsed.skipsObjects = true;
    }
  } catch (error) {
    if (!(error instanceof TextError)) throw error;
    parsed.parseError = new TextError(error.reason, error.position, file.name);
  }
  return parsed;
}

/** Replaces each path in `objects` by the manifests there, and makes `locate` point into their files. */
async function expandObjects(manifest: Manifest, objectPaths: ObjectPaths): Promise<void> {
  const { kind, body, file, locate } = manifest;
  const holder = kind === 'profile' ? objectAt(body, 'config') : kind === 'cluster' ? body : undefined;
  const written = listAt(holder, 'objects');
  if (!holder || !written) return;
  const prefix = kind === 'profile' ? 'config.' : '';
  const entries: ObjectEntry[] = [];
  for (const [i, value] of written.entries()) {
    const entry = { value, file, locate: (path: string) => locate(`${prefix}objects[${i}].${path}`) };
    for (const each of await objectPaths.expand(entry)) entries.push(each);
  }
  const objects = entries.map(({ value }) => value);
  holder.objects = objects;
  manifest.locate = (path) => {
    if (!path.startsWith(`${prefix}objects[`)) return locate(path);
    const found = findEntry(objects, path.slice(prefix.length));
    const entry = found && entries[found.index];
    const position = found && entry?.locate(found.field);
    return position ? { ...position, file: entry?.file } : locate(`${prefix}objects`);
  };
}

/** Names the subfolders that were not read, except those whose files were all read through `objects`. */
async function reportSkipped(
  folder: string,
  within: string[],
  read: Set<string>,
  { prune }: FileOptions,
): Promise<void> {
  const unread: string[] = [];
  for (const path of within) {
    const start = realpathSync(path) + sep;
    const isUsed = [...read].some((file) => file.startsWith(start));
    const files = isUsed ? await listFolder(path, { extensions: DOCUMENT_EXTENSIONS, recursive: true }) : [];
    if (!isUsed || files.some((file) => !read.has(realpathSync(file)))) unread.push(path);
  }
  if (unread.length === 0) return;
  if (prune) throw new CliError(`--prune would delete all that is in ${someOf(unread)}. Add -R, or name the files`);
  noteSkipped(folder, unread);
}

function addOnce(manifests: Map<string, Manifest>, manifest: Manifest): void {
  const { id } = manifest;
  const earlier = manifests.get(id);
  if (earlier) {
    throw new TextError(
      `${id} is also in ${earlier.file}; give each its own "name"`,
      manifest.locate('name'),
      manifest.file,
    );
  }
  manifests.set(id, manifest);
}

/** Splits the `items` list in which `get -o yaml` prints several documents. */
function itemsOf(document: ParsedDocument): ParsedDocument[] {
  const items = isObject(document.value) ? document.value.items : undefined;
  if (!Array.isArray(items)) return [document];
  return items.map((value, index) => ({ value, locate: (path) => document.locate(`items[${index}].${path}`) }));
}

function manifestOf({ value, locate }: ParsedDocument, file: InputFile, given?: string): Manifest | undefined {
  if (!isObject(value)) throw new TextError('a document must be a mapping of keys to values', locate(''));
  if (Object.hasOwn(value, 'apiVersion')) {
    if (!file.listed) throw new TextError(NO_DOCUMENT, locate('apiVersion'));
    return undefined;
  }
  const { kind: kindWritten, name: nameWritten, ...fields } = value;
  const kind = kindWritten ? MANIFEST_KINDS.find((each) => WRITTEN_KINDS[each] === kindWritten) : kindOfFields(fields);
  if (!kind) throw new TextError('kind must be Cluster, Profile, Pool or Policy', locate('kind'));
  const name = nameWritten ?? given ?? (file.name === STDIN ? STDIN : parse(file.name).name);
  if (typeof name !== 'string' || !name) throw new TextError('name must be text', locate('name'));
  if (given && name !== given) throw new TextError(`the name here is not the --name ${given}`, locate('name'));
  const body = ownFields(fields, WRITTEN_KINDS[kind]) as JsonObject;
  return { kind, name, namedByFile: !nameWritten && !given, id: `${kind}/${name}`, body, file: file.name, locate };
}

/** Infers the kind of a document that has none, as the API's bodies and replies do not. */
function kindOfFields(fields: JsonObject): ManifestKind {
  if ('selector' in fields && 'config' in fields) return 'profile';
  return 'cidr' in fields && 'domain' in fields ? 'pool' : 'cluster';
}
