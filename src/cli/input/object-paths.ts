// Reads the files and folders that a document's `objects` name. The document may come from a pull request, which can
// name any file on this machine. So whatever is no manifest is refused here, and none of it is quoted or sent on.

import { realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { isManifest } from '../../domain/cluster/object-list.ts';
import { textAt } from '../../domain/json/value.ts';
import { itemsOfList } from '../../domain/kinds/objects/pasted.ts';
import { type Position, TextError } from '../../domain/text/error.ts';
import { type ParsedDocument, parseDocuments } from '../../domain/text/parse.ts';
import { CliError } from '../exit.ts';
import { DOCUMENT_EXTENSIONS, type InputFile, localBudget, readFiles } from './files.ts';

/** One entry of `objects`, in the file that holds it. */
export interface Entry extends ParsedDocument {
  file: string;
}

const KUSTOMIZATION =
  'this is a kustomization, which fleetconf does not build. Save the output of `oc kustomize` and name that in objects, or name the manifests one by one';
const BUTANE =
  'this is a Butane file. Keep it outside the paths in objects, and give the MachineConfig that butane makes';
const NO_MANIFEST = 'objects names this file, but this is no manifest: it needs apiVersion, kind and metadata.name';

function itemsOf(entry: Entry): Entry[] {
  const items = itemsOfList(entry.value);
  if (!items) return [entry];
  return items.map((value, i) => ({ ...entry, value, locate: (path) => entry.locate(`items[${i}].${path}`) }));
}

const isKustomization = (file: string): boolean => /^kustomization(?:\.ya?ml)?$/i.test(basename(file));

function faultOf({ value, file }: Entry): string | undefined {
  if (textAt(value, 'apiVersion')?.startsWith('kustomize.config.k8s.io/')) return KUSTOMIZATION;
  if (isManifest(value)) return undefined;
  if (isKustomization(file)) return KUSTOMIZATION;
  return textAt(value, 'variant') ? BUTANE : NO_MANIFEST;
}

function parseFile({ name, text }: InputFile): ParsedDocument[] {
  try {
    return parseDocuments(text, localBudget(), 'manifests');
  } catch (error) {
    if (!(error instanceof TextError)) throw error;
    // The parser's reason may quote a key.
    throw new TextError(text.includes('apiVersion') ? error.reason : NO_MANIFEST, error.position, name);
  }
}

function entriesIn(file: InputFile): Entry[] {
  const entries = parseFile(file).flatMap((document) => itemsOf({ ...document, file: file.name }));
  for (const entry of entries) {
    const fault = faultOf(entry);
    if (fault) throw new TextError(fault, entry.locate(''), file.name);
  }
  return entries;
}

/** Reads each path once, however many documents name it. */
export class ObjectPaths {
  /** The real paths of all the files that it has read. */
  readonly files = new Set<string>();
  readonly #read = new Map<string, Promise<Entry[]>>();

  /** What an entry stands for: the manifests at its path, the items of its List, or itself. Throws TextError. */
  async expand(entry: Entry): Promise<Entry[]> {
    const { value, file } = entry;
    if (typeof value !== 'string') return itemsOf(entry);
    const at = (): Position | undefined => entry.locate('');
    if (value.trim() === '') throw new TextError('this path is empty; name a file or a folder', at(), file);
    // The folder of standard input comes out as the working one. A bare "-" would mean standard input again.
    const path = (isAbsolute(value) ? value : join(dirname(file), value)).replace(/^-$/, './-');
    const reading = this.#read.get(resolve(path)) ?? this.#readPath(path);
    this.#read.set(resolve(path), reading);
    return reading.catch((error: unknown) => {
      throw error instanceof CliError ? new TextError(error.message, at(), file) : error;
    });
  }

  async #readPath(path: string): Promise<Entry[]> {
    const files = await readFiles([path], { extensions: DOCUMENT_EXTENSIONS, recursive: true, followLinks: true });
    for (const { name } of files) this.files.add(realpathSync(name));
    // A kustomization is the cause of whatever is wrong with the patches beside it, so it is refused first.
    for (const file of files.filter(({ name }) => isKustomization(name))) entriesIn(file);
    const entries = files.flatMap(entriesIn);
    // Taking that for no objects would delete them from the clusters.
    if (entries.length === 0) throw new CliError(`${path} holds no manifest. Add one, or take the path out of objects`);
    return entries;
  }
}
